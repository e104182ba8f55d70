"""Takes an ensemble through its pilot run, the choice of a scheme, and its batches.

1. The first kernel is compiled, with whole steps or split ones, as `smoothness.py` decides.
2. If its steps pass over a bump, as `bumps.py` finds, a kernel with more guards takes its place.
3. The pilot run shows how large the variables get, and how accurate the step is; see `blowups.py`.
4. For `scheme="auto"`, both schemes are timed on the first steps of a few trajectories.
5. The trajectories are run in batches. A `BatchJob` reduces each to sums or counts, so memory stays flat.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from ...diagnostics import Diagnostic, KernelError, KernelWarning
from ...measure.timing import Progress, repeat, seconds_of
from ...runtime.cores import usable_cores
from ...runtime.devices.targets import name_of, settled
from ..codegen.partition import WIDTHS
from ..system import System
from .blowups import PILOT, TRIED_FOR_ADVICE, diagnose, pilot_of
from .bumps import misses_a_bump
from .integrator import MOST_LAUNCH_BYTES, Runner, integrator_of, numbered, partition_on
from .request import SCHEMES, RunRequest
from .smoothness import needs_splitting
from .workers import Workers

Part = TypeVar("Part", covariant=True)

# Work is counted roughly in additions. A core does some ten thousand million of them in a second.
WORK_PER_BATCH, WORK_PER_TRIAL = 4e9, 5e7  # For each core.
CORES_OF_A_DEVICE = 256  # As many as it takes to keep a GPU busy.
WORST_ERROR = 0.01  # Of a variable's peak, without a warning.
WIDEST = max(WIDTHS)  # The most trajectories in a block.
LARGEST_BATCH = 1 << 20


class BatchJob(Protocol[Part]):
    """What is wanted of each batch of trajectories: `MomentsJob` or `CountsJob`."""

    def bytes_per_block(self, runner: Runner) -> int: ...

    def launch(self, runner: Runner, trajectories: np.ndarray) -> object:
        """Makes the job's first launch, which is all of its work unless a trajectory strays."""

    def run(self, runner: Runner, trajectories: np.ndarray) -> tuple[Part, np.ndarray]:
        """The batch's result without the trajectories that blew up, and the numbers of those."""


