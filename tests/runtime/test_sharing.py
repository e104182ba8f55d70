"""How a launch's blocks reach the workers. The kernels here are Python functions, which note each call."""

import ctypes
import threading
import time
from collections import defaultdict
from itertools import product

import pytest
from support import compiled

from gpu2cpu_magic.backends.cpu.layout import Code, Launch, Stop
from gpu2cpu_magic.runtime.cores import usable_cores
from gpu2cpu_magic.runtime.cpu.executor import execute
from gpu2cpu_magic.runtime.cpu.native import native

Hook = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)
RunBlocks = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3, *[ctypes.c_int32] * 4)
Job = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def calls_of_each_worker(grid, fields, on_blocks=lambda: None, cores=None):
    plan, bound = compiled("__global__ void k() {}")[grid, 1].bind(())
    calls = defaultdict(list)

    def run_blocks(launch, worker, scratch, *blocks):
        calls[worker, scratch].append(blocks)
        on_blocks()

    entries = {
        Code.START_WORKER: Hook(lambda launch, *memory: calls[memory].append("start")),
        Code.RUN_BLOCKS: RunBlocks(run_blocks),
        Code.FINISH_WORKER: Hook(lambda launch, *memory: calls[memory].append("finish")),
    }
    fields = fields | {field: ctypes.cast(entry, ctypes.c_void_p).value for field, entry in entries.items()}
    record, original = plan.compiled.record, plan.compiled.record.copy()
    record[list(fields)] = list(fields.values())
    try:
        execute(plan, bound, cores)
    finally:
        record[:] = original
    for worker in calls.values():
        assert worker[0] == "start" and worker[-1] == "finish"
        assert worker[1:-1] and not {"start", "finish"} & {*worker[1:-1]}
    return [worker[1:-1] for worker in calls.values()]


@pytest.mark.parametrize("grid", [(1, 1, 1), (5, 1, 1), (1000, 1, 1), (37, 3, 2), (16, 9, 1)])
@pytest.mark.parametrize("grain", [1, 8, 16])
@pytest.mark.parametrize(("brief", "cores"), [(0, None), (40, None), (1 << 20, None), (0, 1)])
def test_each_block_runs_once_and_in_whole_grains(grid, grain, brief, cores):
    workers = calls_of_each_worker(grid, {Code.BLOCK_GRAIN: grain, Code.BRIEF_GRAINS: brief}, cores=cores)
    ranges = [blocks for worker in workers for blocks in worker]
    ran = sorted((x, y, z) for first, end, y, z in ranges for x in range(first, end))
    assert ran == list(product(*map(range, grid)))
    assert all(first % grain == 0 and (end % grain == 0 or end == grid[0]) for first, end, _, _ in ranges)


def test_a_stopped_launch_still_finishes_its_workers():
    def stop():
        native().launch[Launch.STOP] = Stop.INTERRUPT

    workers = calls_of_each_worker(1000, {Code.BRIEF_GRAINS: 0}, stop)
    assert workers and all(len(worker) == 1 for worker in workers)


@pytest.mark.skipif(usable_cores() < 2, reason="it needs two cores")
def test_a_launch_that_should_be_short_gets_help_if_it_is_not():
    threads = set()

    def linger_while_alone():
        threads.add(threading.get_ident())
        time.sleep(0.05 if len(threads) == 1 else 0)

    assert len(calls_of_each_worker(1000, {Code.BRIEF_GRAINS: 1 << 20}, linger_while_alone)) > 1


def test_a_job_waits_for_every_helper_that_has_come():
    came, left, has_help = [], [], threading.Event()

    def work(argument, thread):
        came.append((argument, thread))
        if thread:
            has_help.set()
            time.sleep(0.02)
        has_help.wait()
        left.append((argument, thread))

    job = Job(work)
    native().share.call(ctypes.cast(job, ctypes.c_void_p).value, 7, 2)
    assert sorted(came) == sorted(left) == [(7, 0), (7, 1)]
