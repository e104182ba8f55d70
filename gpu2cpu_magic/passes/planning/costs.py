"""The cost model: about how many cycles some code would take on a CPU, with lanes of some kind.

It reads the code of one thread, before `vectorise`, and asks the uniformity analysis what each operation
would become. A uniform one is one instruction for all lanes. A varying one takes one for each register
that its lanes fill. An access is priced by where its lanes lie, and a loop by the longer of two times: that
to issue its instructions (throughput), and that for each iteration to wait for the one before (latency).

The figures are rough, and are those of recent x86 cores. They need only rank plans that differ widely.
"""

import math
from collections.abc import Callable, Hashable

from ...analysis.affine import AffineAnalysis, displacement, is_integer
from ...analysis.aliasing import writes
from ...analysis.calls import can_take_lanes, reached_from, shapes_across_calls
from ...analysis.flow import condition_of, contains, phi_operands
from ...analysis.lane_patterns import LanePatterns, stretches, windows
from ...analysis.ranges import Ranges
from ...analysis.slices import following, sources_in
from ...analysis.tables import table_of
from ...analysis.thread_indices import SMALL_INDEX
from ...analysis.uniformity import Grouping
from ...ir import nodes
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, defined_by, walk
from ...ir.operations import COMPARISONS, OPERATIONS, POINTER_STEPS, accesses_memory, is_pure
from ...ir.pointers import is_in_own_copies, root_of
from ...ir.types import BOOL, is_pointer, scalar_of, target_of
from ...ir.vectors import Vectors

SCALAR, VECTOR = 0.25, 0.4  # Cycles to issue one simple instruction of each kind.
LOAD, STORE = 0.5, 1.0  # The same for an access, with its guard.
GATHER, SCATTER = 1.4, 1.8  # For each lane.
FAR_APART = 3  # How much dearer a scatter is whose lanes are blocks, each in its own part of a large array.
IN_A_RUN = 0.22  # The share of a gather's cost that is left where each lane takes several neighbours at once.
MISPREDICTION = 16  # The cycles that a branch costs when the CPU guesses it wrongly.
FLOAT_LATENCY = 4
FIRST_LEVEL, SECOND_LEVEL = 32 << 10, 512 << 10  # The bytes of those caches that a group of lanes may fill.
FROM_SECOND_LEVEL = 1.4  # How much slower code runs once its arrays outgrow the first-level cache.
USUAL_ITERATIONS, TREE_ITERATIONS, MOST_ITERATIONS = 16, 6, 64  # Guesses at a loop's, and a cap on them.
SEARCH_ITERATIONS = 4  # A guess for a loop that looks for something, as in a hash table.
COLLECTION_ITERATIONS = 256  # A guess for a loop in which every thread visits the same objects.
PER_HALVING = 0.1  # How much slower a row is to read, each time the share that a group takes of it is halved.
HUGE, RARELY = 1e4, 1e-4  # An argument that takes a slow path, and the chance of one.
LOOK_UP = 4  # To find the allocation of a pointer that is loaded from memory.
CALL = 12  # To enter a function and leave it.
SPARE_REGISTERS = 2  # For constants and addresses.


def iterations_of(loop: Op, ranges: Ranges) -> float:
    """How many iterations a loop makes, or a guess at that."""
    counter = counter_of(loop)
    if not counter or not scalar_of(counter.variable.type).is_integer:
        return USUAL_ITERATIONS
    if counter.step.code not in ("add", "sub"):
        return TREE_ITERATIONS
    if length := _fixed_length(counter):
        return min(length, MOST_ITERATIONS)
    if not isinstance(counter.limit, Constant) or not isinstance(counter.amount, Constant):
        return USUAL_ITERATIONS
    low, high = ranges.of(counter.start)
    if high - low > SMALL_INDEX:
        return USUAL_ITERATIONS
    distance = abs(counter.limit.value - (low + high) / 2)
    return min(max(distance / max(abs(counter.amount.value), 1), 1), MOST_ITERATIONS)


