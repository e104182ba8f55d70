// cuRAND's uniform, normal and log-normal numbers. Each takes as many words as NVIDIA's does.

// ---- Uniform numbers, which leave out 0 and may be 1

__device__ float _curand_uniform(unsigned word) { return word * (1 / 4294967296.0f) + 0.5f / 4294967296.0f; }
__device__ double _curand_uniform_double(unsigned word) { return (word + 1.0) / 4294967296.0; }

// Of 53 bits.
__device__ double _curand_uniform_double_hq(unsigned first, unsigned second) {
    return ((long long)(first ^ (unsigned long long)second << 21) + 0.5) / (1ll << 53);
}

__device__ float curand_uniform(curandStateXORWOW *state) { return _curand_uniform(curand(state)); }
__device__ double curand_uniform_double(curandStateXORWOW *state) {
    unsigned first = curand(state);
    return _curand_uniform_double_hq(first, curand(state));
}

__device__ double curand_uniform_double(curandStateMRG32k3a *state) {
    return curand_MRG32k3a(state) * (1 / 4294967087.0);
}
__device__ float curand_uniform(curandStateMRG32k3a *state) { return curand_uniform_double(state); }

__device__ float curand_uniform(curandStatePhilox4_32_10 *state) { return _curand_uniform(curand(state)); }
__device__ double curand_uniform_double(curandStatePhilox4_32_10 *state) {
    return _curand_uniform_double(curand(state));
}
__device__ float4 curand_uniform4(curandStatePhilox4_32_10 *state) {
    uint4 words = curand4(state);
    return {_curand_uniform(words.x), _curand_uniform(words.y),
            _curand_uniform(words.z), _curand_uniform(words.w)};
}
__device__ double2 curand_uniform2_double(curandStatePhilox4_32_10 *state) {
    uint4 words = curand4(state);
    return {_curand_uniform_double_hq(words.x, words.y), _curand_uniform_double_hq(words.z, words.w)};
}
__device__ double4 curand_uniform4_double(curandStatePhilox4_32_10 *state) {
    double2 low = curand_uniform2_double(state), high = curand_uniform2_double(state);
    return {low.x, low.y, high.x, high.y};
}

// ---- Pairs of normal numbers, by Box and Muller's method

__device__ float2 __box_muller(float uniform, float angle) {
    float radius = sqrtf(-2 * logf(uniform));
    return {radius * sinf(angle), radius * cosf(angle)};
}
__device__ double2 __box_muller(double2 uniforms) {
    double radius = sqrt(-2 * log(uniforms.x)), angle = uniforms.y * (2 * M_PI);
    return {radius * sin(angle), radius * cos(angle)};
}
__device__ float2 _curand_box_muller(unsigned first, unsigned second) {
    const float step = float(2 * M_PI) / 4294967296.0f;
    return __box_muller(_curand_uniform(first), second * step + step / 2);
}

#define GPU2CPU_FROM_TWO_WORDS(State)                                                                  \
    __device__ float2 curand_normal2(State *state) {                                                   \
        unsigned first = curand(state);                                                                \
        return _curand_box_muller(first, curand(state));                                               \
    }
#define GPU2CPU_FROM_TWO_DOUBLES(State)                                                                \
    __device__ double2 curand_normal2_double(State *state) {                                           \
        double first = curand_uniform_double(state);                                                   \
        return __box_muller(make_double2(first, curand_uniform_double(state)));                        \
    }
GPU2CPU_FROM_TWO_WORDS(curandStateXORWOW)
GPU2CPU_FROM_TWO_WORDS(curandStatePhilox4_32_10)
GPU2CPU_FROM_TWO_DOUBLES(curandStateXORWOW)
GPU2CPU_FROM_TWO_DOUBLES(curandStateMRG32k3a)

__device__ float2 curand_normal2(curandStateMRG32k3a *state) {
    float first = curand_uniform(state);
    return __box_muller(first, curand_uniform(state) * float(2 * M_PI));
}
__device__ double2 curand_normal2_double(curandStatePhilox4_32_10 *state) {
    return __box_muller(curand_uniform2_double(state));
}
__device__ float4 curand_normal4(curandStatePhilox4_32_10 *state) {
    uint4 words = curand4(state);
    float2 low = _curand_box_muller(words.x, words.y), high = _curand_box_muller(words.z, words.w);
    return {low.x, low.y, high.x, high.y};
}
__device__ double4 curand_normal4_double(curandStatePhilox4_32_10 *state) {
    double2 low = curand_normal2_double(state), high = curand_normal2_double(state);
    return {low.x, low.y, high.x, high.y};
}

// ---- Log-normal numbers, and single numbers of both kinds

// Gives the spare number if it is of this kind. Otherwise it makes a pair, and keeps the second.
#define GPU2CPU_ONE_OF_A_PAIR(Real, end, kind, new_pair)                                               \
    if (state->boxmuller_flag##end == kind) {                                                          \
        state->boxmuller_flag##end = 0;                                                                \
        return state->boxmuller_extra##end;                                                            \
    }                                                                                                  \
    Real##2 pair = new_pair;                                                                           \
    state->boxmuller_flag##end = kind, state->boxmuller_extra##end = pair.y;                           \
    return pair.x;

#define GPU2CPU_NORMALS(State, Real, end, f)                                                           \
    __device__ Real##2 curand_log_normal2##end(State *state, Real mean, Real deviation) {              \
        Real##2 normal = curand_normal2##end(state);                                                   \
        return {exp##f(mean + deviation * normal.x), exp##f(mean + deviation * normal.y)};             \
    }                                                                                                  \
    __device__ Real curand_normal##end(State *state) {                                                 \
        GPU2CPU_ONE_OF_A_PAIR(Real, end, 1, curand_normal2##end(state))                                \
    }                                                                                                  \
    __device__ Real curand_log_normal##end(State *state, Real mean, Real deviation) {                  \
        GPU2CPU_ONE_OF_A_PAIR(Real, end, 2, curand_log_normal2##end(state, mean, deviation))           \
    }

#define GPU2CPU_IN_PRECISION(Real, end, f)                                                             \
    GPU2CPU_NORMALS(curandStateXORWOW, Real, end, f)                                                   \
    GPU2CPU_NORMALS(curandStatePhilox4_32_10, Real, end, f)                                            \
    GPU2CPU_NORMALS(curandStateMRG32k3a, Real, end, f)                                                 \
    __device__ Real##4 curand_log_normal4##end(curandStatePhilox4_32_10 *state, Real mean, Real deviation) { \
        Real##2 low = curand_log_normal2##end(state, mean, deviation);                                 \
        Real##2 high = curand_log_normal2##end(state, mean, deviation);                                \
        return {low.x, low.y, high.x, high.y};                                                         \
    }
GPU2CPU_IN_PRECISION(float, , f)
GPU2CPU_IN_PRECISION(double, _double, )
