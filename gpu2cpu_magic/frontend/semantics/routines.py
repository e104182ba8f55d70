"""A function as its callers see it. `declarations/signatures.py` makes it, and `bodies.py` reads its body."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ...diagnostics import Span
from ..syntax.declaration import Declaration
from ..syntax.names import CONSTRUCTOR, CONVERSION, DESTRUCTOR
from ..syntax.nodes import Node, Unparsed
from ..text.vocabulary import OPERATOR_NAMES
from . import c_types as c
from .entities import TemplateArgument, spelled

if TYPE_CHECKING:
    from . import tree
    from .names.lazy_scope import LazyScope
    from .names.scopes import Scope

DELETER = "(deleter)"  # The name of the function that `delete` calls for a class with a virtual destructor.
# The special member functions ([special]).
DEFAULT, COPY, MOVE = "default constructor", "copy constructor", "move constructor"
COPY_ASSIGNMENT, MOVE_ASSIGNMENT = "copy assignment", "move assignment"


class Redeclaration(NamedTuple):
    """One declaration of a function, with its head parsed and the scope that it is in."""

    declaration: Declaration
    node: Node
    scope: Scope


@dataclass(eq=False)
class Routine:
    """One overload, or one instance of a template, however many times it is declared.

    A member function is called on a `receiver`. `returns` is None while it is still `auto`. One that C++
    writes itself has no `redeclarations`.
    """

    name: str
    returns: c.CType | None
    parameters: tuple[c.CType, ...]
    home: LazyScope  # Its class or its namespace.
    span: Span
    receiver: c.Structure | None = None
    ref_qualifier: str = ""  # The `&` or `&&` after its parameters.
    is_variadic: bool = False
    arguments: tuple[TemplateArgument, ...] | None = None  # One for each parameter of its template.
    patterns: tuple[c.CType, ...] | None = None  # The types of its template's function parameters.
    redeclarations: list[Redeclaration] = field(default_factory=list)
    defaults: dict[int, tuple[Unparsed, Scope]] = field(default_factory=dict)  # By position.
    special: str = ""  # Which special member function it is, if any.
    is_defaulted: bool = False  # Whether C++ writes its body.
    # The base's constructor that it inherits, or the lambda that it converts to a pointer.
    stands_for: Routine | None = None
    body: tree.Function | None = None
    is_being_read: bool = False
    first_use: tuple[Routine | None, Span] | None = None  # The caller, and the place of the call.
    depth: int = 0  # Of the templates that led to it.

    @property
    def type(self) -> c.FunctionType:
        assert self.returns
        return c.FunctionType(self.returns, self.parameters, self.is_variadic)

    @property
    def word(self) -> str:
        """Its name as C++ writes it, with no class and no arguments."""
        owner = self.home.record
        if self.name == CONVERSION:
            return f"operator {self.returns}"
        if owner and self.name in (CONSTRUCTOR, DESTRUCTOR, DELETER):
            return {CONSTRUCTOR: "", DESTRUCTOR: "~", DELETER: "delete "}[self.name] + owner.scope.word
        return self.name

    @property
    def title(self) -> str:
        """Its whole name."""
        owner, name = self.home.record, self.word
        if self.arguments is not None:
            name = spelled(name, self.arguments)
        return f"{owner.name}::{name}" if owner else name

    @property
    def plain_name(self) -> str:
        """Its title as one word."""
        symbol = self.name.removeprefix("operator")
        title = self.title.replace(self.name, OPERATOR_NAMES.get(symbol, self.name)).replace("~", "end_")
        return title if title.isidentifier() else c.as_word(title)

    @property
    def declarations(self) -> list[Declaration]:
        if self.stands_for and self.name == CONSTRUCTOR:
            return self.stands_for.declarations
        return [redeclaration.declaration for redeclaration in self.redeclarations]

    def has_word(self, word: str) -> bool:
        """Whether any of its declarations has this specifier."""
        return any(word in declaration.words for declaration in self.declarations)

    def has_suffix(self, word: str) -> bool:
        """Whether any has this word after its parameters, such as `final` or the `delete` of `= delete`."""
        return any(declaration.has_suffix(word) for declaration in self.declarations)

    @property
    def is_declared_with_body(self) -> bool:
        """Whether any of its declarations has a body, whether or not that has been analysed."""
        return any(declaration.body for declaration in self.declarations)

    @property
    def is_kernel(self) -> bool:
        return self.has_word("__global__")

    @property
    def is_library(self) -> bool:
        return self.home.top.is_library

    @property
    def is_constexpr(self) -> bool:
        is_min_or_max = self.is_library and self.name in ("min", "max")
        return is_min_or_max or self.is_defaulted or self.has_word("constexpr")

    @property
    def is_instance(self) -> bool:
        owner = self.home.record
        return self.arguments is not None or bool(owner and owner.template)

    @property
    def first_taken(self) -> c.CType:
        """The type of its first parameter without any reference, or `void` if it has none."""
        return c.without_reference(self.parameters[0]) if self.parameters else c.VOID

    def takes(self, count: int) -> bool:
        """Whether it can be called with that many arguments."""
        if count > len(self.parameters):
            return self.is_variadic
        return all(position in self.defaults for position in range(count, len(self.parameters)))

    def __str__(self) -> str:
        return f"{self.title}({', '.join(map(str, self.parameters))})"
