// cuFFT's plans whose types are given as values, for one device.
#pragma once
#define _CUFFTXT_H_

#include "cufft.h"

#define GPU2CPU_FFT_TYPED                                                                                    \
    int rank, long long *n, long long *inembed, long long istride, long long idist, cudaDataType input_type, \
        long long *onembed, long long ostride, long long odist, cudaDataType output_type, long long batch,   \
        size_t *work_size, cudaDataType execution_type

#ifdef __cplusplus
extern "C" {
#endif

cufftResult cufftXtMakePlanMany(cufftHandle plan, GPU2CPU_FFT_TYPED);
cufftResult cufftXtGetSizeMany(cufftHandle plan, GPU2CPU_FFT_TYPED);
cufftResult cufftXtExec(cufftHandle plan, void *input, void *output, int direction);

#ifdef __cplusplus
}
#endif
