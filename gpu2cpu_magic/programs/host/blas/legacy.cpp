// The one handle, and the latest status, behind `cublas.h`. Its routines are generated.
#include "blas.h"
#include "cublas.h"

#include <cctype>

namespace blas::legacy {

cublasHandle_t made;

// A program need not call cublasInit.
cublasHandle_t handle() {
    if (!made) cublasCreate(&made);
    return made;
}

// The number of an option's letter, in either case. That of any other letter means nothing.
int number_of(char letter, const char *letters) { return std::string(letters).find(toupper(letter)); }

}

cublasStatus_t cublasInit() {
    return blas::legacy::handle() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}
cublasStatus_t cublasShutdown() { return cublasDestroy(std::exchange(blas::legacy::made, nullptr)); }
cublasStatus_t cublasSetKernelStream(cudaStream_t stream) {
    return cublasSetStream(blas::legacy::handle(), stream);
}
cublasStatus_t cublasFree(void *pointer) {
    return cudaFree(pointer) ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetError() {
    Locked locked(the_lock);
    if (blas::legacy::latest_status == CUBLAS_STATUS_INVALID_VALUE) bridge.fetched(cudaErrorInvalidValue);
    return std::exchange(blas::legacy::latest_status, CUBLAS_STATUS_SUCCESS);
}

cublasStatus_t cublasAlloc(int n, int size, void **pointer) {
    return blas::attempt([&] {
        if (n <= 0 || size <= 0) invalid("launch", "was given a size that is not positive");
        allocate_into(pointer, size_t(n) * size, Space::DEVICE);
    });
}
