// Packed structs, aligned typedefs, wide characters, and integers of 128 bits.

struct __attribute__((packed)) Header { char tag; int length; double when; const char *name; short pair[2]; };
#pragma pack(push, 2)
struct Halved { char tag; long value; unsigned low : 5, high : 30; };
#pragma pack(pop)
struct Usual { char tag; long value; };
typedef float __attribute__((aligned(16))) Aligned;
typedef int Loose __attribute__((aligned(1)));
struct Holds { char tag; Aligned x; char more; Loose y; };
__device__ Header stored = {'s', 7, 0.5, nullptr, {1, 2}};

using Wide = unsigned __int128;
constexpr Wide BIG = (Wide(1) << 100) + 5;
__device__ Wide modular(Wide a, Wide b, Wide m) { return a * b % m; }

__global__ void test() {
    CHECK(sizeof(Header) == 25 && alignof(Header) == 1 && sizeof(Halved) == 16 && sizeof(Usual) == 16);
    CHECK(offsetof(Holds, x) == 16 && offsetof(Holds, y) == 21 && sizeof(Holds) == 32 && alignof(Aligned) == 16);
    Header headers[2] = {stored, {'b', -3, 1.5, "name", {4, 5}}};
    headers[1].length *= 2, headers[0].pair[1]++;
    CHECK(headers[1].length == -6 && headers[1].when == 1.5 && headers[1].name[1] == 'a' && headers[0].pair[1] == 3);
    Halved halved{1, -2, 17, 1000000000};
    halved.high += halved.low++;
    CHECK(halved.value == -2 && halved.low == 18 && halved.high == 1000000017);
    CHECK(L'a' == 97 && sizeof(u'a') == 2 && U'\x1234' == 0x1234 && std::is_same_v<decltype(+U'a'), unsigned>);

    Wide big = BIG;
    __int128 negative = -(__int128)big;
    CHECK(sizeof big == 16 && (unsigned long)(big >> 64) == 1ul << 36 && (int)big == 5 && (negative >> 100) == -2);
    CHECK(big / 3 * 3 + big % 3 == big && negative / 7 == -(__int128)(big / 7) && negative < 0 && Wide(negative) > big);
    CHECK(modular(~0ul, ~0ul - 1, 1000000007) == 532600269 && (double)big == 0x1p100 && Wide(0x1p100) == big - 5);
    big++, big <<= 3;
    CHECK(big - 48 == Wide(1) << 103 && big && !(big ^ big));
}
