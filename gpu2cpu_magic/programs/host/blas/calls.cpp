// A call, from its arguments to the items of its batch.
#include "blas.h"

#include <climits>

namespace blas {

// Work is counted in multiplications. Fetching an element from memory takes as long as several.
constexpr double WORTH_SHARING = 2e6, COST_OF_ELEMENT = 8;

cublasStatus_t attempt(Body body) {
    cudaError_t code = library_call(body);
    if (sticky_error || code == cudaErrorStreamCaptureUnsupported) return CUBLAS_STATUS_EXECUTION_FAILED;
    if (code == cudaErrorInvalidResourceHandle) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (code == cudaErrorNotSupported) return CUBLAS_STATUS_NOT_SUPPORTED;
    if (code == cudaErrorMemoryAllocation) return CUBLAS_STATUS_ALLOC_FAILED;
    return code ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

// ---- Types

cudaDataType scale_type(cublasComputeType_t compute, cudaDataType result) {
    switch (compute) {
        case CUBLAS_COMPUTE_16F:
        case CUBLAS_COMPUTE_16F_PEDANTIC:
            return CUDA_R_16F;
        case CUBLAS_COMPUTE_32I:
        case CUBLAS_COMPUTE_32I_PEDANTIC:
            return CUDA_R_32I;
        case CUBLAS_COMPUTE_64F:
        case CUBLAS_COMPUTE_64F_PEDANTIC:
            return scale_type(CUDA_R_64F, result);
        default:  // C, which has no overloads, may still give a type of data, as before CUDA 11.
            return scale_type(compute < CUBLAS_COMPUTE_16F ? cudaDataType(compute) : CUDA_R_32F, result);
    }
}

cudaDataType scale_type(cudaDataType compute, cudaDataType result) {
    if (!is_complex(result)) return compute;
    return is_double(compute) ? CUDA_C_64F : CUDA_C_32F;
}

// A double holds every sum of bytes' products exactly, and BLAS has no integers.
cudaDataType working_type(cudaDataType scale) {
    if (scale == CUDA_R_32I) return CUDA_R_64F;
    return is_double(scale) || is_complex(scale) ? scale : CUDA_R_32F;
}

bool is_product_supported(cudaDataType input, cudaDataType result, cudaDataType scale) {
    if (input == CUDA_R_8I) return result == scale && (scale == CUDA_R_32I || scale == CUDA_R_32F);
    if (is_16_bits(input) && scale == CUDA_R_32F) return result == input || result == scale;
    return input == scale && result == scale && (scale == CUDA_R_16F || scale == working_type(scale));
}

// The last vector or matrix counts as the result, and the others must be alike.
void Call::check_types() const {
    const Argument *first = nullptr, *last = nullptr;
    bool are_alike = true;
    for (const Argument &operand : arguments) {
        if (operand.role < Role::VECTOR) continue;
        if (!first) first = &operand;
        const Argument *input = operand.role == Role::VECTOR ? &operand : last;
        are_alike &= !input || input->matrix.type == first->matrix.type;
        last = &operand;
    }
    if (!are_alike || !is_product_supported(first->matrix.type, last->matrix.type, form.scale))
        unsupported("has no form for this mixture of types");
}

// ---- Arguments

Shape shape(Size order, cublasFillMode_t half, cublasDiagType_t diagonal) {
    if (half == CUBLAS_FILL_MODE_LOWER)
        return {order, order, diagonal ? Region::BELOW_DIAGONAL : Region::LOWER};
    return {order, order, diagonal ? Region::ABOVE_DIAGONAL : Region::UPPER};
}

Argument *Item::find(const char *name) {
    for (Argument *argument = data(), *end = argument + size(); argument < end; argument++)
        if (*argument->name == *name && !strcmp(argument->name, name)) return argument;
    return nullptr;
}

Matrix Item::matrix(const char *name) {
    const Argument *found = find(name);
    return found ? found->matrix : Matrix{};
}

void Item::remove(const char *name) { erase(begin() + (find(name) - data())); }

Call::Call(Form form, Fortran &routine, const Method &method)
    : context(handles[(cublasContext *)form.handle]), form(form), routine(routine), method(method) {
    constexpr int USUAL_COUNT = 12;
    arguments.reserve(USUAL_COUNT);
}

void Call::option(const char *name, int value, const char *letters) {
    if (size_t(value) >= strlen(letters))
        invalid("launch", format("has %d as %s, which means nothing", value, name));
    arguments.push_back({name, Role::OPTION});
    arguments.back().letter = letters[value];
}

void Call::setting(const char *name, int value) {
    arguments.push_back({name, Role::OPTION});
    arguments.back().size = value;
}

static int fortran_integer(Word value) {
    if (value > INT_MAX || value < -INT_MAX) unsupported("was given a size or a step of 2^31 or more");
    return value;
}

void Call::size(const char *name, Word value) {
    has_negative_size |= value < 0;
    arguments.push_back({name, Role::SIZE});
    arguments.back().size = std::max(fortran_integer(value), 0);
}

Argument &Call::add(const char *name, Role role, Use use, Given given, Shape shape, const char *factor) {
    if (!width_of(given.type)) unsupported(format("has no form for the type of %s", name));
    Word rows = std::max<Word>(shape.rows, 0), columns = std::max<Word>(shape.columns, 0);
    Matrix matrix = {(char *)given.pointer, given.type, rows, columns, 1, std::max<Word>(rows, 1)};
    if (role == Role::VECTOR) matrix.row_step = fortran_integer(given.step);
    if (role == Role::MATRIX) matrix.column_step = fortran_integer(given.step);
    arguments.push_back({name, role, use, matrix, given.batch_step, shape.region, shape.rows.axis,
                         shape.columns.axis, given.is_list, false, factor});
    return arguments.back();
}

Argument &Call::matrix(const char *name, Use use, Given given, Shape shape, const char *factor) {
    if (given.step < std::max<Word>(shape.rows, 1))
        invalid("out-of-bounds",
                format("has %lld as the leading dimension of %s, whose columns are %lld long",
                       (long long)given.step, name, (long long)shape.rows.value),
                "cuBLAS stores a matrix column by column");
    return add(name, Role::MATRIX, use, given, shape, factor);
}

Argument &Call::vector(const char *name, Use use, Given given, Shape shape, const char *factor) {
    return add(name, Role::VECTOR, use, given, shape, factor);
}

Argument &Call::array(const char *name, Use use, Given given, Shape shape, const char *factor) {
    return add(name, Role::ARRAY, use, given, shape, factor);
}

void Call::integers(const char *name, Use use, Given given, Shape shape) {
    given.batch_step = shape.rows;
    if (given.pointer) add(name, Role::INTEGERS, use, given, shape, nullptr);
}

// One on the host is read when the call is made, and one on the device when the work is done.
void Call::scalar(const char *name, Use use, Given given, Shape shape) {
    Argument &added = add(name, Role::SCALAR, use, given, shape, nullptr);
    added.is_on_host = context.pointers == CUBLAS_POINTER_MODE_HOST;
    if (!added.is_on_host) return;
    if (!given.pointer || is_hidden(given.pointer))
        invalid("device-pointer",
                format("needs %s to be on the host", strcmp(name, "result") ? name : "the result"),
                "or set the pointer mode to CUBLAS_POINTER_MODE_DEVICE");
    if (use == READS) memcpy(added.copy, given.pointer, shape.rows * width_of(given.type));
}

// ---- The work

void Call::submit() {
    bool has_matrix = false, is_empty = !form.batch, gives_scalar = false;
    for (const Argument &argument : arguments) {
        has_matrix |= argument.role == Role::MATRIX || argument.region == Region::PACKED;
        gives_scalar |= argument.role == Role::SCALAR && argument.use & WRITES;
        is_empty |= argument.role == Role::SIZE && !argument.size && *argument.name != 'k';
    }
    if (form.batch < 0 || (has_negative_size && has_matrix)) invalid("launch", "was given a negative size");
    if (form.is_mixed) check_types();
    if (method.check) method.check(arguments);
    if (is_empty && !gives_scalar) return;

    bool host_waits = context.is_xt || (gives_scalar && context.pointers == CUBLAS_POINTER_MODE_HOST);
    if (enqueue(context.stream)) {
        run();
        if (host_waits) host_waits_for_stream(context.stream);
    } else if (host_waits) {
        refuse(cudaErrorStreamCaptureUnsupported, "launch",
               "cannot give the host a result while a graph captures its stream",
               "set the pointer mode to CUBLAS_POINTER_MODE_DEVICE");
    } else {
        gpu2cpu::submit(context.stream, [call = *this] { call.run(); });
    }
}

// Checks an operand's bounds, and makes its start the readable address of its first element.
void Call::locate(Argument &operand, std::vector<char *> &list) const {
    Matrix &matrix = operand.matrix;
    if (operand.is_on_host && operand.use == READS) matrix.start = (char *)operand.copy;
    if (operand.is_on_host || !matrix.size()) return;
    Word width = width_of(matrix.type);
    Reach reach(width);
    reach.add_axis(matrix.rows, 1.0 * matrix.row_step * width);
    reach.add_axis(matrix.columns, 1.0 * matrix.column_step * width);
    Word far_end = -reach.low;  // A vector with a negative step starts there.
    if (operand.is_list) {
        Reach of_list(form.batch * sizeof(char *));
        matrix.start =
            on_device(matrix.start, of_list, format("the list of pointers for %s", operand.name).c_str());
        list.assign((char **)matrix.start, (char **)matrix.start + form.batch);
        for (char *&start : list) start = on_device(start + far_end, reach, operand.name);
    } else if (!context.is_xt || !matrix.start || owner_of(matrix.start)) {
        reach.add_axis(form.batch, 1.0 * operand.batch_step * width);
        matrix.start = on_device(matrix.start + far_end, reach, operand.name);
    }
}

void Call::select(Item &item, const Item &first, const Lists &lists, Word index) const {
    item = first;
    Argument *operand = item.data();
    for (size_t at = 0; at < item.size(); at++, operand++) {
        if (!operand->use || !operand->matrix.size()) continue;
        if (operand->is_list) operand->matrix.start = lists[at][index];
        else if (operand->batch_step)
            operand->matrix.start += index * operand->batch_step * width_of(operand->matrix.type);
    }
}

void Call::run() const {
    Item first = arguments;
    Lists lists;
    double products = 1, elements = 0;
    bool are_results_apart = true;
    for (Argument &argument : first) {
        if (argument.role == Role::SIZE) products *= argument.size;
        if (argument.factor && first[argument.factor].matrix.get().is_zero()) argument.use &= ~READS;
        if (!argument.use) {
            argument.matrix.start = nullptr;
            continue;
        }
        if (argument.is_list) lists.resize(first.size());
        std::vector<char *> none;
        locate(argument, argument.is_list ? lists[&argument - first.data()] : none);
        elements += argument.matrix.size();
        if (argument.use & WRITES) are_results_apart &= argument.is_list || argument.batch_step;
    }

    Word threads = form.batch * (products + COST_OF_ELEMENT * elements) > WORTH_SHARING ? bridge.cores : 1;
    bool shares_batch = form.batch >= threads && are_results_apart;
    cudaDataType working = working_type(form.scale);
    in_slices(form.batch, shares_batch ? threads : 1, [&](Word start, Word count) {
        Item item;
        for (Word index = start; index < start + count; index++) {
            select(item, first, lists, index);
            method.compute({item, routine, working, shares_batch ? 1 : threads});
        }
    });
    if (MemoryUse::is_wanted()) note_use(first, lists);
}

// ---- What the checker is told

// Gives `take` the start and the size of each stretch of adjacent elements that count.
template <class Take> void walk_stretches(Matrix matrix, Region region, Take take) {
    if (matrix.row_step != 1 && matrix.column_step == 1) matrix = matrix.transposed();
    Word width = width_of(matrix.type);
    for (Word column = 0; column < matrix.columns; column++) {
        Word first = 0, end = matrix.rows;
        if (region == Region::LOWER) first = column;
        if (region == Region::BELOW_DIAGONAL) first = column + 1;
        if (region == Region::UPPER) end = column + 1;
        if (region == Region::ABOVE_DIAGONAL) end = column;
        Word length = matrix.row_step == 1 ? end - first : 1;
        for (Word row = first; row < end; row += length) take(matrix.at(row, column), length * width);
    }
}

void Call::note_use(const Item &first, const Lists &lists) const {
    MemoryUse memory;
    for (const Argument &list : first)
        if (list.is_list && list.use && list.matrix.size())
            memory.read(list.name, list.matrix.start, form.batch * sizeof(char *));
    Item item;
    for (Use use : {READS, WRITES})
        for (Word index = 0; index < form.batch; index++) {
            select(item, first, lists, index);
            for (const Argument &operand : item) {
                if (!(operand.use & use) || (operand.is_on_host && use == READS)) continue;
                const char *name =
                    operand.region == Region::BAND ? nullptr : operand.name;  // Corners may be unwritten.
                walk_stretches(operand.matrix, operand.region, [&](const char *start, size_t size) {
                    if (use == READS) memory.read(name, start, size);
                    else memory.write(start, size);
                });
            }
        }
    memory.finish();
}

}
