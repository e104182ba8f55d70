"""The typed tree: what a function means, once C++'s rules have been applied to its syntax.

Every name is resolved, every overload is chosen, and what C++ does unasked is written out. For a `float x`
and a class `Lock` with a destructor, `{ Lock lock; x = x + 1; }` becomes:

    Block
        Declare lock    Construct Lock()
        Evaluate        Assign(Name x, Binary +(Read(Name x), Convert float(Literal 1)))
        Evaluate        Destroy(Name lock)

An expression has a type, which is never a reference, and a category ([basic.lval]). An lvalue or an xvalue
stands for an object. A prvalue only says how to initialise one, so `T x = f()` needs no copy.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any
from typing import Literal as OneOf

from ...diagnostics import Span
from ...ir.nodes import Builtin, Number
from . import c_types as c
from .entities import Functions, Variable

if TYPE_CHECKING:
    from .names.scopes import Scope
    from .routines import Routine

LoopWord = OneOf["for", "while", "do"]


class Category(Enum):
    LVALUE = "lvalue"
    XVALUE = "xvalue"  # An object that may be moved from.
    PRVALUE = "prvalue"


LVALUE, XVALUE, PRVALUE = Category


@dataclass(eq=False, slots=True)
class Expression:
    type: c.CType
    span: Span
    category: Category = field(default=PRVALUE, kw_only=True)

    @property
    def is_object(self) -> bool:
        """Whether it is what the standard calls a glvalue."""
        return self.category is not PRVALUE


def category_of(declared: c.CType) -> Category:
    """The category of a call or a cast that gives this type."""
    if not isinstance(declared, c.ReferenceTo):
        return PRVALUE
    return XVALUE if declared.is_rvalue and not isinstance(declared.target, c.FunctionType) else LVALUE


def declared_type(expression: Expression) -> c.CType:
    """The reverse: what a function must return for its call to be like this expression."""
    if expression.is_object:
        return c.ReferenceTo(expression.type, expression.category is XVALUE)
    return expression.type


# ---- Leaves


@dataclass(eq=False, slots=True)
class Literal(Expression):
    """A number, or the null pointer. One that comes from a named constant has its `origin`."""

    value: Number
    origin: Variable | str | None = None


@dataclass(eq=False, slots=True)
class String(Expression):
    text: bytes


@dataclass(eq=False, slots=True)
class Name(Expression):
    """A variable or, if that is a reference, what it refers to."""

    variable: Variable


@dataclass(eq=False, slots=True)
class FunctionName(Expression):
    routine: Routine


@dataclass(eq=False, slots=True)
class Coordinate(Expression):
    """`threadIdx.x`, or one of its kin."""

    builtin: Builtin


# ---- Objects and their values


@dataclass(eq=False, slots=True)
class Unary(Expression):
    """What all nodes with one operand share."""

    operand: Expression


class Read(Unary):
    """The value of an object: the lvalue-to-rvalue conversion or, for a class, a trivial copy."""

    __slots__ = ()


class Decay(Unary):
    """A pointer to an array's first element."""

    __slots__ = ()


class AddressOf(Unary):
    """A pointer to an object or, if its type is a reference, the initialiser of that."""

    __slots__ = ()


class Dereference(Unary):
    __slots__ = ()


class Convert(Unary):
    """A number or a pointer as one of another type. To `void`, any expression whose value is dropped."""

    __slots__ = ()


