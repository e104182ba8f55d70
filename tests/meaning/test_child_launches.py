"""Kernels that launch kernels: the order in which they run, what they are given, and their mistakes."""

import numpy as np
import pytest
from support import ENGINES, compiled, on_engine

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError, KernelWarning

APPEND = "__global__ void append(long *digits, int digit) { *digits = *digits * 10 + digit; }\n"
FILL = "__global__ void fill(int *out, int value) { out[blockIdx.x * blockDim.x + threadIdx.x] = value; }\n"


def kernel_on(engine, source):
    return compiled(source, check=True) if engine == "checker" else on_engine(source, engine)


@pytest.mark.parametrize("engine", [*ENGINES, "checker"])
def test_streams_barriers_and_descendants_order_the_children(engine):
    source = """
    __global__ void pair(long *digits, int first) {
        append<<<1, 1, 0, cudaStreamTailLaunch>>>(digits, first + 1);
        append<<<1, 1>>>(digits, first);
    }
    __global__ void k(long *digits) {
        if (threadIdx.x == 0) pair<<<1, 1, 0, cudaStreamTailLaunch>>>(digits, 6);
        if (threadIdx.x == 39) pair<<<1, 1>>>(digits, 1);
        __syncthreads();
        if (threadIdx.x == 0) {
            for (int digit = 3; digit < 6; digit++) append<<<1, 1>>>(digits, digit);
            append<<<1, 1, 0, cudaStreamTailLaunch>>>(digits, 8);
        }
    }"""
    digits = np.zeros(1, np.int64)
    kernel_on(engine, APPEND + source)[1, 40](digits)
    assert digits[0] == 12345678


@pytest.mark.parametrize("engine", ["lanes", "checker"])
def test_each_thread_gives_its_child_a_shape_and_arguments_of_its_own(engine):
    source = """
    struct Job { char step; double *row; float table[40]; };
    __device__ double offset = 0.5;
    template <class T, int N> __global__ void write(Job job, T scale, bool is_odd, int spare = 0) {
        extern __shared__ float copy[];
        copy[threadIdx.x] = job.table[threadIdx.x];
        __syncthreads();
        job.row[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x] * scale * job.step + is_odd * N + offset;
    }
    __global__ void k(double *out) {
        int t = blockIdx.x * blockDim.x + threadIdx.x;
        Job job = {2, out + 40 * t};
        for (int i = 0; i < 40; i++) job.table[i] = i + t;
        write<float, 1000><<<1, t, t * sizeof(float)>>>(job, 1.5f, t % 2);
    }"""
    out, expected = np.zeros((2, 40, 40))
    kernel_on(engine, source)[2, 20](out)
    for t in range(40):
        expected[t, :t] = (np.arange(t)[::-1] + t) * 3 + t % 2 * 1000 + 0.5
    np.testing.assert_array_equal(out, expected)


def test_recursion_prints_parents_first_and_large_grids_run_too(capsys):
    source = """__global__ void k(int *out, int blocks) {
        printf("%d ", blocks);
        fill<<<blocks, 64>>>(out, blocks);
        if (blocks > 2) k<<<1, 1>>>(out, blocks / 8);
    }"""
    out = np.zeros(1024 * 64, np.int32)
    compiled(FILL + source)[1, 1](out, 1024)
    assert capsys.readouterr().out == "1024 128 16 2 "
    np.testing.assert_array_equal(out[::64], [2] * 2 + [16] * 14 + [128] * 112 + [1024] * 896)


