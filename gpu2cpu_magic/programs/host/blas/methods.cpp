// Works out one item of a call.
#include "blas.h"

#include <cmath>

namespace blas {

void *Fortran::address(cudaDataType type) {
    int index = is_double(type) + 2 * is_complex(type);
    if (!addresses[index])
        addresses[index] = bridge.blas_routine(("sdcz"[index] + std::string(name)).c_str());
    return addresses[index];
}

// ---- Other types than BLAS's

// Goes through the operands from `operand` on, keeping each copy on the stack until the work is done.
static void convert_from(Argument *operand, const Task &task, Body work) {
    const Argument *end = task.item.data() + task.item.size();
    while (operand < end &&
           (!operand->use || operand->role == Role::INTEGERS || operand->matrix.type == task.working))
        operand++;
    if (operand == end) return work();

    Matrix given = operand->matrix;
    int use = operand->use;
    bool is_by_rows = operand->role == Role::MATRIX && given.row_step != 1;
    Temporary memory(task.working, is_by_rows ? given.columns : given.rows,
                     is_by_rows ? given.rows : given.columns);
    Matrix copy = is_by_rows ? memory.transposed() : Matrix(memory);
    Word threads = operand->role == Role::SCALAR ? 1 : task.threads;
    if (use & READS) convert(given, copy, threads);
    operand->matrix = copy;
    convert_from(operand + 1, task, work);
    if (use & WRITES) convert(copy, given, threads);
}

void in_working_type(const Task &task, Body work) { convert_from(task.item.data(), task, work); }

// ---- Sharing one item among threads

// Each result must have the axis, and no operand may have it twice or store it in an uneven way.
static bool can_cut(const Item &item, char axis) {
    for (const Argument &operand : item) {
        int times = (operand.row_axis == axis) + (operand.column_axis == axis);
        if (times == 2 || operand.region == Region::BAND || operand.region == Region::PACKED) return false;
        if (operand.use & WRITES && (!times || !operand.matrix.row_step)) return false;
    }
    return true;
}

void in_pieces(const Task &task, void (*compute)(const Task &piece)) {
    if (task.threads == 1) return compute(task);
    const Argument *longest = nullptr;
    for (const char *name : {"n", "m"}) {
        const Argument *size = task.item.find(name);
        if (size && can_cut(task.item, *name) && (!longest || size->size > longest->size)) longest = size;
    }
    if (!longest) return compute(task);
    char axis = *longest->name;
    in_slices(longest->size, task.threads, [&](Word first, Word count) {
        Item piece = task.item;
        piece[longest->name].size = count;
        for (Argument &operand : piece) {
            if (!operand.use) continue;
            if (operand.row_axis == axis) operand.matrix = operand.matrix.some_rows(first, count);
            if (operand.column_axis == axis) operand.matrix = operand.matrix.some_columns(first, count);
        }
        compute({piece, task.routine, task.working, 1});
    });
}

// ---- The Fortran routine of the same name, which takes the same arguments by their addresses

// Fortran is given a vector's lowest address, whichever way it runs.
static char *lowest(const Matrix &vector) {
    return vector.row_step < 0 && vector.start ? vector.at(vector.rows - 1, 0) : vector.start;
}

static void call_fortran(const Task &piece) {
    constexpr int MOST = 13;
    void *values[MOST] = {};
    int steps[MOST], count = 0;
    bool has_unread_input = false;
    for (Argument &argument : piece.item) {
        if (argument.role < Role::SCALAR) values[count++] = &argument.size;  // Or its letter.
        else values[count++] = lowest(argument.matrix);
        if (argument.role < Role::VECTOR) continue;
        has_unread_input |= !argument.use;
        steps[count] = argument.role == Role::VECTOR ? argument.matrix.row_step : argument.matrix.column_step;
        values[count] = &steps[count];
        count++;
    }
    // OpenBLAS's small products read their operands even if alpha is 0.
    if (Argument *depth = has_unread_input ? piece.item.find("k") : nullptr) depth->size = 0;
    // C's calling conventions let a function ignore further arguments.
    void **v = values;
    piece.routine.call(piece.working, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10],
                       v[11], v[12]);
}

static void by_fortran(const Task &task) {
    in_working_type(task, [&] { in_pieces(task, call_fortran); });
}

