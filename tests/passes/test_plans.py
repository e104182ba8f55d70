"""Whatever the lanes are, a kernel gives the same results, and a message names the same thread."""

import re

import numpy as np
import pytest
from support import compiled, run_everywhere

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning

SORT = """__global__ void k(const int *keys, int *out) {{
    {declared}
    int t = threadIdx.x, first = blockIdx.x * 64;
    s[t] = keys[first + t], s[t + 32] = keys[first + t + 32];
    for (int size = 2; size <= 64; size *= 2)
        for (int stride = size / 2; stride > 0; stride /= 2) {{
            __syncthreads();
            int at = 2 * t - (t & (stride - 1)), a = s[at], b = s[at + stride];
            if ((a > b) == ((t & size / 2) == 0)) s[at] = b, s[at + stride] = a;
        }}
    __syncthreads();
    out[first + t] = s[t], out[first + t + 32] = s[t + 32];
}}"""


def remarks(kernel, name):
    return " ".join(str(said) for step in kernel.passes() if step.name == name for said in step.remarks)


def message_of(launch, *arguments):
    with pytest.raises(KernelError) as error:
        launch(*arguments)
    return str(error.value).split("note: the kernel")[0]


@pytest.mark.parametrize("declared", ["__shared__ int s[64];", "extern __shared__ int s[];"])
@pytest.mark.parametrize("blocks", [3, 128, 1001])
def test_a_sorting_network_has_blocks_as_lanes_if_there_are_enough(declared, blocks):
    kernel = compiled(SORT.format(declared=declared))
    keys = np.random.default_rng(blocks).integers(-99, 99, (blocks, 64), np.int32)
    kernel[blocks, 32, 0, 256](keys, out := np.zeros_like(keys))
    assert np.array_equal(out, np.sort(keys))
    assert ("blocks: on" in remarks(kernel, "across_blocks")) == (blocks > 3)


@pytest.mark.parametrize("length, shared_bytes", [(64 * 133 + 40, 256), (64 * 140, 252)])
@pytest.mark.filterwarnings("ignore::gpu2cpu_magic.KernelWarning")
def test_a_fault_in_a_block_that_is_a_lane_names_that_block(length, shared_bytes):
    source, keys = SORT.format(declared="extern __shared__ int s[];"), np.zeros(64 * 140, np.int32)
    kernels = compiled(source), compiled(source, disable="across_blocks")
    ours, usual = (message_of(k[140, 32, 0, shared_bytes], keys, np.zeros(length, np.int32)) for k in kernels)
    assert "blocks: on" in remarks(kernels[0], "across_blocks")
    assert ours == usual
    assert ("thread (8,0,0) of block (133,0,0)" if shared_bytes == 256 else "s[63]") in ours


def test_lanes_lie_along_y_if_the_row_comes_from_x_and_a_fault_names_the_users_thread():
    source = """__global__ void k(int n, const float *a, float *out) {
        int i = threadIdx.x * n + threadIdx.y;
        out[i] = a[i] + threadIdx.x;
    }"""
    a, out = np.arange(8 * 16, dtype=np.float32), np.zeros(8 * 16, np.float32)
    kernel = compiled(source)
    kernel[1, (8, 16)](16, a, out)
    assert out.tolist() == (a + np.arange(8).repeat(16)).tolist()
    assert "along y" in remarks(kernel, "swap_axes")
    assert "thread (7,0,0) of block (0,0,0) writes out[112]" in message_of(
        kernel[1, (8, 16)], 16, a, out[:99]
    )


def test_the_planner_says_what_it_chose_and_what_the_others_would_cost():
    kernel = compiled("""__global__ void k(const int *start, const int *column, const float *x, float *out) {
        float sum = 0;
        for (int e = start[threadIdx.x]; e < start[threadIdx.x + 1]; e++) sum += x[column[e]];
        out[threadIdx.x] = sum;
    }""")
    kernel[1, 64](np.arange(65, dtype=np.int32), np.zeros(64, np.int32), *np.ones((2, 64), np.float32))
    assert "gets no lanes" in (said := remarks(kernel, "choose_lanes")) and "with 16 lanes" in said


@pytest.mark.parametrize("size", [1, 300, 70_000, 9_000_000])
def test_cores_that_add_floats_on_their_own_lose_nothing(size):
    kernel = compiled("""__global__ void k(const int *x, float *sums, int *most) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        atomicAdd(&sums[x[i]], 1.0f);
        atomicMax(&most[x[i] % 100], -i);
    }""")
    x = np.random.default_rng(size).integers(0, size, 64 * 4000, np.int32)
    sums, most = np.full(size, -0.0, np.float32), np.full(101, -(10**9), np.int32)
    for _ in range(3):  # The later launches are shared out from the start.
        kernel[4000, 64](x, sums, most)
    counts, expected = np.bincount(x, minlength=size), np.full(101, -(10**9))
    np.maximum.at(expected, x % 100, -np.arange(len(x)))
    assert np.array_equal(sums, 3 * counts) and np.array_equal(np.signbit(sums), counts == 0)
    assert np.array_equal(most, expected)


