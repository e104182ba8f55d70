"""Loops that try an atomic until it succeeds, as those of locks and of lock-free updates do.

People write them in many ways: with `break`, with a flag, or with the atomic in the test. So nothing here
matches a pattern. It assumes that the atomic succeeds, or that it fails, and sees what the loop then does.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..ir.nodes import FALSE, TRUE, Constant, Op, Operand, Value
from .assuming import Assuming
from .flow import condition_of
from .nesting import Around, conditions_to_reach, nested


@dataclass(frozen=True)
class Attempt:
    """An atomic in a loop, which *succeeds* if it finds the value that is `expected`."""

    loop: Op
    atomic: Op
    around: Around  # From the loop inward.
    expected: Operand

    @property
    def pointer(self) -> Operand:
        return self.atomic.operands[0]

    def finding(self, found: Operand) -> Assuming:
        """An iteration in which the atomic gives this value: the expected one, or else one that differs."""
        facts = conditions_to_reach(self.around) | {self.atomic.result: found}
        differing = [] if found == self.expected else [(found, self.expected)]
        return run_iteration(self.loop, Assuming(facts, differing))

    def first_iteration(self) -> Assuming:
        return _iteration_from(self.loop, self.loop.operands, [])

    def ends_on_success(self) -> bool:
        return is_last(self.loop, self.finding(self.expected))

    def never_gives_up(self, found: Operand) -> bool:
        """Whether the loop makes the attempt at once, and again whenever it has found this other value."""
        failed = self.finding(found)
        goes_on = failed.of(condition_of(self.loop)) == TRUE
        tries_again = goes_on and self.atomic in _iteration_after(self.loop, failed).sure
        return tries_again and self.atomic in self.first_iteration().sure

    def expects_what_it_last_found(self) -> bool:
        found = Value(self.expected.type)
        failed = self.finding(found)
        test, body = self.loop.regions
        following = dict[Operand, Operand](zip(test.parameters, map(failed.of, body.yielded), strict=True))
        return following.get(failed.of(self.expected)) is found


def attempts_in(loop: Op) -> Iterator[Attempt]:
    """The loop's own compare-and-swaps, and its exchanges of a constant, as in a test-and-set lock."""
    for op, around in nested([loop]):
        if op.code != "atomic" or any(level.owner.code != "if" for level in around[1:]):
            continue
        operand = op.operands[1]
        if op.detail == "compare_exchange":
            yield Attempt(loop, op, around, operand)
        elif op.detail == "exchange" and isinstance(operand, Constant) and isinstance(operand.value, int):
            yield Attempt(loop, op, around, Constant(operand.type, 0 if operand.value else 1))


def run_iteration(loop: Op, iteration: Assuming) -> Assuming:
    """Follows the assumptions through the loop's test, and through its body unless the test must fail."""
    test, body = loop.regions
    condition = iteration.run(test.ops).of(condition_of(loop))
    return iteration if condition == FALSE else iteration.run(body.ops, is_sure=condition == TRUE)


def is_last(loop: Op, iteration: Assuming) -> bool:
    """Whether the loop ends in this iteration, or at its next test."""
    condition = condition_of(loop)
    return iteration.of(condition) == FALSE or _iteration_after(loop, iteration).of(condition) == FALSE


def _iteration_after(loop: Op, earlier: Assuming) -> Assuming:
    carried = [earlier.of(value) for value in loop.regions[1].yielded]
    return _iteration_from(loop, carried, [tuple(map(earlier.of, pair)) for pair in earlier.differing])


def _iteration_from(loop: Op, carried: list[Operand], differing: list[tuple[Operand, ...]]) -> Assuming:
    """An iteration that starts with these values. Each gets a new name, as the loop defines its own anew."""
    names: dict[Operand, Operand] = {}

    def renamed(value: Operand) -> Operand:
        return value if isinstance(value, Constant) else names.setdefault(value, Value(value.type))

    facts = dict[Operand, Operand](zip(loop.regions[0].parameters, map(renamed, carried), strict=True))
    return run_iteration(
        loop, Assuming(facts, [(renamed(left), renamed(right)) for left, right in differing])
    )
