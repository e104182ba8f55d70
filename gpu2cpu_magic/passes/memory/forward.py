"""The pass that spares a thread from loading what it already knows."""

from collections.abc import Iterable
from typing import Any

from ...analysis.aliasing import Conflicts, accesses_in, writes
from ...analysis.points_to import size_of
from ...analysis.ranges import Ranges
from ...ir.nodes import Op, Operand, Program, Variable, walk
from ...ir.operations import Effect, effect, strings_read
from ...ir.types import target_of
from ..remarks import PassResult
from ..scalar.dead_code import remove_dead_code, swept

MOST_KNOWN = 64

Known = dict[Operand, tuple[Operand, bool]]  # By pointer: the value there, and whether this thread stored it.


def forward(program: Program) -> PassResult:
    """Replaces a load with the value that the thread last stored there, or last loaded from there.

    A stored value survives a barrier if no other thread can reach that place. A shared array that nobody
    reads any more then disappears.

        s[t] = x;
        __syncthreads();        =>   __syncthreads();
        out[t] = s[t];               out[t] = x;

    Unless the launch's arrays are `apart`, a store through one argument forgets what the others held.
    """
    forwarder = _Forwarder(program)
    forwarder.visit(program.kernel.body.ops, {})
    result = PassResult()
    for value in forwarder.loaded:
        result.did("spared this load: the thread already has the value", value.op.span)
    result.changed |= remove_dead_code(program)  # A dead load must not count as a read of its array.
    _drop_unread_arrays(program, forwarder.conflicts, result)
    return swept(program, result.without_repeats())


class _Forwarder:
    def __init__(self, program: Program) -> None:
        self.conflicts = Conflicts(program)
        self.reached = {op.operands[0] for op in accesses_in(program.kernel.body.ops)}
        self.loaded: dict[Any, Operand] = {}

    def visit(self, ops: list[Op], known: Known) -> None:
        for op in ops:
            op.substitute(self.loaded)
            if op.code == "while":
                self._forget(walk([op]), known)
            for region in op.regions:
                self.visit(region.ops, dict(known))
            place = self.conflicts.representative(op.operands[0]) if op.code in ("load", "store") else None
            if op.code == "load" and not op.detail and place in known:
                self.loaded[op.result] = known[place][0]
                continue
            self._forget(walk([op]), known)
            if place and not op.detail:
                known[place] = (op.operands[1], True) if writes(op) else (op.result, False)
                if len(known) > MOST_KNOWN:
                    del known[next(iter(known))]

    def _forget(self, ops: Iterable[Op], known: Known) -> None:
        for op in ops:
            stale = []
            if (
                op.code in ("fence", "atomic", "call") or op.detail == "volatile"
            ):  # Other blocks may have written.
                stale = list(known)
            elif writes(op):
                stale = [each for each in known if self.conflicts.may_overlap(each, op.operands[0])]
            elif effect(op) & (Effect.BLOCK | Effect.WARP):
                # What was only loaded is as cheap to load again as to keep.
                stale = [
                    each for each, (_, is_stored) in known.items() if not (is_stored and self._is_safe(each))
                ]
            for each in stale:
                del known[each]

    def _is_safe(self, pointer: Operand) -> bool:
        """If other threads only read there, the store must stay, and a load is cheaper than a second copy."""
        return not any(self.conflicts.may_meet(pointer, each) for each in self.reached)


def _drop_unread_arrays(program: Program, conflicts: Conflicts, result: PassResult) -> None:
    """A store stays unless it is surely inside its array, as a stray one must still be reported."""
    origins, ranges, accesses = conflicts.origins, Ranges(program), accesses_in(program.kernel.body.ops)
    read = origins.escaped.union(*(origins.of(op.operands[0]) for op in accesses if op.code != "store"))
    read = read.union(*map(origins.of, strings_read(program.kernel.body.ops)))
    dropped: dict[Op, Variable] = {}
    for op in accesses:
        array, (low, high) = origins.only(op.operands[0]), ranges.of(op.operands[0])
        is_unread = isinstance(array, Variable) and array.space == "shared" and array not in read
        if is_unread and low >= 0 and high + target_of(op.operands[0].type).size <= (size_of(array) or 0):
            assert isinstance(array, Variable)
            dropped[op] = array
    for region in (region for op in walk(program.kernel.body.ops) for region in op.regions):
        region.ops = [op for op in region.ops if op not in dropped]
    for array in dropped.values():
        result.did(
            f"nothing reads `{array.name.partition('.')[0]}` now, so nothing need write it", array.span
        )
