"""Prints a model's names and expressions as CUDA, and the declarations that hold them.

An expression is printed with the fewest brackets that C's precedence allows, so that the source reads as the
model does: `slope[1] = k1 * A - loss;`. A model's conditions are numbers, 0 or 1, and C's are of type bool.
So a condition that is used as a number gets a cast, and a number that is used as a condition gets `!= 0`.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from textwrap import fill
from typing import Any

import numpy as np

from ...frontend import library
from ...frontend.text.vocabulary import KEYWORDS, OPERATOR_WORDS
from ..expressions import COMPARISONS, FUNCTIONS, Apply, Expression, Time, applies, value_of, whole_power

# The levels of precedence, from the loosest. Those from OR to COMPARISON give a bool.
CHOICE, OR, AND, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(8)
LONGEST_NAME, LONGEST_LINE = 48, 110

# Functions that only the models which use them get.
HELPERS = {
    "whole_power": """template <int N, typename T> __device__ T whole_power(T x) {
    if constexpr (N == 1) return x;
    else return whole_power<N / 2>(x) * whole_power<N - N / 2>(x);
}""",
    "power": """// It is pow, to within rounding, in a form that a CPU can run on all its lanes at once.
__device__ double power(double x, double y) {
    double size = y == 0 ? 1 : exp(y * log(fabs(x)));
    return x >= 0 ? size : y != trunc(y) ? double(NAN) : y / 2 == trunc(y / 2) ? size : -size;
}""",
    "phase_of": """// An angle less its whole turns fits in a float, whose sine is quicker than a double's.
__device__ float phase_of(double angle) {
    return angle - 6.283185307179586 * rint(angle * 0.15915494309189535);
}""",
    "uniform": "__device__ real uniform(real low, real high, real u) { return low + (high - low) * u; }",
    "loguniform": "__device__ real loguniform(real low, real high, real u) "
    "{ return low * exp(log(high / low) * u); }",
    "normal": "__device__ real normal(real mean, real deviation, real z) { return mean + deviation * z; }",
    "lognormal": "__device__ real lognormal(real mu, real sigma, real z) { return exp(mu + sigma * z); }",
}
# The names that C++ and CUDA have a use for, and those that the generated functions have.
RESERVED = {
    *KEYWORDS, *OPERATOR_WORDS, *FUNCTIONS, *HELPERS,
    "this", "export", "thread_local", "concept", "requires", "consteval", "constinit", "char8_t",
    "threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "linux", "unix",
    "real", "t", "kept", "state", "slope", "reach", "along", "stride", "outputs", "WIDTH",
    "initial", "variates", "seed", "trajectory", "drawn", "timing", "set_timing",
    "input", "inputs_at", "line", "INPUTS", "HAS_GUARDS",
}  # fmt: skip
MAY_BE_NVIDIAS = re.compile(r"(CUDA|CU_|NV_|GPU2CPU_|cuda[A-Z]|co_)\w*")  # Its headers have more macros.
SINGLE = np.finfo(np.float32)
NOT_FINITE = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A different C identifier for each of a model's names, which is as like it as can be.

    `A(0)` becomes `A_0`, and a Greek letter is spelled out. A reserved word gets an underscore at its end.
    """
    found, taken = dict[str, str](), set[str]()
    for name in names:
        letters = "".join(map(_in_ascii, name[:LONGEST_NAME]))
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", letters))
        word = stem = stem if stem[:1].isalpha() else f"x{stem}"
        number = 1
        while word in taken:
            number += 1
            word = f"{stem}_{number}"
        taken.add(word)
        is_ours = word in RESERVED or word in library.macros() or library.is_type(word)
        found[name] = f"{word}_" if is_ours or MAY_BE_NVIDIAS.fullmatch(word) else word
    return found


def _in_ascii(letter: str) -> str:
    return letter if letter.isascii() else unicodedata.name(letter, "x").split()[-1].lower()


