"""The IR has one kind of loop. A `for` is a `while` of a certain shape, which this module recognises."""

from dataclasses import dataclass

from .nodes import Op, Operand, Value, defined_by, walk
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
