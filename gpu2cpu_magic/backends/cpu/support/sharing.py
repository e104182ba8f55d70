"""Shares a launch's blocks out among its workers, by work stealing.

Blocks go in *grains*: `Manifest.block_grain` neighbours along x, or what is left at the end of a row. Each
worker has an equal *share* of the grains. It takes *chunks* from its own share, in increasing order, and then
helps with the others' shares. So from one launch to the next it runs much the same blocks, and finds their
data in its caches. A chunk is half of what is left of a share, within limits, so that there are few chunks
and yet all workers end together (guided self-scheduling; Polychronopoulos and Kuck, 1987).

The kernel's latest launch predicts how long a grain takes. There are three special cases:

- A launch that should be short starts on the calling thread, and calls in the pool only if it is not.
- Blocks that may wait for earlier ones are all one share, and go one by one.
- A cooperative launch has a thread for each block. A block's first thread waits at the grid's barrier between
  two ordinary barriers, so the passes need know nothing more, and the kernel is still vectorised.
"""

from ..layout import WORTH_SHARING, Code, Launch, Stop, Worker
from .intrinsics import address_of, atomic_add, atomic_load, atomic_max, compare_and_swap
from .pool import close_job, open_job, share
from .records import divide_up, is_running, kernel_of, scratch_of, the_launch, worker_of
from .subset.language import Words, call_address, compiled
from .system_calls import now, sched_yield

BRIEF = round(WORTH_SHARING * 1e9)  # In nanoseconds.
SMALLEST_CHUNKS_IN_BRIEF = 16
LARGEST_CHUNKS_IN_SHARE = 8
CHUNK_GROWTH = 4  # While the caller runs alone.


# ---- One worker's blocks


@compiled
def run_range(launch: Words, number: int, first: int, end: int) -> None:
    """Runs consecutive blocks as the worker with this number, one row of the grid at a time."""
    kernel, worker = kernel_of(launch), worker_of(launch, number)
    width, height = launch[Launch.GRID], launch[Launch.GRID + 1]
    while first < end and is_running(launch):
        if not worker[Worker.HAS_STARTED]:
            worker[Worker.HAS_STARTED] = True
            _call_hook(launch, kernel[Code.START_WORKER], number)
        row, x = divmod(first, width)
        z, y = divmod(row, height)
        count, scratch = min(width - x, end - first), scratch_of(launch, number)
        call_address(
            kernel[Code.RUN_BLOCKS], address_of(launch), address_of(worker), scratch, x, x + count, y, z
        )
        first += count


@compiled
def retire(launch: Words, number: int) -> None:
    """Ends a worker's part in the launch."""
    worker = worker_of(launch, number)
    if worker[Worker.HAS_STARTED]:
        worker[Worker.HAS_STARTED] = False
        _call_hook(launch, kernel_of(launch)[Code.FINISH_WORKER], number)


@compiled
def _call_hook(launch: Words, hook: int, number: int) -> None:
    if hook:
        call_address(
            hook, address_of(launch), address_of(worker_of(launch, number)), scratch_of(launch, number)
        )


# ---- Grains


@compiled
def count_grains(launch: Words) -> int:
    """A launch that is cut short, for an estimate of its time, may end within a row."""
    width, grain = launch[Launch.GRID], kernel_of(launch)[Code.BLOCK_GRAIN]
    rows, rest = divmod(launch[Launch.BLOCKS], width)
    return rows * divide_up(width, grain) + divide_up(rest, grain)


@compiled
def _first_block(launch: Words, position: int) -> int:
    """The first block of the grain at this position."""
    width, grain = launch[Launch.GRID], kernel_of(launch)[Code.BLOCK_GRAIN]
    row, column = divmod(position, divide_up(width, grain))
    return min(row * width + column * grain, launch[Launch.BLOCKS])


@compiled
def _run_grains(launch: Words, number: int, first: int, end: int) -> None:
    run_range(launch, number, _first_block(launch, first), _first_block(launch, end))


@compiled
def _learn_pace(launch: Words, grains: int, nanoseconds: int) -> None:
    if is_running(launch):
        kernel_of(launch)[Code.BRIEF_GRAINS] = grains * BRIEF // max(nanoseconds, 1)


# ---- An ordinary launch


