"""The pass that asks for memory before it is needed."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from ...analysis.affine import AffineAnalysis, displacement, lane_stride
from ...analysis.aliasing import accesses_in
from ...analysis.flow import contains, defined_in
from ...analysis.points_to import PointsTo, is_private
from ...analysis.ranges import Ranges
from ...analysis.slices import arithmetic_from, computed_outside, is_arithmetic
from ...diagnostics import Span
from ...ir.builder import Builder
from ...ir.loops import counter_of
from ...ir.nodes import BLOCK_INDEX, THREAD_INDEX, WARP_SIZE, Constant, Op, Operand, Program, Region, walk
from ...ir.operations import OPERATIONS, Effect, effects
from ...ir.pointers import root_of
from ...ir.rewriting import rewrite
from ...ir.types import I32, U32, lane_count, scalar_of
from ..planning.across_blocks import is_across_blocks
from ..remarks import PassResult, describe
from ..thread_loops import emit_thread_loop, is_thread_loop

ITERATIONS_AHEAD = 6  # In a thread's own loop.
LONG_ITERATIONS_AHEAD = 2  # In a loop that has thread loops inside it.
SHORT_RANGE = 64  # A counter that covers less than this leaves no room to look ahead.
LONGEST_PATH = 12  # Cycles from a counter to an address.
MOST_PREFETCHES = 32
MANY_STEPS = 8  # Thread loops in a row.
CACHE_LINE = 64  # Bytes.


class _Lookahead(NamedTuple):
    """A `counter` that moves addresses on by its `step`, how many `steps` to look ahead, and who is there."""

    counter: Operand
    step: Operand
    steps: int
    who: str
    is_the_threads: bool = False  # Whether it is for a loop inside the thread loop.


LATER_BLOCK = _Lookahead(BLOCK_INDEX[0], Constant(U32, 1), 3, "block")
LATER_GROUP = _Lookahead(THREAD_INDEX[0], Constant(U32, 16), 2, "group of lanes", True)


def prefetch(program: Program) -> PassResult:
    """Asks the caches for what a later block or iteration will read and write (software prefetching).

    A GPU hides the wait for memory behind other warps. A CPU guesses what comes next, but a block's short
    rows, each far from the last, defeat it. We know the subscript, so we can work out its next value.

        load a[y * n + blockIdx.x * 16 + t]   =>   prefetch a[y * n + (blockIdx.x + 3) * 16 + t]
                                                   load a[y * n + blockIdx.x * 16 + t]

    A `row` of its own may start in the middle of a cache line, so its last byte is asked for too.
    A prefetch is only a hint, and so needs no guard. The pass needs lanes.
    """
    prefetcher = _Prefetcher(program)
    # One long row with nothing to interrupt it is a stream that the CPU follows better by itself.
    if not prefetcher.is_one_row or contains(program.block_body.ops, "roll_call", "while"):
        prefetcher.visit(program.block_body, [LATER_BLOCK], in_thread=False, asked=set())
        _ask_earlier(program.block_body)
    return prefetcher.result.without_repeats()


def _ask_earlier(block: Region) -> None:
    """In a block of many steps, such as a scan, moves the last steps' prefetches to a third of the way in.

    A CPU can wait for only so many lines at once, and a block's last stores run into the next one's first
    loads. In the steps between them it has nothing else to wait for.
    """
    steps = [op for op in block.ops if op.regions]
    if len(steps) < MANY_STEPS:
        return
    position = block.ops.index(steps[len(steps) // 3])
    later = defined_in(block.ops[position:])
    early = Builder()
    moved: set[Span | None] = set()
    for loop in [op for op in walk(steps[-3:]) if is_thread_loop(op) and op.attributes.get("along") == "x"]:
        body = loop.regions[0]
        for hint in [op for op in body.ops if op.code == "prefetch" and is_arithmetic(op.operands[0], later)]:
            body.ops.remove(hint)
            if hint.span not in moved:
                moved.add(hint.span)
                early.span = hint.span
                inside = Builder(span=hint.span)
                pointer = computed_outside(hint.operands[0], later, inside, {})
                inside.emit("prefetch", pointer, detail=hint.detail)
                emit_thread_loop(early, inside.ops, None)
                early.ops[-1].attributes.update(lanes=loop.attributes["lanes"], along="x")
    block.ops[position:position] = early.ops


class _Prefetcher:
    """Puts a prefetch before each access that streams through global memory."""

    def __init__(self, program: Program) -> None:
        self.points_to = PointsTo(program)
        self.ranges = Ranges(program)
        self.affine = AffineAnalysis()
        self.result = PassResult()
        width, height, depth = program.block or (0, 0, 0)
        self.width = width
        self.is_one_row = height * depth == 1
        is_tiled = width >= 16 and depth == 1 and contains(program.block_body.ops, "roll_call")
        self.tile_rows = height if is_tiled and not is_across_blocks(program) else 1

    def visit(self, region: Region, aheads: list[_Lookahead], in_thread: bool, asked: set[Hashable]) -> None:
        """Prefetches for one region. `asked` has the cache lines that the code before it has dealt with."""
        for op, before in rewrite([region]):
            if op.code in ("load", "store") and self._is_stream(op):
                anchor, offset = displacement(op.operands[0], self.affine)
                line = (anchor, round(offset / CACHE_LINE))
                if line not in asked and (op.code, root_of(op.operands[0])) not in asked:
                    asked.add(line)
                    for ahead in aheads:
                        self._prefetch(op, ahead, before)
            inside = self._lookaheads_in(op, aheads, in_thread) if op.code == "while" else aheads
            for inner in op.regions:
                self.visit(inner, inside, in_thread or op.code == "parallel", set(asked))
            if op.code == "while" and self._shares_out_a_row(op):
                asked.update(("load", root_of(access.operands[0])) for access in accesses_in([op]))

    def _lookaheads_in(self, loop: Op, outer: list[_Lookahead], in_thread: bool) -> list[_Lookahead]:
        """What moves the addresses on inside a loop. One with no counter has only those around it."""
        counter = counter_of(loop)
        if not counter or counter.step.code != "add" or not scalar_of(counter.variable.type).is_integer:
            return [
                ahead
                for ahead in outer
                if not in_thread or not (ahead.is_the_threads or ahead is LATER_BLOCK)
            ]
        stores = effects([loop]) & Effect.WRITES
        low, high = self.ranges.of(counter.variable)
        if high - low < SHORT_RANGE:
            # One that only reads, as a filter's does, meets the same lines again and again.
            return outer if stores or not in_thread else []
        is_nested = in_thread and any(ahead.is_the_threads for ahead in outer)
        if lane_count(counter.variable.type) or (
            is_nested and counter.amount == Constant(counter.amount.type, 1)
        ):
            return []
        steps = ITERATIONS_AHEAD if in_thread else LONG_ITERATIONS_AHEAD
        own = _Lookahead(counter.variable, counter.amount, steps, "iteration", in_thread)
        return [own, LATER_GROUP] if in_thread and (self.is_one_row or stores) else [own]

    def _shares_out_a_row(self, loop: Op) -> bool:
        """Whether its threads go along one row. A later loop over that array will find it cached."""
        counter = counter_of(loop)
        return bool(counter and isinstance(counter.amount, Constant) and counter.amount.value >= WARP_SIZE)

    def _is_stream(self, access: Op) -> bool:
        """Whether its lanes are close together in global memory. Of a run, only the first member counts."""
        pointer = access.operands[0]
        if access.attributes.get("place") or any(map(is_private, self.points_to.of(pointer))):
            return False
        return "row" in access.attributes or 0 < abs(lane_stride(pointer) or 0) <= CACHE_LINE

    def _prefetch(self, access: Op, ahead: _Lookahead, builder: Builder) -> None:
        """Emits the access's address for a later value of the counter, and a prefetch of that."""
        pointer = access.operands[0]
        path = arithmetic_from(ahead.counter, pointer)
        cost = sum(1 if isinstance(op.operands[-1], Constant) else OPERATIONS[op.code].cost for op in path)
        verb = "read" if access.code == "load" else "write"
        message = f"prefetches the part of {describe(root_of(pointer))} that a later {ahead.who} will {verb}"
        if not cost or len(self.result.remarks) >= MOST_PREFETCHES:
            return
        if cost > LONGEST_PATH:
            if ahead is LATER_BLOCK and self._wraps_along_rows(path):
                further = Constant(I32, ahead.steps * self.width)
                builder.emit("prefetch", builder.index(pointer, further), detail="row")
                self.result.did(message, access.span)
            return
        is_row = any(op.code == "mul" and not isinstance(op.operands[1], Constant) for op in path)
        is_row |= (
            ahead.is_the_threads
            and ahead is not LATER_GROUP
            and ahead.step != Constant(ahead.step.type, WARP_SIZE)
        )
        distance = builder.compute("mul", ahead.step, Constant(ahead.counter.type, ahead.steps))
        futures: list[dict[Any, Operand]] = [{ahead.counter: builder.compute("add", ahead.counter, distance)}]
        if ahead is LATER_BLOCK and self.tile_rows > 1 and not is_row:
            futures.append(self._along_one_row(builder))
            path += arithmetic_from(THREAD_INDEX[1], pointer)
        for future in futures:
            target = computed_outside(pointer, {op.result for op in path}, builder, future)
            builder.emit("prefetch", target, detail="row" if is_row else "")
            self.result.did(message, access.span)

    def _wraps_along_rows(self, path: list[Op]) -> bool:
        """Whether a column is found by `% width`. That is slow to do again, but seldom changes anything."""
        codes = {op.code for op in path}
        return not self.is_one_row and "rem" in codes and "div" not in codes

    def _along_one_row(self, builder: Builder) -> dict[Any, Operand]:
        """Builds the indices with which a block asks for one row of many tiles.

        Memory is quickest in long stretches. So of 16 blocks with 16 rows each, the k-th asks for row k of
        all the next 16 tiles.
        """
        rows = Constant(U32, self.tile_rows)
        row = builder.compute("rem", BLOCK_INDEX[0], rows)
        following = builder.compute("add", builder.compute("sub", BLOCK_INDEX[0], row), rows)
        return {BLOCK_INDEX[0]: builder.compute("add", following, THREAD_INDEX[1]), THREAD_INDEX[1]: row}
