"""A launch on a device is as one on the CPU. Each test runs on OpenCL, and on a GPU if there is one."""

import pickle

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError, KernelWarning

SOURCE = r"""
#include <stdio.h>
struct Line { char unused; double slope; int offset; };
__constant__ float weights[2] = {2, 3};
__device__ int launches;

__global__ void apply(Line line, const float *x, float *out, int *optional) {
    extern __shared__ float staged[];
    int t = threadIdx.x;
    staged[t] = x[t] * weights[t % 2];
    __syncthreads();
    out[t] = staged[blockDim.x - 1 - t] * line.slope + line.offset;
    if (optional) atomicAdd(optional, 1);
    if (t == 0) launches++;
}
__global__ void say(long long n) { printf("%lld and %.1f%% and %.9f\n", n, 0.5f, 1 / 3.0); }
"""


@pytest.fixture(scope="module", params=["opencl", pytest.param("gpu", marks=pytest.mark.gpu)])
def target(request):
    return request.param


@pytest.fixture
def module(target):
    return gpu2cpu_magic.compile(SOURCE, target)


def test_structs_variables_and_null_pointers(module):
    x, out, count = np.arange(4, dtype=np.float32), np.zeros(4, np.float32), np.zeros(1, np.int32)
    x.flags.writeable = False
    module.apply[1, 4, 0, 16]((0, 0.5, 1), x, out, None)
    assert out.tolist() == [5.5, 3, 2.5, 1]
    module.symbols["weights"][:] = 1
    module.apply((1,), (4,), ((0, 1, 0), x, out, count), shared_mem=16)
    assert (out.tolist(), count[0], module.symbols["launches"][0]) == ([3, 2, 1, 0], 4, 2)


def test_views_of_one_array_stay_one_array(module):
    whole = np.arange(8, dtype=np.float32)
    module.apply[1, 4, 0, 16]((0, 1, 0), whole[1:5], whole[3:7], None)
    assert whole.tolist() == [0, 1, 2, 12, 6, 6, 2, 7]


def test_printing_reaches_python_also_from_a_copy(module, capsys):
    pickle.loads(pickle.dumps(module.say))[1, 2](1 << 40)
    assert capsys.readouterr().out == "1099511627776 and 0.5% and 0.333333333\n" * 2


def test_arguments_and_shapes_are_checked(module):
    with pytest.raises(TypeError, match=r"float \*x` .* float64"):
        module.apply[1, 4, 0, 16]((0, 1, 0), np.zeros(4), np.zeros(4, np.float32), None)
    with pytest.raises(ValueError, match="1,024"):
        module.say[1, 2000]


def test_a_benchmark_times_the_device_and_its_copies_apart(module, target):
    x, out = np.arange(4, dtype=np.float32), np.zeros(4, np.float32)
    *_, alone, whole = gpu2cpu_magic.benchmark(module.apply[1, 4, 0, 16], (0, 1, 0), x, out, None).rows
    assert (alone.kind, alone.agrees, whole.kind) == ("device", True, "with copies")
    assert alone.label == gpu2cpu_magic.devices()[f"{target}:0"]
    assert not out.any() and not module.symbols["launches"].any()


def test_a_tensor_that_is_written_is_marked_as_changed(module):
    torch = pytest.importorskip("torch")
    x, out = torch.ones(4), torch.zeros(4)
    module.apply[1, 4, 0, 16]((0, 1, 0), x, out, None)
    assert (out.tolist(), x._version, out._version) == ([3, 2, 3, 2], 0, 1)


def test_variables_that_are_neighbours_on_the_host_stay_apart(module):
    """Some allocators leave no gap between two arrays."""
    memory, variables = np.zeros(12, np.uint8), module.symbols.variables
    module.symbols.memory = {variables["weights"]: memory[:8], variables["launches"]: memory[8:]}
    module.symbols["weights"], module.symbols["launches"] = 2, 5
    module.apply[1, 1, 0, 4]((0, 1, 0), np.float32([3]), out := np.float32([0]), None)
    assert (out[0], module.symbols["launches"][0]) == (6, 6)


# ---- Pointers that are kept in memory, which OpenCL lacks

STORED_POINTERS = r"""
__device__ int data[2], other[2];
__device__ int *p = data;
__device__ int **indirect = &p;
__device__ const char *word = "hi";
struct Holder { int *array; };

__global__ void write(int value) { p[1] = value; }
__global__ void write_indirectly() { **indirect = word[1]; }
__global__ void aim() { p = other; }
__global__ void keep(int *x) { p = x; }
__global__ void use_kept(const int *x) { *p = 9; }
__global__ void through(Holder holder, int **rows) { *holder.array = 1; rows[1][0] = 2; }
"""


