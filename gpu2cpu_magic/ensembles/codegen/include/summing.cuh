// Stores the mean of each output over the block's first `live` trajectories, and then its squared deviations.
// All the block's threads must call it. Those of one row have the outputs, and a tile transposes them.
__device__ void summarise(bool has_outputs, const real *outputs, int live, double *sums) {
    __shared__ real tile[WIDTH][TILE_OUTPUTS | 1];  // An odd length keeps the lanes in different banks.
    int lane = threadIdx.x;
    for (int first = 0; first < OUTPUTS; first += TILE_OUTPUTS) {
        int count = min(TILE_OUTPUTS, OUTPUTS - first);
        if (has_outputs)
            for (int j = 0; j < count; j++) tile[lane][j] = outputs[first + j];
        __syncthreads();
        if (has_outputs && lane < count) {
            // Measured from one of the values, a small spread is not lost to rounding.
            double origin = tile[0][lane], sum = 0, squares = 0;
            for (int j = 1; j < live; j++) {
                double deviation = tile[j][lane] - origin;
                sum += deviation;
                squares += deviation * deviation;
            }
            sums[first + lane] = origin + sum / live;
            sums[OUTPUTS + first + lane] = squares - sum * sum / live;
        }
        __syncthreads();
    }
}