class Retype(Unary):
    """The same object, with another type or category, as after `std::move`."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class Rebase(Unary):
    """A pointer to a base from one to a derived class, or the other way round. Null stays null."""

    path: c.Path
    is_upward: bool


@dataclass(eq=False, slots=True)
class Temporary(Unary):
    """The object that a prvalue initialises when it has no other ([conv.rval]).

    It lasts to the end of the full-expression, unless a reference has made it a hidden `variable`.
    """

    destructor: Routine | None
    variable: Variable | None = None


@dataclass(eq=False, slots=True)
class Member(Unary):
    """A data member or a base of the operand or, if that member is a reference, what it refers to."""

    member: c.Member


@dataclass(eq=False, slots=True)
class Subscript(Expression):
    pointer: Expression
    index: Expression


# ---- Built-in operators, whose operands already have the types that they are combined in


@dataclass(eq=False, slots=True)
class Prefix(Unary):
    """`-`, `~` or `!`."""

    symbol: str


@dataclass(eq=False, slots=True)
class Binary(Expression):
    """Arithmetic, a comparison, `&&`, `||` or a comma. A pointer's step is always on the right."""

    symbol: str
    left: Expression
    right: Expression


@dataclass(eq=False, slots=True)
class Conditional(Expression):
    test: Expression
    if_true: Expression
    if_false: Expression


@dataclass(eq=False, slots=True)
class Assign(Expression):
    """`=`, for a scalar or by a trivial `operator=`. The value is worked out before the target."""

    target: Expression
    value: Expression


@dataclass(eq=False, slots=True)
class Update(Expression):
    """`+=`, `++` and their kin, done in the type `common`. As a prvalue, it gives the old value."""

    symbol: str
    target: Expression
    value: Expression
    common: c.CType


# ---- Calls. Each argument is the initialiser of its parameter, or else the parameter's own object.


@dataclass(eq=False, slots=True)
class Call(Expression):
    """A call. That of a kernel is a launch, and has its configuration as its `receiver`."""

    routine: Routine
    receiver: Expression | None
    arguments: list[Expression]
    is_virtual: bool = False
    is_right_first: bool = False  # As for an overloaded assignment.


@dataclass(eq=False, slots=True)
class CallThrough(Expression):
    pointer: Expression
    arguments: list[Expression]


@dataclass(eq=False, slots=True)
class Intrinsic(Expression):
    """One operation of the IR. `word` is its detail, its message or its format."""

    operation: str
    word: str | None
    arguments: list[Expression]


# ---- The life of an object


class Zero(Expression):
    """Zero-initialisation."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class Construct(Expression):
    routine: Routine
    arguments: list[Expression]
    is_zeroed: bool = False  # First, as in `T()` for a constructor that the user has not written.
    is_braced: bool = False  # The arguments must then be finished one by one.


@dataclass(eq=False, slots=True)
class Aggregate(Expression):
    """An array or a class, part by part. A part that has no value here is left uninitialised.

    Each step is an index or a member. An array's other elements get the `filler`, in which `index` stands for
    their index. In a member's default value, `this` stands for the object.
    """

    steps: list[int | c.Member] = field(default_factory=list)
    values: list[Expression] = field(default_factory=list)
    filler: Expression | None = None
    index: Variable | None = None
    this: Variable | None = None


@dataclass(eq=False, slots=True)
class Initialise(Expression):
    """Starts the life of a part of `owner`, or with no `path` of all of it."""

    owner: Expression
    path: c.Path
    value: Expression


@dataclass(eq=False, slots=True)
class Destroy(Unary):
    """Calls the destructor on an object, or on each element of an array, last first."""

    routine: Routine


@dataclass(eq=False, slots=True)
class Let(Expression):
    """Gives the `body`, in which the variable stands for the `value`."""

    variable: Variable
    value: Expression
    body: Expression


@dataclass(eq=False, slots=True)
class AfterStatements(Expression):
    """Runs the `body`, and then gives the `value`: GCC's statement expression."""

    body: Block
    value: Expression


@dataclass(eq=False, slots=True)
class Repeat(Expression):
    """Runs the `body` with each `index` from 0 up to the `count`."""

    index: Variable
    count: Expression
    body: Expression


# ---- What has no type until it is used. None of these is left in a finished tree.


