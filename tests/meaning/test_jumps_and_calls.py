"""Threads that part ways at a `goto`, or at a call through a pointer."""

import numpy as np
import pytest
from support import compiled, interpret, on_engine, program_of, run_everywhere

import gpu2cpu_magic
from gpu2cpu_magic import KernelError
from gpu2cpu_magic.passes.normalise import inline
from gpu2cpu_magic.passes.pipeline import in_ssa_form

JUMPS = """
__global__ void k(int *x) {
    __shared__ int s[48];
    int t = threadIdx.x, found = -1;
    s[t] = x[t];
    __syncthreads();
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < 8; j++)
            if (s[8 * i + j] == t) { found = 8 * i + j; goto searched; }
    if (t % 2) goto end;
    found = -2;
searched:
    found *= 10;
end:
    __syncthreads();
    x[t] = found;
}"""

CALLS = """
__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
__device__ long mirrored(int x) {
    __shared__ int s[48];
    s[threadIdx.x] = x;
    __syncthreads();
    return s[47 - threadIdx.x];
}
__device__ int (*steps[])(int) = {twice, square, abs};
__device__ long (*finish)(int) = mirrored;
__global__ void k(int *x) { x[threadIdx.x] = finish(steps[threadIdx.x % 3](x[threadIdx.x])); }"""


def test_each_thread_takes_its_own_jump():
    x = np.arange(48, dtype=np.int32) * 3
    run_everywhere(JUMPS, x, block=48)
    assert x.tolist() == [t // 3 * 10 if t % 3 == 0 else -1 if t % 2 else -20 for t in range(48)]


def test_each_thread_calls_its_own_function():
    x = np.arange(48, dtype=np.int32) - 9
    wanted = [(2 * v, v * v, abs(v))[t % 3] for t, v in enumerate(x.tolist())]
    run_everywhere(CALLS, x, block=48)
    assert x.tolist() == wanted[::-1]


@pytest.mark.parametrize("source", [JUMPS, CALLS], ids=["jumps", "calls"])
def test_the_checker_finds_nothing_in_them(source):
    kernel, (x, wanted) = (
        gpu2cpu_magic.compile(source, check=True).k,
        np.tile(np.arange(48, dtype="i"), (2, 1)),
    )
    kernel[1, 48](x)
    interpret(source, wanted, block=48)
    assert not kernel.findings and x.tolist() == wanted.tolist()


def test_the_checker_finds_a_race_behind_a_pointer_and_a_value_that_was_jumped_over():
    module = gpu2cpu_magic.compile(
        """__device__ void bump(int *x) { ++*x; }
        __global__ void raced(int *x) { auto f = bump; f(x); }
        __global__ void skipped(int *x) {
            int v; if (threadIdx.x) goto end; v = 1; end: x[threadIdx.x] = v;
        }""",
        check=True,
    )
    for kernel, found in ((module.raced, ("race", 1)), (module.skipped, ("uninitialized", 4))):
        with pytest.raises(KernelError):
            kernel[1, 2](np.zeros(2, np.int32))
        assert [(finding.kind, finding.line) for finding in kernel.findings] == [found]


@pytest.mark.parametrize(
    ("pointer", "words"),
    [
        ("0", "is null"),
        ("x", "leads to no `__device__` function of type `int \\(int\\)`"),
        ("cosf", "leads to no"),
    ],
)
def test_a_bad_pointer_stops_the_launch_on_the_line_of_the_call(engine, pointer, words):
    source = f"""__global__ void k(int *x) {{
        int (*f)(int) = threadIdx.x == 5 ? (int (*)(int)){pointer} : (int (*)(int))abs;
        x[threadIdx.x] = f(-1);
    }}"""
    with pytest.raises(KernelError, match=rf":3:\d+: error: thread \(5,0,0\).*`f` is called, but {words}"):
        on_engine(source, engine)[1, 8](np.zeros(8, np.int32))


def test_python_passes_on_a_pointer_that_a_variable_or_any_kernel_gives():
    module = gpu2cpu_magic.compile("""
        typedef int (*Step)(int);
        template <int n> __device__ int plus(int x) { return x + n; }
        __device__ Step first = plus<1>;
        __global__ void apply(Step step, int *x) { *x = step(*x); }
        __global__ void later(Step *out) { *out = [](int x) { return 10 * x; }; }
        template <int n> __global__ void latest(Step *out) { *out = plus<n>; }
        template <Step step> __global__ void fixed(int *x) { *x = step(*x); }""")
    x, pointer, apply = np.ones(1, np.int32), np.zeros(1, np.uint64), module.apply[1, 1]
    apply(module.symbols["first"][0], x)
    for name in "later", "latest<3>":
        module[name][1, 1](pointer)
        apply(pointer[0], x)
    module["fixed<plus<100>>"][1, 1](x)
    assert x[0] == 123


def chain_of(length, call):
    """A kernel that calls the last of so many functions, each of which makes `call` of the one before."""
    functions = [
        f"__device__ int f{n + 1}(int v) {{ return {call.format(f'f{n}')}; }}" for n in range(length)
    ]
    kernel = f"__global__ void k(int *out) {{ *out = f{length}(*out); }}"
    return "\n".join(["__device__ int f0(int v) { return v; }", *functions, kernel])


def test_a_long_chain_of_calls_is_inlined_whole():
    source = chain_of(200, "{}(v + 2) + 1")
    assert not in_ssa_form(program_of(source)).functions
    compiled(source)[1, 1](out := np.array([5], np.int32))
    assert out[0] == 605


def test_calls_that_double_at_every_level_stop_being_inlined(monkeypatch):
    monkeypatch.setattr(inline, "MOST_COPIED", 500)
    source = chain_of(12, "{0}(v) + {0}(v + 1)")
    program = in_ssa_form(program_of(source))
    assert program.functions and len(list(program.walk())) < 500
    compiled(source)[1, 1](out := np.array([0], np.int32))
    assert out[0] == 12 << 11


def test_a_short_loop_inside_a_short_do_loop_hands_on_its_pointer():
    source = """__global__ void k(int *x) {
        int sums[3], items[9], done = 0;
        for (int i = 0; i < 9; i++) items[i] = x[0] + i * i;
        const int *item = items;
        do {
            sums[done] = 0;
            for (int i = 0; i < 3; i++, item++) sums[done] += *item;
        } while (++done != 3);
        x[0] = sums[1], x[1] = sums[2];
    }"""
    run_everywhere(source, x := np.zeros(2, np.int32))
    assert x.tolist() == [50, 149]
