"""The profile's counts, against the textbook's figures and against the rules worked out in NumPy."""

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning, profile
from gpu2cpu_magic.observers.profile import profiler

SOURCE = r"""
#define TRANSPOSE(name, pitch) __global__ void name(int n, const float *a, float *out) {                     \
    __shared__ float tile[32][pitch];                                                                        \
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;                     \
    tile[y][x] = a[(top + y) * n + left + x];                                                                \
    __syncthreads();                                                                                         \
    out[(left + y) * n + top + x] = tile[x][y]; }
TRANSPOSE(square, 32)
TRANSPOSE(padded, 33)
__global__ void naive(int n, const float *a, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    out[x * n + y] = a[y * n + x];
}

// A lane with a negative subscript is idle.
#define PICK(T) __global__ void pick_##T(const int *at, T *x) {                                              \
    __shared__ T s[1024];                                                                                    \
    int i = at[threadIdx.x];                                                                                 \
    if (i >= 0) { T v = x[i]; s[i] = v; T w = s[i]; x[i] = w; } }
PICK(char) PICK(short) PICK(float) PICK(double) PICK(float2) PICK(float4)

struct Point { float x, y, z; };
__constant__ float weights[32];
__device__ float table[32];
__global__ void spaces(const Point *p, float **rows, Point given, float *out) {
    __shared__ int count;
    float own[4] = {};
    int t = threadIdx.x;
    own[t % 4] = p[t].x;
    Point whole = p[t];
    atomicAdd(&count, 1);
    out[t] = own[1] + whole.z + given.y + weights[0] + weights[t % 4] + table[t] + rows[0][t];
}
__device__ float deep(const float *x, int depth) { return depth ? deep(x, depth - 1) : x[threadIdx.x]; }
__global__ void either(const float *x, float *out) {
    __shared__ float s[32];
    float own[32] = {};
    out[threadIdx.x] = deep(x, 1) + deep(s, 2) + deep(own, 0);
}

__global__ void branches(float *x) {
    int t = threadIdx.x;
    if (t < 32)
        x[t] = 1;
    if (t % 4 == 0)
        x[t] += 2;
    else
        x[t] = t > 9 ? 3 : 4;
    for (int k = 0; k < t % 2; k++)
        x[t] *= 2;
    if (t >= 40) return;
    x[t] = sqrtf(x[t]);
}
__global__ void tree(float *x) {
    for (int half = 32; half > 0; half /= 2) {
        if (threadIdx.x < half)
            x[threadIdx.x] += x[threadIdx.x + half];
        __syncthreads();
    }
}
__global__ void product(int n, const float *a, const float *b, float *c) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}
__global__ void uneven(float *x) {
    if (blockIdx.x >= gridDim.x / 2 && blockIdx.y % 2) x[threadIdx.x] += 1;
}
__global__ void chain(volatile int *done) {
    if (blockIdx.x) while (!done[blockIdx.x - 1]) {}
    done[blockIdx.x] = 1;
}
__global__ void endless(volatile int *flag) { while (!*flag) {} }
__global__ void stray(int shift, float *x) { printf("noise"); x[threadIdx.x + shift] = x[threadIdx.x + 1]; }
__global__ void nothing() {}
"""


@pytest.fixture(scope="module")
def module():
    return gpu2cpu_magic.compile(SOURCE)


def floats(*shape):
    return np.ones(shape, np.float32)


def costs(result):
    return [(use.space, use.action, use.per_request, use.ideal) for use in result.accesses]


def on_line(result, text):
    (line,) = (row for row in result.lines if row.text.strip() == text)
    return line


def test_a_row_takes_4_sectors_and_a_column_32(module):
    result = profile(module.naive[(2, 2), (32, 32)], 64, floats(64, 64), floats(64, 64))
    assert costs(result) == [("global", "read", 4, 4), ("global", "write", 32, 4)]
    assert [(use.text, use.requests, use.ratio) for use in result.accesses] == [
        ("a[y * n + x]", 128, 1),
        ("out[x * n + y]", 128, 8),
    ]


@pytest.mark.parametrize(("name", "ways"), [("square", 32), ("padded", 1)])
def test_a_32_by_32_tile_conflicts_and_a_32_by_33_one_does_not(module, name, ways):
    result = profile(module[name][(2, 2), (32, 32)], 64, floats(64, 64), floats(64, 64))
    assert sorted(costs(result)) == [
        ("global", "read", 4, 4),
        ("global", "write", 4, 4),
        ("shared", "read", ways, 1),
        ("shared", "write", 1, 1),
    ]


