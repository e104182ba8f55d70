"""Tells the trajectories that have blown up from those that are only large.

A step that is too long can make a trajectory grow to 1e20 and stay finite, and a sound model can grow as far.
Shorter steps tell the two apart, but cost too much to try on everything. So a *pilot*, the first few
trajectories, is tried that way, and shows how large each variable gets. Of all the others, only those that
stray well past that are tried again.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .integrator import Runner, numbered

PILOT = 128  # Trajectories.
LEEWAY = 4  # How many times the pilot's peak a variable may reach before it is suspect.
CLOSE = 1e-7  # Of a variable's peak. It is too close to happen by chance.
PEAKS_AGREE = 2  # If within this factor.
FAINT = 0.01  # Of the largest variable's peak.
TRIED_FOR_ADVICE = 32
FACTORS_FOR_ADVICE = 2, 4, 8, 16, 32, 64
MOST_WORK_FOR_ADVICE = 2e8  # For each trajectory, roughly in additions.


@dataclass(frozen=True)
class Pilot:
    """For each variable: the range of its sound trajectories, and the most that halving the step moves it."""

    low: np.ndarray
    high: np.ndarray
    limits: np.ndarray
    errors: np.ndarray  # As a fraction of its peak.
    is_lost: bool  # Whether every trajectory blew up.


def pilot_of(runner: Runner, count: int) -> Pilot:
    trials = [_Trial(runner, each).summary() for each in runner.in_pieces(numbered(0, count))]
    is_sound, low, high, peaks, moved = (np.concatenate(each, axis=-1) for each in zip(*trials, strict=True))
    with np.errstate(all="ignore"):
        peak = peaks[:, is_sound].max(axis=1, initial=0)
        is_kept = is_sound | (peaks <= LEEWAY * peak[:, None]).all(axis=0)
        errors = np.fmax.reduce(moved[:, is_kept], axis=1, initial=0) / peak
        low = low[:, is_sound].min(axis=1, initial=np.inf)
        high = high[:, is_sound].max(axis=1, initial=-np.inf)
        return Pilot(low, high, LEEWAY * peak, errors, not is_sound.any())


def blown_among(runner: Runner, suspects: np.ndarray) -> np.ndarray:
    found = [each[~_Trial(runner, each).is_sound] for each in runner.in_pieces(suspects)]
    return np.concatenate([suspects[:0], *found])


class _Trial:
    """A trajectory is sound if half the step gives the same path, or else about the same peaks.

    Peaks are all that a chaotic one can match. An unstable one can match them by chance, as two steps may
    grow it as much as one that is twice as long. So they must be the same with a quarter of the step too.
    """

    def __init__(self, runner: Runner, trajectories: np.ndarray) -> None:
        self._runner, self._trajectories = runner, trajectories
        self.paths = self._paths(1, np.ones(len(trajectories), bool))
        is_finite = np.isfinite(self.paths).all(axis=(0, 1))
        with np.errstate(all="ignore"):
            finer = self._paths(2, is_finite)
            self.peaks = self._peaks_of(self.paths)
            self.moved = abs(self.paths - finer).max(axis=0)
            is_close = (self.moved <= CLOSE * self.peaks).all(axis=0) & is_finite
            is_doubtful = ~is_close & self._has_peaks_of(finer)
            self.is_sound = is_close | self._has_peaks_of(self._paths(4, is_doubtful))

    def summary(self) -> tuple[np.ndarray, ...]:
        return self.is_sound, self.paths.min(axis=0), self.paths.max(axis=0), self.peaks, self.moved

    def _paths(self, factor: int, is_wanted: np.ndarray) -> np.ndarray:
        """[point][variable][trajectory], with NaN for those that are not wanted."""
        timeline, variables = self._runner.timeline, self._runner.integrator.variables
        if not is_wanted.any():
            return np.full((1, variables, len(is_wanted)), np.nan)
        finer = replace(self._runner, timeline=timeline.finer(factor))
        paths = np.full((timeline.points, variables, len(is_wanted)), np.nan)
        wanted = slice(None) if is_wanted.all() else is_wanted
        paths[..., wanted] = finer.states(self._trajectories[wanted])
        return paths

    def _peaks_of(self, paths: np.ndarray) -> np.ndarray:
        """A variable that starts at 0 and stays far below the others may hold only their rounding errors."""
        about, peaks = np.finfo(self._runner.integrator.dtype), abs(paths).max(axis=0)
        noise = (paths[0] == 0) * float(about.eps) ** 0.5 * peaks.max(axis=0)
        return np.maximum(peaks, noise + float(about.tiny))

    def _has_peaks_of(self, other: np.ndarray) -> np.ndarray:
        """Few steps may not even reach the end of a long chain of reactions, but that is no blow-up."""
        ratios = self.peaks / self._peaks_of(other)
        is_faint = (self.paths[0] == 0) & (self.peaks < FAINT * self.peaks.max(axis=0))
        is_alike = (ratios <= PEAKS_AGREE) & ((ratios >= 1 / PEAKS_AGREE) | is_faint)
        return is_alike.all(axis=0) & np.isfinite(other).all(axis=(0, 1))


@dataclass(frozen=True)
class Advice:
    """What became of the first trajectory that blew up, and what a shorter step does to the first few."""

    trajectory: int
    variable: int
    time: float
    value: float
    dt: float  # The longest that saves them all, or else the shortest that was tried.
    tried: int
    saved: int


def advice_on(runner: Runner, blown: np.ndarray, cost: int) -> Advice:
    """`cost` is that of a stage."""
    timeline, tried = runner.timeline, blown[:TRIED_FOR_ADVICE]
    path = runner.states(tried[:1])[..., 0].astype(float)
    sizes = np.nan_to_num(abs(path), nan=np.inf, posinf=np.inf)
    has_limits = runner.limits is not None and (sizes > runner.limits).any()
    is_out = sizes > runner.limits if has_limits else sizes == sizes.max()
    point = is_out.any(axis=1).argmax()
    variable = np.where(is_out[point], sizes[point], -1).argmax()

    left = tried
    for factor in FACTORS_FOR_ADVICE:
        finer = timeline.finer(factor)
        left = blown_among(replace(runner, timeline=finer), left)
        if not len(left) or 4 * cost * finer.total_steps > MOST_WORK_FOR_ADVICE:
            break
    where = int(tried[0]), int(variable), float(timeline.times[point]), float(path[point, variable])
    return Advice(*where, finer.dt, len(tried), len(tried) - len(left))
