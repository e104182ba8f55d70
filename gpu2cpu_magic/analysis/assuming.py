"""Answers "what if?" about some code: conditional constant propagation, from facts that are only assumed.

old = atomicCAS(p, 0, 1);            assuming that old is 0:
if (old == 0) done = true;               the `if` is taken, and done is true
"""

from collections.abc import Iterable, Mapping

from ..ir.nodes import FALSE, TRUE, Constant, Op, Operand, defined_by
from ..ir.operations import evaluate, is_pure
from ..ir.types import BOOL, Scalar


class Assuming:
    """What follows if some values are equal to others, and the pairs in `differing` are not.

    After `run`, `sure` has the operations that must then be carried out, and `possible` those that may.
    """

    def __init__(
        self, equal: Mapping[Operand, Operand], differing: Iterable[tuple[Operand, Operand]] = ()
    ) -> None:
        self.differing = list(differing)
        self.sure: set[Op] = set()
        self.possible: set[Op] = set()
        self._equal: dict[Operand, Operand] = {}
        for value, other in equal.items():
            self._assume(value, other)

    def _assume(self, value: Operand, other: Operand) -> None:
        if isinstance(value, Constant):
            return
        self._equal[value] = other
        if negation := defined_by(value, "not"):
            if other in (TRUE, FALSE):
                self._assume(negation.operands[0], FALSE if other == TRUE else TRUE)
        elif both := defined_by(value, "and" if other == TRUE else "or" if other == FALSE else ""):
            for operand in both.operands:
                self._assume(operand, other)

    def of(self, value: Operand) -> Operand:
        """The constant that it must be, or else the earliest value that it must equal, but for its type."""
        while value in self._equal:
            value = self._equal[value]
        return value

    def run(self, ops: Iterable[Op], is_sure: bool = True) -> "Assuming":
        for op in ops:
            self.possible.add(op)
            if is_sure:
                self.sure.add(op)
            if op.code == "if":
                self._branch(op, is_sure)
            elif op.regions:
                for region in op.regions:
                    self.run(region.ops, is_sure=False)
            elif is_pure(op) and op.results and (folded := self._fold(op)):
                self._equal.setdefault(op.result, folded)
        return self

    def _branch(self, op: Op, is_sure: bool) -> None:
        then, otherwise = op.regions
        condition = self.of(op.operands[0])
        sides = [then] if condition == TRUE else [otherwise] if condition == FALSE else [then, otherwise]
        for side in sides:
            self.run(side.ops, is_sure and len(sides) == 1)
        for position, result in enumerate(op.results):
            choices = {self.of(side.yielded[position]) for side in sides}
            if len(choices) == 1:
                self._equal.setdefault(result, choices.pop())

    def _fold(self, op: Op) -> Operand | None:
        operands, type = list(map(self.of, op.operands)), op.result.type
        numbers = [operand.value for operand in operands if isinstance(operand, Constant)]
        source = op.operands[-1].type
        are_numbers = isinstance(type, Scalar) and isinstance(source, Scalar)
        match op.code, operands:
            case "select", [Constant(value=is_true), then, otherwise]:
                return then if is_true else otherwise
            case _ if (
                isinstance(type, Scalar) and isinstance(source, Scalar) and len(numbers) == len(operands)
            ):
                return Constant(type, evaluate(op.code, type, source, numbers, op.detail))
            case "and" | "or", _ if type is BOOL:
                deciding, neutral = (FALSE, TRUE) if op.code == "and" else (TRUE, FALSE)
                others = [operand for operand in operands if operand != neutral]
                return deciding if deciding in others else others[0] if len(others) == 1 else None
            case "eq" | "ne", [left, right] if left == right or self._differ(left, right):
                return TRUE if (left == right) == (op.code == "eq") else FALSE
            case "convert" | "bitcast", [operand] if are_numbers and _loses_nothing(op):
                return operand
        return None

    def _differ(self, left: Operand, right: Operand) -> bool:
        return any({left, right} == set(map(self.of, pair)) for pair in self.differing)


def _loses_nothing(cast: Op) -> bool:
    source, target = cast.operands[0].type, cast.result.type
    are_integers = all(isinstance(type, Scalar) and type.is_integer for type in (source, target))
    return cast.code == "bitcast" or (are_integers and target.size >= source.size)
