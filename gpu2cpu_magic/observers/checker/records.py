"""What the checker's two halves agree on: Python sets these records up, and `native/` works on them.

An *epoch* says who did what and when, in one word. The name is FastTrack's, for a time and a thread; ours
also has the site, so that a report can point at the source. A thread's *rank* is its number in its block.
The block is not stored, as the time tells it. Time starts at 1, so 0 can stand for no epoch at all.

     62                       28 27          10 9       0
    |           time            |     site     |  rank   |

A *shadow value* says why a value of the kernel's cannot be trusted, and is 0 if it can. It has the site and
the rank of the thread where that began. Where two meet, the greater one is followed.

    | 1 | an offset, or a lane  |     site     |  rank   |   nothing wrote the value: `native/definedness.py`
    | 0 |      a priority       |     site     |  rank   |   undefined arithmetic: `native/arithmetic.py`
"""

from enum import IntEnum

from ...ir.nodes import MOST_THREADS, WARP_SIZE
from ..records import OBSERVER_FIELDS, record

RANK_BITS, SITE_BITS, OFFSET_BITS = 10, 18, 34
TIME_SHIFT = RANK_BITS + SITE_BITS
SITE_AND_RANK = (1 << TIME_SHIFT) - 1
UNWRITTEN_BIT = 1 << 62
MOST_FINDINGS = 1 << 12
RADIX_BITS = 12  # Of a page of shadow memory, and of each level of the page table.
UNWRITTEN, WRITTEN, SHADOWED, EXPIRED = range(4)  # A byte's validity: see `native/definedness.py`.
FOR_WRITES, FOR_READS = 0, 1  # A warp has two sets of clocks: see `native/happens_before.py`.


class Kind(IntEnum):
    """What a site does: an access, a call of the heap's, or a note that `instrument/__init__.py` lists."""

    READ = 0
    WRITE = 1
    ATOMIC = 2
    FENCE = 3
    FRESH = 4
    ORIGIN = 5
    USE = 6
    RETURN = 7
    ROUNDS = 8
    SUBSCRIPT = 9
    ARITHMETIC = 10
    EXPIRED = 11
    NEXT_ROW = 12
    ALLOCATE = 13
    FREE = 14
    ACQUIRE = 15
    COMMIT = 16
    WAIT_PRIOR = 17
    JOIN_PHASE = 18
    PHASE_ENDED = 19
    OTHER = 20


class Mark(IntEnum):
    """What the compiler knows of a site, as a bit for each mark. The passes of `instrument/` give them."""

    VOLATILE = 1 << 0
    COPY = 1 << 1  # One part of copying a struct, or of `memcpy`.
    FIRST = 1 << 2  # The first part of a struct.
    LAST = 1 << 3
    TRUSTED = 1 << 4  # The compiler made it for its own ends, so it cannot be the user's mistake.
    BLOCK_ONLY = 1 << 5  # An atomic or a fence whose name ends in `_block`.
    FLAG = 1 << 6  # A volatile access to a flag, which is meant to change while other threads look at it.
    PEEK = 1 << 7  # A plain read that only prepares an atomic, as before `atomicCAS`.
    RESULT_USED = 1 << 8  # An atomic whose thread learns what was there.
    CONSTANT = 1 << 9  # A store of a constant.
    UNSHARED = 1 << 10  # In memory that no thread writes, or that is the thread's own. It cannot race.
    WAITS = 1 << 11  # In a loop that does nothing that could end it.
    EXCHANGE = 1 << 12
    COMPARE_EXCHANGE = 1 << 13
    COUNTED = 1 << 14  # A barrier that threads could come to in different iterations.
    RESULT_TESTED = 1 << 15  # An atomic whose result is tested by == or !=, or waited on, as a lock's is.
    INDIRECT = 1 << 16  # Through a pointer that may have come from another thread.
    PASSED_ON = 1 << 17  # A value that is passed to a recursive function, or returned from one.
    BENIGN = 1 << 18  # Tests or sets a flag, as in `if (!seen[v]) seen[v] = 1`.
    BENIGN_IN_BLOCK = 1 << 19  # The same, but harmless only between the threads of one block.
    ASYNCHRONOUS = 1 << 20  # A store of an asynchronous copy.
    SCOPED = 1 << 21  # An access of a `cuda::atomic`, which acquires nothing without a fence.


