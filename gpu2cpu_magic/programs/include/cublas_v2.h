// cuBLAS. Its routines are declared from the table in `../build/blas_routines.py`.
#pragma once
#define CUBLAS_V2_H_

#include <gpu2cpu_blas_v2.h>

#define cublasCreate_v2 cublasCreate
#define cublasDestroy_v2 cublasDestroy
#define cublasSetStream_v2 cublasSetStream
#define cublasGetStream_v2 cublasGetStream
#define cublasSetPointerMode_v2 cublasSetPointerMode
#define cublasGetPointerMode_v2 cublasGetPointerMode
#define cublasSetWorkspace_v2 cublasSetWorkspace
#define cublasGetVersion_v2 cublasGetVersion
