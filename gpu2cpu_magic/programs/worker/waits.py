"""Python's part in finding a missing wait: a checked launch's footprint, and the words for a race.

`host/races/races.h` explains how races are found.
"""

import ctypes
import os
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from enum import IntEnum

import numpy as np

from ...diagnostics import Diagnostic, Source, Span
from ...observers.checker.evidence import shown
from ...observers.checker.footprint import Footprint
from ..protocol import Mistake
from .device_memory import Heap
from .sites import CallSite
from .stores import StoreSummary

# ---- Races. These four mirror races.cpp and ordering.h.


class RaceKind(IntEnum):
    HOST = 0
    HOST_FUNCTION = 1
    STREAMS = 2
    SAME_VALUES = 3


class StreamKind(IntEnum):
    LEGACY = 0
    BLOCKING = 1
    NON_BLOCKING = 2
    GRAPH_BRANCH = 3


class Party(ctypes.Structure):
    """One of the two sides of a race."""

    _fields_ = (
        ("site", CallSite),
        ("verb", c_char_p),
        ("stream", c_char_p),
        ("source", c_int64),
        ("stream_kind", c_int),
    )

    @property
    def action(self) -> str:
        """Such as "cudaMemcpyAsync writes"."""
        return f"{self.site.subject} {self.verb.decode()}"

    @property
    def whereabouts(self) -> str:
        if self.stream_kind == StreamKind.LEGACY:
            return "the default stream"
        if self.stream_kind == StreamKind.GRAPH_BRANCH:
            return "a graph"
        return os.fsdecode(self.stream) or "a stream"

    @property
    def wait(self) -> str:
        """The call by which the host waits for this work."""
        if self.stream_kind in (StreamKind.LEGACY, StreamKind.GRAPH_BRANCH):
            return "cudaDeviceSynchronize()"
        return f"cudaStreamSynchronize({os.fsdecode(self.stream) or 'stream'})"


class Race(ctypes.Structure):
    """Two uses of one address that nothing orders. If the later is the host's, `frames` say where."""

    _fields_ = (
        ("kind", c_int),
        ("earlier", Party),
        ("later", Party),
        ("address", c_uint64),
        ("frames", POINTER(c_uint64)),
        ("frame_count", c_size_t),
    )


class Races:
    """Gives the runtime the footprints of checked launches, and explains the races that it finds."""

    def __init__(self, runtime: ctypes.CDLL, heap: Heap, sources: Mapping[str, Source]) -> None:
        self._runtime, self._heap, self._sources = runtime, heap, sources
        self._numbers: dict[Span | None, int] = {}  # The runtime knows a place in a kernel by its number.

    def needs_footprint(self) -> bool:
        """Whether anything could race with the launch that is running."""
        return bool(self._runtime.gpu2cpu_needs_footprint())

    def note_launch(self, footprint: Footprint, stores: StoreSummary) -> None:
        """Gives the runtime what a checked launch has read and written, and whether it may have signalled."""
        rows = [
            (action, start, end, self._numbers.setdefault(span, len(self._numbers)))
            for action, ranges in enumerate([footprint.reads, footprint.writes, footprint.atomics])
            for start, end, span in ranges
        ]
        writes = (*footprint.writes, *footprint.atomics)
        flags = [write for write in writes if str(write.span) in stores.untraced_flag_places]
        may_signal = stores.has_managed_flag or any(self._heap.is_seen_by_host(flag.start) for flag in flags)
        table = np.array(rows, np.int64)
        self._runtime.gpu2cpu_note_launch(c_void_p(table.ctypes.data), c_size_t(len(rows)), may_signal)

    def explain(self, race: Race, is_checked: bool) -> Mistake:
        if race.kind in (RaceKind.STREAMS, RaceKind.SAME_VALUES):
            return Mistake(0, self._between_streams(race))
        frames = tuple(race.frames[: race.frame_count])
        return Mistake(0, self._with_host(race, is_checked), frames=frames)

    def _with_host(self, race: Race, is_checked: bool) -> Diagnostic:
        """Describes the host's race with some work. The parent moves its span to the host's own line."""
        work, array = race.earlier, self._array(race)
        if race.kind == RaceKind.HOST:
            who = "host code"
            cure = "a GPU does that work while the host goes on"
            cure += f"; call {work.wait} before the host uses {array}"
        else:
            who = "a host function"
            cure = f"a host function waits only for its own stream; launch it in {work.whereabouts}"
        message = f"{who} {race.later.verb.decode()} {array} without waiting for {work.site.subject}"
        message += f", which {work.verb.decode()} it"
        notes = (self._start(work), *self._access(work, array), cure)
        span = work.site.span(self._sources)
        return Diagnostic(message, span, "race", "error" if is_checked else "warning", notes)

    def _between_streams(self, race: Race) -> Diagnostic:
        earlier, later, array = race.earlier, race.later, self._array(race)
        elsewhere = earlier.whereabouts
        if elsewhere == later.whereabouts:
            is_in_graph = earlier.stream_kind == StreamKind.GRAPH_BRANCH
            elsewhere = "another branch" if is_in_graph else "another stream"
        message = f"{later.action} {array} in {later.whereabouts}"
        message += f", and {earlier.action} it in {elsewhere}, in no fixed order"
        notes = [*self._access(later, array), self._start(earlier), *self._access(earlier, array)]
        is_mild = race.kind == RaceKind.SAME_VALUES
        if is_mild:
            notes.append("this time both wrote the same values")
        notes += _stream_cures(earlier, later)
        span = later.site.span(self._sources)
        return Diagnostic(message, span, "race", "warning" if is_mild else "error", tuple(notes))

    def _array(self, race: Race) -> str:
        return self._heap.find(race.address).name or "memory"

    def _start(self, work: Party) -> str:
        return shown(f"{work.site.subject} is started", work.site.span(self._sources))

    def _access(self, work: Party, array: str) -> list[str]:
        """The place in a kernel, if the work is a checked launch."""
        span = list(self._numbers)[work.source] if work.source >= 0 else None
        return [shown(f"{work.action} {array}", span)] if span else []


def _stream_cures(earlier: Party, later: Party) -> list[str]:
    by_event = "record an event after the earlier work, and give it to cudaStreamWaitEvent before the later"
    kinds = {earlier.stream_kind, later.stream_kind}
    if kinds == {StreamKind.GRAPH_BRANCH}:
        return [f"make one node depend on the other; while capturing, {by_event}"]
    cure = f"put both in one stream, call {earlier.wait} between them, or {by_event}"
    if kinds == {StreamKind.LEGACY, StreamKind.NON_BLOCKING}:
        return ["the default stream and one made with cudaStreamNonBlocking do not wait for each other", cure]
    return [cure]