// With a matrix, no vector's step may be 0. A vector that is alone counts as empty unless its step is
// positive.
static void check_steps(Item &item) {
    Argument *vector = nullptr;
    int vectors = 0;
    bool has_matrix = false, has_zero_step = false;
    for (Argument &operand : item) {
        has_matrix |= operand.role == Role::MATRIX || operand.region == Region::PACKED;
        if (operand.role != Role::VECTOR) continue;
        vector = &operand;
        vectors++;
        has_zero_step |= !operand.matrix.row_step;
    }
    if (has_matrix && has_zero_step) invalid("launch", "has 0 as a vector's step");
    if (!has_matrix && vectors == 1 && vector->matrix.row_step <= 0) vector->matrix.rows = item["n"].size = 0;
}

const Method methods::fortran = {by_fortran, check_steps};

// ---- Where cuBLAS differs from BLAS

// BLAS multiplies in place.
static void trmm(const Task &task) {
    Matrix b = task.item["B"].matrix, c = task.item["C"].matrix;
    if (b.start && b.start != c.start) convert(b, c, task.threads);
    task.item.remove("B");
    by_fortran(task);
}

const Method methods::trmm = {blas::trmm};

void multiply(Number alpha, Matrix a, Matrix b, Number beta, Matrix c, Word threads) {
    static Fortran gemm("gemm");
    if (c.row_step != 1)
        return multiply(alpha, b.transposed(), a.transposed(), beta, c.transposed(), threads);
    if (threads > 1) {
        bool is_wide = c.columns >= c.rows;
        return in_slices(is_wide ? c.columns : c.rows, threads, [&](Word first, Word count) {
            if (is_wide)
                multiply(alpha, a, b.some_columns(first, count), beta, c.some_columns(first, count), 1);
            else multiply(alpha, a.some_rows(first, count), b, beta, c.some_rows(first, count), 1);
        });
    }
    struct Operand {
        char letter;
        int leading;

        Operand(const Matrix &matrix)
            : letter(matrix.is_conjugated   ? 'C'
                     : matrix.row_step == 1 ? 'N'
                                            : 'T') {
            Matrix stored = letter == 'N' ? matrix : matrix.transposed();
            leading = std::max({stored.column_step, stored.rows, Word(1)});
        }
    } left(a), right(b), result(c);
    Temporary factors(c.type, 2);
    factors.set(alpha, 0);
    factors.set(beta, 1);
    int m = c.rows, n = c.columns, k = alpha.is_zero() ? 0 : a.columns;
    gemm.call(c.type, &left.letter, &right.letter, &m, &n, &k, factors.at(0, 0), a.start, &left.leading,
              b.start, &right.leading, factors.at(1, 0), c.start, &result.leading);
}

// One triangle of a product, a column at a time. `transposition` is 'T' or 'C'.
static void triangle_of_product(const Task &task, char transposition) {
    Item &item = task.item;
    bool is_plain = item["trans"].letter == 'N', is_lower = item["uplo"].letter == 'L';
    Matrix a = item["A"].matrix.after(is_plain ? 'N' : transposition);
    Matrix b = item["B"].matrix.after(is_plain ? transposition : 'N'), c = item["C"].matrix;
    Number alpha = item["alpha"].matrix.get(), beta = item["beta"].matrix.get();
    for (Word column = 0; column < c.columns; column++) {
        Word first = is_lower ? column : 0, count = is_lower ? c.rows - column : column + 1;
        multiply(alpha, a.some_rows(first, count), b.some_columns(column, 1), beta,
                 c.some_columns(column, 1).some_rows(first, count), 1);
        if (transposition == 'C') c.set({c.get(column, column).real}, column, column);
    }
}

const Method methods::syrkx = {[](const Task &task) { triangle_of_product(task, 'T'); }};
const Method methods::herkx = {[](const Task &task) { triangle_of_product(task, 'C'); }};

static void geam(const Task &piece) {
    Item &item = piece.item;
    combine(item["alpha"].matrix.get(), item["A"].matrix.after(item["transa"].letter),
            item["beta"].matrix.get(), item["B"].matrix.after(item["transb"].letter), item["C"].matrix);
}

static void check_geam(Item &item) {
    const Matrix &c = item["C"].matrix;
    for (auto [name, operation] : {std::pair{"A", "transa"}, {"B", "transb"}}) {
        const Matrix &input = item[name].matrix;
        bool is_alike = item[operation].letter == 'N' && input.column_step == c.column_step;
        if (c.size() && input.start == c.start && !is_alike)
            invalid("launch",
                    format("can work in place only if %s is not transposed, and has C's leading dimension",
                           name));
    }
}

