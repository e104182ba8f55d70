"""Watches the subscripts that can go wrong without leaving their allocation, which the guards do not see.

    __shared__ float tile[16][16];         %row = index @tile, %y
    tile[y][x + 1] = 0;              =>    note subscript (%next is not in 0..15), %next
                                           store (index %row, %next), 0

A struct's array is like a row. A pointer that was made from a row, such as `&tile[0][0]`, may go anywhere.
"""

from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, defined_by, regions_within
from ...ir.operations import accesses_memory
from ...ir.types import I64, Array, Struct, target_of


def note_subscripts(program: Program) -> None:
    """Before `ssa`, after which a pointer variable cannot be told from the row that it was given."""
    counts: dict[Op, int] = {}
    for access in filter(accesses_memory, program.walk()):
        step = defined_by(access.operands[0], "index", "field")
        while step and (step.code == "field" or _length(step.operands[0])):
            if step.code == "index":
                counts[step] = _length(step.operands[0])
            step = defined_by(step.operands[0], "index", "field")
    for function in program.all_functions:
        for region in regions_within(function.body):
            region.ops = [each for op in region.ops for each in (*_watch(op, counts.get(op, 0)), op)]


def _length(pointer: Operand) -> int:
    """Of the row or the member that has just decayed to this pointer, or else 0."""
    step = defined_by(pointer, "index", "field")
    whole = step and target_of(step.operands[0].type)
    if step and step.code == "field" and isinstance(whole, Struct):
        whole = whole.fields[step.detail].type
    return whole.count if isinstance(whole, Array) else 0


def _watch(step: Op, count: int) -> list[Op]:
    """An array of one element is the old way to end a struct with an array of any length."""
    if count < 2 or (isinstance(given := step.operands[1], Constant) and 0 <= given.value < count):
        return []
    code = Builder(span=step.span)
    subscript = code.convert(given, I64)
    nearest = code.compute("max", code.compute("min", subscript, Constant(I64, count - 1)), Constant(I64, 0))
    code.emit("note", code.compute("sub", subscript, nearest), subscript, detail="subscript", width=count)
    return code.ops
