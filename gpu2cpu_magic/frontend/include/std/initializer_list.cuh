// <initializer_list>. The compiler fills the two members from a braced list, so their order is fixed.

namespace std {

template <class T> class initializer_list {
    const T *__first;
    size_t __count;

public:
    using value_type = T;
    using reference = const T &;
    using const_reference = const T &;
    using size_type = size_t;
    using iterator = const T *;
    using const_iterator = const T *;

    __device__ constexpr initializer_list() noexcept : __first(nullptr), __count(0) {}
    __device__ constexpr size_t size() const noexcept { return __count; }
    __device__ constexpr const T *begin() const noexcept { return __first; }
    __device__ constexpr const T *end() const noexcept { return __first + __count; }
};

}
