"""Tests the addresses that the pass `check_alignment` has marked. The access is made whatever the answer."""

from dataclasses import replace

from llvmlite import ir

from ....analysis.points_to import Origin
from ....ir.nodes import Op, Value
from ..emit.code import INT, LONG, VOID, lanes_in, like
from ..emit.context import Context
from .pointers import Place, Ramp, Term


def guard_alignment(context: Context, access: Op) -> None:
    code, place = context.code, context.place(access.operands[0])
    width, phase = access.attributes["aligned"], access.attributes.get("phase", 0)
    start = place.moved(code, LONG(-phase), True, 1)

    # Usually the lanes are whole pieces apart, and the first answers for them all.
    has_lanes = start.allocation.differs_by_lane or any(_step(term) % width for term in start.terms)
    addresses = start.addresses(code, context.lanes) if has_lanes else _first_lane(context, start)
    is_odd = code.nonzero(code.and_(addresses, like(addresses, width - 1)))
    odd_lanes = code.bits(is_odd) if lanes_in(is_odd) else code.sext(is_odd, INT)
    odd_lanes = code.and_(odd_lanes, context.active_bits(access))

    with code.if_then(code.nonzero(odd_lanes), likely=False):
        lane = code.first_lane(odd_lanes)
        _report(context, access, width, start.in_lane(code, lane), code.add(context.rank, lane))


def guard_arguments(context: Context) -> None:
    """Tests each argument that some access counts on. The first such access answers for it."""
    firsts: dict[Origin, Op] = {}
    for op in context.program.walk():
        if "aligned_argument" in op.attributes:
            firsts.setdefault(context.storage.home(op.operands[0]), op)
    for argument, access in firsts.items():
        assert isinstance(argument, Value)
        code, place, width = context.code, context.place(argument), access.attributes["aligned_argument"]
        with code.if_then(code.nonzero(code.and_(place.addresses(code, 0), LONG(width - 1))), likely=False):
            _report(context, access, width, place, INT(0))


def _report(context: Context, access: Op, width: int, place: Place, rank: ir.Value) -> None:
    code = context.code
    action = "read" if access.code == "load" else "write"
    site = LONG(context.storage.site("misaligned", access, width, action))
    array = [code.address(place.allocation.base), place.allocation.size, place.allocation.tag]
    arguments = [context.worker, site, code.zext(rank, LONG), *array, place.offset]
    code.declared("gpu2cpu.notice", VOID, arguments, "cold nounwind")


def _step(term: Term) -> int:
    """The lanes of a term are a multiple of this many bytes apart."""
    return term.scale * term.subscript.stride if isinstance(term.subscript, Ramp) else term.scale


def _first_lane(context: Context, place: Place) -> ir.Value:
    """The first lane's address, less any terms that are known to add only whole pieces."""
    ramps = tuple(term for term in place.terms if isinstance(term.subscript, Ramp))
    return replace(place, terms=ramps).in_lane(context.code, INT(0)).addresses(context.code, 0)
