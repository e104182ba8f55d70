"""What the checker knows of cuBLAS's and cuFFT's work, and the calls of theirs that are refused."""

import pytest

from gpu2cpu_magic import CompileError
from gpu2cpu_magic.passes.options import Options

CHECKED = """#include <cublas_v2.h>
#include <cufft.h>
int main() {
    float ones[] = {1, 1, 1, 1}, one = 1, zero = 0, sum, *a, *c, *spectrum;
    cudaMalloc(&a, sizeof ones); cudaMalloc(&c, sizeof ones); cudaMalloc(&spectrum, 32);
    cudaMemcpy(a, ones, sizeof ones, cudaMemcpyHostToDevice);
    cublasHandle_t h; cublasCreate(&h);
    cublasSsyrk(h, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, 2, 2, &one, a, 2, &zero, c, 2);
    cublasStrmv(h, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, 2, c, 2, a, 1);
    cublasSasum(h, 4, c, 1, &sum);  // <- uninitialized
    cudaStream_t apart; cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cufftHandle plan; cufftPlan1d(&plan, 4, CUFFT_R2C, 1); cufftSetStream(plan, apart);
    cufftExecR2C(plan, a, (cufftComplex *)spectrum);
    cublasSscal(h, 4, &zero, a, 1);  // <- race
    cudaDeviceSynchronize();
    cudaMemcpy(ones, spectrum + 2, sizeof ones, cudaMemcpyDeviceToHost);
    cudaMemcpy(ones, spectrum + 6, 8, cudaMemcpyDeviceToHost);  // <- uninitialized
    cudaFree(a); cudaFree(c); cudaFree(spectrum);
}"""


def test_the_checker_knows_which_elements_are_read_and_written(run_program):
    ran = run_program(CHECKED, Options(observer="check"))
    marked = enumerate((line.partition("// <- ")[2] for line in CHECKED.splitlines()), 1)
    found = {(finding.span.line, finding.kind) for finding in ran.errors + ran.warnings}
    assert found == {(line, kind) for line, kind in marked if kind}
    assert "cublasSasum reads elements of x that nothing has written" in [
        found.message for found in ran.warnings
    ]


@pytest.mark.parametrize(
    ("statement", "feature"),
    [
        ("cufftXtSetGPUs(0, 0, 0);", "several GPUs"),
        ("cufftCallbackLoadC load;", "a callback"),
        ("cublasLtMatmulAlgoGetIds();", "a further part of cuBLAS"),
    ],
)
def test_a_call_that_we_lack_is_refused_by_name(build, statement, feature):
    with pytest.raises(CompileError, match=feature):
        build(f"#include <cublasLt.h>\n#include <cufftXt.h>\nint main() {{ {statement} }}")


def test_a_callback_in_device_code_is_refused_by_name(build):
    with pytest.raises(CompileError, match="cuFFT's callbacks"):
        build("__device__ cufftCallbackLoadC load;\n__global__ void use() { load = 0; }\nint main() {}")
