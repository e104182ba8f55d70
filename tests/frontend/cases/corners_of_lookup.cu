// Names that could stand for more than one thing.
struct OfInt { __device__ int operator()(int) { return 1; } };
struct OfFloat { __device__ int operator()(float) { return 2; } };
struct Both : OfInt, OfFloat { using OfInt::operator(), OfFloat::operator(); };

template <class T> struct Sized { __device__ int size(T) { return sizeof(T); } };
struct Sizes : Sized<char>, Sized<double> {
    using Sized<char>::size;
    using Sized<double>::size;
};

struct Root { int id; __device__ int twice() { return 2 * id; } };
struct Left : Root {};
struct Right : Root {};
struct Diamond : Left, Right {
    __device__ int mixed() { return Left::id = 1, Right::id = 5, Left::twice() + 10 * Right::twice(); }
};

struct cell { int cell; };
struct Holder { struct Part { int x; } Part; };

namespace far { __device__ int pick(int) { return 1; } __device__ int other() { return 3; } }
namespace near { using namespace far; __device__ int pick(long) { return 2; } }

template <class T> struct Converts {
    __device__ operator T() { return 1; }
    template <class U> __device__ operator U() { return 2; }
    __device__ int both() { return operator T() + 10 * operator float(); }
    __device__ int operator()() { return 7; }
    __device__ int through_lambda() { return [this](int) { return operator()(); }(0); }
    const char *name;
    __device__ Converts() : name(__func__) {}
};

template <template <class> class> __device__ int arity() { return 1; }
template <template <class, class> class> __device__ int arity() { return 2; }
template <class, class> struct Two {};
template <class T, T N> __device__ int bound(int (&)[N]) { return N * sizeof(T); }
template <class T = int, T N = T()> __device__ int defaulted() { return N; }

struct Indexed { __device__ int operator[](int at) { return at; } };

// The `:` is no bit-field's, so finding `Part` must not need the layout, which needs `is_small`.
template <class T, int N> struct Row { T cells[N]; };
template <class Part> struct Chosen {
    static constexpr bool is_small = sizeof(Part) < 8;
    Row<Part, is_small ? 4 : 1> row;
};

__global__ void test() {
    {
        int Row = 2, cell = 3 * Row, sum = cell + Row;
        CHECK(sum == 8);
    }
    CHECK(Chosen<int>::is_small && sizeof(Chosen<int>) == 16);
    CHECK(Both()(1) == 1 && Both()(1.f) == 2);
    CHECK(Sizes().size('a') == 1 && Sizes().size(1.0) == 8);
    CHECK(Diamond().mixed() == 102);
    struct cell one{3};
    Holder holder{{4}};
    CHECK(one.cell == 3 && holder.Part.x == 4);
    CHECK(near::pick(0) == 2 && near::other() == 3);
    using far::pick, far::other;
    CHECK(pick(0) + other() == 4);
    Converts<int> converts;
    CHECK(converts.both() == 21 && converts.through_lambda() == 7 && converts.name[0] == 'C');
    CHECK(arity<Sized>() == 1 && arity<Two>() == 2);
    int row[3];
    CHECK(bound(row) == 24 && defaulted() == 0);
    CHECK((Indexed()[5]) == 5);
    int Scope = 1;
    struct Scope { enum { value = 6 }; };
    CHECK(Scope + Scope::value == 7);
}
