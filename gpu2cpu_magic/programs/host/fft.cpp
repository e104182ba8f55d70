// cuFFT. A plan becomes two strided arrays, which are checked here and transformed by `fft.py`.
#include "cufftXt.h"
#include "libraries.h"

namespace fft {

constexpr int AXES = 4;  // The batch, and up to three that are transformed. Unused ones are 1 long.

// Steps count elements. `fft.py` has the same fields, here and in `Transform`.
struct Array {
    char *start;
    Word type, lengths[AXES], steps[AXES];

    bool is_complex() const { return type == CUDA_C_16F || type == CUDA_C_32F || type == CUDA_C_64F; }
    Word part_width() const {
        return type == CUDA_R_16F || type == CUDA_C_16F   ? 2
               : type == CUDA_R_32F || type == CUDA_C_32F ? 4
                                                          : 8;
    }
    Word width() const { return part_width() * (1 + is_complex()); }
};

}

struct gpu2cpu::Transform {
    fft::Array input, output;
    Word rank, direction;
};

namespace fft {

// ---- Plans

struct Types {
    cudaDataType input, output;
};

// One side's advanced layout, if it has `embedding`.
struct Layout {
    std::vector<Word> embedding;
    Word step, distance;
};

struct Description {
    std::vector<Word> lengths;  // Empty until the plan is made.
    Word batch;
    Types types;
    Layout input = {}, output = {};
};

struct Plan {
    Description description;
    cudaStream_t stream = nullptr;
};

auto &plans = *new std::map<cufftHandle, Plan>;

// cuFFT's own code for the refusal that is on its way, if no CUDA error stands for it.
cufftResult failure;

[[noreturn]] void fail(cufftResult result, const char *kind, Text message, Text note = "") {
    failure = result;
    invalid(kind, message, note);
}

cufftResult attempt(Body body) {
    Locked locked(the_lock);
    failure = CUFFT_INVALID_VALUE;
    cudaError_t code = library_call(body);
    if (sticky_error) return CUFFT_EXEC_FAILED;
    return code ? failure : CUFFT_SUCCESS;
}

Plan &plan_of(cufftHandle handle) {
    auto found = plans.find(handle);
    if (found != plans.end()) return found->second;
    fail(CUFFT_INVALID_PLAN, strstr(current_site().word, "Destroy") ? nullptr : "use-after-free",
         "was given a plan that was never created, or has been destroyed");
}

Types types_of(cufftType type) {
    switch (type) {
        case CUFFT_C2C:
            return {CUDA_C_32F, CUDA_C_32F};
        case CUFFT_R2C:
            return {CUDA_R_32F, CUDA_C_32F};
        case CUFFT_C2R:
            return {CUDA_C_32F, CUDA_R_32F};
        case CUFFT_Z2Z:
            return {CUDA_C_64F, CUDA_C_64F};
        case CUFFT_D2Z:
            return {CUDA_R_64F, CUDA_C_64F};
        case CUFFT_Z2D:
            return {CUDA_C_64F, CUDA_R_64F};
    }
    fail(CUFFT_INVALID_TYPE, "launch", "was given no known type of transform");
}

// Both sides have the precision of the arithmetic, which is complex, as one of them must be.
Types types_of(cudaDataType input, cudaDataType output, cudaDataType execution) {
    for (auto [real, complex] :
         {Types{CUDA_R_16F, CUDA_C_16F}, {CUDA_R_32F, CUDA_C_32F}, {CUDA_R_64F, CUDA_C_64F}}) {
        bool is_known =
            input == complex ? output == complex || output == real : input == real && output == complex;
        if (is_known && (execution == complex || execution == real)) return {input, output};
    }
    fail(CUFFT_NOT_SUPPORTED, "unsupported", "has no form for this mixture of types");
}

Description checked(Description given) {
    auto is_positive = [](Word length) { return length > 0; };
    if (given.batch < 1 || !std::all_of(given.lengths.begin(), given.lengths.end(), is_positive))
        fail(CUFFT_INVALID_SIZE, "launch", "was given a size that is not positive");
    for (const Layout *layout : {&given.input, &given.output}) {
        if (layout->embedding.empty()) continue;
        bool has_room = std::all_of(layout->embedding.begin() + 1, layout->embedding.end(), is_positive);
        if (!has_room || layout->step < 1 || layout->distance < 0)
            invalid("launch", "was given a layout whose sizes or stride are not positive");
    }
    return given;
}

// Without both embeddings, the strides and distances count for nothing.
template <class Int>
Description many(int rank, Int *n, Int *inembed, Int istride, Int idist, Int *onembed, Int ostride, Int odist,
                 Types types, Int batch) {
    if (rank < 1 || rank >= AXES || !n)
        fail(CUFFT_INVALID_SIZE, "launch", "needs the lengths of one, two or three axes");
    Description description = {{n, n + rank}, batch, types};
    if (inembed && onembed) {
        description.input = {{inembed, inembed + rank}, istride, idist};
        description.output = {{onembed, onembed + rank}, ostride, odist};
    }
    return description;
}

void make(cufftHandle handle, Description description) {
    Description &known = plan_of(handle).description;
    if (!known.lengths.empty())
        fail(CUFFT_INVALID_PLAN, "launch", "was given a plan that has been made already");
    known = checked(std::move(description));
    untimed([] { bridge.transform(nullptr); });  // The first one loads the library.
}

cufftHandle create() {
    static cufftHandle latest;
    plans[++latest] = {};
    return latest;
}

// SciPy has its own work area. A program may allocate what it is told to, so it is told of a few bytes.
void give_work_size(size_t *size) {
    constexpr size_t NOMINAL = 256;
    if (size) *size = NOMINAL;
}

// ---- Transforms

// A real transform's complex side has only the first half of its last axis. In place, the real side's rows
// are padded to the same size.
Array array_of(const Description &description, const Layout &layout, cudaDataType type, bool is_in_place) {
    Array array = {nullptr, type, {description.batch, 1, 1, 1}};
    const std::vector<Word> &lengths = description.lengths;
    std::copy(lengths.begin(), lengths.end(), std::end(array.lengths) - lengths.size());
    bool is_real = description.types.input != description.types.output;
    Word half = lengths.back() / 2 + 1;
    if (is_real && array.is_complex()) array.lengths[AXES - 1] = half;

    bool is_advanced = !layout.embedding.empty();
    Word step = is_advanced ? layout.step : 1;
    for (int axis = AXES - 1, given = lengths.size() - 1; given >= 0; axis--, given--) {
        array.steps[axis] = step;
        Word room = array.lengths[axis];
        if (is_advanced) room = layout.embedding[given];
        else if (axis == AXES - 1 && is_in_place && !array.is_complex()) room = 2 * half;
        if (__builtin_mul_overflow(step, room, &step))
            fail(CUFFT_INVALID_SIZE, "limit", "has a plan that is too large");
    }
    array.steps[0] = is_advanced ? layout.distance : step;
    return array;
}

void locate(Array &array, const char *name) {
    Reach reach(array.width());
    for (int axis = 0; axis < AXES; axis++)
        reach.add_axis(array.lengths[axis], 1.0 * array.steps[axis] * array.width());
    array.start = on_device(array.start, reach, name);
}

// Gives `take` the start and the size of each stretch of adjacent elements.
template <class Take> void walk_stretches(const Array &array, Take take, int axis = 0, Word offset = 0) {
    if (axis == AXES) take(array.start + offset * array.width(), array.width());
    else if (axis == AXES - 1 && array.steps[axis] == 1)
        take(array.start + offset * array.width(), array.lengths[axis] * array.width());
    else
        for (Word at = 0; at < array.lengths[axis]; at++)
            walk_stretches(array, take, axis + 1, offset + at * array.steps[axis]);
}

void run(Transform transform) {
    locate(transform.input, "the input");
    locate(transform.output, "the output");
    bridge.transform(&transform);
    if (!MemoryUse::is_wanted()) return;
    MemoryUse memory;
    walk_stretches(transform.input,
                   [&](const char *start, size_t size) { memory.read("the input", start, size); });
    walk_stretches(transform.output, [&](const char *start, size_t size) { memory.write(start, size); });
    memory.finish();
}

void execute(const Plan &plan, void *input, void *output, int direction) {
    const Description &description = plan.description;
    Transform transform = {
        array_of(description, description.input, description.types.input, input == output),
        array_of(description, description.output, description.types.output, input == output),
        Word(description.lengths.size()), direction};
    transform.input.start = (char *)input;
    transform.output.start = (char *)output;
    if (description.types.input == description.types.output && direction != CUFFT_FORWARD &&
        direction != CUFFT_INVERSE)
        invalid("launch", "needs CUFFT_FORWARD or CUFFT_INVERSE as its direction");
    if ((Address(input) | Address(output)) % (2 * transform.input.part_width()))
        invalid("misaligned", "needs its input and its output to be aligned as complex numbers are");
    submit(plan.stream, [transform] { run(transform); });
}

const Plan &made_plan(cufftHandle handle) {
    const Plan &plan = plan_of(handle);
    if (plan.description.lengths.empty())
        fail(CUFFT_INVALID_PLAN, "launch", "was given a plan that has not been made",
             "call cufftMakePlan1d or one of its kin");
    return plan;
}

cufftResult execute(cufftHandle handle, cufftType type, void *input, void *output, int direction = 0) {
    return attempt([&] {
        const Plan &plan = made_plan(handle);
        Types planned = plan.description.types, asked = types_of(type);
        if (planned.input != asked.input || planned.output != asked.output)
            fail(CUFFT_EXEC_FAILED, "launch", "was given a plan for another type of transform");
        execute(plan, input, output, direction);
    });
}

}

