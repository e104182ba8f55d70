"""The pass that makes each thread a lane of the CPU's vectors.

This is whole-function vectorisation (Karrenberg and Hack, CGO 2011), as in ISPC (Pharr and Mark, 2012).
`LaneUniformity` gives each value its shape, and one sweep then writes the thread loop's body anew. It keeps
these invariants:

- A uniform or strided value is held as its first lane alone, and becomes a `ramp` where lanes are needed.
- An operation with effects carries the *mask* of the lanes that are active. No mask means all of them.
- Pure arithmetic runs in every lane, active or not, which is safe as none of it can trap.
- Every `if` and `while` that is left has one condition for the whole group.
"""

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from itertools import groupby
from math import prod
from typing import Any

from ...analysis.calls import can_take_lanes, reached_from, shapes_across_calls
from ...analysis.flow import used_in
from ...analysis.lane_patterns import LanePatterns
from ...analysis.points_to import PointsTo, size_of
from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping, LaneUniformity
from ...ir import nodes
from ...ir.arithmetic import fit
from ...ir.builder import Builder
from ...ir.nodes import Constant, Function, Op, Operand, Program, Region, Value, defined_by, zero
from ...ir.operations import COMPARISONS, OPERATIONS, is_pure, waits_for_grid
from ...ir.pointers import is_in_own_copies
from ...ir.types import BOOL, U32, VOID, Lanes, Type, is_pointer, scalar_of, target_of, with_lanes
from ..planning.across_blocks import is_across_blocks, keep_in_own_arrays
from ..planning.choose_lanes import derive_thread_index, first_span, grouping_of
from ..planning.costs import MISPREDICTION
from ..planning.scattered import scattered_accesses
from ..remarks import PassResult, Remark
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

NEED_NO_MASK = ("get", "get_named", "own", "local", "fence", "clock", "roll_call", "return")
FAT_POINTER = 32  # Bytes, with its allocation's base, size and tag.
MANY_BYTES = 56  # Of one thread's values.


def vectorise(program: Program) -> PassResult:
    """Runs neighbouring threads together, one in each lane of the CPU's vectors (SPMD vectorisation).

    A *uniform* value, the same in all these threads, stays a single number. One that goes up by a constant
    from thread to thread is a `ramp`, and as a subscript it makes one vector load. The rest are *varying*,
    and as subscripts they gather.

        if (i < n)                   %i = ramp %first, 1
            y[i] = 2 * x[i];    =>   %mask = lt %i, %n
                                     if any(%mask) { store %y[%i], 2 * (load %x[%i]) when %mask }

    Where threads take different branches, both sides run under masks (if-conversion). A loop runs until its
    last lane is done. Warp operations need all 32 lanes at once.

    A function that is still called gets a version that takes a mask, and whose parameters are uniform where
    all their arguments are. It needs the barriers to be gone.
    """
    result = PassResult()
    if is_across_blocks(program):
        blocks = program.kernel.body.ops[-1]
        keep_in_own_arrays(program)
        plans = {blocks: Grouping(blocks.attributes["plan"], "blocks")}
    else:
        plans = {loop: grouping_of(program, loop) for loop in thread_loops(program)}

    ranges = Ranges(program, in_all_lanes=True)
    for loop, grouping in plans.items():
        result.changed |= loop.attributes.pop("plan", None) is not None
        loop.attributes.pop("along", None)
        if grouping.lanes > 1:
            result.changed = True
            result.remarks += _vectorise_loop(program, loop, grouping, ranges)
    return swept(program, result)


def _vectorise_loop(program: Program, loop: Op, grouping: Grouping, ranges: Ranges) -> list[Remark]:
    """Gives the loop its lanes, and adds a version with the same lanes of each function that it reaches."""
    callees = reached_from(loop, program) if can_take_lanes(program) else {}
    ranges = ranges.including([*callees.values()])
    if grouping.along == "rank":
        for body in (loop, *callees.values()):
            derive_thread_index(program, body)
            ranges = ranges.including([body])
    shapes = shapes_across_calls(program, loop, callees, grouping, ranges)
    versions = {name: _declare_version(program, name, body, shapes[body]) for name, body in callees.items()}

    remarks = _Vectoriser(program, loop, grouping, shapes[loop], versions).run()
    for name, body in callees.items():
        remarks += _Vectoriser(program, body, grouping, shapes[body], versions).write(versions[name])
    return remarks


