"""Loads and stores whose lanes are anywhere. The caller has guarded them."""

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


def one_by_one(code: Code, values: ir.Value) -> list[ir.Value]:
    """Each lane's number. Going through memory is quicker than extracting them."""
    with code.once():
        copy = code.alloca(values.type)
    code.volatile(copy, values)
    return [code.volatile(code.lane_pointer(copy, INT(lane))) for lane in range(lanes_in(values))]


def load_runs(code: Code, pointers: list[ir.Value], length: int) -> list[ir.Value]:
    """A vector of the first element at each pointer, one of the second, and so on."""
    element, padded = pointers[0].type.pointee, 1 << (length - 1).bit_length()
    runs = [code.load(code.bitcast(each, vector(element, length).as_pointer()), align=1) for each in pointers]
    runs = [code.permute(each, [min(place, length - 1) for place in range(padded)]) for each in runs]
    while len(runs) > 1:
        both = list(range(2 * lanes_in(runs[0])))
        pairs = zip(runs[::2], runs[1::2], strict=True)
        runs = [code.shuffle_vector(*pair, vector(INT, len(both))(both)) for pair in pairs]
    return [code.permute(runs[0], list(range(place, lanes_in(runs[0]), padded))) for place in range(length)]
