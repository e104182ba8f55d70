"""Which memory accesses must stay in order."""

from collections.abc import Iterable

from ..ir.nodes import THREAD_INDEX, THREAD_RANK, Constant, Op, Operand, Program, Value, Variable, walk
from ..ir.operations import OPERATIONS, Effect, accesses_memory, is_pure, strings_read
from ..ir.types import Scalar, target_of
from .points_to import Origin, PointsTo, Unknown

Strides = tuple[int, ...]  # How much something grows with each of threadIdx.x, .y and .z.
FIXED: Strides = (0, 0, 0)
LARGEST_STRIDE = 1 << 16  # So that no subscript wraps around between the threads of a block.


def writes(op: Op) -> bool:
    return bool(OPERATIONS[op.code].effect & Effect.WRITES)


def accesses_in(ops: Iterable[Op]) -> list[Op]:
    return [op for op in walk(ops) if accesses_memory(op)]


class Conflicts:
    def __init__(self, program: Program) -> None:
        self.origins, self._block = PointsTo(program), program.block
        arrays: list[Origin] = [*program.kernel.body.parameters]
        arrays += [each for each in program.variables() if each.space == "device"]
        self._globals = {each: each if program.no_alias else "global" for each in arrays}
        self._regions: dict[Operand, set[object]] = {}
        self._strides: dict[Operand, Strides] = {
            index: tuple(int(each is index) for each in THREAD_INDEX) for index in THREAD_INDEX
        }
        self._fixed_parameters = set(program.kernel.body.parameters)
        self._same: dict[Operand, Operand] = {}
        firsts: dict[object, Value] = {}
        for op in filter(is_pure, walk(program.kernel.body.ops)):
            recipe = (op.code, op.detail, op.result.type, *map(self.representative, op.operands))
            self._same[op.result] = firsts.setdefault(recipe, op.result)
            if strides := self._strides_of(op):
                self._strides[op.result] = strides

    def representative(self, operand: Operand) -> Operand:
        """One value to stand for all that are computed in the same way."""
        return self._same.get(operand, operand)

    def note(self, pointer: Operand, like: Operand) -> None:
        """Learn of a new pointer that is computed in the same way as an old one."""
        self._same[pointer] = self.representative(like)

    def regions(self, pointer: Operand) -> set[object]:
        if pointer not in self._regions:
            origins = self.origins.of(pointer)
            reachable = origins | self.origins.escaped if Unknown.ANYWHERE in origins else origins
            self._regions[pointer] = {region for each in reachable for region in self._regions_of(each)}
        return self._regions[pointer]

    def _regions_of(self, origin: Origin) -> list[object]:
        """Unless they are apart, arguments may be each other, or a `__device__` variable."""
        match origin:
            case Variable(space="shared" | "constant"):
                return ["dynamic" if origin.is_dynamic else origin]
            case Value() | Variable():
                return [self._globals.get(origin, origin)]
        return ["elsewhere", *self._globals.values()]

    def may_overlap(self, one: Operand, other: Operand) -> bool:
        """A pointer that is newer than this analysis may have no known region."""
        ours, theirs = self.regions(one), self.regions(other)
        return not (ours and theirs and ours.isdisjoint(theirs))

    def may_meet(self, one: Operand, other: Operand) -> bool:
        """Whether two different threads of a block may reach the same bytes through these pointers."""
        is_same = self.representative(one) == self.representative(other)
        common = self.regions(one) & self.regions(other)
        return any(not (isinstance(each, Value) and each.op) for each in common) and not (
            is_same and self.is_own(one)
        )

    def between_threads(self, some: list[Op], others: list[Op]) -> bool:
        """Whether one thread may write a place in one list of operations that another uses in the other."""
        return self._disturbs(some, others) or self._disturbs(others, some)

    def _disturbs(self, writers: list[Op], users: list[Op]) -> bool:
        written = {op.operands[0] for op in accesses_in(writers) if writes(op)}
        elements = {op.operands[0] for op in accesses_in(users)}
        if any(self.may_meet(target, element) for target in written for element in elements):
            return True
        # A string that starts at the thread's own element runs on into its neighbours'.
        return any(self.may_overlap(target, string) for string in strings_read(users) for target in written)

    def is_own(self, pointer: Operand) -> bool:
        """Whether each thread of the block has a place of its own there, the same throughout the kernel."""
        strides = self.strides(pointer)
        if not strides or not self._block:
            return False
        covered = target_of(pointer.type).size
        for stride, count in sorted(zip(map(abs, strides), self._block, strict=True)):
            if count > 1 and stride < covered:
                return False
            covered += stride * (count - 1)
        return True

    def strides(self, operand: Operand) -> Strides | None:
        """A pointer's are in bytes. None if they are not the same throughout the kernel."""
        if operand in self._strides or (isinstance(operand, Value) and operand not in self._fixed_parameters):
            return self._strides.get(operand)
        return None if operand == THREAD_RANK else FIXED

    def _strides_of(self, op: Op) -> Strides | None:
        known = [strides for each in op.operands if (strides := self.strides(each))]
        if len(known) < len(op.operands):
            return None
        if all(each == FIXED for each in known):
            return FIXED
        numbers = [each.type for each in (*op.operands, op.result) if isinstance(each.type, Scalar)]
        if any(not each.is_integer or each.size < 4 for each in numbers):
            return None
        last = op.operands[-1]
        factors = {"add": (1, 1), "sub": (1, -1), "convert": (1, 0), "cast": (1, 0), "field": (1, 0)}.get(
            op.code
        )
        if op.code == "index":
            factors = (1, target_of(op.operands[0].type).size)
        elif op.code == "mul" and isinstance(last, Constant):
            factors = (int(last.value), 0)
        if not factors:
            return None
        strides = tuple(factors[0] * a + factors[1] * b for a, b in zip(known[0], known[-1], strict=True))
        return strides if max(map(abs, strides)) < LARGEST_STRIDE else None
