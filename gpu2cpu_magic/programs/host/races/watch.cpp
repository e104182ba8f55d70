// Sees the host touch memory that a GPU might still be using, as a debugger's software watchpoints do.
//
// Between calls of the API, the pages that unfinished work writes have no access, and those that it reads are
// read-only. A fault gives the exact address. If the work does not use that byte, the page is opened for one
// instruction, by single-stepping. Steps are slow, so they have a budget; after that, such a page stays open until
// the next call of the API. That can hide a race, but never invents one.
//
// A correct program must not notice any of this, but a system call fails on a closed page. So a page that the host
// has a right to use is closed only if we can trap every system call, and open the pages for it. Otherwise a page is
// closed only if the work uses all of it, and then nothing but a race can meet it.
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "races.h"

namespace gpu2cpu {
namespace watch {

constexpr int OPEN = PROT_READ | PROT_WRITE;
constexpr int MOST_RUNS = 1024, MOST_STEPPED_PAGES = 16;
constexpr int MOST_CHECKED_STEPS = 100000, MOST_ORDINARY_STEPS = 128, MOST_STEPS_IN_A_ROW = 8192;
constexpr int MOST_ORDINARY_CLOSINGS = 256;
constexpr int MOST_TRAPPED_CALLS = 4096;  // In an ordinary run, or between two calls of the API in a checked one.
constexpr int MOST_LATE_FAULTS = 1000;

// None of this is on malloc's heap, whose pages may be among those that are closed.
const Address page_size = getpagesize();
PageRun closed[MOST_RUNS];  // The read-only ones come first.
Address stepped_pages[MOST_STEPPED_PAGES];
int closed_count, stepped_count, steps, steps_in_a_row, closings, trapped_calls, late_faults_left;

// ---- What differs between processors

#if defined __linux__ && defined __x86_64__
constexpr bool CAN_STEP = true;
constexpr greg_t TRAP_FLAG = 0x100, FAULT_WAS_WRITE = 2;

greg_t *registers(void *context) { return ((ucontext_t *)context)->uc_mcontext.gregs; }
bool was_write(void *context) { return registers(context)[REG_ERR] & FAULT_WAS_WRITE; }
void start_step(void *context) { registers(context)[REG_EFL] |= TRAP_FLAG; }

bool end_step(void *context) {
    greg_t &flags = registers(context)[REG_EFL];
    return std::exchange(flags, flags & ~TRAP_FLAG) & TRAP_FLAG;
}

bool is_on_stack(Address page) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes)) return true;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return page - Address(lowest) < size;
}
#else
constexpr bool CAN_STEP = false;

bool was_write(void *) { return false; }
void start_step(void *) {}
bool end_step(void *) { return false; }
bool is_on_stack(Address) { return true; }
#endif

// ---- Protection

Address page_of(Address address) { return address / page_size * page_size; }
bool protect(Address start, Address end, int protection) {
    return mprotect((void *)start, end - start, protection) == 0;
}

// While one of these lasts, the system calls that are made are the watch's own.
struct InsideWatch {
    InsideWatch() {
        trap_system_calls(false);
        watch_lock.lock();
    }

    ~InsideWatch() {
        bool has_closed_pages = closed_count > 0;
        watch_lock.unlock();
        trap_system_calls(has_closed_pages);
        errno = saved_errno;
    }

    int saved_errno = errno;
};

// The strictest of the closed runs that hold the address.
PageRun *run_at(Address address) {
    for (int i = closed_count - 1; i >= 0; i--)
        if (closed[i].start <= address && address < closed[i].end) return &closed[i];
    return nullptr;
}

void open_all() {
    for (int i = 0; i < closed_count; i++) protect(closed[i].start, closed[i].end, OPEN);
    if (closed_count) late_faults_left = MOST_LATE_FAULTS;
    closed_count = stepped_count = 0;
}

void protect_all() {
    for (int i = 0; i < closed_count; i++) protect(closed[i].start, closed[i].end, closed[i].protection);
}

void close_all() {
    open_all();
    {
        std::vector<PageRun> runs = pages_in_use();
        if (runs.empty() || !is_catching(SIGSEGV) || !is_catching(SIGTRAP)) return;
        closed_count = std::min<size_t>(runs.size(), MOST_RUNS);
        std::copy_n(runs.begin(), closed_count, closed);
    }
    steps_in_a_row = 0;
    protect_all();
}

void set_shared_pages(bool is_open) {
    for (int i = 0; i < closed_count; i++)
        if (closed[i].is_shared) protect(closed[i].start, closed[i].end, is_open ? OPEN : closed[i].protection);
}

// The handler needs the stack, and the system writes to a thread's own data, which is at the stack's top.
bool may_close_shared(Address page, const Allocation &owner) {
    return owner.is_variable || (bridge.checks && !is_on_stack(page));
}

bool is_in_our_heap(const Allocation &owner) { return !owner.is_variable && owner.space != Space::REGISTERED; }

// The pages of which the range leaves the host no byte. What follows an allocation in our heap is nobody's.
PageRun whole_pages(const Range &range, int protection, const Allocation &owner) {
    Address end = round_up(range.end, page_size);
    bool is_rest_unused = is_in_our_heap(owner) && !overlaps_allocation((void *)range.end, end - range.end);
    return {round_up(range.start, page_size), is_rest_unused ? end : page_of(range.end), protection, false};
}

// ---- Faults

