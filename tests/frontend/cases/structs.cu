// Structs, unions, bit-fields and enums.
struct Point { int x, y; };
typedef struct { char tag; double weight; short marks[3]; } Padded;
typedef struct Node Node;
struct Node { int value; Node *next; };
struct Owner;
struct Pet { Owner *owner; };
struct Owner { Pet pet; int age; };
struct __align__(16) Wide { float x; };
struct Holder { char c; Wide wide; alignas(32) char d; } __attribute__((aligned(64)));
struct Empty {};
struct Segment { Point ends[2]; char name[4]; };
struct Long { int items[200]; };
union Word { unsigned bits; float real; unsigned char bytes[4]; };
struct Tagged { int kind; union { int whole; struct { short low, high; }; }; };
struct Flags { unsigned a : 3; int b : 5; bool on : 1; unsigned : 0; unsigned c : 30, d : 4; char e; long f : 40; };
struct Options { int size = 4; float scale{0.5f}; int rest; };
struct Box {
    enum Side { LEFT, RIGHT };
    struct Inner { int n; } inner;
    static const int COUNT = 3;
    int slots[COUNT];
    int on_the_host() const { return slots[0]; }
};
enum Colour { RED, GREEN = 5, BLUE, BOTH = GREEN | BLUE };
enum class Mode : unsigned char { OFF, ON = 200 };
typedef enum { BELOW = -1, LEVEL } Sign;
enum { HUGE_ONE = 1ll << 40 };

__device__ Point flipped(Point p) { int x = p.x; p.x = p.y; p.y = x; return p; }
__device__ Point made(int x) { return {x, x + 1}; }
__device__ int total(const struct Node *node) { return node ? node->value + total(node->next) : 0; }

__global__ void test() {
    CHECK(sizeof(Padded) == 24 && alignof(Padded) == 8 && offsetof(Padded, marks[2]) == 20 && sizeof(Empty) == 1);
    CHECK(sizeof(Wide) == 16 && offsetof(Holder, d) == 32 && sizeof(Holder) == 64);

    Point p = {1, 2}, q = flipped(p), zero{};
    CHECK(p.x == 1 && q.x == 2 && q.y == 1 && zero.y == 0 && flipped(made(5)).x == 6 && flipped({3, 4}).y == 3);
    p = {p.y, p.x};
    q = flipped(q);
    CHECK(p.x == 2 && p.y == 1 && q.x == 1 && q.y == 2);
    Point r = p.x ? q : p;
    (r.x ? r : q).y = 9;
    CHECK(r.x == 1 && r.y == 9 && q.y == 2 && Point{7, 8}.y == 8 && ((Point){.y = 3}).x == 0 && Point().x == 0);
    Segment elided = {1, 2, 3, 4, "ab"}, mixed = {{p, {5}}}, copies[2] = {elided, mixed};
    CHECK(copies[0].ends[1].y == 4 && copies[0].name[1] == 'b' && copies[1].ends[0].x == 2 && mixed.ends[1].x == 5);
    Long many = {{1}}, more;
    many.items[199] = 4;
    more = many;
    CHECK(more.items[199] == 4 && more.items[100] == 0 && more.items[0] == 1);

    Node last = {3}, head = {4, &last};
    Owner owner = {{&owner}, 30};
    CHECK(total(&head) == 7 && owner.pet.owner->pet.owner->age == 30);
    struct Local { int n; Local *self; } local = {2, &local};
    struct { int n; } one = {1}, other = one;
    CHECK(local.self->n == 2 && other.n == 1);

    Word word = {0x40000000}, same = word, real = {.real = 1};
    Tagged tagged = {1, {0x00020001}};
    CHECK(sizeof(Word) == 4 && same.real == 2 && real.bytes[2] == 0x80 && tagged.high == 2 && tagged.low == 1);

    Flags flags = {7, -3, true, 1, 2, 'e', -5};
    CHECK(sizeof(Flags) == 16 && offsetof(Flags, e) == 9 && ((unsigned *)&flags)[0] % 512 == 0x1ef);
    flags.a += 2;
    flags.on = 4;
    Flags kept = flags;
    CHECK(kept.a == 1 && kept.b == -3 && kept.on && kept.d == 2 && kept.e == 'e' && kept.f == -5);
    CHECK(flags.a - 2 < 0 && (flags.b = 17) == -15 && flags.d-- == 2 && flags.c == 1);

    Options usual, some = {8}, several[2] = {{1, 2, 3}};
    CHECK(usual.size == 4 && some.size == 8 && some.scale == 0.5f && several[0].rest == 3 && several[1].size == 4);
    Box::Inner inner = {Box::RIGHT};
    CHECK(sizeof(Box) == 16 && inner.n == 1 && Box::COUNT == 3);

    enum Colour colour = BLUE;
    Mode mode = Mode::ON;
    Sign sign = BELOW;
    enum { A = 2, B = A * A };
    CHECK(colour == 6 && BOTH == 7 && RED - 1 < 0 && Colour::GREEN == (Colour)5 && sign < 0 && B == 4);
    CHECK(mode != Mode::OFF && (int)mode == 200 && sizeof(Mode) == 1 && sizeof(HUGE_ONE) == 8);
}