@dataclass(eq=False, slots=True)
class BracedList(Expression):
    """`{a, b}`. `designators` has the syntax of each `.x =`, by the position of its item."""

    items: list[Expression]
    designators: dict[int, Any] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class OverloadSet(Expression):
    """A name that several functions have. `scope` is where it stands."""

    functions: Functions
    scope: Scope


class Example(Expression):
    """Some value of a type, like `std::declval<T>()`, to ask what could be done with one."""

    __slots__ = ()


def example_of(declared: c.CType, span: Span) -> Example:
    """Like a call of a function that returns this type."""
    return Example(c.without_reference(c.as_result(declared)), span, category=category_of(declared))


# ---- Statements. Each expression that stands directly in one is a full-expression.


@dataclass(eq=False, slots=True)
class Statement:
    span: Span


@dataclass(eq=False, slots=True)
class Block(Statement):
    """Statements in order. The last ones destroy its variables."""

    statements: list[Statement]
    is_braced: bool = False


@dataclass(eq=False, slots=True)
class Declare(Statement):
    variable: Variable
    value: Expression


@dataclass(eq=False, slots=True)
class Evaluate(Statement):
    expression: Expression


@dataclass(eq=False, slots=True)
class If(Statement):
    test: Expression
    if_true: Block
    if_false: Block


@dataclass(eq=False, slots=True)
class Loop(Statement):
    word: LoopWord
    test: Expression
    body: Block
    step: Block
    hints: dict[str, Any] = field(default_factory=dict)  # From the pragmas before it.


@dataclass(eq=False, slots=True)
class Label(Statement):
    name: str


@dataclass(eq=False, slots=True)
class Switch(Statement):
    """`cases` has the label in the body for each value, and that of `default` under None."""

    subject: Expression
    body: Block
    cases: dict[int | None, Label]


@dataclass(eq=False, slots=True)
class Jump(Statement):
    """Works out any `value` to return, destroys the variables whose scopes it leaves, and goes."""

    word: OneOf["break", "continue", "goto", "return"]
    value: Expression | None = None
    cleanups: list[Expression] = field(default_factory=list)
    label: Label | None = None


@dataclass(eq=False, slots=True)
class Function:
    """A function's definition. Its `named_result` is built where the caller wants it (NRVO)."""

    routine: Routine
    span: Span
    this: Variable | None
    parameters: list[Variable]
    body: Block
    end: Span
    named_result: Variable | None = None


Node = Expression | Statement


@cache
def _fields_of_children(kind: type) -> list[str]:
    holders = ("Expression", "Statement", "Block")
    return [part.name for part in fields(kind) if any(holder in str(part.type) for holder in holders)]


def children(node: Node) -> list[Node]:
    """The nodes directly inside this one."""
    kind: type = type(node)
    found: list[Node] = []
    for name in _fields_of_children(kind):
        if isinstance(child := getattr(node, name), list):
            found += child
        elif child:
            found.append(child)
    return found


def walk(node: Node) -> Iterator[Node]:
    """The node and all that is inside it, each before its children."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(children(current))


def does_nothing(initialiser: Expression) -> bool:
    """Whether it leaves its object uninitialised."""
    return isinstance(initialiser, Aggregate) and not (initialiser.values or initialiser.filler)


def has_effects(expression: Expression) -> bool:
    """Whether it may do more than give a value."""
    acting = Call | CallThrough | Intrinsic | Construct | Assign | Update | Initialise | Destroy
    return any(isinstance(node, acting) for node in walk(expression))


def variable_under(object: Expression) -> Variable | None:
    """The variable that the object plainly is, or is a part of."""
    match object:
        case Name(variable=variable) if not isinstance(variable.type, c.ReferenceTo):
            return variable
        case Member(operand=owner, member=member) if not isinstance(member.type, c.ReferenceTo):
            return variable_under(owner)
        case (
            Subscript(pointer=Decay(operand=owner))
            | Dereference(operand=Decay(operand=owner))
            | Retype(operand=owner)
        ):
            return variable_under(owner)
    return None
