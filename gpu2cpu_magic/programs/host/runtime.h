// CUDA's runtime API, for a program in the worker process. `runtime_library.py` compiles its files, after
// a header that it makes from Python's constants. This one has what they share. Read errors.cpp and heap.cpp
// first, and then follow a launch through kernels.cpp and launch.cpp. races/ finds a missing wait.
// A program that has no use for races/, graphs/ or a library is linked without them; see absent.cpp.
//
// Work is done at once, on the thread that asks for it. That is one of the orders that streams allow.
// Globals are written `*new T`, so that they outlive the program's own destructors, which may call us.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cuda_runtime.h"

namespace gpu2cpu {

using Word = int64_t;
using Address = uintptr_t;
struct Race;
struct Transform;

// A reference to a lambda, like C++26's `std::function_ref`. A `std::function` for each of the API's many lambdas
// would add a third to the time that this library takes to compile.
class Body {
  public:
    template <class Lambda>
    Body(const Lambda &lambda) : lambda(&lambda), call([](const void *given) { (*(const Lambda *)given)(); }) {}
    void operator()() const { call(lambda); }

  private:
    const void *lambda;
    void (*call)(const void *lambda);
};

// These two are `std::recursive_mutex` and `std::lock_guard`, whose header is slower to read than any other here.
class Mutex {
  public:
    Mutex() {
        pthread_mutexattr_t settings;
        pthread_mutexattr_init(&settings);
        pthread_mutexattr_settype(&settings, PTHREAD_MUTEX_RECURSIVE);
        pthread_mutex_init(&mutex, &settings);
    }
    void lock() { pthread_mutex_lock(&mutex); }
    void unlock() { pthread_mutex_unlock(&mutex); }

  private:
    pthread_mutex_t mutex;
};

struct Locked {
    explicit Locked(Mutex &mutex) : mutex(mutex) { mutex.lock(); }
    ~Locked() { mutex.unlock(); }
    Mutex &mutex;
};

using RoomInBlock = Word (*)(const char *bytes);  // See backends/cpu/support/heap.py.

// What Python provides. `bridge.py` has the same fields in the same order.
struct Bridge {
    Word *launch;
    Word (*run)(Word cores);  // This and the next are in backends/cpu/support.
    void (*share)(void (*work)(void *argument, Word thread), void *argument, Word threads);
    bool (*must_be_apart)(const char *kernel, int first, int second);
    const Word *(*prepare)(const char *kernel, const Configuration *shape, int no_alias, const Word *samplers,
                           size_t sampler_words);
    const Word *(*prepare_child)(const Word *parent, Word version, const Configuration *shape);
    void (*record)(const char *kernel, const Word *plan, const Configuration *shape, int no_alias);
    int (*review)(const Word *plan, const Site *site, const Configuration *shape);
    Word (*observe)(const Word *plan, const Configuration *shape);
    Address (*variable)(const char *key, const void *shadow);
    void (*reset)();
    void (*set_heap_limit)(size_t bytes);
    RoomInBlock (*open_heap)();
    void (*mistake)(int code, bool is_error, const char *kind, const char *message, const char *note,
                    const Site *site);
    void (*fetched)(int code);
    void *(*blas_routine)(const char *name);
    void (*transform)(const Transform *transform);  // With none, it only gets ready.
    void (*race)(const Race *race);
    bool (*sort)(void *keys, size_t count, char kind, int size);
    const char *device_name;
    Word cores, memory_bytes, crash_file, records, checks;
};
inline Bridge bridge;

// ---- errors.cpp

// Thrown by `refuse`, and caught on the way out of the API. With no `kind`, it is worth only a warning.
struct Refusal {
    cudaError_t code;
    const char *kind;
    std::string message, note;
};

// Text that is lent to a call. Unlike a `std::string`, it leaves the caller nothing to clean up.
struct Text {
    Text(const char *characters) : characters(characters) {}
    Text(const std::string &string) : characters(string.c_str()) {}
    const char *characters;
};

std::string format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
[[noreturn]] void refuse(cudaError_t code, const char *kind, Text message, Text note = "");
[[noreturn]] void invalid(const char *kind, Text message, Text note = "");  // The usual code.
void warn(const char *kind, Text message, Text note = "");
bool is_first_time_at_site();  // For a warning that a loop may well repeat a million times.
// Reports an error of which CUDA tells the program nothing.
void blame(const char *kind, Text message, Text note = "");
const Site &current_site();
std::string place_of(const Site &site);

// Runs the body of an API function, under the one lock, and gives its error code.
cudaError_t api(Body body);
// The same for those that still work after a kernel has failed.
cudaError_t query(Body body);

inline cudaError_t sticky_error;
inline thread_local cudaError_t last_error;
inline Mutex the_lock;

// The variable in which a call is to put its result.
template <class T> T &out(T *pointer) {
    if (!pointer) invalid("host-pointer", "was given a null pointer for its result");
    return *pointer;
}

// The live handles of one kind. A destroyed one's memory is not reused, so it is never taken for a newer one.
struct LiveHandles {
    const char *noun;
    std::set<Address> live;

