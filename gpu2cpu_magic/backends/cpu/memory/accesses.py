"""Guards, and the accesses that are made one element at a time.

A *guard* is the bounds check of an access. It is one test for all the lanes, and one branch that almost
always goes the same way. For a load of `a[i]` in eight lanes, where `i` is `threadIdx.x`:

    if (offset of lane 0 + 32 <= size of a)     load 32 bytes                    the fast path
    else                                        call gpu2cpu.stray_lanes         the slow path

A guard may fail where nothing is wrong, as when only inactive lanes are past the end. So the slow path takes
the active lanes one at a time, and makes each access that is allowed. One that is not is *stray*: it is
reported, and reads 0 or writes nothing. The slow path is out of line, in `support/routines.py`, so that it
adds little to each access.
"""

from collections.abc import Callable

from llvmlite import ir

from ....ir.nodes import Op, Operand, Value, Variable, defined_by
from ....ir.types import BOOL, U64, is_pointer, lane_count, scalar_of, target_of
from ..layout import SiteKind
from ..llvm.builder import BIT, BYTE, INT, LONG, Side, Values, element_of, lanes_in, like, llvm_type, vector
from ..values.context import Context
from ..values.pointers import Allocation, FatPointer, scaled, unscaled
from ..values.private_copies import Word
from ..values.storage import unit_of
from .atomics import AtomicUpdater
from .heap_bounds import for_guard

KINDS: dict[str, SiteKind] = {"load": "read", "store": "write", "atomic": "atomic"}


def is_one_lane(mask: Operand | None) -> bool:
    """Whether at most one lane is active, as under `if (threadIdx.x == 0)`."""
    if both := defined_by(mask, "and"):
        return any(map(is_one_lane, both.operands))
    equal = defined_by(mask, "eq")
    varying = [operand for operand in equal.operands if lane_count(operand.type)] if equal else []
    return len(varying) == 1 and bool(defined_by(varying[0], "ramp")) and scalar_of(varying[0].type).size >= 4


