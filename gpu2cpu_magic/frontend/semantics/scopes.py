"""What a name can stand for, and the nested scopes in which it is looked up."""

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
from ..syntax.names import Name, Tokens, parts_of
from ..syntax.nodes import Node, Using
from . import c_types as c

if TYPE_CHECKING:
    from ..lowering.emitter import Place
    from .declared import Declared
    from .file_scope import FileScope
    from .signatures import Routine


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
    homes: tuple[Declared, ...]
    arguments: Sequence[Tokens] | None = None

    @property
    def is_library(self) -> bool:
        return bool(self.homes) and self.homes[0].top.is_library


@dataclass(frozen=True, slots=True)
class Field:
    """A member of the object that a member function or a lambda is called on."""

    record: c.Record
    name: str


@dataclass(frozen=True, slots=True)
class Template:
    """Of a class, an alias or a variable."""

    name: str
    home: Declared = field(compare=False)
    identity: object  # Which `home` is only one view of.
    is_type: bool


@dataclass(frozen=True, slots=True)
class Namespace:
    scope: FileScope


Entity = Object | Enumerator | Coordinates | Functions | Field | Template | Namespace | c.CType

# What a glance finds: it tells a type from a value without reading either's declaration.
SOME_TYPE, SOME_VALUE = c.VOID, Enumerator(c.INT, Constant(I32, 0))
WARP_SIZE = Enumerator(c.INT, Constant(I32, nodes.WARP_SIZE))


@dataclass
class Compilation:
    """What all the scopes of one unit share."""

    fuses: bool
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
        """C++ lets functions, variables and structs share names, and the IR does not."""
        self._uses[kind, name] += 1
        return name if self._uses[kind, name] == 1 else f"{name}.{self._uses[kind, name] - 1}"


class Scope:
    """A block, or a template's parameters. Classes and namespaces are `Declared` scopes."""

    has_members = False
    function: Routine | None = None  # If this is the outermost block of its body.

    def __init__(self, parent: Scope) -> None:
        self.parent: Scope | None = parent
        self.top: FileScope = parent.top
        self.names: dict[str, Entity] = {}
        self.tags: dict[str, c.CType] = {}
        # Types that are worked out only once: in `struct { ... } a, b`, both have the same one.
        self.types: dict[Node, c.CType] = {}
        self.used: list[FileScope] = []  # After `using namespace`.
        self.doomed: list[Place] = []  # The variables whose destructors run when it ends.

    def outward(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def own(self, name: str, is_glance: bool = False) -> Entity | None:
        return self.names.get(name) or self.tags.get(name)

    def unqualified(self, name: str, is_glance: bool) -> Entity | None:
        """What it has of that name for the code inside it."""
        return self.own(name, is_glance)

    def own_tag(self, name: str) -> c.CType | None:
        return self.tags.get(name)

    def find(self, name: str, is_glance: bool = False, span: Span | None = None) -> Entity | None:
        if isinstance(name, Name):
            from .lookup import find_qualified

            return find_qualified(self, name, is_glance, span)
        return _nearest(self.outward(), name, is_glance)

    def find_outside_classes(self, name: str) -> Entity | None:
        return _nearest((each for each in self.outward() if not each.has_members), name, False)

    def find_tag(self, name: str) -> c.CType | None:
        if isinstance(name, Name):
            return found if isinstance(found := self.find(name), c.CType) else None
        return next(filter(None, (scope.own_tag(name) for scope in self.outward())), None)

    def require(self, name: str, span: Span) -> Entity:
        return self.find(name, span=span) or self.refuse(name, span)

    def declare(self, name: str, entity: Entity, span: Span) -> None:
        earlier = self.names.setdefault(name, entity)
        if earlier is not entity and not (isinstance(entity, c.CType) and entity == earlier):
            fail("type", f"`{name}` is already declared in this scope", span)

    def use(self, using: Using) -> None:
        """A namespace that we lack is passed over, as only a name from it is a mistake."""
        found = self.find(using.target)
        if using.name and found:
            self.names[using.name] = merged([found, self.names.get(using.name)]) or found
        elif isinstance(found, Namespace):
            self.used.append(found.scope)

    # ---- What the parser asks

    def _glance(self, name: str) -> Entity | None:
        with suppress(CompileError):  # It will be raised again where the name is used.
            return self.find(name, is_glance=True)
        return None

    def is_type(self, name: str) -> bool:
        return isinstance(found := self._glance(name), c.CType) or (
            isinstance(found, Template) and found.is_type
        )

    def may_be_template(self, name: str) -> bool:
        return self.top.may_be_template(name)

    def is_template(self, name: str) -> bool:
        """Inside a class template, its own name is a type and a template too."""
        if not self.may_be_template(name):
            return any(isinstance(scope.names.get(name), Template) for scope in self.outward())
        return isinstance(self._glance(name), Template | Functions | c.Structure)

    def is_declared(self, name: str) -> bool:
        return self._glance(name) is not None

    def with_used(self, used: Using) -> Scope:
        scope = Scope(self)
        with suppress(CompileError):
            scope.use(used)
        return scope

    def obstacle(self, name: str) -> str:
        """The missing feature that the name depends on, if any."""
        return self.top.obstacle_of(name, self.is_declared(name))

    def refuse(self, name: str, span: Span) -> NoReturn:
        parts = parts_of(name)
        for length in reversed(range(1, len(parts))):
            if isinstance(owner := self.find(Name(parts[:length]), span=span), c.CType):
                if _has_all_its_members(owner, word := parts[length].word):
                    fail("undeclared", f"`{owner}` has no member `{word}`", span, error=LookupFailure)
                unsupported(f"some members of `{owner}`", span, f"`{word}` is one of them")
        self.top.explain_absence(name, span, [each for scope in self.outward() for each in scope.names])


class Borrowed(Scope):
    """The names of a class, and of the classes around it, with another scope outside those."""

    has_members = True

    def __init__(self, parent: Scope, lender: Scope) -> None:
        super().__init__(parent)
        self._lenders = [each for each in lender.outward() if each.parent]

    def own(self, name: str, is_glance: bool = False) -> Entity | None:
        return next(filter(None, (each.unqualified(name, is_glance) for each in self._lenders)), None)


def _has_all_its_members(owner: c.CType, wanted: str) -> bool:
    """Our classes in `std` and `cooperative_groups` lack some, though never a `type`."""
    if not isinstance(owner, c.Structure) or not owner.record.read_scope or wanted == "type":
        return True
    home = owner.record.scope.top
    return not (home.is_library and home.path)


def _nearest(scopes: Iterable[Scope], name: str, is_glance: bool) -> Entity | None:
    """What a block's `using namespace` brings hides nothing, as it counts as part of a namespace around."""
    used: list[FileScope] = []
    for scope in scopes:
        if not scope.parent:
            return scope.top.own(name, is_glance, used)
        if found := scope.unqualified(name, is_glance):
            return found
        used += scope.used
    return None


def merged(found: Sequence[Entity | None]) -> Entity | None:
    """Functions from several namespaces overload each other. Otherwise the first is taken."""
    first = next(filter(None, found), None)
    if not isinstance(first, Functions):
        return first
    return Functions(
        first.name, tuple(home for each in found if isinstance(each, Functions) for home in each.homes)
    )
