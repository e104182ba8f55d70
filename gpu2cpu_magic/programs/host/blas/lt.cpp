// cuBLASLt's descriptors, and the calls that they describe.
#include "lt.h"

namespace blas::lt {

using Layout = cublasLtMatrixLayoutOpaque_t;
using Matmul = cublasLtMatmulDescOpaque_t;
using Transform = cublasLtMatrixTransformDescOpaque_t;
using Preference = cublasLtMatmulPreferenceOpaque_t;

// ---- Descriptors. Each has a word for each attribute, and is live while its `kind` says what it is.

#define SIZE_OF(name, number, Type) attribute == number ? sizeof(Type):
size_t size_of(const Layout *, int attribute) { return GPU2CPU_LT_LAYOUT(SIZE_OF) 0; }
size_t size_of(const Matmul *, int attribute) { return GPU2CPU_LT_MATMUL(SIZE_OF) 0; }
size_t size_of(const Transform *, int attribute) { return GPU2CPU_LT_TRANSFORM(SIZE_OF) 0; }
size_t size_of(const Preference *, int attribute) { return GPU2CPU_LT_PREFERENCE(SIZE_OF) 0; }

template <class Descriptor> constexpr Word KIND = 0x4c745f4465736300 + sizeof(Descriptor);
constexpr int32_t DEFAULT_TYPE = -1;

template <class Descriptor> Word *values(Descriptor *descriptor) {
    if (!descriptor || descriptor->kind != KIND<Descriptor>)
        invalid("use-after-free", "was given a descriptor that was never created, or has been destroyed");
    return descriptor->values;
}

template <class Descriptor> cublasStatus_t initialise(Descriptor *descriptor, Descriptor first) {
    first.kind = KIND<Descriptor>;
    return attempt([&] { out(descriptor) = first; });
}

template <class Descriptor> cublasStatus_t create(Descriptor **descriptor, Descriptor first) {
    first.kind = KIND<Descriptor>;
    return attempt([&] { out(descriptor) = new Descriptor(first); });
}

// Programs make descriptors for every product, so only the latest are kept to tell a use after this.
template <class Descriptor> cublasStatus_t destroy(Descriptor *descriptor) {
    static Descriptor *latest[1024];
    static size_t count;
    return attempt([&] {
        if (!descriptor) return;
        values(descriptor);
        descriptor->kind = 0;
        delete std::exchange(latest[count++ % std::size(latest)], descriptor);
    });
}

template <class Descriptor>
Word &attribute_of(Descriptor *descriptor, int attribute, const void *value, size_t size) {
    size_t wanted = size_of(descriptor, attribute);
    if (!wanted) unsupported(format("has no attribute %d", attribute));
    if (!value || size != wanted)
        invalid("launch", format("was given %zu bytes for an attribute of %zu", value ? size : 0, wanted));
    return values(descriptor)[attribute];
}

template <class Descriptor> cublasStatus_t set(Descriptor *descriptor, int attribute, GPU2CPU_LT_SET) {
    return attempt([&] {
        Word &word = attribute_of(descriptor, attribute, value, size);
        memcpy(&word, value, size);
        if (size == sizeof(int32_t)) word = int32_t(word);
    });
}

// With no room, it gives only the size.
template <class Descriptor> cublasStatus_t get(Descriptor *descriptor, int attribute, GPU2CPU_LT_GET) {
    return attempt([&] {
        if (size || !written) memcpy(value, &attribute_of(descriptor, attribute, value, size), size);
        if (written) *written = size_of(descriptor, attribute);
    });
}

Layout new_layout(cudaDataType type, Word rows, Word columns, Word leading) {
    return {0, {type, CUBLASLT_ORDER_COL, rows, columns, leading, 1}};
}

Matmul new_matmul(cublasComputeType_t compute, cudaDataType scale) {
    Matmul matmul = {0, {compute, scale}};
    matmul.values[CUBLASLT_MATMUL_DESC_EPILOGUE] = CUBLASLT_EPILOGUE_DEFAULT;
    matmul.values[CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE] = DEFAULT_TYPE;
    matmul.values[CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE] = DEFAULT_TYPE;
    return matmul;
}

// ---- Operands

// A layout, after a transposition.
struct Operand {
    const char *name;
    cudaDataType type;
    Word rows, columns, leading, batch, batch_step;
    bool is_by_rows, is_list, is_conjugated;

