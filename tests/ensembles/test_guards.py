"""Switches and pulses that have a variable in them, against closed forms."""

from math import acos, atan, exp, log, pi, sqrt

import numpy as np
import pytest

from gpu2cpu_magic import ode
from gpu2cpu_magic.ensembles.codegen.inputs import inputs_of
from gpu2cpu_magic.ensembles.running import bumps

SCHEMES = "thread", "phased"

# None of these is a clock. `one` stays about 1, `late` is t - 1 from t = 1 on, and `rising` is exp(t/10).
MOVERS = """
    one(0) = 1; done/dt = -1e-12*one
    late(0) = 0; dlate/dt = t > 1 ? 1 : 0
    rising(0) = 1; drising/dt = 0.1*rising
    height(0) = 0; dheight/dt = (7.3 - t)*one
"""
# Each term with its integral from 0 to 10. They act at different times, so no one's cuts can serve another.
PULSES = {
    "6e6*fmax(0, one*(t - 3.31)*(3.32 - t))": 1,
    "fmax(0, one*(1 - fabs(t - 0.31)/0.001))/0.001": 1,
    "late > 1.31 && late < 1.32 ? 100 : 0": 1,
    "t > 4.3*one && t < 4.3*one + 1e-4 ? 1e4 : 0": 1,
    "abs(t - 5.3*one) < 0.005": 0.01,
    "pow(t - 6.3, 2) < 1e-4*one": 0.02,
    "height > 26.6449": 2 * sqrt(2e-4),
    "rising > 2.3 && rising < 2.301": 10 * log(2.301 / 2.3),
    "exp(-pow((t - 9.3*one)/0.001, 2))": 0.001 * sqrt(pi),
    "exp(-pow((late - 0.3)/0.001, 2))": 0.001 * sqrt(pi),
}
RARER = {
    "one*sin(t) > 0.9999": 4 * acos(0.9999),
    "fmod(t, 3*one) > 0.3 && fmod(t, 3*one) < 0.31": 0.04,
    "fmod(t, 0.023*one) < 0.001": 0.435,
    "late/0.001*exp(-late/0.001)": 0.001,
    "floor(100*late) == 331": 0.01,
    "1/(1 + pow((late - 4.3)/0.001, 2))": 0.001 * (atan(4700) + atan(4300)),
    "tanh((late - 5.3)/0.001) - tanh((late - 5.31)/0.001)": 0.02,
    "1/(1 + exp((6.3 - late)/0.001))/(1 + exp((late - 6.35)/0.001))": 0.05,
    "pow(cosh((late - 7.3)/0.001), -2)": 0.002,
    "1 - pow(tanh((late - 3.3)/0.001), 2)": 0.002,
    "t > 8.3*one ? exp((8.3*one - t)/0.001) : 0": 0.001,
    "late > 2.1 && late < 2.2 ? pow((late - 2.1)*(2.2 - late), 2)*3e6 : 0": 1,
    "t > 0.9*late + 1.4 && t < 0.9*late + 1.401": 0.01,
}


def assert_integrals(cases, others="", **settings):
    lines = [f"X{number}(0) = 0; dX{number}/dt = {case}" for number, case in enumerate(cases)]
    run = ode("\n".join([MOVERS, others, *lines])).simulate(1, 10, 1, scheme="thread", **settings)
    found = {case: run.mean[f"X{number}"][-1] for number, case in enumerate(cases)}
    assert found == pytest.approx(cases, rel=3e-4)


def test_no_pulse_with_a_variable_in_it_is_passed_over():
    assert_integrals(PULSES)


@pytest.mark.thorough
@pytest.mark.parametrize(("case", "integral"), (PULSES | RARER).items())
def test_each_guard_on_its_own(case, integral):
    assert_integrals({case: integral})


# No rule knows these by their form.
BUMPS = {
    "exp(-late/0.002) - exp(-late/0.001)": 0.001,
    "0.001/(late*late - 6.6*late + 10.890001)": atan(5700) + atan(3300),
    "exp(-exp((4.3 - late)/0.01)) - exp(-exp((4.35 - late)/0.01))": 0.05,
    "log(1 + 1e-6/pow(late - 6.3, 2))": 0.002 * pi,
}


def test_a_bump_of_no_known_form_is_found_by_trial():
    assert_integrals(BUMPS, points=2)


@pytest.mark.thorough
@pytest.mark.parametrize(("case", "integral"), BUMPS.items())
def test_each_bump_on_its_own(case, integral):
    assert_integrals({case: integral})


@pytest.mark.thorough
def test_a_bump_that_is_found_by_trial_is_found_in_each_trajectory_by_both_schemes():
    model = ode("""
        rate ~ uniform(1, 2); n ~ uniform(200, 300)
        X(0) = 1; dX/dt = rate*X/10
        low = pow(X/1.5, n); high = pow(X/1.501, n)
        Y(0) = 0; dY/dt = 1/(1 + high) - 1/(1 + low)
    """)
    thread, phased = (model.simulate(70, 10, 2, scheme=scheme, samples=70) for scheme in SCHEMES)
    np.testing.assert_equal(thread.samples, phased.samples)
    exact = 10 * log(1.501 / 1.5) / thread.parameters["rate"]
    np.testing.assert_allclose(thread.samples["Y"][:, -1], exact, 1e-3)


