"""A launch on the `numba` target has the results, the output and the faults that it has on the CPU.

Numba takes a second or two for each kernel, so most tests launch one kernel in many ways.
"""

import io
import os
import pickle
import signal
import threading
import warnings
from contextlib import redirect_stdout
from itertools import product

import numpy as np
import pytest
from fuzzing.random_kernels import RandomKernel
from fuzzing.random_patterns import RandomPatterns
from fuzzing.random_rows import RandomRows
from fuzzing.random_stencils import RandomStencil
from support import assert_same, compiled, copies

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError


def happenings(launch, arguments):
    """What a launch printed, and its warnings or its error."""
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("always")
        try:
            launch(*arguments)
        except KernelError as error:
            return f"{printed.getvalue()}KernelError {error}"
    return printed.getvalue() + "".join(str(warning.message) for warning in caught)


def on_both(source, shape, *arguments):
    """Launches on both targets, which must agree in all. Gives what happened, and leaves the results."""
    expected = copies(arguments)
    ours, theirs = (compiled(source, target=target)[shape] for target in ("numba", "cpu"))
    found = happenings(ours, arguments)
    assert found == happenings(theirs, expected)
    assert_same(arguments, expected, source)
    return found


STRAYS = """struct Pair { int low, high; };
__constant__ int table[2];
__global__ void k(int way, long at, int *a, Pair *pairs) {
    __shared__ int tile[2][4];
    extern __shared__ int dynamic[];
    int own[2] = {}, kept[3] = {}, *middle = a + 4, *either = blockIdx.x ? tile[0] : own;
    int *fixed = (int *)table;
    __syncthreads();
    if (blockIdx.x != 5 || threadIdx.y != 1) return;
    switch (way) {
    case 0: a[at] = 1; break;
    case 1: middle[at] = 1; break;
    case 2: tile[1][at] = 1; break;
    case 3: dynamic[at] = 1; break;
    case 4: kept[at] = 1; break;
    case 5: either[at] = 1; break;
    case 6: pairs[at].high = 1; break;
    case 7: atomicAdd(a + at, 1); break;
    case 8: atomicAdd(&tile[0][at], 1); break;
    case 9: fixed[at] = 1; break;
    case 10: a[(unsigned)at] = 1; break;
    case 11: a[0] = a[at] + 7; break;
    }
    a[1] = kept[way % 3];
}"""


@pytest.mark.parametrize(
    ("way", "at", "words"),
    [
        (0, -1, "<source>:11:13: error: thread (0,1,0) of block (5,0,0) writes a[-1], but a has 8 elements"),
        (0, 8, "writes a[8]"),
        (0, 1 << 40, "writes a[1099511627776]"),
        (1, -5, "writes a[-1]"),
        (1, 4, "writes a[8]"),
        (2, 4, "writes tile[2][0], but tile has 2 x 4 elements"),
        (2, -5, "writes tile[-1][3]"),
        (3, 3, "writes dynamic[3], but dynamic has 3 elements"),
        (4, -1, "writes kept[-1], but kept has 3 elements"),
        (5, 8, "writes tile[2][0]"),
        (6, -1, "writes pairs[-1]"),
        (7, -1, "updates a[-1]"),
        (8, 8, "updates tile[2][0]"),
        (9, 0, "table is read-only"),
        (10, -1, "writes a[4294967295]"),
        (11, -1, "warning: thread (0,1,0) of block (5,0,0) reads a[-1]"),
    ],
)
def test_an_access_outside_its_array_is_reported_and_not_made(way, at, words):
    whole = np.full(40, 77, np.int32)
    found = on_both(STRAYS, (64, (1, 2), 0, 12), way, at, whole[16:24], whole[28:32])
    assert words in found and found.startswith("KernelError") == (way != 11)
    assert set(np.flatnonzero(whole != 77)) <= {16, 17}


def test_a_subscript_may_be_negative_inside_its_array_and_a_pointer_may_be_null():
    a = np.zeros(8, np.int32)
    assert not on_both(STRAYS, (64, (1, 2), 0, 12), 1, -2, a, None) and a[2] == 1
    assert "writes through a null pointer" in on_both(STRAYS, (64, (1, 2), 0, 12), 6, 0, a, None)