// ---- Plans

cufftResult cufftCreate(cufftHandle *plan) {
    return fft::attempt([&] { out(plan) = fft::create(); });
}

cufftResult cufftDestroy(cufftHandle plan) {
    return fft::attempt([&] {
        fft::plan_of(plan);
        fft::plans.erase(plan);
        host_waits_for_device();  // It frees the work area.
    });
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
    return fft::attempt([&] { fft::plan_of(plan).stream = stream; });
}

cufftResult cufftSetAutoAllocation(cufftHandle plan, int) {
    return fft::attempt([&] { fft::plan_of(plan); });
}

cufftResult cufftSetWorkArea(cufftHandle plan, void *area) {
    return fft::attempt([&] {
        fft::plan_of(plan);
        if (area) on_device(area, Reach(0), "the work area");
    });
}

cufftResult cufftGetSize(cufftHandle plan, size_t *work_size) {
    return fft::attempt([&] {
        fft::plan_of(plan);
        fft::give_work_size(&out(work_size));
    });
}

cufftResult cufftGetVersion(int *version) {
    return fft::attempt([&] { out(version) = CUFFT_VERSION; });
}

cufftResult cufftGetProperty(libraryPropertyType property, int *value) {
    return fft::attempt(
        [&] { out(value) = version_property(property, CUFFT_VER_MAJOR, CUFFT_VER_MINOR, CUFFT_VER_PATCH); });
}

