// Where allocations are. One reservation of address space has four equal parts:
//
//     hidden     what cudaMalloc gives. It is never mapped, so the host faults on it.
//     device     the bytes behind the hidden addresses, which kernels and copies use.
//     shared     managed and pinned memory, which everyone can use.
//     states     for the checker: whether each of the device's bytes has been written.
//
// Addresses are given out in order, and reused only when a part is used up. So a freed one stays known.
#include <sys/mman.h>
#include <unistd.h>

#include "races/races.h"

namespace gpu2cpu {

constexpr size_t ALIGNMENT = 256, HUGE_PAGE = 2 << 20;
constexpr size_t LARGEST_PART = size_t(1) << 40, MOST_REMEMBERED = 4096, MOST_PAGE_ALIGNED = 1024;
constexpr int UNBACKED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct Heap {
    Address hidden = 0, next[2] = {};
    size_t part = LARGEST_PART, page = getpagesize();
    std::map<Address, Allocation> live, freed;  // By readable address.
    Address latest_freed[MOST_REMEMBERED] = {};  // A ring.
    size_t free_count = 0;
    std::vector<Row> table;  // Empty when it is out of date.

    Heap() {
        void *reserved;
        // Under `ulimit -v`, addresses must be left over for the stack's guard and for compiling.
        auto spare = [&] { return std::min(STACK_REACH + STACK_REACH / 4, 64 * part); };
        while ((reserved = mmap(0, 4 * part + spare(), PROT_NONE, UNBACKED, -1, 0)) == MAP_FAILED && part > HUGE_PAGE)
            part /= 2;
        if (reserved != MAP_FAILED) munmap((char *)reserved + 4 * part, spare());
        hidden = (Address)reserved;
    }

    // Next fit. There is a gap after every allocation, so that its end is not the start of the next.
    Address find_room(bool is_shared, size_t size) {
        Address first = hidden + part * (is_shared ? 2 : 1), &at = next[is_shared];
        // With pages of its own, memory that the host can use becomes unreadable when it is freed.
        size_t alignment = is_shared && live.size() < MOST_PAGE_ALIGNED ? page : ALIGNMENT;
        for (int laps = 0; laps < 2;) {
            at = round_up(std::max(at, first + HUGE_PAGE), alignment);
            Address end = at + size + ALIGNMENT;
            auto after = live.lower_bound(end);
            if (end > first + part) {
                at = 0;
                laps++;
            } else if (after != live.begin() && end_of(*--after) + ALIGNMENT > at) {
                at = end_of(*after) + ALIGNMENT;
            } else {
                return std::exchange(at, end);
            }
        }
        return 0;
    }

    static Address end_of(const std::pair<const Address, Allocation> &entry) {
        return entry.first + entry.second.size;
    }
};
static Heap &heap = *new Heap;

static bool is_reserved(Address address) { return address - heap.hidden < 3 * heap.part; }
bool is_hidden(const void *pointer) { return (Address)pointer - heap.hidden < heap.part; }
char *readable(const void *pointer) { return (char *)pointer + (is_hidden(pointer) ? heap.part : 0); }

char *states_of(const char *bytes) {
    return bridge.checks && is_hidden(bytes - heap.part) ? (char *)bytes + 2 * heap.part : nullptr;
}

// Records memory that exists already as an allocation.
Allocation &adopt(const void *memory, size_t size, Space space) {
    Address start = (Address)readable(memory);
    heap.table.clear();
    has_host_memory |= !is_hidden(memory);
    heap.freed.erase(heap.freed.lower_bound(start), heap.freed.upper_bound(start + size));
    return heap.live[start] = {(Address)memory, size, space, current_site(), {}, false, false};
}

// Most of the device heap is addresses that are never touched, so it does not count as memory in use.
static size_t cost_of(size_t size, Space space) { return space == Space::DEVICE_HEAP ? 0 : size; }

Allocation &allocate(size_t size, Space space, Address again) {
    bool is_shared = space == Space::MANAGED || space == Space::PINNED;
    size_t left = bridge.memory_bytes - bytes_in_use, cost = cost_of(size, space);
    Address start = again ? Address(readable((void *)again)) : 0;
    if (cost > left || (again && overlaps_allocation((void *)start, size))) start = 0;
    else if (!again) start = heap.find_room(is_shared, size);
    Address first = start / heap.page * heap.page;
    size_t length = round_up(start + size, heap.page) - first;
    auto is_refused = [=](void *pages) { return pages && mprotect(pages, length, PROT_READ | PROT_WRITE); };
    if (!start || is_refused((void *)first) || is_refused(states_of((char *)first)))
        refuse(cudaErrorMemoryAllocation, "limit",
               format("asks for %zu bytes, but only %zu are free", size, left));
#ifdef MADV_HUGEPAGE
    if (cost >= HUGE_PAGE) madvise((void *)first, length, MADV_HUGEPAGE);
#endif
    if (is_shared && start != first) stop_watching_pending_work();  // Its page may have been another's alone.
    bytes_in_use += cost;
    return adopt((void *)(is_shared ? start : start - heap.part), size, space);
}

// Unmaps the pages that the allocation shares with no neighbour, so that a use after free faults.
static void give_back_pages(std::map<Address, Allocation>::iterator entry) {
    Address first = entry->first / heap.page * heap.page, end = round_up(Heap::end_of(*entry), heap.page);
    if (entry != heap.live.begin() && Heap::end_of(*std::prev(entry)) > first) first += heap.page;
    if (std::next(entry) != heap.live.end() && std::next(entry)->first < end) end -= heap.page;
    for (char *pages : {(char *)first, states_of((char *)first)})
        if (pages && first < end) mmap(pages, end - first, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0);
}

void release(Allocation &allocation) {
    auto entry = heap.live.find((Address)readable((void *)allocation.start));
    if (allocation.space != Space::REGISTERED) {
        give_back_pages(entry);
        bytes_in_use -= cost_of(allocation.size, allocation.space);
        if (allocation.pool_bytes) *allocation.pool_bytes -= allocation.size;
        allocation.hints = {};
        allocation.is_freed = true;
        allocation.freed = current_site();
        heap.freed[entry->first] = allocation;
        Address &oldest = heap.latest_freed[heap.free_count++ % MOST_REMEMBERED];
        heap.freed.erase(std::exchange(oldest, entry->first));
    }
    heap.live.erase(entry);
    heap.table.clear();
}

void release_all() {
    for (auto entry = heap.live.begin(); entry != heap.live.end();)
        if (Allocation &allocation = entry++->second; !allocation.is_variable) release(allocation);
}

void refuse_device_heap(const Allocation *owner, Text what) {
    if (owner && owner->is_device_heap())
        invalid("device-pointer", std::string(what.characters) + " memory from a kernel's malloc or new",
                "only kernels can read, write and free the device heap; have one copy it to memory from cudaMalloc");
}

Allocation *owner_of(const void *pointer) {
    Address address = (Address)readable(pointer);
    for (auto *known : {&heap.live, &heap.freed}) {
        auto entry = known->upper_bound(address);
        if (entry == known->begin()) continue;
        Address end = Heap::end_of(*--entry);
        // The end of a host array does not count, as other memory may start there.
        if (address < end || (address == end && is_reserved(entry->first))) return &entry->second;
    }
    return nullptr;
}

Allocation *live_owner_of(const void *pointer) {
    Allocation *owner = owner_of(pointer);
    return owner && !owner->is_freed ? owner : nullptr;
}

bool overlaps_allocation(const void *pointer, size_t size) {
    auto entry = heap.live.lower_bound((Address)pointer + size);
    return entry != heap.live.begin() && Heap::end_of(*--entry) > (Address)pointer;
}

std::vector<const Allocation *> live_allocations() {
    std::vector<const Allocation *> found;
    for (auto &[start, allocation] : heap.live) found.push_back(&allocation);
    return found;
}

const std::vector<Row> &allocation_table() {
    if (heap.table.empty()) {
        heap.table.push_back({});
        for (auto &[start, allocation] : heap.live) {
            if (allocation.is_device_heap()) continue;  // Each of its blocks has bounds of its own.
            Word tag = allocation.space == Space::CONSTANT ? -layout::HEAP_TAG : layout::HEAP_TAG;
            Word size = allocation.size;
            heap.table.push_back({{Word(start), Word(start) + size, 0, size, tag}});
        }
        bridge.launch[layout::Launch::HIDDEN] = heap.hidden;
        bridge.launch[layout::Launch::HIDDEN_BYTES] = heap.part;
    }
    return heap.table;
}

std::string Allocation::name() const { return *made.label ? made.label : "an allocation"; }

std::string Allocation::history() const {
    if (is_variable) return name() + " is a device variable";
    if (is_device_heap()) return "the device heap has what kernels get from malloc and new, until cudaDeviceReset";
    std::string text = name() + " was allocated " + place_of(made);
    return is_freed ? text + ", and freed " + place_of(freed) : text;
}

}

