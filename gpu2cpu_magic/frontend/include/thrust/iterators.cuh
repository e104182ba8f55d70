// Thrust's iterators. Their members are in the order that they have on the host.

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

template <class It> struct ValueFor {
    typedef typename It::value_type Type;
};
template <class T> struct ValueFor<T *> {
    typedef std::remove_cv_t<T> Type;
};
template <class It> using ValueOf = typename ValueFor<It>::Type;

// A `device_vector`'s iterator.
template <class Pointer>
struct normal_iterator : cub::detail::Iterator<normal_iterator<Pointer>, typename Pointer::value_type> {
    Pointer at;
    __device__ Pointer base() const { return at; }
    __device__ decltype(auto) operator*() const { return *at; }
    __device__ void advance(ptrdiff_t steps) { at += steps; }
    __device__ Pointer position() const { return at; }
};

}

template <class T, class... Defaults>
struct counting_iterator : cub::detail::Iterator<counting_iterator<T, Defaults...>, T> {
    T count;
    __device__ explicit counting_iterator(T first = T()) : count(first) {}
    __device__ T operator*() const { return count; }
    __device__ void advance(ptrdiff_t steps) { count += steps; }
    __device__ ptrdiff_t position() const { return count; }
};

template <class T, class... Defaults>
struct constant_iterator : cub::detail::Iterator<constant_iterator<T, Defaults...>, T> {
    ptrdiff_t offset;
    T value;
    __device__ constant_iterator(T value, ptrdiff_t offset = 0) : offset(offset), value(value) {}
    __device__ T operator*() const { return value; }
    __device__ void advance(ptrdiff_t steps) { offset += steps; }
    __device__ ptrdiff_t position() const { return offset; }
};

template <class Op, class Source, class... Defaults>
struct transform_iterator
    : cub::detail::Iterator<transform_iterator<Op, Source, Defaults...>,
                            std::decay_t<std::invoke_result_t<Op &, detail::ValueOf<Source>>>> {
    Source source;
    mutable Op op;
    __device__ transform_iterator(Source source, Op op) : source(source), op(op) {}
    __device__ auto operator*() const { return op(*source); }
    __device__ void advance(ptrdiff_t steps) { source += steps; }
    __device__ Source position() const { return source; }
};

template <class Elements, class Indices>
struct permutation_iterator
    : cub::detail::Iterator<permutation_iterator<Elements, Indices>, detail::ValueOf<Elements>> {
    Indices index;
    Elements elements;
    __device__ permutation_iterator(Elements elements, Indices index) : index(index), elements(elements) {}
    __device__ decltype(auto) operator*() const { return elements[*index]; }
    __device__ void advance(ptrdiff_t steps) { index += steps; }
    __device__ Indices position() const { return index; }
};

template <class Tuple> struct zip_iterator;
template <class... Parts>
struct zip_iterator<tuple<Parts...>>
    : cub::detail::Iterator<zip_iterator<tuple<Parts...>>, tuple<detail::ValueOf<Parts>...>> {
    tuple<Parts...> parts;
    __device__ zip_iterator(tuple<Parts...> parts) : parts(parts) {}
    __device__ auto operator*() const {
        return std::apply([](Parts... part) { return tuple<decltype(*part)...>(*part...); }, parts.tied());
    }
    __device__ void advance(ptrdiff_t steps) {
        parts = std::apply([=](Parts... part) { return tuple<Parts...>(part + steps...); }, parts.tied());
    }
    __device__ auto position() const { return std::get<0>(parts); }
};

template <class... Parts> __device__ auto make_zip_iterator(tuple<Parts...> parts) {
    return zip_iterator<tuple<Parts...>>(parts);
}
template <class... Parts> __device__ auto make_zip_iterator(Parts... parts) {
    return zip_iterator<tuple<Parts...>>({parts...});
}
template <class Source, class Op> __device__ auto make_transform_iterator(Source source, Op op) {
    return transform_iterator<Op, Source>(source, op);
}
template <class Elements, class Indices>
__device__ auto make_permutation_iterator(Elements elements, Indices indices) {
    return permutation_iterator<Elements, Indices>(elements, indices);
}
template <class T> __device__ auto make_constant_iterator(T value) { return constant_iterator<T>(value); }
template <class T> __device__ counting_iterator<T> make_counting_iterator(T first) {
    return counting_iterator<T>(first);
}
template <class Iterator> __device__ ptrdiff_t distance(Iterator first, Iterator last) {
    return last - first;
}

}
