"""C's integer operations on polynomials.

A polynomial never wraps round, so it is right only in its low bits. That is enough for a sum, a product or a
subscript. Any other use first asks whether it is `in_range`, and makes a symbol of it if it may not be.
"""

from collections.abc import Callable
from itertools import count
from operator import add, mul, neg, sub
from typing import Any

from ...ir.arithmetic import fit
from ...ir.nodes import Operand
from ...ir.types import I64, Scalar, Type
from .formulas import ALWAYS, NEVER, at_least
from .polynomials import Expression, Formula, Home, Polynomial, Symbol, symbols_in

RING_OPERATIONS: dict[str, Callable[..., Polynomial]] = {"add": add, "sub": sub, "mul": mul, "neg": neg}
MOST_TERMS, HIGHEST_DEGREE = 40, 6


class Algebra:
    """Makes all of one function's symbols. Equal expressions get the same symbol (hash consing)."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._made: dict[Any, Symbol] = {}
        self.natural: set[Symbol] = set()  # Signed counters that are never negative.

    def now(self) -> int:
        """A number above that of every symbol so far, and below that of every later one."""
        return next(self._numbers)

    def fresh(
        self, code: str, type: Type, home: Home | None, source: Operand | None = None, name: str = ""
    ) -> Symbol:
        """A new unknown, which differs from all others."""
        number = self.now()
        return Symbol(code, type, number, name, home, source, newest=number)

    def derived(self, code: str, type: Type, *operands: Expression, name: str = "") -> Polynomial:
        """The symbol for an operation that no polynomial can express, such as `i / n`."""
        if (key := (code, type, operands)) not in self._made:
            parts = list(symbols_in(*operands))
            homes = [part.home for part in parts if part.home]
            home = max(homes, key=lambda loop: len(loop.nesting), default=None)
            newest = max((part.newest for part in parts), default=0)
            depth = 1 + max((part.depth for part in parts), default=0)
            self._made[key] = Symbol(code, type, self.now(), name, home, None, operands, newest, depth)
        return Polynomial.of(self._made[key])

    def is_in_range(self, value: Polynomial, type: Scalar) -> bool:
        """Whether the polynomial's true value is sure to fit the type.

        Signed overflow is the program's mistake, so for a signed type it is enough that each symbol fits.
        """
        kinds = [(symbol, symbol.type) for symbol in symbols_in(value) if isinstance(symbol.type, Scalar)]
        if type.is_signed:
            return all(type.lowest <= kind.lowest and kind.highest <= type.highest for _, kind in kinds)
        are_natural = all(not kind.is_signed or symbol in self.natural for symbol, kind in kinds)
        are_narrow = all(kind.size <= type.size for _, kind in kinds)
        return are_natural and are_narrow and min(value.terms.values(), default=0) >= 0

    def in_range(self, value: Polynomial, type: Scalar) -> Polynomial:
        """The value that C would have in that type: the polynomial if it fits, or else it wrapped round."""
        if value.constant is not None:
            return Polynomial.of(int(fit(type, value.constant)))
        return value if self.is_in_range(value, type) else self.derived("convert", type, value)

    def converted(self, value: Polynomial, source: Scalar, type: Scalar) -> Polynomial:
        """The value after a conversion from the type `source` to `type`."""
        if type.size > source.size:
            return self.in_range(value, source)
        return value if type.size >= 4 else self.derived("convert", type, value)

    def choice(self, test: Formula, chosen: Polynomial, otherwise: Polynomial, type: Type) -> Polynomial:
        """`test ? chosen : otherwise`, as a minimum or a maximum if it is one."""
        if chosen == otherwise or test in (ALWAYS, NEVER):
            return otherwise if test == NEVER else chosen
        assert isinstance(type, Scalar)
        chosen, otherwise = self.in_range(chosen, type), self.in_range(otherwise, type)
        for code, gap in (("max", chosen - otherwise), ("min", otherwise - chosen)):
            if test in (at_least(gap), at_least(gap, 1)):
                return self.extreme(code, chosen, otherwise, type)
        return self.derived("select", type, test, chosen, otherwise)

    def extreme(self, code: str, left: Polynomial, right: Polynomial, type: Scalar = I64) -> Polynomial:
        """The `min` or the `max` of the two, as `code` says."""
        if (gap := (left - right).constant) is not None:
            return left if (gap > 0) == (code == "max") else right
        return self.derived(code, type, left, right)

    def quotient(self, value: Polynomial, divisor: Polynomial, type: Scalar = I64) -> Polynomial:
        """C's `value / divisor`. It stays a polynomial if a constant divides every term."""
        if (number := divisor.constant) and not any(factor % number for factor in value.terms.values()):
            return value.divided(divisor)[0]
        return self.derived("div", type, value, divisor)

    def computed(self, code: str, type: Scalar, *operands: Polynomial) -> Polynomial:
        """The result of the IR's integer operation `code`."""
        a, b = operands[0], operands[-1]
        if code == "shl" and b.constant is not None and 0 <= b.constant < type.bits:
            code, b = "mul", Polynomial.of(1 << b.constant)
        if code in RING_OPERATIONS:
            result = RING_OPERATIONS[code](*(a, b)[: len(operands)])
            if _is_modest(result, type):
                return result
        a, b = self.in_range(a, type), self.in_range(b, type)
        match code:
            case "min" | "max":
                return self.extreme(code, a, b, type)
            case "abs":
                return self.extreme("max", a, -a, type)
            case "div":
                return self.quotient(a, b, type)
            case "rem":
                return self.derived(code, type, a, b, self.quotient(a, b, type))
            case "and" if b.constant and b.constant > 0 and (b.constant + 1).bit_count() == 1:  # Such as 255.
                bits = Polynomial.of(b.constant.bit_length())
                return self.derived("mod", type, a, b + 1, self.derived("shr", type, a, bits))
        return self.derived(code, type, *(a, b)[: len(operands)])


def _is_modest(value: Polynomial, type: Scalar) -> bool:
    """Whether it is small enough to stay a polynomial. A large factor is a hash's, and is meant to wrap."""
    largest = 1 << (24 if type.size < 8 else 36)
    are_small = all(abs(factor) < (largest if term else largest << 7) for term, factor in value.terms.items())
    return are_small and len(value.terms) <= MOST_TERMS and value.degree <= HIGHEST_DEGREE
