// Those of Thrust's iterators that hold just a pointer or a number, as they do on the host.

namespace thrust {

struct use_default {};

template <class T> struct device_ptr : cub::detail::Iterator<device_ptr<T>, T> {
    typedef T element_type;
    T *raw;
    __device__ explicit device_ptr(T *raw = nullptr) : raw(raw) {}
    template <class U> __device__ device_ptr(device_ptr<U> other) : raw(other.raw) {}
    __device__ T *get() const { return raw; }
    __device__ T *operator->() const { return raw; }
    __device__ T &operator*() const { return *raw; }
    __device__ void advance(ptrdiff_t steps) { raw += steps; }
    __device__ T *position() const { return raw; }
};

template <class T> __device__ device_ptr<T> device_pointer_cast(T *raw) { return device_ptr<T>(raw); }
template <class T> __device__ T *raw_pointer_cast(device_ptr<T> pointer) { return pointer.raw; }
template <class T> __device__ T *raw_pointer_cast(T *pointer) { return pointer; }

namespace detail {

// A `device_vector`'s iterator.
template <class Pointer> struct normal_iterator : cub::detail::Iterator<normal_iterator<Pointer>, typename Pointer::value_type> {
    Pointer at;
    __device__ Pointer base() const { return at; }
    __device__ decltype(auto) operator*() const { return *at; }
    __device__ void advance(ptrdiff_t steps) { at += steps; }
    __device__ Pointer position() const { return at; }
};

}

template <class T, class... Defaults> struct counting_iterator : cub::detail::Iterator<counting_iterator<T, Defaults...>, T> {
    T count;
    __device__ explicit counting_iterator(T first = T()) : count(first) {}
    __device__ T operator*() const { return count; }
    __device__ void advance(ptrdiff_t steps) { count += steps; }
    __device__ ptrdiff_t position() const { return count; }
};

template <class T> __device__ counting_iterator<T> make_counting_iterator(T first) { return counting_iterator<T>(first); }
template <class Iterator> __device__ ptrdiff_t distance(Iterator first, Iterator last) { return last - first; }

}
