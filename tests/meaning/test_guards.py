"""No access leaves its allocation. Each array here is the middle of a larger one, which must not change."""

import numpy as np
import pytest
from support import compiled, on_engine

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning

# Between them, these take every way of reaching memory: one place, side by side, strided and scattered.
SUBSCRIPTS = [
    "t + 3",
    "t - 3",
    "40 - t",
    "2 * t",
    "7 * t",
    "t * t",
    "n + 39",
    "(size_t)t << 40",
    "t - 1u",
    "-n",
]


def fenced(count, dtype=np.int32):
    whole = np.full(count + 200, 77, dtype)
    return whole, whole[100:-100]


def subscripts_of(expression):
    python = expression.replace("(size_t)", "").replace("t - 1u", "(t - 1) % 2**32")
    return [eval(python, {"t": t, "n": 1}) for t in range(40)]


@pytest.mark.parametrize("subscript", SUBSCRIPTS)
def test_a_stray_read_gives_zero_and_a_warning(subscript, engine):
    source = f"__global__ void k(int n, int *a, int *b) {{ int t = threadIdx.x; b[t] = a[{subscript}]; }}"
    (_, a), out = fenced(40), np.zeros(40, np.int32)
    a[:] = np.arange(1, 41)
    with pytest.warns(KernelWarning, match=r"reads a\[-?\d+\], but a has 40 elements \[out-of-bounds\]"):
        on_engine(source, engine)[1, 40](1, a, out)
    assert out.tolist() == [k + 1 if 0 <= k < 40 else 0 for k in subscripts_of(subscript)]


@pytest.mark.parametrize("subscript", SUBSCRIPTS)
@pytest.mark.parametrize("write", ["a[{}] = 1", "atomicExch(&a[{}], 1)"])
def test_a_stray_write_is_dropped_and_is_an_error(subscript, write, engine):
    source = f"__global__ void k(int n, int *a) {{ int t = threadIdx.x; {write.format(subscript)}; }}"
    whole, a = fenced(40)
    with pytest.raises(KernelError, match=r"a\[-?\d+\], but a has 40 elements \[out-of-bounds\]"):
        on_engine(source, engine)[1, 40](1, a)
    assert np.flatnonzero(whole != 77).tolist() == sorted(
        {100 + k for k in subscripts_of(subscript) if 0 <= k < 40}
    )


def test_the_message_names_the_first_thread_and_the_fix():
    source = (
        "__global__ void k(float *out) {\n    int i = blockIdx.x * 256 + threadIdx.x;\n    out[i] = 1;\n}"
    )
    with pytest.raises(KernelError) as raised:
        compiled(source)[8, 256](np.zeros(1027, np.float32))
    assert str(raised.value).split("\n") == [
        "<source>:3:5: error: thread (3,0,0) of block (4,0,0) writes out[1027], but out has 1027 elements "
        "[out-of-bounds]",
        "    3 |     out[i] = 1;",
        "      |     ^~~~~~",
        "note: this happened 1,021 times",
        "note: the grid has 2048 threads; is a check such as `if (i < n)` missing?",
        f"note: the kernel `k` was launched on line {raised.tb.tb_lineno} of test_guards.py",
        f"{raised.tb.tb_lineno:5} |         compiled(source)[8, 256](np.zeros(1027, np.float32))",
    ]


