"""The pass that makes each thread a lane of the CPU's vectors."""

from typing import Any

from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping, Uniformity, warps_of
from ...analysis.waiting import needs_lock_step
from ...ir.arithmetic import fit
from ...ir.builder import Builder
from ...ir.nodes import (
    BLOCK_SIZE,
    THREAD_INDEX,
    THREAD_RANK,
    TRUE,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Value,
    defined_by,
    substitute,
    walk,
    zero,
)
from ...ir.operations import COMPARISONS, OPERATIONS, accesses_memory, is_pure, waits_for_grid
from ...ir.types import BOOL, U32, Lanes, Type, scalar_of, with_lanes
from ..remarks import PassResult, Remark
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops
from .lane_choice import choose_grouping

SLIGHT = 16  # Cycles.


def vectorise(program: Program) -> PassResult:
    """Runs neighbouring threads together, one in each lane of the CPU's vector registers.

    A *uniform* value, the same in all these threads, stays a single number. One that goes up by a constant
    from thread to thread is a `ramp`, and as a subscript it makes one vector load. The rest are *varying*,
    and as subscripts they gather.

        if (i < n)                   %i = ramp %first, 1
            y[i] = 2 * x[i];    =>   %mask = lt %i, %n
                                     if any(%mask) { store %y[%i], 2 * (load %x[%i]) when %mask }

    Where threads take different branches, both sides run under masks. A loop runs until its last lane is
    done. Warp operations need all 32 lanes at once.

    It needs the barriers to be gone.
    """
    result = PassResult()
    ranges = Ranges(program, counters=False)
    for loop in thread_loops(program):
        if any(map(needs_lock_step, walk([loop]))):
            grouping: Grouping | Remark = warps_of(program.block)
        else:
            grouping = choose_grouping(program, loop, ranges)
        if isinstance(grouping, Remark):
            result.remarks.append(grouping)
        else:
            result.changed = True
            result.remarks += _Vectoriser(program, loop, grouping, ranges).run()
    return swept(program, result)


