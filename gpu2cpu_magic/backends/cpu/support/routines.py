"""The native routines that all kernels share: sharing out the blocks, and the slow paths of guards.

They are written in LLVM IR, so that a launch needs neither a C compiler nor Numba. Each function marked
`@_routine` writes the routine of its name: `work` writes `gpu2cpu.work`. Its docstring describes that
routine. It is given a builder, the launch record and the routine's arguments, and returns its result.
"""

import time
from collections.abc import Callable
from signal import SIGINT

from llvmlite import ir

from ..layout import (
    CACHE_LINE,
    LANE_IS_A_BLOCK,
    MOST_ARGUMENT_WORDS,
    MOST_FAULTS,
    MOST_LANES,
    WORD,
    Entry,
    Fault,
    Launch,
    Stop,
    Worker,
)
from ..llvm.builder import BIT, BYTES, INT, LONG, VOID, CodeBuilder, Values, define, lanes_in

FOUND = ir.LiteralStructType([LONG] * 3)
STRAY = (BYTES, *[LONG] * 7)  # worker, site, rank, base, size, tag, width (negative to write), alignment

_ROUTINES: list[tuple[Callable[..., ir.Value | None], ir.Type, tuple[ir.Type, ...]]] = []


def _routine(result: ir.Type, *parameters: ir.Type) -> Callable[[Callable[..., ir.Value | None]], None]:
    """Registers the writer of a routine with this signature."""
    return lambda write: _ROUTINES.append((write, result, parameters))


def support_module() -> ir.Module:
    """The module that holds every routine, and the process's one launch record."""
    module = ir.Module()
    words = ir.ArrayType(LONG, Launch.ARGUMENTS + MOST_ARGUMENT_WORDS)
    launch = ir.GlobalVariable(module, words, "gpu2cpu.launch")
    launch.initializer, launch.align = words(None), CACHE_LINE
    ir.GlobalVariable(module, LONG, "gpu2cpu.python_handler").initializer = LONG(-1)
    for write, result, parameters in _ROUTINES:
        code = define(module, f"gpu2cpu.{write.__name__}", result, *parameters)
        value = write(code, code.bitcast(launch, BYTES), *code.function.args)
        if value is None:
            code.ret_void()
        else:
            code.ret(value)
    return module


def readable(code: CodeBuilder, launch: ir.Value, addresses: ir.Value) -> ir.Value:
    """Where the bytes of these addresses really are.

    `cudaMalloc` gives addresses that nobody can read, so that the host fails on them as it does beside a GPU.
    Their bytes are `HIDDEN_BYTES` further on. A number or a stored pointer always has the hidden form.
    """
    start, size = _hidden_range(code, launch, addresses)
    is_hidden = code.below(code.sub(addresses, start), size)
    return code.select(is_hidden, code.add(addresses, size), addresses)


def published(code: CodeBuilder, launch: ir.Value, addresses: ir.Value) -> ir.Value:
    """The addresses as the program knows them: the inverse of `readable`."""
    start, size = _hidden_range(code, launch, addresses)
    hidden = code.sub(addresses, size)
    return code.select(code.below(code.sub(hidden, start), size), hidden, addresses)


def _hidden_range(code: CodeBuilder, launch: ir.Value, model: ir.Value) -> list[ir.Value]:
    words = (Launch.HIDDEN, Launch.HIDDEN_BYTES)
    return [code.splat(code.read(launch, word), lanes_in(model)) for word in words]


def find_allocation(code: CodeBuilder, address: ir.Value) -> list[ir.Value]:
    """Calls the routine `find`, and gives the base, the size and the tag."""
    found = code.call_named("gpu2cpu.find", FOUND, [address], "readnone nounwind")
    return [code.extract_value(found, position) for position in range(3)]


def _call(code: CodeBuilder, name: str, *arguments: ir.Value) -> ir.Value:
    return code.call(code.module.globals[f"gpu2cpu.{name}"], arguments)


def _row(code: CodeBuilder, table: ir.Value, index: ir.Value, words: int) -> ir.Value:
    return code.at(table, code.mul(index, LONG(int(words) * WORD)))


