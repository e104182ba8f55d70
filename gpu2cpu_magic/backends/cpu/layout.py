"""The records that generated code and the runtime share: their application binary interface.

Every record is an array of 8-byte words, and an enum below gives the position of each field. So Python, LLVM
IR, Numba and a whole program's C++ can all read them with no declarations of their own.

Generated code is given three addresses: the `Launch` record, its core's `Worker` record, and its core's
*scratch* memory, which holds the running block's shared memory. It knows its accesses and arrays only by
number. The `Manifest`, which stays in Python, turns those numbers back into lines and names.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from ...diagnostics import Span
from ...ir.nodes import Program

WORD = 8
CACHE_LINE = 64
PAGE = 4096
MOST_LANES = 32
MARGIN = 256 * (MOST_LANES + 1)  # Unused bytes at each end of scratch memory, which inactive lanes may touch.
MOST_PRINTED = 64  # Arguments of one printf.
MOST_PRINTED_BYTES = 8 << 20  # By one launch. A GPU keeps 1 MB unless it is asked for more.
MOST_ARGUMENT_WORDS = 8192
MOST_FAULTS = 1 << 24  # On one core. A loop that has run off its array ends here.
MOST_RESIDENT = 4096  # Blocks in a cooperative launch. The largest GPUs hold about as many.
DEEPEST_RECURSION = 1024
QUEUE_BYTES = 256 << 20  # For the launches that kernels have made, and that have not finished.
LAUNCH_SYMBOL = "gpu2cpu.launch"  # The name of the launch record, in the module that holds it.
WORTH_SHARING = 20e-6  # Seconds on one core. A shorter launch would gain less than waking the pool costs.


class Launch(IntEnum):
    """The record of the running launch. There is only one in the process, as launches take turns."""

    # `support/launching.py` fills in the first words.
    WORKERS = 0  # The address of the first core's `Worker`. Each next one is `WORKER_BYTES` on.
    WORKER_BYTES = 1
    SCRATCH = 2
    SCRATCH_BYTES = 3
    WORKER_COUNT = 4  # How many there is memory for. Some may never run a block.
    SCHEDULER = 5
    SMALLEST_CHUNK = 6  # These two are in grains; see `support/sharing.py`.
    LARGEST_CHUNK = 7
    # The next ones change as it runs, so they have a cache line to themselves.
    RESIDENT = 8  # How many blocks of a cooperative launch are still running.
    ARRIVED = 9  # How many times one of those has come to a grid's barrier.
    PRINTED_BYTES = 10  # Past `MOST_PRINTED_BYTES`, lines are dropped.
    OUTPUT = 11  # The address of what it printed, once it has ended with `Ending.OUTPUT`.
    OUTPUT_BYTES = 12
    NANOSECONDS = 13  # How long it took.
    QUEUE = 14  # The address of the first `Child`, once any kernel has needed one.
    QUEUED = 15  # The bytes of those that are in use. The caller clears it, for a kernel that launches.
    # The caller fills in the rest.
    STOP = 16
    TABLE = 17  # The address of the first `Entry`.
    TABLE_LENGTH = 18
    HIDDEN = 19  # Where the addresses that `cudaMalloc` gives start; see `routines.readable`.
    HIDDEN_BYTES = 20  # 0 for a launch from Python.
    OBSERVER = 21  # 0 unless the launch is checked or profiled.
    HEAP = 22  # The address of the device heap's first region. Its `HeapRecord` lies just before.
    HEAP_BYTES = 23  # Of all its regions. It is 0 until a kernel has used the heap.
    HEAP_REGION_BITS = 24  # The logarithm of one region's size.
    # From here on, the words depend only on the kernel, the launch's shape and its arguments.
    CODE = 25  # The address of the kernel's `Code`.
    IS_COOPERATIVE = 26
    SHARED_BYTES = 27
    BLOCKS = 28
    GRID = 29  # Three words, for x, y and z, as `BLOCK` is.
    BLOCK = 32
    # A word for each number, two for each pointer (address, size), then the address of each variable.
    ARGUMENTS = 35


class Code(IntEnum):
    """A kernel's machine code, and what a launch must know of its `Manifest`. A missing function is 0."""

    RUN_BLOCKS = 0  # `generate.py` describes this function and the next two.
    START_WORKER = 1
    FINISH_WORKER = 2
    SCHEDULER = 3
    GATHER_OUTPUT = 4
    WORKER_BYTES = 5
    SCRATCH_BYTES = 6  # Without dynamic shared memory.
    BLOCK_GRAIN = 7
    IS_ORDERED = 8  # Whether a block may wait for an earlier one.
    BRIEF_GRAINS = 9  # How many grains one core runs in `WORTH_SHARING`, going by the latest launch.
    FIRST_SITE = 10  # The number of its first site among those of all kernels: see `BlockTag`.
    TABLE_LENGTH = 11
    TABLE = 12  # From here on, an `Entry` for each `Reachable`, with offsets in place of addresses.


