// <span>, which libcu++ has before C++20. Host code has this text too, if its own library lacks it.

namespace std {

constexpr size_t dynamic_extent = ~size_t(0);

template <class T, size_t Extent> struct __span_parts {
    T *__first;
    __device__ constexpr __span_parts(T *first, size_t) : __first(first) {}
    __device__ constexpr size_t size() const { return Extent; }
};
template <class T> struct __span_parts<T, dynamic_extent> {
    T *__first;
    size_t __count;
    __device__ constexpr __span_parts(T *first, size_t count) : __first(first), __count(count) {}
    __device__ constexpr size_t size() const { return __count; }
};

template <class T, size_t Extent = dynamic_extent> class span : public __span_parts<T, Extent> {
    using Parts = __span_parts<T, Extent>;
    template <class Pointer> using __if_fits = enable_if_t<is_convertible<remove_pointer_t<Pointer> (*)[1], T (*)[1]>::value, int>;

public:
    using element_type = T;
    using value_type = remove_cv_t<T>;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using pointer = T *;
    using reference = T &;
    using iterator = T *;
    static constexpr size_t extent = Extent;

    __device__ constexpr span() : Parts(nullptr, 0) {}
    __device__ constexpr span(T *first, size_t count) : Parts(first, count) {}
    template <class U, __if_fits<U *> = 0> __device__ constexpr span(T *first, U *last) : Parts(first, last - first) {}
    template <size_t N> __device__ constexpr span(T (&items)[N]) : Parts(items, N) {}
    template <class Items, __if_fits<decltype(std::declval<Items &>().data())> = 0>
    __device__ constexpr span(Items &&items) : Parts(items.data(), items.size()) {}

    __device__ constexpr T *data() const { return this->__first; }
    __device__ constexpr T *begin() const { return data(); }
    __device__ constexpr T *end() const { return data() + this->size(); }
    __device__ constexpr size_t size_bytes() const { return this->size() * sizeof(T); }
    __device__ constexpr bool empty() const { return this->size() == 0; }
    __device__ constexpr T &operator[](size_t at) const { return data()[at]; }
    __device__ constexpr T &front() const { return *data(); }
    __device__ constexpr T &back() const { return end()[-1]; }

    __device__ constexpr span<T> first(size_t count) const { return {data(), count}; }
    __device__ constexpr span<T> last(size_t count) const { return {end() - count, count}; }
    __device__ constexpr span<T> subspan(size_t start, size_t count = dynamic_extent) const {
        return {data() + start, count == dynamic_extent ? this->size() - start : count};
    }
    template <size_t Count> __device__ constexpr span<T, Count> first() const { return {data(), Count}; }
    template <size_t Count> __device__ constexpr span<T, Count> last() const { return {end() - Count, Count}; }
    template <size_t Start, size_t Count = dynamic_extent> __device__ constexpr auto subspan() const {
        constexpr size_t known = Count != dynamic_extent || Extent == dynamic_extent ? Count : Extent - Start;
        return span<T, known>(data() + Start, subspan(Start, Count).size());
    }
};

template <class T, size_t N> span(T (&)[N]) -> span<T, N>;
template <class T, size_t N> span(array<T, N> &) -> span<T, N>;
template <class T, size_t N> span(const array<T, N> &) -> span<const T, N>;
template <class T, class End> span(T *, End) -> span<T>;

}
