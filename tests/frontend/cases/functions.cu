// Overloads, defaults, recursion, and variables that outlive a call.
const int WIDTH = 4;
constexpr unsigned AREA = WIDTH * WIDTH;
static const float HALF = 1 / 2.0f;
constexpr int PRIMES[] = {2, 3, 5};
static_assert(AREA == 16, "four fours");
struct Entry { char key; const char *name; unsigned low : 4, high : 4; };

extern __device__ int counter;
__constant__ float weights[2][2] = {{HALF, -1}, 3};
__device__ short table[AREA] = {1, 2, 3}, *middle = &table[1] + 1;
__device__ Entry entries[] = {{'a', "first", 1, 2}, Entry{'b', "second"}};

__device__ int kind(int) { return 1; }
__device__ int kind(unsigned) { return 2; }
__device__ int kind(double) { return 3; }
__device__ int kind(int *) { return 4; }
__device__ int kind(const int *) { return 5; }
__device__ int kind(void *) { return 6; }
__device__ int kind(long, int) { return 7; }
__device__ int kind(long long, int) { return 8; }
__device__ int kind(bool) { return 9; }

__host__ __device__ static __forceinline__ int scaled(int x, int by = WIDTH, int plus = 0);
extern "C" { __device__ bool is_odd(unsigned n); }
extern "C" __device__ bool is_even(unsigned n) noexcept { return n == 0 || is_odd(n - 1); }
__device__ int next(void) { static int state = 10; return state++; }
__device__ void bump() { counter++; }
__device__ void bump_twice() { bump(); return bump(); }
__device__ constexpr int square(int x) { return x * x; }
__device__ unsigned char narrowed(float x) { return x; }
__device__ int (max)(int, int) { return -1; }
__device__ float (*second_row(float (*rows)[2]))[2] { return rows + 1; }

__global__ void test() {
    int n = 0, WIDTH = 100;
    const int fixed = ::WIDTH + 1;
    float sizes[fixed * AREA], real = 0;
    CHECK(sizeof sizes == 320 && HALF == 0.5 && *&fixed == 5 && PRIMES[n + 2] == 5);
    CHECK(kind('a') == 1 && kind(1u) == 2 && kind(real) == 3 && kind(&n) == 4 && kind(&fixed) == 5);
    CHECK(kind(&real) == 6 && kind(1l, 0) == 7 && kind(1ll, 'a') == 8 && kind(n < 1) == 9);
    CHECK(scaled(2) == 8 && scaled(2, WIDTH) == 200 && scaled(2.9, 1, 1) == 3 && narrowed(200.5f) == 200);
    CHECK(is_even(6) && !is_even(3) && square(n + 3) == 9);
    CHECK(max(1, 2) == -1 && (*second_row(weights))[0] == 3 && sizeof(uint_fast16_t) == 8);
    CHECK(next() == 10 && next() == 11);
    bump_twice();
    CHECK(counter == 42);
    CHECK(weights[0][0] == 0.5f && weights[1][0] == 3 && weights[1][1] == 0 && *middle == 3 && table[15] == 0);
    CHECK(sizeof entries == 48 && entries[1].name[2] == 'c' && entries[0].high == 2 && entries[0].low == 1);
}

__host__ __device__ static __forceinline__ int scaled(int x, int by, int plus) { return x * by + plus; }
__device__ bool is_odd(unsigned n) { return n != 0 && is_even(n - 1); }
__device__ int counter = 40;
