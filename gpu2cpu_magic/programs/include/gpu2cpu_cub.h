// CUB's device-wide algorithms, for host code. Each is a plain loop, which `host/algorithms.cpp` runs.
#pragma once
#pragma GCC system_header

#include <gpu2cpu_algorithms.h>
#include <cuda/functional>

// The host sees the collectives too, but never calls them. So it needs only the names of what they use.
namespace cub {
extern const uint3 threadIdx;
unsigned __lane(), __ir_thread_rank(), __ballot_sync(unsigned, int), __ffs(int);
void __syncthreads(), __syncwarp(unsigned), gpu2cpu_assume(bool);
template <class Word> Word __shfl_sync(unsigned, Word, int, int);
template <class Word> Word __shfl_up_sync(unsigned, Word, int, int);
template <class Word> Word __shfl_down_sync(unsigned, Word, int, int);
using std::min;
}
#pragma push_macro("__shared__")
#undef __shared__
#define __shared__ static
#define __builtin_assume gpu2cpu_assume
#include <gpu2cpu_cub_device_code.h>  // headers.py writes it, from the device library.
#undef __builtin_assume
#pragma pop_macro("__shared__")

#include <array>
#include <iostream>  // Programs count on CUB's headers to bring it in.
#include <tuple>

template <> inline constexpr bool gpu2cpu::is_plus<cub::Sum> = true;

// The two parameters with which each function starts, and the two with which it ends.
#define GPU2CPU_SCRATCH void *scratch, size_t &scratch_bytes
#define GPU2CPU_STREAM cudaStream_t stream = 0, bool = false
#define GPU2CPU_CALL \
    detail::Call { scratch, scratch_bytes, stream }

namespace cub {

namespace detail {

using gpu2cpu::Operand;
using gpu2cpu::Use;
typedef long long Count;

template <class Iterator> using Item = typename std::iterator_traits<Iterator>::value_type;

// The type of a result is that of its output, if that has one.
template <class Target, class Source>
using ResultFor = std::conditional_t<std::is_arithmetic_v<Item<Target>>, Item<Target>, Item<Source>>;

template <class Iterator> Operand reads(Iterator first, Count count) {
    return gpu2cpu::operand(first, count, Use::READ);
}
template <class Iterator> Operand writes(Iterator first, Count count = 1) {
    return gpu2cpu::operand(first, count, Use::WRITTEN);
}
template <class Iterator> Operand uses(Iterator first, Count count) {
    return gpu2cpu::operand(first, count, Use::UNKNOWN);
}

// One of Thrust's iterators gives a proxy, where a functor may want a reference.
template <class Data> auto element(Data data, Count at, int) -> decltype(*(&data[at]).get()) {
    return *(&data[at]).get();
}
template <class Data> decltype(auto) element(Data data, Count at, long) { return data[at]; }

// A call with no scratch memory only asks how much it needs. We need none, but `cudaMalloc` of none gives
// null.
struct Call {
    void *scratch;
    size_t &scratch_bytes;
    cudaStream_t stream;

