// Runs a launch: what `runtime/cpu/executor.py` does for Python. Only new code and faults need Python's help.
#include <sys/mman.h>

#include "races/races.h"

namespace gpu2cpu {

using namespace layout;

constexpr size_t PAGE = 4096;

// Zeroed pages, which cost nothing until they are touched.
struct Pages {
    Word *words;
    size_t size;

    void grow_to(size_t wanted) {
        if (wanted <= size) return;
        if (size) munmap(words, size);
        words = (Word *)mmap(0, size = wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (words != MAP_FAILED) return;
        size = 0;
        refuse(cudaErrorMemoryAllocation, "limit", "did not run: there is no room for its local memory");
    }
};

static Pages records, scratch;
static std::atomic<bool> has_printed;
static const Word *running_plan;
static std::string &device_output = *new std::string;
static auto &latest_launches = *new std::map<Kernel *, std::pair<Configuration, bool>>;

void *pointer_argument(const Kernel &kernel, const void *const *arguments, int position) {
    bool is_pointer = arguments[position] && kernel.parameters[position].kind == Parameter::Pointer;
    return is_pointer ? *(void *const *)arguments[position] : nullptr;
}

// Whether each pointer is null or has an allocation to itself. One that is just outside may reach any.
static bool has_no_alias(const Kernel &kernel, const void *const *arguments) {
    static auto &owners = *new std::vector<Allocation *>;
    owners.clear();
    for (int i = 0; i < kernel.parameter_count; i++) {
        void *pointer = pointer_argument(kernel, arguments, i);
        if (!pointer) continue;
        Allocation *owner = owner_of(pointer);
        if (!owner || owner->is_variable || Word(pointer) >= owner->start + Word(owner->size)) return false;
        if (std::find(owners.begin(), owners.end(), owner) != owners.end()) return false;
        owners.push_back(owner);
    }
    return true;
}

static Plan &plan_for(Kernel &kernel, const Configuration &shape, bool no_alias) {
    dim3 block = shape.block;
    bool is_huge = shape.grid.x > MOST_BLOCKS[0] / block.x;
    Plan &plan = kernel.state->plans[{block.x, block.y, block.z, is_huge, no_alias}];
    if (!plan.words) untimed([&] { plan.words = bridge.prepare(kernel.key, &shape, no_alias); });
    latest_launches[&kernel] = {shape, no_alias};
    return plan;
}

// A pointer comes with the bytes from there to the end of its allocation. One into no allocation has none.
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
            Allocation *owner = live_owner_of((void *)bits);
            *word++ = Word(readable((void *)bits));
            *word++ = owner ? owner->start + owner->size - bits : 0;
        }
    }
    return word;
}

// The rows for the shared and local variables that a stored pointer may lead to.
static std::vector<Row> scratch_rows(const Word *plan, Word workers, Word pitch, Word shared_bytes) {
    std::vector<Row> rows;
    auto *reachable = (const Word(*)[5])(plan + Prepared::WORDS + plan[Prepared::VARIABLES]);
    for (Word worker = 0; worker < workers; worker++)
        for (Word i = 0; i < plan[Prepared::REACHABLE]; i++) {
            auto [offset, copies, step, declared_size, tag] = reachable[i];
            Word start = Word(scratch.words) + worker * pitch + offset;
            Word size = declared_size < 0 ? shared_bytes : declared_size;
            rows.push_back({{start, start + (step ? copies * step - 1 : size), step, size, tag}});
        }
    return rows;
}

// A launch that may be short starts on this thread alone, and calls in the pool if it is not.
static void run_blocks(Plan &plan, Word blocks, Word workers) {
    Word *launch = bridge.launch, started = nanoseconds();
    bool must_share = plan.words[Prepared::SCHEDULER];  // Its blocks may wait for each other.
    launch[Launch::SHARES] = must_share ? 1 : workers;
    launch[Launch::CHUNK] = must_share ? 1 : std::max<Word>(1, blocks / (workers * CHUNKS_PER_CORE));
    bool is_unfinished = true;
    if (workers == 1 || !(must_share || plan.nanoseconds_per_block * blocks > WORTH_SHARING)) {
        launch[Launch::PATIENCE] = workers > 1 ? WORTH_SHARING : 0;
        is_unfinished = bridge.work(0);
    }
    if (is_unfinished && !launch[Launch::STOP]) {
        launch[Launch::PATIENCE] = 0;
        run_on_cores(workers, bridge.work);
    }
    Word elapsed = nanoseconds() - started;
    plan.nanoseconds_per_block = double(elapsed) / blocks;
    is_closing_paid_for |= elapsed > LONG_LAUNCH_NANOSECONDS;
}

static void print(Word *worker, Word site) {
    has_printed = true;
    bridge.print(running_plan, worker, site);
}

