// What host code in a .cu file can use with no #include.
inline __host__ __device__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }
__global__ void number(int *out) { out[place()] = place(); }

bool near(double found, double wanted) { return fabs(found / wanted - 1) < 1e-13; }

int main() {
    int *d;
    OK(cudaMalloc(&d, 16));
    number<<<2, 2>>>(d);
    CHECK(fetch(d + 3) == 3);

    CHECK(toupper('a') == 'A' && umin(-1, 2) == 2 && llmax(-1, 1ll << 40) == 1ll << 40 && ullmin(3, 4) == 3);
    CHECK(sinpi(1e9) == 0 && cospi(0.5) == 0 && sinpif(-0.5f) == -1 && cospif(3) == -1);
    CHECK(near(sinpi(1.0 / 6), 0.5) && near(cospi(-2.0 / 3), -0.5));
    CHECK(near(erfinv(erf(-0.25)), -0.25) && near(erfinv(erf(1.0)), 1) && near(erfcinv(erfc(12.0)), 12));
    CHECK(erfinv(0.0) == 0 && erfinv(-1.0) == -INFINITY && isnan(erfinv(2.0)) && erfcinv(0.0) == INFINITY);
    CHECK(near(normcdfinv(0.975), 1.959963984540054));
}
