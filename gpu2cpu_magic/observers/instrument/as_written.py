"""Marks what the source says about each access, before inlining and SSA blur it.

    volatile     as the user declared it
    copy         one part of copying a struct, or of `memcpy`; `first` and `last` are a struct's ends
    trusted      a bit-field's word, which is read even in order to be written
    block_only   an atomic or a fence whose name ends in `_block`
    grid_sync    the fence at the heart of `grid.sync()`
    no_return    a read of the result that a function lacks, if it comes to its end

Each access also gets its `unit`: the bytes that a GPU would move at once, or 0 for the rest of a wide move.
"""

from itertools import zip_longest

from ...analysis.alignment import WIDEST_ACCESS
from ...ir.builder import Builder
from ...ir.nodes import Constant, Function, Op, Program, defined_by, walk
from ...ir.operations import HEAP_OPERATIONS, accesses_memory, waits_for_grid
from ...ir.pointers import steps_of
from ...ir.types import VOID, Struct, target_of
from ...passes.memory.check_alignment import doubtful_accesses, mark_for_testing
from .marks import add_mark, library_name


def mark_as_written(program: Program) -> None:
    for function in program.all_functions:
        name = library_name(function)
        for op in walk(function.body.ops):
            if accesses_memory(op):
                _mark_access(op, name)
            elif op.code == "fence":
                add_mark(op, "block_only", name.endswith("_block"))
                add_mark(op, "grid_sync", waits_for_grid(op))
            elif (op.code, name) == ("call", "__nanosleep"):  # Its fence is only a sign that a loop waits.
                op.code, op.detail = "fence", ""
        if not name and function.returns is not VOID:
            _leave_result_unset(function)
    for region in program.regions():
        parts = [op for op in region.ops if op.code == "store" and op.whole]
        for part, following in zip_longest(parts, parts[1:]):
            add_mark(part, "last", not following or "first" in following.attributes["marks"])


def mark_heap_calls(program: Program) -> None:
    """Has the checker hear of each block that is allocated or freed."""
    for op in program.walk():
        if op.code in HEAP_OPERATIONS:
            op.attributes["marks"] = ()


def mark_neighbouring_members(program: Program) -> None:
    """Has the alignment tested of members that are used together, as a GPU may move them as one vector."""
    for access, piece in doubtful_accesses(program):
        if not access.whole and piece.width > target_of(access.operands[0].type).size:
            mark_for_testing(access, piece)


def _leave_result_unset(function: Function) -> None:
    """Has a function that comes to its closing brace return an unwritten variable.

    The front end has it return 0 there, but C++ leaves the result undefined.
    """
    span = function.body.ops[-1].span
    if not span or span.text != "}":
        return
    function.body.ops.pop()
    code = Builder(function.body.ops, span)
    result = code.local(function.returns, function.name)
    code.emit("return", code.value("load", function.returns, result, marks=("no_return",)))


def _mark_access(op: Op, function: str) -> None:
    offset = _offset_in_whole(op) if op.whole else None
    width = target_of(op.operands[0].type).size
    add_mark(op, "volatile", op.detail == "volatile")
    add_mark(op, "copy", op.whole or function == "memcpy")
    add_mark(op, "first", offset == 0)
    add_mark(op, "trusted", op.code == "load" and _is_bit_field(op))
    add_mark(op, "block_only", function.endswith("_block"))
    if op.whole and offset is not None:  # A GPU copies a struct in pieces as wide as its alignment.
        piece = min(op.whole.alignment, WIDEST_ACCESS)
        width = 0 if offset % piece else piece
    op.attributes["unit"] = width


def _is_bit_field(op: Op) -> bool:
    step = defined_by(op.operands[0], "field")
    struct = step and target_of(step.operands[0].type)
    return bool(step and isinstance(struct, Struct) and struct.fields[step.detail].bits)


def _offset_in_whole(op: Op) -> int | None:
    """Where this part is in the struct that is copied. None for a long array's, which a loop copies."""
    offset = 0
    for step in steps_of(op.operands[0]):
        outer = target_of(step.operands[0].type)
        match outer, step.operands:
            case Struct(fields=fields), _ if step.code == "field":
                offset += fields[step.detail].offset
            case element, [_, Constant(value=subscript)]:
                offset += int(subscript) * element.size
            case _, [_, _]:
                return None
        if outer is op.whole:
            return offset
    return None