def test_the_native_forms_give_the_librarys_bits():
    source = """#include <cuda_fp16.h>
    __global__ void k(const unsigned *words, unsigned *out) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned word = words[i];
        out[4 * i] = __float_as_uint(__half2float(__ushort_as_half(i)));
        out[4 * i + 1] = __half_as_ushort(__float2half(__uint_as_float(word)));
        out[4 * i + 2] = __dp4a(word, word * 77777u, 5u);
        out[4 * i + 3] = __dp4a((int)word, (int)(word * 77777u), i);
    }"""
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        near_halves = halves.astype(np.float32).view(np.uint32) + np.uint32(
            0x1000
        )  # Ties, for the most part.
    for words in near_halves, np.random.default_rng(0).integers(0, 1 << 32, 1 << 16, np.uint32):
        ours, librarys = np.zeros((2, 4 << 16), np.uint32)
        compiled(source)[256, 256](words, ours)
        compiled(source, disable="native_forms")[256, 256](words, librarys)
        assert np.array_equal(ours, librarys)
    assert "dot_bytes" in compiled(source).passes(256)[-1].ir


def test_a_variable_that_is_read_through_a_narrower_type_stays_in_registers():
    source = """__global__ void k(const uint2 *in, int *out) {
        uint2 v = in[threadIdx.x];
        ((unsigned char *)&v)[5] = 7;
        out[threadIdx.x] = ((short *)&v)[1] + ((short *)&v)[2];
    }"""
    words = np.array([[0xFFFE0001, 0x00000003]] * 4, np.uint32)
    run_everywhere(source, words, out := np.zeros(4, np.int32), block=4)
    assert out.tolist() == [-2 + 0x0703] * 4
    assert "local" not in compiled(source).passes(4)[-1].ir


@pytest.mark.parametrize("first", [-1, 0, 40, 41])
def test_guards_that_were_merged_still_catch_either_end(first):
    taps = " + ".join(f"p[{tap}]" for tap in range(13))
    kernel = compiled(f"""__global__ void k(const int *firsts, const int *a, int *out) {{
        const int *p = a + firsts[0] + threadIdx.x;
        out[threadIdx.x] = {taps};
    }}""")
    arguments = np.array([first], np.int32), np.ones(68, np.int32), (out := np.zeros(16, np.int32))
    if first in (0, 40):
        kernel[1, 16](*arguments)
    else:
        with pytest.warns(KernelWarning, match=r"reads a\[(-1|68)\]"):
            kernel[1, 16](*arguments)
    assert out.tolist() == [13 - (first < 0), *[13] * 14, 13 - (first > 40)]
    assert "guards by the ends" in remarks(kernel, "merge_guards")


@pytest.mark.parametrize("length", [16, 11])
@pytest.mark.filterwarnings("ignore::gpu2cpu_magic.KernelWarning")
def test_a_small_table_is_looked_up_and_gives_zero_past_its_end(length):
    kernel = compiled("""__global__ void k(const unsigned char *codes, const float *levels, float *out) {
        out[threadIdx.x] = levels[codes[threadIdx.x] >> 4];
    }""")
    codes, levels = np.arange(0, 256, 4, dtype=np.uint8)[::-1].copy(), np.arange(1, 17, dtype=np.float32)
    kernel[1, 64](codes, levels[:length], out := np.zeros(64, np.float32))
    assert np.array_equal(out, np.where(codes >> 4 < length, levels[codes >> 4], 0))


SCENE = """
struct Shape { __device__ virtual void meet(const float &x, float &nearest) const = 0; };
struct Point : Shape {
    float at;
    __device__ Point(float at) : at(at) {}
    __device__ void meet(const float &x, float &nearest) const { nearest = fminf(nearest, fabsf(x - at)); }
};
struct List : Shape {
    Shape *items[3];
    int count;
    __device__ List(Shape *a, Shape *b, Shape *c) : items{a, b, c}, count(c ? 3 : 2) {}
    __device__ void meet(const float &x, float &nearest) const {
        for (int i = 0; i < count; i++) items[i]->meet(x, nearest);
    }
};
__global__ void build(Shape **world) {
    *world = new List(new Point(3), new List(new Point(20), new Point(41), nullptr), new Point(60));
}
__global__ void k(Shape **world, float *out) {
    int t = threadIdx.y * 8 + threadIdx.x;
    float nearest = 99;
    (*world)->meet(t, nearest);
    out[t] = nearest;
}"""


def test_threads_that_visit_the_same_objects_make_their_virtual_calls_in_lanes():
    module, world, out = gpu2cpu_magic.compile(SCENE), np.zeros(1, np.uint64), np.zeros(64, np.float32)
    module.build[1, 1](world)
    module.k[1, (8, 8)](world, out)
    assert out.tolist() == [min(abs(t - at) for at in (3, 20, 41, 60)) for t in range(64)]
    assert "the lanes call" in remarks(module.k, "vectorise")
    assert "`nearest` in slots" in remarks(module.k, "bind_references")
    assert re.search(r"function \S+\(%active: <\d+ x bool>, %this: List\*\)", module.k.passes()[-1].ir)
