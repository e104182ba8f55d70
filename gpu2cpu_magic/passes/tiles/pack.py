"""The pass that copies an operand into the order in which the lanes will read it."""

from collections import defaultdict
from functools import cached_property
from itertools import count
from math import lcm, prod
from typing import Any

from ...analysis.affine import AffineAnalysis
from ...analysis.aliasing import Aliasing, accesses_in, writes
from ...analysis.buffers import in_different_buffers
from ...analysis.flow import contains, defined_in
from ...analysis.lane_patterns import LanePatterns
from ...analysis.ranges import Ranges
from ...analysis.slices import computed_outside, is_arithmetic
from ...analysis.thread_indices import SMALL_INDEX
from ...analysis.uniformity import Grouping, LaneUniformity
from ...ir import nodes
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, Variable, clone
from ...ir.pointers import root_of
from ...ir.rewriting import rewrite
from ...ir.types import I32, I64, U32, Array, Scalar, Type
from ..planning.choose_lanes import LANES, NARROWEST_ROW
from ..planning.costs import LOAD, access_cycles
from ..remarks import PassResult, quoted
from ..scalar.dead_code import swept
from ..thread_loops import block_regions, emit_thread_loop, is_thread_loop

FEWEST_READERS = 4  # Of each packed element.
MOST_BYTES = 32 << 10  # In one thread loop.


def pack(program: Program) -> PassResult:
    """Gathers once what every row of threads would gather again (packing, or copy optimisation).

    In a tiled matrix product, each row of threads reads the same elements of one tile, and often down a
    column or eight apart. The first row now copies them side by side, and all rows then read the copy with
    plain vector loads.

        for each thread (x, y):              for each thread (x, 0):
            for (k ...)                          for (k ...) packed[k][x] = b[x][k];
                sum += a[y][k] * b[x][k];    =>  for each thread (x, y):
                                                 for (k ...) sum += a[y][k] * packed[k][x];

    A block of one row may have such rows too, as `threadIdx.x % 16` makes. A thread must not write the array
    before it reads, and a loop around the load must have a fixed number of iterations.
    """
    result = PassResult()
    if not program.block or program.block[2] > 1 or not contains(program.block_body.ops, "roll_call"):
        return result
    ranges = Ranges(program, in_all_lanes=True)
    aliasing = Aliasing(program)
    for threads, before in rewrite(block_regions(program)):
        if not is_thread_loop(threads) or threads.mask or threads.operands or "edge" in threads.attributes:
            continue
        if "order" not in threads.attributes:
            _Packer(program, threads, ranges, aliasing).run(before, result)
    return swept(program, result.without_repeats())


