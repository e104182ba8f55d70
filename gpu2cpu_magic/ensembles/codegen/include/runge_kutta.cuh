// A step of the classic Runge-Kutta method has four stages: at its start, twice in its middle, and at its end.
struct Step {
    double start, middle, end;  // Even with float variables, since a float cannot tell late times apart.
    real length;
};
// A stage reads the state that lies this far along the last stage's slopes: 0, 1/2, 1/2 and 1 times the step.
__device__ real reach_of(int stage, real length) { return (stage + 1) / 2 * real(0.5) * length; }
__device__ double time_of(Step step, int stage) { return stage == 0 ? step.start : stage == 3 ? step.end : step.middle; }

// Ends a step, given the weighted sum of a variable's four slopes. A short step's change may be less than a float's
// last digit, so what is rounded away is kept in `lost` for the next step: Kahan's compensated summation.
__device__ void finish_step(real length, real slopes, real *y, real *lost) {
    if constexpr (sizeof(real) == sizeof(double)) {
        *y += length / 6 * slopes;
    } else {
        real change = length / 6 * slopes + *lost, before = *y;
        *y = before + change;
        *lost = change - (*y - before);
    }
}

// A trajectory that strays past a limit, or to NaN, may have blown up. The host looks into it.
// The host is also told if the search for an input's switches gave up and sampled it, or found too many of them.
constexpr int STRAYED = 1, SAMPLED = 2, CROWDED = 4;
__device__ bool strays(real value, real limit) { return !(fabs(value) <= limit); }

// The kernel of either scheme takes these arguments.
//   trajectories, weights          each lane's trajectory, and what its moves add to a table: 1, -1, or 0 if spare
//   points, steps, dt              there are `steps` steps of `dt` from each time point to the next
//   refinement                     how many times shorter than usual the steps are, when the host checks a result
//   limits, status                 each variable's limit, and each trajectory's STRAYED, SAMPLED and CROWDED
//   paths, sums, counts            the results, of which the kernel fills in whichever is not null
//   first_cell, first_edge, edges  where each variable's table starts in `counts`, and its inner edges in `edges`
