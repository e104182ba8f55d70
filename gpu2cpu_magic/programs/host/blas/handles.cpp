// cuBLAS's handles, their settings, and its copies between the host and the device.
#include "blas.h"

namespace blas {

cublasStatus_t create(cublasHandle_t *handle, bool is_xt) {
    return attempt([&] {
        cublasContext context;
        context.is_xt = is_xt;
        out(handle) = handles.make(context);
        untimed([] { bridge.blas_routine("sgemm"); });  // The first one loads the library.
    });
}

cublasStatus_t copy(GPU2CPU_MATRICES, cudaMemcpyKind kind, cudaStream_t stream) {
    cublasStatus_t status = attempt([&] {
        if (rows < 0 || columns < 0 || size <= 0 || from_ld <= 0 || to_ld <= 0)
            invalid("launch", "was given a size or a step that is not positive");
    });
    if (status) return status;
    size_t width = size;
    cudaError_t error = from_ld == rows && to_ld == rows
                            ? cudaMemcpyAsync(to, from, width * rows * columns, kind, stream)
                            : cudaMemcpy2DAsync(to, width * to_ld, from, width * from_ld, width * rows,
                                                columns, kind, stream);
    return error ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t waited_for(cublasStatus_t copied) {
    query([] { host_waits_for_stream(nullptr); });
    return copied;
}

}

// ---- Handles

cublasStatus_t cublasCreate(cublasHandle_t *handle) { return blas::create(handle, false); }
cublasStatus_t cublasXtCreate(cublasXtHandle_t *handle) {
    return blas::create((cublasHandle_t *)handle, true);
}
cublasStatus_t cublasXtDestroy(cublasXtHandle_t handle) { return cublasDestroy((cublasHandle_t)handle); }

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return blas::attempt([&] {
        blas::handles.destroy(handle);
        host_waits_for_device();
    });
}

#define SETTING(library, Name, Type, field, is_valid)                                             \
    cublasStatus_t library##Set##Name(library##Handle_t handle, Type value) {                     \
        return blas::attempt([&] {                                                                \
            cublasContext &context = blas::handles[(cublasHandle_t)handle];                       \
            if (!(is_valid)) invalid("launch", "was given a value that means nothing");           \
            context.field = value;                                                                \
        });                                                                                       \
    }                                                                                             \
    cublasStatus_t library##Get##Name(library##Handle_t handle, Type *value) {                    \
        return blas::attempt([&] { out(value) = blas::handles[(cublasHandle_t)handle].field; });  \
    }
SETTING(cublas, Stream, cudaStream_t, stream, true)
SETTING(cublas, PointerMode, cublasPointerMode_t, pointers, unsigned(value) <= CUBLAS_POINTER_MODE_DEVICE)
SETTING(cublas, MathMode, cublasMath_t, maths, true)
SETTING(cublas, AtomicsMode, cublasAtomicsMode_t, atomics, true)
SETTING(cublas, SmCountTarget, int, multiprocessors, value >= 0)
SETTING(cublasXt, BlockDim, int, block_size, value > 0)
SETTING(cublasXt, PinningMemMode, cublasXtPinnedMemMode_t, pinning, true)

// BLAS has a workspace of its own.
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t size) {
    return blas::attempt([&] {
        blas::handles.check(handle);
        if (workspace && size) on_device(workspace, Reach(size), "the workspace");
    });
}

cublasStatus_t cublasXtDeviceSelect(cublasXtHandle_t handle, int count, int devices[]) {
    return blas::attempt([&] {
        blas::handles.check(handle);
        if (count < 1 || !devices) invalid("launch", "was given no devices");
        for (int at = 0; at < count; at++) check_device(devices[at]);
    });
}

cublasStatus_t cublasGetVersion(cublasHandle_t, int *version) {
    return blas::attempt([&] { out(version) = CUBLAS_VERSION; });
}

cublasStatus_t cublasGetProperty(libraryPropertyType property, int *value) {
    return blas::attempt([&] {
        out(value) = version_property(property, CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH);
    });
}

const char *cublasGetStatusName(cublasStatus_t status) {
#define STATUS_NAME(name, code, text) if (status == code) return #name;
    GPU2CPU_STATUSES(STATUS_NAME)
    return "unknown status";
}

const char *cublasGetStatusString(cublasStatus_t status) {
#define STATUS_TEXT(name, code, text) if (status == code) return text;
    GPU2CPU_STATUSES(STATUS_TEXT)
    return "unknown status";
}

// ---- Copies

#define COPIES(Verb, kind)                                                                  \
    cublasStatus_t cublas##Verb##MatrixAsync(GPU2CPU_MATRICES, cudaStream_t stream) {       \
        return blas::copy(rows, columns, size, from, from_ld, to, to_ld, kind, stream);     \
    }                                                                                       \
    cublasStatus_t cublas##Verb##VectorAsync(GPU2CPU_VECTOR_COPY, cudaStream_t stream) {    \
        return blas::copy(1, n, size, from, from_step, to, to_step, kind, stream);          \
    }                                                                                       \
    cublasStatus_t cublas##Verb##Matrix(GPU2CPU_MATRICES) {                                 \
        return blas::waited_for(                                                            \
            cublas##Verb##MatrixAsync(rows, columns, size, from, from_ld, to, to_ld, 0));   \
    }                                                                                       \
    cublasStatus_t cublas##Verb##Vector(GPU2CPU_VECTOR_COPY) {                              \
        return blas::waited_for(cublas##Verb##VectorAsync(n, size, from, from_step, to, to_step, 0)); \
    }
COPIES(Set, cudaMemcpyHostToDevice)
COPIES(Get, cudaMemcpyDeviceToHost)
