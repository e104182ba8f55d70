"""Alias analysis: which memory accesses may touch the same bytes, and so must stay in order.

`Aliasing` answers for one thread. Two accesses may overlap if they may be in one *region* of memory. Each
shared or local array is a region. Each argument is one if the launch's arrays are `apart`, and otherwise all
of global memory is one.

`Conflicts` answers for two different threads of a block, which is what a barrier is about. `s[t]` overlaps
itself, but it does not conflict with itself, as each thread has an element of its own.

Both err toward "yes".
"""

from collections.abc import Iterable

from ..ir.nodes import THREAD_INDEX, Op, Operand, Program, Value, Variable, walk
from ..ir.operations import OPERATIONS, Effect, accesses_memory, effects, is_pure, strings_read
from ..ir.types import target_of
from .affine import AffineAnalysis
from .flow import contains
from .points_to import Origin, PointsTo, Unknown, is_local
from .uniformity import ACROSS_BLOCK, Invariance

LARGEST_STRIDE = 1 << 16  # So that no address wraps around between the threads of a block.


def writes(op: Op) -> bool:
    return Effect.WRITES in OPERATIONS[op.code].effect


def accesses_in(ops: Iterable[Op]) -> list[Op]:
    """The loads, stores and atomics among these operations, at any depth."""
    return [op for op in walk(ops) if accesses_memory(op)]


def freed_in(ops: Iterable[Op]) -> list[Operand]:
    """The pointers that these operations free. To do so is to write all of a block."""
    return [op.operands[0] for op in walk(ops) if op.code == "free"]


def only_loads_and_stores(ops: list[Op], allowing: Effect = Effect.NONE) -> bool:
    """Whether these operations have no effects but those of plain loads and stores, and the ones allowed."""
    return not effects(ops) & ~(Effect.READS | Effect.WRITES | allowing) and not contains(ops, "atomic")


class Aliasing:
    """Whether two pointers may overlap, and whether they are surely equal (by value numbering)."""

    def __init__(self, program: Program) -> None:
        self.points_to = PointsTo(program)
        self.affine = AffineAnalysis()
        arrays: list[Origin] = [*program.kernel.body.parameters]
        arrays += [variable for variable in program.variables() if variable.space == "device"]
        self._global_regions = {array: array if program.no_alias else "global" for array in arrays}
        self._regions: dict[Operand, set[object]] = {}
        self._representatives: dict[Operand, Operand] = {}
        first_computed: dict[object, Value] = {}
        for op in filter(is_pure, walk(program.kernel.body.ops)):
            operands = map(self.representative, op.operands)
            expression = (op.code, op.detail, op.result.type, op.attributes.get("offsets"), *operands)
            self._representatives[op.result] = first_computed.setdefault(expression, op.result)

    def representative(self, operand: Operand) -> Operand:
        """One value to stand for all that are computed in the same way."""
        return self._representatives.get(operand, operand)

    def note_copy(self, pointer: Operand, original: Operand) -> None:
        """Learns of a new pointer that is computed in the same way as an old one."""
        self._representatives[pointer] = self.representative(original)

    def regions(self, pointer: Operand) -> set[object]:
        """The regions of memory that the pointer may be in."""
        if pointer not in self._regions:
            origins = self.points_to.of(pointer)
            reachable = origins | self.points_to.escaped if Unknown.ANYWHERE in origins else origins
            self._regions[pointer] = {region for origin in reachable for region in self._regions_of(origin)}
        return self._regions[pointer]

    def _regions_of(self, origin: Origin) -> list[object]:
        match origin:
            case Variable(space="shared" | "constant"):
                return ["dynamic" if origin.is_dynamic else origin]
            case Value() | Variable():
                return [self._global_regions.get(origin, origin)]
        return ["elsewhere", *self._global_regions.values()]

    def may_overlap(self, first: Operand, second: Operand) -> bool:
        """Whether they may share a region. A pointer that is newer than this analysis may be in any."""
        ours, theirs = self.regions(first), self.regions(second)
        return not (ours and theirs and ours.isdisjoint(theirs))


class Conflicts(Aliasing):
    """Whether two different threads of a block may touch the same bytes."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._block = program.block
        invariance = Invariance(program.kernel.body.ops, ACROSS_BLOCK)
        self._fixed = {*program.kernel.body.parameters, *filter(invariance.is_uniform, self._representatives)}
        self._low_bits = AffineAnalysis(self._is_fixed, bits=32)

    def _is_fixed(self, operand: Operand) -> bool:
        """Whether it is the same in all of a block's threads, throughout the kernel."""
        return operand in self._fixed if isinstance(operand, Value) else operand not in ACROSS_BLOCK

    def between_threads(self, some: list[Op], others: list[Op]) -> bool:
        """Whether one thread may write a place in one list of operations that another uses in the other."""
        return self._disturbs(some, others) or self._disturbs(others, some)

    def _disturbs(self, writers: list[Op], users: list[Op]) -> bool:
        written = {op.operands[0] for op in accesses_in(writers) if writes(op)}
        elements = {op.operands[0] for op in accesses_in(users)}
        if any(self.may_meet(target, element) for target in written for element in elements):
            return True
        # A string that starts at the thread's own element runs on into its neighbours'.
        strings = strings_read(users)
        if any(self.may_overlap(target, string) for string in strings for target in written):
            return True
        return any(
            self.may_overlap(block, used) for block in freed_in(writers) for used in (*elements, *strings)
        )

    def may_meet(self, first: Operand, second: Operand) -> bool:
        """Whether two different threads of a block may reach the same bytes through these pointers."""
        if all(map(is_local, self.regions(first) & self.regions(second))):
            return False
        return self.representative(first) != self.representative(second) or not self._is_own(first)

    def _is_own(self, pointer: Operand) -> bool:
        """Whether each thread of the block has a place of its own there, the same throughout the kernel.

        It does if each axis, from the smallest stride up, steps past all that the earlier axes cover.
        """
        strides = self.strides(pointer)
        if not strides or not self._block:
            return False
        covered = target_of(pointer.type).size
        for stride, count in sorted(zip(map(abs, strides), self._block, strict=True)):
            if count > 1 and stride < covered:
                return False
            covered += stride * (count - 1)
        return True

    def strides(self, pointer: Operand) -> tuple[int, ...] | None:
        """The bytes that it moves with each of `threadIdx.x`, `.y` and `.z`, if nothing else moves it.

        They hold modulo 2³². That is enough, as addresses whose low bits differ are different addresses.
        """
        terms = self._low_bits.of(pointer).terms
        strides = tuple(terms.get(index, 0) for index in THREAD_INDEX)
        is_affine = all(term in THREAD_INDEX or self._is_fixed(term) for term in terms)
        return strides if is_affine and max(map(abs, strides)) < LARGEST_STRIDE else None
