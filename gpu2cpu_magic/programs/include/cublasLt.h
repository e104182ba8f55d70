// cuBLASLt: a matrix product that descriptors describe, with an epilogue. `../host/blas/lt.cpp` defines it.
#pragma once

#include <stdio.h>

#include "cublas_api.h"

// ---- Attributes: the name of each, its number and the type of its value

#define GPU2CPU_LT_LAYOUT(ROW)                          \
    ROW(CUBLASLT_MATRIX_LAYOUT_TYPE, 0, uint32_t)       \
    ROW(CUBLASLT_MATRIX_LAYOUT_ORDER, 1, int32_t)       \
    ROW(CUBLASLT_MATRIX_LAYOUT_ROWS, 2, uint64_t)       \
    ROW(CUBLASLT_MATRIX_LAYOUT_COLS, 3, uint64_t)       \
    ROW(CUBLASLT_MATRIX_LAYOUT_LD, 4, int64_t)          \
    ROW(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5, int32_t) \
    ROW(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6, int64_t) \
    ROW(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, 8, uint32_t)

#define GPU2CPU_LT_MATMUL(ROW)                                       \
    ROW(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, 0, int32_t)               \
    ROW(CUBLASLT_MATMUL_DESC_SCALE_TYPE, 1, int32_t)                 \
    ROW(CUBLASLT_MATMUL_DESC_POINTER_MODE, 2, int32_t)               \
    ROW(CUBLASLT_MATMUL_DESC_TRANSA, 3, int32_t)                     \
    ROW(CUBLASLT_MATMUL_DESC_TRANSB, 4, int32_t)                     \
    ROW(CUBLASLT_MATMUL_DESC_TRANSC, 5, int32_t)                     \
    ROW(CUBLASLT_MATMUL_DESC_EPILOGUE, 7, uint32_t)                  \
    ROW(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8, void *)                \
    ROW(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, 10, int64_t)         \
    ROW(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, 11, void *)       \
    ROW(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, 12, int64_t)           \
    ROW(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, 13, int64_t) \
    ROW(CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, 15, int32_t)           \
    ROW(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, 17, void *)            \
    ROW(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, 18, void *)            \
    ROW(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, 19, void *)            \
    ROW(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, 20, void *)            \
    ROW(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, 21, void *)             \
    ROW(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, 22, int32_t)    \
    ROW(CUBLASLT_MATMUL_DESC_FAST_ACCUM, 25, int8_t)                 \
    ROW(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, 26, int32_t)

#define GPU2CPU_LT_TRANSFORM(ROW)                                \
    ROW(CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE, 0, int32_t)   \
    ROW(CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE, 1, int32_t) \
    ROW(CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, 2, int32_t)       \
    ROW(CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB, 3, int32_t)

#define GPU2CPU_LT_PREFERENCE(ROW)                               \
    ROW(CUBLASLT_MATMUL_PREF_SEARCH_MODE, 0, uint32_t)           \
    ROW(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1, uint64_t)   \
    ROW(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3, uint32_t) \
    ROW(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5, uint32_t) \
    ROW(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6, uint32_t) \
    ROW(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7, uint32_t) \
    ROW(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8, uint32_t) \
    ROW(CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT, 9, float)          \
    ROW(CUBLASLT_MATMUL_PREF_IMPL_MASK, 12, uint64_t)

#define GPU2CPU_LT_ATTRIBUTE(name, number, Type) name = number,
typedef enum { GPU2CPU_LT_LAYOUT(GPU2CPU_LT_ATTRIBUTE) } cublasLtMatrixLayoutAttribute_t;
typedef enum { GPU2CPU_LT_MATMUL(GPU2CPU_LT_ATTRIBUTE) } cublasLtMatmulDescAttributes_t;
typedef enum { GPU2CPU_LT_TRANSFORM(GPU2CPU_LT_ATTRIBUTE) } cublasLtMatrixTransformDescAttributes_t;
typedef enum { GPU2CPU_LT_PREFERENCE(GPU2CPU_LT_ATTRIBUTE) } cublasLtMatmulPreferenceAttributes_t;

// ---- Their values

typedef enum {
    CUBLASLT_ORDER_COL, CUBLASLT_ORDER_ROW, CUBLASLT_ORDER_COL32, CUBLASLT_ORDER_COL4_4R2_8C,
    CUBLASLT_ORDER_COL32_2R_4R4
} cublasLtOrder_t;
typedef enum { CUBLASLT_BATCH_MODE_STRIDED, CUBLASLT_BATCH_MODE_POINTER_ARRAY } cublasLtBatchMode_t;
typedef enum {
    CUBLASLT_POINTER_MODE_HOST, CUBLASLT_POINTER_MODE_DEVICE, CUBLASLT_POINTER_MODE_DEVICE_VECTOR,
    CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST
} cublasLtPointerMode_t;
typedef enum { CUBLASLT_SEARCH_BEST_FIT, CUBLASLT_SEARCH_LIMITED_BY_ALGO_ID } cublasLtMatmulSearch_t;
typedef enum {
    CUBLASLT_REDUCTION_SCHEME_NONE, CUBLASLT_REDUCTION_SCHEME_INPLACE, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
    CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE = 4, CUBLASLT_REDUCTION_SCHEME_MASK = 7
} cublasLtReductionScheme_t;

