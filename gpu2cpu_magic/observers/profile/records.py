"""What the profile's two halves agree on: Python sets these records up, and `native.py` fills them in."""

from enum import IntEnum

from ...ir.nodes import MOST_THREADS, WARP_SIZE
from ..records import OBSERVER_FIELDS, record

SECTOR, BANKS, BANK_BYTES, ALIGNMENT = 32, 32, 4, 256
MOST_STEPS = 2048  # Of each warp of the first block.


class TallyKind(IntEnum):
    """What a site counts: an access, or a note. `LINE` is for a part of a line that is no statement."""

    READ = 0
    WRITE = 1
    ATOMIC = 2
    BRANCH = 3
    LINE = 4
    STATEMENT = 5
    OTHER = 6


class MemorySpace(IntEnum):
    """Where an address would be on a GPU."""

    GLOBAL = 0
    SHARED = 1
    CONSTANT = 2
    OWN = 3  # A thread's variables and the kernel's parameters, which are not counted.


# For a site and a space. The `cost` of a branch is 1 if it diverged.
TALLY = record(
    "kind unit requests lanes cost ideal",
    "worst_cost worst_ideal worst_lanes worst_together worst_warp worst_block",
    worst_addresses=WARP_SIZE,
)

# Memory from `start` on. A GPU's allocation would start `skew` bytes earlier.
REGION = record("start skew space")

# These lanes of a warp ran a statement, when so many barriers had been passed.
STEP = record("barriers site lanes")

# One operation of one warp, as its lanes report it one by one.
REQUEST = record(
    "site warp taken cost ideal together", lanes=len(MemorySpace), addresses=WARP_SIZE, in_bank=BANKS
)

PROFILER_STATE = record(
    OBSERVER_FIELDS,
    "request tallies regions region_count steps block barriers work most_work",
    step_counts=MOST_THREADS // WARP_SIZE,
)
