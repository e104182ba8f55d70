// Every generator and distribution of cuRAND's device API. The .out is what NVIDIA's own functions give.
#include <cstddef>
#include <cstdio>
#include <curand_kernel.h>

template <class State> __device__ void common(State *state, unsigned long long subsequence) {
    curand_init(0x0123456789abcdef, subsequence, 0xfedcba9876543211, state);
    printf("%08x", curand(state));
    skipahead(6, state);
    printf(" %.9g", curand_uniform(state));
    skipahead_sequence(3, state);
    printf(" %.17g", curand_uniform_double(state));
    for (int call = 0; call < 3; call++) printf(" %.4f", curand_normal(state));
    for (int call = 0; call < 2; call++) printf(" %.4f", curand_log_normal(state, 1, 0.5f));
    printf("\n   ");
    for (int call = 0; call < 3; call++) printf(" %.10f", curand_normal_double(state));
    printf(" %.10f", curand_log_normal_double(state, 1, 0.5));
    printf(" %.4f", curand_log_normal2(state, 0, 1).y);
    printf(" %.10f\n   ", curand_normal2_double(state).y);
    for (double mean = 0.5; mean < 1e6; mean *= 3) printf(" %u", curand_poisson(state, mean));
    printf(" %08x\n", curand(state));
}

__global__ void xorwow(unsigned long long subsequence) {
    curandState state;
    common(&state, subsequence);
    printf("    %08x %08x %d\n", state.d, state.v[2], state.boxmuller_flag_double);
}

__global__ void mrg(unsigned long long subsequence) {
    curandStateMRG32k3a_t state;
    common(&state, subsequence);
    curand_init(0, 0, 0, &state);
    skipahead_subsequence(subsequence, &state);
    printf("    %u %u\n", state.s1[0], state.s2[2]);
}

__global__ void philox(unsigned long long subsequence) {
    curandStatePhilox4_32_10_t state;
    common(&state, subsequence);
    printf("   ");
    for (int call = 0; call < 4; call++, curand(&state)) printf(" %08x", curand4(&state).z);
    printf(" %.9g", curand_uniform4(&state).w);
    printf(" %.17g", curand_uniform2_double(&state).y);
    printf(" %.4f", curand_normal4(&state).z);
    printf(" %.4f\n   ", curand_log_normal4(&state, 0, 1).w);
    for (double mean = 5; mean < 1e5; mean *= 40) printf(" %u", curand_poisson4(&state, mean).w);
    printf(" %08x %08x %u\n", state.ctr.x, state.ctr.w, state.STATE);
}

int main() {
    printf("%zu %zu %zu %zu\n", sizeof(curandState), sizeof(curandStateMRG32k3a), sizeof(curandStatePhilox4_32_10),
           offsetof(curandStatePhilox4_32_10, boxmuller_extra));
    for (unsigned long long subsequence = 5; subsequence; subsequence = subsequence == 5 ? ~0ull - 1 : 0) {
        xorwow<<<1, 1>>>(subsequence);
        mrg<<<1, 1>>>(subsequence % (1ull << 51));  // A sequence has so many.
        philox<<<1, 1>>>(subsequence);
    }
    cudaDeviceSynchronize();
}
