"""Warp primitives, as the Programming Guide has them."""

import numpy as np
import pytest
from support import compiled, run_everywhere

FULL = 0xFFFFFFFF


def per_thread(body, block, shared=""):
    """What each thread leaves in `r`. `t` is its rank, and `lane` its place in its warp."""
    source = f"""__global__ void k(unsigned *out) {{
        {shared}
        int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, lane = t % 32;
        unsigned r = 0;
        {body}
        out[t] = r;
    }}"""
    out = np.zeros(np.prod(block), np.uint32)
    run_everywhere(source, out, block=block)
    return out.tolist()


@pytest.mark.parametrize("block", [64, (8, 8), (4, 2, 8), (32, 2)])
def test_a_warp_is_32_threads_with_x_fastest(block):
    assert per_thread("r = __shfl_sync(~0u, t, 5);", block) == [5] * 32 + [37] * 32


@pytest.mark.parametrize(
    ("call", "source"),
    [
        ("__shfl_up_sync(~0u, t, 3)", lambda t: t - 3 if t >= 3 else t),
        ("__shfl_down_sync(~0u, t, 3)", lambda t: t + 3 if t < 29 else t),
        ("__shfl_down_sync(~0u, t, 3, 8)", lambda t: t + 3 if t % 8 < 5 else t),
        ("__shfl_xor_sync(~0u, t, 5)", lambda t: t ^ 5),
        ("__shfl_sync(~0u, t, t + 1, 16)", lambda t: t // 16 * 16 + (t + 1) % 16),
        ("__shfl_xor(t, 1)", lambda t: t ^ 1),
        ("__shfl_down_sync(~0u, t * 1.0, 1)", lambda t: min(t + 1, 31)),
    ],
)
def test_shuffles(call, source):
    assert per_thread(f"r = {call};", 32) == [source(t) for t in range(32)]


def test_a_partial_warp_votes_with_the_threads_that_it_has():
    assert per_thread("r = __ballot_sync(~0u, 1);", 40) == [FULL] * 32 + [0xFF] * 8
    assert per_thread("r = __all_sync(~0u, t < 40) + 2 * __any_sync(~0u, t == 39);", 40) == [1] * 32 + [3] * 8


def test_a_branch_narrows_the_active_mask():
    body = "if (lane % 2) r = __activemask(); else if (lane < 8) r = __ballot(lane > 0);"
    assert per_thread(body, 32) == [0xAAAAAAAA if t % 2 else 0x54 if t < 8 else 0 for t in range(32)]


def test_lanes_meet_again_after_a_branch_and_a_loop():
    body = (
        "for (int k = 0; k < lane % 3; k++) r += __popc(__activemask()); r = r * 100 + __popc(__ballot(1));"
    )
    assert per_thread(body, 32) == [[32, 2132, 3132][t % 3] for t in range(32)]


def test_sync_calls_are_matched_across_branches():
    body = "if (lane < 16) r = __shfl_xor_sync(~0u, t, 16); else r = __shfl_xor_sync(~0u, 100 + t, 16);"
    assert per_thread(body, 32) == [116 + t if t < 16 else t - 16 for t in range(32)]


def test_volatile_shared_memory_runs_in_lock_step():
    body = """
        s[t] = t; __syncthreads();
        if (t < 32) {
            volatile int *v = s;
            v[t] += v[t + 32]; v[t] += v[t + 16]; v[t] += v[t + 8];
            v[t] += v[t + 4]; v[t] += v[t + 2]; v[t] += v[t + 1];
        }
        __syncthreads(); r = s[0];"""
    assert per_thread(body, 64, "__shared__ int s[64];") == [sum(range(64))] * 64


def test_syncwarp_orders_shared_memory():
    body = "s[t] = t; __syncwarp(); r = s[t ^ 31];"
    assert per_thread(body, 64, "__shared__ int s[64];") == [t ^ 31 for t in range(64)]


@pytest.mark.parametrize(("vote", "is_resumable"), [("wanted", False), ("true", True)])
def test_a_ballot_on_a_branchs_condition_names_only_lanes_that_take_it(vote, is_resumable):
    source = f"""__global__ void k(int n, int *out) {{
        for (int round = 0; round < n; round++) {{
            bool wanted = (threadIdx.x + round) % 2;
            unsigned mask = __ballot_sync(~0u, {vote});
            if (wanted) out[threadIdx.x] += __shfl_xor_sync(mask, threadIdx.x, 2);
            {"else __shfl_xor_sync(mask, 0u, 2);" if is_resumable else ""}
        }}
    }}"""
    run_everywhere(source, 2, out := np.zeros(32, np.int32), block=32)
    assert out.tolist() == [t ^ 2 for t in range(32)]
    assert ("resumable" in compiled(source).passes(32)[-1].ir) == is_resumable
