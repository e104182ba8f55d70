// What rewritten host code calls. `rewriting.py` shows how each is used.
#pragma once

namespace gpu2cpu {

// A call or a launch in the user's source. `word` is the function's name, and `label` that of what it allocates.
struct Site {
    const char *file;
    int line;
    const char *word, *label;
    bool is_ignored;  // The call is a whole statement, so nothing looks at its result.
};

// A temporary, which tells the runtime where the program is until the end of the expression.
struct At {
    At(Site site);
    ~At();
    Site site;
    const At *outer;
};

struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};

// A temporary that holds what was between `<<<` and `>>>`, for the kernel's stub to pick up.
struct Chevrons : At {
    Chevrons(Site site, dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0);
    ~Chevrons();
    Configuration configuration;
    const Chevrons *outer_launch;
};

struct Parameter {
    enum Kind { Number, Pointer, Struct } kind;
    size_t size;
};

// `key` is how Python knows it.
struct Kernel {
    const char *key, *name;
    int most_threads, shared_bytes, parameter_count;
    const Parameter *parameters;
    struct KernelState *state;
};

static Kernel *kernels_of_this_file __attribute__((unused));

// An argument that the kernel gives no name is null.
void launch(Kernel &kernel, const void *const *arguments);

void register_kernel(const void *stub, Kernel &kernel);
void register_variable(const void *shadow, size_t size, const char *key, bool is_managed);

}
