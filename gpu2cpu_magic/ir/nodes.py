"""A program is functions, a function is a region, and a region is a list of operations.

An operation may own regions in turn, so control flow is a tree. `operations.py` lists what they mean.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..diagnostics import Diagnostic, Span
from .types import BOOL, U32, VOID, Pointer, Type, pointer_into
from .vectors import AVX512, Vectors

Number = int | float
Shape = tuple[int, int, int]


@dataclass(eq=False, slots=True)
class Value:
    """The result of `op`, or a region's parameter. It is assigned once. `name` is the user's, if any."""

    type: Type
    name: str = ""
    op: Op | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    """A number in its type's range (a bool is 0 or 1), or the null pointer."""

    type: Type
    value: Number

    def __eq__(self, other: object) -> bool:
        # repr tells 0.0 from -0.0, and lets NaN equal itself.
        return (
            isinstance(other, Constant) and self.type == other.type and repr(self.value) == repr(other.value)
        )

    def __hash__(self) -> int:
        return hash(repr(self.value))


@dataclass(frozen=True, slots=True)
class Builtin:
    """`threadIdx.x` and its kin. It takes its value from the `parallel` loops around its use."""

    name: str
    type = U32


@dataclass(eq=False, slots=True)
class Variable:
    """A `__shared__`, `__device__` or `__constant__` variable, or a string. As an operand, its address.

    Its name is an identifier, possibly with dots, that no other variable of the module has. All shared
    variables of type `T[]` are the launch's dynamic shared memory. `initial` may be shorter than the
    variable, and the rest is zero. `links` are the pointers in it: (where, to what, at which offset).
    If it `names_functions`, then `initial` has function pointers, which mean nothing to another compiler.
    """

    name: str
    space: Literal["shared", "device", "constant"]
    content: Type
    initial: bytes = b""
    links: tuple[tuple[int, Variable, int], ...] = ()
    span: Span | None = None
    names_functions: bool = False

    @property
    def type(self) -> Pointer:
        return pointer_into(self.content)

    @property
    def is_dynamic(self) -> bool:
        return self.space == "shared" and self.content.size == 0


Operand = Value | Constant | Builtin | Variable

TRUE, FALSE = Constant(BOOL, 1), Constant(BOOL, 0)
THREAD_INDEX, BLOCK_INDEX, BLOCK_SIZE, GRID_SIZE = (
    tuple(Builtin(f"{name}.{axis}") for axis in "xyz")
    for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
)
THREAD_RANK = Builtin("threadRank")  # The thread's number within its block, with x fastest.
BUILTINS = {
    builtin.name: builtin for builtin in (*THREAD_INDEX, *BLOCK_INDEX, *BLOCK_SIZE, *GRID_SIZE, THREAD_RANK)
}
THREAD_BUILTINS = frozenset((*THREAD_INDEX, THREAD_RANK))

WARP_SIZE = 32
MOST_THREADS = 1024
MOST_BLOCKS = (2**31 - 1, 65535, 65535)


@dataclass(eq=False, slots=True)
class Region:
    """A list of operations, such as a loop's body. They see every value defined before them, here or outside.

    Its `parameters` and the operands of its closing `yield` do the work of other compilers' phi nodes.
    """

    ops: list[Op] = field(default_factory=list)
    parameters: list[Value] = field(default_factory=list)

    @property
    def yielded(self) -> list[Operand]:
        return self.ops[-1].operands if self.ops and self.ops[-1].code == "yield" else []

    @property
    def statements(self) -> list[Op]:
        """The operations, without the closing `yield`."""
        return self.ops[:-1] if self.ops and self.ops[-1].code == "yield" else self.ops[:]

    def set(self, statements: Iterable[Op], yielded: Iterable[Operand] = ()) -> Region:
        """Replace the contents. A region that yields nothing has no `yield`."""
        self.ops, operands = list(statements), list(yielded)
        if operands:
            self.ops.append(Op("yield", operands))
        return self


@dataclass(eq=False, slots=True)
class Op:
    """One operation. `code` names its row in `operations.py`, and `attributes.py` lists its `attributes`.

    `detail` is its word, if it takes one: `atomic add`, `parallel threads`. With a `mask`, only the lanes
    (or, for a thread loop, the threads) where it is true take part.

    Two fields only remember the source, and change no result. A load or a store that is one part of copying a
    struct has that struct as its `whole`. `blocks` numbers the `{ }` that declare it or hold it, innermost
    first.
    """

    code: str
    operands: list[Operand] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    detail: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    mask: Operand | None = None
    span: Span | None = None
    whole: Type | None = None
    blocks: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        for result in self.results:
            result.op = self

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only

    @property
    def inputs(self) -> list[Operand]:
        return self.operands if self.mask is None else [*self.operands, self.mask]

    def add_result(self, type: Type, name: str = "") -> Value:
        self.results.append(Value(type, name, self))
        return self.results[-1]

    def substitute(self, replacements: Mapping[Any, Operand]) -> None:
        """Replace this operation's own inputs, leaving its regions alone."""
        self.operands = [replacements.get(operand, operand) for operand in self.operands]
        if self.mask is not None:
            self.mask = replacements.get(self.mask, self.mask)