    template <class Lambda> cudaError_t run(std::initializer_list<Operand> operands, const Lambda &work) {
        constexpr size_t asked = 256;
        if (!scratch) return scratch_bytes = asked, cudaSuccess;
        if (scratch_bytes < asked) return cudaErrorInvalidValue;
        return gpu2cpu::on_device(stream, gpu2cpu::Return::AT_ONCE, operands, work);
    }
};

// Segments from two arrays of offsets, or else the whole of an array.
template <class Starts, class Ends> struct Segments {
    Count count;
    Starts starts;
    Ends ends;
    template <class Visit> void each(Visit visit) const {
        for (Count at = 0; at < count; at++)
            visit(at, Count(starts[at]), std::max<Count>(0, Count(ends[at]) - Count(starts[at])));
    }
};
template <class Starts, class Ends> Segments(Count, Starts, Ends) -> Segments<Starts, Ends>;

inline auto whole(Count items) { return Segments{1, std::array<Count, 1>{0}, std::array<Count, 1>{items}}; }

// ---- Reductions

template <class Source, class Target, class Parts, class Op, class Initial>
cudaError_t reduce(Call call, Operand input, Source in, Target out, Parts parts, Op op, Initial initial) {
    typedef std::decay_t<decltype(op(initial, std::declval<Item<Source>>()))> Result;
    typedef std::conditional_t<std::is_arithmetic_v<Result> && std::is_arithmetic_v<Initial>, Result, Initial>
        Total;
    return call.run({input, writes(out, parts.count)}, [=]() mutable {
        parts.each([&](Count at, Count start, Count size) {
            out[at] = gpu2cpu::reduce(in + start, size, Total(initial), op);
        });
    });
}

// Gives `put` the index and the value of each segment's first extreme. An empty segment gives 1 and `none`.
template <class Source, class Parts, class Op, class Put>
cudaError_t find_extreme(Call call, Operand input, Operand output, Source in, Parts parts, Op op,
                         Item<Source> none, Put put) {
    return call.run({input, output}, [=]() mutable {
        parts.each([&](Count at, Count start, Count size) {
            KeyValuePair<Count, Item<Source>> best(size ? 0 : 1, size ? Item<Source>(in[start]) : none);
            for (Count next = 1; next < size; next++) best = op(best, decltype(best)(next, in[start + next]));
            put(at, best.key, best.value);
        });
    });
}

template <class Target> auto as_pairs(Target out) {
    return [=](Count at, Count key, auto value) mutable { out[at] = Item<Target>(key, value); };
}

// Calls `visit(start, size)` for each run of equal keys.
template <class Keys, class Equal, class Visit>
void each_run(Keys keys, Count count, Equal equal, Visit visit) {
    for (Count start = 0, end = 1; start < count; start = end++) {
        while (end < count && equal(Item<Keys>(keys[end - 1]), Item<Keys>(keys[end]))) end++;
        visit(start, end - start);
    }
}

// Calls `put(number, start, size)` for each run that is long enough, and counts those.
template <class Keys, class Number, class Put>
cudaError_t list_runs(Call call, Keys keys, Count count, Number number, Put put, Count shortest = 1) {
    return call.run({reads(keys, count), writes(number)}, [=]() mutable {
        Count runs = 0;
        each_run(keys, count, Equality(), [&](Count start, Count size) {
            if (size >= shortest) put(runs++, start, size);
        });
        *number = runs;
    });
}

// ---- Selections. Those that fail the test are dropped, or else fill the output from its end.

template <bool keeps_rest, class Source, class Target, class Number, class Test>
cudaError_t select(Call call, Source in, Target out, Number number, Count count, Test test) {
    return call.run({uses(in, count), writes(out, keeps_rest ? count : 0), writes(number)}, [=]() mutable {
        Count chosen = 0;
        for (Count at = 0; at < count; at++) {
            Item<Source> item = in[at];
            if (test(at, item)) out[chosen++] = item;
            else if (keeps_rest) out[count - 1 - (at - chosen)] = item;
        }
        *number = chosen;
    });
}

template <class Op> auto by_item(Op op) {
    return [=](Count, auto &item) mutable { return bool(op(item)); };
}
template <class Flags, class Op = CastOp<bool>> auto by_flag(Flags flags, Op op = {}) {
    return [=](Count at, auto &) mutable { return bool(op(Item<Flags>(flags[at]))); };
}

// ---- Sorts

template <class Element> struct Buffers {
    const Element *in;
    Element *out;
    void copy(Count start, Count size) const {
        if (in) std::copy_n(in + start, size, out + start);
    }
};
template <class Element> Buffers(const Element *, Element *) -> Buffers<Element>;
constexpr Buffers<char> NO_VALUES = {};

// The result goes to the other buffer, which then becomes the current one.
template <class Element> Buffers<Element> flipped(DoubleBuffer<Element> &buffer, void *scratch) {
    Buffers<Element> both = {buffer.Current(), buffer.Alternate()};
    if (scratch) buffer.selector ^= 1;
    return both;
}

template <class Key, class Value, class Parts>
cudaError_t radix_sort(Call call, Buffers<Key> keys, Buffers<Value> values, Count count, Parts parts,
                       bool is_descending, int first_bit = 0, int end_bit = 8 * sizeof(Key)) {
    Count valued = values.in ? count : 0;
    auto operands = {uses(keys.in, count), uses(keys.out, count), uses(values.in, valued),
                     uses(values.out, valued)};
    return call.run(operands, [=] {
        parts.each([&](Count, Count start, Count size) {
            keys.copy(start, size);
            values.copy(start, size);
            if (!values.in && end_bit - first_bit == 8 * sizeof(Key))
                return gpu2cpu::sort_keys(keys.out + start, size, is_descending);
            auto places = gpu2cpu::sorted_places(keys.out + start, size, is_descending, first_bit, end_bit);
            gpu2cpu::gather_in_place(keys.out + start, places);
            if (values.in) gpu2cpu::gather_in_place(values.out + start, places);
        });
    });
}

// `move_values` is given the place from which each item comes.
template <class Source, class Target, class Less, class Move>
cudaError_t merge_sort(Call call, Source in, Target out, Count count, Less less, Move move_values) {
    return call.run({reads(in, count), writes(out, count)}, [=]() mutable {
        std::vector<std::pair<Item<Source>, uint64_t>> keys;
        for (Count at = 0; at < count; at++) keys.emplace_back(in[at], at);
        std::stable_sort(keys.begin(), keys.end(), [&](auto a, auto b) { return less(a.first, b.first); });
        std::vector<uint64_t> places;
        for (auto &[key, place] : keys) out[places.size()] = key, places.push_back(place);
        move_values(places);
    });
}

// ---- Histograms. A function gives each sample's bin, or a number outside them.

template <class Level> auto even_bins(int levels, Level lower, Level upper) {
    return [=](auto sample) -> Count {
        typedef std::common_type_t<Level, decltype(sample)> Common;
        Common value = sample, low = lower, high = upper;
        if (!(value >= low && value < high)) return -1;
        if constexpr (std::is_integral_v<Common>)
            return (__int128(value) - low) * (levels - 1) / (__int128(high) - low);
        else return std::min<Count>((value - low) * (Common(levels - 1) / (high - low)), levels - 2);
    };
}

template <class Level> auto ranged_bins(int levels, const Level *bounds) {
    return [=](auto sample) -> Count {
        return std::upper_bound(bounds, bounds + levels, Level(sample)) - bounds - 1;
    };
}

// Pixels of several channels, in rows that may be padded.
struct Image {
    Count width, rows = 1;
    size_t row_bytes = 0;
    int channels = 1, channel = 0;
};

template <class Samples, class Counter, class BinOf>
cudaError_t histogram(Call call, Samples samples, Counter *counts, int levels, Image image, BinOf bin_of) {
    return call.run({uses(samples, image.width * image.channels), writes(counts, levels - 1)}, [=] {
        std::fill_n(counts, levels - 1, Counter());
        for (Count row = 0; row < image.rows; row++)
            for (Count x = 0, start = row * image.row_bytes / sizeof(Item<Samples>); x < image.width; x++) {
                Count bin = bin_of(Item<Samples>(samples[start + x * image.channels + image.channel]));
                if (bin >= 0 && bin < levels - 1) counts[bin]++;
            }
    });
}

}

#define GPU2CPU_EXTREMES(Name, ArgName, none)                                                                \
    template <class In, class Out>                                                                           \
    static cudaError_t Name(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, GPU2CPU_STREAM) {          \
        return Reduce(scratch, scratch_bytes, in, out, count, cub::Name(), Traits<detail::Item<In>>::none(), \
                      stream);                                                                               \
    }                                                                                                        \
    template <class In, class Out>                                                                           \
    static cudaError_t ArgName(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, GPU2CPU_STREAM) {       \
        return detail::find_extreme(GPU2CPU_CALL, detail::reads(in, count), detail::writes(out), in,         \
                                    detail::whole(count), cub::ArgName(), Traits<detail::Item<In>>::none(),  \
                                    detail::as_pairs(out));                                                  \
    }                                                                                                        \
    template <class In, class Out, class Index, class = detail::Item<Index>>                                 \
    static cudaError_t ArgName(GPU2CPU_SCRATCH, In in, Out out, Index index, detail::Count count,            \
                               GPU2CPU_STREAM) {                                                             \
        auto put = [=](detail::Count, detail::Count key, auto value) mutable {                               \
            *index = key, *out = value;                                                                      \
        };                                                                                                   \
        return detail::find_extreme(GPU2CPU_CALL, detail::reads(in, count), detail::writes(out), in,         \
                                    detail::whole(count), cub::ArgName(), Traits<detail::Item<In>>::none(),  \
                                    put);                                                                    \
    }

struct DeviceReduce {
    template <class In, class Out, class Op, class Initial>
    static cudaError_t Reduce(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, Op op, Initial initial,
                              GPU2CPU_STREAM) {
        return detail::reduce(GPU2CPU_CALL, detail::reads(in, count), in, out, detail::whole(count), op,
                              initial);
    }
    template <class In, class Out>
    static cudaError_t Sum(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, GPU2CPU_STREAM) {
        return Reduce(scratch, scratch_bytes, in, out, count, cub::Sum(), detail::ResultFor<Out, In>(),
                      stream);
    }
    GPU2CPU_EXTREMES(Min, ArgMin, Max)
    GPU2CPU_EXTREMES(Max, ArgMax, Lowest)

