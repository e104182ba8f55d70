"""The native routines that all kernels share. Each is written by the function of its name."""

import time
from collections.abc import Callable
from signal import SIGINT

from llvmlite import ir

from ..emit.code import BIT, BYTES, INT, LONG, VOID, Code, define, lanes_in
from ..layout import CACHE_LINE, MOST_ARGUMENT_WORDS, MOST_FAULTS, WORD, Entry, Fault, Launch, Stop, Worker

FOUND = ir.LiteralStructType([LONG] * 3)
STRAY = (BYTES, *[LONG] * 7)  # worker, site, rank, base, size, tag, width (negative to write), alignment

_ROUTINES: list[tuple[Callable[..., ir.Value | None], ir.Type, tuple[ir.Type, ...]]] = []


def _routine(result: ir.Type, *parameters: ir.Type) -> Callable[[Callable[..., ir.Value | None]], None]:
    return lambda write: _ROUTINES.append((write, result, parameters))


def support_module() -> ir.Module:
    module = ir.Module()
    words = ir.ArrayType(LONG, Launch.ARGUMENTS + MOST_ARGUMENT_WORDS)
    launch = ir.GlobalVariable(module, words, "gpu2cpu.launch")
    launch.initializer, launch.align = words(None), CACHE_LINE
    ir.GlobalVariable(module, LONG, "gpu2cpu.python_handler").initializer = LONG(-1)
    for write, result, parameters in _ROUTINES:
        code = define(module, f"gpu2cpu.{write.__name__}", result, *parameters)
        value = write(code, code.bitcast(launch, BYTES), *code.function.args)
        code.ret_void() if value is None else code.ret(value)
    return module


def readable(code: Code, launch: ir.Value, addresses: ir.Value) -> ir.Value:
    """Where the bytes of these addresses really are.

    `cudaMalloc` gives addresses that nobody can read, so that the host fails on them as it does beside a GPU.
    Their bytes are `HIDDEN_BYTES` further on. A number or a stored pointer always has the hidden form.
    """
    start, size = _hidden_range(code, launch, addresses)
    is_hidden = code.icmp_unsigned("<", code.sub(addresses, start), size)
    return code.select(is_hidden, code.add(addresses, size), addresses)


def published(code: Code, launch: ir.Value, addresses: ir.Value) -> ir.Value:
    """The addresses as the program knows them: the inverse of `readable`."""
    start, size = _hidden_range(code, launch, addresses)
    hidden = code.sub(addresses, size)
    return code.select(code.icmp_unsigned("<", code.sub(hidden, start), size), hidden, addresses)


def _hidden_range(code: Code, launch: ir.Value, model: ir.Value) -> list[ir.Value]:
    words = (Launch.HIDDEN, Launch.HIDDEN_BYTES)
    return [code.splat(code.read(launch, word), lanes_in(model)) for word in words]


def _call(code: Code, name: str, *arguments: ir.Value) -> ir.Value:
    return code.call(code.module.globals[f"gpu2cpu.{name}"], arguments)


def _row(code: Code, table: ir.Value, index: ir.Value, words: int) -> ir.Value:
    return code.at(table, code.mul(index, LONG(int(words) * WORD)))


def _increment(code: Code, record: ir.Value, word: int) -> ir.Value:
    count = code.add(code.read(record, word), LONG(1))
    code.write(record, word, count)
    return count


def _stop(code: Code, launch: ir.Value, reason: Stop) -> None:
    code.atomic_rmw("max", code.at(launch, Launch.STOP * WORD, LONG), LONG(reason.value), "monotonic")


@_routine(LONG)
def clock(code: Code, _: ir.Value) -> ir.Value:
    now = code.variable(ir.ArrayType(LONG, 2)(None))
    code.declared("clock_gettime", INT, [INT(time.CLOCK_MONOTONIC), code.bitcast(now, BYTES)])
    return code.add(code.mul(code.read(now, 0), LONG(10**9)), code.read(now, 1))


def _of_worker(code: Code, launch: ir.Value, index: ir.Value, start: Launch, pitch: Launch) -> ir.Value:
    return code.at(code.read(launch, start), code.mul(index, code.read(launch, pitch)))


