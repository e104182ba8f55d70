// cuRAND's Poisson numbers. The methods, and the means at which they change, are those of NVIDIA's library.

// For a large mean, a normal number is near enough.
__device__ unsigned __poisson_from_normal(double mean, double normal) {
    return sqrt(mean) * normal + mean + 0.5;
}

// A logistic curve that approximates the distribution function. Its `x` is the slope, and its `y` an offset.
__device__ float2 __poisson_curve(float mean) {
    return {1.43248035f * (1 / sqrtf(mean - 0.124009793f)) + 0.000253610749f,
            0.210967349f * (1 / sqrtf(mean - 1.97381164f)) + 0.942017341f};
}
__device__ float __poisson_below(float mean, float2 curve, float count) {
    float root = 1 + expf(curve.x * (mean - count) - curve.y);
    return 1 / (root * root);
}

// Rejection sampling: the first uniform number picks a count by the curve, and the second may refuse it.
// A refusal gives -1.
__device__ int __poisson_trial(float mean, float first, float second) {
    float2 curve = __poisson_curve(mean);
    float count = floorf(mean - (curve.y + logf(1 / sqrtf(first) - 1)) * (1 / curve.x));
    float envelope = (__poisson_below(mean, curve, count + 1) - __poisson_below(mean, curve, count)) * 1.3f;
    float chance = expf(-mean + count * logf(mean) - (float)lgamma(count + 1.0));
    return second * envelope < chance && envelope >= 1e-20f ? (int)count : -1;
}

// What `curandCreatePoissonDistribution` makes: Walker's alias table. A uniform number falls in one of its
// equal columns, and gives that column's own count if it is under the limit. For a large mean there are no
// columns.
struct __poisson_column { double limit; unsigned own, alias; };
struct curandDiscreteDistribution_st { double mean; unsigned length; __poisson_column *columns; };
typedef curandDiscreteDistribution_st *curandDiscreteDistribution_t;

__device__ unsigned __poisson_look_up(curandDiscreteDistribution_t table, unsigned word) {
    double uniform = _curand_uniform_double(word);
    __poisson_column column = table->columns[(unsigned)fmin(uniform * table->length, table->length - 1.0)];
    return uniform < column.limit ? column.own : column.alias;
}

// For a small mean, Knuth's method counts the uniform numbers that it takes to bring e^mean down to 1.
#define GPU2CPU_POISSON(State)                                                                         \
    __device__ unsigned curand_poisson(State *state, double mean) {                                    \
        if (mean > 4000) return __poisson_from_normal(mean, curand_normal_double(state));              \
        int count = -1;                                                                                \
        if (mean >= 64) {                                                                              \
            while (count < 0) {                                                                        \
                float first = curand_uniform(state);                                                   \
                count = __poisson_trial(mean, first, curand_uniform(state));                           \
            }                                                                                          \
            return count;                                                                              \
        }                                                                                              \
        float product = expf(mean);                                                                    \
        do count++, product *= curand_uniform(state);                                                  \
        while (product > 1);                                                                           \
        return count;                                                                                  \
    }                                                                                                  \
    __device__ unsigned curand_discrete(State *state, curandDiscreteDistribution_t table) {            \
        if (table->length) return __poisson_look_up(table, curand(state));                             \
        return __poisson_from_normal(table->mean, curand_normal_double(state));                        \
    }
GPU2CPU_POISSON(curandStateXORWOW)
GPU2CPU_POISSON(curandStatePhilox4_32_10)
GPU2CPU_POISSON(curandStateMRG32k3a)

__device__ uint4 __poisson_from_normal(double mean, double4 normal) {
    return {__poisson_from_normal(mean, normal.x), __poisson_from_normal(mean, normal.y),
            __poisson_from_normal(mean, normal.z), __poisson_from_normal(mean, normal.w)};
}

__device__ uint4 curand_poisson4(curandStatePhilox4_32_10 *state, double mean) {
    if (mean > 4000) return __poisson_from_normal(mean, curand_normal4_double(state));
    unsigned counts[4];
    for (unsigned &count : counts) count = curand_poisson(state, mean);
    return {counts[0], counts[1], counts[2], counts[3]};
}

__device__ uint4 curand_discrete4(curandStatePhilox4_32_10 *state, curandDiscreteDistribution_t table) {
    if (!table->length) return __poisson_from_normal(table->mean, curand_normal4_double(state));
    uint4 words = curand4(state);
    return {__poisson_look_up(table, words.x), __poisson_look_up(table, words.y),
            __poisson_look_up(table, words.z), __poisson_look_up(table, words.w)};
}
