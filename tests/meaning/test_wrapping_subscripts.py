"""A 32-bit subscript that wraps around between two lanes leaps gigabytes, and not to the next element."""

import mmap
import warnings

import numpy as np
import pytest
from support import assert_same, compiled, interpret, on_engine

from gpu2cpu_magic import KernelError

COPY = "for (int j = t; j < 512; j += blockDim.x) s[j] = j; __syncthreads();"

# In each, `p` is in the middle of its array, and the unsigned `n - t` goes below 0 in the last lanes.
BODIES = {
    "load": "y[t] = p[n - t];",
    "store": "p[n - t] = t + 1;",
    "masked store": "if (t != 5) p[n - t] = t + 1;",
    "strided": "y[t] = p[2 * n - 2 * t];",
    "neighbours": "y[t] = p[n - t] + p[n - t + 1];",
    "guards before a loop": "int a = 0; for (int j = 0; j < 30; j++) a += p[n + 29 - t - j]; y[t] = a;",
    "shared": f"__shared__ unsigned s[512]; {COPY} y[t] = (s + 200)[n - t];",
    "masked shared": f"__shared__ unsigned s[512]; {COPY} if (t > 0) y[t] = (s + 200)[n - t];",
}


def source_of(body):
    head = "__global__ void k(unsigned *x, unsigned *y, unsigned n)"
    return f"{head} {{ unsigned t = threadIdx.x, *p = x + 400; {body} }}"


def complains(launch, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            launch(*arguments)
        except KernelError:
            return True
    return bool(caught)


@pytest.mark.parametrize("name", BODIES)
def test_a_subscript_that_goes_below_zero_is_outside_its_array(name, engine):
    source = source_of(BODIES[name])
    launch = on_engine(source, engine)[1, 256]
    for n in 250, 255:
        ours, expected = ([np.arange(1024, dtype=np.uint32), np.zeros(256, np.uint32), n] for _ in range(2))
        assert bool(interpret(source, *expected, block=256).faults) == (n < 255)
        assert complains(launch, *ours) == (n < 255)
        assert_same(ours, expected, name)


@pytest.mark.parametrize(
    ("name", "a_pass"), [("load", "block_guards"), ("guards before a loop", "hoist_guards")]
)
def test_those_kernels_reach_the_passes_that_check_ahead(name, a_pass):
    snapshots = compiled(source_of(BODIES[name])).passes(256)
    assert next(snapshot.remarks for snapshot in snapshots if snapshot.name == a_pass)


def assert_wraps_as_the_interpreter_does(access, n, engine):
    x = np.frombuffer(mmap.mmap(-1, 2**32 + 4096, mmap.MAP_PRIVATE), np.uint8)  # Few pages are touched.
    x[:600], x[2**32 - 16 : 2**32], x[2**32 :] = 1, 2, 3
    source = f"""#define WORD(bytes, i) *(const int *)&(bytes)[i]
    __global__ void k(const unsigned char *x, int *y, unsigned n) {{
        unsigned t = threadIdx.x;
        y[t] = {access};
    }}"""
    ours, expected = np.zeros(256, np.int32), np.zeros(256, np.int32)
    assert not interpret(source, x, expected, n, block=256).faults
    on_engine(source, engine)[1, 256](x, ours, n)
    np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("access", ["x[n + t]", "x[n + 2 * t] + x[n + 2 * t + 1]", "x[n + min(t, 200u)]"])
def test_a_subscript_that_passes_its_limit_starts_again_from_zero(access, engine):
    assert_wraps_as_the_interpreter_does(access, 2**32 - 5, engine)


@pytest.mark.parametrize(
    "access",
    [
        "WORD(x + 8 * t, n) + WORD(x + 8 * t, n + 4)",
        "WORD(x + t * t % 7 * 4, n) + WORD(x + t * t % 7 * 4, n + 4)",
        "WORD(x + n % 8, n - 2040 + 8 * t) + WORD(x + n % 8, n - 2036 + 8 * t)",
        "WORD(x + 4 * t, n - t * t % 7 * 4) + WORD(x + 4 * t, n - t * t % 7 * 4 + 4)",
    ],
)
def test_neighbouring_elements_are_far_apart_where_their_subscript_wraps_between_them(access, engine):
    assert_wraps_as_the_interpreter_does(access, 2**32 - 4, engine)


@pytest.mark.parametrize("type", ["unsigned", "size_t", "int"])
def test_a_row_that_is_shorter_than_a_warp_is_not_overrun(type, engine):
    source = f"""__global__ void k({type} n, const int *row, int *out) {{
        int sum = 0;
        for ({type} i = threadIdx.x % 32; i < n; i += 32) sum += row[i];
        for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
        out[threadIdx.x] = sum;
    }}"""
    kernel, out = on_engine(source, engine), np.zeros(64, np.int32)
    for n in 0, 3, 31, 32, 33:
        kernel[1, 64](n, np.ones(64, np.int32), out)
        assert out.tolist() == [n] * 64
