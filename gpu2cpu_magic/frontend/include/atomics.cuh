// Atomics, on exactly the types that CUDA has them for. Each gives the value that was there before.
// A CPU has one memory, so the _block and _system scopes mean the same as the plain form.

#define IN_EVERY_SCOPE(T, name, parameters, result)         \
    __device__ T name parameters { return result; }         \
    __device__ T name##_block parameters { return result; } \
    __device__ T name##_system parameters { return result; }

#define ATOMIC(T, name, kind) \
    IN_EVERY_SCOPE(T, name, (T *address, T value), __ir_atomic(kind, address, value))

#define INTEGER_ATOMICS(T)      \
    ATOMIC(T, atomicMin, "min") \
    ATOMIC(T, atomicMax, "max") \
    ATOMIC(T, atomicAnd, "and") \
    ATOMIC(T, atomicOr, "or")   \
    ATOMIC(T, atomicXor, "xor")

INTEGER_ATOMICS(int)
INTEGER_ATOMICS(unsigned)
INTEGER_ATOMICS(long long)
INTEGER_ATOMICS(unsigned long long)

ATOMIC(int, atomicAdd, "add")
ATOMIC(unsigned, atomicAdd, "add")
ATOMIC(unsigned long long, atomicAdd, "add")
ATOMIC(float, atomicAdd, "add")
ATOMIC(double, atomicAdd, "add")

IN_EVERY_SCOPE(int, atomicSub, (int *address, int value), __ir_atomic("add", address, -value))
IN_EVERY_SCOPE(unsigned, atomicSub, (unsigned *address, unsigned value), __ir_atomic("add", address, -value))

ATOMIC(int, atomicExch, "exchange")
ATOMIC(unsigned, atomicExch, "exchange")
ATOMIC(unsigned long long, atomicExch, "exchange")
ATOMIC(float, atomicExch, "exchange")

// These count up or down between 0 and `value`, and wrap round at the ends.
ATOMIC(unsigned, atomicInc, "increment")
ATOMIC(unsigned, atomicDec, "decrement")

#define COMPARE_AND_SWAP(T)                                         \
    IN_EVERY_SCOPE(T, atomicCAS, (T *address, T expected, T value), \
                   __ir_atomic("compare_exchange", address, expected, value))

COMPARE_AND_SWAP(int)
COMPARE_AND_SWAP(unsigned)
COMPARE_AND_SWAP(unsigned long long)

__device__ unsigned short atomicCAS(unsigned short *address, unsigned short expected, unsigned short value) {
    return __ir_atomic("compare_exchange", address, expected, value);
}

// A compare-and-swap loop for `half`, `nv_bfloat16` and their pairs: see half.cuh. The first guess is 0, as a
// plain read would race with the other threads' updates.
template <class T> __device__ T atomicAdd(T *address, typename T::__half_type value) {
    typedef typename T::__word Word;
    Word found = 0, guess;
    T old;
    do {
        guess = found;
        old.__set_word(guess);
        found = atomicCAS((Word *)address, guess, (old + value).__to_word());
    } while (found != guess);
    return old;
}

// As on a GPU, each element is added atomically, but the vector as a whole is not.
IN_EVERY_SCOPE(float2, atomicAdd, (float2 *address, float2 value),
               make_float2(atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)))
IN_EVERY_SCOPE(float4, atomicAdd, (float4 *address, float4 value),
               make_float4(atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y),
                           atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)))
