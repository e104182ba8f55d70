"""How many elements of each array a function may touch, as formulas in its parameters."""

from __future__ import annotations

from dataclasses import dataclass

from ...ir.nodes import Operand, Variable
from ...ir.types import I64, Pointer, Scalar, element_of, target_of
from ..analysis.facts import Access
from ..analysis.polynomials import (
    ALWAYS,
    ZERO,
    Address,
    Formula,
    Meaning,
    Polynomial,
    Symbol,
    all_of,
    at_least,
    negated,
    symbols_in,
    with_parts,
)
from ..analysis.reach import Arrays
from ..analysis.sets import Space, TooHard
from ..outline.tasks import Tasks


class Unsized(Exception):
    """Its argument says why."""


@dataclass(frozen=True, slots=True)
class Count:
    when: Formula
    elements: Polynomial


class Sizes:
    """An array's size is the largest of its `counts` that apply. All this is so only if `needs` hold.

    Where a subscript is read from another array, that array's `largest_in` and `smallest_in` bound it.
    """

    def __init__(self, tasks: Tasks, arrays: Arrays) -> None:
        self._algebra, self._arrays = tasks.findings.algebra, arrays
        self._parameters = tasks.program.kernel.body.parameters
        self.counts: dict[Operand, list[Count]] = {}  # Each after those that it refers to.
        self.needs: list[Formula] = []
        self._started: set[Operand] = set()
        self._extremes: dict[tuple[str, Operand], Polynomial] = {}
        if arrays.untraced or not tasks.findings.is_complete:
            where = arrays.untraced[0].text if arrays.untraced else "one of its pointers"
            raise Unsized(f"{where} may lead into any array")
        try:
            for each, parameter in zip(self._parameters, tasks.program.signature, strict=True):
                if isinstance(parameter.type, Pointer):
                    self._measure(each)
        except TooHard:
            raise Unsized("its subscripts are too intricate to give the arrays' sizes") from None

    def is_parameter(self, symbol: Symbol) -> bool:
        """Whether it is known when the function is called."""
        if symbol.operands:
            return all(map(self.is_parameter, symbols_in(*symbol.operands)))
        is_given = symbol.source in self._parameters or isinstance(symbol.source, Variable)
        return is_given and symbol.code in ("given", "largest_in", "smallest_in")

    def is_known(self, meaning: Meaning) -> bool:
        return all(map(self.is_parameter, symbols_in(meaning)))

    def _measure(self, array: Operand) -> None:
        if array in self._started:
            return
        self._started.add(array)
        counts: list[Count] = []
        for access in self._arrays.accesses.get(array, ()):
            new = self._count(array, access)
            if new and not any(self._covers(each, new) for each in counts):
                counts = [each for each in counts if not self._covers(new, each)] + [new]
        self.counts[array] = counts

    def _implies(self, known: Formula, claim: Formula) -> bool:
        return bool(Space(self.is_parameter).set_of(all_of(known, negated(claim))).is_empty())

    def _covers(self, one: Count, other: Count) -> bool:
        return self._implies(other.when, all_of(one.when, at_least(one.elements, other.elements)))

    def _index(self, array: Operand, access: Access) -> Polynomial | None:
        """The element that it is inside."""
        size, constant = max(element_of(target_of(array.type)).size, 1), access.offset.terms.get((), 0)
        index, rest = (access.offset - constant % size).divided(Polynomial.of(size))
        is_inside = all_of(at_least(rest), at_least(-rest, constant % size + access.type.size - size))
        if self._implies(all_of(*access.facts), is_inside):
            return index
        return self._algebra.quotient(access.offset, Polynomial.of(size)) if access.type.size == 1 else None

    def _count(self, array: Operand, access: Access) -> Count | None:
        facts, space = all_of(*access.facts), Space(self.is_parameter)
        if (happens := space.set_of(facts)).is_empty():
            return None
        if index := self._index(array, access):
            for is_scanned in (False, True):
                known = all_of(facts, *self._loaded_bounds(index, facts)) if is_scanned else facts
                high, low = self._highest(index, known), self._highest(-index, known)
                if high and low:
                    when = space.exact_formula_of(happens, self._algebra)
                    needs = [*high[1], *low[1], at_least(-low[0])]
                    self.needs += [each for each in needs if not self._is_plain(when, each)]
                    return Count(when, high[0] + 1)
        raise Unsized(f"how far {access.text} reaches is known only as it runs")

    def _is_plain(self, known: Formula, claim: Formula) -> bool:
        """isl does not know that a product of sizes is not negative."""
        value = getattr(claim, "value", None)
        if value and min(value.terms.values()) > 0:
            claim = all_of(*(at_least(Polynomial.of(each)) for each in symbols_in(value)))
        return self._implies(known, claim)

    def _loaded_bounds(self, *meanings: Meaning) -> list[Formula]:
        bounds = []
        for load in (one for each in meanings for one in with_parts(each) if one.code == "load"):
            address = load.operands[0]
            assert isinstance(address, Address)
            array = address.root.source
            if not array or target_of(array.type) is not load.type or self.is_parameter(load):
                continue
            if not isinstance(array, Variable):
                self._measure(array)
            if isinstance(array, Variable) or array in self.counts:
                bounds.append(at_least(self._extreme("largest_in", array), Polynomial.of(load)))
                bounds.append(at_least(Polynomial.of(load), self._extreme("smallest_in", array)))
        return bounds

    def _extreme(self, code: str, array: Operand) -> Polynomial:
        if (code, array) not in self._extremes:
            self._extremes[code, array] = Polynomial.of(self._algebra.fresh(code, I64, None, array))
        return self._extremes[code, array]

    def _levels(self, value: Polynomial) -> list[tuple[Polynomial, Polynomial]]:
        """`i * n + j` is `i` rows of `n`, and `j` of 1."""
        varying = [each for each in symbols_in(value) if not self.is_parameter(each)]
        strides = [each for each in map(value.factor_of, varying) if each.constant is None]
        if not strides or not all(map(self.is_known, strides)):
            return [(value, Polynomial.of(1))]
        stride = max(strides, key=lambda each: each.degree)
        stride *= 1 if stride.terms[stride.leading] > 0 else -1
        rows, columns = value.divided(stride)
        return [(rows, stride), *self._levels(columns)] if rows.terms else [(value, Polynomial.of(1))]

    def _highest(self, value: Polynomial, facts: Formula) -> tuple[Polynomial, list[Formula]] | None:
        """With what it needs."""
        for levels in ([(value, Polynomial.of(1))], self._levels(value)):
            space = Space(self.is_parameter)
            ends = [space.greatest(space.set_of(facts, each), self._algebra) for each, _ in levels]
            if None not in ends:
                terms = (end * stride for end, (_, stride) in zip(ends, levels, strict=True) if end)
                return sum(terms, ZERO), [at_least(stride) for _, stride in levels]
        return None

    def is_overwritten(self, array: Operand) -> bool:
        """Whether every element up to its count is written, and none is read."""
        accesses = self._arrays.accesses.get(array, [])
        if len(accesses) != 1 or not accesses[0].is_write or accesses[0].root.source is not array:
            return False
        (access,), unit = accesses, element_of(target_of(array.type))
        index = self._index(array, access)
        if not index or not isinstance(unit, Scalar) or access.type is not unit:
            return False
        levels, space, facts = self._levels(index), Space(self.is_parameter), all_of(*access.facts)
        if len(levels) > 2:
            return False
        others = [Polynomial.of(self._algebra.fresh("counter", I64, None)) for _ in levels]
        box = [at_least(levels[0][0], others[0]), *map(at_least, others)]
        box.append(at_least(levels[0][1], others[1] + 1) if len(levels) == 2 else ALWAYS)
        try:
            written = space.set_of(facts, *(each for each, _ in levels))
            return bool(written.is_equal(space.set_of(all_of(facts, *box), *others))) and space.is_exact
        except TooHard:
            return False
