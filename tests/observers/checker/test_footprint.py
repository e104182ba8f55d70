"""The ranges of global memory that a checked launch has touched."""

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic.observers.checker.launch import Checker
from gpu2cpu_magic.runtime.cpu.executor import execute

SOURCE = """__global__ void k(const int *at, const char *bytes, short *out, int *count, int n) {
    __shared__ char kept[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    kept[threadIdx.x] = bytes[at[i]];
    out[at[i]] = kept[threadIdx.x];
    atomicAdd(&count[1], 1);
}"""
LENGTH = 20_000


@pytest.fixture(scope="module")
def kernel():
    return gpu2cpu_magic.compile(SOURCE, check=True).k


def within(ranges, array):
    """The ranges that start in the array, as offsets in elements, each with its line."""
    base, size = array.ctypes.data, array.itemsize
    return [
        ((start - base) / size, (end - base) / size, span.line)
        for start, end, span in ranges
        if base <= start < base + array.nbytes
    ]


def runs_of(places, line):
    runs = np.split(np.sort(places), np.flatnonzero(np.diff(np.sort(places)) > 1) + 1)
    return [(run[0], run[-1] + 1, line) for run in runs]


@pytest.mark.parametrize("n", [1, 700, LENGTH - 9, LENGTH])
def test_ranges_are_exact_sorted_and_merged(kernel, n):
    at = np.random.default_rng(n).permutation(LENGTH).astype(np.int32)
    bytes, out, count = np.zeros(LENGTH, np.int8), np.zeros(LENGTH, np.int16), np.zeros(3, np.int32)
    plan, bound = kernel[-(-n // 256), 256].bind((at, bytes, out, count, n))
    checker = Checker(plan.compiled.manifest, plan.shape, keeps_footprint=True)
    execute(plan, bound, observation=checker)

    footprint = checker.footprint()
    assert within(footprint.reads, at) == [(0, n, 5)]
    assert within(footprint.reads, bytes) == runs_of(at[:n], 5)
    assert within(footprint.writes, out) == runs_of(at[:n], 6)
    assert within(footprint.atomics, count) == [(1, 2, 7)]
    assert len(footprint.reads) - 1 == len(footprint.writes) == len(runs_of(at[:n], 6))