@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_what_is_written_through_a_stored_pointer_comes_back(where):
    module = gpu2cpu_magic.compile(STORED_POINTERS, where)
    module.write[1, 1](7)
    module.write_indirectly[1, 1]()
    module.aim[1, 1]()
    module.write[1, 1](8)
    assert (module.symbols["data"].tolist(), module.symbols["other"].tolist()) == ([ord("i"), 7], [0, 8])

    x, y, z = np.int32([0]), np.int32([0]), np.int32([0])
    module.keep[1, 1](x)
    module.use_kept[1, 1](x)
    module.through[1, 1]({"array": y}, [x, z])
    assert (x[0], y[0], z[0]) == (9, 1, 2)


def test_opencl_refuses_a_stored_pointer():
    with pytest.raises(CompileError, match=r"(?i)pointer"):
        gpu2cpu_magic.compile(STORED_POINTERS, "opencl")


# ---- OpenCL's own


def test_strays_are_caught_in_each_kind_of_memory():
    kernel = gpu2cpu_magic.compile(
        """__global__ void k(int *x, int read, int shared, int own, int written) {
            __shared__ int tile[4];
            int mine[2] = {0, 0};
            tile[shared] = mine[own] = x[read] + 7 / read;
            x[written] = tile[0] + mine[0];
        }""",
        "opencl",
    ).k
    x = np.array([5, 6], np.int32)
    for arguments, words in [
        ((0, 4, 0, 0), r"writes tile\[4\], but tile has 4"),
        ((0, 0, -1, 0), r"writes mine\[-1\]"),
        ((0, 0, 0, 1 << 30), r"5:13: .* writes x\[1073741824\], but x has 2"),
    ]:
        with pytest.raises(KernelError, match=words):
            kernel[1, 1](x, *arguments)
    assert x.tolist() == [5, 6]
    with pytest.warns(KernelWarning, match=r"reads x\[2\]"):
        kernel[1, 1](x, 2, 0, 0, 1)
    assert x.tolist() == [5, 6]  # Twice 0 + 7 / 2.


def test_threads_that_have_returned_do_not_hold_up_a_barrier():
    source = """__global__ void k(int n, int *x) {
        __shared__ int s[8];
        if (threadIdx.x >= n) return;
        s[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = s[n - 1 - threadIdx.x];
        assert(n < 5);
    }"""
    kernel, x = gpu2cpu_magic.compile(source, "opencl").k, np.arange(8, dtype=np.int32)
    kernel[1, 8](3, x)
    assert x.tolist() == [2, 1, 0, 3, 4, 5, 6, 7]
    with pytest.raises(KernelError, match="n < 5"):
        kernel[1, 8](5, x)


def test_opencl_refuses_a_block_that_would_overflow_the_drivers_stack():
    source = """__global__ void k(int *x) {
        int own[100000];
        for (int i = 0; i < 100000; i++) own[i] = x[i % 4];
        x[threadIdx.x] = own[x[0]];
    }"""
    kernel = gpu2cpu_magic.compile(source, "opencl").k
    with pytest.raises(KernelError, match=r"409,6\d\d,\d+ bytes of their own variables"):
        kernel[1, 1024](np.zeros(1024, np.int32))


def test_a_benchmark_flags_a_device_that_differs_and_leaves_out_one_that_refuses():
    module = gpu2cpu_magic.compile("""
        __global__ void vote(int *x) { x[threadIdx.x] = __ballot_sync(~0, 1); }
        __global__ void fill(int *x) { x[threadIdx.x] = 1; }""")
    other = gpu2cpu_magic.compile("__global__ void fill(int *x) { x[threadIdx.x] = 2; }", "opencl")
    x = np.zeros(32, np.int32)
    speedups = gpu2cpu_magic.benchmark(module.fill[1, 32], x, vs=other.fill[1, 32])
    assert [row.difference for row in speedups.rows if row.label.startswith("fill[1, 32] on")] == [
        "x[0] is 2, not 1 (32 of 32 differ)"
    ]
    with pytest.warns(KernelWarning, match="(?s)leaves out the OpenCL.*__ballot_sync"):
        gpu2cpu_magic.benchmark(module.vote[1, 32], x, targets=True)


def test_choosing_a_target():
    assert {"cpu", "opencl:0"} <= gpu2cpu_magic.devices().keys()
    with pytest.raises(KernelError, match=r"(?s)there is no opencl:99.*devices"):
        gpu2cpu_magic.compile(SOURCE, "opencl:99")
    with pytest.raises(ValueError, match="the checker runs on the CPU"):
        gpu2cpu_magic.compile(SOURCE, "opencl", check=True)
    with pytest.raises(CompileError, match="__shfl_sync"):
        gpu2cpu_magic.compile("__global__ void k(int *x) { *x = __shfl_sync(~0, *x, 0); }", "opencl")


@pytest.mark.skipif("gpu:0" in gpu2cpu_magic.devices(), reason="there is a GPU")
def test_with_no_gpu_only_auto_takes_the_cpu(capsys):
    with pytest.raises(KernelError, match=r"no NVIDIA GPU|finds no GPU|NVRTC"):
        gpu2cpu_magic.compile(SOURCE, "gpu")
    gpu2cpu_magic.compile(SOURCE, "auto").say[1, 1](1)
    assert capsys.readouterr().out == "1 and 0.5% and 0.333333333\n"