const Method methods::geam = {[](const Task &task) { in_pieces(task, blas::geam); }, check_geam};

static void dgmm(const Task &piece) {
    Matrix diagonal = piece.item["x"].matrix;
    diagonal.column_step = 0;  // Every column is the same.
    if (piece.item["side"].letter == 'R') diagonal = diagonal.transposed();
    multiply_elements(piece.item["A"].matrix, diagonal, piece.item["C"].matrix);
}

const Method methods::dgmm = {[](const Task &task) { in_pieces(task, blas::dgmm); }};

// ---- Reductions

// BLAS sums one chunk, and chunks are totalled in doubles. So a long sum is as accurate as a GPU's tree, and
// the same on any number of cores.
constexpr Word CHUNK = 1 << 14;

// `of_chunk` is given the chunk's `x` and `y` in the working type, and the position of their first element.
template <class OfChunk, class Join> Number reduce(const Task &task, OfChunk of_chunk, Join join) {
    Matrix x = task.item.matrix("x"), y = task.item.matrix("y");
    auto reduce_chunk = [&](Word first) {
        Word count = std::min(CHUNK, x.rows - first);
        Matrix xs = x.some_rows(first, count), ys = y.some_rows(first, count);
        if (x.type == task.working) return of_chunk(xs, ys, first);
        Temporary wide_xs(task.working, count), wide_ys(task.working, count);
        convert(xs, wide_xs);
        if (y.start) convert(ys, wide_ys);
        return of_chunk(wide_xs, wide_ys, first);
    };
    if (x.rows <= CHUNK) return x.rows ? reduce_chunk(0) : Number{};
    std::vector<Number> partial((x.rows + CHUNK - 1) / CHUNK);
    in_slices(partial.size(), task.threads, [&](Word first, Word count) {
        for (Word chunk = first; chunk < first + count; chunk++) partial[chunk] = reduce_chunk(chunk * CHUNK);
    });
    Number total = partial[0];
    for (size_t chunk = 1; chunk < partial.size(); chunk++) total = join(total, partial[chunk]);
    return total;
}

static Number sum(Number a, Number b) { return {a.real + b.real, a.imaginary + b.imaginary}; }

static void dot(const Task &task) {
    auto of_chunk = [&](const Matrix &x, const Matrix &y, Word) -> Number {
        int n = x.rows, incx = x.row_step, incy = y.row_step;
        auto call = [&](auto result) {
            return task.routine.call<decltype(result)>(x.type, &n, lowest(x), &incx, lowest(y), &incy);
        };
        if (!is_complex(x.type)) return {is_double(x.type) ? call(0.0) : call(0.0f)};
        if (is_double(x.type)) return call(Number{});
        float2 result = call(float2{});
        return {result.x, result.y};
    };
    task.item["result"].matrix.set(reduce(task, of_chunk, sum));
}

static void norm(const Task &task, Number (*join)(Number, Number)) {
    auto of_chunk = [&](const Matrix &x, const Matrix &, Word) -> Number {
        int n = x.rows, incx = x.row_step;
        if (is_double(x.type)) return {task.routine.call<double>(x.type, &n, x.start, &incx)};
        return {task.routine.call<float>(x.type, &n, x.start, &incx)};
    };
    task.item["result"].matrix.set(reduce(task, of_chunk, join));
}

static Number hypotenuse(Number a, Number b) { return {std::hypot(a.real, b.real)}; }

// The position, from 1, of the first element whose |real| + |imaginary|, times `sign`, is largest.
static void extreme(const Task &task, double sign) {
    auto better = [](Number best, Number other) { return other.real > best.real ? other : best; };
    auto of_chunk = [&](const Matrix &x, const Matrix &, Word first) {
        Word row = extreme_row(x, sign);
        Number element = x.get(row);
        return Number{sign * (std::abs(element.real) + std::abs(element.imaginary)), first + row + 1.0};
    };
    task.item["result"].matrix.set({reduce(task, of_chunk, better).imaginary});
}

const Method methods::dot = {blas::dot};
const Method methods::nrm2 = {[](const Task &task) { norm(task, hypotenuse); }, check_steps};
const Method methods::asum = {[](const Task &task) { norm(task, sum); }, check_steps};
const Method methods::amax = {[](const Task &task) { extreme(task, 1); }, check_steps};
const Method methods::amin = {[](const Task &task) { extreme(task, -1); }, check_steps};

}
