"""How speed grows with the cores, and compile time with the length of a kernel.

python -m benchmarks.scaling
"""

import os
import tempfile
import time
from functools import partial
from itertools import pairwise

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.runtime.cores import usable_cores
from gpu2cpu_magic.runtime.cpu.executor import execute

from .against_openmp import HERE, fastest
from .suites import SUITES

COMPUTE_BOUND = "option_price", "matmul_naive", "matmul_tiled", "mandelbrot", "nbody_tiled"
LENGTHS = 3, 30, 300
STATEMENTS = {
    "arithmetic": "x = x * {k}.5f + sqrtf(x + {k});",
    "loads": "x += a[(t + {k}) * n] * a[t + {k}];",
    "stores": "out[t * n + {k}] = x + a[t * {k}];",
    "branches": "if (x > a[t + {k}]) out[t] = x; else x += {k};",
    "loops": "for (int j = 0; j < n; j++) x += a[j * {k} + t];",
    "barriers": "s[t] = x; __syncthreads(); x += s[(t + {k}) % 256]; __syncthreads();",
}


def two_cores_against_one() -> None:
    suite = SUITES[0]
    module = gpu2cpu_magic.compile((HERE / suite.kernels).read_text())
    print(f"{'kernel':16}{'two cores against one':>22}")
    for case in suite.cases():
        if case.name in COMPUTE_BOUND:
            plan, bound = module[case.name][case.grid, case.block].bind(case.args)
            one, two = fastest(*(partial(execute, plan, bound, cores) for cores in (1, 2)))
            print(f"{case.name:16}{one / two:21.2f}x", flush=True)


def seconds_to_compile(statement: str, count: int) -> float:
    body = "\n".join(statement.format(k=k + 1) for k in range(count))
    source = f"""__global__ void k(int n, const float *a, float *out) {{
        __shared__ float s[256];
        int t = threadIdx.x;
        float x = a[t];
        {body}
        out[t] = x;
    }}"""
    arrays = np.zeros((2, 1 << 17), np.float32)
    started = time.perf_counter()
    gpu2cpu_magic.compile(source).k[1, 256](1, *arrays)
    return time.perf_counter() - started


def growth_of_compile_time() -> None:
    seconds_to_compile(STATEMENTS["barriers"], 2)  # The first imports the compiler.
    print(
        f"\n{'statements':16}" + "".join(f"{f'{count}, s':>9}" for count in LENGTHS) + "   most for 10 times"
    )
    for name, statement in STATEMENTS.items():
        times = [seconds_to_compile(statement, count) for count in LENGTHS]
        most = max(longer / shorter for shorter, longer in pairwise(times))
        print(f"{name:16}" + "".join(f"{seconds:9.2f}" for seconds in times) + f"{most:19.1f}x", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GPU2CPU_CACHE_DIR"]:
        if usable_cores() > 1:
            two_cores_against_one()
        growth_of_compile_time()
