// cuBLAS. Each call is checked here and becomes `c = alpha * a * b + beta * c`, which `blas.py` works out.
#include "cublas_v2.h"
#include "races/races.h"

struct cublasContext {
    cudaStream_t stream = nullptr;
    cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
    cublasMath_t maths = CUBLAS_DEFAULT_MATH;
};

// Steps count elements. `blas.py` has the same fields.
struct gpu2cpu::Matrices {
    const char *start;
    Word type, count, rows, columns, batch_step, row_step, column_step;

    Word width() const { return type == CUDA_R_64F ? 8 : type == CUDA_R_8I ? 1 : type == CUDA_R_16F || type == CUDA_R_16BF ? 2 : 4; }
    Word size() const { return count * rows * columns; }
    Matrices transposed() const { return {start, type, count, columns, rows, batch_step, column_step, row_step}; }
};

namespace blas {

constexpr double WORTH_SHARING = 4e6;  // Multiplications.
constexpr Matrices NOTHING = {};

auto &handles = *new Handles<cublasContext>{{"a cuBLAS handle"}};

// cuBLAS's own failures do not show in cudaGetLastError.
cublasStatus_t call(Body body) {
    cudaError_t earlier = last_error, code = api(body);
    if (sticky_error) return CUBLAS_STATUS_EXECUTION_FAILED;
    last_error = earlier;
    if (code == cudaErrorInvalidResourceHandle) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (code == cudaErrorNotSupported) return CUBLAS_STATUS_NOT_SUPPORTED;
    return code ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

// ---- Operands

Matrices matrices(const char *name, const void *start, cudaDataType type, cublasOperation_t op, int rows, int columns,
                  int leading, Word stride = 0, int count = 1) {
    if (rows < 0 || columns < 0 || count < 0) invalid("launch", "was given a negative size");
    if (op) std::swap(rows, columns);
    if (leading < std::max(rows, 1))
        invalid("out-of-bounds",
                format("has %d as the leading dimension of %s, whose columns are %d long", leading, name,
                       rows),
                "cuBLAS stores a matrix column by column");
    Matrices stored = {(const char *)start, type, count, rows, columns, stride, 1, leading};
    return op ? stored.transposed() : stored;
}

// A negative step starts from the far end.
Matrices column(const void *start, cudaDataType type, int length, Word step) {
    Matrices vector = {(const char *)start, type, 1, std::max(length, 0), 1, 0, step, 0};
    if (step < 0 && length > 0) vector.start += (1 - length) * step * vector.width();
    return vector;
}

Matrices on_device(Matrices given, const char *name) {
    if (!given.size()) return given;
    long double low = 0, high = 1;
    for (long double reach : {(given.count - 1.0L) * given.batch_step, (given.rows - 1.0L) * given.row_step,
                              (given.columns - 1.0L) * given.column_step})
        (reach < 0 ? low : high) += reach;
    const Allocation *owner = owner_of(given.start + Word(low) * given.width());
    if (!owner) invalid("host-pointer", format("needs %s to be in device memory", name));
    refuse_device_heap(owner, format("has as %s", name));
    if (owner->is_freed) invalid("use-after-free", format("has freed memory as %s", name), owner->history());
    long double end = Word((Address)given.start - owner->start) + high * given.width();
    if (end > owner->size)
        invalid("out-of-bounds",
                format("needs %.0Lf bytes for %s, but %s has %zu", end, name, owner->name().c_str(),
                       owner->size),
                owner->history());
    given.start = readable(given.start);
    return given;
}

// One on the host is read when the call is made, and one on the device when the work is done.
struct Scalar {
    Matrices place = NOTHING;
    double copy = 0;

    Matrices value() const { return place.start ? place : column(&copy, cudaDataType(place.type), 1, 0); }
};

Scalar constant(double value) { return {column(nullptr, CUDA_R_64F, 1, 0), value}; }

Matrices single(cublasHandle_t handle, const void *pointer, cudaDataType type, const char *name) {
    if (handles[handle].pointers) return on_device(column(pointer, type, 1, 0), name);
    if (!pointer || is_hidden(pointer))
        invalid("device-pointer", format("needs %s to be on the host", name),
                "or call cublasSetPointerMode with CUBLAS_POINTER_MODE_DEVICE");
    return column(pointer, type, 1, 0);
}

Scalar scalar(cublasHandle_t handle, const void *pointer, cudaDataType type, const char *name) {
    Scalar given = {single(handle, pointer, type, name)};
    if (handles[handle].pointers) return given;
    memcpy(&given.copy, std::exchange(given.place.start, nullptr), given.place.width());
    return given;
}

// ---- The work

// One of `parts` slices along an axis.
Matrices slice(Matrices whole, Word Matrices::*length, Word Matrices::*step, Word part, Word parts) {
    Word first = whole.*length * part / parts;
    whole.start += first * whole.*step * whole.width();
    whole.*length = whole.*length * (part + 1) / parts - first;
    return whole;
}

// Gives `take` the start and the size of each stretch of adjacent elements.
template <class Take> void walk_stretches(Matrices given, Take take) {
    if (given.row_step != 1) given = given.transposed();
    Word length = given.row_step == 1 ? given.rows : 1;
    for (Word batch = 0; batch < given.count; batch++)
        for (Word column = 0; column < given.columns; column++)
            for (Word row = 0; row < given.rows; row += length) {
                Word element = batch * given.batch_step + column * given.column_step + row * given.row_step;
                take(given.start + element * given.width(), length * given.width());
            }
}

void note_product(std::initializer_list<Matrices> inputs, const Matrices &c) {
    if (bridge.checks) walk_stretches(c, note_written);
    else if (!has_host_memory || !is_sampled()) return;
    Footprint footprint;
    for (const Matrices &input : inputs)
        if (input.start) walk_stretches(input, [&](const char *start, size_t size) { footprint.add(READ, start, size); });
    walk_stretches(c, [&](const char *start, size_t size) { footprint.add(WRITE, start, size); });
    note_work(std::move(footprint));
}

// With no `b`, `a` stands for the product.
void multiply(cublasHandle_t handle, Scalar alpha, Matrices a, Matrices b, Scalar beta, Matrices c) {
    if (!c.size()) return;
    Word parts = b.count && 1.0 * c.size() * a.columns > WORTH_SHARING ? bridge.cores : 1;
    submit(handles[handle].stream, [=] {
        auto work = [&](Word part) {
            Matrices operands[] = {alpha.value(), a, b, beta.value(), c};
            if (c.count >= parts)
                for (int at : {1, 2, 4})
                    operands[at] = slice(operands[at], &Matrices::count, &Matrices::batch_step, part, parts);
            else if (c.columns >= c.rows)
                for (int at : {2, 4})
                    operands[at] = slice(operands[at], &Matrices::columns, &Matrices::column_step, part, parts);
            else
                for (int at : {1, 4})
                    operands[at] = slice(operands[at], &Matrices::rows, &Matrices::row_step, part, parts);
            bridge.multiply(operands);
        };
        share_out(parts, work);
        note_product({alpha.place, a, b, beta.place}, c);
    });
}

// `scale` is the type of alpha and beta.
cublasStatus_t gemm(GPU2CPU_BATCH_EX, cudaDataType scale) {
    return call([&] {
        bool is_short = a_type == CUDA_R_16F || a_type == CUDA_R_16BF;
        bool is_uniform = c_type == scale && a_type == (scale == CUDA_R_32I ? CUDA_R_8I : scale);
        bool is_mixed = scale == CUDA_R_32F && (c_type == scale ? is_short || a_type == CUDA_R_8I : is_short && c_type == a_type);
        if (a_type != b_type || !(is_uniform || is_mixed))
            refuse(cudaErrorNotSupported, "unsupported", "has no form for this mixture of types");
        Matrices left = matrices("A", a, a_type, a_op, m, k, lda, a_stride, count);
        Matrices right = matrices("B", b, b_type, b_op, k, n, ldb, b_stride, count);
        Matrices result = matrices("C", c, c_type, CUBLAS_OP_N, m, n, ldc, c_stride, count);
        multiply(handle, scalar(handle, alpha, scale, "alpha"), on_device(left, "A"), on_device(right, "B"),
                 scalar(handle, beta, scale, "beta"), on_device(result, "C"));
    });
}

cudaDataType scale_of(cublasComputeType_t compute) {
    switch (compute) {
        case CUBLAS_COMPUTE_16F: case CUBLAS_COMPUTE_16F_PEDANTIC: return CUDA_R_16F;
        case CUBLAS_COMPUTE_64F: case CUBLAS_COMPUTE_64F_PEDANTIC: return CUDA_R_64F;
        case CUBLAS_COMPUTE_32I: case CUBLAS_COMPUTE_32I_PEDANTIC: return CUDA_R_32I;
        default: return CUDA_R_32F;
    }
}

cudaDataType scale_of(cudaDataType compute) { return compute; }

cublasStatus_t gemv(GPU2CPU_GEMV(void), cudaDataType type) {
    return call([&] {
        Matrices matrix = matrices("A", a, type, CUBLAS_OP_N, m, n, lda);
        if (op) matrix = matrix.transposed();
        if (!incx || !incy) invalid("launch", "has 0 as a vector's step");
        if (!matrix.size()) return;
        multiply(handle, scalar(handle, alpha, type, "alpha"), on_device(matrix, "A"),
                 on_device(column(x, type, matrix.columns, incx), "x"), scalar(handle, beta, type, "beta"),
                 on_device(column(y, type, matrix.rows, incy), "y"));
    });
}

cublasStatus_t axpy(GPU2CPU_AXPY(void), cudaDataType type) {
    return call([&] {
        multiply(handle, scalar(handle, alpha, type, "alpha"), on_device(column(x, type, n, incx), "x"), NOTHING,
                 constant(1), on_device(column(y, type, n, incy), "y"));
    });
}

cublasStatus_t dot(GPU2CPU_DOT(void), cudaDataType type) {
    return call([&] {
        multiply(handle, constant(1), on_device(column(x, type, n, incx), "x").transposed(),
                 on_device(column(y, type, n, incy), "y"), constant(0), single(handle, result, type, "the result"));
        if (handle->pointers == CUBLAS_POINTER_MODE_HOST) host_waits_for_stream(handle->stream);
    });
}

cublasStatus_t scal(GPU2CPU_SCAL(void), cudaDataType type) {
    return call([&] {
        Matrices vector = on_device(column(x, type, incx > 0 ? n : 0, incx), "x");
        multiply(handle, constant(0), vector, NOTHING, scalar(handle, alpha, type, "alpha"), vector);
    });
}

cublasStatus_t copy(GPU2CPU_MATRICES, cudaMemcpyKind kind, cudaStream_t stream) {
    cublasStatus_t status = call([&] {
        if (rows < 0 || columns < 0 || size <= 0 || from_ld <= 0 || to_ld <= 0)
            invalid("launch", "was given a size or a step that is not positive");
    });
    if (status) return status;
    size_t width = size;
    cudaError_t error = from_ld == rows && to_ld == rows
        ? cudaMemcpyAsync(to, from, width * rows * columns, kind, stream)
        : cudaMemcpy2DAsync(to, width * to_ld, from, width * from_ld, width * rows, columns, kind, stream);
    return error ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t waited_for(cublasStatus_t copied) {
    query([] { host_waits_for_stream(nullptr); });
    return copied;
}

}

// ---- Handles

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    return blas::call([&] { out(handle) = blas::handles.make({}); });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return blas::call([&] {
        blas::handles.destroy(handle);
        host_waits_for_device();
    });
}

#define SETTING(Name, Type, field)                                          \
    cublasStatus_t cublasSet##Name(cublasHandle_t handle, Type value) {     \
        return blas::call([&] { blas::handles[handle].field = value; });    \
    }                                                                       \
    cublasStatus_t cublasGet##Name(cublasHandle_t handle, Type *value) {    \
        return blas::call([&] { out(value) = blas::handles[handle].field; }); \
    }