@_routine(VOID, LONG, LONG, LONG)
def run_chunk(code: Code, launch: ir.Value, index: ir.Value, first: ir.Value, end: ir.Value) -> None:
    """Run consecutive blocks as a worker, one row of the grid at a time."""
    worker = _of_worker(code, launch, index, Launch.WORKERS, Launch.WORKER_BYTES)
    scratch = _of_worker(code, launch, index, Launch.SCRATCH, Launch.SCRATCH_BYTES)
    width, height = code.read(launch, Launch.GRID), code.read(launch, Launch.GRID + 1)
    block = code.variable(first)
    with code.loop_while(
        lambda: code.and_(code.icmp_unsigned("<", code.load(block), end), _goes_on(code, launch))
    ):
        row, x = code.udiv(code.load(block), width), code.urem(code.load(block), width)
        count = code.smaller(code.sub(width, x), code.sub(end, code.load(block)))
        span = [
            code.trunc(each, INT)
            for each in (x, code.add(x, count), code.urem(row, height), code.udiv(row, height))
        ]
        code.call_address(code.read(launch, Launch.CODE), VOID, [launch, worker, scratch, *span])
        code.store(code.add(code.load(block), count), block)


def _goes_on(code: Code, launch: ir.Value) -> ir.Value:
    return code.not_(code.nonzero(code.volatile(code.at(launch, Launch.STOP * WORD, LONG))))


@_routine(LONG, LONG)
def work(code: Code, launch: ir.Value, index: ir.Value) -> ir.Value:
    """One core's part in a launch. Gives 1 if it ran out of patience, and 0 if no block is left.

    It takes chunks from its own share of the blocks, and then helps with the other shares. So from one launch
    to the next it runs much the same blocks, and finds their data in its caches.
    """
    blocks, chunk, shares = (code.read(launch, each) for each in (Launch.BLOCKS, Launch.CHUNK, Launch.SHARES))
    size = code.add(code.udiv(code.sub(blocks, LONG(1)), shares), LONG(1))
    patience, started = code.read(launch, Launch.PATIENCE), _call(code, "clock")
    turn = code.variable(LONG(0))
    with code.loop_while(
        lambda: code.and_(code.icmp_unsigned("<", code.load(turn), shares), _goes_on(code, launch))
    ):
        share = code.urem(code.add(index, code.load(turn)), shares)
        owner = _of_worker(code, launch, share, Launch.WORKERS, Launch.WORKER_BYTES)
        taken = code.atomic_rmw("add", code.at(owner, Worker.TAKEN * WORD, LONG), chunk, "monotonic")
        start = code.mul(share, size)
        first, end = code.add(start, taken), code.smaller(code.add(start, size), blocks)
        following = code.add(first, chunk)
        _call(code, "run_chunk", index, first, code.smaller(following, end))
        is_used_up = code.icmp_unsigned(">=", following, end)
        code.store(code.add(code.load(turn), code.zext(is_used_up, LONG)), turn)
        with code.if_then(code.and_(code.nonzero(patience), code.icmp_unsigned("<", following, blocks))):
            waited = code.sub(_call(code, "clock"), started)
            with code.if_then(code.icmp_signed(">", waited, patience)):
                code.ret(LONG(1))
    return LONG(0)


def _add(code: Code, launch: ir.Value, word: Launch, amount: int) -> ir.Value:
    return code.atomic_rmw("add", code.at(launch, word * WORD, LONG), LONG(amount), "seq_cst")


@_routine(LONG, LONG)
def run_resident(code: Code, launch: ir.Value, block: ir.Value) -> ir.Value:
    _call(code, "run_chunk", block, block, code.add(block, LONG(1)))
    return _add(code, launch, Launch.RESIDENT, -1)


@_routine(LONG)
def run_grid(code: Code, launch: ir.Value) -> ir.Value:
    """A cooperative launch: each block is a worker, on a thread of its own. Gives 1 if threads ran out."""
    blocks, started = code.read(launch, Launch.BLOCKS), code.variable(LONG(1))
    code.write(launch, Launch.RESIDENT, blocks)
    code.write(launch, Launch.ARRIVED, LONG(0))

    def worker(block: ir.Value) -> ir.Value:
        return _of_worker(code, launch, block, Launch.WORKERS, Launch.WORKER_BYTES)

    def start(block: ir.Value) -> ir.Value:
        thread, body = (
            code.at(worker(block), Worker.THREAD * WORD),
            code.module.globals["gpu2cpu.run_resident"],
        )
        return code.not_(code.nonzero(code.declared("pthread_create", INT, [thread, LONG(0), body, block])))

    def starts_another() -> ir.Value:
        block = code.load(started)
        is_wanted = code.icmp_unsigned("<", block, blocks)
        return code.either(is_wanted, lambda: [start(block)], lambda: [BIT(0)], likely=True)[0]

    with code.loop_while(starts_another):
        code.store(code.add(code.load(started), LONG(1)), started)
    has_failed = code.icmp_unsigned("<", code.load(started), blocks)
    with code.if_then(has_failed):
        _stop(code, launch, Stop.FAULT)
    _call(code, "run_resident", LONG(0))
    threads = code.load(started)
    with code.if_then(code.icmp_unsigned(">", threads, LONG(1))), code.count(LONG(1), threads) as block:
        code.declared("pthread_join", INT, [code.read(worker(block), Worker.THREAD), LONG(0)])
    code.write(launch, Launch.RESIDENT, LONG(0))
    return code.zext(has_failed, LONG)


