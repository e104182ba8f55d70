// Members that are declared in their class and defined after it.
struct List {
    struct Node;
    enum Mark : char;
    enum class Kind : int;
    Node *head;
};
struct List::Node { int value; Node *next; };
enum class List::Kind : int { plain = 3 };

template <class T> struct Tree {
    struct Leaf;
    template <class U> struct Pair;
    template <class U> __device__ int which(U) { return 1; }
    template <class U> __device__ static int only(U);
};
template <class T> struct Tree<T>::Leaf { T value; };
template <class T> template <class U> struct Tree<T>::Pair { T first; U second; };
template <> template <class U> __device__ int Tree<char>::which(U) { return 2; }
template <> template <class U> __device__ int Tree<long>::only(U) { return sizeof(U); }

enum class Colour : short;
__device__ int number_of(Colour colour) { return (int)colour; }
enum class Colour : short { red = 4 };

template <class T> struct Box {
    T value;
    __device__ friend int opened(Box box) { return box.value; }
};
__device__ int opened(Box<int>);

struct Table {
    int cells[2][3];
    __device__ int (&operator[](int row))[3] { return cells[row]; }
    __device__ const int (&row(int at) const)[3] { return cells[at]; }
};

__device__ int sum(int a, int b);
__device__ int sum(int a, int b = 9) { return a + b; }

__global__ void test() {
    List::Node last{2, nullptr}, first{1, &last};
    List list{&first};
    CHECK(list.head->next->value == 2 && sizeof(List::Mark) == 1 && (int)List::Kind::plain == 3);
    CHECK(sizeof(Tree<short>::Leaf) == 2 && sizeof(Tree<int>::Pair<double>) == 16);
    CHECK(Tree<int>().which(0) == 1 && Tree<char>().which(0) == 2 && Tree<long>::only('a') == 1);
    CHECK(number_of(Colour::red) == 4);
    CHECK(opened(Box<int>{5}) == 5);
    Table table{{{1, 2, 3}, {4, 5, 6}}};
    table[1][2] = 7;
    CHECK(table.row(1)[2] == 7 && sizeof(table.row(0)) == 12);
    CHECK(sum(1) == 10);
}
