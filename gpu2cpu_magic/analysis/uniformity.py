"""Uniformity (or divergence) analysis: whether a set of threads all have the same value.

A value is *uniform* if they do, and otherwise *varying*. The two words are ISPC's. A branch on a varying
condition is *divergent*. The answer depends on which threads are meant:

    threadIdx.y * n      is uniform across a group of lanes from one row, and varies across the block
    blockIdx.x * n       is uniform across the block, and varies across the grid

So each question starts from its own *sources*, the values that are known to differ: `ACROSS_BLOCK`,
`across_grid`, or those of a `Grouping` of lanes. The analysis is optimistic. It takes all else to be uniform,
and spreads the differences until nothing changes. A value varies if an operand does, or if a divergent branch
chooses it (Coutinho et al., "Divergence Analysis and Optimizations", PACT 2011).

Only the threads that reach a value count: a counter is uniform inside a divergent loop, and varying after it.

    Uniformity           whether a value is the same in all the threads
    Invariance           whether it is also plain arithmetic, so that a copy can be computed outside
    LaneUniformity       how it goes from one lane to the next: its vector shape
    partition_uniform    which whole statements can move outside
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..ir import nodes
from ..ir.nodes import THREAD_INDEX, THREAD_RANK, Constant, Op, Operand, Program, Shape, Value, defined_by
from ..ir.operations import OPERATIONS, Effect, effects, is_pure
from ..ir.types import Scalar
from .alignment import power_of_two_in
from .flow import condition_of, free_inputs, phi_operands
from .ranges import Ranges

LARGEST_ALIGNMENT = 1 << 16
LARGEST_STRIDE = 1 << 24


@dataclass(frozen=True, slots=True)
class VectorShape:
    """How a value goes from one thread to the next.

    Each thread has `stride` more than the one before: 0 if the value is uniform, and None if it is varying.
    With any other stride it is *strided*. The first thread's value is a multiple of `alignment`, a power of
    two. Only `LaneUniformity` looks for strides and alignments.
    """

    stride: int | None
    alignment: int = 1

    def join(self, other: "VectorShape") -> "VectorShape":
        """The shape of a value that may be either of two."""
        if self.stride != other.stride:
            return VARYING
        return self if self.alignment <= other.alignment else other

    @property
    def is_uniform(self) -> bool:
        return self.stride == 0

    @property
    def is_varying(self) -> bool:
        return self.stride is None


UNIFORM, VARYING = VectorShape(0), VectorShape(None)

Sources = Mapping[Operand, VectorShape]
ACROSS_BLOCK: Sources = dict.fromkeys(nodes.THREAD_BUILTINS, VARYING)


def across_grid(program: Program) -> Sources:
    """What differs from block to block: its index, and its shared arrays, of which each has its own."""
    shared = [variable for variable in program.variables() if variable.space == "shared"]
    return dict.fromkeys([*nodes.BLOCK_INDEX, *shared], VARYING)


class Uniformity:
    """The shape of each value that `ops` define. Whatever they take from outside is uniform, or a source.

    The threads of a block do not run in step, so even a load from one address may give each another value.
    """

    def __init__(self, ops: list[Op], sources: Sources) -> None:
        self._shapes = dict(sources)
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            self._visit(ops)

    def of(self, operand: Operand) -> VectorShape:
        return self._shapes.get(operand, UNIFORM)

    def is_uniform(self, operand: Operand) -> bool:
        return self.of(operand).stride == 0

    def is_divergent(self, op: Op) -> bool:
        """Whether it is a branch or a loop that the threads may not all take the same way."""
        return op.code in ("if", "while") and not self.is_uniform(condition_of(op))

    def _visit(self, ops: list[Op]) -> None:
        for op in ops:
            if not op.regions:
                self._transfer(op)
                continue
            if op.code == "while":
                for parameter, start in zip(op.regions[0].parameters, op.operands, strict=True):
                    self._merge(parameter, start, op)
            for region in op.regions:
                self._visit(region.ops)
            for value, source in phi_operands(op):
                self._merge(value, source, op)

    def _transfer(self, op: Op) -> None:
        """Notes the shape of what an operation with no regions gives."""
        for result in op.results:
            self._shapes[result] = self._result_shape(op)

    def _result_shape(self, op: Op) -> VectorShape:
        return UNIFORM if is_pure(op) and all(map(self.is_uniform, op.operands)) else VARYING

    def _merge(self, value: Value, source: Operand, owner: Op) -> None:
        """Notes one of the operands that a result, or a carried value, of `owner` may be."""
        is_chosen_per_thread = value.op is owner and self.is_divergent(owner)
        self._join(value, VARYING if is_chosen_per_thread else self.of(source))

    def _join(self, value: Operand, shape: VectorShape) -> None:
        """Widens a value's shape. If earlier code may have used the old one, all is visited again."""
        before = self._shapes.get(value, shape)
        self._shapes[value] = before.join(shape)
        if self._shapes[value] != before and not defined_by(value, "if", "while"):
            self._has_changed = True


