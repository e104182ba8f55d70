"""Marks what the source says about each access, before inlining and SSA blur it.

volatile     as the user declared it
copy         one part of copying a struct, or of `memcpy`; `first` and `last` are a struct's ends
trusted      a bit-field's word, which is read even in order to be written
block_only   an atomic or a fence whose name ends in `_block`
grid_sync    the fence at the heart of `grid.sync()`
no_return    a read of the result that a function lacks, if it comes to its end
"""

from ...analysis.alignment import WIDEST_ACCESS
from ...ir.builder import Builder
from ...ir.nodes import Constant, Function, Op, Program, defined_by, regions_within, walk
from ...ir.operations import POINTER_STEPS, accesses_memory, waits_for_grid
from ...ir.types import VOID, Struct, target_of
from ...passes.memory.check_alignment import doubtful_accesses, mark_for_testing


def add_mark(op: Op, word: str, is_so: object = True) -> None:
    op.attributes["marks"] = op.attributes.get("marks", ()) + (word,) * bool(is_so)


def library_name(function: Function) -> str:
    return function.name.partition(".")[0] if function.span and function.span.source.is_library else ""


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
        for region in regions_within(function.body):
            _mark_ends([op for op in region.ops if op.code == "store" and op.whole])
        if not name and function.returns is not VOID:
            _leave_result_unset(function)


def mark_neighbouring_members(program: Program) -> None:
    """Members that are used together may be moved as one vector. Each alone has only its own `unit`."""
    for access, piece in doubtful_accesses(program):
        if not access.whole and piece.width > target_of(access.operands[0].type).size:
            mark_for_testing(access, piece)


def _leave_result_unset(function: Function) -> None:
    """The front end has the closing brace return 0, where C++ leaves the result undefined."""
    span = function.body.ops[-1].span
    if not span or span.text != "}":
        return
    function.body.ops.pop()
    code = Builder(function.body.ops, span)
    result = code.local(function.returns, function.name)
    code.emit("return", code.value("load", function.returns, result, marks=("no_return",)))


def _mark_access(op: Op, function: str) -> None:
    offset, width = _offset_in_whole(op), target_of(op.operands[0].type).size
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
    """None for a long array's elements, which a loop copies."""
    pointer, offset = op.operands[0], 0
    while op.whole and (step := defined_by(pointer, *POINTER_STEPS)):
        pointer = step.operands[0]
        match target_of(pointer.type), step.operands:
            case Struct(fields=fields), _ if step.code == "field":
                offset += fields[step.detail].offset
            case element, [_, Constant(value=subscript)]:
                offset += int(subscript) * element.size
            case _, [_, _]:
                return None
        if target_of(pointer.type) is op.whole:
            return offset
    return None


def _mark_ends(parts: list[Op]) -> None:
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        add_mark(part, "last", not following or "first" in following.attributes["marks"])
