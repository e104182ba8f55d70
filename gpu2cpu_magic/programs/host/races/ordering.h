// CUDA's happens-before order, kept as vector clocks (Fidge and Mattern).
//
// Our runtime does all work at once, but a GPU does it later. These clocks say which work a GPU would be sure to
// have finished before other work starts, and before a call returns to the host.
#pragma once

#include "runtime.h"

namespace gpu2cpu {

// Streams beyond this number share slots. That can make work seem ordered, but never unordered.
constexpr size_t MOST_SLOTS = 256;

// One piece of work. Times count all the program's work, and a slot is a stream's place in each clock.
struct Epoch {
    size_t slot = 0;
    Word time = 0;
};

// For each slot, the time of the latest work that is known to have finished.
struct VectorClock {
    std::vector<Word> times;

    bool includes(Epoch epoch) const { return epoch.time <= (epoch.slot < times.size() ? times[epoch.slot] : 0); }
    void join(const VectorClock &other);

    void set(Epoch epoch) {
        if (epoch.slot >= times.size()) times.resize(epoch.slot + 1);
        times[epoch.slot] = epoch.time;
    }
};

// `waits.py` has the same kinds in the same order.
enum class StreamKind : int { LEGACY, BLOCKING, NON_BLOCKING, GRAPH_BRANCH };

// A stream, or a branch of a graph.
struct Timeline {
    StreamKind kind = StreamKind::LEGACY;
    const char *name = "";
    Epoch latest;
    VectorClock clock;
};

size_t new_slot();
Timeline &legacy_timeline();
void advance(Timeline &timeline);  // Adds a piece of work, which becomes the `running_timeline`'s latest.
void advance_after(Timeline &timeline, const VectorClock &other);
inline const Timeline *running_timeline;

// What any host thread has waited for counts for them all, as we cannot see how they order each other.
void host_waits_for(const VectorClock &clock);
void host_waits_for_stream(cudaStream_t stream);
void host_waits_for_device();
bool has_host_waited_for(Epoch epoch);

}
