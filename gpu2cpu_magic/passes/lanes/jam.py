"""The pass that takes several groups of lanes through a loop at once."""

from functools import partial, reduce
from math import gcd
from typing import Any

from ...analysis.affine import AffineAnalysis, is_gather
from ...analysis.flow import condition_of, contains
from ...analysis.points_to import PointsTo, is_private
from ...analysis.runs import longest_run
from ...analysis.uniformity import UNIFORM, VARYING, Uniformity, VectorShape
from ...ir import nodes
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Region, Shape, Value, clone, defined_by, walk
from ...ir.operations import Effect, effect, effects
from ...ir.types import BOOL, U32, lane_count, one_lane
from ...ir.versioning import GROWTH_BUDGET
from ..planning.across_blocks import is_across_blocks
from ..planning.choose_lanes import first_span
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
    result = PassResult()
    if program.block and is_across_blocks(program):
        return _jam_for_runs(program, program.block)
    if not program.block or contains(program.kernel.body.ops, "local", "own"):
        return result
    room = min(MOST_TOTAL_BYTES, program.vectors.width * program.vectors.registers // 2)
    for loop in filter(_may_jam, thread_loops(program)):
        _Jam(loop, program.block).run(room, result)
    return swept(program, result)


def _jam_for_runs(program: Program, block: Shape) -> PassResult:
    """Where the lanes are blocks, neighbouring threads that run together can share each gather or scatter."""
    result = PassResult()
    points_to, affine = PointsTo(program), AffineAnalysis(bits=32)
    for loop in thread_loops(program):
        ops = loop.regions[0].ops
        pointers = [
            op.operands[0] for op in ops if op.code in ("load", "store") and lane_count(op.operands[0].type)
        ]
        steps = [
            affine.of(pointer).terms.get(nodes.THREAD_INDEX[0], 0)
            for pointer in pointers
            if not is_private(points_to.only(pointer))
        ]
        step = max((step for step in steps if step in (4, 8)), default=0)
        groups = gcd(longest_run(program.vectors, 4) * 4 // step, block[0]) if step else 1
        while groups > 1 and groups * len(list(walk(ops))) > GROWTH_BUDGET // 2:
            groups //= 2
        if (
            groups > 1
            and not loop.operands
            and "order" not in loop.attributes
            and not contains(ops, "local", "while")
        ):
            _Jam(loop, (block[0], 1, 1)).jam(groups)
            result.did(
                f"{groups} threads run together, to reach global memory in longer stretches", first_span(loop)
            )
    return swept(program, result)


def _may_jam(loop: Op) -> bool:
    """Whether it is a small thread loop over whole rows, whose groups may do their work in any order."""
    if loop.operands or loop.attributes.get("along") != "x" or len(list(walk([loop]))) > LARGEST_LOOP:
        return False
    return not effects([loop]) & Effect.WARP and not contains([loop], "printf", "trap")


def _may_idle(loop: Op) -> bool:
    """Whether it is a divergent loop of pure arithmetic. With no lane active, it changes nothing."""
    anyone = defined_by(condition_of(loop), "any") if loop.code == "while" else None
    return bool(anyone and anyone.operands[0] in loop.regions[1].yielded and not effects([loop]))


class _AcrossGroups(Uniformity):
    """Uniformity across the groups that are jammed. They will run in step, so they may share a load."""

    def is_divergent(self, op: Op) -> bool:
        return super().is_divergent(op) and not _may_idle(op)

    def differs(self, op: Op) -> bool:
        """Whether each group needs its own copy of the operation."""
        if op.regions:
            return self.is_divergent(op)
        is_each_threads = op.code in ("get", "put", "atomic", "allocate", "free")
        return is_each_threads or not all(map(self.is_uniform, op.inputs))

    def _result_shape(self, op: Op) -> VectorShape:
        return VARYING if self.differs(op) else UNIFORM


class _Jam:
    """Jams one thread loop. `copies` has, for each group, its version of each value that is not uniform.

    The groups lie `across` y if the block has rows, and otherwise one after another along x. `steps` has how
    far each builtin moves from one group to the next.
    """

    def __init__(self, loop: Op, block: Shape) -> None:
        self.loop = loop
        lanes = int(loop.attributes.get("lanes", 1))
        self.across = "y" if block[1] > 1 else "x"
        self.steps: dict[Operand, int]
        if self.across == "y":
            self.available = block[1]
            self.steps = {nodes.THREAD_INDEX[1]: 1, nodes.THREAD_RANK: block[0]}
        else:
            self.available = 0 if block[0] % lanes else block[0] // lanes
            self.steps = {nodes.THREAD_INDEX[0]: lanes, nodes.THREAD_RANK: lanes}
        self.uniformity = _AcrossGroups(loop.regions[0].ops, dict.fromkeys(self.steps, VARYING))
        self.copies: list[dict[Any, Operand]] = []

    def run(self, room: int, result: PassResult) -> None:
        """Jams as many groups as can keep their totals in `room` bytes of registers, if two can."""
        body = self.loop.regions[0]
        totals = {op: self._bytes_carried(op) for op in self._shared_loops(body.ops) if self._may_gain(op)}
        most = max(totals.values(), default=0)
        fitting = (count for count in (8, 4, 2) if self.available % count == 0 and count * most <= room)
        groups = next(fitting, 0)
        if not (groups and most and self.available):
            return
        self.jam(groups)
        for op in totals:
            if totals[op]:
                result.did(f"{groups} groups of lanes go through this loop together", op.span)

    def jam(self, groups: int) -> None:
        body = self.loop.regions[0]
        builder = Builder(span=self.loop.span)
        self.copies = [{} for _ in range(groups)]
        for group in range(1, groups):
            for builtin, step in self.steps.items():
                self.copies[group][builtin] = builder.compute("add", builtin, Constant(U32, group * step))
        body.ops = builder.ops + self._jammed(body.ops)
        self.loop.attributes.update(groups=groups, across=self.across)

    def _shared_loops(self, ops: list[Op]) -> list[Op]:
        """The inner loops that all the groups would go through together."""
        shared = [op for op in ops if op.regions and not self.uniformity.differs(op)]
        inner = [loop for op in shared for region in op.regions for loop in self._shared_loops(region.ops)]
        return [op for op in shared if op.code == "while"] + inner

    def _bytes_carried(self, loop: Op) -> int:
        """The bytes of vectors that one group carries through the loop for itself."""
        own = [value for value in loop.regions[0].parameters if not self.uniformity.is_uniform(value)]
        return sum(lane_count(value.type) * max(one_lane(value.type).size, 4) for value in own)

    def _may_gain(self, loop: Op) -> bool:
        """Whether the loop waits for its totals, and not for memory.

        One that stores, or in which each group gathers for itself, would only crowd the caches with more.
        """
        loads = [op for op in walk([loop]) if op.code == "load" and "likely" not in op.attributes]
        gathers = any(self.uniformity.differs(load) and is_gather(load.operands[0]) for load in loads)
        return not gathers and not effects([loop]) & Effect.WRITES

    def _jammed(self, ops: list[Op]) -> list[Op]:
        """The operations for all the groups: a copy for each of one that differs, and one of any other."""
        jammed = []
        for op in ops:
            if self.uniformity.differs(op):
                jammed += [self._copy(op, group) for group in range(len(self.copies))]
            else:
                jammed.append(self._shared(op) if op.regions else op)
        return jammed

    def _copy(self, op: Op, group: int) -> Op:
        """One group's copy. To find a thread's slot or report its fault, it notes how far `ahead` it is."""
        copy = clone(op, self.copies[group])
        for inner in walk([copy]):
            if group and effect(inner) and inner.code != "yield":
                inner.attributes["ahead"] = group * self.steps[nodes.THREAD_RANK]
        return copy

    def _passed(self, operands: list[Operand], targets: list[Value]) -> list[Operand]:
        """The operands, with each group's version of those that go to a target that is not uniform."""
        return [
            copies.get(operand, operand)
            for operand, target in zip(operands, targets, strict=True)
            for copies in ([{}] if self.uniformity.is_uniform(target) else self.copies)
        ]

    def _defined(self, values: list[Value], op: Op | None) -> list[Value]:
        """The values, with a new one for each group in place of those that are not uniform."""
        defined = []
        for value in values:
            if self.uniformity.is_uniform(value):
                defined.append(value)
                continue
            for copies in self.copies:
                defined.append(Value(value.type, value.name, op))
                copies[value] = defined[-1]
        return defined

    def _jam_region(self, region: Region, targets: list[Value]) -> None:
        statements = self._jammed(region.statements)
        region.set(statements, self._passed(region.yielded, targets))

    def _shared(self, op: Op) -> Op:
        """Makes one `if` or loop serve all the groups. A loop goes on while any group needs it."""
        if op.code == "if":
            for region in op.regions:
                self._jam_region(region, op.results)
        else:
            test, body = op.regions
            carried = test.parameters
            condition = condition_of(op)
            op.operands = self._passed(op.operands, carried)
            test.parameters = self._defined(carried, None)
            self._jam_region(test, [Value(BOOL), *op.results])
            if not self.uniformity.is_uniform(condition):
                builder = Builder(test.statements, op.span)
                anyone = reduce(partial(builder.compute, "or"), (copies[condition] for copies in self.copies))
                test.set(builder.ops, [anyone, *test.yielded[1:]])
            self._jam_region(body, carried)
        op.results = self._defined(op.results, op)
        return op
