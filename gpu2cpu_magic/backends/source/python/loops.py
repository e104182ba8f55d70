"""Recognises the counted loops of C that Python's `range` would count in the same way.

    for (int k = 0; k <= n; k += 2)     =>     for k in range(0, n + 1, 2):

Any other loop becomes a `while`.
"""

from typing import NamedTuple

from ....ir.nodes import Constant
from ....ir.types import I32, U32, U64, Pointer, scalar_of
from .. import tree
from ..pointers import holders_of
from ..tree import BODY, START, STEP, Expression, Name, Node, Statement, node_of, parts_of, statements_in
from .effects import Effects


class CountedLoop(NamedTuple):
    """`for (counter = start; test; counter = step)`."""

    counter: Name
    start: Expression
    test: Node
    step: Node


class Loops(Effects):
    """Decides which loops can be written with `range`."""

    def is_header(self, loop: Statement) -> bool:
        return bool(self.as_range(loop)) if loop.blocks[STEP] else not loop.attributes.get("body_first")

    def as_range(self, loop: Statement) -> CountedLoop | None:
        """The loop's parts, if `range` would do.

        `range` takes its limit and its step once, so those must be loop-invariant. It also leaves its counter
        one step short, so nothing may read that afterwards.
        """
        found = _as_counted(loop)
        if not found or self.shape(found.counter):
            return None
        inside = {loop.blocks[START][0], *statements_in([loop])}
        outside = (statement for statement in statements_in(self.routine.body) if statement not in inside)
        is_used_outside = any(found.counter in parts_of(*statement.expressions) for statement in outside)
        changed = {statement.target for statement in statements_in(loop.blocks[BODY])}
        if is_used_outside or found.counter in changed:
            return None
        bounds = parts_of(found.test.operands[1], found.step.operands[1])
        return found if all(self._is_invariant(part, {found.counter, *changed}) for part in bounds) else None

    def _is_invariant(self, part: Expression, changed: set[Expression | None]) -> bool:
        written = self.pointers.written
        if node_of(part, "at", "deref"):
            roots = self.pointers.roots(holders_of(part))
            are_inputs = all(root and root.kind in ("parameter", "constant") for root in roots)
            return are_inputs and not any(root in written for root in roots)
        if not isinstance(part, Name):
            return not node_of(part, "call", "atomic", "count")
        is_memory = (part in self.address_taken or part in written) and not isinstance(part.type, Pointer)
        return not (is_memory or part in changed or part.kind in ("shared", "device"))


def _as_counted(loop: Statement) -> CountedLoop | None:
    """The loop's parts, if it has a counter that moves toward its limit without wrapping round."""
    if len(loop.blocks[START]) != 1 or len(loop.blocks[STEP]) != 1:
        return None
    (start,), (advance,) = loop.blocks[START], loop.blocks[STEP]
    counter, test = start.target, node_of(loop.value, "lt", "le", "gt", "ge")
    step = node_of(_unconverted(advance.value), "add", "sub")
    if not (isinstance(counter, Name) and start.value and test and step):
        return None
    tested, amount = test.operands[0], step.operands[1]
    is_up = test.code in ("lt", "le")
    is_unsigned_test = tested.type is U32 and test.code == "lt"  # As in `k < blockDim.x`, for an `int k`.
    is_tested = tested is counter or (is_unsigned_test and _unconverted(tested) is counter)
    if not is_tested or _unconverted(step.operands[0]) is not counter or is_up != (step.code == "add"):
        return None
    are_integers = scalar_of(counter.type).is_integer and scalar_of(step.type).is_integer
    if not are_integers or counter.type.size < 4 or counter.type is U64:
        return None
    if isinstance(amount, Constant) and not 0 < amount.value <= I32.highest:
        return None
    if counter.type is U32 and not is_up and not (test.code == "gt" and amount == Constant(U32, 1)):
        return None
    return CountedLoop(counter, tree.converted(start.value, tested.type), test, step)


def _unconverted(expression: Expression | None) -> Expression | None:
    conversion = node_of(expression, "convert")
    if conversion and min(conversion.operands[0].type.size, conversion.type.size) >= 4:
        return conversion.operands[0]
    return expression
