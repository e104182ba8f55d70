"""Writes a kernel's `spawn`: each active lane adds a `layout.Child` to the launch's queue."""

from functools import reduce

from llvmlite import ir

from ....analysis.points_to import Unknown, is_private
from ....ir.nodes import Op, Operand, Value, Variable
from ....ir.types import is_pointer, round_up
from ..layout import QUEUE_BYTES, WORD, Child, Launch
from ..llvm.builder import BIT, BYTES, LONG, VOID, Values
from ..values.context import Context

ALIGNMENT = 2 * WORD  # Of a record, and of each struct in it.
CONFIGURATION = Child.ARGUMENTS - Child.GRID  # How many operands come before the child's arguments.
QUEUE_IS_FULL = "too many launches are unfinished; does this recursion have a case that ends it?"
NOT_GLOBAL = "this launch is given a pointer to local or shared memory, which a child cannot use"


def spawn(context: Context, op: Op) -> None:
    code = context.code
    operands = list(zip(op.operands, op.attributes["sizes"], strict=True))
    count = sum(2 if is_pointer(operand.type) else 1 for operand in op.operands)
    structs_start = round_up(WORD * (Child.GRID + count), ALIGNMENT)
    size = structs_start + sum(round_up(bytes, ALIGNMENT) for _, bytes in operands)
    with code.for_each_lane(context.active_bits(op)) as lane:
        rank = code.add(context.rank, lane)
        offset = code.atomic_rmw("add", code.word_at(context.launch, Launch.QUEUED), LONG(size), "seq_cst")
        is_full = code.icmp_unsigned(">", offset, LONG(QUEUE_BYTES - size))
        context.stop_if(is_full, "trap", op, rank, QUEUE_IS_FULL)
        record = code.at(code.read(context.launch, Launch.QUEUE), offset)
        code.write(record, Child.BYTES, LONG(size))
        code.write(record, Child.KERNEL, LONG(op.attributes["kernel"]))
        code.write(record, Child.ARGUMENT_WORDS, LONG(count - CONFIGURATION))

        words: list[ir.Value] = []
        struct_start = structs_start
        for operand, bytes in operands:
            if bytes:
                words += _struct(context, operand, lane, code.at(record, struct_start), bytes)
                struct_start += round_up(bytes, ALIGNMENT)
            elif is_pointer(operand.type):
                context.stop_if(_is_private(context, operand, lane), "trap", op, rank, NOT_GLOBAL)
                words += _pointer(context, operand, lane)
            else:
                words.append(code.to_word(code.lane(context.number(operand), lane)))
        for position, word in enumerate(words, Child.GRID):
            code.write(record, position, word)


def _struct(context: Context, operand: Operand, lane: ir.Value, copy: ir.Value, size: int) -> Values:
    """Copies a struct into the record, and gives the copy's address and size."""
    code = context.code
    original = code.at(context.pointer(operand).in_lane(code, lane).addresses(code, 0), 0)
    code.intrinsic("memcpy", VOID, [copy, original, LONG(size), BIT(0)], BYTES, BYTES, LONG)
    return [code.address(copy), LONG(size)]


def _pointer(context: Context, operand: Operand, lane: ir.Value) -> Values:
    """Its address, and the bytes from there to the end of its allocation."""
    code = context.code
    pointer = context.pointer(operand).in_lane(code, lane)
    return [pointer.addresses(code, 0), code.elementwise("usub.sat", pointer.allocation.size, pointer.offset)]


def _is_private(context: Context, operand: Operand, lane: ir.Value) -> ir.Value:
    """Whether a pointer is into local or shared memory, going by its allocation's tag."""
    code, storage = context.code, context.storage
    origins = storage.points_to.of(operand)
    if Unknown.ANYWHERE in origins:
        origins = origins | storage.points_to.escaped
    private = [origin for origin in origins if isinstance(origin, Value | Variable) and is_private(origin)]
    tag = context.pointer(operand).in_lane(code, lane).allocation.tag
    return reduce(code.or_, [code.equal(tag, LONG(own)) for own in sorted(map(storage.tag, private))], BIT(0))
