"""Profiles one launch: chooses the blocks to run, and sets up the record that they fill in."""

import ctypes
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import gcd
from typing import Any

import numpy as np

from ...backends.cpu.layout import Event, Site
from ...ir.nodes import MOST_THREADS, WARP_SIZE
from ...ir.types import Struct
from ...measure.replay import Invocation, Replay
from ...passes.options import Options
from ...runtime.arguments.memory import Array
from ...runtime.cpu.executor import Plan, execute
from ...runtime.cpu.native import from_python
from ...runtime.reporting import report
from ..instrument.pipeline import instrument
from ..records import describe_launch
from . import records
from .counts import Counts, lines_from
from .records import ALIGNMENT, MOST_STEPS, MemorySpace, TallyKind
from .steps import steps_from

# Work is counted in steps of a warp, and not in seconds, so that every machine takes the same sample.
ENOUGH_WORK = 1 << 19
MOST_WORK = 8 * ENOUGH_WORK  # Even in the middle of a block.
WORK_OF_A_BLOCK = 16
GOLDEN_RATIO = 0.6180339887498949


def count_launch(invocation: Invocation) -> Counts:
    """Profiles a launch. It runs on copies of its arrays, and what it prints is dropped."""
    plan = invocation.kernel.plan_with(Options(observer="profile"), invocation.shape, instrument)
    replay = Replay(invocation, [plan])
    profiler = _Profiler(plan, _regions(invocation, replay))
    report(replace(execute(*replay.afresh(plan), observation=profiler), output=""))
    return profiler.counts()


def _regions(invocation: Invocation, replay: Replay) -> Array:
    """The table of `REGION`, sorted by address, for the copies that the launch runs on.

    A GPU's allocations are aligned, but a view such as `x[1:]` keeps its distance from the start of `x`.
    """
    kernel = invocation.kernel
    found = {0: (0, MemorySpace.GLOBAL)}  # By its start, each array's whole allocation and its space.
    structs = {parameter.name for parameter in kernel.program.signature if isinstance(parameter.type, Struct)}
    for given in reversed(invocation.bound.memory):  # Parameters come first, and know best.
        whole = given.array
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        is_parameter = given.name in structs and isinstance(given.target, Struct)
        space = MemorySpace.OWN if is_parameter else MemorySpace.GLOBAL
        found[given.array.ctypes.data] = whole.ctypes.data, space
    for variable, memory in kernel.symbols.memory.items():
        space = MemorySpace.CONSTANT if variable.space == "constant" else MemorySpace.GLOBAL
        found[memory.ctypes.data] = memory.ctypes.data, space
    rows = [(replay.moves(start), whole % ALIGNMENT, space) for start, (whole, space) in found.items()]
    rows.append((replay.heap.start, 0, MemorySpace.GLOBAL))
    return np.array(sorted(rows), records.REGION)


def _kind(site: Site) -> TallyKind:
    word = site.marks[-1] if site.kind == "note" else site.kind
    return TallyKind.__members__.get(word.upper(), TallyKind.OTHER)


def _spread(blocks: int) -> Iterator[int]:
    """Every block's number once, in an order of which any beginning is spread evenly over the grid.

    Steps of the golden ratio do that, and a step that has no factor in common with the count visits them all.
    """
    stride = next(step for step in count(round(blocks * GOLDEN_RATIO)) if gcd(step, blocks) == 1)
    return (number * stride % blocks for number in range(blocks))


class _Profiler:
    """The observer of one profiled launch."""

    is_strict = False

    def __init__(self, plan: Plan, regions: Array) -> None:
        manifest = plan.compiled.manifest
        self._plan, self._sites = plan, manifest.sites
        self._blocks_run = 0
        self._tallies = np.zeros((len(self._sites), MemorySpace.OWN), records.TALLY)
        self._tallies["kind"].T[:] = [_kind(site) for site in self._sites]
        self._tallies["unit"].T[:] = [site.unit for site in self._sites]
        self._steps = np.zeros((MOST_THREADS // WARP_SIZE, MOST_STEPS), records.STEP)
        self._request, self._regions = np.zeros(1, records.REQUEST), regions

        self._state = state = np.zeros(1, records.PROFILER_STATE)[0]
        self.address = state.base.ctypes.data
        state["on_site"], state["on_event"] = from_python("observers.profile.native", "on_site", "on_event")
        describe_launch(state, manifest, plan.shape)
        state["tallies"], state["steps"] = self._tallies.ctypes.data, self._steps.ctypes.data
        state["request"], state["most_work"] = self._request.ctypes.data, MOST_WORK
        state["regions"], state["region_count"] = regions.ctypes.data, len(regions)

    def blocks(self) -> Iterator[range]:
        """The sample, one block at a time. It is in order if a block may wait for earlier ones."""
        state, total = self._state, self._plan.blocks
        on_event: Any = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(int(state["on_event"]))
        for number in range(total) if self._may_wait else _spread(total):
            if state["work"] >= ENOUGH_WORK:
                return
            state["block"] = number
            state["work"] += WORK_OF_A_BLOCK
            yield range(number, number + 1)
            on_event(self.address, Event.BLOCK, 0, 0)  # It counts the block's last request.
            self._blocks_run += 1

    @property
    def _may_wait(self) -> bool:
        return any("spin" in site.marks for site in self._sites)

    def counts(self) -> Counts:
        """What the sample counted, scaled up to the whole grid."""
        total, is_cut_short = self._plan.blocks, bool(self._state["work"] > MOST_WORK)
        scale = 1.0 if is_cut_short else total / self._blocks_run
        warps = [steps[:taken] for steps, taken in zip(self._steps, self._state["step_counts"], strict=True)]
        return Counts(
            lines_from(self._sites, self._tallies, scale, self._plan.shape),
            steps_from(self._sites, warps),
            self._blocks_run,
            is_cut_short,
            self._may_wait,
        )
