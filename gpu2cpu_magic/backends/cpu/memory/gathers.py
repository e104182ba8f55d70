"""Loads and stores whose lanes are anywhere. The caller has guarded them."""

from collections.abc import Iterable, Iterator

from llvmlite import ir

from ..emit.code import BIT, INT, LONG, VOID, Code, define, element_of, lanes_in, vector


def gather(code: Code, pointers: ir.Value, element: ir.Type, mask: ir.Value | None) -> ir.Value:
    type, pointers, mask = _prepared(code, pointers, element, mask)
    return code.intrinsic("masked.gather", type, [pointers, INT(1), mask, type(None)], type, pointers.type)


def gather_out_of_line(code: Code, pointers: ir.Value, element: ir.Type) -> ir.Value:
    """A call, in place of some forty instructions. Every lane is loaded."""
    type = vector(element, lanes_in(pointers))
    addresses, name = code.ptrtoint(pointers, vector(LONG, type.count)), f"gather.{type.count}.{element}"
    if name not in code.module.globals:
        inner = define(code.module, name, type, addresses.type)
        inner.function.linkage = "internal"
        inner.function.attributes.add("noinline")
        each = (inner.at(address, 0, element) for address in one_by_one(inner, inner.function.args[0]))
        inner.ret(load_each(inner, each, type.count))
    return code.call(code.module.globals[name], [addresses])


def scatter(code: Code, pointers: ir.Value, values: ir.Value, mask: ir.Value | None) -> None:
    type, pointers, mask = _prepared(code, pointers, element_of(values), mask)
    code.intrinsic("masked.scatter", VOID, [values, pointers, INT(1), mask], type, pointers.type)


def _prepared(
    code: Code, pointers: ir.Value, element: ir.Type, mask: ir.Value | None
) -> tuple[ir.Type, ir.Value, ir.Value]:
    lanes = lanes_in(pointers)
    typed = code.bitcast(pointers, vector(element.as_pointer(), lanes))
    return vector(element, lanes), typed, code.splat(BIT(1), lanes) if mask is None else mask


def one_by_one(code: Code, values: ir.Value, purpose: str = "places") -> Iterator[ir.Value]:
    """Each lane's number. Going through memory is quicker than extracting them.

    Each is read only when it is asked for, as a CPU has too few registers to hold them all.
    """
    copy = code.buffer(values.type, purpose)
    code.volatile(copy, values)
    for lane in range(lanes_in(values)):
        yield code.volatile(code.lane_pointer(copy, INT(lane)))


def load_each(code: Code, pointers: Iterable[ir.Value], lanes: int) -> ir.Value:
    """A lane from each pointer. On most CPUs this is quicker than their gather instruction."""
    loaded = None
    for lane, pointer in enumerate(pointers):
        one = code.load(pointer, align=1)
        loaded = code.insert_element(loaded or vector(one.type, lanes)(None), one, INT(lane))
    return loaded


def store_each(code: Code, pointers: Iterable[ir.Value], values: ir.Value) -> None:
    for pointer, value in zip(pointers, one_by_one(code, values, "data"), strict=True):
        code.store(value, pointer, align=1)


def load_runs(code: Code, pointers: Iterable[ir.Value], length: int) -> list[ir.Value]:
    """A vector of the first element at each pointer, one of the second, and so on."""
    side = 1 << (length - 1).bit_length()
    runs = [code.load(code.at(each, 0, vector(each.type.pointee, length)), align=1) for each in pointers]
    runs = [code.permute(each, [min(place, length - 1) for place in range(side)]) for each in runs]
    return _transposed(code, [joined(code, runs[row::side]) for row in range(side)])[:length]


def store_runs(code: Code, pointers: Iterable[ir.Value], vectors: list[ir.Value]) -> None:
    """The inverse of `load_runs`."""
    length, side = len(vectors), 1 << (len(vectors) - 1).bit_length()
    rows = _transposed(code, (vectors + vectors[-1:])[:side])
    for lane, pointer in enumerate(pointers):
        start = lane // side * side
        run = code.permute(rows[lane % side], list(range(start, start + length)))
        code.store(run, code.at(pointer, 0, run.type), align=1)


def joined(code: Code, vectors: list[ir.Value]) -> ir.Value:
    """One after another. Their number is a power of two."""
    while len(vectors) > 1:
        both = list(range(2 * lanes_in(vectors[0])))
        vectors = [_shuffled(code, *pair, both) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
    return vectors[0]


def _shuffled(code: Code, left: ir.Value, right: ir.Value, order: list[int]) -> ir.Value:
    return code.shuffle_vector(left, right, vector(INT, len(order))(order))


def _transposed(code: Code, rows: list[ir.Value]) -> list[ir.Value]:
    """Two or four vectors are squares side by side. Each step of turning them over is one instruction."""
    side, lanes = len(rows), lanes_in(rows[0])

    def mixed(left: ir.Value, right: ir.Value, *picks: int) -> ir.Value:
        order = [
            start + each % side + each // side * lanes for start in range(0, lanes, side) for each in picks
        ]
        return _shuffled(code, left, right, order)

    if side == 2:
        return [mixed(rows[0], rows[1], 0, 2), mixed(rows[0], rows[1], 1, 3)]
    halves = [[mixed(rows[k], rows[k + 1], *picks) for k in (0, 2)] for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [mixed(top, bottom, *picks) for top, bottom in halves for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
