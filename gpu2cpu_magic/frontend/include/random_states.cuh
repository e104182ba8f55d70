// cuRAND's generators, which give the words that NVIDIA's do. The states have the fields that programs see in
// NVIDIA's. The host's curand_kernel.h is the text of this header and of the other `random_` ones.

// Box and Muller's method makes two numbers at once. The second waits here, with a flag for its kind.
#define GPU2CPU_SPARE_NORMALS                                                                          \
    int boxmuller_flag, boxmuller_flag_double;                                                         \
    float boxmuller_extra;                                                                             \
    double boxmuller_extra_double;

struct curandStateXORWOW { unsigned d, v[5]; GPU2CPU_SPARE_NORMALS };
struct curandStatePhilox4_32_10 { uint4 ctr, output; uint2 key; unsigned STATE; GPU2CPU_SPARE_NORMALS };
struct curandStateMRG32k3a { unsigned s1[3], s2[3]; GPU2CPU_SPARE_NORMALS };
typedef curandStateXORWOW curandState, curandState_t, curandStateXORWOW_t;
typedef curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;
typedef curandStateMRG32k3a curandStateMRG32k3a_t;

// ---- XORWOW (Marsaglia, 2003): a shift register of 160 bits, plus a counter. A subsequence has 2^67 words.

__device__ void __xorwow_step(unsigned *v) {
    unsigned t = v[0] ^ v[0] >> 2, last = v[4];
    v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = last;
    v[4] = last ^ last << 4 ^ t ^ t << 1;
}

__device__ unsigned curand(curandStateXORWOW *state) {
    __xorwow_step(state->v);
    state->d += 362437;
    return state->v[4] + state->d;
}

// Takes `count << shift` steps, with a jump for each bit of the count. All threads that jump together use the
// same coefficients, so they can be lanes with no gathers.
__device__ void __xorwow_skip(unsigned *words, unsigned long long count, int shift) {
    unsigned v[5] = {words[0], words[1], words[2], words[3], words[4]};
    for (int row = shift; count; row++, count >>= 1) {
        if (count % 2 == 0) continue;
        unsigned sum[5] = {};
        for (int part = 0; part < 5; part++) {
            unsigned coefficients = __xorwow_jumps[row][part];
            for (int bit = 0; bit < 32; bit++) {
                unsigned mask = -(coefficients >> bit & 1);
                for (int at = 0; at < 5; at++) sum[at] ^= v[at] & mask;
                __xorwow_step(v);
            }
        }
        for (int at = 0; at < 5; at++) v[at] = sum[at];
    }
    for (int at = 0; at < 5; at++) words[at] = v[at];
}

__device__ void skipahead(unsigned long long count, curandStateXORWOW *state) {
    __xorwow_skip(state->v, count, 0);
    state->d += 362437 * (unsigned)count;
}

__device__ void skipahead_sequence(unsigned long long count, curandStateXORWOW *state) {
    __xorwow_skip(state->v, count, 67);
}

// The seed's two halves are scrambled, and mixed into Marsaglia's starting values.
__device__ void curand_init(unsigned long long seed, unsigned long long subsequence,
                            unsigned long long offset, curandStateXORWOW *state) {
    unsigned low = ((unsigned)seed ^ 0xaad26b49) * 1099087573u;
    unsigned high = ((unsigned)(seed >> 32) ^ 0xf7dcefdd) * 2591861531u;
    curandStateXORWOW fresh = {
        6615241 + low + high,
        {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}};
    skipahead_sequence(subsequence, &fresh);
    skipahead(offset, &fresh);
    *state = fresh;
}

// ---- Philox 4x32-10 (Salmon et al., 2011): a cipher of a counter, whose upper 64 bits are the subsequence.
// `output` is the counter's block of four words, and `STATE` says how many of those are used.

__device__ uint4 curand_Philox4x32_10(uint4 block, uint2 key) {
    for (int round = 0; round < 10; round++, key.x += 0x9e3779b9, key.y += 0xbb67ae85) {
        unsigned long long first = 0xd2511f53ull * block.x, second = 0xcd9e8d57ull * block.z;
        block = make_uint4(unsigned(second >> 32) ^ block.y ^ key.x, second,
                           unsigned(first >> 32) ^ block.w ^ key.y, first);
    }
    return block;
}

__device__ void __philox_advance(
    curandStatePhilox4_32_10 *state, unsigned long long subsequences, unsigned long long blocks) {
    uint4 counter = state->ctr;
    unsigned long long low = ((unsigned long long)counter.y << 32 | counter.x) + blocks;
    unsigned long long high = ((unsigned long long)counter.w << 32 | counter.z) + subsequences;
    high += low < blocks;
    state->ctr = make_uint4(low, low >> 32, high, high >> 32);
    state->output = curand_Philox4x32_10(state->ctr, state->key);
}

__device__ unsigned curand(curandStatePhilox4_32_10 *state) {
    unsigned used = state->STATE;
    uint4 block = state->output;
    state->STATE = (used + 1) % 4;
    if (used == 3) __philox_advance(state, 0, 1);
    return used < 2 ? (used ? block.y : block.x) : used == 2 ? block.z : block.w;
}

__device__ uint4 curand4(curandStatePhilox4_32_10 *state) {
    uint4 old = state->output;
    __philox_advance(state, 0, 1);
    uint4 next = state->output;
    if (state->STATE == 0) return old;
    if (state->STATE == 1) return make_uint4(old.y, old.z, old.w, next.x);
    if (state->STATE == 2) return make_uint4(old.z, old.w, next.x, next.y);
    return make_uint4(old.w, next.x, next.y, next.z);
}