def _increment(code: CodeBuilder, record: ir.Value, word: int) -> ir.Value:
    count = code.add(code.read(record, word), LONG(1))
    code.write(record, word, count)
    return count


def _stop(code: CodeBuilder, launch: ir.Value, reason: Stop) -> None:
    code.atomic_rmw("max", code.word_at(launch, Launch.STOP), LONG(reason.value), "monotonic")


@_routine(LONG)
def clock(code: CodeBuilder, _: ir.Value) -> ir.Value:
    """The time in nanoseconds."""
    now = code.variable(ir.ArrayType(LONG, 2)(None))
    code.call_named("clock_gettime", INT, [INT(time.CLOCK_MONOTONIC), code.bitcast(now, BYTES)])
    return code.add(code.mul(code.read(now, 0), LONG(10**9)), code.read(now, 1))


def _of_worker(
    code: CodeBuilder, launch: ir.Value, index: ir.Value, start: Launch, pitch: Launch
) -> ir.Value:
    """The record, or the scratch memory, of the worker with this number."""
    return code.at(code.read(launch, start), code.mul(index, code.read(launch, pitch)))


@_routine(VOID, LONG, LONG, LONG)
def run_chunk(code: CodeBuilder, launch: ir.Value, index: ir.Value, first: ir.Value, end: ir.Value) -> None:
    """Runs consecutive blocks as a worker, one row of the grid at a time."""
    worker = _of_worker(code, launch, index, Launch.WORKERS, Launch.WORKER_BYTES)
    scratch = _of_worker(code, launch, index, Launch.SCRATCH, Launch.SCRATCH_BYTES)
    width, height = code.read(launch, Launch.GRID), code.read(launch, Launch.GRID + 1)
    block = code.variable(first)
    with code.loop_while(lambda: code.and_(code.below(code.load(block), end), _is_running(code, launch))):
        row, x = code.udiv(code.load(block), width), code.urem(code.load(block), width)
        count = code.smaller(code.sub(width, x), code.sub(end, code.load(block)))
        numbers = x, code.add(x, count), code.urem(row, height), code.udiv(row, height)
        span = [code.trunc(number, INT) for number in numbers]
        code.call_address(code.read(launch, Launch.CODE), VOID, [launch, worker, scratch, *span])
        code.store(code.add(code.load(block), count), block)


def _is_running(code: CodeBuilder, launch: ir.Value) -> ir.Value:
    return code.is_zero(code.volatile(code.word_at(launch, Launch.STOP)))


@_routine(LONG, LONG)
def work(code: CodeBuilder, launch: ir.Value, index: ir.Value) -> ir.Value:
    """One core's part in a launch. Gives 1 if `Launch.PATIENCE` ran out, and 0 if no block is
    left.

    This is a simple form of work stealing. A core takes chunks from its own share of the blocks, in
    increasing order, and then helps with the other shares. So from one launch to the next it runs much the
    same blocks, and finds their data in its caches.
    """
    blocks, chunk, shares = (code.read(launch, word) for word in (Launch.BLOCKS, Launch.CHUNK, Launch.SHARES))
    size = code.add(code.udiv(code.sub(blocks, LONG(1)), shares), LONG(1))
    patience, started = code.read(launch, Launch.PATIENCE), _call(code, "clock")
    finished = code.variable(LONG(0))  # How many shares it has found to be used up.
    with code.loop_while(
        lambda: code.and_(code.below(code.load(finished), shares), _is_running(code, launch))
    ):
        share = code.urem(code.add(index, code.load(finished)), shares)
        owner = _of_worker(code, launch, share, Launch.WORKERS, Launch.WORKER_BYTES)
        taken = code.atomic_rmw("add", code.word_at(owner, Worker.TAKEN), chunk, "monotonic")
        start = code.mul(share, size)
        first, end = code.add(start, taken), code.smaller(code.add(start, size), blocks)
        following = code.add(first, chunk)
        _call(code, "run_chunk", index, first, code.smaller(following, end))
        is_used_up = code.icmp_unsigned(">=", following, end)
        code.store(code.add(code.load(finished), code.zext(is_used_up, LONG)), finished)
        with code.if_then(code.and_(code.nonzero(patience), code.below(following, blocks))):
            waited = code.sub(_call(code, "clock"), started)
            with code.if_then(code.icmp_signed(">", waited, patience)):
                code.ret(LONG(1))
    return LONG(0)


