import ctypes
import re

import numpy as np
import pytest
from offloading.cases import cases
from offloading.random_nests import RandomNest
from offloading.sequential_c import DEVICES, HERE, call_gcc, kernels_of, marks_in, offloaded

LOOPS, CONSTRUCTS = ((HERE / name).read_text() for name in ("loops.c", "constructs.c"))
NAMES = re.findall(r"^TEST\((\w+)\)", CONSTRUCTS, re.M)
# Between them, these have each way for data to reach a device and come back.
ON_DEVICES = ("last_value", "swapped_until_settled", "own_memory", "into_the_middle", "globals", "flags")
NEVER_LAUNCHED = ("rows_that_run_over", "two_names_for_an_array", "histogram", "running_total")


@pytest.mark.parametrize("name", ["loops.c", "constructs.c", "verdicts.c"])
def test_every_marked_verdict(name):
    source = (HERE / name).read_text()
    verdicts = {loop.line: loop.parallel for loop in offloaded(source).loops}
    assert {line: verdicts[line] for line in marks_in(source)} == marks_in(source)


@pytest.mark.parametrize("target", ["cpu", *DEVICES])
def test_the_loops_give_the_results_of_gcc(target):
    library, launched = offloaded(LOOPS, target), set()
    for (name, ours), (_, theirs) in zip(cases(), cases(), strict=True):
        library[name](*ours)
        call_gcc(LOOPS, name, theirs)
        launched.update(kernels_of(library[name]))
        rounding = {"sum_min_max": 1e-12, "radial_smooth": 1e-5}.get(name, 0)  # Of a sum, and of expf.
        for result, expected in zip(ours, theirs, strict=True):
            assert np.allclose(result, expected, rtol=rounding, atol=0), name
    assert launched == {line for line, is_parallel in marks_in(LOOPS).items() if is_parallel}
    assert not kernels_of(library.saxpy), "the last case's arrays overlap"


def construct_arguments(n):
    rng, size = np.random.default_rng(1), 37 * 37 * 4
    return n, *rng.integers(0, 9, (2, size)).astype(float), rng.integers(0, 37, size, np.int32)


def check_construct(name, target):
    function = offloaded(CONSTRUCTS, target)[name]
    for n in (0, 37):
        ours, theirs = construct_arguments(n), construct_arguments(n)
        assert function(*ours) == call_gcc(CONSTRUCTS, name, theirs, ctypes.c_double)
        for result, expected in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(result, expected)
    return kernels_of(function)


@pytest.mark.parametrize("name", NAMES)
def test_a_construct_on_the_cpu(name):
    assert bool(check_construct(name, "cpu")) == (name not in NEVER_LAUNCHED)


@pytest.mark.parametrize("target", DEVICES)
@pytest.mark.parametrize("name", ON_DEVICES)
def test_a_construct_on_a_device(name, target):
    assert check_construct(name, target)


@pytest.mark.parametrize("name", ["own_memory", "search_then_spread"])
def test_a_construct_run_sequentially(name):
    assert not check_construct(name, "sequential")


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 40), marks=pytest.mark.thorough)])
def test_random_nests_agree_with_their_sequential_run(seeds):
    nests = list(map(RandomNest, seeds))
    source, launches = "".join(nest.source for nest in nests), 0
    for nest in nests:
        function = offloaded(source)[nest.name]
        for ours, theirs in zip(nest.calls(), nest.calls(), strict=True):
            assert function(*ours) == call_gcc(source, nest.name, theirs, ctypes.c_uint), nest.source
            assert all(map(np.array_equal, ours, theirs)), nest.source
            launches += bool(kernels_of(function))
    assert len(nests) / 2 < launches < 3 * len(nests), "there must be both kinds"
