// One Runge-Kutta step. Each stage follows the slopes of the one before. The first goes no distance along them,
// so any finite slopes will do for it.
__device__ void take_step(Step step, const double *timing, const real *p, real *y, real *lost, real k[4][VARIABLES]) {
    for (int stage = 0; stage < 4; stage++)
        slopes(time_of(step, stage), timing, p, y, reach_of(stage, step.length), k[(stage + 3) % 4], k[stage]);
    for (int v = 0; v < VARIABLES; v++)
        finish_step(step.length, k[0][v] + 2 * k[1][v] + 2 * k[2][v] + k[3][v], &y[v], &lost[v]);
}

#if HAS_GUARDS
// Takes a step, and takes it back if a guard may have switched within it.
__device__ void try_step(Clock *clock, const double *timing, const real *p, real *y, real *lost, real k[4][VARIABLES]) {
    real y_before[VARIABLES], lost_before[VARIABLES];
    for (int v = 0; v < VARIABLES; v++) {
        y_before[v] = y[v];
        lost_before[v] = lost[v];
    }
    Step step = next_step(clock, timing);
    take_step(step, timing, p, y, lost, k);
    Interval enclosures[WATCHED];
    for (int j = 0; j < WATCHED; j++) {
        int v = WATCHED_VARIABLES[j];
        Interval interval = exactly(y_before[v]);
        for (int stage = 1; stage < 4; stage++)
            interval = enclosing(interval, stage, y_before[v] + reach_of(stage, step.length) * k[stage - 1][v]);
        enclosures[j] = enclosing(interval, 4, y[v]);
    }
    if (accepts_step(clock, step, timing, enclosures)) return;
    for (int v = 0; v < VARIABLES; v++) {
        y[v] = y_before[v];
        lost[v] = lost_before[v];
        k[3][v] = 0;
    }
}
#endif

// Each thread takes one of `n` trajectories from start to end, and records it at each time point. `y` is its state,
// `k` has the slopes of a step's four stages, and `p` its parameters. A size with `+ 1` might otherwise be zero.
__global__ void __launch_bounds__(WIDTH) ode_thread(
    unsigned long long seed, int n, const unsigned *trajectories, const int *weights,
    int points, int steps, double dt, int refinement, const real *limits, int *status, real *paths, double *sums,
    int *counts, const int *first_cell, const int *first_edge, const real *edges)
{
    int i = blockIdx.x * WIDTH + threadIdx.x, weight = weights[i];
    real y[VARIABLES], lost[VARIABLES], k[4][VARIABLES], p[PARAMETERS + 1], outputs[OUTPUTS];
    double timing[TIMINGS + 1];
    Clock clock = new_clock(dt, (points - 1) * steps, refinement);
    unsigned char bins[2][VARIABLES];
    bool is_out = false;
    start(seed, trajectories[i], y, p, timing);
    for (int v = 0; v < VARIABLES; v++) k[3][v] = lost[v] = 0;
    if (paths && weight)
        for (int j = 0; j < PARAMETERS; j++) paths[j * n + i] = p[j];

    for (int point = 0; point < points; point++) {
        clock.steps_done = max(point - 1, 0) * steps;  // So the compiler sees that all threads agree on it.
#if HAS_GUARDS
        while (clock.steps_done < point * steps) try_step(&clock, timing, p, y, lost, k);
#else
        while (clock.steps_done < point * steps) take_step(next_step(&clock, timing), timing, p, y, lost, k);
#endif
        for (int v = 0; v < VARIABLES; v++) is_out |= strays(y[v], limits[v]);

        if (counts) {
            unsigned char *now = bins[point % 2], *before = bins[1 - point % 2];
            for (int v = 0; v < VARIABLES; v++) now[v] = bin_of(v, y[v], first_edge, edges);
            if (point > 0)
                for (int v = 0; v < VARIABLES; v++)
                    atomicAdd(&counts[first_cell[v] + cell_of(v, point - 1, before, now, 1, first_edge)], weight);
        } else {
            report(point * steps * dt, timing, p, y, 1, outputs);
            if (paths && weight)
                for (int j = 0; j < OUTPUTS; j++) paths[(PARAMETERS + point * OUTPUTS + j) * n + i] = outputs[j];
        }
        if (sums) {
            int live = min(WIDTH, n - (int)blockIdx.x * WIDTH);
            summarise(true, outputs, live, sums + (blockIdx.x * points + point) * 2 * OUTPUTS);
        }
    }
    status[i] = (is_out ? STRAYED : 0) | input_status(&clock);
}