@pytest.mark.parametrize(
    ("body", "n", "cure"),
    [
        ("if (i <= n) a[i] = 1;", 40, "`i <= n` on line 2 lets the limit itself through"),
        ("if (i > n) return; a[i] = 1;", 40, "`i > n` on line 2 lets the limit itself through"),
        ("for (int k = 0; k <= n; k++) a[k] = 1;", 40, "`k <= n` on line 2 lets the limit itself through"),
        (
            "if (i < n) a[i] = 1;",
            50,
            "`i < n` on line 2 lets 40 through; is its limit more than the length of a?",
        ),
        ("if (i > 0 && n > i) a[i] = 1;", 50, "`n > i` on line 2 lets 40 through"),
        ("if (i < 1 || i >= n) return; a[i] = 1;", 50, "`i >= n` on line 2 lets 40 through"),
        ("for (int k = i; k < n; k += 64) a[k] = 1;", 50, "`k < n` on line 2 lets 40 through"),
        ("if (i < n) set(a, i);", 50, "`i < n` on line 2 lets 40 through"),
        ("if (i < n) a[i + 1] = 1;", 40, "`i < n` on line 2 tests only a part of this subscript"),
        ("if (i < n) a[2 * i] = 1;", 40, "`i < n` on line 2 tests only a part of this subscript"),
        ("if (i < n) a[0] = 0; a[i] = 1;", 40, "`i < n` on line 2 does not protect this access"),
        ("if (i < n); a[i] = 1;", 40, "`i < n` on line 2 decides nothing"),
        ("if (i < n || n > 0) a[i + 1] = 1;", 40, "`i < n` on line 2 does not protect this access"),
        ("a[40 * blockIdx.x] = 1;", 40, "each block has its own part of a"),
        ("if (i < n) a[i - 1] = 1;", 40, "the subscript went below 0"),
        ("if (i < n) a[threadIdx.x - 1] = 1;", 40, "the subscript went below 0"),
        ("if (i > 0) a[i] = 1;", 40, "the grid has 64 threads; is a check such as `if (i < n)` missing?"),
        ("a[threadIdx.y * n + i] = 1;", 40, "the grid has 64 threads; is a check such as `if (x < width &&"),
    ],
)
def test_the_cure_fits_the_tests_that_the_kernel_has(body, n, cure):
    source = f"""__device__ void set(int *a, int at) {{ a[at] = 1; }} __global__ void k(int n, int *a) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"""
    with pytest.raises(KernelError) as raised:
        compiled(source, disable="vectorise")[2, 32](n, np.zeros(40, np.int32))
    assert raised.value.findings[0].notes[-1].startswith(cure)


def test_an_overrun_of_a_struct_that_is_passed_by_value():
    source = "struct S { int v[4]; }; __global__ void k(S s, int *a) { a[threadIdx.x] = s.v[threadIdx.x]; }"
    with pytest.warns(KernelWarning, match="reads byte 16 of s, but s has 16 bytes"):
        compiled(source)[1, 5]({"v": [1, 2, 3, 4]}, np.zeros(5, np.int32))


def test_no_check_is_suggested_for_a_subscript_that_was_loaded():
    source = "__global__ void k(const int *at, int *a) { a[at[threadIdx.x]] = 1; }"
    with pytest.raises(KernelError) as raised:
        compiled(source)[1, 32](np.full(32, 9, np.int32), np.zeros(8, np.int32))
    assert raised.value.findings[0].notes == ()


def test_a_lane_that_is_masked_off_does_not_fault(engine):
    source = (
        "__global__ void k(int *a) { int t = threadIdx.x; if (t > 0 && t < 5) a[t - 1] += a[4 - t] * 0 + 1; }"
    )
    whole, a = fenced(4)
    on_engine(source, engine)[1, 64](a)
    assert np.flatnonzero(whole != 77).tolist() == [100, 101, 102, 103]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "__shared__ int s[4][4]; s[n][t] = 1; a[0] = s[0][0];",
            r"writes s\[4\]\[0\], but s has 4 x 4 elements",
        ),
        ("extern __shared__ int s[]; s[t] = 1;", r"(?s)s has 0 elements.*shared_bytes"),
        ("int v[4] = {}; v[n + t] = 1; a[0] = v[t & 3];", r"writes v\[4\], but v has 4 elements"),
        ("int v[4] = {}; v[t] = 1; __syncthreads(); a[0] = v[t & 3];", r"thread \(4,0,0\).* writes v\[4\]"),
        ("int v[2]; int *p = t % 2 ? v : a; p[n] = 1;", r"thread \(1,0,0\).* writes v\[4\]"),
        ("int *p = n > 9 ? a : nullptr; p[t] = 1;", r"writes through a null pointer \[host-pointer\]"),
        (
            "a[t] = *(int *)(0x123400000ull * n);",
            r"reads address 0x48d000000, which is in none of the arrays",
        ),
        ("int *p = (int *)table; p[t & 1] = 1;", r"writes table\[0\], but table is read-only"),
        ("int *p = t % 2 ? (int *)table : a; p[0] = 1;", r"thread \(1,0,0\).* table is read-only"),
        ("atomicAdd((int *)((char *)a + 1), 1);", r"updates byte 1 of a, .*\[misaligned\]"),
        ("((long long *)(a + 7))[0] = 1;", r"a has 8 elements, and this access is 8 bytes wide"),
        ("kept = a; __syncthreads(); kept[t + 1] = 1;", r"thread \(7,0,0\).* writes a\[8\]"),
    ],
)
def test_every_kind_of_memory_is_guarded(body, message, engine):
    source = f"""__constant__ int table[2]; __device__ int *kept;
    __global__ void k(int n, int *a) {{ int t = threadIdx.x; {body} }}"""
    whole, a = fenced(8)
    with pytest.raises(KernelError, match=message):
        on_engine(source, engine)[1, 8](4, a)
    assert (whole[:100] == 77).all() and (whole[-100:] == 77).all()


