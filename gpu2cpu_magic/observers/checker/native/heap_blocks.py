"""Follows the blocks of the device heap, from `malloc` to `free`.

A new block is unwritten. `free` counts as a write of the whole block, so it races with any access that does
not happen before it. An access that runs after it fails its guard, and never comes to the checker.
"""

from ....backends.cpu.layout import BlockTag
from ....backends.cpu.support.subset.language import Words, compiled
from .exemptions import NO_RACE
from .races import SPLIT, find_race
from .shadow_memory import BYTE_HISTORY, CELLS, LAST_WRITE, RELEASED, WORD_HISTORY, get, page_of, put
from .state import CheckerState, report


@compiled
def is_in_reused_slot(tag: int) -> bool:
    """Whether it is the tag of a block whose addresses another block has had."""
    return tag >= BlockTag.IS_BLOCK and tag & BlockTag.IS_REUSED != 0


@compiled
def _end_history(state: CheckerState, page: Words, history: int, address: int, epoch: int) -> tuple[int, int]:
    """Gives the worst race of a `free` with one history, and its rival. It then clears that history."""
    race, rival = find_race(state, page, history, address, epoch, 1, True)
    for cell in range(CELLS):
        put(state, page, history + cell, address, 0)
    return race, rival


@compiled
def check_free(state: CheckerState, epoch: int, start: int, size: int) -> None:
    """Reports the worst race that a `free` is in."""
    worst, rival, place = NO_RACE, 0, 0
    at = start
    while at < start + size:
        page = page_of(state, at)
        is_split = get(page, WORD_HISTORY + LAST_WRITE, at) == SPLIT
        race, earlier = _end_history(state, page, BYTE_HISTORY if is_split else WORD_HISTORY, at, epoch)
        if race > worst:
            worst, rival, place = race, earlier, at
        put(state, page, RELEASED, at, 0)
        at += 1 if is_split else 4
    if worst != NO_RACE:
        report(state, worst, epoch, rival, place)
