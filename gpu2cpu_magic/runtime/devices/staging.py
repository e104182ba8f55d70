"""Which memory goes to a device for a launch, and which comes back."""

from bisect import bisect_right
from collections.abc import Callable
from threading import Lock

from ...forks import compiling
from ..arguments.binding import Bound, Passed, with_values
from ..arguments.memory import bytes_at, merge_overlapping
from ..arguments.tensors import mark_changed
from ..cpu.executor import Outcome
from ..kernel import Kernel
from ..shapes import Configuration
from .device import Built, Device

_turn = Lock()  # Launches take turns, as on the CPU.


class Staging:
    """Arrays that overlap share one *stretch*, and so one allocation on the device.

    `moved` leads from the module's variables to their copies, for a launch that is rehearsed.
    """

    def __init__(self, kernel: Kernel, built: Built, bound: Bound, moved: Callable[[int], int]) -> None:
        signature = kernel.program.signature
        self.arguments = list(with_values(signature, bound.values))
        self.variables = {each: moved(kernel.symbols.address(each)) for each in built.variables}
        own = [
            Passed(each.name, bytes_at(at, each.content.size), each.content, each.space == "device")
            for each, at in self.variables.items()
        ]
        self.memory = [each for each in bound.memory + own if each.array.nbytes]
        # A variable does not join a neighbour that it merely touches, as a GPU has its own place for each.
        edges = {passed.array.ctypes.data + offset for passed in own for offset in (0, passed.array.nbytes)}
        stretches = merge_overlapping(self.memory, lambda stretch, _: stretch.end not in edges)
        self.stretches = [stretch.content() for stretch in stretches]
        self._starts = [each.ctypes.data for each in self.stretches]

        written = {signature[at].name for at in built.written} | {each.name for each in own}
        may_be_any = built.writes_anywhere or bound.is_programs
        self.outputs = [
            each for each in self.memory if each.is_writable and (may_be_any or each.name in written)
        ]
        self.read_only = [passed for passed in bound.memory if passed.array.nbytes and not passed.is_writable]

    def find(self, address: int) -> tuple[int, int]:
        """Which stretch it is in, and how far in."""
        place = bisect_right(self._starts, address) - 1
        return place, address - self._starts[place]


def built_for(kernel: Kernel, device: Device) -> Built:
    if device not in kernel.device_builds:
        with compiling:
            kernel.device_builds[device] = device.build(kernel)
    built: Built = kernel.device_builds[device]
    return built


def run_on(
    device: Device, kernel: Kernel, shape: Configuration, bound: Bound, moved: Callable[[int], int] = int
) -> Outcome:
    built = built_for(kernel, device)
    mark_changed(bound.changed)
    with _turn:
        outcome = built.run(shape, Staging(kernel, built, bound, moved))
    outcome.kernel = kernel.name
    return outcome