def test_the_device_runtimes_memory_and_streams():
    source = """
    __global__ void release(int *block) { cudaFree(block); }
    __global__ void k(int *out) {
        int *block;
        cudaStream_t stream;
        cudaEvent_t event;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
        cudaMalloc(&block, 400 * sizeof(int));
        fill<<<4, 100, 0, stream>>>(block, 7);
        cudaMemsetAsync(block + 1, 0, 398 * sizeof(int), stream);
        cudaEventRecord(event, stream);
        cudaStreamWaitEvent(0, event);
        cudaMemcpyAsync(out, block, 400 * sizeof(int), cudaMemcpyDeviceToDevice);
        release<<<1, 1, 0, cudaStreamTailLaunch>>>(block);
    }"""
    out = np.ones(400, np.int32)
    compiled(FILL + source)[1, 1](out)
    assert out.tolist() == [7, *[0] * 398, 7]


def test_each_thread_has_its_own_last_error(capsys):
    source = """
    __device__ void start(int *out, int blocks, int threads) { fill<<<blocks, threads>>>(out, 1); }
    __global__ void k(int *out) {
        start(out, threadIdx.x != 1, threadIdx.x == 2 ? 2048 : 1);
        __syncthreads();
        cudaError_t first = cudaGetLastError();
        printf("%s %d, ", cudaGetErrorName(first), cudaGetLastError());
    }"""
    compiled(FILL + source)[1, 3](np.zeros(1, np.int32))
    assert capsys.readouterr().out == "cudaSuccess 0, " + "cudaErrorInvalidConfiguration 0, " * 2


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("int own[4]; fill<<<1, 4>>>(own, 1);", "local or shared memory"),
        ("__shared__ int s[4]; fill<<<1, 4>>>(*out ? out : s, 1);", "local or shared memory"),
        ("fill<<<1, 2048>>>(out, 1);", "too many threads"),
        ("fill<<<1, 4>>>(out + 1, 1);", r"writes out\[3\], but out has 3 elements"),
        ("fill<<<1, 1>>>((int *)fixed, 1);", "read-only"),
    ],
)
def test_a_mistake_in_a_launch_is_reported(body, words):
    kernel = compiled(FILL + f"__global__ void k(int *out, const int *fixed) {{ {body} }}")
    with pytest.raises(KernelError, match=words):
        kernel[1, 1](np.zeros(4, np.int32), np.frombuffer(bytes(4), np.int32))


def test_launches_without_end_are_stopped_and_leave_nothing_behind():
    source = "__global__ void k(int *out, long n) { for (long i = 0; i < n; i++) fill<<<1, 1>>>(out, 1); }"
    launch, out = compiled(FILL + source)[1, 1], np.zeros(1, np.int32)
    with pytest.raises(KernelError, match="too many launches"):
        launch(out, 1 << 40)
    launch(out, 0)
    assert out[0] == 0


def test_the_checker_finds_a_race_in_a_child():
    kernel = compiled(APPEND + "__global__ void k(long *digits) { append<<<1, 2>>>(digits, 1); }", check=True)
    with pytest.raises(KernelError, match="race"):
        kernel[1, 1](np.zeros(1, np.int64))


def test_a_wait_with_nothing_after_it_is_allowed_with_a_warning():
    source = (
        "__global__ void k(int *out) { fill<<<1, 1>>>(out, 5); cudaDeviceSynchronize(); __syncthreads(); }"
    )
    with pytest.warns(KernelWarning, match="removed"):
        kernel = compiled(FILL + source)
    out = np.zeros(1, np.int32)
    kernel[1, 1](out)
    assert out[0] == 5


def test_a_benchmark_runs_the_children_on_copies_and_a_profile_is_refused():
    module = gpu2cpu_magic.compile("""
        __device__ int calls;
        __global__ void count(int *out) { *out = ++calls; }
        __global__ void k(int *out) { count<<<1, 1>>>(out); }""")
    out = np.zeros(1, np.int32)
    gpu2cpu_magic.benchmark(module.k[1, 1], out)
    assert (out[0], module.symbols["calls"][0]) == (0, 0)
    with pytest.raises(CompileError, match="cannot be profiled"):
        gpu2cpu_magic.profile(module.k[1, 1], out)
    with pytest.raises(CompileError, match="launches in device code cannot be translated"):
        module.source("openmp")
