// Thrust's algorithms, as one thread runs them. In a kernel, `thrust::device` means the same as
// `thrust::seq`.

namespace thrust {

namespace detail {

struct seq_t {};

// It goes through a copy of the value, as an iterator may give a tuple of references.
template <class It> __device__ void swap_at(It items, ptrdiff_t a, ptrdiff_t b) {
    ValueOf<It> held = items[a];
    items[a] = items[b];
    items[b] = held;
}

// `exchange(i, j)` swaps two items.
template <class It, class Less, class Exchange>
__device__ void insertion_sort(It keys, int count, Less is_less, Exchange exchange) {
    for (int next = 1; next < count; next++)
        for (int at = next; at > 0 && is_less(keys[at], keys[at - 1]); at--) exchange(at, at - 1);
}

template <class It, class Less> __device__ void sift_down(It heap, int at, int count, Less is_less) {
    for (int child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && is_less(heap[child], heap[child + 1])) child++;
        if (!is_less(heap[at], heap[child])) break;
        detail::swap_at(heap, at, child);
    }
}

}

__device__ constexpr detail::seq_t seq = {};
__device__ constexpr detail::seq_t device = {};

#define RANGE detail::seq_t policy, It first, It last
#define EACH for (; first != last; ++first)

// ---- Item by item

template <class It, class Op> __device__ It for_each(RANGE, Op op) {
    EACH op(*first);
    return last;
}
template <class It, class Out, class Op> __device__ Out transform(RANGE, Out out, Op op) {
    EACH *out++ = op(*first);
    return out;
}
template <class It, class Other, class Out, class Op>
__device__ Out transform(RANGE, Other other, Out out, Op op) {
    EACH *out++ = op(*first, *other++);
    return out;
}
template <class It, class T> __device__ void fill(RANGE, const T &value) {
    EACH *first = value;
}
template <class It, class T = detail::ValueOf<It>> __device__ void sequence(RANGE, T start = 0, T step = 1) {
    for (ptrdiff_t at = 0; at < last - first; at++) first[at] = start + step * at;
}
template <class It> __device__ void reverse(RANGE) {
    for (ptrdiff_t low = 0, high = last - first - 1; low < high; low++, high--)
        detail::swap_at(first, low, high);
}

// ---- Selections

template <class It, class Out, class Test> __device__ Out copy_if(RANGE, Out out, Test test) {
    EACH
        if (test(*first)) *out++ = *first;
    return out;
}
template <class It, class Out> __device__ Out copy(RANGE, Out out) {
    EACH *out++ = *first;
    return out;
}
template <class It, class Test> __device__ It remove_if(RANGE, Test test) {
    return thrust::copy_if(policy, first, last, first, [&](const auto &item) { return !test(item); });
}
template <class It, class T> __device__ It remove(RANGE, T value) {
    return thrust::remove_if(policy, first, last, [&](const auto &item) { return item == value; });
}
template <class It, class Equal = std::equal_to<>> __device__ It unique(RANGE, Equal is_equal = {}) {
    It start = first, out = first;
    EACH
        if (out == start || !is_equal(*(out - 1), *first)) *out++ = *first;
    return out;
}

// ---- Reductions and scans

template <class It, class Transform, class T, class Op>
__device__ T transform_reduce(RANGE, Transform transform, T total, Op op) {
    EACH total = op(total, transform(*first));
    return total;
}
template <class It, class T = detail::ValueOf<It>, class Op = std::plus<>>
__device__ T reduce(RANGE, T total = T(), Op op = {}) {
    EACH total = op(total, *first);
    return total;
}
template <class It, class Other, class T> __device__ T inner_product(RANGE, Other other, T total) {
    EACH total = total + *first * *other++;
    return total;
}
template <class It, class Test> __device__ ptrdiff_t count_if(RANGE, Test test) {
    return thrust::transform_reduce(
        policy, first, last, [&](const auto &item) { return bool(test(item)); }, ptrdiff_t(), std::plus<>());
}
template <class It, class T> __device__ ptrdiff_t count(RANGE, const T &value) {
    return thrust::count_if(policy, first, last, [&](const auto &item) { return item == value; });
}
template <class It, class Out, class T = detail::ValueOf<It>, class Op = std::plus<>>
__device__ Out exclusive_scan(RANGE, Out out, T total = T(), Op op = {}) {
    EACH *out++ = std::exchange(total, op(total, *first));
    return out;
}
template <class It, class Out, class Op = std::plus<>>
__device__ Out inclusive_scan(RANGE, Out out, Op op = {}) {
    if (first == last) return out;
    detail::ValueOf<It> total = *first++;
    *out++ = total;
    EACH *out++ = total = op(total, *first);
    return out;
}

