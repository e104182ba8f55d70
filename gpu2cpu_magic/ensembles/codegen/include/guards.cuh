// This model has guards: terms that read a variable, and may switch or make a pulse. So each step is a trial.
// The values that a variable takes at the stages enclose its path, as control points enclose a Bezier curve.
// If a guard may switch or bend sharply within those intervals, the step is rejected, and tried at half the length.
constexpr int GUARD_BUDGET = 1024 * SWITCH_COST;  // Closing in on one switch raises about 30 flags.

// Takes in a watched variable's value at a stage. Stage 4 is the end of the step.
__device__ Interval enclosing(Interval x, int stage, double value) {
    return stage == 0 ? exactly(value) : Interval{fmin(x.low, value), fmax(x.high, value), 0};
}

// A guard may round differently from its interval. So a step must keep a little clear of a switch, unless it is tiny.
__device__ Interval padded(Interval x) {
    const double rounding = sizeof(real) == sizeof(double) ? 0x1p-50 : 0x1p-21;
    if (x.high - x.low <= 4 * rounding * most_size(x)) return x;
    return Interval{x.low - rounding * fabs(x.low), x.high + rounding * fabs(x.high), 0};
}

// Judges the step that was just taken, and sets the next one's length. If it is rejected, the clock goes back.
__device__ bool accepts_step(Clock *clock, Step step, const double *timing, Interval *enclosures) {
    double dt = clock->dt, length = clock->now - clock->before;
    double shortest = fmax(dt * 0x1p-30, 64 * instant_at(clock->now, dt));
    double tolerance = TOLERANCE / clock->refinement;
    Search search = {step.start, step.end, SWITCH | BEND, tolerance, shortest, GUARD_BUDGET};
    for (int j = 0; j < WATCHED; j++) enclosures[j] = padded(enclosures[j]);
    bool is_clear = !(guard_flags(search, clock, timing, enclosures) & HEEDED);
    bool is_accepted = is_clear || length <= shortest, ends_dt = clock->now == clock->steps_done * dt;
    if (!is_accepted) {
        clock->longest = length / 2;
        clock->now = clock->before;
        if (ends_dt) clock->steps_done--;
    } else if (is_clear && clock->was_accepted) {
        // Steps grow back slowly after a switch, so that they follow the shape of a short pulse.
        clock->longest = fmin(clock->longest * (clock->longest < dt * 0x1p-20 ? 4 : 1.25), 2 * dt);
    }
    for (int j = INPUT_ACCOUNTS; j < ACCOUNTS; j++) {
        // A switch that was easily found, and is now well behind, was no chatter.
        Account account = clock->accounts[j];
        bool is_behind = account.crossings > 0 && account.spent < GUARD_BUDGET / 4 && length > dt / 256;
        if (is_accepted && (ends_dt || is_behind)) renew(clock, j, GUARD_BUDGET);
    }
    clock->was_accepted = is_accepted;
    return is_accepted;
}