@compiled
def run_shared(launch: Words, grains: int) -> None:
    """Runs the blocks, on as many of the launch's workers as come to help."""
    kernel, workers, done = kernel_of(launch), launch[Launch.WORKER_COUNT], 0
    if grains <= kernel[Code.BRIEF_GRAINS] and not kernel[Code.IS_ORDERED]:
        done = _run_while_brief(launch, grains)
    if done == grains:
        retire(launch, 0)
        return
    _deal(launch, done, grains)
    share(_work, address_of(launch), workers)
    busy = 0
    for number in range(workers):
        busy += worker_of(launch, number)[Worker.BUSY]
    _learn_pace(launch, grains - done, busy)


@compiled
def _run_while_brief(launch: Words, grains: int) -> int:
    """Runs ever larger chunks on this thread, until that has taken long. Gives how many grains it ran."""
    started, elapsed = now(), 0
    done, chunk = 0, 1
    while done < grains and elapsed < BRIEF:
        end = min(done + chunk, grains)
        _run_grains(launch, 0, done, end)
        done, chunk = end, chunk * CHUNK_GROWTH
        elapsed = now() - started
    _learn_pace(launch, done, elapsed)
    return done


@compiled
def _deal(launch: Words, first: int, end: int) -> None:
    """Gives each worker its share of these grains, and sets the limits of a chunk."""
    kernel, workers = kernel_of(launch), launch[Launch.WORKER_COUNT]
    if kernel[Code.IS_ORDERED]:
        size = end - first
        launch[Launch.SMALLEST_CHUNK] = launch[Launch.LARGEST_CHUNK] = 1
    else:
        size, brief = divide_up(end - first, workers), kernel[Code.BRIEF_GRAINS]
        launch[Launch.SMALLEST_CHUNK] = max(brief // SMALLEST_CHUNKS_IN_BRIEF, 1)
        launch[Launch.LARGEST_CHUNK] = max(divide_up(size, LARGEST_CHUNKS_IN_SHARE), brief)
    for number in range(workers):
        worker, following = worker_of(launch, number), first + min(size, end - first)
        worker[Worker.NEXT], worker[Worker.END], worker[Worker.BUSY] = first, following, 0
        first = following


@compiled
def _take_chunk(launch: Words, owner: Words) -> tuple[int, int]:
    """The start and the end of the next chunk of a worker's share. They are equal if none is left."""
    while True:
        first = atomic_load(owner, Worker.NEXT)
        left = owner[Worker.END] - first
        wanted = min(max(left // 2, launch[Launch.SMALLEST_CHUNK]), launch[Launch.LARGEST_CHUNK])
        end = first + min(wanted, left)
        if not left or compare_and_swap(owner, Worker.NEXT, first, end):
            return first, end


@compiled
def _work(launch: Words, number: int) -> None:
    """One worker's part: chunks of its own share, and then of each other's."""
    workers, started = launch[Launch.WORKER_COUNT], now()
    for step in range(workers):
        owner = worker_of(launch, (number + step) % workers)
        while is_running(launch):
            first, end = _take_chunk(launch, owner)
            if first == end:
                break
            _run_grains(launch, number, first, end)
            worker_of(launch, number)[Worker.BUSY] = now() - started
    retire(launch, number)


# ---- A cooperative launch


@compiled
def run_cooperatively(launch: Words) -> bool:
    """Runs each block on a thread of its own. Gives whether the system allowed so many."""
    blocks = launch[Launch.BLOCKS]
    has_enough = open_job(_run_resident, address_of(launch), blocks, True) == blocks
    if not has_enough:
        atomic_max(launch, Launch.STOP, Stop.FAULT)
    _run_resident(launch, 0)
    close_job()
    return has_enough


@compiled
def _run_resident(launch: Words, block: int) -> None:
    """Runs one block, and counts it out."""
    run_range(launch, block, block, block + 1)
    retire(launch, block)
    atomic_add(launch, Launch.RESIDENT, -1)


@compiled
def meet() -> bool:
    """The grid's barrier: waits until every block has called it as often. Gives true if one never will.

    Each arrival takes a ticket from one counter, and waits for that to reach the next multiple of the number
    of blocks.
    """
    launch = the_launch()
    blocks, ticket = launch[Launch.BLOCKS], atomic_add(launch, Launch.ARRIVED, 1)
    wanted = ticket - ticket % blocks + blocks
    while is_running(launch):
        # In this order, as a block that has passed the barrier may end at any time.
        resident = atomic_load(launch, Launch.RESIDENT)
        is_short = atomic_load(launch, Launch.ARRIVED) < wanted
        if not is_short or resident < blocks:
            return is_short
        sched_yield()
    return True