class Ensemble:
    """One run of a model. Making it runs the pilot, and `batches` runs the rest.

    Every launch is left to a worker, as this computer may not have the target.
    """

    def __init__(self, system: System, request: RunRequest, client: Any, progress: Progress) -> None:
        self.system, self.request, self._progress = system, request, progress
        self.workers = Workers(client)
        self.timings: dict[str, float] = {}
        self.blown_up, self._first_blown = 0, numbered(0, 0)
        progress(0, "compiling")
        self.runner, self.device, self._cores = self.workers.call(_first_runner, system, request)
        count = PILOT if system.streams else 1  # With nothing drawn, all the trajectories are the same.
        if self.workers.call(misses_a_bump, system, self.runner, count):
            self.system = system.with_suspects_guarded
            self.runner, _, _ = self.workers.call(_first_runner, self.system, request)
        self.pilot = self.workers.call(pilot_of, self.runner, count)
        # A sampled input may have lost pulses, so it is trusted only if shorter steps agree.
        is_inaccurate = self.pilot.errors.max() > WORST_ERROR
        if is_inaccurate and self.workers.call(self.runner.samples_inputs, numbered(0, count)):
            raise self.runner.lost_pulses()
        if self.pilot.is_lost:
            which = f"all of the first {count} trajectories" if count > 1 else "every trajectory"
            raise KernelError(self._about_blowups(f"{which} blew up", numbered(0, count)))
        self.runner = replace(self.runner, limits=self.pilot.limits)

    def batches(self, job: BatchJob[Part]) -> Iterator[Part]:
        """Runs the whole ensemble, and gives the result of each batch, in order."""
        total = self.request.trajectories
        if self.request.scheme == "auto":
            self._progress(0, "timing both schemes")
            count = min(total, 2 * WIDEST * self._cores, self._most_in_a_launch(job))
            trial = partial(_quickest, self.system, self.runner, job, count, self._cores)
            self.runner, self.timings = self.workers.call(trial)
        size = self._batch_size(job)
        firsts = range(0, total, size)
        jobs = (partial(_batch, job, self.runner, first, min(first + size, total)) for first in firsts)
        for number, (part, blown) in enumerate(self.workers.results(jobs), 1):
            self.blown_up += len(blown)
            self._first_blown = np.concatenate([self._first_blown, blown])[:TRIED_FOR_ADVICE]
            done = min(number * size, total)
            self._progress(done / total, f"{done:,} of {total:,} trajectories")
            yield part

    def _most_in_a_launch(self, job: BatchJob[Part]) -> int:
        """How many trajectories' results fit in the memory that a launch may take."""
        room = MOST_LAUNCH_BYTES * (1 if self.runner.integrator.target == "cpu" else 4)
        blocks = max(room // max(job.bytes_per_block(self.runner), 1), 2)
        return min(blocks * self.runner.integrator.block[0], LARGEST_BATCH)

    def _batch_size(self, job: BatchJob[Part]) -> int:
        """A size that keeps the cores busy, but is small enough to show progress and to keep memory flat."""
        if self.request.batch:
            return min(self.request.batch, self._most_in_a_launch(job))
        work = 4 * self.system.cost * self.request.timeline.total_steps
        size = self._cores * max(int(WORK_PER_BATCH / work), 2 * WIDEST)
        size = min(size, self._most_in_a_launch(job), -(-self.request.trajectories // self.workers.count))
        return -(-size // WIDEST) * WIDEST

    def findings(self) -> list[Diagnostic]:
        """The warnings about blow-ups and accuracy. It is an error if every trajectory blew up."""
        total, found = self.request.trajectories, []
        if self.blown_up == total:
            raise KernelError(self._about_blowups("every trajectory blew up", self._first_blown))
        if self.blown_up:
            message = f"{self.blown_up:,} of {total:,} trajectories blew up, and are left out"
            found.append(replace(self._about_blowups(message, self._first_blown), severity="warning"))
        if (error := self.pilot.errors.max()) > WORST_ERROR:
            name = list(self.system.slopes)[self.pilot.errors.argmax()]
            dt = self.request.timeline.dt
            effect = f"halving it moves `{name}` by up to {error:.0%} of its peak"
            message = f"dt = {dt:g} may be too long: {effect}"
            notes = (f"try dt={dt / 4:g}; a chaotic trajectory will move with any step",)
            found.append(Diagnostic(message, self.system.spans.get(name), "accuracy", "warning", notes))
        return found

    def _about_blowups(self, message: str, blown: np.ndarray) -> Diagnostic:
        self._progress(0, "trying shorter steps on those that blew up")
        return self.workers.call(diagnose, message, self.system, self.runner, blown)


def warn_of(findings: list[Diagnostic]) -> None:
    """Gives each as a warning, at the user's call of `simulate` or `transitions`."""
    for finding in findings:
        warnings.warn(str(finding), KernelWarning, stacklevel=3)


def _first_runner(system: System, request: RunRequest) -> tuple[Runner, str, int]:
    """The runner for the pilot, the name of its device, and how many cores that has."""
    target = settled(request.target, "the checker" if request.is_checked else "")
    scheme = "thread" if request.scheme == "auto" else request.scheme
    splits = needs_splitting(system, request.timeline)
    integrator = integrator_of(system, scheme, request.dtype, target, request.is_checked, splits)
    cores = usable_cores() if target == "cpu" else CORES_OF_A_DEVICE
    return Runner(integrator, request.seed, request.timeline), name_of(target), cores


def _batch(job: BatchJob[Part], runner: Runner, start: int, stop: int) -> tuple[Part, np.ndarray]:
    return job.run(runner, numbered(start, stop))


def _quickest(
    system: System, runner: Runner, job: BatchJob[Part], count: int, cores: int
) -> tuple[Runner, dict[str, float]]:
    """The runner of the quicker scheme, and each scheme's seconds for one trajectory.

    Those are estimated from the first steps of `count` trajectories.
    """
    first = runner.integrator
    if not partition_on(first.target, system, first.dtype):
        return runner, {}
    brief = runner.timeline.first(max(int(WORK_PER_TRIAL * cores / (4 * system.cost * count)), 4))
    scale = runner.timeline.total_steps / brief.total_steps / count
    runners = {scheme: runner.with_kernel(system, scheme, first.splits) for scheme in SCHEMES}
    timings = {}
    for scheme, candidate in runners.items():
        launch = partial(job.launch, replace(candidate, timeline=brief), numbered(0, count))
        timings[scheme] = scale * min(repeat(partial(seconds_of, launch), fewest=3))  # The first may compile.
    return runners[min(timings, key=timings.__getitem__)], timings