    template <class In, class Out, class Op, class Transform, class Initial>
    static cudaError_t TransformReduce(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, Op op,
                                       Transform transform, Initial initial, GPU2CPU_STREAM) {
        auto once = [=](detail::Item<In> item) { return Transform(transform)(item); };
        TransformInputIterator<decltype(once(*in)), decltype(once), In> transformed(in, once);
        return detail::reduce(GPU2CPU_CALL, detail::reads(in, count), transformed, out, detail::whole(count),
                              op, initial);
    }

    template <class Keys, class Unique, class In, class Out, class Number, class Op>
    static cudaError_t ReduceByKey(GPU2CPU_SCRATCH, Keys keys, Unique unique, In in, Out out, Number number,
                                   Op op, detail::Count count, GPU2CPU_STREAM) {
        return detail::list_runs(
            GPU2CPU_CALL, keys, count, number, [=](auto run, auto start, auto size) mutable {
                unique[run] = detail::Item<Keys>(keys[start]);
                out[run] = gpu2cpu::reduce_some<detail::ResultFor<Out, In>>(in + start, size, op);
            });
    }
};

#define GPU2CPU_SEGMENTS detail::Count segments, Starts starts, Ends ends
#define GPU2CPU_SEGMENTED_EXTREMES(Name, ArgName, none)                                             \
    template <class In, class Out, class Starts, class Ends>                                        \
    static cudaError_t Name(GPU2CPU_SCRATCH, In in, Out out, GPU2CPU_SEGMENTS, GPU2CPU_STREAM) {    \
        return Reduce(scratch, scratch_bytes, in, out, segments, starts, ends, cub::Name(),         \
                      Traits<detail::Item<In>>::none(), stream);                                    \
    }                                                                                               \
    template <class In, class Out, class Starts, class Ends>                                        \
    static cudaError_t ArgName(GPU2CPU_SCRATCH, In in, Out out, GPU2CPU_SEGMENTS, GPU2CPU_STREAM) { \
        return detail::find_extreme(GPU2CPU_CALL, detail::reads(starts, segments),                  \
                                    detail::writes(out, segments), in,                              \
                                    detail::Segments{segments, starts, ends}, cub::ArgName(),       \
                                    Traits<detail::Item<In>>::none(), detail::as_pairs(out));       \
    }

struct DeviceSegmentedReduce {
    template <class In, class Out, class Starts, class Ends, class Op, class Initial>
    static cudaError_t Reduce(GPU2CPU_SCRATCH, In in, Out out, GPU2CPU_SEGMENTS, Op op, Initial initial,
                              GPU2CPU_STREAM) {
        detail::Segments parts{segments, starts, ends};
        return detail::reduce(GPU2CPU_CALL, detail::reads(starts, segments), in, out, parts, op, initial);
    }
    template <class In, class Out, class Starts, class Ends>
    static cudaError_t Sum(GPU2CPU_SCRATCH, In in, Out out, GPU2CPU_SEGMENTS, GPU2CPU_STREAM) {
        return Reduce(scratch, scratch_bytes, in, out, segments, starts, ends, cub::Sum(),
                      detail::ResultFor<Out, In>(), stream);
    }
    GPU2CPU_SEGMENTED_EXTREMES(Min, ArgMin, Max)
    GPU2CPU_SEGMENTED_EXTREMES(Max, ArgMax, Lowest)
};

// Of a function's two forms, the one that works in place has a count or an operator where the other has its
// output.
#define GPU2CPU_IS_ITERATOR(Type) class = detail::Item<Type>

struct DeviceScan {
    template <class Op, class Initial, class In>
    using Total = std::decay_t<decltype(std::declval<Op &>()(std::declval<Initial>(),
                                                             std::declval<detail::Item<In>>()))>;

