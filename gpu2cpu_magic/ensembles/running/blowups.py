"""Tells the trajectories that have blown up from those that are only large.

A step that is too long can make a trajectory grow to 1e20 and stay finite, and a sound model can grow as far.
*Step doubling* tells the two apart: it runs a trajectory again with twice as many steps, and compares. That
costs too much to try on everything. So a *pilot* run, of the first few trajectories, is tried that way, and
shows how large each variable gets. Of all the others, only those that stray well past that are tried again.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...diagnostics import Diagnostic
from ..system import System
from .integrator import Runner, numbered

PILOT = 128  # Trajectories.
LEEWAY = 4  # How many times the pilot's peak a variable may reach before it has strayed.
CLOSE = 1e-7  # Of a variable's peak. Two paths do not come this close by chance.
PEAKS_AGREE = 2  # If they are within this factor.
FAINT = 0.01  # Of the largest variable's peak.
TRIED_FOR_ADVICE = 32
FACTORS_FOR_ADVICE = 2, 4, 8, 16, 32, 64
MOST_WORK_FOR_ADVICE = 2e8  # For each trajectory, roughly in additions.


@dataclass(frozen=True)
class Pilot:
    """What the first trajectories showed. Each array has an entry for each variable."""

    low: np.ndarray  # The range of the sound trajectories.
    high: np.ndarray
    limits: np.ndarray  # Past which a trajectory has strayed.
    errors: np.ndarray  # The most that halving the step moves it, as a fraction of its peak.
    is_lost: bool  # Whether every trajectory blew up.


def pilot_of(runner: Runner, count: int) -> Pilot:
    """Runs the first `count` trajectories, with step doubling."""
    trials = [_StepDoubling(runner, piece).summary() for piece in runner.in_pieces(numbered(0, count))]
    is_sound, low, high, peaks, moved = (np.hstack(arrays) for arrays in zip(*trials, strict=True))
    with np.errstate(all="ignore"):
        peak = peaks[:, is_sound].max(axis=1, initial=0)
        # An unsound trajectory that does not stray will stay in the results, so its error counts.
        is_kept = is_sound | (peaks <= LEEWAY * peak[:, None]).all(axis=0)
        errors = np.fmax.reduce(moved[:, is_kept], axis=1, initial=0) / peak
        low = low[:, is_sound].min(axis=1, initial=np.inf)
        high = high[:, is_sound].max(axis=1, initial=-np.inf)
        return Pilot(low, high, LEEWAY * peak, errors, not is_sound.any())


def blown_among(runner: Runner, strays: np.ndarray) -> np.ndarray:
    """Those of the trajectories that have blown up."""
    found = [piece[~_StepDoubling(runner, piece).is_sound] for piece in runner.in_pieces(strays)]
    return np.concatenate([strays[:0], *found])


class _StepDoubling:
    """Runs some trajectories with the step, a half of it and a quarter, to find which of them are sound.

    A trajectory is sound if half the step gives the same path, or else about the same peaks. Peaks are all
    that a chaotic one can match. An unstable one can match them by chance, as two steps may grow it as much
    as one that is twice as long. So they must be the same with a quarter of the step too.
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
        """Whether each is sound, and then its lows, highs, peaks and errors, as [variable][trajectory]."""
        return self.is_sound, self.paths.min(axis=0), self.paths.max(axis=0), self.peaks, self.moved

    def _paths(self, factor: int, is_wanted: np.ndarray) -> np.ndarray:
        """[point][variable][trajectory] with steps `factor` times shorter, and NaN for those not wanted."""
        timeline, variables = self._runner.timeline, self._runner.integrator.variables
        if not is_wanted.any():
            return np.full((1, variables, len(is_wanted)), np.nan)
        finer = replace(self._runner, timeline=timeline.finer(factor))
        paths = np.full((timeline.points, variables, len(is_wanted)), np.nan)
        wanted = slice(None) if is_wanted.all() else is_wanted
        paths[..., wanted] = finer.states(self._trajectories[wanted])
        return paths

    def _peaks_of(self, paths: np.ndarray) -> np.ndarray:
        """The largest size of each variable, as [variable][trajectory], but no less than its noise.

        A variable that starts at 0 and stays far below the others may hold only their rounding errors.
        """
        precision = np.finfo(self._runner.integrator.dtype)
        peaks = abs(paths).max(axis=0)
        noise = np.where(paths[0] == 0, float(precision.eps) ** 0.5 * peaks.max(axis=0), 0)
        return np.maximum(peaks, noise + float(precision.tiny))

    def _has_peaks_of(self, other: np.ndarray) -> np.ndarray:
        """Whether each trajectory has about the same peaks in the other paths.

        A faint variable may be far too low: a few steps may not reach the end of a long chain of reactions.
        """
        ratios = self.peaks / self._peaks_of(other)
        is_faint = (self.paths[0] == 0) & (self.peaks < FAINT * self.peaks.max(axis=0))
        is_alike = (ratios <= PEAKS_AGREE) & ((ratios >= 1 / PEAKS_AGREE) | is_faint)
        return is_alike.all(axis=0) & np.isfinite(other).all(axis=(0, 1))


def diagnose(message: str, system: System, runner: Runner, blown: np.ndarray) -> Diagnostic:
    """The message, with notes on where the first of `blown` went wrong, and on what would cure it."""
    path = runner.states(blown[:1])[..., 0].astype(float)
    sizes = np.nan_to_num(abs(path), nan=np.inf, posinf=np.inf)
    has_limits = runner.limits is not None and (sizes > runner.limits).any()
    is_out = sizes > runner.limits if has_limits else sizes == sizes.max()
    point = is_out.any(axis=1).argmax()
    variable = np.where(is_out[point], sizes[point], -1).argmax()
    name, value = list(system.slopes)[variable], path[point, variable]
    where = f"in trajectory {blown[0]}, `{name}` is {value:.3g} at t = {runner.timeline.times[point]:g}"
    if point == 0 and not np.isfinite(value):
        cure = "no dt can mend an initial value; look at the ranges that it is drawn from"
    else:
        cure = _advice_on_step(system, runner, blown[:TRIED_FOR_ADVICE])
    return Diagnostic(message, system.spans.get(name), "blow-up", notes=(where, cure))


def _advice_on_step(system: System, runner: Runner, tried: np.ndarray) -> str:
    """Halves the step until it saves all these trajectories or costs too much, and says what came of that."""
    left = tried
    for factor in FACTORS_FOR_ADVICE:
        finer = runner.timeline.finer(factor)
        left = blown_among(replace(runner, timeline=finer), left)
        if not len(left) or 4 * system.cost * finer.total_steps > MOST_WORK_FOR_ADVICE:
            break
    which = f"the {len(tried)} that were tried again" if len(tried) > 1 else "it"
    if not len(left):
        return f"dt = {runner.timeline.dt:g} is too long: dt={finer.dt:g} saves {which}"
    if len(left) < len(tried):
        return f"try a shorter dt: dt={finer.dt:g} saves {len(tried) - len(left)} of {which}"
    return (
        f"even dt={finer.dt:g} does not save {which}. The model may be too stiff for such a step, "
        "grow without bound, or take the root or the logarithm of a negative number"
    )
