"""An ensemble's means and spreads, and a few of its paths.

Each block leaves the mean of its trajectories and the sum of their squared deviations. The host *pools* those
(Chan, Golub and LeVeque, 1979). For the pooled variance of sets that each have n values and a mean m:

    squares of the whole = sum of (the set's squares + n * (m - the mean of the whole) ** 2)

That subtracts no large sums, so a small spread is not lost to rounding. And the host takes the blocks in
order, where atomic additions of floats would be rounded differently in each run.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...runtime.cores import memory_bytes
from ..system import System
from .blowups import blown_among
from .integrator import Runner, numbered
from .request import Timeline

MOST_VALUES = 4_000_000  # In one path: its time points times its outputs.


def check_room_for_paths(system: System, timeline: Timeline, samples: int) -> None:
    """Refuses a run whose paths, or whose `samples` of them, would take too much memory."""
    values = timeline.points * len(system.outputs)
    if values > MOST_VALUES:
        most = MOST_VALUES // len(system.outputs)
        raise ValueError(f"points is {timeline.points:,}, but this model may have at most {most:,}")
    if samples > (most := memory_bytes() // 4 // (8 * (values + len(system.kept)))):
        raise ValueError(f"samples is {samples:,}, but there is memory for the paths of {most:,}")


@dataclass(frozen=True)
class Moments:
    """The mean of `count` values and the sum of their squared deviations, each as [point][output]."""

    count: int
    mean: np.ndarray
    squares: np.ndarray

    @classmethod
    def pooled(cls, counts: np.ndarray, means: np.ndarray, squares: np.ndarray) -> Moments:
        """The moments of several sets together. Each argument has a row for each set.

        Means are measured from the first, so equal values keep their mean exactly, and have no spread.
        """
        with np.errstate(all="ignore"):
            offsets = means - means[0]
            shift = np.einsum("i,ijk", counts / counts.sum(), offsets)
            offsets -= shift
            between = np.einsum("i,ijk,ijk->jk", counts.astype(float), offsets, offsets)
            return cls(int(counts.sum()), means[0] + shift, squares.sum(axis=0) + between)

    def __add__(self, other: Moments) -> Moments:
        pairs = (self.count, other.count), (self.mean, other.mean), (self.squares, other.squares)
        return Moments.pooled(*map(np.array, pairs))

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(self.squares.clip(min=0) / self.count)


class MomentsJob:
    """The job of `simulate`. A block with a trajectory that blew up is summed again without it.

    So the usual block needs no second pass, and no memory of its paths.
    """

    def bytes_per_block(self, runner: Runner) -> int:
        return 16 * runner.timeline.points * runner.integrator.outputs

    def launch(self, runner: Runner, trajectories: np.ndarray) -> object:
        return runner.sums(trajectories)

    def run(self, runner: Runner, trajectories: np.ndarray) -> tuple[list[Moments], np.ndarray]:
        strays, sums = runner.sums(trajectories)
        blown = blown_among(runner, strays)
        block_of = np.arange(len(trajectories)) // runner.integrator.block[0]
        if not len(blown):
            return [_of_blocks(np.bincount(block_of), sums)], blown

        found = []
        is_blown = np.isin(trajectories, blown)
        is_sound_block = np.bincount(block_of, is_blown) == 0
        if is_sound_block.any():
            found.append(_of_blocks(np.bincount(block_of)[is_sound_block], sums[is_sound_block]))
        if len(again := trajectories[~is_sound_block[block_of] & ~is_blown]):
            _, sums = runner.sums(again)
            found.append(_of_blocks(np.bincount(block_of[: len(again)]), sums))
        return found, blown


def _of_blocks(counts: np.ndarray, sums: np.ndarray) -> Moments:
    return Moments.pooled(counts, sums[:, :, 0], sums[:, :, 1])


def first_paths(runner: Runner, count: int) -> tuple[np.ndarray, np.ndarray]:
    """As `Runner.paths`, for those of the first `count` trajectories that do not blow up."""
    integrator, filled = runner.integrator, 0
    parameters = np.empty((integrator.parameters, count), integrator.dtype)
    paths = np.empty((runner.timeline.points, integrator.outputs, count), integrator.dtype)
    for piece in runner.in_pieces(numbered(0, count)):
        drawn, outputs = runner.paths(piece)
        peaks = abs(outputs[:, : integrator.variables]).max(axis=0).T
        is_inside = (peaks <= runner.rounded_limits).all(axis=1)
        is_kept = ~np.isin(piece, blown_among(runner, piece[~is_inside]))
        place = slice(filled, filled + int(is_kept.sum()))
        parameters[:, place], paths[..., place] = drawn[:, is_kept], outputs[..., is_kept]
        filled = place.stop
    return parameters[:, :filled], paths[..., :filled]
