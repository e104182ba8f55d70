"""A model's text, however it was typed, and the messages for what is wrong with it or with a call."""

import pytest

from gpu2cpu_magic import CompileError, ode
from gpu2cpu_magic.ensembles.running.request import Timeline

CLEAN = "k = 0.5\nA(0) ~ uniform(1, 2)\ndA/dt = -k*A + 1\n"
DECAY = "A(0) = 1\ndA/dt = -A\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ";").replace(" ", ""),
        "dA/dt = -k*A + 1\n\n\tA( 0 ) ~ uniform(1., 2e0)\n  k = 1/2",
        "# Don't /* \nk = .5f  # \u00b5M \\\nA(0) ~ uniform(1,\n 2) // C's\nd(A)/dt = -k*A /* and */\n  + 1",
    ],
)
def test_the_same_model_typed_or_saved_another_way(text, tmp_path):
    (path := tmp_path / "model.txt").write_bytes(text.encode())
    assert ode(text).source() == ode(path).source() == ode(str(path)).source() == ode(CLEAN).source()


def test_changes_replace_lines():
    changed = ode("k ~ uniform(1, 2)\nA(0) = 3\ndA/dt = -k*A + 1", "k = 0.5\nA(0) ~ uniform(1, 2)")
    assert changed.source() == ode(CLEAN).source()
    assert ode(CLEAN, "dk/dt = -k")._system.fixed == {"k(0)": 0.5}
    with pytest.raises(CompileError, match=r"(?s)<changes>:1:1: error: `A` is a variable.*A\(0\)"):
        ode(CLEAN, "A = 2")


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("k = 2*kk", 7, "`kk` is not defined"),
        ("k = a", 5, "did you mean `A`?"),
        ("k = time", 5, "did you mean `t`?"),
        ("dB/dt = A", 1, "`B` has no initial value"),
        ("B(0) = 1", 1, "has an initial value but no equation"),
        ("B = 1; dB/dt = 1", 1, "write `B(0)` here"),
        ("dA/dt = 1", 1, "already defined, on line 2"),
        ("k = k + 1", 1, "defined by itself"),
        ("k = A^2", 6, "pow(x, y)"),
        ("k = A**2", 6, "pow(x, y)"),
        ("k = 0,5", 6, "a decimal point"),
        ("k = 2A", 5, "a product needs its `*`"),
        ("k = 0 < t < 5", 5, "cannot be chained"),
        ("k = \u22121", 5, "typographic dash"),
        ("k = sine(A)", 5, "did you mean `sin`?"),
        ("k = exp(1, 2)", 5, "takes one argument"),
        ("k = 1/0", 1, "comes to inf"),
        ("k = uniform(1, 2)", 5, "with `~`"),
        ("k ~ gamma(1, 2)", 5, "expected a distribution"),
        ("k ~ uniform(2, 1)", 1, "lower limit first"),
        ("k ~ normal(0, -1)", 1, "cannot be negative"),
        ("k ~ loguniform(0, 1)", 1, "must be positive"),
        ("A -> B", 3, "cannot appear in a model"),
        pytest.param("k = " + "A*" * 200 + "A", 5, "nested at most 100 deep", id="deep"),
    ],
)
def test_a_mistake_gets_its_line(line, column, words):
    with pytest.raises(CompileError) as caught:
        ode(DECAY + line)
    assert str(caught.value).startswith(f"<model>:3:{column}: error") and words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no differential equation"),
        ("missing.xml", "cannot read `missing.xml`"),
        pytest.param("k = 1\n" * 200_000, "at most 1,000,000 characters", id="long"),
        pytest.param("".join(f"dx{at}/dt = 1\n" for at in range(1001)), "the most is 1,000", id="many"),
    ],
)
def test_a_whole_model_is_refused(text, words):
    with pytest.raises(CompileError, match=words):
        ode(text)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("trajectories", value) for value in (0, 1.5, "10", True, float("nan"), 2**33)),
        *(("dt", value) for value in (0, -1, 2, 1e-12, None, float("nan"))),
        *(("t_end", value) for value in (0, float("inf"))),
        *(("bins", value) for value in (0, 257, "5", [1], [2, 1], {"Z": 2}, {"A": None}, ["a", "b"])),
        *(("seed", -1), ("scheme", "warp"), ("target", "cuda"), ("dtype", int), ("check", "yes")),
        *(("points", 1), ("points", 10**8), ("batch", 0), ("samples", -1), ("client", "localhost")),
    ],
)
def test_a_wrong_argument_is_named(chain, name, value):
    call = chain.transitions if name == "bins" else chain.simulate
    with pytest.raises((TypeError, ValueError), match=name):
        call(**{"trajectories": 10, "t_end": 1, "dt": 0.1} | {name: value})


def test_a_number_that_single_precision_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="1e-50, so dtype must be float64"):
        ode("A(0) = 1e-50\ndA/dt = A").simulate(1, 1, 0.1, dtype="float32")


@pytest.mark.parametrize(
    ("t_end", "dt", "points", "expected"),
    [
        (10, 0.01, None, (101, 10)),
        (0.3, 0.1, None, (4, 1)),
        (0.07, 0.01, None, (8, 1)),
        (1, 1, None, (2, 1)),
        (2.5, 0.01, None, (51, 5)),
        (1, 0.3, None, (5, 1)),
        (1.01, 0.01, None, (52, 2)),
        (1, 0.1, 4, (4, 4)),
    ],
)
def test_steps_fit_the_time_points_and_are_never_longer_than_dt(t_end, dt, points, expected):
    timeline = Timeline.checked(t_end, dt, points, 100)
    assert (timeline.points, timeline.steps) == expected and timeline.dt <= dt * (1 + 1e-12)
