"""The likely cure for a race. `observers/instrument/idioms.py` explains the marks that it goes by."""

from collections.abc import Sequence
from enum import Enum, auto

from ....backends.cpu.layout import Site
from ....ir.nodes import BLOCK_INDEX, THREAD_INDEX
from ..evidence import Deed, Finding, listed
from ..records import Found

HAND_OVER = (
    "a lock or a flag hands data over only if it is set by an atomic or a volatile store, "
    "with __threadfence() between the data and it"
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


def cures(race: Finding, sites: Sequence[Site], group: Sequence[Finding] = ()) -> list[str]:
    """`group` has all the races of its report, which a barrier should also prevent."""
    if race.kind == Found.BENIGN:
        return [BENIGN]
    if slip := _slip(race):
        return [slip]
    found = [_cure(race, sites, group)]
    deed, other = race.deed, race.other
    if not update_in(race):  # Such as the race between clearing a sum and adding to it.
        found += [_lost_update(rival) for rival in group if update_in(rival) == "update"][:1]
    is_twin = deed.rank == other.rank and deed.access.block != other.access.block
    if is_twin and shared_marks(race, "blockless") and found != [HAND_OVER]:
        found.append(BLOCKLESS)
    if update_in(race) == "claim" and _has_mark(race, "constant"):
        found.append(ONLY_A_FLAG)
    if race.kind == Found.RACE_IN_GRID and found != [HAND_OVER] and _may_hand_over(race, sites):
        found.append(HAND_OVER)
    if all(deed.array and deed.array.space == "shared" and not deed.array.is_array for deed in (deed, other)):
        is_overwritten = deed.span == other.span or len(found) > 1
        if is_overwritten and not update_in(race):
            found.append(f"the block has one {deed.element}; if each thread needs its own, drop __shared__")
    return found + _false_barriers(race, sites)


def _slip(race: Finding) -> str | None:
    """The cure for threads that were never meant to share an element. See `observers/instrument/slips.py`."""
    is_across_blocks = race.deed.access.block != race.other.access.block
    is_global = race.deed.array and race.deed.array.space == "global"
    is_one_line = race.deed.line == race.other.line
    if ignored := _ignored_axes(race):
        return (
            f"the kernel never uses {listed(ignored)}, so these two threads do the same work; "
            "is the subscript right, and the launch's shape?"
        )
    if _has_mark(race, "threadless") and is_one_line:
        index = "blockIdx.x * blockDim.x + threadIdx.x" if is_global else "threadIdx.x"
        return f"each thread runs this whole loop, on the same elements; share them out by {index}"
    if shared_marks(race, "misindexed") and is_across_blocks:
        return "these threads get the same index; should it be blockIdx.x * blockDim.x + threadIdx.x?"
    is_merging_blocks = is_across_blocks and shared_marks(race, "blockless")  # As a histogram's last step is.
    if shared_marks(race, "stepped") and is_one_line and not is_merging_blocks:
        step = "blockDim.x * gridDim.x" if is_global else "blockDim.x"
        return f"the threads' loops overlap; start each at the thread's own index, and step by {step}"
    if shared_marks(race, "swap") and not shared_marks(race, "loop"):
        return "two threads swap the same elements; let only one of each pair do it, as with `if (i < j)`"
    if shared_marks(race, "reassigned"):
        return "the atomic stores its result by itself, and returns the old value; do not assign that"
    return None


def _false_barriers(race: Finding, sites: Sequence[Site]) -> list[str]:
    """Says why something between the two accesses does not order them."""
    first, second = _in_order(race)
    between = sites[first.number : second.number]
    calls = {site.text for site in _between(race, sites)}
    if race.kind == Found.RACE_IN_WARP and calls & {"shuffle", "ballot"}:
        return ["a shuffle or a vote does not order memory"]
    if race.kind == Found.RACE_IN_BLOCK and "warp_barrier" in calls:
        return ["__syncwarp() waits only for one warp, and these threads are in two"]
    is_fenced = any(site.kind == "note" and "fence" in site.marks for site in between)
    if is_fenced and not any(
        site.kind == "atomic" or {"volatile", "grid_sync"} & {*site.marks} for site in sites
    ):
        return ["__threadfence() makes no thread wait for another"]
    return []


def _lost_update(race: Finding) -> str:
    operations = [mark.split()[1] for mark in _marks(race.deed, "by")]
    atomic = ATOMICS.get(
        operations[0] if operations else "", "atomicCAS in a loop, as no other atomic does this"
    )
    return f"each thread reads, changes and writes it, so updates get lost; use {atomic}"


def _has_mark(race: Finding, mark: str) -> bool:
    return mark in race.deed.site.marks or mark in race.other.site.marks


def is_between_externs(race: Finding) -> bool:
    """Whether the threads go through two different `extern __shared__` arrays."""
    arrays = {deed.array.name for deed in (race.deed, race.other) if deed.array and deed.array.is_dynamic}
    return len(arrays) == 2


def update_in(race: Finding) -> str | None:
    """The kind of read and write of one place that both threads are in the middle of, if any."""
    return next(
        (word for word in ("update", "claim") if _marks(race.deed, word) and _marks(race.other, word)), None
    )


def _marks(deed: Deed, word: str) -> list[str]:
    return [each for each in deed.site.marks if each.partition(" ")[0] == word]


def shared_marks(race: Finding, word: str) -> set[str]:
    return set(_marks(race.deed, word)).intersection(race.other.site.marks)


def _ignored_axes(race: Finding) -> list[str]:
    """The builtins that tell the two threads apart, if the kernel uses none of them."""
    one, other = ((*each.access.thread, *each.access.block) for each in (race.deed, race.other))
    axes = [each.name for each, a, b in zip((*THREAD_INDEX, *BLOCK_INDEX), one, other, strict=True) if a != b]
    return axes if {f"ignores {each}" for each in axes} <= shared_marks(race, "ignores") else []


def _in_order(race: Finding) -> list[Deed]:
    return sorted((race.deed, race.other), key=lambda each: each.number)


def _between(race: Finding, sites: Sequence[Site]) -> list[Site]:
    first, second = _in_order(race)
    return [each for each in sites[first.number : second.number] if each.kind == "barrier"]


def _cure(race: Finding, sites: Sequence[Site], group: Sequence[Finding]) -> str:
    first, second = _in_order(race)
    kinds = {first.site.kind, second.site.kind}
    if race.kind == Found.LOCK_STEP:
        return LOCK_STEP
    if race.kind == Found.SAME_VALUE:
        return SAME_VALUE
    if kinds == {"atomic"}:
        return "an atomic whose name ends in _block is indivisible only within its block"
    if is_between_externs(race):
        return ONE_EXTERN
    if first.array and second.array and first.array.name != second.array.name:
        return f"{first.array.name} and {second.array.name} overlap; give the kernel separate arrays"
    if _is_behind_a_wait(race, sites):
        return HAND_OVER
    if _takes_a_slot(race, group):
        return "two threads may get the same place; take one from the atomic, as in k = atomicAdd(count, 1)"
    if word := update_in(race):
        return CLAIM if word == "claim" else _lost_update(race)
    if kinds == {"write"} and first.span == second.span:
        is_twin = first.rank == second.rank and first.access.block != second.access.block
        if is_twin and not shared_marks(race, "blockless"):
            return "each block writes its own result here; use blockIdx.x as the subscript, or an atomic"
        return "give each thread an element of its own (is the subscript right?), or let only one write it"
    if race.kind == Found.RACE_IN_GRID:
        return _across_blocks(race, sites)
    is_chain = {deed.line for each in group for deed in _in_order(each)} - {first.line, second.line}
    return LOCK_STEP if is_chain and race.kind == Found.RACE_IN_WARP else _barrier(race, sites, group)


def _takes_a_slot(race: Finding, group: Sequence[Finding]) -> bool:
    """Whether threads read a counter to choose where they store, and add to it in a step of its own."""
    sites = [deed.site for rival in (race, *group) for deed in (rival.deed, rival.other)]
    marks = {mark for site in sites for mark in site.marks}
    is_counter = "by add" in marks or ("add" in marks and "answered" not in marks)
    return is_counter and "slot" in marks


def _is_behind_a_wait(race: Finding, sites: Sequence[Site]) -> bool:
    """Whether the race is for a lock or a flag, or the later thread has waited for one."""
    polls = [race.other.site, *sites[: race.deed.number + 1]]
    return any("waits" in each.marks for each in sites) and any("polled" in each.marks for each in polls)


def _may_hand_over(race: Finding, sites: Sequence[Site]) -> bool:
    """Whether the earlier thread goes on to an atomic, and the later one has the answer of one."""
    hears = any("answered" in each.marks for each in sites[: race.deed.number])
    return hears and any(each.kind == "atomic" for each in sites[race.other.number + 1 :])


def _across_blocks(race: Finding, sites: Sequence[Site]) -> str:
    first, second = _in_order(race)
    if any("grid_sync" in site.marks for site in sites):
        is_next_round = shared_marks(race, "loop") and any(
            "grid_sync" in site.marks for site in sites[first.number : second.number]
        )
        start, last = _lines(race)
        where = "between the two" if start == last else f"between line {start} and line {last}"
        if is_next_round:
            where = f"after line {last}, before the loop is back at line {start}"
        return f"__syncthreads() reaches only its own block; put grid.sync() {where}"
    is_accumulated = second.site.kind == "atomic" or (
        _marks(second, "update") and "constant" in first.site.marks
    )
    if first.site.kind == "write" and is_accumulated:
        cure = "give it its first value before the launch, as with cudaMemset"
    elif (first.site.kind, second.site.kind) == ("atomic", "read"):
        cure = "use the value that the atomic returns, or read the total in a later kernel"
    elif first.site.kind == "atomic":
        cure = "change the total in a later kernel, or on the host"
    else:
        cure = "write to a second array, or split the kernel in two"
    return f"no barrier reaches across blocks; {cure}"


class _Lack(Enum):
    """Where the barrier between two accesses is missing from."""

    ROUNDS = auto()  # A loop that has none.
    NEXT_ROUND = auto()  # The end of a loop that has one.
    LINES = auto()
    ONE_LINE = auto()
    NOWHERE = auto()  # The threads share out an array that they change in place.


def _lines(race: Finding) -> tuple[int, int]:
    """Where the two accesses are, as seen from the innermost function that holds both."""
    both = shared_marks(race, "call")

    def line(deed: Deed) -> int:
        calls = [each for each in _marks(deed, "call") if each not in both]
        return int(calls[0].split()[-1]) if calls else deed.access.line or 0

    first, second = _in_order(race)
    return line(first), line(second)


def _barriers_for(race: Finding) -> tuple[str, ...]:
    return "barrier", "barrier_count", *["warp_barrier"] * (race.kind == Found.RACE_IN_WARP)


def _is_in_bare_loop(race: Finding, sites: Sequence[Site]) -> bool:
    """Whether the innermost loop round both accesses has no barrier. A strided loop is no place for one."""
    strided = {each.replace("strided", "loop") for each in shared_marks(race, "strided")}
    loops = [
        each for each in _marks(race.deed, "loop") if each in race.other.site.marks and each not in strided
    ]
    return bool(loops) and not any(
        each.text in _barriers_for(race) and loops[-1] in each.marks for each in sites
    )


def _lack(race: Finding, sites: Sequence[Site]) -> _Lack:
    (start, last), reads_first = _lines(race), _in_order(race)[0].site.kind == "read"
    if shared_marks(race, "loop") and any(each.text in _barriers_for(race) for each in _between(race, sites)):
        return _Lack.NEXT_ROUND
    if reads_first and _is_in_bare_loop(race, sites):
        return _Lack.ROUNDS
    if reads_first and shared_marks(race, "strided"):
        return _Lack.NOWHERE
    return _Lack.LINES if start != last else _Lack.ONE_LINE


def _gaps(stretches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The fewest stretches of lines such that a barrier anywhere in each is within all of these."""
    gaps: list[tuple[int, int]] = []
    for start, last in sorted(stretches, key=lambda each: each[1]):
        if gaps and start < gaps[-1][1]:
            gaps[-1] = max(gaps[-1][0], start), gaps[-1][1]
        else:
            gaps.append((start, last))
    return gaps


def _barrier(race: Finding, sites: Sequence[Site], group: Sequence[Finding]) -> str:
    barrier = "__syncthreads()" + " (or, within a warp, __syncwarp())" * (race.kind == Found.RACE_IN_WARP)
    near = [each for each in (race, *group) if each.kind in (Found.RACE_IN_WARP, Found.RACE_IN_BLOCK)]
    lack = _lack(race, sites)
    stretches = [_lines(each) for each in near if _lack(each, sites) == lack]
    match lack:
        case _Lack.ROUNDS:
            return (
                f"this loop has no barrier, so its rounds overlap: end each with {barrier}, outside any `if`"
            )
        case _Lack.NEXT_ROUND:
            start, last = min(each[0] for each in stretches), max(each[1] for each in stretches)
            cure = f"put {barrier} after line {last}, before the loop is back at line {start}"
            return f"the next round starts too soon: {cure}"
        case _Lack.LINES:
            gaps = listed(f"between line {start} and line {last}" for start, last in _gaps(stretches))
            is_bare = any(_is_in_bare_loop(each, sites) for each in near)
            return f"put {barrier} {gaps}" + "; the loop may also need one to end each round" * is_bare
        case _Lack.NOWHERE:
            return "each thread writes what others have yet to read; write to a second array"
    if (first := _in_order(race)[0]).site.kind == "read":
        cure = f"read into a variable, then call {barrier}, and only then write"
        is_global = first.array and first.array.space == "global"
        return f"{cure}; with more than one block, write to a second array" if is_global else cure
    return f"put {barrier} between the two"
