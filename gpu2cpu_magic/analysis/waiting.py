"""Finds code in which threads wait for each other in ways that loops and masks cannot express.

A thread loop runs one thread, or one group of lanes, to its end before it starts the next. That fails for

- a *spin loop*, which waits for a write that a later thread has yet to make, and
- a `_sync` call that some lanes reach at one place or time, and the rest of their warp at another.

A kernel with either needs resumable threads, unless `safe_spins` finds its loops harmless. Both tests err
toward "yes", which costs only speed.
"""

from collections import defaultdict
from typing import NamedTuple

from ..ir.nodes import FALSE, TRUE, Constant, Op, Operand, Program, Value, defined_by, walk
from ..ir.operations import OPERATIONS, Effect, effects, orders_an_atomic
from ..ir.pointers import root_of
from .aliasing import writes
from .assuming import Assuming
from .attempts import Attempt, attempts_in, is_last, run_iteration
from .flow import condition_of, phi_operands
from .nesting import Around, conditions_to_reach, nested
from .ranges import Ranges
from .slices import following, leading_to, sources_in
from .uniformity import LaneUniformity, warps_of


def needs_lock_step(op: Op) -> bool:
    """Whether the lanes of a warp must come to it together. For `printf`, that gives a GPU's order."""
    is_asked = op.detail == "volatile" or op.code == "printf" or "in_step" in op.attributes
    return is_asked or bool(OPERATIONS[op.code].effect & Effect.WARP)


def is_spin_loop(loop: Op) -> bool:
    """Whether its end may depend on what another thread writes while it runs."""
    if not polls_of(loop) or effects([loop]) & Effect.BLOCK:
        return False
    return not any(map(_is_retry, attempts_in(loop)))


def may_wait(loop: Op) -> bool:
    """Whether it is a spin loop that may never end unless another thread runs."""
    return is_spin_loop(loop) and not _is_work_queue(loop)


def polls_of(loop: Op) -> list[Op]:
    """The operations by which another thread may decide when the loop ends."""
    inside = list(walk([loop]))
    is_fenced = any(op.code == "fence" and not orders_an_atomic(op) for op in inside)
    signals = set(filter(_may_see_a_signal, inside))
    if not (signals or is_fenced):
        return []
    stored = {_root(op.operands[0]) for op in inside if op.code == "store"}
    signals |= {op for op in inside if op.code == "load" and (is_fenced or _may_be_among(op, stored))}
    return [value.op for value in deciding(loop) if value.op and value.op in signals]


def _may_see_a_signal(op: Op) -> bool:
    if op.code == "call":
        return "independent" not in op.attributes
    return op.code == "atomic" or (op.code, op.detail) == ("load", "volatile")


def other_polls(attempt: Attempt) -> list[Op]:
    """The loop's polls, but for the attempt and for plain loads that only give it its operands."""
    sources = sources_in([attempt.loop])
    sources[attempt.atomic.result] = []
    otherwise_deciding = {value.op for value in leading_to([condition_of(attempt.loop)], sources)}
    polls = [poll for poll in polls_of(attempt.loop) if poll is not attempt.atomic]
    return [poll for poll in polls if poll in otherwise_deciding or (poll.code, poll.detail) != ("load", "")]


def _is_retry(attempt: Attempt) -> bool:
    """Whether it is like `do { guess = old; old = atomicCAS(p, guess, ...); } while (old != guess)`.

    Such a loop is *lock-free*: it fails only because another thread has succeeded, so nobody waits. The guess
    is what the last attempt found, or else is loaded anew for an attempt that is always made.
    """
    if attempt.atomic.detail != "compare_exchange" or not attempt.ends_on_success():
        return False
    polls = other_polls(attempt)
    guess = defined_by(attempt.finding(attempt.expected).of(attempt.expected), "load")
    if guess and polls == [guess]:
        return guess.operands[0] is attempt.pointer and len(attempt.around) == 1
    return not polls and attempt.expects_what_it_last_found()