    template <class In, class Out, class Op, GPU2CPU_IS_ITERATOR(Out)>
    static cudaError_t InclusiveScan(GPU2CPU_SCRATCH, In in, Out out, Op op, detail::Count count,
                                     GPU2CPU_STREAM) {
        return GPU2CPU_CALL.run({detail::reads(in, count), detail::writes(out, count)}, [=] {
            gpu2cpu::scan_from_first<Total<Op, detail::Item<In>, In>>(in, count, out, op);
        });
    }
    template <class In, class Out, class Op, class Initial>
    static cudaError_t InclusiveScanInit(GPU2CPU_SCRATCH, In in, Out out, Op op, Initial initial,
                                         detail::Count count, GPU2CPU_STREAM) {
        return GPU2CPU_CALL.run({detail::reads(in, count), detail::writes(out, count)}, [=] {
            gpu2cpu::scan<true>(in, count, out, Total<Op, Initial, In>(initial), op);
        });
    }
    // The last item counts toward nothing, and programs often leave it unwritten.
    template <class In, class Out, class Op, class Initial, GPU2CPU_IS_ITERATOR(Out)>
    static cudaError_t ExclusiveScan(GPU2CPU_SCRATCH, In in, Out out, Op op, Initial initial,
                                     detail::Count count, GPU2CPU_STREAM) {
        return GPU2CPU_CALL.run({detail::reads(in, count - 1), detail::writes(out, count)}, [=] {
            gpu2cpu::scan<false>(in, count, out, Total<Op, Initial, In>(initial), op);
        });
    }
    template <class In, class Out, GPU2CPU_IS_ITERATOR(Out)>
    static cudaError_t InclusiveSum(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, GPU2CPU_STREAM) {
        return InclusiveScan(scratch, scratch_bytes, in, out, Sum(), count, stream);
    }
    template <class In, class Out, GPU2CPU_IS_ITERATOR(Out)>
    static cudaError_t ExclusiveSum(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, GPU2CPU_STREAM) {
        return ExclusiveScan(scratch, scratch_bytes, in, out, Sum(), detail::Item<In>(), count, stream);
    }

    template <class Data>
    static cudaError_t InclusiveSum(GPU2CPU_SCRATCH, Data data, detail::Count count, GPU2CPU_STREAM) {
        return InclusiveSum(scratch, scratch_bytes, data, data, count, stream);
    }
    template <class Data>
    static cudaError_t ExclusiveSum(GPU2CPU_SCRATCH, Data data, detail::Count count, GPU2CPU_STREAM) {
        return ExclusiveSum(scratch, scratch_bytes, data, data, count, stream);
    }
    template <class Data, class Op>
    static cudaError_t InclusiveScan(GPU2CPU_SCRATCH, Data data, Op op, detail::Count count, GPU2CPU_STREAM) {
        return InclusiveScan(scratch, scratch_bytes, data, data, op, count, stream);
    }
    template <class Data, class Op, class Initial>
    static cudaError_t ExclusiveScan(GPU2CPU_SCRATCH, Data data, Op op, Initial initial, detail::Count count,
                                     GPU2CPU_STREAM) {
        return ExclusiveScan(scratch, scratch_bytes, data, data, op, initial, count, stream);
    }

