"""Kernels that the plain rule of a pass would get wrong, run on every engine."""

import numpy as np
import pytest
from support import compiled, run_everywhere

from gpu2cpu_magic import KernelWarning


def result(body, block, n=5, start=None, shared="", **choices):
    out = np.zeros(64, np.int32) if start is None else np.array(start, np.int32)
    run_everywhere(
        f"__global__ void k(int n, int *out) {{ {shared} int t = threadIdx.x; {body} }}",
        n,
        out,
        block=block,
        **choices,
    )
    return out.tolist()


def test_a_load_that_crosses_a_barrier_is_not_done_again():
    body = "int old = out[t]; __syncthreads(); out[7 - t] = 0; __syncthreads(); out[t] += old;"
    assert result(body, 8, start=range(8)) == list(range(8))


def test_returned_threads_are_not_revived_and_live_ones_do_not_stop():
    body = "if (t < 2 || t >= n) return; for (int k = 0; k < 3; k++) { out[t] += 1; __syncthreads(); }"
    assert result(body, 8)[:8] == [0, 0, 3, 3, 3, 0, 0, 0]


def test_carried_values_may_swap_across_barriers():
    body = """int a = t, b = -t;
        for (int k = 0; k < n; k++) { int c = a; a = b; __syncthreads(); b = c; }
        out[t] = a;"""
    assert result(body, 20)[:20] == [-t for t in range(20)]


def test_lanes_that_hit_one_address_all_count():
    body = "atomicAdd(&out[t / 8], 1); atomicAdd(&s, t); __syncthreads(); out[9] = s;"
    out = result(body, 40, shared="__shared__ int s; s = 0; __syncthreads();")
    assert out[:10] == [8] * 5 + [0] * 4 + [sum(range(40))]


def test_each_lane_gets_its_own_ticket():
    assert sorted(result("if (t % 3) out[1 + atomicAdd(out, 1)] = t;", 30)[1:21]) == [
        t for t in range(30) if t % 3
    ]


def test_a_store_to_one_address_comes_from_an_active_lane():
    assert result("if (t > 2 && t < 4) out[0] = t;", 32)[0] == 3


def test_lanes_that_are_masked_off_neither_divide_nor_load():
    assert result("if (t > 0 && t < 4) out[t] = 12 / t + out[40 + 60 / t / 3];", 32)[:5] == [0, 12, 6, 4, 0]


def test_a_masked_store_leaves_its_neighbours_alone():
    assert result("if (t & 1) out[3 * t] = 1;", 16, start=[9] * 48) == [
        1 if k % 6 == 3 else 9 for k in range(48)
    ]


def test_a_narrow_subscript_wraps_between_lanes():
    out = result("unsigned char i = t + 250; out[t] = out[i + 16];", 16, start=range(300))
    assert out[:16] == [(t + 250) % 256 + 16 for t in range(16)]


def test_an_unsigned_subscript_wraps_back_into_a_tile():
    body = "s[1][t] = t; __syncthreads(); if (t) out[t] = s[1][threadIdx.x - 1] + s[1][threadIdx.x - n / 5];"
    assert result(body, 16, shared="__shared__ int s[2][16];")[:16] == [0, *range(0, 30, 2)]


def test_a_local_array_with_elements_of_two_sizes():
    body = "int v[2] = {t, 0}; ((char *)v)[4 + n % 2] = 1; __syncthreads(); out[t] = v[t & 1];"
    assert result(body, 20)[:20] == [256 if t & 1 else t for t in range(20)]


def test_a_pointer_that_is_null_in_some_lanes():
    body = "int *p = nullptr; if (t & 1) p = out + t; __syncthreads(); if (p) *p = 1; else out[t] = 2;"
    assert result(body, 20)[:20] == [2, 1] * 10


