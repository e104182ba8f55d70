"""Guards, and the accesses that are made one lane at a time: atomics, and those of a single place.

A guard is one comparison for all the lanes, whose branch is almost never taken. When it is, the support
library takes the lanes one at a time, and reports those that are both active and outside.
"""

from collections.abc import Callable
from dataclasses import replace

from llvmlite import ir

from ....ir.nodes import Op, Operand, defined_by
from ....ir.types import BOOL, U64, is_pointer, lane_count, scalar_of, target_of
from ..emit.code import BIT, BYTE, INT, LONG, Values, element_of, lanes_in, like, llvm_type, vector
from ..emit.context import Context
from ..layout import SiteKind
from ..support.routines import readable
from .atomics import Updater
from .pointers import Allocation, Place, place_at, scaled, unscaled
from .storage import unit_of

KINDS: dict[str, SiteKind] = {"load": "read", "store": "write", "atomic": "atomic"}


def find(context: Context, addresses: ir.Value) -> Place:
    """The pointers that addresses stand for."""
    code, lanes = context.code, lanes_in(addresses)
    addresses = readable(code, context.launch, addresses)

    def find_one(address: ir.Value) -> list[ir.Value]:
        found = code.declared(
            "gpu2cpu.find", ir.LiteralStructType([LONG] * 3), [address], "readnone nounwind"
        )
        return [code.extract_value(found, position) for position in range(3)]

    if lanes:
        columns = [code.variable(addresses) for _ in range(3)]
        with code.count(INT(0), INT(lanes)) as lane:
            for column, part in zip(columns, find_one(code.lane(addresses, lane)), strict=True):
                code.store(part, code.lane_pointer(column, lane))
        parts = [code.load(column) for column in columns]
    else:
        parts = find_one(addresses)
    return place_at(code, Allocation(*parts), code.sub(addresses, parts[0]))


def is_one_lane(mask: Operand | None) -> bool:
    """Whether at most one lane is active, as under `if (threadIdx.x == 0)`."""
    if both := defined_by(mask, "and"):
        return any(map(is_one_lane, both.operands))
    equal = defined_by(mask, "eq")
    varying = [each for each in equal.operands if lane_count(each.type)] if equal else []
    return len(varying) == 1 and bool(defined_by(varying[0], "ramp")) and scalar_of(varying[0].type).size >= 4


