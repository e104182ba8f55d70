// The algorithms of our device system for Thrust. `build/thrust.py` explains how it is plugged in.
//
// Thrust finds them by argument-dependent lookup. Each asks the runtime for device memory, and then calls
// Thrust's own sequential algorithm of the same name. Outside those calls, an element of device memory is
// reached by a copy.
#pragma once
#pragma GCC system_header

#include <gpu2cpu_thrust_memory.h>
#include <thrust/iterator/detail/normal_iterator.h>
#include <thrust/device_ptr.h>
#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/pair.h>
#include <thrust/system/system_error.h>
#include <thrust/tuple.h>

#include <optional>

// `cuda::std` is the host's `std`, and CCCL 3 has programs use its `get` for Thrust's tuples.
namespace std {
using ::gpu2cpu_cccl::std::get;
}

namespace gpu2cpu {
template <> inline constexpr bool is_plus<thrust::plus<>> = true;
}

// ---- Errors

namespace thrust::system {

inline const error_category &cuda_category() {
    static const struct : error_category {
        const char *name() const override { return "cuda"; }
        ::std::string message(int code) const override {
            return ::std::string(cudaGetErrorName(cudaError_t(code))) + ": " +
                   cudaGetErrorString(cudaError_t(code));
        }
    } category;
    return category;
}

}

namespace thrust {
using system::cuda_category;
using system::system_error;
}

namespace gpu2cpu::in_thrust {

inline void throw_if_failed(cudaError_t error, const char *what) {
    if (error) throw thrust::system_error(error, thrust::cuda_category(), what);
}

// ---- Contiguous iterators become plain pointers, with which Thrust's loops are quicker to compile and to
// run

template <class Any> struct Unwrapped {
    template <class Given> static Given &of(Given &given) { return given; }
    template <class Raw> static Any back(const Raw &raw) { return raw; }
};
template <class Element> struct Unwrapped<thrust::device_ptr<Element>> {
    static Element *of(thrust::device_ptr<Element> pointer) { return pointer.get(); }
    static thrust::device_ptr<Element> back(Element *raw) { return thrust::device_ptr<Element>(raw); }
};
template <class Pointer> struct Unwrapped<thrust::detail::normal_iterator<Pointer>> {
    typedef thrust::detail::normal_iterator<Pointer> Iterator;
    static auto of(Iterator iterator) { return thrust::raw_pointer_cast(iterator.base()); }
    template <class Element> static Iterator back(Element *raw) { return Iterator(Pointer(raw)); }
};
template <class First, class Second> struct Unwrapped<thrust::pair<First, Second>> {
    template <class Given> static Given &of(Given &given) { return given; }
    template <class Raw> static thrust::pair<First, Second> back(const Raw &raw) {
        return {Unwrapped<First>::back(raw.first), Unwrapped<Second>::back(raw.second)};
    }
};

template <class Any> decltype(auto) unwrap(Any &any) { return Unwrapped<std::remove_const_t<Any>>::of(any); }

// The range that an algorithm's first two arguments give, as two pointers or as one and a count.
template <class First, class Second, class... Rest>
Operand first_range(Use use, const First &first, const Second &second, const Rest &...) {
    if constexpr (std::is_integral_v<Second>) return operand(first, second, use);
    else if constexpr (std::is_pointer_v<First> && std::is_same_v<First, Second>)
        return operand(first, second - first, use);
    else return {};
}

// ---- The policy under which an algorithm runs. It is Thrust's sequential one, with better sums and sorts.

struct Inside : thrust::system::detail::sequential::execution_policy<Inside> {
    Inside() = default;
    template <class Other> Inside(const thrust::execution_policy<Other> &) {}
};

template <class Source, class Total, class Op>
Total reduce(Inside &, Source first, Source last, Total initial, Op op) {
    return gpu2cpu::reduce(first, last - first, initial, op);
}

template <class Source, class Target, class Op>
Target inclusive_scan(Inside &, Source first, Source last, Target target, Op op) {
    scan_from_first<typename std::iterator_traits<Source>::value_type>(first, last - first, target, op);
    return target + (last - first);
}

template <class Source, class Target, class Total, class Op>
Target exclusive_scan(Inside &, Source first, Source last, Target target, Total initial, Op op) {
    scan<false>(first, last - first, target, initial, op);
    return target + (last - first);
}

template <class Op, class Key, template <class> class... Orders>
constexpr bool is_one_of = ((std::is_same_v<Op, Orders<Key>> || std::is_same_v<Op, Orders<void>>) || ...);
template <class Op, class Key>
constexpr bool is_less = is_one_of<Op, Key, thrust::less, gpu2cpu_cccl::std::less, std::less>;
template <class Op, class Key>
constexpr bool is_greater = is_one_of<Op, Key, thrust::greater, gpu2cpu_cccl::std::greater, std::greater>;
template <class Op, class Key>
using IfByValue = std::enable_if_t<is_sortable_number<Key> && (is_less<Op, Key> || is_greater<Op, Key>)>;

template <class Key, class Op> IfByValue<Op, Key> stable_sort(Inside &, Key *first, Key *last, Op) {
    sort_keys(first, last - first, is_greater<Op, Key>);
}

template <class Key, class Values, class Op>
IfByValue<Op, Key> stable_sort_by_key(Inside &, Key *first, Key *last, Values values, Op) {
    auto places = sorted_places(first, last - first, is_greater<Op, Key>, 0, 8 * sizeof(Key));
    gather_in_place(first, places);
    gather_in_place(values, places);
}

// ---- Calls

using thrust::system::cpu_device::Queue;

template <class Lambda>
void run_in(Queue queue, bool has_result, const char *name, Operand range, const Lambda &work) {
    if (is_in_algorithm) return work();  // A functor has called Thrust.
    Return when = queue.is_waited_for || has_result ? Return::WHEN_FINISHED : Return::WITH_RESULT;
    throw_if_failed(on_device(queue.stream, when, {range}, work), name);
}

template <class Result, class Call, class... Raw>
Result run_unwrapped(Queue queue, const char *name, Operand range, Call call, Raw &&...raw) {
    if constexpr (std::is_void_v<Result>) {
        run_in(queue, false, name, range, [&] { call(raw...); });
    } else {
        std::optional<Result> result;
        run_in(queue, std::is_arithmetic_v<Result>, name, range,
               [&] { result.emplace(Unwrapped<Result>::back(call(raw...))); });
        return *result;
    }
}

inline void copy_bytes(Queue queue, void *to, const void *from, size_t bytes) {
    if (is_in_algorithm) return (void)(bytes && memmove(to, from, bytes));
    cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue.stream);
    if (!error && queue.is_waited_for) error = cudaStreamSynchronize(queue.stream);
    throw_if_failed(error, "copy");
}

