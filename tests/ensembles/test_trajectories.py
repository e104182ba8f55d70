"""The generated kernels against SciPy, against each other, and on every target."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

from benchmarks.pathways import binding, cascade
from gpu2cpu_magic import ode
from gpu2cpu_magic.frontend import load
from gpu2cpu_magic.runtime.devices import nvrtc

SCHEMES = "thread", "phased"


def solved(slopes, start, times):
    return solve_ivp(slopes, (0, times[-1]), start, "DOP853", times, rtol=1e-11, atol=1e-13).y


def assert_alike(first, second, rtol):
    """Paths to the bit, if `rtol` is tiny. Sums are taken over blocks of different sizes."""
    for name in first.mean:
        np.testing.assert_allclose(first.samples[name], second.samples[name], rtol * (rtol > 1e-12), rtol**2)
        np.testing.assert_allclose(first.mean[name], second.mean[name], rtol, rtol)
        np.testing.assert_allclose(first.std[name], second.std[name], rtol, rtol)


def test_three_equations_and_a_formula_match_scipy(chain):
    run = chain.simulate(5, 10, 0.01, scheme="thread")
    np.testing.assert_allclose(run.times, np.arange(101) / 10)
    for at, k2 in enumerate(run.parameters["k2"]):

        def slopes(t, y, k2=k2):
            return -0.5 * y[0], 0.5 * y[0] - k2 * y[1], k2 * y[1] * np.cos(t) - y[2] * y[1] / (1 + y[2])

        ours = np.array([run.samples[name][at] for name in "ABC"])
        np.testing.assert_allclose(ours, solved(slopes, ours[:, 0], run.times), atol=1e-9)
        np.testing.assert_allclose(run.samples["loss"][at], k2 * ours[1])


@pytest.mark.parametrize(("pathway", "scheme"), [(binding(30), "thread"), (cascade(100), "phased")])
def test_larger_models_match_scipy(pathway, scheme):
    model, function = ode(pathway.text()), pathway.function(float)
    run = model.simulate(3, 1, 0.005, scheme=scheme, points=11)
    for at in range(3):

        def slopes(t, y, at=at):
            function(
                y.tolist(), [run.parameters[name][at] for name in pathway.sampled], out := [0.0] * len(y)
            )
            return out

        ours = np.array([run.samples[name][at] for name in pathway.slopes])
        np.testing.assert_allclose(ours, solved(slopes, ours[:, 0], run.times), atol=1e-8)
    for name, samples in run.samples.items():
        np.testing.assert_allclose(run.mean[name], samples.mean(axis=0), atol=1e-13)
    network = model.transitions(3, 1, 0.005, 2, scheme=scheme)
    for name, edges in network.edges.items():
        np.testing.assert_allclose(
            network.simulated[name][:, 1], (run.samples[name] >= edges[1]).mean(axis=0)
        )


def test_the_error_falls_with_the_fourth_power_of_the_step(chain):
    ends = [chain.simulate(1, 4, dt, scheme="thread").mean["C"][-1] for dt in (0.2, 0.1, 0.001)]
    assert 14 < (ends[0] - ends[2]) / (ends[1] - ends[2]) < 18


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("count", [1, 65, 1000])
def test_means_and_spreads_are_those_of_the_trajectories(chain, scheme, count):
    run = chain.simulate(count, 1, 0.05, scheme=scheme, samples=count, batch=300)
    for name, samples in run.samples.items():
        assert samples.shape == (count, 21)
        np.testing.assert_allclose(run.mean[name], samples.mean(axis=0), 1e-13)
        np.testing.assert_allclose(run.std[name], samples.std(axis=0), 1e-11)


def test_a_seed_gives_one_ensemble_for_any_scheme_and_batch(chain):
    first = chain.simulate(500, 1, 0.05, seed=7, scheme="thread")
    for scheme, batch in ("phased", None), ("thread", 7), ("phased", 129), ("auto", None):
        assert_alike(first, run := chain.simulate(500, 1, 0.05, seed=7, scheme=scheme, batch=batch), 1e-13)
    assert set(run.timings) == set(SCHEMES) and run.scheme == min(run.timings, key=run.timings.get)
    for seed in 8, 7 + 2**32:
        other = chain.simulate(500, 1, 0.05, seed=seed, scheme="thread")
        assert not set(other.parameters["k2"]) & set(first.parameters["k2"])


def test_the_generator_is_philox(chain):
    """Random123's known answer for a counter and a key of zero is 6627e8d5 e169c58d ..."""
    start = chain.simulate(1, 1, 0.1, scheme="thread").samples["A"][0, 0]
    assert start == pytest.approx(0.9 + 0.2 * 0x6627E8D5E169C58D / 2**64, 1e-15)


