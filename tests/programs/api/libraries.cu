// The statuses of cuBLAS and cuFFT, their settings, and their work in graphs.
#include <cublasLt.h>
#include <cublasXt.h>
#include <cufft.h>

const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
const cublasStatus_t INVALID = CUBLAS_STATUS_INVALID_VALUE, UNSUPPORTED = CUBLAS_STATUS_NOT_SUPPORTED;
float one = 1, zero = 0, counting[] = {1, 2, 3, 4, 5, 6, 7, 8}, *x, *y;
cublasHandle_t h;

void statuses() {
    float result = 1, **list;
    int position = 1;
    CHECK(cublasSgemv(h, cublasOperation_t(7), 2, 2, &one, x, 2, x, 1, &one, y, 1) == INVALID);
    CHECK(cublasSgemv(h, N, -1, 2, &one, x, 2, x, 1, &one, y, 1) == INVALID);
    CHECK(cublasSgemv(h, N, 2, 2, &one, x, 2, x, 0, &one, y, 1) == INVALID);
    CHECK(cublasSgemv(h, N, 0, 2, &one, nullptr, 1, nullptr, 1, &one, nullptr, 1) == 0);
    CHECK(cublasSgeam(h, T, N, 2, 2, &one, x, 2, &one, y, 2, x, 2) == INVALID);
    CHECK(cublasScopy(h, 3, x, -4, y, 1) == INVALID && cublasScopy(h, -3, x, 1, y, 1) == 0);
    CHECK(cublasSnrm2(h, 4, x, -1, &result) == 0 && result == 0);
    CHECK(cublasIsamax(h, 0, x, 1, &position) == 0 && position == 0);
    CHECK(cublasSgemmStridedBatched(h, N, N, 1, 1, 1, &one, x, 1, 4, x, 1, 0, &one, y, 1, 1, 3) == INVALID);
    CHECK(cublasSgemmEx(h, N, N, 1, 1, 1, &one, x, CUDA_R_16F, 1, x, CUDA_R_32F, 1, &one, y, CUDA_R_32F, 1) == UNSUPPORTED);
    CHECK(cublasSgemmBatched(h, N, N, 1, 1, 1, &one, &x, 1, &x, 1, &one, &y, 1, 1) == INVALID);
    float *items[] = {x, counting};
    cudaMalloc(&list, sizeof items);
    cudaMemcpy(list, items, sizeof items, cudaMemcpyHostToDevice);
    CHECK(cublasSgemmBatched(h, N, N, 1, 1, 1, &one, list, 1, list, 1, &one, list, 1, 2) == INVALID && fetch(x) == 1);
    CHECK(cublasSscal(nullptr, 1, &one, x, 1) == CUBLAS_STATUS_NOT_INITIALIZED);
    CHECK(cudaGetLastError() == cudaSuccess);
}

void descriptors() {
    auto lt = (cublasLtHandle_t)h;
    cublasLtMatmulDescOpaque_t matmul;
    cublasLtMatrixLayout_t square, wide;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t results[2];
    cublasLtMatmulDescInit(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, 2, 2, 2);
    cublasLtMatrixLayoutCreate(&wide, CUDA_R_32F, 2, 3, 2);
    cublasLtMatmulPreferenceCreate(&preference);
    int found, order = CUBLASLT_ORDER_COL32;
    uint64_t columns;
    size_t size;
    CHECK(!cublasLtMatrixLayoutGetAttribute(wide, CUBLASLT_MATRIX_LAYOUT_COLS, &columns, 8, &size) && columns == 3);
    CHECK(!cublasLtMatrixLayoutGetAttribute(wide, CUBLASLT_MATRIX_LAYOUT_ORDER, nullptr, 0, &size) && size == 4);
    CHECK(cublasLtMatrixLayoutSetAttribute(wide, CUBLASLT_MATRIX_LAYOUT_LD, &order, sizeof order) == INVALID);
    auto search = [&](cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t rest) {
        return cublasLtMatmulAlgoGetHeuristic(lt, &matmul, a, rest, rest, rest, preference, 2, results, &found);
    };
    CHECK(search(square, wide) == 0 && found == 1 && results[0].state == 0);
    CHECK(search(wide, square) == INVALID && found == 0);
    cublasLtMatrixLayoutSetAttribute(wide, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
    CHECK(search(square, wide) == UNSUPPORTED);
    cublasLtMatrixLayoutDestroy(square);
    CHECK(search(square, square) == INVALID);
}

void on_the_host() {
    cublasXtHandle_t xt;
    int devices[] = {0, 1};
    float product[4];
    cublasXtCreate(&xt);
    CHECK(cublasXtDeviceSelect(xt, 2, devices) == INVALID && cublasXtDeviceSelect(xt, 1, devices) == 0);
    CHECK(cublasXtSgemm(xt, N, N, 2, 2, 2, &one, counting, 2, x, 2, &zero, product, 2) == 0 && product[3] == 22);
    CHECK(cublasXtSgemm(xt, N, N, 2, 2, 2, &one, counting, 2, x + 5, 2, &zero, product, 2) == INVALID);
}

void plans() {
    cufftHandle plan;
    auto *data = (cufftComplex *)y;
    CHECK(cufftPlan1d(&plan, 0, CUFFT_C2C, 1) == CUFFT_INVALID_SIZE);
    CHECK(cufftPlan2d(&plan, 2, 2, cufftType(0)) == CUFFT_INVALID_TYPE);
    CHECK(cufftCreate(&plan) == 0 && cufftExecC2C(plan, data, data, CUFFT_FORWARD) == CUFFT_INVALID_PLAN);
    CHECK(cufftMakePlan1d(plan, 8, CUFFT_R2C, 1, nullptr) == 0);
    CHECK(cufftExecR2C(plan, x, data) == CUFFT_INVALID_VALUE);  // It needs room for five.
    CHECK(cufftExecC2R(plan, data, x) == CUFFT_EXEC_FAILED);
    CHECK(cufftDestroy(plan) == 0 && cufftDestroy(plan) == CUFFT_INVALID_PLAN);
    CHECK(cudaGetLastError() == cudaSuccess);
}

// A scalar on the host is read at the capture, and the rest at each launch.
void graphs() {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cufftHandle plan;
    float factor = 2;
    cudaStreamCreate(&stream);
    cublasSetStream(h, stream);
    cufftPlan1d(&plan, 4, CUFFT_C2C, 1);
    cufftSetStream(plan, stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cublasSscal(h, 8, &factor, x, 1);
    cufftExecC2C(plan, (cufftComplex *)x, (cufftComplex *)y, CUFFT_FORWARD);
    CHECK(cublasSasum(h, 8, x, 1, &factor) == CUBLAS_STATUS_EXECUTION_FAILED);
    cudaStreamEndCapture(stream, &graph);
    factor = 100;
    cufftDestroy(plan);
    cudaGraphInstantiate(&ready, graph, 0);
    CHECK(fetch(x) == 1);
    cudaGraphLaunch(ready, stream);
    cudaGraphLaunch(ready, stream);
    CHECK(fetch(x) == 4 && fetch(y) == 4 * (1 + 3 + 5 + 7));
}

int main() {
    cudaMalloc(&x, sizeof counting);
    cudaMalloc(&y, sizeof counting);
    cublasSetVector(8, sizeof(float), counting, 1, x, 1);
    cublasCreate(&h);
    statuses();
    descriptors();
    on_the_host();
    plans();
    graphs();
}
