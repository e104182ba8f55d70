"""Barriers, locks, and the order of blocks."""

import numpy as np
import pytest
from support import on_engine, run_everywhere

from gpu2cpu_magic import KernelError


def test_threads_that_have_returned_do_not_hold_up_a_barrier():
    source = """__global__ void k(int n, int *out) {
        __shared__ int s[64];
        int t = threadIdx.x;
        if (t >= n) return;
        s[t] = t;
        int here = __syncthreads_count(1);
        out[t] = 100 * here + s[n - 1 - t];
    }"""
    out = np.zeros(64, np.int32)
    run_everywhere(source, 21, out, block=64)
    assert out.tolist() == [2100 + 20 - t for t in range(21)] + [0] * 43


def test_threads_may_return_from_a_loop_of_barriers():
    source = """__global__ void k(int *out) {
        for (int round = 0;; round++) {
            if (round == threadIdx.x) return;
            out[threadIdx.x] += __syncthreads_count(1);
        }
    }"""
    out = np.zeros(5, np.int32)
    run_everywhere(source, out, block=5)
    assert out.tolist() == [0, 4, 7, 9, 10]


def test_a_barrier_in_a_recursive_function():
    source = """
    __device__ int total(int *s, int half) {
        __syncthreads();
        if (!half) return s[0];
        if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
        return total(s, half / 2) + 1;
    }
    __global__ void k(int *out) {
        __shared__ int s[64];
        s[threadIdx.x] = threadIdx.x;
        out[threadIdx.x] = total(s, 32);
    }"""
    out = np.zeros(64, np.int32)
    run_everywhere(source, out, block=64)
    assert out.tolist() == [sum(range(64)) + 6] * 64


@pytest.mark.parametrize(
    "body",
    [
        "if (threadIdx.x < 5) __syncthreads(); else __syncthreads();",
        "if (threadIdx.x % 2) __syncthreads(); out[0] = 1; __syncthreads();",
        "for (int k = 0; k < threadIdx.x; k++) __syncthreads(); __syncthreads();",
    ],
)
def test_waiting_at_different_barriers_is_an_error(body, engine):
    kernel = on_engine(f"__global__ void k(int *out) {{ {body} }}", engine)
    with pytest.raises(KernelError, match=r"thread \(\d+,0,0\) of block \(0,0,0\) .*\[divergent-barrier\]"):
        kernel[1, 40](np.zeros(1, np.int32))


@pytest.mark.parametrize(
    "locked",
    [
        "while (atomicCAS(lock, 0, 1) != 0) {} *total += 1; __threadfence(); atomicExch(lock, 0);",
        "for (;;) if (!atomicExch(lock, 1)) { *total += 1; atomicExch(lock, 0); break; }",
    ],
)
def test_a_spinning_thread_does_not_starve_the_holder(locked):
    total = np.zeros(1, np.int32)
    source = f"__global__ void k(int *lock, volatile int *total) {{ {locked} }}"
    run_everywhere(source, np.zeros(1, np.int32), total, grid=3, block=40)
    assert total[0] == 120


@pytest.mark.parametrize(
    "wait",
    [
        "do out[2 + t] = atomicAdd(out, 0); while (!out[2 + t]);",
        "do { if (!t) seen = atomicAdd(out, 0); __syncwarp(); got = seen; __syncwarp(); } while (!got);",
        "while (!__ldcg(out)) __nanosleep(10);",
    ],
)
def test_a_signal_may_reach_a_loops_test_by_any_way(wait):
    source = f"""__global__ void k(int *out) {{
        __shared__ int seen;
        int t = threadIdx.x, got;
        if (t < 32) {{ {wait} atomicAdd(out + 1, 1); }}
        if (t == 63) atomicExch(out, 1);
    }}"""
    run_everywhere(source, out := np.zeros(34, np.int32), block=64)
    assert out[1] == 32


def test_a_warp_may_wait_for_a_later_one():
    source = """__global__ void k(int *out) {
        __shared__ volatile int flag;
        if (threadIdx.x == 0) flag = 0;
        __syncthreads();
        if (threadIdx.x == 63) flag = 7;
        while (!flag) {}
        out[threadIdx.x] = flag;
    }"""
    out = np.zeros(64, np.int32)
    run_everywhere(source, out, block=64)
    assert (out == 7).all()


def test_a_block_may_wait_for_the_one_before():
    source = """__global__ void k(volatile int *sums) {
        int b = blockIdx.x;
        while (b > 0 && sums[b - 1] == 0) {}
        sums[b] = (b ? sums[b - 1] : 1) + b;
    }"""
    sums = np.zeros(200, np.int32)
    run_everywhere(source, sums, grid=200)
    assert sums.tolist() == (1 + np.cumsum(range(200))).tolist()


def test_atomics_are_indivisible_between_cores(engine):
    source = """__global__ void k(int *count, float *sum, unsigned long long *most, unsigned *wheel) {
        atomicAdd(count, 1); atomicAdd(sum, 1.0f); atomicInc(wheel, 9);
        atomicMax(most, (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x);
    }"""
    arrays = [np.zeros(1, dtype) for dtype in (np.int32, np.float32, np.uint64, np.uint32)]
    on_engine(source, engine)[4001, 51](*arrays)
    assert [array[0] for array in arrays] == [204051, 204051, 204050, 1]
