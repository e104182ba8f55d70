"""SBML against libRoadRunner, its mathematics, and what is refused."""

import math
import re
from pathlib import Path

import libsbml
import numpy as np
import pytest

from gpu2cpu_magic import CompileError, ode
from gpu2cpu_magic.ensembles.reading import sources

PATH = Path(__file__).with_name("receptor.xml")
TEXT = PATH.read_text()
MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'
DELAY = '<csymbol definitionURL="http://www.sbml.org/sbml/symbols/delay">delay</csymbol>'
COMP = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'


def with_half(mathematics, text=TEXT):
    return re.sub(r'(symbol="half">\s*)<math.*', lambda found: found[1] + mathematics, text)


def test_trajectories_match_libroadrunner():
    roadrunner = pytest.importorskip("roadrunner")
    model = ode(PATH, "make_k ~ uniform(1, 2)\nP(0) ~ uniform(0, 1)\nR(0) ~ uniform(1, 2)")
    run = model.simulate(3, 5, 0.001, scheme="thread")
    names = {"L": "[L]", "R": "[R]", "D": "[D]", "P": "[P]"} | {
        name: name for name in ("M", "cell", "stress", "pulse")
    }
    assert set(run.mean) == {*names, "amount of P"}
    for at in range(3):
        text = TEXT.replace('value="1.7"', f'value="{run.parameters["make_k"][at]}"')
        peer = roadrunner.RoadRunner(text)
        peer.integrator.relative_tolerance, peer.integrator.absolute_tolerance = 1e-11, 1e-13
        peer["[P]"], peer["[R]"] = run.samples["P"][at, 0], run.samples["R"][at, 0]
        theirs = np.array(peer.simulate(0, 5, 101, list(names.values())))
        np.testing.assert_allclose(np.array([run.samples[name][at] for name in names]).T, theirs, atol=1e-7)


def test_initial_values_are_in_the_units_of_their_names():
    fixed = ode(PATH)._system.fixed
    assert [fixed[name] for name in ("R(0)", "M(0)", "amount of P(0)", "half", "make_k")] == [
        1,
        0.5,
        0.2,
        0.2,
        1.7,
    ]


def as_level(level, version):
    document = libsbml.readSBMLFromString(TEXT)
    assert document.setLevelAndVersion(level, version, False)
    return libsbml.writeSBMLToString(document)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "\n  " + TEXT.replace("UTF-8", "ISO-8859-1"),
        TEXT.partition("\n")[2],
        TEXT.replace("\n", ""),
        TEXT.replace('level="3"', f'level="3" {COMP}'),
        TEXT.replace("<listOfFunctionDefinitions>", "<notes>\u00b5M</notes><listOfFunctionDefinitions>"),
        as_level(2, 4),
    ],
    ids=range(7),
)
def test_the_same_model_saved_another_way(text, tmp_path):
    (path := tmp_path / "a=b.xml").write_bytes(text.encode())
    assert ode(str(path)).source() == ode(text).source() == ode(PATH).source()


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1 - (2 - 3) - 4 + -5", -7),
        ("root(3, 8) + sqrt(16) + log(2, 8) + log10(100) + ln(exponentiale)", 12),
        ("sec(1) + arccot(2) + arcsech(0.5)", 1 / math.cos(1) + math.atan(0.5) + math.acosh(2)),
        ("factorial(4) + quotient(7, 2) + rem(7, 2) + ceil(0.5) + max(1, 5, 2)", 34),
        ("piecewise(1, lt(1, 3, 2), 2, xor(true, true, true) && implies(false, false), 3)", 2),
        ("plus() + times() + hill(2*k, k, 2)", 1.8),
        pytest.param(" + ".join(["k"] * 1500), 1200, id="long sum"),
    ],
)
def test_mathematics(formula, value):
    mathematics = libsbml.writeMathMLToString(libsbml.parseL3Formula(formula)).partition("\n")[2]
    assert ode(with_half(mathematics))._system.fixed["half"] == pytest.approx(value)


def doubling(depth):
    """Each function calls the one before twice."""
    body = (
        '<functionDefinition id="f{}">'
        + MATH.format("<lambda><bvar><ci>x</ci></bvar>{}</lambda>")
        + "</functionDefinition>"
    )
    calls = ["<ci>x</ci>", *(f"<apply><ci>f{at}</ci><ci>x</ci></apply>" for at in range(depth))]
    functions = "".join(
        body.format(at, f"<apply><plus/>{call}{call}</apply>") for at, call in enumerate(calls)
    )
    text = TEXT.replace("</listOfFunctionDefinitions>", f"{functions}</listOfFunctionDefinitions>")
    return with_half(MATH.format(calls[-1].replace(">x<", ">k<")), text)


EVENT = '<listOfEvents>\n<event id="wash" useValuesFromTriggerTime="true"/></listOfEvents></model>'
PORT = '<comp:listOfPorts><comp:port comp:id="p" comp:idRef="L"/></comp:listOfPorts></model>'
REFUSED = {
    "events are not supported": (TEXT.replace("</model>", EVENT), "<event "),
    "`half` has a delay": (
        with_half(MATH.format(f"<apply>{DELAY}<ci>L</ci><cn>1</cn></apply>")),
        'symbol="half"',
    ),
    "algebraic rules": (TEXT.replace("</listOfRules>", "<algebraicRule/></listOfRules>"), "<algebraicRule"),
    "fast reactions": (as_level(3, 1).replace('fast="false"', 'fast="true"'), 'id="bind"'),
    "`comp` package": (TEXT.replace('level="3"', f'level="3" {COMP}').replace("</model>", PORT), "<sbml"),
    "`kk` is not defined": (with_half(MATH.format("<ci>kk</ci>")), 'symbol="half"'),
    "`D` has no initial value": (TEXT.replace(' initialConcentration="0"', ""), 'id="D"'),
    "`P` has no": (TEXT.replace(' initialConcentration="0.1"', ""), 'id="P"'),
    "`k` has no value": (TEXT.replace(' value="0.8"', ""), '<parameter id="k"'),
    "`Z` is not a species": (TEXT.replace('species="M"', 'species="Z"'), '"Z"'),
    "not valid SBML": (TEXT.replace('value="0.8"', 'value="0,8"'), "0,8"),
    "not XML": (TEXT.replace("</listOfRules>", "</listOfRule>"), "</listOfRule>"),
    "not <sbml>": ("<html></html>", "<html>"),
    "XML entities": (TEXT.replace("<sbml", '<!DOCTYPE sbml [<!ENTITY a "b">]><sbml'), "ENTITY"),
    "inside one another": (with_half(MATH.format("<apply><abs/>" * 9999 + "</apply>" * 9999)), "<abs/>"),
    "terms in one": (with_half(MATH.format(f"<apply><plus/>{'<pi/>' * 9999}</apply>")), "<pi/>"),
    "at most 50,000 numbers": (doubling(20), 'symbol="half"'),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_refusal_shows_the_element(words):
    text, shown = REFUSED[words]
    with pytest.raises(CompileError) as caught:
        ode(text)
    (problem,) = caught.value.diagnostics
    assert words in problem.message and shown in text.split("\n")[problem.line - 1]


def test_a_change_supplies_a_missing_value():
    assert ode(TEXT.replace(' value="0.8"', ""), "k = 0.8").source() == ode(PATH).source()


def test_without_libsbml_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    with pytest.raises(CompileError, match="pip install python-libsbml"):
        ode(PATH)
