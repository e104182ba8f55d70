"""Suggests the likely fix for a race.

These are rules of thumb, tried from the most particular to the most general. They go by where the two sites
are, by how far apart the threads are, and by the marks that `instrument/race_patterns.py` explains. None of
it decides what is a race.
"""

from collections.abc import Sequence
from enum import Enum, auto

from ....backends.cpu.layout import Site
from ....ir.nodes import BLOCK_INDEX, THREAD_INDEX
from ....wording import series
from ..evidence import AccessEvent, Finding
from ..records import Problem

HAND_OVER = (
    "a lock or a flag hands data over only if it is set by an atomic or a volatile store, "
    "with __threadfence() between the data and it"
)
ORDERS = (
    "data is handed over only if its writer releases and its reader then acquires, in a scope that has both: "
    "by arriving at a cuda::barrier and waiting for it, or by a cuda::atomic whose order is not relaxed"
)
LOCK_STEP = "since Volta, lanes may drift apart; use shuffles, or __syncwarp() after each read and each write"
ONE_EXTERN = "all extern __shared__ arrays start at one address; declare one, and point the other into it"
SAME_VALUE = (
    "that is safe only if the values are always equal; is the subscript right? If so, let one thread write"
)
BENIGN = (
    "this looks harmless: the flag only ever gets one value, and a thread that sees it late only repeats "
    "another's stores; to say so, declare it volatile, or set it with atomicCAS"
)
BLOCKLESS = "every block uses the same elements here; should the subscript depend on blockIdx?"
ONLY_A_FLAG = "if the flag only saves work, so that seeing it late does no harm, declare it volatile"
CLAIM = "another thread may come between the test and the write; use atomicMax, atomicMin or atomicCAS"
FREE_LATER = "free it only when every thread is done with it: after __syncthreads(), or in a later launch"
ATOMICS = {  # For each operation that an update may make.
    "add": "atomicAdd",
    "fma": "atomicAdd",
    "sub": "atomicSub, or atomicAdd of the negative",
    "min": "atomicMin (for a float, atomicCAS in a loop)",
    "max": "atomicMax (for a float, atomicCAS in a loop)",
    "and": "atomicAnd",
    "or": "atomicOr",
    "xor": "atomicXor",
}


def fixes(race: Finding, sites: Sequence[Site], group: Sequence[Finding] = ()) -> list[str]:
    """The notes that suggest a fix, the main one first. `group` has all the races that it should prevent."""
    if race.problem == Problem.BENIGN:
        return [BENIGN]
    if race.event.site.kind == "free":
        return [FREE_LATER]
    if fix := _indexing_fix(race):
        return [fix]
    found, update = [_main_fix(race, sites, group)], update_in(race)
    if not update:  # Such as the race between clearing a sum and adding to it.
        found += [_atomic_fix(rival) for rival in group if update_in(rival) == "update"][:1]
    if _is_between_twins(race) and marks_of_both(race, "blockless") and found != [HAND_OVER]:
        found.append(BLOCKLESS)
    if update == "claim" and _either_has(race, "constant"):
        found.append(ONLY_A_FLAG)
    if race.problem == Problem.RACE_IN_GRID and found != [HAND_OVER] and _may_hand_over(race, sites):
        found.append(HAND_OVER)
    is_scalar = all(event.array and not event.array.is_array for event in race.events)
    is_overwritten = race.event.span == race.other.span or len(found) > 1
    if is_scalar and race.event.space == race.other.space == "shared" and is_overwritten and not update:
        found.append(f"the block has one {race.event.element}; if each thread needs its own, drop __shared__")
    return found + _false_barriers(race, sites)


