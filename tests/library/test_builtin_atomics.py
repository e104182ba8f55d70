"""nvcc's `__nv_atomic_` functions."""

import numpy as np
import pytest

import gpu2cpu_magic

SOURCE = """
#define RELAXED __NV_ATOMIC_RELAXED
__global__ void k(int *x, volatile float *sum) {
    int t = blockIdx.x * 32 + threadIdx.x;
    __nv_atomic_add(sum, 0.5f, RELAXED, __NV_THREAD_SCOPE_DEVICE);
    __nv_atomic_fetch_min(x, -t, RELAXED);
    __nv_atomic_xor(x + 1, t * t, __NV_ATOMIC_ACQ_REL);
    int seen = __nv_atomic_load_n((const int *)x + 2, RELAXED);
    while (!__nv_atomic_compare_exchange_n(x + 2, &seen, seen + 3, false, RELAXED, RELAXED)) {}
    if (t) return;
    int five = 5, old;
    __nv_atomic_store(x + 3, &five, __NV_ATOMIC_RELEASE);
    __nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_BLOCK);
    __nv_atomic_load(x + 3, &old, __NV_ATOMIC_ACQUIRE);
    x[4] = __nv_atomic_exchange_n(x + 3, old + 1, RELAXED);
}"""


@pytest.mark.parametrize("check", [False, True])
def test_they_update_atomically(check):
    x, total = np.zeros(5, np.int32), np.zeros(1, np.float32)
    gpu2cpu_magic.compile(SOURCE, check=check).k[3, 32](x, total)
    assert (*x, *total) == (-95, np.bitwise_xor.reduce(np.arange(96) ** 2), 3 * 96, 6, 5, 48)