@pytest.mark.parametrize(
    ("type", "dtype"),
    [
        ("int", np.int32),
        ("unsigned", np.uint32),
        ("long", np.int64),
        ("size_t", np.uint64),
        pytest.param("signed char", np.int8, marks=pytest.mark.thorough),
        pytest.param("unsigned short", np.uint16, marks=pytest.mark.thorough),
    ],
)
def test_integers_wrap_and_every_division_and_shift_has_a_result(type, dtype):
    expressions = [f"a {sign} b" for sign in ("/", "%", "<<", ">>")]
    expressions += ["a + 1 > a", "a * b / 3", "(a * b * a + a * b * b) % 7", "-a >> 1", "a / -1", "a - b < 0"]
    expressions += ["abs(a) / 3"] if dtype is np.int8 else []
    stores = "".join(f"*out++ = {expression}; " for expression in expressions)
    source = f"""__global__ void k(const {type} *pairs, {type} *out) {{
        {type} a = pairs[2 * threadIdx.x], b = pairs[2 * threadIdx.x + 1];
        out += {len(expressions)} * threadIdx.x;
        {stores}
    }}"""
    limits = np.iinfo(dtype)
    edges = [0, 1, 7, 32, 64, limits.max, limits.min, -1 if limits.min else 3]
    pairs = np.array(list(product(edges, repeat=2)), dtype)
    assert not on_both(source, (1, len(pairs)), pairs, np.zeros((len(pairs), len(expressions)), dtype))


def test_a_counter_wraps_and_takes_any_step():
    source = """__global__ void k(int first, int by, int *out) {
        for (int i = first; i < 2147483647; i += by) if (++*out == 9) break;
    }"""
    for first, by in (2**31 - 5, 3), (0, 0), (0, -1):
        assert not on_both(source, (1, 1), first, by, out := np.zeros(1, np.int32)) and out[0] == 9


def test_floats_stay_narrow_and_only_what_the_cpu_fuses_is_fused():
    source = """struct V { float x; };
    __device__ V operator*(V a, V b) { return {a.x * b.x}; }
    __device__ V operator+(V a, V b) { return {a.x + b.x}; }
    __global__ void k(float a, float b, float large, double *out) {
        out[0] = a * a + b, out[1] = __fmul_rn(a, a) + b, out[2] = (V{a} * V{a} + V{b}).x;
        out[3] = (large + 1) - large, out[4] = sqrtf(large + 8) * a, out[5] = fminf(a - a, -(a - a));
    }"""
    on_both(source, (1, 1), 1 + 2.0**-12, -1.0, 1e8, out := np.zeros(6))
    assert out[:4].tolist() == [2.0**-11 + 2.0**-24, 2.0**-11, 2.0**-11 + 2.0**-24, 0]


def test_atomics_lose_no_update_between_cores():
    source = """__global__ void k(unsigned *a, float *sum) {
        atomicAdd(a, 1), atomicMax(a + 1, blockIdx.x), atomicInc(a + 2, 999), atomicAdd(sum, 0.5f);
        unsigned seen = 0, old;
        while ((old = atomicCAS(a + 3, seen, seen + 2)) != seen) seen = old;
    }"""
    on_both(source, (4097, 32), a := np.zeros(4, np.uint32), total := np.zeros(1, np.float32))
    assert (a.tolist(), total[0]) == ([131104, 4096, 104, 262208], 65552)


def test_arguments_variables_and_printing(capsys):
    module = gpu2cpu_magic.compile(
        r"""struct Line { char unused; double slope; };
        __constant__ float weights[2] = {2, 3};
        __device__ int launches;
        __global__ void k(Line line, const char *word, const float *from, float *step) {
            step[0] = from[0] * weights[1] * line.slope;
            *(float2 *)(step + 2) = make_float2(from[1], ++launches);
            printf("%s %5.2f %#x %lld%c", word, step[0], 255, -(1ll << 40), '\n');
        }""",
        "numba",
    )
    x = np.arange(-1, 5, dtype=np.float32)
    module.symbols["weights"][1] = 8
    module.k[1, 1]((0, 0.5), "both", x[1:], x[2:])  # It writes what it then reads by another name.
    assert (x.tolist(), module.symbols["launches"][0]) == ([-1, 0, 0, 2, 0, 1], 1)
    pickle.loads(pickle.dumps(module.k))[1, 1]((0, 0.5), "copy", x[3:], x)
    assert capsys.readouterr().out == "both  0.00 0xff -1099511627776\ncopy  8.00 0xff -1099511627776\n"