def _fixed_length(counter: Counter) -> int:
    """The iterations of a loop such as `for (k = first; k < first + 4; k++)`. For any other, 0."""
    step = counter.amount
    return int(counter.length // max(step.value, 1)) if isinstance(step, Constant) else 0


def access_cycles(
    distances: list[int] | None, size: int, is_store: bool, lanes: int, vectors: Vectors
) -> float:
    """The cost of an access whose lanes are so many bytes from the first, or else anywhere."""
    one_by_one = lanes * (SCATTER if is_store else GATHER)
    if distances is None:
        return one_by_one + 2
    positions = [distance // size for distance in distances]
    count = len(windows(positions, vectors.width // size))
    if not any(positions) or positions == list(range(lanes)):
        return count * (STORE if is_store else LOAD)
    if is_store:
        return min(one_by_one, max(count, len(stretches(positions))) * (STORE + VECTOR))
    return min(one_by_one, count * (LOAD + VECTOR))


class Facts:
    """What the model knows of some code, whatever its lanes are."""

    def __init__(self, program: Program, ops: list[Op], ranges: Ranges) -> None:
        self.program = program
        self.ranges = ranges
        self.affine = AffineAnalysis(bits=32)
        self._sources = sources_in(ops)
        self._parameters = {
            value for op in ops if op.code == "parallel" for value in op.regions[0].parameters
        }
        given = [value for value in self._parameters if not is_pointer(value.type)]
        given += [op.result for op in walk(ops) if op.code in ("get_named", "call") and op.results]
        loads = [op for op in walk(ops) if op.code in ("load", "atomic", "get") and op.results]
        own = following([*nodes.THREAD_BUILTINS, nodes.BLOCK_INDEX[0], *given], self._sources)
        data = given + [op.result for op in loads if op.code != "load" or op.result in own]
        self.data = {*data, *following(data, self._sources)}  # What a CPU cannot foresee.

    def chance(self, condition: Operand) -> float:
        """The share of the threads for which a condition holds. A test such as `i < n` nearly always does."""
        if both := defined_by(condition, "and"):
            return math.prod(map(self.chance, both.operands))
        if (negation := defined_by(condition, "not")) and (either := defined_by(negation.operands[0], "or")):
            return math.prod(1 - self.chance(reason) for reason in either.operands)
        test = defined_by(condition, *COMPARISONS)
        if not test or condition in self.data or not is_integer(test.operands[0]):
            return 0.5
        if test.code in ("eq", "ne") and self._is_member(test.operands[0]):
            return 0.5  # It asks which of a few kinds an object is.
        (low, high), (least, most) = map(self.ranges.of, test.operands)
        count = high - low + 1
        if count > SMALL_INDEX:
            return {"eq": 0.1, "ne": 0.9, "lt": 0.9, "le": 0.9, "ge": 0.1}.get(test.code, 0.5)
        if test.code in ("eq", "ne"):
            return 1 / count if test.code == "eq" else 1 - 1 / count
        limit = (max(least, low) + min(most, high + 1)) / 2 if least != most else least
        below = min(max((limit - low) / count, 0), 1)
        return below if test.code in ("lt", "le") else 1 - below

    def walks_a_collection(self, loop: Op) -> bool:
        """Whether it is like `for (i = 0; i < world->size; i++)`, with the same limit in every thread."""
        test = defined_by(condition_of(loop), "lt", "ne")
        return bool(test and test.result not in self.data and self._is_member(test.operands[1]))

    def _is_member(self, operand: Operand) -> bool:
        """Whether it is loaded from an object that is reached through a pointer in memory, or by a call."""
        load = defined_by(operand, "load")
        root = root_of(load.operands[0]) if load else None
        return root in self._parameters or bool(defined_by(root, "load"))

    def steps_by_one(self, pointer: Operand, counter: Operand | None) -> bool:
        """Whether the pointer moves on by one element, or one small struct, as the counter goes up by one."""
        return counter is not None and 0 < self.affine.of(pointer).terms.get(counter, 0) <= 16


class Pricing:
    """Prices the code of one group of lanes. With one lane, that is plain code for one thread.

    `thread_loop` prices a thread loop that is met on the way. A function's code is given `calls`.
    """

    def __init__(
        self,
        facts: Facts,
        loop: Op,
        grouping: Grouping,
        thread_loop: Callable[[Op], float] | None = None,
        calls: "_Calls | None" = None,
    ) -> None:
        self.facts = facts
        self.vectors = facts.program.vectors
        self.lanes, self.along = grouping.lanes, grouping.along
        self.calls = calls or _Calls(facts, loop, grouping)
        self.uniformity = self.calls.shapes[loop]
        self.patterns = LanePatterns(self.uniformity)
        self.thread_loop = thread_loop or self._each_thread_in_turn

    def cycles(self, ops: list[Op], counter: Operand | None = None) -> float:
        """The time to issue these statements. `counter` is that of the loop around them."""
        total = self._spills(ops)
        anchors: set[Hashable] = set()
        for op in ops:
            if op.code == "while":
                total += self._loop(op)
            elif op.code == "if":
                total += self._branch(op, counter)
            elif op.code == "parallel":
                total += self.thread_loop(op)
            elif accesses_memory(op):
                total += self._access(op, counter, anchors) + self._look_ups(op)
            elif op.code == "call":
                total += self.calls.cycles(op.detail)
            else:
                total += self._arithmetic(op)
        return total

    def _each_thread_in_turn(self, loop: Op) -> float:
        threads = math.prod(self.facts.program.block or ())
        return threads * (self.cycles(loop.regions[0].ops, nodes.THREAD_INDEX[0]) + SCALAR)

    def _registers(self, value: Operand) -> int:
        """How many vector registers it fills."""
        if self.lanes == 1 or not self.uniformity.of(value).is_varying:
            return 0
        if value.type is BOOL:
            return 1 if self.vectors.has_masks else self.vectors.registers_for(self.lanes, 4)
        return self.vectors.registers_for(self.lanes, min(value.type.size, 8))

    def _arithmetic(self, op: Op) -> float:
        if op.code in (*POINTER_STEPS, "yield", "local", "own", "per_thread", "roll_call"):
            return 0
        registers = max(map(self._registers, [*op.results, *op.operands[-1:]]), default=0)
        if op.code in ("get", "put", "get_named", "put_named"):
            return max(registers, 1) * (LOAD if op.results else STORE)

        cost = OPERATIONS[op.code].cost
        divides = op.code in ("div", "rem") and is_integer(op.result)
        if divides and isinstance(op.operands[1], Constant):
            cost = 3
        elif divides and not registers:
            return cost  # The divider takes one at a time.
        elif op.code == "libm" or (divides and op.result.type.size == 8):
            return cost * (self.lanes if registers else 1)
        return cost * (VECTOR * registers or SCALAR)

    def _access(self, op: Op, counter: Operand | None, anchors: set[Hashable]) -> float:
        """`anchors` has the places that earlier accesses of the same region were near."""
        pointer, is_store = op.operands[0], writes(op)
        if op.code == "atomic":
            return self.lanes * (LOAD + STORE)
        if self.lanes == 1:
            return STORE if is_store else LOAD + SCALAR

        size = target_of(pointer.type).size
        distances = self.patterns.distances_of(pointer)
        if distances and not any(distances) and not self.uniformity.is_uniform(pointer):
            distances = [lane * size for lane in range(self.lanes)]  # The lanes' own arrays are interleaved.
        if distances is None and not is_store and (table := self._table_of(pointer)):
            return self.vectors.registers_for(len(table), 4) * (LOAD + VECTOR * self._registers(op.result))
        cycles = access_cycles(distances, size, is_store, self.lanes, self.vectors)

        anchor = op.code, displacement(pointer, self.facts.affine).anchor
        has_neighbours = anchor in anchors or self.facts.steps_by_one(pointer, counter)
        anchors.add(anchor)
        in_a_run = IN_A_RUN * access_cycles(None, size, is_store, self.lanes, self.vectors)
        if has_neighbours:
            return min(cycles, in_a_run)
        is_far = is_store and self.along == "blocks" and distances is None and not is_in_own_copies(pointer)
        return cycles * (FAR_APART if is_far else 1)

    def _look_ups(self, access: Op) -> float:
        pointers = (result for result in access.results if is_pointer(result.type))
        return sum(LOOK_UP * (self.lanes if self._registers(pointer) else 1) for pointer in pointers)

    def _table_of(self, pointer: Operand) -> range | None:
        return table_of(
            pointer, self.facts.ranges, self.vectors, lambda part: not self.uniformity.is_uniform(part)
        )

    def _branch(self, op: Op, counter: Operand | None) -> float:
        """Where lanes diverge, a side runs if any lane takes it."""
        (condition,) = op.operands
        sides = [self.cycles(region.ops, counter) for region in op.regions]
        chance = RARELY if _is_slow_path(op) else self.facts.chance(condition)
        chances = [chance, 1 - chance]
        is_random = condition in self.facts.data
        if self.lanes == 1 or not self.uniformity.is_divergent(op):
            is_a_branch = not all(
                map(is_pure, walk(region_op for region in op.regions for region_op in region.statements))
            )
            overhead = MISPREDICTION / 8 if is_random and is_a_branch else SCALAR
        else:
            overhead = VECTOR * (2 + sum(map(self._registers, op.results)))
            test = defined_by(condition, *COMPARISONS)
            cuts_a_row = test and not any(self.uniformity.of(side).is_varying for side in test.operands)
            width = self.facts.program.block[0] if self.facts.program.block else self.lanes
            chances = [
                min(share + self.lanes / width if cuts_a_row else share * self.lanes, 1) for share in chances
            ]
        return overhead + sum(side * share for side, share in zip(sides, chances, strict=True))

    def _loop(self, op: Op) -> float:
        """A divergent loop runs until its last lane is done, and more lanes have a later last."""
        test, body = op.regions
        counter = counter_of(op)
        is_in_step = counter and not self.uniformity.is_divergent(op)
        issue = (
            self.cycles(test.ops + body.ops, counter.variable if counter and is_in_step else None) + SCALAR
        )
        carried = sum(map(self._registers, test.parameters))
        issue += max(carried + SPARE_REGISTERS - self.vectors.registers, 0) * STORE
        iteration = max(issue, self.latency(op)) * (self._for_gaps(counter) if counter else 1)

        if self.facts.walks_a_collection(op):
            return COLLECTION_ITERATIONS * iteration
        if condition_of(op) not in self.facts.data or (counter and _fixed_length(counter)):
            return iterations_of(op, self.facts.ranges) * iteration
        iterations = iterations_of(op, self.facts.ranges) if counter else SEARCH_ITERATIONS
        if self.lanes == 1 or not self.uniformity.is_divergent(op):
            return iterations * iteration + MISPREDICTION
        if counter and not any(
            self.uniformity.of(end).is_varying for end in (counter.variable, counter.limit)
        ):
            return iterations * (iteration + VECTOR) + MISPREDICTION  # Its lanes share out one row.
        masking = VECTOR * (2 + sum(map(self._registers, op.results)))
        return iterations * (1 + math.log2(self.lanes) / 3) * (iteration + masking) + MISPREDICTION

    def _for_gaps(self, counter: Counter) -> float:
        """Where a row is shared among several groups of lanes, each reads it with gaps, which is slower."""
        is_shared_out = self.uniformity.of(counter.variable).stride == 1 and self.along != "blocks"
        step = counter.amount.value if is_shared_out and isinstance(counter.amount, Constant) else 0
        return 1 + PER_HALVING * math.log2(step / self.lanes) if step > self.lanes > 1 else 1

    def latency(self, loop: Op) -> float:
        """The longest chain of operations from what one iteration is given to what it hands on."""
        test, body = loop.regions
        ready: dict[Operand, float] = dict.fromkeys(test.parameters, 0)
        counter = counter_of(loop)
        if counter:
            del ready[counter.variable]  # The CPU counts ahead.

        def visit(ops: list[Op]) -> None:
            for op in ops:
                for region in op.regions:
                    visit(region.ops)
                inputs = [*op.operands, *(source for _, source in phi_operands(op))]
                if self.lanes == 1:  # The CPU guesses a branch, and does not wait for its condition.
                    inputs = [operand for operand in inputs if operand.type is not BOOL]
                if times := [ready[operand] for operand in inputs if operand in ready]:
                    ready.update(dict.fromkeys(op.results, max(times) + _latency_of(op)))

        visit(test.ops + body.ops)
        return max((ready.get(value, 0) for value in body.yielded), default=0)

    def _spills(self, ops: list[Op]) -> float:
        """The cost of keeping in memory what does not fit in the registers, where most values are live."""
        live: set[Operand] = set()
        held = most = 0
        for op in reversed(ops):
            for result in live.intersection(op.results):
                held -= 0 if is_pointer(result.type) else self._registers(result)
            for operand in set(op.operands) - live:
                live.add(operand)
                held += 0 if is_pointer(operand.type) else self._registers(operand)
            most = max(most, held)
        return max(most + SPARE_REGISTERS - self.vectors.registers, 0) * (STORE + LOAD)


class _Calls:
    """Prices the calls that a thread loop makes, by the code of their functions."""

    def __init__(self, facts: Facts, loop: Op, grouping: Grouping) -> None:
        self._program, self._ranges, self._grouping = facts.program, facts.ranges, grouping
        self._callees = reached_from(loop, facts.program)
        self._turns = 1
        if not can_take_lanes(facts.program):
            self._turns, self._grouping = grouping.lanes, Grouping(1, "x")
        self.shapes = shapes_across_calls(facts.program, loop, self._callees, grouping, facts.ranges)
        self._prices: dict[str, float] = {}

    def cycles(self, name: str) -> float:
        """A recursion counts as a search: its function runs a few times, and the calls in it cost little."""
        if name not in self._prices:
            self._prices[name] = CALL
            body = self._callees[name]
            pricing = Pricing(Facts(self._program, [body], self._ranges), body, self._grouping, calls=self)
            turns, self._turns = self._turns, 1  # The lanes take turns only at the outermost call.
            self._prices[name] = turns * SEARCH_ITERATIONS * (CALL + pricing.cycles(body.regions[0].ops))
            self._turns = turns
        return self._prices[name]


def _is_slow_path(branch: Op) -> bool:
    """Whether it calls C's library only for a huge argument, as `sinf` does for the sine of a billion."""
    test = defined_by(branch.operands[0], "gt")
    is_for_huge = test and isinstance(test.operands[1], Constant) and test.operands[1].value >= HUGE
    return bool(is_for_huge) and contains(branch.regions[0].ops, "libm")


def _latency_of(op: Op) -> int:
    if op.code in ("load", "shuffle"):
        return FLOAT_LATENCY + 1
    is_float = op.results and getattr(op.results[0].type, "is_float", False)
    is_rounded = is_float and op.code in ("add", "sub", "mul", "fma")
    return FLOAT_LATENCY if is_rounded else OPERATIONS[op.code].cost
