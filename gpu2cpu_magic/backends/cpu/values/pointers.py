"""Fat pointers: generated code holds a pointer as an allocation and an offset into it.

A plain address cannot be checked, as it does not say which array it belongs to. A fat pointer carries its
array's base and size, as in CCured and Cyclone, and arithmetic changes only its offset:

    float *p = a + 3;       allocation = (base of a, size of a, tag of a)      offset = 12
    p[i]                    allocation = the same                              offset = 12 + 4 * i

The access is allowed if `offset + 4 <= size`. The *tag* numbers the allocation for messages: see `Named`.

These classes exist only while compiling, so a fat pointer costs no struct at run time. Stored in memory, a
pointer is a plain address, as the user's code expects, and `Context.look_up` makes it fat again.

The part of an offset that differs between lanes stays symbolic, as a list of terms, until an access needs it.
For `a[threadIdx.x]` the access can then see that its lanes are side by side, and check and load them all at
once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import gcd

from llvmlite import ir

from ....ir.types import I32, U32
from ..llvm.builder import INT, LONG, CodeBuilder, element_of, lanes_in, like, steps


@dataclass(frozen=True, slots=True)
class Ramp:
    """The lanes `first`, `first + stride`, `first + 2 * stride` and so on, kept as that formula."""

    first: ir.Value
    stride: int
    lanes: int
    may_wrap: bool = True  # False if its range is known to keep well clear of both ends of its type.


def materialised(code: CodeBuilder, number: ir.Value | Ramp) -> ir.Value:
    """The number as an LLVM value. A ramp is worked out, into a vector."""
    if not isinstance(number, Ramp):
        return number
    first, lanes = number.first, number.lanes
    return code.add(code.splat(first, lanes), steps(first.type, number.stride, lanes))


def _as_spread(code: CodeBuilder, subscript: ir.Value | Ramp) -> tuple[ir.Value, Sequence[int]] | None:
    """The first lane, and how far each is from it. A subscript of under 32 bits would wrap too soon."""
    if not isinstance(subscript, Ramp):
        return code.spreads.get(subscript)
    offsets = [lane * subscript.stride for lane in range(subscript.lanes)]
    return (subscript.first, offsets) if subscript.first.type.width >= 32 else None


@dataclass(frozen=True, slots=True)
class Term:
    """One addend of an offset, `subscript * scale` bytes, whose subscript has lanes."""

    subscript: ir.Value | Ramp
    is_signed: bool
    scale: int


@dataclass(frozen=True, slots=True)
class Allocation:
    """An array or a variable, whose byte at `offset` is at the address `base + lane * pitch + offset * row`.

    Memory that all lanes share has no pitch, and a row of 1. A thread's own array has a copy for each lane,
    `pitch` bytes apart. Where it can be, that array is *interleaved* with its neighbours', so that `v[k]` is
    one vector, which LLVM can keep in a register. For `float v[2]` and four lanes, pitch and row are 4:

        v[0] of lanes 0 to 3, then v[1] of lanes 0 to 3

    Where lanes may point into different allocations, `base`, `size` and `tag` have lanes.
    """

    base: ir.Value
    size: ir.Value
    tag: ir.Value
    pitch: int = 0
    row: int = 1

    @property
    def differs_by_lane(self) -> bool:
        return bool(lanes_in(self.base))

    @property
    def has_one_start(self) -> bool:
        """Whether all the lanes count their offsets from the same byte."""
        return not self.differs_by_lane and not self.pitch

    def bases(self, code: CodeBuilder, lanes: int) -> ir.Value:
        """The address of each lane's allocation."""
        bases = code.splat(code.address(self.base), lanes)
        return code.add(bases, steps(LONG, self.pitch, lanes)) if lanes and self.pitch else bases


NOWHERE = Allocation(LONG(0), LONG(0), LONG(0))