// Each step has a bit; see `Step` in lt.h.
#define GPU2CPU_LT_EPILOGUES(ROW)                                                                     \
    ROW(DEFAULT, 1) ROW(BIAS, 4) ROW(BGRADA, 256) ROW(BGRADB, 512)                                    \
    ROW(RELU, 2) ROW(RELU_BIAS, 2 | 4) ROW(RELU_AUX, 2 | 128) ROW(RELU_AUX_BIAS, 2 | 128 | 4)         \
    ROW(GELU, 32) ROW(GELU_BIAS, 32 | 4) ROW(GELU_AUX, 32 | 128) ROW(GELU_AUX_BIAS, 32 | 128 | 4)     \
    ROW(DRELU, 8 | 128) ROW(DRELU_BGRAD, 8 | 128 | 16) ROW(DGELU, 64 | 128) ROW(DGELU_BGRAD, 64 | 128 | 16)
#define GPU2CPU_LT_EPILOGUE(name, bits) CUBLASLT_EPILOGUE_##name = bits,
typedef enum { GPU2CPU_LT_EPILOGUES(GPU2CPU_LT_EPILOGUE) } cublasLtEpilogue_t;

// ---- Descriptors, which a program may also keep in variables of its own

typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct { int64_t kind, values[9]; } cublasLtMatrixLayoutOpaque_t, *cublasLtMatrixLayout_t;
typedef struct { int64_t kind, values[27]; } cublasLtMatmulDescOpaque_t, *cublasLtMatmulDesc_t;
typedef struct {
    int64_t kind, values[4];
} cublasLtMatrixTransformDescOpaque_t, *cublasLtMatrixTransformDesc_t;
typedef struct { int64_t kind, values[13]; } cublasLtMatmulPreferenceOpaque_t, *cublasLtMatmulPreference_t;
typedef struct { uint64_t data[8]; } cublasLtMatmulAlgo_t;

typedef struct {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    cublasStatus_t state;
    float wavesCount;
    int reserved[4];
} cublasLtMatmulHeuristicResult_t;

#define GPU2CPU_LT_PROBLEM                                                                          \
    cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul, cublasLtMatrixLayout_t a_layout,          \
        cublasLtMatrixLayout_t b_layout, cublasLtMatrixLayout_t c_layout, cublasLtMatrixLayout_t d_layout
#define GPU2CPU_LT_SET const void *value, size_t size
#define GPU2CPU_LT_GET void *value, size_t size, size_t *written

#ifdef __cplusplus
extern "C" {
#endif

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle);
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle);
cublasStatus_t cublasLtGetProperty(libraryPropertyType property, int *value);
size_t cublasLtGetVersion(void);
size_t cublasLtGetCudartVersion(void);
const char *cublasLtGetStatusName(cublasStatus_t status);
const char *cublasLtGetStatusString(cublasStatus_t status);

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *, cudaDataType, uint64_t rows,
                                          uint64_t columns, int64_t ld);
cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t, cudaDataType, uint64_t rows, uint64_t columns,
                                        int64_t ld);
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t);
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t, cublasLtMatrixLayoutAttribute_t,
                                                GPU2CPU_LT_SET);
cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t, cublasLtMatrixLayoutAttribute_t,
                                                GPU2CPU_LT_GET);

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *, cublasComputeType_t, cudaDataType scale);
cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t, cublasComputeType_t, cudaDataType scale);
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t);
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t, cublasLtMatmulDescAttributes_t,
                                              GPU2CPU_LT_SET);
cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t, cublasLtMatmulDescAttributes_t,
                                              GPU2CPU_LT_GET);

cublasStatus_t cublasLtMatrixTransformDescCreate(cublasLtMatrixTransformDesc_t *, cudaDataType scale);
cublasStatus_t cublasLtMatrixTransformDescInit(cublasLtMatrixTransformDesc_t, cudaDataType scale);
cublasStatus_t cublasLtMatrixTransformDescDestroy(cublasLtMatrixTransformDesc_t);
cublasStatus_t cublasLtMatrixTransformDescSetAttribute(cublasLtMatrixTransformDesc_t,
                                                       cublasLtMatrixTransformDescAttributes_t,
                                                       GPU2CPU_LT_SET);
cublasStatus_t cublasLtMatrixTransformDescGetAttribute(cublasLtMatrixTransformDesc_t,
                                                       cublasLtMatrixTransformDescAttributes_t,
                                                       GPU2CPU_LT_GET);

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *);
cublasStatus_t cublasLtMatmulPreferenceInit(cublasLtMatmulPreference_t);
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t);
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t,
                                                    cublasLtMatmulPreferenceAttributes_t, GPU2CPU_LT_SET);
cublasStatus_t cublasLtMatmulPreferenceGetAttribute(cublasLtMatmulPreference_t,
                                                    cublasLtMatmulPreferenceAttributes_t, GPU2CPU_LT_GET);

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(GPU2CPU_LT_PROBLEM, cublasLtMatmulPreference_t preference,
                                              int wanted, cublasLtMatmulHeuristicResult_t results[],
                                              int *found);
cublasStatus_t cublasLtMatmulAlgoCheck(GPU2CPU_LT_PROBLEM, const cublasLtMatmulAlgo_t *,
                                       cublasLtMatmulHeuristicResult_t *result);
cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
                              cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                              cublasLtMatrixLayout_t c_layout, void *d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *, void *workspace, size_t workspace_size,
                              cudaStream_t stream);
cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t transform,
                                       const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                                       const void *beta, const void *b, cublasLtMatrixLayout_t b_layout,
                                       void *c, cublasLtMatrixLayout_t c_layout, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
