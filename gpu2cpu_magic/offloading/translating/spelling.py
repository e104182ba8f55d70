"""Writes polynomials and formulas as the host's C++."""

from collections.abc import Callable

from ...ir.nodes import Operand
from ...ir.types import Scalar, Type, target_of
from ..analysis.polynomials import Address, Monomial, Polynomial, Symbol
from ..analysis.spelling import FormulaSpeller

WIDE = "(long long)"


class HostSpeller(FormulaSpeller):
    """Widens products and unsigned numbers to `long long`, since a polynomial never wraps round.

    `name` gives the text of a symbol with no operands, and `declared` that of a type.
    """

    def __init__(self, name: Callable[[Symbol], str], declared: Callable[[Type], str]) -> None:
        super().__init__(self._text_of)
        self._name, self._declared = name, declared

    def _text_of(self, symbol: Symbol) -> str | None:
        if symbol.operands and not symbol.address:
            return None
        text = self._element(symbol.address, symbol.type) if symbol.address else self._name(symbol)
        return WIDE + text if isinstance(symbol.type, Scalar) and symbol.type.kind == "unsigned" else text

    def _element(self, address: Address, type: Type) -> str:
        array: Operand | None = address.root.source
        index, rest = address.offset.divided(Polynomial.of(type.size))
        start = self._name(address.root)
        if array and target_of(array.type) is type and not rest.terms:
            return start[1:] if start[0] == "&" else f"{start}[{self.number(index)}]"
        return f"*(const {self._declared(type)} *)((const char *){start} + {self.number(address.offset)})"

    def factors(self, monomial: Monomial) -> list[str]:
        texts = super().factors(monomial)
        return [WIDE + texts[0], *texts[1:]] if len(texts) > 1 and not texts[0].startswith(WIDE) else texts

    def called(self, symbol: Symbol, arguments: list[str]) -> str:
        if symbol.code == "convert":
            return f"{WIDE}({self._declared(symbol.type)})({arguments[0]})"
        if symbol.code == "not":
            return f"~({arguments[0]})"
        name = {"min": "smaller_of", "max": "larger_of"}.get(symbol.code, symbol.code)
        return f"{name}({', '.join(arguments)})"
