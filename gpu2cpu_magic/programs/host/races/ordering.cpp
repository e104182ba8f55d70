// The rules by which streams and the host wait for each other.
#include "races.h"

namespace gpu2cpu {

static Word latest_time, time_of_device_wait;
static VectorClock &host_clock = *new VectorClock;
static Timeline &legacy = *new Timeline;

// What the legacy default stream's next work will wait for.
static VectorClock &blocking_work = *new VectorClock;
static bool has_blocking_work;

void VectorClock::join(const VectorClock &other) {
    if (times.size() < other.times.size()) times.resize(other.times.size());
    for (size_t slot = 0; slot < other.times.size(); slot++) times[slot] = std::max(times[slot], other.times[slot]);
}

// Slot 0 is the legacy default stream's alone.
size_t new_slot() {
    static size_t slots_given;
    return 1 + slots_given++ % (MOST_SLOTS - 1);
}

Timeline &legacy_timeline() { return legacy; }

// The legacy default stream waits for every blocking stream, and they all wait for it.
void advance(Timeline &timeline) {
    timeline.latest.time = ++latest_time;
    if (timeline.kind == StreamKind::BLOCKING) {
        if (!timeline.clock.includes(legacy.latest)) timeline.clock.join(legacy.clock);
        blocking_work.set(timeline.latest);
        has_blocking_work = true;
    } else if (timeline.kind == StreamKind::LEGACY && has_blocking_work) {
        timeline.clock.join(blocking_work);
        has_blocking_work = false;
    }
    timeline.clock.set(timeline.latest);
    running_timeline = &timeline;
}

void advance_after(Timeline &timeline, const VectorClock &other) {
    advance(timeline);
    timeline.clock.join(other);
    if (timeline.kind == StreamKind::BLOCKING) blocking_work.join(other);
}

void host_waits_for(const VectorClock &clock) {
    host_clock.join(clock);
    if (has_pending_work) forget_finished_work();
}

void host_waits_for_device() {
    time_of_device_wait = latest_time;
    if (has_pending_work) forget_finished_work();
}

bool has_host_waited_for(Epoch epoch) { return epoch.time <= time_of_device_wait || host_clock.includes(epoch); }

}