class Access:
    """Each way of doing it gives a list: the value that was read, or nothing for a store."""

    def __init__(self, context: Context, op: Op) -> None:
        self.context, self.code, self.op = context, context.code, op
        pointer, target = op.operands[0], target_of(op.operands[0].type)
        self.place, self.lanes, self.mask = context.place(pointer), lane_count(pointer.type), context.mask(op)
        self.width, self.writes = target.size, op.code != "load"
        self.type = BYTE if target is BOOL else llvm_type(U64 if is_pointer(target) else target)
        self.alignment = unit_of(op) or 1
        self.is_private = context.storage.is_private(pointer)
        self.operands = [self._as_stored(each) for each in op.operands[1:]]
        self.site = LONG(context.storage.site(KINDS[op.code], op, self.width))
        self.is_inside = op.attributes.get("guarded") == 0 or context.storage.is_surely_inside(pointer)

    def _as_stored(self, operand: Operand) -> ir.Value:
        if is_pointer(operand.type):
            return self.context.address(operand, lane_count(operand.type))
        number = self.context.number(operand)
        return self.code.resize(number, BYTE) if element_of(number) == BIT else number

    def _guarded(
        self,
        place: Place,
        tests: list[ir.Value],
        fast: Callable[[], Values],
        slow: Callable[[], Values],
        likely: bool = True,
    ) -> Values:
        """`tests` are all true, in the active lanes, if the fast way is safe."""
        code, tag = self.code, place.allocation.tag
        if self.writes and not (isinstance(tag, ir.Constant) and tag.constant > 0):
            tests = [*tests, code.icmp_signed(">", tag, like(tag, 0))]
        if not tests:
            return fast()
        is_safe = None
        for test in tests:
            if lanes_in(test):
                fails = code.xor(test, like(test, -1))
                test = code.not_(code.any(fails if self.mask is None else code.and_(fails, self.mask)))
            is_safe = test if is_safe is None else code.and_(is_safe, test)
        return code.either(is_safe, fast, slow, likely)

    def _inside(self, place: Place, offset: ir.Value, reach: int) -> list[ir.Value]:
        """The test that `reach` bytes at an offset are in the allocation, if there is any doubt."""
        return [] if self.is_inside else [self._has_room(place, offset, reach)]

    def _has_room(self, place: Place, offset: ir.Value, reach: int) -> ir.Value:
        code, size = self.code, place.allocation.size
        room = code.elementwise("usub.sat", size, like(size, reach - 1))
        offset, scale = unscaled(offset)  # The division moves out of every loop, and spares a shift in them.
        room = code.udiv(code.add(room, like(room, scale - 1)), like(room, scale))
        return code.icmp_unsigned("<", offset, code.splat(room, lanes_in(offset)))

    def _first_lane(self) -> ir.Value:
        return self.code.first_lane(self.context.active_bits(self.op))

    def _last_lane(self) -> ir.Value:
        return self.code.sub(
            INT(31), self.code.elementwise("ctlz", self.context.active_bits(self.op), BIT(0))
        )

    # One place.

    def _in_one_place(self) -> Values:
        """Any lanes all have the same pointer, and one at least is active. The last to store wins."""
        code, operands = self.code, self.operands
        if operands and lanes_in(*operands):
            operands = [code.lane(operands[0], self._last_lane())]
        results = self._single(self.place, operands, self._first_lane)
        return [code.splat(each, lane_count(self.op.result.type)) for each in results]

    def _in_one_lane(self) -> Values:
        code, bits = self.code, self.context.active_bits(self.op)

        def in_that_lane() -> Values:
            lane = code.first_lane(bits)
            operands = [code.lane(each, lane) for each in self.operands]
            return self._single(self.place.in_lane(code, lane), operands, lambda: lane)

        nothing = [self.type(None) for _ in self.op.results]
        results = code.either(code.nonzero(bits), in_that_lane, lambda: nothing, likely=False)
        return [code.splat(each, self.lanes) for each in results]

    def _single(self, place: Place, operands: Values, lane: Callable[[], ir.Value]) -> Values:
        code, allocation = self.code, place.allocation
        pointer = code.at(allocation.base, scaled(code, place.offset, True, allocation.row), self.type)
        tests = self._inside(place, place.offset, self.width)
        if self.alignment > 1:
            tests.append(self._is_aligned(pointer))

        def stray() -> Values:
            rank = code.zext(code.add(self.context.rank, lane()), LONG)
            arguments = [*self._stray_arguments(allocation, rank), place.offset]
            instead = code.declared("gpu2cpu.stray", LONG, arguments, "cold nounwind")
            return self._perform(code.inttoptr(instead, pointer.type), operands, is_stray=True)

        return self._guarded(place, tests, lambda: self._perform(pointer, operands), stray)

    def _is_aligned(self, pointer: ir.Value) -> ir.Value:
        return self.code.not_(
            self.code.nonzero(self.code.and_(self.code.address(pointer), LONG(self.alignment - 1)))
        )

    def _stray_arguments(self, allocation: Allocation, rank: ir.Value) -> list[ir.Value]:
        width = LONG(-self.width if self.writes else self.width)
        alignment = LONG(self.alignment)
        base = self.code.address(allocation.base)
        return [self.context.worker, self.site, rank, base, allocation.size, allocation.tag, width, alignment]

    def _perform(self, pointer: ir.Value, operands: Values, is_stray: bool = False) -> Values:
        code = self.code
        if self.op.code == "atomic":
            return [self._updater().one(pointer, operands)]
        # A stray access is volatile too, or LLVM would merge it with the fast one, and slow that down.
        if is_stray or self.op.detail == "volatile":
            done = code.volatile(pointer, *operands)
        else:
            done = code.store(operands[0], pointer, align=1) if self.writes else code.load(pointer, align=1)
        return [] if self.writes else [done]

    def _lane_by_lane(self) -> Values:
        code, lanes = self.code, self.context.lanes
        results = [code.variable(vector(self.type, lanes)(None)) for _ in self.op.results]
        with code.each_lane(self.context.active_bits(self.op)) as lane:
            operands = [code.lane(each, lane) for each in self.operands]
            done = self._single(self.place.in_lane(code, lane), operands, lambda: lane)
            for result, one in zip(results, done, strict=True):
                code.store(one, code.lane_pointer(result, lane))
        return [code.load(result) for result in results]

    # Atomics.

    def _updater(self) -> Updater:
        return Updater(self.code, self.op.detail, scalar_of(self.op.result.type), self.is_private)

    def _atomics(self) -> Values:
        code, place, allocation, lanes = self.code, self.place, self.place.allocation, self.context.lanes
        if is_one_lane(self.op.mask) and self.lanes:
            return self._in_one_lane()
        if not allocation.has_one_start or any(each.scale % self.width for each in place.terms):
            return self._lane_by_lane()
        start, bits = code.at(allocation.base, place.offset, self.type), self.context.active_bits(self.op)
        tests = [
            *map(self._is_aligned, (start, allocation.base)),
            *self._inside(place, place.offsets(code, self.lanes), self.width),
        ]

        def update(base: ir.Value, is_private: bool) -> Values:
            updater = replace(self._updater(), is_private=is_private)
            if not self.lanes:
                return [
                    updater.all_in_one_place(
                        code.at(base, place.offset, self.type), self.operands, bits, lanes
                    )
                ]
            return [updater.in_turn(code.at(base, 0, self.type), self._subscripts(), self.operands, bits)]

        def fast() -> Values:
            tally = self.context.tallies.get(self.context.storage.home(self.op.operands[0]))
            if not tally or "combined" not in self.op.attributes:
                return update(allocation.base, self.is_private)
            return code.either(
                code.nonzero(tally.size),
                lambda: update(tally.copy, True),
                lambda: update(allocation.base, False),
                likely=False,
            )

        return self._guarded(place, tests, fast, self._lane_by_lane)

    def _subscripts(self) -> ir.Value:
        """How many elements each lane is from the start of the allocation."""
        terms = tuple(replace(each, scale=each.scale // self.width) for each in self.place.terms)
        shared = self.code.sdiv(self.place.offset, LONG(self.width))
        return Place(self.place.allocation, shared, terms).offsets(self.code, self.lanes)
