"""Finds how far an integer can be from its value in a block's first thread."""

from typing import Any

from ..ir.arithmetic import fit
from ..ir.builder import Builder
from ..ir.loops import counter_of
from ..ir.nodes import THREAD_BUILTINS, THREAD_INDEX, Constant, Op, Operand, walk, zero
from ..ir.operations import is_pure
from ..ir.types import I64, Scalar, scalar_of
from .flow import defined_in
from .ranges import Range, Ranges
from .slices import computed_outside

FARTHEST = 1 << 20
FIXED = (0, 0)


class Linear:
    """The values of a thread loop that are a sum: of something that the whole block agrees on, and constant
    multiples of *variables*. Those are `threadIdx` and the counters of short loops. The *origin* is where
    all the variables are 0.
    """

    def __init__(self, loop: Op, ranges: Ranges) -> None:
        self._ranges, self._inside = ranges, defined_in([loop])
        counters = [counter_of(op) for op in walk([loop]) if op.code == "while"]
        variables: list[Operand] = [*THREAD_INDEX, *(each.variable for each in counters if each)]
        self._variables = {each: ranges.of(each) for each in variables if _is_index(each)}
        self._reaches: dict[Operand, Range] = {k: v for k, v in self._variables.items() if _is_near(v)}
        self._agreed: set[Operand] = set()
        for op in filter(is_pure, walk([loop])):
            if all(map(self.is_agreed, op.operands)):
                self._agreed.add(op.result)
            elif _is_index(op.result) and (reach := self._reach_of(op)) and _is_near(reach):
                self._reaches[op.result] = reach

    def is_agreed(self, operand: Operand) -> bool:
        """Whether it is the same in all threads and all rounds, and so can be computed outside."""
        return operand in self._agreed or not (operand in self._inside or operand in THREAD_BUILTINS)

    def reach(self, operand: Operand) -> Range | None:
        """The least and the most that is added to its value at the origin. The sum may wrap around."""
        return FIXED if self.is_agreed(operand) else self._reaches.get(operand)

    def _reach_of(self, op: Op) -> Range | None:
        reaches = [reach for each in op.operands if (reach := self.reach(each))]
        if len(reaches) < len(op.operands):
            return None
        (a, b), (c, d), last = reaches[0], reaches[-1], op.operands[-1]
        factor = int(fit(I64, last.value)) if isinstance(last, Constant) and _is_index(last) else None
        match op.code:
            case "add":
                return a + c, b + d
            case "sub":
                return a - d, b - c
            case "mul" if factor is not None:
                return min(a * factor, b * factor), max(a * factor, b * factor)
            case "convert" if op.result.type.size <= last.type.size or self._cannot_wrap(last, (a, b)):
                return a, b
        return None

    def _cannot_wrap(self, operand: Operand, reach: Range) -> bool:
        """Not even at the origin, which may be outside a counter's range."""
        type = scalar_of(operand.type)
        low, high = self._ranges.of(operand)
        return low + min(0, -reach[0]) >= type.lowest and high + max(0, -reach[0]) < type.highest

    def at_origin(self, operand: Operand, builder: Builder, copies: dict[Any, Operand]) -> Operand:
        """Compute it outside the thread loop. `copies` remembers what has been computed so far."""
        copies.update({each: zero(each.type) for each in self._variables})
        return computed_outside(operand, self._inside, builder, copies)


def _is_index(operand: Operand) -> bool:
    return isinstance(operand.type, Scalar) and operand.type.is_integer and operand.type.size >= 4


def _is_near(reach: Range) -> bool:
    return max(map(abs, reach)) < FARTHEST
