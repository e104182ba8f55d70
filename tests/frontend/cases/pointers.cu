// Arrays, pointers and their casts.
__device__ int row_sum(const int rows[][3], int row) { return rows[row][0] + *(rows[row] + 1) + (*(rows + row))[2]; }
__device__ void swap(int *__restrict__ a, int *__restrict__ b) { int t = *a; *a = *b; *b = t; }
__device__ int length(const char *text) { const char *end = text; while (*end) end++; return end - text; }
__device__ int first(const int *const *table) { return **table; }

__global__ void test() {
    int a[] = {1, 2, 3, 4, 5}, *p = a + 4;
    unsigned back = 3;
    CHECK(sizeof a == 20 && sizeof(a + 0) == 8 && sizeof *&a == 20 && 2[a] == 3 && *(1 + a) == 2);
    CHECK(p[-1] == 4 && *(p - back) == 2 && a - p == -4 && p > a && p != a && &a[4] == p);
    CHECK(*p-- == 5 && *--p == 3 && (p += 1)[0] == 4 && *(p -= true) == 3);
    swap(a, &a[1]);
    CHECK(a[0] == 2 && a[1] == 1 && first(&p) == 3);

    int grid[2][3] = {{1, 2}, {4, 5, 6}}, flat[][2] = {1, 2, 3};
    int (*row)[3] = grid, (*whole)[2][3] = &grid;
    row++;
    CHECK(row_sum(grid, 0) == 3 && row_sum(grid, 1) == 15 && (*row)[1] == 5 && row - grid == 1);
    CHECK((*whole)[1][2] == 6 && sizeof flat == 16 && flat[1][0] == 3 && flat[1][1] == 0);
    CHECK(((int (*)[2])grid)[2][1] == 6 && (float(*p)) == 3);
    char cube[2][3][4] = {};
    cube[1][2][3] = 7;
    CHECK(((char *)cube)[23] == 7 && sizeof cube[0] == 12);
    int big[300] = {1, 2};
    CHECK(big[1] == 2 && big[back * 99] == 0);

    float one = 1;
    void *anything = &one;
    CHECK(*(unsigned *)anything == 0x3f800000 && reinterpret_cast<unsigned char *>(&one)[3] == 0x3f);
    uintptr_t address = (uintptr_t)a;
    CHECK(*(int *)(address + 8) == 3 && address % 4 == 0 && anything != a);

    int *none = NULL, *also = nullptr, *table[2] = {a, p};
    CHECK(!none && none == also && none == 0 && p && nullptr != p && (back ? p : nullptr) == p);
    CHECK(*table[back - 2] == 3 && (back ? grid[1] : a)[0] == 4);
    const int *view = a;
    *const_cast<int *>(view) = 8;
    volatile int *watched = a;
    CHECK(*watched == 8);

    char word[] = "warp", padded[8] = {"ab"}, names[][4] = {"x", "yz"};
    const char *colours[] = {"red", "green"};
    CHECK(sizeof word == 5 && length(word) == 4 && padded[7] == 0 && names[1][1] == 'z' && sizeof names == 8);
    CHECK(length(colours[back - 2]) == 5 && length(__func__) == 4);
}