@_routine(LONG)
def meet(code: Code, launch: ir.Value) -> ir.Value:
    """Waits until every block has called this as often. Gives 1 if one never will."""
    blocks, ticket = code.read(launch, Launch.BLOCKS), _add(code, launch, Launch.ARRIVED, 1)
    wanted = code.add(code.sub(ticket, code.urem(ticket, blocks)), blocks)
    with code.loop_while(lambda: _goes_on(code, launch)):
        # In this order, as a block that has passed the barrier may end at any time.
        resident, arrived = (
            code.load_atomic(code.at(launch, word * WORD, LONG), "seq_cst", WORD)
            for word in (Launch.RESIDENT, Launch.ARRIVED)
        )
        is_short = code.icmp_unsigned("<", arrived, wanted)
        with code.if_then(code.or_(code.not_(is_short), code.icmp_unsigned("<", resident, blocks))):
            code.ret(code.zext(is_short, LONG))
        code.declared("sched_yield", INT, [])
    return LONG(1)


@_routine(VOID, BYTES, *[LONG] * 6)
def notice(code: Code, _: ir.Value, worker: ir.Value, site: ir.Value, *details: ir.Value) -> None:
    """Count a site's report, and keep the lowest block's details: the rank, base, size, tag and offset."""
    record = _row(code, code.at(worker, Worker.FAULTS * WORD), site, Fault.WORDS)
    index, is_lower = [code.read(worker, Worker.BLOCK_INDEX + axis) for axis in range(3)], BIT(0)
    for axis, here in enumerate(index):
        kept = code.read(record, Fault.BLOCK_INDEX + axis)
        is_lower = code.select(
            code.icmp_unsigned("==", here, kept), is_lower, code.icmp_unsigned("<", here, kept)
        )
    is_first = code.icmp_unsigned("==", _increment(code, record, Fault.COUNT), LONG(1))
    with code.if_then(code.or_(is_first, is_lower)):
        for word, value in enumerate([*index, *details], Fault.BLOCK_INDEX):
            code.write(record, word, value)
    code.write(
        worker, Worker.FAULT_COUNT, code.elementwise("umax", code.read(worker, Worker.FAULT_COUNT), LONG(1))
    )


@_routine(VOID, BYTES, *[LONG] * 6)
def fault(code: Code, launch: ir.Value, worker: ir.Value, *site_and_details: ir.Value) -> None:
    """A report that counts towards the limit at which the launch stops."""
    with code.if_then(
        code.icmp_unsigned(">=", _increment(code, worker, Worker.FAULT_COUNT), LONG(MOST_FAULTS))
    ):
        _stop(code, launch, Stop.FAULT)
    _call(code, "notice", worker, *site_and_details)


@_routine(VOID, BYTES, LONG, LONG)
def fail(code: Code, launch: ir.Value, *worker_site_and_rank: ir.Value) -> None:
    """A fault that ends the launch."""
    _call(code, "fault", *worker_site_and_rank, *[LONG(0)] * 4)
    _stop(code, launch, Stop.FAULT)


@_routine(FOUND, LONG)
def find(code: Code, launch: ir.Value, address: ir.Value) -> ir.Value:
    """The base, size and tag of the allocation that an address is in, or just past the end of."""
    table, low, high = code.read(launch, Launch.TABLE), code.variable(LONG(0)), code.variable(LONG(0))
    code.store(code.sub(code.read(launch, Launch.TABLE_LENGTH), LONG(1)), high)
    # The table starts with an empty row for address 0.
    with code.loop_while(lambda: code.icmp_signed("<", code.load(low), code.load(high))):
        middle = code.lshr(code.add(code.add(code.load(low), code.load(high)), LONG(1)), LONG(1))
        is_before = code.icmp_unsigned(
            "<", address, code.read(_row(code, table, middle, Entry.WORDS), Entry.START)
        )
        code.store(code.select(is_before, code.load(low), middle), low)
        code.store(code.select(is_before, code.sub(middle, LONG(1)), code.load(high)), high)
    entry = _row(code, table, code.load(low), Entry.WORDS)
    start, end, pitch, size, tag = (code.read(entry, word) for word in range(Entry.WORDS))
    (base,) = code.either(
        code.nonzero(pitch),
        lambda: [code.sub(address, code.urem(code.sub(address, start), pitch))],
        lambda: [start],
        likely=False,
    )
    found = FOUND(None)
    for position, part in enumerate((base, size, tag)):
        found = code.insert_value(found, part, position)
    return code.select(code.icmp_unsigned("<=", address, end), found, FOUND(None))


