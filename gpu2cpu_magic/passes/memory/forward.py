"""The pass that spares a thread from loading what it already knows."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ...analysis.aliasing import Aliasing, Conflicts, accesses_in, writes
from ...analysis.points_to import PointsTo, is_local, size_of
from ...analysis.ranges import Ranges
from ...ir.nodes import Op, Operand, Program, Variable, regions_within, walk
from ...ir.operations import Effect, effect, is_pure, strings_read
from ...ir.rewriting import rewrite
from ..remarks import PassResult, describe
from ..scalar.dead_code import remove_dead_code, swept

MOST_KNOWN = 64


class _Content(NamedTuple):
    """What the thread knows to be in one place, and whether it stored that there or only loaded it."""

    value: Operand
    is_stored: bool


Known = dict[Operand, _Content]  # By the representative of the place's pointer.


def forward(program: Program) -> PassResult:
    """Replaces a load with what the thread last stored or loaded there (store-to-load forwarding).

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
        result.did("removed this load: the thread already has the value", value.op.span)
    result.changed |= remove_dead_code(program)  # A dead load must not count as a read of its array.
    _drop_overwritten(program, forwarder.conflicts, result)
    _drop_unread_arrays(program, forwarder.conflicts.points_to, result)
    return swept(program, result.without_repeats())


class _Forwarder:
    """Goes through the code in order, with what is known of memory. `loaded` has each spared load's value."""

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
                self.loaded[op.result] = known[place].value
                continue
            self._forget(walk([op]), known)
            if place and not op.detail:
                known[place] = _Content(op.operands[1] if writes(op) else op.result, writes(op))
                if len(known) > MOST_KNOWN:
                    del known[next(iter(known))]

    def _forget(self, ops: Iterable[Op], known: Known) -> None:
        """Drops from `known` what these operations may change, or may let another thread change."""
        for op in ops:
            stale = []
            if op.code in ("fence", "atomic", "call") or op.detail == "volatile":
                stale = list(known)  # Other blocks may have written.
            elif writes(op) or op.code == "free":
                stale = [place for place in known if self.conflicts.may_overlap(place, op.operands[0])]
            elif effect(op) & (Effect.BLOCK | Effect.WARP):
                stale = [place for place in known if not self._survives_barrier(place, known[place])]
            for place in stale:
                del known[place]

    def _survives_barrier(self, place: Operand, content: _Content) -> bool:
        """Whether the thread stored it, in a place that no other thread reaches.

        What was only loaded is as cheap to load again as to keep. And if other threads read there, the store
        must stay, so a load is cheaper than a second copy.
        """
        return content.is_stored and not any(self.conflicts.may_meet(place, other) for other in self.reached)


def _drop_overwritten(program: Program, aliasing: Aliasing, result: PassResult) -> None:
    """Deletes a store to a thread's own array, if the thread stores there again before reading it."""
    for region in regions_within(program.block_body):
        unread: dict[Operand, Op] = {}  # By the representative of its pointer.
        dead: set[Op] = set()
        for op in region.ops:
            if op.code == "store" and not op.detail and is_local(aliasing.points_to.only(op.operands[0])):
                earlier = unread.get(place := aliasing.representative(op.operands[0]))
                if earlier and earlier.span == op.span:  # So a stray store is still reported on its line.
                    dead.add(earlier)
                unread[place] = op
            elif op.code == "load":
                unread = {
                    place: store
                    for place, store in unread.items()
                    if not aliasing.may_overlap(place, op.operands[0])
                }
            elif not is_pure(op):
                unread.clear()
        for op in [op for op in region.ops if op in dead]:
            result.did("removed this store: the thread stores there again before it looks", op.span)
        region.ops = [op for op in region.ops if op not in dead]


def _drop_unread_arrays(program: Program, points_to: PointsTo, result: PassResult) -> None:
    """Deletes the stores to shared arrays that nothing reads.

    A store stays unless it is surely inside its array, as a stray one must still be reported.
    """
    ranges = Ranges(program)
    ops = program.kernel.body.ops
    readers = [op.operands[0] for op in accesses_in(ops) if op.code != "store"] + strings_read(ops)
    read = points_to.escaped.union(*map(points_to.of, readers))
    for op, rewriter in rewrite(regions_within(program.block_body)):
        array = points_to.only(op.operands[0]) if op.code == "store" else None
        if not isinstance(array, Variable) or array.space != "shared" or array in read:
            continue
        if ranges.is_inside(op.operands[0], size_of(array)):
            rewriter.erase()
            result.did(f"nothing reads {describe(array)} now, so nothing need write it", array.span)
