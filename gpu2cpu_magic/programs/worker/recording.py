"""Saves a program's launch in the worker, and brings it back in the notebook to be run again."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...backends.cpu.layout import WORD, Entry, Launch, round_up
from ...ir.types import VOID, Pointer, Scalar, Struct
from ...measure.replay import Invocation
from ...runtime.arguments.binding import Bound, Passed, with_values
from ...runtime.arguments.memory import Moves, bytes_at, may_hold_addresses
from ...runtime.cpu.executor import PAGE, Plan
from ...runtime.cpu.native import native
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration
from ...runtime.symbols import Symbols
from ..protocol import HEAP_TAG, Launched, Recording, Saved
from .device_memory import Heap

MOST_BYTES = 2 << 30  # That one launch can reach.
GAP = 256  # Between allocations in the file. It keeps their alignment too.


def argument_values(plan: Plan) -> tuple[Any, ...]:
    """The arguments of the latest launch: each number, and each pointer's address and size."""
    return struct.unpack_from(f"={plan.binder.format}", native().launch, Launch.ARGUMENTS * WORD)


def record(launched: Launched, kernel: Kernel, plan: Plan, heap: Heap, path: Path) -> Recording:
    """The launch that is about to run, with every allocation that it can reach."""
    words, signature = native().launch, kernel.program.signature
    values = argument_values(plan)
    table = bytes_at(words[Launch.TABLE], words[Launch.TABLE_LENGTH] * Entry.WORDS * WORD).view(np.int64)
    rows = [each for each in table.reshape(-1, Entry.WORDS).tolist() if abs(each[Entry.TAG]) == HEAP_TAG]
    variables = {each.name: memory.ctypes.data for each, memory in kernel.symbols.memory.items()}
    addresses = list(_addresses(signature, values))
    if not plan.compiled.manifest.needs_table:
        starts = [each[Entry.START] for each in rows]
        wanted = [address for each, address, _ in addresses if isinstance(each.type, Pointer)]
        places = {bisect_right(starts, each) - 1 for each in (*wanted, *variables.values())}
        rows = [rows[place] for place in sorted(places) if place >= 0]

    allocations = [(heap.find(start).name, start, size, tag > 0) for start, _, _, size, tag in rows]
    allocations += [
        (each.name, at, size, True) for each, at, size in addresses if isinstance(each.type, Struct)
    ]
    if sum(size for _, _, size, _ in allocations) > MOST_BYTES:
        return Recording(launched, problem=f"it can reach more than {MOST_BYTES >> 30} GB")
    saved = []
    try:
        with path.open("wb") as file:
            for name, start, size, is_writable in allocations:
                offset = file.seek(round_up(file.tell() + GAP, GAP) + start % GAP)
                file.write(bytes_at(start, size).data)
                saved.append(Saved(name, start, size, is_writable, offset))
            file.write(bytes(PAGE))
    except OSError as error:
        return Recording(launched, problem=f"its memory could not be saved: {error.strerror}")
    hidden = words[Launch.HIDDEN], words[Launch.HIDDEN_BYTES]
    return Recording(launched, str(path), values, saved, variables, hidden)


def _addresses(signature: Sequence[Any], values: Sequence[Any]) -> Iterable[tuple[Any, int, int]]:
    """Each parameter that is not a number, with its address and size."""
    return (each for each in with_values(signature, values) if not isinstance(each[0].type, Scalar))


def replay(recording: Recording, kernel: Kernel) -> Invocation:
    """`kernel` is the notebook's own of that name. The result has memory and variables to itself."""
    content = np.asarray(np.memmap(recording.path, np.uint8, "c"))
    base, (hidden, distance) = content.ctypes.data, recording.hidden
    stretches = [(each.address, each.size, base + each.offset) for each in recording.saved]
    moves = Moves(
        stretches
        + [
            (at - distance, size, new)
            for at, size, new in stretches
            if 0 <= at - hidden - distance < distance
        ]
    )

    def view(address: int, size: int) -> np.ndarray[Any, Any]:
        return content[address - base :][:size]

    program, symbols = kernel.program, Symbols({})
    values = moves.of_arguments(program.signature, recording.values)
    for each in program.variables():
        if each.name in recording.variables:
            symbols.memory[each] = view(moves(recording.variables[each.name]), each.content.size)
    memory = [
        Passed(each.name, view(address, size), getattr(each.type, "target", each.type), True)
        for each, address, size in _addresses(program.signature, values)
        if size
    ]

    # An allocation has the type of what leads to it. One that only stored pointers lead to has none.
    starts = [each.offset for each in recording.saved]
    typed = memory + symbols.allocations()
    types = {bisect_right(starts, each.array.ctypes.data - base) - 1: each.target for each in typed}
    for place, allocation in enumerate(recording.saved):
        whole, target = view(base + allocation.offset, allocation.size), types.get(place, VOID)
        if may_hold_addresses(target):
            moves.apply_within(whole)
        memory.append(Passed(allocation.name, whole, target, allocation.is_writable))

    launched = recording.launched
    shape = Configuration(launched.grid, launched.block, launched.shared_bytes, launched.no_alias)
    own = Kernel(kernel.name, program, symbols, kernel.options, kernel.device_text)
    return Invocation(own, shape, Bound(values, memory, no_alias=launched.no_alias, is_programs=True))
