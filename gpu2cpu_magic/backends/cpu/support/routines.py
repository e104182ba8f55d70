"""The slow paths of guards: reporting a fault, and finding the allocation that an address is in.

Each function marked `@_routine` writes the routine of its name: `find` writes `gpu2cpu.find`. Its docstring
describes that routine. It is given a builder, the launch record and the routine's arguments, and returns its
result.
"""

from collections.abc import Callable

from llvmlite import ir

from ....ir.heap import HEADER_BYTES
from ..layout import (
    MOST_FAULTS,
    MOST_LANES,
    SMALLEST_SLOT,
    WORD,
    BlockTag,
    Code,
    Culprit,
    Entry,
    Fault,
    Header,
    Launch,
    Stop,
    Worker,
)
from ..llvm.builder import BIT, BYTES, INT, LONG, VOID, CodeBuilder, Side, Values, define, lanes_in, like
from .records import the_launch

FOUND = ir.LiteralStructType([LONG] * 3)
STRAY = (BYTES, *[LONG] * 7)  # worker, site, rank, base, size, tag, width (negative to write), alignment

_ROUTINES: list[tuple[Callable[..., ir.Value | None], ir.Type, tuple[ir.Type, ...]]] = []


def _routine(result: ir.Type, *parameters: ir.Type) -> Callable[[Callable[..., ir.Value | None]], None]:
    """Registers the writer of a routine with this signature."""
    return lambda write: _ROUTINES.append((write, result, parameters))


def write_slow_paths(module: ir.Module) -> None:
    for write, result, parameters in _ROUTINES:
        code = define(module, f"gpu2cpu.{write.__name__}", result, *parameters)
        value = write(code, the_launch.write(code).pointer, *code.function.args)
        if value is None:
            code.ret_void()
        else:
            code.ret(value)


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


def find_block(
    code: CodeBuilder, launch: ir.Value, address: ir.Value, otherwise: Side | None = None
) -> Values:
    """The base, size and tag of the heap's block whose slot an address is in or just past: see `heap.py`.

    For an address outside the heap, it gives what `otherwise` does, or else zeros.
    """
    start = code.read(launch, Launch.HEAP)
    offset = code.sub(code.sub(address, LONG(1)), start)

    def in_heap() -> Values:
        size_class = code.lshr(offset, code.read(launch, Launch.HEAP_REGION_BITS))
        slot = code.and_(offset, code.shl(LONG(-SMALLEST_SLOT), size_class))
        base = code.add(code.add(start, slot), LONG(HEADER_BYTES))
        return [base, *read_header(code, base)]

    is_in_heap = code.below(offset, code.read(launch, Launch.HEAP_BYTES))
    return code.either(is_in_heap, in_heap, otherwise or (lambda: [LONG(0)] * 3))


def read_header(code: CodeBuilder, base: ir.Value) -> Values:
    """The size and the tag of the block at this address. One that has been freed has no bytes."""
    header = code.at(base, -HEADER_BYTES)
    return [code.elementwise("smax", code.read(header, Header.SIZE), LONG(0)), code.read(header, Header.TAG)]


def is_block(code: CodeBuilder, tag: ir.Value) -> ir.Value:
    return code.icmp_signed(">=", tag, like(tag, BlockTag.IS_BLOCK.value))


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


