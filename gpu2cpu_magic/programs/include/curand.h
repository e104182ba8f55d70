// cuRAND's host functions. The numbers are made on the host, in the order that NVIDIA's library gives them.
#pragma once
#define CURAND_H_
#define CURAND_VERSION 10400
#define CURAND_VER_MAJOR 10
#define CURAND_VER_MINOR 4
#define CURAND_VER_PATCH 0

#include <gpu2cpu_random.h>

typedef enum curandStatus {
    CURAND_STATUS_SUCCESS = 0,
    CURAND_STATUS_VERSION_MISMATCH = 100,
    CURAND_STATUS_NOT_INITIALIZED,
    CURAND_STATUS_ALLOCATION_FAILED,
    CURAND_STATUS_TYPE_ERROR,
    CURAND_STATUS_OUT_OF_RANGE,
    CURAND_STATUS_LENGTH_NOT_MULTIPLE,
    CURAND_STATUS_DOUBLE_PRECISION_REQUIRED,
    CURAND_STATUS_LAUNCH_FAILURE = 201,
    CURAND_STATUS_PREEXISTING_FAILURE,
    CURAND_STATUS_INITIALIZATION_FAILED,
    CURAND_STATUS_ARCH_MISMATCH,
    CURAND_STATUS_INTERNAL_ERROR = 999
} curandStatus_t;

// The quasi-random kinds are left out, as random numbers would not do for them.
typedef enum curandRngType {
    CURAND_RNG_PSEUDO_DEFAULT = 100,
    CURAND_RNG_PSEUDO_XORWOW,
    CURAND_RNG_PSEUDO_MRG32K3A = 121,
    CURAND_RNG_PSEUDO_MTGP32 = 141,
    CURAND_RNG_PSEUDO_MT19937,
    CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161
} curandRngType_t;

typedef enum curandOrdering {
    CURAND_ORDERING_PSEUDO_BEST = 100,
    CURAND_ORDERING_PSEUDO_DEFAULT,
    CURAND_ORDERING_PSEUDO_SEEDED,
    CURAND_ORDERING_PSEUDO_LEGACY,
    CURAND_ORDERING_PSEUDO_DYNAMIC
} curandOrdering_t;

#include <gpu2cpu_generators.h>

typedef struct curandGenerator_st : gpu2cpu::Generator {} *curandGenerator_t;

inline curandStatus_t curandGetVersion(int *version) {
    *version = CURAND_VERSION;
    return CURAND_STATUS_SUCCESS;
}

// ---- Generators and their settings

inline curandStatus_t curandCreateGenerator(curandGenerator_t *generator, curandRngType_t type) {
    if (!gpu2cpu::is_pseudo_random(type)) return CURAND_STATUS_TYPE_ERROR;
    *generator = new curandGenerator_st;
    (*generator)->type = type == CURAND_RNG_PSEUDO_DEFAULT ? CURAND_RNG_PSEUDO_XORWOW : type;
    return CURAND_STATUS_SUCCESS;
}
inline curandStatus_t curandCreateGeneratorHost(curandGenerator_t *generator, curandRngType_t type) {
    curandStatus_t status = curandCreateGenerator(generator, type);
    if (!status) (*generator)->is_for_host = true;
    return status;
}
inline curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (!generator->is_for_host) cudaDeviceSynchronize();  // As freeing its device memory would.
    generator->forget_states();
    delete generator;
    return CURAND_STATUS_SUCCESS;
}

// As in NVIDIA's library, a new seed does not go back to the first number. Only a new offset does.
inline curandStatus_t curandSetPseudoRandomGeneratorSeed(
    curandGenerator_t generator, unsigned long long seed) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (seed != generator->seed) generator->forget_states();
    generator->seed = seed;
    return CURAND_STATUS_SUCCESS;
}
inline curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    generator->forget_states();
    generator->offset = offset;
    return CURAND_STATUS_SUCCESS;
}
inline curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t ordering) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (!generator->allows(ordering)) return CURAND_STATUS_OUT_OF_RANGE;
    if (ordering != generator->ordering) generator->forget_states();
    generator->ordering = ordering;
    return CURAND_STATUS_SUCCESS;
}
inline curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    generator->stream = stream;
    return CURAND_STATUS_SUCCESS;
}