    Operand(const char *name, Layout *layout, Word operation = CUBLAS_OP_N) : name(name) {
        const Word *given = values(layout);
        if (given[CUBLASLT_MATRIX_LAYOUT_ORDER] & ~CUBLASLT_ORDER_ROW)
            unsupported(format("needs %s to be in CUBLASLT_ORDER_COL or CUBLASLT_ORDER_ROW", name));
        if (size_t(operation) > CUBLAS_OP_C) invalid("launch", format("has no known operation for %s", name));
        type = cudaDataType(given[CUBLASLT_MATRIX_LAYOUT_TYPE]);
        rows = given[operation ? CUBLASLT_MATRIX_LAYOUT_COLS : CUBLASLT_MATRIX_LAYOUT_ROWS];
        columns = given[operation ? CUBLASLT_MATRIX_LAYOUT_ROWS : CUBLASLT_MATRIX_LAYOUT_COLS];
        leading = given[CUBLASLT_MATRIX_LAYOUT_LD];
        batch = given[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT];
        batch_step = given[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET];
        is_by_rows = given[CUBLASLT_MATRIX_LAYOUT_ORDER] != (operation != CUBLAS_OP_N);
        is_list = given[CUBLASLT_MATRIX_LAYOUT_BATCH_MODE] == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
        is_conjugated = operation == CUBLAS_OP_C && is_complex(type);
    }

    void expect(Word wanted_rows, Word wanted_columns, Word wanted_batch) const {
        if (rows != wanted_rows || columns != wanted_columns)
            invalid("launch",
                    format("needs %s to be %lld by %lld, after any transposition, but it is %lld by %lld",
                           name, (long long)wanted_rows, (long long)wanted_columns, (long long)rows,
                           (long long)columns));
        if (batch != wanted_batch)
            invalid("launch", format("needs %s to have the same batch count as the result", name));
    }

    void add_to(Call &call, Use use, const void *pointer, const char *factor = nullptr) const {
        Shape stored = is_by_rows ? shape(columns, rows) : shape(rows, columns);
        Matrix &added =
            call.matrix(name, use, {pointer, type, leading, batch_step, is_list}, stored, factor).matrix;
        if (is_by_rows) added = added.transposed();
        added.is_conjugated = is_conjugated;
    }
};

Call start_call(cublasLtHandle_t handle, const Method &method, cudaDataType scale, const Operand &result,
                Word pointers, cudaStream_t stream) {
    static Fortran none("");
    Call call({handle, scale, result.batch}, none, method);
    if (pointers & ~CUBLASLT_POINTER_MODE_DEVICE) unsupported("cannot take a vector as alpha");
    call.context.pointers = cublasPointerMode_t(pointers);
    call.context.stream = stream;
    call.size("m", result.rows);
    call.size("n", result.columns);
    return call;
}

// ---- The product

bool is_fp8(cudaDataType type) { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }

// What the descriptors say, once it is known to make sense.
struct Problem {
    const Word *settings;
    Operand a, b, c, d;
    cudaDataType scale, arithmetic;
    int steps;

    Problem(GPU2CPU_LT_PROBLEM)
        : settings(values(matmul)),
          a("A", a_layout, settings[CUBLASLT_MATMUL_DESC_TRANSA]),
          b("B", b_layout, settings[CUBLASLT_MATMUL_DESC_TRANSB]),
          c("C", c_layout, settings[CUBLASLT_MATMUL_DESC_TRANSC]),
          d("D", d_layout),
          scale(cudaDataType(settings[CUBLASLT_MATMUL_DESC_SCALE_TYPE])),
          arithmetic(scale_type(cublasComputeType_t(settings[CUBLASLT_MATMUL_DESC_COMPUTE_TYPE]), d.type)),
          steps(settings[CUBLASLT_MATMUL_DESC_EPILOGUE]) {
        handles.check(handle);
        a.expect(d.rows, a.columns, d.batch);
        b.expect(a.columns, d.columns, d.batch);
        c.expect(d.rows, d.columns, d.batch);
#define IS_EPILOGUE(name, bits) steps == (bits) ||
        if (!(GPU2CPU_LT_EPILOGUES(IS_EPILOGUE) false)) invalid("launch", "has no known epilogue");
        if (!has_known_types()) unsupported("has no form for this mixture of types");
        if (settings[CUBLASLT_MATMUL_DESC_TRANSC]) unsupported("cannot transpose C");
        if (is_complex(d.type) && steps != CUBLASLT_EPILOGUE_DEFAULT)
            unsupported("has no epilogues for complex numbers");
        for (const Operand *input : {&a, &b})
            if (input->is_conjugated && input->is_by_rows == d.is_by_rows)
                unsupported(format("can conjugate %s only if it has D's order", input->name));
    }

