"""Loads and stores whose lanes are anywhere. The caller has guarded them."""

from collections.abc import Iterable, Iterator

from llvmlite import ir

from .code import BIT, INT, VOID, Code, element_of, lanes_in, vector


def gather(code: Code, pointers: ir.Value, element: ir.Type, mask: ir.Value | None) -> ir.Value:
    type, pointers, mask = _prepared(code, pointers, element, mask)
    return code.intrinsic("masked.gather", type, [pointers, INT(1), mask, type(None)], type, pointers.type)


def scatter(code: Code, pointers: ir.Value, values: ir.Value, mask: ir.Value | None) -> None:
    type, pointers, mask = _prepared(code, pointers, element_of(values), mask)
    code.intrinsic("masked.scatter", VOID, [values, pointers, INT(1), mask], type, pointers.type)


def _prepared(
    code: Code, pointers: ir.Value, element: ir.Type, mask: ir.Value | None
) -> tuple[ir.Type, ir.Value, ir.Value]:
    lanes = lanes_in(pointers)
    typed = code.bitcast(pointers, vector(element.as_pointer(), lanes))
    return vector(element, lanes), typed, code.splat(BIT(1), lanes) if mask is None else mask


def one_by_one(code: Code, values: ir.Value) -> Iterator[ir.Value]:
    """Each lane's number. Going through memory is quicker than extracting them.

    Each is read only when it is asked for, as a CPU has too few registers to hold them all.
    """
    with code.once():
        copy = code.alloca(values.type)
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
    for pointer, value in zip(pointers, one_by_one(code, values), strict=True):
        code.store(value, pointer, align=1)


def load_runs(code: Code, pointers: Iterable[ir.Value], length: int) -> list[ir.Value]:
    """A vector of the first element at each pointer, one of the second, and so on."""
    padded = 1 << (length - 1).bit_length()
    runs = [code.load(code.at(each, 0, vector(each.type.pointee, length)), align=1) for each in pointers]
    runs = [code.permute(each, [min(place, length - 1) for place in range(padded)]) for each in runs]
    while len(runs) > 1:
        both = list(range(2 * lanes_in(runs[0])))
        pairs = zip(runs[::2], runs[1::2], strict=True)
        runs = [code.shuffle_vector(*pair, vector(INT, len(both))(both)) for pair in pairs]
    return [code.permute(runs[0], list(range(place, lanes_in(runs[0]), padded))) for place in range(length)]
