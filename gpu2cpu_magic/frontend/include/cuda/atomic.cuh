// <cuda/atomic>. An atomic with a memory order is a relaxed one, with a fence before it to release and a fence
// after it to acquire. Host code has this text too, with the primitives of gpu2cpu_atomics.h.

namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread = 10 };

using memory_order = std::memory_order;
constexpr memory_order memory_order_relaxed = std::memory_order_relaxed;
constexpr memory_order memory_order_consume = std::memory_order_consume;
constexpr memory_order memory_order_acquire = std::memory_order_acquire;
constexpr memory_order memory_order_release = std::memory_order_release;
constexpr memory_order memory_order_acq_rel = std::memory_order_acq_rel;
constexpr memory_order memory_order_seq_cst = std::memory_order_seq_cst;

#ifdef __CUDA_ARCH__
// A CPU has one memory, so the scopes run alike. The checker tells them apart by these three names.
#define UPDATE(name, kind) \
    template <class W> __device__ static W name(W *word, W value) { return __ir_atomic(kind, word, value); }
#define PRIMITIVES(name)                                                                                     \
    struct name {                                                                                            \
        template <class W> __device__ static W load(const W *word) { return *(const volatile W *)word; }     \
        template <class W> __device__ static void store(W *word, W value) { *(volatile W *)word = value; }   \
        template <class W> __device__ static W compare_exchange(W *word, W expected, W value) {              \
            return __ir_atomic("compare_exchange", word, expected, value);                                   \
        }                                                                                                    \
        UPDATE(exchange, "exchange") UPDATE(add, "add") UPDATE(least, "min") UPDATE(greatest, "max")         \
        UPDATE(bit_and, "and") UPDATE(bit_or, "or") UPDATE(bit_xor, "xor")                                   \
        __device__ static void acquire() { __ir_fence("acquire"); }                                          \
        __device__ static void release() { __ir_fence("release"); }                                          \
        __device__ static void fence() { __ir_fence(); }                                                     \
    };
PRIMITIVES(__scoped_block)
PRIMITIVES(__scoped_device)
PRIMITIVES(__scoped_system)

template <class To, class From> __device__ To __same_bits(From value) { return *(To *)&value; }
#endif

template <thread_scope Scope> struct __scoped : __scoped_block {};
template <> struct __scoped<thread_scope_device> : __scoped_device {};
template <> struct __scoped<thread_scope_system> : __scoped_system {};

__device__ void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
    if (order == memory_order_relaxed) return;
    if (scope <= thread_scope_device) __scoped_device::fence();
    else __scoped_block::fence();
}

__device__ void atomic_signal_fence(memory_order) {}

// The integers that a value of so many bytes is kept in.
template <size_t Bytes> struct __words_of { using type = unsigned long long; using signed_type = long long; };
template <> struct __words_of<4> { using type = unsigned; using signed_type = int; };
template <> struct __words_of<2> { using type = unsigned short; using signed_type = short; };
template <> struct __words_of<1> { using type = unsigned char; using signed_type = signed char; };

template <class T> struct __held_value {
    alignas(sizeof(T)) T __value;
    __device__ T *__address() const { return const_cast<T *>(&__value); }
};

template <class T> struct __referred_value {
    T *__pointer;
    __device__ T *__address() const { return __pointer; }
};

