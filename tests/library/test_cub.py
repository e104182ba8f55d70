"""CUB's warp and block collectives, against NumPy."""

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import KernelError

HEAD = """
#include <cub/cub.cuh>
using namespace cub;
struct Line { int slope, offset; };  // Composing these is associative, but does not commute.
struct Compose {
    __device__ Line operator()(Line f, Line g) const {
        return {f.slope * g.slope, f.offset * g.slope + g.offset};
    }
};
struct Running {
    int total;
    __device__ int operator()(int more) { total += more; return total - more; }
};
#define SHARED(name, ...) __shared__ __VA_ARGS__::TempStorage name##_room; __VA_ARGS__ name(name##_room)
"""

with_and_without_checker = pytest.mark.parametrize(
    "check", [False, pytest.param(True, marks=pytest.mark.thorough)]
)


def run(body, block, items=1, rows=8, check=False):
    """Runs one block, in which thread `t` has its `items` of `x`. Returns `x` and the rows of `out`."""
    threads = int(np.prod(block))
    x = np.random.default_rng(threads).integers(-99, 100, threads * items, np.int32)
    source = f"""{HEAD} __global__ void k(const int *x, int (*out)[{len(x)}]) {{
        constexpr int N = {threads}, ITEMS = {items};
        int t = threadIdx.y * blockDim.x + threadIdx.x, value = x[t], items[ITEMS];
        LoadDirectBlocked(t, x, items);
        {body}
    }}"""
    out = np.zeros((rows, len(x)), np.int32)
    gpu2cpu_magic.compile(source, check=check).k[1, block](x, out)
    return x, out


def composed(x):
    """The offsets of the lines `-z + x[i]`, composed from the left."""
    offsets = [0]
    for value in x:
        offsets.append(value - offsets[-1])
    return offsets[1:]


def exclusive(x, start=0):
    return start + np.cumsum(x, axis=-1) - x


