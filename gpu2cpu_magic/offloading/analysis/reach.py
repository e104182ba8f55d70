"""Array region analysis: how far the subscripts reach into each array, once the arguments are known.

With `n = 10`, the access `a[i + 1]` in `for (i = 0; i < n; i++)` reaches elements 1 to 10. A call uses that
to refuse an array that is too short, and to copy no more than it must to a device.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...ir.nodes import Constant, Operand, Program, Variable, defined_by
from .formulas import all_of
from .loops import ArrayAccess
from .polynomials import Symbol
from .sets import SetBuilder, TooHard, ends_of
from .valuation import Valuation
from .variables import Variables, stores_in


class ArrayUses:
    """The accesses to each parameter and global. One may count for several, as after a swap of pointers."""

    def __init__(self, program: Program, accesses: Iterable[ArrayAccess], plain: Variables) -> None:
        self._parameters, self._plain = program.kernel.body.parameters, plain
        self._stores = [store.operands for store in stores_in(program.kernel.body.ops)]
        self.accesses: dict[Operand, list[ArrayAccess]] = {}
        self.written, self.read = set[Operand](), set[Operand]()
        self.untraced: list[ArrayAccess] = []  # These may be to any of them.
        for access in dict.fromkeys(accesses):
            origins = self.origins(access.root)
            if origins is None:
                self.untraced.append(access)
            for origin in origins or ():
                self.accesses.setdefault(origin, []).append(access)
                (self.written if access.is_write else self.read).add(origin)

    def origins(self, root: Symbol) -> list[Operand] | None:
        """The parameters and globals that the pointer may lead into, or None if it may lead anywhere."""
        found = []
        pending = [root.source] if root.code == "given" else []
        for pointer in pending:
            if pointer and (pointer in self._parameters or isinstance(pointer, Variable)):
                found.append(pointer)
            elif cast := defined_by(pointer, "cast"):
                pending.append(cast.operands[0])
            elif choice := defined_by(pointer, "if"):
                pending += [arm for side in choice.regions for arm in side.yielded if arm not in pending]
            elif (load := defined_by(pointer, "load")) and load.operands[0] in self._plain:
                stored = [value for place, value in self._stores if place is load.operands[0]]
                pending += [value for value in stored if value not in pending]
            elif not (defined_by(pointer, "allocate", "local") or isinstance(pointer, Constant)):
                return None
        return list(dict.fromkeys(found))


@dataclass(frozen=True, slots=True)
class Reach:
    """The bytes from `start` to `end` that an access may touch. If it `is_certain`, it comes to both ends."""

    access: ArrayAccess
    start: float
    end: float
    is_certain: bool


def reach_of(access: ArrayAccess, values: Valuation, size: int) -> Reach | None:
    """The reach of an access to an array of `size` bytes, or None if it never happens.

    Interval arithmetic is quick, so isl is asked only if its bounds do not fit in the array.
    """
    (low, high), width = values.range_of(access.offset), access.type.size
    if low >= 0 and high + width <= size:
        return Reach(access, low, high + width, False)
    sets = SetBuilder(values=values)
    try:
        if (offsets := sets.set_of(all_of(*access.facts), access.offset)).is_empty():
            return None
        first, last = ends_of(offsets)
    except TooHard:
        return Reach(access, low, high + width, False)
    start = low if first is None else max(low, first)
    end = high if last is None else min(high, last)
    return Reach(access, start, end + width, sets.is_exact and None not in (first, last))


def overwrites(accesses: Sequence[ArrayAccess], since: int, values: Valuation, part: range) -> bool:
    """Whether the accesses are sure to write all those bytes, and read none.

    The first `since` of each one's facts are known to hold.
    """
    width, sets = accesses[0].type.size, SetBuilder(values=values)
    if not all(access.is_write and access.type.size == width for access in accesses):
        return False
    try:
        offsets = sets.offsets_of(accesses, since)
        return sets.is_exact and bool(sets.of_range(part.start, part.stop, width).is_subset(offsets))
    except TooHard:
        return False
