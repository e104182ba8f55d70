"""The pass that deletes the barriers that order nothing."""

from collections.abc import Iterable, Iterator

from ...analysis.aliasing import Conflicts
from ...analysis.flow import condition_of, phi_operands
from ...analysis.points_to import is_private
from ...ir.nodes import THREAD_BUILTINS, Op, Operand, Program, walk
from ...ir.operations import Effect, effect, effects, is_pure
from ..remarks import PassResult
from ..thread_loops import has_barrier, thread_loops

Path = list[tuple[Op, Op]]  # From the thread loop inward: each owner, and the operation in it that leads on.


def remove_barriers(program: Program) -> PassResult:
    """Deletes a barrier if nothing before it conflicts with anything after it.

    A barrier stands for the reads and writes on either side, out to the next barriers. It is needed only if
    one thread may write a place on one side that another reads or writes on the other.

        s[t] = a[t];                 s[t] = a[t];
        __syncthreads();        =>   x = s[t];
        x = s[t];

    Had the second line read `s[t + 1]`, the barrier would stay. A GPU would not miss a deleted one either.
    """
    result, conflicts = PassResult(), Conflicts(program)
    signals = _signals(program, conflicts)
    for loop in thread_loops(program):
        if not _all_threads_agree(loop):  # Any barrier may then be the one that shows a divergent other.
            continue
        for path in list(_barriers(loop, [])):
            before, after = (_beside(path, direction) for direction in (-1, 1))
            is_ordered = all(effects(side) & (Effect.OTHER | Effect.WARP) for side in (before, after))
            is_signalled = not signals.isdisjoint(walk(before + after))
            if not (is_ordered or is_signalled or conflicts.between_threads(before, after)):
                owner, barrier = path[-1]
                for region in owner.regions:
                    region.ops = [op for op in region.ops if op is not barrier]
                result.did("removed this barrier: it keeps no two threads' accesses apart", barrier.span)
    return result


def _signals(program: Program, conflicts: Conflicts) -> set[Op]:
    """The operations by which a block may tell other blocks how far it has come.

    A barrier beside one is needed for their sake: it says that *all* of this block's threads are that far.
    An atomic is a signal if some thread looks at what an atomic on that array gives, as with a ticket.
    """
    ops = list(program.walk())
    used = {operand for op in ops for operand in op.inputs}
    atomics = [
        op
        for op in ops
        if op.code == "atomic" and not all(map(is_private, conflicts.origins.of(op.operands[0])))
    ]
    watched = {op.operands[0] for op in atomics if op.result in used}
    tickets = {op for op in atomics if any(conflicts.may_overlap(op.operands[0], word) for word in watched)}
    return tickets | {op for op in ops if op.code == "fence" or op.detail == "volatile"}


def _all_threads_agree(loop: Op) -> bool:
    """Whether each branch and loop that holds a barrier goes the same way for the whole block."""
    ops, differing, count = list(walk(loop.regions[0].ops)), set[Operand](THREAD_BUILTINS), 0
    while count < (count := len(differing)):
        for op in ops:
            inputs = [condition_of(op)] if op.regions else op.operands
            if not (op.regions or is_pure(op)) or not differing.isdisjoint(inputs):
                differing.update(op.results)
            differing.update(value for value, source in phi_operands(op) if source in differing)
    return not any(op.regions and condition_of(op) in differing and has_barrier(op) for op in ops)


def _barriers(owner: Op, path: Path) -> Iterator[Path]:
    for op in (op for region in owner.regions for op in region.ops):
        if op.code == "barrier":
            yield [*path, (owner, op)]
        elif op.regions:
            yield from _barriers(op, [*path, (owner, op)])


def _beside(path: Path, direction: int) -> list[Op]:
    """What may run between a barrier and the next one in a direction, round the back edges of loops too."""
    found: list[Op] = []

    def meets_a_barrier(ops: Iterable[Op]) -> bool:
        for op in ops:
            if effect(op) & Effect.BLOCK:
                return True
            found.append(op)
        return False

    for owner, here in reversed(path):
        is_loop = owner.code == "while"
        ops = [op for each in owner.regions if is_loop or here in each.ops for op in each.statements][
            ::direction
        ]
        position = ops.index(here)
        may_leave_first = is_loop and direction > 0 and here in owner.regions[0].ops
        if meets_a_barrier(ops[position + 1 :]):
            if not may_leave_first:
                break
        elif is_loop:
            meets_a_barrier(ops[: position + 1])
    return found