SIZES = {"char": 1, "short": 2, "float": 4, "double": 8, "float2": 8, "float4": 16}
DTYPES = {"char": np.int8, "short": np.int16, "double": np.float64}
LANES = np.arange(32)


def picked(module, kind, subscripts, x=None):
    x = np.zeros(4096, DTYPES.get(kind, np.float32)) if x is None else x
    result = profile(module[f"pick_{kind}"][1, 32], subscripts.astype(np.int32), x)
    return {(space, action): (cost, ideal) for space, action, cost, ideal in costs(result)}


@pytest.mark.parametrize(
    ("kind", "subscripts", "read", "write"),
    [
        ("float", 0 * LANES, (1, 1), (1, 1)),  # A broadcast.
        ("float", 2 * LANES, (2, 1), (2, 1)),
        ("float", 3 * LANES, (1, 1), (1, 1)),
        ("float", 32 * (LANES // 8), (4, 1), (4, 1)),
        ("char", LANES, (1, 1), (1, 1)),  # Four lanes share a word.
        ("double", LANES, (2, 2), (2, 2)),
        ("double", 2 * LANES, (4, 2), (4, 2)),
        ("double", LANES // 2, (1, 1), (2, 2)),
        ("double", np.where(LANES < 16, LANES, -1), (1, 1), (1, 1)),
        ("float2", LANES % 16 + 64 * (LANES // 16), (2, 2), (2, 2)),  # The halves do not meet.
        ("float4", LANES, (4, 4), (4, 4)),
        ("float4", 0 * LANES, (2, 2), (4, 4)),
        ("float4", LANES // 4 * 2 + LANES % 2, (2, 2), (4, 4)),
        ("float4", 8 * LANES, (32, 4), (32, 4)),
    ],
)
def test_banks_with_broadcasts_and_wide_accesses(module, kind, subscripts, read, write):
    found = picked(module, kind, subscripts)
    assert (found["shared", "read"], found["shared", "write"]) == (read, write)


@pytest.mark.parametrize("kind", SIZES)
def test_random_requests_against_a_count_of_their_bytes(module, kind):
    random, size = np.random.default_rng(6), SIZES[kind]
    for _ in range(20):
        at = np.where(random.random(32) < 0.8, random.integers(0, random.choice([8, 64, 1024]), 32), -1)
        touched = [set(range(index * size, (index + 1) * size)) if index >= 0 else set() for index in at]
        everything, together = set().union(*touched), min(32, 128 // size)
        groups = [set().union(*touched[first : first + together]) for first in range(0, 32, together)]
        turns = [
            np.bincount([word % 32 for word in {b // 4 for b in group}]).max() for group in groups if group
        ]
        found = picked(module, kind, at)
        assert found["global", "write"] == (len({b // 32 for b in everything}), -(-len(everything) // 32))
        assert found["shared", "write"] == (sum(turns), len(turns))


def test_an_allocation_is_aligned_wherever_numpy_put_it_and_a_view_keeps_its_offset(module):
    memory = bytearray(1024)
    for offset in range(0, 32, 4):
        whole = np.frombuffer(memory, np.float32, 128, offset)
        assert picked(module, "float", LANES, whole)["global", "write"] == (4, 4)
        assert picked(module, "float", LANES, whole[1:])["global", "write"] == (5, 4)
        assert picked(module, "float", LANES, whole[8:])["global", "write"] == (4, 4)


def test_each_space_and_what_is_not_counted(module):
    x = floats(96)
    result = profile(module.spaces[1, 32], x, [floats(32)], (1, 2, 3), floats(32))
    assert {use.text: (use.space, use.requests, use.per_request) for use in result.accesses} == {
        "p[t].x": ("global", 1, 12),
        "p[t]": ("global", 3, 12),
        "atomicAdd(&count, 1)": ("shared", 1, 32),
        "weights[0]": ("constant", 1, 1),
        "weights[t % 4]": ("constant", 1, 4),
        "table[t]": ("global", 1, 4),
        "rows[0]": ("global", 1, 1),
        "rows[0][t]": ("global", 1, 4),
        "out[t]": ("global", 1, 4),
    }


@pytest.mark.parametrize(
    ("subscripts", "cause"),
    [
        (np.where(np.arange(32) % 2, -1, np.arange(32)), "Idle lanes leave gaps"),
        (16 * np.arange(32), "neighbouring elements, or if this is a column, pad each row"),
        (17 * (np.arange(32) % 16) + np.arange(32) // 16, "different words of one bank"),
    ],
)
def test_the_likely_cause(module, subscripts, cause):
    assert cause in str(profile(module.pick_float[1, 32], np.int32(subscripts), floats(1024)))


def test_a_struct_that_is_copied_in_pieces_is_the_cause():
    kernel = gpu2cpu_magic.compile(
        "__global__ void k(float *x) { ((float3 *)x)[threadIdx.x] = {1, 2, 3}; }"
    ).k
    assert "12 sectors, where 4 would do. Each struct is copied 4 bytes" in str(
        profile(kernel[1, 32], floats(96))
    )


def test_one_access_that_reaches_several_spaces(module):
    result = profile(module.either[1, 32], floats(32), floats(32))
    reads = [(use.space, use.requests) for use in result.accesses if use.text == "x[threadIdx.x]"]
    assert reads == [("global", 1), ("shared", 1)]


def test_active_lanes_and_divergence(module):
    result = profile(module.branches[1, 64], floats(64))
    assert [(row.active_lanes, row.branches, row.divergent_branches) for row in result.lines] == [
        (32, 0, 0),
        (32, 2, 0),  # Whole warps go one way or the other.
        (32, 0, 0),
        (32, 2, 2),
        (8, 0, 0),
        (24, 0, 0),  # `?:` is no branch.
        (24, 4, 2),  # All start and test; half step and test again.
        (16, 0, 0),
        (88 / 3, 2, 1),
        (20, 0, 0),
    ]
    assert result.operations == 16 + 32 + 40


def test_the_threads_that_are_active_at_each_step(module):
    steps = profile(module.tree[1, 64], floats(64))._counts.steps
    assert [step.threads.bit_count() for step in steps] == [64, 32, 64, 16, 64, 8, 64, 4, 64, 2, 64, 1, 64]
    assert len({step.lines for step in steps[1::2]}) == 1


def test_operations_per_byte_of_a_plain_product(module):
    a = floats(64, 64)
    result = profile(module.product[(4, 4), (16, 16)], 64, a, a, floats(64, 64))
    assert (result.operations, result.is_sampled) == (2 * 64**3, False)
    assert result.operations_per_byte == 2 * 64 / (8 * 64 + 4)
    assert "sampled" not in str(result) and "not timings" in str(result)


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(profiler, "ENOUGH_WORK", 10_000)
    monkeypatch.setattr(profiler, "MOST_WORK", 80_000)


def test_a_sample_is_spread_over_the_grid_and_says_so(module, small_budget):
    result = profile(module.uneven[(1024, 1024), 32], floats(32))
    assert result.is_sampled and 100 < result.blocks_run < 1000
    assert result.operations == pytest.approx(1024**2 / 4 * 32, rel=0.1)
    assert f"scaled up from {result.blocks_run} of its 1,048,576 blocks" in str(result)


def test_blocks_that_wait_for_earlier_ones_run_in_order(module, small_budget):
    result = profile(module.chain[100_000, 1], np.zeros(100_000, np.int32))
    assert f"the first {result.blocks_run} of its 100,000 blocks" in str(result)


def test_a_block_that_never_ends_is_stopped(module, small_budget):
    result = profile(module.endless[2, 32], np.zeros(1, np.int32))
    assert result.is_sampled and "was stopped" in str(result)


def test_it_runs_on_copies_in_silence_and_reports_mistakes_as_a_launch_does(module, capsys):
    x = np.arange(32, dtype=np.float32)
    with pytest.warns(KernelWarning, match=r"reads x\[32\]"):
        assert profile(module.stray[1, 32], 0, x).accesses[0].per_request == 4
    with pytest.raises(KernelError, match=r"writes x\[32\]"):
        profile(module.stray[1, 32], 1, x)
    assert (x == np.arange(32)).all() and not capsys.readouterr().out


def test_an_empty_kernel(module):
    result = profile(module.nothing[1, 1])
    assert (result.lines, result.operations_per_byte) == ((), None)
    assert "nothing" in str(result) and "nothing" in result._repr_html_()


def test_what_is_not_a_launch_is_refused(module):
    with pytest.raises(TypeError, match=r"write profile\(kernel\[grid, block\]"):
        profile(module.nothing)
    with pytest.raises(TypeError, match="only with another launch"):
        profile(module.nothing[1, 1], vs=lambda: None)
