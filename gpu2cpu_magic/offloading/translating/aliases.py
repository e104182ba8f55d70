"""Which pointers may lead to the same array, though the function's arguments do not overlap.

After `p = a` the two may be the same. After `t = a; a = b; b = t`, `a` and `b` are still different.
"""

from collections import defaultdict
from itertools import combinations

from ...ir.nodes import Op, Operand, Region, walk
from ...ir.types import is_pointer
from ..analysis.facts import Loop
from ..outline.tasks import Tasks

Pairs = frozenset[frozenset[Operand]]


class Aliases:
    """A plain variable stands for its content here."""

    def __init__(self, tasks: Tasks) -> None:
        self._plain, self._reminders = tasks.nests.plain, tasks.findings.reminders
        self._wanted = _leading_to_roots(tasks)
        self._before: dict[Op, Pairs] = defaultdict(frozenset)
        self._at_exits: Pairs = frozenset()
        self._after(tasks.program.kernel.body.ops, frozenset())

    def are_in(self, loop: Loop) -> bool:
        """Whether it may write to an array that it also knows by another name."""
        shared = [each for each in loop.accesses if not each.root.varies_in(loop)]
        written = {each.root.source for each in shared if each.is_write}
        pairs = map(frozenset, combinations({each.root.source for each in shared}, 2))
        return any(each in self._before[loop.op] and each & written for each in pairs)

    def _after(self, ops: list[Op], pairs: Pairs) -> Pairs:
        for op in ops:
            for load in self._reminders.get(op, ()):
                pairs = _assigned(pairs, load.result, load.operands[0])
            if op.code == "store" and op.operands[0] in self._plain:
                pairs = _assigned(pairs, *op.operands) if is_pointer(op.operands[1].type) else pairs
            elif op.code in ("break", "continue"):
                self._at_exits |= pairs
            elif op.code == "while":
                pairs = self._after_loop(op, pairs)
            elif op.regions:
                ends = [self._after_branch(op, each, pairs) for each in op.regions]
                pairs = frozenset().union(*ends, self._at_exits if op.code == "scope" else ())
            elif op.results and is_pointer(op.result.type) and op.result in self._wanted:
                pairs = _assigned(pairs, op.result, *(each for each in op.operands if is_pointer(each.type)))
        return pairs

    def _after_branch(self, op: Op, region: Region, pairs: Pairs) -> Pairs:
        pairs = self._after(region.ops, pairs)
        is_chosen = op.results and is_pointer(op.result.type)
        return _assigned(pairs, op.result, *region.yielded) if is_chosen else pairs

    def _after_loop(self, loop: Op, pairs: Pairs) -> Pairs:
        self._before[loop] |= pairs
        outer, self._at_exits, known = self._at_exits, frozenset(), None
        while pairs != known:
            known = pairs
            for region in loop.regions:
                pairs |= self._after(region.ops, pairs) | self._at_exits
        self._at_exits = outer
        return pairs


def _leading_to_roots(tasks: Tasks) -> set[Operand | None]:
    """Most pointers only lead to an element, and following those too would make the pairs many."""
    ops, plain = list(walk(tasks.program.kernel.body.ops)), tasks.nests.plain
    found = {each.root.source for each in tasks.findings.accesses}
    for op in reversed(ops):
        is_kept = op.code == "yield" or (op.code == "store" and op.operands[0] in plain)
        if is_kept or not found.isdisjoint(op.results):
            found.update(op.operands)
    return found


def _assigned(pairs: Pairs, holder: Operand, *sources: Operand) -> Pairs:
    others = {one for each in pairs if not each.isdisjoint(sources) for one in each}.union(sources)
    kept = (each for each in pairs if holder not in each)
    return frozenset([*kept, *(frozenset([holder, each]) for each in others - {holder})])
