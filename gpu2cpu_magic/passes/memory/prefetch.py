"""The pass that asks for memory before it is needed."""

from collections.abc import Hashable
from typing import Any

from ...analysis.affine import displacement, lane_stride
from ...analysis.flow import defined_in
from ...analysis.points_to import PointsTo, is_private
from ...analysis.ranges import Ranges
from ...analysis.slices import arithmetic_from, computed_outside, is_arithmetic
from ...diagnostics import Span
from ...ir.builder import Builder
from ...ir.loops import counter_of
from ...ir.nodes import BLOCK_INDEX, THREAD_INDEX, Constant, Op, Operand, Program, Region, walk
from ...ir.operations import Effect, effects
from ...ir.types import U32, lane_count, scalar_of
from ..remarks import PassResult, Remark
from ..thread_loops import is_thread_loop

BLOCKS_AHEAD = 3
ROUNDS_AHEAD = {True: 2, False: 6}  # By whether a round has thread loops in it, or is within one.
SHORT = 64  # A counter that covers less than this leaves no room to look ahead.
LONGEST_PATH = 12
MOST_PREFETCHES = 32
MANY_STEPS = 8  # Thread loops in a row.
LINE = 64  # Bytes.

Driver = tuple[Operand, Operand, int]  # A counter, its step, and how many steps to look ahead.


def prefetch(program: Program) -> PassResult:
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
        prefetcher.visit(program.block_body, [(BLOCK_INDEX[0], Constant(U32, 1), BLOCKS_AHEAD)], False, set())
        _spread_out(program.block_body)
    remarks = [Remark("what this will reach later is asked for now", span) for span in prefetcher.added]
    return PassResult(bool(prefetcher.added), remarks).without_repeats()


def _spread_out(block: Region) -> None:
    """A CPU can wait for only so many lines at once, and a block's last stores run into the next one's first
    loads. So where many steps lie between, as in a scan, the stores are asked for during those."""
    steps = [op for op in block.ops if op.regions]
    if len(steps) < MANY_STEPS:
        return
    position = block.ops.index(steps[len(steps) // 3])
    later, early, done = defined_in(block.ops[position:]), Builder(), set[Span | None]()
    last_steps = (each for op in steps[-3:] for each in walk([op]) if is_thread_loop(each))
    for loop in (each for each in last_steps if each.attributes.get("along") == "x"):
        body = loop.regions[0]
        for hint in [op for op in body.ops if op.code == "prefetch" and is_arithmetic(op.operands[0], later)]:
            body.ops.remove(hint)
            if hint.span not in done:
                done.add(hint.span)
                early.span = hint.span
                with early.inside(Region()) as own:
                    early.emit(
                        "prefetch", computed_outside(hint.operands[0], later, early, {}), detail=hint.detail
                    )
                early.emit(
                    "parallel", regions=[own], detail="threads", lanes=loop.attributes["lanes"], along="x"
                )
    block.ops[position:position] = early.ops


class _Prefetcher:
    def __init__(self, program: Program) -> None:
        self.origins, self.ranges = PointsTo(program), Ranges(program)
        width, height, depth = program.block or (0, 0, 0)
        has_barriers = any(op.code == "roll_call" for op in program.walk())
        self.is_one_row, self.added = height * depth == 1, list[Span | None]()
        self.tile_rows = height if has_barriers and width >= 16 and depth == 1 else 1

    def visit(self, region: Region, drivers: list[Driver], in_thread: bool, asked: set[Hashable]) -> None:
        """`drivers` are what moves the addresses on. A thread's loop of unknown kind leaves none."""
        builder = Builder()
        for op in region.ops:
            builder.span = op.span
            if op.code in ("load", "store") and self._is_stream(op):
                anchor, distance = displacement(op.operands[0])
                if (line := (anchor, round(distance / LINE))) not in asked:
                    asked.add(line)
                    self._ask_ahead(op.operands[0], drivers, builder)
            for inner in op.regions:
                self.visit(
                    inner,
                    self._drivers_in(op, drivers, in_thread),
                    in_thread or op.code == "parallel",
                    set(asked),
                )
            builder.ops.append(op)
        region.ops = builder.ops

    def _drivers_in(self, op: Op, outer: list[Driver], in_thread: bool) -> list[Driver]:
        if op.code != "while":
            return outer
        counter = counter_of(op)
        if not counter or counter.step.code != "add" or not scalar_of(counter.variable.type).is_integer:
            return [] if in_thread else outer
        low, high = self.ranges.of(counter.variable)
        if (
            high - low < SHORT
        ):  # One that only reads, as a filter's does, meets the same lines again and again.
            return outer if not in_thread or effects([op]) & Effect.WRITES else []
        own = (counter.variable, counter.amount, ROUNDS_AHEAD[not in_thread])
        along_x: list[Driver] = [(THREAD_INDEX[0], Constant(U32, 16), 2)] * (
            in_thread and (self.is_one_row or bool(effects([op]) & Effect.WRITES))
        )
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
            if not 0 < len(path) <= LONGEST_PATH or len(self.added) >= MOST_PREFETCHES:
                continue
            is_row = any(op.code == "mul" and not isinstance(op.operands[1], Constant) for op in path)
            distance = builder.compute("mul", step, Constant(counter.type, ahead))
            later: list[dict[Any, Operand]] = [{counter: builder.compute("add", counter, distance)}]
            if counter is BLOCK_INDEX[0] and self.tile_rows > 1 and not is_row:
                later.append(self._along_one_row(builder))
                path += arithmetic_from(THREAD_INDEX[1], pointer)
            for copies in later:
                target = computed_outside(pointer, {op.result for op in path}, builder, copies)
                builder.emit("prefetch", target, detail="row" * is_row)
                self.added.append(builder.span)

    def _along_one_row(self, builder: Builder) -> dict[Any, Operand]:
        """Memory is quickest in long stretches. So of 16 blocks with 16 rows, the k-th also asks for row k of
        all the next 16 tiles."""
        rows = Constant(U32, self.tile_rows)
        row = builder.compute("rem", BLOCK_INDEX[0], rows)
        following = builder.compute("add", builder.compute("sub", BLOCK_INDEX[0], row), rows)
        return {BLOCK_INDEX[0]: builder.compute("add", following, THREAD_INDEX[1]), THREAD_INDEX[1]: row}
