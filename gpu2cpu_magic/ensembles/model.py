"""The object that `ode()` and `%%ode2gpu` give."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING, Any

from ..display.speedups.progress import progress_bar
from ..measure.replay import Invocation
from ..runtime.devices.targets import settled
from ..runtime.kernel import Kernel
from ..wording import counted, listed
from .results import Phases, Simulation, Transitions
from .running.blowups import pilot_of
from .running.ensemble import Ensemble, warn_of
from .running.integrator import Integrator, Runner, integrator_of, needed_partition, numbered, partition_on
from .running.moments import MomentsJob, check_room_for_paths, first_paths
from .running.network import CountsJob, bins_from, edges_of, shapes_of
from .running.request import (
    MOST_TRAJECTORIES,
    SCHEMES,
    RunRequest,
    Timeline,
    dtype_from,
    scheme_from,
    whole_number,
)
from .running.smoothness import needs_splitting
from .system import System

if TYPE_CHECKING:
    from ..display.profile.report import Profile

PLOTTED_INTERVALS, COUNTED_INTERVALS = 100, 10  # Between time points, at most, unless `points` is given.
PROFILED, PROFILED_BINS = Timeline(t_end=0.0, points=3, steps=2), 2
BRIEF = Timeline(t_end=1e-9, points=2, steps=1)  # The kernel that is shown is the one for very short steps.


class Model:
    """Differential equations, some of whose parameters and initial values are drawn at random.

        run = model.simulate(100_000, t_end=10, dt=0.01)        # means, spreads and some paths
        network = model.transitions(100_000, t_end=10, dt=0.01) # tables of counts, and marginals

    `variables` and `parameters` are the names of what is integrated, and of the constants that are sampled.
    `source`, `kernel`, `partition` and `profile` show the CUDA that does the work.
    """

    def __init__(self, system: System) -> None:
        self._system = system
        self.variables = tuple(system.slopes)
        self.parameters = system.parameters

    def __repr__(self) -> str:
        return f"<model with {self.summary()}>"

    def summary(self) -> str:
        drawn = self._system.streams
        samples = f"samples {listed(drawn)}" if drawn else "samples nothing"
        return f"{counted(len(self.variables), 'equation')}, for {listed(self.variables)}; it {samples}"

    def simulate(
        self,
        trajectories: int,
        t_end: float,
        dt: float,
        seed: int = 0,
        scheme: str = "auto",
        target: str = "cpu",
        *,
        points: int | None = None,
        samples: int = 10,
        dtype: Any = "float64",
        batch: int | None = None,
        client: Any = None,
        check: bool = False,
    ) -> Simulation:
        """Integrate an ensemble from time 0 to `t_end`, in Runge-Kutta steps of at most `dt`.

        A `seed` gives the same trajectories whatever the scheme, the batches and the workers.

            scheme   "thread", "phased", or "auto" to time both and take the quicker
            target   "cpu", "gpu", "opencl" or "auto"
            points   how many equally spaced times to keep results for; by default, up to 101
            samples  how many trajectories to keep whole
            dtype    "float64" or "float32"
            batch    the most trajectories in one launch
            client   a dask.distributed.Client, to spread the batches over
            check    run every launch under the checker
        """
        timeline = Timeline.checked(t_end, dt, points, PLOTTED_INTERVALS)
        request = RunRequest(trajectories, timeline, seed, scheme, target, dtype, check, batch)
        samples = min(whole_number("samples", samples, 0, MOST_TRAJECTORIES), request.trajectories)
        check_room_for_paths(self._system, timeline, samples)
        with progress_bar() as progress:
            ensemble = Ensemble(self._system, request, client, progress)
            moments = None
            for part in chain.from_iterable(ensemble.batches(MomentsJob())):
                moments = moments + part if moments else part
            findings = ensemble.findings()  # It raises an error if no trajectory is left.
            parameters, paths = ensemble.workers.call(first_paths, ensemble.runner, samples)
        warn_of(findings)
        assert moments
        return Simulation(ensemble, findings, moments, parameters, paths)

    def transitions(
        self,
        trajectories: int,
        t_end: float,
        dt: float,
        bins: Any = 5,
        seed: int = 0,
        scheme: str = "auto",
        target: str = "cpu",
        *,
        points: int | None = None,
        dtype: Any = "float64",
        batch: int | None = None,
        client: Any = None,
        check: bool = False,
    ) -> Transitions:
        """Count each variable's moves from bin to bin between time points, given its parents' bins.

        `bins` is a number of equal bins, a list of their edges, or a dict of those by name. A variable that
        the dict leaves out gets 5, and a sampled parameter that it names joins the network. There are up to
        11 `points` by default. The other arguments are those of `simulate`.
        """
        timeline = Timeline.checked(t_end, dt, points, COUNTED_INTERVALS)
        request = RunRequest(trajectories, timeline, seed, scheme, target, dtype, check, batch)
        wanted = bins_from(bins, self._system)
        binned_parameters = list(wanted)[len(self.variables) :]
        system = self._system.watching(binned_parameters) if binned_parameters else self._system
        shapes = shapes_of(system, wanted, timeline.points - 1)
        check_room_for_paths(system, timeline, 0)
        with progress_bar() as progress:
            ensemble = Ensemble(system, request, client, progress)
            edges = edges_of(wanted, ensemble.pilot, request.dtype)
            job = CountsJob.of(shapes, edges)
            totals = job.zeros("int64")
            for cells, counts in ensemble.batches(job):
                totals[cells] += counts
            findings = ensemble.findings()
        warn_of(findings)
        return Transitions(ensemble, findings, edges, job.tables(totals, shapes))

    def source(self, scheme: str = "thread", form: str | None = None, *, dtype: Any = "float64") -> str:
        """The generated CUDA, or with `form`, its translation to "numba", "openmp" or "opencl"."""
        integrator = self._integrator(scheme, dtype)
        return integrator.source if form in (None, "cuda") else integrator.module.source(str(form))

    def kernel(self, scheme: str = "thread", *, dtype: Any = "float64") -> Kernel:
        """The scheme's kernel. `%cuda_passes model` shows both."""
        return self._integrator(scheme, dtype).kernel

    def partition(self, target: str = "cpu", *, dtype: Any = "float64") -> Phases:
        """How the phased scheme shares the equations out among warps. A notebook draws it, and its phases."""
        return Phases(self._system, needed_partition(settled(target), self._system, dtype_from(dtype)))

    def profile(self, scheme: str = "thread", *, dtype: Any = "float64") -> Profile:
        """How one block would use a GPU as it counts transitions, for a few steps that have no length."""
        from ..display.profile.report import Profile

        integrator = self._integrator(scheme, dtype)
        runner = Runner(integrator, 0, PROFILED)
        count = integrator.block[0]
        wanted = bins_from(PROFILED_BINS, self._system)
        shapes = shapes_of(self._system, wanted, PROFILED.points - 1)
        job = CountsJob.of(shapes, edges_of(wanted, pilot_of(runner, count), integrator.dtype))
        launch, arguments, _ = runner.invocation(numbered(0, count), counts=job.zeros(), bins=job.bins)
        return Profile(f"ode_{scheme}[1, {integrator.block}]", Invocation.of(launch, arguments))

    def as_kernels(self) -> list[Kernel]:
        """The kernel of each scheme that the model fits, for `%cuda_passes`."""
        schemes = SCHEMES if partition_on("cpu", self._system, "float64") else ["thread"]
        return [self.kernel(scheme) for scheme in schemes]

    def _integrator(self, scheme: str, dtype: Any) -> Integrator:
        splits = needs_splitting(self._system, BRIEF)
        return integrator_of(self._system, scheme_from(scheme), dtype_from(dtype), "cpu", False, splits)
