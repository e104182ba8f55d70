"""Brings back a launch that the worker has saved, so that it can be timed or profiled.

So a program runs only once, and the measuring code is the same as for a launch from Python.
"""

from bisect import bisect_right

import numpy as np

from ...ir.types import VOID
from ...measure.replay import Invocation
from ...runtime.arguments.binding import Bound, Passed, with_values
from ...runtime.arguments.memory import Array, Moves, may_hold_addresses
from ...runtime.heap import Heap, HeapImage
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration
from ...runtime.symbols import Symbols
from ..protocol import Recording


def replay(recording: Recording, kernel: Kernel) -> Invocation:
    """The launch, with all its memory to itself. `kernel` is the notebook's own of that name."""
    content = np.asarray(np.memmap(recording.path, np.uint8, "c"))
    base = content.ctypes.data
    stretches = [(saved.address, saved.size, base + saved.offset) for saved in recording.saved]
    assert recording.heap
    limit, heap_address, parts = recording.heap
    heap = Heap.of(HeapImage(limit, [content[offset:][:size] for offset, size in parts]))
    in_heap = [(heap_address, heap.size, heap.start)] if heap.is_open else []
    # A stored pointer has the address that host code knows, which is `distance` before the bytes.
    hidden, distance = recording.hidden
    on_device = [stretch for stretch in stretches + in_heap if 0 <= stretch[0] - hidden - distance < distance]
    moves = Moves(stretches + in_heap + [(start - distance, size, new) for start, size, new in on_device])
    heap.relocate(moves)

    def view(address: int, size: int) -> Array:
        return content[address - base :][:size]

    program, symbols = kernel.program, Symbols({})
    values = moves.of_arguments(program.signature, recording.values)
    for variable in program.variables():
        if variable.name in recording.variables:
            symbols.memory[variable] = view(moves(recording.variables[variable.name]), variable.content.size)
    memory = [
        Passed(parameter.name, view(address, size), getattr(parameter.type, "target", parameter.type), True)
        for parameter, address, size in with_values(program.signature, values)
        if size and 0 <= address - base < content.size
    ]

    # An allocation has the type of what leads to it. One that only stored pointers lead to has none.
    starts = [start for _, _, start in stretches]
    typed = memory + symbols.allocations()
    types = {bisect_right(starts, passed.array.ctypes.data) - 1: passed.target for passed in typed}
    for number, saved in enumerate(recording.saved):
        whole, target = view(starts[number], saved.size), types.get(number, VOID)
        if may_hold_addresses(target):
            moves.apply_within(whole)
        memory.append(Passed(saved.name, whole, target, saved.is_writable))

    launched = recording.launched
    shape = Configuration(launched.grid, launched.block, launched.shared_bytes, launched.no_alias)
    own = Kernel(kernel.name, program, symbols, kernel.options, kernel.device_text)
    return Invocation(own, shape, Bound(values, memory, no_alias=launched.no_alias, is_programs=True), heap)
