"""Finds the accesses whose subscripts move by equal steps, for the passes that check many at once.

Such a subscript is lowest and highest at the ends of its loop. If both ends are inside the array, so is all
that lies between them.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from ..ir.arithmetic import fit
from ..ir.builder import Builder
from ..ir.nodes import Constant, Op, Operand, defined_by, walk
from ..ir.types import BOOL, I32, I64, U32, lane_count, scalar_of, with_lanes
from .affine import AffineAnalysis
from .points_to import PointsTo, size_of
from .ranges import Ranges
from .uniformity import Invariance


@dataclass(frozen=True, slots=True)
class Subscripted:
    """An access to `array[subscript]`, or to a fixed part of that, such as `array[subscript].at[2]`.

    With lanes, `subscript` is the first lane's. `path` has the fields and the constants that lead to it.
    """

    op: Op
    array: Operand
    subscript: Operand
    ramp: Op | None
    path: list[str | Constant]

    @property
    def _stride(self) -> int:
        assert self.ramp and isinstance(self.ramp.operands[1], Constant)
        return int(fit(I32, self.ramp.operands[1].value))

    def pointer(self, array: Operand, subscript: Operand, builder: Builder) -> Operand:
        """Builds the address of the same access at a 64-bit subscript."""
        if self.ramp:
            type = with_lanes(I64, lane_count(self.ramp.result.type))
            subscript = builder.value("ramp", type, subscript, Constant(I64, self._stride))
        pointer = builder.index(array, subscript)
        for step in self.path:
            pointer = builder.field(pointer, step) if isinstance(step, str) else builder.index(pointer, step)
        return pointer

    def checks_between(
        self, array: Operand, lowest: Operand, highest: Operand, builder: Builder
    ) -> list[Operand]:
        """Builds the checks that the access is inside its array at all 64-bit subscripts between these.

        They also show that the user's own subscript, which has 32 bits, wraps around in no lane.
        """
        type = scalar_of(self.subscript.type)
        span = self._stride * (lane_count(self.ramp.result.type) - 1) if self.ramp else 0
        return [
            builder.value("inside", BOOL, self.pointer(array, lowest, builder)),
            builder.value("inside", BOOL, self.pointer(array, highest, builder)),
            builder.compute("ge", lowest, Constant(I64, type.lowest - min(span, 0))),
            builder.compute("le", highest, Constant(I64, type.highest - max(span, 0))),
        ]


def guarded_accesses(ops: list[Op], points_to: PointsTo, ranges: Ranges) -> Iterator[Subscripted]:
    """The loads, stores and prefetches among these operations that can be taken apart.

    Those that the ranges show to be inside a fixed-size array are left out, as they have no guards.
    """
    for op in walk(ops):
        if op.code not in ("load", "store", "prefetch"):
            continue
        if not is_proved_inside(op.operands[0], points_to, ranges) and (found := _subscripted(op)):
            yield found


def _subscripted(access: Op) -> Subscripted | None:
    """Takes an access apart. None unless its subscript is a 32-bit number, or a ramp of them."""
    pointer = access.operands[0]
    path: list[str | Constant] = []
    found = None
    while step := defined_by(pointer, "field", "index"):
        pointer = step.operands[0]
        selector = step.detail or step.operands[1]
        if not isinstance(selector, str):
            found = _if_suitable(access, pointer, selector, path) or found
        if not isinstance(selector, str | Constant):
            break
        path = [selector, *path]
    return found


def _if_suitable(
    access: Op, array: Operand, subscript: Operand, path: list[str | Constant]
) -> Subscripted | None:
    if lane_count(array.type):
        return None
    ramp = defined_by(subscript, "ramp")
    found = Subscripted(access, array, ramp.operands[0] if ramp else subscript, ramp, path)
    keeps_its_type = found.pointer(found.array, Constant(I64, 0), Builder()).type == access.operands[0].type
    return found if found.subscript.type in (I32, U32) and keeps_its_type else None


def moves_evenly(subscript: Operand, counters: Container[Operand], invariance: Invariance) -> bool:
    """Whether a step of one counter always adds the same to the subscript, modulo 2³².

    It does if it is affine in the counters. The multiples need not be constants here, so long as they are
    invariant: `k * n + x` will do.
    """
    affine = AffineAnalysis(invariance.is_uniform, bits=32)
    pending = list(affine.of(subscript).terms)
    while pending:
        term = pending.pop()
        if term in counters or invariance.is_uniform(term):
            continue
        product = defined_by(term, "mul")
        if not product or term.type.size < 4 or not any(map(invariance.is_uniform, product.operands)):
            return False
        pending += [inner for factor in product.operands for inner in affine.of(factor).terms]
    return True


def step_between(first: Operand, second: Operand, builder: Builder) -> Operand:
    """Builds the signed 64-bit step from one value of such a subscript to the next."""
    return builder.convert(builder.convert(builder.compute("sub", second, first), I32), I64)


def is_proved_inside(pointer: Operand, points_to: PointsTo, ranges: Ranges) -> bool:
    """Whether the ranges show that an access stays in its fixed-size array, and so needs no guard."""
    return ranges.is_inside(pointer, size_of(points_to.only(pointer)))