def _indexing_fix(race: Finding) -> str | None:
    """The fix for threads that were never meant to share an element: neither a barrier nor an atomic."""
    is_across_blocks = race.event.access.block != race.other.access.block
    is_global = race.event.space == "global"
    is_one_line = race.event.line == race.other.line
    if ignored := _ignored_axes(race):
        return (
            f"the kernel never uses {series(ignored)}, so these two threads do the same work; "
            "is the subscript right, and the launch's shape?"
        )
    if _either_has(race, "threadless") and is_one_line:
        index = "blockIdx.x * blockDim.x + threadIdx.x" if is_global else "threadIdx.x"
        return f"each thread runs this whole loop, on the same elements; share them out by {index}"
    if marks_of_both(race, "misindexed") and is_across_blocks:
        return "these threads get the same index; should it be blockIdx.x * blockDim.x + threadIdx.x?"
    is_merging_blocks = is_across_blocks and marks_of_both(race, "blockless")  # As in a histogram.
    if marks_of_both(race, "stepped") and is_one_line and not is_merging_blocks:
        step = "blockDim.x * gridDim.x" if is_global else "blockDim.x"
        return f"the threads' loops overlap; start each at the thread's own index, and step by {step}"
    if marks_of_both(race, "swap") and not marks_of_both(race, "loop"):
        return "two threads swap the same elements; let only one of each pair do it, as with `if (i < j)`"
    if marks_of_both(race, "reassigned"):
        return "the atomic stores its result by itself, and returns the old value; do not assign that"
    return None


def _false_barriers(race: Finding, sites: Sequence[Site]) -> list[str]:
    """Says why something between the two accesses does not order them."""
    calls = _barriers_between(race, sites)
    if race.problem == Problem.RACE_IN_WARP and calls & {"shuffle", "ballot"}:
        return ["a shuffle or a vote does not order memory"]
    if race.problem == Problem.RACE_IN_BLOCK and "warp_barrier" in calls:
        return ["__syncwarp() waits only for one warp, and these threads are in two"]
    is_fenced = any(site.kind == "note" and "fence" in site.marks for site in sites_between(race, sites))
    has_flag = any(site.kind == "atomic" or {"volatile", "grid_sync"} & {*site.marks} for site in sites)
    if is_fenced and not has_flag:
        return ["__threadfence() makes no thread wait for another"]
    return []


def _atomic_fix(race: Finding) -> str:
    """Names the atomic that would make an update indivisible."""
    operation = next((mark.split()[1] for mark in _marks(race.event, "by")), "")
    atomic = ATOMICS.get(operation, "atomicCAS in a loop, as no other atomic does this")
    return f"each thread reads, changes and writes it, so updates get lost; use {atomic}"


def _either_has(race: Finding, mark: str) -> bool:
    return mark in race.event.site.marks or mark in race.other.site.marks


def is_between_externs(race: Finding) -> bool:
    """Whether the threads go through two different `extern __shared__` arrays."""
    arrays = {event.array.name for event in race.events if event.array and event.array.is_dynamic}
    return len(arrays) == 2


def update_in(race: Finding) -> str | None:
    """Gives "update" or "claim" if both threads are in the middle of reading and then writing one place."""
    for word in "update", "claim":
        if _marks(race.event, word) and _marks(race.other, word):
            return word
    return None


def _marks(event: AccessEvent, word: str) -> list[str]:
    """The site's marks that start with this word, such as "loop 0" and "loop 2"."""
    return [mark for mark in event.site.marks if mark.partition(" ")[0] == word]


def marks_of_both(race: Finding, word: str) -> list[str]:
    """Those that both sites have. Loops and calls are in order, from the outermost."""
    return [mark for mark in _marks(race.event, word) if mark in race.other.site.marks]


def _ignored_axes(race: Finding) -> list[str]:
    """The builtins that tell the two threads apart, if the kernel uses none of them."""
    first, second = ((*event.access.thread, *event.access.block) for event in race.events)
    builtins = THREAD_INDEX + BLOCK_INDEX
    axes = [axis.name for axis, own, theirs in zip(builtins, first, second, strict=True) if own != theirs]
    return axes if all(f"ignores {axis}" in marks_of_both(race, "ignores") for axis in axes) else []


def sites_between(race: Finding, sites: Sequence[Site]) -> Sequence[Site]:
    first, second = race.in_code_order
    return sites[first.number : second.number]


def _barriers_between(race: Finding, sites: Sequence[Site]) -> set[str | None]:
    """The kinds of barrier and of warp operation that stand between the two accesses in the code."""
    between = sites_between(race, sites)
    kinds = {site.text for site in between if site.kind == "barrier"}
    return kinds | {"barrier"} if any("phase_ended" in site.marks for site in between) else kinds


def _is_between_twins(race: Finding) -> bool:
    """Whether the two threads have the same `threadIdx`, in different blocks."""
    return race.event.rank == race.other.rank and race.event.access.block != race.other.access.block


