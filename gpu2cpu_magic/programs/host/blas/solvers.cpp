// The batched factorisations and solvers, on LAPACK. Pivots count from 1, and a call may do without them.
#include "blas.h"

#include <numeric>

namespace blas::solvers {

constexpr Word WORK_PER_COLUMN = 64;  // What LAPACK's blocked routines like to have.

// A matrix as LAPACK takes it.
struct Dense {
    Dense(const Matrix &matrix)
        : start(matrix.start), rows(matrix.rows), columns(matrix.columns), leading(matrix.column_step) {}
    char *start;
    int rows, columns, leading;
};

void report(Item &item, int info) {
    if (Argument *found = item.find("info")) found->matrix.set({double(info)});
}

// The position, from 1, of the first 0 on the diagonal. It is 0 if there is none.
int first_zero_pivot(const Matrix &lu) {
    for (Word at = 0; at < lu.rows; at++)
        if (lu.get(at, at).is_zero()) return at + 1;
    return 0;
}

// Gaussian elimination, with the rows in their given order.
void factorise_without_pivoting(const Matrix &a) {
    static Fortran trsm("trsm");
    int one = 1, leading = a.column_step;
    Temporary unit(a.type, 1);
    unit.set({1});
    for (Word at = 0; at + 1 < a.rows && !a.get(at, at).is_zero(); at++) {
        int rest = a.rows - at - 1;
        Matrix below = a.some_rows(at + 1, rest), column = below.some_columns(at, 1);
        trsm.call(a.type, "R", "U", "N", "N", &rest, &one, unit.start, a.at(at, at), &leading, column.start,
                  &leading);
        multiply({-1}, column, a.some_rows(at, 1).some_columns(at + 1, rest), {1},
                 below.some_columns(at + 1, rest), 1);
    }
}

void factorise(const Matrix &matrix, void *pivots) {
    static Fortran getrf("getrf");
    if (!pivots) return factorise_without_pivoting(matrix);
    Dense a(matrix);
    int info;
    getrf.call(matrix.type, &a.rows, &a.columns, a.start, &a.leading, pivots, &info);
}

void solve(char operation, const Matrix &lu, void *pivots, const Matrix &sides) {
    static Fortran getrs("getrs");
    std::vector<int> unmoved(pivots ? 0 : lu.rows);
    std::iota(unmoved.begin(), unmoved.end(), 1);
    Dense a(lu), b(sides);
    int info;
    getrs.call(lu.type, &operation, &a.rows, &b.columns, a.start, &a.leading,
               pivots ? pivots : unmoved.data(), b.start, &b.leading, &info);
}

void invert(Item &item, const Matrix &lu, void *pivots) {
    const Matrix &inverse = item["C"].matrix;
    combine({}, {}, {}, {}, inverse);
    for (Word at = 0; at < lu.rows; at++) inverse.set({1}, at, at);
    solve('N', lu, pivots, inverse);
    report(item, first_zero_pivot(lu));
}

void getrf(const Task &task) {
    factorise(task.item["A"].matrix, task.item.matrix("pivots").start);
    report(task.item, first_zero_pivot(task.item["A"].matrix));
}

void getrs(const Task &task) {
    Item &item = task.item;
    solve(item["trans"].letter, item["A"].matrix, item.matrix("pivots").start, item["B"].matrix);
}

void getri(const Task &task) { invert(task.item, task.item["A"].matrix, task.item.matrix("pivots").start); }

void matinv(const Task &task) {
    const Matrix &a = task.item["A"].matrix;
    Temporary lu(a.type, a.rows, a.rows), pivots(CUDA_R_32I, a.rows);
    convert(a, lu);
    factorise(lu, pivots.start);
    invert(task.item, lu, pivots.start);
}

void check_matinv(Item &item) {
    constexpr int LARGEST = 32;
    if (item["n"].size > LARGEST)
        invalid("launch", format("takes matrices of %d rows at most", LARGEST),
                "use getrfBatched and then getriBatched");
}

void geqrf(const Task &task) {
    Dense a(task.item["A"].matrix);
    int room = WORK_PER_COLUMN * a.columns, info;
    Temporary work(task.working, room);
    task.routine.call(task.working, &a.rows, &a.columns, a.start, &a.leading, task.item["tau"].matrix.start,
                      work.start, &room, &info);
}

void gels(const Task &task) {
    Dense a(task.item["A"].matrix), c(task.item["C"].matrix);
    int room = WORK_PER_COLUMN * (a.columns + c.columns), info;
    Temporary work(task.working, room);
    task.routine.call(task.working, "N", &a.rows, &a.columns, &c.columns, a.start, &a.leading, c.start,
                      &c.leading, work.start, &room, &info);
    report(task.item, first_zero_pivot(task.item["A"].matrix.some_rows(0, a.columns)));
}

void check_gels(Item &item) {
    if (item["trans"].letter != 'N' || item["m"].size < item["n"].size)
        unsupported("needs A to be untransposed, with at least as many rows as columns");
}

}

namespace blas {

const Method methods::getrf = {solvers::getrf}, methods::getrs = {solvers::getrs},
             methods::getri = {solvers::getri};
const Method methods::matinv = {solvers::matinv, solvers::check_matinv};
const Method methods::geqrf = {solvers::geqrf}, methods::gels = {solvers::gels, solvers::check_gels};

}