class Child(IntEnum):
    """A launch that a kernel has made: see `support/children.py`."""

    BYTES = 0  # Of the whole record.
    KERNEL = 1  # Its key in `Program.children`.
    ARGUMENT_WORDS = 2
    # These three are filled in once its parent's grid has ended.
    NEXT = 3  # The address of the record that is to run after it and its descendants, or 0.
    TOP = 4  # Where its parent's records end, in bytes from the queue's start.
    VERSION = 5
    # The rest are the operands of its `spawn`.
    GRID = 6
    BLOCK = 9
    SHARED_BYTES = 12
    IS_TAIL = 13
    ARGUMENTS = 14  # As in the launch record. After them come the structs that they point to.


class Version(IntEnum):
    """How one word names the code for a child: its kernel and, if its grid is large, its block's shape."""

    AXIS_BITS = 10
    HAS_BLOCK = 1 << 30
    KERNEL_SHIFT = 31


class Ending(IntEnum):
    """What a launch leaves for its caller to report. Each is one bit."""

    FAULTS = 1  # It was stopped, or a worker's record has a fault.
    OUTPUT = 2
    NO_MEMORY = 4  # For its workers, so it did not run.
    NO_THREADS = 8  # Not enough for a cooperative launch.


class Stop(IntEnum):
    """Why a launch should end early. Generated code polls `Launch.STOP` for this."""

    NO = 0
    FAULT = 1
    INTERRUPT = 2


class Worker(IntEnum):
    """The record of one core: which block it is running, and what has gone wrong on it."""

    BLOCK_INDEX = 0
    FAULT_COUNT = 3
    SINK = 4  # An access that is out of bounds goes here instead.
    NEXT = 5  # Its share of the grains, from the first that no core has taken; see `support/sharing.py`.
    END = 6
    BUSY = 7  # The nanoseconds for which it has run blocks.
    OFFSETS = 8  # These and `DATA` are the arguments of `routines.stray_lanes`, one for each lane.
    DATA = OFFSETS + MOST_LANES
    PRINTED = DATA + MOST_LANES  # For each argument, its bits and the room that a string has there.
    TEXT = PRINTED + 2 * MOST_PRINTED  # The address of the lines that it has printed.
    TEXT_BYTES = TEXT + 1
    TEXT_ROOM = TEXT + 2
    HAS_STARTED = TEXT + 3  # Whether it is between `Code.START_WORKER` and `Code.FINISH_WORKER`.
    FAULTS = TEXT + 4  # A `Fault` for each site.


class Fault(IntEnum):
    """How often a site went wrong on one core, and the details of the first time."""

    COUNT = 0
    BLOCK_INDEX = 1
    RANK = 4
    BASE = 5
    SIZE = 6
    TAG = 7
    OFFSET = 8
    WORDS = 9


class Culprit(IntEnum):
    """A fault names its thread by the rank, plus these marks. Adding 1 names the next lane's thread."""

    LANE_IS_A_BLOCK = 1 << 32  # In place of the rank there is `rank * MOST_LANES + lane`.
    AXES_ARE_SWAPPED = 1 << 33  # The rank counts along y first.


class Entry(IntEnum):
    """A row of the table of allocations, which is sorted by address.

    If `PITCH` is not 0, the row stands for many copies of `SIZE` bytes, such as one for each thread, which
    start every `PITCH` bytes from `START` to `END`. A `SIZE` of -1 is that of dynamic shared memory.
    """

    START = 0
    END = 1
    PITCH = 2
    SIZE = 3
    TAG = 4
    WORDS = 5


# The device heap: see `support/heap.py`.
SMALLEST_SLOT = 32
MOST_SIZE_CLASSES = 40
ARENAS = 16
SITE_NUMBER_BITS = 30


class Header(IntEnum):
    """What stands before each block of the heap. It is zeros in a slot that has never been used."""

    SIZE = 0  # Once the block has been freed: 0, or minus the offset of the next block in its queue.
    TAG = 1
    WORDS = 2


class BlockTag(IntEnum):
    """The flags in a block's tag. Under them are the numbers of the sites that freed it and allocated it."""

    IS_FREED = 1 << 2 * SITE_NUMBER_BITS
    IS_REUSED = IS_FREED << 1  # Its slot has held another block.
    IS_BLOCK = IS_FREED << 2  # No other tag is as large.


class Pool(IntEnum):
    """An arena's slots of one size class: a run of new ones, and a queue of freed ones."""

    NEXT = 0
    END = 1
    OLDEST = 2
    NEWEST = 3
    COUNT = 4
    WORDS = 5


class Arena(IntEnum):
    """One worker's part of the heap. Workers share one only if there are more than `ARENAS`."""

    LOCK = 0
    CREDIT = 1
    POOLS = 8  # A `Pool` for each size class.
    WORDS = POOLS + MOST_SIZE_CLASSES * Pool.WORDS


