"""The nested scopes in which a name is looked up ([basic.lookup.unqual]).

`Scope.find` goes outward from a block, through any classes, to the namespaces, and takes the first scope that
has the name. The parser asks with `kind_only`, as it needs to know only whether a name is a type, a template
or a value. That parses no declaration, so naming something that we cannot read is not yet an error.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from ....diagnostics import CompileError, Span
from ...errors import fail, ill_formed, unsupported
from ...syntax.names import LongName, parts_of
from ...syntax.nodes import Node, Using
from ...syntax.template_heads import names_in
from ...text.tokens import Tokens, find_token
from ...text.vocabulary import MISSING_FROM_STD, STD
from .. import c_types as c
from ..compilation import Compilation
from ..entities import Entity, Functions, Namespace, Pack, Template, Variable, merged
from ..routines import Routine
from ..templates import patterns

if TYPE_CHECKING:
    from ..tree import Expression
    from .file_scope import FileScope


@dataclass(eq=False)
class Frame:
    """The function whose body is being read. In a lambda, `this` is the closure, and has no name."""

    routine: Routine
    this: Variable | None = None


class Scope:
    """A block, or a template's parameters. Classes and namespaces are `LazyScope`s."""

    has_members = False
    record: c.Record | None = None  # If this is a class.
    # A scope inherits these four.
    frame: Frame | None = None
    is_unevaluated = False  # As inside `sizeof` or `decltype`.
    is_in_template = False
    is_pattern = False  # Whether a name may stand for a placeholder.

    def __init__(self, parent: Scope) -> None:
        self.parent: Scope | None = parent
        self.top: FileScope = parent.top  # The namespace that it is in.
        self.compilation: Compilation = parent.compilation
        self.frame = parent.frame
        self.is_unevaluated = parent.is_unevaluated
        self.is_in_template = parent.is_in_template
        self.is_pattern = parent.is_pattern
        self.names: dict[str, Entity] = {}
        self.tags: dict[str, c.CType] = {}
        # Types that are worked out only once: in `struct { ... } a, b`, both have the same one.
        self.types: dict[Node, c.CType] = {}
        self.used: list[FileScope] = []  # After `using namespace`.
        self.cleanups: list[Expression] = []  # What destroys its variables, in order of declaration.

    def unevaluated(self) -> Scope:
        """A scope inside this one, for an operand that is never run."""
        scope = Scope(self)
        scope.is_unevaluated = True
        return scope

    def as_it_is_now(self) -> Scope:
        """A copy that will not learn of later declarations in this block, or in those around it."""
        if self.has_members or not self.parent:
            return self
        scope = copy(self)
        scope.parent, scope.names, scope.used = self.parent.as_it_is_now(), dict(self.names), self.used[:]
        return scope

    def outward(self) -> Iterator[Scope]:
        """This scope and those around it, innermost first."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    @property
    def records(self) -> list[c.Record]:
        """The classes whose members this very scope has."""
        return [self.record] if self.record else []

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

    def find_in_blocks(self, name: str) -> Entity | None:
        """What it stands for as a local name or a template's parameter. No declaration is read for that."""
        blocks = (scope for scope in self.outward() if scope.parent and not scope.has_members)
        return next((scope.names[name] for scope in blocks if name in scope.names), None)

    def find_outside_classes(self, name: str) -> Entity | None:
        return _nearest((scope for scope in self.outward() if not scope.has_members), name, False)

    def find_tag(self, name: str) -> c.CType | None:
        """The type that `struct name`, `union name` or `enum name` refers to here."""
        if isinstance(name, LongName):
            return found if isinstance(found := self.find(name), c.CType) else None
        return next(filter(None, (scope.own_tag(name) for scope in self.outward())), None)

    def require(self, name: str, span: Span) -> Entity:
        """As `find`, but a name that is not found is an error, and so is a pack with no `...`."""
        found = self.find(name, span=span) or self.refuse(name, span)
        if isinstance(found, Pack):
            fail("type", f"`{name}` is a pack, so it must be expanded with `...`", span)
        return found

    def declare(self, name: str, entity: Entity, span: Span) -> None:
        earlier = self.names.setdefault(name, entity)
        if earlier is not entity and not (isinstance(entity, c.CType | Functions) and entity == earlier):
            fail("type", f"`{name}` is already declared in this scope", span)

    def use(self, using: Using) -> None:
        """Obey a `using`. A namespace that we lack is passed over, as only a name from it is a mistake."""
        found = self.find(using.target)
        if using.name and found:
            self.names[using.name] = merged([found, self.names.get(using.name)]) or found
        elif isinstance(found, Namespace):
            self.used.append(found.scope)

    def depends(self, tokens: Tokens) -> bool:
        """Whether the tokens mention anything that depends on a template's parameters."""
        if not self.is_pattern:
            return False
        found = (self.find_in_blocks(token.value) for token in names_in(tokens))
        parts = (
            part for entity in found for part in (entity.items if isinstance(entity, Pack) else [entity])
        )
        return any(patterns.is_dependent(part.type if isinstance(part, Variable) else part) for part in parts)

    # ---- What the parser asks

    def _classify(self, name: str) -> Entity | None:
        with suppress(CompileError):  # It will be raised again where the name is used.
            return self.find(name, kind_only=True)
        return None

    def is_type(self, name: str) -> bool:
        match self._classify(name):
            case patterns.Placeholder(kind=kind):
                return kind != "value"
            case Template(is_type=is_type) | Pack(holds_types=is_type):
                return is_type
            case found:
                return isinstance(found, c.CType)

    def may_be_template(self, name: str) -> bool:
        return self.top.may_be_template(name)

    def is_template(self, name: str) -> bool:
        """Whether a `<` after the name opens arguments. A class template's own name counts inside it."""
        match self._classify(name):
            case Template() | Functions() | c.Structure() | patterns.Placeholder(kind="template"):
                return True
            case found:
                return found is None and self.may_be_template(name)

    def is_declared(self, name: str) -> bool:
        return self._classify(name) is not None

    def obstacle(self, name: str) -> str:
        """The missing feature that the name depends on, if any."""
        return self.top.obstacle_of(name, self.is_declared(name))

    def _uses_std(self) -> bool:
        return self.top.uses_std() or any(used.path == STD for scope in self.outward() for used in scope.used)

    def refuse(self, name: str, span: Span) -> NoReturn:
        """Fail with the reason why the name was not found."""
        parts = parts_of(name)
        for length in reversed(range(1, len(parts))):
            owner = self.find(LongName(parts[:length]), span=span)
            word = parts[length].word
            if isinstance(owner, Namespace) and owner.scope.path == STD:  # It may go by another name.
                self.top.explain_absence(f"std::{word}", span, ())
            if isinstance(owner, c.CType):
                if _is_enumerator_outside(word, self.top):
                    unsupported("enumerators that are defined outside their class", span)
                if _has_all_its_members(owner):
                    ill_formed(f"`{owner}` has no member `{word}`", span, kind="undeclared")
                unsupported(f"some members of `{owner}`", span, f"`{word}` is one of them")
        if parts[0].word in MISSING_FROM_STD and self._uses_std():
            self.top.explain_absence(f"std::{parts[0].word}", span, ())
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
        self.is_in_template = lender.is_in_template

    @property
    def records(self) -> list[c.Record]:
        return [record for lender in self._lenders for record in lender.records]

    def own(self, name: str, kind_only: bool = False) -> Entity | None:
        return next(filter(None, (lender.unqualified(name, kind_only) for lender in self._lenders)), None)


def _is_enumerator_outside(word: str, top: FileScope) -> bool:
    """Whether it is the `a` of `enum S::E : int { a };`."""
    qualified = (name for name in top.file.all_names() if name.startswith("::"))
    outside = (declaration for name in qualified for declaration in top.file.declarations(name))
    return any(found.has_any("enum") and find_token(found.tokens, word) for found in outside)


def _has_all_its_members(owner: c.CType) -> bool:
    """Whether a member that we do not find is really missing. Our `cooperative_groups` lack some."""
    if not isinstance(owner, c.Structure) or not owner.record.is_defined:
        return True
    home = owner.record.scope.top
    return not (home.is_library and home.path[:1] == ("cooperative_groups",))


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
