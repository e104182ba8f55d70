"""Inputs that switch or bend between two steps, against closed forms and SciPy."""

from itertools import pairwise
from math import acos, atan, erf, exp, factorial, gamma, log, pi, sqrt

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from gpu2cpu_magic import KernelError, ode
from gpu2cpu_magic.ensembles.running.request import Timeline
from gpu2cpu_magic.ensembles.running.smoothness import needs_splitting
from gpu2cpu_magic.frontend import load
from gpu2cpu_magic.runtime.devices import nvrtc

SCHEMES = "thread", "phased"

# Each input with its integral from 0 to 100. They act at different times, so no one's cuts can serve another.
SWITCHES = {
    "t >= 30.6 && t <= 30.7 ? 100 : 0": 10,
    "t >= 32 && t < 33": 1,
    "!(t < 34 || t > 34.25)": 0.25,
    "t < 0.001 ? 1000 : 0": 1,
    "t > 99.999 ? 1000 : 0": 1,
    "(t > 35.1)*(t < 35.2) + 2*(t > 35.3)*(t < 35.4) + 4*(t > 35.8)*(t < 35.85)": 0.5,
    "t > 36.3 && t < 36.3 + 1e-7 ? 1e7 : 0": 1,
    "fmod(t, 24) > 0.3 && fmod(t, 24) < 0.31": 0.05,
    "t/20 - floor(t/20) > 0.999": 0.1,
    "floor(10*t) == 373": 0.1,
    "ceil(t - 38.4) - ceil(t - 38.3)": -10,
    "t > 0 ? 0 : 1000": 0,
    "(t - 29)/3 > 0.1 && 58.7 - 2*t >= 0 ? t : 0": 0.05 * 29.325,
    "t == 39 ? 1000 : 0": 0,
    "max(0, 1 - abs(t - 40.3)/0.05)": 0.05,
    "max(0, min(t - 41, 41.5 - t))": 0.0625,
    "sin(2*pi*(t - 0.4)/25) > 0.9999": 4 * 25 * acos(0.9999) / pi,
    "pow(t - 42.3, 2) < 1e-4": 0.02,
    "t > 43.1 && t < 43.2 ? pow((t - 43.1)*(43.2 - t), 2)*3e6 : 0": 1,
    "t > 44.1 && t < 44.2 ? sqrt(t - 44.1) : 0": 2 / 3 * 0.1**1.5,
    "copysign(1, t - 45.3) - copysign(1, t - 45.4)": 0.2,
}
SMOOTH_PULSES = {
    "exp(-pow((t - 10.3)/0.01, 2))": 0.01 * sqrt(pi),
    "exp(-(t - 15.77)*(t - 15.77)/2e-10)": sqrt(2e-10 * pi),
    "1/(1 + pow((t - 20.3)/0.001, 2))": 0.001 * (atan(79.7e3) + atan(20.3e3)),
    "tanh((t - 30.3)/0.001) - tanh((t - 30.4)/0.001)": 0.2,
    "1/(1 + exp(-(t - 40.3)/0.002)) - 1/(1 + exp(-(t - 40.35)/0.002))": 0.05,
    "exp(-1000*t)": 0.001,
}
RARER = {
    "pow(sin(pi*(t - 0.3)/50), 100000)": 100 * exp(-1 / 400000) / sqrt(pi * 50000),
    "pow(2, -pow((t - 50.3)/0.01, 2))": 0.01 * sqrt(pi / log(2)),
    "exp(-pow((t - 52.3)/0.01, 8))": 0.02 * gamma(9 / 8),
    "pow(cosh((t - 54.3)/0.01), -2)": 0.02,
    "erf((t - 56.3)/0.01) - erf((t - 56.4)/0.01)": 0.2,
    "t > 58.3 ? exp(-(t - 58.3)/0.001) : 0": 0.001,
    "hypot(t - 60.3, 0.03) < 0.05": 0.08,
    "tan(pi*(t + 0.2)/100) > 1000": 100 * atan(1e-3) / pi,
    "atan2(0.01, t - 62.3) > pi/4 && atan2(0.01, t - 62.3) < 3*pi/4": 0.02,
    "log1p(abs(t - 64.3)) < 0.01": 2 * (exp(0.01) - 1),
    "acos((t - 66.3)/0.01) > 0": 0.02,
    "round(t - 68.1) == rint(t - 68.2) + 1 && trunc(t) == 68": 0.1,
    "t > 70 && t < 70.25 ? pow(-1, floor(20*t)) : 0": 0.05,
    "t > 72 && t < 72.5 ? tgamma(floor(10*(t - 72)) + 1) : 0": sum(map(factorial, range(5))) / 10,
    "t > 74 && t < 75 ? cos(8*pi*t)*cos(8*pi*t) : 0": 0.5,
    "t > 76 && t < 77 ? min(1, (t - 76)*(t - 76)*(3 - 2*(t - 76))) : 0": 0.5,
    "t > 78 && t < 79 ? exp(-pow((t - 78)/0.1, 2)) : 0": 0.05 * sqrt(pi) * erf(10),
}