// The description is the last argument, as it has commas.
#define MAKE_AND_GET_SIZE(Make, GetSize, parameters, ...) \
    cufftResult Make(cufftHandle plan, parameters) {      \
        return fft::attempt([&] {                         \
            fft::make(plan, __VA_ARGS__);                 \
            fft::give_work_size(work_size);               \
        });                                               \
    }                                                     \
    cufftResult GetSize(cufftHandle plan, parameters) {   \
        return fft::attempt([&] {                         \
            fft::plan_of(plan);                           \
            fft::checked(__VA_ARGS__);                    \
            fft::give_work_size(&out(work_size));         \
        });                                               \
    }
#define PLAN_AND_ESTIMATE(Kind, parameters, ...)                     \
    cufftResult cufftPlan##Kind(cufftHandle *plan, parameters) {     \
        return fft::attempt([&] {                                    \
            fft::Description description = fft::checked(__VA_ARGS__); \
            fft::make(out(plan) = fft::create(), description);       \
        });                                                          \
    }                                                                \
    cufftResult cufftEstimate##Kind(parameters, size_t *work_size) { \
        return fft::attempt([&] {                                    \
            fft::checked(__VA_ARGS__);                               \
            fft::give_work_size(&out(work_size));                    \
        });                                                          \
    }
