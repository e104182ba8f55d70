// How curand.h's generators make their numbers.
//
// On a GPU each of many threads has a state, of the subsequence with its own number. The states take turns to
// fill the output. A turn gives what one call of the device's functions does: a number, a normal pair, or
// Philox's four.
#pragma once

namespace gpu2cpu {

typedef curandStatePhilox4_32_10 Philox;

// ---- What a turn gives

#define GPU2CPU_TURN(Name, of_others, of_philox)                                                          \
    struct Name {                                                                                         \
        template <class State> auto operator()(State *state) -> decltype(of_others(state)) {              \
            return of_others(state);                                                                      \
        }                                                                                                 \
        auto operator()(Philox *state) -> decltype(of_philox(state)) { return of_philox(state); }         \
    };
GPU2CPU_TURN(Words, curand, curand4)
GPU2CPU_TURN(Uniform, curand_uniform, curand_uniform4)
GPU2CPU_TURN(UniformDouble, curand_uniform_double, curand_uniform4_double)
GPU2CPU_TURN(Normal, curand_normal2, curand_normal4)
GPU2CPU_TURN(NormalDouble, curand_normal2_double, curand_normal4_double)

struct Poisson {
    curandDiscreteDistribution_t table;

    template <class State> unsigned operator()(State *state) {
        if (table->length) return curand_discrete(state, table);
        return __poisson_from_normal(table->mean, curand_normal(state));
    }
    uint4 operator()(Philox *state) {
        if (table->length) return curand_discrete4(state, table);
        float4 normal = curand_normal4(state);
        return __poisson_from_normal(table->mean, make_double4(normal.x, normal.y, normal.z, normal.w));
    }
};

// ---- The states

inline void next_subsequence(curandStateMRG32k3a *state) { skipahead_subsequence(1, state); }
template <class State> void next_subsequence(State *state) { skipahead_sequence(1, state); }

inline bool is_pseudo_random(curandRngType_t type) {
    return type == CURAND_RNG_PSEUDO_DEFAULT || type == CURAND_RNG_PSEUDO_XORWOW ||
           type == CURAND_RNG_PSEUDO_MRG32K3A || type == CURAND_RNG_PSEUDO_MTGP32 ||
           type == CURAND_RNG_PSEUDO_MT19937 || type == CURAND_RNG_PSEUDO_PHILOX4_32_10;
}

struct Generator {
    curandRngType_t type;
    curandOrdering_t ordering = CURAND_ORDERING_PSEUDO_DEFAULT;
    bool is_for_host = false;
    cudaStream_t stream = 0;
    unsigned long long seed = 0, offset = 0;

    void *states = 0;              // They are made when the first number is wanted.
    unsigned long long turns = 0;  // How many have been finished since then.
    unsigned next = 0, used = 0;   // Whose turn it is, and how many of its numbers earlier calls have taken.

    bool allows(curandOrdering_t wanted) const {
        if (wanted == CURAND_ORDERING_PSEUDO_SEEDED) return type == CURAND_RNG_PSEUDO_XORWOW;
        if (wanted == CURAND_ORDERING_PSEUDO_DYNAMIC) return !is_for_host;
        return wanted >= CURAND_ORDERING_PSEUDO_BEST && wanted <= CURAND_ORDERING_PSEUDO_LEGACY;
    }

    void forget_states() {
        free(states);
        offset += turns;
        states = 0, turns = 0;
    }

    // The offset counts words, of which a turn takes `words`.
    template <class State> void make_states(unsigned state_count, unsigned words) {
        State *made = (State *)malloc(state_count * sizeof(State)), state;
        next = offset / words % state_count, used = offset % words;
        curand_init(seed, 0, offset / words / state_count * words, &state);
        for (unsigned at = 0; at < state_count; at++, next_subsequence(&state)) {
            made[at] = state;
            for (unsigned word = 0; at < next && word < words; word++) curand(made + at);
        }
        states = made;
    }