// Lets an innocent access finish: by one step if the budget allows, or else by leaving its page open.
void let_through(Address page, void *context) {
    int budget = bridge.checks ? MOST_CHECKED_STEPS : MOST_ORDINARY_STEPS;
    bool has_steps_left = steps < budget && steps_in_a_row < MOST_STEPS_IN_A_ROW;
    if (CAN_STEP && has_steps_left && stepped_count < MOST_STEPPED_PAGES) {
        steps++, steps_in_a_row++;
        stepped_pages[stepped_count++] = page;
        start_step(context);
    } else {
        for (int i = 0; i < closed_count; i++)
            if (closed[i].is_shared && closed[i].start == page) closed[i].protection = OPEN;
    }
    // An instruction that spans two pages faults on each in turn, and needs both.
    for (int i = 0; i < stepped_count; i++) protect(stepped_pages[i], stepped_pages[i] + page_size, OPEN);
    if (!protect(page, page + page_size, OPEN)) open_all();
}

bool handle_fault(Address address, void *context) {
    PageRun *run = run_at(address);
    // Another thread may have opened the page since the fault. A real crash will only fault again.
    if (!run) return late_faults_left > 0 && late_faults_left--;

    Action action = run->protection == PROT_READ || was_write(context) ? WRITE : READ;
    Address instruction = instruction_of(context);
    if (instruction == address) return false;  // The program has jumped into its data.
    set_shared_pages(true);
    if (find_host_race(address, address + 1, action, instruction)) {
        close_all();
        return true;
    }
    set_shared_pages(false);
    let_through(page_of(address), context);
    return true;
}

void close_stepped_pages() {
    while (stepped_count) {
        Address page = stepped_pages[--stepped_count];
        if (PageRun *run = run_at(page)) protect(page, page + page_size, run->protection);
    }
}

// After an unusual call, or too many, the pages stay open until the next call of the API. Nothing here allocates, as
// the call may be malloc's.
void handle_system_call(void *context) {
    int run_count = closed_count;
    open_all();
    if (!make_trapped_system_call(context) || ++trapped_calls > MOST_TRAPPED_CALLS) return;
    closed_count = run_count;
    protect_all();
}

}

void add_pages(std::vector<PageRun> &runs, const Range &range, Action action, const Allocation &owner) {
    using namespace watch;
    if (!can_watch()) return;
    int protection = action == READ ? PROT_READ : PROT_NONE;
    if (!can_trap_system_calls()) {
        PageRun run = whole_pages(range, protection, owner);
        if (run.start < run.end) runs.push_back(run);
        return;
    }
    Address start = page_of(range.start), end = round_up(range.end, page_size);
    auto add_shared = [&](Address page) {
        if (may_close_shared(page, owner)) runs.push_back({page, page + page_size, protection, true});
    };
    if (!is_in_our_heap(owner)) {
        if (start < owner.start) add_shared(std::exchange(start, start + page_size));
        if (start < end && end > owner.start + owner.size) add_shared(end -= page_size);
    }
    if (start < end) runs.push_back({start, end, protection, false});
}

void merge_pages(std::vector<PageRun> &runs) {
    std::sort(runs.begin(), runs.end(), [](const PageRun &a, const PageRun &b) {
        return a.protection != b.protection ? a.protection == PROT_READ : a.start < b.start;
    });
    size_t kept = 0;
    for (const PageRun &run : runs) {
        PageRun *last = kept && runs[kept - 1].protection == run.protection ? &runs[kept - 1] : nullptr;
        bool may_adjoin = last && !last->is_shared && !run.is_shared;
        if (last && run.start < last->end + may_adjoin) last->end = std::max(last->end, run.end);
        else runs[kept++] = run;
    }
    runs.resize(kept);
}

void open_pages() {
    watch::InsideWatch inside;
    watch::open_all();
}

void close_pages() {
    watch::InsideWatch inside;
    if (api_depth) return;
    watch::open_all();
    if (has_pending_work) can_trap_system_calls();  // This thread may not be the one that started the work.
    if (bridge.checks) watch::trapped_calls = 0;
    bool is_free = std::exchange(is_closing_paid_for, false) || bridge.checks || !has_pending_work;
    if (!is_free) watch::closings++;
    if (sticky_error || (!is_free && watch::closings > watch::MOST_ORDINARY_CLOSINGS)) forget_all_work();
    watch::close_all();
}

void check_host_buffer(Address start, size_t size, Action action) {
    using namespace watch;
    InsideWatch inside;
    auto is_met = [&](const PageRun &run) { return run.start < start + size && start < run.end; };
    if (!size || std::none_of(closed, closed + closed_count, is_met)) return;
    set_shared_pages(true);
    if (find_host_race(start, start + size, action, 0)) close_all();
    else set_shared_pages(false);
}

void run_watched(Body function) {
    int depth = api_depth.exchange(0);
    is_in_host_function = true;
    close_pages();
    function();
    api_depth = depth;
    open_pages();
    is_in_host_function = false;
}

bool handle_watch_signal(int signal, const siginfo_t &details, void *context) {
    bool is_step = signal == SIGTRAP && watch::end_step(context);
    bool is_protected = signal == SIGSEGV && details.si_code == SEGV_ACCERR;
    bool is_system_call = is_trapped_system_call(signal, details);
    if (!is_step && !is_protected && !is_system_call) return false;
    watch::InsideWatch inside;
    if (is_protected) return watch::handle_fault(Address(details.si_addr), context);
    if (is_step) watch::close_stepped_pages();
    else watch::handle_system_call(context);
    return true;
}

}
