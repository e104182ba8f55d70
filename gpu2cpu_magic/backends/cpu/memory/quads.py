"""Loads whose lanes come in *quads*: each four neighbours read one row, and the rows may be anywhere.

    row = a + t / 4 * n;   ...   row[t % 4]

The tiles of the tensor cores are loaded so. One load for each quad does the work of a gather's four.
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise

from llvmlite import ir

from ....ir.products import QUAD
from ..llvm.builder import INT, CodeBuilder, Values, vector
from ..values.pointers import Term, scaled
from .scattered import ScatteredAccess


def in_quads(access: ScatteredAccess) -> Values | None:
    """The load, if one subscript is known to count through each quad. The others are tested as it runs."""
    code, pointer, lanes = access.code, access.pointer, access.lanes
    if access.writes or not pointer.allocation.has_one_start:
        return None
    others = tuple(term for term in pointer.terms if not _counts_through_quads(access, term))
    if not others or len(others) != len(pointer.terms) - 1:
        return None
    column = next(term for term in pointer.terms if _counts_through_quads(access, term))
    rows = replace(pointer, terms=others).moved(
        code, code.spreads[column.subscript][0], column.is_signed, column.scale
    )
    starts = access.positions(QUAD * access.width, pointer=rows)
    leaders = code.permute(starts.subscripts, [lane - lane % QUAD for lane in range(lanes)])

    def fast() -> Values:
        copy = code.buffer(starts.subscripts.type, "places")
        code.volatile(copy, starts.subscripts)
        places = (code.volatile(code.lane_pointer(copy, INT(lane))) for lane in range(0, lanes, QUAD))
        offsets = (scaled(code, place, True, starts.scale) for place in places)
        return [load_quads(code, [code.at(starts.start, offset) for offset in offsets], access.type)]

    are_in_rows = code.all(code.equal(starts.subscripts, leaders))
    return access.guarded_in_all_lanes(starts, fast, partial(access.anywhere, is_rare=True), are_in_rows)


def _counts_through_quads(access: ScatteredAccess, term: Term) -> bool:
    """Whether the subscript is a constant plus 0, 1, 2, 3, 0, 1, 2, 3 and so on."""
    first, offsets = access.code.spreads.get(term.subscript, (None, ()))
    is_fixed = isinstance(first, ir.Constant) and 0 <= first.constant < 1 << 30
    return (
        is_fixed
        and term.scale == access.width
        and [*offsets] == [lane % QUAD for lane in range(access.lanes)]
    )


def are_quads(positions: list[int]) -> bool:
    """Whether each four lanes are side by side, and far from the next four."""
    starts = positions[::QUAD]
    is_near = any(abs(later - earlier) < 2 * QUAD for earlier, later in pairwise(starts))
    return not is_near and positions == [start + lane for start in starts for lane in range(QUAD)]


def load_quads(code: CodeBuilder, starts: Values, element: ir.Type) -> ir.Value:
    return code.joined([code.load(code.at(start, 0, vector(element, QUAD)), align=1) for start in starts])
