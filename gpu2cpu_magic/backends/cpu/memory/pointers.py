"""Pointers as generated code holds them: an allocation and an offset.

The part of an offset that differs between lanes stays a list of terms until an access needs it. The access
can then see that its lanes are side by side, and check and load them all at once.
"""

from dataclasses import dataclass, replace

from llvmlite import ir

from ..emit.code import INT, LONG, Code, element_of, lanes_in, like, steps


@dataclass(frozen=True, slots=True)
class Ramp:
    first: ir.Value
    stride: int
    lanes: int

    def spread(self, code: Code) -> ir.Value:
        return code.add(code.splat(self.first, self.lanes), steps(self.first.type, self.stride, self.lanes))


@dataclass(frozen=True, slots=True)
class Term:
    """`scale` bytes for each unit of a subscript that has lanes."""

    subscript: ir.Value | Ramp
    is_signed: bool
    scale: int


@dataclass(frozen=True, slots=True)
class Allocation:
    """The byte at `offset` is at `base + lane * pitch + offset * row`.

    Memory that lanes share has no pitch. A thread's own array has one, and if its elements are interleaved
    with those of other threads, a row as well. Where lanes may point into different allocations, `base`,
    `size` and `tag` have lanes.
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

    def bases(self, code: Code, lanes: int) -> ir.Value:
        """The address of each lane's allocation."""
        bases = code.splat(code.address(self.base), lanes)
        return code.add(bases, steps(LONG, self.pitch, lanes)) if lanes and self.pitch else bases


NOWHERE = Allocation(LONG(0), LONG(0), LONG(0))


def scaled(code: Code, subscript: ir.Value, is_signed: bool, scale: int) -> ir.Value:
    wide = code.resize(subscript, LONG, is_signed)
    cannot_wrap = element_of(subscript).width <= 32 and 0 < scale < 1 << 31
    return wide if scale == 1 else code.mul(wide, like(wide, scale), flags=["nsw"] * cannot_wrap)


def unscaled(offset: ir.Value) -> tuple[ir.Value, int]:
    """The subscript and the scale, if the offset is exactly their product."""
    is_product = getattr(offset, "opname", "") == "mul" and offset.flags and not lanes_in(offset)
    return (offset.operands[0], offset.operands[1].constant) if is_product else (offset, 1)


@dataclass(frozen=True, slots=True)
class Place:
    allocation: Allocation
    offset: ir.Value = LONG(0)  # noqa: RUF009
    terms: tuple[Term, ...] = ()

    @property
    def is_at_start(self) -> bool:
        return isinstance(self.offset, ir.Constant) and not self.offset.constant

    def moved(self, code: Code, subscript: ir.Value | Ramp, is_signed: bool, scale: int) -> "Place":
        if isinstance(subscript, Ramp) or lanes_in(subscript):
            return replace(self, terms=(*self.terms, Term(subscript, is_signed, scale)))
        distance = scaled(code, subscript, is_signed, scale)
        return replace(self, offset=distance if self.is_at_start else code.add(self.offset, distance))

    def offsets(self, code: Code, lanes: int) -> ir.Value:
        total = code.splat(self.offset, lanes)
        for term in self.terms:
            subscript = term.subscript.spread(code) if isinstance(term.subscript, Ramp) else term.subscript
            total = code.add(total, scaled(code, subscript, term.is_signed, term.scale))
        return total

    def addresses(self, code: Code, lanes: int) -> ir.Value:
        offsets = scaled(code, self.offsets(code, lanes), True, self.allocation.row)
        return code.add(self.allocation.bases(code, lanes), offsets)

    def as_ramp(self, code: Code) -> tuple[ir.Value, int] | None:
        """The first lane's offset and the step to the next, if the offsets are evenly spaced.

        A subscript that wraps around between lanes puts the first lane gigabytes away, where its guard fails.
        """
        first, stride = Place(self.allocation, self.offset), 0
        for term in self.terms:
            if not isinstance(term.subscript, Ramp) or term.subscript.first.type.width < 32:
                return None
            first = first.moved(code, term.subscript.first, term.is_signed, term.scale)
            stride += term.subscript.stride * term.scale
        return first.offset, stride

    def as_one_term(self, code: Code) -> Term | None:
        """The terms in 32 bits, as `(a + i)[j]` is `a[i + j]`. Too large a sum sticks at its limit."""
        subscripts = [
            each.subscript.spread(code) if isinstance(each.subscript, Ramp) else each.subscript
            for each in self.terms
        ]
        if any(element_of(each) != INT for each in subscripts):
            return None
        match self.terms:
            case [only]:
                return replace(only, subscript=subscripts[0])
            case [one, other] if one.is_signed and other.is_signed and one.scale == other.scale:
                return replace(one, subscript=code.elementwise("sadd.sat", *subscripts))
        return None

    def in_lane(self, code: Code, lane: ir.Value) -> "Place":
        """One lane's pointer."""
        whole = self.allocation
        base, size, tag = (code.lane(each, lane) for each in (whole.base, whole.size, whole.tag))
        if whole.pitch:
            base = code.at(base, scaled(code, lane, False, whole.pitch))
        place = Place(Allocation(base, size, tag, 0, whole.row), self.offset)
        for term in self.terms:
            if isinstance(ramp := term.subscript, Ramp):
                type = ramp.first.type
                subscript = code.add(ramp.first, code.mul(code.resize(lane, type), type(ramp.stride)))
            else:
                subscript = code.lane(term.subscript, lane)
            place = place.moved(code, subscript, term.is_signed, term.scale)
        return place


def place_at(code: Code, allocation: Allocation, offsets: ir.Value) -> Place:
    return Place(allocation).moved(code, offsets, True, 1)
