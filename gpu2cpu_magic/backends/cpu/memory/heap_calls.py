"""Writes a kernel's `allocate` and `free`, as calls of `support/heap.py` for each active lane."""

from collections.abc import Callable

from llvmlite import ir

from ....ir.nodes import Op, Program, Value
from ....ir.types import lane_count, target_of
from ..llvm.builder import LONG, vector
from ..support.routines import is_block, readable
from ..values.context import Context
from ..values.pointers import Allocation, FatPointer
from .heap_bounds import as_it_is_now

# Tells an observer of a block that has just been allocated or freed. It takes the site and the block.
Listener = Callable[[ir.Value, Allocation], None]


def allocate(context: Context, op: Op, listener: Listener) -> FatPointer:
    """A `malloc` that gives null is no fault. It is noted, as it would explain a later one."""
    code = context.code
    name, element_size = _declared_as(op.result, context.program)
    site = LONG(context.storage.site("allocate", op, element_size, name))
    lanes, sizes = lane_count(op.result.type), context.number(op.operands[0])
    addresses = code.variable(vector(LONG, lanes)(None))
    with code.for_each_lane(context.active_bits(op)) as lane:
        arguments = [code.address(context.worker), site, code.lane(sizes, lane)]
        address = code.call_named("gpu2cpu.allocate_block", LONG, arguments, "nounwind")
        code.store(address, code.lane_pointer(addresses, lane) if lanes else addresses)
        with code.if_then(code.is_zero(address), likely=False):
            context.call_slow_path("notice", site, context.culprit(op, lane), *[LONG(0)] * 4)
    pointer = context.look_up(code.load(addresses))
    listener(site, pointer.allocation)
    return pointer


def free(context: Context, op: Op, listener: Listener) -> None:
    """Null is ignored. Anything else but the start of a live block is reported, and is left as it is."""
    code, site = context.code, LONG(context.storage.site("free", op))
    with code.for_each_lane(context.active_bits(op)) as lane:
        pointer = context.pointer(op.operands[0]).in_lane(code, lane)
        address = readable(code, context.launch, pointer.addresses(code, 0))
        with code.if_then(code.nonzero(address)):
            found = context.look_up(address)
            arguments = [code.address(context.worker), site, address]
            was_live = code.nonzero(code.call_named("gpu2cpu.free_block", LONG, arguments, "nounwind"))
            with code.if_else(was_live, likely=True) as (freed, refused):
                with freed:
                    listener(site, found.allocation)
                with refused:
                    _report(context, site, context.culprit(op, lane), pointer, found)


def _report(context: Context, site: ir.Value, rank: ir.Value, given: FatPointer, found: FatPointer) -> None:
    """Blames the block that the address is in, or else the variable or the argument that it came from."""
    code = context.code

    def details(pointer: FatPointer) -> list[ir.Value]:
        allocation = as_it_is_now(context, pointer).allocation
        return [code.address(allocation.base), allocation.size, allocation.tag, pointer.offset]

    is_on_heap = is_block(code, found.allocation.tag)
    words = [code.select(is_on_heap, *pair) for pair in zip(details(found), details(given), strict=True)]
    context.call_slow_path("notice", site, rank, *words)


def _declared_as(pointer: Value, program: Program) -> tuple[str, int]:
    """The name and the element's size that a new block has in `float *p = (float *)malloc(n)`, if any."""
    for op in program.walk():
        if op.code == "cast" and op.operands[0] is pointer:
            pointer = op.result
            break
    name = pointer.name.partition(".")[0]
    return name if name.isidentifier() else "", target_of(pointer.type).size
