"""The pass that asks for memory before it is needed."""

from collections.abc import Hashable

from ..analysis.displacement import displacement, lane_stride
from ..analysis.origins import Origins, is_private
from ..analysis.ranges import Ranges
from ..analysis.slices import arithmetic_from, computed_for
from ..ir.builder import Builder
from ..ir.loops import counter_of
from ..ir.nodes import BLOCK_INDEX, THREAD_INDEX, Constant, Op, Operand, Program, Region, Value
from ..ir.operations import Effect, effects
from ..ir.types import U32, lane_count, scalar_of
from .remarks import Remark, counted

BLOCKS_AHEAD = 3
ROUNDS_AHEAD = {True: 2, False: 8}  # By whether a round has thread loops in it, or is within one.
SHORT = 64  # A counter that covers less than this leaves no room to look ahead.
LONGEST_PATH = 12
MOST_PREFETCHES = 32
LINE = 64  # Bytes.

Driver = tuple[Operand, Operand, int]  # A counter, its step, and how many steps to look ahead.


def prefetch(program: Program) -> list[Remark]:
    """Asks the caches for what a later block, or a later round, will read and write.

    A GPU hides the wait for memory behind other warps. A CPU guesses what comes next, but a block's short
    rows, each far from the last, defeat it. We know the subscript, so we can work out its next value.

        load a[y * n + blockIdx.x * 16 + t]   =>   prefetch a[y * n + (blockIdx.x + 3) * 16 + t]
                                                   load a[y * n + blockIdx.x * 16 + t]

    A `row` of its own may start in the middle of a cache line, so its last byte is asked for too.
    A prefetch is only a hint, and so needs no guard. The pass needs lanes.
    """
    prefetcher = _Prefetcher(program)
    # One long row with nothing to interrupt it is a stream that the CPU follows better by itself.
    is_steady = prefetcher.is_one_row and not any(op.code in ("roll_call", "while") for op in program.walk())
    if not is_steady:
        prefetcher.visit(program.block_body, [(BLOCK_INDEX[0], Constant(U32, 1), BLOCKS_AHEAD)], False)
    return [Remark(f"added {counted(prefetcher.added, 'prefetch')}")] if prefetcher.added else []


class _Prefetcher:
    def __init__(self, program: Program) -> None:
        self.origins, self.ranges = Origins(program), Ranges(program)
        self.added, self.is_one_row = 0, bool(program.block and program.block[1:] == (1, 1))

    def visit(self, region: Region, drivers: list[Driver], in_thread: bool) -> None:
        """`drivers` are what moves the addresses on, outermost first. A loop of unknown kind leaves none."""
        builder, asked = Builder(), set[Hashable]()
        for op in region.ops:
            builder.span = op.span
            if op.code in ("load", "store") and self._is_stream(op):
                anchor, distance = displacement(op.operands[0])
                if (line := (anchor, round(distance / LINE))) not in asked:
                    asked.add(line)
                    self._ask_ahead(op.operands[0], drivers, builder)
            for inner in op.regions:
                self.visit(
                    inner, self._drivers_in(op, drivers, in_thread), in_thread or op.code == "parallel"
                )
            builder.ops.append(op)
        region.ops = builder.ops

    def _drivers_in(self, op: Op, outer: list[Driver], in_thread: bool) -> list[Driver]:
        if op.code != "while":
            return outer
        counter = counter_of(op)
        if not counter or counter.step.code != "add" or not scalar_of(counter.variable.type).is_integer:
            return []
        low, high = self.ranges.of(counter.variable)
        if (
            high - low < SHORT
        ):  # One that only reads, as a filter's does, meets the same lines again and again.
            return outer if not in_thread or effects([op]) & Effect.WRITES else []
        own = (counter.variable, counter.amount, ROUNDS_AHEAD[not in_thread])
        along_x: list[Driver] = [(THREAD_INDEX[0], Constant(U32, 16), 2)] * (in_thread and self.is_one_row)
        return [] if lane_count(counter.variable.type) else [own, *along_x]

    def _is_stream(self, access: Op) -> bool:
        """A run is asked for by its first member."""
        pointer = access.operands[0]
        is_shared_by_cores = not any(map(is_private, self.origins.of(pointer)))
        return (
            is_shared_by_cores
            and 0 < abs(lane_stride(pointer) or 0) <= LINE
            and not access.attributes.get("place")
        )

    def _ask_ahead(self, pointer: Operand, drivers: list[Driver], builder: Builder) -> None:
        for counter, step, ahead in drivers:
            path = arithmetic_from(counter, pointer)
            if 0 < len(path) <= LONGEST_PATH and self.added < MOST_PREFETCHES:
                distance = builder.compute("mul", step, Constant(counter.type, ahead))
                later: Value = builder.compute("add", counter, distance)
                hint = builder.emit("prefetch", computed_for(path, {counter: later}, pointer, builder))
                if any(op.code == "mul" and not isinstance(op.operands[1], Constant) for op in path):
                    hint.detail = "row"
                self.added += 1