class ExpressionPrinter:
    """Prints expressions whose values have the C type `type`. It notes which of `HELPERS` it has used."""

    def __init__(
        self, names: Mapping[str, str], fixed: Mapping[str, float], type: str, is_single: bool = False
    ) -> None:
        self.names, self.type, self.helpers = names, type, set[str]()
        self._fixed, self._is_single = fixed, is_single

    def number(self, expression: Expression, loosest: int = CHOICE) -> str:
        """The expression as a number. It gets brackets if its precedence is below `loosest`."""
        text, precedence = self._printed(expression)
        if OR <= precedence <= COMPARISON:
            return f"{self.type}({text})"
        return text if precedence >= loosest else f"({text})"

    def draw(self, draw: Apply, variate: str) -> str:
        """A draw from a distribution, made of a standard uniform or normal `variate`."""
        self.helpers.add(draw.operation)
        return f"{draw.operation}({', '.join(map(self.number, draw.arguments))}, {variate})"

    def _condition(self, expression: Expression, loosest: int) -> str:
        text, precedence = self._printed(expression)
        if not OR <= precedence <= COMPARISON:
            return f"{self.number(expression, SUM)} != 0"
        return text if precedence >= loosest else f"({text})"

    def _printed(self, expression: Expression) -> tuple[str, int]:
        """The expression's text, and the precedence of its outermost operator."""
        match expression:
            case str():
                return self.names[expression], ATOM
            case Time():
                return "t", ATOM
            case Apply():
                return self._applied(expression)
        return self._literal(expression)

    def _literal(self, value: float) -> tuple[str, int]:
        if not math.isfinite(value):
            return f"{self.type}({NOT_FINITE[str(value)]})", ATOM
        if self._is_single and value and not float(SINGLE.tiny) <= abs(value) <= float(SINGLE.max):
            raise ValueError(f"the model has the number {value:g}, so dtype must be float64")
        text = f"{value!r}f" if self._is_single else repr(value)
        return text, UNARY if text.startswith("-") else ATOM

    def _applied(self, expression: Apply) -> tuple[str, int]:
        operation = expression.operation
        first, *others = expression.arguments
        match operation:
            case "+":
                return " ".join([self.number(first, SUM), *map(self._term, others)]), SUM
            case "negative":
                return f"-{self.number(first, ATOM)}", UNARY
            case "*" | "/":
                return f"{self.number(first, PRODUCT)} {operation} {self.number(others[0], UNARY)}", PRODUCT
            case "&&" | "||":
                left, right = (self._condition(side, COMPARISON) for side in expression.arguments)
                return f"{left} {operation} {right}", AND if operation == "&&" else OR
            case "!":
                return f"!({self._condition(first, OR)})", COMPARISON
            case "?":
                condition = self._condition(first, OR)
                return f"{condition} ? {self.number(others[0], SUM)} : {self.number(others[1])}", CHOICE
            case "pow":
                return self._power(expression)
        if operation in COMPARISONS:
            return f"{self.number(first, SUM)} {operation} {self.number(others[0], SUM)}", COMPARISON
        return f"{operation}({', '.join(map(self.number, expression.arguments))})", ATOM

    def _term(self, term: Expression) -> str:
        if applies(term, "negative"):
            return f"- {self.number(term.arguments[0], PRODUCT)}"
        return f"+ {self.number(term, PRODUCT)}"

    def _power(self, power: Apply) -> tuple[str, int]:
        """A `pow`, in the quickest form that its arguments allow (strength reduction)."""
        base, exponent = map(self.number, power.arguments)
        if whole := whole_power(power, self._fixed):
            self.helpers.add("whole_power")
            text = f"whole_power<{abs(whole)}>({base})"
            return (text, ATOM) if whole > 0 else (f"1 / {text}", PRODUCT)
        if value_of(power.arguments[1], self._fixed) == 0.5:
            return f"sqrt({base})", ATOM
        if self._is_single or value_of(power.arguments[0], self._fixed) is not None:
            return f"pow({base}, {exponent})", ATOM
        self.helpers.add("power")
        return f"power({base}, {exponent})", ATOM


class QuickWavePrinter(ExpressionPrinter):
    """Prints an input in double precision, but takes its sines and cosines as floats, which is quicker."""

    def _applied(self, expression: Apply) -> tuple[str, int]:
        if expression.operation not in ("sin", "cos"):
            return super()._applied(expression)
        self.helpers.add("phase_of")
        return f"double({expression.operation}(phase_of({self.number(expression.arguments[0])})))", ATOM


def device_function(head: str, statements: Iterable[str]) -> str:
    return "\n".join([f"__device__ {head} {{", *(_wrapped(line, "    ") for line in statements), "}"])


def constants(**values: int) -> str:
    return f"constexpr int {', '.join(f'{name} = {value}' for name, value in values.items())};"


def constant_array(declarator: str, elements: Iterable[object], type: str = "int") -> str:
    return _wrapped(f"__constant__ {type} {declarator} = {braced(elements)};")


def braced(elements: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, elements))}}}"


def _wrapped(line: str, indent: str = "") -> str:
    """Breaks a long line at its spaces, and only there."""
    whole_words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return fill(line, LONGEST_LINE, initial_indent=indent, subsequent_indent=indent + "    ", **whole_words)
