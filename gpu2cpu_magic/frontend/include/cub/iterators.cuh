// CUB's iterators. Host code gets this header too, so both sides agree on their layout.

namespace cub {

namespace detail {

// All that follows from an iterator's `advance`, `position` and `*`.
template <class Self, class Value> struct Iterator {
    typedef Value value_type;
    typedef ptrdiff_t difference_type;
    typedef Value *pointer;
    typedef Value reference;
#ifndef __CUDA_ARCH__
    typedef std::random_access_iterator_tag iterator_category;
#endif

    __device__ Self &operator+=(ptrdiff_t count) {
        static_cast<Self *>(this)->advance(count);
        return *static_cast<Self *>(this);
    }
    __device__ Self operator+(ptrdiff_t count) const {
        Self moved = *static_cast<const Self *>(this);
        return moved += count;
    }
    __device__ Self &operator-=(ptrdiff_t count) { return *this += -count; }
    __device__ Self operator-(ptrdiff_t count) const { return *this + -count; }
    __device__ Self &operator++() { return *this += 1; }
    __device__ Self &operator--() { return *this += -1; }
    __device__ Self operator++(int) { return (*this += 1) - 1; }
    __device__ ptrdiff_t operator-(const Self &other) const {
        return static_cast<const Self *>(this)->position() - other.position();
    }
    __device__ bool operator==(const Self &other) const { return *this - other == 0; }
    __device__ bool operator!=(const Self &other) const { return *this - other != 0; }
    __device__ bool operator<(const Self &other) const { return *this - other < 0; }
    __device__ decltype(auto) operator[](ptrdiff_t index) const { return *(*this + index); }
};

template <class Source> using ValueOf = typename std::decay<decltype(*std::declval<Source>())>::type;

struct Discarded {
    template <class T> __device__ void operator=(const T &) const {}
};

}

template <class T, class Offset = ptrdiff_t>
struct CountingInputIterator : detail::Iterator<CountingInputIterator<T, Offset>, T> {
    T count;
    __device__ CountingInputIterator(const T &first) : count(first) {}
    __device__ T operator*() const { return count; }
    __device__ void advance(ptrdiff_t steps) { count += steps; }
    __device__ ptrdiff_t position() const { return count; }
};

template <class T, class Offset = ptrdiff_t>
struct ConstantInputIterator : detail::Iterator<ConstantInputIterator<T, Offset>, T> {
    T value;
    Offset offset;
    __device__ ConstantInputIterator(T value, Offset offset = 0) : value(value), offset(offset) {}
    __device__ T operator*() const { return value; }
    __device__ void advance(ptrdiff_t steps) { offset += steps; }
    __device__ ptrdiff_t position() const { return offset; }
};

template <class T, class Convert, class Source, class Offset = ptrdiff_t>
struct TransformInputIterator : detail::Iterator<TransformInputIterator<T, Convert, Source, Offset>, T> {
    Source source;
    Convert convert;
    __device__ TransformInputIterator(Source source, Convert convert) : source(source), convert(convert) {}
    __device__ T operator*() const { return convert(*source); }
    __device__ void advance(ptrdiff_t steps) { source += steps; }
    __device__ Source position() const { return source; }
};

template <class Source, class Offset = ptrdiff_t, class T = detail::ValueOf<Source>>
struct ArgIndexInputIterator
    : detail::Iterator<ArgIndexInputIterator<Source, Offset, T>, KeyValuePair<Offset, T>> {
    Source source;
    Offset offset;
    __device__ ArgIndexInputIterator(Source source, Offset offset = 0) : source(source), offset(offset) {}
    __device__ KeyValuePair<Offset, T> operator*() const {
        return KeyValuePair<Offset, T>(offset, source[offset]);
    }
    __device__ void advance(ptrdiff_t steps) { offset += steps; }
    __device__ Source position() const { return source + offset; }
};

template <class Offset = ptrdiff_t>
struct DiscardOutputIterator : detail::Iterator<DiscardOutputIterator<Offset>, detail::Discarded> {
    Offset offset;
    __device__ DiscardOutputIterator(Offset offset = 0) : offset(offset) {}
    __device__ detail::Discarded operator*() const { return {}; }
    __device__ void advance(ptrdiff_t steps) { offset += steps; }
    __device__ ptrdiff_t position() const { return offset; }
};

template <CacheLoadModifier MODIFIER, class T, class Offset = ptrdiff_t>
struct CacheModifiedInputIterator : detail::Iterator<CacheModifiedInputIterator<MODIFIER, T, Offset>, T> {
    const T *ptr;
    __device__ CacheModifiedInputIterator(const T *ptr) : ptr(ptr) {}
    __device__ T operator*() const { return *ptr; }
    __device__ void advance(ptrdiff_t steps) { ptr += steps; }
    __device__ const T *position() const { return ptr; }
};

template <CacheStoreModifier MODIFIER, class T, class Offset = ptrdiff_t>
struct CacheModifiedOutputIterator : detail::Iterator<CacheModifiedOutputIterator<MODIFIER, T, Offset>, T> {
    T *ptr;
    __device__ CacheModifiedOutputIterator(T *ptr) : ptr(ptr) {}
    __device__ T &operator*() const { return *ptr; }
    __device__ void advance(ptrdiff_t steps) { ptr += steps; }
    __device__ T *position() const { return ptr; }
};

}