class Invariance(Uniformity):
    """A stricter uniformity: the same in every thread and every iteration, and nothing but arithmetic.

    `slices.computed_outside` can compute any such value ahead of `ops`, however deep inside them it is.
    With no sources, this finds a loop's invariants.
    """

    def _merge(self, value: Value, source: Operand, owner: Op) -> None:
        self._shapes[value] = VARYING


class UniformSplit(NamedTuple):
    """Statements that can run once for all threads, and the `others`. `varying` is what stays per thread."""

    uniform: list[Op]
    others: list[Op]
    varying: set[Operand]

    def is_uniform(self, operand: Operand) -> bool:
        return operand not in self.varying


def _is_timeless(op: Op) -> bool:
    """Whether it gives the same whenever it runs, and does nothing else."""
    return "read_only" in op.attributes or not effects([op])


def partition_uniform(
    ops: Iterable[Op],
    sources: Iterable[Operand] = ACROSS_BLOCK,
    may_move: Callable[[Op], bool] = _is_timeless,
) -> UniformSplit:
    """Picks the statements that can move out of a parallel loop: those that may, and whose inputs all can.

    An `if` or a loop moves whole or not at all. What one that stays gives counts as varying, even if it is
    the same in every thread, because it is not known outside.
    """
    partition = UniformSplit([], [], set(sources))
    for op in ops:
        if may_move(op) and partition.varying.isdisjoint(free_inputs([op])):
            partition.uniform.append(op)
        else:
            partition.others.append(op)
            partition.varying.update(op.results)
    return partition


def varying_in_loop(loop: Op, sources: set[Operand]) -> set[Operand]:
    """What stays per thread if a `while` moves out of its thread loop, among what it carries and computes."""
    test, body = loop.regions
    while True:
        varying = partition_uniform(test.statements + body.statements, sources).varying
        carried = {value for value, source in phi_operands(loop) if source in varying and not value.op}
        if carried <= sources:
            return varying
        sources = sources | carried


@dataclass(frozen=True, slots=True)
class Grouping:
    """`lanes` threads at a time: from one row, by rank whatever their rows, or each from another block."""

    lanes: int
    along: Literal["x", "rank", "blocks"]


def warps_of(block: Shape | None) -> Grouping:
    """The grouping whose groups are warps."""
    within_rows = block and (block[0] % nodes.WARP_SIZE == 0 or block[1] * block[2] == 1)
    return Grouping(nodes.WARP_SIZE, "x" if within_rows else "rank")


