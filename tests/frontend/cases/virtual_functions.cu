// Virtual functions, and objects on the heap.

struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual int area() const = 0;
    __device__ virtual int sides(int more = 0) const { return more; }
    __device__ virtual Shape *self() { return this; }
};
struct Named {
    int *ended;
    __device__ Named(int *ended) : ended(ended) {}
    __device__ virtual ~Named() { *ended = *ended * 10 + 1; }
    __device__ virtual char initial() const { return '?'; }
};
struct Square : Named, Shape {
    int side;
    __device__ Square(int side, int *ended) : Named(ended), side(side) {}
    __device__ ~Square() override { *ended = *ended * 10 + 2; }
    __device__ int area() const override { return side * side; }
    __device__ int sides(int more = 100) const final { return 4 + more; }
    __device__ char initial() const override { return 'S'; }
    __device__ Square *self() override { return this; }
};
struct Group : Shape {
    Shape *parts[2];
    __device__ Group(Shape *a, Shape *b) : parts{a, b} {}
    __device__ int area() const override { return parts[0]->area() + parts[1]->area(); }
};

struct Early {
    int seen;
    __device__ Early() : seen(which()) {}
    __device__ virtual int which() { return 1; }
};
struct Late : Early {
    int later = which();
    __device__ int which() override { return 2; }
};
template <int N> struct Numbered : Early {
    __device__ int which() override { return N; }
};

struct Counted {
    static __device__ int &live() { static int count; return count; }
    int order = ++live();
    __device__ ~Counted() { live() -= order == live(); }
};
struct Pooled {
    int v;
    __device__ static void *operator new(size_t, int *pool) { return pool + 1; }
};

__global__ void test() {
    int ended = 0;
    Square *square = new Square(3, &ended);
    Shape *shape = square;
    CHECK(shape->area() == 9 && shape->sides() == 4 && square->sides() == 104 && shape->Shape::sides(7) == 7);
    CHECK((void *)shape != (void *)square && shape->self() == shape && static_cast<Square *>(shape) == square);
    CHECK(static_cast<Named &>(*square).initial() == 'S' && Named(*square).initial() == '?' && sizeof(Square) == 32);
    Group inner(shape, shape), outer(&inner, shape);
    CHECK(static_cast<Shape &>(outer).area() == 27);
    ended = 0;
    delete shape;
    CHECK(ended == 21);

    Late late;
    Numbered<7> seven;
    Early copy = late, &as_late = late, *all[] = {&copy, &late, &seven};
    CHECK(late.seen == 1 && late.later == 2 && as_late.which() == 2);
    copy = seven;
    CHECK(all[0]->which() == 1 && all[1]->which() == 2 && all[2]->which() == 7);

    int count = 3, *zeros = new int[count](), *listed = new int[count]{4, 5}, (*rows)[2] = new int[count][2]{{1, 2}};
    CHECK(zeros[2] == 0 && listed[1] == 5 && listed[2] == 0 && rows[0][1] == 2 && rows[2][1] == 0);
    delete[] zeros, delete[] listed, delete[] rows;
    Counted *many = new Counted[count];
    CHECK(Counted::live() == 3 && many[2].order == 3);
    delete[] many;
    delete (Shape *)nullptr;
    CHECK(Counted::live() == 0);

    alignas(Counted) char room[sizeof(Counted)];
    Counted *placed = new (room) Counted;
    CHECK((char *)placed == room && Counted::live() == 1);
    placed->~Counted();
    int pool[2] = {};
    CHECK(Counted::live() == 0 && (new (pool) Pooled{5})->v == 5 && pool[1] == 5);
}
