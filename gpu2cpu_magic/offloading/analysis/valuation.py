"""Evaluates expressions once a call has given numbers to some of their symbols.

A symbol with no number, such as the counter of a loop that has not started, makes the exact value None.
Interval arithmetic still gives bounds then: with `n = 10` and `0 <= i < n`, `2 * i + 1` is from 1 to 19.
"""

from collections.abc import Callable
from itertools import product
from math import inf

from ...ir import arithmetic
from ...ir.operations import evaluate
from ...ir.types import scalar_of
from .loops import Loop, counter_of
from .polynomials import Address, AnyOf, Formula, NotNegative, Polynomial, Symbol

Range = tuple[float, float]  # Both ends are in it.
ANYTHING: Range = (-inf, inf)
GUESSED_TRIP_COUNT = 100  # For a loop that cannot be counted.


class Valuation:
    """The symbols' numbers at one moment of a call.

    `look_up` gives the number of a `given`, of a `counter`, or of a `load` at a byte offset. It gives None if
    there is none yet.
    """

    def __init__(self, look_up: Callable[[Symbol, int], int | None]) -> None:
        self._look_up = look_up
        self._known: dict[Symbol, int | None] = {}
        self._ranges: dict[Symbol, Range] = {}

    def of_symbol(self, symbol: Symbol) -> int | None:
        if symbol not in self._known:
            self._known[symbol] = self._computed(symbol) if symbol.operands else self._look_up(symbol, 0)
        return self._known[symbol]

    def of(self, value: Polynomial) -> int | None:
        """The polynomial's exact value, or None if one of its symbols has no number."""
        total = 0
        for monomial, factor in value.terms.items():
            for symbol in monomial:
                if (number := self.of_symbol(symbol)) is None:
                    return None
                factor *= number
            total += factor
        return total

    def holds(self, formula: Formula) -> bool | None:
        """Whether the formula is true, or None if that depends on a symbol with no number."""
        if isinstance(formula, NotNegative):
            return None if (number := self.of(formula.value)) is None else number >= 0
        parts = list(map(self.holds, formula.parts))
        decisive = isinstance(formula, AnyOf)  # One true part settles an `or`, and one false part an `and`.
        if decisive in parts:
            return decisive
        return None if None in parts else not decisive

    def _computed(self, symbol: Symbol) -> int | None:
        first, type = symbol.operands[0], scalar_of(symbol.type)
        if isinstance(first, Address):
            return None if (offset := self.of(first.offset)) is None else self._look_up(symbol, offset)
        known = list(map(self.of, symbol.polynomials))
        if not isinstance(first, Polynomial):
            return None if (is_first := self.holds(first)) is None else known[0 if is_first else 1]
        numbers = [number for number in known if number is not None]
        if len(numbers) < len(known):
            return None
        if symbol.code == "mod":
            return numbers[0] % numbers[1]
        if symbol.code == "convert":
            return int(arithmetic.fit(type, numbers[0]))
        return int(evaluate(symbol.code, type, type, numbers[:2]))

    # ---- Bounds

    def range_of(self, value: Polynomial) -> Range:
        """The least and the greatest that the polynomial can be."""
        terms = []
        for monomial, factor in value.terms.items():
            term: Range = (factor, factor)
            for symbol in monomial:
                corners = [a * b if a and b else 0 for a, b in product(term, self._range(symbol))]
                term = min(corners), max(corners)
            terms.append(term)
        return sum(low for low, _ in terms), sum(high for _, high in terms)

    def _range(self, symbol: Symbol) -> Range:
        if symbol not in self._ranges:
            number = self.of_symbol(symbol)
            self._ranges[symbol] = self._bounded(symbol) if number is None else (number, number)
        return self._ranges[symbol]

    def _bounded(self, symbol: Symbol) -> Range:
        """The range of a symbol that has no number."""
        counter = counter_of(symbol)
        match symbol.code, list(map(self.range_of, symbol.polynomials)):
            case "counter", _ if counter:
                first, last = self.range_of(counter.start * counter.direction)[0], inf
                for limit in counter.limits:
                    factor, rest = limit.divided(Polynomial.of(symbol))
                    last = min(last, _floor_divided(self.range_of(rest)[1], abs(factor.constant or 1)))
                return (first, max(first, last)) if counter.direction > 0 else (min(-first, -last), -first)
            case "min" | "max" | "select", [(low, high), (other_low, other_high)]:
                lower, upper = (max if symbol.code == "max" else min), (min if symbol.code == "min" else max)
                return lower(low, other_low), upper(high, other_high)
            case "div" | "shr", [(low, high), (divisor, same)] if 0 < divisor == same:
                divisor = 2 ** min(divisor, 64) if symbol.code == "shr" else divisor
                return _floor_divided(low, divisor), _floor_divided(max(high, 0), divisor)
            case "rem" | "mod", [(low, _), (least, most), _] if least > 0:
                return (0 if low >= 0 or symbol.code == "mod" else 1 - most), most - 1
        return ANYTHING

    def max_trip_count(self, loop: Loop, guess: float = GUESSED_TRIP_COUNT) -> float:
        """A bound on the loop's trip count, or else the `guess`."""
        slacks = loop.counter.slacks() if loop.counter else []
        ranges = [(self.range_of(slack)[1], self.range_of(step)[0]) for slack, step in slacks]
        most = min((slack // step + 1 for slack, step in ranges if slack < inf and step > 0), default=inf)
        return guess if most == inf else max(most, 0)

    def work(self, loop: Loop, guess: float = GUESSED_TRIP_COUNT) -> float:
        """Roughly how many operations the loop runs."""
        count = self.max_trip_count(loop, guess if loop.is_own or loop.counter else GUESSED_TRIP_COUNT)
        return count and count * (loop.operations + sum(self.work(child, guess) for child in loop.children))


def _floor_divided(bound: float, divisor: float) -> float:
    return bound if abs(bound) == inf else bound // divisor
