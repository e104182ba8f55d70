"""Cooperative groups, against what NumPy makes of the same ranks."""

from math import prod

import numpy as np
import pytest
from support import on_engine, run_everywhere

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError

SOURCE = """
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
struct Pair { int low; float high; };

__device__ int total(cg::thread_group group, int *slots, int value) {
    slots[group.thread_rank()] = value;
    group.sync();
    int sum = 0;
    for (unsigned rank = 0; rank < group.size(); rank++) sum += slots[rank];
    cg::sync(group);
    return sum;
}

__global__ void k(const int *x, int (*out)[128]) {
    __shared__ int slots[64];
    cg::thread_block block = cg::this_thread_block();
    int i = cg::this_grid().thread_rank(), value = x[i];
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    auto eight = cg::tiled_partition<8>(warp);
    out[0][i] = total(block, slots, value);
    out[1][i] = total(cg::tiled_partition(block, 16), slots + block.thread_rank() / 16 * 16, value);
    out[2][i] = cg::reduce(warp, value, cg::plus<int>());
    out[3][i] = cg::reduce(eight, value, cg::greater<int>());
    out[4][i] = cg::exclusive_scan(eight, value);
    out[5][i] = eight.shfl_down(Pair{i, 0.5f * value}, 3).high * 2;
    out[6][i] = eight.ballot(value % 2) + 1000 * eight.meta_group_rank() + 10000 * warp.meta_group_rank();
    if (value % 3 == 0) {
        cg::coalesced_group some = cg::coalesced_threads();
        out[7][i] = 1000 * cg::reduce(some, value, [](int a, int b) { return a + b; }) + some.thread_rank();
    }
}"""


def test_blocks_tiles_and_coalesced_groups():
    x, out = np.random.default_rng(0).integers(0, 50, 128, np.int32), np.zeros((8, 128), np.int32)
    run_everywhere(SOURCE, x, out, grid=2, block=(16, 4), engines=["lanes"])

    def each(size, whole):
        return np.repeat(whole(x.reshape(-1, size), axis=1), size)

    rank, eights, chosen = np.arange(128), x.reshape(-1, 8), (x % 3 == 0).reshape(-1, 32)
    sums = (x.reshape(-1, 32) * chosen).sum(axis=1, keepdims=True)
    wanted = [
        *(each(size, np.sum) for size in (64, 16, 32)),
        each(8, np.max),
        (eights.cumsum(axis=1) - eights).ravel(),
        x[np.where(rank % 8 < 5, rank + 3, rank)],
        np.repeat(eights % 2 @ (1 << np.arange(8)), 8) + 1000 * (rank % 32 // 8) + 10000 * (rank % 64 // 32),
        ((1000 * sums + chosen.cumsum(axis=1) - 1) * chosen).ravel(),
    ]
    np.testing.assert_array_equal(out, wanted)


def test_a_tile_of_several_warps_is_refused_where_it_is_made():
    with pytest.raises(CompileError, match=r"<source>:20:.*tiles of more than 32 threads"):
        gpu2cpu_magic.compile(SOURCE.replace("<8>(warp)", "<64>(block)"))


ROTATE = """
__global__ void k(int *a, int *b, int rounds, int absent) {
    auto grid = cooperative_groups::this_grid();
    int i = grid.thread_rank(), n = grid.size();
    if (grid.block_rank() == absent) return;
    for (int round = 0; a[0] >= 0 && round < rounds; round++) {
        b[i] = a[(i + 45) % n] + 1;
        grid.sync();
        if (rounds > 1) cooperative_groups::sync(grid);
        a[i] = b[i];
        grid.sync();
    }
}"""


@pytest.mark.parametrize("resumable", [False, True])
def test_blocks_wait_for_each_other_at_the_grids_barrier(resumable):
    kernel = on_engine(ROTATE, "resumable" if resumable else "lanes", "k")
    for grid in (1, 1), (5, 8):
        start = np.arange(prod(grid) * 40, dtype=np.int32)
        a = start.copy()
        kernel[grid, 40](a, a.copy(), 7, -1)
        assert a.tolist() == (np.roll(start, -45 * 7) + 7).tolist()
    with pytest.raises(KernelError, match="another block ended without coming to this barrier"):
        kernel[3, 40](a, a.copy(), 7, 1)
    with pytest.raises(ValueError, match="at most 4096 blocks"):
        kernel[5000, 40](a, a.copy(), 7, -1)


def test_what_runs_one_block_at_a_time_refuses_the_grids_barrier():
    module, a = gpu2cpu_magic.compile(ROTATE), np.zeros(80, np.int32)
    with pytest.raises(CompileError, match="one block at a time"):
        gpu2cpu_magic.profile(module.k[2, 40], a, a.copy(), 1, -1)
    with pytest.raises(CompileError, match="barriers across a grid cannot be translated"):
        module.source("openmp")


def test_labeled_groups_scan_side_by_side_in_lanes():
    source = """
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    __global__ void k(const int *labels, int (*out)[64]) {
        for (int t = threadIdx.x; t < 64; t += blockDim.x) {
            if (labels[t] < 0) continue;
            cg::coalesced_group peers = cg::labeled_partition(cg::coalesced_threads(), labels[t]);
            out[0][t] = cg::inclusive_scan(peers, t);
            out[1][t] = cg::exclusive_scan(peers, t);
            out[2][t] = cg::reduce(peers, t, cg::greater<int>());
            out[3][t] = peers.shfl_down(t, 2);
        }
    }"""
    labels = np.concatenate([np.random.default_rng(0).integers(-1, 4, 32), np.zeros(32)]).astype(np.int32)
    run_everywhere(source, labels, out := np.zeros((4, 64), np.int32), block=32)
    for t in np.flatnonzero(labels >= 0):
        peers = [other for other in range(t // 32 * 32, t // 32 * 32 + 32) if labels[other] == labels[t]]
        rank = peers.index(t)
        further = peers[rank + 2] if rank + 2 < len(peers) else t
        assert out[:, t].tolist() == [sum(peers[: rank + 1]), sum(peers[:rank]), peers[-1], further]
    assert "resumable" not in gpu2cpu_magic.compile(source).k.passes(32)[-1].ir
    gpu2cpu_magic.compile(source, check=True).k[1, 32](labels, out)
