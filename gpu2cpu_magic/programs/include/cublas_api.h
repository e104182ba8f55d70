// What all of cuBLAS's headers share: types, handles and copies. `../host/blas/` defines the functions.
#pragma once
#define CUBLAS_API_H_  // Helper headers test for this.
#define CUBLAS_VERSION 130000
#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VER_PATCH 0

#include <stdint.h>

#include "cuda_runtime.h"
#include "library_types.h"

#if __has_include(<gpu2cpu_blas_v2.h>)  // The runtime itself is built without the generated headers.
#include <cuComplex.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#endif
#endif

#define GPU2CPU_STATUSES(ROW)                                                                 \
    ROW(CUBLAS_STATUS_SUCCESS, 0, "success")                                                  \
    ROW(CUBLAS_STATUS_NOT_INITIALIZED, 1, "the handle is not a live one")                     \
    ROW(CUBLAS_STATUS_ALLOC_FAILED, 3, "out of memory")                                       \
    ROW(CUBLAS_STATUS_INVALID_VALUE, 7, "an argument is not valid")                           \
    ROW(CUBLAS_STATUS_ARCH_MISMATCH, 8, "the device lacks a feature")                         \
    ROW(CUBLAS_STATUS_MAPPING_ERROR, 11, "a copy to or from the device failed")               \
    ROW(CUBLAS_STATUS_EXECUTION_FAILED, 13, "the work on the device failed")                  \
    ROW(CUBLAS_STATUS_INTERNAL_ERROR, 14, "internal error")                                   \
    ROW(CUBLAS_STATUS_NOT_SUPPORTED, 15, "not supported")                                     \
    ROW(CUBLAS_STATUS_LICENSE_ERROR, 16, "no licence")
#define GPU2CPU_STATUS(name, code, text) name = code,

typedef enum { GPU2CPU_STATUSES(GPU2CPU_STATUS) } cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_HERMITAN = CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;
typedef enum {
    CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH,
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;

#define GPU2CPU_ALGORITHMS(end)                                                                     \
    CUBLAS_GEMM_ALGO0##end, CUBLAS_GEMM_ALGO1##end, CUBLAS_GEMM_ALGO2##end, CUBLAS_GEMM_ALGO3##end,     \
    CUBLAS_GEMM_ALGO4##end, CUBLAS_GEMM_ALGO5##end, CUBLAS_GEMM_ALGO6##end, CUBLAS_GEMM_ALGO7##end,     \
    CUBLAS_GEMM_ALGO8##end, CUBLAS_GEMM_ALGO9##end, CUBLAS_GEMM_ALGO10##end, CUBLAS_GEMM_ALGO11##end,   \
    CUBLAS_GEMM_ALGO12##end, CUBLAS_GEMM_ALGO13##end, CUBLAS_GEMM_ALGO14##end, CUBLAS_GEMM_ALGO15##end
typedef enum {
    CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1, GPU2CPU_ALGORITHMS(),
    CUBLAS_GEMM_ALGO16, CUBLAS_GEMM_ALGO17, CUBLAS_GEMM_ALGO18, CUBLAS_GEMM_ALGO19,
    CUBLAS_GEMM_ALGO20, CUBLAS_GEMM_ALGO21, CUBLAS_GEMM_ALGO22, CUBLAS_GEMM_ALGO23,
    CUBLAS_GEMM_DFALT_TENSOR_OP = 99, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99, GPU2CPU_ALGORITHMS(_TENSOR_OP),
    CUBLAS_GEMM_AUTOTUNE = 999
} cublasGemmAlgo_t;
typedef cudaDataType cublasDataType_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC,
    CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_PEDANTIC,
    CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC,
    CUBLAS_COMPUTE_32I, CUBLAS_COMPUTE_32I_PEDANTIC,
    CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;
typedef struct cublasContext *cublasHandle_t;
struct __half;
struct __nv_bfloat16;

#define GPU2CPU_VECTOR_COPY int n, int size, const void *from, int from_step, void *to, int to_step
#define GPU2CPU_MATRICES int rows, int columns, int size, const void *from, int from_ld, void *to, int to_ld

#ifdef __cplusplus
extern "C" {
#endif

cublasStatus_t cublasCreate(cublasHandle_t *handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t *stream);
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode);
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t *mode);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode);
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t *mode);
cublasStatus_t cublasSetSmCountTarget(cublasHandle_t handle, int count);
cublasStatus_t cublasGetSmCountTarget(cublasHandle_t handle, int *count);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t size);
cublasStatus_t cublasGetVersion(cublasHandle_t handle, int *version);
cublasStatus_t cublasGetProperty(libraryPropertyType property, int *value);
const char *cublasGetStatusName(cublasStatus_t status);
const char *cublasGetStatusString(cublasStatus_t status);

cublasStatus_t cublasSetVector(GPU2CPU_VECTOR_COPY);
cublasStatus_t cublasGetVector(GPU2CPU_VECTOR_COPY);
cublasStatus_t cublasSetMatrix(GPU2CPU_MATRICES);
cublasStatus_t cublasGetMatrix(GPU2CPU_MATRICES);
cublasStatus_t cublasSetVectorAsync(GPU2CPU_VECTOR_COPY, cudaStream_t stream);
cublasStatus_t cublasGetVectorAsync(GPU2CPU_VECTOR_COPY, cudaStream_t stream);
cublasStatus_t cublasSetMatrixAsync(GPU2CPU_MATRICES, cudaStream_t stream);
cublasStatus_t cublasGetMatrixAsync(GPU2CPU_MATRICES, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
