"""Translations keep a kernel's meaning, read as a person would write them, and refuse what they lack."""

from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from backends.translations import as_c, as_opencl, as_python, on_target
from fuzzing.random_kernels import RandomKernel
from fuzzing.random_patterns import RandomPatterns
from fuzzing.random_stencils import RandomStencil
from support import assert_same, interpret

import gpu2cpu_magic
from gpu2cpu_magic import CompileError

CONSTRUCTS = Path(__file__).with_name("constructs.cu").read_text()
WAYS = {
    "numba": lambda module, _: as_python(module),
    "openmp": as_c,
    "opencl": lambda module, _: as_opencl(module),
    "cuda": lambda module, _: on_target(module.source("cuda"), "cpu"),
    "numba target": lambda module, _: on_target(module._unit.source.text, "numba"),
    "opencl target": lambda module, _: on_target(module._unit.source.text, "opencl"),
}


@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=[pytest.mark.thorough] if "numba" in way else []) for way in WAYS]
)
def test_each_construct_means_what_it_did(way, tmp_path):
    module = gpu2cpu_magic.compile(CONSTRUCTS)
    launch, x = WAYS[way](module, tmp_path), np.arange(16, dtype=np.int32) * 7 % 19
    for name in module._kernels:
        found, wanted = np.zeros((2, 16, 8), np.int32)
        assert not interpret(CONSTRUCTS, x, wanted, grid=2, block=8, kernel=name).faults
        launch(name, 2, 8, (x, found))
        np.testing.assert_array_equal(found, wanted, name)


CONVERSIONS = """
template <class Real> __device__ void convert(Real x, long long *out) {
    out[0] = (signed char)x, out[1] = (unsigned char)x, out[2] = (short)x, out[3] = (unsigned short)x;
    out[4] = (int)x, out[5] = (unsigned)x, out[6] = (long long)x, out[7] = (unsigned long long)x;
}
__global__ void k(const float *x, long long *out) {
    convert(x[threadIdx.x], out + 16 * threadIdx.x);
    convert((double)x[threadIdx.x], out + 16 * threadIdx.x + 8);
}"""


