"""Finds the integers whose lanes differ by constants, though not in equal steps.

Kernels cut `threadIdx.x` into a row and a column, or pair each thread with another. For 8 lanes from `t`,
which is a multiple of 8:

    t / 4          t / 4 + <0, 0, 0, 0, 1, 1, 1, 1>
    t % 4                  <0, 1, 2, 3, 0, 1, 2, 3>
    t ^ 1              t + <1, 0, 3, 2, 5, 4, 7, 6>

The uniformity analysis calls all three varying. But an access with such a subscript needs no gather: a vector
load or two and a fixed shuffle will do. A warp's shuffle from such a lane is a fixed shuffle too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import gcd

from ..ir.arithmetic import fit
from ..ir.nodes import Constant, Op, Operand, Value, defined_by
from ..ir.operations import evaluate, is_pure
from ..ir.pointers import is_in_own_copies, steps_of
from ..ir.types import I32, Scalar, scalar_of, target_of
from .alignment import power_of_two_in
from .uniformity import LARGEST_ALIGNMENT, LaneUniformity

DEEPEST = 24  # Operations behind a value that are looked at.
FARTHEST = 1 << 20  # Between two lanes.


@dataclass(frozen=True, slots=True)
class Pattern:
    """Each lane has its offset, plus a *base* that all share, modulo 2ⁿ.

    The base is a multiple of `alignment`, which is a power of two, or 0 if the base is known to be 0.
    """

    offsets: tuple[int, ...]
    alignment: int

    @property
    def is_constant(self) -> bool:
        return self.alignment == 0

    @property
    def from_first(self) -> tuple[int, ...]:
        """How far each lane is from the first."""
        return tuple(offset - self.offsets[0] for offset in self.offsets)

    @property
    def never_carries(self) -> bool:
        """Whether the offsets fit in the low bits, which the base has clear."""
        return min(self.offsets) >= 0 and max(self.offsets) < self.alignment

    def mapped(self, change: Callable[[int], int], alignment: int) -> "Pattern":
        return Pattern(tuple(map(change, self.offsets)), alignment)


class LanePatterns:
    """Finds each pattern when it is first asked for. It reads a thread loop that has yet to be vectorised."""

    def __init__(self, uniformity: LaneUniformity) -> None:
        self._uniformity = uniformity
        self._lanes = uniformity.lanes
        self._found: dict[Operand, Pattern | None] = {}

    def of(self, operand: Operand, depth: int = DEEPEST) -> Pattern | None:
        type = operand.type
        if not isinstance(type, Scalar) or type.is_float:
            return None
        if isinstance(operand, Constant):
            return Pattern((int(operand.value),) * self._lanes, 0)
        if operand not in self._found:
            op = operand.op if isinstance(operand, Value) else None
            found = self._computed(op, depth - 1) if op and depth and is_pure(op) else None
            self._found[operand] = found or self._from_shape(operand)
        return self._found[operand]

    def offsets_of(self, subscript: Operand) -> tuple[int, ...] | None:
        """How far each lane of a subscript is from the first, if all are near."""
        pattern = (
            self.of(subscript) if subscript.type.size >= 4 or self._uniformity.is_uniform(subscript) else None
        )
        return pattern.from_first if pattern and max(map(abs, pattern.from_first)) < FARTHEST else None

    def distances_of(self, pointer: Operand) -> list[int] | None:
        """The bytes from the first lane of a pointer to each. The lanes' own arrays count as one place."""
        distances = [0] * self._lanes
        is_own = is_in_own_copies(pointer)
        for step in steps_of(pointer):
            pointer = step.operands[0]
            if step.code == "index":
                if not (offsets := self.offsets_of(step.operands[1])):
                    return None
                size = target_of(pointer.type).size
                distances = [
                    distance + size * offset for distance, offset in zip(distances, offsets, strict=True)
                ]
        if not (defined_by(pointer, "local", "own") or self._uniformity.is_uniform(pointer)):
            return None
        return None if is_own and any(distances) else distances

    def _from_shape(self, operand: Operand) -> Pattern | None:
        shape = self._uniformity.of(operand)
        if shape.stride is None:
            return None
        return Pattern(tuple(lane * shape.stride for lane in range(self._lanes)), shape.alignment)

    def _computed(self, op: Op, depth: int) -> Pattern | None:
        """The pattern of a pure operation, from those of its operands."""
        parts = []
        for operand in op.operands:
            if not (part := self.of(operand, depth)):
                return None
            parts.append(part)
        type, source = scalar_of(op.result.type), scalar_of(op.operands[-1].type)
        lanes = list(zip(*(part.offsets for part in parts), strict=True))
        if all(part.is_constant for part in parts):
            values = {numbers: int(evaluate(op.code, type, source, numbers)) for numbers in set(lanes)}
            return Pattern(tuple(values[numbers] for numbers in lanes), 0)
        if min(type.size, source.size) < 4:
            return None

        left, right = parts[0], parts[-1]
        if op.code in ("add", "sub"):
            sign = 1 if op.code == "add" else -1
            return Pattern(tuple(a + sign * b for a, b in lanes), gcd(left.alignment, right.alignment))
        if op.code == "convert":
            return left if type.size <= source.size or self._cannot_wrap(op.operands[0], left) else None
        if len(parts) == 2 and isinstance(constant := op.operands[1], Constant):
            return self._with_constant(op, left, int(constant.value))
        return None

    def _with_constant(self, op: Op, left: Pattern, constant: int) -> Pattern | None:
        code, alignment = op.code, left.alignment
        if code in ("shl", "shr"):
            if not 0 <= constant < 32:
                return None
            constant = 1 << constant
        if code in ("mul", "shl"):
            factor = int(fit(I32, constant)) if op.result.type.size == 4 else constant
            return left.mapped(
                lambda offset: offset * factor, power_of_two_in(alignment * factor, LARGEST_ALIGNMENT)
            )
        if code in ("and", "or", "xor") and 0 <= constant < alignment:  # Only the offsets have those bits.
            if code == "and":
                return left.mapped(lambda offset: offset & constant, 0)
            return left.mapped(
                lambda offset: offset | constant if code == "or" else offset ^ constant, alignment
            )

        divisor = constant + 1 if code == "and" else constant
        if code not in ("div", "shr", "rem", "and") or divisor <= 0 or divisor.bit_count() != 1:
            return None
        if code in ("div", "rem") and self._uniformity.ranges.of(op.operands[0])[0] < 0:
            return None  # These round toward zero.
        is_quotient = code in ("div", "shr")
        if divisor > alignment:
            if not left.never_carries:
                return None
            return left.mapped(lambda offset: 0, 1) if is_quotient else left
        if not is_quotient:
            return left.mapped(lambda offset: offset % divisor, 0)
        if self._cannot_wrap(op.operands[0], left):
            return left.mapped(lambda offset: offset // divisor, alignment // divisor)
        return None

    def _cannot_wrap(self, operand: Operand, pattern: Pattern) -> bool:
        """Whether the lanes differ by just their offsets, and not only modulo 2ⁿ."""
        low, high = self._uniformity.ranges.of(operand)
        reach = max(pattern.offsets) - min(pattern.offsets)
        return pattern.never_carries or high - low + reach < 1 << 8 * operand.type.size


def windows(positions: Sequence[int], length: int) -> list[int]:
    """Where the fewest stretches of `length` start that cover the positions. None goes past the highest."""
    starts: list[int] = []
    for position in sorted(positions):
        if not starts or position >= starts[-1] + length:
            starts.append(max(min(position, max(positions) + 1 - length), min(positions)))
    return starts


def stretches(positions: Sequence[int]) -> list[list[int]]:
    """Sorts the lanes by their positions, and cuts that list wherever two are not side by side."""
    found: list[list[int]] = []
    for lane in sorted(range(len(positions)), key=positions.__getitem__):
        if not found or positions[lane] != positions[found[-1][-1]] + 1:
            found.append([])
        found[-1].append(lane)
    return found