    bool has_known_types() const {
        if (is_fp8(a.type) && is_fp8(b.type)) {
            bool is_c_known = is_16_bits(c.type) || c.type == CUDA_R_32F;
            return scale == CUDA_R_32F && arithmetic == scale && is_c_known &&
                   (d.type == c.type || is_fp8(d.type));
        }
        if (a.type != b.type || c.type != d.type) return false;
        if (a.type == CUDA_R_8I && d.type == CUDA_R_8I)
            return arithmetic == CUDA_R_32I && scale == CUDA_R_32F;
        return scale == arithmetic && is_product_supported(a.type, d.type, scale);
    }

    const void *pointer(int attribute) const { return (const void *)settings[attribute]; }

    cudaDataType type_or(int attribute, cudaDataType usual) const {
        return settings[attribute] == DEFAULT_TYPE ? usual : cudaDataType(settings[attribute]);
    }

    void add_bias(Call &call) const {
        cudaDataType usual = d.type == CUDA_R_8I ? scale : d.type;
        if (is_fp8(a.type)) usual = c.type == CUDA_R_16F ? CUDA_R_16F : CUDA_R_16BF;
        Given bias = {pointer(CUBLASLT_MATMUL_DESC_BIAS_POINTER),
                      type_or(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, usual), 1,
                      settings[CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE]};
        call.array("the bias", steps & BIAS ? READS : WRITES, bias,
                   shape(steps & BGRADB ? d.columns : d.rows));
    }

    void add_auxiliary(Call &call) const {
        constexpr Word BYTE = 8, MASK_ALIGNMENT = 128;
        const char *name = "the auxiliary matrix";
        Use use = steps & (RELU | GELU) ? WRITES : READS;
        Given aux = {pointer(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER),
                     type_or(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, c.type),
                     settings[CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD],
                     settings[CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE]};
        if (steps & (GELU | DGELU)) return (void)call.matrix(name, use, aux, shape(d.rows, d.columns));
        if (aux.step % MASK_ALIGNMENT || aux.batch_step % MASK_ALIGNMENT)
            invalid("launch",
                    "needs the leading dimension of ReLU's mask, which counts bits, to be a multiple of 128");
        Given mask = {aux.pointer, CUDA_R_8I, aux.step / BYTE, aux.batch_step / BYTE};
        call.matrix(name, use, mask, shape((d.rows + BYTE - 1) / BYTE, d.columns)).role = Role::INTEGERS;
    }

    // These are always on the device.
    void add_scales(Call &call) const {
        int attribute = CUBLASLT_MATMUL_DESC_A_SCALE_POINTER;
        for (const char *name : {"A's scale", "B's scale", "C's scale", "D's scale", "D's maximum"}) {
            Use use = attribute == CUBLASLT_MATMUL_DESC_AMAX_D_POINTER ? WRITES : READS;
            const void *scale = pointer(attribute++);
            if (scale && use == WRITES && d.batch > 1) unsupported("cannot find the maximum of a batch");
            if (scale) call.array(name, use, {scale, CUDA_R_32F}, shape(1));
        }
    }
};

const cublasLtMatmulHeuristicResult_t THE_ALGORITHM = {{}, 0, CUBLAS_STATUS_SUCCESS, 1};

}

// ---- Handles

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) { return cublasCreate((cublasHandle_t *)handle); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return cublasDestroy((cublasHandle_t)handle); }
cublasStatus_t cublasLtGetProperty(libraryPropertyType property, int *value) {
    return cublasGetProperty(property, value);
}
size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
size_t cublasLtGetCudartVersion() { return CUDART_VERSION; }
const char *cublasLtGetStatusName(cublasStatus_t status) { return cublasGetStatusName(status); }
const char *cublasLtGetStatusString(cublasStatus_t status) { return cublasGetStatusString(status); }

// ---- Descriptors

#define DESCRIPTOR(Name, Attribute, first, ...)                                                              \
    cublasStatus_t Name##Create(Name##_t *made, ##__VA_ARGS__) { return blas::lt::create(made, first); }     \
    cublasStatus_t Name##Init(Name##_t given, ##__VA_ARGS__) { return blas::lt::initialise(given, first); }  \
    cublasStatus_t Name##Destroy(Name##_t given) { return blas::lt::destroy(given); }                        \
    cublasStatus_t Name##SetAttribute(Name##_t given, Name##Attribute attribute, GPU2CPU_LT_SET) {           \
        return blas::lt::set(given, attribute, value, size);                                                 \
    }                                                                                                        \
    cublasStatus_t Name##GetAttribute(Name##_t given, Name##Attribute attribute, GPU2CPU_LT_GET) {           \
        return blas::lt::get(given, attribute, value, size, written);                                        \
    }
