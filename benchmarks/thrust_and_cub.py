"""Thrust beside NumPy, CUB's collectives beside hand-written ones, and a Thrust build beside nvcc's.

python -m benchmarks.thrust_and_cub [algorithms] [collectives] [build]
"""

import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import gpu2cpu_magic

from .against_openmp import fastest

COUNT, ROUNDS, BLOCK = 1 << 20, 25, 256
GPU2CPU = (sys.executable, "-m", "gpu2cpu_magic")
TYPES = {"int": np.int32, "float": np.float32, "double": np.float64}

# For each type, it prints the best times of a sort, a sort by key and a scan.
ALGORITHMS = r"""
#include <chrono>
#include <vector>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

template <class T> void measure(const char *path) {
    std::vector<T> input(COUNT);
    fread(input.data(), sizeof(T), COUNT, fopen(path, "rb"));
    thrust::device_vector<T> keys;
    thrust::device_vector<int> places(COUNT);
    auto time = [&](auto work) {
        double best = 1e9;
        for (int round = 0; round < ROUNDS; round++) {
            keys = input;
            auto start = std::chrono::steady_clock::now();
            work();
            std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
            best = std::min(best, taken.count());
        }
        printf("%g ", best);
    };
    time([&] { thrust::sort(keys.begin(), keys.end()); });
    time([&] { thrust::sort_by_key(keys.begin(), keys.end(), places.begin()); });
    time([&] { thrust::inclusive_scan(keys.begin(), keys.end(), keys.begin()); });
}

int main() {
    measure<int>("int");
    measure<float>("float");
    measure<double>("double");
}
"""

COLLECTIVES = r"""
__global__ void reduce_cub(const float *x, float *out) {
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ Reduce::TempStorage storage;
    float sum = Reduce(storage).Sum(x[blockIdx.x * 256 + threadIdx.x]);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void reduce_tree(const float *x, float *out) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = x[blockIdx.x * 256 + t];
    __syncthreads();
    for (int step = 128; step > 0; step /= 2) {
        if (t < step) part[t] += part[t + step];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = part[0];
}

__global__ void reduce_shuffles(const float *x, float *out) {
    __shared__ float part[8];
    int t = threadIdx.x;
    float sum = x[blockIdx.x * 256 + t];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (t % 32 == 0) part[t / 32] = sum;
    __syncthreads();
    if (t == 0) {
        for (int warp = 1; warp < 8; warp++) sum += part[warp];
        out[blockIdx.x] = sum;
    }
}

__global__ void scan_cub(const float *x, float *out) {
    using Scan = cub::BlockScan<float, 256>;
    __shared__ Scan::TempStorage storage;
    int i = blockIdx.x * 256 + threadIdx.x;
    Scan(storage).InclusiveSum(x[i], out[i]);
}

__global__ void scan_shuffles(const float *x, float *out) {
    __shared__ float part[8];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    float sum = x[i];
    for (int step = 1; step < 32; step *= 2) {
        float below = __shfl_up_sync(~0u, sum, step);
        if (t % 32 >= step) sum += below;
    }
    if (t % 32 == 31) part[t / 32] = sum;
    __syncthreads();
    if (t == 0)
        for (int warp = 1; warp < 8; warp++) part[warp] += part[warp - 1];
    __syncthreads();
    out[i] = t < 32 ? sum : part[t / 32 - 1] + sum;
}
"""
HAND_WRITTEN = {"reduce_cub": ("reduce_tree", "reduce_shuffles"), "scan_cub": ("scan_shuffles",)}


def show(what: str, ours: float, peer: str, theirs: float) -> None:
    times = f"{what:20} {ours * 1e3:9.2f} ms   {peer:16} {theirs * 1e3:9.2f} ms"
    print(f"{times}   {theirs / ours:5.2f} times its speed")


def best_on_copies(work: Callable[[np.ndarray], object], keys: np.ndarray) -> float:
    times = []
    for _ in range(ROUNDS):
        copy = keys.copy()
        start = perf_counter()
        work(copy)
        times.append(perf_counter() - start)
    return min(times)


def written_program(folder: Path) -> Path:
    source = folder / "main.cu"
    source.write_text(f"constexpr int COUNT = {COUNT}, ROUNDS = {ROUNDS};{ALGORITHMS}")
    return source


def algorithms(folder: Path) -> None:
    """NumPy works in place too. Its `argsort` is not stable, and moves no keys or values."""
    peers: dict[str, tuple[str, Callable[[np.ndarray], object]]] = {
        "sort": ("ndarray.sort", np.ndarray.sort),
        "sort_by_key": ("np.argsort", np.argsort),
        "scan": ("np.cumsum", lambda keys: np.cumsum(keys, dtype=keys.dtype, out=keys)),
    }
    numbers = np.random.default_rng(0).uniform(-1e9, 1e9, COUNT)
    for name, type in TYPES.items():
        numbers.astype(type).tofile(folder / name)
    printed = subprocess.check_output([*GPU2CPU, "run", written_program(folder)], cwd=folder)
    ours = map(float, printed.split())
    for name, type in TYPES.items():
        for algorithm, (peer, work) in peers.items():
            show(f"{algorithm} {name}", next(ours), peer, best_on_copies(work, numbers.astype(type)))


def collectives(_: Path) -> None:
    module = gpu2cpu_magic.compile(COLLECTIVES)
    x = np.random.default_rng(0).integers(0, 100, 1 << 20).astype(np.float32)
    for name, peers in HAND_WRITTEN.items():
        outs = {kernel: np.zeros_like(x) for kernel in (name, *peers)}
        launches = [partial(module[kernel][len(x) // BLOCK, BLOCK], x, out) for kernel, out in outs.items()]
        ours, *theirs = fastest(*launches, rounds=200)
        for peer, seconds in zip(peers, theirs, strict=True):
            assert (outs[name] == outs[peer]).all()
            show(name, ours, peer, seconds)


def processor_seconds(command: Sequence[str | Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def build(folder: Path) -> None:
    """Our first build after an install also compiles the runtime, so the better of two is taken."""
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        print("there is no nvcc to compare a build with")
        return
    arguments: list[str | Path] = [written_program(folder), "-w", "-o", folder / "main"]
    ours = min(processor_seconds([*GPU2CPU, "nvcc", *arguments]) for _ in range(2))
    show("build", ours, "nvcc", processor_seconds([nvcc, *arguments]))


def main() -> None:
    for part in algorithms, collectives, build:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main()
