"""What a name can stand for, and the nested scopes in which it is looked up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..diagnostics import Diagnostic, Span
from ..ir.nodes import Builtin, Constant, Operand, Variable
from ..ir.types import SCALARS
from . import c_types as c
from .errors import fail
from .syntax import Node

if TYPE_CHECKING:
    from .file_scope import FileScope


@dataclass(frozen=True, slots=True)
class Object:
    """A variable. A host's has no `address`, and a constant's value is `known`."""

    type: c.CType
    address: Operand | None
    known: Constant | None = None


@dataclass(frozen=True, slots=True)
class Enumerator:
    type: c.Basic
    value: Constant


@dataclass(frozen=True, slots=True)
class Coordinates:
    """`threadIdx`, or one of its kin."""

    type_name: str
    axes: tuple[Builtin, ...]


@dataclass(frozen=True, slots=True)
class Functions:
    """The functions of this name that can be seen from `scope`."""

    name: str
    scope: FileScope


Entity = Object | Enumerator | Coordinates | Functions | c.CType


@dataclass
class Compilation:
    """What all the scopes of one unit share."""

    fuses: bool
    warnings: list[Diagnostic]
    strings: dict[bytes, Variable] = field(default_factory=dict)
    symbols: set[str] = field(default_factory=set)  # The variables that the host knows by name.
    # Objects that C++ may know the value of, though we do not.
    constexpr_objects: set[Operand] = field(default_factory=set)
    _uses: Counter[tuple[str, str]] = field(default_factory=lambda: Counter(("struct", s) for s in SCALARS))

    def unique(self, kind: str, name: str) -> str:
        """C++ lets functions, variables and structs share names, and the IR does not."""
        self._uses[kind, name] += 1
        return name if self._uses[kind, name] == 1 else f"{name}.{self._uses[kind, name] - 1}"


class Scope:
    """A block, or the inside of a struct. The outermost scope is a `FileScope`."""

    def __init__(self, parent: Scope) -> None:
        self.parent: Scope | None = parent
        self.top: FileScope = parent.top
        self.names: dict[str, Entity] = {}
        self.tags: dict[str, c.CType] = {}
        # Types that are worked out only once: in `struct { ... } a, b`, both have the same one.
        self.types: dict[Node, c.CType] = {}

    def _blocks(self) -> Iterator[Scope]:
        scope = self
        while scope.parent:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> Entity | None:
        if "::" in name:
            return self._find_qualified(name)
        for scope in self._blocks():
            if entity := scope.names.get(name) or scope.tags.get(name):
                return entity
        return self.top.find_global(name)

    def _find_qualified(self, name: str) -> Entity | None:
        qualifier, _, last = name.rpartition("::")
        if qualifier in ("", "std", "::std"):
            return (self.top.library if qualifier else self.top).find_global(last)
        match self.find(qualifier):
            case c.Basic(enumeration=c.Enumeration(enumerators=enumerators)):
                return enumerators.get(last)
            case c.Structure(record):
                record.complete()
                return record.inner_names.get(last)
        return None

    def find_tag(self, name: str) -> c.CType | None:
        inner = next((scope.tags[name] for scope in self._blocks() if name in scope.tags), None)
        return inner or self.top.find_global_tag(name)

    def require(self, name: str, span: Span) -> Entity:
        nearby = (each for scope in self._blocks() for each in scope.names)
        return self.find(name) or self.top.refuse(name, span, nearby)

    def declare(self, name: str, entity: Entity, span: Span) -> None:
        earlier = self.names.setdefault(name, entity)
        if earlier is not entity and not (isinstance(entity, c.CType) and entity == earlier):
            fail("type", f"`{name}` is already declared in this scope", span)
