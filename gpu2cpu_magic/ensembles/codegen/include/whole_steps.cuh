// This model has no guard, and no input that changes quickly, so every step is a whole `dt`.
struct Clock {
    double dt;
    int steps_done;
};

// The kernels call the same three functions as in a model that splits its steps, which has a use for every argument.
__device__ Clock new_clock(double dt, int total_steps, int refinement) { return Clock{dt, 0}; }

__device__ int input_status(const Clock *clock) { return 0; }

__device__ Step next_step(Clock *clock, const double *timing) {
    double dt = clock->dt, done = clock->steps_done++;
    return Step{done * dt, (done + 0.5) * dt, (done + 1) * dt, real(dt)};
}
