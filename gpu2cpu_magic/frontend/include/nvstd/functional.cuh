// <nvfunctional>: anything that can be called, kept in place beside a pointer to the code that calls it.

namespace nvstd {

template <class Signature> class function;

template <class Result, class... Parameters> class function<Result(Parameters...)> {
    struct alignas(8) Room { unsigned long long words[8]; } room = {};
    Result (*caller)(void *, Parameters...) = nullptr;

    template <class Callable> __device__ static Result call(void *callable, Parameters... arguments) {
        return (Result)(*(Callable *)callable)(static_cast<Parameters &&>(arguments)...);
    }

public:
    using result_type = Result;

    function() = default;
    __device__ function(decltype(nullptr)) {}
    template <class Callable, std::enable_if_t<std::is_invocable_r_v<Result, Callable &, Parameters...>, int> = 0>
    __device__ function(Callable callable) : caller(call<Callable>) {
        if constexpr (sizeof(Callable) > sizeof(Room) || alignof(Callable) > 8 || !__is_trivially_copyable(Callable))
            __ir_unsupported("`nvstd::function`s that hold more than 64 bytes, or anything but plain data");
        new (&room) Callable(callable);
        if constexpr (std::is_pointer_v<Callable>)
            if (!callable) caller = nullptr;
    }

    __device__ explicit operator bool() const { return caller != nullptr; }
    __device__ Result operator()(Parameters... arguments) const {
        return caller((void *)&room, static_cast<Parameters &&>(arguments)...);
    }
    __device__ void swap(function &other) { std::swap(*this, other); }
    __device__ bool operator==(decltype(nullptr)) const { return caller == nullptr; }
    __device__ bool operator!=(decltype(nullptr)) const { return caller != nullptr; }
};

}
