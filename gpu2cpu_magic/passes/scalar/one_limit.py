"""The pass that makes a plain `for` of a loop with two limits."""

from ...analysis.affine import AffineAnalysis
from ...analysis.flow import defined_in
from ...analysis.slices import computed_outside, is_arithmetic
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Value, defined_by
from ...ir.operations import is_pure
from ...ir.rewriting import rewrite
from ...ir.types import I32, I64, U32, scalar_of
from ..remarks import PassResult
from .dead_code import swept


def one_limit(program: Program) -> PassResult:
    """Works out before a loop which of its two limits it will meet first (loop-bound normalisation).

    The last tile of an array is often cut short by a second test. With one limit, later passes know how many
    iterations there will be, and so can check the guards beforehand and unroll the loop.

        for (k = 0; k < 32 && first + k < n; k++)      =>      for (k = 0; k < min(32, n - first); k++)

    The counter must go up by one.
    """
    result = PassResult()
    for loop, before in rewrite(program.regions()):
        if loop.code == "while" and (found := _two_limits(loop)):
            _merge(loop, *found, before)
            result.did("this loop's two limits are now one", loop.span)
    return swept(program, result)


def _two_limits(loop: Op) -> tuple[Value, Op, Op] | None:
    """The counter, its test `k < limit`, and another of the form `k + fixed < limit` or with `<=`."""
    test, body = loop.regions
    both = defined_by(test.yielded[0], "and")
    if not both or not all(map(is_pure, test.statements)):
        return None
    inside = defined_in([loop])
    affine = AffineAnalysis(lambda value: value not in inside, bits=32)
    for first, second in (both.operands, both.operands[::-1]):
        plain, other = defined_by(first, "lt"), defined_by(second, "lt", "le")
        if not plain or not other or not inside.isdisjoint((plain.operands[1], other.operands[1])):
            continue
        counter, index = plain.operands[0], other.operands[0]
        if not isinstance(counter, Value) or counter not in test.parameters:
            continue
        step = defined_by(body.yielded[test.parameters.index(counter)], "add")
        goes_up_by_one = step and step.operands == [counter, Constant(counter.type, 1)]
        moving = {term: multiple for term, multiple in affine.of(index).terms.items() if term in inside}
        is_narrow = {counter.type, index.type} <= {I32, U32}
        if (
            goes_up_by_one
            and is_narrow
            and moving == {counter: 1}
            and is_arithmetic(index, inside - {counter})
        ):
            return counter, plain, other
    return None


def _merge(loop: Op, counter: Value, plain: Op, other: Op, before: Builder) -> None:
    """Gives the loop one test. Its limit is worked out in 64 bits, where nothing wraps around."""
    test, body = loop.regions
    start = loop.operands[test.parameters.index(counter)]
    index = computed_outside(other.operands[0], defined_in([loop]), before, {counter: start})

    def wide(number: Operand) -> Operand:
        return before.convert(number, I64)

    room = before.compute("sub", wide(other.operands[1]), wide(index))
    if other.code == "le":  # With the highest number for its limit, that test never fails.
        is_endless = before.compute(
            "eq", other.operands[1], Constant(index.type, scalar_of(index.type).highest)
        )
        room = before.compute(
            "add", room, before.compute("select", is_endless, Constant(I64, 1 << 32), Constant(I64, 1))
        )
    end = before.compute("add", wide(start), before.compute("max", room, Constant(I64, 0)))
    end = before.compute("min", end, wide(plain.operands[1]))
    # This changes nothing, but shows the range analysis that the first limit still holds.
    limit = before.compute("min", before.convert(end, counter.type), plain.operands[1], name="limit")

    comparing = Builder(span=plain.span)
    goes_on = comparing.compute("lt", counter, limit)
    test.set([*test.statements, *comparing.ops], [goes_on, *test.yielded[1:]])
    if defined_in(test.ops).isdisjoint(test.yielded[1:]):  # The body may want the index.
        body.ops[:0] = test.statements[:-1]
        test.set(comparing.ops, test.yielded)
