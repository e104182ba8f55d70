"""Passes that make or check many accesses at once must not lose one, nor hide a stray one."""

import numpy as np
import pytest
from support import compiled, run_everywhere

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning

COUNT = """__global__ void k(const int *x, {0} *bins) {{
    atomicAdd(&bins[x[blockIdx.x * blockDim.x + threadIdx.x]], 1);
}}"""


@pytest.mark.parametrize("size", [1, 7, 4096, 4097, 50_000])
@pytest.mark.parametrize(("type", "dtype"), [("int", np.int32), ("unsigned long long", np.uint64)])
def test_cores_that_count_on_their_own_lose_nothing(type, dtype, size):
    x, bins = np.random.default_rng(size).integers(0, size, 64 * 4000, np.int32), np.ones(size, dtype)
    for _ in range(3):  # The later launches are shared out from the start.
        compiled(COUNT.format(type))[4000, 64](x, bins)
    assert bins.tolist() == (1 + 3 * np.bincount(x, minlength=size)).tolist()


def test_a_stray_count_is_reported_and_the_others_are_kept():
    x, both = np.arange(64, dtype=np.int32) % 9, np.zeros(16, np.int32)
    with pytest.raises(KernelError, match=r"updates bins\[8\]"):
        compiled(COUNT.format("int"))[1, 64](x, both[:8])
    assert both.tolist() == [8] + [7] * 7 + [0] * 8


def test_what_was_counted_before_an_assertion_failed_is_kept():
    kernel = compiled("__global__ void k(int *n) { assert(blockIdx.x < 3); atomicAdd(n, 1); }")
    with pytest.raises(KernelError):
        kernel[4, 64](count := np.zeros(1, np.int32))
    assert count[0] in (64, 128, 192)  # Another core may reach the last block early.


def test_a_count_is_seen_through_an_overlapping_argument():
    kernel = compiled("__global__ void k(int *n, int *m) { atomicAdd(n, 1); __syncthreads(); m[1] = *m; }")
    kernel[1, 64](one := np.zeros(2, np.int32), other := np.zeros(2, np.int32))
    kernel[1, 64](both := np.zeros(2, np.int32), both)
    assert (one.tolist(), other.tolist(), both.tolist()) == ([64, 0], [0, 0], [64, 64])


@pytest.mark.parametrize(("type", "dtype"), [("unsigned char", np.uint8), ("float", np.float32)])
@pytest.mark.parametrize("stride", ["3", "5", "n"])
def test_the_last_member_of_a_run_of_stores_may_be_outside(type, dtype, stride):
    kernel = compiled(f"""__global__ void k(int n, {type} *out) {{
        int i = threadIdx.x * {stride};
        out[i] = 1; out[i + 1] = 2; out[i + 2] = 3;
    }}""")
    step = 3 if stride == "3" else 5
    whole, expected = np.zeros(32 * step, dtype), np.tile([1, 2, 3, 0, 0][:step], 32)
    expected[31 * step + 2] = 0
    with pytest.raises(KernelError, match=rf"thread \(31,0,0\).* writes out\[{31 * step + 2}\]"):
        kernel[1, 32](5, whole[: 31 * step + 2])
    assert whole.tolist() == expected.tolist()


def test_four_iterations_at_once_see_each_others_stores():
    kernel = compiled("""__global__ void k(int n, const int *a, int *out) {
        for (int k = 0; k < n - 1; k++) out[threadIdx.x * n + k] = 2 * a[threadIdx.x * n + k];
    }""")
    both = np.ones(9 * 16 + 1, np.int32)
    kernel[1, 16](9, both[:-1], both[1:])
    assert both[:-1].tolist() == [1, 2, 4, 8, 16, 32, 64, 128, 256] * 16


def test_a_corner_of_a_block_that_is_outside_is_reported():
    kernel = compiled("__global__ void k(int n, int *out) { out[(15 - threadIdx.y) * n + threadIdx.x] = 1; }")
    whole = np.zeros(256, np.int32)
    with pytest.raises(KernelError, match=r"thread \(15,0,0\).* writes out\[255\]"):
        kernel[1, (16, 16)](16, whole[:255])
    assert whole.tolist() == [1] * 255 + [0]


def test_rows_that_wrap_around_between_the_corners_are_guarded():
    source = "__global__ void k(int n, int *a) { a[threadIdx.x] |= a[threadIdx.y * n + threadIdx.x]; }"
    with pytest.warns(KernelWarning):
        compiled(source)[1, (16, 9)](1 << 29, a := np.arange(16, dtype=np.int32))
    assert a.tolist() == list(range(16))


@pytest.mark.parametrize("stride", [1, 2, -1, 17, 64, 65, 5000])
def test_inactive_lanes_may_overhang_a_shared_array(stride):
    source = f"""__global__ void k(int n, int *out) {{
        __shared__ int before[4], s[70], after[4];
        int t = threadIdx.x, i = 2 + (t - n) * {stride};
        s[t] = s[t + 38] = t; before[t & 3] = after[t & 3] = 5; __syncthreads();
        if (i >= 0 && i < 32) s[i] += 100;
        __syncthreads();
        out[t] = s[t] + before[t & 3] * after[t & 3];
    }}"""
    run_everywhere(source, 9, out := np.zeros(32, np.int32), block=32)
    reached = {2 + (t - 9) * stride for t in range(32)}
    assert out.tolist() == [t + 25 + 100 * (t in reached) for t in range(32)]