def _add(code: CodeBuilder, launch: ir.Value, word: Launch, amount: int) -> ir.Value:
    return code.atomic_rmw("add", code.word_at(launch, word), LONG(amount), "seq_cst")


@_routine(LONG, LONG)
def run_resident(code: CodeBuilder, launch: ir.Value, block: ir.Value) -> ir.Value:
    """Runs one block of a cooperative launch, and counts it out."""
    _call(code, "run_chunk", block, block, code.add(block, LONG(1)))
    return _add(code, launch, Launch.RESIDENT, -1)


@_routine(LONG)
def run_grid(code: CodeBuilder, launch: ir.Value) -> ir.Value:
    """Runs a cooperative launch, with a system thread for each block. Gives 1 if threads ran out."""
    blocks, started = code.read(launch, Launch.BLOCKS), code.variable(LONG(1))
    code.write(launch, Launch.RESIDENT, blocks)
    code.write(launch, Launch.ARRIVED, LONG(0))

    def worker(block: ir.Value) -> ir.Value:
        return _of_worker(code, launch, block, Launch.WORKERS, Launch.WORKER_BYTES)

    def start(block: ir.Value) -> ir.Value:
        thread = code.at(worker(block), Worker.THREAD * WORD)
        body = code.module.globals["gpu2cpu.run_resident"]
        return code.is_zero(code.call_named("pthread_create", INT, [thread, LONG(0), body, block]))

    def starts_another() -> ir.Value:
        block = code.load(started)
        is_wanted = code.below(block, blocks)
        return code.either(is_wanted, lambda: [start(block)], lambda: [BIT(0)], likely=True)[0]

    with code.loop_while(starts_another):
        code.store(code.add(code.load(started), LONG(1)), started)
    has_failed = code.below(code.load(started), blocks)
    with code.if_then(has_failed):
        _stop(code, launch, Stop.FAULT)
    _call(code, "run_resident", LONG(0))
    threads = code.load(started)
    with code.if_then(code.icmp_unsigned(">", threads, LONG(1))), code.for_range(LONG(1), threads) as block:
        code.call_named("pthread_join", INT, [code.read(worker(block), Worker.THREAD), LONG(0)])
    code.write(launch, Launch.RESIDENT, LONG(0))
    return code.zext(has_failed, LONG)


@_routine(LONG)
def meet(code: CodeBuilder, launch: ir.Value) -> ir.Value:
    """The grid's barrier: waits until every block has called it as often. Gives 1 if one never will.

    Each arrival takes a ticket from one counter, and waits for that to reach the next multiple of the number
    of blocks.
    """
    blocks, ticket = code.read(launch, Launch.BLOCKS), _add(code, launch, Launch.ARRIVED, 1)
    wanted = code.add(code.sub(ticket, code.urem(ticket, blocks)), blocks)
    with code.loop_while(lambda: _is_running(code, launch)):
        # In this order, as a block that has passed the barrier may end at any time.
        resident, arrived = (
            code.load_atomic(code.word_at(launch, word), "seq_cst", WORD)
            for word in (Launch.RESIDENT, Launch.ARRIVED)
        )
        is_short = code.below(arrived, wanted)
        with code.if_then(code.or_(code.not_(is_short), code.below(resident, blocks))):
            code.ret(code.zext(is_short, LONG))
        code.call_named("sched_yield", INT, [])
    return LONG(1)


