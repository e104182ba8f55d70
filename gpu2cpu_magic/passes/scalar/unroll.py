"""The pass that writes out the rounds of short loops."""

from collections.abc import Callable, Iterable
from typing import Any

from ...analysis.slices import arithmetic_from
from ...ir.nodes import (
    Constant,
    Number,
    Op,
    Operand,
    Program,
    Region,
    clone,
    defined_by,
    regions_within,
    substitute,
    walk,
)
from ...ir.operations import POINTER_STEPS, Effect, effects, evaluate, is_pure
from ...ir.types import Scalar, scalar_of
from ..remarks import PassResult
from ..thread_loops import thread_loops

MOST_ROUNDS = 16
MOST_OPERATIONS = 1000  # In all the rounds of a loop.
WIDEST_FILTER, LARGEST_FILTER = 9, 700  # Rounds of one loop, and operations of the whole thread loop.
INNER_ROUNDS = 3  # A guess, for a loop whose rounds are not known yet.
MOST_WITH_BARRIERS = 400  # Each barrier will make another thread loop.


def unroll(program: Program) -> PassResult:
    """Writes out each round of a short loop, where a constant counter is worth having.

    A local array whose subscripts are all constants can leave memory for registers. A shuffle by a constant
    moves its lanes in a fixed pattern, which is one or two instructions. In a tree reduction or a scan,
    it is then known which threads work at each step.

        for (i = 0; i < 2; i++)           sum[0] += a[0] * b;
            sum[i] += a[i] * b;      =>   sum[1] += a[1] * b;

    Other short loops are left for LLVM to unroll.
    """
    result = PassResult()
    for function in program.all_functions:
        _unroll_in(function.body, _rounds, result)
    return result.without_repeats()


def unroll_filters(program: Program) -> PassResult:
    """Writes out the loops of a small filter, away from the edges.

    Once `interior` has taken their tests away, such loops do more counting than work. The rounds' subscripts
    also turn out to differ by constants, so their loads can be combined.

        for (d = -1; d <= 1; d++)
            sum += a[i + d];          =>   sum += a[i - 1]; sum += a[i]; sum += a[i + 1];
    """
    result = PassResult()
    for loop in thread_loops(program):
        if "edge" not in loop.attributes and _operations_if_unrolled(loop.regions[0].ops) <= LARGEST_FILTER:
            _unroll_in(loop.regions[0], _filter_rounds, result)
    return result.without_repeats()


def _filter_rounds(loop: Op) -> int:
    return _count_rounds(loop, WIDEST_FILTER) if any(op.code == "load" for op in walk([loop])) else 0


def _operations_if_unrolled(ops: list[Op]) -> int:
    return sum(
        1
        + ((op.code == "while" and _filter_rounds(op)) or 1)
        * sum(_operations_if_unrolled(each.ops) for each in op.regions)
        for op in ops
    )


def _unroll_in(body: Region, rounds_of: Callable[[Op], int], result: PassResult) -> None:
    unrolled: list[tuple[Op, int]] = []
    results: dict[Any, Operand] = {}
    for region in reversed(regions_within(body)):
        ops: list[Op] = []
        for op in region.ops:
            op.substitute(results)
            if op.code == "while" and (rounds := rounds_of(op)):
                ops += _written_out(op, rounds, results)
                unrolled.append((op, rounds))
            else:
                ops.append(op)
        substitute(ops, results)
        region.ops = ops
    for loop, rounds in reversed(unrolled):
        result.did(f"wrote out the {rounds} rounds of this loop", loop.span)


def _rounds(loop: Op) -> int:
    """How many there are, if the loop is worth unrolling."""
    ops, (test, body) = list(walk([loop])), loop.regions
    counters = [each for each in _constants(test.parameters, loop.operands, {}) if each not in body.yielded]
    uses = [op.operands[1] for op in ops if op.code == "index" and _is_in_local(op.operands[0])]
    most, inner_loops = MOST_OPERATIONS, [op for op in ops[1:] if op.code == "while"]
    if uses and inner_loops:  # Once they start from constants, they may be written out in their turn.
        uses += [each for op in inner_loops for each in op.operands]
        most //= INNER_ROUNDS
    uses += [op.operands[2] for op in ops if op.code == "shuffle"]
    if effects([loop]) & Effect.BLOCK:
        most = MOST_WITH_BARRIERS
        if _is_tree(loop) and not inner_loops:
            uses += [op.operands[0] for op in ops if op.code == "if"]
    if not any(use is each or arithmetic_from(each, use) for each in counters for use in uses):
        return 0
    return _count_rounds(loop, min(MOST_ROUNDS, most // len(ops)))


def _count_rounds(loop: Op, most: int) -> int:
    """Runs the loop's arithmetic on constants. Gives 0 if that does not soon end it."""
    test, body = loop.regions
    known: dict[Operand, Number] = _constants(test.parameters, loop.operands, {})
    for rounds in range(most + 1):
        for op in test.statements + body.statements:
            numbers = _constants(range(len(op.operands)), op.operands, known)
            if is_pure(op) and len(numbers) == len(op.operands) and isinstance(op.result.type, Scalar):
                source = scalar_of(op.operands[-1].type)
                known[op.result] = evaluate(op.code, op.result.type, source, [*numbers.values()], op.detail)
        if not known.get(test.yielded[0]):
            return rounds if test.yielded[0] in known else 0
        known = _constants(test.parameters, body.yielded, known)
    return 0


def _constants(
    keys: Iterable[Any], operands: list[Operand], known: dict[Operand, Number]
) -> dict[Any, Number]:
    """By its key, the number in each operand that has one."""
    return {
        key: each.value if isinstance(each, Constant) else known[each]
        for key, each in zip(keys, operands, strict=True)
        if isinstance(each.type, Scalar) and (isinstance(each, Constant) or each in known)
    }


def _is_tree(loop: Op) -> bool:
    """Whether something doubles or halves in each round."""
    return any(defined_by(each, "mul", "div", "shl", "shr") for each in loop.regions[1].yielded)


def _is_in_local(pointer: Operand) -> bool:
    while step := defined_by(pointer, *POINTER_STEPS):
        pointer = step.operands[0]
    return bool(defined_by(pointer, "local"))


def _written_out(loop: Op, rounds: int, results: dict[Any, Operand]) -> list[Op]:
    (test, body), carried = loop.regions, loop.operands
    ops: list[Op] = []
    for round in range(rounds + 1):
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        ops += [clone(op, copies) for op in test.statements + (body.statements if round < rounds else [])]
        carried = [copies.get(each, each) for each in body.yielded]
    results.update(zip(loop.results, (copies.get(each, each) for each in test.yielded[1:]), strict=True))
    return ops
