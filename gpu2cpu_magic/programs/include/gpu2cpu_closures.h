// What the class of an extended lambda is made from. `closures.py` shows how each is used.
#pragma once

namespace gpu2cpu {

template <class Type> struct Unqualified { typedef Type type; };
template <class Type> struct Unqualified<const Type> { typedef Type type; };

// A captured variable. C++ has no way to copy an array, and the device is given only its bytes anyway.
template <class Type> struct Captured {
    Captured(const Type &original) : copy(original) {}
    Type copy;
};
template <class Element, size_t count> struct Captured<Element[count]> {
    Captured(const Element (&original)[count]) { __builtin_memcpy(copy, original, sizeof copy); }
    alignas(Element) char copy[sizeof(Element[count])];
};

// What the host has of a `__device__` lambda. It is never called, but a declaration may ask what it returns.
struct UnknownResult;
struct OnlyOnDevice {
    template <class... Arguments>
    __attribute__((error("it is a __device__ function, which host code cannot call")))
    UnknownResult &operator()(Arguments &&...) const;
};

// The bytes at the start of a closure, which the device skips: the host's own lambda, and one to mark its end.
struct EndOfPart;
template <int size, int alignment, class Lambda, class> struct HostPart { typedef Lambda Base; };
template <class Lambda> struct PartFor {
    typedef HostPart<(__is_empty(Lambda) ? 0 : sizeof(Lambda)) + 1, alignof(Lambda), Lambda, EndOfPart> type;
};

// The device takes these names for global variables. If a local or a member hides one, the host's build fails.
template <bool... is_global> struct NamesTheGlobals {};
template <bool... rest> struct NamesTheGlobals<true, rest...> : NamesTheGlobals<rest...> {};
template <bool... rest> struct NamesTheGlobals<false, rest...>;

// C++ deduces the types of the captures, but not together with the types and constants that are `Given`.
template <template <class...> class Closure, class... Given> struct Closing {
    template <class Lambda, class... Types>
    static Closure<Given..., Types..., typename PartFor<Lambda>::type>
    of(const Lambda &lambda, const Types &...captures) {
        return {lambda, captures...};
    }
};

}

// nvcc's tests for the class of an extended lambda.
namespace gpu2cpu {
template <class Type> constexpr bool is_for_device(typename Type::gpu2cpu_for_device *) { return true; }
template <class Type> constexpr bool is_for_device(...) { return false; }
template <class Type> constexpr bool is_for_both(typename Type::gpu2cpu_for_both *) { return true; }
template <class Type> constexpr bool is_for_both(...) { return false; }
}
#define __nv_is_extended_device_lambda_closure_type(...) ::gpu2cpu::is_for_device<__VA_ARGS__>(nullptr)
#define __nv_is_extended_host_device_lambda_closure_type(...) ::gpu2cpu::is_for_both<__VA_ARGS__>(nullptr)