@_routine(LONG, *STRAY, LONG)
def stray(
    code: Code, launch: ir.Value, worker: ir.Value, site: ir.Value, rank: ir.Value, *access: ir.Value
) -> ir.Value:
    """The address for one thread's access: the real one if that is allowed, or else that of some zeros."""
    base, size, tag, signed_width, alignment, offset = access
    address = readable(code, launch, code.add(base, offset))

    def look_up(key: ir.Value) -> list[ir.Value]:
        found = _call(code, "find", key)
        return [code.extract_value(found, position) for position in range(3)]

    def whole_allocation() -> list[ir.Value]:
        """A program's argument may point into the middle of an allocation, or (with no size) beside one."""
        start, length, rights = look_up(code.select(code.nonzero(size), base, address))
        is_inside = code.icmp_unsigned("<", code.sub(address, start), length)
        return [code.select(is_inside, *pair) for pair in ((start, base), (length, size), (rights, tag))]

    def as_given() -> list[ir.Value]:
        is_program = code.nonzero(code.read(launch, Launch.HIDDEN_BYTES))
        return list(code.either(is_program, whole_allocation, lambda: access[:3], likely=False))

    # A pointer may have been outside its array when it was loaded, and have come back since.
    has_table = code.nonzero(code.read(launch, Launch.TABLE_LENGTH))
    is_lost = code.and_(has_table, code.not_(code.nonzero(tag)))
    base, size, tag = code.either(is_lost, lambda: look_up(address), as_given, likely=False)
    offset, width = code.sub(address, base), code.elementwise("abs", signed_width, BIT(0))
    is_inside = code.icmp_unsigned("<", offset, code.elementwise("usub.sat", size, code.sub(width, LONG(1))))
    is_forbidden = code.icmp_signed("<", code.and_(signed_width, tag), LONG(0))
    is_misaligned = code.nonzero(code.and_(address, code.sub(alignment, LONG(1))))
    with code.if_then(code.and_(is_inside, code.not_(code.or_(is_forbidden, is_misaligned)))):
        code.ret(address)
    _call(code, "fault", worker, site, rank, base, size, tag, offset)
    code.write(worker, Worker.SINK, LONG(0))
    return code.address(code.at(worker, Worker.SINK * WORD))


@_routine(VOID, *STRAY, INT)
def stray_lanes(
    code: Code, _: ir.Value, worker: ir.Value, site: ir.Value, rank: ir.Value, *access: ir.Value
) -> None:
    """Load or store `Worker.DATA` at `Worker.OFFSETS`, for the lanes whose bits are set."""
    signed_width, bits = access[3], access[-1]
    width = code.elementwise("abs", signed_width, BIT(0))
    with code.each_lane(bits) as narrow_lane:
        lane = code.zext(narrow_lane, LONG)
        offset = code.read(_row(code, worker, lane, 1), Worker.OFFSETS)
        address = _call(code, "stray", worker, site, code.add(rank, lane), *access[:-1], offset)
        datum = code.address(code.at(worker, code.add(LONG(Worker.DATA * WORD), code.mul(lane, width))))
        writes = code.icmp_signed("<", signed_width, LONG(0))
        source, target = code.select(writes, datum, address), code.select(writes, address, datum)
        for bytes in (4, 8, 1, 2):
            with code.if_then(code.icmp_unsigned("==", width, LONG(bytes))):
                type = ir.IntType(8 * bytes)
                code.store(code.load(code.at(source, 0, type), align=1), code.at(target, 0, type), align=1)


# Python's own handler only sets a flag for the interpreter, which is not running during a launch.


@_routine(VOID, INT)
def interrupt(code: Code, launch: ir.Value, _: ir.Value) -> None:
    _stop(code, launch, Stop.INTERRUPT)


@_routine(VOID)
def catch_interrupts(code: Code, _: ir.Value) -> None:
    ours = code.address(code.module.globals["gpu2cpu.interrupt"])
    theirs = code.declared("PyOS_setsig", LONG, [INT(SIGINT.value), ours])
    code.store(theirs, code.module.globals["gpu2cpu.python_handler"])


@_routine(VOID)
def release_interrupts(code: Code, _: ir.Value) -> None:
    saved = code.module.globals["gpu2cpu.python_handler"]
    with code.if_then(code.icmp_signed("!=", code.load(saved), LONG(-1))):
        code.declared("PyOS_setsig", LONG, [INT(SIGINT.value), code.load(saved)])
        code.store(LONG(-1), saved)
