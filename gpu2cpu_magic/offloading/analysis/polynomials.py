"""Symbolic expressions: integers as polynomials, truths as formulas, and pointers as addresses.

    i * n + j          a `Polynomial` in the symbols `i`, `n` and `j`
    i < n              the formula `NotNegative(n - i - 1)`
    &a[i * n + j]      an `Address` with the root `a` and, for floats, the offset `4*i*n + 4*j`

Subscripts are polynomials, and not affine forms, because the usual subscript of a matrix multiplies two
unknowns.

A polynomial is in normal form: each monomial is sorted by its symbols' numbers, and no coefficient is 0. So
equal polynomials compare equal. No expression is changed once it is made.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ...ir.nodes import Op, Operand
from ...ir.types import Type


class Home(Protocol):
    """All that a symbol knows about the `Loop` in which it is defined."""

    op: Op

    @property
    def nesting(self) -> Sequence[Home]: ...


@dataclass(eq=False, slots=True)
class Symbol:
    """An unknown, which a polynomial cannot look inside. Its `code` says what it stands for:

        given             the IR's value `source`: a parameter, or a result that we do not follow
        counter           the induction variable `source` of the loop `home`
        iteration         how many steps that variable has taken
        unknown           whether control gets this far
        local, allocate   memory that `source` leads to. Like a `given` pointer, it is the root of addresses
        load              what is at an address that the function never writes
        convert           a polynomial, wrapped round into `type`
        mod               the low bits that `shr` drops
        anything else     the IR's operation of that name, on `operands`

    It may change in each iteration of `home`, and of the loops around that.
    """

    code: str
    type: Type
    number: int  # Later ones have larger numbers.
    name: str = ""
    home: Home | None = None
    source: Operand | None = None
    operands: tuple[Expression, ...] = ()
    newest: int = 0  # The number of the last symbol with no operands that it is made of.
    depth: int = 0  # How many levels of operands are below it.

    @property
    def polynomials(self) -> list[Polynomial]:
        """Those of its operands that are integers."""
        return [operand for operand in self.operands if isinstance(operand, Polynomial)]

    @property
    def address(self) -> Address | None:
        """Where it is read from, if it is a `load`."""
        return self.operands[0] if self.operands and isinstance(self.operands[0], Address) else None

    def varies_in(self, loop: Home) -> bool:
        return self.home is not None and loop in self.home.nesting


Monomial = tuple[Symbol, ...]


class Polynomial:
    """A sum of products of symbols. `terms` maps each product to its integer coefficient."""

    __slots__ = ("terms",)

    def __init__(self, terms: Mapping[Monomial, int]) -> None:
        self.terms = {monomial: factor for monomial, factor in terms.items() if factor}

    @staticmethod
    def of(value: Polynomial | Symbol | int) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return Polynomial({(value,): 1} if isinstance(value, Symbol) else {(): value})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        terms = dict(self.terms)
        for monomial, factor in Polynomial.of(other).terms.items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return Polynomial(terms)

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        terms: dict[Monomial, int] = {}
        for theirs, their_factor in Polynomial.of(other).terms.items():
            for ours, factor in self.terms.items():
                product = tuple(sorted(ours + theirs, key=lambda symbol: symbol.number))
                terms[product] = terms.get(product, 0) + factor * their_factor
        return Polynomial(terms)

    @property
    def constant(self) -> int | None:
        """Its value, or None if it has a symbol in it."""
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @property
    def constant_term(self) -> int:
        return self.terms.get((), 0)

    @property
    def leading(self) -> Monomial:
        """The monomial of the highest degree and, among those, with the latest symbols."""
        return max(self.terms, key=lambda monomial: (len(monomial), [symbol.number for symbol in monomial]))

    @property
    def sign(self) -> int:
        """The sign of the leading coefficient, which is taken for the sign of a stride such as `-n`."""
        return 1 if self.terms[self.leading] > 0 else -1

    def substituted(self, value_of: Callable[[Symbol], Polynomial | int | None]) -> Polynomial:
        """The polynomial with each symbol replaced by its value. A symbol with no value stays."""
        total = ZERO
        for monomial, factor in self.terms.items():
            term = Polynomial.of(factor)
            for symbol in monomial:
                term *= Polynomial.of(symbol) if (value := value_of(symbol)) is None else value
            total += term
        return total

    def at(self, symbol: Symbol, value: Polynomial) -> Polynomial:
        """The polynomial with one symbol replaced."""
        return self.substituted({symbol: value}.get)

    def divided(self, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Long division: the quotient, and a remainder with no multiple of the divisor's leading term."""
        lead, quotient, rest = divisor.leading, ZERO, self

        def share(monomial: Monomial) -> Polynomial | None:
            times, left = divmod(rest.terms[monomial], divisor.terms[lead])
            others = list(monomial)
            for symbol in lead:
                if symbol not in others:
                    return None
                others.remove(symbol)
            return None if left else Polynomial({tuple(others): times})

        while part := next(filter(None, map(share, rest.terms)), None):
            quotient, rest = quotient + part, rest - part * divisor
        return quotient, rest

    def factor_of(self, symbol: Symbol) -> Polynomial:
        """What the symbol is multiplied by: `n` for the `i` of `i * n + j`."""
        return self.divided(Polynomial.of(symbol))[0]


ZERO = Polynomial({})


@dataclass(frozen=True, slots=True)
class NotNegative:
    """The formula `value >= 0`. Every comparison of integers is made of these."""

    value: Polynomial


@dataclass(frozen=True, slots=True)
class AllOf:
    """A conjunction. With no parts it is true."""

    parts: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    """A disjunction. With no parts it is false."""

    parts: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Address:
    """A pointer, as the symbol for the memory that it leads into, and an offset."""

    root: Symbol
    offset: Polynomial = ZERO  # In bytes.


Formula = NotNegative | AllOf | AnyOf
Expression = Polynomial | Formula | Address


def symbols_in(*expressions: Expression) -> Iterator[Symbol]:
    """The symbols that stand in the expressions themselves, without those inside their operands."""
    for expression in expressions:
        match expression:
            case Polynomial():
                yield from (symbol for monomial in expression.terms for symbol in monomial)
            case NotNegative():
                yield from symbols_in(expression.value)
            case Address():
                yield from (expression.root, *symbols_in(expression.offset))
            case _:
                yield from symbols_in(*expression.parts)


def varies_in(expression: Expression, loop: Home) -> bool:
    return any(symbol.varies_in(loop) for symbol in symbols_in(expression))


def all_symbols_in(expression: Expression) -> list[Symbol]:
    """The symbols in the expression, and those in their operands at any depth."""
    found = dict.fromkeys(symbols_in(expression))
    pending = list(found)
    for symbol in pending:
        pending += [part for part in dict.fromkeys(symbols_in(*symbol.operands)) if part not in found]
        found.update(dict.fromkeys(pending))
    return pending
