// What one operation has spent on the search for its switches.
struct Account {
    int spent, crossings;
    double last_waived;
};

// Where a trajectory is in time, and what it knows of the steps ahead.
struct Clock {
    double dt, t_end;
    double before, now;  // The ends of the latest step.
    double from, until;  // The present *segment*: a span of time in which no input has a jump or a corner.
    bool is_sampled;     // Whether that is only a short span which the search could not decide.
    int switches;        // How many the search has found in this `dt`.
    bool is_crowded;     // Whether there have ever been too many.
    double allowed;      // The longest step that the inputs' bends are likely to allow.
    double longest;      // The longest that the guards allow, if the model has any.
    bool was_accepted;       // Whether they let the latest step stand.
    int refinement;      // The host checks the results with 2 or 4, which shortens the split steps as well.
    int steps_done;
    Account accounts[ACCOUNTS + 1];  // The inputs' come first, and then the guards'.
};

__device__ Clock new_clock(double dt, int total_steps, int refinement) {
    Clock clock = {dt, total_steps * dt, 0, 0, 0, 0, false, 0, false, 2 * dt, 2 * dt, true, refinement, 0, {}};
    for (int j = 0; j < ACCOUNTS; j++) clock.accounts[j].last_waived = -double(INFINITY);
    return clock;
}
