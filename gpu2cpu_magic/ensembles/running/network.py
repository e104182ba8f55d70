"""An ensemble as a dynamic Bayesian network: its tables of counts, and what it infers from them.

Each variable's range is cut into bins. Its *parents* are itself and the variables that its equation reads,
and its table is [interval][each parent's bin at its start][the variable's bin at its end]. With
`dB/dt = A - B`, `table[3, 0, 2, 1]` counts the trajectories that began interval 3 with `B` in bin 0 and `A`
in bin 2, and ended it with `B` in bin 1. Each interval of each table adds up to the size of the ensemble.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ...frontend.errors import fail
from ...runtime.cores import memory_bytes
from ...wording import closest
from ..system import System
from .blowups import Pilot, blown_among
from .integrator import Bins, Runner
from .request import whole_number

USUAL_BINS, MOST_BINS = 5, 256  # A bin is kept in a byte.
MOST_PARENTS = 62  # NumPy's arrays have at most 64 dimensions.
BYTES_PER_CELL = 12  # A batch's count, and the total.

Wanted = dict[str, int | np.ndarray]  # For each variable, the number of its bins or else their edges.
SparseCounts = tuple[np.ndarray, np.ndarray]  # Cells and their counts. Most of a large table is empty.


def bins_from(bins: Any, system: System) -> Wanted:
    """Checks the argument `bins`. A sampled parameter that is given bins comes after the variables."""
    if not isinstance(bins, Mapping):
        return dict.fromkeys(system.slopes, _bins_of("bins", bins))
    for name in bins:
        if name not in system.slopes and name not in system.parameters:
            guess = closest(str(name), [*system.slopes, *system.parameters])
            hint = f"; did you mean {guess!r}?" if guess else ""
            raise ValueError(f"bins has {name!r}, which is neither a variable nor a sampled parameter{hint}")
    usual: Wanted = dict.fromkeys(system.slopes, USUAL_BINS)
    return usual | {name: _bins_of(f"bins[{name!r}]", given) for name, given in bins.items()}


def _bins_of(name: str, given: Any) -> int | np.ndarray:
    if not np.iterable(given) or isinstance(given, str):
        return whole_number(name, given, 1, MOST_BINS)
    try:
        edges = np.array(given, float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number of bins, or a list of their edges") from None
    if edges.ndim != 1 or not 2 <= len(edges) <= MOST_BINS + 1 or not (edges[:-1] < edges[1:]).all():
        raise ValueError(f"{name} must have 2 to {MOST_BINS + 1} edges, each above the one before")
    return edges


def shapes_of(system: System, wanted: Wanted, intervals: int) -> dict[str, tuple[int, ...]]:
    """The shape of each variable's table. Together they must fit in a quarter of this computer's memory."""
    sizes = {name: bins if isinstance(bins, int) else len(bins) - 1 for name, bins in wanted.items()}
    shapes = {
        name: (intervals, *(sizes[parent] for parent in parents), sizes[name])
        for name, parents in system.parents.items()
    }
    cells = sum(map(prod, shapes.values()))
    most = min(memory_bytes() // 4 // BYTES_PER_CELL, 2**31 - 1)
    if cells > most:
        name = max(shapes, key=lambda variable: prod(shapes[variable]))
        parents, size = system.parents[name], prod(shapes[name])
        message = f"the table of `{name}` is too large for memory: it has {_about(size)} cells"
        why = f"those are for {intervals} intervals, and the bins of its {len(parents)} parents and of itself"
        room = f"all the tables have {_about(cells)}, and there is room for {most:,}"
        cure = f"use fewer bins or points; bins={{{parents[-1]!r}: 1}} leaves that parent out"
        fail("limit", message, system.spans.get(name), why, room, cure)
    for name, parents in system.parents.items():
        if len(parents) > MOST_PARENTS:
            message = f"`{name}` has {len(parents)} parents, and a table may have {MOST_PARENTS}"
            fail("limit", message, system.spans.get(name))
    return shapes


def _about(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"over 10^{len(str(count)) - 1}"


def edges_of(wanted: Wanted, pilot: Pilot, dtype: str) -> dict[str, np.ndarray]:
    """The edges of each variable's bins. Equal bins span the pilot's range, or surround its one value."""
    edges = {}
    for (name, bins), low, high in zip(wanted.items(), pilot.low, pilot.high, strict=True):
        margin = 0 if low < high else abs(low) / 2 or 0.5
        found = np.linspace(low - margin, high + margin, bins + 1) if isinstance(bins, int) else bins
        with np.errstate(over="ignore"):
            edges[name] = found.astype(dtype)
    return edges


@dataclass(frozen=True)
class CountsJob:
    """The job of `transitions`. A trajectory that blew up is counted again, with a weight of -1.

    That takes its counts back out, so the usual trajectory needs no second pass, and no memory of its path.
    """

    bins: Bins

    @classmethod
    def of(cls, shapes: Mapping[str, tuple[int, ...]], edges: Mapping[str, np.ndarray]) -> CountsJob:
        inner = [all_edges[1:-1] for all_edges in edges.values()]
        first_cell = np.cumsum([0, *map(prod, shapes.values())], dtype=np.int32)
        first_edge = np.cumsum([0, *map(len, inner)], dtype=np.int32)
        return cls(Bins(first_cell, first_edge, np.concatenate(inner)))

    def zeros(self, dtype: Any = np.int32) -> np.ndarray:
        """All the tables, end to end."""
        return np.zeros(self.bins.first_cell[-1], dtype)

    def bytes_per_block(self, runner: Runner) -> int:
        return 0

    def launch(self, runner: Runner, trajectories: np.ndarray) -> object:
        return runner.count(trajectories, self.zeros(), self.bins)

    def run(self, runner: Runner, trajectories: np.ndarray) -> tuple[SparseCounts, np.ndarray]:
        counts = self.zeros()
        blown = blown_among(runner, runner.count(trajectories, counts, self.bins))
        if len(blown):
            runner.count(blown, counts, self.bins, weight=-1)
        cells = np.flatnonzero(counts)
        return (cells, counts[cells]), blown

    def tables(self, counts: np.ndarray, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
        """Cuts the counts into each variable's table."""
        pieces = np.split(counts, self.bins.first_cell[1:-1])
        return {name: piece.reshape(shapes[name]) for name, piece in zip(shapes, pieces, strict=True)}


