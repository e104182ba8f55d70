// <ratio>, and of <chrono> its durations, time points and clock, which is that of `clock64`.

namespace std {

template <intmax_t Numerator, intmax_t Denominator = 1> struct ratio {
    static constexpr intmax_t num = (Denominator < 0 ? -Numerator : Numerator) / std::gcd(Numerator, Denominator);
    static constexpr intmax_t den = (Denominator < 0 ? -Denominator : Denominator) / std::gcd(Numerator, Denominator);
    using type = ratio<num, den>;
};

template <class A, class B> using ratio_multiply = typename ratio<
    A::num / std::gcd(A::num, B::den) * (B::num / std::gcd(B::num, A::den)),
    A::den / std::gcd(B::num, A::den) * (B::den / std::gcd(A::num, B::den))>::type;
template <class A, class B> using ratio_divide = ratio_multiply<A, ratio<B::den, B::num>>;

using nano = ratio<1, 1000000000>;
using micro = ratio<1, 1000000>;
using milli = ratio<1, 1000>;

namespace chrono {

template <class Rep, class Period = ratio<1>> class duration;

template <class To, class Rep, class Period> __device__ constexpr To duration_cast(const duration<Rep, Period> &from) {
    using Scale = ratio_divide<Period, typename To::period>;
    using Wide = common_type_t<Rep, typename To::rep, intmax_t>;
    return To((typename To::rep)((Wide)from.count() * (Wide)Scale::num / (Wide)Scale::den));
}

// The coarsest duration that holds either of two exactly.
template <class A, class B> using __common_duration = duration<
    common_type_t<typename A::rep, typename B::rep>,
    ratio<std::gcd(A::period::num, B::period::num), std::lcm(A::period::den, B::period::den)>>;

template <class Rep, class Period> class duration {
    Rep ticks;

public:
    using rep = Rep;
    using period = typename Period::type;

    duration() = default;
    template <class Count, enable_if_t<is_arithmetic<Count>::value, int> = 0>
    __device__ explicit constexpr duration(Count count) : ticks(count) {}
    template <class R, class P, enable_if_t<is_floating_point<Rep>::value ||
                                            (ratio_divide<P, Period>::den == 1 && !is_floating_point<R>::value), int> = 0>
    __device__ constexpr duration(const duration<R, P> &other) : ticks(duration_cast<duration>(other).count()) {}

    __device__ static constexpr duration zero() { return duration(0); }
    __device__ constexpr Rep count() const { return ticks; }
    __device__ constexpr duration operator-() const { return duration(-ticks); }
    __device__ constexpr duration &operator+=(const duration &other) { return ticks += other.ticks, *this; }
    __device__ constexpr duration &operator-=(const duration &other) { return ticks -= other.ticks, *this; }

#define WITH_DURATION(op, Result)                                                                          \
    template <class R, class P> __device__ constexpr auto operator op(const duration<R, P> &other) const { \
        using Common = __common_duration<duration, duration<R, P>>;                                        \
        return Result(Common(*this).count() op Common(other).count());                                     \
    }
    WITH_DURATION(+, Common) WITH_DURATION(-, Common) WITH_DURATION(%, Common) WITH_DURATION(/, )
    WITH_DURATION(==, ) WITH_DURATION(!=, ) WITH_DURATION(<, ) WITH_DURATION(<=, ) WITH_DURATION(>, ) WITH_DURATION(>=, )

#define WITH_NUMBER(op)                                                           \
    template <class Number, enable_if_t<is_arithmetic<Number>::value, int> = 0>   \
    __device__ constexpr duration<common_type_t<Rep, Number>, Period> operator op(Number number) const { \
        return duration<common_type_t<Rep, Number>, Period>(ticks op number);     \
    }
    WITH_NUMBER(*) WITH_NUMBER(/)
};

using nanoseconds = duration<int64_t, nano>;
using microseconds = duration<int64_t, micro>;
using milliseconds = duration<int64_t, milli>;
using seconds = duration<int64_t>;
using minutes = duration<int64_t, ratio<60>>;
using hours = duration<int64_t, ratio<3600>>;

template <class Clock, class Duration = typename Clock::duration> class time_point {
    Duration elapsed;

public:
    using clock = Clock;
    using duration = Duration;

    __device__ constexpr time_point() : elapsed(0) {}
    __device__ explicit constexpr time_point(const Duration &elapsed) : elapsed(elapsed) {}
    __device__ constexpr Duration time_since_epoch() const { return elapsed; }

#define MOVED(op)                                                                                             \
    template <class R, class P> __device__ constexpr auto operator op(const chrono::duration<R, P> &by) const { \
        return time_point<Clock, decltype(elapsed op by)>(elapsed op by);                                     \
    }
    MOVED(+) MOVED(-)

#define WITH_TIME(op)                                                                                  \
    template <class D> __device__ constexpr auto operator op(const time_point<Clock, D> &other) const { \
        return elapsed op other.time_since_epoch();                                                    \
    }
    WITH_TIME(-) WITH_TIME(==) WITH_TIME(!=) WITH_TIME(<) WITH_TIME(<=) WITH_TIME(>) WITH_TIME(>=)
};

struct system_clock {
    using duration = nanoseconds;
    using rep = int64_t;
    using period = nano;
    using time_point = chrono::time_point<system_clock, nanoseconds>;
    __device__ static time_point now() { return time_point(nanoseconds(clock64())); }
};
using high_resolution_clock = system_clock;

}

}
