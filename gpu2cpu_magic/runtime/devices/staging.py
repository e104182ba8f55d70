"""Launches a kernel on a device: builds it once, and decides which memory goes there and which returns."""

from collections.abc import Callable
from threading import Lock

from ...forks import compiling
from ..arguments.binding import Bound, Passed, with_values
from ..arguments.memory import bytes_at, merge_overlapping
from ..arguments.tensors import mark_changed
from ..cpu.executor import Outcome
from ..kernel import Kernel
from ..shapes import Configuration
from .device import BuiltKernel, Device, Staging

_turn = Lock()  # Launches take turns, as on the CPU.


def _stage(kernel: Kernel, built: BuiltKernel, bound: Bound, moved: Callable[[int], int]) -> Staging:
    """All that the kernel can reach goes to the device, and all that it may have written comes back."""
    signature = kernel.program.signature
    addresses = {variable: moved(kernel.symbols.address(variable)) for variable in built.variables}
    variables = []
    for variable, address in addresses.items():
        content = bytes_at(address, variable.content.size)
        variables.append(Passed(variable.name, content, variable.content, variable.space == "device"))
    memory = [passed for passed in bound.memory + variables if passed.array.nbytes]
    # A variable does not join a neighbour that it merely touches, as a GPU has its own place for each.
    edges = {at + offset for variable, at in addresses.items() for offset in (0, variable.content.size)}
    stretches = merge_overlapping(memory, lambda stretch, _: stretch.end not in edges)

    outputs = [passed for passed in memory if passed.is_writable]
    if not (built.writes_anywhere or bound.is_programs):
        written = {signature[at].name for at in built.written} | {variable.name for variable in variables}
        outputs = [passed for passed in outputs if passed.name in written]
    arguments = list(with_values(signature, bound.values))
    contents = [stretch.content() for stretch in stretches]
    read_only = [passed for passed in bound.memory if passed.array.nbytes and not passed.is_writable]
    return Staging(arguments, addresses, memory, contents, outputs, read_only)


def built_for(kernel: Kernel, device: Device) -> BuiltKernel:
    if device not in kernel.device_builds:
        with compiling:
            kernel.device_builds[device] = device.build(kernel)
    built: BuiltKernel = kernel.device_builds[device]
    return built


def run_on(
    device: Device, kernel: Kernel, shape: Configuration, bound: Bound, moved: Callable[[int], int] = int
) -> Outcome:
    """Runs one launch. For a replay, `moved` leads from the module's variables to their copies."""
    built = built_for(kernel, device)
    mark_changed(bound.changed)
    with _turn:
        outcome = built.run(shape, _stage(kernel, built, bound, moved))
    outcome.kernel = kernel.name
    return outcome