class _Vectoriser:
    """Writes a new body. `new` has each varying value's lanes, and each other value's first lane."""

    def __init__(self, program: Program, loop: Op, grouping: Grouping, ranges: Ranges) -> None:
        self.loop, self.grouping, self.block = loop, grouping, program.block
        self.sizes: list[Operand] = (
            [Constant(U32, size) for size in self.block] if self.block else [*BLOCK_SIZE]
        )
        if grouping.along == "rank":
            self._derive_thread_index()
        self.uniformity = Uniformity(program, loop, grouping, ranges)
        self.new: dict[Any, Operand] = {}
        self.builder = Builder(span=loop.span)
        self.remarks: list[Remark] = []

    def run(self) -> list[Remark]:
        loop, ops = self.loop, self.loop.regions[0].ops
        mask = self._existing_lanes()
        if loop.mask:
            mask = self._both(mask, self.builder.value("get", self._lanes_of(BOOL), loop.mask))
            self._when_any(mask, ops, [], [])
        else:
            self._sequence(ops, mask)
        loop.regions[0].ops, loop.mask = self.builder.ops, None
        loop.attributes.update(lanes=self.grouping.lanes, along=self.grouping.along)
        first = next((op.span for op in ops if not is_pure(op)), loop.span)
        return [
            Remark(f"{self.grouping.lanes} threads at a time from here", first),
            *dict.fromkeys(self.remarks),
        ]

    def _derive_thread_index(self) -> None:
        builder = Builder(span=self.loop.span)
        row = builder.compute("div", THREAD_RANK, self.sizes[0])
        index = (
            builder.compute("rem", THREAD_RANK, self.sizes[0]),
            builder.compute("rem", row, self.sizes[1]),
            builder.compute("div", row, self.sizes[1]),
        )
        substitute([self.loop], dict(zip(THREAD_INDEX, index, strict=True)))
        self.loop.regions[0].ops[:0] = builder.ops

    def _existing_lanes(self) -> Operand | None:
        """The last group of a row, or of the block, may have lanes with no thread."""
        along_x = self.grouping.along == "x"
        counter = THREAD_INDEX[0] if along_x else THREAD_RANK
        if self.block:
            extent = self.block[0] * (1 if along_x else self.block[1] * self.block[2])
            if extent % self.grouping.lanes == 0 or "grain" in self.loop.attributes:
                return None
            return self.builder.compute("lt", self._spread(counter), Constant(U32, extent))
        limit = self.sizes[0]
        for size in () if along_x else self.sizes[1:]:
            limit = self.builder.compute("mul", limit, size)
        return self.builder.compute("lt", self._spread(counter), limit)

    def _lanes_of(self, type: Type) -> Type:
        return with_lanes(type, self.grouping.lanes)

    def _spread(self, operand: Operand) -> Operand:
        """An operand's value in every lane."""
        first, stride = self.new.get(operand, operand), self.uniformity.of(operand).stride
        if not stride:
            return first
        type = scalar_of(operand.type)
        name = getattr(operand, "name", "").partition(".")[0]
        name = f"{name}.lanes" if isinstance(operand, Value) and name[:1].isalpha() else ""
        return self.builder.value(
            "ramp", self._lanes_of(type), first, Constant(type, fit(type, stride)), name=name
        )

    def _for(self, target: Value, operand: Operand) -> Operand:
        """An operand in the form in which `target` is held."""
        return (
            self._spread(operand) if self.uniformity.of(target).is_varying else self.new.get(operand, operand)
        )

    def _define(self, old: Value) -> Value:
        is_varying = self.uniformity.of(old).is_varying
        new = self.new[old] = Value(self._lanes_of(old.type) if is_varying else old.type, old.name)
        return new

    def _both(self, mask: Operand | None, condition: Operand) -> Operand:
        return condition if mask is None else self.builder.compute("and", mask, condition)

    def _sequence(self, ops: list[Op], mask: Operand | None) -> None:
        for op in ops:
            self.builder.span = op.span
            if op.code == "if":
                self._divergent_if(op, mask) if self.uniformity.is_divergent(op) else self._uniform_if(
                    op, mask
                )
            elif op.code == "while":
                self._loop(op, mask)
            else:
                self._plain(op, mask)

    def _plain(self, op: Op, mask: Operand | None) -> None:
        if is_pure(op):
            operands, mask = [self._for(op.result, each) for each in op.operands], None
        else:
            operands = [self._spread(each) for each in op.operands]
            if op.code in ("get", "own", "local", "fence", "clock") and not waits_for_grid(op):
                mask = None
        results = [self._define(each) for each in op.results]
        self.builder.ops.append(Op(op.code, operands, results, [], op.detail, op.attributes, mask, op.span))
        if (
            accesses_memory(op)
            and op.span
            and op.code != "atomic"
            and self.uniformity.scatters(op.operands[0])
        ):
            how = "gathers" if op.code == "load" else "scatters"
            self.remarks.append(
                Remark(f"`{op.span.text[:40]}` {how}: its lanes are not side by side", op.span)
            )

    def _region(self, old: Region, mask: Operand | None, targets: list[Value]) -> Region:
        with self.builder.inside(Region()) as region:
            self._sequence(old.statements, mask)
            yielded = [self._for(target, each) for target, each in zip(targets, old.yielded, strict=True)]
        return region.set(region.ops, yielded)

    def _uniform_if(self, op: Op, mask: Operand | None) -> None:
        regions = [self._region(region, mask, op.results) for region in op.regions]
        results = [self._define(each) for each in op.results]
        self.builder.ops.append(Op("if", [self._spread(op.operands[0])], results, regions, span=op.span))

    def _when_any(
        self, mask: Operand, ops: list[Op], yielded: list[Operand], targets: list[Value]
    ) -> list[Operand]:
        """Run a branch under a mask, unless the mask is empty. Code may count on some lane being active."""
        inside = {result for op in ops for result in op.results}
        rows = [(target, each) for target, each in zip(targets, yielded, strict=True) if each in inside]
        computed: dict[Value, Operand] = {}
        if ops:
            span, anyone = self.builder.span, self.builder.value("any", BOOL, mask)
            taken = self._region(Region().set(ops, [row[1] for row in rows]), mask, [row[0] for row in rows])
            skipped = Region().set([], [zero(target.type) for target, _ in rows])
            types = [self._lanes_of(target.type) for target, _ in rows]
            self.builder.span = span
            results = self.builder.emit("if", anyone, results=types, regions=[taken, skipped]).results
            computed = dict(zip((row[0] for row in rows), results, strict=True))
        return [
            computed.get(target) or self._spread(each) for target, each in zip(targets, yielded, strict=True)
        ]

    def _depends_on_data(self, condition: Operand) -> bool:
        """A test of indices gives the same answer many times running. The CPU cannot predict others."""
        op = defined_by(condition, *COMPARISONS, "and", "or", "not")
        if op and op.code in COMPARISONS:
            return any(self.uniformity.of(each).is_varying for each in op.operands)
        return not op or any(
            self.uniformity.of(each).is_varying and self._depends_on_data(each) for each in op.operands
        )

    def _is_slight(self, ops: list[Op]) -> bool:
        """Whether it costs less than a mispredicted branch, and is harmless when no lane is active."""
        accesses = [op for op in ops if not is_pure(op)]
        return sum(OPERATIONS[op.code].cost for op in ops) <= SLIGHT and all(
            op.code in ("load", "store") and self._is_side_by_side(op.operands[0]) for op in accesses
        )

    def _is_side_by_side(self, pointer: Operand) -> bool:
        """So is one element of each thread's own array, as those are interleaved."""
        step = defined_by(pointer, "index")
        is_own = not step or self.uniformity.of(step.operands[1]).is_uniform
        if is_own and defined_by(step.operands[0] if step else pointer, "local"):
            return True
        return not self.uniformity.of(pointer).is_uniform and not self.uniformity.scatters(pointer)

    def _divergent_if(self, op: Op, mask: Operand | None) -> None:
        condition = self._spread(op.operands[0])
        sides = []
        is_erratic = self._depends_on_data(op.operands[0])
        for region, chosen in zip(
            op.regions, (condition, self.builder.compute("not", condition)), strict=True
        ):
            if is_erratic and self._is_slight(region.statements):
                self._sequence(region.statements, self._both(mask, chosen))
                sides.append(list(map(self._spread, region.yielded)))
            else:
                taking = self._both(mask, chosen)
                sides.append(self._when_any(taking, region.statements, region.yielded, op.results))
        for result, *choices in zip(op.results, *sides, strict=True):
            self.builder.ops.append(Op("select", [condition, *choices], [self._define(result)], span=op.span))
        self.remarks.append(Remark("threads may diverge here, so the branches run under masks", op.span))

    def _loop(self, op: Op, mask: Operand | None) -> None:
        """A divergent loop also carries who is still in it, and the results of those who have left."""
        test, body = op.regions
        starts = [self._for(each, start) for each, start in zip(test.parameters, op.operands, strict=True)]
        new_test = Region(parameters=[self._define(each) for each in test.parameters])
        extra: list[Operand] = []
        if not self.uniformity.is_divergent(op):
            new_test.ops = self._region(test, mask, [Value(BOOL), *op.results]).ops
        else:
            active = Value(Lanes(BOOL, self.grouping.lanes), "active")
            so_far = [Value(self._lanes_of(each.type), each.name) for each in op.results]
            starts += [mask or TRUE, *(zero(each.type) for each in op.results)]
            new_test.parameters += [active, *so_far]
            with self.builder.inside(new_test):
                self._sequence(test.statements, active)
                self.builder.span = op.span
                condition, *values = map(self._spread, test.yielded)
                mask = self.builder.compute("and", active, condition, name="staying")
                pairs = zip(values, so_far, strict=True)
                extra = [
                    mask,
                    *(self.builder.compute("select", active, new, old, name=old.name) for new, old in pairs),
                ]
                self.builder.emit("yield", self.builder.value("any", BOOL, mask), *extra[1:])
            self.remarks.append(Remark("threads may leave this loop at different times", op.span))
        new_body = self._region(body, mask, test.parameters)
        new_body.set(new_body.statements, new_body.yielded + extra)
        results = [self._define(each) for each in op.results]
        self.builder.ops.append(
            Op("while", starts, results, [new_test, new_body], "", op.attributes, None, op.span)
        )
