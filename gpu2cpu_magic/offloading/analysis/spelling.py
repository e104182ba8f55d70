"""Writes polynomials and formulas as C, for the verdicts and for the host code of the CUDA file."""

from collections.abc import Callable

from .formulas import ALWAYS, NEVER
from .polynomials import AllOf, Formula, Monomial, NotNegative, Polynomial, Symbol

ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}
OPERATORS = ARITHMETIC | {"shr": ">>", "shl": "<<", "and": "&", "or": "|", "xor": "^"}


class FormulaSpeller:
    """Writes expressions as C. `leaf` gives the text of a symbol, or None to have it written out."""

    def __init__(self, leaf: Callable[[Symbol], str | None] = lambda symbol: symbol.name or None) -> None:
        self._leaf = leaf

    def number(self, value: Polynomial) -> str:
        """The polynomial, with its positive terms first, and from the highest degree."""
        text = ""
        for monomial, factor in sorted(value.terms.items(), key=lambda term: (term[1] < 0, -len(term[0]))):
            coefficient = [] if abs(factor) == 1 and monomial else [str(abs(factor))]
            if text:
                text += " - " if factor < 0 else " + "
            elif factor < 0:
                text = "-"
            text += " * ".join(coefficient + self.factors(monomial))
        return text or "0"

    def factors(self, monomial: Monomial) -> list[str]:
        return list(map(self._symbol, monomial))

    def truth(self, formula: Formula, is_nested: bool = False) -> str:
        if isinstance(formula, NotNegative):
            return self._comparison(formula.value)
        if formula in (ALWAYS, NEVER):
            return "true" if formula == ALWAYS else "false"
        word = " && " if isinstance(formula, AllOf) else " || "
        text = word.join(self.truth(part, is_nested=True) for part in formula.parts)
        return f"({text})" if is_nested else text

    def _comparison(self, gap: Polynomial) -> str:
        """`gap >= 0` as a person would write it: `i < n`, and not `n - i - 1 >= 0`."""
        larger = Polynomial({term: factor for term, factor in gap.terms.items() if term and factor > 0})
        smaller = larger - gap
        if not larger.terms:
            return f"{self.number(smaller + gap.constant_term)} <= {gap.constant_term}"
        smaller, or_equal = (smaller - 1, "") if smaller.constant_term == 1 else (smaller, "=")
        if smaller.constant is not None:
            return f"{self.number(larger)} >{or_equal} {self.number(smaller)}"
        return f"{self.number(smaller)} <{or_equal} {self.number(larger)}"

    def term(self, value: Polynomial) -> str:
        """The polynomial in brackets, unless it is one word."""
        is_word = (list(value.terms.values()) == [1] and value.degree == 1) or (value.constant or -1) >= 0
        return self.number(value) if is_word else f"({self.number(value)})"

    def _symbol(self, symbol: Symbol) -> str:
        if (text := self._leaf(symbol)) is not None:
            return text
        parts = symbol.polynomials
        first = symbol.operands[0] if symbol.operands else None
        if isinstance(first, Formula):
            return f"({self.truth(first)} ? {self.number(parts[0])} : {self.number(parts[1])})"
        if symbol.code == "mod":
            return f"({self.term(parts[0])} & {self.term(parts[1] - 1)})"
        if symbol.code in OPERATORS:
            return f"({self.term(parts[0])} {OPERATORS[symbol.code]} {self.term(parts[1])})"
        return self.called(symbol, list(map(self.number, parts)))

    def called(self, symbol: Symbol, arguments: list[str]) -> str:
        """A symbol for which C has no operator, as a call."""
        return f"{symbol.type if symbol.code == 'convert' else symbol.code}({', '.join(arguments)})"
