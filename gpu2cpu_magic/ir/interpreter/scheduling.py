"""Runs the threads of a block, each a generator that yields whenever it depends on the others.

Warps take turns. Within one, the lanes that are furthest behind go first, so lanes that diverged meet
again as they would in lock-step. A warp that stops changing memory is spinning, and then all its lanes run.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ..arithmetic import from_bits, to_bits
from ..nodes import WARP_SIZE, Number, Op
from ..operations import OPERATIONS, Effect, evaluate
from ..products import QUAD, Product, lane_of_a, lane_of_b
from ..types import scalar_of

PATIENCE = 50


@dataclass(frozen=True, slots=True)
class Waiting:
    """A thread has come to `op`. Positions are ordered as lock-step would reach them."""

    op: Op
    position: tuple[int, ...]
    operands: Sequence[int] = ()

    @property
    def at_barrier(self) -> bool:
        return OPERATIONS[self.op.code].effect is Effect.BLOCK

    @property
    def names_lanes(self) -> bool:
        return OPERATIONS[self.op.code].effect is Effect.WARP and self.op.code != "active_mask"


Thread = Generator[Waiting, Any, Any]


class Stopped(Exception):
    """The launch cannot go on."""

    def __init__(self, kind: str, op: Op) -> None:
        self.kind, self.op = kind, op


def warp_results(op: Op, lane: int, together: dict[int, Sequence[int]]) -> list[int]:
    """What a warp operation gives `lane`. `together` has the operands of each lane that takes part."""
    match op.code, together[lane]:
        case "active_mask", _:
            return [sum(1 << member for member in together)]
        case "ballot", [mask, _]:
            return [mask & sum(theirs[1] << member for member, theirs in together.items())]
        case "shuffle", [mask, _, source]:
            source %= WARP_SIZE
            return [together[source][1] if source in together and mask >> source & 1 else 0]
        case "product", _:
            return _product(op, lane, together)
    return []


def _product(op: Op, lane: int, together: dict[int, Sequence[int]]) -> list[int]:
    """This lane's new sums. A lane that is absent has zeros."""
    type, positions = scalar_of(op.operands[1].type), Product(op, range(1, len(op.operands)))

    def number(holder: int, position: int) -> Number:
        return from_bits(type, together[holder][position] if holder in together else 0)

    results = []
    for (column, row, side), start in positions.sums.items():
        total = number(lane, start)
        for a, b in zip(positions.a, positions.b, strict=True):
            for step in range(QUAD):
                left = number(lane_of_a(lane, step), a[row])
                right = number(lane_of_b(lane, step, side), b[column])
                total = evaluate("fma", type, type, (left, right, total))
        results.append(to_bits(type, total))
    return results


class _Warp:
    def __init__(self, threads: dict[int, Thread]) -> None:
        self.threads = threads
        self.waiting: dict[int, Waiting] = {}
        self.started = self.spinning = False

    def resume(self, lane: int, answer: list[int] | None) -> None:
        try:
            self.waiting[lane] = self.threads[lane].send(answer)
        except StopIteration:
            self.waiting.pop(lane, None)

    def take_turn(self, changes: Callable[[], int]) -> bool:
        """Run for a while, and say whether every lane is then finished or at a barrier."""
        if not self.started:
            self.started = True
            for lane in self.threads:
                self.resume(lane, None)
        idle = 0
        while groups := self._groups():
            before = changes()
            ready = next(filter(None, map(self._with_partners, groups)), groups[0])
            self._release(ready)
            if self.spinning:
                for group in self._groups():
                    if not self.waiting[group[0]].names_lanes:
                        self._release(group)
                return False
            idle = idle + 1 if changes() == before else 0
            self.spinning = idle > PATIENCE
        self.spinning = False
        return True

    def _groups(self) -> list[list[int]]:
        def position(lane: int) -> tuple[int, ...]:
            return self.waiting[lane].position

        lanes = sorted(
            (lane for lane, waiting in self.waiting.items() if not waiting.at_barrier), key=position
        )
        return [sorted(group) for _, group in groupby(lanes, position)]

    def _with_partners(self, group: list[int]) -> list[int]:
        """The group and the lanes that it names, or nothing if some of those have yet to come."""
        lanes, outside = set(group), self.waiting.keys() - group
        naming = (self.waiting[lane] for lane in group if self.waiting[lane].names_lanes)
        for code, mask in {(waiting.op.code, waiting.operands[0]) for waiting in naming}:
            for other in outside:
                if mask >> other & 1:
                    theirs = self.waiting[other]
                    if theirs.op.code != code or theirs.operands[0] != mask:
                        return []
                    lanes.add(other)
        return sorted(lanes)

    def _release(self, lanes: list[int]) -> None:
        op = self.waiting[lanes[0]].op
        together = {lane: self.waiting[lane].operands for lane in lanes}
        for lane in lanes:
            self.resume(lane, warp_results(op, lane, together))


def run_threads(threads: dict[int, Thread], changes: Callable[[], int]) -> None:
    """`threads` are by rank, and `changes` counts the writes so far that altered memory."""
    warps = [
        _Warp({rank % WARP_SIZE: threads[rank] for rank in ranks})
        for _, ranks in groupby(threads, lambda rank: rank // WARP_SIZE)
    ]
    while True:
        running = warps
        while running:
            running = [warp for warp in running if not warp.take_turn(changes)]
        arrived = [waiting for warp in warps for waiting in warp.waiting.values()]
        if not arrived:
            return
        if any(waiting.op is not arrived[0].op for waiting in arrived):
            raise Stopped("divergent-barrier", arrived[0].op)
        votes = sum(sum(waiting.operands) for waiting in arrived)
        for warp in warps:
            for lane in sorted(warp.waiting):
                warp.resume(lane, [votes])
