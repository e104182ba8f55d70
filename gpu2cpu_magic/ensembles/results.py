"""What a model gives back. Each result prints as text, and a notebook displays it as a picture.

A result holds only arrays and strings, so it can be pickled. `display/odes/` draws it from those.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..diagnostics import Diagnostic
from ..display.speedups.figures import png_of
from ..interrupts import interrupts_deferred
from ..wording import columns, counted, listed, suggestion
from .codegen.partition import Partition
from .running.ensemble import Ensemble
from .running.moments import Moments
from .running.network import inferred_marginals, simulated_marginals
from .system import System

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 20  # Of a printed table.
USUAL_PANELS = 9  # Of a plot, unless the names are given.
ROW_NOTE = "A row is whole warps, and its lanes are trajectories. So a warp's lanes all have the same task."
REPEATS_NOTE = "Groups that need the same formula each work it out, which adds {:.0%} to the cost."


class _Pictured:
    def plot(self) -> Figure:
        raise NotImplementedError

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_of(self.plot)


class _Run(_Pictured):
    """What a simulation and a network have in common: how the ensemble was run, and the warnings about it."""

    def __init__(self, ensemble: Ensemble, findings: Sequence[Diagnostic]) -> None:
        request = ensemble.request
        self.times, self.dt = request.timeline.times, request.timeline.dt
        self.trajectories, self.blown_up = request.trajectories - ensemble.blown_up, ensemble.blown_up
        self.scheme, self.timings = ensemble.runner.integrator.scheme, ensemble.timings
        self._title = counted(self.trajectories, "trajectory", "trajectories")
        self._warnings = [finding.message.replace("`", "") for finding in findings]
        how = f"dt = {self.dt:g} in {request.dtype}, by the {self.scheme} scheme on the {ensemble.device}"
        for scheme, seconds in self.timings.items():
            if scheme != self.scheme:
                how += f"; {scheme} took {seconds / self.timings[self.scheme]:.1f} times as long"
        self._how = how

    def _text(self, rows: Sequence[Sequence[str]]) -> str:
        """The heading, the table, and the warnings. The first row has the columns' names."""
        lines = columns(rows[: MOST_ROWS + 1])
        if len(rows) > len(lines):
            lines.append(f"and {len(rows) - len(lines)} more")
        return "\n".join([f"{self._title}: {self._how}", *(f"  {line}" for line in lines), *self._warnings])

    def _to_plot(self, names: Sequence[Any], known: list[str]) -> tuple[Sequence[str], list[str]]:
        """Checks the arguments of `plot`. Gives the names to draw, and the notes for the heading."""
        if len(names) == 1 and isinstance(names[0], list | tuple):
            names = names[0]
        for name in names:
            if not isinstance(name, str) or name not in known:
                raise ValueError(f"cannot plot {name!r}; {suggestion(str(name), known)}")
        if names or len(known) <= USUAL_PANELS:
            return names or known, [self._how]
        hint = f"These are {USUAL_PANELS} of {len(known)}. For others, use .plot({known[-1]!r}, ...)"
        return known[:USUAL_PANELS], [self._how, hint]


class Simulation(_Run):
    """An ensemble's means, spreads and sample trajectories. None includes a trajectory that blew up.

    times           the time points
    mean, std       by name, a value for each time point
    samples         by name, [trajectory][time point] for the first few trajectories
    parameters      by name, what each sampled parameter was in those
    trajectories    how many are in the means
    blown_up        how many others were left out
    dt, scheme      those that were used
    timings         for "auto", the seconds for one trajectory in each scheme
    """

    def __init__(
        self,
        ensemble: Ensemble,
        findings: Sequence[Diagnostic],
        moments: Moments,
        drawn: np.ndarray,
        paths: np.ndarray,
    ) -> None:
        super().__init__(ensemble, findings)
        names = ensemble.system.outputs
        self.mean = dict(zip(names, moments.mean.T.copy(), strict=True))
        self.std = dict(zip(names, moments.std.T.copy(), strict=True))
        self.samples = dict(zip(names, paths.transpose(1, 2, 0), strict=True))
        self.parameters = dict(zip(ensemble.system.parameters, drawn, strict=False))

    def __repr__(self) -> str:
        rows = [(name, f"{mean[-1]:.6g}", f"{self.std[name][-1]:.3g}") for name, mean in self.mean.items()]
        return self._text([(f"at t = {self.times[-1]:g}", "mean", "std"), *rows])

    def plot(self, *names: str) -> Figure:
        """A new matplotlib figure, of these or else of the first few. Its `savefig` writes it to a file."""
        with interrupts_deferred():
            from ..display.odes.plots import Heading, draw_simulation

        chosen, notes = self._to_plot(names, list(self.mean))
        means = {name: self.mean[name] for name in chosen}
        return draw_simulation(
            Heading(self._title, notes, self._warnings), self.times, means, self.std, self.samples
        )


