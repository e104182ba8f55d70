"""Slots: arrays in scratch memory with an element for each thread, so that a group's are one vector.

A value has an array for each of its parts. A slot of bool is a byte.
"""

from collections.abc import Iterator

from llvmlite import ir

from ....ir.nodes import Value
from ..llvm.builder import BIT, BYTE, LONG, Values, element_of, vector
from .context import Context
from .pointers import scaled
from .storage import Slots


def _bytes_in(type: ir.Type) -> int:
    return {"float": 4, "double": 8}.get(str(type)) or max(type.width // 8, 1)


def reserve_slots(context: Context, value: Value) -> Slots:
    storage = context.storage
    return [
        (storage.reserve(storage.slot_count * _bytes_in(type)), type) for type in context.part_types(value)
    ]


def _pointers(context: Context, slots: Slots, lanes: int) -> Iterator[ir.Value]:
    code = context.code
    for offset, type in slots:
        distance = code.add(LONG(offset), scaled(code, context.rank, False, _bytes_in(type)))
        yield code.at(context.scratch, distance, vector(BYTE if type == BIT else type, lanes))


def read_slots(context: Context, slots: Slots, lanes: int) -> Values:
    loaded = [context.code.load(pointer, align=1) for pointer in _pointers(context, slots, lanes)]
    return [context.code.nonzero(loaded[0])] if slots[0][1] == BIT else loaded


def write_slots(context: Context, slots: Slots, parts: Values, mask: ir.Value | None) -> None:
    code = context.code
    for pointer, part in zip(_pointers(context, slots, context.lanes), parts, strict=True):
        stored = code.resize(part, BYTE) if element_of(part) == BIT else part
        code.store_lanes(stored, pointer, mask, may_rewrite=True)
