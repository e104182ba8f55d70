"""Interrupts, threads and forks leave the process alive. Each case has a process of its own, in case not."""

import os
import subprocess
import sys
import textwrap

import pytest

from gpu2cpu_magic.runtime.cores import quota

PRELUDE = """
import multiprocessing, os, signal, threading
import numpy as np
import gpu2cpu_magic

module = gpu2cpu_magic.compile('''
__global__ void add(int *a) { a[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
__global__ void forever(int *a) { a[0] = 1; while (true) {} }
__global__ void counts(int *a) { a[0] = 1; for (unsigned i = threadIdx.x; i >= 0; i++) a[1] += i; }
__global__ void meets(int *a) { a[0] = 1; for (;;) __syncthreads(); }
__global__ void spins(volatile int *a) { a[0] = 1; while (!a[2]) {} }
__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__global__ void recurses(int *a) { a[0] = 1; a[1] = fib(200); }
__global__ void prints(int *a) { a[0] = 1; for (int i = 0; i < 4000; i++) printf("%.0s", ""); a[2] = 1; }
__global__ void many(int *a) { a[0] = 1; }
''')

def works():
    a = np.zeros(1 << 20, np.int32)
    for _ in range(10):
        module.add[1 << 12, 256](a)
    return bool((a == 10).all())
"""


def run(script):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(script)]
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_an_interrupt_stops_any_endless_kernel():
    script = """
    def interrupt_when_started(a):
        while not a[0]:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    names = "forever counts meets spins recurses".split()
    launches = [module[name][grid, 40] for name in names for grid in (1, 9)]
    for launch in [*launches, module.prints[1, 1024], module.many[(2**31 - 1, 65535), 32]]:
        a = np.zeros(3, np.int32)
        threading.Thread(target=interrupt_when_started, args=[a]).start()
        try:
            launch(a)
        except KeyboardInterrupt:
            print("late" if a[2] else "stopped")
    print(works())
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        print("Python's")
    """
    assert run(script) == ["stopped"] * 12 + ["True", "Python's"]


def test_an_interrupt_says_which_loops_were_running():
    source = """__global__ void k(int n, int *a) {
        for (int i = 0; i < n; i++) a[1] += i;
        a[0] = 1;
        while (n) {
            for (unsigned i = n; i >= 0; i--) { a[1] += i; __syncthreads(); }
        }
    }"""
    script = f"""
    def interrupt_when_started(a):
        while not a[0]:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    for check in (False, True):
        threading.Thread(target=interrupt_when_started, args=[a := np.zeros(2, np.int32)]).start()
        try:
            gpu2cpu_magic.compile({source!r}, check=check).k[1, 1](5, a)
        except KeyboardInterrupt as interrupt:
            print(*(word for word in str(interrupt).split() if word.startswith(("`", "<source>"))))
    """
    assert run(script) == ["`k`", "<source>:4:9:", "<source>:5:13:"] * 2


def test_launches_from_several_threads_and_after_a_fork():
    script = """
    results = []
    threads = [threading.Thread(target=lambda: results.append(works())) for _ in range(4)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
    print(*results)

    def works_too(_):
        return works()

    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(*pool.map(works_too, range(2)), works())
    """
    assert run(script) == ["True"] * 7


def test_a_fork_while_another_thread_compiles():
    script = """
    import faulthandler, itertools, time
    numbers = itertools.count(os.getpid() << 10)  # Each kernel is new to the disk cache.

    def compile_and_launch():
        source = f"__global__ void k(long *a) {{ *a = {(number := next(numbers))}; }}"
        gpu2cpu_magic.compile(source).k[1, 1](a := np.zeros(1, np.int64))
        return a[0] == number

    def keep_compiling():
        while not done.is_set():
            compile_and_launch()

    done = threading.Event()
    threading.Thread(target=keep_compiling).start()
    for pause in range(6):
        time.sleep(pause / 200)
        if not (child := os.fork()):
            faulthandler.dump_traceback_later(30, exit=True)
            os._exit(0 if compile_and_launch() else 1)
        print(os.waitpid(child, 0)[1])
    done.set()
    """
    assert run(script) == ["0"] * 6


def test_a_launch_on_all_cores_needs_no_numba():
    assert run('import sys; print(works(), "numba" in sys.modules)') == ["True", "False"]


def test_a_forked_child_has_threads_of_its_own_for_a_cooperative_launch():
    source = """#include <cooperative_groups.h>
    __global__ void k(int *a) {
        a[blockIdx.x] = blockIdx.x;
        cooperative_groups::this_grid().sync();
        a[4 + blockIdx.x] = a[3 - blockIdx.x];
    }"""
    script = f"""
    kernel = gpu2cpu_magic.compile({source!r}).k

    def reverses():
        kernel[4, 1](a := np.zeros(8, np.int32))
        return a[4:].tolist() == [3, 2, 1, 0]

    print(works(), reverses(), flush=True)
    if not (child := os.fork()):
        os._exit(0 if reverses() else 1)
    print(os.waitpid(child, 0)[1], works(), reverses())
    """
    assert run(script) == ["True", "True", "0", "True", "True"]


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 1.5),
        ({"cpu.max": "max 100000\n"}, float("inf")),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, float("inf")),
        ({}, float("inf")),
    ],
)
def test_the_containers_quota_is_read(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert quota(tmp_path) == cores
