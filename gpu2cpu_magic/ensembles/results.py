"""What a model gives back. Each prints as text, and a notebook displays it as a picture."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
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

MOST_ROWS = 20


class _Pictured:
    def plot(self) -> Figure:
        raise NotImplementedError

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_of(self.plot)


class _Run(_Pictured):
    def __init__(self, ensemble: Ensemble, findings: Sequence[Diagnostic]) -> None:
        request = ensemble.request
        self.times, self.dt = request.timeline.times, request.timeline.dt
        self.trajectories, self.blown_up = request.trajectories - ensemble.blown_up, ensemble.blown_up
        self.scheme, self.timings = ensemble.runner.integrator.scheme, ensemble.timings
        self._warnings = [each.message.replace("`", "") for each in findings]
        self._how = (
            f"dt = {self.dt:g} in {request.dtype}, by the {self.scheme} scheme on the {ensemble.device}"
        )
        for other, seconds in self.timings.items():
            if other != self.scheme:
                self._how += f"; {other} took {seconds / self.timings[self.scheme]:.1f} times as long"

    @property
    def _title(self) -> str:
        return counted(self.trajectories, "trajectory", "trajectories")

    def _text(self, rows: Sequence[Sequence[str]]) -> str:
        lines = columns(rows[: MOST_ROWS + 1])
        lines += [f"and {len(rows) - len(lines)} more"] * (len(rows) > len(lines))
        return "\n".join([f"{self._title}: {self._how}", *(f"  {each}" for each in lines), *self._warnings])


def _chosen(names: Sequence[Any], known: Collection[str]) -> list[str]:
    if len(names) == 1 and isinstance(names[0], list | tuple):
        names = names[0]
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise ValueError(f"cannot plot {name!r}; {suggestion(str(name), known)}")
    return list(names)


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
        rows = [(name, f"{each[-1]:.6g}", f"{self.std[name][-1]:.3g}") for name, each in self.mean.items()]
        return self._text([(f"at t = {self.times[-1]:g}", "mean", "std"), *rows])

    def plot(self, *names: str) -> Figure:
        """A new matplotlib figure, of these or else of the first few. Its `savefig` writes it to a file."""
        with interrupts_deferred():
            from ..display.odes.plots import draw_simulation

        return draw_simulation(self, _chosen(names, self.mean))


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
        self.simulated = {name: simulated_marginals(each) for name, each in counts.items()}
        starts = {name: each[0] for name, each in self.simulated.items()}
        self.inferred = inferred_marginals(counts, self.parents, starts)

    def _gap(self, name: str) -> float:
        return float(abs(self.inferred[name] - self.simulated[name]).max())

    def __repr__(self) -> str:
        rows = [
            (name, listed(self.parents[name]), f"{each.size:,}", f"{self._gap(name):.3f}")
            for name, each in self.counts.items()
        ]
        return self._text([("", "parents", "cells", "inferred is off by"), *rows])

    def plot(self, *names: str) -> Figure:
        """A new matplotlib figure of the inferred marginals against the simulated ones."""
        with interrupts_deferred():
            from ..display.odes.plots import draw_transitions

        return draw_transitions(self, _chosen(names, self.counts))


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
        self._cost = system.cost

    @property
    def _title(self) -> str:
        equations = counted(sum(len(each.variables) for each in self.groups), "equation")
        return f"{equations} in {counted(len(self.groups), 'group')}"

    @property
    def _how(self) -> str:
        rows = len(self.groups) + self.memory_rows
        return (
            f"A block has {rows} rows of {self.width} threads, takes {self.width} trajectories, "
            f"and needs {self.shared_bytes:,} bytes of shared memory"
        )

    def __repr__(self) -> str:
        rows = [
            f"  row {at}: cost {each.cost}, for {listed(each.variables)}"
            for at, each in enumerate(self.groups)
        ]
        rows += [f"  row {len(self.groups) + at}: memory warps" for at in range(self.memory_rows)]
        return "\n".join([f"{self._title}. {self._how}", *rows])

    def plot(self) -> Figure:
        """A new matplotlib figure of the partition and the phases."""
        with interrupts_deferred():
            from ..display.odes.diagrams import draw_phases

        return draw_phases(self)