SETTING(Stream, cudaStream_t, stream)
SETTING(PointerMode, cublasPointerMode_t, pointers)
SETTING(MathMode, cublasMath_t, maths)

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

// ---- The same functions for each direction and type

#define COPIES(Verb, kind)                                                                  \
    cublasStatus_t cublas##Verb##MatrixAsync(GPU2CPU_MATRICES, cudaStream_t stream) {       \
        return blas::copy(rows, columns, size, from, from_ld, to, to_ld, kind, stream);     \
    }                                                                                       \
    cublasStatus_t cublas##Verb##VectorAsync(GPU2CPU_VECTOR_COPY, cudaStream_t stream) {    \
        return blas::copy(1, n, size, from, from_step, to, to_step, kind, stream);          \
    }                                                                                       \
    cublasStatus_t cublas##Verb##Matrix(GPU2CPU_MATRICES) {                                 \
        return blas::waited_for(cublas##Verb##MatrixAsync(rows, columns, size, from, from_ld, to, to_ld, 0)); \
    }                                                                                       \
    cublasStatus_t cublas##Verb##Vector(GPU2CPU_VECTOR_COPY) {                              \
        return blas::waited_for(cublas##Verb##VectorAsync(n, size, from, from_step, to, to_step, 0));         \
    }
COPIES(Set, cudaMemcpyHostToDevice)
COPIES(Get, cudaMemcpyDeviceToHost)