// ---- For Python

extern "C" char *gpu2cpu_readable(const void *pointer) { return readable(pointer); }

// A variable, a string or a NumPy array. It is at `memory` if that is given. Gives null if there is no room.
extern "C" Address gpu2cpu_provide(const char *name, size_t size, int is_constant, const void *memory) {
    Locked locked(the_lock);
    try {
        Space space = is_constant ? Space::CONSTANT : Space::DEVICE;
        Allocation &made = memory ? adopt(memory, size, Space::MANAGED) : allocate(size, space);
        made.made.label = name;
        made.is_variable = true;
        note_written(readable((void *)made.start), size);
        return made.start;
    } catch (const Refusal &) {
        return 0;
    }
}

// Gives null if there is no room.
extern "C" Address gpu2cpu_reserve_heap(size_t size) {
    Locked locked(the_lock);
    try {
        Allocation &made = allocate(size, Space::DEVICE_HEAP);
        made.made.label = "the device heap";
        return made.start;
    } catch (const Refusal &) {
        return 0;
    }
}

extern "C" void gpu2cpu_withdraw(const void *memory) {
    Locked locked(the_lock);
    heap.live.erase((Address)memory);
    heap.table.clear();
}

// How an allocation was made and filled. `device_memory.py` has the same fields.
struct Extent {
    Address start;
    size_t size, pitch, row_bytes, filled_bytes;
    Site made, filled;
};

// Gives false if the address is in no allocation that the program has made.
extern "C" bool gpu2cpu_measure(const void *pointer, Extent *extent) {
    const Allocation *owner = owner_of(pointer);
    if (!owner || owner->is_variable || owner->is_device_heap()) return false;
    *extent = {Address(readable((void *)owner->start)), owner->size, owner->pitch, owner->row_bytes,
               owner->filled_bytes, owner->made, owner->filled};
    return true;
}

// What is at an address: its name and its history on two lines, after a letter for its state.
// The states are live, freed, between allocations, and the host's own, which has a name only if it is a shadow.
extern "C" const char *gpu2cpu_describe(const void *pointer) {
    static std::string text;
    Allocation *owner = owner_of(pointer);
    if (!owner && is_reserved(Address(pointer))) return "B\n";
    if (!owner) return (text = format("H%s\n", variable_shadowed_at(pointer))).c_str();
    return (text = (owner->is_freed ? "F" : "L") + owner->name() + "\n" + owner->history()).c_str();
}