@_routine(VOID, BYTES, *[LONG] * 6)
def notice(code: CodeBuilder, _: ir.Value, worker: ir.Value, site: ir.Value, *details: ir.Value) -> None:
    """Counts a site's report. Its details are the rank, base, size, tag and offset.

    Those of the lowest block are kept, so that a message does not depend on the order in which blocks ran.
    """
    record = _row(code, code.at(worker, Worker.FAULTS * WORD), site, Fault.WORDS)
    index = [code.read(worker, Worker.BLOCK_INDEX + axis) for axis in range(3)]
    culprit, *others = details
    is_a_block = code.icmp_unsigned(">=", culprit, LONG(LANE_IS_A_BLOCK))
    place = code.select(
        is_a_block, code.sub(culprit, LONG(LANE_IS_A_BLOCK)), code.mul(culprit, LONG(MOST_LANES))
    )
    index[0] = code.add(index[0], code.urem(place, LONG(MOST_LANES)))
    details = code.udiv(place, LONG(MOST_LANES)), *others

    is_lower = BIT(0)
    for axis, here in enumerate(index):
        kept = code.read(record, Fault.BLOCK_INDEX + axis)
        is_lower = code.select(code.equal(here, kept), is_lower, code.below(here, kept))
    is_first = code.equal(_increment(code, record, Fault.COUNT), LONG(1))
    with code.if_then(code.or_(is_first, is_lower)):
        for word, value in enumerate([*index, *details], Fault.BLOCK_INDEX):
            code.write(record, word, value)
    count = code.read(worker, Worker.FAULT_COUNT)
    code.write(worker, Worker.FAULT_COUNT, code.elementwise("umax", count, LONG(1)))


@_routine(VOID, BYTES, *[LONG] * 6)
def fault(code: CodeBuilder, launch: ir.Value, worker: ir.Value, *site_and_details: ir.Value) -> None:
    """A report that counts towards the limit at which the launch stops."""
    count = _increment(code, worker, Worker.FAULT_COUNT)
    with code.if_then(code.icmp_unsigned(">=", count, LONG(MOST_FAULTS))):
        _stop(code, launch, Stop.FAULT)
    _call(code, "notice", worker, *site_and_details)


@_routine(VOID, BYTES, LONG, LONG)
def fail(code: CodeBuilder, launch: ir.Value, *worker_site_and_rank: ir.Value) -> None:
    """A fault that ends the launch."""
    _call(code, "fault", *worker_site_and_rank, *[LONG(0)] * 4)
    _stop(code, launch, Stop.FAULT)


@_routine(FOUND, LONG)
def find(code: CodeBuilder, launch: ir.Value, address: ir.Value) -> ir.Value:
    """The base, size and tag of the allocation that an address is in or just past, or else zeros.

    This is a binary search of the sorted table, like the object table of Jones and Kelly's bounds checker.
    """
    table = code.read(launch, Launch.TABLE)
    low, high = code.variable(LONG(0)), code.variable(LONG(0))
    code.store(code.sub(code.read(launch, Launch.TABLE_LENGTH), LONG(1)), high)
    # The table starts with an empty row for address 0.
    with code.loop_while(lambda: code.icmp_signed("<", code.load(low), code.load(high))):
        middle = code.lshr(code.add(code.add(code.load(low), code.load(high)), LONG(1)), LONG(1))
        is_before = code.below(address, code.read(_row(code, table, middle, Entry.WORDS), Entry.START))
        code.store(code.select(is_before, code.load(low), middle), low)
        code.store(code.select(is_before, code.sub(middle, LONG(1)), code.load(high)), high)
    entry = _row(code, table, code.load(low), Entry.WORDS)
    start, end, pitch, size, tag = (code.read(entry, word) for word in range(Entry.WORDS))

    def start_of_copy() -> Values:
        return [code.sub(address, code.urem(code.sub(address, start), pitch))]

    (base,) = code.either(code.nonzero(pitch), start_of_copy, lambda: [start])
    found = FOUND(None)
    for position, part in enumerate((base, size, tag)):
        found = code.insert_value(found, part, position)
    return code.select(code.icmp_unsigned("<=", address, end), found, FOUND(None))


