"""How each value differs across a group of neighbouring threads.

A value is *uniform* if all the threads have the same one, *strided* if each has a constant more than the one
before, and otherwise *varying*. A branch on a varying condition is *divergent*.

Only threads that reach a value count: a counter is uniform inside a divergent loop, and varying after it.
"""

from dataclasses import dataclass
from typing import Literal

from ..ir.arithmetic import fit
from ..ir.nodes import THREAD_INDEX, THREAD_RANK, Constant, Op, Operand, Program, Shape, defined_by
from ..ir.operations import OPERATIONS, POINTER_STEPS, Effect
from ..ir.types import I64, Scalar, target_of
from .flow import condition_of, phi_operands
from .ranges import Ranges

LARGEST_MULTIPLE = 1 << 16


@dataclass(frozen=True, slots=True)
class Grouping:
    """`lanes` threads at a time: from one row of the block, or by rank whatever their rows."""

    lanes: int
    along: Literal["x", "rank"]


@dataclass(frozen=True, slots=True)
class Spread:
    """`stride` is None if varying. The first thread's value is a multiple of `multiple`, a power of two."""

    stride: int | None
    multiple: int = 1

    def join(self, other: "Spread") -> "Spread":
        return (
            Spread(self.stride, min(self.multiple, other.multiple))
            if self.stride == other.stride
            else VARYING
        )

    @property
    def is_uniform(self) -> bool:
        return self.stride == 0

    @property
    def is_varying(self) -> bool:
        return self.stride is None


UNIFORM, VARYING = Spread(0), Spread(None)


def warps_of(block: Shape | None) -> Grouping:
    """The grouping whose groups are warps."""
    within_rows = block and (block[0] % 32 == 0 or block[1] * block[2] == 1)
    return Grouping(32, "x" if within_rows else "rank")


def _power_of_two_in(number: int) -> int:
    return min(number & -number or LARGEST_MULTIPLE, LARGEST_MULTIPLE)


