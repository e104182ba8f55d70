"""Batches, other processes, and the pickles that go to them."""

import pickle
import tracemalloc
from contextlib import nullcontext

import numpy as np
from distributed import Client

import gpu2cpu_magic

SOURCE = """
__constant__ int weights[2] = {1, 2};
__device__ int total, *where = &total;
__device__ int ticket() { static int next; return ++next; }
template <int N> __global__ void add(int *out) { *out = 100 * ticket() + (*where += N * weights[1]); }
__global__ void once(int *out) { *out = 100 * ticket() + (*where += weights[0]); }
"""


def result_of(kernel):
    kernel[1, 1](out := np.zeros(1, np.int32))
    return out[0]


def test_a_pickled_module_has_variables_of_its_own_which_all_its_kernels_share():
    module = gpu2cpu_magic.compile(SOURCE)
    module.symbols["weights"][1] = 5
    assert result_of(module.once) == 101
    copy, once = pickle.loads(pickle.dumps((module, module.once)))
    assert [result_of(kernel) for kernel in (once, copy["add<2>"], copy.once)] == [202, 312, 413]
    again = pickle.loads(pickle.dumps(copy))
    assert [result_of(kernel) for kernel in (again["add<2>"], again["add<1>"])] == [523, 628]
    assert [owner.symbols["total"][0] for owner in (module, copy, again)] == [1, 13, 28]


def test_a_cluster_of_two_processes_gives_what_one_process_does(chain, monkeypatch):
    settings = {"trajectories": 2000, "t_end": 1, "dt": 0.05, "seed": 5, "scheme": "thread"}
    network, run = chain.transitions(**settings), chain.simulate(**settings)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        np.testing.assert_equal(
            chain.transitions(**settings, batch=100, client=client).counts, network.counts
        )
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        spread = chain.simulate(**settings, client=client)
        module = gpu2cpu_magic.compile(SOURCE)

        def users_job(out):
            module.once[1, 1](out := out.copy())
            return out[0], module.symbols["total"][0]

        assert client.submit(users_job, np.zeros(1, np.int32)).result() == (101, 1)
    np.testing.assert_equal(spread.samples, run.samples)
    np.testing.assert_allclose(spread.std["C"], run.std["C"], 1e-13)


def test_models_and_results_can_be_pickled(chain):
    run = pickle.loads(pickle.dumps(chain)).simulate(10, 1, 0.1, scheme="thread")
    np.testing.assert_equal(
        pickle.loads(pickle.dumps(run)).mean, chain.simulate(10, 1, 0.1, scheme="thread").mean
    )


def test_memory_does_not_grow_with_the_ensemble(chain):
    def peak(count):
        tracemalloc.start()
        try:
            chain.simulate(count, 0.2, 0.1, scheme="thread", batch=20_000)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    chain.simulate(20_000, 0.2, 0.1, scheme="thread")  # It may compile.
    assert peak(1_000_000) < 1.5 * peak(40_000)


def test_batches_show_progress(chain, monkeypatch):
    shown = []
    monkeypatch.setattr(
        "gpu2cpu_magic.ensembles.model.progress_bar",
        lambda: nullcontext(lambda *step: shown.append(step)),
    )
    chain.transitions(1000, 1, 0.1, scheme="thread", batch=400)
    assert shown[1:] == [(done / 1000, f"{done:,} of 1,000 trajectories") for done in (400, 800, 1000)]
