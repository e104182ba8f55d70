// What rewritten host code calls. `rewriting.py` shows how each is used.
#pragma once

// It is outside the namespace, whose name g++ would otherwise leave out of the type's.
template <class Type> const char *gpu2cpu_name_of() { return __PRETTY_FUNCTION__; }

extern "C" void *__dso_handle __attribute__((visibility("hidden")));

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
    bool is_cooperative;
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

extern void *program_handle;  // The program's `__dso_handle`, which tags its exit handlers.
static Kernel *kernels_of_this_file __attribute__((unused));

// An argument that the kernel gives no name is null.
void launch(Kernel &kernel, const void *const *arguments);
inline void launch(Kernel &kernel, std::initializer_list<const void *> arguments) { launch(kernel, arguments.begin()); }

// g++ matches no template to a function type that has `__restrict__` parameters.
template <class Type> Type without_restrict(Type &&);
template <class Type> Type *without_restrict(Type *);

// How a stub's parameter is passed. The `Value` of a reference is its object's address.
template <class Type> struct Passed {
    static Type &&declared();
    typedef decltype(without_restrict(declared())) Declared;
    typedef Type Value;
    Passed(const volatile Type &parameter) : address((const void *)__builtin_addressof(parameter)) {}
    const void *address;
};
template <class Type> struct Passed<Type &> {
    typedef Type &Declared;
    typedef Type *Value;
    Passed(Type &parameter) : value(__builtin_addressof(parameter)), address(&value) {}
    Type *value;
    const void *address;
};

void register_kernel(const void *stub, Kernel &kernel);

// For kernel templates; see instances.py. `table` has four strings for each instance.
Kernel &register_instance(const char *const *table, const char *name, const void *stub);

template <long long, bool is_positive> struct Value {};
struct From; // These two only show where an address or a type is in the text.
struct To;
template <class Type, class, Type address, class> struct Pointing {};
template <class, class Type, class, class Number> struct Typed {};
template <class Type> struct Argument {
    template <Type value> struct Of {
        static_assert(sizeof(Type) <= 8 || Type((long long)value) == value, "a kernel's template argument needs over 64 bits");
        typedef Value<(long long)value, (value > Type())> type;
        typedef Typed<From, Type, To, type> typed;
    };
};
template <class Type> struct Argument<Type *> {
    template <Type *address> struct Of { typedef Pointing<Type *, From, address, To> type, typed; };
};
template <size_t...> struct Sizes {};
template <int stub, class... Arguments> struct Instance {};

// Its result has the size of what the argument points to. For a number, or a target with no size, it has 1.
struct Anything { template <class Type> Anything(const Type &); };
template <class Type> auto pointee(Type *) -> char (&)[sizeof(Type)];
char &pointee(Anything);
template <class Type> const typename Passed<Type>::Value &passed_value();

// An instance is registered before `main` too, as its address may be used before it is launched.
template <const char *const *table, class Name, class Stub, Stub stub> struct Registered {
    static Kernel *early;
    static Kernel &kernel() { return *(early ? early : early = &register_instance(table, gpu2cpu_name_of<Name>(), (const void *)stub)); }
};
template <const char *const *table, class Name, class Stub, Stub stub>
Kernel *Registered<table, Name, Stub, stub>::early = &kernel();

void register_variable(const void *shadow, size_t size, const char *key);
void register_managed_variable(const void *shadow, size_t size, const char *key);

}