// ---- Numbers

inline curandStatus_t curandGenerate(curandGenerator_t generator, unsigned *out, size_t count) {
    return gpu2cpu::generate(generator, out, count, gpu2cpu::Words());
}
inline curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
    return curandGenerate(generator, 0, 0);
}

// Only quasi-random generators have 64 bits.
inline curandStatus_t curandGenerateLongLong(curandGenerator_t generator, unsigned long long *, size_t) {
    return generator ? CURAND_STATUS_TYPE_ERROR : CURAND_STATUS_NOT_INITIALIZED;
}

#define GPU2CPU_GENERATORS(Real, End)                                                                       \
    inline curandStatus_t curandGenerateUniform##End(curandGenerator_t generator, Real *out, size_t count) { \
        return gpu2cpu::generate(generator, out, count, gpu2cpu::Uniform##End());                           \
    }                                                                                                       \
    inline curandStatus_t curandGenerateNormal##End(                                                        \
        curandGenerator_t generator, Real *out, size_t count, Real mean, Real deviation) {                  \
        auto scaled = [=](Real normal) { return mean + deviation * normal; };                               \
        return gpu2cpu::generate(generator, out, count, gpu2cpu::Normal##End(), scaled);                    \
    }                                                                                                       \
    inline curandStatus_t curandGenerateLogNormal##End(                                                     \
        curandGenerator_t generator, Real *out, size_t count, Real mean, Real deviation) {                  \
        auto raised = [=](Real normal) { return exp(mean + deviation * normal); };                          \
        return gpu2cpu::generate(generator, out, count, gpu2cpu::Normal##End(), raised);                    \
    }
GPU2CPU_GENERATORS(float, )
GPU2CPU_GENERATORS(double, Double)

inline curandStatus_t curandGeneratePoisson(
    curandGenerator_t generator, unsigned *out, size_t count, double mean) {
    if (!gpu2cpu::is_poisson_mean(mean)) return CURAND_STATUS_OUT_OF_RANGE;
    curandDiscreteDistribution_st table = gpu2cpu::poisson_table(mean);
    curandStatus_t status = gpu2cpu::generate(generator, out, count, gpu2cpu::Poisson{&table});
    delete[] table.columns;
    return status;
}

// The table is for `curand_discrete`. Its columns follow it, in one allocation of device memory.
inline curandStatus_t curandCreatePoissonDistribution(double mean, curandDiscreteDistribution_t *on_device) {
    if (!gpu2cpu::is_poisson_mean(mean)) return CURAND_STATUS_OUT_OF_RANGE;
    curandDiscreteDistribution_st table = gpu2cpu::poisson_table(mean);
    __poisson_column *columns = table.columns;
    size_t bytes = table.length * sizeof *columns;
    cudaError_t error = cudaMalloc((void **)on_device, sizeof table + bytes);
    if (!error) {
        table.columns = (__poisson_column *)(*on_device + 1);
        cudaMemcpy(*on_device, &table, sizeof table, cudaMemcpyHostToDevice);
        if (bytes) cudaMemcpy(table.columns, columns, bytes, cudaMemcpyHostToDevice);
    }
    delete[] columns;
    return error ? CURAND_STATUS_ALLOCATION_FAILED : CURAND_STATUS_SUCCESS;
}
inline curandStatus_t curandDestroyDistribution(curandDiscreteDistribution_t table) {
    return table && !cudaFree(table) ? CURAND_STATUS_SUCCESS : CURAND_STATUS_NOT_INITIALIZED;
}
