"""cuRAND in a million threads, against NumPy's generator: python -m benchmarks.random_numbers"""

from functools import partial
from time import process_time
from timeit import repeat

import numpy as np

import gpu2cpu_magic

from .abstraction import ratio

THREADS, DRAWS = 1 << 20, 100
SOURCE = """
template <class State> __global__ void start(int subsequences, int draws, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    State state;
    curand_init(i / subsequences, i % subsequences, 0, &state);
    float sum = 0;
    for (int draw = 0; draw < draws; draw++) sum += curand_uniform(&state);
    out[i] = sum;
}"""


def main() -> None:
    module, out = gpu2cpu_magic.compile(SOURCE), np.zeros(THREADS, np.float32)
    generator = np.random.default_rng(0)

    def numpys() -> None:
        for _ in range(DRAWS):
            generator.random(dtype=np.float32, out=out)

    for name in "XORWOW", "Philox4_32_10", "MRG32k3a":
        kernel = module[f"start<curandState{name}>"][THREADS // 256, 256]
        seconds = min(repeat(partial(kernel, THREADS, 1, out), timer=process_time, number=1, repeat=4))
        speed = ratio(numpys, partial(kernel, 1, DRAWS, out))
        print(f"{name:13} {seconds * 1000:5.1f} CPU ms to start; {speed:4.1f} times as fast as NumPy")


if __name__ == "__main__":
    main()