// For `--bench`. Saving a launch takes a while, so only one that is twice as large replaces it.
static void record_if_larger(Kernel &kernel, const Configuration &shape, Word blocks, bool no_alias) {
    double threads = double(blocks) * shape.block.x * shape.block.y * shape.block.z;
    if (threads < 2 * kernel.state->recorded_threads) return;
    untimed([&] { bridge.record(kernel.key, running_plan, &shape, no_alias); });
    kernel.state->recorded_threads = threads;
}

static void run_grid(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    bool no_alias = has_no_alias(kernel, arguments);
    Plan &plan = plan_for(kernel, shape, no_alias);
    const Word *prepared = running_plan = plan.words;
    Word *launch = bridge.launch, blocks = Word(shape.grid.x) * shape.grid.y * shape.grid.z;
    bool is_checked = prepared[Prepared::IS_CHECKED], is_resident = shape.is_cooperative && !is_checked;
    Word workers = shape.is_cooperative ? blocks : std::min(is_checked ? 1 : bridge.cores, blocks);
    Word record_bytes = prepared[Prepared::WORKER_BYTES];
    Word scratch_bytes = round_up(prepared[Prepared::SCRATCH_BYTES] + shape.shared_bytes + MARGIN, PAGE);
    records.grow_to(workers * record_bytes);
    scratch.grow_to(workers * scratch_bytes);

    static Word pitch;  // If it changes, what the records held is in the wrong places.
    if (std::exchange(pitch, record_bytes) != record_bytes) memset(records.words, 0, records.size);
    launch[Launch::STOP] = 0;
    launch[Launch::WORKERS] = Word(records.words);
    launch[Launch::WORKER_BYTES] = record_bytes;
    launch[Launch::SCRATCH] = Word(scratch.words);
    launch[Launch::SCRATCH_BYTES] = scratch_bytes;
    launch[Launch::CODE] = prepared[Prepared::CODE];
    launch[Launch::SCHEDULER] = prepared[Prepared::SCHEDULER];
    launch[Launch::SHARED_BYTES] = shape.shared_bytes;
    launch[Launch::BLOCKS] = blocks;
    launch[Launch::PRINT] = Word(print);
    std::copy_n(&shape.grid.x, 3, launch + Launch::GRID);
    std::copy_n(&shape.block.x, 3, launch + Launch::BLOCK);
    Word *variables = pass_arguments(kernel, arguments, launch + Launch::ARGUMENTS);
    std::copy_n(prepared + Prepared::WORDS, prepared[Prepared::VARIABLES], variables);

    auto is_before = [](const Row &a, const Row &b) { return a.words[Entry::START] < b.words[Entry::START]; };
    std::vector<Row> &table = allocation_table();  // The scratch's rows go into it for this launch alone.
    std::vector<Row> more = scratch_rows(prepared, workers, scratch_bytes, shape.shared_bytes);
    std::sort(more.begin(), more.end(), is_before);
    auto gap = more.empty() ? table.end() : std::upper_bound(table.begin(), table.end(), more[0], is_before);
    gap = table.insert(gap, more.begin(), more.end());
    launch[Launch::TABLE] = Word(table.data());
    launch[Launch::TABLE_LENGTH] = table.size();
    if (bridge.records) record_if_larger(kernel, shape, blocks, no_alias);
    launch[Launch::OBSERVER] = is_checked ? bridge.observe(prepared, &shape) : 0;
    launch[Launch::RESIDENT] = shape.is_cooperative ? blocks : 0;
    is_kernel_running.store(true, std::memory_order_relaxed);
    bool lacks_threads = is_resident && bridge.run_grid();
    if (!is_resident) run_blocks(plan, blocks, is_checked ? 1 : workers);
    is_kernel_running.store(false, std::memory_order_relaxed);
    table.erase(gap, gap + more.size());

    bool has_faults = launch[Launch::STOP];
    for (Word worker = 0; worker < workers; worker++) {
        Word *record = records.words + worker * record_bytes / WORD;
        has_faults |= record[Worker::FAULT_COUNT] != 0;
        record[Worker::TAKEN] = 0;
    }
    if (has_printed.exchange(false) || has_faults || bridge.checks)
        sticky_error = cudaError_t(bridge.review(prepared, &current_site(), &shape, records.words, workers));
    if (has_faults) end_if_interrupted();
    if (has_faults) memset(records.words, 0, workers * record_bytes);
    if (lacks_threads) refuse(cudaErrorLaunchOutOfResources, "limit", "cannot start a thread for each block");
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
    for (auto &[kernel, latest] : std::exchange(latest_launches, {}))
        bridge.prepare(kernel->key, &latest.first, latest.second);
}

static void finish() {
    std::lock_guard locked(the_lock);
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

extern "C" void gpu2cpu_queue_output(const char *text, size_t size) {
    device_output.append(text, size);
    if (device_output.size() > MOST_PRINTED_BYTES) flush_device_output();
}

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
    query(wait_for_device);
    forget_host_races();
    report_latest_shapes();
    fflush(nullptr);
    return sticky_error;
}
