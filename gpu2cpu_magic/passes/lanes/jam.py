"""The pass that takes several groups of lanes through a loop at once."""

from functools import partial, reduce
from typing import Any

from ...analysis.affine import is_gather
from ...analysis.flow import condition_of, phi_operands
from ...ir.builder import Builder
from ...ir.nodes import (
    THREAD_INDEX,
    THREAD_RANK,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Shape,
    Value,
    clone,
    defined_by,
    walk,
)
from ...ir.operations import Effect, effect, effects, is_pure
from ...ir.types import BOOL, U32, lane_count, one_lane
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

MOST_TOTAL_BYTES = 768  # What a loop carries, in all its groups. With more, the CPU has no time to spare.
LARGEST_LOOP = 150  # Operations in the thread loop.


def jam(program: Program) -> PassResult:
    """Runs several groups of lanes through an inner loop together (unroll and jam).

    Each `fma` of a running total must wait for the one before. With four totals, the CPU always has another
    to get on with, and what the groups have in common is loaded once.

        for each row y:                    for rows y .. y + 3:
            for (k ...)                        for (k ...)
                sum += a[y][k] * b[k][x];  =>      shared = b[k][x];
                                                   sum0 += a[y][k] * shared; sum1 += a[y + 1][k] * shared; ...

    The totals must fit in the CPU's vector registers. It needs lanes, and a block shape that is known.
    """
    if not program.block or any(op.code in ("local", "own") for op in program.walk()):
        return PassResult()
    result = PassResult()
    for loop in thread_loops(program):
        is_plain = (
            not loop.operands and not effects([loop]) & Effect.WARP and loop.attributes.get("along") == "x"
        )
        ops = list(walk([loop]))
        if is_plain and len(ops) <= LARGEST_LOOP and not any(op.code in ("printf", "trap") for op in ops):
            _Jam(loop, program.block).run(min(MOST_TOTAL_BYTES, program.vectors.register_bytes // 2), result)
    return swept(program, result)


def _may_idle(loop: Op) -> bool:
    """Whether it is a divergent loop of pure arithmetic. More rounds, with no lane active, change nothing."""
    anyone = defined_by(condition_of(loop), "any") if loop.code == "while" else None
    return bool(anyone and anyone.operands[0] in loop.regions[1].yielded and not effects([loop]))


class _Jam:
    """`differing` has what is not the same in all the groups. `copies` has each group's version of it."""

    def __init__(self, loop: Op, block: Shape) -> None:
        self.loop, lanes = loop, int(loop.attributes["lanes"])
        self.across = "y" if block[1] > 1 else "x"
        self.available = block[1] if self.across == "y" else block[0] // lanes * (block[0] % lanes == 0)
        self.index = THREAD_INDEX[self.across == "y"]
        self.index_step, self.rank_step = (1, block[0]) if self.across == "y" else (lanes, lanes)
        self.differing: set[Operand] = {self.index, THREAD_RANK}
        self.copies: list[dict[Any, Operand]] = []
        while self._spread_differences():
            pass

    def _differs(self, op: Op) -> bool:
        if op.regions:
            return condition_of(op) in self.differing and not _may_idle(op)
        return op.code in ("get", "put", "atomic") or not self.differing.isdisjoint(op.inputs)

    def _spread_differences(self) -> bool:
        before = len(self.differing)
        for op in walk(self.loop.regions[0].ops):
            if self._differs(op):
                self.differing.update(op.results)
            self.differing.update(value for value, source in phi_operands(op) if source in self.differing)
        return len(self.differing) > before

    def _shared_loops(self, ops: list[Op]) -> list[Op]:
        together = [op for op in ops if op.regions and not self._differs(op)]
        inner = [each for op in together for region in op.regions for each in self._shared_loops(region.ops)]
        return [op for op in together if op.code == "while"] + inner

    def _bytes(self, value: Value) -> int:
        return lane_count(value.type) * max(one_lane(value.type).size, 4)

    def _gathers_alone(self, op: Op) -> bool:
        """Such a loop waits for its loads and not its totals, and more groups would crowd the caches."""
        return (
            op.code == "load"
            and self._differs(op)
            and is_gather(op.operands[0])
            and "likely" not in op.attributes
        )

    def run(self, room: int, result: PassResult) -> None:
        body = self.loop.regions[0]
        totals = {
            op: sum(self._bytes(each) for each in op.regions[0].parameters if each in self.differing)
            for op in self._shared_loops(body.ops)
            if not effects([op]) & Effect.WRITES and not any(map(self._gathers_alone, walk([op])))
        }
        most = max(totals.values(), default=0)
        groups = next((k for k in (8, 4, 2) if self.available % k == 0 and 0 < k * most <= room), 0)
        if not groups or not self.available:
            return
        builder = Builder(span=self.loop.span)
        for group in range(groups):
            steps = {self.index: self.index_step, THREAD_RANK: self.rank_step}
            self.copies.append(
                {
                    each: builder.compute("add", each, Constant(U32, group * step))
                    for each, step in steps.items()
                    if group
                }
            )
        body.ops = builder.ops + self._sequence(body.ops)
        self.loop.attributes.update(groups=groups, across=self.across)
        for op in totals:
            if totals[op]:
                result.did(f"{groups} groups of lanes go through this loop together", op.span)

    def _sequence(self, ops: list[Op]) -> list[Op]:
        jammed = []
        for op in ops:
            if self._differs(op):
                jammed += [self._copy(op, group) for group in range(len(self.copies))]
            else:
                jammed.append(self._together(op) if op.regions else op)
        return jammed

    def _copy(self, op: Op, group: int) -> Op:
        """What belongs to a thread, such as its slot or its fault, must know how far `ahead` the group is."""
        copy = clone(op, self.copies[group])
        for each in walk([copy]):
            if group and not is_pure(each) and effect(each) and each.code != "yield":
                each.attributes["ahead"] = group * self.rank_step
        return copy

    def _passed(self, operands: list[Operand], targets: list[Value]) -> list[Operand]:
        return [
            copies.get(operand, operand)
            for operand, target in zip(operands, targets, strict=True)
            for copies in (self.copies if target in self.differing else [{}])
        ]

    def _defined(self, values: list[Value], op: Op | None) -> list[Value]:
        defined = []
        for value in values:
            for copies in self.copies if value in self.differing else ():
                defined.append(Value(value.type, value.name, op))
                copies[value] = defined[-1]
            defined += [] if value in self.differing else [value]
        return defined

    def _region(self, region: Region, targets: list[Value]) -> None:
        statements = self._sequence(region.statements)
        region.set(statements, self._passed(region.yielded, targets))

    def _together(self, op: Op) -> Op:
        if op.code == "if":
            for region in op.regions:
                self._region(region, op.results)
        else:
            (test, body), carried = op.regions, op.regions[0].parameters
            op.operands, test.parameters = self._passed(op.operands, carried), self._defined(carried, None)
            condition = condition_of(op)
            self._region(test, [Value(BOOL), *op.results])
            if condition in self.differing:
                builder = Builder(test.statements, op.span)
                anyone = reduce(partial(builder.compute, "or"), (each[condition] for each in self.copies))
                test.set(builder.ops, [anyone, *test.yielded[1:]])
            self._region(body, carried)
        op.results = self._defined(op.results, op)
        return op
