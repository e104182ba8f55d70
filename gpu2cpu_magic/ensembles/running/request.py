"""Checks the arguments of `simulate` and `transitions`, and lays out a run's time points and steps."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

MOST_STEPS = 10**9
MOST_TRAJECTORIES = 2**32
SCHEMES = ("thread", "phased")
C_TYPES = {"float64": "double", "float32": "float"}


@dataclass(frozen=True, slots=True)
class Timeline:
    """Results are kept at `points` times from 0 to `t_end`, with `steps` equal steps between neighbours."""

    t_end: float
    points: int
    steps: int
    refinement: int = 1  # How many times shorter than usual the steps are, in a trial.

    @classmethod
    def checked(cls, t_end: Any, dt: Any, points: Any, most_intervals: int) -> Timeline:
        """The timeline for a user's arguments. No step is longer than `dt`.

        Without `points`, it seeks a number of intervals that divides the steps evenly, and so keeps `dt`.
        It looks from `most_intervals` down to half of that. If it finds none, the steps get shorter.
        """
        t_end, dt = _positive("t_end", t_end), _positive("dt", dt)
        if dt > t_end * (1 + 1e-9):
            hint = "are they the wrong way round?"
            raise ValueError(f"dt is {dt:g}, which is more than t_end, {t_end:g}; {hint}")
        if (steps := t_end / dt) > MOST_STEPS:
            hint = f"the most is {MOST_STEPS:,}"
            raise ValueError(f"dt is so small that t_end is {steps:.3g} steps away; {hint}")
        total = math.ceil(steps * (1 - 1e-12))  # A whole number may have been rounded up a little.
        if points is None:
            most = min(total, most_intervals)
            exact = (count for count in range(most, most // 2 - 1, -1) if total % count == 0)
            intervals = next(exact, 0) or math.ceil(total / math.ceil(total / most))
        else:
            intervals = whole_number("points", points, 2, MOST_STEPS) - 1
        return cls(t_end, intervals + 1, math.ceil(total / intervals))

    @property
    def total_steps(self) -> int:
        return (self.points - 1) * self.steps

    @property
    def dt(self) -> float:
        return self.t_end / self.total_steps

    @property
    def times(self) -> np.ndarray:
        return np.linspace(0, self.t_end, self.points)

    def finer(self, factor: int) -> Timeline:
        """The same time points, with steps that are `factor` times shorter, if an int can count them."""
        steps = min(self.steps * factor, (2**31 - 1) // self.points)
        return replace(self, steps=steps, refinement=self.refinement * factor)

    def first(self, count: int) -> Timeline:
        """The start of the timeline, with about `count` steps."""
        steps = min(self.steps, count)
        intervals = min(self.points - 1, count // steps)
        return Timeline(self.dt * steps * intervals, intervals + 1, steps)


class RunRequest:
    """The arguments that `simulate` and `transitions` share, checked."""

    def __init__(
        self,
        trajectories: Any,
        timeline: Timeline,
        seed: Any,
        scheme: Any,
        target: Any,
        dtype: Any,
        check: Any,
        batch: Any,
    ) -> None:
        if check not in (True, False):
            raise TypeError(f"check must be True or False, not {check!r}")
        self.trajectories = whole_number("trajectories", trajectories, 1, MOST_TRAJECTORIES)
        self.timeline = timeline
        self.seed = whole_number("seed", seed, 0, 2**64 - 1)
        self.scheme = scheme_from(scheme, (*SCHEMES, "auto"))
        self.target: str = target  # It is checked later, on the computer that has it.
        self.dtype = dtype_from(dtype)
        self.is_checked = bool(check)
        self.batch = None if batch is None else whole_number("batch", batch, 1, MOST_TRAJECTORIES)


def whole_number(name: str, number: Any, least: int, most: int) -> int:
    """Checks that the argument called `name` is a whole number in this range. `1e6` counts as one."""
    if not isinstance(number, Real) or isinstance(number, bool) or number % 1:
        raise TypeError(f"{name} must be a whole number, not {number!r}")
    if not least <= (found := operator.index(math.floor(number))) <= most:
        raise ValueError(f"{name} must be from {least} to {most:,}, not {number}")
    return found


def _positive(name: str, number: Any) -> float:
    if not isinstance(number, Real) or isinstance(number, bool):
        raise TypeError(f"{name} must be a number, not {number!r}")
    if not 0 < float(number) < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {number}")
    return float(number)


def scheme_from(scheme: Any, known: tuple[str, ...] = SCHEMES) -> str:
    if not isinstance(scheme, str) or scheme not in known:
        raise ValueError(f"scheme must be one of {', '.join(map(repr, known))}, not {scheme!r}")
    return scheme


def dtype_from(dtype: Any) -> str:
    try:
        name = np.dtype(dtype).name
    except (TypeError, ValueError):
        name = ""
    if name not in C_TYPES:
        raise ValueError(f"dtype must be float64 or float32, not {dtype!r}")
    return name
