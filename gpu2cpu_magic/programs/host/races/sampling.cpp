// Lets a run that is not checked warn of the host's early read, at almost no cost.
//
// Only the first few launches from each line are looked at, and only a few windows of the memory that the host can
// use. A launch has certainly written whatever differs afterwards, so a warning is never a guess.
#include "races.h"

namespace gpu2cpu {

constexpr int SAMPLES_PER_SITE = 4;
constexpr size_t WINDOW_BYTES = 32 << 10, MOST_WINDOWS = 32;

// Another thread's writes would be taken for the kernel's.
bool is_sampled() {
    static unsigned char samples[4096];  // Sites whose hashes collide share their samples.
    const Site &site = current_site();
    unsigned char &taken = samples[(Address(site.file) + site.line) % std::size(samples)];
    if (taken == SAMPLES_PER_SITE) return false;
    taken++;
    return can_watch() && !may_start_threads();
}

// Programs mostly look at all of an array, or at one of its ends.
void Sample::take(const Kernel &kernel, const void *const *arguments) {
    auto add = [&](const Allocation &allocation, Address first) {
        if (allocation.is_freed || allocation.is_hidden() || windows.size() >= MOST_WINDOWS) return;
        Address end = allocation.start + allocation.size;
        windows.push_back({first, std::min(end, first + WINDOW_BYTES)});
        windows.push_back({end - std::min(allocation.size, WINDOW_BYTES), end});
    };
    for (int i = 0; i < kernel.parameter_count; i++)
        if (void *pointer = pointer_argument(kernel, arguments, i))
            if (const Allocation *owner = owner_of(pointer)) add(*owner, Address(pointer));
    // A kernel can also reach these through a variable or a stored pointer.
    for (const Allocation *allocation : live_allocations())
        if (allocation->space == Space::MANAGED) add(*allocation, allocation->start);
    sort_and_merge(windows);
    for (const Range &window : windows) bytes.insert(bytes.end(), (char *)window.start, (char *)window.end);
}

// A store of 2.0 over 1.0 leaves the first bytes as they were, and those are where the host's read will fault. So a
// change is widened to the store that must have made it.
void Sample::note_changes(size_t narrowest_store) const {
    Footprint footprint;
    const char *before = bytes.data();
    for (const Range &window : windows) {
        bool has_changed = memcmp((char *)window.start, before, window.end - window.start);
        for (Address at = window.start, next; has_changed && at < window.end; at = next) {
            next = std::min(window.end, round_up(at + 1, narrowest_store));
            if (memcmp((char *)at, before + (at - window.start), next - at))
                footprint.add(WRITE, (char *)at, next - at);
        }
        before += window.end - window.start;
    }
    note_work(std::move(footprint));
}

}
