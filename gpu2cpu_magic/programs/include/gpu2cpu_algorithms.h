// The sums, scans and sorts that Thrust's device system and CUB's device-wide algorithms share.
#pragma once
#pragma GCC system_header

#include <gpu2cpu_operations.h>
#include <gpu2cpu_submit.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <gpu2cpu_cub_keys.h>  // headers.py writes it, from the device library.

namespace gpu2cpu {

// ---- Sums. One running total of floats would lose far more digits than a GPU's tree does.

// Pairwise summation. `count` is at least 1.
template <class Total, class Source, class Op> Total reduce_some(Source source, ptrdiff_t count, Op &op) {
    if (count > (std::is_integral_v<Total> ? PTRDIFF_MAX : 64)) {
        Total left = reduce_some<Total>(source, count / 2, op);
        Total right = reduce_some<Total>(source + count / 2, count - count / 2, op);
        return op(left, right);
    }
    typedef typename std::iterator_traits<Source>::value_type Value;
    Total total = Value(*source);
    for (ptrdiff_t at = 1; at < count; at++) total = op(total, Value(source[at]));
    return total;
}

template <class Total, class Source, class Op>
Total reduce(Source source, ptrdiff_t count, Total initial, Op op) {
    return count > 0 ? Total(op(initial, reduce_some<Total>(source, count, op))) : initial;
}

// Whether an operator is `+`. Thrust and CUB add their own.
template <class Op> constexpr bool is_plus = false;
template <> inline constexpr bool is_plus<std::plus<>> = true;

// Scans 32-bit integers four at a time, by Hillis and Steele's method. Gives how many it has done.
template <bool is_inclusive, class Word>
ptrdiff_t sum_in_vectors(const Word *source, ptrdiff_t count, Word *target, Word &before) {
    ptrdiff_t at = 0;
#if defined __clang__ || __GNUC__ >= 12
    typedef uint32_t Four __attribute__((vector_size(16), aligned(4), may_alias));
    Four zero = {}, carried = zero + uint32_t(before);
    for (; at + 4 <= count; at += 4) {
        Four given = *(const Four *)(source + at), sums = given;
        sums += __builtin_shufflevector(sums, zero, 4, 0, 1, 2);
        sums += __builtin_shufflevector(sums, zero, 4, 4, 0, 1);
        *(Four *)(target + at) = carried + (is_inclusive ? sums : sums - given);
        carried += __builtin_shufflevector(sums, sums, 3, 3, 3, 3);
    }
    before = carried[0];
#endif
    return at;
}

// Scans a tile at a time, each after the total of the earlier ones. The target may be the source.
template <bool is_inclusive, class Total, class Source, class Target, class Op>
void scan(Source source, ptrdiff_t count, Target target, Total before, Op op) {
    constexpr ptrdiff_t tile = 2048;
    typedef typename std::iterator_traits<Source>::value_type Value;
    ptrdiff_t start = 0;
    if constexpr (is_plus<Op> && std::is_integral_v<Total> && sizeof(Total) == 4 &&
                  std::is_convertible_v<Source, const Total *> && std::is_same_v<Target, Total *>)
        start = sum_in_vectors<is_inclusive, Total>(source, count, target, before);
    for (; start < count; start += tile) {
        Total within = Value(source[start]), running = op(before, within);
        target[start] = is_inclusive ? running : before;
        for (ptrdiff_t at = start + 1, end = std::min(count, start + tile); at < end; at++) {
            Value value = source[at];
            if constexpr (!is_inclusive) target[at] = running;
            if constexpr (std::is_floating_point_v<Total>) running = op(before, within = op(within, value));
            else running = op(running, value);
            if constexpr (is_inclusive) target[at] = running;
        }
        before = running;
    }
}

template <class Total, class Source, class Target, class Op>
void scan_from_first(Source source, ptrdiff_t count, Target target, Op op) {
    if (count <= 0) return;
    Total first = typename std::iterator_traits<Source>::value_type(*source);
    *target = first;
    scan<true>(source + 1, count - 1, target + 1, first, op);
}

// ---- Sorting numbers, in the order of a GPU's radix sort

template <class Key> constexpr bool is_sortable_number = std::is_arithmetic_v<Key> && sizeof(Key) <= 8;

template <class Number> bool sort_ascending(Number *numbers, size_t count) {
    constexpr size_t worth_a_call = 128;
    char kind = std::is_floating_point_v<Number> ? 'f' : std::is_signed_v<Number> ? 'i' : 'u';
    if (count >= worth_a_call) return sort_with_numpy(numbers, count, kind, sizeof(Number));
    if (kind != 'f') std::sort(numbers, numbers + count);
    return kind != 'f';
}

inline int bit_width(uint64_t number) { return number ? 64 - __builtin_clzll(number) : 0; }

// The places of the keys in a stable sort by some of their bits. It sorts words that have a key's leading
// bits before its place, and then mends the order of those whose leading bits were the same.
template <class Key>
std::vector<uint64_t> sorted_places(const Key *keys, size_t count, bool is_descending, int first_bit,
                                    int end_bit) {
    uint64_t mask = end_bit > first_bit ? UINT64_MAX >> (64 - end_bit + first_bit) : 0;
    uint64_t flip = is_descending ? mask : 0, lowest = UINT64_MAX, highest = 0;
    auto bits_at = [&](size_t at) -> uint64_t {
        return (cub::detail::ordered_bits(keys[at]) >> first_bit & mask) ^ flip;
    };
    std::vector<uint64_t> words(count);
    for (size_t at = 0; at < count; at++) {
        words[at] = bits_at(at);
        lowest = std::min(lowest, words[at]);
        highest = std::max(highest, words[at]);
    }
    int place_bits = bit_width(count), dropped = std::max(0, bit_width(highest - lowest) + place_bits - 64);
    for (size_t at = 0; at < count; at++) words[at] = (words[at] - lowest) >> dropped << place_bits | at;
    sort_ascending(words.data(), count);

    for (auto first = words.begin(), last = first; first != words.end(); first = last) {
        uint64_t leading = *first >> place_bits;
        for (; last != words.end() && *last >> place_bits == leading; ++last) *last -= leading << place_bits;
        auto precedes = [&](uint64_t a, uint64_t b) { return bits_at(a) < bits_at(b); };
        if (dropped && !std::is_sorted(first, last, precedes)) std::stable_sort(first, last, precedes);
    }
    return words;
}

template <class Iterator> void gather_in_place(Iterator values, const std::vector<uint64_t> &places) {
    std::vector<typename std::iterator_traits<Iterator>::value_type> before(values, values + places.size());
    for (size_t at = 0; at < places.size(); at++) values[at] = before[places[at]];
}

// Keys that are equal mostly have the same bits, and then any sort is stable.
template <class Key> void sort_keys(Key *keys, size_t count, bool is_descending) {
    if constexpr (is_sortable_number<Key>) {
        if (sort_ascending(keys, count)) {
            if (is_descending) std::reverse(keys, keys + count);
            return;
        }
    }
    gather_in_place(keys, sorted_places(keys, count, is_descending, 0, 8 * sizeof(Key)));
}

}
