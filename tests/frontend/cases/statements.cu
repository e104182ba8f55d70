// Loops, switches, exits and scopes.
typedef int T;

__device__ int classify(int x) {
    int found = 0;
    switch (x) {
        int hidden;
        case 1: case 2: found += 1;
        case 3: found += 10; break;
        default: found += 100;
        case -4: { found += 1000; if (x < 0) break; } [[fallthrough]];
        case 'a': hidden = 5; return found + hidden;
        case 9:;
    }
    return found;
}

__device__ int first_multiple(int of, int above) {
    for (int i = above + 1;; i++)
        while (true)
            if (i % of == 0) return i; else break;
}

__global__ void test() {
    CHECK(classify(1) == 11 && classify(2) == 11 && classify(3) == 10 && classify(-4) == 1000);
    CHECK(classify(50) == 1105 && classify(97) == 5 && classify(9) == 0);
    CHECK(first_multiple(7, 30) == 35);

    int sum = 0;
    for (int i = 0, j = 10; i < j; i++, j--) { if (i == 1) continue; sum += i * j; }
    CHECK(sum == 61);
    int n = 0;
    do { if (++n < 3) continue; sum = 0; } while (n < 2);
    CHECK(n == 2 && sum == 61);
    do n += 5; while (false);
    while (n-- > 100) {}
    CHECK(n == 6);

    sum = 0;
    for (int i = 0; i < 6; i++) {
        switch (i % 3) {
            case 0: continue;
            case 1: switch (i) { case 1: sum += 100; break; } break;
            default: for (;;) break; sum += 10;
        }
        sum++;
    }
    CHECK(sum == 124);
    switch (n) {}
    switch (1ll << 40) case 1ll << 40: n = 1;
    CHECK(n == 1);

    sum = 0;
    if (n)
#pragma unroll 2 * 2
        for (int i = 0; i < 5; i++) sum += i;
    else
        sum = -1;
#pragma unroll
    for (int i = 0; i < 2; i++) { sum += 10; continue; sum = 0; }
    CHECK(sum == 30);

    if (n) if (!n) sum = 1; else sum = 2;
    CHECK(sum == 2);
    {
        int n = 20;
        { float T = 1.5f; n *= T * 2; }
        T m = n;
        CHECK(m == 60);
    }
    for (int n = 0; n < 3; n++) { int fresh[2] = {}; fresh[1] += n; sum += fresh[1]; }
unused:
    if constexpr (sizeof(T) == 4) sum++;
    CHECK(n == 1 && sum == 6);
}