@dataclass(frozen=True, slots=True)
class Parameter:
    """A kernel's parameter as the user declared it. The IR receives a struct as a pointer to it."""

    name: str
    type: Type
    spelling: str  # The whole declaration, as in `const float *x`.


@dataclass(eq=False, slots=True)
class Function:
    """A function. Only numbers and pointers go in and out. Its name is unique, as a variable's is."""

    name: str
    body: Region
    returns: Type = VOID
    span: Span | None = None


@dataclass(eq=False, slots=True)
class Program:
    """One kernel, whose body is `parallel blocks { parallel threads { ... } }`, and all that it calls."""

    kernel: Function
    functions: dict[str, Function] = field(default_factory=dict)
    signature: tuple[Parameter, ...] = ()
    most_threads: int = MOST_THREADS  # From `__launch_bounds__`.
    block: Shape | None = None  # Known once `specialise` has run.
    most_blocks: Shape = MOST_BLOCKS
    has_many_blocks: bool = True  # Along x: enough to fill the lanes of every core.
    no_alias: bool = False  # Whether no argument that it writes through overlaps another.
    takes_dearer_plans: int = 0  # See `Options`.
    vectors: Vectors = AVX512
    children: Mapping[int, Program] = field(default_factory=dict)  # All that its launches may lead to.
    obstacle: Diagnostic | None = None  # What we lack to run it. It is then empty, and a launch is refused.
    typed_tree: Iterable[Any] = ()  # The `Line`s of what the front end lowered it from, for the explorer.

    @property
    def all_functions(self) -> list[Function]:
        return [*self.functions.values(), self.kernel]

    @property
    def block_body(self) -> Region:
        """What each block does."""
        return self.kernel.body.ops[-1].regions[0]

    def walk(self) -> Iterator[Op]:
        for function in self.all_functions:
            yield from walk(function.body.ops)

    def variables(self) -> list[Variable]:
        """The variables that the code names, in order of first use."""
        operands = (operand for op in self.walk() for operand in op.operands)
        return list({operand: None for operand in operands if isinstance(operand, Variable)})

    def regions(self) -> list[Region]:
        """Every region of every function, each before those inside it."""
        return [region for function in self.all_functions for region in regions_within(function.body)]

    def copy(self) -> Program:
        def copied(function: Function) -> Function:
            return replace(function, body=clone_region(function.body, {}))

        functions = {name: copied(function) for name, function in self.functions.items()}
        return replace(self, kernel=copied(self.kernel), functions=functions)


def walk(ops: Iterable[Op]) -> Iterator[Op]:
    """Every operation at every depth, each before those inside it."""
    pending = list(ops)[::-1]
    while pending:
        op = pending.pop()
        yield op
        for region in reversed(op.regions):
            pending.extend(reversed(region.ops))


def regions_within(region: Region) -> list[Region]:
    """The region and all that it contains, outermost first."""
    return [region, *(inner for op in walk(region.ops) for inner in op.regions)]


def substitute(ops: Iterable[Op], replacements: Mapping[Any, Operand]) -> None:
    """Replaces inputs of these operations, and of all those inside them."""
    if replacements:
        for op in walk(ops):
            op.substitute(replacements)


def _fresh(values: list[Value], copies: dict[Any, Operand]) -> list[Value]:
    fresh = [Value(value.type, value.name) for value in values]
    copies.update(zip(values, fresh, strict=True))
    return fresh


def clone(op: Op, copies: dict[Any, Operand]) -> Op:
    """A deep copy. `copies` renames its inputs, and learns the copy of each value that it defines."""
    regions = [clone_region(region, copies) for region in op.regions]
    copy = Op(op.code, op.operands, _fresh(op.results, copies), regions, op.detail, dict(op.attributes))
    copy.mask, copy.span, copy.whole, copy.blocks = op.mask, op.span, op.whole, op.blocks
    copy.substitute(copies)
    return copy


def clone_region(region: Region, copies: dict[Any, Operand]) -> Region:
    parameters = _fresh(region.parameters, copies)
    return Region([clone(op, copies) for op in region.ops], parameters)


def defined_by(operand: Operand | None, *codes: str) -> Op | None:
    """The operation that computes `operand`, if it is one of `codes`."""
    if isinstance(operand, Value) and operand.op and operand.op.code in codes:
        return operand.op
    return None


def zero(type: Type) -> Constant:
    return Constant(type, 0.0 if getattr(type, "is_float", False) else 0)
