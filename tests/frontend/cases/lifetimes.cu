// When objects begin and end: temporaries, moves, inherited constructors, lists, and structured bindings.

struct Log {
    long digits = 0;
    __device__ long take() { long old = digits; digits = 0; return old; }
};
// It notes its own number when it ends, 8 for a copy, and 9 for a move.
struct Noisy {
    Log &log;
    int id;
    __device__ void note(int digit) const { log.digits = log.digits * 10 + digit; }
    __device__ Noisy(Log &log, int id) : log(log), id(id) {}
    __device__ Noisy(const Noisy &other) : log(other.log), id(other.id) { note(8); }
    __device__ Noisy(Noisy &&other) : log(other.log), id(other.id) { note(9); }
    __device__ ~Noisy() { note(id); }
    __device__ explicit operator bool() const { return id > 1; }
};
struct Heir : Noisy {
    using Noisy::Noisy;
    int extra = id + 1;
};
struct Holder { const Noisy &held; };
__device__ Noisy made(Log &log, int id) { return Noisy(log, id); }
__device__ Noisy named(Log &log) { Noisy only(log, 5); only.id++; return only; }
__device__ Noisy either(Log &log, bool first) { Noisy a(log, 1), b(log, 2); if (first) return a; return b; }

struct Sized {
    int which, count;
    __device__ Sized(int, int) : which(1), count(0) {}
    __device__ Sized(std::initializer_list<int> items) : which(2), count(items.size()) {}
};
struct Point { int x; float y; };
struct Qualified {
    __device__ int f() & { return 1; }
    __device__ int f() && { return 2; }
    template <class T> __device__ operator T() const { return sizeof(T); }
};
__device__ int pick(Point) { return 1; }
__device__ int pick(int) { return 2; }

__global__ void test() {
    Log log;
    int sum = made(log, 1).id + (log.digits == 0);
    CHECK(sum == 2 && log.take() == 1);
    for (int i = 0; i < 2; i++) sum += i && made(log, 2) ? made(log, 3).id : 0;
    CHECK(sum == 5 && log.take() == 32);
    {
        const int &part = made(log, 1).id;
        Holder holder{made(log, 2)};
        Noisy kept = made(log, 3);
        CHECK(part + holder.held.id + kept.id == 6 && log.take() == 0);
    }
    CHECK(log.take() == 321);
    named(log), either(log, true);
    CHECK(log.take() == 92116);
    if (Noisy tested = made(log, 1)) sum = 0;
    else if (int twice = 2 * tested.id; twice > 1) sum = twice;
    for (int id = 3; Noisy each = made(log, id--);) if (each.id == 3) continue;
    CHECK(sum == 2 && log.take() == 1321);
    CHECK(Heir(log, 4).extra == 5);
    log.take();
    { Noisy row[] = {{log, 1}, {log, 2}}; [row] {}(); }
    CHECK(log.take() == 882121);

    CHECK(Sized(3, 4).which == 1 && Sized{3, 4}.which == 2 && Sized{1, 2, 3}.count == 3 && pick({1, 2}) == 1 && pick({1}) == 2);
    Qualified q;
    CHECK(q.f() == 1 && Qualified().f() == 2 && short(q) == 2 && q.operator long() == 8);
    Point points[2] = {{1, 2}, {3, 4}};
    for (auto &[x, y] : points) y += x;
    auto [first, second] = points;
    first.x = 9;
    CHECK(points[1].y == 7 && points[0].x == 1 && second.x == 3 && std::is_same_v<decltype(first), Point>);
    { int(sum); sum = 7; }
    CHECK(sum == 2 && noexcept(sum + 1) && !noexcept(pick(1)));
}