def _main_fix(race: Finding, sites: Sequence[Site], group: Sequence[Finding]) -> str:
    """The first fix that fits. A barrier is the last resort."""
    first, second = race.in_code_order
    kinds = {first.site.kind, second.site.kind}
    if race.problem == Problem.LOCK_STEP:
        return LOCK_STEP
    if race.problem == Problem.SAME_VALUE:
        return SAME_VALUE
    if marks_of_both(race, "scoped"):
        return "cuda::thread_scope_block makes an atomic indivisible only within its block; widen its scope"
    if kinds == {"atomic"}:
        return "an atomic whose name ends in _block is indivisible only within its block"
    if is_between_externs(race):
        return ONE_EXTERN
    if first.array and second.array and first.array.name != second.array.name:
        return f"{first.array.name} and {second.array.name} overlap; give the kernel separate arrays"
    if _is_behind_a_wait(race, sites):
        return ORDERS if any("scoped" in site.marks for site in sites) else HAND_OVER
    if _takes_a_slot(race, group):
        return "two threads may get the same place; take one from the atomic, as in k = atomicAdd(count, 1)"
    if word := update_in(race):
        return CLAIM if word == "claim" else _atomic_fix(race)
    if kinds == {"write"} and first.span == second.span:
        if _is_between_twins(race) and not marks_of_both(race, "blockless"):
            return "each block writes its own result here; use blockIdx.x as the subscript, or an atomic"
        return "give each thread an element of its own (is the subscript right?), or let only one write it"
    if race.problem == Problem.RACE_IN_GRID:
        return _grid_fix(race, sites)
    other_lines = {event.line for rival in group for event in rival.events} - {first.line, second.line}
    if other_lines and race.problem == Problem.RACE_IN_WARP:  # As in the unrolled end of a reduction.
        return LOCK_STEP
    return _barrier_fix(race, sites, group)


def _takes_a_slot(race: Finding, group: Sequence[Finding]) -> bool:
    """Whether threads read a counter to choose where they store, and add to it in a step of its own."""
    marks = {mark for rival in (race, *group) for event in rival.events for mark in event.site.marks}
    is_counter = "by add" in marks or ("add" in marks and "result_used" not in marks)
    return is_counter and "slot" in marks


def _is_behind_a_wait(race: Finding, sites: Sequence[Site]) -> bool:
    """Whether the race is for a lock or a flag, or the later thread has waited for one."""
    polls = [race.other.site, *sites[: race.event.number + 1]]
    return any("waits" in site.marks for site in sites) and any("polled" in site.marks for site in polls)


def _may_hand_over(race: Finding, sites: Sequence[Site]) -> bool:
    """Whether the earlier thread goes on to an atomic, and the later one has used the result of one."""
    is_told = any("result_used" in site.marks for site in sites[: race.event.number])
    return is_told and any(site.kind == "atomic" for site in sites[race.other.number + 1 :])


def _grid_fix(race: Finding, sites: Sequence[Site]) -> str:
    """The fix for a race between blocks, which `__syncthreads()` cannot prevent."""
    first, second = race.in_code_order
    if any("grid_sync" in site.marks for site in sites):
        start, last = _lines(race)
        where = "between the two" if start == last else f"between line {start} and line {last}"
        is_synced = any("grid_sync" in site.marks for site in sites_between(race, sites))
        if is_synced and marks_of_both(race, "loop"):
            where = f"after line {last}, before the loop is back at line {start}"
        return f"__syncthreads() reaches only its own block; put grid.sync() {where}"
    is_cleared_sum = _marks(second, "update") and "constant" in first.site.marks
    if first.site.kind == "write" and (second.site.kind == "atomic" or is_cleared_sum):
        fix = "give it its first value before the launch, as with cudaMemset"
    elif (first.site.kind, second.site.kind) == ("atomic", "read"):
        fix = "use the value that the atomic returns, or read the total in a later kernel"
    elif first.site.kind == "atomic":
        fix = "change the total in a later kernel, or on the host"
    else:
        fix = "write to a second array, or split the kernel in two"
    return f"no barrier reaches across blocks; {fix}"


