// Jumps backward, into blocks and loops, and from one case to another.

__device__ int gcd(int a, int b) {
again:
    if (b == 0) return a;
    { int rest = a % b; a = b; b = rest; }
    goto again;
}

__device__ int into_loop(int skip) {
    int trace = 0, i = 0;
    if (skip) goto middle;
    for (i = 1; i < 4; i++) {
        trace = trace * 10 + 9;
    middle:
        if (i == 2) continue;
        trace = trace * 10 + i + 1;
    }
    return trace;
}

__device__ int across_branches(int n) {
    int trace = 0;
    if (n > 0) {
    positive:
        trace = trace * 10 + 1;
        if (--n == 0) goto negative;
    } else {
        trace = 7;
    negative:
        trace = trace * 10 + 2;
        if (n++ == 0) goto positive;
    }
    return trace < 0 ? 0 : trace;
}

__device__ int duff(int count) {
    int done = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { done++;
    case 3:      done++;
    case 2:      done++;
    case 1:      done++; } while (--rounds > 0);
    }
    return done;
}

__device__ int machine(const char *text) {
    int words = 0;
    for (int pass = 0; pass < 2; pass++) {
        const char *at = text;
    blank:
        switch (*at++) {
        case 0: break;
        case ' ': goto blank;
        default: words++; goto word;
        }
        if (pass) break;
        continue;
    word:
        if (*at && *at != ' ') { at++; goto word; }
        goto blank;
    }
    return words;
}

struct Ends {
    int &count;
    __device__ ~Ends() { count++; }
};
__device__ int cleaned() {
    int count = 0, rounds = 0;
    Ends outer{count};
top:
    Ends inner{count};
    if (++rounds < 3) goto top;
    return count;
}

__global__ void test() {
    CHECK(gcd(84, 36) == 12 && gcd(5, 0) == 5);
    CHECK(into_loop(0) == 92994 && into_loop(1) == 192994);
    CHECK(across_branches(2) == 1 && across_branches(-1) == 72);
    CHECK(duff(1) == 1 && duff(6) == 6 && duff(8) == 8);
    CHECK(machine(" to be  or") == 6);
    CHECK(cleaned() == 2);
}