def test_expressions_distributions_and_awkward_names():
    model = ode("""
        int ~ loguniform(0.01, 100)
        NAN ~ lognormal(1, 0.5)
        state ~ uniform(-1, 3)
        \u03b1 ~ normal(state, 2)          # A draw may depend on another.
        alpha = 1/2
        x(0) = 1; dx/dt = -pow(x, 1.5) - pow(x, 3) + pow(1 + x, -2)
        threadIdx = x > 0.8 && !(t == 0) ? -(x - alpha) : (x <= 0.7 || t < 0) + pow(2, x) / int
        half = max(x, 0.75) - -abs(-x) / (x * NAN) - (x - x(0))
    """)
    run = model.simulate(20_000, 1, 0.02, scheme="thread", samples=20_000, points=6)
    drawn, x = run.parameters, run.samples["x"]
    uniforms = [
        stats.loguniform(0.01, 100).cdf(drawn["int"]),
        stats.lognorm(0.5, scale=np.e).cdf(drawn["NAN"]),
        stats.uniform(-1, 4).cdf(drawn["state"]),
        stats.norm(drawn["state"], 2).cdf(drawn["\u03b1"]),
    ]
    assert min(stats.kstest(values, "uniform").pvalue for values in uniforms) > 0.001
    np.testing.assert_allclose(np.corrcoef(uniforms), np.eye(4), atol=0.03)
    exact = solved(lambda t, x: -(x**1.5) - x**3 + (1 + x) ** -2, [1], run.times)
    np.testing.assert_allclose(x[:1], exact, 1e-6)
    assert not run.std["x"].any()
    chosen = np.where((x > 0.8) & (run.times != 0), 0.5 - x, (x <= 0.7) + 2**x / drawn["int"][:, None])
    np.testing.assert_allclose(run.samples["threadIdx"], chosen)
    np.testing.assert_allclose(run.samples["half"], np.maximum(x, 0.75) + 1 / drawn["NAN"][:, None] - x + 1)


def test_single_precision_draws_the_same_ensemble(chain):
    single, double = (
        chain.simulate(300, 1, 0.05, scheme="thread", dtype=dtype) for dtype in (np.float32, float)
    )
    assert single.samples["A"].dtype == np.float32
    assert_alike(single, double, 1e-5)


def test_the_checker_passes_the_phased_kernel(chain):
    """Any finding would be an error, or a warning that the tests treat as one."""
    settings = {"trajectories": 130, "t_end": 0.2, "dt": 0.05, "scheme": "phased", "points": 3}
    assert_alike(chain.simulate(**settings, check=True), chain.simulate(**settings), 1e-13)
    checked, plain = (chain.transitions(**settings, check=check).counts for check in (True, False))
    np.testing.assert_equal(checked, plain)


def test_no_warp_of_the_phased_kernel_diverges_or_has_a_bank_conflict(chain):
    counts = chain.profile("phased")
    assert (
        sum(line.branches for line in counts.lines)
        > 0
        == sum(line.divergent_branches for line in counts.lines)
    )
    assert {access.ratio for access in counts.accesses if access.space == "shared"} == {1}


@pytest.mark.parametrize(
    ("target", "scheme"),
    [
        ("opencl", "thread"),
        pytest.param("opencl", "phased", marks=pytest.mark.thorough),
        *(pytest.param("gpu", scheme, marks=pytest.mark.gpu) for scheme in SCHEMES),
    ],
)
def test_a_device_gives_what_the_cpu_does(chain, target, scheme):
    settings = {"trajectories": 200, "t_end": 1, "dt": 0.05, "scheme": scheme}
    assert_alike(chain.simulate(**settings, target=target), chain.simulate(**settings), 1e-10)
    there, here = (chain.transitions(**settings, target=place).counts for place in (target, "cpu"))
    np.testing.assert_equal(there, here)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_nvidias_compiler_accepts_the_source(chain, scheme):
    pytest.importorskip("cuda.bindings")
    name = f"ode_{scheme}"
    assert name in nvrtc.compile_text(load(chain.source(scheme)).device_text, (name,), 75).symbols


def test_the_source_reads_as_the_model_does(chain):
    assert "slope[1] = k1 * A - loss;" in chain.source()
    assert "__shared__ real state[VARIABLES][WIDTH];" in chain.source("phased")
    assert "def ode_thread(" in chain.source("thread", "numba")
