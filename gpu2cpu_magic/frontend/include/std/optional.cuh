// <optional>, for types that are copied bit by bit. It has the layout of the host's own.

namespace std {

struct nullopt_t {
    __device__ explicit constexpr nullopt_t(int) {}
};
constexpr nullopt_t nullopt(0);

template <class T> class optional {
    union {
        char __nothing;
        T __value;
    };
    bool __has_value;

    __device__ static constexpr bool __checked(bool has_value) {
        if constexpr (!__is_trivially_copyable(T)) __ir_unsupported("`optional`s of anything but plain data");
        return has_value;
    }

public:
    using value_type = T;

    __device__ constexpr optional() : __nothing(0), __has_value(__checked(false)) {}
    __device__ constexpr optional(nullopt_t) : optional() {}
    template <class U = T, enable_if_t<is_convertible<U, T>::value && !is_same<decay_t<U>, optional>::value, int> = 0>
    __device__ constexpr optional(U &&value) : __value(static_cast<U &&>(value)), __has_value(__checked(true)) {}

    __device__ constexpr bool has_value() const { return __has_value; }
    __device__ constexpr explicit operator bool() const { return __has_value; }
    __device__ constexpr void reset() { __has_value = false; }
    template <class... A> __device__ T &emplace(A &&...arguments) {
        __has_value = true;
        return *new (&__value) T(static_cast<A &&>(arguments)...);
    }
    template <class U> __device__ constexpr T value_or(U &&otherwise) const {
        return __has_value ? __value : static_cast<T>(otherwise);
    }

#define READERS(CONST)                                                       \
    __device__ constexpr CONST T &operator*() CONST { return __value; }      \
    __device__ constexpr CONST T *operator->() CONST { return &__value; }    \
    __device__ constexpr CONST T &value() CONST {                            \
        if (!__has_value) __ir_trap("`value()` of an empty `optional`");     \
        return __value;                                                      \
    }
    READERS()
    READERS(const)

    // An empty one comes before all others. Whatever converts to an `optional` may be compared with one.
#define COMPARISON(op)                                                                   \
    __device__ friend constexpr bool operator op(const optional &a, const optional &b) { \
        return a.__has_value && b.__has_value ? *a op *b : a.__has_value op b.__has_value; \
    }                                                                                    \
    template <class U, enable_if_t<is_arithmetic<U>::value, int> = 0>                    \
    __device__ friend constexpr bool operator op(const optional &a, U b) { return a ? *a op b : 0 op 1; } \
    template <class U, enable_if_t<is_arithmetic<U>::value, int> = 0>                    \
    __device__ friend constexpr bool operator op(U a, const optional &b) { return b ? a op *b : 1 op 0; }
    COMPARISON(==) COMPARISON(!=) COMPARISON(<) COMPARISON(<=) COMPARISON(>) COMPARISON(>=)
};

template <class T> optional(T) -> optional<T>;

template <class T> __device__ constexpr optional<decay_t<T>> make_optional(T &&value) { return value; }

}
