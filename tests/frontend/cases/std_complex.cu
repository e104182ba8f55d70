// Complex numbers.
#include <complex>
#include <type_traits>

using Float = std::complex<float>;
using Double = std::complex<double>;

template <class A, class B> constexpr bool same = std::is_same_v<A, B>;
__device__ bool near(Double a, Double b) { return std::abs(a - b) < 1e-12; }

__global__ void test() {
    Float a(3, 4), b = {1, -2}, zero;
    CHECK(sizeof a == 8 && alignof(Float) == 4 && alignof(Double) == 8 && reinterpret_cast<float *>(&a)[1] == 4);
    CHECK(a + b == Float(4, 2) && a - b == Float(2, 6) && a * b == Float(11, -2) && a / b == Float(-1, 2) && -a != +a);
    CHECK(2.0f * a == Float(6, 8) && 1.0f - a == Float(-2, -4) && a / 2.0f == Float(1.5f, 2) && 5.0f / b == Float(1, 2));
    CHECK(zero == 0.0f && 3.0f != a && std::isinf((a / zero).real()) && near(Double(1e200, 1e200) / Double(0, 1e200), {1, -1}));
    b *= b;
    b += 1;
    b -= Double(0, 1);
    CHECK(b.real() == -2 && b.imag() == -5);
    CHECK(std::is_convertible_v<Float, Double> && !std::is_convertible_v<Double, Float> && Float(Double(3, 4)) == a);
    CHECK(abs(a) == 5 && norm(a) == 25 && conj(a) == Float(3, -4) && real(a) == 3 && imag(a) == 4 && proj(a) == a);
    CHECK(std::norm(3) == 9 && same<decltype(std::real(3)), double> && std::imag(2.0f) == 0 && near(std::arg(-1.0), M_PI));
    CHECK(std::sqrt(4.0f) == 2 && same<decltype(std::exp(1.0f)), float> && std::abs(-2) == 2 && std::pow(2.0, 3.0) == 8);

    Double z(0.5, -0.75), i(0, 1);
    CHECK(near(std::polar(2.0, M_PI / 2), 2.0 * i) && near(exp(i * M_PI), -1) && near(log(exp(z)), z) && near(log10(Double(100)), 2));
    CHECK(sqrt(a) == Float(2, 1) && sqrt(Double(-4, 0.0)) == 2.0 * i && sqrt(Double(-4, -0.0)) == -2.0 * i && sqrt(zero) == zero);
    CHECK(near(pow(z, 3), z * z * z) && near(pow(z, -2), 1.0 / (z * z)) && near(pow(z, 0.5), sqrt(z)));
    CHECK(near(pow(i, i), exp(-M_PI / 2)) && near(pow(M_E, z), exp(z)) && same<decltype(pow(a, 0.5)), Double>);
    CHECK(near(sin(z), (exp(i * z) - exp(-i * z)) / (2.0 * i)) && near(cos(z), cosh(i * z)) && near(tan(z), sin(z) / cos(z)));
    CHECK(near(sinh(z) + cosh(z), exp(z)) && near(tanh(Double(1000, 1)), 1));
    CHECK(near(asin(sin(z)), z) && near(acos(cos(z)), z) && near(atan(tan(z)), z));
    CHECK(near(asinh(sinh(z)), z) && near(acosh(cosh(z)), z) && near(atanh(tanh(z)), z));
    CHECK(asin(Double(2, 0.0)).imag() > 0 && asin(Double(2, -0.0)).imag() < 0);
}
