"""Affine analysis: writes an integer or an address as a constant plus multiples of *terms*.

    %j = add %i, 1                 j  =  1 + i
    %k = mul %j, 3                 k  =  3 + 3 i
    %p = index %a, %k              p  = 12 + 12 i + a        in bytes, if `a` is an `f32*`

A term is any value that is not taken further apart: a parameter, `threadIdx.x`, a load, or a product of two
unknowns. Two addresses with the same terms are a known distance apart, and the multiple of `threadIdx.x` says
how an address moves from thread to thread. LLVM's scalar evolution answers questions of the same kind.

The rule for wrapping
---------------------
The IR's integers wrap around, so **a form equals its n-bit value only modulo 2ⁿ**. The rest follows:

- Adding, subtracting, multiplying by a constant and narrowing all keep that true, whatever wraps on the way.
- Widening does not: if `i + 1` wraps, `(long)(i + 1)` is not `(long)i + 1`. So a widened value is a term of
  its own, unless the ranges of the terms show that the narrow form is *exact*: that it fits its type.
- An address is an integer with as many bits as its narrowest subscript, of 32 or more. So `&a[i + 1]` is one
  element past `&a[i]` modulo 2³² elements. The two never overlap, and they are neighbours unless `i + 1`
  wraps, which takes a subscript of 2³¹ or more.

A term whose multiples cancel stays in the form, with a multiple of 0. So a value is always pure arithmetic on
its terms and on nothing else, and a pass may compute it again wherever those terms are known.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from ..ir.nodes import Builtin, Constant, Operand, Value, defined_by
from ..ir.operations import POINTER_STEPS
from ..ir.pointers import root_of, steps_of
from ..ir.types import I64, Scalar, lane_count, one_lane, target_of
from .alignment import field_offset
from .ranges import Range, range_of_type

LANE = Builtin("lane")  # The term that a `ramp` brings in: 0 in the first lane, 1 in the next, and so on.
MOST_TERMS = 32  # A longer sum is a term itself, or a chain of additions would take quadratic time.

Summands = list[tuple[Operand, int]]  # Operands, each with the number that it is multiplied by.


@dataclass(frozen=True, slots=True)
class AffineForm:
    """`constant`, plus each of the `terms` times its multiple."""

    constant: int
    terms: dict[Operand, int]

    def bounds(self, range_of: Callable[[Operand], Range]) -> Range:
        """The least and the greatest that the sum can be, if nothing wraps."""
        low = high = self.constant
        for term, multiple in self.terms.items():
            ends = [end * multiple for end in range_of(term)]
            low += min(ends)
            high += max(ends)
        return low, high


class AffineAnalysis:
    """Finds each form when it is first asked for, and remembers it.

    `is_term` picks values that are not to be taken apart, such as those that a loop never changes.
    `range_of` gives the range of a term. A question about the low 32 bits alone may say `bits=32`: its forms
    then hold modulo 2³² at most, and see through every conversion between 32 and 64 bits.
    """

    def __init__(
        self,
        is_term: Callable[[Operand], bool] = lambda _: False,
        range_of: Callable[[Operand], Range] = range_of_type,
        bits: int = 64,
    ) -> None:
        self._is_term = is_term
        self._range_of = range_of
        self._bits = bits
        self._forms: dict[Operand, AffineForm] = {}

    def of(self, operand: Operand) -> AffineForm:
        """The operand's form. It keeps its own stack, as a chain of additions may be too long to recurse."""
        if isinstance(operand, Constant) and is_integer(operand):
            return AffineForm(int(operand.value), {})
        if not isinstance(operand, Value):
            return AffineForm(0, {operand: 1})
        pending = [operand]
        while operand not in self._forms:
            value = pending[-1]
            summands = [] if self._is_term(value) else _summands(value)
            unknown = [part for part, _ in summands if isinstance(part, Value) and part not in self._forms]
            if unknown:
                pending.append(unknown[0])
            else:
                self._forms[pending.pop()] = self._sum(value, summands) or AffineForm(0, {value: 1})
        return self._forms[operand]

    def is_exact(self, operand: Operand) -> bool:
        """Whether an integer equals its form outright, and not only modulo a power of two."""
        if not is_integer(operand) or _width(operand) > self._bits:
            return False
        low, high = self.of(operand).bounds(self._range_of)
        lowest, highest = range_of_type(operand)
        return lowest <= low and high <= highest

    def _sum(self, value: Value, summands: Summands) -> AffineForm | None:
        """Adds up the forms of the summands, by the rule for wrapping. None if the value must be a term."""
        bits = min(_width(value), self._bits)
        bits_needed = 32 if defined_by(value, "index") else bits
        widened = [part for part, _ in summands if _width(part) < bits_needed]
        if not summands or not all(map(self.is_exact, widened)):
            return None
        constant = 0
        terms: dict[Operand, int] = {}
        for part, factor in summands:
            form = self.of(part)
            constant += factor * form.constant
            for term, multiple in form.terms.items():
                terms[term] = _wrapped(terms.get(term, 0) + factor * multiple, bits)
        return AffineForm(_wrapped(constant, bits), terms) if len(terms) <= MOST_TERMS else None


