"""Gathers and scatters: loads and stores whose lanes are anywhere. The caller has guarded them.

A gather is usually written as one load for each lane, which beats the gather instruction on all CPUs but
Intel's with AVX-512.
"""

from collections.abc import Iterable, Iterator

from llvmlite import ir

from ..llvm.builder import BIT, INT, LONG, VOID, CodeBuilder, define, element_of, lanes_in, vector


def gather(code: CodeBuilder, pointers: ir.Value, element: ir.Type, mask: ir.Value | None) -> ir.Value:
    """LLVM's own gather. Inactive lanes load nothing, and give 0."""
    type, pointers, mask = _prepared(code, pointers, element, mask)
    return code.intrinsic("masked.gather", type, [pointers, INT(1), mask, type(None)], type, pointers.type)


def gather_out_of_line(code: CodeBuilder, pointers: ir.Value, element: ir.Type) -> ir.Value:
    """Loads every lane by a call, in place of some forty instructions, to keep a long kernel's code short."""
    type = vector(element, lanes_in(pointers))
    addresses, name = code.ptrtoint(pointers, vector(LONG, type.count)), f"gather.{type.count}.{element}"
    if name not in code.module.globals:
        inner = define(code.module, name, type, addresses.type)
        inner.function.linkage = "internal"
        inner.function.attributes.add("noinline")
        elements = (inner.at(address, 0, element) for address in one_by_one(inner, inner.function.args[0]))
        inner.ret(load_each(inner, elements, type.count))
    return code.call(code.module.globals[name], [addresses])


def scatter(code: CodeBuilder, pointers: ir.Value, values: ir.Value, mask: ir.Value | None) -> None:
    type, pointers, mask = _prepared(code, pointers, element_of(values), mask)
    code.intrinsic("masked.scatter", VOID, [values, pointers, INT(1), mask], type, pointers.type)


def _prepared(
    code: CodeBuilder, pointers: ir.Value, element: ir.Type, mask: ir.Value | None
) -> tuple[ir.Type, ir.Value, ir.Value]:
    """The vector type, typed pointers and mask that LLVM's gather and scatter take."""
    lanes = lanes_in(pointers)
    typed = code.bitcast(pointers, vector(element.as_pointer(), lanes))
    return vector(element, lanes), typed, code.splat(BIT(1), lanes) if mask is None else mask


def one_by_one(code: CodeBuilder, values: ir.Value, purpose: str = "places") -> Iterator[ir.Value]:
    """The number in each lane, in turn. Going through memory is quicker than extracting them.

    Each is read only when it is asked for, as a CPU has too few registers to hold them all.
    """
    copy = code.buffer(values.type, purpose)
    code.volatile(copy, values)
    for lane in range(lanes_in(values)):
        yield code.volatile(code.lane_pointer(copy, INT(lane)))


def load_each(code: CodeBuilder, pointers: Iterable[ir.Value], lanes: int) -> ir.Value:
    """A vector with one lane loaded from each pointer."""
    loaded = None
    for lane, pointer in enumerate(pointers):
        element = code.load(pointer, align=1)
        loaded = code.insert_element(loaded or vector(element.type, lanes)(None), element, INT(lane))
    return loaded


def store_each(code: CodeBuilder, pointers: Iterable[ir.Value], values: ir.Value) -> None:
    for pointer, value in zip(pointers, one_by_one(code, values, "data"), strict=True):
        code.store(value, pointer, align=1)


def load_runs(code: CodeBuilder, pointers: Iterable[ir.Value], length: int) -> list[ir.Value]:
    """Loads `length` neighbours at each pointer, and gives a vector of the firsts, one of the seconds..."""
    side = 1 << (length - 1).bit_length()
    runs = [code.load(code.at(start, 0, vector(start.type.pointee, length)), align=1) for start in pointers]
    runs = [code.permute(run, [min(position, length - 1) for position in range(side)]) for run in runs]
    return _transposed(code, [joined(code, runs[row::side]) for row in range(side)])[:length]


def store_runs(code: CodeBuilder, pointers: Iterable[ir.Value], vectors: list[ir.Value]) -> None:
    """The inverse of `load_runs`."""
    length, side = len(vectors), 1 << (len(vectors) - 1).bit_length()
    rows = _transposed(code, (vectors + vectors[-1:])[:side])
    for lane, pointer in enumerate(pointers):
        start = lane // side * side
        run = code.permute(rows[lane % side], list(range(start, start + length)))
        code.store(run, code.at(pointer, 0, run.type), align=1)


def joined(code: CodeBuilder, vectors: list[ir.Value]) -> ir.Value:
    """The vectors end to end, as one. Their number is a power of two."""
    while len(vectors) > 1:
        both = list(range(2 * lanes_in(vectors[0])))
        vectors = [_shuffled(code, *pair, both) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
    return vectors[0]


def _shuffled(code: CodeBuilder, left: ir.Value, right: ir.Value, order: list[int]) -> ir.Value:
    return code.shuffle_vector(left, right, vector(INT, len(order))(order))


def _transposed(code: CodeBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Takes two or four vectors as the rows of square matrices, side by side, and transposes each.

    Each shuffle below is one instruction on a CPU.

        a0 a1 | a2 a3     =>     a0 b0 | a2 b2
        b0 b1 | b2 b3            a1 b1 | a3 b3
    """
    side, lanes = len(rows), lanes_in(rows[0])

    def mixed(left: ir.Value, right: ir.Value, *picks: int) -> ir.Value:
        in_first_square = [pick % side + pick // side * lanes for pick in picks]
        order = [start + position for start in range(0, lanes, side) for position in in_first_square]
        return _shuffled(code, left, right, order)

    if side == 2:
        return [mixed(rows[0], rows[1], 0, 2), mixed(rows[0], rows[1], 1, 3)]
    halves = [[mixed(rows[k], rows[k + 1], *picks) for k in (0, 2)] for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [mixed(top, bottom, *picks) for top, bottom in halves for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
