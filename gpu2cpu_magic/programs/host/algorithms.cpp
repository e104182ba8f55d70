// Runs the algorithms of Thrust and CUB, which are host code, as work of the device's.
//
// Their functors may hold any device pointer. So for as long as one runs, the device's pages are moved to the
// hidden addresses by which the program knows them; see heap.cpp. Moving a page copies nothing.
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "gpu2cpu_submit.h"
#include "races/races.h"

namespace gpu2cpu {

namespace algorithms {

using Allocations = std::vector<const Allocation *>;

constexpr int UNBACKED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
constexpr size_t WORD = 4, WATCHED_GAP = 64;  // Every allocation has a longer gap than this after it.
const size_t PAGE = getpagesize();

// ---- Pages

// Linux moves only what it has as one mapping. Those mostly end where allocations do, which is at the `cuts`.
void move_pages(Address start, Address end, const Address *cuts, size_t count, Word from, Word to) {
    void *source = (void *)(start + from), *target = (void *)(start + to);
#ifdef MREMAP_FIXED
    if (mremap(source, end - start, end - start, MREMAP_MAYMOVE | MREMAP_FIXED, target) != MAP_FAILED)
        return (void)mmap(source, end - start, PROT_NONE, UNBACKED, -1, 0);
    if (errno == EFAULT && end - start > PAGE) {
        size_t half = count / 2;
        Address middle = count ? cuts[half] : start + (end - start) / PAGE / 2 * PAGE;
        move_pages(start, middle, cuts, half, from, to);
        return move_pages(middle, end, cuts + half + (count > 0), count - half - (count > 0), from, to);
    }
#endif
    mmap(target, end - start, PROT_READ | PROT_WRITE, UNBACKED, -1, 0);
    memcpy(target, source, end - start);
    mmap(source, end - start, PROT_NONE, UNBACKED, -1, 0);
}

// The allocations are in order, so those that share pages follow each other, and are moved together.
void move_all(const Allocations &allocations, bool is_outward) {
    std::vector<Address> cuts;
    auto move_run = [&] {
        if (cuts.empty()) return;
        std::sort(cuts.begin(), cuts.end());
        cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
        Word behind = Address(readable((void *)cuts[0])) - cuts[0];
        move_pages(cuts[0], cuts.back(), &cuts[1], cuts.size() - 2, is_outward ? behind : 0,
                   is_outward ? 0 : behind);
        cuts.clear();
    };
    for (const Allocation *allocation : allocations) {
        Address first = allocation->start / PAGE * PAGE;
        if (!cuts.empty() && first > cuts.back()) move_run();
        cuts.insert(cuts.end(), {first, round_up(allocation->start + allocation->size, PAGE)});
    }
    move_run();
}

// ---- Device variables. A functor names the host's shadow of one, which is lent the device's value.

struct Variable {
    char *shadow;
    size_t size;
    std::string own, lent;

    char *on_device() const {
        void *address = nullptr;
        cudaGetSymbolAddress(&address, (const void *)shadow);
        return readable(address);
    }

    // A `const` shadow cannot be written, but then it never differs.
    void set(const std::string &value) {
        if (memcmp(shadow, value.data(), size)) memcpy(shadow, value.data(), size);
    }

    void lend() {
        own.assign(shadow, size);
        set(lent.assign(on_device(), size));
    }

    void take_back() {
        if (memcmp(shadow, lent.data(), size)) memcpy(on_device(), shadow, size);
        set(own);
    }
};

std::vector<Variable> &variables() {
    static auto &shared = *new std::vector<Variable>;
    return shared;
}

// ---- What was written. The checker fills unwritten bytes with a pattern, and then looks for changes to it.

char pattern_at(const char *byte) { return Address(byte) * 0x9e3779b97f4a7c15u >> 56 | 0x80; }

template <class Visit> void for_each_unwritten(const Allocation &allocation, Visit visit) {
    char *bytes = readable((void *)allocation.start), *states = states_of(bytes);
    if (!states || !memchr(states, 0, allocation.size)) return;
    for (size_t at = 0; at < allocation.size; at++)
        if (!states[at]) visit(bytes + at, bytes + allocation.size);
}

void fill_with_pattern(char *byte, char *) { *byte = pattern_at(byte); }

// A whole word counts, as some of its bytes may have been given the value that they had.
void note_change(char *byte, char *end) {
    char *word = byte - Address(byte) % WORD;
    if (*byte != pattern_at(byte)) note_written(word, std::min<size_t>(WORD, end - word));
}

std::string gap_after(const Allocation &allocation) {
    Address end = allocation.start + allocation.size;
    return {readable((void *)end), std::min(WATCHED_GAP, round_up(end, PAGE) - end)};
}

// While one of these lives, host code can use device memory.
class DeviceAccess {
   public:
    DeviceAccess() {
        for (Variable &variable : variables()) variable.lend();
        for (const Allocation *allocation : live_allocations())
            if (allocation->is_hidden() && allocation->size) allocations.push_back(allocation);
        for (const Allocation *allocation : allocations) {
            gaps.push_back(gap_after(*allocation));
            if (!allocation->is_device_heap()) for_each_unwritten(*allocation, fill_with_pattern);
        }
        move_all(allocations, true);
    }

