// Of <iterator>: steps and distances, for iterators that have random access, as pointers do.

namespace std {

template <class Iterator> __device__ constexpr ptrdiff_t distance(Iterator first, Iterator last) { return last - first; }
template <class Iterator, class Steps> __device__ constexpr void advance(Iterator &at, Steps steps) { at += steps; }
template <class Iterator> __device__ constexpr Iterator next(Iterator at, ptrdiff_t steps = 1) { return at + steps; }
template <class Iterator> __device__ constexpr Iterator prev(Iterator at, ptrdiff_t steps = 1) { return at - steps; }

}