class HeapRecord(IntEnum):
    LIMIT = 0
    TAKEN = 8  # The cost of the live blocks, and the arenas' credit.
    USED = 16  # For each size class, the bytes of its region that have gone to pools.
    ARENAS = USED + MOST_SIZE_CLASSES


HEAP_RECORD_BYTES = WORD * (HeapRecord.ARENAS + ARENAS * Arena.WORDS)


class Thread(IntEnum):
    """A resumable thread, as its scheduler sees it."""

    STATE = 0
    ORDER = 1  # The pause at which it waits in the kernel's own code. Earlier ones have lower numbers.
    SITE = 2  # Where it is in the innermost function.
    OPERANDS = 3  # Of the barrier or warp operation at which it waits.
    ANSWER = 6  # That operation's result, which the scheduler fills in.
    INDEX = 7
    RANK = 10
    WORDS = 11


class State(IntEnum):
    """Why a resumable thread stopped. Most names are those of operations, and of kinds of `pause`."""

    DONE = 0
    BARRIER = 1
    SPIN = 2
    STEP = 3
    ACTIVE_MASK = 4
    WARP_BARRIER = 5  # From here on, the first operand names the lanes to wait for.
    BALLOT = 6
    SHUFFLE = 7


class ResumeStatus(IntEnum):
    """What a resumable function tells its caller."""

    FINISHED = 0
    PAUSED = 1
    STOPPED = 2  # The launch is over.


class Observer(IntEnum):
    """The record of the checker or the profile starts with two functions, which take the record first."""

    # From a thread, after it has done something: (site, rank, address, base, tag, value, has changed memory).
    ON_SITE = 0
    ON_EVENT = 1  # From the scheduler: an `Event`, and two words.


class Event(IntEnum):
    """What the scheduler tells an observer. Each comes with two words."""

    BLOCK = 0  # A block starts: the address of its table of `Thread`, and its length.
    GROUP = 1  # Lanes of a warp are about to run: the warp's first thread, and a bit for each.
    BARRIER = 2  # The block is about to pass a barrier: one of the threads that wait there, and how many do.
    ASTRAY = 3  # Two threads wait at different barriers.


Space = Literal["global", "shared", "local"]
SiteKind = Literal[
    "read", "write", "atomic", "allocate", "free",
    "trap", "assert", "barrier", "recursion", "note", "misaligned", "loop",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Site:
    """An operation that can report back. `text` is a trap's message, or a name.

    `observers/instrument` explains `marks` and the notes. A `loop` reports that a launch stopped in it, and
    an `allocate` that it gave null.
    """

    kind: SiteKind
    span: Span | None
    width: int = 0  # In bytes, for an access or for the elements of a new block.
    text: str | None = None
    unit: int = 0  # The bytes that a GPU moves at once, which the address must be a multiple of.
    marks: Sequence[str] = ()
    kernel: Program | None = field(default=None, repr=False, compare=False)  # As the front end made it.


@dataclass(frozen=True, slots=True)
class Named:
    """An allocation, as messages describe it. A pointer's *tag* is 1 + its position in `Manifest.named`.

    The tag is negative if the allocation is read-only, and 0 for a pointer into no allocation. A block of the
    heap has a `BlockTag` instead.
    """

    name: str
    element_size: int
    row_counts: tuple[int, ...] = ()  # Every dimension but the first.
    is_argument: bool = False
    is_dynamic: bool = False
    is_array: bool = True
    space: Space = "global"
    is_on_heap: bool = False


@dataclass(frozen=True, slots=True)
class Reachable:
    """Scratch memory that a pointer loaded from memory may point into. A `size` of -1 is the launch's."""

    offset: int
    copies: int
    pitch: int
    size: int
    tag: int


@dataclass(slots=True)
class Manifest:
    """What the runtime must know to launch a kernel's code."""

    scratch_bytes: int = 0  # Dynamic shared memory follows these.
    shared_end: int = 0  # The other shared variables come before this.
    variables: list[str] = field(default_factory=list)
    written: list[int] = field(default_factory=list)  # Positions of parameters.
    needs_table: bool = False  # Whether it may look an address up, in the table or in the heap.
    uses_heap: bool = False  # Whether it calls `malloc` or `free`.
    spawns: bool = False  # Whether it launches kernels.
    is_resumable: bool = False
    is_ordered: bool = False  # Whether a block may wait for an earlier one.
    is_cooperative: bool = False  # Whether it has a barrier across the grid.
    may_run_long: bool = False  # Whether one block may.
    prints: bool = False
    # `run_blocks` is given whole runs of this many blocks along x, but for what is left at the end of a row.
    block_grain: int = 1
    sites: list[Site] = field(default_factory=list)
    named: list[Named] = field(default_factory=list)  # The parameters come first.
    reachable: list[Reachable] = field(default_factory=list)