@_routine(LONG, *STRAY, LONG)
def stray(
    code: CodeBuilder, launch: ir.Value, worker: ir.Value, site: ir.Value, rank: ir.Value, *access: ir.Value
) -> ir.Value:
    """The slow path of one thread's access. Gives the address to use.

    That is the real address if the access is allowed after all. If not, the fault is reported, and the
    address is that of the worker's sink, which holds 0.
    """
    base, size, tag, signed_width, alignment, offset = access
    address = readable(code, launch, code.add(base, offset))

    def whole_allocation() -> Values:
        """The allocation that a whole program's argument is in, or (if its size is 0) beside."""
        start, length, rights = find_allocation(code, code.select(code.nonzero(size), base, address))
        is_inside = code.below(code.sub(address, start), length)
        return [code.select(is_inside, *pair) for pair in ((start, base), (length, size), (rights, tag))]

    def as_given() -> Values:
        is_program = code.nonzero(code.read(launch, Launch.HIDDEN_BYTES))
        return code.either(is_program, whole_allocation, lambda: access[:3])

    # A pointer may have been outside its array when it was loaded, and have come back since.
    has_table = code.nonzero(code.read(launch, Launch.TABLE_LENGTH))
    is_lost = code.and_(has_table, code.is_zero(tag))
    base, size, tag = code.either(is_lost, lambda: find_allocation(code, address), as_given)
    offset, width = code.sub(address, base), code.elementwise("abs", signed_width, BIT(0))
    is_inside = code.below(offset, code.elementwise("usub.sat", size, code.sub(width, LONG(1))))
    is_forbidden = code.icmp_signed("<", code.and_(signed_width, tag), LONG(0))  # A write, and read-only.
    is_misaligned = code.nonzero(code.and_(address, code.sub(alignment, LONG(1))))
    with code.if_then(code.and_(is_inside, code.not_(code.or_(is_forbidden, is_misaligned)))):
        code.ret(address)
    _call(code, "fault", worker, site, rank, base, size, tag, offset)
    code.write(worker, Worker.SINK, LONG(0))
    return code.address(code.at(worker, Worker.SINK * WORD))


@_routine(VOID, *STRAY, INT)
def stray_lanes(
    code: CodeBuilder, _: ir.Value, worker: ir.Value, site: ir.Value, rank: ir.Value, *access: ir.Value
) -> None:
    """The slow path of a vector access: loads or stores each active lane's `Worker.DATA` at its offset."""
    signed_width, bits = access[3], access[-1]
    width = code.elementwise("abs", signed_width, BIT(0))
    with code.for_each_lane(bits) as narrow_lane:
        lane = code.zext(narrow_lane, LONG)
        offset = code.read(_row(code, worker, lane, 1), Worker.OFFSETS)
        address = _call(code, "stray", worker, site, code.add(rank, lane), *access[:-1], offset)
        datum = code.address(code.at(worker, code.add(LONG(Worker.DATA * WORD), code.mul(lane, width))))
        writes = code.icmp_signed("<", signed_width, LONG(0))
        source, target = code.select(writes, datum, address), code.select(writes, address, datum)
        for bytes in (4, 8, 1, 2):
            with code.if_then(code.equal(width, LONG(bytes))):
                type = ir.IntType(8 * bytes)
                code.store(code.load(code.at(source, 0, type), align=1), code.at(target, 0, type), align=1)


# Python's own handler only sets a flag for the interpreter, which is not running during a launch.


@_routine(VOID, INT)
def interrupt(code: CodeBuilder, launch: ir.Value, _: ir.Value) -> None:
    """The handler of Ctrl-C during a launch."""
    _stop(code, launch, Stop.INTERRUPT)


@_routine(VOID)
def catch_interrupts(code: CodeBuilder, _: ir.Value) -> None:
    """Installs that handler, and keeps Python's for `release_interrupts` to put back."""
    ours = code.address(code.module.globals["gpu2cpu.interrupt"])
    theirs = code.call_named("PyOS_setsig", LONG, [INT(SIGINT.value), ours])
    code.store(theirs, code.module.globals["gpu2cpu.python_handler"])


@_routine(VOID)
def release_interrupts(code: CodeBuilder, _: ir.Value) -> None:
    saved = code.module.globals["gpu2cpu.python_handler"]
    with code.if_then(code.icmp_signed("!=", code.load(saved), LONG(-1))):
        code.call_named("PyOS_setsig", LONG, [INT(SIGINT.value), code.load(saved)])
        code.store(LONG(-1), saved)
