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


WIDE_TILES = """
namespace cg = cooperative_groups;
__global__ void k(const int *x, int (*out)[192]) {
    __shared__ cg::block_tile_memory<192> room;
    auto tile = cg::tiled_partition<64>(cg::this_thread_block(room));
    int t = threadIdx.x, value = x[t];
    if (tile.meta_group_rank() == ABSENT) return;
    out[0][t] = cg::reduce(tile, value, cg::plus<int>());
    out[1][t] = cg::inclusive_scan(tile, value);
    out[2][t] = cg::exclusive_scan(tile, value);
    out[3][t] = tile.shfl(value, 40) + 100 * tile.any(t == 100) + 1000 * tile.all(t != 100);
}"""


@pytest.mark.parametrize("absent", [None, 0])
def test_tiles_of_several_warps(absent):
    source = WIDE_TILES.replace("tile.meta_group_rank() == ABSENT", "false" if absent is None else "t < 64")
    x = np.random.default_rng(0).integers(0, 50, (3, 64), np.int32)
    ones = np.ones_like(x)
    votes = x[:, 40:41] + [[1000], [100], [1000]]
    wanted = np.array(
        [x.sum(axis=1, keepdims=True) * ones, x.cumsum(axis=1), x.cumsum(axis=1) - x, votes * ones]
    )
    if absent is not None:
        wanted[:, absent] = 0
    for check in True, False:
        kernel, out = gpu2cpu_magic.compile(source, check=check).k, np.zeros((4, 192), np.int32)
        kernel[1, 192](x, out)
        np.testing.assert_array_equal(out, wanted.reshape(4, -1))
    assert ("resumable" in kernel.passes(192)[-1].ir) == (absent is not None)


def test_partitions_and_what_one_thread_does_for_its_group():
    source = """
    namespace cg = cooperative_groups;
    __global__ void k(const int *x, int *totals, int (*out)[32]) {
        auto warp = cg::tiled_partition<32>(cg::this_thread_block());
        int t = threadIdx.x, value = x[t];
        auto side = cg::binary_partition(warp, value & 1);
        auto peers = cg::labeled_partition(warp, x + t % 3);
        out[0][t] = 100 * side.size() + 10 * side.meta_group_rank() + side.meta_group_size();
        out[1][t] = 10 * peers.meta_group_rank() + peers.meta_group_size();
        out[2][t] = cg::invoke_one_broadcast(peers, [&](int extra) { return t + extra; }, 7);
        using Total = cuda::atomic_ref<int, cuda::thread_scope_device>;
        out[3][t] = cg::exclusive_scan_update(warp, Total(totals[0]), value);
        out[4][t] = cg::inclusive_scan_update(warp, Total(totals[0]), value);
        cg::reduce_update_async(side, Total(totals[1]), value, cg::greater<int>());
        cg::reduce_store_async(warp, totals + 2, value, cg::less<int>());
        cg::invoke_one(side, [&] { atomicAdd(totals + 3, 1); });
    }"""
    x, t = np.random.default_rng(0).integers(1, 50, 32, np.int32), np.arange(32)
    totals, out = np.array([5, 0, 0, 0], np.int32), np.zeros((5, 32), np.int32)
    run_everywhere(source, x, totals, out, block=32, engines=["lanes"])
    sizes = np.bincount(x % 2)[x % 2]
    scans = 5 + x.cumsum() - x, 5 + x.sum() + x.cumsum()
    np.testing.assert_array_equal(out, [100 * sizes + 10 * (x % 2) + 2, 10 * (t % 3) + 3, t % 3 + 7, *scans])
    assert totals.tolist() == [5 + 2 * x.sum(), x.max(), x.min(), 2]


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
