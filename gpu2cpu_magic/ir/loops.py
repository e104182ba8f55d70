"""The IR has one kind of loop. A `for` is a `while` of a certain shape, which this module recognises."""

from dataclasses import dataclass

from .builder import Builder
from .nodes import Constant, Op, Operand, Region, Value, defined_by, walk
from .operations import COMPARISONS
from .types import I32, U32

STEPS = {"add": "+=", "sub": "-=", "mul": "*=", "div": "/=", "shl": "<<=", "shr": ">>="}


@dataclass(frozen=True, slots=True)
class Counter:
    """`for (variable = start; variable TEST limit; variable STEP= amount)`, with limit and amount fixed."""

    variable: Value
    start: Operand
    test: Op
    step: Op

    @property
    def limit(self) -> Operand:
        return self.test.operands[1]

    @property
    def amount(self) -> Operand:
        return self.step.operands[1]

    @property
    def length(self) -> int:
        """The 32 of `for (i = start; i < start + 32; ...)`. For any other kind of limit, 0."""
        end = defined_by(self.limit, "add")
        length = end.operands[1] if end and end.operands[0] == self.start else None
        return max(int(length.value), 0) if isinstance(length, Constant) else 0

    @property
    def counts_up(self) -> bool:
        """Whether it has 32 bits, and the form `variable < limit; variable += amount`."""
        return self.variable.type in (I32, U32) and (self.test.code, self.step.code) == ("lt", "add")


def counter_of(loop: Op) -> Counter | None:
    """The loop's counter, if its test does nothing but compare one with a limit."""
    test, body = loop.regions[:2]
    comparison = defined_by(test.yielded[0], *COMPARISONS)
    if not comparison or test.statements != [comparison]:
        return None
    variable, limit = comparison.operands
    if not isinstance(variable, Value) or variable not in test.parameters or limit in test.parameters:
        return None
    position = test.parameters.index(variable)
    step = defined_by(body.yielded[position], *STEPS)
    if not step or step.operands[0] is not variable or step.operands[1] in test.parameters:
        return None
    amount = step.operands[1]
    if isinstance(amount, Value) and any(op is amount.op for op in walk(body.ops)):
        return None
    return Counter(variable, loop.operands[position], comparison, step)


def whole_groups(loop: Op, counter: Counter, size: int, before: Builder) -> Op:
    """Emits a loop with no body yet, to do this one's iterations `size` at a time. This does the rest.

    The counter must count up by one, and `size` must be a power of two.
    """
    type = counter.variable.type
    iterations = before.compute("sub", counter.limit, counter.start)
    left_over = before.compute("and", iterations, Constant(type, size - 1))
    is_entered = before.compute("lt", counter.start, counter.limit)
    end = before.compute("select", is_entered, before.compute("sub", counter.limit, left_over), counter.start)

    parameters = [Value(value.type, value.name) for value in loop.regions[0].parameters]
    test = Builder(span=loop.span)
    goes_on = test.compute("lt", parameters[loop.regions[0].parameters.index(counter.variable)], end)
    regions = [Region(parameters=parameters).set(test.ops, [goes_on, *parameters]), Region()]
    groups = before.emit("while", *loop.operands, regions=regions, **loop.attributes)
    loop.operands = [groups.add_result(value.type, value.name) for value in parameters]
    loop.attributes = loop.attributes | {"rare": 1}

    if isinstance(counter.start, Constant) and isinstance(counter.limit, Constant):
        done = max(int(counter.limit.value - counter.start.value), 0) // size * size
        position = loop.regions[0].parameters.index(counter.variable)
        loop.operands[position] = test.ops[0].operands[1] = Constant(type, counter.start.value + done)
    return groups
