"""Kernels on 16-bit floats, against the same on `float`: python -m benchmarks.narrow_floats"""

from functools import partial

import numpy as np

import gpu2cpu_magic

from .abstraction import ratio

COUNT = 1 << 18
# Each statement, for a 16-bit type and then for `float`.
WORK = {
    "a * b + c, in floats": ("c[i] = float(a[i]) * float(b[i]) + float(c[i]);",) * 2,
    "__hfma": ("c[i] = __hfma(a[i], b[i], c[i]);", "c[i] = fmaf(a[i], b[i], c[i]);"),
    "hexp": ("c[i] = hexp(a[i]);", "c[i] = expf(a[i]);"),
    "atomicAdd": ("atomicAdd(c + i, a[i]);",) * 2,
}


def launch(type: str, statement: str) -> partial[None]:
    kernel = gpu2cpu_magic.compile(f"""
        __global__ void k(const {type} *a, const {type} *b, {type} *c) {{
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            {statement}
        }}""").k
    numbers = np.random.default_rng(0).normal(size=(3, COUNT)).astype(np.float32)
    upper_bits = (numbers.view(np.uint32) >> 16).astype(np.uint16)
    arrays = {"float": numbers, "half": numbers.astype(np.float16), "nv_bfloat16": upper_bits}
    run = partial(kernel[COUNT // 256, 256], *arrays[type])
    run()
    return run


def main() -> None:
    for name, (narrow, wide) in WORK.items():
        for type in "half", "nv_bfloat16":
            times = ratio(launch(type, narrow), launch("float", wide))
            print(f"{name:20} on {type:11} takes {times:5.2f} times as long as on float")


if __name__ == "__main__":
    main()