    template <class Keys, class In, class Out, class Op, class Equal = Equality>
    static cudaError_t InclusiveScanByKey(GPU2CPU_SCRATCH, Keys keys, In in, Out out, Op op,
                                          detail::Count count, Equal equal = {}, GPU2CPU_STREAM) {
        return GPU2CPU_CALL.run(
            {detail::reads(keys, count), detail::reads(in, count), detail::writes(out, count)}, [=] {
                detail::each_run(keys, count, equal, [&](auto start, auto size) {
                    gpu2cpu::scan_from_first<Total<Op, detail::Item<In>, In>>(in + start, size, out + start,
                                                                              op);
                });
            });
    }
    template <class Keys, class In, class Out, class Op, class Initial, class Equal = Equality>
    static cudaError_t ExclusiveScanByKey(GPU2CPU_SCRATCH, Keys keys, In in, Out out, Op op, Initial initial,
                                          detail::Count count, Equal equal = {}, GPU2CPU_STREAM) {
        return GPU2CPU_CALL.run(
            {detail::reads(keys, count), detail::uses(in, count), detail::writes(out, count)}, [=] {
                detail::each_run(keys, count, equal, [&](auto start, auto size) {
                    gpu2cpu::scan<false>(in + start, size, out + start, Total<Op, Initial, In>(initial), op);
                });
            });
    }
    template <class Keys, class In, class Out, class Equal = Equality>
    static cudaError_t InclusiveSumByKey(GPU2CPU_SCRATCH, Keys keys, In in, Out out, detail::Count count,
                                         Equal equal = {}, GPU2CPU_STREAM) {
        return InclusiveScanByKey(scratch, scratch_bytes, keys, in, out, Sum(), count, equal, stream);
    }
    template <class Keys, class In, class Out, class Equal = Equality>
    static cudaError_t ExclusiveSumByKey(GPU2CPU_SCRATCH, Keys keys, In in, Out out, detail::Count count,
                                         Equal equal = {}, GPU2CPU_STREAM) {
        return ExclusiveScanByKey(scratch, scratch_bytes, keys, in, out, Sum(), detail::Item<In>(), count,
                                  equal, stream);
    }
};

// Each sort takes keys or pairs, in two arrays or in a `DoubleBuffer`. `More` is what follows the count of
// items.
#define GPU2CPU_SORTS(Keys, Pairs, Templates, More, ...)                                                  \
    template <class Key Templates>                                                                        \
    static cudaError_t Keys(GPU2CPU_SCRATCH, const Key *in, Key *out, detail::Count count, More,          \
                            GPU2CPU_STREAM) {                                                             \
        return detail::radix_sort(GPU2CPU_CALL, detail::Buffers{in, out}, detail::NO_VALUES, count,       \
                                  __VA_ARGS__);                                                           \
    }                                                                                                     \
    template <class Key Templates>                                                                        \
    static cudaError_t Keys(GPU2CPU_SCRATCH, DoubleBuffer<Key> &keys, detail::Count count, More,          \
                            GPU2CPU_STREAM) {                                                             \
        return detail::radix_sort(GPU2CPU_CALL, detail::flipped(keys, scratch), detail::NO_VALUES, count, \
                                  __VA_ARGS__);                                                           \
    }                                                                                                     \
    template <class Key, class Value Templates>                                                           \
    static cudaError_t Pairs(GPU2CPU_SCRATCH, const Key *in, Key *out, const Value *values_in,            \
                             Value *values_out, detail::Count count, More, GPU2CPU_STREAM) {              \
        return detail::radix_sort(GPU2CPU_CALL, detail::Buffers{in, out},                                 \
                                  detail::Buffers{values_in, values_out}, count, __VA_ARGS__);            \
    }                                                                                                     \
    template <class Key, class Value Templates>                                                           \
    static cudaError_t Pairs(GPU2CPU_SCRATCH, DoubleBuffer<Key> &keys, DoubleBuffer<Value> &values,       \
                             detail::Count count, More, GPU2CPU_STREAM) {                                 \
        return detail::radix_sort(GPU2CPU_CALL, detail::flipped(keys, scratch),                           \
                                  detail::flipped(values, scratch), count, __VA_ARGS__);                  \
    }
#define GPU2CPU_BITS int first_bit = 0, int end_bit = 8 * sizeof(Key)
#define GPU2CPU_OFFSETS , class Starts, class Ends
#define GPU2CPU_SEGMENTS_AND_BITS GPU2CPU_SEGMENTS, GPU2CPU_BITS

struct DeviceRadixSort {
    GPU2CPU_SORTS(SortKeys, SortPairs, , GPU2CPU_BITS, detail::whole(count), false, first_bit, end_bit)
    GPU2CPU_SORTS(SortKeysDescending, SortPairsDescending, , GPU2CPU_BITS, detail::whole(count), true,
                  first_bit, end_bit)
};

struct DeviceSegmentedRadixSort {
    GPU2CPU_SORTS(SortKeys, SortPairs, GPU2CPU_OFFSETS, GPU2CPU_SEGMENTS_AND_BITS,
                  detail::Segments{segments, starts, ends}, false, first_bit, end_bit)
    GPU2CPU_SORTS(SortKeysDescending, SortPairsDescending, GPU2CPU_OFFSETS, GPU2CPU_SEGMENTS_AND_BITS,
                  detail::Segments{segments, starts, ends}, true, first_bit, end_bit)
};

#define GPU2CPU_SEGMENTED_SORTS(Keys, Pairs, is_descending)                                                 \
    GPU2CPU_SORTS(Keys, Pairs, GPU2CPU_OFFSETS, GPU2CPU_SEGMENTS, detail::Segments{segments, starts, ends}, \
                  is_descending)

struct DeviceSegmentedSort {
    GPU2CPU_SEGMENTED_SORTS(SortKeys, SortPairs, false)
    GPU2CPU_SEGMENTED_SORTS(StableSortKeys, StableSortPairs, false)
    GPU2CPU_SEGMENTED_SORTS(SortKeysDescending, SortPairsDescending, true)
    GPU2CPU_SEGMENTED_SORTS(StableSortKeysDescending, StableSortPairsDescending, true)
};

#define GPU2CPU_MERGE_SORTS(Keys, KeysCopy, Pairs)                                                        \
    template <class In, class Out, class Less>                                                            \
    static cudaError_t KeysCopy(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, Less less,          \
                                GPU2CPU_STREAM) {                                                         \
        return detail::merge_sort(GPU2CPU_CALL, in, out, count, less, [](auto &) {});                     \
    }                                                                                                     \
    template <class Data, class Less>                                                                     \
    static cudaError_t Keys(GPU2CPU_SCRATCH, Data keys, detail::Count count, Less less, GPU2CPU_STREAM) { \
        return KeysCopy(scratch, scratch_bytes, keys, keys, count, less, stream);                         \
    }                                                                                                     \
    template <class Data, class Values, class Less>                                                       \
    static cudaError_t Pairs(GPU2CPU_SCRATCH, Data keys, Values values, detail::Count count, Less less,   \
                             GPU2CPU_STREAM) {                                                            \
        auto move = [=](auto &places) { gpu2cpu::gather_in_place(values, places); };                      \
        return detail::merge_sort(GPU2CPU_CALL, keys, keys, count, less, move);                           \
    }

struct DeviceMergeSort {
    GPU2CPU_MERGE_SORTS(SortKeys, SortKeysCopy, SortPairs)
    GPU2CPU_MERGE_SORTS(StableSortKeys, StableSortKeysCopy, StableSortPairs)

