"""A model's kernel, and the arrays that one launch of it takes and gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...diagnostics import Diagnostic, KernelError, Span
from ...forks import compiling
from ...frontend import load
from ...observers.checker.kernels import module_of
from ...passes.pipeline import Options
from ...runtime.devices.targets import device_named
from ...runtime.kernel import Kernel, Launch
from ...runtime.module import Module
from ...runtime.shapes import MOST_SHARED_BYTES, Configuration
from ..codegen.cuda import THREAD_WIDTH, phased_source, thread_source
from ..codegen.inputs import inputs_of
from ..codegen.partition import Partition, Room, partition_of, shared_bytes_for
from ..system import System
from .request import C_TYPES, Timeline

MOST_LAUNCH_BYTES = 32 << 20  # For a launch's results, unless one block or one path has more.
STRAYED, SAMPLED, CROWDED = 1, 2, 4  # In a trajectory's `troubles`, as in include/stage.cuh.


class Bins(NamedTuple):
    """The kernel's arguments of these names. Each `first_` has one more entry, for the end."""

    first_cell: np.ndarray
    first_edge: np.ndarray
    edges: np.ndarray


@dataclass(frozen=True)
class Integrator:
    """It holds text and no machine code, so it is cheap to send to another process."""

    scheme: str
    source: str
    block: tuple[int, int]
    dtype: str
    target: str
    is_checked: bool
    splits: bool  # Whether it splits its steps where an input or a guard switches or bends.
    driven_at: Span | None  # The equation that has an input, if there is just one.
    variables: int
    parameters: int
    outputs: int

    @property
    def module(self) -> Module:
        with compiling:  # Dask's threads would each compile the same kernel.
            return _module_of(self.source, f"<ode_{self.scheme}>", self.target, self.is_checked)

    @property
    def kernel(self) -> Kernel:
        """The explorer shows it for its own block shape, even before a launch."""
        kernel = self.module[f"ode_{self.scheme}"]
        if not kernel.latest_shape:
            kernel.remember_shape(Configuration((1, 1, 1), (*self.block, 1), 0))
        return kernel

    def blocks_for(self, count: int) -> int:
        return -(-count // self.block[0])


@lru_cache(maxsize=32)
def _module_of(source: str, name: str, target: str, is_checked: bool) -> Module:
    return module_of(load(source, name), Options(observer="check" if is_checked else ""), target)


def room_on(target: str) -> Room:
    """The CPU keeps a GPU's limits. A static array has at most 48 KB on any card."""
    if not target.startswith("opencl"):
        return Room()
    device: Any = device_named(target)
    return Room(min(device.handle.local_mem_size, MOST_SHARED_BYTES), device.handle.max_work_group_size)


@lru_cache(maxsize=32)
def partition_on(target: str, system: System, dtype: str) -> Partition | None:
    return partition_of(system, np.dtype(dtype).itemsize, room_on(target))


def needed_partition(target: str, system: System, dtype: str) -> Partition:
    if partition := partition_on(target, system, dtype):
        return partition
    needed, room = shared_bytes_for(system, np.dtype(dtype).itemsize), room_on(target)
    fits_as_float = partition_on(target, system, "float32") is not None
    raise ValueError(
        f'scheme "phased" needs {needed:,} bytes of shared memory for {len(system.slopes)} variables, and a '
        f'block has {room.shared_bytes:,}; use scheme="thread"' + ', or dtype="float32"' * fits_as_float
    )


@lru_cache(maxsize=32)
def integrator_of(
    system: System, scheme: str, dtype: str, target: str, is_checked: bool, splits: bool
) -> Integrator:
    if scheme == "thread":
        source, block = thread_source(system, C_TYPES[dtype], splits), (THREAD_WIDTH, 1)
    else:
        partition = needed_partition(target, system, dtype)
        source, block = phased_source(system, C_TYPES[dtype], splits, partition), partition.block
    sizes = len(system.slopes), len(system.kept), len(system.outputs)
    return Integrator(scheme, source, block, dtype, target, is_checked, splits, _driven_at(system), *sizes)


def _driven_at(system: System) -> Span | None:
    driven = inputs_of(system, True).driven
    return system.spans.get(driven[0]) if len(driven) == 1 else None


@dataclass(frozen=True)
class Runner:
    """Takes any of an ensemble's trajectories, by their numbers, along a timeline.

    A launch gives back which of them strayed past `limits`, which has one for each variable.
    """

    integrator: Integrator
    seed: int
    timeline: Timeline
    limits: np.ndarray | None = None

    def paths(self, trajectories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their [parameter][trajectory], and their [point][output][trajectory]."""
        integrator, points = self.integrator, self.timeline.points
        paths = np.empty((self._path_length, len(trajectories)), integrator.dtype)
        self._launch(trajectories, paths=paths)
        parameters, outputs = np.split(paths, [integrator.parameters])
        return parameters, outputs.reshape(points, integrator.outputs, -1)

    def states(self, trajectories: np.ndarray) -> np.ndarray:
        """Their [point][variable][trajectory]."""
        _, outputs = self.paths(trajectories)
        return outputs[:, : self.integrator.variables]

    def samples_inputs(self, trajectories: np.ndarray) -> bool:
        """Whether any of them gives up the search for an input's switches or bends."""
        return self.integrator.splits and bool((self._troubles(trajectories) & SAMPLED).any())

    def lost_pulses(self) -> KernelError:
        dt = self.timeline.dt
        message = f"an input switches or bends too often to follow in steps of dt = {dt:g}"
        notes = (f"one step can hold about 8,000 pulses; try dt={dt / 100:g} or less",)
        return KernelError(Diagnostic(message, self.integrator.driven_at, "accuracy", notes=notes))

    def in_pieces(self, trajectories: np.ndarray) -> Iterator[np.ndarray]:
        """As many at a time as `paths` should be given."""
        size = max(MOST_LAUNCH_BYTES // (8 * self._path_length), 1)
        return (trajectories[at : at + size] for at in range(0, len(trajectories), size))

    def sums(self, trajectories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those that strayed, and [block][point][mean or squared deviations][output]."""
        integrator = self.integrator
        sums = np.empty(
            (integrator.blocks_for(len(trajectories)), self.timeline.points, 2, integrator.outputs)
        )
        return self._launch(trajectories, sums=sums), sums

    def count(self, trajectories: np.ndarray, counts: np.ndarray, bins: Bins, weight: int = 1) -> np.ndarray:
        return self._launch(trajectories, counts=counts, bins=bins, weight=weight)

    @property
    def rounded_limits(self) -> np.ndarray:
        """Infinity is past any limit."""
        limits = np.full(self.integrator.variables, np.inf) if self.limits is None else self.limits
        return limits.clip(max=np.finfo(self.integrator.dtype).max).astype(self.integrator.dtype)

    @property
    def _path_length(self) -> int:
        return self.integrator.parameters + self.timeline.points * self.integrator.outputs

    def _launch(self, trajectories: np.ndarray, **wanted: Any) -> np.ndarray:
        return trajectories[self._troubles(trajectories, **wanted) & STRAYED != 0]

    def _troubles(self, trajectories: np.ndarray, **wanted: Any) -> np.ndarray:
        """Launches the kernel, and gives each trajectory's flags."""
        launch, arguments, troubles = self.invocation(trajectories, **wanted)
        launch(*arguments)
        if (troubles & CROWDED).any():
            raise self.lost_pulses()
        return troubles[: len(trajectories)]

    def invocation(
        self,
        trajectories: np.ndarray,
        paths: np.ndarray | None = None,
        sums: np.ndarray | None = None,
        counts: np.ndarray | None = None,
        bins: Bins | None = None,
        weight: int = 1,
    ) -> tuple[Launch, tuple[Any, ...], np.ndarray]:
        """The last block is filled up with copies that have no weight, so no thread need test `i < n`."""
        integrator, timeline, n = self.integrator, self.timeline, len(trajectories)
        blocks = integrator.blocks_for(n)
        spare = 0, blocks * integrator.block[0] - n
        numbers, weights = np.pad(trajectories, spare, "edge"), np.pad(np.full(n, weight, np.int32), spare)
        limits, troubles = self.rounded_limits, np.zeros_like(weights)
        arguments = (
            *(
                self.seed,
                n,
                numbers,
                weights,
                timeline.points,
                timeline.steps,
                timeline.dt,
                timeline.refinement,
                limits,
                troubles,
            ),
            *(paths, sums, counts, *(bins or (None, None, None))),
        )
        return integrator.kernel[blocks, integrator.block], arguments, troubles


def numbered(start: int, stop: int) -> np.ndarray:
    return np.arange(start, stop).astype(np.uint32)
