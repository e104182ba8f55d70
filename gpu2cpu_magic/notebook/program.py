"""Runs a cell's program, and gives its kernels back as it launched them."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

from IPython.core.magics.execution import TimeitResult
from IPython.display import display

from ..diagnostics import Diagnostic, KernelError, KernelWarning
from ..frontend import Unit
from ..observers.checker.kernels import module_of
from ..passes.pipeline import Options
from ..programs.build.building import Input, Settings, builder
from ..programs.executable import Executable
from ..programs.parent.endings import Ledger, ledger_for
from ..programs.parent.on_gpu import built_by_nvcc
from ..programs.parent.running import Relay, Worker, show
from ..programs.protocol import Recording
from ..runtime.kernel import Kernel
from ..runtime.module import Module
from ..runtime.shapes import Configuration
from .session import Session

TIMED_RUNS = 7  # As %timeit makes.


def warn(diagnostic: Diagnostic) -> None:
    warnings.warn(str(diagnostic), KernelWarning, stacklevel=1)


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr, flush=True)


@dataclass(frozen=True, slots=True)
class Built:
    executable: Executable
    modules: dict[str, Module]  # By the key of each .cu file.
    options: Options

    def kernel(self, key: str) -> Kernel:
        file, _, name = key.partition(":")
        return self.modules[file][name]


def build(
    files: Sequence[Input], first: Unit, settings: Settings, options: Options, needs_main: bool
) -> Built:
    """`first` is the first file's device code."""
    with builder(settings, warn) as tools:
        executable = tools.build(files, needs_main, first)
    return Built(executable, {key: module_of(unit, options) for key, unit in tools.units.items()}, options)


def run_program(session: Session, built: Built, is_timed: bool, bench: str | None, is_profiled: bool) -> None:
    """The next worker starts only afterwards, so that it does not disturb any timings."""
    try:
        with TemporaryDirectory(prefix="gpu2cpu-") if bench or is_profiled else nullcontext() as recordings:
            worker = _run_once(session, built, Relay(is_silent=is_timed), recordings)
            if recordings:
                _measure(built, list(worker.recordings.values()), bench, is_profiled)
        if is_timed:  # The first run has put the kernels' code in the cache.
            times = [_run_once(session, built, Relay(is_silent=True)).seconds for _ in range(TIMED_RUNS)]
            _print_times(times)
    finally:
        session.warm_up()
    for key, launch in worker.latest_launches.items():
        shape = Configuration(launch.grid, launch.block, launch.shared_bytes, launch.no_alias)
        built.kernel(key).remember_shape(shape)


def run_on_gpu(files: Sequence[Input], settings: Settings, target: str, is_timed: bool) -> None:
    times = []
    with built_by_nvcc(files, settings, target) as program:
        for _ in range(1 + TIMED_RUNS * is_timed):
            status, errors = program.run(["./program"], Relay(is_silent=is_timed))
            if errors := errors + Ledger(warn).verdict(max(status, 0)):
                raise KernelError(*errors)
            times.append(program.seconds)
    if is_timed:
        _print_times(times[1:])


def _print_times(times: list[float]) -> None:
    print(TimeitResult(1, len(times), min(times), max(times), times, 0, 3))


def _measure(built: Built, recordings: Sequence[Recording], bench: str | None, is_profiled: bool) -> None:
    from ..display.requests import compare, label_of, profile_of
    from ..measure.benchmarks import Benchmark
    from ..programs.worker.recording import replay

    def show_each(flag: str, measure: Callable[[Benchmark], object]) -> None:
        if not recordings:
            note(f"the program launched no kernel for {flag} to measure")
        for each in recordings:
            kernel = built.kernel(each.launched.kernel)
            if each.problem:
                note(f"{flag} leaves out {kernel.name}, as {each.problem}")
                continue
            launch = replay(each, kernel)
            try:
                display(measure(Benchmark(label_of(launch), launch)))
            except KernelError as error:
                note(f"{flag} leaves out {kernel.name}, as running it again gave an error:\n{error}")

    if bench:
        show_each(
            "--bench",
            lambda benchmark: compare(
                replace(benchmark, has_every_target=bench == "targets"), bench == "passes"
            ),
        )
    if is_profiled:
        show_each("--profile", profile_of)


def _run_once(session: Session, built: Built, relay: Relay, recordings: str | None = None) -> Worker:
    worker, ledger = session.take_worker(), ledger_for(built.options, warn)
    try:
        worker.load(built.executable, ["./program"], built.options, recordings)
        status = worker.watch(ledger, relay)
    except KeyboardInterrupt:
        for each in ledger.settle(has_failed=False):
            show(each)
        raise
    finally:
        worker.close()
    assert isinstance(status, int)
    if errors := ledger.verdict(status):
        raise KernelError(*errors)
    return worker
