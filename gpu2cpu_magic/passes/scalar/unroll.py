"""The pass that writes out the iterations of short loops."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ...analysis.slices import arithmetic_from
from ...ir.nodes import (
    Constant,
    Number,
    Op,
    Operand,
    Program,
    Region,
    Value,
    clone,
    defined_by,
    regions_within,
    substitute,
    walk,
)
from ...ir.operations import Effect, effects, evaluate, is_pure
from ...ir.pointers import root_of
from ...ir.rewriting import rewrite
from ...ir.types import Scalar, scalar_of
from ..remarks import PassResult
from ..thread_loops import thread_loops

MOST_ITERATIONS = 16
MOST_OPERATIONS = 1000  # In all the iterations of a loop.
WIDEST_FILTER, LARGEST_FILTER = 9, 900  # Iterations of one loop, and operations of the whole thread loop.
MOST_TOTALS = 12  # That a filter carries.
INNER_ITERATIONS = 3  # A guess, for a loop whose iterations are not known yet.
MOST_WITH_BARRIERS = 400  # Each barrier will make another thread loop.


def unroll(program: Program) -> PassResult:
    """Writes out each iteration of a short loop, where a constant counter is worth having (full unrolling).

    A local array whose subscripts are all constants can leave memory for registers. A shuffle by a constant
    moves its lanes in a fixed pattern, which is one or two instructions. In a tree reduction or a scan,
    it is then known which threads work at each step.

        for (i = 0; i < 2; i++)           sum[0] += a[0] * b;
            sum[i] += a[i] * b;      =>   sum[1] += a[1] * b;

    Other short loops are left for LLVM to unroll.
    """
    result = PassResult()
    for function in program.all_functions:
        references = [] if function is program.kernel else function.body.parameters
        _unroll_in(function.body, partial(_iterations_to_unroll, references=references), result)
    return result.without_repeats()


def unroll_filters(program: Program) -> PassResult:
    """Writes out the loops of a small filter, away from the edges (full unrolling).

    Once `interior` has taken their tests away, such loops do more counting than work. The copies' subscripts
    also turn out to differ by constants, so their loads can be combined.

        for (d = -1; d <= 1; d++)
            sum += a[i + d];          =>   sum += a[i - 1]; sum += a[i]; sum += a[i + 1];
    """
    result = PassResult()
    for loop in thread_loops(program):
        if "edge" not in loop.attributes:
            chosen = _filters_within(loop.regions[0].ops, LARGEST_FILTER - len(list(walk([loop]))))
            _unroll_in(loop.regions[0], chosen.__getitem__, result)
    return result.without_repeats()


def _filters_within(ops: list[Op], room: int) -> dict[Op, int]:
    """The iterations of each loop that is to be written out: whole nests, while they fit in the `room`."""
    chosen: dict[Op, int] = defaultdict(int)
    for op in walk(ops):
        if op.code == "while" and op not in chosen and _filter_iterations(op):
            growth = _operations_if_unrolled([op]) - len(list(walk([op])))
            if growth <= room:
                room -= growth
                chosen |= {inner: _filter_iterations(inner) for inner in walk([op]) if inner.code == "while"}
    return chosen


def _filter_iterations(loop: Op) -> int:
    is_a_tile = len(loop.operands) > MOST_TOTALS  # That of a matrix product is best left to `split_totals`.
    has_loads = any(op.code == "load" for op in walk([loop]))
    return _trip_count(loop, WIDEST_FILTER) if has_loads and not is_a_tile else 0


def _operations_if_unrolled(ops: list[Op]) -> int:
    total = len(ops)
    for op in ops:
        copies = _filter_iterations(op) if op.code == "while" else 0
        total += max(copies, 1) * sum(_operations_if_unrolled(region.ops) for region in op.regions)
    return total


def _unroll_in(body: Region, iterations_of: Callable[[Op], int], result: PassResult) -> None:
    unrolled: list[tuple[Op, int]] = []
    results: dict[Any, Operand] = {}
    for region in reversed(regions_within(body)):
        for op, rewriter in rewrite([region]):
            op.substitute(results)
            if op.code == "while" and (iterations := iterations_of(op)):
                substitute([op], results)  # Its body may use the results of a loop in its test.
                rewriter.ops += _written_out(op, iterations, results)
                rewriter.erase()
                unrolled.append((op, iterations))
        substitute(region.ops, results)
    for loop, iterations in reversed(unrolled):
        result.did(f"wrote out the {iterations} iterations of this loop", loop.span)


def _iterations_to_unroll(loop: Op, references: list[Value]) -> int:
    """The loop's trip count, if a constant counter would fix a subscript, a shuffle or a test; or else 0."""
    test, body = loop.regions
    ops = list(walk([loop]))
    counters = [
        value for value in _constants(test.parameters, loop.operands, {}) if value not in body.yielded
    ]
    subscripted = [op.operands for op in ops if op.code == "index"]
    uses = [at for array, at in subscripted if _is_in_local(array) or root_of(array) in references]
    most, inner_loops = MOST_OPERATIONS, [op for op in ops[1:] if op.code == "while"]
    if uses and inner_loops:  # Once they start from constants, they may be written out in their turn.
        uses += [start for op in inner_loops for start in op.operands]
        most //= INNER_ITERATIONS
    uses += [op.operands[2] for op in ops if op.code == "shuffle"]
    if effects([loop]) & Effect.BLOCK:
        most = MOST_WITH_BARRIERS
        if _is_tree(loop) and not inner_loops:
            uses += [op.operands[0] for op in ops if op.code == "if"]
    if not any(use is counter or arithmetic_from(counter, use) for counter in counters for use in uses):
        return 0
    return _trip_count(loop, min(MOST_ITERATIONS, most // len(ops)))


def _trip_count(loop: Op, most: int) -> int:
    """Counts the loop's iterations by running its arithmetic on constants. 0 if unknown, or over `most`."""
    test, body = loop.regions
    known: dict[Operand, Number] = _constants(test.parameters, loop.operands, {})
    for iterations in range(most + 1):
        for op in test.statements + body.statements:
            numbers = _constants(range(len(op.operands)), op.operands, known)
            if is_pure(op) and len(numbers) == len(op.operands) and isinstance(op.result.type, Scalar):
                source = scalar_of(op.operands[-1].type)
                known[op.result] = evaluate(op.code, op.result.type, source, [*numbers.values()], op.detail)
        if not known.get(test.yielded[0]):
            return iterations if test.yielded[0] in known else 0
        known = _constants(test.parameters, body.yielded, known)
    return 0


def _constants(
    keys: Iterable[Any], operands: list[Operand], known: dict[Operand, Number]
) -> dict[Any, Number]:
    """By its key, the number in each operand that has one."""
    return {
        key: operand.value if isinstance(operand, Constant) else known[operand]
        for key, operand in zip(keys, operands, strict=True)
        if isinstance(operand.type, Scalar) and (isinstance(operand, Constant) or operand in known)
    }


def _is_tree(loop: Op) -> bool:
    """Whether something doubles or halves in each iteration."""
    return any(defined_by(operand, "mul", "div", "shl", "shr") for operand in loop.regions[1].yielded)


def _is_in_local(pointer: Operand) -> bool:
    return bool(defined_by(root_of(pointer), "local"))


def _written_out(loop: Op, iterations: int, results: dict[Any, Operand]) -> list[Op]:
    """A copy of the loop's code for each iteration. `results` learns what replaces the loop's results."""
    test, body = loop.regions
    carried = loop.operands
    ops: list[Op] = []
    for iteration in range(iterations + 1):
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        ops += [clone(op, copies) for op in test.statements]
        if iteration < iterations:  # The test runs once more than the body.
            ops += [clone(op, copies) for op in body.statements]
        carried = [copies.get(operand, operand) for operand in body.yielded]
    results.update(
        zip(loop.results, (copies.get(operand, operand) for operand in test.yielded[1:]), strict=True)
    )
    return ops
