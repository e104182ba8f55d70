"""The pass that checks many neighbouring accesses at once."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from ...analysis.affine import AffineAnalysis, displacement, is_gather
from ...analysis.flow import contains, defined_in
from ...analysis.points_to import PointsTo, is_local
from ...analysis.ranges import Ranges
from ...analysis.slices import computed_outside, is_arithmetic
from ...analysis.subscripts import is_proved_inside
from ...analysis.thread_indices import SMALL_INDEX
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, Variable, clone, walk
from ...ir.pointers import is_in_own_copies
from ...ir.types import BOOL, I64, U8, Pointer, target_of
from ...ir.versioning import GROWTH_BUDGET, all_of, usual_regions
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_regions

FEWEST_ACCESSES = 12
SMALL_ARRAY = 1 << 30  # Bytes. No subscript can wrap around between two places in such an array.


def merge_guards(program: Program) -> PassResult:
    """Checks only the lowest and highest of many accesses that are constants apart (bounds-check coalescing).

    An unrolled filter reads dozens of neighbours, and a guard for each would be most of its work. If both
    ends of a row are inside the array, so is all between them. If a check fails, the code runs with its own
    guards.

        sum += p[0] * w0;                     if (inside &p[0] && inside &p[4])
        ...                            =>         the same, with `load guarded=0`
        sum += p[4] * w4;                     else as it was

    It takes the guards that `hoist_guards` and `block_guards` have left.
    """
    result = PassResult()
    points_to, ranges, affine = PointsTo(program), Ranges(program), AffineAnalysis()

    def needs_guard(op: Op) -> bool:
        if (
            op.code not in ("load", "store")
            or op.detail
            or "guarded" in op.attributes
            or is_gather(op.operands[0])
        ):
            return False
        array = points_to.only(op.operands[0])
        is_writable = isinstance(array, Value) or (isinstance(array, Variable) and array.space != "constant")
        return is_writable and not is_local(array) and not is_proved_inside(op.operands[0], points_to, ranges)

    usual = set(usual_regions(program.block_body))
    for region in reversed([region for region in thread_regions(program) if region in usual]):
        accesses = list(filter(needs_guard, region.ops))
        if (
            _guards_of(accesses) < FEWEST_ACCESSES
            or len(list(walk(region.ops))) > GROWTH_BUDGET
            or contains(region.ops, "while", "free")
        ):
            continue
        rows: dict[Hashable, dict[Op, int]] = defaultdict(dict)
        for access in accesses:
            anchor, offset = displacement(access.operands[0], affine)
            rows[anchor, access.operands[0].type][access] = offset
        merged = [
            row
            for row in rows.values()
            if len(row) > 2 and max(row.values()) - min(row.values()) < SMALL_INDEX
        ]
        if not merged:
            continue
        start = region.ops.index(next(iter(merged[0])))
        later = defined_in(region.ops[start:])
        merged = [row for row in merged if all(is_arithmetic(access.operands[0], later) for access in row)]
        if (count := sum(map(_guards_of, merged))) >= FEWEST_ACCESSES:
            _version(region, start, merged, points_to)
            result.did(f"checked {count} guards by the ends of their rows", accesses[0].span)
    return swept(program, result.without_repeats())


def _guards_of(accesses: Iterable[Op]) -> int:
    """How many guards they have. A run has one for all its members."""
    return sum(not access.attributes.get("place") for access in accesses)


def _version(region: Region, start: int, rows: list[dict[Op, int]], points_to: PointsTo) -> None:
    """Replaces the region's statements from `start` on with the checks, and an `if` between two versions."""
    rest, yielded = region.statements[start:], region.yielded
    builder = Builder(region.ops[:start], rest[0].span)
    later, computed = defined_in(rest), dict[Any, Operand]()
    checks: list[Operand] = []
    pointers: dict[Op, Operand] = {}
    for row in rows:
        ends = min(row, key=row.__getitem__), max(row, key=row.__getitem__)
        lowest, highest = (computed_outside(end.operands[0], later, builder, computed) for end in ends)
        checks += [builder.value("inside", BOOL, lowest), builder.value("inside", BOOL, highest)]
        pointers |= _counted_from(lowest, row, builder)
        checks.append(_is_small(next(iter(row)), points_to, builder))

    copies: dict[Any, Operand] = {}
    general = [clone(op, copies) for op in rest]
    for access in (access for row in rows for access in row):
        access.attributes = access.attributes | {"guarded": 0}
        access.operands[0] = pointers.get(access, access.operands[0])
    made = list(dict.fromkeys(value for value in yielded if isinstance(value, Value) and value in later))
    sides = [Region().set(rest, made), Region().set(general, [copies[value] for value in made])]
    branch = builder.emit("if", all_of(checks, builder), regions=sides, versions=1)
    results: dict[Operand, Operand] = {value: branch.add_result(value.type, value.name) for value in made}
    region.set(builder.ops, [results.get(value, value) for value in yielded])


def _counted_from(lowest: Operand, row: dict[Op, int], builder: Builder) -> dict[Op, Operand]:
    """Builds each address as a constant from the row's lowest. That is right once nothing can wrap around."""
    size, start = target_of(lowest.type).size, min(row.values())
    if is_in_own_copies(lowest) or any((offset - start) % size for offset in row.values()):
        return {}
    return {
        access: builder.index(lowest, Constant(I64, (offset - start) // size))
        for access, offset in row.items()
    }


def _is_small(access: Op, points_to: PointsTo, builder: Builder) -> Operand:
    """Builds the check that the access's array is far too small for a subscript to wrap around in."""
    array = points_to.only(access.operands[0])
    assert isinstance(array, Value | Variable)
    far_byte = builder.index(builder.value("cast", Pointer(U8), array), Constant(I64, SMALL_ARRAY))
    return builder.compute("not", builder.value("inside", BOOL, far_byte))
