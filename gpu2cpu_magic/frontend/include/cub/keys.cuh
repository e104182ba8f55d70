// The order of a radix sort. Host code gets this header too.

namespace cub {

namespace detail {

template <int BYTES> struct UnsignedOfSize {
    typedef unsigned long long Type;
};
template <> struct UnsignedOfSize<4> {
    typedef unsigned Type;
};
template <> struct UnsignedOfSize<2> {
    typedef unsigned short Type;
};
template <> struct UnsignedOfSize<1> {
    typedef unsigned char Type;
};

// A key as an unsigned number that has the same order. A key that is no integer is a float of some width.
template <class Key> __device__ unsigned long long ordered_bits(const Key &key) {
    static_assert(sizeof(Key) <= 8, "a radix sort's keys must be numbers of at most 64 bits");
    typedef typename UnsignedOfSize<sizeof(Key)>::Type Bits;
    const Bits sign = Bits(1) << (8 * sizeof(Key) - 1);
    Bits bits;
    memcpy(&bits, &key, sizeof(Key));
    if (std::is_integral<Key>::value) return std::is_signed<Key>::value ? Bits(bits ^ sign) : bits;
    return bits > sign ? Bits(~bits) : Bits(bits | sign);  // Both zeros give the same.
}

}

}
