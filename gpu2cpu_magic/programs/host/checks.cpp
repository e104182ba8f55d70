// The checker's part on the host: which device bytes have been written, and which memory is never freed.
#include "runtime.h"

namespace gpu2cpu {

constexpr size_t LONGEST_PADDING = 15;

void note_written(const char *to, size_t size) {
    if (char *states = states_of(to)) memset(states, WRITTEN, size);
}

void note_copied(const char *to, const char *from, size_t size, Gaps &gaps) {
    const char *states = states_of(from);
    if (!states) return note_written(to, size);
    if (states_of(to)) return (void)memmove(states_of(to), states, size);
    for (size_t at = 0, run = 0; at < size; at++) {
        run = states[at] == WRITTEN ? 0 : run + 1;
        gaps.bytes += run != 0;
        if (run > LONGEST_PADDING && !gaps.first_long) gaps.first_long = from + at + 1 - run;
    }
}

// A program may well copy back more than its kernel filled, and ignore the rest. So that is only a warning.
void report_gaps(const Gaps &gaps, const void *source, size_t size) {
    const Allocation *owner = gaps.bytes ? owner_of(source) : nullptr;
    if (!owner) return;
    std::string cause = "is the grid too small, or was an earlier copy given a count of elements and not of bytes?";
    if (owner->pitch > owner->row_bytes)
        cause = format("%s has a pitch of %zu bytes, for rows of %zu; does every kernel and copy step from row to row "
                       "by the pitch?", owner->name().c_str(), owner->pitch, owner->row_bytes);
    if (gaps.bytes == size)
        blame("uninitialized", format("copies %zu bytes of %s, which nothing has written", size, owner->name().c_str()),
              "did the kernel write to another array, or was it never launched?");
    else if (gaps.first_long)
        warn("uninitialized",
             format("copies %zu bytes of %s, but nothing has written %zu of them; byte %zu starts a gap", size,
                    owner->name().c_str(), gaps.bytes, size_t(gaps.first_long - readable((void *)owner->start))),
             cause);
}

void warn_of_leaks() {
    if (!bridge.checks || sticky_error) return;
    for (const Allocation *leak : live_allocations()) {
        if (leak->is_variable || leak->is_device_heap() || leak->space == Space::REGISTERED) continue;
        if (leak->is_descriptor) continue;
        const char *freer = leak->is_array ? "cudaFreeArray" : leak->space == Space::PINNED ? "cudaFreeHost" : "cudaFree";
        At there(leak->made);
        warn("leak", format("made a %zu-byte allocation for %s, which is never freed", leak->size, leak->name().c_str()),
             format("release it with %s", freer));
    }
}

}
