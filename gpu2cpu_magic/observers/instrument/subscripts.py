"""Watches the subscripts that can go wrong without leaving their allocation, which bounds checks miss.

    __shared__ float tile[16][16];         %row = index @tile, %y
    tile[y][x + 1] = 0;              =>    note subscript (%next is not in 0..15), %next
                                           store (index %row, %next), 0

A struct's array is like a row. A pointer that was made from a row, such as `&tile[0][0]`, may go anywhere.
"""

from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, defined_by
from ...ir.operations import accesses_memory
from ...ir.pointers import steps_of
from ...ir.types import I64, Array, Struct, target_of
from .marks import replace_ops


def note_subscripts(program: Program) -> None:
    """Puts a note before each subscript of a row that leads straight to an access.

    It runs before `ssa`, after which a pointer variable cannot be told from the row that it was given.
    """
    lengths: dict[Op, int] = {}
    for access in filter(accesses_memory, program.walk()):
        for step in steps_of(access.operands[0]):
            if step.code == "index" and (length := _length(step.operands[0])):
                lengths[step] = length
            elif step.code != "field":
                break
    replace_ops(program, lambda op: [*_watch(op, lengths.get(op, 0)), op])


def _length(pointer: Operand) -> int:
    """The length of the row or the member that has just decayed to this pointer, or else 0."""
    step = defined_by(pointer, "index", "field")
    whole = step and target_of(step.operands[0].type)
    if step and step.code == "field" and isinstance(whole, Struct):
        whole = whole.fields[step.detail].type
    return whole.count if isinstance(whole, Array) else 0


def _watch(step: Op, count: int) -> list[Op]:
    """The operations that test a subscript, unless it is plainly within its row."""
    if count < 2:  # An array of one element is the old way to end a struct with an array of any length.
        return []
    given = step.operands[1]
    if isinstance(given, Constant) and 0 <= given.value < count:
        return []
    code = Builder(span=step.span)
    subscript = code.convert(given, I64)
    nearest = code.compute("max", code.compute("min", subscript, Constant(I64, count - 1)), Constant(I64, 0))
    code.emit("note", code.compute("sub", subscript, nearest), subscript, detail="subscript", width=count)
    return code.ops
