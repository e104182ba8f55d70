// Statement expressions and `case` ranges.
#define LARGER(a, b) ({ __typeof__(a) _a = (a); __typeof__(b) _b = (b); _a > _b ? _a : _b; })

struct Pair { int x; float y; };

__device__ int kind_of(char letter) {
    switch (letter) {
        case '0' ... '9': return 1;
        case 'a' ... 'f':
        case 'x': return 2;
        case 'g' ... 'g': letter = 0;
        default: return letter ? 0 : 3;
    }
}

template <class T> __device__ T squared(T x) { return ({ T copy = x; copy * copy; }); }

__global__ void test() {
    int calls = 0, five = 5;
    CHECK(LARGER(++calls, 0) == 1 && calls == 1);
    CHECK(LARGER(2.5, five) == 5 && sizeof(LARGER(2.5, five)) == 8);
    CHECK(squared(3) == 9 && squared(0.5f) == 0.25f);
    CHECK(({ five == 5; }));
    CHECK(({ int five = 6; five; }) == 6 && five == 5);
    const int sum = ({
        int total = 0;
        for (int i = 0;; i++) {
            if (i == five) break;
            if (i == 1) continue;
            total += i;
        }
        total;
    });
    CHECK(sum == 9);
    Pair pair = ({ Pair made = {1, 2}; made.x += five; made; });
    CHECK(pair.x == 6 && ({ pair; }).y == 2);
    int numbers[2] = {7, 8};
    CHECK(({ numbers; })[1] == 8);
    ({ calls = 10; if (five) calls++; });
    CHECK(calls == 11);
    five || ({ calls++; });
    CHECK(calls == 11);
    while (({ int left = calls - 1; while (true) break; left; }) > 7) calls--;
    CHECK(calls == 8);
    CHECK([&] { return LARGER(calls, five); }() == 8);

    CHECK(kind_of('0') == 1 && kind_of('9') == 1 && kind_of('/') == 0 && kind_of(':') == 0);
    CHECK(kind_of('c') == 2 && kind_of('x') == 2 && kind_of('g') == 3 && kind_of('h') == 0);
}