def _thread_named(code: CodeBuilder, launch: ir.Value, culprit: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Reads a `Culprit`. Gives how many blocks its thread is past the worker's own, and the thread's rank."""
    is_a_block, is_swapped = (code.nonzero(code.and_(culprit, LONG(int(mark)))) for mark in Culprit)
    number, lanes = (
        code.zext(code.trunc(culprit, INT), LONG),
        code.select(is_a_block, LONG(MOST_LANES), LONG(1)),
    )
    rank = code.udiv(number, lanes)

    width, height = (code.read(launch, Launch.BLOCK + axis) for axis in range(2))
    in_plane = code.urem(rank, code.mul(width, height))
    x, y = code.udiv(in_plane, height), code.urem(in_plane, height)
    unswapped = code.add(code.sub(rank, in_plane), code.add(code.mul(y, width), x))
    return code.urem(number, lanes), code.select(is_swapped, unswapped, rank)


@_routine(VOID, BYTES, *[LONG] * 6)
def notice(code: CodeBuilder, launch: ir.Value, worker: ir.Value, site: ir.Value, *details: ir.Value) -> None:
    """Counts a site's report. Its details are the rank, base, size, tag and offset.

    Those of the grid's first thread are kept, so that a message does not depend on the order they ran in.
    """
    record = _row(code, code.at(worker, Worker.FAULTS * WORD), site, Fault.WORDS)
    index = [code.read(worker, Worker.BLOCK_INDEX + axis) for axis in range(3)]
    culprit, *others = details
    blocks_on, rank = _thread_named(code, launch, culprit)
    index[0] = code.add(index[0], blocks_on)
    details = rank, *others

    is_lower = code.below(rank, code.read(record, Fault.RANK))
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

    This is a binary search of a sorted table, like the object table of Jones and Kelly's bounds checker. All
    the workers' scratch memory is laid out alike, so that has one table of its own, which is of offsets. The
    heap needs none.
    """
    block = find_block(code, launch, address)
    with code.if_then(code.nonzero(block[0])):
        code.ret(_as_found(code, block))
    kernel, scratch_bytes = code.read(launch, Launch.CODE), code.read(launch, Launch.SCRATCH_BYTES)
    into_scratch = code.sub(address, code.read(launch, Launch.SCRATCH))
    is_scratch = code.below(into_scratch, code.mul(code.read(launch, Launch.WORKER_COUNT), scratch_bytes))
    table, length, key = code.either(
        is_scratch,
        lambda: [
            code.address(code.word_at(kernel, Code.TABLE)),
            code.read(kernel, Code.TABLE_LENGTH),
            code.urem(into_scratch, scratch_bytes),
        ],
        lambda: [code.read(launch, Launch.TABLE), code.read(launch, Launch.TABLE_LENGTH), address],
    )
    low, high = code.variable(LONG(0)), code.variable(code.sub(length, LONG(1)))
    # The table starts with an empty row for address 0.
    with code.loop_while(lambda: code.icmp_signed("<", code.load(low), code.load(high))):
        middle = code.lshr(code.add(code.add(code.load(low), code.load(high)), LONG(1)), LONG(1))
        is_before = code.below(key, code.read(_row(code, table, middle, Entry.WORDS), Entry.START))
        code.store(code.select(is_before, code.load(low), middle), low)
        code.store(code.select(is_before, code.sub(middle, LONG(1)), code.load(high)), high)
    entry = _row(code, table, code.load(low), Entry.WORDS)
    start, end, pitch, size, tag = (code.read(entry, word) for word in range(Entry.WORDS))
    is_dynamic = code.icmp_signed("<", size, LONG(0))
    size = code.select(is_dynamic, code.read(launch, Launch.SHARED_BYTES), size)
    end = code.select(is_dynamic, code.add(start, size), end)
    into_row = code.sub(key, start)
    (offset,) = code.either(code.nonzero(pitch), lambda: [code.urem(into_row, pitch)], lambda: [into_row])
    base = code.sub(address, offset)
    return code.select(code.icmp_unsigned("<=", key, end), _as_found(code, [base, size, tag]), FOUND(None))


def _as_found(code: CodeBuilder, parts: Values) -> ir.Value:
    found = FOUND(None)
    for position, part in enumerate(parts):
        found = code.insert_value(found, part, position)
    return found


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
        is_better = code.or_(code.below(code.sub(address, start), length), is_block(code, rights))
        return [code.select(is_better, *pair) for pair in ((start, base), (length, size), (rights, tag))]

    def as_given() -> Values:
        is_program = code.nonzero(code.read(launch, Launch.HIDDEN_BYTES))
        may_be_partial = code.and_(is_program, code.not_(is_block(code, tag)))
        return code.either(may_be_partial, whole_allocation, lambda: access[:3])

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
