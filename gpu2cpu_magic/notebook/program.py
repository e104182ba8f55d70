"""Runs a cell's program, and gives its kernels back as it launched them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from IPython.core.magics.execution import TimeitResult

from ..diagnostics import Diagnostic, KernelError, KernelWarning
from ..frontend import Unit
from ..passes.pipeline import Options
from ..programs.building import Input, Settings, builder
from ..programs.endings import Ledger
from ..programs.executable import Executable
from ..programs.running import Relay, Worker, show
from ..runtime.module import Module
from ..runtime.shapes import Configuration
from .session import Session

TIMED_RUNS = 7  # As %timeit makes.


def warn(diagnostic: Diagnostic) -> None:
    warnings.warn(str(diagnostic), KernelWarning, stacklevel=1)


@dataclass(frozen=True, slots=True)
class Built:
    executable: Executable
    modules: dict[str, Module]  # By the key of each .cu file.
    options: Options


def build(
    files: Sequence[Input], first: Unit, settings: Settings, options: Options, needs_main: bool
) -> Built:
    """`first` is the first file's device code."""
    with builder(settings, warn) as tools:
        executable = tools.build(files, needs_main, first)
    return Built(executable, {key: Module(unit, options) for key, unit in tools.units.items()}, options)


def run_program(session: Session, built: Built, is_timed: bool) -> None:
    """The next worker starts only afterwards, so that it does not disturb the program's own timings."""
    try:
        worker = _run_once(session, built, Relay(is_silent=is_timed))
        if is_timed:  # The first run has put the kernels' code in the cache.
            times = [_run_once(session, built, Relay(is_silent=True)).seconds for _ in range(TIMED_RUNS)]
            print(TimeitResult(1, TIMED_RUNS, min(times), max(times), times, 0, 3))
    finally:
        session.warm_up()
    for key, launch in worker.latest_launches.items():
        file, _, name = key.partition(":")
        built.modules[file][name]._latest = Configuration(
            launch.grid, launch.block, launch.shared_bytes, launch.is_apart
        )


def _run_once(session: Session, built: Built, relay: Relay) -> Worker:
    worker, ledger = session.take_worker(), Ledger(warn)
    try:
        worker.load(built.executable, ["./program"], built.options)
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