#define GEMMS(letter, T, type)                                                                                   \
    cublasStatus_t cublas##letter##gemmStridedBatched(GPU2CPU_BATCH(T)) {                                        \
        return blas::gemm(handle, a_op, b_op, m, n, k, alpha, a, type, lda, a_stride, b, type, ldb, b_stride,    \
                          beta, c, type, ldc, c_stride, count, type);                                            \
    }                                                                                                            \
    cublasStatus_t cublas##letter##gemm(GPU2CPU_GEMM(T)) {                                                       \
        return cublasGemmEx(handle, a_op, b_op, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c, type, ldc,  \
                            type, CUBLAS_GEMM_DEFAULT);                                                          \
    }
GEMMS(H, __half, CUDA_R_16F)
GEMMS(S, float, CUDA_R_32F)
GEMMS(D, double, CUDA_R_64F)

#define GEMMS_EX(Compute)                                                                                        \
    cublasStatus_t cublasGemmStridedBatchedEx(GPU2CPU_BATCH_EX, Compute compute, cublasGemmAlgo_t) {             \
        return blas::gemm(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb,          \
                          b_stride, beta, c, c_type, ldc, c_stride, count, blas::scale_of(compute));             \
    }                                                                                                            \
    cublasStatus_t cublasGemmEx(GPU2CPU_GEMM_EX(void), Compute compute, cublasGemmAlgo_t) {                      \
        return blas::gemm(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c,     \
                          c_type, ldc, 0, 1, blas::scale_of(compute));                                           \
    }
GEMMS_EX(cublasComputeType_t)
GEMMS_EX(cudaDataType)

cublasStatus_t cublasSgemmEx(GPU2CPU_GEMM_EX(float)) {
    return cublasGemmEx(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
                        CUDA_R_32F, CUBLAS_GEMM_DEFAULT);
}

#define VECTORS(letter, T, type)                                                                                    \
    cublasStatus_t cublas##letter##gemv(GPU2CPU_GEMV(T)) {                                                          \
        return blas::gemv(handle, op, m, n, alpha, a, lda, x, incx, beta, y, incy, type);                           \
    }                                                                                                               \
    cublasStatus_t cublas##letter##axpy(GPU2CPU_AXPY(T)) { return blas::axpy(handle, n, alpha, x, incx, y, incy, type); } \
    cublasStatus_t cublas##letter##dot(GPU2CPU_DOT(T)) { return blas::dot(handle, n, x, incx, y, incy, result, type); }   \
    cublasStatus_t cublas##letter##scal(GPU2CPU_SCAL(T)) { return blas::scal(handle, n, alpha, x, incx, type); }
VECTORS(S, float, CUDA_R_32F)
VECTORS(D, double, CUDA_R_64F)