    template <class In, class ValuesIn, class Out, class ValuesOut, class Less>
    static cudaError_t SortPairsCopy(GPU2CPU_SCRATCH, In in, ValuesIn values_in, Out out,
                                     ValuesOut values_out, detail::Count count, Less less, GPU2CPU_STREAM) {
        return detail::merge_sort(GPU2CPU_CALL, in, out, count, less, [=](auto &places) mutable {
            for (size_t at = 0; at < places.size(); at++)
                values_out[at] = detail::Item<ValuesIn>(values_in[places[at]]);
        });
    }
};

#define GPU2CPU_SELECTIONS(keeps_rest)                                                                   \
    template <class In, class Out, class Number, class Op>                                               \
    static cudaError_t If(GPU2CPU_SCRATCH, In in, Out out, Number number, detail::Count count, Op op,    \
                          GPU2CPU_STREAM) {                                                              \
        return detail::select<keeps_rest>(GPU2CPU_CALL, in, out, number, count, detail::by_item(op));    \
    }                                                                                                    \
    template <class In, class Flags, class Out, class Number, GPU2CPU_IS_ITERATOR(Number)>               \
    static cudaError_t Flagged(GPU2CPU_SCRATCH, In in, Flags flags, Out out, Number number,              \
                               detail::Count count, GPU2CPU_STREAM) {                                    \
        return detail::select<keeps_rest>(GPU2CPU_CALL, in, out, number, count, detail::by_flag(flags)); \
    }

struct DeviceSelect {
    GPU2CPU_SELECTIONS(false)

    template <class Data, class Number, class Op>
    static cudaError_t If(GPU2CPU_SCRATCH, Data data, Number number, detail::Count count, Op op,
                          GPU2CPU_STREAM) {
        return If(scratch, scratch_bytes, data, data, number, count, op, stream);
    }
    template <class Data, class Flags, class Number>
    static cudaError_t Flagged(GPU2CPU_SCRATCH, Data data, Flags flags, Number number, detail::Count count,
                               GPU2CPU_STREAM) {
        return Flagged(scratch, scratch_bytes, data, flags, data, number, count, stream);
    }
    template <class In, class Flags, class Out, class Number, class Op>
    static cudaError_t FlaggedIf(GPU2CPU_SCRATCH, In in, Flags flags, Out out, Number number,
                                 detail::Count count, Op op, GPU2CPU_STREAM) {
        return detail::select<false>(GPU2CPU_CALL, in, out, number, count, detail::by_flag(flags, op));
    }

