"""The pass that lets locks, and waits for other blocks, stay in thread loops."""

from itertools import product, takewhile
from typing import Any

from ...analysis.aliasing import Aliasing, writes
from ...analysis.assuming import Assuming
from ...analysis.flow import condition_of, defined_in, used_in
from ...analysis.locks import Claim, Locks
from ...analysis.nesting import Around, conditions_to_reach, nested, phase_of
from ...analysis.points_to import PointsTo, is_private
from ...analysis.slices import leading_to
from ...analysis.waiting import may_wait, polls_of
from ...ir.builder import Builder
from ...ir.nodes import (
    THREAD_INDEX,
    THREAD_RANK,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    substitute,
    zero,
)
from ...ir.operations import accesses_memory, is_pure
from ...ir.types import U32
from ..remarks import PassResult
from ..thread_loops import thread_loops

Places = dict[Op, Around]
RELEASED = "a thread that takes this lock releases it inside the loop, so threads need not be resumable"
NEVER_FREED = "no thread frees a word that this loop has found taken, so threads need not be resumable"
ALONE = "no other thread of the block can end this wait, so threads need not be resumable"


def safe_spins(program: Program) -> PassResult:
    """Proves that no spin loop waits for a later thread of its block, so that threads need not be resumable.

    A thread that takes a lock would, in lanes, wait at the loop's end for the lanes that are waiting for it.
    That is *SIMT deadlock*, which old GPUs have too, and the cure is the same: the critical section moves
    into the loop.

        while (!try_lock()) {}           do {
        total += x;                =>        won = try_lock();
        unlock();                            if (won) { total += x; unlock(); }
                                         } while (!won);

    That is enough if every lock is released by its holder, who waits for nothing meanwhile. A loop that waits
    for a flag is safe if its thread is the only one of the block that can signal before the next barrier.
    """
    result = PassResult()
    places = dict(nested(thread_loops(program)))
    loops = [op for op in places if op.code == "while" and may_wait(op)]
    if not loops or program.functions:
        return result
    if claims := _sound_claims(program, loops, places):
        for claim in claims:
            loop = claim.attempt.loop
            _lighten_fences(program, claim, places)
            if claim.after_loop:
                _move_into_loop(program, list(claim.after_loop), loop, places[loop][-1].region)
            result.did(RELEASED if claim.release else NEVER_FREED, loop.span)
    elif _wait_alone(program, loops, places):
        for loop in loops:
            body = loop.regions[1]  # A fence keeps the loads in the loop, where lanes make them plain ones.
            body.set([*body.statements, Op("fence", span=loop.span)], body.yielded)
            result.did(ALONE, loop.span)
    if result.changed:
        program.kernel.body.ops[-1].attributes["safe_spins"] = 1
    return result.without_repeats()


def _sound_claims(program: Program, loops: list[Op], places: Places) -> list[Claim]:
    """The claims of all the loops, if nothing but a holder's release can free a word while a thread waits."""
    locks = Locks(program)
    claims = [claim for loop in loops if (claim := locks.claim_of(loop, places[loop][-1].region))]
    if len(claims) < len(loops):
        return []
    releases = {claim.release for claim in claims}
    meanwhile = {op for loop in loops for op in phase_of(loop, places[loop])}
    other_writes = filter(writes, meanwhile - releases)
    return [] if any(locks.may_free(op, claim.attempt) for op in other_writes for claim in claims) else claims


def _lighten_fences(program: Program, claim: Claim, places: Places) -> None:
    """Marks the fences at the two ends of a critical section, each of which has an atomic beside it."""
    taking, release = claim.attempt.atomic, claim.release
    if not release or any(map(is_private, PointsTo(program).of(taking.operands[0]))):
        return  # A block's own lock is taken by a plain load and store.
    ops = list(places)
    section = ops[ops.index(taking) + 1 : ops.index(release)]
    for end in [section, section[::-1]] if release.code == "atomic" else [section]:
        for op in takewhile(lambda op: not accesses_memory(op), end):
            if (op.code, op.detail) == ("fence", "") and places[op] == places[release]:
                op.attributes["beside_atomic"] = 1


def _move_into_loop(program: Program, section: list[Op], loop: Op, region: Region) -> None:
    """Runs the statements that follow a loop at the end of its last test instead."""
    start = region.ops.index(loop)
    before = _take_independent(section, loop)
    region.ops[start : start + 1 + len(before) + len(section)] = [*before, loop]
    test = loop.regions[0]
    substitute(section, dict[Any, Operand](zip(loop.results, test.yielded[1:], strict=True)))

    used_later = used_in(program.kernel.body.ops)
    kept = [value for op in section for value in op.results if value in used_later]
    sides = [Region().set([], [zero(value.type) for value in kept]), Region().set(section, kept)]
    builder = Builder(test.statements, loop.span)
    branch = builder.emit("if", condition_of(loop), regions=sides, results=[value.type for value in kept])
    results: dict[Any, Operand] = {value: loop.add_result(value.type, value.name) for value in kept}
    substitute(region.ops[region.ops.index(loop) + 1 :], results)
    test.set(builder.ops, [*test.yielded, *branch.results])


def _take_independent(section: list[Op], loop: Op) -> list[Op]:
    """Removes the arithmetic that needs nothing from the loop or the section, and gives it."""
    dependent: set[Operand] = set(loop.results)
    taken = []
    for op in section:
        if is_pure(op) and dependent.isdisjoint(op.operands):
            taken.append(op)
        else:
            dependent |= defined_in([op])
    section[:] = [op for op in section if op not in taken]
    return taken


def _wait_alone(program: Program, loops: list[Op], places: Places) -> bool:
    """Whether each loop runs while no other thread of its block can signal, to this block or to any other."""
    aliasing = Aliasing(program)
    watched = [poll.operands[0] for loop in loops for poll in polls_of(loop)]

    def is_signal(op: Op) -> bool:
        if not writes(op):
            return op.code == "fence"
        is_global = not all(map(is_private, aliasing.points_to.of(op.operands[0])))
        is_meant_to_be_seen = is_global and (op.code == "atomic" or op.detail == "volatile")
        return is_meant_to_be_seen or any(aliasing.may_overlap(op.operands[0], word) for word in watched)

    for loop in loops:
        signals = list(filter(is_signal, phase_of(loop, places[loop])))
        if signals and not _is_one_thread(program, [places[op] for op in (loop, *signals)]):
            return False
    return True


def _is_one_thread(program: Program, places: list[Around]) -> bool:
    """Whether only one thread of a block can come to any of these places. It tries each thread's indices."""
    if not program.block:
        return False
    ways = [dict(way) for way in {frozenset(conditions_to_reach(around).items()) for around in places}]
    arithmetic: dict[Operand, list[Operand]] = {
        op.result: op.operands for op in filter(is_pure, program.walk())
    }
    needed = leading_to([condition for way in ways for condition in way], arithmetic)
    ops = [op for op in program.walk() if needed.intersection(op.results)]
    count = 0
    for rank, (z, y, x) in enumerate(product(*map(range, reversed(program.block)))):
        indices = (Constant(U32, index) for index in (x, y, z, rank))
        thread = Assuming(dict(zip((*THREAD_INDEX, THREAD_RANK), indices, strict=True))).run(ops)
        count += any(
            all(_may_be(thread.of(condition), wanted) for condition, wanted in way.items()) for way in ways
        )
        if count > 1:
            return False
    return True


def _may_be(value: Operand, wanted: Operand) -> bool:
    return value == wanted or not isinstance(value, Constant)