def test_smooth_rates_that_the_steps_can_follow_keep_whole_steps(monkeypatch):
    monkeypatch.setattr(bumps, "_guarding_suspects", lambda *_: pytest.fail("a second kernel was compiled"))
    model = ode("X(0) = 0; dX/dt = exp(-X)")
    assert model.simulate(1, 10, 0.01, scheme="thread").mean["X"][-1] == pytest.approx(log(11))


@pytest.mark.thorough
@pytest.mark.parametrize("target", ["opencl", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_device_finds_every_pulse(target):
    assert_integrals(PULSES, target=target)


@pytest.mark.thorough
def test_what_cannot_be_decided_hides_no_other_pulse():
    others = """
        held(0) = 10; dheld/dt = held > 10.001 ? -0.01 : 0.01
        twins(0) = 0; dtwins/dt = fmax(rising, 1*rising) + fmin(exp(-t), exp(-1*t))
    """
    assert_integrals(PULSES | {"sin(t/5) > 0.999999": 10 * acos(0.999999)}, others)


def test_controllers_track_a_ramp():
    model = ode("""
        push = 5*(0.5*t - saturating)
        saturating(0) = 0; dsaturating/dt = push > 1 ? 1 : push < -1 ? -1 : push
        error = 0.5*t - banded
        banded(0) = 0; dbanded/dt = fabs(error) > 0.05 ? 5*error : 0
    """)
    run = model.simulate(1, 10, 0.01, points=11, scheme="thread")
    assert run.mean["saturating"][1] == pytest.approx(0.4 + 0.1 * exp(-5), 1e-7)
    assert run.mean["banded"][1] == pytest.approx(0.4 + 0.05 * exp(-4.5), 1e-7)
    assert [run.mean[name][-1] for name in ("saturating", "banded")] == pytest.approx([4.9, 4.9])


# `level` falls through a narrow band, at a time of each trajectory's own. `held` chatters at 0.5.
BAND = ode("""
    rate ~ uniform(0.2, 0.4)
    top ~ uniform(0.4, 0.6)
    level(0) = 1; dlevel/dt = -rate*level
    inside(0) = 0; dinside/dt = level < top && level > 0.99*top ? 100 : 0
    held(0) ~ uniform(0, 1); dheld/dt = held > 0.5 ? -0.1 : 0.1
""")
SETTINGS = {"trajectories": 70, "t_end": 6, "dt": 0.05, "points": 4}


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-6), pytest.param("float32", 1e-4, marks=pytest.mark.thorough)]
)
def test_each_trajectory_finds_its_band_and_the_schemes_agree_to_the_bit(dtype, tolerance):
    thread, phased = (BAND.simulate(**SETTINGS, scheme=scheme, samples=70, dtype=dtype) for scheme in SCHEMES)
    np.testing.assert_equal(thread.samples, phased.samples)
    exact = -100 * log(0.99) / thread.parameters["rate"]
    np.testing.assert_allclose(thread.samples["inside"][:, -1], exact, tolerance)
    np.testing.assert_allclose(thread.samples["held"][:, -1], 0.5, atol=0.005)


@pytest.mark.thorough
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("settings", [{"check": True}, {"target": "opencl"}])
def test_tables_are_the_same_under_the_checker_and_on_a_device(scheme, settings):
    bins = {"level": [0, 0.5, 1], "inside": [0, 1, 9], "held": 1}
    there, here = (BAND.transitions(**SETTINGS, bins=bins, scheme=scheme, **how) for how in (settings, {}))
    np.testing.assert_equal(there.counts, here.counts)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("language", ["numba", "openmp"])
def test_a_kernel_with_guards_can_be_translated(scheme, language):
    assert "GUARD_NUMBERS" in BAND.source(scheme, language)


def has_guards(slope):
    text = f"k ~ uniform(1, 2); X(0) = 1; Y(0) = 1; Z(0) = 1; dY/dt = -Y; dZ/dt = 0; dX/dt = {slope}"
    return bool(inputs_of(ode(text)._system, True).guards)


@pytest.mark.parametrize(
    "slope",
    [
        "k*X*Y - X/(k + X + sin(t))",
        "k*Y - X + Y*Y/(k + Y*Y) + 1/(1 + pow(X, 2))",
        "pow(X, k)/(1 + pow(X, k)) - X*X/(k + X*X)",
        "1/(1 + exp(-(X + 35)/10)) - X*exp(Z - Y)",
        "tanh(X - 1) + tanh(Y - 1) + sin(X - Y)",
        "(X - Y)/pow((X - Y)*(X - Y) + pow(Y - 1, 2), 1.5)",
        "t > 5 && k > 1.5 ? X : Y",
    ],
)
def test_ordinary_rates_have_no_guard(slope):
    assert not has_guards(slope)


@pytest.mark.parametrize(
    "slope",
    [
        "1/(1 + X*X) - Y",
        "X > 0.5",
        "max(X, k)",
        "exp(-X*X)",
        "pow(sin(X), 1000)",
        "exp(X)/pow(1 + exp(X), 2)",
        "tanh(t - X)",
    ],
)
def test_what_may_switch_or_pulse_has_one(slope):
    assert has_guards(slope)
