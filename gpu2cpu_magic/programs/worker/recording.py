"""Saves a launch and its memory to a file, for `--bench` and `--profile`. `parent/recorded` reads it."""

import struct
from bisect import bisect_right
from pathlib import Path
from typing import Any

import numpy as np

from ...backends.cpu.layout import PAGE, WORD, Entry, Launch
from ...ir.types import Pointer, Struct, round_up
from ...runtime.arguments.binding import with_values
from ...runtime.arguments.memory import bytes_at
from ...runtime.cpu.executor import Plan
from ...runtime.cpu.native import native
from ...runtime.heap import Heap as DeviceHeap
from ...runtime.kernel import Kernel
from ..protocol import HEAP_TAG, Launched, Recording, Saved, SavedHeap
from .device_memory import Heap

MOST_BYTES = 2 << 30  # That one launch can reach.
GAP = 256  # Between allocations in the file. It keeps their alignment too.


def argument_values(plan: Plan) -> tuple[Any, ...]:
    """The arguments of the latest launch: each number, and each pointer's address and size."""
    return struct.unpack_from(f"={plan.binder.format}", native().launch, Launch.ARGUMENTS * WORD)


def record(
    launched: Launched, kernel: Kernel, plan: Plan, heap: Heap, device_heap: DeviceHeap, path: Path
) -> Recording:
    """The launch that is about to run, with every allocation that it can reach."""
    words, values = native().launch, argument_values(plan)
    arguments = list(with_values(kernel.program.signature, values))
    table = bytes_at(words[Launch.TABLE], words[Launch.TABLE_LENGTH] * Entry.WORDS * WORD).view(np.int64)
    rows = [row for row in table.reshape(-1, Entry.WORDS).tolist() if abs(row[Entry.TAG]) == HEAP_TAG]
    variables = {variable.name: memory.ctypes.data for variable, memory in kernel.symbols.memory.items()}
    if not plan.compiled.manifest.needs_table:  # It follows no stored pointer.
        starts = [row[Entry.START] for row in rows]
        wanted = [address for parameter, address, _ in arguments if isinstance(parameter.type, Pointer)]
        places = {bisect_right(starts, address) - 1 for address in (*wanted, *variables.values())}
        rows = [rows[place] for place in sorted(places) if place >= 0]

    allocations = [(heap.find(start).name, start, size, tag > 0) for start, _, _, size, tag in rows]
    for parameter, address, size in arguments:
        if isinstance(parameter.type, Struct):
            allocations.append((parameter.name, address, size, True))
    image = device_heap.image()
    if sum(size for _, _, size, _ in allocations) + sum(map(len, image.parts)) > MOST_BYTES:
        return Recording(launched, problem=f"it can reach more than {MOST_BYTES >> 30} GB")
    saved, parts = [], []
    try:
        with path.open("wb") as file:
            for name, start, size, is_writable in allocations:
                offset = file.seek(round_up(file.tell() + GAP, GAP) + start % GAP)
                file.write(bytes_at(start, size).data)
                saved.append(Saved(name, start, size, is_writable, offset))
            file.write(bytes(PAGE))
            for part in image.parts:
                parts.append((file.tell(), file.write(part.data)))
    except OSError as error:
        return Recording(launched, problem=f"its memory could not be saved: {error.strerror}")
    hidden = words[Launch.HIDDEN], words[Launch.HIDDEN_BYTES]
    saved_heap = SavedHeap(image.limit, device_heap.start, parts)
    return Recording(launched, str(path), values, saved, variables, hidden, heap=saved_heap)
