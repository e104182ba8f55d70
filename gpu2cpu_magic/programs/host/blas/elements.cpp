// Matrices element by element: conversions between types, and the other loops that BLAS lacks.
#include "blas.h"

BEGIN_HOT_LOOPS

namespace blas::loops {

inline float from_bits(uint32_t bits) {
    float x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

inline uint32_t bits_of(float x) {
    uint32_t bits;
    __builtin_memcpy(&bits, &x, sizeof x);
    return bits;
}

// A float with fewer bits. `LARGEST` is the code of its largest finite value, and `TOO_LARGE` what overflow
// gives.
template <class Code, int EXPONENT, int FRACTION, int LARGEST, int TOO_LARGE> struct SmallFloat {
    using Stored = Code;
    using Wide = float;
    static constexpr int SIGN = EXPONENT + FRACTION, DROPPED = 23 - FRACTION, NOT_A_NUMBER = (1 << SIGN) - 1;
    static constexpr int REBIAS = (127 - ((1 << (EXPONENT - 1)) - 1)) << 23, INFINITE = 0x7f800000;
    static constexpr int SMALLEST_NORMAL = REBIAS + (1 << 23);
    // The float whose last place is worth our smallest subnormal number. Adding it does the rounding.
    static constexpr int ROUNDER = SMALLEST_NORMAL + (DROPPED << 23);

    static float widen(Code code) {
        int magnitude = code & NOT_A_NUMBER, bits = (magnitude << DROPPED) + REBIAS;
        int subnormal = bits_of(from_bits(ROUNDER + magnitude) - from_bits(ROUNDER));
        int special = INFINITE | (magnitude & ((1 << FRACTION) - 1)) << DROPPED;
        if (REBIAS) bits = magnitude > LARGEST ? special : bits < SMALLEST_NORMAL ? subnormal : bits;
        return from_bits(bits | uint32_t(code >> SIGN) << 31);
    }

    static Code narrow(float x) {
        int bits = bits_of(x) & 0x7fffffff;
        int code = (unsigned(bits - REBIAS) + (1 << (DROPPED - 1)) - 1 + (bits >> DROPPED & 1)) >> DROPPED;
        int subnormal = bits_of(from_bits(bits) + from_bits(ROUNDER)) - ROUNDER;
        if (REBIAS) code = bits < SMALLEST_NORMAL ? subnormal : code > LARGEST ? TOO_LARGE : code;
        return bits > INFINITE ? NOT_A_NUMBER : code | bits_of(x) >> 31 << SIGN;
    }
};

using Half = SmallFloat<uint16_t, 5, 10, 0x7bff, 0x7c00>;
using BFloat16 = SmallFloat<uint16_t, 8, 7, 0x7f7f, 0x7f80>;
using E4M3 = SmallFloat<uint8_t, 4, 3, 0x7e, 0x7e>;
using E5M2 = SmallFloat<uint8_t, 5, 2, 0x7b, 0x7b>;

// A byte saturates. A wider integer wraps round, as a GPU's sum would.
template <class T> struct Integer {
    using Stored = T;
    using Wide = double;
    static double widen(T x) { return x; }

    static T narrow(double x) {
        if (sizeof(T) > 1) return T(Word(x < 0 ? x - 0.5 : x + 0.5));
        return T(__builtin_rint(x < -128 ? -128 : x > 127 ? 127 : x));
    }
};

template <class Format> void widen(const char *from, char *to, Word count) {
    auto *__restrict stored = (const typename Format::Stored *)from;
    auto *__restrict wide = (typename Format::Wide *)to;
    for (Word at = 0; at < count; at++) wide[at] = Format::widen(stored[at]);
}

template <class Format> void narrow(const char *from, char *to, Word count) {
    auto *__restrict wide = (const typename Format::Wide *)from;
    auto *__restrict stored = (typename Format::Stored *)to;
    for (Word at = 0; at < count; at++) stored[at] = Format::narrow(wide[at]);
}

template <class Real> struct Complex {
    Real real, imaginary;
};

template <class Real> Complex<Real> operator+(Complex<Real> a, Complex<Real> b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
}

template <class Real> Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
    return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

template <class Real> Real conjugated(Real x, bool) { return x; }
template <class Real> Complex<Real> conjugated(Complex<Real> z, bool is) {
    return {z.real, is ? -z.imaginary : z.imaginary};
}
template <class Real> Real magnitude(Real x) { return x < 0 ? -x : x; }
template <class Real> Real magnitude(Complex<Real> z) { return magnitude(z.real) + magnitude(z.imaginary); }
template <class Real> void assign(Real &to, Number from) { to = from.real; }
template <class Real> void assign(Complex<Real> &to, Number from) {
    to = {Real(from.real), Real(from.imaginary)};
}

// Calls `visit` with a value of one of BLAS's four types.
template <class Visit> auto with_type(cudaDataType type, Visit visit) {
    if (type == CUDA_R_32F) return visit(float());
    if (type == CUDA_R_64F) return visit(double());
    return type == CUDA_C_32F ? visit(Complex<float>()) : visit(Complex<double>());
}

// c = operation(a, b). A transposed operand is taken in tiles, so that its cache lines are used up.
template <class T, class Operation>
void for_elements(const Matrix a, const Matrix b, const Matrix c, Operation operation) {
    constexpr Word TILE = 16;
    Word height = a.row_step > 1 || b.row_step > 1 ? TILE : c.rows;
    for (Word top = 0; top < c.rows; top += height)
        for (Word column = 0; column < c.columns; column++) {
            const T *from_a = (T *)a.start + column * a.column_step,
                    *from_b = (T *)b.start + column * b.column_step;
            T *to = (T *)c.start + column * c.column_step;
            Word bottom = top + height < c.rows ? top + height : c.rows;
            if (a.row_step == 1 && b.row_step == 1 && c.row_step == 1)
                for (Word row = top; row < bottom; row++) to[row] = operation(from_a[row], from_b[row]);
            else
                for (Word row = top; row < bottom; row++)
                    to[row * c.row_step] = operation(from_a[row * a.row_step], from_b[row * b.row_step]);
        }
}

void combine(Number alpha, Matrix a, Number beta, Matrix b, const Matrix &c) {
    static const double ZERO[2] = {};
    for (Matrix *operand : {&a, &b})
        if (!operand->start) *operand = {(char *)ZERO, c.type, c.rows, c.columns, 0, 0};
    with_type(c.type, [&](auto of_a) {
        auto of_b = of_a;
        assign(of_a, alpha);
        assign(of_b, beta);
        for_elements<decltype(of_a)>(a, b, c, [=](auto x, auto y) {
            return of_a * conjugated(x, a.is_conjugated) + of_b * conjugated(y, b.is_conjugated);
        });
    });
}

void multiply_elements(const Matrix &a, const Matrix &b, const Matrix &c) {
    with_type(c.type, [&](auto value) {
        for_elements<decltype(value)>(a, b, c, [](auto x, auto y) { return x * y; });
    });
}

Word extreme_row(const Matrix &vector, double sign) {
    return with_type(vector.type, [&](auto value) {
        auto *elements = (const decltype(value) *)vector.start;
        Word best_row = 0;
        double best = sign * magnitude(elements[0]);
        for (Word row = 1; row < vector.rows; row++) {
            double found = sign * magnitude(elements[row * vector.row_step]);
            if (__builtin_expect(found > best, false)) best = found, best_row = row;
        }
        return best_row;
    });
}

}

END_HOT_LOOPS

namespace blas {

void combine(Number alpha, const Matrix &a, Number beta, const Matrix &b, const Matrix &c) {
    loops::combine(alpha, a, beta, b, c);
}

void multiply_elements(const Matrix &a, const Matrix &b, const Matrix &c) {
    loops::multiply_elements(a, b, c);
}
Word extreme_row(const Matrix &vector, double sign) { return loops::extreme_row(vector, sign); }

// ---- Types

// A type that BLAS lacks, and the loops that convert adjacent elements to and from the `wide` one.
struct Storage {
    cudaDataType wide;
    void (*widen)(const char *from, char *to, Word count), (*narrow)(const char *from, char *to, Word count);
};

template <class Format>
constexpr Storage STORAGE = {sizeof(typename Format::Wide) == 8 ? CUDA_R_64F : CUDA_R_32F,
                             loops::widen<Format>, loops::narrow<Format>};

static const Storage *storage_of(cudaDataType type) {
    switch (type) {
        case CUDA_R_16F:
            return &STORAGE<loops::Half>;
        case CUDA_R_16BF:
            return &STORAGE<loops::BFloat16>;
        case CUDA_R_8F_E4M3:
            return &STORAGE<loops::E4M3>;
        case CUDA_R_8F_E5M2:
            return &STORAGE<loops::E5M2>;
        case CUDA_R_8I:
            return &STORAGE<loops::Integer<int8_t>>;
        case CUDA_R_32I:
            return &STORAGE<loops::Integer<int32_t>>;
        case CUDA_R_64I:
            return &STORAGE<loops::Integer<int64_t>>;
        default:
            return nullptr;
    }
}

Word width_of(cudaDataType type) {
    switch (type) {
        case CUDA_R_8I:
        case CUDA_R_8F_E4M3:
        case CUDA_R_8F_E5M2:
            return 1;
        case CUDA_R_16F:
        case CUDA_R_16BF:
            return 2;
        case CUDA_R_32F:
        case CUDA_R_32I:
            return 4;
        case CUDA_R_64F:
        case CUDA_C_32F:
        case CUDA_R_64I:
            return 8;
        case CUDA_C_64F:
            return 16;
        default:
            return 0;
    }
}

static Number load(cudaDataType type, const char *from) {
    if (const Storage *storage = storage_of(type)) {
        alignas(double) char wide[sizeof(double)];
        storage->widen(from, wide, 1);
        return load(storage->wide, wide);
    }
    auto part = [&](int at) {
        return is_double(type) ? ((const double *)from)[at] : ((const float *)from)[at];
    };
    return {part(0), is_complex(type) ? part(1) : 0};
}

static void store(cudaDataType type, char *to, Number value) {
    if (const Storage *storage = storage_of(type)) {
        alignas(double) char wide[sizeof(double)];
        store(storage->wide, wide, value);
        return storage->narrow(wide, to, 1);
    }
    for (int at = 0; at <= is_complex(type); at++) {
        double part = at ? value.imaginary : value.real;
        if (is_double(type)) ((double *)to)[at] = part;
        else ((float *)to)[at] = part;
    }
}

// ---- Matrices

Matrix Matrix::some_rows(Word first, Word count) const {
    return {start ? at(first, 0) : nullptr, type, count, columns, row_step, column_step, is_conjugated};
}

Matrix Matrix::after(char operation) const {
    Matrix result = operation == 'N' ? *this : transposed();
    result.is_conjugated = operation == 'C' && is_complex(type);
    return result;
}

Number Matrix::get(Word row, Word column) const { return load(type, at(row, column)); }
void Matrix::set(Number value, Word row, Word column) const { store(type, at(row, column), value); }

Temporary::Temporary(cudaDataType type, Word rows, Word columns)
    : Matrix{small, type, rows, columns, 1, std::max<Word>(rows, 1)} {
    size_t bytes = size() * width_of(type);
    if (bytes > sizeof small) start = new char[bytes];
}

Temporary::~Temporary() {
    if (start != small) delete[] start;
}

static void convert_column(const Matrix &from, const Matrix &to) {
    const Storage *source = storage_of(from.type), *target = storage_of(to.type);
    if (from.row_step == 1 && to.row_step == 1) {
        if (from.type == to.type) return (void)memmove(to.start, from.start, from.rows * width_of(to.type));
        if (source && source->wide == to.type) return source->widen(from.start, to.start, from.rows);
        if (target && target->wide == from.type) return target->narrow(from.start, to.start, from.rows);
    }
    for (Word row = 0; row < from.rows; row++) to.set(from.get(row), row);
}

void convert(Matrix from, Matrix to, Word threads) {
    if (to.row_step != 1 && to.column_step == 1 && to.columns > 1)
        return convert(from.transposed(), to.transposed(), threads);
    if (from.size() == 1) return convert_column(from, to);
    in_slices(from.columns, threads, [&](Word first, Word count) {
        for (Word column = first; column < first + count; column++)
            convert_column(from.some_columns(column, 1), to.some_columns(column, 1));
    });
}

}
