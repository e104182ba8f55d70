// Thrust's usual engine and its distributions, which give the numbers that they do on a GPU.

namespace thrust {

namespace random {

template <class Word, Word A, Word C, Word M> struct linear_congruential_engine {
    static_assert(sizeof(Word) <= 4, "engines of more than 32 bits are not supported");
    typedef Word result_type;
    static constexpr Word multiplier = A, increment = C, modulus = M, min = C == 0, max = M - 1,
                          default_seed = 1;
    Word state;

    __device__ explicit linear_congruential_engine(Word start = default_seed) { seed(start); }
    __device__ static Word reduced(unsigned long long x) { return M ? x % (M ? M : 1) : x; }
    __device__ void seed(Word start = default_seed) {
        state = reduced(C) == 0 && reduced(start) == 0 ? 1 : reduced(start);
    }
    __device__ Word operator()() { return state = reduced((unsigned long long)A * state + C); }

    // Two steps of x -> ax + c are one step of another such map, so this takes a squaring for each bit.
    __device__ void discard(unsigned long long steps) {
        for (unsigned long long a = A, c = C; steps; steps /= 2) {
            if (steps & 1) state = reduced(a * state + c);
            c = reduced(a * c + c);
            a = reduced(a * a);
        }
    }
};

typedef linear_congruential_engine<unsigned, 16807, 0, 2147483647> minstd_rand0;
typedef linear_congruential_engine<unsigned, 48271, 0, 2147483647> minstd_rand;
typedef minstd_rand default_random_engine;

template <class Real = double> struct uniform_real_distribution {
    typedef Real result_type;
    Real low, high;
    __device__ explicit uniform_real_distribution(Real low = 0, Real high = 1) : low(low), high(high) {}
    template <class Engine> __device__ Real operator()(Engine &engine) const {
        return Real(engine() - Engine::min) / (Real(Engine::max - Engine::min) + 1) * (high - low) + low;
    }
};

template <class Integer = int> struct uniform_int_distribution {
    typedef Integer result_type;
    Integer low, high;
    __device__ explicit uniform_int_distribution(Integer low = 0,
                                                 Integer high = std::numeric_limits<Integer>::max())
        : low(low), high(high) {}
    template <class Engine> __device__ Integer operator()(Engine &engine) const {
        return uniform_real_distribution<double>(low, high + 1.0)(engine);
    }
};

// The inverse of the distribution function, taken in the nearer tail, where it is more exact.
template <class Real = double> struct normal_distribution {
    typedef Real result_type;
    Real centre, deviation;
    __device__ explicit normal_distribution(Real mean = 0, Real deviation = 1)
        : centre(mean), deviation(deviation) {}
    template <class Engine> __device__ Real operator()(Engine &engine) const {
        typename Engine::result_type range = Engine::max - Engine::min, drawn = engine() - Engine::min;
        bool is_upper = drawn > range / 2;
        Real tail = (Real(is_upper ? range - drawn : drawn) + Real(0.5)) / range;
        return centre + deviation * Real(is_upper ? M_SQRT2 : -M_SQRT2) * erfcinv(2 * tail);
    }
};

}

using random::linear_congruential_engine;
using random::minstd_rand0;
using random::minstd_rand;
using random::default_random_engine;
using random::uniform_real_distribution;
using random::uniform_int_distribution;
using random::normal_distribution;

}
