"""What a benchmark sets side by side: for one launch, or for each value of a sweep."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ..diagnostics import KernelWarning, Reported
from ..runtime.devices.device import Device
from ..runtime.devices.targets import device_named, present
from ..runtime.numba_target import NUMBA
from .candidates import Python, Testbed, python_contender
from .replay import Invocation, Result
from .timing import Contender, Progress, Timing, race, share
from .variants import EACH_PASS, PLAIN, SPREAD, STAGES, Ladder, as_launched, climb, through_numba

Rival = tuple[str, Invocation | Python]  # With its label.


@dataclass(frozen=True, slots=True)
class Benchmark:
    """A launch, and what to time beside it."""

    label: str
    launch: Invocation
    rivals: Sequence[Rival] = ()
    has_every_target: bool = False


def time_benchmark(benchmark: Benchmark, has_each_pass: bool, progress: Progress) -> list[Timing]:
    """A row for each stage of the launch's optimisation, for each rival and for each device."""
    ladder = EACH_PASS if has_each_pass else STAGES
    if not has_each_pass and any(isinstance(rival, Invocation) for _, rival in benchmark.rivals):
        ladder = PLAIN  # Beside other kernels, the stages would only be in the way.
    contenders, _ = _line_up(benchmark, ladder, share(progress, 0, 0.6))
    return race(contenders, share(progress, 0.6, 1))


def time_sweep(
    benchmark_for: Callable[[Any], Benchmark], name: str, values: Sequence[Any], progress: Progress
) -> list[Timing]:
    """The rows of a benchmark for each of the values of a variable.

    A launch that has the first one's very arguments, as when only its shape varies, must agree with it.
    """
    rows: list[Timing] = []
    first: tuple[Invocation, list[Result]] | None = None
    for place, value in enumerate(values):
        part = share(progress, place / len(values), (place + 1) / len(values), f"{name} = {value}: ")
        benchmark = benchmark_for(value)
        wanted = first[1] if first and first[0].bound.values == benchmark.launch.bound.values else None
        contenders, results = _line_up(benchmark, PLAIN, share(part, 0, 0.5), wanted)
        first = first or (benchmark.launch, results)
        rows += [replace(row, value=value) for row in race(contenders, share(part, 0.5, 1), len(values))]
    return rows


def _line_up(
    benchmark: Benchmark, ladder: Ladder, progress: Progress, wanted: Sequence[Result] | None = None
) -> tuple[list[Contender], list[Result]]:
    """Warms up all the contenders. Returns them, and the launch's results, which should be `wanted`."""
    launch = benchmark.launch
    has_numba = benchmark.has_every_target or launch.kernel.is_through_numba
    if launch.kernel.is_through_numba:  # The stages are those of our own compiler.
        launch = replace(launch, kernel=launch.kernel.without(launch.kernel.options.disabled))
    variants = climb(launch, ladder, share(progress, 0, 0.6))
    whole = as_launched(launch, benchmark.label)
    if ladder is PLAIN:
        variants.append(whole)
    elif whole.cores > 1:
        variants.append(whole._replace(label=f"{SPREAD} {whole.cores} cores"))

    progress(0.6, f"running {benchmark.label}")
    testbed = Testbed(launch, variants, is_silent=launch.bound.is_programs)
    found: list[Contender] = []
    refusals: list[str] = []

    def announce(label: str) -> None:
        progress(
            0.6 + 0.4 * len(found) / (len(variants) + has_numba + len(benchmark.rivals)),
            f"warming up {label}",
        )

    @contextmanager
    def left_out_if_refused(target: str) -> Iterator[None]:
        try:
            yield
        except Reported as error:
            refusals.append(f"the benchmark leaves out {target}:\n{error}")

    for variant in variants:
        announce(variant.label)
        if found:
            found.append(testbed.contender(variant, "kernel", wanted))
        else:
            found.append(testbed.contender(variant, "baseline"))
    if has_numba:
        announce("Numba")
        with left_out_if_refused("Numba"):
            found.append(testbed.contender(through_numba(launch), "numba"))
    for label, rival in benchmark.rivals:
        announce(label)
        if isinstance(rival, Python):
            found.append(python_contender(label, rival, launch, testbed.results))
        elif rival.kernel.target not in ("cpu", NUMBA):
            device = device_named(rival.kernel.target)
            found += Testbed(rival, []).on_device(f"{label} on the {device.name}", device, testbed.results)
        else:
            variant = as_launched(rival, f"{label} through Numba" if rival.kernel.is_through_numba else label)
            found.append(Testbed(rival, []).contender(variant, "other kernel", testbed.results))
    for device in _devices_for(benchmark):
        progress(1, f"warming up the {device.name}")
        with left_out_if_refused(f"the {device.name}"):
            found += testbed.on_device(device.name, device, testbed.results)
    if refusals:
        warnings.warn("\n".join(refusals), KernelWarning, stacklevel=1)
    return found, testbed.results


def _devices_for(benchmark: Benchmark) -> list[Device]:
    """The first GPU and the kernel's own target, or else every device.

    OpenCL takes seconds to compile, and is often only the CPU again, so it waits to be asked for.
    """
    target = benchmark.launch.kernel.target
    own = [device_named(target)] if target not in ("cpu", NUMBA) else []
    if benchmark.has_every_target:
        return list(present("gpu", "opencl").values())
    return list(dict.fromkeys([*islice(present("gpu").values(), 1), *own]))
