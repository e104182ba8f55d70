"""Takes an ensemble through its pilot, the choice of a scheme, and its batches."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any, Protocol, TypeVar

import numpy as np

from ...diagnostics import Diagnostic, KernelError, KernelWarning
from ...measure.timing import Progress
from ...runtime.cores import usable_cores
from ...runtime.devices.targets import name_of, settled
from ..codegen.partition import WIDTHS
from ..system import System
from .blowups import PILOT, TRIED_FOR_ADVICE, advice_on, pilot_of
from .bumps import misses_a_bump
from .integrator import MOST_LAUNCH_BYTES, Runner, integrator_of, numbered, partition_on
from .request import SCHEMES, Request
from .smoothness import needs_splitting
from .workers import Workers

Part = TypeVar("Part", covariant=True)

# Work is counted roughly in additions. A core does some ten thousand million of them in a second.
WORK_PER_BATCH, WORK_PER_TRIAL = 4e9, 5e7  # For each core.
CORES_OF_A_DEVICE = 256  # As many as it takes to keep a GPU busy.
WORST_ERROR = 0.01  # Of a variable's peak, without a warning.
WIDEST = max(WIDTHS)
LARGEST_BATCH = 1 << 20


class Job(Protocol[Part]):
    """What is wanted of each batch."""

    def bytes_per_block(self, runner: Runner) -> int: ...

    def launch(self, runner: Runner, trajectories: np.ndarray) -> object:
        """Its first launch, which is all of its work unless a trajectory strays."""

    def run(self, runner: Runner, trajectories: np.ndarray) -> tuple[Part, np.ndarray]:
        """Its result without the trajectories that blew up, and their numbers."""


class Ensemble:
    """Every launch is a worker's, as this computer may not have the target."""

    def __init__(self, system: System, request: Request, client: Any, progress: Progress) -> None:
        self.system, self.request, self.workers, self._progress = system, request, Workers(client), progress
        self.timings: dict[str, float] = {}
        self.blown_up, self._first_blown = 0, numbered(0, 0)
        progress(0, "compiling")
        self.runner, self.device, self._cores = self.workers.one(_first_runner, system, request)
        count = PILOT if system.streams else 1
        if self.workers.one(misses_a_bump, system, self.runner, count):
            self.system = system.with_suspects_guarded
            self.runner, _, _ = self.workers.one(_first_runner, self.system, request)
        self.pilot = self.workers.one(pilot_of, self.runner, count)
        # A sampled input may have lost pulses, so it is trusted only if shorter steps agree.
        is_inaccurate = self.pilot.errors.max() > WORST_ERROR
        if is_inaccurate and self.workers.one(self.runner.samples_inputs, numbered(0, count)):
            raise self.runner.lost_pulses()
        if self.pilot.is_lost:
            which = f"all of the first {count} trajectories" if count > 1 else "every trajectory"
            raise KernelError(self._about_blowups(f"{which} blew up", numbered(0, count)))
        self.runner = replace(self.runner, limits=self.pilot.limits)

    def parts(self, job: Job[Part]) -> Iterator[Part]:
        """The result of each batch."""
        total = self.request.trajectories
        if self.request.scheme == "auto":
            self._progress(0, "timing both schemes")
            count = min(total, 2 * WIDEST * self._cores, self._fitting(job))
            self.runner, self.timings = self.workers.one(
                _quickest, self.system, self.runner, job, count, self._cores
            )
        size = self._batch_size(job)
        jobs = (partial(_batch, job, self.runner, at, min(at + size, total)) for at in range(0, total, size))
        for number, (part, blown) in enumerate(self.workers.each(jobs), 1):
            self.blown_up += len(blown)
            self._first_blown = np.concatenate([self._first_blown, blown])[:TRIED_FOR_ADVICE]
            done = min(number * size, total)
            self._progress(done / total, f"{done:,} of {total:,} trajectories")
            yield part

    def _fitting(self, job: Job[Part]) -> int:
        room = MOST_LAUNCH_BYTES * (1 if self.runner.integrator.target == "cpu" else 4)
        blocks = max(room // max(job.bytes_per_block(self.runner), 1), 2)
        return min(blocks * self.runner.integrator.block[0], LARGEST_BATCH)

    def _batch_size(self, job: Job[Part]) -> int:
        """Long enough to keep the cores busy, and short enough to show progress and to keep memory flat."""
        if self.request.batch:
            return min(self.request.batch, self._fitting(job))
        work = 4 * self.system.cost * self.request.timeline.total_steps
        size = self._cores * max(int(WORK_PER_BATCH / work), 2 * WIDEST)
        size = min(size, self._fitting(job), -(-self.request.trajectories // self.workers.count))
        return -(-size // WIDEST) * WIDEST

    def findings(self) -> list[Diagnostic]:
        """What the user should know of the results. It raises an error if there are none."""
        total, found = self.request.trajectories, []
        if self.blown_up == total:
            raise KernelError(self._about_blowups("every trajectory blew up", self._first_blown))
        if self.blown_up:
            message = f"{self.blown_up:,} of {total:,} trajectories blew up, and are left out"
            found.append(replace(self._about_blowups(message, self._first_blown), severity="warning"))
        if (error := self.pilot.errors.max()) > WORST_ERROR:
            name, dt = list(self.system.slopes)[self.pilot.errors.argmax()], self.request.timeline.dt
            message = (
                f"dt = {dt:g} may be too long: halving it moves `{name}` by up to {error:.0%} of its peak"
            )
            notes = (f"try dt={dt / 4:g}; a chaotic trajectory will move with any step",)
            found.append(Diagnostic(message, self.system.spans.get(name), "accuracy", "warning", notes))
        return found

    def _about_blowups(self, message: str, blown: np.ndarray) -> Diagnostic:
        self._progress(0, "trying shorter steps on those that blew up")
        advice = self.workers.one(advice_on, self.runner, blown, self.system.cost)
        name, dt = list(self.system.slopes)[advice.variable], self.request.timeline.dt
        first = f"in trajectory {advice.trajectory}, `{name}` is {advice.value:.3g} at t = {advice.time:g}"
        tried = f"the {advice.tried} that were tried again" if advice.tried > 1 else "it"
        if advice.time == 0 and not np.isfinite(advice.value):
            cure = "no dt can mend an initial value; look at the ranges that it is drawn from"
        elif advice.saved == advice.tried:
            cure = f"dt = {dt:g} is too long: dt={advice.dt:g} saves {tried}"
        elif advice.saved:
            cure = f"try a shorter dt: dt={advice.dt:g} saves {advice.saved} of {tried}"
        else:
            cure = (
                f"even dt={advice.dt:g} does not save {tried}. The model may be too stiff for such a step, "
                "grow without bound, or take the root or the logarithm of a negative number"
            )
        return Diagnostic(message, self.system.spans.get(name), "blow-up", notes=(first, cure))


def warn_of(findings: list[Diagnostic]) -> None:
    """On behalf of the caller's caller."""
    for each in findings:
        warnings.warn(str(each), KernelWarning, stacklevel=3)


def _first_runner(system: System, request: Request) -> tuple[Runner, str, int]:
    target = settled(request.target, "the checker" * request.is_checked)
    scheme = "thread" if request.scheme == "auto" else request.scheme
    splits = needs_splitting(system, request.timeline)
    integrator = integrator_of(system, scheme, request.dtype, target, request.is_checked, splits)
    cores = usable_cores() if target == "cpu" else CORES_OF_A_DEVICE
    return Runner(integrator, request.seed, request.timeline), name_of(target), cores


def _batch(job: Job[Part], runner: Runner, start: int, stop: int) -> tuple[Part, np.ndarray]:
    return job.run(runner, numbered(start, stop))


def _quickest(
    system: System, runner: Runner, job: Job[Part], count: int, cores: int
) -> tuple[Runner, dict[str, float]]:
    """Times the first steps of `count` trajectories in each scheme, and scales that to one whole one."""
    first = runner.integrator
    if not partition_on(first.target, system, first.dtype):
        return runner, {}
    brief = runner.timeline.first(max(int(WORK_PER_TRIAL * cores / (4 * system.cost * count)), 4))
    scale, runners, timings = runner.timeline.total_steps / brief.total_steps / count, {}, {}
    for scheme in SCHEMES:
        integrator = integrator_of(system, scheme, first.dtype, first.target, first.is_checked, first.splits)
        runners[scheme] = replace(runner, integrator=integrator)
        trial = partial(job.launch, replace(runners[scheme], timeline=brief), numbered(0, count))
        timings[scheme] = scale * min(_seconds_of(trial) for _ in range(3))  # The first may compile.
    return runners[min(timings, key=timings.__getitem__)], timings


def _seconds_of(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started