class GuardedAccess:
    """Writes one load, store or atomic.

    Each way to make it returns a list, of the value that was read or of nothing, as `CodeBuilder.either`
    wants. `pointer` is always a fat pointer here, and `raw` is an LLVM pointer.
    """

    def __init__(self, context: Context, op: Op) -> None:
        self.context, self.code, self.op = context, context.code, op
        address, storage = op.operands[0], context.storage
        target = target_of(address.type)
        self.pointer, self.lanes = for_guard(context, op, context.pointer(address)), lane_count(address.type)
        self.mask = context.mask(op)
        self.writes = op.code != "load"
        self.width, self.alignment = target.size, unit_of(op) or 1
        self.type = BYTE if target is BOOL else llvm_type(U64 if is_pointer(target) else target)
        self.operands = [self._as_stored(operand) for operand in op.operands[1:]]
        self.site = LONG(storage.site(KINDS[op.code], op, self.width))
        self.is_private = storage.is_private(address)
        self.is_inside = storage.needs_no_guard(op)
        home = storage.home(address) if "combined" in op.attributes else None
        self.copy = storage.private_copies.get(home) if isinstance(home, Value | Variable) else None

    def _as_stored(self, operand: Operand) -> ir.Value:
        """A value as memory holds it: a pointer as its address, and a bool as a byte."""
        if is_pointer(operand.type):
            return self.context.address(operand, lane_count(operand.type))
        number = self.context.number(operand)
        return self.code.resize(number, BYTE) if element_of(number) == BIT else number

    def guarded(
        self, pointer: FatPointer, tests: list[ir.Value], fast: Side, slow: Side, likely: bool = True
    ) -> Values:
        """Takes the fast path if every test holds in every active lane, and else the slow path."""
        code, tag = self.code, pointer.allocation.tag
        if self.writes and not (isinstance(tag, ir.Constant) and tag.constant > 0):  # It may be read-only.
            tests = [*tests, code.icmp_signed(">", tag, like(tag, 0))]
        is_safe = None
        for test in tests:
            if lanes_in(test):
                fails = code.xor(test, like(test, -1))
                test = code.not_(code.any(fails if self.mask is None else code.and_(fails, self.mask)))
            is_safe = test if is_safe is None else code.and_(is_safe, test)
        return fast() if is_safe is None else code.either(is_safe, fast, slow, likely)

    def bounds_tests(self, pointer: FatPointer, offset: ir.Value, reach: int) -> list[ir.Value]:
        """The test that `reach` bytes at an offset are in the allocation, or none if that is proved."""
        return [] if self.is_inside else [self.has_room(pointer, offset, reach)]

    def has_room(self, pointer: FatPointer, offset: ir.Value, reach: int) -> ir.Value:
        """Whether `offset + reach <= size`, in a form that cannot overflow."""
        code, size = self.code, pointer.allocation.size
        room = code.elementwise("usub.sat", size, like(size, reach - 1))
        offset, scale = unscaled(offset)  # The division moves out of every loop, and spares a shift in them.
        room = code.udiv(code.add(room, like(room, scale - 1)), like(room, scale))
        return code.below(offset, code.splat(room, lanes_in(offset)))

    def first_lane(self) -> ir.Value:
        return self.code.first_lane(self.context.active_bits(self.op))

    def last_lane(self) -> ir.Value:
        leading_zeros = self.code.elementwise("ctlz", self.context.active_bits(self.op), BIT(0))
        return self.code.sub(INT(31), leading_zeros)

    # One element at a time.

    def uniform(self) -> Values:
        """One access for all the lanes, which have the same pointer. One at least is active.

        If they store different values, the last active lane's wins.
        """
        code, operands = self.code, self.operands
        if operands and lanes_in(*operands):
            operands = [code.lane(operands[0], self.last_lane())]
        results = self.single(self.pointer, operands, self.first_lane)
        return [code.splat(result, lane_count(self.op.result.type)) for result in results]

    def in_one_lane(self) -> Values:
        """An access for which at most one lane is active."""
        code, bits = self.code, self.context.active_bits(self.op)
        zeros = [self.type(None) for _ in self.op.results]
        results = code.either(code.nonzero(bits), lambda: self._in_lane(code.first_lane(bits)), lambda: zeros)
        return [code.splat(result, self.lanes) for result in results]

    def _in_lane(self, lane: ir.Value) -> Values:
        operands = [self.code.lane(operand, lane) for operand in self.operands]
        pointer = self.pointer.in_lane(self.code, lane)
        if self.pointer.allocation.differs_by_lane:
            pointer = for_guard(self.context, self.op, pointer)
        return self.single(pointer, operands, lambda: lane)

    def single(self, pointer: FatPointer, operands: Values, lane: Callable[[], ir.Value]) -> Values:
        """Guards and makes an access of one element. `lane` is asked for only on the slow path."""
        code, allocation = self.code, pointer.allocation
        raw = code.at(self.target(allocation), scaled(code, pointer.offset, True, allocation.row), self.type)
        tests = self.bounds_tests(pointer, pointer.offset, self.width)
        if self.alignment > 1:
            tests.append(self.is_aligned(raw))

        def stray() -> Values:
            rank = self.context.culprit(self.op, lane())
            arguments = [*self.stray_arguments(allocation, rank), pointer.offset]
            instead = self.context.call_slow_path("stray", *arguments, result=LONG)
            return self.perform(code.inttoptr(instead, raw.type), operands, is_stray=True)

        return self.guarded(pointer, tests, lambda: self.perform(raw, operands), stray)

    def is_aligned(self, raw: ir.Value) -> ir.Value:
        return self.code.is_zero(self.code.and_(self.code.address(raw), LONG(self.alignment - 1)))

    def stray_arguments(self, allocation: Allocation, rank: ir.Value) -> list[ir.Value]:
        """What both slow paths are told: see `STRAY` in `support/routines.py`."""
        width = LONG(-self.width if self.writes else self.width)
        base = self.code.address(allocation.base)
        return [self.site, rank, base, allocation.size, allocation.tag, width, LONG(self.alignment)]

    def perform(self, raw: ir.Value, operands: Values, is_stray: bool = False) -> Values:
        """The instruction itself, for one element, with no guard."""
        code = self.code
        if self.op.code == "atomic":
            return self.updating(lambda updater: updater.update(raw, operands))
        # A stray access is volatile too, or LLVM would merge it with the fast one, and slow that down.
        if is_stray or self.op.detail == "volatile":
            done = code.volatile(raw, *operands)
        else:
            done = code.store(operands[0], raw, align=1) if self.writes else code.load(raw, align=1)
        return [] if self.writes else [done]

    def lane_by_lane(self) -> Values:
        """A loop over the active lanes, each with a guard of its own. This suits any access."""
        code = self.code
        results = [code.variable(vector(self.type, self.context.lanes)(None)) for _ in self.op.results]
        with code.for_each_lane(self.context.active_bits(self.op)) as lane:
            for result, element in zip(results, self._in_lane(lane), strict=True):
                code.store(element, code.lane_pointer(result, lane))
        return [code.load(result) for result in results]

    # Atomics.

    def target(self, allocation: Allocation) -> ir.Value:
        """The address of the array that the access goes to, which for an atomic may be this core's copy."""
        return self.copy.read(self.code, self.context.scratch, Word.TARGET) if self.copy else allocation.base

    def updating(self, update: Callable[[AtomicUpdater], ir.Value]) -> Values:
        """Makes an atomic's update. If its array may have copies, the launch says if it is private."""

        def made(is_private: bool) -> Values:
            return [
                update(AtomicUpdater(self.code, self.op.detail, scalar_of(self.op.result.type), is_private))
            ]

        if not self.copy:
            return made(self.is_private)
        is_private = self.code.nonzero(self.copy.read(self.code, self.context.scratch, Word.IS_PRIVATE))
        return self.code.either(is_private, lambda: made(True), lambda: made(False))