def _summands(value: Value) -> Summands:
    """What the value's own operation adds up, or nothing if it is not affine."""
    op = value.op
    if not op or not (op.code in POINTER_STEPS or is_integer(value)):
        return []
    match op.code, op.operands:
        case "add", [left, right]:
            return [(left, 1), (right, 1)]
        case "sub", [left, right]:
            return [(left, 1), (right, -1)]
        case "mul", [left, Constant(value=factor)]:
            return [(left, int(factor))]
        case "convert", [source] if is_integer(source):
            return [(source, 1)]
        case "ramp", [first, Constant(value=stride)]:
            return [(first, 1), (LANE, int(stride))]
        case "spread", [first]:
            return [(first, 1), (Builtin(str(op.attributes["offsets"])), 1)]
        case "index", [pointer, subscript]:
            return [(pointer, 1), (subscript, target_of(pointer.type).size)]
        case "field", [pointer]:
            return [(pointer, 1), (Constant(I64, field_offset(op)), 1)]
        case "cast" | "own_copy", [pointer]:
            return [(pointer, 1)]
    return []


def is_integer(operand: Operand) -> bool:
    """Whether it is an integer, or lanes of them."""
    type = one_lane(operand.type)
    return isinstance(type, Scalar) and type.is_integer


def _width(operand: Operand) -> int:
    return 8 * one_lane(operand.type).size


def _wrapped(number: int, bits: int) -> int:
    """The number nearest to zero that is equal modulo 2 ** bits. So `0xffffffffu` is read as -1."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


class Displacement(NamedTuple):
    """An address as `offset` bytes past an `anchor`. Addresses with equal anchors differ by their offsets."""

    anchor: Hashable
    offset: int


def displacement(pointer: Operand, affine: AffineAnalysis) -> Displacement:
    """Splits an address into its constant and the rest.

    The anchor holds the subscripts' types too, since `a[i]` and `a[(unsigned)i]` differ if `i` is negative.
    """
    form = affine.of(pointer)
    subscripts = [step.operands[1] for step in steps_of(pointer) if step.code == "index"]
    types = [one_lane(subscript.type) for subscript in subscripts if not isinstance(subscript, Constant)]
    return Displacement((frozenset(form.terms.items()), *types), form.constant)


def lane_stride(pointer: Operand) -> int | None:
    """The bytes from each lane of a pointer to the next, if they are known to be evenly spaced.

    The back end makes a strided access only of a subscript that is itself a `ramp`, so this looks no further.
    """

    def is_opaque(operand: Operand) -> bool:
        return not (lane_count(operand.type) and defined_by(operand, "ramp", *POINTER_STEPS))

    terms = AffineAnalysis(is_opaque).of(pointer).terms
    return None if any(lane_count(term.type) for term in terms) else terms.get(LANE, 0)


def is_gather(pointer: Operand) -> bool:
    """Whether each lane of the pointer must be loaded or stored on its own."""
    subscripts = [step.operands[1] for step in steps_of(pointer) if step.code == "index"]
    varying = [operand for operand in (root_of(pointer), *subscripts) if lane_count(operand.type)]
    return not all(defined_by(operand, "ramp", "spread", "local", "own") for operand in varying)