template <class Element> std::remove_cv_t<Element> fetch(Element *element) {
    alignas(Element) char bytes[sizeof(Element)];
    copy_bytes({}, bytes, (const void *)element, sizeof bytes);
    return *reinterpret_cast<Element *>(bytes);
}

template <class Element> void put(Element *element, const Element &value) {
    copy_bytes({}, (void *)element, (const void *)std::addressof(value), sizeof value);
}

}

namespace thrust::system::cpu_device {

namespace ours = ::gpu2cpu::in_thrust;

// ---- Memory and its elements

template <class Policy> void *malloc(execution_policy<Policy> &, size_t bytes) {
    return allocate_memory<OnDevice>(bytes);
}
template <class Policy, class Pointer> void free(execution_policy<Policy> &, Pointer memory) {
    OnDevice::release((void *)thrust::raw_pointer_cast(memory));
}

template <class Policy, class Pointer> auto get_value(execution_policy<Policy> &, Pointer pointer) {
    return ::gpu2cpu::is_in_algorithm ? *thrust::raw_pointer_cast(pointer)
                                      : ours::fetch(thrust::raw_pointer_cast(pointer));
}

template <class Policy, class To, class From>
void assign_value(execution_policy<Policy> &, To to, From from) {
    auto *target = thrust::raw_pointer_cast(to);
    auto *source = thrust::raw_pointer_cast(from);
    if (::gpu2cpu::is_in_algorithm) *target = *source;
    else if constexpr (::std::is_pointer_v<From>)
        ours::put<::std::decay_t<decltype(*target)>>(target, *source);
    else ours::put<::std::decay_t<decltype(*target)>>(target, ours::fetch(source));
}

template <class Policy, class First, class Second>
void iter_swap(execution_policy<Policy> &policy, First a, Second b) {
    auto held = get_value(policy, a);
    assign_value(policy, a, b);
    assign_value(policy, b, &held);
}

// ---- Copies, either side of which may be the host's

template <class Policy, class Source, class Target>
Target copy(execution_policy<Policy> &policy, Source first, Source last, Target target) {
    typedef typename ::std::iterator_traits<Source>::value_type Value;
    constexpr bool is_contiguous =
        is_contiguous_iterator<Source>::value && is_contiguous_iterator<Target>::value;
    if constexpr (is_contiguous &&
                  ::std::is_same_v<Value, typename ::std::iterator_traits<Target>::value_type> &&
                  ::std::is_trivially_copyable_v<Value>) {
        if (first != last)
            ours::copy_bytes(queue_of(policy), thrust::raw_pointer_cast(&*target),
                             thrust::raw_pointer_cast(&*first), (last - first) * sizeof(Value));
        return target + (last - first);
    } else {
        auto from = ours::unwrap(first);
        auto to = ours::unwrap(target);
        ours::run_in(queue_of(policy), true, "copy", {}, [&] {
            for (auto end = ours::unwrap(last); from != end; ++from, ++to) *to = Value(*from);
        });
        return ours::Unwrapped<Target>::back(to);
    }
}

template <class Policy, class Source, class Size, class Target>
Target copy_n(execution_policy<Policy> &policy, Source first, Size count, Target target) {
    return cpu_device::copy(policy, first, ::std::next(first, count), target);
}

// ---- The rest. `use` is what each does with its first range.

#define GPU2CPU_ALGORITHM(name, use)                                                                        \
    template <class Policy, class... Arguments>                                                             \
    auto name(execution_policy<Policy> &policy, Arguments &&...arguments) {                                 \
        static const ours::Inside inside;                                                                   \
        auto call = [](auto &...raw) { return name(inside, raw...); };                                      \
        ::gpu2cpu::Operand range = ours::first_range(::gpu2cpu::Use::use, ours::unwrap(arguments)...);      \
        return ours::run_unwrapped<decltype(name(inside, arguments...))>(queue_of(policy), #name, range,    \
                                                                         call, ours::unwrap(arguments)...); \
    }

GPU2CPU_ALGORITHM(adjacent_difference, READ)
GPU2CPU_ALGORITHM(all_of, READ)
GPU2CPU_ALGORITHM(any_of, READ)
GPU2CPU_ALGORITHM(binary_search, READ)
GPU2CPU_ALGORITHM(copy_if, UNKNOWN)
GPU2CPU_ALGORITHM(count, READ)
GPU2CPU_ALGORITHM(count_if, READ)
GPU2CPU_ALGORITHM(equal, READ)
GPU2CPU_ALGORITHM(equal_range, READ)
GPU2CPU_ALGORITHM(exclusive_scan, UNKNOWN)
GPU2CPU_ALGORITHM(exclusive_scan_by_key, READ)
GPU2CPU_ALGORITHM(fill, WRITTEN)
GPU2CPU_ALGORITHM(fill_n, WRITTEN)
GPU2CPU_ALGORITHM(find, UNKNOWN)
GPU2CPU_ALGORITHM(find_if, UNKNOWN)
GPU2CPU_ALGORITHM(find_if_not, UNKNOWN)
GPU2CPU_ALGORITHM(for_each, UNKNOWN)
GPU2CPU_ALGORITHM(for_each_n, UNKNOWN)
GPU2CPU_ALGORITHM(gather, READ)
GPU2CPU_ALGORITHM(gather_if, UNKNOWN)
GPU2CPU_ALGORITHM(generate, WRITTEN)
GPU2CPU_ALGORITHM(generate_n, WRITTEN)
GPU2CPU_ALGORITHM(inclusive_scan, READ)
GPU2CPU_ALGORITHM(inclusive_scan_by_key, READ)
GPU2CPU_ALGORITHM(inner_product, READ)
GPU2CPU_ALGORITHM(is_partitioned, READ)
GPU2CPU_ALGORITHM(is_sorted, READ)
GPU2CPU_ALGORITHM(is_sorted_until, READ)
GPU2CPU_ALGORITHM(lower_bound, READ)
GPU2CPU_ALGORITHM(max_element, READ)
GPU2CPU_ALGORITHM(merge, READ)
GPU2CPU_ALGORITHM(merge_by_key, READ)
GPU2CPU_ALGORITHM(min_element, READ)
GPU2CPU_ALGORITHM(minmax_element, READ)
GPU2CPU_ALGORITHM(mismatch, READ)
GPU2CPU_ALGORITHM(none_of, READ)
GPU2CPU_ALGORITHM(partition, READ)
GPU2CPU_ALGORITHM(partition_copy, READ)
GPU2CPU_ALGORITHM(partition_point, READ)
GPU2CPU_ALGORITHM(reduce, READ)
GPU2CPU_ALGORITHM(reduce_by_key, READ)
GPU2CPU_ALGORITHM(remove, READ)
GPU2CPU_ALGORITHM(remove_copy, READ)
GPU2CPU_ALGORITHM(remove_copy_if, UNKNOWN)
GPU2CPU_ALGORITHM(remove_if, UNKNOWN)
GPU2CPU_ALGORITHM(replace, READ)
GPU2CPU_ALGORITHM(replace_copy, READ)
GPU2CPU_ALGORITHM(replace_copy_if, UNKNOWN)
GPU2CPU_ALGORITHM(replace_if, UNKNOWN)
GPU2CPU_ALGORITHM(reverse, READ)
GPU2CPU_ALGORITHM(reverse_copy, READ)
GPU2CPU_ALGORITHM(scatter, READ)
GPU2CPU_ALGORITHM(scatter_if, UNKNOWN)
GPU2CPU_ALGORITHM(sequence, WRITTEN)
GPU2CPU_ALGORITHM(set_difference, READ)
GPU2CPU_ALGORITHM(set_difference_by_key, READ)
GPU2CPU_ALGORITHM(set_intersection, READ)
GPU2CPU_ALGORITHM(set_intersection_by_key, READ)
GPU2CPU_ALGORITHM(set_symmetric_difference, READ)
GPU2CPU_ALGORITHM(set_symmetric_difference_by_key, READ)
GPU2CPU_ALGORITHM(set_union, READ)
GPU2CPU_ALGORITHM(set_union_by_key, READ)
GPU2CPU_ALGORITHM(shuffle, READ)
GPU2CPU_ALGORITHM(shuffle_copy, READ)
GPU2CPU_ALGORITHM(sort, READ)
GPU2CPU_ALGORITHM(sort_by_key, READ)
GPU2CPU_ALGORITHM(stable_partition, READ)
GPU2CPU_ALGORITHM(stable_partition_copy, READ)
GPU2CPU_ALGORITHM(stable_sort, READ)
GPU2CPU_ALGORITHM(stable_sort_by_key, READ)
GPU2CPU_ALGORITHM(swap_ranges, UNKNOWN)
GPU2CPU_ALGORITHM(tabulate, WRITTEN)
GPU2CPU_ALGORITHM(transform, UNKNOWN)
GPU2CPU_ALGORITHM(transform_exclusive_scan, UNKNOWN)
GPU2CPU_ALGORITHM(transform_if, UNKNOWN)
GPU2CPU_ALGORITHM(transform_inclusive_scan, READ)
GPU2CPU_ALGORITHM(transform_reduce, READ)
GPU2CPU_ALGORITHM(uninitialized_fill, WRITTEN)
GPU2CPU_ALGORITHM(uninitialized_fill_n, WRITTEN)
GPU2CPU_ALGORITHM(unique, READ)
GPU2CPU_ALGORITHM(unique_by_key, READ)
GPU2CPU_ALGORITHM(unique_by_key_copy, READ)
GPU2CPU_ALGORITHM(unique_copy, READ)
GPU2CPU_ALGORITHM(unique_count, READ)
GPU2CPU_ALGORITHM(upper_bound, READ)

}

// ---- The names under which programs know the device's system

#pragma push_macro("cuda")
#undef cuda
namespace thrust {
namespace system::cpu_device {
inline constexpr detail::par_t par, par_nosync(false);
}
namespace system {
namespace cuda = cpu_device;
}
namespace cuda = system::cpu_device;
namespace cuda_cub = system::cpu_device;
}
#pragma pop_macro("cuda")