def test_a_pointer_kept_from_an_earlier_launch_is_refused():
    module = gpu2cpu_magic.compile("""__device__ int *kept;
        __global__ void keep(int *a) { kept = a; }
        __global__ void use() { *kept = 1; }""")
    a = np.zeros(1, np.int32)
    module.keep[1, 1](a)
    with pytest.raises(KernelError, match="in none of the arrays that were passed"):
        module.use[1, 1]()
    assert a[0] == 0


def test_a_stored_pointer_may_leave_its_array_and_come_back(engine):
    source = """__global__ void k(int *a) {
        __shared__ int *from_one;
        from_one = a - 1; __syncthreads();
        from_one[threadIdx.x + 1] = 5;
    }"""
    a = np.zeros(20, np.int32)
    on_engine(source, engine)[1, 20](a)
    assert (a == 5).all()


def test_a_loop_that_runs_off_its_array_ends():
    source = "__global__ void k(int *a) { long i = 0; while (a[i] != 5) i++; a[0] = i; }"
    with pytest.raises(KernelError, match="stopped after 16,777,216 accesses"):
        compiled(source)[1, 1](np.zeros(4, np.int32))


def test_deep_recursion_is_an_error():
    source = """__device__ int down(int n) { return n ? down(n - 1) + 1 : 0; }
    __global__ void k(int n, int *out) { out[threadIdx.x] = down(n); }"""
    kernel, out = compiled(source), np.zeros(64, np.int32)
    with pytest.raises(KernelError, match="more than 1024 calls deep"):
        kernel[4, 64](-1, out)
    kernel[4, 64](1000, out)
    assert (out == 1000).all()


def test_a_failed_assert_stops_the_launch(engine):
    source = "__global__ void k(int *a) { assert(a[threadIdx.x] < 9); }"
    with pytest.raises(KernelError, match=r"thread \(9,0,0\) of block \(0,0,0\).*a\[threadIdx.x\] < 9"):
        on_engine(source, engine)[1, 20](np.arange(20, dtype=np.int32))


def test_a_fault_is_forgotten_by_the_next_launch():
    kernel, a = compiled("__global__ void k(int *a) { a[threadIdx.x] = 1; }"), np.zeros(4, np.int32)
    with pytest.raises(KernelError):
        kernel[1, 5](a)
    kernel[1, 5](wide := np.zeros(5, np.int32))
    assert wide.all()


def test_a_launch_with_smaller_records_leaves_no_false_faults_behind():
    small = compiled("""__global__ void k(int n, const int *a, int *out) {
        for (int k = 0; k < 3000; k++) if (threadIdx.x < n) out[blockIdx.x] += a[threadIdx.x];
    }""")
    reads = " + ".join(f"a[{k} * n]" for k in range(100))
    large = compiled(f"__global__ void k(int n, const int *a, int *out) {{ *out = {reads} + a[99]; }}")
    a, out = np.ones(4, np.int32), np.zeros(256, np.int32)
    large[2, 1](0, np.ones(100, np.int32), out)
    for _ in range(2):  # Lanes that are outside but inactive use the workers' records, and are no fault.
        small[256, 16](4, a, out)
    with pytest.warns(KernelWarning, match=r"reads a\[99\]") as caught:
        large[1, 1](0, a, out)
    assert len(caught) == 1


@pytest.mark.parametrize("target", ["a", "s"])
def test_of_neighbouring_additions_only_the_stray_one_is_dropped(target, engine):
    source = f"""__global__ void k(const int *bins, int *a, int *out) {{
        __shared__ int s[9];
        int t = threadIdx.x, *pair = {target} + 2 * bins[t];
        if (t < 9) s[t] = 0;
        __syncthreads();
        atomicAdd(pair, 1);
        atomicAdd(pair + 1, 2);
        __syncthreads();
        if (t < 9) out[t] = s[t];
    }}"""
    (whole, a), out = fenced(9), np.zeros(9, np.int32)
    a[:] = 0
    with pytest.raises(KernelError, match=rf"{target}\[9\], but {target} has 9 elements"):
        on_engine(source, engine)[1, 32](np.arange(32, dtype=np.int32) % 5, a, out)
    assert (a + out).tolist() == [7, 14, 7, 14, 6, 12, 6, 12, 6]
    assert (whole == 77).sum() == 200