def _is_work_queue(loop: Op) -> bool:
    """Whether it is like `while ((job = atomicAdd(next, 1)) < jobs)`.

    Other threads only bring its end nearer: it raises a counter, and ends once that is high enough.
    """
    polls, inside = polls_of(loop), list(walk([loop]))
    amounts = [poll.operands[1] if (poll.code, poll.detail) == ("atomic", "add") else None for poll in polls]
    if not all(isinstance(amount, Constant) and amount.value >= 1 for amount in amounts):
        return False
    written = {_root(op.operands[0]) for op in inside if writes(op) and op not in polls}
    if any(_may_be_among(poll, written) for poll in polls):
        return False

    tickets = [poll.result for poll in polls]
    steps: dict[Operand, list[Operand]] = defaultdict(list)  # Those that keep a high number high.
    for op in inside:
        for target, source in phi_operands(op):
            steps[target].append(source)
        if op.code in ("convert", "add", "shuffle"):
            steps[op.result] = op.operands
    rising = {*tickets, *following(tickets, steps)}
    for comparison in (op for op in inside if op.code in ("lt", "le", "gt", "ge")):
        left_rises, right_rises = (side in rising for side in comparison.operands)
        in_the_end = TRUE if left_rises == (comparison.code in ("gt", "ge")) else FALSE
        assumed = Assuming({comparison.result: in_the_end})
        if left_rises != right_rises and is_last(loop, run_iteration(loop, assumed)):
            return True
    return False


def deciding(loop: Op) -> set[Value]:
    """The loop's own values that its end depends on."""
    return leading_to([condition_of(loop)], sources_in([loop]))


def _root(pointer: Operand) -> Operand | None:
    """The parameter or variable that a pointer is in, if that is plain to see."""
    root = root_of(pointer)
    return None if isinstance(root, Value) and root.op and root.op.code != "local" else root


def _may_be_among(load: Op, stored: set[Operand | None]) -> bool:
    """Whether it may load what the loop stored, which can pass on what an atomic gave."""
    root = _root(load.operands[0])
    return bool(stored) and (root is None or not stored.isdisjoint((root, None)))


class _SyncPoint(NamedTuple):
    """A barrier or a warp operation, and the regions around it."""

    op: Op
    around: Around


def _votes_behind(mask: Operand) -> list[Op]:
    """The votes whose lanes include all that the mask names, as in `peers & __ballot_sync(...)`."""
    if both := defined_by(mask, "and"):
        return [vote for side in both.operands for vote in _votes_behind(side)]
    vote = defined_by(mask, "ballot", "active_mask")
    return [vote] if vote else []


def _may_match(first: Op, second: Op) -> bool:
    """Whether lanes at one call may take part in the other: they are of one kind, and may have one mask."""
    if first.code != second.code:
        return False
    masks = first.operands[0], second.operands[0]
    return masks[0] == masks[1] or not all(isinstance(mask, Constant) for mask in masks)


def matched_across_branches(program: Program, loop: Op) -> Op | None:
    """A `_sync` call that some lanes skip, and may make up for at another call or in another iteration."""
    waits = Effect.WARP | Effect.BLOCK
    places = {op: around for op, around in nested(loop.regions[0].ops) if OPERATIONS[op.code].effect & waits}
    points = [_SyncPoint(op, around) for op, around in places.items() if op.code != "active_mask"]
    if not any(point.around and needs_lock_step(point.op) for point in points):
        return None
    uniformity = LaneUniformity(program, loop, warps_of(program.block), Ranges(program, in_all_lanes=True))

    def last_divergent(around: Around) -> Around:
        """These regions, as far in as the last at which lanes may have parted."""
        depths = [depth for depth, level in enumerate(around) if uniformity.is_divergent(level.owner)]
        return around[: depths[-1] + 1] if depths else ()

    def names_only_lanes_in(branch: Around, vote: Op) -> bool:
        """Whether the vote was taken in this branch, or just outside it on the question of who goes in."""
        outside = last_divergent(places[vote])
        if outside == branch:
            return True
        is_on_entry = vote.code == "ballot" and conditions_to_reach(branch[-1:]) == {vote.operands[1]: TRUE}
        return is_on_entry and outside == last_divergent(branch[:-1])

    for position, point in enumerate(points):
        if not needs_lock_step(point.op) or defined_by(point.op.operands[0], "active_mask"):
            continue
        branch = last_divergent(point.around)
        if not branch or any(
            names_only_lanes_in(branch, vote) for vote in _votes_behind(point.op.operands[0])
        ):
            continue
        for later in points[position + 1 :]:
            if not needs_lock_step(later.op) and later.around == branch[: len(later.around)]:
                break  # No call is matched across a barrier.
            if _may_match(point.op, later.op) and later.around[: len(branch)] != branch:
                return point.op
        if any(owner.code == "while" and not effects([owner]) & Effect.BLOCK for owner, _ in branch[:-1]):
            return point.op
    return None
