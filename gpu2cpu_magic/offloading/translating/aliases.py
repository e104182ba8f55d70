"""May-alias analysis: which pointers may lead to the same array, though the arguments do not overlap.

After `p = a` the two may be the same. After `t = a; a = b; b = t`, `a` and `b` are still different. A
points-to analysis would lose that, since in a loop each of them may point to either array. So this is a
forward data-flow analysis on sets of alias *pairs*, which goes round each loop until nothing is added.
"""

from collections import defaultdict
from itertools import combinations

from ...ir.nodes import Op, Operand, Region, walk
from ...ir.types import is_pointer
from ..analysis.loops import Loop
from ..outline.tasks import Tasks

Pairs = frozenset[frozenset[Operand]]


class Aliases:
    """The alias pairs at the start of each loop. A plain variable stands for its content here."""

    def __init__(self, tasks: Tasks) -> None:
        self._plain, self._reloads = tasks.nests.plain, tasks.summary.reloads
        self._wanted = _leading_to_roots(tasks)
        self._before: dict[Op, Pairs] = defaultdict(frozenset)
        self._at_exits: Pairs = frozenset()
        self._after(tasks.program.kernel.body.ops, frozenset())

    def are_in(self, loop: Loop) -> bool:
        """Whether the loop may write to an array that it also knows by another name."""
        shared = [access for access in loop.accesses if not access.root.varies_in(loop)]
        written = {access.root.source for access in shared if access.is_write}
        pairs = map(frozenset, combinations({access.root.source for access in shared}, 2))
        return any(pair in self._before[loop.op] and pair & written for pair in pairs)

    def _after(self, ops: list[Op], pairs: Pairs) -> Pairs:
        """The pairs after these operations, given those before them."""
        for op in ops:
            for load in self._reloads.get(op, ()):
                pairs = _assigned(pairs, load.result, load.operands[0])
            if op.code == "store" and op.operands[0] in self._plain:
                pairs = _assigned(pairs, *op.operands) if is_pointer(op.operands[1].type) else pairs
            elif op.code in ("break", "continue"):
                self._at_exits |= pairs
            elif op.code == "while":
                pairs = self._after_loop(op, pairs)
            elif op.regions:
                ends = [self._after_branch(op, region, pairs) for region in op.regions]
                pairs = frozenset().union(*ends, self._at_exits if op.code == "scope" else ())
            elif op.results and is_pointer(op.result.type) and op.result in self._wanted:
                sources = [operand for operand in op.operands if is_pointer(operand.type)]
                pairs = _assigned(pairs, op.result, *sources)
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
    """The pointers worth following. Most only lead to an element, and would make the pairs many."""
    ops, plain = list(walk(tasks.program.kernel.body.ops)), tasks.nests.plain
    found = {access.root.source for access in tasks.summary.accesses}
    for op in reversed(ops):
        is_kept = op.code == "yield" or (op.code == "store" and op.operands[0] in plain)
        if is_kept or not found.isdisjoint(op.results):
            found.update(op.operands)
    return found


def _assigned(pairs: Pairs, holder: Operand, *sources: Operand) -> Pairs:
    """The pairs after `holder` is set from one of `sources`: it loses its aliases, and gains theirs."""
    others = {member for pair in pairs if not pair.isdisjoint(sources) for member in pair}.union(sources)
    kept = (pair for pair in pairs if holder not in pair)
    return frozenset([*kept, *(frozenset([holder, alias]) for alias in others - {holder})])