@pytest.mark.parametrize(("block", "check"), [((128, 1), False), ((25, 3), False), ((25, 3), True)])
def test_block_reductions(block, check):
    shape = f"{block[0]}, BLOCK_REDUCE_RAKING, {block[1]}"
    body = f"""
        SHARED(ints, BlockReduce<int, {shape}>);
        out[0][t] = ints.Sum(items);
        __syncthreads();
        out[1][t] = ints.Reduce(value, Max(), 37);
        __syncthreads();
        out[2][t] = ints.Sum(value, 5);
        out[3][t] = BlockReduce<Line, {shape}>().Reduce(Line{{-1, value}}, Compose()).offset;
        typedef KeyValuePair<int, float> Pair;
        out[4][t] = BlockReduce<Pair, {shape}>().Reduce(Pair(t, value / 20), ArgMax(), 70).key;"""
    x, out = run(body, block, items=2, check=check)
    first = x[: len(x) // 2]
    best = np.trunc(x[:70] / 20).argmax()
    assert list(out[:5, 0]) == [x.sum(), x[:37].max(), x[:5].sum(), composed(first)[-1], best]


@pytest.mark.parametrize("size", [32, 8])
def test_warp_reductions_and_scans(size):
    body = f"""
        SHARED(reduce, WarpReduce<int, {size}>);
        SHARED(scan, WarpScan<int, {size}>);
        out[0][t] = reduce.Sum(value);
        out[1][t] = reduce.Reduce(value, Min(), 5);
        out[2][t] = reduce.HeadSegmentedSum(value, t % 4 == 0);
        out[3][t] = reduce.TailSegmentedSum(value, t % 4 == 3);
        scan.ExclusiveSum(value, out[4][t], out[5][t]);
        scan.InclusiveScan(value, out[6][t], Max());
        scan.ExclusiveScan(value, out[7][t], 7, Sum());"""
    x, out = run(body, 64)
    warps = x.reshape(-1, size)
    assert (out[0, ::size] == warps.sum(1)).all()
    assert (out[1, ::size] == warps[:, :5].min(1)).all()
    assert (out[2:4, ::4] == x.reshape(-1, 4).sum(1)).all()
    scans = [
        exclusive(warps),
        warps.sum(1).repeat(size),
        np.maximum.accumulate(warps, 1),
        exclusive(warps, 7),
    ]
    assert (out[4:] == [scan.ravel() for scan in scans]).all()


@with_and_without_checker
def test_block_scans(check):
    body = """
        SHARED(scan, BlockScan<int, N>);
        int sums[ITEMS];
        scan.InclusiveSum(items, sums, out[1][t]);
        StoreDirectBlocked(t, out[0], sums);
        __syncthreads();
        scan.ExclusiveScan(value, out[2][t], -50, Max());
        Running running{100};
        for (int row = 3; row < 5; row++) {
            __syncthreads();
            scan.ExclusiveSum(items, sums, running);
            StoreDirectBlocked(t, out[row], sums);
        }
        Line line{-1, value};
        BlockScan<Line, N>().InclusiveScan(line, line, Compose());
        out[5][t] = line.offset;"""
    x, out = run(body, 50, items=3, check=check)
    assert (out[0] == np.cumsum(x)).all()
    assert (out[1, :50] == x.sum()).all()
    assert (out[2, :50] == np.maximum.accumulate([-50, *x[:49]])).all()
    assert (out[3:5].ravel() == exclusive(np.tile(x, 2), 100)).all()
    assert list(out[5, :50]) == composed(x[:50])


@with_and_without_checker
def test_loads_stores_and_exchanges(check):
    body = """
        SHARED(exchange, BlockExchange<int, N, ITEMS>);
        __shared__ WarpExchange<int, ITEMS, 16>::TempStorage rooms[N / 16];
        int other[ITEMS], ranks[ITEMS];
        BlockLoad<int, N, ITEMS, BLOCK_LOAD_TRANSPOSE>().Load(x, other, 100, -1);
        BlockStore<int, N, ITEMS, BLOCK_STORE_TRANSPOSE>().Store(out[0], other, 120);
        exchange.BlockedToStriped(items, other);
        StoreDirectStriped<N>(t, out[1], other);
        BlockExchange<int, N, ITEMS, true>().BlockedToWarpStriped(items, other);
        StoreDirectWarpStriped(t, out[2], other);
        WarpExchange<int, ITEMS, 16>(rooms[t / 16]).BlockedToStriped(items, other);
        WarpStore<int, ITEMS, WARP_STORE_STRIPED, 16>().Store(out[3] + t / 16 * 16 * ITEMS, other);
        for (int i = 0; i < ITEMS; i++) ranks[i] = N * ITEMS - 1 - t * ITEMS - i;
        __syncthreads();
        exchange.ScatterToBlocked(items, ranks);
        StoreDirectBlocked(t, out[4], items);
        LoadDirectBlocked(t, TransformInputIterator<int, CastOp<bool>, const int *>(x, {}) + 0, items);
        StoreDirectBlocked(t, out[5], items);"""
    x, out = run(body, 64, items=3, check=check)
    assert list(out[0]) == [*x[:100], *[-1] * 20, *[0] * 72]
    assert (out[1:6] == [x, x, x, x[::-1], x != 0]).all()


@with_and_without_checker
def test_sorts_are_stable(check):
    body = """
        float keys[ITEMS];
        int places[ITEMS];
        auto reset = [&] {
            LoadDirectBlocked(t, x, keys);
            LoadDirectBlocked(t, CountingInputIterator<int>(0), places);
        };
        reset();
        BlockRadixSort<float, N, ITEMS, int>().SortDescendingBlockedToStriped(keys, places);
        StoreDirectStriped<N>(t, out[0], places);
        reset();
        auto is_less = [](float a, float b) { return a < b; };
        BlockMergeSort<float, N, ITEMS, int>().Sort(keys, places, is_less, 100, 999);
        StoreDirectBlocked(t, out[1], places, 100);
        reset();
        __shared__ WarpMergeSort<float, ITEMS, 8>::TempStorage rooms[N / 8];
        WarpMergeSort<float, ITEMS, 8>(rooms[t / 8]).Sort(keys, std::less<float>());
        StoreDirectBlocked(t, out[2], keys);
        BlockRadixSort<int, N, ITEMS>().Sort(items, 1, 4);
        StoreDirectBlocked(t, out[3], items);"""
    x, out = run(body, 40, items=3, check=check)
    assert (out[0] == np.argsort(-x, stable=True)).all()
    assert (out[1, :100] == np.argsort(x[:100], stable=True)).all()
    assert (out[2] == np.sort(x.reshape(-1, 24)).ravel()).all()
    assert (out[3] == x[np.argsort(x >> 1 & 7, stable=True)]).all()


def test_neighbours_and_histograms():
    body = """
        int other[ITEMS], tails[ITEMS];
        BlockAdjacentDifference<int, N>().SubtractLeft(items, other, Difference());
        StoreDirectBlocked(t, out[0], other);
        __syncthreads();
        BlockAdjacentDifference<int, N>().SubtractRight(items, other, Difference(), 5);
        StoreDirectBlocked(t, out[1], other);
        __syncthreads();
        BlockShuffle<int, N>().Rotate(value, out[2][t], 3);
        __syncthreads();
        for (int &item : items) item &= 3;
        BlockDiscontinuity<int, N>().FlagHeadsAndTails(other, tails, items, Inequality());
        StoreDirectBlocked(t, out[3], other);
        StoreDirectBlocked(t, out[4], tails);
        BlockHistogram<int, N, ITEMS, 4>().Histogram(items, out[5]);"""
    x, out = run(body, 32, items=2)
    changes = np.diff(x & 3) != 0
    assert (out[:2] == [np.diff(x, prepend=0), -np.diff(x, append=5)]).all()
    assert (out[2, :32] == np.roll(x[:32], -3)).all()
    assert (out[3:5] == [[1, *changes], [*changes, 1]]).all()
    assert (out[5, :4] == np.bincount(x & 3)).all()


@pytest.mark.parametrize(
    ("collective", "use"),
    [
        ("BlockReduce<int, N>", "out[0][t] = it.Sum(value);"),
        ("BlockScan<int, N>", "it.InclusiveSum(value, out[0][t]);"),
        ("BlockLoad<int, N, ITEMS, BLOCK_LOAD_TRANSPOSE>", "it.Load(x, items);"),
        ("BlockRadixSort<int, N, ITEMS>", "it.Sort(items);"),
    ],
)
def test_reusing_storage_without_a_barrier_is_a_race(collective, use):
    with pytest.raises(KernelError, match=r"(?s)it_room.*\[race\]"):
        run(f"SHARED(it, {collective}); {use} {use}", 64, check=True)
