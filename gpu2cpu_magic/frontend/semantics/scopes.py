"""What a name can stand for, and the nested scopes in which it is looked up ([basic.lookup.unqual]).

`Scope.find` goes outward from a block, through any classes, to the namespaces, and takes the first scope that
has the name. The parser asks with `kind_only`, as it needs to know only whether a name is a type, a template
or a value. That parses no declaration, so naming something that we cannot read is not yet an error.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NoReturn

from ...diagnostics import CompileError, Diagnostic, Source, Span
from ...ir import nodes
from ...ir.nodes import Builtin, Constant, Operand, Variable
from ...ir.types import I32, SCALARS
from ..errors import LookupFailure, fail, unsupported
from ..syntax.names import LongName, parts_of
from ..syntax.nodes import Node, Using
from ..text.tokens import Tokens
from . import c_types as c

if TYPE_CHECKING:
    from ..lowering.emitter import Lvalue
    from .file_scope import FileScope
    from .lazy_scope import LazyScope
    from .routines import Routine


@dataclass(frozen=True, slots=True)
class Object:
    """A variable. A host's has no `address`, and a constant's value is `known`.

    One that `is_value` is in no memory, and has only that `address` for its value.
    """

    type: c.CType
    address: Operand | None
    known: Constant | None = None
    is_value: bool = False


@dataclass(frozen=True, slots=True)
class Enumerator:
    """A constant that is no object: an enum's, or a template's argument."""

    type: c.CType
    value: Constant
    spelling: str = field(default="", compare=False)  # Of a function pointer.


@dataclass(frozen=True, slots=True)
class Coordinates:
    """`threadIdx`, or one of its kin."""

    type_name: str
    axes: tuple[Builtin, ...]


@dataclass(frozen=True, slots=True)
class Functions:
    """The functions of this name in some classes or namespaces, with any template arguments after it."""

    name: str
    homes: tuple[LazyScope, ...]
    arguments: Sequence[Tokens] | None = None

    @property
    def is_library(self) -> bool:
        return bool(self.homes) and self.homes[0].top.is_library


@dataclass(frozen=True, slots=True)
class DataMember:
    """A member of the object that a member function or a lambda is called on."""

    record: c.Record
    name: str


@dataclass(frozen=True, slots=True)
class Template:
    """A template of a class, an alias or a variable. Those of functions are among `Functions`."""

    name: str
    home: LazyScope = field(compare=False)
    identity: object  # The home's table. Two views of one namespace are different scopes, but share this.
    is_type: bool


@dataclass(frozen=True, slots=True)
class Namespace:
    """What the name of a namespace stands for."""

    scope: FileScope


Entity = Object | Enumerator | Coordinates | Functions | DataMember | Template | Namespace | c.CType
TemplateArgument = c.CType | Enumerator | Template
LONGEST_NAME = 200  # Of the arguments in an instance's name.

# What a lookup with `kind_only` may find, in place of a type or a value whose declaration is still unread.
SOME_TYPE, SOME_VALUE = c.VOID, Enumerator(c.INT, Constant(I32, 0))
WARP_SIZE = Enumerator(c.INT, Constant(I32, nodes.WARP_SIZE))


@dataclass
class Compilation:
    """What all the scopes of one unit share."""

    fuses: bool  # Whether `a * b + c` becomes one `fma`.
    warnings: list[Diagnostic]
    # Sequential C has arrays of varying length, `malloc`, looser conversions, and no overloads of its maths.
    is_c: bool = False
    is_program: bool = False  # Whether nvcc would build it, with flags, and not NVRTC.
    relaxes_constexpr: bool = False  # As `--expt-relaxed-constexpr` does.
    strings: dict[bytes, Variable] = field(default_factory=dict)
    symbols: set[str] = field(default_factory=set)  # The variables that the host knows by name.
    constexpr_objects: set[Operand] = field(default_factory=set)  # Those that a constant expression may read.
    # Those that a GPU does not hold, each with whether it is a class's static member.
    host_constants: dict[Operand, bool] = field(default_factory=dict)
    from_warp_size: set[Operand] = field(default_factory=set)  # `const` numbers that depend on `warpSize`.
    constant_bytes: Counter[Source] = field(default_factory=Counter)  # Each file's `__constant__` memory.
    dynamic_shared: dict[object, tuple[c.CType, Span]] = field(default_factory=dict)  # First declarations.
    addressed: dict[Constant, Routine] = field(default_factory=dict)  # Where function pointers may lead.
    kernels: list[Routine] = field(default_factory=list)  # Those that have been lowered.
    depth: int = 0  # Of the template that is being instantiated.
    instances: int = 0
    is_substituting: bool = False  # See `access.substituting`.
    _uses: Counter[tuple[str, str]] = field(default_factory=lambda: Counter(("struct", s) for s in SCALARS))

    def restarted(self) -> Compilation:
        """One with the same settings, in which nothing has been read."""
        return Compilation(self.fuses, [], self.is_c, self.is_program, self.relaxes_constexpr)

    def warn(self, message: str, span: Span, *notes: str) -> None:
        """Each is given once, however many instances of a template share it."""
        warning = Diagnostic(message, span, "type", "warning", notes)
        if not (self.is_c or span.source.is_library or warning in self.warnings):
            self.warnings.append(warning)

    def unique(self, kind: str, name: str) -> str:
        """A name that nothing else of this kind has in the IR, where C++ lets several things share one."""
        self._uses[kind, name] += 1
        return name if self._uses[kind, name] == 1 else f"{name}.{self._uses[kind, name] - 1}"


class Scope:
    """A block, or a template's parameters. Classes and namespaces are `LazyScope`s."""

    has_members = False
    record: c.Record | None = None  # If this is a class.
    function: Routine | None = None  # If this is the outermost block of its body.

    def __init__(self, parent: Scope) -> None:
        self.parent: Scope | None = parent
        self.top: FileScope = parent.top  # The namespace that it is in.
        self.compilation: Compilation = parent.compilation
        self.names: dict[str, Entity] = {}
        self.tags: dict[str, c.CType] = {}
        # Types that are worked out only once: in `struct { ... } a, b`, both have the same one.
        self.types: dict[Node, c.CType] = {}
        self.used: list[FileScope] = []  # After `using namespace`.
        self.cleanups: list[Lvalue] = []  # The variables whose destructors run when it ends.

    def outward(self) -> Iterator[Scope]:
        """This scope and those around it, innermost first."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def own(self, name: str, kind_only: bool = False) -> Entity | None:
        """What the name stands for in this scope, not counting its `parent`."""
        return self.names.get(name) or self.tags.get(name)

    def unqualified(self, name: str, kind_only: bool) -> Entity | None:
        """What it has of that name for the code inside it."""
        return self.own(name, kind_only)

    def own_tag(self, name: str) -> c.CType | None:
        return self.tags.get(name)

    def find(self, name: str, kind_only: bool = False, span: Span | None = None) -> Entity | None:
        """What the name stands for here, if anything."""
        if isinstance(name, LongName):
            from .lookup import find_qualified

            return find_qualified(self, name, kind_only, span)
        return _nearest(self.outward(), name, kind_only)

    def find_outside_classes(self, name: str) -> Entity | None:
        return _nearest((scope for scope in self.outward() if not scope.has_members), name, False)

    def find_tag(self, name: str) -> c.CType | None:
        """The type that `struct name`, `union name` or `enum name` refers to here."""
        if isinstance(name, LongName):
            return found if isinstance(found := self.find(name), c.CType) else None
        return next(filter(None, (scope.own_tag(name) for scope in self.outward())), None)

    def require(self, name: str, span: Span) -> Entity:
        """As `find`, but a name that is not found is an error."""
        return self.find(name, span=span) or self.refuse(name, span)

    def declare(self, name: str, entity: Entity, span: Span) -> None:
        earlier = self.names.setdefault(name, entity)
        if earlier is not entity and not (isinstance(entity, c.CType) and entity == earlier):
            fail("type", f"`{name}` is already declared in this scope", span)

    def use(self, using: Using) -> None:
        """Obey a `using`. A namespace that we lack is passed over, as only a name from it is a mistake."""
        found = self.find(using.target)
        if using.name and found:
            self.names[using.name] = merged([found, self.names.get(using.name)]) or found
        elif isinstance(found, Namespace):
            self.used.append(found.scope)

    # ---- What the parser asks

    def _classify(self, name: str) -> Entity | None:
        with suppress(CompileError):  # It will be raised again where the name is used.
            return self.find(name, kind_only=True)
        return None

    def is_type(self, name: str) -> bool:
        found = self._classify(name)
        return isinstance(found, c.CType) or (isinstance(found, Template) and found.is_type)

    def may_be_template(self, name: str) -> bool:
        return self.top.may_be_template(name)

    def is_template(self, name: str) -> bool:
        """Whether a `<` after the name opens arguments. A class template's own name counts inside it."""
        if not self.may_be_template(name):
            return any(isinstance(scope.names.get(name), Template) for scope in self.outward())
        return isinstance(self._classify(name), Template | Functions | c.Structure)

    def is_declared(self, name: str) -> bool:
        return self._classify(name) is not None

    def with_used(self, used: Using) -> Scope:
        """A scope inside this one, in which that `using` holds."""
        scope = Scope(self)
        with suppress(CompileError):
            scope.use(used)
        return scope

    def obstacle(self, name: str) -> str:
        """The missing feature that the name depends on, if any."""
        return self.top.obstacle_of(name, self.is_declared(name))

    def refuse(self, name: str, span: Span) -> NoReturn:
        """Fail with the reason why the name was not found."""
        parts = parts_of(name)
        for length in reversed(range(1, len(parts))):
            if isinstance(owner := self.find(LongName(parts[:length]), span=span), c.CType):
                word = parts[length].word
                if _has_all_its_members(owner, word):
                    fail("undeclared", f"`{owner}` has no member `{word}`", span, error=LookupFailure)
                unsupported(f"some members of `{owner}`", span, f"`{word}` is one of them")
        self.top.explain_absence(name, span, [local for scope in self.outward() for local in scope.names])


