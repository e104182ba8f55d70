// Prints the best time, in seconds, of each call that blas.py has a twin for.
#include <cublas_v2.h>
#include <cufft.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

template <class Work> void time(const char *name, int calls, Work work) {
    double best = 1e9;
    for (int run = 0; run < 15; run++) {
        auto start = std::chrono::steady_clock::now();
        for (int call = 0; call < calls; call++)
            if (work()) exit(1);
        best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    printf("%s\t%g\n", name, best / calls);
}

int main() {
    const int N = 1024;
    const cublasOperation_t AS_IS = CUBLAS_OP_N;
    float one = 1, zero = 0, sum, *a, *b, *c;
    for (float **matrix : {&a, &b, &c}) {
        cudaMalloc(matrix, 8 * N * N);
        cudaMemset(*matrix, 0x3c, 8 * N * N);  // A normal number, in each type.
    }
    cublasHandle_t h;
    cublasCreate(&h);
    auto gemm = [&](int n) { return cublasSgemm(h, AS_IS, AS_IS, n, n, n, &one, a, n, b, n, &zero, c, n); };
    time("axpy, 16", 200, [&] { return cublasSaxpy(h, 16, &one, a, 1, c, 1); });
    time("gemm, 8 x 8", 200, [&] { return gemm(8); });
    time("gemm, 1024 x 1024", 1, [&] { return gemm(N); });
    time("bfloat16 gemm, 1024 x 1024", 1, [&] {
        return cublasGemmEx(h, AS_IS, AS_IS, N, N, N, &one, a, CUDA_R_16BF, N, b, CUDA_R_16BF, N, &zero, c,
                            CUDA_R_16BF, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    });
    time("4096 gemms, 16 x 16", 1, [&] {
        return cublasSgemmStridedBatched(h, AS_IS, AS_IS, 16, 16, 16, &one, a, 16, 256, b, 16, 256, &zero, c, 16,
                                         256, 4096);
    });
    time("dot, 2^20", 1, [&] { return cublasSdot(h, N * N, a, 1, b, 1, &sum); });
    time("transposition, 1024 x 1024", 1,
         [&] { return cublasSgeam(h, CUBLAS_OP_T, AS_IS, N, N, &one, a, N, &zero, b, N, c, N); });

    cufftHandle small, large;
    cufftPlan1d(&small, 64, CUFFT_C2C, 1);
    cufftPlan2d(&large, N, N, CUFFT_C2C);
    auto fft = [&](cufftHandle plan) { return cufftExecC2C(plan, (float2 *)a, (float2 *)c, CUFFT_FORWARD); };
    time("FFT, 64", 20, [&] { return fft(small); });
    time("FFT, 1024 x 1024", 1, [&] { return fft(large); });
}
