// The macros that every unit starts with: what nvcc's own headers and the usual #includes would define.
// They are in force for users' code, so only names that C or CUDA has claimed belong here.
// Those that depend on the computer come first, from `system.py`.

#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDA_ARCH__ 800
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __cplusplus 201703L
#define __STDC__ 1
#define __GNUC__ 12

#define NULL 0
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000
#define assert(e) ((e) ? (void)0 : __ir_assert("assertion `" #e "` failed"))

// limits.h
#define CHAR_BIT 8
#define CHAR_MIN ('\377' < 0 ? -128 : 0)
#define CHAR_MAX ('\377' < 0 ? 127 : 255)
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295u
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807l
#define ULONG_MAX 18446744073709551615ul
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807ll
#define ULLONG_MAX 18446744073709551615ull

// stdint.h and inttypes.h
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define SIZE_MAX ULONG_MAX
#define INT8_C(n) n
#define UINT8_C(n) n
#define INT16_C(n) n
#define UINT16_C(n) n
#define INT32_C(n) n
#define UINT32_C(n) n##u
#define PRId32 "d"
#define PRIi32 "i"
#define PRIu32 "u"
#define PRIx32 "x"
#ifndef __APPLE__
#define INT64_MIN LONG_MIN
#define INT64_MAX LONG_MAX
#define UINT64_MAX ULONG_MAX
#define INT64_C(n) n##l
#define UINT64_C(n) n##ul
#define PRId64 "ld"
#define PRIi64 "li"
#define PRIu64 "lu"
#define PRIx64 "lx"
#else
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INT64_C(n) n##ll
#define UINT64_C(n) n##ull
#define PRId64 "lld"
#define PRIi64 "lli"
#define PRIu64 "llu"
#define PRIx64 "llx"
#endif

// float.h
#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN 1.17549435e-38f
#define FLT_MAX 3.40282347e+38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
#define DBL_EPSILON 2.2204460492503131e-16

// math.h
#define INFINITY (1.0f / 0.0f)
#define NAN __ir_bitcast_f32(0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VAL (1.0 / 0.0)
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

// math_constants.h
#define CUDART_INF_F INFINITY
#define CUDART_NAN_F __ir_bitcast_f32(0x7fffffff)
#define CUDART_MAX_NORMAL_F FLT_MAX
#define CUDART_MIN_DENORM_F 1.40129846e-45f
#define CUDART_NEG_ZERO_F (-0.0f)
#define CUDART_ZERO_F 0.0f
#define CUDART_ONE_F 1.0f
#define CUDART_THIRD_F 0.33333334f
#define CUDART_SQRT_HALF_F 0.70710677f
#define CUDART_SQRT_TWO_F 1.4142135f
#define CUDART_SQRT_2_OVER_PI_F 0.7978846f
#define CUDART_PI_F 3.1415927f
#define CUDART_PIO2_F 1.5707964f
#define CUDART_PIO4_F 0.7853982f
#define CUDART_2_OVER_PI_F 0.63661975f
#define CUDART_L2E_F 1.442695f
#define CUDART_LN2_F 0.6931472f
#define CUDART_INF HUGE_VAL
#define CUDART_NAN __ir_bitcast_f64(0xfff8000000000000ul)
#define CUDART_PI M_PI

// The device runtime's.
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDisableTiming 2
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamTailLaunch ((cudaStream_t)3)
#define cudaStreamFireAndForget ((cudaStream_t)4)

// GCC's other spellings of keywords.
#define __attribute __attribute__
#define __complex __complex__
#define __const const
#define __const__ const
#define __decltype decltype
#define __extension__
#define __null 0L
#define __signed__ signed
#define __volatile volatile
#define __volatile__ volatile

// Other names for the library's functions.
#define __assume __builtin_assume
#define __fmaf_ieee_rn __fmaf_rn
#define __isnanf isnan
#define __isinff isinf
#define __finitef isfinite