@pytest.mark.parametrize("width", [1, 15, 16, 17, 40, 64, -20, 0])
@pytest.mark.parametrize("start", [0, 5, -70, 2**31 - 40])
def test_a_flat_index_is_cut_as_c_cuts_it(width, start):
    source = """__global__ void k(int start, int width, const int *a, int *out) {
        int i = start + threadIdx.x, row = i / width, column = i % width;
        out[threadIdx.x] = row * 1000 + (column >= 0 && column < 64 ? a[column] : -1);
    }"""
    a, out = np.arange(64, dtype=np.int32), np.zeros(96, np.int32)
    run_everywhere(source, start, width, a, out, block=96, engines=["lanes"])
    indices = np.arange(start, start + 96).astype(np.int32).astype(np.int64)
    columns = np.fmod(indices, width) if width else indices
    rows = (indices - columns) // width if width else -1
    expected = rows * 1000 + np.where((columns >= 0) & (columns < 64), columns, -1)
    assert out.tolist() == expected.astype(np.int32).tolist()


def test_every_block_runs_once_and_the_lowest_fault_is_reported():
    """The first share is slow, so another core takes its blocks after higher ones."""
    kernel = compiled("""__global__ void k(int *runs, float *sink) {
        int b = blockIdx.y * gridDim.x + blockIdx.x;
        float x = 0;
        for (int k = 0; k < (b < 40 ? 200000 : 1); k++) x = x * 0.5f + k;
        runs[b] += 1;
        sink[b < 400 ? 0 : b] = x;
    }""")
    runs = np.zeros(37 * 27, np.int32)
    for _ in range(3):
        with pytest.raises(KernelError, match=r"block \(30,10,0\) writes sink\[400\]"):
            kernel[(37, 27), 1](runs, np.zeros(1, np.float32))
    assert runs.tolist() == [3] * runs.size


def test_two_huge_subscripts_do_not_wrap_back_into_the_array():
    kernel = compiled("__global__ void k(int *x, int *out) { (out + x[threadIdx.x])[x[threadIdx.x]] = 7; }")
    with pytest.raises(KernelError, match="out-of-bounds"):
        kernel[1, 16](np.full(16, -(2**31), np.int32), out := np.zeros(16, np.int32))
    assert not out.any()


def test_counting_through_a_null_pointer_is_reported():
    with pytest.raises(KernelError, match="null pointer"):
        compiled("__global__ void k() { int *p = 0; atomicAdd(p + threadIdx.x, 1); }")[1, 16]()


def test_a_joined_store_does_not_blame_the_side_that_was_not_taken():
    kernel = compiled("""__global__ void k(int *out) {
        if (out[0] > threadIdx.x)
            out[threadIdx.x + 1] = 1;
        else
            out[threadIdx.x + 1] = 2;
    }""")
    with pytest.raises(KernelError) as caught:
        kernel[1, 32](np.zeros(20, np.int32))
    assert caught.value.diagnostics[0].span.line == 2


def test_an_argument_may_be_a_device_variable():
    module = gpu2cpu_magic.compile("""__device__ int total[4];
        __global__ void k(int n, const int *x) { for (int k = 0; k < n; k++) total[3] += x[k]; }""")
    total = module.symbols["total"]
    total[:] = 1
    module.k[1, 1](4, np.ones(4, np.int32))
    module.k[1, 1](4, total)
    assert total.tolist() == [1, 1, 1, 16]


@pytest.mark.parametrize(
    ("body", "remark"),
    [
        (
            "for (int j = 0; j < n; j++) sum = a[j].at[0] + a[j].at[2] + sum / n;",
            "moved 2 guards out of this loop",
        ),
        ("sum = a[threadIdx.x].at[0] + a[threadIdx.x].at[2];", "checked 3 guards once for the whole block"),
    ],
)
def test_an_array_within_a_struct_is_checked_ahead_to_its_last_element(body, remark):
    kernel = compiled(f"""struct V {{ int at[3]; }};
        __global__ void k(int n, const V *rows, int skipped, int *out) {{
            const V *a = (const V *)((const int *)rows + skipped);
            int sum = threadIdx.x;
            {body}
            out[threadIdx.x] = sum;
        }}""")
    assert remark in [said.message for step in kernel.passes(block=256) for said in step.remarks]
    whole, out = np.ones((257, 3), np.int32), np.zeros(256, np.int32)
    kernel[1, 256](256, whole[:256], 0, out)
    assert out[-1] == 2
    with pytest.warns(KernelWarning, match="out-of-bounds"):
        kernel[1, 256](256, whole[:256], 1, out)
    assert out[-1] == 1
