"""What the checker's two halves agree on. Every field is an 8-byte word, or an array of them."""

from enum import IntEnum
from typing import Any

import numpy as np

from ...ir.nodes import MOST_THREADS, WARP_SIZE

# A *stamp* says who did what and when, in one word: the time, the site and the thread's rank, from the top.
# A doubt has the same form, with an offset or a lane in place of the time.
RANK_BITS, SITE_BITS = 10, 18
TIME_SHIFT = RANK_BITS + SITE_BITS
DOUBT, OFFSET_BITS = 1 << 62, 34
MOST_FINDINGS = 1 << 12
RADIX_BITS = 12  # Of a page, and of each level of the tree of pages.


class Kind(IntEnum):
    """What a site does. The names are those of `layout.SiteKind`, and of notes."""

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
    OTHER = 13


class Mark(IntEnum):
    """A bit for each of a site's marks that the checker heeds. `passes/observed` explains them."""

    VOLATILE = 1 << 0
    COPY = 1 << 1
    FIRST = 1 << 2
    LAST = 1 << 3
    TRUSTED = 1 << 4
    BLOCK_ONLY = 1 << 5
    SIGNAL = 1 << 6
    PEEK = 1 << 7
    ANSWERED = 1 << 8
    CONSTANT = 1 << 9
    UNSHARED = 1 << 10
    WAITS = 1 << 11
    EXCHANGE = 1 << 12
    COMPARE_EXCHANGE = 1 << 13
    COUNTED = 1 << 14
    COMPARED = 1 << 15
    INDIRECT = 1 << 16
    PASSED_ON = 1 << 17
    BENIGN = 1 << 18
    BENIGN_IN_BLOCK = 1 << 19


class Found(IntEnum):
    NOTHING = 0
    SAME_VALUE = 1  # Races, from the mildest.
    BENIGN = 2
    LOCK_STEP = 3
    RACE_IN_WARP = 4
    RACE_IN_BLOCK = 5
    RACE_IN_GRID = 6
    UNSET_READ = 7
    DOUBT_USED = 8
    NOT_IN_MASK = 9
    LANE_MISSING = 10
    ASTRAY = 11
    OTHER_ROUND = 12
    ABSENT = 13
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


class Store(IntEnum):
    """The parts of the checker's memory that grow during a launch."""

    SHADOWS = 0
    NODES = 1
    BLOCK_STARTS = 2


def record(*fields: str | tuple[Any, ...]) -> np.dtype[Any]:
    """A field is a name, or a name and an array's sizes."""
    return np.dtype(
        [(each, np.int64) if isinstance(each, str) else (each[0], np.int64, each[1:]) for each in fields],
        align=True,
    )


# `base` and `tag` are those of the allocation that the site last reached.
SITE = record("kind", "width", "marks", "extern_name", "base", "tag", "has_moved", "operands")

# Where the threads' copies of a local variable are, in scratch memory.
LOCAL_ARRAY = record("offset", "copies", "pitch")

# How often something was found at a pair of sites, and the details of the first time.
FINDING = record(
    "kind", "count", "stamp", "other", "address", "base", "tag", "other_base", "other_tag", "left", "right"
)

# Neighbouring bytes that one kind of access has touched. See `native/footprint.py`.
TOUCHED_RANGE = record("kind", "start", "end", "site", "previous")

NOTES = record(
    *("on_site", "on_event", "launch", "sites", "findings", "finding_count", "threads", "thread_count"),
    *("is_stopped", "keeps_footprint", "last_range", "range_count"),
    *(
        "pages",
        "free",
        "limit",
        "is_full",
        "enlarge",
    ),  # The shadows, and the memory that they are taken from.
    *("scratch", "scratch_bytes", "shared_end", "dynamic_start", "states", "idle", "parts_doubt"),
    *("all_states", "local_arrays", "local_array_count", "has_extern_names"),
    *("grid_barrier", "first_start"),  # When the grid last met, and when the block's memory was new.
    *("time", "block_start", "barrier", "blocks", "block_starts", "most_blocks"),
    *("nodes", "node_count", "most_nodes", "first_node", "searched_from", "searched_to"),
    ("returned", MOST_THREADS),  # The stamp of each thread's `return`.
    ("missed_in", MOST_THREADS),  # The start of the last block in which a barrier did without it.
    ("rounds", MOST_THREADS),
    ("known", MOST_THREADS),
    ("fenced", MOST_THREADS),
    ("synced_at", MOST_THREADS),
    ("synced_with", MOST_THREADS),
    ("joined", WARP_SIZE),
    ("warp_clocks", 2, MOST_THREADS // WARP_SIZE),
    ("lane_clocks", 2, MOST_THREADS, WARP_SIZE),
)

# A fence, or else (with a rank of -1) only the union of its two parents. See `native/fences.py`.
NODE = record(
    *("left", "right", "time", "block_start", "seen_from"),
    *("rank", "barrier", "synced_at", "synced_with", "is_block_only"),
)