def _declare_version(program: Program, name: str, body: Op, uniformity: LaneUniformity) -> Function:
    """Adds a function with no code yet, which takes a mask and then the lanes of each varying parameter."""
    original, lanes = program.functions[name], uniformity.lanes
    parameters = [Value(Lanes(BOOL, lanes), "active")]
    for old in body.regions[0].parameters:
        parameters.append(
            Value(old.type if uniformity.is_uniform(old) else with_lanes(old.type, lanes), old.name)
        )
    returns = VOID if original.returns is VOID else with_lanes(original.returns, lanes)
    while name in program.functions:
        name += f".{lanes}"
    program.functions[name] = Function(name, Region(parameters=parameters), returns, original.span)
    return program.functions[name]


def _are_independent(ops: list[Op]) -> bool:
    return used_in(ops).isdisjoint(op.result for op in ops)


class _Vectoriser:
    """Writes a thread loop's new body. `new` has each varying value's lanes, and each other's first lane."""

    def __init__(
        self,
        program: Program,
        loop: Op,
        grouping: Grouping,
        uniformity: LaneUniformity,
        versions: dict[str, Function],
    ) -> None:
        self.versions = versions  # Of the functions, for the same lanes.
        self.program = program
        self.loop = loop
        self.grouping = grouping
        self.block = program.block
        self.vectors = program.vectors
        self.sizes = [Constant(U32, size) for size in self.block] if self.block else nodes.BLOCK_SIZE
        self.uniformity = uniformity
        self.patterns = LanePatterns(self.uniformity)
        self.new: dict[Any, Operand] = {}
        self.builder = Builder(span=loop.span)
        self.remarks: list[Remark] = []
        self.existing: Operand | None = None  # The mask of the lanes that have a thread.

    @cached_property
    def points_to(self) -> PointsTo:
        return PointsTo(self.program)

    def run(self) -> list[Remark]:
        loop = self.loop
        ops = loop.regions[0].ops
        self.remarks.append(
            Remark(f"{self.grouping.lanes} {loop.detail} at a time from here", first_span(loop))
        )
        if self.grouping.along != "blocks":
            self.remarks += scattered_accesses(loop, self.patterns)
        mask = self.existing = self._existing_lanes()
        if loop.mask:
            mask = self._both(mask, self.builder.value("get", self._lanes_of(BOOL), loop.mask))
            self._when_any(mask, Region(ops), [])
        else:
            self._sequence(ops, mask)
        loop.regions[0].ops = self.builder.ops
        loop.mask = None
        loop.attributes.update(lanes=self.grouping.lanes, along=self.grouping.along)
        return list(dict.fromkeys(self.remarks))

    def write(self, version: Function) -> list[Remark]:
        """Makes the new body that of a function's version, and not of a thread loop."""
        mask, *parameters = version.body.parameters
        self.new.update(zip(self.loop.regions[0].parameters, parameters, strict=True))
        self._sequence(self.loop.regions[0].ops, mask)
        version.body.ops = self.builder.ops
        return list(dict.fromkeys(self.remarks))

    def _call(self, op: Op, mask: Operand | None) -> None:
        """Emits a call of the function's version for these lanes."""
        version = self.versions[op.detail]
        operands = [mask or nodes.TRUE, *map(self._widened, op.operands)]
        attributes = op.attributes | {"version_of": op.detail}
        results = list(map(self._define, op.results))
        self.builder.ops.append(Op("call", operands, results, [], version.name, attributes, span=op.span))
        self.remarks.append(Remark(f"the lanes call `{op.detail}` together", op.span))

    def _existing_lanes(self) -> Operand | None:
        """The mask of the lanes that have a thread. The last group of a row or a block may be short."""
        if self.grouping.along == "blocks":
            return self.builder.compute("lt", self._widened(nodes.BLOCK_INDEX[0]), nodes.GRID_SIZE[0])
        counter, axes = (nodes.THREAD_INDEX[0], 1) if self.grouping.along == "x" else (nodes.THREAD_RANK, 3)
        limit: Operand
        if self.block:
            limit = Constant(U32, prod(self.block[:axes]))
            if limit.value % self.grouping.lanes == 0 or "grain" in self.loop.attributes:
                return None
        else:
            sizes: Sequence[Operand] = self.sizes[:axes]
            limit = reduce(partial(self.builder.compute, "mul"), sizes)
        return self.builder.compute("lt", self._widened(counter), limit)

    def _lanes_of(self, type: Type) -> Type:
        return with_lanes(type, self.grouping.lanes)

    def _is_varying(self, operand: Operand) -> bool:
        return self.uniformity.of(operand).is_varying

    def _widened(self, operand: Operand) -> Operand:
        """An operand's value in every lane. A uniform one stands for all its lanes as it is."""
        first = self.new.get(operand, operand)
        stride = self.uniformity.of(operand).stride
        if not stride:
            return first
        type = scalar_of(operand.type)
        stem = operand.name.partition(".")[0] if isinstance(operand, Value) else ""
        name = f"{stem}.lanes" if stem[:1].isalpha() else ""
        step = Constant(type, fit(type, stride))
        return self.builder.value("ramp", self._lanes_of(type), first, step, name=name)

    def _held_as(self, target: Value, operand: Operand) -> Operand:
        """An operand in the form in which `target` is held: all its lanes, or only the first."""
        return self._widened(operand) if self._is_varying(target) else self.new.get(operand, operand)

    def _define(self, old: Value) -> Value:
        """Makes the value that stands for an old one in the new body."""
        new = self.new[old] = Value(self._lanes_of(old.type) if self._is_varying(old) else old.type, old.name)
        return new

    def _both(self, mask: Operand | None, condition: Operand) -> Operand:
        return condition if mask is None else self.builder.compute("and", mask, condition)

    def _sequence(self, ops: list[Op], mask: Operand | None) -> None:
        """Emits these operations for the lanes of the mask."""
        for condition, neighbours in groupby(ops, self._varying_choice):
            stretch = list(neighbours)
            if condition and self._are_many([op.result for op in stretch]) and _are_independent(stretch):
                self._as_branch(stretch, mask)
            else:
                self._statements(stretch, mask)

    def _varying_choice(self, op: Op) -> Operand | None:
        """The condition of a `select` on which the lanes may disagree."""
        return op.operands[0] if op.code == "select" and self._is_varying(op.operands[0]) else None

    def _are_many(self, values: list[Value]) -> bool:
        """Whether blending these would cost more than a branch that is guessed wrongly."""
        sizes = (FAT_POINTER if is_pointer(value.type) else value.type.size for value in values)
        return sum(sizes) >= MANY_BYTES

    def _as_branch(self, selects: list[Op], mask: Operand | None) -> None:
        """Emits selects of one condition, inside an `if` that skips them when no lane's holds."""
        self.builder.span = selects[0].span
        chosen, others = ([op.operands[side] for op in selects] for side in (1, 2))
        results = [op.result for op in selects]
        self._update(selects[0].operands[0], Region().set([], chosen), others, results, mask)

    def _update(
        self,
        condition: Operand,
        branch: Region,
        old: list[Operand],
        results: list[Value],
        mask: Operand | None,
    ) -> None:
        """Emits a branch whose other side only yields the `old` values. Its blends are skipped with it."""
        chosen = self._widened(condition)
        taking, span = self._both(mask, chosen), self.builder.span
        kept = list(map(self._widened, old))
        with self.builder.inside(Region()) as taken:
            self._sequence(branch.statements, taking)
            self.builder.span = span
            blends = [
                self.builder.value("select", self._lanes_of(result.type), chosen, self._widened(new), other)
                for result, new, other in zip(results, branch.yielded, kept, strict=True)
            ]
        sides = [taken.set(taken.ops, blends), Region().set([], kept)]
        anyone = self.builder.value("any", BOOL, taking)
        defined = list(map(self._define, results))
        self.builder.ops.append(Op("if", [anyone], defined, sides, attributes={"skips": 1}, span=span))

    def _statements(self, ops: list[Op], mask: Operand | None) -> None:
        for op in ops:
            self.builder.span = op.span
            if op.code == "while":
                self._loop(op, mask)
            elif op.code == "parallel":
                self._thread_loop(op, mask)
            elif op.code == "call" and self.versions:
                self._call(op, mask)
            elif op.code != "if":
                self._plain(op, mask)
            elif self.uniformity.is_divergent(op):
                self._divergent_if(op, mask)
            else:
                self._uniform_if(op, mask)

    def _thread_loop(self, op: Op, mask: Operand | None) -> None:
        """Blocks that are lanes run their threads in turn. A range that differs among them is dropped."""
        is_one_range = all(map(self.uniformity.is_uniform, op.operands))
        bounds = list(map(self._widened, op.operands)) if is_one_range else []
        body = self._region(op.regions[0], mask, [])
        self.builder.ops.append(Op("parallel", bounds, [], [body], op.detail, op.attributes, span=op.span))

    def _is_harmless(self, op: Op, mask: Operand | None) -> bool:
        """Whether lanes that are masked off may do it too. One with no thread may write in its own arrays."""
        may_be_spare = op.code == "store" and mask is self.existing and self.grouping.along == "blocks"
        if may_be_spare and is_in_own_copies(pointer := op.operands[0]):
            return self.uniformity.ranges.is_inside(pointer, size_of(self.points_to.only(pointer)))
        return op.code in NEED_NO_MASK and not waits_for_grid(op)

    def _plain(self, op: Op, mask: Operand | None) -> None:
        """Emits an operation that has no regions. One that cannot harm an inactive lane needs no mask."""
        if op.code in ("index", "shuffle") and (
            spread := self._as_spread(op.operands[-1], op.code == "shuffle")
        ):
            operands = [*map(self._widened, op.operands[:-1]), spread]
        elif self._is_column(op):
            self._column(op)
            return
        elif is_pure(op):
            operands = [self._held_as(op.result, operand) for operand in op.operands]
        else:
            operands = list(map(self._widened, op.operands))
        if is_pure(op) or self._is_harmless(op, mask):
            mask = None
        results = list(map(self._define, op.results))
        self.builder.ops.append(Op(op.code, operands, results, [], op.detail, op.attributes, mask, op.span))

    def _is_column(self, op: Op) -> bool:
        """Whether it is like `t % 32`: strided, and the remainder by a power of two."""
        if op.code not in ("and", "rem") or not self.uniformity.of(op.result).stride:
            return False
        constant = op.operands[1]
        return isinstance(constant, Constant) and (op.code == "and" or int(constant.value).bit_count() == 1)

    def _column(self, op: Op) -> None:
        """Emits its first lane, in a form which shows the range analysis that the low bits are clear."""
        whole, constant = op.operands
        assert isinstance(constant, Constant)
        kept = int(constant.value) - 1 if op.code == "rem" else int(constant.value)
        kept &= -self.uniformity.of(op.result).alignment
        operands = [self.new.get(whole, whole), Constant(constant.type, kept)]
        self.builder.ops.append(Op("and", operands, [self._define(op.result)], span=op.span))

    def _as_spread(self, operand: Operand, must_be_constant: bool) -> Operand | None:
        """A varying integer as its first lane plus constants, if it has such a pattern."""
        pattern = self.patterns.of(operand) if self._is_varying(operand) else None
        offsets = self.patterns.offsets_of(operand) if pattern else None
        if not pattern or not offsets or (must_be_constant and not pattern.is_constant):
            return None
        return self.builder.value(
            "spread", self._lanes_of(operand.type), self._first_lane(operand, {}), offsets=offsets
        )

    def _first_lane(self, operand: Operand, copies: dict[Any, Operand]) -> Operand:
        """Computes the first lane of a value that has a pattern."""
        if not self._is_varying(operand):
            return self.new.get(operand, operand)
        pattern = self.patterns.of(operand)
        assert pattern and isinstance(operand, Value) and operand.op
        if pattern.is_constant:
            return Constant(operand.type, pattern.offsets[0])
        if operand not in copies:
            parts = [self._first_lane(part, copies) for part in operand.op.operands]
            copies[operand] = self.builder.value(operand.op.code, operand.type, *parts)
        return copies[operand]

    def _region(self, old: Region, mask: Operand | None, targets: list[Value]) -> Region:
        """The new form of a region. It yields each value in the form in which its target is held."""
        with self.builder.inside(Region()) as region:
            self._sequence(old.statements, mask)
            yielded = [self._held_as(*pair) for pair in zip(targets, old.yielded, strict=True)]
        return region.set(region.ops, yielded)

    def _uniform_if(self, op: Op, mask: Operand | None) -> None:
        regions = [self._region(region, mask, op.results) for region in op.regions]
        results = list(map(self._define, op.results))
        self.builder.ops.append(Op("if", [self._widened(op.operands[0])], results, regions, span=op.span))

    def _when_any(self, mask: Operand, branch: Region, targets: list[Value]) -> list[Operand]:
        """Emits a branch under a mask, inside an `if` that skips it when the mask is empty.

        The branch's code may then count on some lane being active. Gives the lanes of what it yields.
        """
        yielded = dict(zip(targets, branch.yielded, strict=True))
        computed: dict[Value, Operand] = {}
        if branch.statements:
            inside = {result for op in branch.ops for result in op.results}
            passed = {target: value for target, value in yielded.items() if value in inside}
            span = self.builder.span
            anyone = self.builder.value("any", BOOL, mask)
            taken = self._region(Region().set(branch.statements, passed.values()), mask, list(passed))
            skipped = Region().set([], [zero(target.type) for target in passed])
            self.builder.span = span
            guard = self.builder.emit("if", anyone, regions=[taken, skipped])
            computed = {target: guard.add_result(self._lanes_of(target.type)) for target in passed}
        return [computed.get(target) or self._widened(value) for target, value in yielded.items()]

    def _depends_on_data(self, condition: Operand) -> bool:
        """Whether the CPU cannot predict it. A test of indices gives the same answer many times running."""
        op = defined_by(condition, *COMPARISONS, "and", "or", "not")
        if not op:
            return True
        varying = list(filter(self._is_varying, op.operands))
        return bool(varying) if op.code in COMPARISONS else any(map(self._depends_on_data, varying))

    def _is_cheap(self, ops: list[Op]) -> bool:
        """Whether it costs less than a mispredicted branch, and is harmless when no lane is active."""
        if sum(OPERATIONS[op.code].cost for op in ops) > MISPREDICTION:
            return False
        impure = [op for op in ops if not is_pure(op)]
        return all(op.code in ("load", "store") and self._is_side_by_side(op.operands[0]) for op in impure)

    def _is_side_by_side(self, pointer: Operand) -> bool:
        """Whether its lanes are neighbours. So is `v[k]` of the threads' own arrays, which interleave."""
        distances = self.patterns.distances_of(pointer)
        if distances and not any(distances):
            return is_in_own_copies(pointer)
        return distances == [lane * target_of(pointer.type).size for lane in range(self.grouping.lanes)]

    def _divergent_if(self, op: Op, mask: Operand | None) -> None:
        """Emits both sides, each under its own mask, and selects each lane's results from its own side."""
        self.remarks.append(Remark("threads may diverge here, so the branches run under masks", op.span))
        then, otherwise = op.regions
        if not otherwise.statements and self._are_many(op.results):
            self._update(op.operands[0], then, otherwise.yielded, op.results, mask)
            return
        condition = self._widened(op.operands[0])
        opposite = self.builder.compute("not", condition)
        is_unpredictable = self._depends_on_data(op.operands[0])
        sides = []
        for region, chosen in zip(op.regions, (condition, opposite), strict=True):
            taking = self._both(mask, chosen)
            if is_unpredictable and self._is_cheap(region.statements):
                self._sequence(region.statements, taking)
                sides.append(list(map(self._widened, region.yielded)))
            else:
                sides.append(self._when_any(taking, region, op.results))
        for result, *choices in zip(op.results, *sides, strict=True):
            self.builder.ops.append(Op("select", [condition, *choices], [self._define(result)], span=op.span))

    def _loop(self, op: Op, mask: Operand | None) -> None:
        """Emits a loop. A divergent one also carries who is still in it, and what those who left gave."""
        test, body = op.regions
        starts = [self._held_as(*pair) for pair in zip(test.parameters, op.operands, strict=True)]
        new_test = Region(parameters=list(map(self._define, test.parameters)))
        also_carried: list[Operand] = []
        if not self.uniformity.is_divergent(op):
            new_test.ops = self._region(test, mask, [Value(BOOL), *op.results]).ops
        else:
            active = Value(Lanes(BOOL, self.grouping.lanes), "active")
            so_far = [Value(self._lanes_of(result.type), result.name) for result in op.results]
            starts += [mask or nodes.TRUE, *(zero(result.type) for result in op.results)]
            new_test.parameters += [active, *so_far]
            with self.builder.inside(new_test):
                self._sequence(test.statements, active)
                self.builder.span = op.span
                condition, *values = map(self._widened, test.yielded)
                mask = self.builder.compute("and", active, condition, name="staying")
                select = partial(self.builder.compute, "select", active)
                latest = [select(new, old, name=old.name) for new, old in zip(values, so_far, strict=True)]
                self.builder.emit("yield", self.builder.value("any", BOOL, mask), *latest)
            also_carried = [mask, *latest]
            self.remarks.append(Remark("threads may leave this loop at different times", op.span))
        new_body = self._region(body, mask, test.parameters)
        new_body.set(new_body.statements, new_body.yielded + also_carried)
        results = list(map(self._define, op.results))
        regions = [new_test, new_body]
        self.builder.ops.append(Op("while", starts, results, regions, attributes=op.attributes, span=op.span))