def assert_integrals(cases, rtol, **settings):
    lines = [f"X{number}(0) = 0; dX{number}/dt = {case}" for number, case in enumerate(cases)]
    run = ode("\n".join(lines)).simulate(1, 100, 1, **{"scheme": "thread", **settings})
    found = {case: run.mean[f"X{number}"][-1] for number, case in enumerate(cases)}
    assert found == pytest.approx(cases, rel=rtol, abs=1e-12)


def test_no_switch_is_passed_over():
    assert_integrals(SWITCHES, 3e-4)


def test_no_narrow_smooth_pulse_is_passed_over():
    assert_integrals(SMOOTH_PULSES, 1e-4)


@pytest.mark.thorough
def test_every_function_can_make_a_pulse():
    assert_integrals(RARER, 2e-4)


@pytest.mark.thorough
@pytest.mark.parametrize(("case", "integral"), (SWITCHES | SMOOTH_PULSES | RARER).items())
def test_each_input_on_its_own(case, integral):
    assert_integrals({case: integral}, 3e-4)


@pytest.mark.thorough
@pytest.mark.parametrize("target", ["opencl", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_device_finds_every_pulse(target):
    assert_integrals(SWITCHES | SMOOTH_PULSES, 3e-4, target=target)


def test_a_dose_that_is_shorter_than_a_step_is_as_accurate_as_the_method():
    model = ode("X(0) = 0; dX/dt = -0.01*X + (t >= 30.6 && t <= 30.7 ? 100 : 0)")
    exact = 1e4 * (exp(-0.693) - exp(-0.694))
    assert model.simulate(4, 100, 1, scheme="thread").mean["X"][-1] == pytest.approx(exact, 1e-9)


def test_a_switching_time_may_have_the_name_of_a_generated_array():
    run = ode("line ~ uniform(1, 2); X(0) = 0; dX/dt = t > line").simulate(4, 3, 1, scheme="thread")
    np.testing.assert_allclose(run.samples["X"][:, -1], 3 - run.parameters["line"])


# Each trajectory has its own times. `clock` is a variable, but it only counts the time.
DOSING = ode("""
    onset ~ uniform(0, 3)
    period ~ uniform(0.3, 4)
    width = 0.01
    since = t - onset
    dose = since >= 0 && fmod(since, period) < width ? 1/width : 0
    gut(0) = 0; dgut/dt = dose - 0.2*gut
    blood(0) = 0; dblood/dt = 0.2*gut - 0.1*blood*blood
    clock(0) ~ uniform(-1, 1); dclock/dt = 2
    flash(0) = 1; dflash/dt = clock > 5 && clock < 5.02 ? 10*flash : 0
""")
SETTINGS = {"trajectories": 150, "t_end": 10, "dt": 0.5, "points": 6}


def dosed(onset, period, times):
    """SciPy's solution, which is restarted at each switch."""
    starts = np.arange(onset, times[-1], period)
    edges = np.unique(np.concatenate([times, starts, starts + 0.01]).clip(max=times[-1]))
    states = {0.0: [0.0, 0.0]}
    for start, end in pairwise(edges):
        dose = 100 * (abs((start + end) / 2 - starts - 0.005) < 0.005).any()

        def slopes(t, y, dose=dose):
            return dose - 0.2 * y[0], 0.2 * y[0] - 0.1 * y[1] ** 2

        states[end] = solve_ivp(slopes, (start, end), states[start], rtol=1e-10, atol=1e-12).y[:, -1]
    return np.array([states[time] for time in times]).T


@pytest.mark.parametrize("dtype", ["float64", pytest.param("float32", marks=pytest.mark.thorough)])
def test_sampled_times_match_scipy_and_the_schemes_agree_to_the_bit(dtype):
    thread, phased = (
        DOSING.simulate(**SETTINGS, scheme=scheme, samples=150, dtype=dtype) for scheme in SCHEMES
    )
    np.testing.assert_equal(thread.samples, phased.samples)
    for trajectory in range(8):
        onset, period = (float(thread.parameters[name][trajectory]) for name in ("onset", "period"))
        ours = [thread.samples[name][trajectory] for name in ("gut", "blood")]
        np.testing.assert_allclose(ours, dosed(onset, period, thread.times), 2e-5, 2e-5)
    np.testing.assert_allclose(thread.samples["flash"][:, -1], exp(0.1), 1e-6)
    for run in thread, phased:
        np.testing.assert_allclose(run.mean["blood"], thread.samples["blood"].mean(axis=0, dtype=float))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_tables_count_the_split_trajectories(scheme):
    paths = DOSING.simulate(**SETTINGS, scheme="thread", samples=150).samples
    network = DOSING.transitions(**SETTINGS, bins=2, scheme=scheme)
    assert network.parents["flash"] == ("flash", "clock")
    for name, edges in network.edges.items():
        np.testing.assert_allclose(network.simulated[name][:, 1], (paths[name] >= edges[1]).mean(axis=0))
        assert set(network.counts[name].reshape(5, -1).sum(axis=1)) == {150}


def test_a_switching_time_may_join_the_network():
    network = DOSING.transitions(**SETTINGS, bins={"onset": [0, 2, 3], "gut": [0, 1e-9, 99]}, scheme="thread")
    assert network.parents["gut"] == ("gut", "onset")
    assert 0 < network.simulated["gut"][1, 1] == network.simulated["onset"][0, 0] < 1


@pytest.mark.parametrize(
    ("target", "scheme"),
    [
        ("opencl", "thread"),
        pytest.param("opencl", "phased", marks=pytest.mark.thorough),
        *(pytest.param("gpu", scheme, marks=pytest.mark.gpu) for scheme in SCHEMES),
    ],
)
def test_a_device_splits_as_the_cpu_does(target, scheme):
    there, here = (DOSING.simulate(**SETTINGS, scheme=scheme, target=place) for place in (target, "cpu"))
    for name, mean in here.mean.items():
        np.testing.assert_allclose(there.mean[name], mean, 1e-9)


@pytest.mark.thorough
@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_checker_passes_a_kernel_that_splits(scheme):
    checked, plain = (DOSING.transitions(40, 3, 1, scheme=scheme, check=check) for check in (True, False))
    np.testing.assert_equal(checked.counts, plain.counts)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("model", [DOSING, ode("X(0) = 1; dX/dt = X > sin(t) ? -X : 1")])
def test_nvidias_compiler_accepts_a_kernel_that_splits(scheme, model):
    pytest.importorskip("cuda.bindings")
    name, source = f"ode_{scheme}", model.source(scheme, dtype="float32")
    assert name in nvrtc.compile_text(load(source).device_text, (name,), 75).symbols


@pytest.mark.parametrize(
    ("slope", "splits"),
    [
        ("-k*X", False),
        ("X > 0.5 ? -1 : max(X, k)", True),
        ("cos(k*t + 1) - X*t*t", False),
        ("exp(-k*t) + X/(k + t) + exp(-pow((t - 5)/2, 2))", False),
        ("k > 1.5 ? sin(t) : X", False),
        ("cos(1000*k*t)", True),
        ("X/(1 + pow((t - 5)/0.001, 2))", True),
        ("exp(-pow((t - k)/0.001, 2))", True),
        ("pow(sin(t), 100000)", True),
        ("X*(t > k)", True),
        ("floor(t) ? X : 0", True),
    ],
)
def test_only_the_models_that_need_to_split_their_steps_do(slope, splits):
    model = ode(f"k ~ uniform(1, 2); X(0) = 1; dX/dt = {slope}; only_reported = t > 5")
    assert needs_splitting(model._system, Timeline(10, 11, 100)) == splits


# In each, two sides stay equal as both change, so no range can tell which is the larger.
UNDECIDABLE = {
    "pow((t - 95 + fabs(t - 95))/2, 1.5)": 0.4 * 5**2.5,
    "fmax(exp(-0.05*t), exp(-t/20))": 20 * (1 - exp(-5)),
    "(t - fmod(t, 24))/24 < 2 && fmod(t, 24) < 0.01": 0.02,
    "t > fmin(t, 5.3) ? exp(fmin(t, 5.3) - t) : 0": 1,
    "fmin(t, 7.3) == t": 7.3,
    "sin(2*pi*(t - 0.4)/25) > 0.9999": 4 * 25 * acos(0.9999) / pi,  # The others must not hide this pulse.
}


def test_inputs_that_no_search_can_decide_are_sampled():
    assert_integrals(UNDECIDABLE, 1e-5)


@pytest.mark.thorough
@pytest.mark.parametrize(("case", "integral"), UNDECIDABLE.items())
def test_each_undecidable_input_on_its_own(case, integral):
    assert_integrals({case: integral}, 1e-5)


@pytest.mark.thorough
def test_a_thousand_pulses_in_each_step_are_all_found():
    assert_integrals({"t < 3 && fmod(t, 0.001) < 0.0001": 0.3}, 1e-6)


@pytest.mark.thorough
def test_a_burst_of_close_pulses_is_found():
    assert_integrals({"1e4*(t > 3.3 && t < 3.301 && fmod(t, 1e-5) < 1e-6)": 1}, 1e-6)


@pytest.mark.parametrize("scheme", ["thread", pytest.param("phased", marks=pytest.mark.thorough)])
def test_too_many_pulses_in_one_step_are_refused(scheme):
    """Samples miss these pulses at any step, so shorter steps would agree on a wrong value."""
    model = ode("X(0) = 0\ndX/dt = 1 + 1e6*(fmod(t, 1e-6) < 1e-12)")
    with pytest.raises(KernelError, match=r"(?s):2:1: error: an input switches or bends too often.*dt=0\.01"):
        model.simulate(1, 10, 1, scheme=scheme)


@pytest.mark.thorough
def test_too_many_pulses_in_a_rare_trajectory_are_refused():
    model = ode("u ~ uniform(0, 1); X(0) = 0; dX/dt = u > 0.9995 && fmod(t, 1e-6) < 1e-7")
    assert not model.simulate(128, 1, 1, scheme="thread").mean["X"].any()
    with pytest.raises(KernelError, match="too often"):
        model.simulate(20_000, 1, 1, scheme="thread")


@pytest.mark.thorough
def test_a_wave_that_is_sampled_badly_is_refused():
    with pytest.raises(KernelError, match="too often"):
        ode("X(0) = 0; dX/dt = 1 + 1e4*exp(-1e8*pow(sin(1e4*t), 2))").simulate(1, 2, 1, scheme="thread")


def test_an_sbml_piecewise_of_time_is_not_passed_over():
    libsbml = pytest.importorskip("libsbml")
    document = libsbml.SBMLDocument(3, 2)
    model = document.createModel()
    window = model.createFunctionDefinition()
    window.setId("window")
    window.setMath(
        libsbml.parseL3Formula("lambda(now, start, piecewise(100, start < now < start + 0.01, 0))")
    )
    for name, rule, formula in (
        ("dose", model.createAssignmentRule(), "window(time, 3.3) + window(time - 4*floor(time/4), 0.5)"),
        ("X", model.createRateRule(), "dose"),
    ):
        parameter = model.createParameter()
        parameter.setId(name)
        parameter.setValue(0)
        parameter.setConstant(False)
        rule.setVariable(name)
        rule.setMath(libsbml.parseL3Formula(formula))
    run = ode(libsbml.writeSBMLToString(document)).simulate(1, 10, 1, scheme="thread")
    np.testing.assert_allclose(run.mean["X"], [0, 1, 1, 1, 2, 3, 3, 3, 3, 4, 4], 1e-9)
