// <array>, and the functions of <iterator> that take any container or built-in array.

namespace std {

// C++ has no built-in array of length 0.
template <class T, size_t N> struct __items_of { using type = T[N]; };
template <class T> struct __items_of<T, 0> {
    struct type {
        __device__ constexpr operator T *() const noexcept { return nullptr; }
    };
};

// It walks an array backwards, and points just after the element that it stands for.
template <class Pointer> class reverse_iterator {
    Pointer after;

  public:
    __device__ constexpr explicit reverse_iterator(Pointer after = Pointer()) : after(after) {}
    template <class Other> __device__ constexpr reverse_iterator(reverse_iterator<Other> other) : after(other.base()) {}
    __device__ constexpr Pointer base() const { return after; }
    __device__ constexpr decltype(auto) operator*() const { return *(after - 1); }
    __device__ constexpr Pointer operator->() const { return after - 1; }
    __device__ constexpr decltype(auto) operator[](ptrdiff_t steps) const { return *(after - 1 - steps); }
    __device__ constexpr reverse_iterator &operator+=(ptrdiff_t steps) { return after -= steps, *this; }
    __device__ constexpr reverse_iterator &operator-=(ptrdiff_t steps) { return after += steps, *this; }
    __device__ constexpr reverse_iterator &operator++() { return *this += 1; }
    __device__ constexpr reverse_iterator &operator--() { return *this -= 1; }
    __device__ constexpr reverse_iterator operator++(int) { return reverse_iterator(after--); }
    __device__ constexpr reverse_iterator operator--(int) { return reverse_iterator(after++); }
    __device__ constexpr reverse_iterator operator+(ptrdiff_t steps) const { return reverse_iterator(after - steps); }
    __device__ constexpr reverse_iterator operator-(ptrdiff_t steps) const { return reverse_iterator(after + steps); }
    template <class Other> __device__ constexpr ptrdiff_t operator-(reverse_iterator<Other> other) const {
        return other.base() - after;
    }
#define BACKWARDS(op) \
    template <class Other> __device__ constexpr bool operator op(reverse_iterator<Other> other) const { return other.base() op after; }
    BACKWARDS(==) BACKWARDS(!=) BACKWARDS(<) BACKWARDS(>) BACKWARDS(<=) BACKWARDS(>=)
};

#define ACCESSORS(CONST)                                                                              \
    __device__ constexpr CONST T &operator[](size_t index) CONST noexcept { return __items[index]; }  \
    __device__ constexpr CONST T &at(size_t index) CONST {                                            \
        assert(index < size());                                                                       \
        return __items[index];                                                                        \
    }                                                                                                 \
    __device__ constexpr CONST T &front() CONST noexcept { return __items[0]; }                       \
    __device__ constexpr CONST T &back() CONST noexcept { return __items[N - 1]; }                    \
    __device__ constexpr CONST T *data() CONST noexcept { return __items; }                           \
    __device__ constexpr CONST T *begin() CONST noexcept { return __items; }                          \
    __device__ constexpr CONST T *end() CONST noexcept { return begin() + N; }                  \
    __device__ constexpr auto rbegin() CONST noexcept { return std::reverse_iterator<CONST T *>(end()); } \
    __device__ constexpr auto rend() CONST noexcept { return std::reverse_iterator<CONST T *>(begin()); }

template <class T, size_t N> struct array {
    using value_type = T;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using reference = T &;
    using const_reference = const T &;
    using pointer = T *;
    using const_pointer = const T *;
    using iterator = T *;
    using const_iterator = const T *;
    using reverse_iterator = std::reverse_iterator<T *>;
    using const_reverse_iterator = std::reverse_iterator<const T *>;

    typename __items_of<T, N>::type __items;

    ACCESSORS()
    ACCESSORS(const)
    __device__ constexpr const T *cbegin() const noexcept { return begin(); }
    __device__ constexpr const T *cend() const noexcept { return end(); }
    __device__ constexpr auto crbegin() const noexcept { return rbegin(); }
    __device__ constexpr auto crend() const noexcept { return rend(); }
    __device__ constexpr size_t size() const noexcept { return N; }
    __device__ constexpr size_t max_size() const noexcept { return N; }
    __device__ constexpr bool empty() const noexcept { return N == 0; }

    __device__ constexpr void fill(const T &value) {
        for (size_t index = 0; index < N; index++) __items[index] = value;
    }
    __device__ constexpr void swap(array &other) {
        for (size_t index = 0; index < N; index++) std::__swap_parts(__items[index], other.__items[index]);
    }
};
template <class T, class... Rest> array(T, Rest...) -> array<T, 1 + sizeof...(Rest)>;

template <class T, size_t N> __device__ constexpr void swap(array<T, N> &a, array<T, N> &b) { a.swap(b); }

#define COMPARISON(op) \
    template <class T, size_t N> __device__ constexpr bool operator op(const array<T, N> &a, const array<T, N> &b)
COMPARISON(==) {
    for (size_t index = 0; index < N; index++)
        if (!(a[index] == b[index])) return false;
    return true;
}
COMPARISON(<) {
    for (size_t index = 0; index < N; index++) {
        if (a[index] < b[index]) return true;
        if (b[index] < a[index]) return false;
    }
    return false;
}
COMPARISON(!=) { return !(a == b); }
COMPARISON(>) { return b < a; }
COMPARISON(<=) { return !(b < a); }
COMPARISON(>=) { return !(a < b); }

template <class T, size_t N> struct tuple_size<array<T, N>> : integral_constant<size_t, N> {};
template <size_t I, class T, size_t N> struct tuple_element<I, array<T, N>> {
    static_assert(I < N, "the index is past the end of the array");
    using type = T;
};

#define GET(CONST, REF)                                                                                             \
    template <size_t I, class T, size_t N> __device__ constexpr CONST T REF get(CONST array<T, N> REF a) noexcept { \
        static_assert(I < N, "the index is past the end of the array");                                             \
        return static_cast<CONST T REF>(a.__items[I]);                                                              \
    }
GET(, &) GET(const, &) GET(, &&) GET(const, &&)

// ---- Any container

#define BY_MEMBER(name, CONST) \
    template <class C> __device__ constexpr auto name(CONST C &c) -> decltype(c.name()) { return c.name(); }
BY_MEMBER(begin, ) BY_MEMBER(begin, const)
BY_MEMBER(end, ) BY_MEMBER(end, const)
BY_MEMBER(data, ) BY_MEMBER(data, const)
BY_MEMBER(size, const)
BY_MEMBER(empty, const)

template <class T, size_t N> __device__ constexpr T *begin(T (&items)[N]) noexcept { return items; }
template <class T, size_t N> __device__ constexpr T *end(T (&items)[N]) noexcept { return items + N; }
template <class T, size_t N> __device__ constexpr T *data(T (&items)[N]) noexcept { return items; }
template <class T, size_t N> __device__ constexpr size_t size(const T (&)[N]) noexcept { return N; }
template <class T, size_t N> __device__ constexpr bool empty(const T (&)[N]) noexcept { return false; }

template <class T> __device__ constexpr const T *data(initializer_list<T> list) noexcept { return list.begin(); }
template <class T> __device__ constexpr bool empty(initializer_list<T> list) noexcept { return list.size() == 0; }

template <class C> __device__ constexpr auto cbegin(const C &c) -> decltype(std::begin(c)) { return std::begin(c); }
template <class C> __device__ constexpr auto cend(const C &c) -> decltype(std::end(c)) { return std::end(c); }

}