    template <class In, class Out, class Number>
    static cudaError_t Unique(GPU2CPU_SCRATCH, In in, Out out, Number number, detail::Count count,
                              GPU2CPU_STREAM) {
        auto put = [=](auto run, auto start, auto) mutable { out[run] = detail::Item<In>(in[start]); };
        return detail::list_runs(GPU2CPU_CALL, in, count, number, put);
    }
    template <class In, class ValuesIn, class Out, class ValuesOut, class Number>
    static cudaError_t UniqueByKey(GPU2CPU_SCRATCH, In in, ValuesIn values_in, Out out, ValuesOut values_out,
                                   Number number, detail::Count count, GPU2CPU_STREAM) {
        return detail::list_runs(GPU2CPU_CALL, in, count, number, [=](auto run, auto start, auto) mutable {
            out[run] = detail::Item<In>(in[start]);
            values_out[run] = detail::Item<ValuesIn>(values_in[start]);
        });
    }
};

struct DevicePartition {
    GPU2CPU_SELECTIONS(true)

    template <class In, class First, class Second, class Rest, class Numbers, class IsFirst, class IsSecond>
    static cudaError_t If(GPU2CPU_SCRATCH, In in, First first, Second second, Rest rest, Numbers numbers,
                          detail::Count count, IsFirst is_first, IsSecond is_second, GPU2CPU_STREAM) {
        return GPU2CPU_CALL.run({detail::reads(in, count), detail::writes(numbers, 2)}, [=]() mutable {
            detail::Count firsts = 0, seconds = 0;
            for (detail::Count at = 0; at < count; at++) {
                detail::Item<In> item = in[at];
                if (is_first(item)) first[firsts++] = item;
                else if (is_second(item)) second[seconds++] = item;
                else rest[at - firsts - seconds] = item;
            }
            numbers[0] = firsts, numbers[1] = seconds;
        });
    }
};

struct DeviceRunLengthEncode {
    template <class In, class Unique, class Lengths, class Number>
    static cudaError_t Encode(GPU2CPU_SCRATCH, In in, Unique unique, Lengths lengths, Number number,
                              detail::Count count, GPU2CPU_STREAM) {
        auto put = [=](auto run, auto start, auto size) mutable {
            unique[run] = detail::Item<In>(in[start]), lengths[run] = size;
        };
        return detail::list_runs(GPU2CPU_CALL, in, count, number, put);
    }
    template <class In, class Starts, class Lengths, class Number>
    static cudaError_t NonTrivialRuns(GPU2CPU_SCRATCH, In in, Starts starts, Lengths lengths, Number number,
                                      detail::Count count, GPU2CPU_STREAM) {
        auto put = [=](auto run, auto start, auto size) mutable { starts[run] = start, lengths[run] = size; };
        return detail::list_runs(GPU2CPU_CALL, in, count, number, put, 2);
    }
};

// Each histogram is of a row of samples, or of an image.
#define GPU2CPU_HISTOGRAMS(Shape, ...)                                                                       \
    template <class In, class Counter, class Level>                                                          \
    static cudaError_t HistogramEven(GPU2CPU_SCRATCH, In in, Counter *counts, int levels, Level lower,       \
                                     Level upper, Shape, GPU2CPU_STREAM) {                                   \
        return detail::histogram(GPU2CPU_CALL, in, counts, levels, {__VA_ARGS__},                            \
                                 detail::even_bins(levels, lower, upper));                                   \
    }                                                                                                        \
    template <class In, class Counter, class Level>                                                          \
    static cudaError_t HistogramRange(GPU2CPU_SCRATCH, In in, Counter *counts, int levels,                   \
                                      const Level *bounds, Shape, GPU2CPU_STREAM) {                          \
        return detail::histogram(GPU2CPU_CALL, in, counts, levels, {__VA_ARGS__},                            \
                                 detail::ranged_bins(levels, bounds));                                       \
    }                                                                                                        \
    template <int channels, int active, class In, class Counts, class Levels, class Lower, class Upper>      \
    static cudaError_t MultiHistogramEven(GPU2CPU_SCRATCH, In in, Counts counts, Levels levels, Lower lower, \
                                          Upper upper, Shape, GPU2CPU_STREAM) {                              \
        cudaError_t error = cudaSuccess;                                                                     \
        for (int at = 0; at < active && !error; at++)                                                        \
            error = detail::histogram(GPU2CPU_CALL, in, counts[at], levels[at], {__VA_ARGS__, channels, at}, \
                                      detail::even_bins(levels[at], lower[at], upper[at]));                  \
        return error;                                                                                        \
    }                                                                                                        \
    template <int channels, int active, class In, class Counts, class Levels, class Bounds>                  \
    static cudaError_t MultiHistogramRange(GPU2CPU_SCRATCH, In in, Counts counts, Levels levels,             \
                                           Bounds bounds, Shape, GPU2CPU_STREAM) {                           \
        cudaError_t error = cudaSuccess;                                                                     \
        for (int at = 0; at < active && !error; at++)                                                        \
            error = detail::histogram(GPU2CPU_CALL, in, counts[at], levels[at], {__VA_ARGS__, channels, at}, \
                                      detail::ranged_bins(levels[at], bounds[at]));                          \
        return error;                                                                                        \
    }
#define GPU2CPU_IMAGE detail::Count width, detail::Count rows, size_t row_bytes

struct DeviceHistogram {
    GPU2CPU_HISTOGRAMS(detail::Count count, count, 1, 0)
    GPU2CPU_HISTOGRAMS(GPU2CPU_IMAGE, width, rows, row_bytes)
};

#define GPU2CPU_DIFFERENCES(InPlace, Copy, step)                                                        \
    template <class In, class Out, class Op = Difference>                                               \
    static cudaError_t Copy(GPU2CPU_SCRATCH, In in, Out out, detail::Count count, Op op = {},           \
                            GPU2CPU_STREAM) {                                                           \
        return GPU2CPU_CALL.run({detail::reads(in, count), detail::writes(out, count)}, [=]() mutable { \
            for (detail::Count at = step < 0 ? count - 1 : 0; at >= 0 && at < count; at += step) {      \
                detail::Item<In> item = in[at];                                                         \
                if (at + step < 0 || at + step == count) out[at] = item;                                \
                else out[at] = op(item, detail::Item<In>(in[at + step]));                               \
            }                                                                                           \
        });                                                                                             \
    }                                                                                                   \
    template <class Data, class Op = Difference>                                                        \
    static cudaError_t InPlace(GPU2CPU_SCRATCH, Data data, detail::Count count, Op op = {},             \
                               GPU2CPU_STREAM) {                                                        \
        return Copy(scratch, scratch_bytes, data, data, count, op, stream);                             \
    }

struct DeviceAdjacentDifference {
    GPU2CPU_DIFFERENCES(SubtractLeft, SubtractLeftCopy, -1)
    GPU2CPU_DIFFERENCES(SubtractRight, SubtractRightCopy, 1)
};

// These need no scratch memory, but each has a form that takes some.
#define GPU2CPU_WITH_SCRATCH(Name)                                                    \
    template <class... Rest> static cudaError_t Name(GPU2CPU_SCRATCH, Rest... rest) { \
        if (!scratch) return scratch_bytes = 1, cudaSuccess;                          \
        return Name(rest...);                                                         \
    }

struct DeviceFor {
    template <class Index, class Op> static cudaError_t Bulk(Index count, Op op, cudaStream_t stream = 0) {
        return gpu2cpu::on_device(stream, gpu2cpu::Return::AT_ONCE, {}, [=]() mutable {
            for (Index at = 0; at < count; at++) op(at);
        });
    }
    template <class Data, class Op>
    static cudaError_t ForEachN(Data data, detail::Count count, Op op, cudaStream_t stream = 0) {
        return gpu2cpu::on_device(stream, gpu2cpu::Return::AT_ONCE, {detail::uses(data, count)},
                                  [=]() mutable {
                                      for (detail::Count at = 0; at < count; at++)
                                          op(detail::element(data, at, 0));
                                  });
    }
    template <class Data, class Op>
    static cudaError_t ForEach(Data first, Data last, Op op, cudaStream_t stream = 0) {
        return ForEachN(first, last - first, op, stream);
    }
    GPU2CPU_WITH_SCRATCH(Bulk)
    GPU2CPU_WITH_SCRATCH(ForEachN)
    GPU2CPU_WITH_SCRATCH(ForEach)
};

struct DeviceTransform {
    template <class... In, class Out, class Op>
    static cudaError_t Transform(std::tuple<In...> inputs, Out out, detail::Count count, Op op,
                                 cudaStream_t stream = 0) {
        return gpu2cpu::on_device(
            stream, gpu2cpu::Return::AT_ONCE, {detail::writes(out, count)}, [=]() mutable {
                for (detail::Count at = 0; at < count; at++)
                    out[at] = std::apply([&](In... in) { return op(detail::Item<In>(in[at])...); }, inputs);
            });
    }
    template <class In, class Out, class Op>
    static cudaError_t Transform(In in, Out out, detail::Count count, Op op, cudaStream_t stream = 0) {
        return Transform(std::tuple<In>(in), out, count, op, stream);
    }
    GPU2CPU_WITH_SCRATCH(Transform)
};

// Our `cudaMalloc` is quick, so nothing is cached.
struct CachingDeviceAllocator {
    static constexpr unsigned INVALID_BIN = -1;
    static constexpr size_t INVALID_SIZE = -1;

    template <class... Settings> CachingDeviceAllocator(Settings...) {}
    cudaError_t DeviceAllocate(void **memory, size_t bytes, cudaStream_t = 0) {
        return cudaMalloc(memory, bytes ? bytes : 1);
    }
    cudaError_t DeviceAllocate(int, void **memory, size_t bytes, cudaStream_t = 0) {
        return DeviceAllocate(memory, bytes);
    }
    cudaError_t DeviceFree(void *memory) { return cudaFree(memory); }
    cudaError_t DeviceFree(int, void *memory) { return cudaFree(memory); }
    cudaError_t SetMaxCachedBytes(size_t) { return cudaSuccess; }
    cudaError_t FreeAllCached() { return cudaSuccess; }
};

inline cudaError_t Debug(cudaError_t error, [[maybe_unused]] const char *file, [[maybe_unused]] int line) {
#ifdef CUB_STDERR
    if (error) fprintf(stderr, "CUDA error %d [%s, %d]: %s\n", error, file, line, cudaGetErrorString(error));
#endif
    return error;
}

}

#define CubDebug(call) cub::Debug((cudaError_t)(call), __FILE__, __LINE__)
#define CubDebugExit(call) \
    if (CubDebug(call)) {  \
        exit(1);           \
    }
