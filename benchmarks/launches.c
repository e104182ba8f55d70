// The OpenMP twin of `iterate` in launches.py.
enum { THREADS = 64 };

void iterate(int cores, int blocks, int steps, float *x) {
#pragma omp parallel for num_threads(cores)
    for (int block = 0; block < blocks; block++) {
        float values[THREADS];
        for (int t = 0; t < THREADS; t++) values[t] = x[block * THREADS + t];
        for (int step = 0; step < steps; step++)
            for (int t = 0; t < THREADS; t++) values[t] = values[t] * 0.5f + 1;
        for (int t = 0; t < THREADS; t++) x[block * THREADS + t] = values[t];
    }
}
