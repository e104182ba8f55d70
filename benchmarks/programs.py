"""Whole programs: the time from cell to output, against nvcc's build alone, and the cost of a launch.

python -m benchmarks.programs
"""

import io
import os
import shutil
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from IPython.core.interactiveshell import InteractiveShell

ROUNDS = 5
THINKING_TIME = 2  # Seconds between cells, in which the next worker warms up.

# Each round has its own NUMBER, so that no kernel comes from the cache.
SMALL = r"""
#include <stdio.h>

__global__ void saxpy(int n, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += NUMBER * x[i];
}

int main() {
    const int n = 1000;
    float host[n], *x, *y;
    for (int i = 0; i < n; i++) host[i] = i;
    cudaMalloc(&x, sizeof host);
    cudaMalloc(&y, sizeof host);
    cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemcpy(y, host, sizeof host, cudaMemcpyHostToDevice);
    saxpy<<<4, 256>>>(n, x, y);
    cudaMemcpy(host, y, sizeof host, cudaMemcpyDeviceToHost);
    printf("%g\n", host[n - 1]);
}
"""

LAUNCHES = r"""
__global__ void step(int n, float *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += 1;
}

int main() {
    float *x, milliseconds;
    cudaEvent_t start, stop;
    cudaMalloc(&x, 1024), cudaEventCreate(&start), cudaEventCreate(&stop);
    cudaEventRecord(start);
    for (int i = 0; i < 1000000; i++) step<<<4, 64>>>(256, x);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&milliseconds, start, stop);
    printf("%f", milliseconds / 1000);
}
"""

# The same launches on managed memory, which is watched for a missing wait. The clock is the host's, as events
# leave out the cost of watching. BETWEEN follows each launch.
MANAGED_LAUNCHES = r"""
#include <chrono>

__global__ void step(int n, float *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += 1;
}

int main() {
    float *x;
    cudaMallocManaged(&x, 2048);
    step<<<4, 64>>>(256, x);
    cudaDeviceSynchronize();
    auto started = std::chrono::steady_clock::now();
    for (int i = 0; i < 1000000; i++) {
        step<<<4, 64>>>(256, x);
        BETWEEN
    }
    cudaDeviceSynchronize();
    printf("%f", std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
}
"""
BETWEEN_LAUNCHES = {
    "with no wait": "",
    "with a wait after each": "cudaDeviceSynchronize();",
    "with a wait, and then the host's use of the result": "cudaDeviceSynchronize(); x[0] += x[1];",
    "with no wait, and the host's use of other bytes of the page": "x[256] += 1;",
}


def run_cell(shell: InteractiveShell, flags: str, cell: str) -> tuple[float, str]:
    time.sleep(THINKING_TIME)
    with redirect_stdout(io.StringIO()) as output:
        started = time.perf_counter()
        shell.run_cell_magic("cuda2cpu", f"--quiet {flags}", cell)
        return time.perf_counter() - started, output.getvalue()


def nvcc_seconds(folder: Path, source: str, flag: str) -> float:
    time.sleep(THINKING_TIME)
    (folder / "small.cu").write_text(source)
    started = time.perf_counter()
    subprocess.run(["nvcc", flag, "small.cu", "-o", "small"], cwd=folder, check=True)
    return time.perf_counter() - started


def new_shell(cache: str) -> InteractiveShell:
    os.environ["GPU2CPU_CACHE_DIR"] = cache
    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "gpu2cpu_magic")
    return shell


def seconds_with_an_empty_cache() -> float:
    with TemporaryDirectory() as folder:
        return run_cell(new_shell(folder), "-DNUMBER=1", SMALL)[0]


def first_program() -> None:
    """Each round has a new process, which has imported nothing of the compiler."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            ours.append(process.submit(seconds_with_an_empty_cache).result())
        if shutil.which("nvcc"):
            with TemporaryDirectory() as folder:
                theirs.append(nvcc_seconds(Path(folder), "__global__ void k() {}", "-c"))
    print(f"first program, with an empty cache: {median(ours):.2f} s")
    if theirs:
        ratio = median(ours) / median(theirs)
        print(f"nvcc -c on an empty kernel: {median(theirs):.2f} s; we take {ratio:.2f} times that")


def later_programs() -> None:
    with TemporaryDirectory() as folder:
        shell = new_shell(folder)
        run_cell(shell, "-DNUMBER=1", SMALL)
        ours, theirs = [], []
        for number in range(2, 2 + ROUNDS):
            seconds, output = run_cell(shell, f"-DNUMBER={number}", SMALL)
            assert float(output) == 999 * (1 + number)
            ours.append(seconds)
            if shutil.which("nvcc"):
                theirs.append(nvcc_seconds(Path(folder), SMALL, f"-DNUMBER={number}"))
        print(f"from cell to output: {median(ours):.2f} s")
        if theirs:
            ratio = median(ours) / median(theirs)
            print(f"nvcc's build alone: {median(theirs):.2f} s; we take {ratio:.2f} of that")
        print(f"a launch of 256 threads from host code: {float(run_cell(shell, '', LAUNCHES)[1]):.2f} µs")
        for description, between in BETWEEN_LAUNCHES.items():
            cell = MANAGED_LAUNCHES.replace("BETWEEN", between)
            microseconds = median(float(run_cell(shell, "", cell)[1]) for _ in range(ROUNDS))
            print(f"on managed memory, {description}: {microseconds:.3f} µs")


if __name__ == "__main__":
    first_program()
    later_programs()
