"""A function as its callers see it. `signatures.py` makes these, and `lowering/functions.py` lowers them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...diagnostics import Span
from ...ir.nodes import Function
from ..syntax.names import CONSTRUCTOR, CONVERSION, DESTRUCTOR
from ..syntax.nodes import Node
from ..syntax.outline import Declaration
from ..syntax.vocabulary import OPERATOR_NAMES
from . import c_types as c
from .scopes import Scope, TemplateArgument, spelled

if TYPE_CHECKING:
    from ..lowering.callees.dispatch import Dispatcher
    from .lazy_scope import LazyScope
    from .templates.partial_ordering import Patterns


class Redeclaration(NamedTuple):
    """One declaration of a function, with its head parsed and the scope that it is in."""

    declaration: Declaration
    node: Node
    scope: Scope


@dataclass(eq=False)
class Routine:
    """One overload, or one instance of a template, however many times it is declared.

    A member function is called on a `receiver`. `returns` is None while it is still `auto`.
    """

    name: str
    returns: c.CType | None
    parameters: tuple[c.CType, ...]
    home: LazyScope  # Its class or its namespace.
    span: Span
    receiver: c.Structure | None = None
    arguments: tuple[TemplateArgument, ...] | None = None
    redeclarations: list[Redeclaration] = field(default_factory=list)
    defaults: dict[int, tuple[Node, Scope]] = field(default_factory=dict)  # Default arguments, by position.
    lowered: Function | None = None
    is_being_lowered: bool = False
    callees: dict[Routine | Dispatcher, Span] = field(default_factory=dict)
    # For `host_constants.py`: its callees that are not evaluated at compile time, and its held-back warnings.
    run_time_callees: set[Routine] = field(default_factory=set)
    run_time_warnings: list[tuple[str, Span, str]] = field(default_factory=list)
    first_use: tuple[Routine | None, Span] | None = None  # The caller, and the place of the call.
    depth: int = 0  # Of the templates that led to it.
    patterns: Patterns | None = None  # The types of its template's parameters.

    @property
    def title(self) -> str:
        """Its name as C++ writes it."""
        owner, name = self.home.record, self.name
        if name == CONVERSION:
            name = f"operator {self.returns}"
        elif owner and name in (CONSTRUCTOR, DESTRUCTOR):
            name = owner.scope.word if name == CONSTRUCTOR else f"~{owner.scope.word}"
        if self.arguments is not None:
            name = spelled(name, self.arguments)
        return f"{owner.name}::{name}" if owner else name

    @property
    def plain_name(self) -> str:
        """Its title as one word."""
        symbol = self.name.removeprefix("operator")
        title = self.title.replace(self.name, OPERATOR_NAMES.get(symbol, self.name)).replace("~", "end_")
        return title if title.isidentifier() else c.as_word(title)

    @cached_property
    def ir_name(self) -> str:
        return self.home.compilation.unique("function", self.plain_name)

    def has_word(self, word: str) -> bool:
        """Whether any of its declarations has this specifier."""
        return any(word in redeclaration.declaration.words for redeclaration in self.redeclarations)

    @property
    def is_kernel(self) -> bool:
        return self.has_word("__global__")

    @property
    def is_deleted(self) -> bool:
        return any(redeclaration.declaration.has_suffix("delete") for redeclaration in self.redeclarations)

    @property
    def is_library(self) -> bool:
        return self.home.top.is_library

    @property
    def is_constexpr(self) -> bool:
        return (self.is_library and self.name in ("min", "max")) or self.has_word("constexpr")

    @property
    def is_instance(self) -> bool:
        owner = self.home.record
        return self.arguments is not None or bool(owner and owner.template)

    @property
    def definitions(self) -> list[Redeclaration]:
        """Those of its declarations, of all that have been read, that have a body."""
        return [redeclaration for redeclaration in self.redeclarations if redeclaration.declaration.body]

    def __str__(self) -> str:
        return f"{self.title}({', '.join(map(str, self.parameters))})"
