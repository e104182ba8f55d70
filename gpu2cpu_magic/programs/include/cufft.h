// cuFFT's plans and transforms. `../host/fft.cpp` defines them.
#pragma once
#define _CUFFT_H_  // Helper headers test for this.
#define CUFFT_VERSION 12000
#define CUFFT_VER_MAJOR 12
#define CUFFT_VER_MINOR 0
#define CUFFT_VER_PATCH 0

#include "cuda_runtime.h"
#include "library_types.h"

#if __has_include(<cuComplex.h>)  // The runtime itself is built without the generated headers.
#include <cuComplex.h>
#endif

#define CUFFT_FORWARD -1
#define CUFFT_INVERSE 1
#define CUFFT_PLAN_NULL -1

typedef enum cufftResult_t {
    CUFFT_SUCCESS, CUFFT_INVALID_PLAN, CUFFT_ALLOC_FAILED, CUFFT_INVALID_TYPE, CUFFT_INVALID_VALUE,
    CUFFT_INTERNAL_ERROR, CUFFT_EXEC_FAILED, CUFFT_SETUP_FAILED, CUFFT_INVALID_SIZE, CUFFT_UNALIGNED_DATA,
    CUFFT_INCOMPLETE_PARAMETER_LIST, CUFFT_INVALID_DEVICE, CUFFT_PARSE_ERROR, CUFFT_NO_WORKSPACE,
    CUFFT_NOT_IMPLEMENTED, CUFFT_LICENSE_ERROR, CUFFT_NOT_SUPPORTED, CUFFT_MISSING_DEPENDENCY,
    CUFFT_NVRTC_FAILURE, CUFFT_NVJITLINK_FAILURE, CUFFT_NVSHMEM_FAILURE
} cufftResult;
#ifndef __cplusplus
typedef cufftResult cufftResult_t;
#endif
typedef enum cufftType_t {
    CUFFT_C2C = 0x29, CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c, CUFFT_Z2Z = 0x69, CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c
} cufftType;

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;

// The four ways to describe a transform.
#define GPU2CPU_FFT_1D int nx, cufftType type, int batch
#define GPU2CPU_FFT_2D int nx, int ny, cufftType type
#define GPU2CPU_FFT_3D int nx, int ny, int nz, cufftType type
#define GPU2CPU_FFT_MANY(Int)                                                                             \
    int rank, Int *n, Int *inembed, Int istride, Int idist, Int *onembed, Int ostride, Int odist,     \
        cufftType type, Int batch

#ifdef __cplusplus
extern "C" {
#endif

cufftResult cufftCreate(cufftHandle *plan);
cufftResult cufftDestroy(cufftHandle plan);
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream);
cufftResult cufftSetAutoAllocation(cufftHandle plan, int is_automatic);
cufftResult cufftSetWorkArea(cufftHandle plan, void *area);
cufftResult cufftGetSize(cufftHandle plan, size_t *work_size);
cufftResult cufftGetVersion(int *version);
cufftResult cufftGetProperty(libraryPropertyType property, int *value);

cufftResult cufftPlan1d(cufftHandle *plan, GPU2CPU_FFT_1D);
cufftResult cufftPlan2d(cufftHandle *plan, GPU2CPU_FFT_2D);
cufftResult cufftPlan3d(cufftHandle *plan, GPU2CPU_FFT_3D);
cufftResult cufftPlanMany(cufftHandle *plan, GPU2CPU_FFT_MANY(int));
cufftResult cufftMakePlan1d(cufftHandle plan, GPU2CPU_FFT_1D, size_t *work_size);
cufftResult cufftMakePlan2d(cufftHandle plan, GPU2CPU_FFT_2D, size_t *work_size);
cufftResult cufftMakePlan3d(cufftHandle plan, GPU2CPU_FFT_3D, size_t *work_size);
cufftResult cufftMakePlanMany(cufftHandle plan, GPU2CPU_FFT_MANY(int), size_t *work_size);
cufftResult cufftMakePlanMany64(cufftHandle plan, GPU2CPU_FFT_MANY(long long), size_t *work_size);
cufftResult cufftGetSize1d(cufftHandle plan, GPU2CPU_FFT_1D, size_t *work_size);
cufftResult cufftGetSize2d(cufftHandle plan, GPU2CPU_FFT_2D, size_t *work_size);
cufftResult cufftGetSize3d(cufftHandle plan, GPU2CPU_FFT_3D, size_t *work_size);
cufftResult cufftGetSizeMany(cufftHandle plan, GPU2CPU_FFT_MANY(int), size_t *work_size);
cufftResult cufftGetSizeMany64(cufftHandle plan, GPU2CPU_FFT_MANY(long long), size_t *work_size);
cufftResult cufftEstimate1d(GPU2CPU_FFT_1D, size_t *work_size);
cufftResult cufftEstimate2d(GPU2CPU_FFT_2D, size_t *work_size);
cufftResult cufftEstimate3d(GPU2CPU_FFT_3D, size_t *work_size);
cufftResult cufftEstimateMany(GPU2CPU_FFT_MANY(int), size_t *work_size);

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *input, cufftComplex *output, int direction);
cufftResult cufftExecR2C(cufftHandle plan, cufftReal *input, cufftComplex *output);
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex *input, cufftReal *output);
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex *input, cufftDoubleComplex *output,
                         int direction);
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal *input, cufftDoubleComplex *output);
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex *input, cufftDoubleReal *output);

#ifdef __cplusplus
}
#endif