class OutOfLineScope(Scope):
    """The scope of a member that is defined outside its class.

    It has the names of the `lender` class and of those around it, and then those of `parent`, where it is
    written.
    """

    has_members = True

    def __init__(self, parent: Scope, lender: Scope) -> None:
        super().__init__(parent)
        self._lenders = [scope for scope in lender.outward() if scope.parent]

    def own(self, name: str, kind_only: bool = False) -> Entity | None:
        return next(filter(None, (lender.unqualified(name, kind_only) for lender in self._lenders)), None)


def _has_all_its_members(owner: c.CType, wanted: str) -> bool:
    """Whether a member that we do not find is really missing in C++.

    Our classes in `std` and `cooperative_groups` lack some, though never a `type`.
    """
    if not isinstance(owner, c.Structure) or not owner.record.read_scope or wanted == "type":
        return True
    home = owner.record.scope.top
    return not (home.is_library and home.path)


def _nearest(scopes: Iterable[Scope], name: str, kind_only: bool) -> Entity | None:
    """What the name stands for in the first of the scopes that has it.

    What a block's `using namespace` brings hides nothing, as it counts as part of a namespace around.
    """
    used: list[FileScope] = []
    for scope in scopes:
        if not scope.parent:
            return scope.top.own(name, kind_only, used)
        if found := scope.unqualified(name, kind_only):
            return found
        used += scope.used
    return None


def merged(found: Sequence[Entity | None]) -> Entity | None:
    """Combine what several scopes have of one name. Functions overload, and otherwise the first is taken."""
    first = next(filter(None, found), None)
    if not isinstance(first, Functions):
        return first
    homes = (home for entity in found if isinstance(entity, Functions) for home in entity.homes)
    return Functions(first.name, tuple(homes))


def spelled(name: str, arguments: Sequence[TemplateArgument]) -> str:
    """An instance's name as C++ writes it."""
    text = ", ".join(map(spelled_argument, arguments))
    return f"{name}<{text if len(text) <= LONGEST_NAME else '...'}>"


def spelled_argument(argument: TemplateArgument) -> str:
    if not isinstance(argument, Enumerator):
        return argument.name if isinstance(argument, Template) else str(argument)
    if argument.type == c.BOOL:
        return "true" if argument.value.value else "false"
    return argument.spelling or str(argument.value.value)
