__constant__ int factor;
__device__ int scaled(int x) { return factor * x; }
void set_factor(int value) { cudaMemcpyToSymbol(factor, &value, sizeof value); }