// All that `atomic` and `atomic_ref` do. `Place` is one of the two classes above.
template <class T, thread_scope Scope, class Place> class __atomic_operations {
    using Memory = __scoped<Scope>;
    using Word = typename __words_of<sizeof(T)>::type;
    using SignedWord = typename __words_of<sizeof(T)>::signed_type;
    using Step = std::conditional_t<std::is_pointer<T>::value, ptrdiff_t, T>;
    static constexpr bool is_whole_word = std::is_integral<T>::value && sizeof(T) >= 4;
    static_assert(sizeof(T) == sizeof(Word), "here an atomic must have 1, 2, 4 or 8 bytes");

    __device__ Word *word() const { return (Word *)__place.__address(); }
    __device__ static Word to_word(T value) {
        if constexpr (std::is_integral<T>::value) return (Word)value;
        else return __same_bits<Word>(value);
    }
    __device__ static T from_word(Word bits) {
        if constexpr (std::is_integral<T>::value) return (T)bits;
        else return __same_bits<T>(bits);
    }
    __device__ static void before(memory_order order) {
        if (order >= memory_order_release) Memory::release();
    }
    __device__ static T after(memory_order order, T found) {
        if (order != memory_order_relaxed && order != memory_order_release) Memory::acquire();
        return found;
    }
    // Any update, as a compare-and-swap loop.
    template <class Update> __device__ T retrying(Update update) const {
        Word found = 0, guess;
        do {
            guess = found;
            found = Memory::compare_exchange(word(), guess, to_word(update(from_word(guess))));
        } while (found != guess);
        return from_word(found);
    }

protected:
    Place __place;
    __atomic_operations() = default;
    __device__ constexpr __atomic_operations(Place place) : __place(place) {}

public:
    using value_type = T;
    static constexpr bool is_always_lock_free = true;
    __device__ bool is_lock_free() const { return true; }

#define ORDER memory_order order = memory_order_seq_cst
    __device__ T load(ORDER) const { return after(order, from_word(Memory::load(word()))); }
    __device__ operator T() const { return load(); }

    __device__ void store(T value, ORDER) const {
        before(order);
        Memory::store(word(), to_word(value));
        if (order == memory_order_seq_cst) Memory::fence();  // No later load may pass it.
    }

    __device__ T exchange(T value, ORDER) const {
        before(order);
        if constexpr (sizeof(T) < 4) return after(order, retrying([=](T) { return value; }));
        else return after(order, from_word(Memory::exchange(word(), to_word(value))));
    }

    __device__ bool compare_exchange_strong(T &expected, T value, ORDER) const {
        before(order);
        Word guess = to_word(expected), found = Memory::compare_exchange(word(), guess, to_word(value));
        expected = after(order, from_word(found));
        return found == guess;
    }
    __device__ bool compare_exchange_strong(T &expected, T value, memory_order success, memory_order failure) const {
        bool is_exchanged = compare_exchange_strong(expected, value, success);
        after(failure, expected);
        return is_exchanged;
    }
    template <class... Orders> __device__ bool compare_exchange_weak(T &expected, T value, Orders... orders) const {
        return compare_exchange_strong(expected, value, orders...);
    }

    __device__ T fetch_add(Step step, ORDER) const {
        before(order);
        if constexpr (std::is_floating_point<T>::value) return after(order, Memory::add(__place.__address(), step));
        else if constexpr (is_whole_word) return after(order, Memory::add(word(), (Word)step));
        else if constexpr (std::is_pointer<T>::value)
            return after(order, from_word(Memory::add(word(), (Word)step * sizeof(*T()))));
        else return after(order, retrying([=](T old) { return (T)(old + step); }));
    }
    __device__ T fetch_sub(Step step, ORDER) const { return fetch_add(-step, order); }

#define FETCH(name, primitive, Operand, result)                                                              \
    __device__ T name(T value, ORDER) const {                                                                \
        before(order);                                                                                       \
        if constexpr (is_whole_word) return after(order, Memory::primitive((Operand *)word(), (Operand)value)); \
        else return after(order, retrying([=](T old) { return (T)(result); }));                              \
    }
#define COMPARED std::conditional_t<std::is_signed<T>::value, SignedWord, Word>
    FETCH(fetch_and, bit_and, Word, old & value)
    FETCH(fetch_or, bit_or, Word, old | value)
    FETCH(fetch_xor, bit_xor, Word, old ^ value)
    FETCH(fetch_min, least, COMPARED, value < old ? value : old)
    FETCH(fetch_max, greatest, COMPARED, old < value ? value : old)

    __device__ T operator++(int) const { return fetch_add(1); }
    __device__ T operator--(int) const { return fetch_sub(1); }
    __device__ T operator++() const { return *this += 1; }
    __device__ T operator--() const { return *this -= 1; }
    __device__ T operator+=(Step step) const {
        if constexpr (is_whole_word) return (Word)fetch_add(step) + (Word)step;  // Signed atomics wrap.
        else return fetch_add(step) + step;
    }
    __device__ T operator-=(Step step) const { return *this += -step; }
    __device__ T operator&=(T value) const { return fetch_and(value) & value; }
    __device__ T operator|=(T value) const { return fetch_or(value) | value; }
    __device__ T operator^=(T value) const { return fetch_xor(value) ^ value; }

    __device__ void wait(T old, ORDER) const {
        while (Memory::load(word()) == to_word(old)) {}
        after(order, old);
    }
    __device__ void notify_one() const {}
    __device__ void notify_all() const {}
};

template <class T, thread_scope Scope = thread_scope_system>
struct atomic : __atomic_operations<T, Scope, __held_value<T>> {
    atomic() = default;
    __device__ constexpr atomic(T value) : __atomic_operations<T, Scope, __held_value<T>>(__held_value<T>{value}) {}
    atomic(const atomic &) = delete;
    atomic &operator=(const atomic &) = delete;
    __device__ T operator=(T value) { return this->store(value), value; }
};

template <class T, thread_scope Scope = thread_scope_system>
struct atomic_ref : __atomic_operations<T, Scope, __referred_value<T>> {
    static constexpr size_t required_alignment = sizeof(T);
    __device__ explicit atomic_ref(T &value)
        : __atomic_operations<T, Scope, __referred_value<T>>(__referred_value<T>{&value}) {}
    atomic_ref(const atomic_ref &) = default;
    atomic_ref &operator=(const atomic_ref &) = delete;
    __device__ T operator=(T value) const { return this->store(value), value; }
};

// For builtin_atomics.cuh.
template <class T> __device__ atomic_ref<std::remove_cv_t<T>> __atomic_at(T *address) {
    return atomic_ref<std::remove_cv_t<T>>(*(std::remove_cv_t<T> *)address);
}

#undef ORDER
#undef FETCH
#undef COMPARED

}
