// Finds a missing wait: two uses of the same bytes, at least one a write, that nothing orders.
//
//     host_memory.cpp    gives out the memory that both the host and kernels can use.
//     ordering.cpp       says what is ordered: happens-before, as vector clocks.
//     races.cpp          keeps the work that the host has not waited for, and compares new work with it.
//     watch.cpp          protects the pages that this work uses, to see the host touch them.
//     system_calls.cpp   keeps that protection out of the way of system calls.
//     imports.cpp        reads what the program imports, and checks the buffers of `fwrite` and its kin.
//     sampling.cpp       finds some of what a kernel wrote, in a run that is not checked.
#pragma once

#include <signal.h>

#include "ordering.h"

namespace gpu2cpu {

// ---- races.cpp

enum Action { READ, WRITE, ATOMIC, ACTIONS };

// Addresses are readable ones; see heap.cpp.
struct Range {
    Address start, end;
    Word source = -1;   // Python's number for the place in a kernel.
    size_t digest = 0;  // Of the bytes that were written, if that is known.
};

void sort_and_merge(std::vector<Range> &ranges);

// The memory that a piece of work uses.
struct Footprint {
    std::vector<Range> ranges[ACTIONS];
    const char *verb = nullptr;  // For work that counts as a write but stores nothing, such as "frees".

    void add(Action action, const void *start, size_t size, Word source = -1);
};

// Each records the `running_timeline`'s latest work, and reports its race with any earlier work.
void note_work(Footprint footprint);
void note_lifetime(const Allocation &allocation, const char *verb);

void forget_finished_work();
void stop_watching_pending_work();
inline bool has_pending_work;
inline bool has_launch_written_to_host;  // Of the latest checked one.

// The host's place in its code, innermost frame first.
using Frames = std::vector<Address>;

// Pages that are to have one protection.
struct PageRun {
    Address start, end;
    int protection;
    bool is_shared;  // It is one page, which also holds memory that is not CUDA's.
};

// These need the `watch_lock`.
std::vector<PageRun> pages_in_use();
void forget_all_work();
bool find_host_race(Address start, Address end, Action action, Address instruction);

void report_host_races();
void forget_host_races();  // So that the same places are reported again.

// ---- watch.cpp

void add_pages(std::vector<PageRun> &runs, const Range &range, Action action, const Allocation &owner);
void merge_pages(std::vector<PageRun> &runs);

// The fault handler takes this lock, and not `the_lock`, which is held while the program's callbacks run.
inline Mutex watch_lock;
inline std::atomic<bool> is_watching;  // Whether there are pages to protect, or races to report.
inline bool is_in_host_function;

// An ordinary run closes pages only so many times, except after work that was sampled or took much longer.
inline bool is_closing_paid_for;
constexpr Word LONG_LAUNCH_NANOSECONDS = 500000;

// Pages are open while the runtime is at work.
void open_pages();
void close_pages();
inline std::atomic<int> api_depth;

void check_host_buffer(Address start, size_t size, Action action);

// Lasts for a call of the API, under `the_lock`.
struct InsideRuntime {
    InsideRuntime() {
        api_depth.store(api_depth.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        if (is_watching || bridge.checks) {
            open_pages();
            report_host_races();
        }
    }

    ~InsideRuntime() {
        api_depth.store(api_depth.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
        if (is_watching) close_pages();
    }
};

void run_watched(Body function);  // A host function, in a checked run.

// Gives true if the signal came from the watch, and the program can go on.
bool handle_watch_signal(int signal, const siginfo_t &details, void *context);

// ---- system_calls.cpp

// These two are about the calling thread, which must be the program's only one.
bool can_trap_system_calls();
void trap_system_calls(bool is_on);

bool is_trapped_system_call(int signal, const siginfo_t &details);
// Gives false for an unusual call, such as `fork`. The program makes that one again when the handler returns.
bool make_trapped_system_call(void *context);

// ---- imports.cpp

// The first call of any of these puts in the wrappers.
bool can_watch();
bool may_start_threads();
bool may_make_non_blocking_streams();
bool is_self_contained();  // It has one thread, leaves signals alone, and uses only the standard libraries.

// ---- sampling.cpp

// Whether the work of the current site should be given to `note_work`, although the run is not checked.
bool is_sampled();

// Part of the memory that the host can use, as it was before a launch.
struct Sample {
    std::vector<Range> windows;
    std::vector<char> bytes;

    void take(const Kernel &kernel, const void *const *arguments);
    void note_changes(size_t narrowest_store) const;
};

// ---- ../crashes.cpp

bool is_catching(int signal);

// `instruction` is one that faulted, or 0.
Frames program_frames(Address instruction);
Address instruction_of(const void *context);

}