def scaled(code: CodeBuilder, subscript: ir.Value, is_signed: bool, scale: int) -> ir.Value:
    """`subscript * scale`, in 64 bits. Only a product that cannot wrap is flagged, for `unscaled`."""
    wide = code.resize(subscript, LONG, is_signed)
    cannot_wrap = element_of(subscript).width <= 32 and 0 < scale < 1 << 31
    return wide if scale == 1 else code.mul(wide, like(wide, scale), flags=["nsw"] if cannot_wrap else [])


def unscaled(offset: ir.Value) -> tuple[ir.Value, int]:
    """The subscript and the scale, if the offset is exactly their product."""
    is_product = getattr(offset, "opname", "") == "mul" and offset.flags and not lanes_in(offset)
    return (offset.operands[0], offset.operands[1].constant) if is_product else (offset, 1)


@dataclass(frozen=True, slots=True)
class FatPointer:
    """A pointer for each lane, whose offset in bytes is `offset`, which all lanes share, plus the `terms`."""

    allocation: Allocation
    offset: ir.Value = LONG(0)  # noqa: RUF009
    terms: tuple[Term, ...] = ()

    def moved(
        self, code: CodeBuilder, subscript: ir.Value | Ramp, is_signed: bool = True, scale: int = 1
    ) -> "FatPointer":
        """The pointer that is `subscript * scale` bytes further on."""
        if isinstance(subscript, Ramp) or lanes_in(subscript):
            return replace(self, terms=(*self.terms, Term(subscript, is_signed, scale)))
        distance = scaled(code, subscript, is_signed, scale)
        is_at_start = isinstance(self.offset, ir.Constant) and not self.offset.constant
        return replace(self, offset=distance if is_at_start else code.add(self.offset, distance))

    def offsets(self, code: CodeBuilder, lanes: int) -> ir.Value:
        total = code.splat(self.offset, lanes)
        for term in self.terms:
            subscript = materialised(code, term.subscript)
            total = code.add(total, scaled(code, subscript, term.is_signed, term.scale))
        return total

    def pinned(self, code: CodeBuilder) -> "FatPointer":
        """The same pointer, for a slow path. LLVM cannot move what is computed from this out of its loop."""

        def pin(value: ir.Value) -> ir.Value:
            if isinstance(value, ir.Constant):
                return value
            copy = code.buffer(value.type, "pinned")
            code.store(value, copy)
            return code.volatile(copy)

        def pin_term(term: Term) -> Term:
            lanes = term.subscript
            return replace(
                term,
                subscript=replace(lanes, first=pin(lanes.first)) if isinstance(lanes, Ramp) else pin(lanes),
            )

        return FatPointer(self.allocation, pin(self.offset), tuple(map(pin_term, self.terms)))

    def addresses(self, code: CodeBuilder, lanes: int) -> ir.Value:
        offsets = scaled(code, self.offsets(code, lanes), True, self.allocation.row)
        return code.add(self.allocation.bases(code, lanes), offsets)

    def as_ramp(self, code: CodeBuilder) -> tuple[ir.Value, int] | None:
        """The first lane's offset and the step to the next, if the offsets are evenly spaced.

        They are so only while no subscript wraps around between lanes, which `wrap_tests` finds out.
        """
        first, stride = FatPointer(self.allocation, self.offset), 0
        for term in self.terms:
            if not isinstance(term.subscript, Ramp) or term.subscript.first.type.width < 32:
                return None
            first = first.moved(code, term.subscript.first, term.is_signed, term.scale)
            stride += term.subscript.stride * term.scale
        return first.offset, stride

    def as_spread(self, code: CodeBuilder) -> tuple[ir.Value, list[int]] | None:
        """The first lane's offset and the bytes from it to each lane's, if those are constants.

        They are so if each subscript is a ramp or comes from a `spread`, and `wrap_tests` hold.
        """
        first, rows = FatPointer(self.allocation, self.offset), []
        for term in self.terms:
            if not (spread := _as_spread(code, term.subscript)):
                return None
            first = first.moved(code, spread[0], term.is_signed, term.scale)
            rows.append([offset * term.scale for offset in spread[1]])
        return (first.offset, [sum(column) for column in zip(*rows, strict=True)]) if rows else None

    def cut_before_wrapping(self, code: CodeBuilder, beyond: int = 0) -> "FatPointer | None":
        """`a[t]`, with `a` cut short where `t` would wrap around. Its guard then stands for `wrap_tests` too.

        The cut is made once, outside every loop, and so costs nothing. Only a rising ramp can be cut for.
        """
        is_from_start = isinstance(self.offset, ir.Constant) and self.offset.constant >= 0
        match self.terms:
            case [Term(Ramp(first, stride), is_signed, scale)] if is_from_start and min(stride, scale) > 0:
                if first.type == INT and scale < 1 << 31:
                    reachable = ((I32 if is_signed else U32).highest + 1 - beyond) * scale
                    size = code.smaller(self.allocation.size, LONG(reachable))
                    return replace(self, allocation=replace(self.allocation, size=size))
        return None

    def wrap_tests(self, code: CodeBuilder, beyond: int = 0) -> list[ir.Value]:
        """Tests that no 32-bit ramp or spread wraps around, in its lanes or so many elements `beyond` them.

        An unsigned `1 - t` is 1, 0, 4294967295, and so its third lane is not just below its second.
        """
        tests = []
        for term in self.terms:
            is_safe = isinstance(term.subscript, Ramp) and not term.subscript.may_wrap
            if not is_safe and (spread := _as_spread(code, term.subscript)) and spread[0].type == INT:
                first, offsets = spread
                type = I32 if term.is_signed else U32
                compare = code.icmp_signed if term.is_signed else code.icmp_unsigned
                if min(offsets) < 0:
                    tests.append(compare(">=", first, INT(type.lowest - min(offsets))))
                if max(offsets) > 0 or beyond:
                    tests.append(compare("<=", first, INT(type.highest - max(offsets) - beyond)))
        return tests

    def as_one_term(self, code: CodeBuilder, is_inside: bool = False) -> Term | None:
        """The terms as a single one of 32 bits, if they can be: `(a + i)[j]` is `a[i + j]`.

        The sum saturates, so that one that overflows cannot wrap back into the array. A pointer that
        `is_inside` a fixed-size array has no such risk, and its terms may have different scales.
        """
        subscripts = [materialised(code, term.subscript) for term in self.terms]
        if any(element_of(subscript) != INT for subscript in subscripts):
            return None
        match self.terms:
            case [only]:
                return replace(only, subscript=subscripts[0])
            case [left, right] if left.is_signed and right.is_signed and left.scale == right.scale:
                return replace(left, subscript=code.elementwise("sadd.sat", *subscripts))
            case [_, _, *_] if is_inside and (scale := gcd(*(term.scale for term in self.terms))):
                factors = [like(subscripts[0], term.scale // scale) for term in self.terms]
                return Term(reduce(code.add, map(code.mul, subscripts, factors)), True, scale)
        return None

    def in_lane(self, code: CodeBuilder, lane: ir.Value) -> "FatPointer":
        """One lane's pointer."""
        whole = self.allocation
        base, size, tag = (code.lane(part, lane) for part in (whole.base, whole.size, whole.tag))
        if whole.pitch:
            base = code.at(base, scaled(code, lane, False, whole.pitch))
        pointer = FatPointer(Allocation(base, size, tag, 0, whole.row), self.offset)
        for term in self.terms:
            if isinstance(ramp := term.subscript, Ramp):
                type = ramp.first.type
                subscript = code.add(ramp.first, code.mul(code.resize(lane, type), type(ramp.stride)))
            else:
                subscript = code.lane(term.subscript, lane)
            pointer = pointer.moved(code, subscript, term.is_signed, term.scale)
        return pointer
