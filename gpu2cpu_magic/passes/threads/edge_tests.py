"""Recognises the tests that keep an index away from an edge: `i < n`, `x > 0`, or the clamp `max(x, 0)`.

Each compares an index that varies with a limit that is uniform across the block. Most threads are on one side
of the limit, the *inside*, and there the test has a known answer. `interior` and `peel` make use of that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...analysis.aliasing import accesses_in
from ...ir.nodes import FALSE, TRUE, Op, Operand, defined_by, walk
from ...ir.operations import COMPARISONS, MIRRORED

CLAMPS = ("min", "max")


@dataclass(slots=True)
class EdgeTest:
    """`index CODE limit`, whichever way round `op` has them. The inside is above the limit, or else below."""

    op: Op
    code: str
    index: Operand
    limit: Operand
    is_above: bool

    @property
    def answer(self) -> Operand:
        """What it gives on the inside."""
        if self.code in CLAMPS:
            return self.index
        return TRUE if self.code in (("gt", "ge", "ne") if self.is_above else ("lt", "le", "ne")) else FALSE

    @property
    def includes_limit(self) -> bool:
        """Whether an index that equals the limit gives that answer too."""
        return self.code in (("ge", "lt", "max") if self.is_above else ("le", "gt", "min"))


def edge_tests(loop: Op, is_uniform: Callable[[Operand], bool]) -> Iterator[EdgeTest]:
    """The loop's tests of a varying value against a uniform one. The inside is first taken to pass."""
    for op in walk([loop]):
        if op.code not in COMPARISONS and op.code not in CLAMPS:
            continue
        code = op.code
        index, limit = op.operands
        if is_uniform(index):
            code = MIRRORED.get(code, code)
            index, limit = limit, index
        if is_uniform(limit) and not is_uniform(index):
            yield EdgeTest(op, code, index, limit, is_above=code in ("gt", "ge", "max"))


def busy_answers(loop: Op) -> dict[Operand, bool]:
    """The answer with which each condition leads to more work. Most threads are taken to do that work."""
    answers: dict[Operand, bool] = {}
    pending = []
    for branch in walk([loop]):
        if branch.code == "if":
            taken, other = (len(accesses_in(region.ops)) for region in branch.regions)
            pending += [(branch.operands[0], taken > other)] if taken != other else []
    while pending:
        condition, answer = pending.pop()
        answers[condition] = answer  # The outermost branch comes last, and so decides.
        if negation := defined_by(condition, "not"):
            pending.append((negation.operands[0], not answer))
        elif both := defined_by(condition, "and" if answer else "or"):
            pending += [(part, answer) for part in both.operands]
    return answers