class Problem(IntEnum):
    """What a finding is of. Races come first, from the mildest to the worst."""

    NONE = 0
    SAME_VALUE = 1
    BENIGN = 2
    LOCK_STEP = 3
    RACE_IN_WARP = 4
    RACE_IN_BLOCK = 5
    RACE_IN_GRID = 6
    UNWRITTEN_READ = 7
    UNWRITTEN_USED = 8
    NOT_IN_MASK = 9
    LANE_MISSING = 10
    OTHER_BARRIER = 11
    OTHER_ITERATION = 12
    MISSED_BARRIER = 13
    STUCK = 14
    PAST_ROW = 15
    MILD_ARITHMETIC = 16
    GRAVE_ARITHMETIC = 17
    FOREIGN_LOCAL = 18
    EXPIRED_LOCAL = 19
    LOCAL_ATOMIC = 20
    EXTERN_OVERLAP = 21
    ROW_WANTED = 22
    ROW_UNWANTED = 23
    BEFORE_WAIT = 24


class Flight(IntEnum):
    """How far an asynchronous copy had got, when its destination was used too soon."""

    UNCOMMITTED = 0
    COMMITTED = 1
    IN_PHASE = 2  # Of a barrier.


class Growing(IntEnum):
    """The parts of the checker's memory that grow during a launch."""

    SHADOW_MEMORY = 0
    FENCE_NODES = 1
    TURN_STARTS = 2


# `base` and `tag` are those of the allocation that the site last reached, and `has_moved` if there were more.
SITE = record("kind width marks extern_name base tag has_moved operands")

# Where the threads' copies of a local variable are, in scratch memory.
LOCAL_ARRAY = record("offset copies pitch")

# How often a problem was found at a pair of sites, and the details of the first time.
FINDING = record("problem count epoch other address base tag other_base other_tag left right")

# Neighbouring bytes that one kind of access has touched. See `native/footprint.py`.
TOUCHED_RANGE = record("kind start end site previous")

# A fence, or else (with a rank of -1) only the union of `left` and `right`. See `native/fences.py`.
FENCE_NODE = record("left right reached_from rank time block_start barrier synced_at synced_with block_only")

# One thread's asynchronous copies between two commits. See `native/async_copies.py`.
BATCH = record("group has_landed waited_at barrier parity earlier next_joined next_spare")

CHECKER_STATE = record(
    OBSERVER_FIELDS,
    "sites local_arrays local_array_count has_extern_names",  # The kernel.
    "findings finding_count is_stopped",
    "threads thread_count scratch",  # The running block.
    "time grid_barrier first_start block_start barrier turns turn_starts most_turns",  # `happens_before.py`
    "nodes node_count most_nodes first_node searched_from searched_to",  # `fences.py`
    "page_table free limit is_full enlarge",  # `shadow_memory.py`, and what it is allocated from.
    "validity all_validity heap heap_bytes heap_validity copy_shadow",  # `definedness.py`
    "keeps_footprint last_range range_count",  # `footprint.py`
    "idle_spins",  # `divergence.py`
    "first_batch last_batch_taken joined_batches",  # `async_copies.py`
    newest_batch=MOST_THREADS,
    commits=MOST_THREADS,
    returned=MOST_THREADS,  # The epoch of each thread's `return`.
    missed_in=MOST_THREADS,  # The start of the last block in which a barrier did without it.
    iteration=MOST_THREADS,  # Stands for the iterations in which it came to its barrier.
    acquired=MOST_THREADS,  # Its three sets of fences.
    releasable=MOST_THREADS,
    observed=MOST_THREADS,
    synced_at=MOST_THREADS,  # The time and the mask of its last `__syncwarp` with only part of its warp.
    synced_with=MOST_THREADS,
    joined=WARP_SIZE,  # Room for working out one vector clock.
    warp_clocks=(2, MOST_THREADS // WARP_SIZE),
    lane_clocks=(2, MOST_THREADS, WARP_SIZE),
)
