// cuBLAS's first interface.
#include <cublas.h>

int main() {
    float host[] = {1, 2, -3, 4}, *a, *c;
    CHECK(cublasInit() == CUBLAS_STATUS_SUCCESS);
    cublasAlloc(4, sizeof(float), (void **)&a);
    cublasAlloc(4, sizeof(float), (void **)&c);
    cublasSetMatrix(2, 2, sizeof(float), host, 2, a, 2);
    cublasSgemm('t', 'N', 2, 2, 2, 2, a, 2, a, 2, 0, c, 2);
    CHECK(cublasGetError() == CUBLAS_STATUS_SUCCESS && fetch(c) == 10 && fetch(c + 3) == 50);
    CHECK(cublasSdot(4, a, 1, a, 1) == 30 && cublasIsamax(3, a, 1) == 3);
    cublasSgemv('x', 2, 2, 1, a, 2, a, 1, 0, c, 1);
    CHECK(cublasGetError() == CUBLAS_STATUS_INVALID_VALUE && cublasGetError() == CUBLAS_STATUS_SUCCESS);
    CHECK(!cublasFree(a) && !cublasFree(c) && !cublasShutdown());
}