class _Missing(Enum):
    """Where the barrier between two accesses is missing from."""

    IN_LOOP = auto()  # A loop that has none.
    AT_LOOP_END = auto()  # The end of a loop that has one.
    BETWEEN_LINES = auto()
    WITHIN_LINE = auto()
    NOWHERE = auto()  # The threads share out an array that they change in place.


def _lines(race: Finding) -> tuple[int, int]:
    """Where the two accesses are, as seen from the innermost function that holds both."""
    both = marks_of_both(race, "call")

    def line(event: AccessEvent) -> int:
        calls = [call for call in _marks(event, "call") if call not in both]
        return int(calls[0].split()[-1]) if calls else event.access.line or 0

    first, second = race.in_code_order
    return line(first), line(second)


def _barriers_for(race: Finding) -> set[str]:
    """The kinds of barrier that would order the two threads."""
    for_block = {"barrier", "barrier_count"}
    return for_block | {"warp_barrier"} if race.problem == Problem.RACE_IN_WARP else for_block


def _is_in_bare_loop(race: Finding, sites: Sequence[Site]) -> bool:
    """Whether the innermost loop round both accesses has no barrier. A strided loop is no place for one."""
    strided = {mark.replace("strided", "loop") for mark in marks_of_both(race, "strided")}
    loops = [loop for loop in marks_of_both(race, "loop") if loop not in strided]
    barriers = [site for site in sites if site.text in _barriers_for(race)]
    return bool(loops) and not any(loops[-1] in barrier.marks for barrier in barriers)


def _where_missing(race: Finding, sites: Sequence[Site]) -> _Missing:
    if marks_of_both(race, "loop") and _barriers_for(race) & _barriers_between(race, sites):
        return _Missing.AT_LOOP_END
    reads_first = race.in_code_order[0].site.kind == "read"
    if reads_first and _is_in_bare_loop(race, sites):
        return _Missing.IN_LOOP
    if reads_first and marks_of_both(race, "strided"):
        return _Missing.NOWHERE
    start, last = _lines(race)
    return _Missing.WITHIN_LINE if start == last else _Missing.BETWEEN_LINES


def _gaps(stretches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Where to put the fewest barriers so that each stretch of lines has one: greedy interval stabbing.

    For (3, 8), (5, 9) and (10, 12), one goes anywhere in (5, 8) and another in (10, 12).
    """
    gaps: list[tuple[int, int]] = []
    for start, last in sorted(stretches, key=lambda stretch: stretch[1]):
        if gaps and start < gaps[-1][1]:
            gaps[-1] = max(gaps[-1][0], start), gaps[-1][1]
        else:
            gaps.append((start, last))
    return gaps


def _barrier_fix(race: Finding, sites: Sequence[Site], group: Sequence[Finding]) -> str:
    """Says where barriers would prevent this race, and those like it in its group."""
    barrier = "__syncthreads()"
    if race.problem == Problem.RACE_IN_WARP:
        barrier += " (or, within a warp, __syncwarp())"
    in_block = (Problem.RACE_IN_WARP, Problem.RACE_IN_BLOCK)
    near = [rival for rival in (race, *group) if rival.problem in in_block]
    missing = _where_missing(race, sites)
    stretches = [_lines(rival) for rival in near if _where_missing(rival, sites) == missing]
    first = race.in_code_order[0]
    match missing:
        case _Missing.IN_LOOP:
            fix = f"end each with {barrier}, outside any `if`"
            return f"this loop has no barrier, so its iterations overlap: {fix}"
        case _Missing.AT_LOOP_END:
            starts, lasts = zip(*stretches, strict=True)
            fix = f"put {barrier} after line {max(lasts)}, before the loop is back at line {min(starts)}"
            return f"the next iteration starts too soon: {fix}"
        case _Missing.BETWEEN_LINES:
            gaps = series(f"between line {start} and line {last}" for start, last in _gaps(stretches))
            if any(_is_in_bare_loop(rival, sites) for rival in near):
                return f"put {barrier} {gaps}; the loop may also need one to end each iteration"
            return f"put {barrier} {gaps}"
        case _Missing.NOWHERE:
            return "each thread writes what others have yet to read; write to a second array"
        case _Missing.WITHIN_LINE if first.site.kind == "read":
            fix = f"read into a variable, then call {barrier}, and only then write"
            if first.space == "global":
                fix += "; with more than one block, write to a second array"
            return fix
    return f"put {barrier} between the two"