DESCRIPTOR(cublasLtMatrixLayout, Attribute_t, blas::lt::new_layout(type, rows, columns, ld),
           cudaDataType type, uint64_t rows, uint64_t columns, int64_t ld)
DESCRIPTOR(cublasLtMatmulDesc, Attributes_t, blas::lt::new_matmul(compute, scale),
           cublasComputeType_t compute, cudaDataType scale)
DESCRIPTOR(cublasLtMatrixTransformDesc, Attributes_t, (blas::lt::Transform{0, {scale}}), cudaDataType scale)
DESCRIPTOR(cublasLtMatmulPreference, Attributes_t, blas::lt::Preference{})

// ---- Calls. There is one algorithm, which needs no workspace.

cublasStatus_t cublasLtMatmulAlgoCheck(GPU2CPU_LT_PROBLEM, const cublasLtMatmulAlgo_t *,
                                       cublasLtMatmulHeuristicResult_t *result) {
    return blas::attempt([&] {
        blas::lt::Problem checked(handle, matmul, a_layout, b_layout, c_layout, d_layout);
        out(result) = blas::lt::THE_ALGORITHM;
    });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(GPU2CPU_LT_PROBLEM, cublasLtMatmulPreference_t preference,
                                              int wanted, cublasLtMatmulHeuristicResult_t results[],
                                              int *found) {
    return blas::attempt([&] {
        out(found) = 0;
        blas::lt::values(preference);
        blas::lt::Problem checked(handle, matmul, a_layout, b_layout, c_layout, d_layout);
        if (wanted < 1) invalid("launch", "was asked for no algorithms");
        out(results) = blas::lt::THE_ALGORITHM;
        for (int at = 1; at < wanted; at++) results[at] = {{}, 0, CUBLAS_STATUS_NOT_SUPPORTED};
        *found = 1;
    });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
                              cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                              cublasLtMatrixLayout_t c_layout, void *d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *, void *, size_t, cudaStream_t stream) {
    using namespace blas;
    static const Method method = {lt::matmul};
    return attempt([&] {
        lt::Problem problem(handle, matmul, a_layout, b_layout, c_layout ? c_layout : d_layout, d_layout);
        if (c == d &&
            (problem.c.leading != problem.d.leading || problem.c.is_by_rows != problem.d.is_by_rows))
            invalid("launch", "can work in place only if C and D have the same layout");
        Word pointers = problem.settings[CUBLASLT_MATMUL_DESC_POINTER_MODE];
        Call call = lt::start_call(handle, method, problem.arithmetic, problem.d, pointers, stream);
        call.size("k", problem.a.columns);
        call.setting("epilogue", problem.steps);
        call.scalar("alpha", READS, {alpha, problem.scale});
        call.scalar("beta", READS, {beta, problem.scale});
        problem.a.add_to(call, READS, a);
        problem.b.add_to(call, READS, b);
        problem.c.add_to(call, READS, c, "beta");
        problem.d.add_to(call, WRITES, d);
        if (problem.steps & (lt::BIAS | lt::BGRAD | lt::BGRADA | lt::BGRADB)) problem.add_bias(call);
        if (problem.steps & lt::AUX) problem.add_auxiliary(call);
        problem.add_scales(call);
        call.submit();
    });
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t transform,
                                       const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                                       const void *beta, const void *b, cublasLtMatrixLayout_t b_layout,
                                       void *c, cublasLtMatrixLayout_t c_layout, cudaStream_t stream) {
    using namespace blas;
    static const Method method = {lt::transform};
    return attempt([&] {
        const Word *settings = lt::values(transform);
        auto scale = cudaDataType(settings[CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE]);
        lt::Operand result("C", c_layout);
        Word pointers = settings[CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE];
        Call call = lt::start_call(handle, method, scale, result, pointers, stream);
        auto add_input = [&](const char *name, const void *pointer, lt::Layout *layout, int operation,
                             const char *factor) {
            if (!layout) return;
            lt::Operand input(name, layout, settings[operation]);
            input.expect(result.rows, result.columns, result.batch);
            if (pointer == c && (input.leading != result.leading || input.is_by_rows != result.is_by_rows))
                invalid("launch", format("can work in place only if %s and C have the same layout", name));
            input.add_to(call, READS, pointer, factor);
        };
        call.scalar("alpha", READS, {alpha, scale});
        call.scalar("beta", READS,
                    {beta || b_layout ? beta : alpha, scale});  // With no B, it counts for nothing.
        add_input("A", a, a_layout, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, "alpha");
        add_input("B", b, b_layout, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB, "beta");
        result.add_to(call, WRITES, c);
        call.submit();
    });
}
