// Pointers to data members and to member functions, and user-defined literals.
struct Point {
    int x, y;
    __device__ int sum() const { return x + y; }
    __device__ int &pick(bool is_y) { return is_y ? y : x; }
    __device__ Point scaled(int by) const { return {by * x, by * y}; }
    __device__ int which(int) { return 1; }
    __device__ int which(float) { return 2; }
    template <class T> __device__ int size(T) const { return sizeof(T); }
    __device__ static int fixed() { return 9; }
};
struct Padding { long unused = 0; __device__ virtual int other() { return 0; } };
struct Shape { int sides = 0; __device__ virtual int corners() { return -1; } };
struct Square : Padding, Shape { __device__ int corners() override { return sides; } };

struct Delegate { Point *object; int (Point::*function)() const; char after; };
__device__ int Point::*const axes[] = {&Point::x, &Point::y};
template <int Point::*Axis> __device__ int along(Point point) { return point.*Axis; }
template <auto Function> __device__ int called(Point point) { return (point.*Function)(); }
template <class T, class Owner> __device__ T got(const Owner &object, T Owner::*member) { return object.*member; }

template <class F> struct Traits : Traits<decltype(&F::operator())> {};
template <class Owner, class R, class... A> struct Traits<R (Owner::*)(A...) const> {
    static constexpr int arity = sizeof...(A);
};
template <class T, class = void> constexpr bool has_sum = false;
template <class T> constexpr bool has_sum<T, std::void_t<decltype(&T::sum)>> = true;

__device__ constexpr double operator""_km(long double length) { return 1000 * length; }
__device__ constexpr int operator""_km(unsigned long long length) { return 100 * length; }
__device__ constexpr int operator""_length(const char *, size_t length) { return length; }
__device__ constexpr int operator""_next(char letter) { return letter + 1; }
__device__ constexpr int operator""_first(const char *digits) { return digits[0]; }
template <char... Digits> __device__ constexpr int operator""_digits() { return sizeof...(Digits); }

__global__ void test() {
    Point point{3, 4}, *address = &point;
    int Point::*axis = nullptr, Point::*none{};
    CHECK(!axis && axis == none && &Point::x != none);
    axis = point.x > 0 ? &Point::y : nullptr;
    point.*axis += 1;
    CHECK(axis && address->*axis == 5 && 2 * point.*axes[0] == 6 && -(*address.*axis) == -5);
    CHECK(along<&Point::y>(point) == 5 && called<&Point::sum>(point) == 8 && got(point, &Point::x) == 3);

    auto pick = &Point::pick;
    (address->*pick)(true) = 6;
    CHECK(point.y == 6 && (point.*&Point::scaled)(2).y == 12 && (&Point::fixed)() == 9);
    int (Point::*which)(float) = &Point::which;
    int (Point::*size)(double) const = &Point::size;
    CHECK((point.*which)(0) == 2 && (point.*size)(0) == 8);
    Delegate delegate{&point, &Point::sum, 'a'};
    CHECK((delegate.object->*delegate.function)() == 9 && sizeof(Delegate) == 32 && sizeof pick == 16);

    Square square;
    int Square::*sides = &Shape::sides;
    int (Square::*corners)() = &Shape::corners;
    square.*sides = 4;
    CHECK(square.sides == 4 && (square.*corners)() == 4 && static_cast<int Shape::*>(sides) == &Shape::sides);

    auto lambda = [](int, float) { return 0; };
    CHECK(Traits<decltype(lambda)>::arity == 2 && has_sum<Point> && !has_sum<Shape>);
    CHECK(std::is_member_function_pointer_v<decltype(pick)> && std::is_member_object_pointer_v<decltype(axis)>);
    CHECK(std::invoke(&Point::sum, address) == 9 && std::invoke(&Point::x, point) == 3);

    CHECK(1.5_km == 1500 && 2_km == 200 && "four"_length == 4 && 'a'_next == 'b');
    CHECK(72_first == '7' && 1234_digits == 4);
}
