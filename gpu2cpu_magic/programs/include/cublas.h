// cuBLAS's first interface. It has no handles, takes scalars by value, and keeps the latest status.
#pragma once
#define CUBLAS_H_

#include "cublas_api.h"

typedef cublasStatus_t cublasStatus;

#ifdef __cplusplus
extern "C" {
#endif

cublasStatus_t cublasInit(void);
cublasStatus_t cublasShutdown(void);
cublasStatus_t cublasGetError(void);
cublasStatus_t cublasAlloc(int n, int size, void **pointer);
cublasStatus_t cublasFree(void *pointer);
cublasStatus_t cublasSetKernelStream(cudaStream_t stream);

#ifdef __cplusplus
}
#endif

// Its routines have the same names as the present ones, so the linker knows them by others.
#define GPU2CPU_QUOTED(prefix) #prefix
#define GPU2CPU_SYMBOL(prefix, name) __asm__(GPU2CPU_QUOTED(prefix) "gpu2cpu_legacy_" #name)
#define GPU2CPU_LEGACY(name) GPU2CPU_SYMBOL(__USER_LABEL_PREFIX__, name)
#if __has_include(<gpu2cpu_blas_legacy.h>)
#include <gpu2cpu_blas_legacy.h>
#endif
