// <cuda/barrier>: barriers at which a thread arrives first and waits later, and copies that they track.
// Host code has this text too, but for the copies.

namespace cuda {

// Threads count `pending` down as they arrive. The last one ends the *phase*: it sets `pending` for the next,
// and flips the parity, which is what the others wait for. They are two words, so that a thread which is slow
// to wake is not ordered after the next phase's arrivals, and the checker can see a race with those.
struct __phases {
    alignas(8) unsigned pending;
    unsigned state;  // Twice the arrivals that a phase expects, plus the parity of the current phase.
};

// Only the functions that are named `__barrier_` touch those words. The pass `block_barriers` relies on that.

template <thread_scope Scope> __device__ void __barrier_init(__phases *barrier, unsigned expected) {
    barrier->pending = expected;
    barrier->state = 2 * expected;
}

// Gives a token: twice the arrivals that were pending, plus the parity of the phase.
template <thread_scope Scope, class Completion>
__device__ unsigned __barrier_complete(__phases *barrier, unsigned arrivals, Completion &completion) {
    using Memory = __scoped<Scope>;
    unsigned parity = Memory::load(&barrier->state) & 1;
    Memory::release();
    unsigned pending = Memory::add(&barrier->pending, -arrivals);
    if (pending == arrivals) {
        Memory::acquire();
        completion();
        Memory::add(&barrier->pending, Memory::add(&barrier->state, 0u) / 2);
        Memory::release();
        Memory::bit_xor(&barrier->state, 1u);
    }
    return 2 * pending + parity;
}

__device__ unsigned __barrier_pending(unsigned token) { return token / 2; }

struct __no_completion {
    __device__ void operator()() const {}
};

template <thread_scope Scope> __device__ unsigned __barrier_arrive(__phases *barrier, unsigned arrivals) {
    __no_completion nothing;
    return __barrier_complete<Scope>(barrier, arrivals, nothing);
}

template <thread_scope Scope> __device__ void __barrier_drop(__phases *barrier) {
    __scoped<Scope>::add(&barrier->state, -2u);
}

// The checker knows these two by name. A thread's copies so far end with this phase; it has seen that end.
__device__ void __copies_join_phase(unsigned parity, const __phases *barrier) {}
__device__ void __phase_has_ended(unsigned parity, const __phases *barrier) {}

// Whether the phase of this parity is over.
template <thread_scope Scope> __device__ bool __barrier_test(const __phases *barrier, unsigned parity) {
    if ((__scoped<Scope>::load(&barrier->state) & 1) == parity) return false;
    __scoped<Scope>::acquire();
    __phase_has_ended(parity, barrier);
    return true;
}

template <thread_scope Scope> __device__ void __barrier_wait(const __phases *barrier, unsigned parity) {
    while (!__barrier_test<Scope>(barrier, parity)) {}
}

// Has the current phase wait for the thread's copies too. They have been made, so it need only release them.
template <thread_scope Scope> __device__ void __barrier_track_copies(__phases *barrier) {
    __copies_join_phase(__scoped<Scope>::load(&barrier->state) & 1, barrier);
    __scoped<Scope>::release();
    __scoped<Scope>::add(&barrier->pending, 0u);
}

// Polls until `is_over` or the time is up.
template <class Duration, class Test> __device__ bool __poll_for(const Duration &duration, Test is_over) {
    auto end = std::chrono::system_clock::now() + duration;
    while (!is_over())
        if (std::chrono::system_clock::now() >= end) return false;
    return true;
}

template <class Completion> struct __with_completion {
    __phases __words;
    Completion __completion;
    __with_completion() = default;
    __device__ __with_completion(Completion completion) : __completion(completion) {}
};
template <> struct __with_completion<__no_completion> {
    __phases __words;
    __with_completion() = default;
    __device__ __with_completion(__no_completion) {}
};

template <thread_scope Scope, class Completion = __no_completion> struct barrier : __with_completion<Completion> {
    using arrival_token = unsigned long long;

    barrier() = default;
    barrier(const barrier &) = delete;
    barrier &operator=(const barrier &) = delete;
    __device__ barrier(ptrdiff_t expected, Completion completion = Completion())
        : __with_completion<Completion>(completion) {
        __barrier_init<Scope>(&this->__words, expected);
    }
    __device__ static constexpr ptrdiff_t max() { return (1 << 20) - 1; }

    __device__ arrival_token arrive(ptrdiff_t arrivals = 1) {
        if constexpr (std::is_same<Completion, __no_completion>::value)
            return __barrier_arrive<Scope>(&this->__words, arrivals);
        else return __barrier_complete<Scope>(&this->__words, arrivals, this->__completion);
    }
    __device__ void wait(arrival_token &&token) const { wait_parity(token & 1); }
    __device__ void wait_parity(bool parity) const { __barrier_wait<Scope>(&this->__words, parity); }
    __device__ void arrive_and_wait() { wait(arrive()); }
    __device__ void arrive_and_drop() {
        __barrier_drop<Scope>(&this->__words);
        arrive();
    }

    template <class Duration> __device__ bool try_wait_parity_for(bool parity, const Duration &duration) const {
        return __poll_for(duration, [&] { return __barrier_test<Scope>(&this->__words, parity); });
    }
    template <class Time> __device__ bool try_wait_parity_until(bool parity, const Time &end) const {
        return try_wait_parity_for(parity, end - Time::clock::now());
    }
    template <class Duration> __device__ bool try_wait_for(arrival_token &&token, const Duration &duration) const {
        return try_wait_parity_for(token & 1, duration);
    }
    template <class Time> __device__ bool try_wait_until(arrival_token &&token, const Time &end) const {
        return try_wait_parity_until(token & 1, end);
    }

    __device__ friend void init(barrier *unset, ptrdiff_t expected) { new (unset) barrier(expected); }
    __device__ friend void init(barrier *unset, ptrdiff_t expected, Completion completion) {
        new (unset) barrier(expected, completion);
    }
};

// A number of bytes, with the promise that it and both addresses are multiples of `Alignment`.
template <size_t Alignment> struct aligned_size_t {
    static constexpr size_t align = Alignment;
    size_t value;
    __device__ explicit constexpr aligned_size_t(size_t bytes) : value(bytes) {}
    __device__ constexpr operator size_t() const { return value; }
};

enum class async_contract_fulfillment { none, async };

#ifdef __CUDA_ARCH__
namespace device {
__device__ __mbarrier_t *barrier_native_handle(barrier<thread_scope_block> &own) { return (__mbarrier_t *)&own; }
}

template <class T> constexpr size_t __alignment_of = alignof(std::conditional_t<std::is_void<T>::value, char, T>);
template <class Size> constexpr size_t __promised_by = 1;
template <size_t Alignment> constexpr size_t __promised_by<aligned_size_t<Alignment>> = Alignment;

// What a copy moves at a time: numbers of the arrays' own type, as a plain loop would, or else what is aligned.
template <class To, class From, class Size> struct __copied_by {
    static constexpr size_t of_both = std::min(__alignment_of<To>, __alignment_of<From>);
    static constexpr size_t alignment = std::max(of_both, __promised_by<Size>);
    static constexpr bool is_plain = std::is_same<const To, const From>::value && std::is_arithmetic<To>::value;
    using Bits = typename __words_of<(alignment < 4 ? alignment : 4)>::type;
    using Word = std::conditional_t<is_plain && of_both >= sizeof(Bits), To, Bits>;
};

// The share of one of so many threads in a copy.
template <class To, class From, class Size>
__device__ void __copy_share(unsigned rank, unsigned threads, To *to, From *from, Size size) {
    using Word = typename __copied_by<To, From, Size>::Word;
    size_t bytes = size;
    unsigned words = bytes / sizeof(Word);
    for (unsigned i = rank; i < words; i += threads) __copy_async((Word *)to + i, (const Word *)from + i);
    if (bytes % sizeof(Word) != 0 && rank == 0)
        for (size_t i = words * sizeof(Word); i < bytes; i++) __copy_async((char *)to + i, (const char *)from + i);
}

// One thread's copy, which is most often of one number or one vector.
template <class To, class From, class Size> __device__ void __copy_alone(To *to, From *from, Size size) {
    using Copy = __copied_by<To, From, Size>;
    using Word = typename Copy::Word;
    size_t bytes = size;
    if (bytes == sizeof(Word)) __copy_async((Word *)to, (const Word *)from);
    else if ((bytes == 8 || bytes == 16) && bytes <= Copy::alignment) __pipeline_memcpy_async(to, from, bytes);
    else __copy_share(0, 1, to, from, size);
}

template <class To, class From, class Size, thread_scope Scope, class Completion>
__device__ async_contract_fulfillment memcpy_async(To *to, From *from, Size size, barrier<Scope, Completion> &own) {
    __copy_alone(to, from, size);
    __barrier_track_copies<Scope>(&own.__words);
    return async_contract_fulfillment::async;
}

template <class Group, class To, class From, class Size, thread_scope Scope, class Completion>
__device__ async_contract_fulfillment memcpy_async(const Group &group, To *to, From *from, Size size,
                                                   barrier<Scope, Completion> &own) {
    __copy_share(group.thread_rank(), group.size(), to, from, size);
    __barrier_track_copies<Scope>(&own.__words);
    return async_contract_fulfillment::async;
}
#endif

}
