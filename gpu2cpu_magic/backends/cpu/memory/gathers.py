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

    They are read four at a time and only when asked for, as a CPU has too few registers to hold them all.
    """
    copy = code.buffer(values.type, purpose)
    code.volatile(copy, values)
    element = element_of(values)
    if str(element) not in ("i32", "float") or lanes_in(values) % 4:
        yield from (code.volatile(code.lane_pointer(copy, INT(lane))) for lane in range(lanes_in(values)))
        return
    for first in range(0, lanes_in(values), 4):
        pairs = [code.volatile(code.at(copy, 4 * lane, LONG)) for lane in (first, first + 2)]
        for pair in pairs:
            yield code.bitcast(code.trunc(pair, INT), element)
            yield code.bitcast(code.trunc(code.lshr(pair, LONG(32)), INT), element)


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
