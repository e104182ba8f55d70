"""Recognises spin locks and their critical sections, and says which writes could open a lock."""

from dataclasses import dataclass

from ..ir.nodes import Constant, Op, Operand, Program, Region, Value, defined_by, walk
from ..ir.operations import Effect, effect
from ..ir.pointers import root_of
from ..ir.types import Struct, target_of
from .aliasing import Aliasing, writes
from .attempts import Attempt, attempts_in
from .nesting import conditions_to_reach, nested
from .points_to import Unknown
from .slices import leading_to, sources_in
from .value_numbering import ValueNumbers
from .waiting import may_wait, other_polls


@dataclass(frozen=True)
class Claim:
    """A loop that goes on until its attempt finds a word that is *free*: one that has a certain constant.

    With a `release`, which frees the word again, it is a lock. Without, it may be a hash table's insertion.
    """

    attempt: Attempt
    release: Op | None = None
    after_loop: tuple[Op, ...] = ()  # The statements up to the release, unless that is inside the loop.


class Locks:
    def __init__(self, program: Program) -> None:
        self._aliasing, self._numbers = Aliasing(program), ValueNumbers(program.kernel)
        self._sources = sources_in(program.kernel.body.ops)

    def claim_of(self, loop: Op, region: Region) -> Claim | None:
        """What the loop, a statement of this region, claims. It must wait for nothing else."""
        for attempt in attempts_in(loop):
            is_constant = isinstance(attempt.expected, Constant)
            if is_constant and not other_polls(attempt) and attempt.ends_on_success():
                return (
                    self._released_inside(attempt) or self._released_after(attempt, region) or Claim(attempt)
                )
        return None

    def _released_inside(self, attempt: Attempt) -> Claim | None:
        """`while (!done) if (try_lock()) { ...; unlock(); done = true; }`"""
        around = dict(nested([attempt.loop]))
        ops = list(around)
        section = self._up_to_release(attempt, ops[ops.index(attempt.atomic) + 1 :])
        if not section:
            return None
        release = section[-1]
        is_after_attempt = (
            conditions_to_reach(attempt.around).items() <= conditions_to_reach(around[release]).items()
        )
        follows_success = release in attempt.finding(attempt.expected).sure
        follows_failure = release in attempt.finding(_held(attempt)).possible
        is_paired = is_after_attempt and follows_success and not follows_failure
        return Claim(attempt, release) if is_paired and self._is_brief(attempt, section) else None

    def _released_after(self, attempt: Attempt, region: Region) -> Claim | None:
        """`while (!try_lock()) {}  ...; unlock();`"""
        section = self._up_to_release(attempt, region.ops[region.ops.index(attempt.loop) + 1 :])
        held_through = [op for inner in attempt.loop.regions for op in inner.ops] + section
        if section and attempt.never_gives_up(_held(attempt)) and self._is_brief(attempt, held_through):
            return Claim(attempt, section[-1], tuple(section))
        return None

    def _up_to_release(self, attempt: Attempt, ops: list[Op]) -> list[Op]:
        """The operations as far as the first that frees the attempt's word, or none if none does."""
        for position, op in enumerate(ops):
            is_same_word = writes(op) and self._numbers.of_address(op) == self._numbers.of(attempt.pointer)
            if is_same_word and _value_written(op) == attempt.expected:
                return ops[: position + 1]
        return []

    def _is_brief(self, attempt: Attempt, section: list[Op]) -> bool:
        """Whether the holder waits for nobody here, and still means the same word when it releases."""
        loads = [defined_by(value, "load") for value in leading_to([attempt.pointer], self._sources)]
        finding_the_word = {self._numbers.of_address(load) for load in loads if load}
        return not any(
            effect(op) & (Effect.BLOCK | Effect.WARP)
            or (op.code == "while" and may_wait(op))
            or (writes(op) and self._numbers.of_address(op) in finding_the_word)
            for op in walk(section)
        )

    def may_free(self, write: Op, attempt: Attempt) -> bool:
        """Whether this write may free a word on which the attempt has failed.

        A pointer that was loaded from memory may point anywhere, so it would overlap all the data that a lock
        protects. There, a plain store of a computed value is taken for data, unless it is beside the lock.
        """
        pointer, value = write.operands[0], _value_written(write)
        if not self._aliasing.may_overlap(pointer, attempt.pointer) or _are_other_members(
            pointer, attempt.pointer
        ):
            return False
        if pointer.type == attempt.pointer.type:
            takes_only_free = write.detail == "compare_exchange" and write.operands[1] == attempt.expected
            if takes_only_free or (isinstance(value, Constant) and value != attempt.expected):
                return False
        origins = self._aliasing.points_to.of(pointer) | self._aliasing.points_to.of(attempt.pointer)
        is_data = write.code == "store" and not write.detail and not isinstance(value, Constant)
        if is_data and Unknown.ANYWHERE in origins:
            return self._numbers.of(root_of(pointer)) == self._numbers.of(root_of(attempt.pointer))
        return True


def _value_written(write: Op) -> Operand | None:
    """What a store, an exchange or a compare-and-swap leaves in memory."""
    sets_word = write.code == "store" or write.detail in ("exchange", "compare_exchange")
    return write.operands[-1] if sets_word else None


def _held(attempt: Attempt) -> Operand:
    """What another thread finds in the word while it is claimed."""
    value = attempt.atomic.operands[-1]
    return value if isinstance(value, Constant) else Value(value.type)


def _are_other_members(first: Operand, second: Operand) -> bool:
    """Whether they are `&a->x` and `&b->y`, for two members of one struct that share no byte."""
    steps = [step for pointer in (first, second) if (step := defined_by(pointer, "field"))]
    structs = {target_of(step.operands[0].type) for step in steps}
    struct = structs.pop() if len(steps) == 2 and len(structs) == 1 else None
    if not isinstance(struct, Struct):
        return False
    low, high = sorted((struct.fields[step.detail] for step in steps), key=lambda member: member.offset)
    return low.offset + low.type.size <= high.offset
