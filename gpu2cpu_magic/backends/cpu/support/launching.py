"""A launch, from its record to its end. Python and a whole program's C++ both come through here.

The caller writes the kernel, the shape and the arguments into the launch record, and calls `run`. That
gives each *worker*, or thread that runs blocks, a record for its faults and scratch memory for its block's
shared and local variables. It then runs the blocks, and says what is left for the caller to report.
"""

from enum import IntEnum
from signal import SIGINT

from ..layout import MARGIN, PAGE, Code, Ending, Launch, Stop, Worker
from .intrinsics import address_of, atomic_max, c_function, global_record
from .records import divide_up, kernel_of, the_launch, worker_of
from .sharing import count_grains, retire, run_cooperatively, run_range, run_shared
from .subset.language import call_address, compiled
from .system_calls import map_pages, memset, munmap, now


class Kept(IntEnum):
    """What is known of the workers' memory, which is kept from one launch to the next."""

    RECORD_ROOM = 0  # In bytes, as the next two are.
    SCRATCH_ROOM = 1
    RECORDS_USED = 2  # Since they were last cleared.
    HAS_FAULTS = 3  # Whether they may still hold any.
    WORDS = 4


what_is_kept = global_record("gpu2cpu.kept", Kept.WORDS)


@compiled
def run(cores: int) -> int:
    """Runs a launch on at most so many cores, and gives its `Ending`."""
    launch, started = the_launch(), now()
    blocks, grains = launch[Launch.BLOCKS], count_grains(launch)
    is_cooperative, is_observed = launch[Launch.IS_COOPERATIVE], launch[Launch.OBSERVER]
    workers = 1 if is_observed else min(cores, grains)
    if is_cooperative:
        workers = blocks
    if not begin(workers):
        return Ending.NO_MEMORY

    ending = 0
    launch[Launch.RESIDENT], launch[Launch.ARRIVED] = blocks if is_cooperative else 0, 0
    if workers == 1 or is_observed:  # An observed kernel has a cooperative launch's blocks take turns.
        run_alone(0, blocks)
    elif not is_cooperative:
        run_shared(launch, grains)
    elif not run_cooperatively(launch):
        ending = Ending.NO_THREADS
    launch[Launch.RESIDENT] = 0
    launch[Launch.NANOSECONDS] = now() - started
    return ending | conclude()


@compiled
def begin(workers: int) -> bool:
    """Gives so many workers their memory, with no fault in their records. Gives whether there was room."""
    launch, kept = the_launch(), what_is_kept()
    kernel = kernel_of(launch)
    record_bytes = kernel[Code.WORKER_BYTES]
    dynamic_bytes = (
        launch[Launch.SHARED_BYTES] * kernel[Code.BLOCK_GRAIN]
    )  # For all the blocks that run at once.
    scratch_bytes = divide_up(kernel[Code.SCRATCH_BYTES] + dynamic_bytes + MARGIN, PAGE) * PAGE
    # With another pitch, what the records held would be in the wrong places.
    if kept[Kept.HAS_FAULTS] or launch[Launch.WORKER_BYTES] != record_bytes:
        memset(launch[Launch.WORKERS], 0, kept[Kept.RECORDS_USED])
        kept[Kept.RECORDS_USED] = 0
    if not _make_room(Launch.WORKERS, Kept.RECORD_ROOM, workers * record_bytes):
        return False
    if not _make_room(Launch.SCRATCH, Kept.SCRATCH_ROOM, workers * scratch_bytes):
        return False
    kept[Kept.RECORDS_USED] = max(kept[Kept.RECORDS_USED], workers * record_bytes)
    kept[Kept.HAS_FAULTS] = True
    launch[Launch.WORKER_COUNT], launch[Launch.SCHEDULER] = workers, kernel[Code.SCHEDULER]
    launch[Launch.WORKER_BYTES], launch[Launch.SCRATCH_BYTES] = record_bytes, scratch_bytes
    launch[Launch.PRINTED_BYTES] = 0
    return True


@compiled
def _make_room(pages: Launch, room: Kept, size: int) -> bool:
    """Replaces the pages that those two fields describe, if they are too few. Gives whether it could."""
    launch, kept = the_launch(), what_is_kept()
    if size > kept[room]:
        larger = map_pages(size)
        if not larger:
            return False
        if kept[room]:
            munmap(launch[pages], kept[room])
        launch[pages], kept[room] = larger, size
    return True


@compiled
def run_alone(first: int, end: int) -> None:
    """Runs these blocks on this thread. An observer calls it between `begin` and `conclude`."""
    run_range(the_launch(), 0, first, end)
    retire(the_launch(), 0)


@compiled
def conclude() -> int:
    """Gathers what the workers printed, and gives the launch's `Ending`."""
    launch = the_launch()
    faults = launch[Launch.STOP]
    for number in range(launch[Launch.WORKER_COUNT]):
        faults |= worker_of(launch, number)[Worker.FAULT_COUNT]
    what_is_kept()[Kept.HAS_FAULTS] = faults
    if kernel_of(launch)[Code.GATHER_OUTPUT]:
        call_address(kernel_of(launch)[Code.GATHER_OUTPUT], address_of(launch))
    return (Ending.FAULTS if faults else 0) | (Ending.OUTPUT if launch[Launch.PRINTED_BYTES] else 0)


# ---- Python's own handler of Ctrl-C only sets a flag for the interpreter, which is idle during a launch.

set_handler = c_function("PyOS_setsig")


@compiled
def _interrupt(signal: int) -> None:
    atomic_max(the_launch(), Launch.STOP, Stop.INTERRUPT)


@compiled
def interruptibly(function: int, first: int, second: int) -> int:
    """Calls a routine of at most two arguments, during which Ctrl-C stops the launch."""
    usual = set_handler(SIGINT, _interrupt)
    result = call_address(function, first, second)
    set_handler(SIGINT, usual)
    return result
