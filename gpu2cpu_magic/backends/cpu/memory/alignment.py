"""Tests the addresses that the pass `check_alignment` has marked.

A GPU refuses to load a `float4` from an address that is not a multiple of 16. A CPU does not mind, so we
report such an access, and then make it all the same.
"""

from dataclasses import replace

from llvmlite import ir

from ....analysis.points_to import Origin
from ....ir.nodes import Op, Value
from ..llvm.builder import INT, LONG, lanes_in, like
from ..values.context import Context
from ..values.pointers import FatPointer, Ramp, Term


def guard_alignment(context: Context, access: Op) -> None:
    """Reports the access if the address of any active lane is misaligned."""
    code, pointer = context.code, context.pointer(access.operands[0])
    width, phase = access.attributes["aligned"], access.attributes.get("phase", 0)
    start = pointer.moved(code, LONG(-phase))

    # Usually the lanes are a multiple of the width apart, and the first answers for them all.
    has_lanes = start.allocation.differs_by_lane or any(_step(term) % width for term in start.terms)
    addresses = start.addresses(code, context.lanes) if has_lanes else _first_lane(context, start)
    is_misaligned = code.nonzero(code.and_(addresses, like(addresses, width - 1)))
    failing = code.bits(is_misaligned) if lanes_in(is_misaligned) else code.sext(is_misaligned, INT)
    failing = code.and_(failing, context.active_bits(access))

    with code.if_then(code.nonzero(failing), likely=False):
        lane = code.first_lane(failing)
        _report(context, access, width, start.in_lane(code, lane), context.culprit(access, lane))


def guard_arguments(context: Context) -> None:
    """Tests, once, each argument that some access counts on being aligned. The first of those is blamed."""
    firsts: dict[Origin, Op] = {}
    for op in context.program.walk():
        if "aligned_argument" in op.attributes:
            firsts.setdefault(context.storage.home(op.operands[0]), op)
    for argument, access in firsts.items():
        assert isinstance(argument, Value)
        code, pointer, width = context.code, context.pointer(argument), access.attributes["aligned_argument"]
        with code.if_then(code.nonzero(code.and_(pointer.addresses(code, 0), LONG(width - 1))), likely=False):
            _report(context, access, width, pointer, LONG(0))


def _report(context: Context, access: Op, width: int, pointer: FatPointer, rank: ir.Value) -> None:
    code = context.code
    action = "read" if access.code == "load" else "write"
    site = LONG(context.storage.site("misaligned", access, width, action))
    array = [code.address(pointer.allocation.base), pointer.allocation.size, pointer.allocation.tag]
    context.call_slow_path("notice", site, rank, *array, pointer.offset)


def _step(term: Term) -> int:
    """The lanes of a term are a multiple of this many bytes apart."""
    return term.scale * term.subscript.stride if isinstance(term.subscript, Ramp) else term.scale


def _first_lane(context: Context, pointer: FatPointer) -> ir.Value:
    """The first lane's address, less any terms that are known to add a multiple of the width."""
    ramps = tuple(term for term in pointer.terms if isinstance(term.subscript, Ramp))
    return replace(pointer, terms=ramps).in_lane(context.code, INT(0)).addresses(context.code, 0)