    // A state moves on only when its whole turn is used. Only Philox may stop in the middle of one.
    template <class State, class Number, class Turn>
    bool take_turns(unsigned state_count, unsigned words, Number *out, size_t count, Turn turn) {
        const unsigned width = sizeof(turn((State *)0)) / sizeof(Number);
        if (words == 1 && count % width) return false;
        if (!states) make_states<State>(state_count, words);
        for (Number *end = out + count; out < end; turns++, next = next + 1 == state_count ? 0 : next + 1) {
            State *state = (State *)states + next;
            if (!used && end - out >= width) {
                auto numbers = turn(state);
                memcpy(out, &numbers, sizeof numbers);
                out += width;
                continue;
            }
            State moved_on = *state;
            auto numbers = turn(&moved_on);
            while (used < width && out < end) memcpy(out++, (Number *)&numbers + used++, sizeof(Number));
            if (used < width) break;
            *state = moved_on, used = 0;
        }
        return true;
    }

    // Philox stands in for the two Mersenne twisters.
    template <class Number, class Turn> bool fill(Number *out, size_t count, Turn turn) {
        if (type == CURAND_RNG_PSEUDO_XORWOW) return take_turns<curandStateXORWOW>(4096, 1, out, count, turn);
        if (type != CURAND_RNG_PSEUDO_MRG32K3A) return take_turns<Philox>(65536, 4, out, count, turn);
        unsigned state_count = ordering == CURAND_ORDERING_PSEUDO_LEGACY ? 4096 : 81920;
        return take_turns<curandStateMRG32k3a>(state_count, 1, out, count, turn);
    }
};

template <class Number, class Turn, class Finish>
curandStatus_t generate(Generator *generator, Number *out, size_t count, Turn turn, Finish finish) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    Number *made = generator->is_for_host ? out : new Number[count];
    curandStatus_t status = CURAND_STATUS_SUCCESS;
    if (!generator->fill(made, count, turn)) status = CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    for (size_t at = 0; !status && at < count; at++) made[at] = finish(made[at]);
    if (generator->is_for_host) return status;
    if (!status && count && gpu2cpu_generated(out, made, count * sizeof(Number), generator->stream))
        status = CURAND_STATUS_LAUNCH_FAILURE;
    delete[] made;
    return status;
}

template <class Number, class Turn>
curandStatus_t generate(Generator *generator, Number *out, size_t count, Turn turn) {
    return generate(generator, out, count, turn, [](Number number) { return number; });
}

// ---- The Poisson distribution's alias table

inline bool is_poisson_mean(double mean) { return mean > 0 && mean <= 400000; }

// There is a column for each count whose chance is not too small for a double. A column that its own count
// cannot fill is topped up from the highest count that has some to spare.
inline curandDiscreteDistribution_st poisson_table(double mean) {
    if (mean >= 2000) return {mean, 0, 0};
    auto chance = [=](unsigned count) { return exp(count * log(mean) - mean - lgamma(count + 1.0)); };
    unsigned least = 0, length = 1;
    while (chance(least) == 0) least++;
    while (chance(least + length) > 0) length++;

    __poisson_column *columns = new __poisson_column[length];
    double *left = new double[length], width = 1.0 / length;
    for (unsigned at = 0; at < length; at++) {
        left[at] = chance(least + at);
        columns[at] = {(at + 1) * width, least + at, least + at};
    }
    for (int at = 0, donor = length - 1, idle = 0; idle < (int)length; at = (at + 1) % length, idle++) {
        while (donor >= 0 && left[donor] < width) donor--;
        if (donor < 0) break;
        if (left[at] >= width || columns[at].alias != columns[at].own) continue;
        columns[at].limit = at * width + left[at], columns[at].alias = least + donor;
        left[donor] -= width - left[at];
        idle = 0;
    }
    delete[] left;
    return {mean, length, columns};
}

}