class Transitions(_Run):
    """An ensemble as a dynamic Bayesian network. Each of these is by a variable's name:

        parents     itself, and then the other variables that its equation reads
        edges       of its bins; the first and the last bin also take whatever lies beyond them
        counts      [interval][each parent's bin at its start][its own bin at its end]
        simulated   [time point][bin]: the share of the trajectories that were there
        inferred    the same, as the network works it out from time 0 and the counts

    `times`, `trajectories`, `blown_up`, `dt`, `scheme` and `timings` are as for a simulation.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        findings: Sequence[Diagnostic],
        edges: Mapping[str, np.ndarray],
        counts: Mapping[str, np.ndarray],
    ) -> None:
        super().__init__(ensemble, findings)
        self.parents, self.edges, self.counts = dict(ensemble.system.parents), edges, counts
        self.simulated = {name: simulated_marginals(table) for name, table in counts.items()}
        starts = {name: shares[0] for name, shares in self.simulated.items()}
        self.inferred = inferred_marginals(counts, self.parents, starts)

    def __repr__(self) -> str:
        rows = [("", "parents", "cells", "inferred is off by")]
        for name, table in self.counts.items():
            gap = abs(self.inferred[name] - self.simulated[name]).max()
            rows.append((name, listed(self.parents[name]), f"{table.size:,}", f"{gap:.3f}"))
        return self._text(rows)

    def plot(self, *names: str) -> Figure:
        """A new matplotlib figure of the inferred marginals against the simulated ones."""
        with interrupts_deferred():
            from ..display.odes.plots import Heading, draw_transitions, shortened

        chosen, notes = self._to_plot(names, list(self.counts))
        titles = {}
        for name in chosen:
            given = shortened(f"{name} | {', '.join(self.parents[name])}")
            titles[name] = f"{given}\nbins from {self.edges[name][0]:.3g} to {self.edges[name][-1]:.3g}"
        heading = Heading(self._title, notes, self._warnings)
        return draw_transitions(heading, self.times, titles, self.simulated, self.inferred)


class Phases(_Pictured):
    """How the phased scheme lays a model out in a block.

    groups        each has its `variables` and its estimated `cost`, and a row of threads
    memory_rows   the rows of threads that bin the state and update the tables
    width         the trajectories in a block, which are the threads in a row
    shared_bytes  what a block needs
    """

    def __init__(self, system: System, partition: Partition) -> None:
        self.groups, self.memory_rows = partition.groups, partition.memory_rows
        self.width, self.shared_bytes = partition.width, partition.shared_bytes
        self._extra_cost = sum(group.cost for group in self.groups) / system.cost - 1
        self._title = f"{counted(len(system.slopes), 'equation')} in {counted(len(self.groups), 'group')}"
        self._how = (
            f"A block has {partition.block[1]} rows of {self.width} threads, takes {self.width} "
            f"trajectories, and needs {self.shared_bytes:,} bytes of shared memory"
        )

    def __repr__(self) -> str:
        jobs = [f"cost {group.cost}, for {listed(group.variables)}" for group in self.groups]
        jobs += ["memory warps"] * self.memory_rows
        rows = [f"  row {row}: {job}" for row, job in enumerate(jobs)]
        return "\n".join([f"{self._title}. {self._how}", *rows])

    def plot(self) -> Figure:
        """A new matplotlib figure of the partition and the phases."""
        with interrupts_deferred():
            from ..display.odes.diagrams import draw_phases
            from ..display.odes.plots import Heading

        notes = [f"{self._how}.", ROW_NOTE]
        if self._extra_cost >= 0.01:
            notes.append(REPEATS_NOTE.format(self._extra_cost))
        variables = [group.variables for group in self.groups]
        costs = [group.cost for group in self.groups]
        return draw_phases(Heading(self._title, notes), variables, costs, self.memory_rows)
