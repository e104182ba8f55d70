// The preprocessor.
#define SQUARE(x) ((x) * (x))
#define TEXT(x) #x
#define EXPANDED_TEXT(x) TEXT(x)
#define JOIN(a, b) a ## b
#define SUM(first, ...) sum(first, ##__VA_ARGS__)
#define APPLY SQUARE
#define LONG_ONE 1 + \
    2
#define NOTHING()
#define GLUED 1 ## 2

#if defined(SQUARE) && !defined MISSING && (1 << 4) > 0xF && MISSING == 0 && -1 < 0 && 'a' == 97
#define BRANCH 1
#elif 1 / 0
#error never read
#else
don't tokenise “this”
#endif
#if __has_include(<stdio.h>) && !__has_include("absent.h") && -1 > 0u && -7 / 2 == -3 && (1 ? ~0 : 1 % 0)
#define FOUND true
#endif

__device__ int sum(int a, int b = 0, int c = 0) { return a + b + c; }

__global__ void test() {
    int self = 3, value1 = 4;
#define self (self + 1)
    CHECK(SQUARE(SQUARE(1 + 1)) == 16 && APPLY(3) == 9 && self == 4 && SQUARE(self) == 16);
    CHECK(JOIN(value, 1) == 4 && JOIN(, 5) == 5 && JOIN(1e, 3) == 1000 && GLUED == 12 NOTHING());
    CHECK(sizeof TEXT(a   +  "b") == 8 && sizeof TEXT(BRANCH) == 7 && sizeof EXPANDED_TEXT(BRANCH) == 2);
    CHECK(SUM(1) == 1 && SUM(1, 2, SQUARE(2)) == 7 && LONG_ONE * 2 == 5);
    CHECK(BRANCH == 1 && FOUND && __LINE__ == 33 && __COUNTER__ + 1 == __COUNTER__);
    CHECK(sizeof "??/" == 4 && sizeof "/* // */" == 9 /* a comment */);
#undef BRANCH
#ifndef BRANCH
    _Pragma("unroll") for (int i = 0; i < 2; i++) value1 ^= 1 << i;
#endif
    CHECK(value1 == 7);
}
