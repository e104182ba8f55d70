// Philox 4x32-10 is a counter-based generator (Salmon et al., SC 2011), which keeps no state. So a trajectory's
// random numbers depend only on the seed and on its own number, whichever thread, launch or computer runs it.
__device__ void two_uniforms(unsigned long long seed, unsigned trajectory, unsigned stream, real *u, real *v) {
    unsigned a = trajectory, b = stream, c = 0, d = 0, low_key = seed, high_key = seed >> 32;
    for (int round = 0; round < 10; round++) {
        unsigned long long first = 0xd2511f53ull * a, second = 0xcd9e8d57ull * c;
        a = (unsigned)(second >> 32) ^ b ^ low_key, b = second;
        c = (unsigned)(first >> 32) ^ d ^ high_key, d = first;
        low_key += 0x9e3779b9, high_key += 0xbb67ae85;
    }
    const real bit = 1 / 4294967296.0f;
    *u = (a + (b + real(0.5f)) * bit) * bit;
    *v = (c + (d + real(0.5f)) * bit) * bit;
}

// A standard uniform or normal number from each stream. The normal ones are by Box and Muller's method.
__device__ void draw(unsigned long long seed, unsigned trajectory, real *variates) {
    for (int stream = 0; stream < STREAMS; stream++) {
        real u, v;
        two_uniforms(seed, trajectory, stream, &u, &v);
        variates[stream] = HAS_NORMALS && IS_NORMAL[stream] ? sqrt(-2 * log(u)) * cos(real(6.283185307179586) * v) : u;
    }
}
