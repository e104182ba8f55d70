// CUB's small types, operators and options. Host code gets this header too, so it uses nothing of the
// device's.

namespace cub {

struct NullType {};
template <int N> struct Int2Type {
    enum { VALUE = N };
};
template <int N> struct PowerOfTwo {
    enum { VALUE = (N & (N - 1)) == 0 };
};
template <int N> struct Log2 {
    enum { VALUE = Log2<(N + 1) / 2>::VALUE + 1 };
};  // It rounds up.
template <> struct Log2<1> {
    enum { VALUE = 0 };
};
template <bool IS_FIRST, class A, class B> struct If {
    typedef A Type;
};
template <class A, class B> struct If<false, A, B> {
    typedef B Type;
};

// Room for an object, with no constructor, so that it may be `__shared__` or in a union.
template <class T> struct Uninitialized {
    alignas(T) char bytes[sizeof(T)];
    __device__ T &Alias() { return *reinterpret_cast<T *>(this); }
};

template <class K, class V> struct KeyValuePair {
    typedef K Key;
    typedef V Value;
    K key;
    V value;
    KeyValuePair() = default;
    __device__ KeyValuePair(const K &key, const V &value) : key(key), value(value) {}
    __device__ bool operator!=(const KeyValuePair &other) const {
        return key != other.key || value != other.value;
    }
};

template <class T> struct DoubleBuffer {
    T *d_buffers[2];
    int selector;
    __device__ DoubleBuffer(T *current = nullptr, T *alternate = nullptr)
        : d_buffers{current, alternate}, selector(0) {}
    __device__ T *Current() { return d_buffers[selector]; }
    __device__ T *Alternate() { return d_buffers[selector ^ 1]; }
};

// `numeric_limits` does not know `half` and its kin, whose infinities serve instead.
template <class T, bool IS_KNOWN = std::numeric_limits<T>::is_specialized> struct Traits {
    __device__ static T Max() { return std::numeric_limits<T>::max(); }
    __device__ static T Lowest() { return std::numeric_limits<T>::lowest(); }
};
template <class T> struct Traits<T, false> {
    __device__ static T Max() { return T(INFINITY); }
    __device__ static T Lowest() { return T(-INFINITY); }
};
template <class T> struct NumericTraits : Traits<T> {};
template <class T> struct FpLimits : Traits<T> {};

template <class A, class B> __device__ constexpr A DivideAndRoundUp(A a, B b) { return a / b + (a % b != 0); }

// ---- Operators

#define OPERATOR(Name, result)                                                                 \
    struct Name {                                                                              \
        template <class A, class B> __device__ auto operator()(const A &a, const B &b) const { \
            return result;                                                                     \
        }                                                                                      \
    };
OPERATOR(Sum, a + b)
OPERATOR(Difference, a - b)
OPERATOR(Division, a / b)
OPERATOR(Equality, a == b)
OPERATOR(Inequality, a != b)
OPERATOR(Max, b > a ? b : a)
OPERATOR(Min, b < a ? b : a)
// Of equal values, these take the one with the lower key.
OPERATOR(ArgMax, b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a)
OPERATOR(ArgMin, b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a)
#undef OPERATOR

template <class To> struct CastOp {
    template <class From> __device__ To operator()(const From &from) const { return (To)from; }
};

template <class Equal> struct InequalityWrapper {
    Equal op;
    __device__ InequalityWrapper(Equal op) : op(op) {}
    template <class A, class B> __device__ bool operator()(const A &a, const B &b) { return !op(a, b); }
};

// ---- Options. The algorithms give the same results, so we have one of each.

enum BlockReduceAlgorithm {
    BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
    BLOCK_REDUCE_RAKING,
    BLOCK_REDUCE_WARP_REDUCTIONS,
    BLOCK_REDUCE_WARP_REDUCTIONS_NONDETERMINISTIC
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };
enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };
enum BlockLoadAlgorithm {
    BLOCK_LOAD_DIRECT,
    BLOCK_LOAD_STRIPED,
    BLOCK_LOAD_VECTORIZE,
    BLOCK_LOAD_TRANSPOSE,
    BLOCK_LOAD_WARP_TRANSPOSE,
    BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED
};
enum BlockStoreAlgorithm {
    BLOCK_STORE_DIRECT,
    BLOCK_STORE_STRIPED,
    BLOCK_STORE_VECTORIZE,
    BLOCK_STORE_TRANSPOSE,
    BLOCK_STORE_WARP_TRANSPOSE,
    BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED
};
enum WarpLoadAlgorithm { WARP_LOAD_DIRECT, WARP_LOAD_STRIPED, WARP_LOAD_VECTORIZE, WARP_LOAD_TRANSPOSE };
enum WarpStoreAlgorithm { WARP_STORE_DIRECT, WARP_STORE_STRIPED, WARP_STORE_VECTORIZE, WARP_STORE_TRANSPOSE };
enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };
enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };

}
