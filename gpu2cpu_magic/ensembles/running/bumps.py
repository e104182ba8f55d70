"""Finds out whether a model's steps pass over a smooth bump that `codegen/guards.py` does not know.

    dY/dt = exp(-X/0.002) - exp(-X/0.001)    is zero at X = 0 and nearly so at X = 0.25, but not in between

Shorter steps can miss such a bump too. So the first few trajectories show how fast each variable moves. If
that may be too fast for a *suspect*, which is a function that may change sharply, they are run again with the
suspects' terms as guards, and the paths are compared.
"""

from dataclasses import replace

import numpy as np

from ..codegen.inputs import inputs_of
from ..system import System
from .integrator import Runner, numbered
from .request import Timeline
from .smoothness import Bounds, are_suspects_smooth

INTERVALS = 200  # Between the time points that are compared. The user may have asked for only one.
AGREE = 1e-3  # Of a variable's peak.


def misses_a_bump(system: System, runner: Runner, count: int) -> bool:
    """Whether guarding the suspects changes the path of any of the first `count` trajectories."""
    if not inputs_of(system, with_clocks=True).sharp_terms.suspects:
        return False
    timeline = Timeline.checked(runner.timeline.t_end, runner.timeline.dt, None, INTERVALS)
    runner = replace(runner, timeline=timeline)
    for trajectories in runner.in_pieces(numbered(0, count)):
        paths = runner.states(trajectories).astype(float)
        is_finite = np.isfinite(paths).all(axis=(0, 1))
        paths, trajectories = paths[..., is_finite], trajectories[is_finite]
        if not is_finite.any() or are_suspects_smooth(system, timeline, _bounds(system, timeline, paths)):
            continue
        if _differ(paths, _guarding_suspects(system, runner).states(trajectories).astype(float)):
            return True
    return False


def _bounds(system: System, timeline: Timeline, paths: np.ndarray) -> dict[str, Bounds]:
    """Each variable's range in these paths, and the most that it changes in a step.

    A step's mean change in an interval will do, since it takes many times the allowed change to hide a bump.
    """
    lows, highs = paths.min(axis=(0, 2)), paths.max(axis=(0, 2))
    with np.errstate(over="ignore"):
        changes = abs(np.diff(paths, axis=0)).max(axis=(0, 2)) / timeline.steps
    return dict(zip(system.slopes, map(Bounds, lows, highs, changes), strict=True))


def _guarding_suspects(system: System, runner: Runner) -> Runner:
    return runner.with_kernel(system.with_suspects_guarded, runner.integrator.scheme, splits=True)


def _differ(plain: np.ndarray, guarded: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        return bool((abs(plain - guarded) > AGREE * abs(guarded).max(axis=0)).any())
