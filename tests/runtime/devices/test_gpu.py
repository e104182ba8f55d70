"""On a real NVIDIA GPU. test_workloads.py and test_launches.py have more that are marked so."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpu2cpu_magic

pytestmark = pytest.mark.gpu

REMOVED = re.compile(r"__(shfl(_up|_down|_xor)?|ballot|any|all)\(|cudaThreadSynchronize")
PROGRAMS = sorted((Path(__file__).parents[2] / "programs/core").glob("*.cu"))
WARP_CALLS = [
    *(
        f"__shfl{kind}_sync(mask, x, {which}, {width})"
        for kind in ("", "_up", "_down", "_xor")
        for which, width in ((0, 32), (3, 32), (5, 8), (9, 8))
    ),
    *(f"__{name}_sync(mask, x % 3 == 0)" for name in ("ballot", "any", "all", "uni")),
    "__match_any_sync(mask, x % 5)",
    "__syncthreads_count(x % 2)",
]


def python(*words):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    "path", [path for path in PROGRAMS if not REMOVED.search(path.read_text())], ids=lambda path: path.stem
)
def test_a_program_prints_what_it_does_on_the_cpu(path):
    ran = python("-m", "gpu2cpu_magic", "run", "--target", "gpu", path)
    assert (ran.returncode, ran.stdout) == (0, path.with_suffix(".out").read_text()), ran.stderr


@pytest.mark.parametrize("block", [(64,), (8, 4, 2)])
def test_warp_primitives_agree_with_the_cpu(block):
    stores = "".join(f"out[{row} * 64 + t] = {call};\n" for row, call in enumerate(WARP_CALLS))
    source = f"""__global__ void k(unsigned *out) {{
        unsigned t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        unsigned x = t * t + 1, mask = 0xffffffff;
        {stores}
        out += {len(WARP_CALLS)} * 64, mask = 0xaaaaaaaa;
        if (t % 2) out[t] = __shfl_xor_sync(mask, x, 2) + __ballot_sync(mask, x % 3);
    }}"""
    results = {target: np.zeros((len(WARP_CALLS) + 1, 64), np.uint32) for target in ("cpu", "gpu")}
    for target, out in results.items():
        gpu2cpu_magic.compile(source, target).k[1, block](out)
    np.testing.assert_array_equal(results["gpu"], results["cpu"])


def test_what_our_front_end_refuses_still_runs():
    source = """template <class T, int N> __global__ void add(T *x, T amount) {
        asm volatile("bra NEXT; NEXT:");
        x[threadIdx.x] += N * amount;
    }"""
    x = np.arange(4.0)
    gpu2cpu_magic.compile(source, "auto")["add<double, 3>"][1, 4](x, 0.5)
    assert x.tolist() == [1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_arrays_on_the_gpu_pass_as_they_are(library):
    made = pytest.importorskip(library)
    x = made.ones(4, dtype=made.float32, **{"device": "cuda"} if library == "torch" else {})
    kernel = gpu2cpu_magic.compile("__global__ void k(float *x) { x[threadIdx.x] += threadIdx.x; }", "gpu").k
    kernel[1, 3](x[1:])
    assert x.tolist() == [1, 1, 2, 3]
    with pytest.raises(ValueError, match="contiguous"):
        kernel[1, 2](x[::2])


def test_a_fault_says_what_to_do(tmp_path):
    kernel = "__global__ void k(int *x) { x[threadIdx.x] = 1; }"
    ran = python("-c", f"import gpu2cpu_magic; gpu2cpu_magic.compile({kernel!r}, 'gpu').k[1, 1](None)")
    assert "ILLEGAL_ADDRESS" in ran.stderr and "restart Python" in ran.stderr

    (tmp_path / "main.cu").write_text(kernel + "\nint main() { k<<<1, 1>>>(nullptr); }")
    ran = python("-m", "gpu2cpu_magic", "run", "--target", "gpu", tmp_path / "main.cu")
    assert ran.returncode == 1 and "a kernel failed on the GPU" in ran.stderr
