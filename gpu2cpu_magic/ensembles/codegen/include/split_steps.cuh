// This model's inputs may switch or bend sharply, so each trajectory splits its steps where its own inputs do.
// That is discontinuity location. The switches cut time into smooth segments, and no step leaves its segment.
constexpr int FEWEST_STEPS_IN_A_SEGMENT = 8;  // So that a short pulse's shape is followed too.
constexpr int LONG_SEARCH = 1000;             // Spans. Finding one switch takes about a tenth of that.
constexpr int MOST_SWITCHES = 16384;          // In one `dt`. After that, the inputs are only sampled.
constexpr double FLICKER = 0x1p-26;           // Of `dt`. Switches this close are put down to rounding.
constexpr int INPUT_BUDGET = 8192 * SWITCH_COST;

// Asks the inputs' intervals whether any of `kinds` may happen between two times. It gives HEEDED, WAIVED, both or 0.
__device__ int flags_in(Clock *clock, double from, double until, int kinds, const double *timing) {
    Search search = {from, until, kinds, TOLERANCE / clock->refinement, -1, INPUT_BUDGET};
    return input_flags(search, clock, timing);
}

__device__ void renew_budgets(Clock *clock) {
    for (int j = 0; j < INPUT_ACCOUNTS; j++) renew(clock, j, INPUT_BUDGET);
}

// A search that has found a switch gets new budgets, until this `dt` has had too many switches.
__device__ void count_switch(Clock *clock) {
    clock->switches++;
    if (clock->switches > MOST_SWITCHES) clock->is_crowded = true;
    if (!clock->is_crowded) renew_budgets(clock);
}

__device__ int input_status(const Clock *clock) {
    int status = clock->is_crowded ? CROWDED : 0;
    for (int j = 0; j < INPUT_ACCOUNTS; j++)
        if (clock->accounts[j].last_waived >= 0) status |= SAMPLED;
    return status;
}

// Two times that are this close are as good as equal: it is a few units in the last place.
__device__ double instant_at(double t, double dt) { return (t + dt) * 0x1p-51; }

// The first breakpoint after `after`, which is where one of the lines is zero, or else a time past the end.
__device__ double next_breakpoint(double after, double t_end, const double *timing) {
    double first[LINES + 1], last[LINES + 1], next = 2 * t_end;
    lines_at(0, timing, first);
    lines_at(t_end, timing, last);
    for (int line = 0; line < LINES; line++) {
        double zero = first[line] / (first[line] - last[line]) * t_end;
        if (zero > after) next = fmin(next, zero);
    }
    return next;
}

// Finds the segment that begins now. It stops just short of the next breakpoint, unless bisection finds a switch.
// The segment grows by each span that is proved to have no switch. A span that may have one is halved, until the
// switch is known to within an instant. A span whose flags are waived is a segment of its own.
__device__ void find_segment(Clock *clock, const double *timing) {
    double dt = clock->dt, instant = instant_at(clock->now, dt);
    double from = clock->now + 8 * instant, known = next_breakpoint(from + 8 * instant, clock->t_end, timing);
    if (clock->now == 0 && next_breakpoint(-8 * instant, clock->t_end, timing) == known) from = 0;
    double limit = fmin(known - 4 * instant_at(known, dt), clock->t_end);
    double until = from, span = limit - from;
    if (clock->is_sampled) span = fmin(2 * (clock->until - clock->from), dt / SAMPLES);
    bool was_clear = true, is_found = false;
    clock->is_sampled = false;
    for (int tries = 0; until < limit && !is_found; tries++) {
        double next = fmin(until + span, limit);
        int flags = flags_in(clock, until, next, SWITCH, timing);
        if (flags == 0) {
            until = next;
            if (was_clear) span *= 2;
            is_found = tries > LONG_SEARCH && until - from > dt / 16;  // It will go on from here later.
        } else if (flags == WAIVED) {
            clock->is_sampled = until == from;
            if (clock->is_sampled) until = next;
            is_found = true;
        } else if (span > instant_at(until, dt)) {
            span /= 2;
        } else if (until == from) {
            from = until = next;  // The switch that ended the last segment is not over yet.
        } else {
            is_found = true;
            if (until - from > dt * FLICKER) count_switch(clock);
        }
        was_clear = flags == 0;
    }
    clock->from = from;
    clock->until = until;
}

// The end of the longest step that the inputs allow, up to `end`.
__device__ double end_of_step(Clock *clock, const double *timing, double end) {
    double now = clock->now, shortest = fmax(clock->dt * 0x1p-36, 16 * instant_at(now, clock->dt));
    double share = (clock->until - clock->from) / (FEWEST_STEPS_IN_A_SEGMENT * clock->refinement);
    if (clock->is_sampled) share = clock->dt;
    double longest = fmax(fmin(fmin(share, clock->allowed), clock->longest), shortest);
    if (now + longest + shortest < end) end = now + longest;
    if constexpr (INPUTS_BEND) {
        clock->allowed = 2 * fmin(clock->allowed, clock->dt);
        while (end - now > shortest && (flags_in(clock, fmax(now, clock->from), end, BEND, timing) & HEEDED)) {
            clock->allowed = end - now;
            end = now + (end - now) / 2;
        }
    }
    return end;
}

// Moves the clock on by one step, which ends at a whole `dt`, at the end of the segment, or sooner.
__device__ Step next_step(Clock *clock, const double *timing) {
    double start = clock->now, whole_end = (clock->steps_done + 1) * clock->dt;
    if (start == clock->steps_done * clock->dt && !clock->is_crowded) {
        clock->switches = 0;
        renew_budgets(clock);
    }
    if (start >= clock->until) find_segment(clock, timing);
    double end = end_of_step(clock, timing, fmin(whole_end, clock->until));
    clock->before = start;
    clock->now = end;
    if (end == whole_end) clock->steps_done++;

    // The stages keep a little inside the segment, so that rounding cannot put one on the far side of a switch.
    double margin = fmax((end - start) * 0x1p-24, 128 * instant_at(end, clock->dt));
    margin = fmin(margin, (clock->until - clock->from) / 4);
    double earliest = clock->from > 0 ? clock->from + margin : 0, latest = clock->until - margin;
    return Step{
        fmin(fmax(start, earliest), latest),
        fmin(fmax((start + end) / 2, earliest), latest),
        fmin(fmax(end, earliest), latest),
        real(end - start),
    };
}
