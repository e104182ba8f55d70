"""Times or profiles a `Benchmark`, and returns a result that can show itself.

`benchmark()`, `profile()`, their magics, and a program's `--bench` and `--profile` all end here.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from ..measure.benchmarks import Benchmark, time_benchmark, time_sweep
from ..measure.replay import Invocation
from .profile.report import Profile
from .speedups.progress import progress_bar
from .speedups.table import Speedups

MOST_SWEPT_VALUES = 200


def speedups_of(benchmark: Benchmark, has_each_pass: bool) -> Speedups:
    with progress_bar() as progress:
        rows = time_benchmark(benchmark, has_each_pass, progress)
    return Speedups(benchmark.label, rows, has_each_pass=has_each_pass)


def sweep_over(
    name: str, given: Any, benchmark_for: Callable[[Any], Benchmark], has_each_pass: bool
) -> Speedups:
    """Times the benchmark for each of the `given` values of the variable `name`."""
    if has_each_pass:
        raise ValueError("a sweep cannot also add the passes one at a time; ask for one or the other")
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(islice(given, MOST_SWEPT_VALUES + 1)) if is_list else []  # It may never end.
    if not 1 <= len(values) <= MOST_SWEPT_VALUES:
        wanted = f"a list of 1 to {MOST_SWEPT_VALUES} values of {name}"
        raise ValueError(f"a sweep takes {wanted}, not {given!r:.60}")
    with progress_bar() as progress:
        rows = time_sweep(benchmark_for, name, values, progress)
    return Speedups(f"{rows[1].label}, as {name} varies", rows, name)


def profile_of(benchmark: Benchmark) -> Profile:
    launches = [(label, rival) for label, rival in benchmark.rivals if isinstance(rival, Invocation)]
    if len(launches) < len(benchmark.rivals):
        raise TypeError("a profile can be compared only with another launch, as Python has no warps")
    return Profile(benchmark.label, benchmark.launch, launches)
