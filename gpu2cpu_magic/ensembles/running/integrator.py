"""A model's kernel, and the arrays that one launch of it takes and gives.

An `Integrator` is a kernel, for one scheme, precision and target. A `Runner` adds a seed and a timeline, and
launches it on any trajectories that it is given.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...diagnostics import Diagnostic, KernelError, Span
from ...forks import compiling
from ...frontend import load
from ...observers.checker.kernels import module_of
from ...passes.options import Options
from ...runtime.devices.targets import device_named
from ...runtime.kernel import Kernel, Launch
from ...runtime.module import Module
from ...runtime.shapes import MOST_SHARED_BYTES, Configuration
from ..codegen.cuda import THREAD_WIDTH, phased_source, thread_source
from ..codegen.inputs import inputs_of
from ..codegen.partition import BlockLimits, Partition, partition_of, shared_bytes_for
from ..system import System
from .request import C_TYPES, Timeline

MOST_LAUNCH_BYTES = 32 << 20  # For a launch's results, unless one block or one path has more.
STRAYED, SAMPLED, CROWDED = 1, 2, 4  # In a trajectory's `status`, as in include/runge_kutta.cuh.


class Bins(NamedTuple):
    """The kernel's arguments that say where to count. All the variables' entries lie end to end.

    For each variable, `first_cell` is where its table starts in the counts, and `first_edge` is where its
    inner edges start in `edges`. Both have one more entry, for the end.
    """

    first_cell: np.ndarray
    first_edge: np.ndarray
    edges: np.ndarray


@dataclass(frozen=True)
class Integrator:
    """A model's kernel, with the sizes of its arrays.

    It holds source text and compiles that on demand. Machine code belongs to one process, but text can be
    sent to a worker.
    """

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
        """The compiled kernel. It knows its block's shape, so the explorer can show it before a launch."""
        kernel = self.module[f"ode_{self.scheme}"]
        if not kernel.latest_shape:
            kernel.remember_shape(Configuration((1, 1, 1), (*self.block, 1), 0))
        return kernel

    def blocks_for(self, count: int) -> int:
        return -(-count // self.block[0])


@lru_cache(maxsize=32)
def _module_of(source: str, name: str, target: str, is_checked: bool) -> Module:
    return module_of(load(source, name), Options(observer="check" if is_checked else ""), target)


def limits_on(target: str) -> BlockLimits:
    """What the target gives a block. The CPU keeps a GPU's limits, such as 48 KB of static arrays."""
    if not target.startswith("opencl"):
        return BlockLimits()
    device: Any = device_named(target)
    shared_bytes = min(device.handle.local_mem_size, MOST_SHARED_BYTES)
    return BlockLimits(shared_bytes, device.handle.max_work_group_size)


@lru_cache(maxsize=32)
def partition_on(target: str, system: System, dtype: str) -> Partition | None:
    return partition_of(system, np.dtype(dtype).itemsize, limits_on(target))


def needed_partition(target: str, system: System, dtype: str) -> Partition:
    """As `partition_on`, but it is an error if the model does not fit."""
    if partition := partition_on(target, system, dtype):
        return partition
    needed = shared_bytes_for(system, np.dtype(dtype).itemsize)
    as_float = ', or dtype="float32"' if partition_on(target, system, "float32") else ""
    raise ValueError(
        f'scheme "phased" needs {needed:,} bytes of shared memory for {len(system.slopes)} variables, and a '
        f'block has {limits_on(target).shared_bytes:,}; use scheme="thread"{as_float}'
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
    driven = inputs_of(system, with_clocks=True).driven
    driven_at = system.spans.get(driven[0]) if len(driven) == 1 else None
    sizes = len(system.slopes), len(system.kept), len(system.outputs)
    return Integrator(scheme, source, block, dtype, target, is_checked, splits, driven_at, *sizes)


@dataclass(frozen=True)
class Runner:
    """Takes any of an ensemble's trajectories, by their numbers, along a timeline.

    `limits` has a size for each variable. A trajectory that passes one has *strayed*, and may have blown up.
    """

    integrator: Integrator
    seed: int
    timeline: Timeline
    limits: np.ndarray | None = None

    def with_kernel(self, system: System, scheme: str, splits: bool) -> "Runner":
        """The same run with another kernel, of the same precision and on the same target."""
        old = self.integrator
        new = integrator_of(system, scheme, old.dtype, old.target, old.is_checked, splits)
        return replace(self, integrator=new)

    def paths(self, trajectories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their sampled values, as [parameter][trajectory], and their [point][output][trajectory]."""
        integrator, points = self.integrator, self.timeline.points
        paths = np.empty((self._path_length, len(trajectories)), integrator.dtype)
        self._launch(trajectories, paths=paths)
        parameters, outputs = np.split(paths, [integrator.parameters])
        return parameters, outputs.reshape(points, integrator.outputs, -1)

    def states(self, trajectories: np.ndarray) -> np.ndarray:
        """Their variables, as [point][variable][trajectory]."""
        _, outputs = self.paths(trajectories)
        return outputs[:, : self.integrator.variables]

    def samples_inputs(self, trajectories: np.ndarray) -> bool:
        """Whether any of them gives up the search for an input's switches or bends."""
        return self.integrator.splits and bool((self._launch(trajectories) & SAMPLED).any())

    def lost_pulses(self) -> KernelError:
        """The error for an input that the steps cannot follow."""
        dt = self.timeline.dt
        message = f"an input switches or bends too often to follow in steps of dt = {dt:g}"
        notes = (f"one step can hold about 8,000 pulses; try dt={dt / 100:g} or less",)
        return KernelError(Diagnostic(message, self.integrator.driven_at, "accuracy", notes=notes))

    def in_pieces(self, trajectories: np.ndarray) -> Iterator[np.ndarray]:
        """Cuts the trajectories into pieces whose paths fit in one launch's memory."""
        size = max(MOST_LAUNCH_BYTES // (8 * self._path_length), 1)
        return (trajectories[first : first + size] for first in range(0, len(trajectories), size))

    def sums(self, trajectories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those that strayed, and the sums, as [block][point][mean or squared deviations][output]."""
        blocks = self.integrator.blocks_for(len(trajectories))
        sums = np.empty((blocks, self.timeline.points, 2, self.integrator.outputs))
        return self._strays(trajectories, sums=sums), sums

    def count(self, trajectories: np.ndarray, counts: np.ndarray, bins: Bins, weight: int = 1) -> np.ndarray:
        """Adds `weight` to `counts` for each move that they make. Gives those that strayed."""
        return self._strays(trajectories, counts=counts, bins=bins, weight=weight)

    @property
    def rounded_limits(self) -> np.ndarray:
        """The limits in the kernel's precision. They are finite, so that infinity is past any of them."""
        limits = np.full(self.integrator.variables, np.inf) if self.limits is None else self.limits
        return limits.clip(max=np.finfo(self.integrator.dtype).max).astype(self.integrator.dtype)

    @property
    def _path_length(self) -> int:
        return self.integrator.parameters + self.timeline.points * self.integrator.outputs

    def _strays(self, trajectories: np.ndarray, **wanted: Any) -> np.ndarray:
        return trajectories[self._launch(trajectories, **wanted) & STRAYED != 0]

    def _launch(self, trajectories: np.ndarray, **wanted: Any) -> np.ndarray:
        """Launches the kernel, and gives each trajectory's status."""
        launch, arguments, status = self.invocation(trajectories, **wanted)
        launch(*arguments)
        if (status & CROWDED).any():
            raise self.lost_pulses()
        return status[: len(trajectories)]

    def invocation(
        self,
        trajectories: np.ndarray,
        paths: np.ndarray | None = None,
        sums: np.ndarray | None = None,
        counts: np.ndarray | None = None,
        bins: Bins | None = None,
        weight: int = 1,
    ) -> tuple[Launch, tuple[Any, ...], np.ndarray]:
        """The launch that fills in the given arrays, its arguments, and the array that gets the status.

        The last block is filled up with copies that have no weight, so no thread need test `i < n`.
        """
        integrator, timeline, n = self.integrator, self.timeline, len(trajectories)
        blocks = integrator.blocks_for(n)
        padding = 0, blocks * integrator.block[0] - n
        numbers = np.pad(trajectories, padding, "edge")
        weights = np.pad(np.full(n, weight, np.int32), padding)
        status = np.zeros_like(weights)
        which = self.seed, n, numbers, weights
        when = timeline.points, timeline.steps, timeline.dt, timeline.refinement
        results = paths, sums, counts, *(bins or (None, None, None))
        arguments = *which, *when, self.rounded_limits, status, *results
        return integrator.kernel[blocks, integrator.block], arguments, status


def numbered(start: int, stop: int) -> np.ndarray:
    """The numbers of the trajectories from `start` up to `stop`."""
    return np.arange(start, stop).astype(np.uint32)
