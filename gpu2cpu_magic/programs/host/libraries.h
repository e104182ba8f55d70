// What cuBLAS and cuFFT share: a call's frame, the bounds of an operand, and what the checker is told of it.
#pragma once

#include "library_types.h"
#include "races/races.h"

namespace gpu2cpu {

// Like `api`, but a library's own failure does not show in cudaGetLastError.
inline cudaError_t library_call(Body body) {
    cudaError_t earlier = last_error, code = api(body);
    if (!sticky_error) last_error = earlier;
    return code;
}

[[noreturn]] inline void unsupported(Text message, Text note = "") {
    refuse(cudaErrorNotSupported, "unsupported", message, note);
}

inline int version_property(libraryPropertyType property, int major, int minor, int patch) {
    if (unsigned(property) > PATCH_LEVEL) invalid("launch", "was given no known property");
    return property == MAJOR_VERSION ? major : property == MINOR_VERSION ? minor : patch;
}

// The bytes around an operand's first element that its elements lie in. Doubles cannot overflow.
struct Reach {
    double low, high;

    explicit Reach(Word width) : low(0), high(width) {}
    void add_axis(Word length, double step_bytes) {
        (step_bytes < 0 ? low : high) += (length - 1) * step_bytes;
    }
};

// Checks that an operand lies in one live allocation, and gives its readable address.
inline char *on_device(const void *start, Reach reach, const char *name) {
    const Allocation *owner = owner_of((const char *)start + Word(reach.low));
    if (!owner) invalid("host-pointer", format("needs %s to be in device memory", name));
    if (owner->is_device_heap()) refuse_device_heap(owner, format("has as %s", name));
    if (owner->is_freed) invalid("use-after-free", format("has freed memory as %s", name), owner->history());
    double end = Word((Address)start - owner->start) + reach.high;
    if (end > owner->size)
        invalid(
            "out-of-bounds",
            format("needs %.0f bytes for %s, but %s has %zu", end, name, owner->name().c_str(), owner->size),
            owner->history());
    return readable(start);
}

// The bytes that one call uses. Its reads must be given before its writes.
class MemoryUse {
   public:
    static bool is_wanted() { return bridge.checks || (has_host_memory && is_sampled()); }

    void read(const char *name, const char *start, size_t size) {
        footprint.add(READ, start, size);
        const char *states = states_of(start);
        if (states && !unwritten && std::any_of(states, states + size, is_unwritten)) unwritten = name;
    }

    void write(const char *start, size_t size) {
        footprint.add(WRITE, start, size);
        note_written(start, size);
    }

    void finish() {
        if (unwritten && is_first_time_at_site())
            warn("uninitialized", format("reads elements of %s that nothing has written", unwritten));
        note_work(std::move(footprint));
    }

   private:
    static bool is_unwritten(char state) { return state != WRITTEN; }
    Footprint footprint;
    const char *unwritten = nullptr;
};

}
