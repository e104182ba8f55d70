"""Profiles one launch: chooses the blocks to run, and sets up the record that they fill in."""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from math import gcd
from typing import Any

import numpy as np

from ...backends.cpu.layout import Event, Site
from ...ir.nodes import MOST_THREADS, WARP_SIZE
from ...ir.types import Struct
from ...measure.replay import Invocation, Replay
from ...passes.pipeline import Options
from ...runtime.arguments.memory import Array
from ...runtime.cpu.executor import Plan, execute
from ...runtime.cpu.native import from_numba, native
from ...runtime.reporting import report
from ..instrument.pipeline import instrument
from .counts import Counts, lines_from
from .records import ALIGNMENT, MOST_STEPS, RECORD, REGION, REQUEST, STEP, TALLY, Kind, Space
from .steps import steps_from

# Work is counted in steps of a warp, and not in seconds, so that every machine takes the same sample.
ENOUGH_WORK = 1 << 19
MOST_WORK = 8 * ENOUGH_WORK  # Even in the middle of a block.
WORK_OF_A_BLOCK = 16
GOLDEN_RATIO = 0.6180339887498949


def count_launch(invocation: Invocation) -> Counts:
    """It runs on copies, and what it prints is dropped."""
    plan = invocation.kernel.plan_with(Options(observer="profile"), invocation.shape, instrument)
    replay = Replay(invocation, [plan])
    profiler = _Profiler(plan, _regions(invocation, replay))
    report(replace(execute(*replay.afresh(plan), observation=profiler), output=""))
    return profiler.counts()


def _regions(invocation: Invocation, replay: Replay) -> Array:
    """A view such as `x[1:]` keeps its distance from the start of `x`."""
    kernel, found = invocation.kernel, {0: (0, Space.GLOBAL)}
    structs = {each.name for each in kernel.program.signature if isinstance(each.type, Struct)}
    for each in reversed(invocation.bound.memory):  # Parameters come first, and know best.
        whole = each.array
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        is_parameter = each.name in structs and isinstance(each.target, Struct)
        found[each.array.ctypes.data] = whole.ctypes.data, Space.OWN if is_parameter else Space.GLOBAL
    for variable, memory in kernel.symbols.memory.items():
        space = Space.CONSTANT if variable.space == "constant" else Space.GLOBAL
        found[memory.ctypes.data] = memory.ctypes.data, space
    rows = [(replay.moves(start), whole % ALIGNMENT, space) for start, (whole, space) in found.items()]
    return np.array(sorted(rows), REGION)


def _kind(site: Site) -> Kind:
    return Kind.__members__.get((site.marks[-1] if site.kind == "note" else site.kind).upper(), Kind.OTHER)


def _spread(blocks: int) -> Iterator[int]:
    """Every number once, in an order of which any beginning is spread evenly over the rows and columns."""
    stride = next(each for each in count(round(blocks * GOLDEN_RATIO)) if gcd(each, blocks) == 1)
    return (each * stride % blocks for each in range(blocks))


class _Profiler:
    is_strict = False

    def __init__(self, plan: Plan, regions: Array) -> None:
        manifest = plan.compiled.manifest
        self._plan, self._sites, self._blocks_run = plan, manifest.sites, 0
        self._tallies = np.zeros((len(self._sites), Space.OWN), TALLY)
        self._tallies["kind"] = _column([_kind(each) for each in self._sites])
        self._tallies["unit"] = _column([each.unit for each in self._sites])
        self._steps = np.zeros((MOST_THREADS // WARP_SIZE, MOST_STEPS), STEP)
        self._request, self._regions = np.zeros(1, REQUEST), regions

        self._record = record = np.zeros(1, RECORD)[0]
        self.address = record.base.ctypes.data
        record["on_site"], record["on_event"] = from_numba("observers.profile.native", "on_site", "on_event")
        record["launch"] = np.frombuffer(native().launch).ctypes.data
        record["tallies"], record["steps"] = self._tallies.ctypes.data, self._steps.ctypes.data
        record["request"], record["most_work"] = self._request.ctypes.data, MOST_WORK
        record["regions"], record["region_count"] = regions.ctypes.data, len(regions)
        record["shared_end"], record["dynamic_start"] = manifest.shared_end, manifest.scratch_bytes
        record["scratch_bytes"] = manifest.scratch_bytes + plan.shape.shared_bytes

    def blocks(self) -> Iterator[range]:
        """A block that may wait for others finds that all the earlier ones have run."""
        record, total = self._record, self._plan.blocks
        on_event: Any = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(int(record["on_event"]))
        for number in range(total) if self._may_wait else _spread(total):
            if record["work"] >= ENOUGH_WORK:
                return
            record["block"], record["work"] = number, record["work"] + WORK_OF_A_BLOCK
            yield range(number, number + 1)
            on_event(self.address, Event.BLOCK, 0, 0)  # It counts the block's last request.
            self._blocks_run += 1

    @property
    def _may_wait(self) -> bool:
        return any("spin" in each.marks for each in self._sites)

    def counts(self) -> Counts:
        total, is_cut_short = self._plan.blocks, bool(self._record["work"] > MOST_WORK)
        scale = 1.0 if is_cut_short else total / self._blocks_run
        warps = [steps[:taken] for steps, taken in zip(self._steps, self._record["step_counts"], strict=True)]
        return Counts(
            lines_from(self._sites, self._tallies, scale, self._plan.shape),
            steps_from(self._sites, warps),
            self._blocks_run,
            is_cut_short,
            self._may_wait,
        )


def _column(values: Sequence[int]) -> Array:
    return np.array(values, np.int64).reshape(-1, 1)