// ---- Searches

template <class It, class Test> __device__ It find_if(RANGE, Test test) {
    EACH
        if (test(*first)) break;
    return first;
}
template <class It, class T> __device__ It find(RANGE, const T &value) {
    return thrust::find_if(policy, first, last, [&](const auto &item) { return item == value; });
}
template <class It, class Other> __device__ bool equal(RANGE, Other other) {
    return thrust::find_if(policy, first, last, [&](const auto &item) { return !(item == *other++); }) ==
           last;
}
template <class It, class Less = std::less<>> __device__ It min_element(RANGE, Less is_less = {}) {
    It best = first;
    EACH
        if (is_less(*first, *best)) best = first;
    return best;
}
template <class It, class Less = std::less<>> __device__ It max_element(RANGE, Less is_less = {}) {
    return thrust::min_element(policy, first, last,
                               [&](const auto &a, const auto &b) { return is_less(b, a); });
}

template <class It, class Test> __device__ It partition_point(RANGE, Test test) {
    ptrdiff_t low = 0;
    for (ptrdiff_t high = last - first; low < high;) {
        ptrdiff_t middle = (low + high) / 2;
        if (test(first[middle])) low = middle + 1;
        else high = middle;
    }
    return first + low;
}
template <class It, class T, class Less = std::less<>>
__device__ It lower_bound(RANGE, const T &value, Less is_less = {}) {
    return thrust::partition_point(policy, first, last,
                                   [&](const auto &item) { return is_less(item, value); });
}
template <class It, class T, class Less = std::less<>>
__device__ It upper_bound(RANGE, const T &value, Less is_less = {}) {
    return thrust::partition_point(policy, first, last,
                                   [&](const auto &item) { return !is_less(value, item); });
}
template <class It, class T, class Less = std::less<>>
__device__ bool binary_search(RANGE, const T &value, Less is_less = {}) {
    It found = thrust::lower_bound(policy, first, last, value, is_less);
    return found != last && !is_less(value, *found);
}

// ---- Sorts. A thread's arrays are mostly short, so these use no extra memory.

template <class It, class Less = std::less<>> __device__ void stable_sort(RANGE, Less is_less = {}) {
    detail::insertion_sort(first, last - first, is_less, [&](int a, int b) { detail::swap_at(first, a, b); });
}
template <class It, class Values, class Less = std::less<>>
__device__ void stable_sort_by_key(RANGE, Values values, Less is_less = {}) {
    detail::insertion_sort(first, last - first, is_less, [&](int a, int b) {
        detail::swap_at(first, a, b);
        detail::swap_at(values, a, b);
    });
}
template <class It, class Values, class Less = std::less<>>
__device__ void sort_by_key(RANGE, Values values, Less is_less = {}) {
    thrust::stable_sort_by_key(policy, first, last, values, is_less);
}

// A heap sort.
template <class It, class Less = std::less<>> __device__ void sort(RANGE, Less is_less = {}) {
    int count = last - first;
    for (int at = count / 2 - 1; at >= 0; at--) detail::sift_down(first, at, count, is_less);
    while (--count > 0) {
        detail::swap_at(first, 0, count);
        detail::sift_down(first, 0, count, is_less);
    }
}

// Fisher and Yates's shuffle. Its order is not that of Thrust on a GPU.
template <class It, class Engine> __device__ void shuffle(RANGE, Engine &&engine) {
    for (int at = last - first - 1; at > 0; at--)
        detail::swap_at(first, at, uniform_int_distribution<int>(0, at)(engine));
}

}