@pytest.mark.parametrize("way", WAYS)
def test_a_float_that_does_not_fit_its_integer_converts_as_it_did(way, tmp_path):
    x = np.array([0, -0.0, 300.5, -200, 40000, 3e9, -1e30, np.inf, np.nan], np.float32)
    found, wanted = np.zeros((2, len(x), 16), np.int64)
    interpret(CONVERSIONS, x, wanted, block=len(x))
    WAYS[way](gpu2cpu_magic.compile(CONVERSIONS), tmp_path)("k", 1, len(x), (x, found))
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.thorough
def test_what_python_would_misread():
    """A recursive function's types, a float that two roundings change, and names like those of others."""
    source = """__device__ int down(int n) { return n ? down(n - 1) + 1 : 0; }
    __global__ void k(float *x) {
        int float32_to_int32 = x[0];
        x[0] = down(float32_to_int32), x[1] = 7.038531e-26f, x[2] = erfcx(0.0);
    }"""
    as_python(gpu2cpu_magic.compile(source))("k", 1, 1, [found := np.float32([3, 0, 0])])
    interpret(source, wanted := np.float32([3, 0, 0]))
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.filterwarnings("ignore::gpu2cpu_magic.KernelWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [RandomKernel, RandomStencil, RandomPatterns])
@pytest.mark.thorough
def test_random_kernels_survive_a_trip_through_cuda(kind, seed):
    kernel = kind(seed)
    results = kernel.arguments(), kernel.arguments()
    for text, arguments in zip(
        (kernel.source, gpu2cpu_magic.compile(kernel.source).source("cuda")), results, strict=True
    ):
        interpret(text, *arguments, grid=kernel.grid, block=kernel.block, shared_bytes=kernel.shared_bytes)
    assert_same(*results, kernel.source)


SMOOTH = """
#define TILE 64
__global__ void smooth(int n, const float *x, float *out) {
    __shared__ float tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    tile[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < TILE; k += 2) sum += tile[k] * (k + 1);
    if (i < n) out[i] = sum;
}"""
AS_WRITTEN = {
    "numba": """
        def smooth_block(blockIdx, blockDim, gridDim, n, x, out):
            tile = np.empty(64, np.float32)
            for threadIdx_x in range(blockDim.x):
                i = int32(blockIdx.x * 64 + threadIdx_x)
                tile[threadIdx_x] = x[i] if i < n else float32(0.0)
            # __syncthreads()
            for threadIdx_x in range(blockDim.x):
                i = int32(blockIdx.x * 64 + threadIdx_x)
                sum = float32(0.0)
                for k in range(0, 64, 2):
                    sum += tile[k] * float32(k + 1)
                if i < n:
                    out[i] = sum""",
    "openmp": """
        void smooth(dim3 gridDim, dim3 blockDim, int n, const float *x, float *out) {
            assert(gridDim.y == 1 && gridDim.z == 1 && blockDim.y == 1 && blockDim.z == 1);
            #pragma omp parallel for
            for (unsigned blockIdx_x = 0; blockIdx_x < gridDim.x; blockIdx_x++) {
                float tile[64];
                for (unsigned threadIdx_x = 0; threadIdx_x < blockDim.x; threadIdx_x++) {
                    int i = blockIdx_x * 64 + threadIdx_x;
                    tile[threadIdx_x] = i < n ? x[i] : 0.0f;
                }
                // __syncthreads()
                for (unsigned threadIdx_x = 0; threadIdx_x < blockDim.x; threadIdx_x++) {
                    int i = blockIdx_x * 64 + threadIdx_x;
                    float sum = 0.0f;
                    for (int k = 0; k < 64; k += 2) {
                        sum += tile[k] * (k + 1);
                    }
                    if (i < n) out[i] = sum;
                }
            }
        }""",
    "opencl": """
        __kernel void smooth(int n, __global const float *x, __global float *out) {
            const uint threadIdx_x = get_local_id(0);
            const uint blockIdx_x = get_group_id(0);
            __local float tile[64];
            int i = blockIdx_x * 64 + threadIdx_x;
            tile[threadIdx_x] = i < n ? x[i] : 0.0f;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            float sum = 0.0f;
            for (int k = 0; k < 64; k += 2) {
                sum += tile[k] * (k + 1);
            }
            if (i < n) out[i] = sum;
        }""",
    "cuda": """
        __global__ void smooth(int n, const float *x, float *out) {
            __shared__ float tile[64];
            int i = blockIdx.x * 64 + threadIdx.x;
            tile[threadIdx.x] = i < n ? x[i] : 0.0f;
            __syncthreads();
            float sum = 0.0f;
            for (int k = 0; k < 64; k += 2) {
                sum += tile[k] * (k + 1);
            }
            if (i < n) out[i] = sum;
        }""",
}


@pytest.mark.parametrize("form", AS_WRITTEN)
def test_it_reads_as_a_person_would_write_it(form):
    assert dedent(AS_WRITTEN[form]).strip() in gpu2cpu_magic.compile(SMOOTH).source(form)


@pytest.mark.parametrize(
    ("body", "forms", "words"),
    [
        ("*x = __shfl_xor_sync(~0, *x, 1);", "numba openmp opencl", "`__shfl_xor_sync`"),
        ("while (atomicCAS(x, 0, 1)) {}", "numba openmp opencl", "loops that wait for another thread"),
        ("volatile __shared__ int s[32]; s[*x] = 1; *x = s[1];", "numba openmp opencl", "`volatile`"),
        ("int *rows[2] = {x, x + 1}; *rows[*x] = 1;", "numba opencl", "pointers that are kept in memory"),
        ("__shared__ int s[2]; int *p = *x ? x : s; *p = 1;", "opencl", "more than one kind of memory"),
        ('*x = "abc"[*x];', "numba", "strings"),
        ("((int2 *)x)->y = 1;", "numba", "casts from"),
    ],
)
def test_what_a_form_lacks_is_refused_by_name_on_its_line(body, forms, words):
    module = gpu2cpu_magic.compile(f"__global__ void k(int *x) {{\n{body}\n}}")
    for form in "numba", "openmp", "opencl", "cuda":
        if form not in forms.split():
            assert " k(" in module.source(form)
            continue
        with pytest.raises(CompileError) as caught:
            module.source(form)
        (error,) = caught.value.diagnostics
        assert words in error.message and (error.kind, error.line) == ("unsupported", 2)


@pytest.mark.parametrize(
    ("functions", "feature"),
    [
        (
            "int g(int n); __device__ int f(int n) { return n ? g(n - 1) : 0; }"
            "__device__ int g(int n) { return f(n) + 1; }",
            "mutually recursive functions",
        ),
        (
            "int f(int n) { return n ? f(n - 1) + threadIdx.x : 0; }",
            "recursive or very large functions like `f`, which would have to be inlined,",
        ),
    ],
)
def test_recursion_that_numba_cannot_express_is_refused(functions, feature):
    module = gpu2cpu_magic.compile(f"__device__ {functions} __global__ void k(int *x) {{ *x = f(*x); }}")
    with pytest.raises(CompileError) as caught:
        module.source("numba")
    assert caught.value.diagnostics[0].message == f"{feature} cannot be translated to numba"


def test_a_form_that_does_not_exist():
    with pytest.raises(ValueError, match="'numba', 'openmp', 'opencl', 'cuda', not 'metal'"):
        gpu2cpu_magic.compile(SMOOTH).source("metal")


def test_a_struct_that_a_variable_holds_is_not_read_again_after_it_changes():
    source = """__global__ void k(int2 *p) {
        int2 old = p[0];
        p[0].x = 7;
        p[1] = old;
    }"""
    p = np.array([[1, 2], [0, 0]], np.int32)
    gpu2cpu_magic.compile(gpu2cpu_magic.compile(source).source("cuda")).k[1, 1](p)
    assert p.tolist() == [[7, 2], [1, 2]]
