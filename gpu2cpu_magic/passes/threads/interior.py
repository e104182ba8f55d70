"""The pass that decides `i < n` once for a whole block."""

from collections.abc import Iterable

from ...analysis.flow import used_in
from ...analysis.ranges import Range, Ranges
from ...analysis.slices import arithmetic_from
from ...analysis.thread_indices import ThreadIndices
from ...ir.arithmetic import fit
from ...ir.builder import Builder
from ...ir.nodes import THREAD_INDEX, WARP_SIZE, Constant, Op, Operand, Program, Value
from ...ir.rewriting import rewrite
from ...ir.types import scalar_of
from ...ir.versioning import emit_versions, fits_budget, specialised
from ..planning.choose_lanes import needs_whole_warps
from ..remarks import PassResult, quoted
from ..scalar.dead_code import swept
from ..thread_loops import block_regions, is_thread_loop
from .edge_tests import CLAMPS, EdgeTest, busy_answers, edge_tests

LOW_EDGE = 16  # A constant up to this is taken for the lower edge of an array, and a larger one the upper.


def interior(program: Program) -> PassResult:
    """Gives the blocks that touch no edge a copy of the thread loop without its edge tests (loop versioning).

    A test such as `i < n` or `x > 0` has one answer throughout nearly every block. One check of the block's
    lowest and highest index says so, and then its threads need no masks.

        for each thread {                 if (first + 255 < n)
            if (first + t < n)       =>       for each thread { y[first + t] = 0; }
                y[first + t] = 0;         else
        }                                     the loop as it was

    A clamp such as `max(x - 1, 0)` goes the same way. The index must be affine in `threadIdx`, and the limit
    the same for the whole block. The pass needs the barriers to be gone.
    """
    result = PassResult()
    ranges = Ranges(program)
    for loop, rewriter in rewrite(block_regions(program)):
        if is_thread_loop(loop) and fits_budget(loop) and (tests := _version(loop, ranges, rewriter)):
            rewriter.erase()
            for test in tests:
                what = quoted(test.op, "this edge")
                message = f"tests {what} once for each block, and runs full blocks without the test"
                result.did(message, test.op.span)
    return swept(program, result.without_repeats())


def _version(loop: Op, ranges: Ranges, builder: Builder) -> list[EdgeTest]:
    """Emits the checks and both versions of the loop, if any test can be decided. Gives those tests."""
    checks: list[Operand] = []
    decided = latest = _decide(loop, ranges, builder, checks)
    fast = loop
    while latest:
        (fast,) = specialised([fast], {test.op.result: test.answer for test in latest})
        has_clamps = any(test.code in CLAMPS for test in latest)  # One may have hidden another's index.
        latest = _decide(fast, ranges.including([fast]), builder, checks) if has_clamps else []
        decided = decided + latest
    if decided:
        builder.span = loop.span
        branch = emit_versions(checks, [fast], [loop], builder)
        branch.attributes["alike"] = loop.attributes["edge"] = 1  # `block_guards` looks for these.
        assert isinstance(branch.operands[0], Value)
        branch.operands[0].name = "interior"
    return decided


def _decide(loop: Op, ranges: Ranges, builder: Builder, checks: list[Operand]) -> list[EdgeTest]:
    """The tests that have one answer away from the edges. Builds the checks for that, and adds them."""
    indices = ThreadIndices(loop, ranges)
    used, answers = used_in([loop]), busy_answers(loop)
    decided: list[EdgeTest] = []
    for test in _costly(edge_tests(loop, indices.is_uniform), loop, ranges):
        offsets = indices.offsets(test.index)
        if (
            test.op.result not in used
            or not offsets
            or not _moves_with_the_block(ranges.of(test.index), offsets)
        ):
            continue
        is_lower_edge = _is_lower_edge(test, answers)
        if test.code in CLAMPS and test.is_above != is_lower_edge:
            continue  # This `min` or `max` gives its limit on the inside.
        test.is_above = is_lower_edge
        decided.append(test)
        builder.span = test.op.span
        checks += _all_inside(test, offsets, indices, builder)
    return decided


def _is_lower_edge(test: EdgeTest, answers: dict[Operand, bool]) -> bool:
    """Whether most threads are above the limit, as with 0 or a radius, and not below it, as with `n`."""
    if isinstance(test.limit, Constant):
        return test.limit.value <= LOW_EDGE
    if test.code in ("lt", "le", "gt", "ge") and test.op.result in answers:
        return answers[test.op.result] == (test.code in ("gt", "ge"))
    return False


def _costly(tests: Iterable[EdgeTest], loop: Op, ranges: Ranges) -> Iterable[EdgeTest]:
    """Where each row is whole warps that work together, a test of the row alone is one quick branch."""
    is_whole_warps = (ranges.of(THREAD_INDEX[0])[1] + 1) % WARP_SIZE == 0
    if not is_whole_warps or not needs_whole_warps(loop):
        return tests
    return (test for test in tests if arithmetic_from(THREAD_INDEX[0], test.index))


def _moves_with_the_block(values: Range, offsets: Range) -> bool:
    """Whether an index differs between threads, and between blocks too. That of `t < s` does not."""
    return 0 < offsets[1] - offsets[0] < values[1] - values[0]


def _all_inside(test: EdgeTest, offsets: Range, indices: ThreadIndices, builder: Builder) -> list[Operand]:
    """Builds the checks that the whole block is inside the limit, and that no index wraps around in it."""
    type = scalar_of(test.index.type)
    origin = indices.at_origin(test.index, builder)
    limit = indices.at_origin(test.limit, builder)
    lowest, highest = (builder.compute("add", origin, Constant(type, fit(type, end))) for end in offsets)
    if test.is_above:
        is_inside = builder.compute("ge" if test.includes_limit else "gt", lowest, limit)
    else:
        is_inside = builder.compute("le" if test.includes_limit else "lt", highest, limit)
    return [is_inside, builder.compute("le", lowest, highest)]
