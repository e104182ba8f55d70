"""Asynchronous copies and pipelines, against NumPy."""

import numpy as np
import pytest
from support import compiled, run_everywhere

from gpu2cpu_magic import KernelError, KernelWarning, profile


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


# Each fetches tile `k` of `x` into `s[k % 2]` while the tile before it is used, backwards.
TILES = """
namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
#define USE(k) out[t] += (k + 1) * s[(k) % 2][63 - t]
__global__ void k(const int *x, const int *count, int *out) {
    __shared__ __align__(16) int s[2][64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ Barrier ready[2];
    cg::thread_block block = cg::this_thread_block();
    int t = threadIdx.x, n = *count;
    BODY
}"""
WAYS = {
    "thread's pipeline": """
        auto pipe = cuda::make_pipeline();
        for (int k = 0, next = 0; k < n; k++) {
            for (; next < k + 2; next++) {
                pipe.producer_acquire();
                cuda::aligned_size_t<16> size(16);
                if (next < n && t < 16)
                    cuda::memcpy_async(s[next % 2] + 4 * t, x + 64 * next + 4 * t, size, pipe);
                pipe.producer_commit();
            }
            if (k % 3) pipe.consumer_wait(); else cuda::pipeline_consumer_wait_prior<1>(pipe);
            block.sync();
            USE(k);
            pipe.consumer_release();
            block.sync();
        }""",
    "unified pipeline": """
        auto pipe = cuda::make_pipeline(block, &state);
        for (int k = 0, next = 0; k < n; k++) {
            for (; next < n && next < k + 2; next++) {
                pipe.producer_acquire();
                cuda::memcpy_async(block, s[next % 2], x + 64 * next, sizeof s[0], pipe);
                pipe.producer_commit();
            }
            pipe.consumer_wait();
            USE(k);
            pipe.consumer_release();
        }""",
    "group's copies": """
        cg::memcpy_async(block, s[0], 64, x, 64 * n);
        for (int k = 0; k < n; k++) {
            cg::memcpy_async(block, (void *)s[1 - k % 2], x + 64 * (k + 1), k + 1 < n ? sizeof s[0] : 0);
            cg::wait_prior<1>(block);
            USE(k);
            block.sync();
        }""",
    "barriers": """
        if (t < 2) init(&ready[t], block.size());
        block.sync();
        cuda::memcpy_async(block, s[0], x, sizeof s[0], ready[0]);
        for (int k = 0; k < n; k++) {
            auto token = ready[k % 2].arrive();
            ready[k % 2].wait(std::move(token));
            if (k + 1 < n && t == 5)
                cuda::memcpy_async(s[1 - k % 2], x + 64 * (k + 1), 256, ready[1 - k % 2]);
            USE(k);
        }""",
    "partitioned pipeline": """
        auto role = t < 64 ? cuda::pipeline_role::consumer : cuda::pipeline_role::producer;
        auto pipe = cuda::make_pipeline(block, &state, role);
        auto warp = cg::tiled_partition<32>(block);
        for (int k = 0; k < n; k++) {
            if (role == cuda::pipeline_role::producer) {
                pipe.producer_acquire();
                cuda::memcpy_async(warp, s[k % 2], x + 64 * k, sizeof s[0], pipe);
                pipe.producer_commit();
            } else {
                pipe.consumer_wait();
                USE(k);
                pipe.consumer_release();
            }
        }""",
    "primitive barriers": """
        __shared__ __mbarrier_t full;
        if (t == 0) __mbarrier_init(&full, 64);
        block.sync();
        for (int k = 0; k < n; k++) {
            __pipeline_memcpy_async(&s[k % 2][t], x + 64 * k + t, 4);
            __pipeline_arrive_on(&full);
            __mbarrier_token_t token = __mbarrier_arrive(&full);
            while (!__mbarrier_test_wait(&full, token)) {}
            USE(k);
        }""",
}


@pytest.mark.parametrize("way", WAYS)
def test_double_buffering_is_right_and_the_checker_agrees(way):
    source, block = TILES.replace("BODY", WAYS[way]), 96 if "partitioned" in way else 64
    x, count = np.random.default_rng(0).integers(0, 99, (7, 64), np.int32), np.array([7], np.int32)
    kernel = compiled(source)
    kernel[1, block](x, count, out := np.zeros(64, np.int32))
    compiled(source, check=True)[1, block](x, count, checked := np.zeros(64, np.int32))
    assert out.tolist() == checked.tolist() == (np.arange(1, 8) @ x)[::-1].tolist()
    is_resumable = "resumable" in kernel.passes(block)[-1].ir
    assert is_resumable == (way in ("partitioned pipeline", "primitive barriers"))


def test_a_copy_of_any_size_and_type():
    source = """
    namespace cg = cooperative_groups;
    __global__ void k(const int *x, size_t bytes, char (*out)[64]) {
        cg::memcpy_async(cg::this_thread_block(), (int *)out[0], x, bytes);
        cg::memcpy_async(cg::this_thread_block(), out[1] + 1, (const char *)x + 2, bytes);
        auto pipe = cuda::make_pipeline();
        if (threadIdx.x == 0) cuda::memcpy_async((short *)out[2], x, bytes, pipe);
    }"""
    x, out = np.arange(1, 65, dtype=np.int8), np.zeros((3, 64), np.int8)
    run_everywhere(source, x.view(np.int32), 43, out, block=4, engines=["lanes"])
    wanted = [np.pad(x[:43], (0, 21)), np.pad(x[2:45], (1, 20)), np.pad(x[:43], (0, 21))]
    np.testing.assert_array_equal(out, wanted)


def test_the_profile_counts_no_bank_conflict_for_a_barriers_own_words():
    kernel = compiled(TILES.replace("BODY", WAYS["unified pipeline"]))
    x, count, out = np.zeros((7, 64), np.int32), np.array([7], np.int32), np.zeros(64, np.int32)
    text = str(profile(kernel[1, 64], x, count, out))
    assert "no bank conflict" in text and "-way bank conflict" not in text
