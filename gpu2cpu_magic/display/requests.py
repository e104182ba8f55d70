"""From what `benchmark()`, `profile()` and the magics are given, to their results."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from ..measure.benchmarks import Benchmark, Rival, time_benchmark, time_sweep
from ..measure.candidates import Python
from ..measure.replay import Invocation
from ..runtime.kernel import Kernel, Launch
from ..wording import shape_text
from .profile.report import Profile
from .speedups.progress import progress_bar
from .speedups.table import Speedups

MOST_SWEPT_VALUES = 200


def label_of(launch: Invocation, has_shape: bool = True) -> str:
    shape = f"[{shape_text(launch.shape.grid)}, {shape_text(launch.shape.block)}]"
    return launch.kernel.name + shape * has_shape


def compare(benchmark: Benchmark, has_each_pass: bool = False) -> Speedups:
    with progress_bar() as progress:
        rows = time_benchmark(benchmark, has_each_pass, progress)
    return Speedups(benchmark.label, rows, has_each_pass=has_each_pass)


def sweep_over(
    name: str, given: Any, benchmark_for: Callable[[Any], Benchmark], has_each_pass: bool
) -> Speedups:
    if has_each_pass:
        raise ValueError("a sweep cannot also add the passes one at a time; ask for one or the other")
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(islice(given, MOST_SWEPT_VALUES + 1)) if is_list else []
    if not 1 <= len(values) <= MOST_SWEPT_VALUES:
        raise ValueError(
            f"a sweep takes a list of 1 to {MOST_SWEPT_VALUES} values of {name}, not {given!r:.60}"
        )
    with progress_bar() as progress:
        rows = time_sweep(benchmark_for, name, values, progress)
    return Speedups(f"{rows[1].label}, as {name} varies", rows, name)


def profile_of(benchmark: Benchmark) -> Profile:
    launches = [(label, each) for label, each in benchmark.rivals if isinstance(each, Invocation)]
    if len(launches) < len(benchmark.rivals):
        raise TypeError("a profile can be compared only with another launch, as Python has no warps")
    return Profile(benchmark.label, benchmark.launch, launches)


def profile_from_python(launch: Any, arguments: Sequence[Any], vs: Any) -> Profile:
    _check_launch(launch, "profile")
    return profile_of(_benchmark(launch, arguments, _labelled(vs), has_shapes=True))


def _check_launch(launch: Any, function: str) -> None:
    if not isinstance(launch, Launch):
        how = f"write {function}(kernel[grid, block], *arguments)"
        raise TypeError(f"launch must be a kernel with its shape, not {type(launch).__name__}; {how}")


def benchmark_from_python(
    launch: Any, arguments: Sequence[Any], vs: Any, has_each_pass: bool, has_every_target: bool, sweep: Any
) -> Speedups:
    if sweep is None:
        _check_launch(launch, "benchmark")
        benchmark = _benchmark(launch, arguments, _labelled(vs), has_shapes=True)
        return compare(replace(benchmark, has_every_target=has_every_target), has_each_pass)

    if not isinstance(sweep, Mapping) or len(sweep) != 1:
        raise TypeError(f'sweep must name one variable, as in {{"n": [256, 1024]}}, not {sweep!r:.60}')
    ((name, values),) = sweep.items()
    wanted = f"a function of {name} that returns (kernel[grid, block], *arguments), or a list of those"
    if not callable(launch) or isinstance(launch, Launch | Kernel) or arguments:
        raise TypeError(f"with a sweep, give only {wanted}")

    def benchmark_for(value: Any) -> Benchmark:
        made = launch(value)
        launches = made if isinstance(made, list) else [made]
        if not launches or not all(map(_is_whole_launch, launches)):
            raise TypeError(f"a sweep needs {wanted}, but this one returned {made!r:.60}")
        first, *others = launches
        benchmark = _benchmark(first[0], first[1:], _labelled(others) + _labelled(vs), has_shapes=False)
        return replace(benchmark, has_every_target=has_every_target)

    return sweep_over(str(name), values, benchmark_for, has_each_pass)


def _is_whole_launch(given: Any) -> bool:
    """`(kernel[grid, block], *arguments)`, and not a tuple of rivals."""
    if not isinstance(given, tuple) or not given or not isinstance(given[0], Launch):
        return False
    return not any(callable(each) or _is_whole_launch(each) for each in given[1:])


def _labelled(vs: Any) -> list[tuple[str, Any]]:
    if isinstance(vs, Mapping):
        return [(str(label), each) for label, each in vs.items()]
    is_several = isinstance(vs, list | tuple) and not _is_whole_launch(vs)
    return [("", each) for each in (vs if is_several else [vs] * (vs is not None))]


def _benchmark(
    launch: Launch, arguments: Sequence[Any], given: Sequence[tuple[str, Any]], has_shapes: bool
) -> Benchmark:
    first = Invocation.of(launch, arguments)
    return Benchmark(
        label_of(first, has_shapes), first, [rival_from(*each, arguments, has_shapes) for each in given]
    )


def rival_from(label: str, given: Any, arguments: Sequence[Any], has_shape: bool) -> Rival:
    """`arguments` are the launch's, which the rival gets unless it has its own, or takes none."""
    if isinstance(given, Launch) or _is_whole_launch(given):
        other, *own = (given,) if isinstance(given, Launch) else given
        invocation = Invocation.of(other, own or (arguments if other.kernel.program.signature else ()))
        return label or label_of(invocation, has_shape), invocation
    if not callable(given) or isinstance(given, Kernel):
        wanted = "kernel[grid, block], (kernel[grid, block], *arguments) or a function"
        raise TypeError(f"each of vs must be {wanted}, not {type(given).__name__}")
    name = label or getattr(given, "__name__", "Python").replace("<lambda>", "Python")
    if not _takes(given, arguments) and not _takes(given, ()):
        wanted = f"the launch's {len(arguments)} arguments, or none"
        raise TypeError(f"a function in vs must take {wanted}, but {name} takes {inspect.signature(given)}")
    return name, Python(partial(given, *arguments) if _takes(given, arguments) else given)


def _takes(function: Callable[..., Any], arguments: Sequence[Any]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # One that is written in C may not say.
        pass
    return True