    void add(const void *handle);
    void check(const void *handle) const;
    void remove(const void *handle);
};

template <class T> struct Handles : LiveHandles {
    T *make(T value) {
        T *handle = new T(std::move(value));
        add(handle);
        return handle;
    }

    void destroy(T *handle) {
        (*this)[handle] = {};
        remove(handle);
    }

    T &operator[](T *handle) {
        check(handle);
        return *handle;
    }
};

// ---- heap.cpp

// DEVICE_HEAP is the one allocation from which kernels take their own blocks. The API's functions cannot use it.
enum class Space { DEVICE, CONSTANT, DEVICE_HEAP, MANAGED, PINNED, REGISTERED };

// What cudaMemAdvise or a prefetch has said of some pages; see hints.cpp.
struct Hint {
    Address first, end;
    int subject, value;
};

struct Allocation {
    Address start;  // As the program knows it.
    size_t size;
    Space space;
    Site made, freed;
    bool is_variable, is_freed;
    size_t pitch = 0, row_bytes = 0;  // If it is pitched.
    size_t filled_bytes = 0;          // The most that one copy or memset has written from its start.
    Site filled = {"", 0, "", ""};
    bool is_array = false, is_descriptor = false;  // It is behind a CUDA array, or a texture or surface object.
    unsigned flags = 0;            // cudaHostAlloc's.
    size_t *pool_bytes = nullptr;  // The count of what its pool has given out, if it is from one.
    std::vector<Hint> hints;

