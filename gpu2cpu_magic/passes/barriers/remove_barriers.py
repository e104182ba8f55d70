"""The pass that deletes the barriers that order nothing."""

from collections.abc import Iterable, Iterator

from ...analysis.aliasing import Conflicts
from ...analysis.flow import used_in
from ...analysis.points_to import is_private
from ...analysis.uniformity import ACROSS_BLOCK, Uniformity
from ...ir.nodes import Op, Program, walk
from ...ir.operations import Effect, effect, effects
from ..remarks import PassResult
from ..thread_loops import has_barrier, thread_loops

Path = list[tuple[Op, Op]]  # From the thread loop inward: each owner, and the operation in it that leads on.


def remove_barriers(program: Program) -> PassResult:
    """Deletes a barrier if nothing before it conflicts with anything after it (barrier elimination).

    A barrier stands for the reads and writes on either side, out to the next barriers. It is needed only if
    one thread may write a place on one side that another reads or writes on the other.

        s[t] = a[t];                 s[t] = a[t];
        __syncthreads();        =>   x = s[t];
        x = s[t];

    Had the second line read `s[t + 1]`, the barrier would stay. A GPU would not miss a deleted one either.
    """
    result = PassResult()
    conflicts = Conflicts(program)
    signals = _signals(program, conflicts)
    for loop in filter(has_barrier, thread_loops(program)):
        if _has_divergent_barrier(loop):  # Any other barrier may be the one at which that mistake shows.
            continue
        for path in list(_barriers(loop, [])):
            before, after = (_beside(path, direction) for direction in (-1, 1))
            is_ordered = all(effects(side) & (Effect.OTHER | Effect.WARP) for side in (before, after))
            is_signalled = not signals.isdisjoint(walk(before + after))
            if not (is_ordered or is_signalled or conflicts.between_threads(before, after)):
                owner, barrier = path[-1]
                for region in owner.regions:
                    region.ops = [op for op in region.ops if op is not barrier]
                result.did("removed this barrier: no two threads conflict across it", barrier.span)
    return result


def _signals(program: Program, conflicts: Conflicts) -> set[Op]:
    """The operations by which a block may tell other blocks how far it has come.

    A barrier beside one is needed for their sake: it says that *all* of this block's threads are that far.
    An atomic is a signal if some thread looks at what an atomic on that array gives, as with a ticket.
    """
    ops = list(program.walk())
    used = used_in(program.kernel.body.ops)
    atomics = [op for op in ops if op.code == "atomic"]
    atomics = [op for op in atomics if not all(map(is_private, conflicts.points_to.of(op.operands[0])))]
    watched = {op.operands[0] for op in atomics if op.result in used}
    tickets = {op for op in atomics if any(conflicts.may_overlap(op.operands[0], word) for word in watched)}
    return tickets | {op for op in ops if op.code == "fence" or op.detail == "volatile"}


def _has_divergent_barrier(loop: Op) -> bool:
    """Whether a barrier is in a branch or a loop that the block's threads may not all take the same way."""
    uniformity = Uniformity(loop.regions[0].ops, ACROSS_BLOCK)
    return any(uniformity.is_divergent(op) and has_barrier(op) for op in walk([loop]))


def _barriers(owner: Op, path: Path) -> Iterator[Path]:
    """The path to each barrier inside an operation."""
    for op in (op for region in owner.regions for op in region.ops):
        if op.code == "barrier":
            yield [*path, (owner, op)]
        elif op.regions:
            yield from _barriers(op, [*path, (owner, op)])


def _beside(path: Path, direction: int) -> list[Op]:
    """What may run between a barrier and the next one: forward if `direction` is 1, and backward if it is -1.

    It works outward from the barrier. In a loop, the search goes round the back edge as well as out.
    """
    found: list[Op] = []

    def meets_a_barrier(ops: Iterable[Op]) -> bool:
        for op in ops:
            if effect(op) & Effect.BLOCK:
                return True
            found.append(op)
        return False

    for owner, here in reversed(path):
        is_loop = owner.code == "while"
        regions = [region for region in owner.regions if is_loop or here in region.ops]
        ops = [op for region in regions for op in region.statements][::direction]
        position = ops.index(here)
        may_leave_first = is_loop and direction > 0 and here in owner.regions[0].ops
        is_stopped = meets_a_barrier(ops[position + 1 :])
        if is_stopped and not may_leave_first:
            break
        if is_loop and not is_stopped:
            meets_a_barrier(ops[: position + 1])
    return found
