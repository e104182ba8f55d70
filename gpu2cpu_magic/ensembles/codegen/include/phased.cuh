// Takes in a variable's slope at one stage, and gives its value for the next.
__device__ real advance(int stage, real length, real slope, real *sum, real *y, real *lost) {
    *sum = stage == 0 ? slope : stage == 3 ? *sum + slope : *sum + 2 * slope;
    if (stage == 3) finish_step(length, *sum, y, lost);
    return stage == 3 ? *y : *y + reach_of(stage + 1, length) * slope;
}

// A step takes an iteration for each stage, and one more if the guards must judge it.
constexpr int ITERATIONS_PER_STEP = 4 + HAS_GUARDS;

// Warp specialisation: threadIdx.x chooses one of `n` trajectories, and threadIdx.y a job, which a whole warp shares.
// The first GROUPS rows of threads each integrate a group of equations. The other rows are memory warps:
// they record the state at each time point, so that no group has to wait for global memory.
__global__ void __launch_bounds__(WIDTH * (GROUPS + MEMORY_ROWS)) ode_phased(
    unsigned long long seed, int n, const unsigned *trajectories, const int *weights,
    int points, int steps, double dt, int refinement, const real *limits, int *status, real *paths, double *sums,
    int *counts, const int *first_cell, const int *first_edge, const real *edges)
{
    __shared__ real state[VARIABLES][WIDTH];
    __shared__ unsigned char bins[2][VARIABLES][WIDTH];
    int lane = threadIdx.x, row = threadIdx.y, i = blockIdx.x * WIDTH + lane;
    bool computes = row < GROUPS, reports = row == GROUPS;

    // Each row keeps its own variables, and the parameters that it reads, to itself.
    real y[MOST_OWNED], lost[MOST_OWNED], k[MOST_OWNED], sum[MOST_OWNED], kept[MOST_KEPT], outputs[OUTPUTS];
    double timing[TIMINGS + 1];
    Clock clock = new_clock(dt, (points - 1) * steps, refinement);
    Step step = {0, 0, 0, 0};
#if HAS_GUARDS
    real y_before[MOST_OWNED], lost_before[MOST_OWNED];
    Interval enclosures[WATCHED] = {};
#endif
    if (computes || reports) {
        real initial[VARIABLES], p[PARAMETERS + 1];
        start(seed, trajectories[i], initial, p, timing);
        for (int j = 0; j < MOST_OWNED; j++) lost[j] = 0;
        for (int j = 0; j < MOST_OWNED; j++)
            if (j < OWNED_COUNT[row]) state[OWNED[row][j]][lane] = y[j] = initial[OWNED[row][j]];
        for (int j = 0; j < MOST_KEPT; j++)
            if (j < KEPT_COUNT[row]) kept[j] = p[KEPT[row][j]];
        if (reports && paths && weights[i])
            for (int j = 0; j < PARAMETERS; j++) paths[j * n + i] = p[j];
    }
    __syncthreads();

    for (int point = 0; point < points; point++) {
        // After the last time point, only the memory warps have work left.
        bool goes_on = point < points - 1;
        long long iterations = goes_on ? 1LL * ITERATIONS_PER_STEP * steps : 2;
        // A trajectory that splits its steps needs more iterations, and those that have arrived wait for it.
        bool moves = false, is_any_behind = false;
        for (long long iteration = 0; iteration < iterations || is_any_behind; iteration++) {
            int stage = iteration % ITERATIONS_PER_STEP;
            if constexpr (SPLITS == 0) {
                clock.steps_done = point * steps + int(iteration / ITERATIONS_PER_STEP);
                moves = goes_on;
                step = next_step(&clock, timing);
            } else if (stage == 0) {
                moves = goes_on && computes && clock.steps_done < (point + 1) * steps;
                if (moves) step = next_step(&clock, timing);
            }

            // The first phase only reads `state`.
            if (computes) {
                if (moves && stage < 4) slopes(row, time_of(step, stage), timing, kept, &state[0][lane], k);
            } else if (iteration == 0) {
                bool is_out = false;
                for (int v = row - GROUPS; v < VARIABLES; v += MEMORY_ROWS) {
                    is_out |= strays(state[v][lane], limits[v]);
                    if (counts) bins[point % 2][v][lane] = bin_of(v, state[v][lane], first_edge, edges);
                }
                if (is_out) atomicOr(&status[i], STRAYED);
                if (reports && !counts) report(point * steps * dt, timing, kept, &state[0][lane], WIDTH, outputs);
                if (reports && paths && weights[i])
                    for (int j = 0; j < OUTPUTS; j++) paths[(PARAMETERS + point * OUTPUTS + j) * n + i] = outputs[j];
            } else if (counts && point > 0 && iteration < iterations && iteration <= VARIABLES) {
                // All the bins are known now. Each iteration counts a few moves, so that no group has to wait.
                const unsigned char *now = &bins[point % 2][0][lane], *before = &bins[1 - point % 2][0][lane];
                int share = iteration - 1, shares = iterations <= VARIABLES ? iterations - 1 : VARIABLES;
                for (int v = share * MEMORY_ROWS + row - GROUPS; v < VARIABLES; v += shares * MEMORY_ROWS)
                    atomicAdd(&counts[first_cell[v] + cell_of(v, point - 1, before, now, WIDTH, first_edge)], weights[i]);
            }
#if HAS_GUARDS
            // Every group sees the same values go by, and so comes to the same verdict.
            if (moves)
                for (int j = 0; j < WATCHED; j++)
                    enclosures[j] = enclosing(enclosures[j], stage, state[WATCHED_VARIABLES[j]][lane]);
#endif
            __syncthreads();

            // In the second, each group writes where its variables are for the next stage.
#if HAS_GUARDS
            if (moves && stage == 0)
                for (int j = 0; j < MOST_OWNED; j++)
                    if (j < OWNED_COUNT[row]) {
                        y_before[j] = y[j];
                        lost_before[j] = lost[j];
                    }
            if (moves && stage == 4 && !accepts_step(&clock, step, timing, enclosures))
                for (int j = 0; j < MOST_OWNED; j++)
                    if (j < OWNED_COUNT[row]) {
                        state[OWNED[row][j]][lane] = y[j] = y_before[j];
                        lost[j] = lost_before[j];
                    }
#endif
            if (computes && moves && stage < 4)
                for (int j = 0; j < MOST_OWNED; j++)
                    if (j < OWNED_COUNT[row])
                        state[OWNED[row][j]][lane] = advance(stage, step.length, k[j], &sum[j], &y[j], &lost[j]);
            if constexpr (SPLITS != 0)
                is_any_behind = __syncthreads_or(
                    moves && (stage < ITERATIONS_PER_STEP - 1 || clock.steps_done < (point + 1) * steps));
            else
                __syncthreads();
        }
        if (sums) {
            int live = min(WIDTH, n - (int)blockIdx.x * WIDTH);
            summarise(reports, outputs, live, sums + (blockIdx.x * points + point) * 2 * OUTPUTS);
        }
    }
    if (row == 0 && input_status(&clock)) atomicOr(&status[i], input_status(&clock));
}