    bool is_hidden() const { return space == Space::DEVICE || space == Space::CONSTANT || is_device_heap(); }
    bool is_device_heap() const { return space == Space::DEVICE_HEAP; }
    std::string name() const;
    std::string history() const;
};

struct Row {
    Word words[layout::Entry::WORDS];
};

Allocation &allocate(size_t size, Space space, Address again = 0);  // `again` is the start of a freed one.
Allocation &adopt(const void *memory, size_t size, Space space);
void release(Allocation &allocation);
void release_all();
void refuse_device_heap(const Allocation *owner, Text what);  // If that is the owner. `what` is the start of a message.
Allocation *owner_of(const void *pointer);  // It may have been freed. Its end counts as inside.
Allocation *live_owner_of(const void *pointer);
bool overlaps_allocation(const void *pointer, size_t size);
bool is_hidden(const void *pointer);
char *readable(const void *pointer);  // Where the bytes behind an address really are.
char *states_of(const char *bytes);  // Whether each has been written, or null if that is not kept.
std::vector<const Allocation *> live_allocations();
const std::vector<Row> &allocation_table();
inline size_t bytes_in_use;
inline bool has_descriptors;  // Whether there has been any texture or surface object.
inline bool has_host_memory;  // Whether there has been any that both the host and kernels can use.

// ---- checks.cpp. These do nothing unless the program is being checked.

constexpr char WRITTEN = 1;  // A byte's state, as in `observers/checker/records.py`.

// The unwritten bytes that a copy has brought to the host, and the first run that is too long to be padding.
struct Gaps {
    size_t bytes = 0;
    const char *first_long = nullptr;
};

void note_written(const char *to, size_t size);
void note_copied(const char *to, const char *from, size_t size, Gaps &gaps);
void report_gaps(const Gaps &gaps, const void *source, size_t size);
void warn_of_leaks();

// ---- launch.cpp

// A kernel's code for one block shape.
struct Plan {
    dim3 block;
    bool is_huge;  // Whether an index in the grid overflows an int.
    bool has_many_blocks;
    bool no_alias;
    std::vector<Word> samplers;  // As `Samplers` in passes/options.py, with the rows end to end.
    const Word *prepared;  // Python's: a `Prepared`, and then the variables' addresses.
    const Plan *older;
};

// What is remembered of a kernel between its launches.
struct KernelState {
    size_t most_dynamic_bytes;
    const void *stub;
    double recorded_threads = 0;
    int carveout = cudaSharedmemCarveoutDefault;
    const Plan *newest_plan = nullptr;
    std::map<Word, const Word *> children;  // What Python has prepared for each `layout.Version`.
    std::vector<char> pair_rules;  // For each pair of parameters, what Python has said of their sharing memory.
    Configuration latest_shape;
    const Plan *unreported_plan = nullptr;  // That of the latest launch, until Python has been told of it.
};

inline auto &kernels_by_stub = *new std::map<Address, Kernel *>;

void run(Kernel &kernel, const Configuration &shape, const void *const *arguments);
void flush_device_output();
void *pointer_argument(const Kernel &kernel, const void *const *arguments, int position);  // Or null.

// ---- kernels.cpp

Kernel &kernel_of(const void *stub);
void check_launch(const Kernel &kernel, const Configuration &shape, const void *const *arguments);
void apply_attribute(const cudaLaunchAttribute &attribute, Configuration &shape);

// ---- streams.cpp

bool is_capturing(cudaStream_t stream);
bool enqueue(cudaStream_t stream);  // For work that is about to be done. Gives false if it must be captured.
void destroy_handles();
Word nanoseconds();
inline Word nanoseconds_untimed;

// Runs work of our own that a GPU would not have, such as compiling. Events leave its time out.
inline void untimed(Body body) {
    Word started = nanoseconds();
    body();
    nanoseconds_untimed += nanoseconds() - started;
}

// ---- graphs/

// A lambda that a graph keeps.
struct Work {
    virtual void run() const = 0;
    virtual ~Work() = default;
};

template <class Lambda> struct WorkOf : Work {
    WorkOf(const Lambda &lambda) : lambda(lambda) {}
    void run() const override { lambda(); }
    Lambda lambda;
};

// The graph deletes the work. With no `how` to describe it, it counts as a library's kernel.
void capture(cudaStream_t stream, const Work *work, const cudaGraphNodeParams *how);
void capture_described(cudaStream_t stream, cudaGraphNodeParams &how);  // It fills in an allocation's address.
void capture_launch(Kernel &kernel, const Configuration &shape, const void *const *arguments);
void destroy_graphs();

// Does the work at once, unless a graph is capturing the stream.
template <class Lambda> void submit(cudaStream_t stream, const Lambda &work, const cudaGraphNodeParams *how = nullptr) {
    if (enqueue(stream)) work();
    else capture(stream, new WorkOf<Lambda>(work), how);
}

// ---- The rest

void allocate_into(void **pointer, size_t bytes, Space space);
void free_in_order(void *pointer);  // As the `running_timeline`'s latest work.
void catch_crashes();

// Where a native program is in memory, and how far that is from the addresses in its file; see embedding.cpp.
inline struct NativeProgram { Address start, shift; } native_program;

// An interrupt stops a running kernel, so that `bridge.review` can say where it was, and then ends the program.
void catch_interrupts();
void end_if_interrupted();
inline std::atomic<bool> is_kernel_running;
void check_device(int device);
const char *variable_shadowed_at(const void *pointer);  // Its name, which is empty if there is none.
void wait_for_device();

// Does each piece once, on this thread or on one of the pool that launches use.
template <class Work> void share_out(Word pieces, const Work &work) {
    struct Job {
        const Work &work;
        Word pieces;
        std::atomic<Word> taken;
    } job = {work, pieces, {0}};
    auto take_pieces = [](void *given, Word) {
        Job &job = *(Job *)given;
        for (Word piece; (piece = job.taken++) < job.pieces;) job.work(piece);
    };
    bridge.share(take_pieces, &job, std::min(bridge.cores, pieces));
}

inline std::atomic<bool> is_copying;  // For a crash's last words.

constexpr size_t STACK_REACH = size_t(1) << 30;  // A fault this near below the stack is an overflow.
constexpr int WARP = 32, THREADS_PER_CORE = 2048, BLOCKS_PER_CORE = 32;
constexpr size_t SHARED_PER_CORE = 164 << 10, RESERVED_SHARED = 1 << 10, SHARED_GRAIN = 128;
constexpr size_t LARGEST_SHARED = SHARED_PER_CORE - RESERVED_SHARED;

constexpr size_t LONGEST_TEXTURE_1D = 1 << 17, LONGEST_TEXTURE_3D = 1 << 14, TEXTURE_PITCH_ALIGNMENT = 32;

inline size_t round_up(size_t size, size_t multiple) { return (size + multiple - 1) / multiple * multiple; }

}

using namespace gpu2cpu;
