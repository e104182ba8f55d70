"""Reads the arguments of `benchmark()` and `profile()` into a `Benchmark`, or says what is wrong with them.

A *rival* is what the launch is compared with: another launch, or a Python function. A *whole launch* is the
tuple `(kernel[grid, block], *arguments)`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ..measure.benchmarks import Benchmark, Rival
from ..measure.candidates import Python
from ..measure.replay import Invocation
from ..runtime.kernel import Kernel, Launch
from ..wording import shape_text


def labelled(launch: Invocation, has_shape: bool = True) -> tuple[str, Invocation]:
    """The launch with its label, such as `saxpy[4, 256]`. A sweep leaves out the shape, which may vary."""
    shape = f"[{shape_text(launch.shape.grid)}, {shape_text(launch.shape.block)}]" if has_shape else ""
    return launch.kernel.name + shape, launch


def read_launch(function: str, launch: Any, arguments: Sequence[Any], vs: Any, targets: bool) -> Benchmark:
    """The benchmark that `function(launch, *arguments, vs=vs, targets=targets)` asks for."""
    if not isinstance(launch, Launch):
        how = f"write {function}(kernel[grid, block], *arguments)"
        raise TypeError(f"launch must be a kernel with its shape, not {type(launch).__name__}; {how}")
    return _benchmark(launch, arguments, _listed_rivals(vs), targets, has_shapes=True)


def read_sweep(
    launches_for: Any, arguments: Sequence[Any], vs: Any, sweep: Any, targets: bool
) -> tuple[str, Any, Callable[[Any], Benchmark]]:
    """The swept variable's name, its values, and a function that gives the benchmark for one of them."""
    if not isinstance(sweep, Mapping) or len(sweep) != 1:
        raise TypeError(f'sweep must name one variable, as in {{"n": [256, 1024]}}, not {sweep!r:.60}')
    ((name, values),) = sweep.items()
    wanted = f"a function of {name} that returns (kernel[grid, block], *arguments), or a list of those"
    if not callable(launches_for) or isinstance(launches_for, Launch | Kernel) or arguments:
        raise TypeError(f"with a sweep, give only {wanted}")

    def benchmark_for(value: Any) -> Benchmark:
        returned = launches_for(value)
        launches = returned if isinstance(returned, list) else [returned]
        if not launches or not all(map(_is_whole_launch, launches)):
            raise TypeError(f"a sweep needs {wanted}, but this one returned {returned!r:.60}")
        rivals = _listed_rivals(launches[1:]) + _listed_rivals(vs)
        return _benchmark(launches[0][0], launches[0][1:], rivals, targets, has_shapes=False)

    return str(name), values, benchmark_for


def read_rival(label: str, given: Any, arguments: Sequence[Any], has_shape: bool) -> Rival:
    """One rival. It gets the launch's `arguments`, unless it has its own or takes none."""
    if isinstance(given, Launch):
        given = (given,)
    if _is_whole_launch(given):
        launch, *own_arguments = given
        if own_arguments or not launch.kernel.program.signature:
            arguments = own_arguments
        usual_label, invocation = labelled(Invocation.of(launch, arguments), has_shape)
        return label or usual_label, invocation
    if not callable(given) or isinstance(given, Kernel):
        wanted = "kernel[grid, block], (kernel[grid, block], *arguments) or a function"
        raise TypeError(f"each of vs must be {wanted}, not {type(given).__name__}")
    name = label or getattr(given, "__name__", "Python").replace("<lambda>", "Python")
    if _takes(given, arguments):
        return name, Python(partial(given, *arguments))
    if _takes(given, ()):
        return name, Python(given)
    wanted = f"the launch's {len(arguments)} arguments, or none"
    raise TypeError(f"a function in vs must take {wanted}, but {name} takes {inspect.signature(given)}")


def _benchmark(
    launch: Launch, arguments: Sequence[Any], rivals: list[tuple[str, Any]], targets: bool, has_shapes: bool
) -> Benchmark:
    title, first = labelled(Invocation.of(launch, arguments), has_shapes)
    return Benchmark(title, first, [read_rival(*rival, arguments, has_shapes) for rival in rivals], targets)


def _listed_rivals(vs: Any) -> list[tuple[str, Any]]:
    """The rivals in `vs`, which is None, one, a list or a dict. Each has its label, or "" for none."""
    if isinstance(vs, Mapping):
        return [(str(label), rival) for label, rival in vs.items()]
    if isinstance(vs, list | tuple) and not _is_whole_launch(vs):
        return [("", rival) for rival in vs]
    return [] if vs is None else [("", vs)]


def _is_whole_launch(given: Any) -> bool:
    """Whether this is `(kernel[grid, block], *arguments)`, and not a tuple of several rivals."""
    if not isinstance(given, tuple) or not given or not isinstance(given[0], Launch):
        return False
    return not any(callable(argument) or _is_whole_launch(argument) for argument in given[1:])


def _takes(function: Callable[..., Any], arguments: Sequence[Any]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # A function that is written in C may have no signature.
        pass
    return True
