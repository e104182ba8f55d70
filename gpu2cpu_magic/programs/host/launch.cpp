// Fills in the launch record and calls the routine that launches, as `runtime/cpu/executor.py` does for Python.
// Only new code and faults need Python's help.
#include "races/races.h"

extern "C" void __cxa_finalize(void *handle);  // Runs the exit handlers of one library.

namespace gpu2cpu {

using namespace layout;

void *program_handle;
static const Word *running_plan;
static RoomInBlock room_in_block;
static std::string &device_output = *new std::string;

void *pointer_argument(const Kernel &kernel, const void *const *arguments, int position) {
    bool is_pointer = arguments[position] && kernel.parameters[position].kind == Parameter::Pointer;
    return is_pointer ? *(void *const *)arguments[position] : nullptr;
}

static bool must_be_apart(Kernel &kernel, int first, int second) {
    enum : char { UNKNOWN, MAY_OVERLAP, APART };
    std::vector<char> &rules = kernel.state->pair_rules;
    rules.resize(kernel.parameter_count * kernel.parameter_count);
    char &rule = rules[first * kernel.parameter_count + second];
    if (rule == UNKNOWN)
        untimed([&] { rule = bridge.must_be_apart(kernel.key, first, second) ? APART : MAY_OVERLAP; });
    return rule == APART;
}

// A pointer may reach all of its allocation, and one that is just outside may reach any.
static bool has_no_alias(Kernel &kernel, const void *const *arguments) {
    static auto &owners = *new std::vector<const Allocation *>;
    owners.clear();
    for (int i = 0; i < kernel.parameter_count; i++) {
        void *pointer = pointer_argument(kernel, arguments, i);
        const Allocation *owner = pointer ? owner_of(pointer) : nullptr;
        owners.push_back(owner);
        if (!pointer) continue;
        if (!owner || owner->is_variable || Address(pointer) >= owner->start + owner->size) return false;
        for (int earlier = 0; earlier < i; earlier++)
            if (owners[earlier] == owner && must_be_apart(kernel, earlier, i)) return false;
    }
    return true;
}

// How each texture or surface among the arguments is read, which the kernel is compiled for.
static std::vector<Word> samplers_of(const Kernel &kernel, const void *const *arguments) {
    std::vector<Word> samplers;
    for (int i = 0; has_descriptors && i < kernel.parameter_count; i++) {
        auto [kind, size] = kernel.parameters[i];
        if (!arguments[i] || kind != Parameter::Number || size != sizeof(Address)) continue;
        void *handle = *(void *const *)arguments[i];
        const Allocation *owner = live_owner_of(handle);
        if (!owner || !owner->is_descriptor || owner->start != Address(handle)) continue;
        const Word *descriptor = (const Word *)readable(handle);
        samplers.push_back(i);
        samplers.insert(samplers.end(), descriptor, descriptor + Descriptor::SAMPLER_WORDS);
    }
    return samplers;
}

static const Word *prepare(const Kernel &kernel, const Configuration &shape, const Plan &plan) {
    return bridge.prepare(kernel.key, &shape, plan.no_alias, plan.samplers.data(), plan.samplers.size());
}

static const Plan *plan_for(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    dim3 block = shape.block;
    bool is_huge = shape.grid.x > MOST_BLOCKS[0] / block.x, has_many_blocks = shape.grid.x >= MANY_BLOCKS;
    bool no_alias = has_no_alias(kernel, arguments);
    std::vector<Word> samplers = samplers_of(kernel, arguments);
    const Plan *&newest = kernel.state->newest_plan;
    for (const Plan *plan = newest; plan; plan = plan->older) {
        bool has_same_block = plan->block.x == block.x && plan->block.y == block.y && plan->block.z == block.z;
        bool has_like_grid = plan->is_huge == is_huge && plan->has_many_blocks == has_many_blocks;
        if (has_same_block && has_like_grid && plan->no_alias == no_alias && plan->samplers == samplers) return plan;
    }
    Plan *plan = new Plan{block, is_huge, has_many_blocks, no_alias, samplers, nullptr, newest};
    untimed([&] { plan->prepared = prepare(kernel, shape, *plan); });
    return newest = plan;
}

// The bytes from a pointer to the end of its allocation. One into no allocation has none. Nor has a block that the
// kernel may free, so that each access takes its guard's slow path, which looks the block up again.
static Word room_after(const void *pointer) {
    const Allocation *owner = live_owner_of(pointer);
    if (!owner) return 0;
    if (!owner->is_device_heap()) return owner->start + owner->size - Address(pointer);
    return running_plan[Prepared::USES_HEAP] ? 0 : room_in_block(readable(pointer));
}

static Word *pass_arguments(const Kernel &kernel, const void *const *arguments, Word *word) {
    for (int i = 0; i < kernel.parameter_count; i++) {
        auto [kind, size] = kernel.parameters[i];
        Word bits = 0;
        if (arguments[i] && kind != Parameter::Struct) memcpy(&bits, arguments[i], size);
        if (kind == Parameter::Number) {
            *word++ = bits;
        } else if (kind == Parameter::Struct) {
            *word++ = Word(arguments[i]);
            *word++ = arguments[i] ? size : 0;
        } else {
            *word++ = Word(readable((void *)bits));
            *word++ = room_after((void *)bits);
        }
    }
    return word;
}

// For `--bench`. Saving a launch takes a while, so only one that is twice as large replaces it.
static void record_if_larger(Kernel &kernel, const Configuration &shape, Word blocks, bool no_alias) {
    double threads = double(blocks) * shape.block.x * shape.block.y * shape.block.z;
    if (threads < 2 * kernel.state->recorded_threads) return;
    untimed([&] { bridge.record(kernel.key, running_plan, &shape, no_alias); });
    kernel.state->recorded_threads = threads;
}

static void queue_output() {
    device_output.append((const char *)bridge.launch[Launch::OUTPUT], bridge.launch[Launch::OUTPUT_BYTES]);
    if (device_output.size() > MOST_PRINTED_BYTES) flush_device_output();
}

// A destructor may launch a kernel, which must then be compiled. But LLVM makes its own statics as it compiles, so
// `exit` would destroy those first. This handler is registered after them, and so runs before them.
static void end_before_the_compiler() {
    if (program_handle) __cxa_finalize(program_handle);
    __cxa_finalize(&__dso_handle);
}

static void open_device_heap() {
    untimed([] { room_in_block = bridge.open_heap(); });
    if (!room_in_block)
        refuse(cudaErrorMemoryAllocation, "limit", "did not run: there is no room for the device heap",
               "give cudaLimitMallocHeapSize a smaller value");
}

// Fills in the words of the launch record that depend neither on the launch's shape nor on its arguments.
static void enter_code(const Word *prepared) {
    if (prepared[Prepared::USES_HEAP] && !bridge.launch[Launch::HEAP_BYTES]) open_device_heap();
    const std::vector<Row> &table = allocation_table();
    Word *launch = bridge.launch;
    launch[Launch::STOP] = 0;
    launch[Launch::TABLE] = Word(table.data());
    launch[Launch::TABLE_LENGTH] = table.size();
    launch[Launch::CODE] = prepared[Prepared::CODE];
}

// Runs the launch that the record holds, and deals with what it leaves.
static void run_blocks(const Word *prepared, const Configuration &shape, bool is_new_code) {
    Word *launch = bridge.launch;
    launch[Launch::OBSERVER] = prepared[Prepared::IS_CHECKED] ? bridge.observe(prepared, &shape) : 0;
    if (is_new_code) atexit(end_before_the_compiler);

    is_kernel_running.store(true, std::memory_order_relaxed);
    Word ending = bridge.run(bridge.cores);
    is_kernel_running.store(false, std::memory_order_relaxed);

    if (ending & Ending::NO_MEMORY)
        refuse(cudaErrorMemoryAllocation, "limit", "did not run: there is no room for its local memory");
    is_closing_paid_for |= launch[Launch::NANOSECONDS] > LONG_LAUNCH_NANOSECONDS;
    if (ending & Ending::OUTPUT) queue_output();
    bool has_faults = ending & Ending::FAULTS || launch[Launch::STOP];
    if (has_faults || launch[Launch::PRINTED_BYTES] > MOST_PRINTED_BYTES || bridge.checks)
        sticky_error = cudaError_t(bridge.review(prepared, &current_site(), &shape));
    if (has_faults) end_if_interrupted();
    if (ending & Ending::NO_THREADS)
        refuse(cudaErrorLaunchOutOfResources, "limit", "cannot start a thread for each block");
}

// Runs what a kernel's launch has left in the queue: see `backends/cpu/support/children.py`.
static void run_children(Kernel &kernel, const Word *parent) {
    auto next_child = (const Word *(*)(const Word *))parent[Prepared::NEXT_CHILD];
    Word *launch = bridge.launch;
    for (const Word *child = nullptr; !sticky_error && !launch[Launch::STOP] && (child = next_child(child));) {
        Configuration shape = {{}, {}, size_t(child[Child::SHARED_BYTES])};
        std::copy_n(child + Child::GRID, 3, &shape.grid.x);
        std::copy_n(child + Child::BLOCK, 3, &shape.block.x);
        const Word *&prepared = kernel.state->children[child[Child::VERSION]];
        bool is_new_code = !prepared;
        if (is_new_code) untimed([&] { prepared = bridge.prepare_child(parent, child[Child::VERSION], &shape); });
        enter_code(prepared);
        Word *variables = launch + Launch::ARGUMENTS + child[Child::ARGUMENT_WORDS];
        std::copy_n(prepared + Prepared::WORDS, prepared[Prepared::VARIABLES], variables);
        run_blocks(prepared, shape, is_new_code);
    }
}

static void run_grid(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    const Plan *newest_before = kernel.state->newest_plan, *plan = plan_for(kernel, shape, arguments);
    kernel.state->latest_shape = shape;
    kernel.state->unreported_plan = plan;
    const Word *prepared = running_plan = plan->prepared;
    enter_code(prepared);
    Word *launch = bridge.launch, blocks = Word(shape.grid.x) * shape.grid.y * shape.grid.z;
    launch[Launch::QUEUED] = 0;
    launch[Launch::IS_COOPERATIVE] = shape.is_cooperative;
    launch[Launch::SHARED_BYTES] = shape.shared_bytes;
    launch[Launch::BLOCKS] = blocks;
    std::copy_n(&shape.grid.x, 3, launch + Launch::GRID);
    std::copy_n(&shape.block.x, 3, launch + Launch::BLOCK);
    Word *variables = pass_arguments(kernel, arguments, launch + Launch::ARGUMENTS);
    std::copy_n(prepared + Prepared::WORDS, prepared[Prepared::VARIABLES], variables);
    if (bridge.records) record_if_larger(kernel, shape, blocks, plan->no_alias);
    run_blocks(prepared, shape, kernel.state->newest_plan != newest_before);
    if (launch[Launch::QUEUED]) run_children(kernel, prepared);
}

static void run_sampled(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    Sample sample;
    untimed([&] { sample.take(kernel, arguments); });
    run_grid(kernel, shape, arguments);
    untimed([&] { sample.note_changes(running_plan[Prepared::NARROWEST_STORE]); });
}

static bool is_given_flag_in_host_memory(const Kernel &kernel, const void *const *arguments, Word flag_parameters) {
    constexpr int LAST_BIT = 62;  // It stands for all later parameters too; see stores.py.
    for (int i = 0; flag_parameters && i < kernel.parameter_count; i++) {
        void *pointer = pointer_argument(kernel, arguments, i);
        if (flag_parameters >> std::min(i, LAST_BIT) & 1 && pointer && !is_hidden(pointer)) return true;
    }
    return false;
}

// The checker gives a launch's footprint from `bridge.review`.
void run(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    if (!has_host_memory) return run_grid(kernel, shape, arguments);
    if (!bridge.checks && is_sampled()) run_sampled(kernel, shape, arguments);
    else run_grid(kernel, shape, arguments);
    bool is_given_flag = is_given_flag_in_host_memory(kernel, arguments, running_plan[Prepared::FLAG_PARAMETERS]);
    bool may_have_signalled = bridge.checks ? has_launch_written_to_host && is_given_flag
                                            : running_plan[Prepared::MAY_SIGNAL] || is_given_flag;
    if (may_have_signalled) host_waits_for(running_timeline->clock);
}

// As on a GPU, what kernels print appears when the host next waits for them.
void flush_device_output() {
    if (device_output.empty()) return;
    fwrite(device_output.data(), 1, device_output.size(), stdout);
    device_output.clear();
}

// For the pass explorer, which learns of a shape when it is prepared.
static void report_latest_shapes() {
    for (auto &[stub, kernel] : kernels_by_stub)
        if (const Plan *plan = std::exchange(kernel->state->unreported_plan, nullptr))
            prepare(*kernel, kernel->state->latest_shape, *plan);
}

static void finish() {
    Locked locked(the_lock);
    InsideRuntime inside;
    host_waits_for_device();
    if (!device_output.empty()) {
        At nowhere({"", 0, "the program", "", true});
        warn("launch", "ended without waiting for a kernel that printed, so a GPU may lose that output",
             "call cudaDeviceSynchronize() after the launch");
    }
    flush_device_output();
    warn_of_leaks();
    report_latest_shapes();
}

}

// ---- For Python

extern "C" void gpu2cpu_connect(const Bridge *given) {
    static char line[1 << 16];
    bridge = *given;
    setvbuf(stdout, line, _IOLBF, sizeof line);
    catch_crashes();
    catch_interrupts();
    atexit(finish);
}

// What ends a call from Python. Gives the error that the device is stuck with, if any.
extern "C" int gpu2cpu_settle() {
    query([] { wait_for_device(); });
    forget_host_races();
    report_latest_shapes();
    fflush(nullptr);
    return sticky_error;
}
