// cuBLAS, on SciPy's BLAS and LAPACK.
//
// `build/blas_routines.py` has a row for each routine, from which a function is generated that lists the
// routine's arguments in a `Call`. All that follows is the same for every routine, type and kind of batch.
//
//     calls.cpp      checks a call, queues it, finds each item of its batch, and tells the checker.
//     methods.cpp    works out one item: by the Fortran routine of the same name, or as a reduction.
//     solvers.cpp    the same for the batched factorisations.
//     elements.cpp   converts between types, and has the other loops that BLAS lacks.
//     handles.cpp    handles, settings and copies.
//     lt.cpp         cuBLASLt's descriptors, from which it fills a `Call`; lt_methods.cpp works that out.
//     legacy.cpp     the state behind `cublas.h`.
#pragma once

#include "cublasXt.h"
#include "libraries.h"

// The runtime is built for a short wait, but what stands between these two is built for speed.
#ifdef __clang__
#define BEGIN_HOT_LOOPS
#define END_HOT_LOOPS
#else
#define BEGIN_HOT_LOOPS         \
    _Pragma("GCC push_options") \
    _Pragma("GCC optimize(\"O2\", \"tree-vectorize\", \"vect-cost-model=dynamic\", \"no-trapping-math\")")
#define END_HOT_LOOPS _Pragma("GCC pop_options")
#endif

typedef float2 cuComplex;
typedef double2 cuDoubleComplex;

// cuBLASLt and cuBLASXt have the same handles.
struct cublasContext {
    cudaStream_t stream = nullptr;
    cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
    cublasMath_t maths = CUBLAS_DEFAULT_MATH;
    cublasAtomicsMode_t atomics = CUBLAS_ATOMICS_NOT_ALLOWED;
    int multiprocessors = 0;
    bool is_xt = false;
    int block_size = 1024;
    cublasXtPinnedMemMode_t pinning = CUBLASXT_PINNING_DISABLED;
};

namespace blas {

inline auto &handles = *new Handles<cublasContext>{{"a cuBLAS handle"}};

cublasStatus_t attempt(Body body);  // Runs the body of one of cuBLAS's functions.

// ---- Numbers and matrices

Word width_of(cudaDataType type);  // In bytes, or 0 for a type that we lack.
inline bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }
inline bool is_double(cudaDataType type) { return type == CUDA_R_64F || type == CUDA_C_64F; }
inline bool is_16_bits(cudaDataType type) { return type == CUDA_R_16F || type == CUDA_R_16BF; }

// The type that alpha and beta have, where the arithmetic is `compute` and the result's type is `result`.
cudaDataType scale_type(cublasComputeType_t compute, cudaDataType result);
cudaDataType scale_type(cudaDataType compute, cudaDataType result);
cudaDataType working_type(cudaDataType scale);  // The one of BLAS's four types that does the sums.
bool is_product_supported(cudaDataType input, cudaDataType result, cudaDataType scale);

struct Number {
    double real = 0, imaginary = 0;

    bool is_zero() const { return !real && !imaginary; }
};

// Steps count elements. A vector is one column.
struct Matrix {
    char *start;
    cudaDataType type;
    Word rows, columns, row_step, column_step;
    bool is_conjugated = false;

    Word size() const { return rows * columns; }
    char *at(Word row, Word column) const {
        return start + (row * row_step + column * column_step) * width_of(type);
    }
    Matrix transposed() const { return {start, type, columns, rows, column_step, row_step, is_conjugated}; }
    Matrix some_rows(Word first, Word count) const;
    Matrix some_columns(Word first, Word count) const {
        return transposed().some_rows(first, count).transposed();
    }
    Matrix after(char operation) const;  // 'N', 'T' or 'C'.
    Number get(Word row = 0, Word column = 0) const;
    void set(Number value, Word row = 0, Word column = 0) const;
};

// A dense matrix of its own, by columns. Its elements start undefined.
struct Temporary : Matrix {
    Temporary(cudaDataType type, Word rows, Word columns = 1);
    Temporary(const Temporary &) = delete;
    ~Temporary();

   private:
    alignas(16) char small[256];
};

void convert(Matrix from, Matrix to, Word threads = 1);
// These three take one of BLAS's types. `combine` leaves out an operand that has no start.
void combine(Number alpha, const Matrix &a, Number beta, const Matrix &b,
             const Matrix &c);  // c = alpha a + beta b
void multiply_elements(const Matrix &a, const Matrix &b, const Matrix &c);
Word extreme_row(const Matrix &vector,
                 double sign);  // The first whose magnitude, times the sign, is largest.

// Gives `work` the first index and the length of each thread's slice.
template <class Work> void in_slices(Word length, Word threads, const Work &work) {
    constexpr Word GRAIN = 8;  // BLAS's inner loops take several rows and columns at a time.
    if (threads == 1) return work(0, length);
    Word each = (length + threads - 1) / threads;
    if (each > GRAIN * GRAIN) each = round_up(each, GRAIN);
    if (!each) return;
    share_out((length + each - 1) / each,
              [&](Word slice) { work(slice * each, std::min(each, length - slice * each)); });
}

// ---- Arguments

// A size, and its name if that is `m` or `n`. Work may be cut along those two axes.
struct Size {
    Word value;
    char axis;

    Size(Word value, char axis = 0) : value(value), axis(axis) {}
    operator Word() const { return value; }
};

// The elements of a matrix that count. Some corners of a BAND do not, and a PACKED triangle is one column.
enum class Region { ALL, LOWER, UPPER, BELOW_DIAGONAL, ABOVE_DIAGONAL, BAND, PACKED };

