"""Brings the bounds in a fat pointer up to date, where its block of the heap may have been freed since."""

from dataclasses import replace

from llvmlite import ir

from ....ir.heap import HEADER_BYTES
from ....ir.nodes import Op
from ..layout import WORD, Header, Launch
from ..llvm.builder import BYTES, LONG, lanes_in, like, vector
from ..support.routines import is_block, read_header
from ..values.context import Context
from ..values.pointers import FatPointer
from .gathers import gather


def for_guard(context: Context, op: Op, pointer: FatPointer) -> FatPointer:
    """The pointer with the bounds that this operation's guard must test."""
    return as_it_is_now(context, pointer) if op in context.storage.after_free else pointer


def as_it_is_now(context: Context, pointer: FatPointer) -> FatPointer:
    """The pointer with what its block's header now says. With lanes, the tags are left for the slow path."""
    code, held = context.code, pointer.allocation
    if isinstance(held.tag, ir.Constant):
        return pointer
    base, lanes = code.address(held.base), lanes_in(held.base)
    start, length = (
        code.splat(code.read(context.launch, at), lanes) for at in (Launch.HEAP, Launch.HEAP_BYTES)
    )
    # An inactive lane may hold anything, so its tag alone does not show that it has a header.
    has_header = code.and_(is_block(code, held.tag), code.below(code.sub(base, start), length))
    if not lanes:
        size, tag = code.either(has_header, lambda: read_header(code, base), lambda: [held.size, held.tag])
        return replace(pointer, allocation=replace(held, size=size, tag=tag))
    places = code.add(base, like(base, Header.SIZE * WORD - HEADER_BYTES))
    sizes = gather(code, code.inttoptr(places, vector(BYTES, lanes)), LONG, has_header)
    size = code.select(has_header, code.elementwise("smax", sizes, like(sizes, 0)), held.size)
    return replace(pointer, allocation=replace(held, size=size))