@pytest.mark.parametrize(
    ("head", "iterations"),
    [
        ("unsigned char i = t; i < 250; i += 5", lambda t: (254 - t) // 5),
        ("int i = INT_MAX - 64 + t; i < INT_MAX; i++", lambda t: 64 - t),
    ],
)
def test_a_thread_that_has_left_a_loop_does_not_wrap_back_into_it(head, iterations):
    assert result(f"for ({head}) out[t]++;", 64) == [iterations(t) for t in range(64)]


@pytest.mark.parametrize("start", [0, 3, 16])
def test_a_total_in_a_register_is_seen_through_an_overlapping_argument(start):
    kernel = compiled("__global__ void k(int *x, int *out) { for (int k = 0; k < 16; k++) *out += x[k]; }")
    both, expected = np.arange(17, dtype=np.int32), list(range(17))
    for k in range(16):
        expected[start] += expected[k]
    kernel[1, 1](both[:16], both[start:])
    assert both.tolist() == expected


def test_a_loop_with_no_rounds_does_not_touch_its_total():
    assert result("for (int k = 5; k < n; k++) out[t + 1000] += k;", 8) == [0] * 64


def test_a_loop_that_breaks_makes_its_first_round_once():
    body = "for (int k = 0; k < out[60]; k++) { out[t] += 1; if (k == n) break; }"
    assert result(body, 8, start=[0] * 60 + [9])[:8] == [6] * 8


def test_a_stray_read_does_not_spoil_the_neighbour_that_is_loaded_with_it():
    source = """__global__ void k(int n, const int *a, int *out) {
        unsigned i = threadIdx.x * n;
        out[threadIdx.x] = a[i - 1] + a[i];
    }"""
    with pytest.warns(KernelWarning):
        compiled(source)[1, 16](2, np.arange(1, 33, dtype=np.int32), out := np.zeros(16, np.int32))
    assert out.tolist() == [1 + 4 * t for t in range(16)]


def test_a_constant_table_is_shared_by_the_threads():
    body = f"const int table[] = {{{', '.join(str(-k * k) for k in range(64))}}}; out[t] = table[63 - t];"
    assert result(body, 64) == [-((63 - t) ** 2) for t in range(64)]
    assert "constant @table" in compiled(f"__global__ void k(int *out, int t) {{ {body} }}").passes()[0].ir


@pytest.mark.thorough
def test_a_kernel_with_so_many_loops_that_each_gets_a_function():
    total = """s[t] = x + v[t & 1]; __syncthreads();
        for (int d = 4; d > 0; d /= 2) { if (t < d) s[t] += s[t + d]; __syncthreads(); }
        x = s[0] % 1000; __syncthreads();"""
    expected = 5
    for _ in range(30):
        expected = (8 * expected + 12) % 1000
    body = f"int x = n, v[2] = {{1, 2}}; {total * 30} out[t] = x;"
    found = result(body, 8, shared="__shared__ int s[8];", engines=["lanes"])
    assert found[:8] == [expected] * 8


def test_a_kernel_that_does_nothing():
    assert result("int unused = n + t;", 8) == [0] * 64


@pytest.mark.parametrize(
    ("body", "remark"),
    [
        (
            "int x = a[threadIdx.x];\n__syncthreads();\na[0] = x;",
            "line 2: kept `x` per thread: it crosses the barrier on line 3",
        ),
        (
            "a[threadIdx.x] = a[9 * threadIdx.x];",
            "line 2: `a[9 * threadIdx.x]` gathers: its lanes are not side by side",
        ),
        (
            "while (atomicAdd(a, 0) != threadIdx.x) {} atomicAdd(a, 1);",
            "line 2: threads are resumable: this loop may be waiting for another thread",
        ),
    ],
)
def test_remarks_are_on_the_users_lines(body, remark):
    snapshots = compiled(f"__global__ void k(int *a) {{\n{body}\n}}").passes(block=32)
    assert any(str(said).startswith(remark) for snapshot in snapshots for said in snapshot.remarks)


def test_a_compare_and_swap_loop_needs_no_resumable_threads():
    source = """__global__ void k(int *a) {
        int old = *a, guess;
        do { guess = old; old = atomicCAS(a, guess, guess * 3 % 101); } while (old != guess);
    }"""
    run_everywhere(source, a := np.ones(1, np.int32), grid=2, block=20)
    assert a[0] == pow(3, 40, 101)
    assert "lanes=16" in compiled(source).passes(block=20)[-1].ir


def test_only_optional_passes_can_be_disabled():
    with pytest.raises(ValueError, match=r"cannot disable 'vectorize'.*Did you mean 'vectorise'"):
        compiled("__global__ void k() {}", disable="vectorize")
    names = [step.name for step in compiled("__global__ void k() {}", disable=["vectorise"]).passes(block=8)]
    assert "specialise" in names and "vectorise" not in names


@pytest.mark.parametrize("block", [(2, 8), (3, 5), (2, 2, 4)])
def test_no_thread_of_a_narrow_block_passes_the_test(block):
    assert result("if (threadIdx.x < blockDim.x / 4) out[threadIdx.y * 2 + t] = 1;", block) == [0] * 64


def test_a_tile_with_a_halo_keeps_its_lanes():
    kernel = compiled(
        "__global__ void k(int *a) { if (threadIdx.x < 15) a[threadIdx.y * 16 + threadIdx.x] = 1; }"
    )
    assert "lanes=16" in kernel.passes((16, 16))[-1].ir


def test_a_counter_that_goes_down_by_wrapping_around():
    body = "long z = 0; for (unsigned k = n - 1; k < n; k += -1) { out[z >> 32] += 1; z += 0xffffffffu; }"
    assert result(body, 1)[:5] == [2, 1, 1, 1, 0]


def test_a_gather_through_a_pointer_before_its_array():
    assert result("int *p = out - 3; out[32 + t] = p[3 + t * t % 32];", 16, start=range(48))[32:] == [
        t * t % 32 for t in range(16)
    ]


def test_a_small_sort_with_a_triangular_loop_leaves_memory():
    body = """int v[6], count = 0;
        for (int i = 0; i < 3; i++) for (int j = 0; j < 2; j++) v[count++] = (t + 2 * i + j) * n % 7;
        for (int i = 0; i < 3; i++)
            for (int j = i + 1; j < 6; j++) if (v[j] < v[i]) { int held = v[i]; v[i] = v[j]; v[j] = held; }
        out[t] = v[2];"""
    assert result(body, 16)[:16] == [sorted((t + k) * 5 % 7 for k in range(6))[2] for t in range(16)]
    kernel = compiled(f"__global__ void k(int n, int *out) {{ int t = threadIdx.x; {body} }}")
    assert "local" not in kernel.passes(16)[-1].ir


@pytest.mark.parametrize(("length", "lanes"), [(200, 16), (600, 8)])
def test_long_arrays_of_doubles_take_fewer_lanes_to_stay_in_the_cache(length, lanes):
    body = f"""double v[{length}];
        for (int i = 0; i < {length}; i++) v[i] = t + i;
        out[t] = v[n];"""
    assert result(body, 32)[:32] == list(range(5, 37))
    kernel = compiled(f"__global__ void k(int n, int *out) {{ int t = threadIdx.x; {body} }}")
    assert f"lanes={lanes} " in kernel.passes(32)[-1].ir