class LaneUniformity(Uniformity):
    """The vector shape of every value of one thread loop, across a group of lanes.

    Strides and alignments are as in Karrenberg and Hack's "Whole-Function Vectorization" (CGO 2011). With 16
    lanes, `threadIdx.x` has stride 1 and alignment 16, and so `threadIdx.x / 32` is uniform. Lanes run in
    step, so a load from a uniform address is uniform too.

    `ranges` must hold `in_all_lanes`. For the body of a function, `varying` names such parameters.
    """

    def __init__(
        self, program: Program, loop: Op, grouping: Grouping, ranges: Ranges, varying: Iterable[Value] = ()
    ) -> None:
        self.lanes = grouping.lanes
        self.ranges = ranges
        aligned = VectorShape(1, grouping.lanes)
        sources: Sources
        if grouping.along == "blocks":
            sources = {nodes.BLOCK_INDEX[0]: aligned}
        elif grouping.along == "rank":
            sources = {**ACROSS_BLOCK, THREAD_RANK: aligned}
        else:
            has_whole_groups = program.block and program.block[0] % grouping.lanes == 0
            sources = {THREAD_INDEX[0]: aligned, THREAD_RANK: aligned if has_whole_groups else VectorShape(1)}
        super().__init__(loop.regions[0].ops, {**sources, **dict.fromkeys(varying, VARYING)})

    def of(self, operand: Operand) -> VectorShape:
        if isinstance(operand, Constant):
            return self._outside_shape(operand)
        if operand not in self._shapes:
            self._shapes[operand] = self._outside_shape(operand)
        return self._shapes[operand]

    def _outside_shape(self, operand: Operand, depth: int = 8) -> VectorShape:
        """The shape of what is defined outside the thread loop: uniform, with perhaps a useful alignment."""
        if isinstance(operand, Constant) and isinstance(operand.value, int):
            return _aligned(0, operand.value)
        op = defined_by(operand, "add", "sub", "mul", "shl", "convert")
        if op and depth:
            return self._from_operands(op, [self._outside_shape(part, depth - 1) for part in op.operands])
        return UNIFORM

    def _result_shape(self, op: Op) -> VectorShape:
        if op.code in ("atomic", "call", "own_copy", "product") or OPERATIONS[op.code].effect & Effect.OWN:
            return VARYING
        if op.code == "shuffle":  # With one source lane, it is a broadcast.
            named, _, source = op.operands
            return UNIFORM if self.is_uniform(named) and self.is_uniform(source) else VARYING
        if op.code == "ballot":
            return UNIFORM if self.is_uniform(op.operands[0]) else VARYING
        if op.code == "barrier_count":
            return UNIFORM
        return self._from_operands(op, [self.of(operand) for operand in op.operands])

    def _from_operands(self, op: Op, shapes: list[VectorShape]) -> VectorShape:
        if any(shape.is_varying for shape in shapes):
            return VARYING
        type = op.operands[-1].type if op.operands else None
        if isinstance(type, Scalar) and type.is_integer and (found := self._integer_shape(op, type, shapes)):
            return found if abs(found.stride or 0) < LARGEST_STRIDE else VARYING
        return UNIFORM if all(shape.is_uniform for shape in shapes) else VARYING

    def _window(self, shape: VectorShape) -> int:
        """A power of two such that all lanes lie between one multiple of it and the next; 0 if unknown."""
        if not shape.stride or shape.stride < 0:
            return 0
        window = 1 << (shape.stride * (self.lanes - 1)).bit_length()
        return window if window <= shape.alignment else 0

    def _integer_shape(self, op: Op, type: Scalar, shapes: list[VectorShape]) -> VectorShape | None:
        """The shape of an operation on integers that are uniform or strided, if a rule gives one."""
        left, right = shapes[0], shapes[-1]
        assert left.stride is not None and right.stride is not None
        last = op.operands[-1]
        constant = int(last.value) if isinstance(last, Constant) else None
        window = self._window(left) if type.bits > 16 else 0
        match op.code:
            case "add":
                return VectorShape(left.stride + right.stride, min(left.alignment, right.alignment))
            case "sub":
                return VectorShape(left.stride - right.stride, min(left.alignment, right.alignment))
            case "neg":
                return VectorShape(-left.stride, left.alignment)
            case "mul" if constant is not None or left.stride == right.stride == 0:
                return _aligned(left.stride * (constant or 0), left.alignment * right.alignment)
            case "shl" if constant is not None and 0 <= constant < type.bits:
                return _aligned(left.stride << constant, left.alignment << constant)
            case "convert" if isinstance(result := op.result.type, Scalar) and result.is_integer:
                low, high = self.ranges.of(last)
                cannot_wrap = window or high - low + abs(left.stride) < 1 << type.bits
                return left if left.is_uniform or result.bits <= type.bits or cannot_wrap else None
            case "select" if left.is_uniform:
                return shapes[1].join(right)
        if not window or not right.is_uniform:
            return None
        # The lanes differ only in their bits below `window`.
        low_bits_clear = right.alignment >= window
        low_bits_set = constant is not None and (constant + 1) % window == 0
        never_negative = self.ranges.of(op.operands[0])[0] >= 0
        match op.code:
            case "lt" | "ge" if low_bits_clear:
                return UNIFORM
            case "le" | "gt" if low_bits_set:
                return UNIFORM
            case "div" if low_bits_clear and never_negative:
                return UNIFORM
            case "shr" if constant is not None and 0 <= constant < type.bits and 1 << constant >= window:
                return UNIFORM
            case "and" if low_bits_clear:
                return VectorShape(0, window)
            case "and" if low_bits_set:
                return VectorShape(left.stride, window)
            case "rem" if low_bits_clear and never_negative:
                return VectorShape(left.stride, window)
        return None


def _aligned(stride: int, factor: int) -> VectorShape:
    """The shape of a value whose first lane is a multiple of `factor`."""
    return VectorShape(stride, power_of_two_in(factor, LARGEST_ALIGNMENT))