class _Packer:
    """Packs for one thread loop. A load's addresses repeat after its *period*: a row of threads."""

    def __init__(self, program: Program, threads: Op, ranges: Ranges, aliasing: Aliasing) -> None:
        assert program.block
        self.program, self.block, self.threads = program, program.block, threads
        self.ranges, self.aliasing = ranges, aliasing
        self.inside = defined_in([threads])
        self.written: list[Operand] = []  # By the statements so far.
        self.room = MOST_BYTES
        self.periods: dict[Operand, int] = {}

    @cached_property
    def patterns(self) -> LanePatterns:
        return LanePatterns(LaneUniformity(self.program, self.threads, Grouping(LANES, "x"), self.ranges))

    def run(self, before: Builder, result: PassResult) -> None:
        body = self.threads.regions[0]
        outside_loops: dict[tuple[int, Type], list[Op]] = defaultdict(list)
        for op in body.ops[:]:
            self.written += [access.operands[0] for access in accesses_in([op]) if writes(access)]
            if period := self._period_of(op, None):
                outside_loops[period, op.result.type].append(op)
            counter = counter_of(op) if op.code == "while" else None
            if counter and _iterations(counter):
                in_loop: dict[tuple[int, Type], list[Op]] = defaultdict(list)
                for load in op.regions[1].ops:
                    if period := self._period_of(load, counter):
                        in_loop[period, load.result.type].append(load)
                self._pack_each(in_loop, op.regions[1], counter, before, result)
        self._pack_each(outside_loops, body, None, before, result)

    def _pack_each(
        self,
        by_kind: dict[tuple[int, Type], list[Op]],
        region: Region,
        counter: Counter | None,
        before: Builder,
        result: PassResult,
    ) -> None:
        """Makes a copy for the loads of each period and type, while there is room."""
        for (period, type), loads in by_kind.items():
            content = Array(type, (_iterations(counter) if counter else 1) * len(loads) * period)
            if content.size <= self.room and content.count >= FEWEST_READERS * period:
                self.room -= content.size
                self._pack(loads, region, counter, period, content, before)
                for load in loads:
                    result.did(f"{quoted(load, 'this')} is gathered once, for all rows of threads", load.span)

    def _period_of(self, load: Op, counter: Counter | None) -> int:
        """The period of a load that is worth packing, or else 0."""
        if load.code != "load" or load.detail or not isinstance(load.result.type, Scalar):
            return 0
        pointer, size = load.operands[0], load.result.type.size
        if not isinstance(root_of(pointer), Variable) or self._may_be_written(pointer):
            return 0
        if not is_arithmetic(pointer, self.inside - {counter.variable} if counter else self.inside):
            return 0
        cycles = access_cycles(self.patterns.distances_of(pointer), size, False, LANES, self.program.vectors)
        if cycles < 3 * LOAD * self.program.vectors.registers_for(LANES, size):
            return 0
        period = self._period(pointer)
        return period if period % NARROWEST_ROW == 0 and period * FEWEST_READERS <= prod(self.block) else 0

    def _may_be_written(self, pointer: Operand) -> bool:
        rivals = (other for other in self.written if self.aliasing.may_overlap(pointer, other))
        return not all(in_different_buffers(pointer, other, self.ranges, self.inside) for other in rivals)

    def _period(self, value: Operand) -> int:
        """After how many threads a value is sure to repeat. That is 1 for a uniform one."""
        width, height, _ = self.block
        if value == nodes.THREAD_INDEX[0]:
            return width
        if value in nodes.THREAD_BUILTINS:
            return width * height
        if not isinstance(value, Value) or not value.op or value not in self.inside:
            return 1
        if value not in self.periods:
            self.periods[value] = self._period_of_column(value.op) or lcm(
                *map(self._period, value.op.operands)
            )
        return self.periods[value]

    def _period_of_column(self, op: Op) -> int:
        """The period of `threadIdx.x % 16` or the like, or else 0. Several rows must all start alike."""
        if op.code not in ("rem", "and") or not isinstance(op.operands[1], Constant):
            return 0
        index, period = op.operands[0], int(op.operands[1].value) + (op.code == "and")
        if op.result.type.size < 4 or period <= 0 or period.bit_count() != 1:
            return 0
        terms = AffineAnalysis(lambda value: value not in self.inside, bits=32).of(index).terms
        is_linear = all(term not in self.inside or self._period(term) == 1 for term in terms)
        is_column = is_linear and (op.code == "and" or self.ranges.of(index)[0] >= 0)
        if self.block[1] == 1:
            return max(period, LANES) if is_column else 0
        is_alike = terms.get(nodes.THREAD_INDEX[1], 0) % period == 0 and nodes.THREAD_RANK not in terms
        return self.block[0] if is_column and is_alike else 0

    def _pack(
        self,
        loads: list[Op],
        region: Region,
        counter: Counter | None,
        period: int,
        content: Array,
        before: Builder,
    ) -> None:
        """Emits the thread loop that fills the copy, and points the loads at that."""
        taken = {variable.name for variable in self.program.variables()}
        name = next(name for number in count() if (name := f"packed.{number}") not in taken)
        packed = Variable(name, "shared", content, span=loads[0].span)

        def places(builder: Builder, iteration: Operand | None) -> list[Operand]:
            """Builds the address of each load's element of the copy."""
            column: Operand = nodes.THREAD_INDEX[0]
            if period < self.block[0]:
                column = builder.compute("and", column, Constant(U32, period - 1))
            first = builder.convert(column, I32)
            if iteration:
                first = builder.compute(
                    "add", builder.compute("mul", iteration, Constant(I32, len(loads) * period)), first
                )
            starts = [Constant(I32, place * period) for place in range(len(loads))]
            return [builder.index(packed, builder.compute("add", first, start)) for start in starts]

        filling = Builder(span=loads[0].span)
        iteration = Value(I32, "k") if counter else None
        copies: dict[Any, Operand] = {}
        if counter and iteration:
            copies[counter.variable] = _counter_in(counter, iteration, filling)
        for load, place in zip(loads, places(filling, iteration), strict=True):
            computed_outside(load.operands[0], self.inside, filling, copies)
            filling.ops.append(clone(load, copies))
            filling.store(place, filling.ops[-1].result)
        ops = (
            [_counted_loop(iteration, _iterations(counter), filling)]
            if counter and iteration
            else filling.ops
        )
        self._for_first_row(ops, period, before)

        top = Builder(span=loads[0].span)
        for load, place in zip(
            loads, places(top, _iteration_of(counter, top) if counter else None), strict=True
        ):
            load.operands, load.attributes = [place], {}
        region.ops[:0] = top.ops

    def _for_first_row(self, ops: list[Op], period: int, before: Builder) -> None:
        if self.block[1] > 1:
            row = Builder(span=before.span)
            row.emit(
                "if",
                row.compute("eq", nodes.THREAD_INDEX[1], Constant(U32, 0)),
                regions=[Region(ops), Region()],
            )
            emit_thread_loop(before, row.ops, None)
        else:
            emit_thread_loop(before, ops, None)
            before.ops[-1].operands = [Constant(I64, 0), Constant(I64, period)]
            before.ops[-1].attributes["grain"] = LANES


def _iterations(counter: Counter) -> int:
    """How many iterations a loop makes, if it counts up between small constants, and else 0."""
    match counter.start, counter.limit, counter.amount:
        case Constant(value=int(start)), Constant(value=int(limit)), Constant(value=int(amount)):
            is_small = counter.counts_up and start >= 0 and limit < SMALL_INDEX and 0 < amount < SMALL_INDEX
            return len(range(start, limit, amount)) if is_small else 0
    return 0


def _counter_in(counter: Counter, iteration: Operand, builder: Builder) -> Operand:
    steps = builder.compute("mul", builder.convert(iteration, counter.variable.type), counter.amount)
    return builder.compute("add", steps, counter.start)


def _iteration_of(counter: Counter, builder: Builder) -> Operand:
    counted = builder.compute("sub", counter.variable, counter.start)
    return builder.convert(builder.compute("div", counted, counter.amount), I32)


def _counted_loop(counter: Value, iterations: int, body: Builder) -> Op:
    """Makes `for (counter = 0; counter < iterations; counter++)` around what has been built."""
    test = Builder(span=body.span)
    goes_on = test.compute("lt", counter, Constant(I32, iterations))
    following = body.compute("add", counter, Constant(I32, 1))
    regions = [Region(parameters=[counter]).set(test.ops, [goes_on]), Region().set(body.ops, [following])]
    return Op("while", [Constant(I32, 0)], [], regions, span=body.span)
