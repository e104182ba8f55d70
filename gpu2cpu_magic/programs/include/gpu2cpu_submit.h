// How Thrust and CUB hand an algorithm to `host/algorithms.cpp`, which runs it with device memory in reach.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

namespace gpu2cpu {

struct Algorithm {
    virtual void run() const = 0;
    virtual ~Algorithm() = default;
};

// Only the program uses this, as the runtime's library might have a copy of its own.
inline thread_local bool is_in_algorithm;

struct InAlgorithm {
    InAlgorithm() { is_in_algorithm = true; }
    ~InAlgorithm() { is_in_algorithm = false; }
};

template <class Lambda> struct AlgorithmOf : Algorithm {
    AlgorithmOf(const Lambda &lambda) : lambda(lambda) {}
    void run() const override {
        InAlgorithm meanwhile;
        lambda();
    }
    mutable Lambda lambda;
};

// An array that an algorithm is given. One of no bytes is ignored.
enum class Use { READ, WRITTEN, UNKNOWN };
struct Operand {
    const void *start;
    size_t bytes;
    Use use;
};

// Of other iterators than pointers, we cannot tell what memory they use.
template <class Iterator> Operand operand(const Iterator &first, long long count, Use use) {
    if constexpr (std::is_pointer_v<Iterator>)
        return {(const void *)first, count > 0 ? count * sizeof *first : 0, use};
    else return {};
}

// When a GPU would return to the host. Only work that is queued and forgotten can be captured in a graph.
enum class Return { AT_ONCE, WITH_RESULT, WHEN_FINISHED };

// It deletes the algorithm.
cudaError_t submit_algorithm(const Algorithm *, std::initializer_list<Operand>, cudaStream_t, Return);
void share_variable(const void *shadow, size_t size);

template <class Lambda>
cudaError_t on_device(cudaStream_t stream, Return when, std::initializer_list<Operand> operands,
                      const Lambda &work) {
    return submit_algorithm(new AlgorithmOf<Lambda>(work), operands, stream, when);
}

// The body of a functor that only a real thread could run. Its result can stand for any.
struct Refused {
    template <class Any> operator Any() const { __builtin_trap(); }
};
[[noreturn]] Refused refuse_in_functor(const char *name);

// It gives false, and does nothing, for floats among which is a negative zero.
bool sort_with_numpy(void *keys, size_t count, char kind, int size);

}