    ~DeviceAccess() {
        move_all(allocations, false);
        for (size_t at = 0; at < allocations.size(); at++) {
            const Allocation &allocation = *allocations[at];
            if (!allocation.is_device_heap()) for_each_unwritten(allocation, note_change);
            if (gap_after(allocation) != gaps[at])
                blame("out-of-bounds",
                      format("writes past the %zu bytes of %s", allocation.size, allocation.name().c_str()),
                      allocation.history());
        }
        for (Variable &variable : variables()) variable.take_back();
    }

   private:
    Allocations allocations;
    std::vector<std::string> gaps;
};

// ---- Arguments

void check(const Operand &operand) {
    const Allocation *owner = owner_of(operand.start);
    if (!owner && !is_hidden(operand.start))
        refuse(cudaErrorIllegalAddress, "host-pointer", "needs device memory, but got a host pointer",
               "copy the data to memory from cudaMalloc, or to a thrust::device_vector");
    if (!owner)
        refuse(cudaErrorIllegalAddress, "out-of-bounds", "has a range that is outside every allocation");
    if (owner->is_freed)
        refuse(cudaErrorIllegalAddress, "use-after-free", "uses freed memory", owner->history());
    size_t offset = readable(operand.start) - readable((void *)owner->start);
    if (operand.bytes > owner->size - offset)
        refuse(cudaErrorIllegalAddress, "out-of-bounds",
               format("uses %zu bytes from byte %zu, but %s has %zu", operand.bytes, offset,
                      owner->name().c_str(), owner->size),
               owner->history());
}

void check_written(const Operand &operand) {
    static const char ON_HOST = 0;
    Gaps gaps;
    note_copied(&ON_HOST, readable(operand.start), operand.bytes, gaps);
    if (gaps.first_long || gaps.bytes == operand.bytes)
        blame("uninitialized", format("reads %zu bytes of %s, but nothing has written %zu of them",
                                      operand.bytes, owner_of(operand.start)->name().c_str(), gaps.bytes));
}

void run(const Algorithm &algorithm, const std::vector<Operand> &operands) {
    flush_device_output();
    Footprint footprint;
    if (bridge.checks)
        for (const Operand &operand : operands) {
            if (operand.use == Use::READ) check_written(operand);
            if (operand.use != Use::UNKNOWN)
                footprint.add(operand.use == Use::READ ? READ : WRITE, operand.start, operand.bytes);
        }
    {
        DeviceAccess access;
        algorithm.run();
    }
    if (bridge.checks) note_work(std::move(footprint));
}

}

void share_variable(const void *shadow, size_t size) {
    algorithms::variables().push_back({(char *)shadow, size});
}

Refused refuse_in_functor(const char *name) {
    refuse(
        cudaErrorNotSupported, "unsupported",
        format("was given a functor that uses `%s`, which is not supported", name),
        "the functors of Thrust and CUB run in a plain loop, with no threads; write a kernel for this work");
}

bool sort_with_numpy(void *keys, size_t count, char kind, int size) {
    return bridge.sort(keys, count, kind, size);
}

cudaError_t submit_algorithm(const Algorithm *given, std::initializer_list<Operand> listed,
                             cudaStream_t stream, Return when) {
    std::shared_ptr<const Algorithm> algorithm(given);
    At here(current_site().line ? current_site() : Site{"", 0, "an algorithm of Thrust or CUB", "", false});
    return api([&] {
        std::vector<Operand> operands;
        for (const Operand &operand : listed)
            if (operand.bytes) algorithms::check(operands.emplace_back(operand));
        if (when != Return::AT_ONCE && is_capturing(stream))
            refuse(cudaErrorStreamCaptureUnsupported, "unsupported", "cannot be captured in a graph");
        submit(stream, [=] { algorithms::run(*algorithm, operands); });
        if (when == Return::WHEN_FINISHED) host_waits_for_stream(stream);
    });
}

}
