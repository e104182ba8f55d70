"""Builds and runs a cell's program, and measures its kernels afterwards.

For `--bench` and `--profile`, the program's process saves the memory that each launch can reach to a file,
and the launch is replayed from that here. So the program runs only once, and its kernels are measured by the
same code as any other launch.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory

from IPython.core.magics.execution import TimeitResult
from IPython.display import display

from ..diagnostics import KernelError
from ..frontend import Unit
from ..observers.checker.kernels import module_of
from ..passes.options import Options
from ..programs.build.building import Input, Settings, builder
from ..programs.executable import Executable
from ..programs.parent.endings import Ledger, ledger_for
from ..programs.parent.on_gpu import built_by_nvcc
from ..programs.parent.running import Relay, WorkerProcess, show
from ..programs.protocol import Recording
from ..runtime.kernel import Kernel
from ..runtime.module import Module
from ..runtime.shapes import Configuration
from .session import Session
from .showing import note, warn

TIMED_RUNS = 7  # As %timeit makes.


@dataclass(frozen=True, slots=True)
class BuiltProgram:
    """A program's host code, linked, with the kernels of each of its files."""

    executable: Executable
    modules: dict[str, Module]  # By the key of each .cu file.
    options: Options

    def kernel(self, key: str) -> Kernel:
        file, _, name = key.partition(":")
        return self.modules[file][name]


def build(
    files: Sequence[Input], first: Unit, settings: Settings, options: Options, needs_main: bool
) -> BuiltProgram:
    """Compiles and links the files. `first` is the first one's device code, which has been read already."""
    with builder(settings, warn, is_checked=options.observer == "check") as tools:
        executable = tools.build(files, needs_main, first)
    modules = {key: module_of(unit, options) for key, unit in tools.units.items()}
    return BuiltProgram(executable, modules, options)


def run_program(
    session: Session, built: BuiltProgram, is_timed: bool, bench: str | None, is_profiled: bool
) -> None:
    """Runs the program on the CPU. Its kernels remember their latest shapes, for the explorer."""
    try:
        with TemporaryDirectory(prefix="gpu2cpu-") if bench or is_profiled else nullcontext() as recordings:
            worker = _run_once(session, built, Relay(is_silent=is_timed), recordings)
            if recordings:
                _measure(built, list(worker.recordings.values()), bench, is_profiled)
        if is_timed:  # The first run has put the kernels' code in the cache.
            times = [_run_once(session, built, Relay(is_silent=True)).seconds for _ in range(TIMED_RUNS)]
            _print_times(times)
    finally:
        session.warm_up()  # Only now, so that its start disturbs no timing.
    for key, launch in worker.latest_launches.items():
        shape = Configuration(
            launch.grid, launch.block, launch.shared_bytes, launch.no_alias, launch.samplers
        )
        built.kernel(key).remember_shape(shape)


def run_on_gpu(files: Sequence[Input], settings: Settings, target: str, is_timed: bool) -> None:
    """Builds the program with the real nvcc, and runs it. If it is timed, the first run does not count."""
    times = []
    with built_by_nvcc(files, settings, target) as program:
        for _ in range(1 + TIMED_RUNS if is_timed else 1):
            status, errors = program.run(["./program"], Relay(is_silent=is_timed))
            if errors := errors + Ledger(warn).verdict(max(status, 0)):
                raise KernelError(*errors)
            times.append(program.seconds)
    if is_timed:
        _print_times(times[1:])


def _print_times(times: list[float]) -> None:
    print(TimeitResult(1, len(times), min(times), max(times), times, 0, 3))


def _measure(
    built: BuiltProgram, recordings: Sequence[Recording], bench: str | None, is_profiled: bool
) -> None:
    from ..display.arguments import labelled
    from ..display.measuring import profile_of, speedups_of
    from ..measure.benchmarks import Benchmark
    from ..programs.parent.recorded import replay

    def show_each(flag: str, measure: Callable[[Benchmark], object]) -> None:
        if not recordings:
            note(f"the program launched no kernel for {flag} to measure")
        for recording in recordings:
            kernel = built.kernel(recording.launched.kernel)
            if recording.problem:
                note(f"{flag} leaves out {kernel.name}, as {recording.problem}")
                continue
            label, launch = labelled(replay(recording, kernel))
            try:
                display(measure(Benchmark(label, launch, has_every_target=bench == "targets")))
            except KernelError as error:
                note(f"{flag} leaves out {kernel.name}, as running it again gave an error:\n{error}")

    if bench:
        show_each("--bench", partial(speedups_of, has_each_pass=bench == "passes"))
    if is_profiled:
        show_each("--profile", profile_of)


def _run_once(
    session: Session, built: BuiltProgram, relay: Relay, recordings: str | None = None
) -> WorkerProcess:
    """Runs the program to its end, and returns the closed worker, which knows what was launched."""
    worker = session.take_worker()
    ledger = ledger_for(built.options, warn)
    try:
        worker.load(built.executable, ["./program"], built.options, recordings)
        status = worker.watch(ledger, relay)
    except KeyboardInterrupt:
        for finding in ledger.settle(has_failed=False):
            show(finding)
        raise
    finally:
        worker.close()
    assert isinstance(status, int)
    if errors := ledger.verdict(status):
        raise KernelError(*errors)
    return worker
