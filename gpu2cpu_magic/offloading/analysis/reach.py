"""How far a function's subscripts reach into its arrays, once its arguments are known."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf

from ...ir.nodes import Constant, Operand, Program, Variable, defined_by, walk
from .facts import Access
from .polynomials import Symbol, all_of
from .sets import Space, TooHard, ends_of, union_of
from .values import Values
from .variables import Variables


class Arrays:
    """The accesses to each parameter and global. A variable may point to several, as when two are swapped."""

    def __init__(self, program: Program, accesses: Iterable[Access], plain: Variables) -> None:
        self._parameters, self._plain = program.kernel.body.parameters, plain
        self._stores = [op.operands for op in walk(program.kernel.body.ops) if op.code == "store"]
        self.accesses: dict[Operand, list[Access]] = {}
        self.written, self.read = set[Operand](), set[Operand]()
        self.untraced: list[Access] = []  # These may be to any of them.
        for each in dict.fromkeys(accesses):
            origins = self.origins(each.root)
            self.untraced += [each] * (origins is None)
            for origin in origins or ():
                self.accesses.setdefault(origin, []).append(each)
                (self.written if each.is_write else self.read).add(origin)

    def origins(self, root: Symbol) -> list[Operand] | None:
        found, pending = [], [root.source] * (root.code == "given")
        for each in pending:
            if each and (each in self._parameters or isinstance(each, Variable)):
                found.append(each)
            elif cast := defined_by(each, "cast"):
                pending.append(cast.operands[0])
            elif choice := defined_by(each, "if"):
                pending += [one for side in choice.regions for one in side.yielded if one not in pending]
            elif (load := defined_by(each, "load")) and load.operands[0] in self._plain:
                stored = [value for place, value in self._stores if place is load.operands[0]]
                pending += [value for value in stored if value not in pending]
            elif not (defined_by(each, "allocate", "local") or isinstance(each, Constant)):
                return None
        return list(dict.fromkeys(found))


@dataclass(frozen=True, slots=True)
class Reach:
    """Bytes `start` to `end`. If it `is_certain`, the access is sure to come to both ends."""

    access: Access
    start: float
    end: float
    is_certain: bool


def reach_of(access: Access, values: Values, size: int) -> Reach | None:
    """None if it never happens. Bounds are quick, so isl is asked only if they do not fit in `size` bytes."""
    (low, high), width = values.range_of(access.offset), access.type.size
    if low >= 0 and high + width <= size:
        return Reach(access, low, high + width, False)
    space = Space(value_of=values.of_symbol)
    try:
        if (offsets := space.set_of(all_of(*access.facts), access.offset)).is_empty():
            return None
        first, last = ends_of(offsets)
    except TooHard:
        return Reach(access, low, high + width, False)
    start, end = max(low, -inf if first is None else first), min(high, inf if last is None else last)
    return Reach(access, start, end + width, space.is_exact and None not in (first, last))


def overwrites(
    accesses: Sequence[Access], since: int, value_of: Callable[[Symbol], int | None], part: range
) -> bool:
    """Whether they are sure to write all those bytes, and read none. The first `since` facts are known."""
    width, space = accesses[0].type.size, Space(value_of=value_of)
    if not all(each.is_write and each.type.size == width for each in accesses):
        return False
    try:
        offsets = union_of(space.set_of(all_of(*each.facts[since:]), each.offset) for each in accesses)
        return space.is_exact and bool(space.of_range(part.start, part.stop, width).is_subset(offsets))
    except TooHard:
        return False
