"""How bad it is that nothing orders two conflicting accesses. `races.py` finds such pairs.

C++ calls most of them undefined, but working CUDA programs are full of a few kinds. The first row that fits
decides. The compiler has recognised the patterns, and left them as marks: see `Mark` in `../records.py`.

    both are atomics, or one is and the other expects the word to change   silent, within the atomic's scope
    both store the same constant, as in `*found = 1`                       silent
    both store the same computed value                                     a warning: SAME_VALUE
    one tests a flag and the other sets it (`instrument/benign.py`)        a warning: BENIGN
    they are in one warp, and one is volatile                              a warning: LOCK_STEP
    anything else                                                          an error
"""

from ....backends.cpu.support.subset.language import compiled
from ....ir.nodes import WARP_SIZE
from ..records import TIME_SHIFT, Kind, Mark, Problem
from .state import CheckerState, Site, has, rank_of, site_of

NO_RACE, IN_WARP = Problem.NONE, Problem.RACE_IN_WARP
IN_BLOCK, IN_GRID = Problem.RACE_IN_BLOCK, Problem.RACE_IN_GRID
EXPECTS_CHANGE = Mark.VOLATILE | Mark.PEEK
ANY_BENIGN = Mark.BENIGN | Mark.BENIGN_IN_BLOCK


@compiled
def leniency(marks: int) -> int:
    """A rough rank of how easily a read's races are forgiven. It is 0 for a read with no excuse."""
    return marks & (EXPECTS_CHANGE | ANY_BENIGN)


@compiled
def distance(state: CheckerState, older: int, newer: int) -> int:
    """How far apart the threads of two epochs are: `IN_WARP`, `IN_BLOCK` or `IN_GRID`, in rising order."""
    if older >> TIME_SHIFT < state.block_start:
        return IN_GRID
    return IN_WARP if rank_of(older) // WARP_SIZE == rank_of(newer) // WARP_SIZE else IN_BLOCK


@compiled
def is_atomic(site: Site) -> bool:
    """Whether it is an atomic, or a volatile access to a flag, which programs use as one."""
    return site.kind == Kind.ATOMIC or has(site, Mark.FLAG)


@compiled
def _tolerates(site: Site, other: Site) -> bool:
    """Whether the other access is atomic, and this one is ready for that."""
    return is_atomic(other) and (site.kind == Kind.ATOMIC or site.marks & EXPECTS_CHANGE != 0)


@compiled
def classify(state: CheckerState, older: int, newer: int, has_changed: bool) -> int:
    """The `Problem` that two unordered accesses make, or `NO_RACE`. This is the table above."""
    first, second = site_of(state, older), site_of(state, newer)
    marks_of_both, marks_of_either = first.marks & second.marks, first.marks | second.marks
    race = distance(state, older, newer)
    if _tolerates(first, second) or _tolerates(second, first):
        return race if race == IN_GRID and marks_of_either & Mark.BLOCK_ONLY else NO_RACE
    if first.kind == second.kind == Kind.WRITE and not has_changed:
        return NO_RACE if marks_of_both & Mark.CONSTANT else Problem.SAME_VALUE
    benign = Mark.BENIGN if race == IN_GRID else ANY_BENIGN
    if first.kind != second.kind and marks_of_both & benign:
        return Problem.BENIGN
    if race == IN_WARP and marks_of_either & Mark.VOLATILE:
        return Problem.LOCK_STEP
    return race