ENDINGS = """__device__ int down(int n) { return n ? down(n - 1) + 1 : 0; }
__global__ void k(int way, int *a) {
    if (way == 0) { printf("no fields"); assert(threadIdx.x < 3); }
    if (way == 1) a[1] = down(a[0]);
    if (way == 2 && threadIdx.x < 2) __syncthreads();
    if (way == 3) for (*a = 1; way;) a[1]++;
    __syncthreads();
}"""


@pytest.mark.parametrize(
    ("way", "words"), [(0, "threadIdx.x < 3"), (1, "more than 1024 calls deep"), (2, "[divergent-barrier]")]
)
def test_what_ends_a_launch(way, words):
    kernel, a = compiled(ENDINGS, target="numba"), np.int32([-1, 0])
    with pytest.raises(KernelError) as raised:
        kernel[1, 4](way, a)
    assert words in str(raised.value)
    kernel[1, 1](1, a := np.int32([1000, 0]))
    assert a[1] == 1000


def test_an_interrupt_stops_an_endless_kernel():
    def interrupt_when_started():
        while not a[0]:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    launch, a = compiled(ENDINGS, target="numba")[8, 4], np.zeros(2, np.int32)
    launch(4, a)
    threading.Thread(target=interrupt_when_started, daemon=True).start()
    with pytest.raises(KeyboardInterrupt, match="<source>:6:19: note: this loop was still running"):
        launch(3, a)


VOTE = "__global__ void vote(int *x) { *x = __ballot_sync(~0, 1); }"
FILL = "__global__ void fill(int *x) { x[threadIdx.x] = 1; }"


def test_what_the_translation_lacks_is_refused_by_name():
    words = "warp functions such as `__ballot_sync` cannot be translated to numba"
    with pytest.raises(CompileError, match=words):
        gpu2cpu_magic.compile(VOTE, "numba")
    module, x = gpu2cpu_magic.compile(VOTE + FILL, "numba"), np.zeros(1, np.int32)
    module.fill[1, 1](x)
    with pytest.raises(CompileError, match=words):
        module.vote[1, 1](x)
    with pytest.raises(ValueError, match="the checker needs our own compiler"):
        gpu2cpu_magic.compile(FILL, "numba", check=True)


def test_loops_that_python_cannot_nest_are_refused():
    loops = "".join(f"for (int i{k} = 0; i{k} < *x; i{k}++) " for k in range(40))
    with pytest.raises(CompileError, match="Numba cannot compile the translation of k"):
        compiled(f"__global__ void k(int *x) {{ {loops} x[1]++; }}", target="numba")[1, 1](np.zeros(2, "i"))


def test_a_benchmark_has_a_bar_for_it_and_a_profile_needs_none():
    kernel, x = gpu2cpu_magic.compile(FILL, "numba").fill, np.zeros(32, np.int32)
    speedups = gpu2cpu_magic.benchmark(kernel[1, 32], x)
    *ours, numba = speedups.rows
    assert (numba.label, numba.kind, numba.agrees) == ("Numba on 1 core", "numba", True)
    assert ours[-1].label == "+ SIMD lanes" and "Our passes and lanes are" in repr(speedups)
    assert speedups.plot() and not x.any()
    on_cpu = gpu2cpu_magic.compile(FILL).fill[1, 32]
    assert "numba" in [row.kind for row in gpu2cpu_magic.benchmark(on_cpu, x, targets=True).rows]
    assert repr(gpu2cpu_magic.profile(kernel[1, 32], x)) == repr(gpu2cpu_magic.profile(on_cpu, x))


def test_a_cell_and_a_program(run):
    ran = run(f"""%%cuda2cpu --target numba
    {FILL}
    int main() {{
        int *x;
        cudaMallocManaged(&x, 8);
        fill<<<1, 2>>>(x);
        cudaDeviceSynchronize();
        printf("sum %d\\n", x[0] + x[1]);
    }}""")
    assert "sum 2\n" in ran.stdout and "through Numba" in ran.stdout


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::gpu2cpu_magic.KernelWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_KERNELS", "3"))))
@pytest.mark.parametrize("kind", [RandomKernel, RandomStencil, RandomRows, RandomPatterns])
def test_random_kernels(kind, seed):
    kernel = kind(seed)
    results = kernel.arguments(), kernel.arguments()
    for target, arguments in zip(("numba", "cpu"), results, strict=True):
        try:
            launch = compiled(kernel.source, target=target)[kernel.grid, kernel.block, 0, kernel.shared_bytes]
        except CompileError as refusal:
            assert "cannot be translated to numba" in str(refusal)
            pytest.skip("the translation refuses it")
        launch(*arguments)
    assert_same(*results, kernel.source)