struct Shape {
    Size rows, columns;
    Region region = Region::ALL;
};

// The table writes an operand's shape with these.
inline Shape shape(Shape given) { return given; }
inline Shape shape(Size rows, Size columns = 1) { return {rows, columns}; }
inline Shape shape(Size rows, Size columns, cublasOperation_t op) {
    return op ? shape(columns, rows) : shape(rows, columns);
}
Shape shape(Size order, cublasFillMode_t half, cublasDiagType_t diagonal = CUBLAS_DIAG_NON_UNIT);
inline Shape band(Word diagonals, Size columns) { return {diagonals, columns, Region::BAND}; }
inline Shape packed(Word order) { return {order * (order + 1) / 2, 1, Region::PACKED}; }
inline Size order(cublasSideMode_t side, Size m, Size n) { return side == CUBLAS_SIDE_LEFT ? m : n; }
inline Size least(Size m, Size n) { return std::min(m.value, n.value); }

// An operand as the program gave it. `step` is a vector's increment or a matrix's leading dimension.
struct Given {
    const void *pointer;
    cudaDataType type;
    Word step = 1, batch_step = 0;
    bool is_list = false;  // It points to a pointer for each item of the batch.
};

enum Use { READS = 1, WRITES = 2, UPDATES = READS | WRITES };

// An ARRAY has no step, and INTEGERS, such as pivots, are never converted.
enum class Role { OPTION, SIZE, SCALAR, INTEGERS, ARRAY, VECTOR, MATRIX };

struct Argument {
    const char *name;
    Role role;
    int use = 0;
    Matrix matrix = {};
    Word batch_step = 0;
    Region region = Region::ALL;
    char row_axis = 0, column_axis = 0;
    bool is_list = false, is_on_host = false;
    const char *factor = nullptr;  // The scalar that leaves it unread if that is 0.
    union {
        char letter;
        int size;
        double copy[5];  // Of a scalar on the host, or of `rotm`'s parameters.
    };
};

// The arguments for one item of a batch, in the order that the routine takes them.
struct Item : std::vector<Argument> {
    Argument *find(const char *name);
    Argument &operator[](const char *name) { return *find(name); }
    Matrix matrix(const char *name);  // It has no start if it is absent, or unread.
    void remove(const char *name);
};

// ---- Calls

// A routine of BLAS or LAPACK, without the letter for its type.
class Fortran {
   public:
    constexpr Fortran(const char *name) : name(name), addresses{} {}
    void *address(cudaDataType type);

    template <class Result = void, class... Pointees> Result call(cudaDataType type, Pointees *...arguments) {
        return ((Result (*)(Pointees *...))address(type))(arguments...);
    }

   private:
    const char *name;
    std::atomic<void *> addresses[4];
};

// What a method is asked to work out.
struct Task {
    Item &item;
    Fortran &routine;
    cudaDataType working;
    Word threads;
};

// How a routine is worked out. `compute` may run on any thread, so only `check` may refuse.
struct Method {
    void (*compute)(const Task &task);
    void (*check)(Item &item) = nullptr;
};

// What a routine's forms differ in, beside their operands.
struct Form {
    const void *handle;
    cudaDataType scale;
    Word batch = 1;
    bool is_mixed = false;  // The program chose each operand's type.
};

class Call {
   public:
    Call(Form form, Fortran &routine, const Method &method);

    void option(const char *name, int value, const char *letters);
    void setting(const char *name, int value);  // An option that is no letter.
    void size(const char *name, Word value);
    // The last two take an operand with no step. `integers` leaves out a null one.
    Argument &matrix(const char *name, Use use, Given given, Shape shape, const char *factor = nullptr);
    Argument &vector(const char *name, Use use, Given given, Shape shape, const char *factor = nullptr);
    Argument &array(const char *name, Use use, Given given, Shape shape, const char *factor = nullptr);
    void integers(const char *name, Use use, Given given, Shape shape);
    void scalar(const char *name, Use use, Given given, Shape shape = {1, 1});
    void submit();

    cublasContext context;

   private:
    using Lists =
        std::vector<std::vector<char *>>;  // For each argument that is a list, its items' addresses.

    Argument &add(const char *name, Role role, Use use, Given given, Shape shape, const char *factor);
    void check_types() const;
    void run() const;
    void locate(Argument &operand, std::vector<char *> &list) const;
    void select(Item &item, const Item &first, const Lists &lists, Word index) const;
    void note_use(const Item &first, const Lists &lists) const;

    Form form;
    Fortran &routine;
    const Method &method;
    Item arguments;
    bool has_negative_size = false;
};

// Runs `work` while each operand of the item is a copy in the working type, if it has another.
void in_working_type(const Task &task, Body work);
// Cuts the item along `m` or `n`, if its results can be worked out apart, and gives each thread a piece.
void in_pieces(const Task &task, void (*compute)(const Task &piece));
// c = alpha a b + beta c, in one of BLAS's types.
void multiply(Number alpha, Matrix a, Matrix b, Number beta, Matrix c, Word threads);

namespace methods {
extern const Method fortran, trmm, syrkx, herkx, geam, dgmm, dot, nrm2, asum, amax, amin;
extern const Method getrf, getrs, getri, matinv, geqrf, gels;
}

// ---- For the generated functions of `cublas.h`

namespace legacy {
inline cublasStatus_t latest_status;
cublasHandle_t handle();
int number_of(char letter, const char *letters);
}

}
