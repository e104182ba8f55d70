// The work that a GPU might still be doing, and the races with it. `waits.py` puts them into words.
#include "races.h"

#include <string_view>

namespace gpu2cpu {

// `waits.py` has the same fields, and the same kinds in the same order.
enum class RaceKind : int { HOST, HOST_FUNCTION, STREAMS, SAME_VALUES };

struct Party {
    Site site;
    const char *verb, *stream;
    Word source;
    StreamKind stream_kind;
};

struct Race {
    RaceKind kind;
    Party earlier, later;
    Address address;
    const Address *frames;
    size_t frame_count;
};

namespace races {

// In one slot. The oldest work is forgotten first.
constexpr size_t MOST_PENDING = 1024, MOST_PENDING_RANGES = 1 << 20;
constexpr size_t MOST_HOST_RACES = 20;
constexpr const char *VERBS[ACTIONS] = {"reads", "writes", "updates"};

struct Operation {
    Site site;
    Epoch epoch;
    StreamKind stream_kind;
    const char *stream;
    Footprint footprint;
    std::vector<PageRun> pages;  // Empty once a race with the host has been found.

    Party party(Action action, const Range &range) const {
        return {site, footprint.verb ? footprint.verb : VERBS[action], stream, range.source, stream_kind};
    }
};

auto &pending = *new std::map<size_t, std::vector<Operation>>;  // By slot, oldest first.

// The host's races, of which each is at another place in its code.
struct HostRace {
    Race race;
    Frames frames;
};
HostRace *const host_races = new HostRace[MOST_HOST_RACES];
size_t found_count, reported_count;

bool conflicts(int first, int second) { return first != second || first == WRITE; }

const Range *first_overlap(const std::vector<Range> &sorted, Address start, Address end) {
    auto is_before = [&](const Range &range) { return range.end <= start; };
    auto found = std::partition_point(sorted.begin(), sorted.end(), is_before);
    return found != sorted.end() && found->start < end ? &*found : nullptr;
}

bool has_same_bounds(const Range &first, const Range &second) {
    return first.start == second.start && first.end == second.end;
}

bool has_same_ranges(const Footprint &first, const Footprint &second) {
    for (int action = 0; action < ACTIONS; action++) {
        const std::vector<Range> &ours = first.ranges[action], &theirs = second.ranges[action];
        if (!std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), has_same_bounds)) return false;
    }
    return true;
}

// Sets `race` to the first one between the two, unless it only writes the same values and there is a worse one.
void compare(const Operation &earlier, const Operation &later, Race &race) {
    for (Action ours : {READ, WRITE, ATOMIC})
        for (Action theirs : {WRITE, ATOMIC, READ}) {
            if (!conflicts(ours, theirs) || earlier.footprint.ranges[theirs].empty()) continue;
            for (const Range &range : later.footprint.ranges[ours]) {
                const Range *other = first_overlap(earlier.footprint.ranges[theirs], range.start, range.end);
                if (!other) continue;
                bool is_mild = range.digest && range.digest == other->digest && has_same_bounds(range, *other);
                race = {is_mild ? RaceKind::SAME_VALUES : RaceKind::STREAMS, earlier.party(theirs, *other),
                        later.party(ours, range), std::max(range.start, other->start)};
                if (!is_mild) return;
            }
        }
}

// The race with work that the clock does not include. Its address is 0 if there is none.
Race race_with_other_streams(const Operation &later, const VectorClock &clock) {
    Race race = {};
    for (auto &[slot, operations] : pending)
        for (auto earlier = operations.rbegin(); earlier != operations.rend(); ++earlier) {
            if (clock.includes(earlier->epoch)) break;
            compare(*earlier, later, race);
            if (race.kind == RaceKind::STREAMS) return race;
        }
    return race;
}

// Sorts its ranges and finds their pages. Pageable memory is dropped, as a copy is done with that at once.
void prepare(Operation &operation, Action action) {
    std::vector<Range> &ranges = operation.footprint.ranges[action];
    auto is_pageable = [](const Range &range) { return !owner_of((void *)range.start); };
    ranges.erase(std::remove_if(ranges.begin(), ranges.end(), is_pageable), ranges.end());
    sort_and_merge(ranges);
    if (operation.footprint.verb) return;
    for (Range &range : ranges) {
        const Allocation &owner = *owner_of((void *)range.start);
        if (owner.is_freed) continue;
        if (!owner.is_hidden()) add_pages(operation.pages, range, action, owner);
        if (bridge.checks && action == WRITE)
            range.digest = std::hash<std::string_view>()({(const char *)range.start, range.end - range.start});
    }
}

// A loop that repeats its work needs only the latest iteration to be remembered.
void remember(Operation operation) {
    std::vector<Operation> &operations = pending[operation.epoch.slot];
    auto repeated = std::find_if(operations.begin(), operations.end(), [&](const Operation &earlier) {
        return has_same_ranges(earlier.footprint, operation.footprint);
    });
    if (repeated != operations.end()) operations.erase(repeated);
    size_t kept = 0, ranges = 0;
    for (auto earlier = operations.rbegin(); earlier != operations.rend(); ++earlier, kept++) {
        for (const std::vector<Range> &touched : earlier->footprint.ranges) ranges += touched.size();
        if (kept == MOST_PENDING || ranges > MOST_PENDING_RANGES) break;
    }
    operations.erase(operations.begin(), operations.end() - kept);
    if (!operation.pages.empty()) is_watching = is_closing_paid_for = true;
    operations.push_back(std::move(operation));
    has_pending_work = true;
}

}

