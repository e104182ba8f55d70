// Works out cuBLASLt's product: D = d_scale * epilogue(alpha * a_scale * b_scale * A B + beta * c_scale * C).
#include "lt.h"

#include <cmath>

namespace blas::lt {

BEGIN_HOT_LOOPS

// GELU's usual approximation is x (1 + tanh(u)) / 2, where u = sqrt(2 / pi) (x + CUBIC x^3).
// That is x sigmoid(2 u), and an exponential is quicker than a tanh.
constexpr double TWICE_ROOT = 1.5957691216057308, CUBIC = 0.044715;

template <class Real> Real gate(Real x) {
    return 1 / (1 + std::exp(-Real(TWICE_ROOT) * x * (1 + Real(CUBIC) * x * x)));
}

template <class Real> Real gelu_slope(Real x) {
    Real open = gate(x);
    return open + x * open * (1 - open) * Real(TWICE_ROOT) * (1 + Real(3 * CUBIC) * x * x);
}

template <class Real>
void finish_column(int steps, Real *d, Word rows, Word step, const Real *bias, char *aux) {
    auto each = [&](auto change) {
        for (Word row = 0; row < rows; row++) d[row * step] = change(d[row * step], row);
    };
    Real *kept = (Real *)aux;
    if (steps & BIAS) each([&](Real x, Word row) { return x + bias[row]; });
    if (steps & RELU && steps & AUX) {
        memset(aux, 0, size_t(rows + 7) / 8);
        for (Word row = 0; row < rows; row++) aux[row / 8] |= (d[row * step] > 0) << row % 8;
    }
    if (steps & RELU) each([](Real x, Word) { return x < 0 ? 0 : x; });
    if (steps & GELU && steps & AUX) each([&](Real x, Word row) { return kept[row] = x; });
    if (steps & GELU) each([](Real x, Word) { return x * gate(x); });
    if (steps & DRELU) each([&](Real x, Word row) { return aux[row / 8] >> row % 8 & 1 ? x : 0; });
    if (steps & DGELU) each([&](Real x, Word row) { return x * gelu_slope(kept[row]); });
}

END_HOT_LOOPS

template <class Real>
void finish(int steps, const Matrix &d, const Matrix &bias, const Matrix &aux, Word threads) {
    in_slices(d.columns, threads, [&](Word first, Word count) {
        for (Word column = first; column < first + count; column++)
            finish_column(steps, (Real *)d.at(0, column), d.rows, d.row_step, (Real *)bias.start,
                          aux.start ? aux.at(0, column) : nullptr);
    });
}

void sum_rows(const Matrix &matrix, const Matrix &sums, Word threads) {
    Temporary ones(matrix.type, matrix.columns);
    for (Word row = 0; row < ones.rows; row++) ones.set({1}, row);
    multiply({1}, matrix, ones, {0}, sums, threads);
}

double largest_magnitude(const Matrix &matrix) {
    double largest = 0;
    for (Word column = 0; column < matrix.columns; column++) {
        Word row = extreme_row(matrix.some_columns(column, 1), 1);
        largest = std::max(largest, std::abs(matrix.get(row, column).real));
    }
    return largest;
}

double scale(Item &item, const char *name) { return item.find(name) ? item[name].matrix.get().real : 1; }
Number times(Number z, double factor) { return {z.real * factor, z.imaginary * factor}; }

void matmul(const Task &task) {
    Item &item = task.item;
    Matrix c = item["C"].matrix;
    item.remove("C");  // It is converted straight into D.
    in_working_type(task, [&] {
        Matrix a = item["A"].matrix, b = item["B"].matrix, d = item["D"].matrix,
               bias = item.matrix("the bias");
        Number alpha = times(item["alpha"].matrix.get(), scale(item, "A's scale") * scale(item, "B's scale"));
        Number beta = times(item["beta"].matrix.get(), scale(item, "C's scale"));
        if (c.start && c.start != d.start) convert(c, d, task.threads);
        multiply(alpha, a, b, beta, d, task.threads);

        int steps = item["epilogue"].size;
        auto finish_all = is_double(d.type) ? finish<double> : finish<float>;
        if (steps & (BIAS | RELU | GELU | AUX))
            finish_all(steps, d, bias, item.matrix("the auxiliary matrix"), task.threads);
        if (steps & (BGRAD | BGRADA | BGRADB))
            sum_rows(steps & BGRAD ? d : steps & BGRADA ? a : b.transposed(), bias, task.threads);
        if (item.find("D's maximum")) item["D's maximum"].matrix.set({largest_magnitude(d)});
        if (item.find("D's scale")) combine({scale(item, "D's scale")}, d, {}, {}, d);
    });
}

void transform(const Task &task) {
    Item &item = task.item;
    in_working_type(task, [&] {
        combine(item["alpha"].matrix.get(), item.matrix("A"), item["beta"].matrix.get(), item.matrix("B"),
                item["C"].matrix);
    });
}

}