__device__ void skipahead(unsigned long long count, curandStatePhilox4_32_10 *state) {
    unsigned used = state->STATE + count % 4;
    state->STATE = used % 4;
    __philox_advance(state, 0, count / 4 + used / 4);
}

__device__ void skipahead_sequence(unsigned long long count, curandStatePhilox4_32_10 *state) {
    __philox_advance(state, count, 0);
}

__device__ void curand_init(unsigned long long seed, unsigned long long subsequence,
                            unsigned long long offset, curandStatePhilox4_32_10 *state) {
    curandStatePhilox4_32_10 fresh = {{}, {}, make_uint2(seed, seed >> 32), unsigned(offset % 4)};
    __philox_advance(&fresh, subsequence, offset / 4);
    *state = fresh;
}

// ---- MRG32k3a (L'Ecuyer, 1999): the difference of two recurrences, numbered 0 and 1 here, each of three
// terms. A subsequence has 2^76 numbers, and a sequence 2^127.

__device__ unsigned __mrg_modulus(int which) { return which ? 4294944443u : 4294967087u; }

// The next term is the sum of the last three, the oldest first, times these.
__device__ unsigned __mrg_weight(int which, int at) {
    if (at == 0) return __mrg_modulus(which) - (which ? 1370589 : 810728);
    return which ? (at == 2 ? 527612 : 0) : at == 1 ? 1403580 : 0;
}

// a * b + c. The modulus is just under 2^32, so the upper word can be folded into the lower with no division.
__device__ unsigned __mrg_multiply_add(int which, unsigned a, unsigned b, unsigned c) {
    unsigned modulus = __mrg_modulus(which);
    unsigned long long x = (unsigned long long)a * b + c;
    for (int fold = 0; fold < 2; fold++) x = (x >> 32) * -modulus + (unsigned)x;
    return x < modulus ? x : x - modulus;
}

__device__ unsigned __mrg_step(int which, unsigned *terms) {
    unsigned next = 0;
    for (int at = 0; at < 3; at++) next = __mrg_multiply_add(which, __mrg_weight(which, at), terms[at], next);
    terms[0] = terms[1], terms[1] = terms[2], terms[2] = next;
    return next;
}

// Squares a polynomial by Horner's rule. Each x^3 that arises is replaced as the recurrence says.
__device__ void __mrg_square(int which, unsigned *power) {
    unsigned square[3] = {};
    for (int degree = 2; degree >= 0; degree--) {
        unsigned top = square[2], shifted[3] = {0, square[0], square[1]};
        for (int at = 0; at < 3; at++) {
            unsigned times_x = __mrg_multiply_add(which, top, __mrg_weight(which, at), shifted[at]);
            square[at] = __mrg_multiply_add(which, power[degree], power[at], times_x);
        }
    }
    for (int at = 0; at < 3; at++) power[at] = square[at];
}

// Makes `count` of the jumps in a row of the table.
__device__ void __mrg_skip(int which, unsigned *terms, unsigned long long count, int row) {
    const unsigned *jump = __mrg_jumps[3 * which + row];
    unsigned power[3] = {jump[0], jump[1], jump[2]};
    for (; count; count >>= 1, __mrg_square(which, power)) {
        if (count % 2 == 0) continue;
        unsigned sum[3] = {};
        for (int degree = 0; degree < 3; degree++, __mrg_step(which, terms))
            for (int at = 0; at < 3; at++)
                sum[at] = __mrg_multiply_add(which, power[degree], terms[at], sum[at]);
        for (int at = 0; at < 3; at++) terms[at] = sum[at];
    }
}

// A whole number from 1 to the first modulus.
__device__ double curand_MRG32k3a(curandStateMRG32k3a *state) {
    unsigned first = __mrg_step(0, state->s1), second = __mrg_step(1, state->s2);
    return first > second ? first - second : first - second + __mrg_modulus(0);
}

__device__ unsigned curand(curandStateMRG32k3a *state) {
    return fmin(curand_MRG32k3a(state) * 1.000000048662, 4294967295.0);
}

#define GPU2CPU_MRG_SKIP(name, row)                                                                    \
    __device__ void name(unsigned long long count, curandStateMRG32k3a *state) {                       \
        __mrg_skip(0, state->s1, count, row);                                                          \
        __mrg_skip(1, state->s2, count, row);                                                          \
    }
GPU2CPU_MRG_SKIP(skipahead, 0)
GPU2CPU_MRG_SKIP(skipahead_subsequence, 1)
GPU2CPU_MRG_SKIP(skipahead_sequence, 2)

// Every term starts as 12345, and the seed's two halves take turns to multiply them.
__device__ void curand_init(unsigned long long seed, unsigned long long subsequence,
                            unsigned long long offset, curandStateMRG32k3a *state) {
    unsigned low = seed ? (unsigned)seed ^ 0x55555555 : 1;
    unsigned high = seed ? unsigned(seed >> 32) ^ 0xaaaaaaaa : 1;
    curandStateMRG32k3a fresh = {};
    for (int at = 0; at < 3; at++) {
        fresh.s1[at] = __mrg_multiply_add(0, at == 1 ? high : low, 12345, 0);
        fresh.s2[at] = __mrg_multiply_add(1, at == 1 ? low : high, 12345, 0);
    }
    skipahead_subsequence(subsequence, &fresh);
    skipahead(offset, &fresh);
    *state = fresh;
}
