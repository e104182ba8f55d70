// Literals, promotions, conversions and operators.
__device__ int calls;
__device__ int counted(int x) { calls++; return x; }

__global__ void test() {
    CHECK(0x1F + 017 + 0b101 + 1'024 == 1075);
    CHECK(sizeof(2147483647) == 4 && sizeof(2147483648) == 8 && sizeof(0xffffffff) == 4);
    CHECK(-0x80000000 > 0 && -2147483648 < 0 && -1u > 0 && -1ull >> 63 == 1);
    CHECK(1e-3f != 1e-3 && 0x1.8p1 == 3 && .5f == 0.5 && 1.e2 == 100 && 0.0f == 0);
    CHECK(1.00000017881393432617187499f == 1.00000011920928955078125);
    CHECK('a' == 97 && '\n' == 10 && '\xff' == -1 && '\101' == 'A' && sizeof('a') == 1 && 'ab' == 0x6162);
    CHECK(sizeof("a" "\1" "23") == 5 && R"x(a\n)")x"[1] == '\\' && "é"[1] == '\xa9');
    CHECK(sizeof(long int) == 8 && sizeof(short unsigned) == 2 && sizeof(unsigned) == 4 && sizeof(bool) == 1);

    unsigned char byte = 200;
    signed char tiny = -3;
    unsigned one = 1;
    int minus = -7;
    long wide = -1;
    float third = 1.0f / 3;
    CHECK(byte + byte == 400 && ~byte == -201 && -byte == -200 && sizeof(+byte) == 4);
    CHECK(minus > one && wide < one && (unsigned long)wide > one && tiny + one == 4294967294u);
    CHECK(minus / 2 == -3 && minus % 2 == -1 && minus >> 1 == -4 && (unsigned)minus >> 28 == 15);
    CHECK(sizeof(one << wide) == 4 && (1ll << 40) == 1099511627776);
    CHECK(sizeof(third * 2) == 4 && sizeof(third * 2.0) == 8 && third != 1.0 / 3 && sizeof(wide * third) == 4);
    CHECK((int)-2.9f == -2 && int(third * 10) == 3 && (float(minus) / 2) == -3.5f && unsigned{} == 0);
    CHECK(static_cast<short>(70000 + minus) == 4457 && (float)16777217 == 16777216);
    CHECK((bool)third && !(bool)-0.0f && (bool)256 == 1 && true + true == 2);
    CHECK((byte += 100) == 44 && (tiny >>= 1) == -2 && (minus *= 1.5) == -10 && (one -= 2) == 4294967295u);
    CHECK((not false and (5 bitand 4) == 4) or false);

    bool flag = false;
    flag |= 2;
    flag += 1;
    CHECK(flag == 1);
    int a = 5, b = a++, c = ++a, d;
    CHECK(a == 7 && b == 5 && c == 7);
    d = b = c = 2.7;
    (d += 3) *= 2;
    ++(++d);
    CHECK(d == 12 && b == 2);
    CHECK((a = 1, a + 1) == 2 && 2 + 3 * 4 - 6 / 2 == 11 && (1 | 2 ^ 3 & 4) == 3 && 1 << 2 + 1 == 8);

    CHECK(!(counted(0) && counted(1)) && (counted(1) || counted(1)) && calls == 2);
    CHECK((a ? counted(4) : counted(5)) == 4 && sizeof(counted(1)) == 4 && calls == 3);
    CHECK((1 && counted(2)) && !(0 && counted(2)) && (counted(0) || 1) && calls == 5);
    CHECK((a ? -1 : 1u) > 0 && sizeof(a ? 1 : 1.0) == 8 && sizeof(a ? byte : byte) == 1);
    (a ? b : c) = 9;
    a ? d = 1 : d = 2;
    !a ? d = 3 : c = 4;
    CHECK(b == 9 && c == 4 && d == 1);
    a ? (void)counted(0) : (void)0;
    CHECK(calls == 6);

    auto half = third / 2;
    const auto *pointer = &wide;
    decltype(byte) same = 257;
    using Real = double;
    CHECK(sizeof(half) == 4 && sizeof(*pointer) == 8 && same == 1 && Real(1) / 4 == 0.25);
    int direct(4), braced{5}, empty{};
    CHECK(direct + braced + empty == 9);
}
