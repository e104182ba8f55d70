"""Asynchronous copies and pipelines, against NumPy."""

import numpy as np
import pytest
from support import compiled, run_everywhere

from gpu2cpu_magic import KernelError, KernelWarning


@pytest.mark.parametrize("size", [4, 8, 16])
def test_a_copy_fills_with_zeros_and_reads_no_further(size):
    source = f"""
    __global__ void k(const char *x, int n, char *out) {{
        __shared__ __align__(16) char s[8 * {size}];
        int at = threadIdx.x * {size}, left = max(0, min(n - at, {size}));
        __pipeline_memcpy_async(s + at, x + at, {size}, {size} - left);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        for (int i = 0; i < {size}; i++) out[at + i] = s[at + i];
    }}"""
    x, out = np.arange(1, 5 * size + 4, dtype=np.int8), np.full(8 * size, -1, np.int8)
    run_everywhere(source, x, x.size, out, block=8, engines=["lanes", "resumable"])
    np.testing.assert_array_equal(out, np.pad(x, (0, out.size - x.size)))


def test_a_copy_that_a_gpu_would_refuse_is_reported():
    kernel = compiled("""
    __global__ void k(const float *x, int start, int size, float *out) {
        __shared__ __align__(16) float s[4];
        __pipeline_memcpy_async(s, x + start, size);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        *out = s[0];
    }""")
    x, out = np.zeros(8, np.float32), np.zeros(1, np.float32)
    with pytest.warns(KernelWarning, match="multiple of 16"):
        kernel[1, 1](x, 1, 16, out)
    with pytest.raises(KernelError, match="only 4, 8 or 16"):
        kernel[1, 1](x, 0, 12, out)
