"""From a target's name to its device."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from ...diagnostics import KernelWarning
from ..cores import device_name
from ..numba_target import NUMBA
from .device import Absent, Device, Unavailable

TARGET = re.compile(r"cpu|numba|auto|(gpu|opencl)(:[0-9]{1,3})?")
TARGETS = "cpu, gpu, opencl, auto, numba or one such as opencl:1"
HOW_TO_LIST = "gpu2cpu_magic.devices() lists the targets here, and so does `gpu2cpu devices`"


@cache
def _devices(kind: str) -> list[Device]:
    if kind == "gpu":
        from .driver import cards
        from .gpu import Gpu

        return list(map(Gpu, cards()))
    from .opencl import opencl_devices

    return list(opencl_devices())


def hardware_named(target: str) -> Device:
    """The device of a settled target, whatever software is installed. `cpu` and `numba` have none."""
    if target in ("cpu", NUMBA):
        raise ValueError(f"the target {target} is not a device")
    kind, _, number = target.partition(":")
    found = _devices(kind)
    if int(number or 0) >= len(found):
        raise Absent.because(f"there is no {target}", HOW_TO_LIST)
    return found[int(number or 0)]


@cache
def device_named(target: str) -> Device:
    """The device of a settled target, with the software that launches from Python need."""
    device = hardware_named(target)
    device.check_software()
    return device


def settled(target: str, needs_cpu: str = "", prepare: Callable[[str], object] = device_named) -> str:
    """The target with `auto` decided. `needs_cpu` names a feature in use that only the CPU has.

    `prepare` raises Unavailable if the work cannot be done on the target that it is given.
    """
    if not isinstance(target, str) or not TARGET.fullmatch(target):
        raise ValueError(f"the target must be {TARGETS}, not {target!r}")
    if needs_cpu and target == NUMBA:
        raise ValueError(f"{needs_cpu} needs our own compiler, so use the target cpu and not numba")
    if needs_cpu and target not in ("cpu", "auto"):
        raise ValueError(f"{needs_cpu} runs on the CPU, so it does not go with the target {target}")
    if target != "auto":
        return target
    if needs_cpu:
        return "cpu"
    try:
        prepare("gpu")
    except Absent:
        return "cpu"
    except Unavailable as problem:
        return _passing_over_gpu(problem)
    return "gpu"


def _passing_over_gpu(problem: Unavailable) -> str:
    """Warns that `auto` has found a GPU that it cannot use, and chooses the CPU."""
    (why,) = problem.diagnostics
    message = "; ".join([f"warning: this runs on the CPU and not on the GPU, as {why.message}", *why.notes])
    warnings.warn(f"{message} [target]", KernelWarning, stacklevel=1)
    return "cpu"


def _targets_of(*kinds: str) -> list[str]:
    targets = []
    for kind in kinds:
        with suppress(Unavailable):
            targets += [f"{kind}:{number}" for number in range(len(_devices(kind)))]
    return targets


def present(*kinds: str) -> dict[str, Device]:
    """The devices of these kinds that Python can launch kernels on."""
    found = {}
    for target in _targets_of(*kinds):
        with suppress(Unavailable):
            found[target] = device_named(target)
    return found


def name_of(target: str) -> str:
    if target == NUMBA:
        return f"{device_name()}, through Numba"
    return device_name() if target == "cpu" else hardware_named(target).name


def listed() -> dict[str, str]:
    """Each target here, with the name of its device."""
    return {target: name_of(target) for target in ("cpu", NUMBA, *_targets_of("gpu", "opencl"))}
