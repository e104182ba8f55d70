"""Makes a gather from a small table as a load of the whole table, and a permute."""

from llvmlite import ir

from ....analysis.points_to import size_of
from ....analysis.tables import WORD, beside, table_of
from ..llvm.builder import INT, LONG, Values, like, vector
from ..llvm.native import look_up
from ..values.pointers import materialised
from .scattered import ScatteredAccess

FEWEST_LANES = 8


def from_a_table(access: ScatteredAccess) -> Values | None:
    """The access's result, or None if it is not such a gather."""
    code, storage, pointer = access.code, access.context.storage, access.pointer
    address, width = access.op.operands[0], access.width
    is_plain = access.op.code == "load" and not access.op.detail and pointer.allocation.has_one_start
    if not is_plain or access.lanes < FEWEST_LANES or not code.vectors.has("avx2"):
        return None
    if not (table := table_of(address, storage.ranges, code.vectors)):
        return None

    (low, high), size = storage.ranges.of(address), size_of(storage.points_to.only(address)) or 0
    before, after = beside(address)
    if low - before * width >= 0 and high + (1 + after) * width <= size:
        table = range(table.start - before, table.stop + after)
    first = code.add(pointer.offset, LONG(table.start * width))
    is_inside = storage.ranges.is_inside(address, size)
    (term,) = pointer.terms

    def fast() -> list[ir.Value]:
        whole = code.load(code.at(pointer.allocation.base, first, vector(access.type, len(table))), align=1)
        whole = code.resize(whole, INT) if width < WORD else whole
        length = max(1 << (len(table) - 1).bit_length(), code.vectors.width // WORD)
        padded = code.permute(whole, [min(place, len(table)) for place in range(length)])
        subscripts = code.resize(materialised(code, term.subscript), INT, term.is_signed)
        picked = look_up(code, padded, code.sub(subscripts, like(subscripts, table.start)))
        return [code.resize(picked, access.type) if width < WORD else picked]

    tests = [] if is_inside else [access.has_room(pointer, first, len(table) * width)]
    return access.guarded(pointer, tests, fast, access.anywhere)
