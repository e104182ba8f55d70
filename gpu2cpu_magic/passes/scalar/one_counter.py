"""The pass that works out a loop's other counters from its own."""

from typing import Any

from ...analysis.flow import defined_in
from ...analysis.slices import arithmetic_from
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, Value, defined_by, substitute, walk
from ...ir.types import I64, U32, Scalar
from ..remarks import PassResult, describe
from .dead_code import swept


def one_counter(program: Program) -> PassResult:
    """Computes from a loop's counter each subscript that goes up in equal steps.

    This is induction-variable substitution. Later passes then see where the subscript will be in any
    iteration, so they can prefetch it and check both of its ends.

        for (k = 0; k < n; k++) {             for (k = 0; k < n; k++)
            sum += a[i];                =>        sum += a[i + k * width];
            i += width;
        }
    """
    result = PassResult()
    for loop in [op for op in program.walk() if op.code == "while"]:
        counter = counter_of(loop)
        if counter and counter.counts_up:
            for value in _follow(loop, counter):
                result.did(f"{describe(value)} follows from the counter", loop.span)
    return swept(program, result)


def _follow(loop: Op, counter: Counter) -> list[Value]:
    """Rewrites the loop's other induction variables in terms of its counter, and gives those that it did."""
    test, body = loop.regions
    inside = defined_in([loop])
    top, computed = Builder(span=loop.span), dict[Any, Operand]()
    subscripts = [op.operands[1] for op in walk(body.ops) if op.code == "index"]
    for value, start, following in zip(test.parameters, loop.operands, body.yielded, strict=True):
        step = defined_by(following, "add", "index")
        is_induction = step and step.operands[0] is value and step.operands[1] not in inside
        if not step or not is_induction or value is counter.variable:
            continue
        is_in_an_address = step.code == "index" or any(
            subscript is value or arithmetic_from(value, subscript) for subscript in subscripts
        )
        if is_in_an_address and (amount := _per_count(step.operands[1], counter.amount)) is not None:
            counted = top.convert(top.compute("sub", counter.variable, counter.start), U32)
            type = I64 if step.code == "index" else value.type
            distance = top.compute("mul", top.convert(counted, type), top.convert(amount, type))
            computed[value] = top.value(step.code, value.type, start, distance, name=value.name)
    # The old value is still carried if something after the loop wants it.
    substitute(body.ops, computed)
    body.ops[:0] = top.ops
    return list(computed)


def _per_count(step: Operand, count: Operand) -> Operand | None:
    """How much a value grows while the counter grows by one."""
    if not isinstance(step.type, Scalar) or not step.type.is_integer or not isinstance(count, Constant):
        return None
    if count.value == 1:
        return step
    if isinstance(step, Constant) and 0 < count.value < 1 << 31 and not step.value % count.value:
        return Constant(step.type, step.value // count.value)
    return None
