"""How the phased scheme shares a model out among the warps of a block."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

import networkx

from ...ir.nodes import WARP_SIZE
from ...runtime.shapes import MOST_SHARED_BYTES
from ..expressions import cost_of
from ..system import STAGE_COST, System

MOST_THREADS = 512  # A GPU then has 128 registers for each.
WIDTHS = (4 * WARP_SIZE, 2 * WARP_SIZE, WARP_SIZE)
BIN_BYTES = 2  # A variable's bins, at two time points.
GROUPS_PER_MEMORY_ROW = 7
FEWEST_ROWS = 4
MOST_TILE_OUTPUTS = 16


@dataclass(frozen=True, slots=True)
class Room:
    """What a device gives one block."""

    shared_bytes: int = MOST_SHARED_BYTES
    threads: int = MOST_THREADS


@dataclass(frozen=True, slots=True)
class Group:
    """It works out for itself each formula that its equations read, so `cost` includes those."""

    variables: tuple[str, ...]
    cost: int


@dataclass(frozen=True, slots=True)
class Partition:
    """A block has a row of `width` threads for each group of equations, and `memory_rows` rows more."""

    width: int
    groups: tuple[Group, ...]
    memory_rows: int
    shared_bytes: int

    @property
    def block(self) -> tuple[int, int]:
        return self.width, len(self.groups) + self.memory_rows


def tile_outputs(system: System) -> int:
    return min(len(system.outputs), MOST_TILE_OUTPUTS)


def shared_bytes_for(system: System, number_bytes: int, width: int = WARP_SIZE) -> int:
    """For the state, its bins, and the tile that outputs are summed in."""
    tile = (tile_outputs(system) | 1) * width * number_bytes
    return len(system.slopes) * (number_bytes + BIN_BYTES) * width + tile


def partition_of(system: System, number_bytes: int, room: Room) -> Partition | None:
    """A block takes as many trajectories as shared memory holds, and as many groups as then have threads.

    None if not even a warp's trajectories fit.
    """
    for width in WIDTHS:
        rows, needed = min(room.threads, MOST_THREADS) // width, shared_bytes_for(system, number_bytes, width)
        if needed <= room.shared_bytes and rows >= FEWEST_ROWS:
            memory_rows = -(-rows // (GROUPS_PER_MEMORY_ROW + 1))
            groups = Costs(system).groups(min(rows - memory_rows, len(system.slopes)))
            return Partition(width, groups, memory_rows, needed)
    return None


class Costs:
    """Each variable brings a group some pieces of work: its own equation, and the formulas under that."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._costs = {name: cost_of(each, system.fixed) for name, each in system.formulas.items()}
        self._costs |= {
            name: cost_of(each, system.fixed) + STAGE_COST for name, each in system.slopes.items()
        }
        self._pieces = {
            name: {name} | (system.needs([each]) & system.formulas.keys())
            for name, each in system.slopes.items()
        }

    def of(self, variables: list[str]) -> int:
        return self._total(set().union(*(self._pieces[each] for each in variables)))

    def _total(self, pieces: set[str]) -> int:
        return sum(self._costs[each] for each in pieces)

    def groups(self, count: int) -> tuple[Group, ...]:
        """Every group waits for the slowest, so of two ways it takes the one whose slowest costs less."""
        best = min(self._dealt(count), self._cut(count), key=lambda groups: max(map(self.of, groups)))
        place = {name: at for at, name in enumerate(self._system.slopes)}
        groups = [Group(tuple(sorted(each, key=place.__getitem__)), self.of(each)) for each in best if each]
        return tuple(sorted(groups, key=lambda group: place[group.variables[0]]))

    def _dealt(self, count: int) -> list[list[str]]:
        """The dearest equation first, each to the group that is then cheapest."""
        groups, held = [list[str]() for _ in range(count)], [set[str]() for _ in range(count)]
        for name in sorted(self._pieces, key=lambda each: -self.of([each])):
            at = min(range(count), key=lambda at: self._total(held[at] | self._pieces[name]))
            groups[at].append(name)
            held[at] |= self._pieces[name]
        return groups

    def _cut(self, count: int) -> list[list[str]]:
        """Equations that share formulas are lined up side by side, and the line is cut into equal runs."""
        graph = networkx.Graph()
        number = {name: at for at, name in enumerate(self._costs)}  # A set of strings has no fixed order.
        graph.add_edges_from(
            (number[name], piece)
            for name, pieces in self._pieces.items()
            for piece in sorted(map(number.__getitem__, pieces))
        )
        names = list(number)
        line = [names[at] for at in networkx.utils.cuthill_mckee_ordering(graph) if names[at] in self._pieces]

        def runs(most: int) -> list[list[str]]:
            found, held = [list[str]()], set[str]()
            for name in line:
                if held and self._total(held | self._pieces[name]) > most:
                    found.append([])
                    held = set()
                found[-1].append(name)
                held |= self._pieces[name]
            return found

        return runs(bisect_left(range(self.of(line)), True, key=lambda most: len(runs(most)) <= count))