def simulated_marginals(table: np.ndarray) -> np.ndarray:
    """[point][bin]: the share of the trajectories that were there."""
    bins = table.shape[-1]
    at_start = table[0].reshape(bins, -1).sum(axis=1)
    at_ends = np.einsum("ijk->ik", table.reshape(len(table), -1, bins))
    return np.vstack([at_start, at_ends]) / at_start.sum()


def inferred_marginals(
    tables: Mapping[str, np.ndarray], parents: Mapping[str, tuple[str, ...]], starts: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Each variable's [point][bin], from its `starts`, by the factored frontier (Murphy and Weiss, UAI 2001).

    It takes a variable's parents to be independent at each time point. That gives some weight to combinations
    of their bins that no trajectory had, and of which the table knows nothing. Those with the same bin of the
    variable itself share that weight.
    """
    marginals = {name: [start] for name, start in starts.items()}
    for interval in range(len(next(iter(tables.values())))):
        for name, table in tables.items():
            rows = table[interval].reshape(-1, table.shape[-1])
            totals = np.einsum("ij->i", rows)
            seen = np.flatnonzero(totals)
            own, *others = np.unravel_index(seen, table.shape[1:-1])
            weights = np.ones(len(seen))
            for parent, bins in zip(parents[name][1:], others, strict=True):
                weights *= marginals[parent][interval][bins]
            weights *= marginals[name][interval][own] / np.bincount(own, weights)[own]
            marginals[name].append(weights / totals[seen] @ rows[seen])
    return {name: np.array(shares) for name, shares in marginals.items()}
