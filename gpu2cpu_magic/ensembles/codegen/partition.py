"""Shares a model's equations out among the warps of a block, for the phased scheme.

That scheme is *warp specialisation*, after Hagiescu et al. (ACM TACO, 2013). A block is rows of threads, with
a lane for each trajectory. Each row integrates one group of the equations, and they exchange the variables
through shared memory. All wait for the slowest at each barrier, so the aim is the least *makespan*: the cost
of the dearest group.

A formula is not exchanged. Each group that reads it works it out, so it pays to keep together the equations
that share one. Two heuristics are tried, and the better result is taken:

- List scheduling, with the longest job first (Graham, 1969), balances equations that share little.
- The Cuthill-McKee ordering lines up the equations so that those which share formulas are neighbours. The
  line is cut into runs, with a binary search for the lowest cost that needs no more runs than there are rows.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import networkx

from ...ir.nodes import WARP_SIZE
from ...runtime.shapes import MOST_SHARED_BYTES
from ..system import System

MOST_THREADS = 512  # A GPU then has 128 registers for each.
WIDTHS = (4 * WARP_SIZE, 2 * WARP_SIZE, WARP_SIZE)
BIN_BYTES = 2  # A variable's bins, at two time points.
GROUPS_PER_MEMORY_ROW = 7
FEWEST_ROWS = 4
MOST_TILE_OUTPUTS = 16


@dataclass(frozen=True, slots=True)
class BlockLimits:
    """What a device gives one block."""

    shared_bytes: int = MOST_SHARED_BYTES
    threads: int = MOST_THREADS


@dataclass(frozen=True, slots=True)
class Group:
    """The variables that one row of threads integrates. `cost` includes the formulas that they read."""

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
    """How many outputs `include/summing.cuh` sums at a time."""
    return min(len(system.outputs), MOST_TILE_OUTPUTS)


def shared_bytes_for(system: System, number_bytes: int, width: int = WARP_SIZE) -> int:
    """The shared memory that a block needs: for the state, its bins, and the tile that sums the outputs."""
    tile = (tile_outputs(system) | 1) * width * number_bytes
    return len(system.slopes) * (number_bytes + BIN_BYTES) * width + tile


def partition_of(system: System, number_bytes: int, limits: BlockLimits) -> Partition | None:
    """The partition for a device, or None if not even one warp's trajectories fit.

    A block takes as many trajectories as shared memory holds, and as many groups as then have threads.
    """
    for width in WIDTHS:
        rows = min(limits.threads, MOST_THREADS) // width
        needed = shared_bytes_for(system, number_bytes, width)
        if needed <= limits.shared_bytes and rows >= FEWEST_ROWS:
            memory_rows = math.ceil(rows / (GROUPS_PER_MEMORY_ROW + 1))
            groups = _Partitioner(system).groups(min(rows - memory_rows, len(system.slopes)))
            return Partition(width, groups, memory_rows, needed)
    return None


class _Partitioner:
    """Makes groups of variables. Each brings some *tasks*: its own equation, and the formulas under that."""

    def __init__(self, system: System) -> None:
        self._costs = system.costs
        self._tasks = {
            name: {name} | (system.needs([slope]) & system.formulas.keys())
            for name, slope in system.slopes.items()
        }

    def groups(self, count: int) -> tuple[Group, ...]:
        """At most `count` groups. They, and the variables in each, are in the model's order."""
        candidates = self._list_scheduled(count), self._cut_in_runs(count)
        best = min(candidates, key=lambda groups: max(map(self._cost_of, groups)))
        place = {name: number for number, name in enumerate(self._tasks)}
        ordered = [sorted(names, key=place.__getitem__) for names in best if names]
        ordered.sort(key=lambda names: place[names[0]])
        return tuple(Group(tuple(names), self._cost_of(names)) for names in ordered)

    def _cost_of(self, variables: list[str]) -> int:
        return self._total(set().union(*(self._tasks[name] for name in variables)))

    def _total(self, tasks: set[str]) -> int:
        return sum(self._costs[task] for task in tasks)

    def _list_scheduled(self, count: int) -> list[list[str]]:
        """Takes the dearest equation first, and gives each to the group that would then be the cheapest."""
        groups: list[list[str]] = [[] for _ in range(count)]
        held: list[set[str]] = [set() for _ in range(count)]
        for name in sorted(self._tasks, key=lambda name: -self._cost_of([name])):
            cheapest = min(range(count), key=lambda group: self._total(held[group] | self._tasks[name]))
            groups[cheapest].append(name)
            held[cheapest] |= self._tasks[name]
        return groups

    def _cut_in_runs(self, count: int) -> list[list[str]]:
        """Lines up the equations that share formulas side by side, and cuts the line into equal runs."""
        names = list(self._costs)
        number = {name: place for place, name in enumerate(names)}  # A set of strings has no fixed order.
        graph = networkx.Graph()
        for name, tasks in self._tasks.items():
            graph.add_edges_from((number[name], task) for task in sorted(map(number.__getitem__, tasks)))
        ordering = networkx.utils.cuthill_mckee_ordering(graph)
        line = [names[node] for node in ordering if names[node] in self._tasks]

        def runs(most: int) -> list[list[str]]:
            """Cuts the line wherever a run would cost more than `most`."""
            found, held = [list[str]()], set[str]()
            for name in line:
                if held and self._total(held | self._tasks[name]) > most:
                    found.append([])
                    held = set()
                found[-1].append(name)
                held |= self._tasks[name]
            return found

        return runs(bisect_left(range(self._cost_of(line)), True, key=lambda most: len(runs(most)) <= count))
