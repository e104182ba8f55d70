"""The ways to run one kernel that a benchmark compares, from plain loops on one core to lanes on all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ..passes.pipeline import OPTIONAL_PASSES
from ..runtime.cores import usable_cores
from ..runtime.cpu.executor import Plan
from ..wording import counted
from .replay import Invocation
from .timing import Progress

Ladder = Mapping[str, frozenset[str]]  # Each rung's label, and the passes that it leaves disabled.

SPREAD = "+ spread over"
NO_PASSES = frozenset(OPTIONAL_PASSES)
PLAIN: Ladder = {"plain loops on 1 core": NO_PASSES}
STAGES: Ladder = {**PLAIN, "+ scalar optimisations": frozenset({"vectorise"}), "+ SIMD lanes": frozenset()}
EACH_PASS: Ladder = {
    **PLAIN,
    **{f"+ {name}": frozenset(OPTIONAL_PASSES[place + 1 :]) for place, name in enumerate(OPTIONAL_PASSES)},
}


class Variant(NamedTuple):
    """One way to run a kernel: its code, and on how many cores."""

    label: str
    plan: Plan
    cores: int


def as_launched(invocation: Invocation, label: str) -> Variant:
    """The variant that an ordinary launch would be."""
    plan = invocation.plan()
    return Variant(label, plan, min(usable_cores(), plan.blocks))


def through_numba(invocation: Invocation) -> Variant:
    """The launch as Numba compiles it. On the same cores, it shows what the passes and their lanes add."""
    variant = as_launched(replace(invocation, kernel=invocation.kernel.through_numba()), "")
    return variant._replace(label=f"Numba on {counted(variant.cores, 'core')}")


def climb(invocation: Invocation, ladder: Ladder, progress: Progress) -> list[Variant]:
    """A variant on one core for each rung, but for those with the machine code of the rung before."""
    found: list[Variant] = []
    for place, (label, disabled) in enumerate(ladder.items()):
        progress(place / len(ladder), f"compiling {label}")
        plan = invocation.plan(disabled)
        if not found or plan.compiled.fingerprint != found[-1].plan.compiled.fingerprint:
            found.append(Variant(label, plan, 1))
    return found