#define AND_WORK_SIZE(...) __VA_ARGS__, size_t *work_size
#define ONE {{nx}, batch, fft::types_of(type)}
#define TWO {{nx, ny}, 1, fft::types_of(type)}
#define THREE {{nx, ny, nz}, 1, fft::types_of(type)}
#define MANY(...) \
    fft::many(rank, n, inembed, istride, idist, onembed, ostride, odist, fft::types_of(__VA_ARGS__), batch)

PLAN_AND_ESTIMATE(1d, GPU2CPU_FFT_1D, ONE)
PLAN_AND_ESTIMATE(2d, GPU2CPU_FFT_2D, TWO)
PLAN_AND_ESTIMATE(3d, GPU2CPU_FFT_3D, THREE)
PLAN_AND_ESTIMATE(Many, GPU2CPU_FFT_MANY(int), MANY(type))
MAKE_AND_GET_SIZE(cufftMakePlan1d, cufftGetSize1d, AND_WORK_SIZE(GPU2CPU_FFT_1D), ONE)
MAKE_AND_GET_SIZE(cufftMakePlan2d, cufftGetSize2d, AND_WORK_SIZE(GPU2CPU_FFT_2D), TWO)
MAKE_AND_GET_SIZE(cufftMakePlan3d, cufftGetSize3d, AND_WORK_SIZE(GPU2CPU_FFT_3D), THREE)
MAKE_AND_GET_SIZE(cufftMakePlanMany, cufftGetSizeMany, AND_WORK_SIZE(GPU2CPU_FFT_MANY(int)), MANY(type))
MAKE_AND_GET_SIZE(cufftMakePlanMany64, cufftGetSizeMany64, AND_WORK_SIZE(GPU2CPU_FFT_MANY(long long)),
                  MANY(type))
MAKE_AND_GET_SIZE(cufftXtMakePlanMany, cufftXtGetSizeMany, GPU2CPU_FFT_TYPED,
                  MANY(input_type, output_type, execution_type))

// ---- Transforms

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *input, cufftComplex *output, int direction) {
    return fft::execute(plan, CUFFT_C2C, input, output, direction);
}

cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex *input, cufftDoubleComplex *output,
                         int direction) {
    return fft::execute(plan, CUFFT_Z2Z, input, output, direction);
}

#define REAL_TRANSFORM(Type, Input, Output)                                        \
    cufftResult cufftExec##Type(cufftHandle plan, Input *input, Output *output) { \
        return fft::execute(plan, CUFFT_##Type, input, output);                    \
    }
REAL_TRANSFORM(R2C, cufftReal, cufftComplex)
REAL_TRANSFORM(C2R, cufftComplex, cufftReal)
REAL_TRANSFORM(D2Z, cufftDoubleReal, cufftDoubleComplex)
REAL_TRANSFORM(Z2D, cufftDoubleComplex, cufftDoubleReal)

cufftResult cufftXtExec(cufftHandle plan, void *input, void *output, int direction) {
    return fft::attempt([&] { fft::execute(fft::made_plan(plan), input, output, direction); });
}