class Uniformity:
    """The spread of every value in one thread loop. `ranges` must not trust loop counters, because a lane
    that has left a divergent loop goes on counting."""

    def __init__(self, program: Program, loop: Op, grouping: Grouping, ranges: Ranges) -> None:
        self._lanes, self._ranges = grouping.lanes, ranges
        aligned = Spread(1, grouping.lanes)
        self._known: dict[Operand, Spread] = {THREAD_RANK: aligned}
        if grouping.along == "rank":
            self._known.update(dict.fromkeys(THREAD_INDEX, VARYING))
        else:
            self._known[THREAD_INDEX[0]] = aligned
            if not program.block or program.block[0] % grouping.lanes:
                self._known[THREAD_RANK] = Spread(1)
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(loop.regions[0].ops)

    def of(self, operand: Operand) -> Spread:
        if isinstance(operand, Constant) and isinstance(operand.value, int):
            return Spread(0, _power_of_two_in(operand.value))
        if operand not in self._known:
            self._known[operand] = self._from_outside(operand)
        return self._known[operand]

    def is_divergent(self, op: Op) -> bool:
        return op.code in ("if", "while") and not self.of(condition_of(op)).is_uniform

    def _from_outside(self, operand: Operand, depth: int = 8) -> Spread:
        """Whatever is defined outside the thread loop is uniform, but may be a useful multiple."""
        op = getattr(operand, "op", None)
        if isinstance(operand, Constant):
            return self.of(operand) if isinstance(operand.value, int) else UNIFORM
        if op and depth and op.code in ("add", "sub", "mul", "shl", "convert"):
            return self._result(op, [self._from_outside(each, depth - 1) for each in op.operands])
        return UNIFORM

    def _visit(self, ops: list[Op]) -> None:
        for op in ops:
            if op.code == "while":
                for parameter, start in zip(op.regions[0].parameters, op.operands, strict=True):
                    self._known[parameter] = self._known.get(parameter, self.of(start)).join(self.of(start))
            for region in op.regions:
                self._visit(region.ops)
            if op.regions:
                self._hand_over(op)
            elif op.results:
                self._known[op.result] = self._result(op, [self.of(each) for each in op.operands])

    def _hand_over(self, op: Op) -> None:
        results = set(op.results)
        for value, source in phi_operands(op):
            spread = VARYING if value in results and self.is_divergent(op) else self.of(source)
            before = self._known.get(value)
            self._known[value] = before.join(spread) if before else spread
            self._changed |= value not in results and self._known[value] != before

    def _result(self, op: Op, spreads: list[Spread]) -> Spread:
        if op.code in ("atomic", "shuffle", "call") or OPERATIONS[op.code].effect & Effect.OWN:
            return VARYING
        if op.code == "ballot":
            return UNIFORM if spreads[0].is_uniform else VARYING
        if op.code == "barrier_count":
            return UNIFORM
        if any(each.is_varying for each in spreads):
            return VARYING
        found = None
        if op.operands and isinstance(type := op.operands[-1].type, Scalar) and type.is_integer:
            found = self._integer(op, type, spreads)
        if found and found.stride:
            return (
                Spread(int(fit(I64, found.stride)), found.multiple)
                if abs(found.stride) < 1 << 24
                else VARYING
            )
        return found or (UNIFORM if all(each.is_uniform for each in spreads) else VARYING)

    def _window(self, spread: Spread) -> int:
        """A power of two such that all lanes lie between one multiple of it and the next; 0 if unknown."""
        if not spread.stride or spread.stride < 0:
            return 0
        window = 1 << (spread.stride * (self._lanes - 1)).bit_length()
        return window if window <= spread.multiple else 0

    def _integer(self, op: Op, type: Scalar, spreads: list[Spread]) -> Spread | None:
        left, right = spreads[0], spreads[-1]
        assert left.stride is not None and right.stride is not None
        last = op.operands[-1]
        constant = int(last.value) if isinstance(last, Constant) else None
        window = self._window(left) if type.bits > 16 else 0
        never_negative = self._ranges.of(op.operands[0])[0] >= 0
        match op.code:
            case "add":
                return Spread(left.stride + right.stride, min(left.multiple, right.multiple))
            case "sub":
                return Spread(left.stride - right.stride, min(left.multiple, right.multiple))
            case "neg":
                return Spread(-left.stride, left.multiple)
            case "mul" if constant is not None or left.stride == right.stride == 0:
                return Spread(left.stride * (constant or 0), _power_of_two_in(left.multiple * right.multiple))
            case "shl" if constant is not None and 0 <= constant < type.bits:
                return Spread(left.stride << constant, _power_of_two_in(left.multiple << constant))
            case "convert" if isinstance(result := op.result.type, Scalar) and result.is_integer:
                low, high = self._ranges.of(last)
                cannot_wrap = window or high - low + abs(left.stride) < 1 << type.bits
                return left if left.is_uniform or result.bits <= type.bits or cannot_wrap else None
            case "select" if left.is_uniform:
                return spreads[1].join(right)
        if not window or not right.is_uniform:
            return None
        # The lanes differ only in their bits below `window`.
        in_step = right.multiple >= window
        low_bits_set = constant is not None and (constant + 1) % window == 0
        match op.code:
            case "lt" | "ge" if in_step:
                return UNIFORM
            case "le" | "gt" if low_bits_set:
                return UNIFORM
            case "div" if in_step and never_negative:
                return UNIFORM
            case "shr" if constant is not None and 0 <= constant < type.bits and 1 << constant >= window:
                return UNIFORM
            case "and" if in_step:
                return Spread(0, window)
            case "and" if low_bits_set:
                return Spread(left.stride, window)
            case "rem" if in_step and never_negative:
                return Spread(left.stride, window)
        return None

    def scatters(self, pointer: Operand) -> bool:
        """Whether the lanes of a pointer are neither all in one place nor side by side."""
        size, distance = target_of(pointer.type).size, 0
        while not self.of(pointer).is_uniform:
            step = defined_by(pointer, *POINTER_STEPS)
            stride = self.of(step.operands[1]).stride if step and step.code == "index" else 0
            if step is None or stride is None:
                return True
            pointer = step.operands[0]
            distance += stride * target_of(pointer.type).size
        return distance not in (0, size)
