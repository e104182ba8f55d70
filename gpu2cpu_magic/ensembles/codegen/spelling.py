"""A model's names and expressions, as CUDA."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np

from ...frontend import library
from ...frontend.syntax.vocabulary import KEYWORDS, OPERATOR_WORDS
from ..expressions import COMPARISONS, FUNCTIONS, Call, Expression, Time, value_of, whole_power

# How tightly each kind of expression binds.
CHOICE, EITHER, BOTH, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(8)
LONGEST_NAME = 48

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
RESERVED = frozenset((
    *KEYWORDS, *OPERATOR_WORDS, *FUNCTIONS, *HELPERS,
    *("this", "export", "thread_local", "concept", "requires", "consteval", "constinit", "char8_t"),
    *("threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "linux", "unix", "WIDTH", "reach", "along"),
    *("real", "t", "kept", "state", "slope", "stride", "outputs", "initial", "chance", "seed", "trajectory"),
    *("timing", "drawn", "input", "inputs_at", "set_timing", "INPUTS", "DRAWS", "HAS_GUARDS"),
))  # fmt: skip
MAY_BE_NVIDIAS = re.compile(r"(CUDA|CU_|NV_|GPU2CPU_|cuda[A-Z]|co_)\w*")  # Its headers have more macros.
SINGLE = np.finfo(np.float32)


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """The model's own, in ASCII. One that CUDA or our functions have a use for ends in an underscore."""
    found, taken = dict[str, str](), set[str]()
    for name in names:
        letters = (
            each if each.isascii() else unicodedata.name(each, "x").split()[-1].lower()
            for each in name[:LONGEST_NAME]
        )
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", "".join(letters)))
        word = stem = stem if stem[:1].isalpha() else f"x{stem}"
        number = 1
        while word in taken:
            number += 1
            word = f"{stem}_{number}"
        taken.add(word)
        is_ours = word in RESERVED or word in library.macros() or library.is_type(word)
        found[name] = word + "_" * bool(is_ours or MAY_BE_NVIDIAS.fullmatch(word))
    return found


class Speller:
    """Spells expressions whose values have the C type `type`. It notes which of `HELPERS` it has used."""

    def __init__(
        self, names: Mapping[str, str], fixed: Mapping[str, float], type: str, is_single: bool
    ) -> None:
        self.names, self.type, self.helpers = names, type, set[str]()
        self._fixed, self._suffix = fixed, "f" * is_single

    def number(self, expression: Expression, tightest: int = CHOICE) -> str:
        text, binding = self._spelled(expression)
        if EITHER <= binding <= COMPARISON:
            return f"{self.type}({text})"
        return text if binding >= tightest else f"({text})"

    def draw(self, draw: Call, chance: str) -> str:
        self.helpers.add(draw.operation)
        return f"{draw.operation}({', '.join(map(self.number, draw.arguments))}, {chance})"

    def _truth(self, expression: Expression, tightest: int) -> str:
        text, binding = self._spelled(expression)
        if not EITHER <= binding <= COMPARISON:
            return f"{self.number(expression, SUM)} != 0"
        return text if binding >= tightest else f"({text})"

    def _spelled(self, expression: Expression) -> tuple[str, int]:
        match expression:
            case str():
                return self.names[expression], ATOM
            case Time():
                return "t", ATOM
            case Call():
                return self._call(expression)
        if math.isfinite(expression):
            if self._suffix and expression and not float(SINGLE.tiny) <= abs(expression) <= float(SINGLE.max):
                raise ValueError(f"the model has the number {expression:g}, so dtype must be float64")
            return f"{expression!r}{self._suffix}", ATOM if math.copysign(1, expression) > 0 else UNARY
        return (
            f"{self.type}({'NAN' if math.isnan(expression) else '-' * (expression < 0) + 'INFINITY'})",
            ATOM,
        )

    def _call(self, call: Call) -> tuple[str, int]:
        operation, (first, *others) = call.operation, call.arguments
        match operation:
            case "+":
                return " ".join([self.number(first, SUM), *map(self._term, others)]), SUM
            case "negative":
                return f"-{self.number(first, ATOM)}", UNARY
            case "*" | "/":
                return f"{self.number(first, PRODUCT)} {operation} {self.number(others[0], UNARY)}", PRODUCT
            case "&&" | "||":
                left, right = (self._truth(each, COMPARISON) for each in call.arguments)
                return f"{left} {operation} {right}", BOTH if operation == "&&" else EITHER
            case "!":
                return f"!({self._truth(first, EITHER)})", COMPARISON
            case "?":
                condition, (chosen, otherwise) = self._truth(first, EITHER), others
                return f"{condition} ? {self.number(chosen, SUM)} : {self.number(otherwise)}", CHOICE
            case "pow":
                return self._power(call)
        if operation in COMPARISONS:
            return f"{self.number(first, SUM)} {operation} {self.number(others[0], SUM)}", COMPARISON
        return f"{operation}({', '.join(map(self.number, call.arguments))})", ATOM

    def _term(self, term: Expression) -> str:
        if isinstance(term, Call) and term.operation == "negative":
            return f"- {self.number(term.arguments[0], PRODUCT)}"
        return f"+ {self.number(term, PRODUCT)}"

    def _power(self, call: Call) -> tuple[str, int]:
        base, exponent = map(self.number, call.arguments)
        if whole := whole_power(call, self._fixed):
            self.helpers.add("whole_power")
            text = f"whole_power<{abs(whole)}>({base})"
            return (text, ATOM) if whole > 0 else (f"1 / {text}", PRODUCT)
        if value_of(call.arguments[1], self._fixed) == 0.5:
            return f"sqrt({base})", ATOM
        if self._suffix or value_of(call.arguments[0], self._fixed) is not None:
            return f"pow({base}, {exponent})", ATOM
        self.helpers.add("power")
        return f"power({base}, {exponent})", ATOM


class QuickWaveSpeller(Speller):
    """Spells an input in double precision, but for its sines and cosines themselves."""

    def _call(self, call: Call) -> tuple[str, int]:
        if call.operation not in ("sin", "cos"):
            return super()._call(call)
        self.helpers.add("phase_of")
        return f"double({call.operation}(phase_of({self.number(call.arguments[0])})))", ATOM