// ---- Work

void sort_and_merge(std::vector<Range> &ranges) {
    std::sort(ranges.begin(), ranges.end(), [](const Range &a, const Range &b) { return a.start < b.start; });
    size_t kept = 0;
    for (const Range &range : ranges) {
        Range *last = kept ? &ranges[kept - 1] : nullptr;
        if (last && range.start <= last->end) last->end = std::max(last->end, range.end);
        else ranges[kept++] = range;
    }
    ranges.resize(kept);
}

void Footprint::add(Action action, const void *start, size_t size, Word source) {
    Address first = Address(readable(start));
    std::vector<Range> &known = ranges[action];
    if (!known.empty() && known.back().end == first) known.back().end += size;
    else if (size) known.push_back({first, first + size, source});
}

void note_work(Footprint footprint) {
    const Timeline &timeline = *running_timeline;
    races::Operation operation = {current_site(), timeline.latest, timeline.kind, timeline.name, std::move(footprint)};
    for (Action action : {READ, WRITE, ATOMIC}) races::prepare(operation, action);
    merge_pages(operation.pages);
    if (!bridge.checks && operation.pages.empty()) return;

    Race race = {};
    {
        Locked locked(watch_lock);
        if (bridge.checks) race = races::race_with_other_streams(operation, timeline.clock);
        races::remember(std::move(operation));
    }
    if (race.address) bridge.race(&race);
}

void note_lifetime(const Allocation &allocation, const char *verb) {
    if (!bridge.checks) return;
    Footprint footprint;
    footprint.verb = verb;
    footprint.add(WRITE, (void *)allocation.start, allocation.size);
    note_work(std::move(footprint));
}

void forget_finished_work() {
    Locked locked(watch_lock);
    auto is_finished = [](const races::Operation &operation) { return has_host_waited_for(operation.epoch); };
    has_pending_work = false;
    for (auto &[slot, operations] : races::pending) {
        operations.erase(operations.begin(), std::partition_point(operations.begin(), operations.end(), is_finished));
        has_pending_work |= !operations.empty();
    }
}

void stop_watching_pending_work() {
    Locked locked(watch_lock);
    for (auto &[slot, operations] : races::pending)
        for (races::Operation &operation : operations) operation.pages.clear();
}

void forget_all_work() {
    races::pending.clear();
    has_pending_work = false;
}

// ---- The host

std::vector<PageRun> pages_in_use() {
    std::vector<PageRun> runs;
    for (auto &[slot, operations] : races::pending)
        for (const races::Operation &operation : operations)
            runs.insert(runs.end(), operation.pages.begin(), operation.pages.end());
    merge_pages(runs);
    is_watching = !runs.empty() || races::reported_count < races::found_count;
    return runs;
}

// This may run in a signal handler, so the race is reported later. Work that races is watched no longer.
bool find_host_race(Address start, Address end, Action action, Address instruction) {
    Race race = {is_in_host_function ? RaceKind::HOST_FUNCTION : RaceKind::HOST};
    race.later = {{"", 0, "", ""}, races::VERBS[action], "", -1};
    for (auto &[slot, operations] : races::pending)
        for (races::Operation &operation : operations)
            for (Action theirs : {WRITE, ATOMIC, READ}) {
                if (operation.pages.empty() || !races::conflicts(action, theirs)) continue;
                const Range *range = races::first_overlap(operation.footprint.ranges[theirs], start, end);
                if (!range) continue;
                race.earlier = operation.party(theirs, *range);
                race.address = std::max(start, range->start);
                operation.pages.clear();
            }
    if (!race.address) return false;

    Frames frames = program_frames(instruction);
    for (size_t known = 0; known < races::found_count; known++)
        if (races::host_races[known].frames == frames) return true;
    if (races::found_count < races::MOST_HOST_RACES) races::host_races[races::found_count++] = {race, std::move(frames)};
    return true;
}

void report_host_races() {
    size_t first, end;
    {
        Locked locked(watch_lock);
        end = races::found_count;
        first = std::exchange(races::reported_count, end);
    }
    for (size_t position = first; position < end; position++) {
        auto &[race, frames] = races::host_races[position];
        race.frames = frames.data();
        race.frame_count = frames.size();
        bridge.race(&race);
    }
}

void forget_host_races() {
    report_host_races();
    races::found_count = races::reported_count = 0;
}

}

// ---- For Python

// A footprint takes time to list, and most programs have nothing that the running launch could race with.
extern "C" int gpu2cpu_needs_footprint() {
    return has_host_memory || running_timeline->kind != StreamKind::LEGACY || may_make_non_blocking_streams();
}

// A checked launch's footprint, as rows of an action, a start, an end and a source.
extern "C" void gpu2cpu_note_launch(const Word (*rows)[4], size_t count, int may_signal) {
    Footprint footprint;
    has_launch_written_to_host = false;
    for (size_t row = 0; row < count; row++) {
        auto [action, start, end, source] = rows[row];
        footprint.add(Action(action), (void *)start, end - start, source);
        has_launch_written_to_host |= action != READ && !is_hidden((void *)start);
    }
    note_work(std::move(footprint));
    if (may_signal && has_launch_written_to_host) host_waits_for(running_timeline->clock);
}
