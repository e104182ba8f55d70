// Thrust's operators as objects, and its smallest functions.

namespace thrust {

using std::plus;
using std::minus;
using std::multiplies;
using std::divides;
using std::modulus;
using std::negate;
using std::equal_to;
using std::not_equal_to;
using std::less;
using std::less_equal;
using std::greater;
using std::greater_equal;
using std::logical_and;
using std::logical_or;
using std::logical_not;
using std::bit_and;
using std::bit_or;
using std::bit_xor;
using cuda::maximum;
using cuda::minimum;
using std::swap;

template <class T = void> struct identity {
    template <class U> __device__ constexpr U operator()(const U &x) const { return x; }
};
template <class T = void> struct square {
    template <class U> __device__ constexpr U operator()(const U &x) const { return x * x; }
};

template <class Argument, class Result> struct unary_function {
    typedef Argument argument_type;
    typedef Result result_type;
};
template <class First, class Second, class Result> struct binary_function {
    typedef First first_argument_type;
    typedef Second second_argument_type;
    typedef Result result_type;
};

template <class T, class Less = less<T>> __device__ T min(const T &a, const T &b, Less is_less = {}) {
    return is_less(b, a) ? b : a;
}
template <class T, class Less = less<T>> __device__ T max(const T &a, const T &b, Less is_less = {}) {
    return is_less(a, b) ? b : a;
}

}
