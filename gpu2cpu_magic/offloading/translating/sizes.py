"""Symbolic array region analysis: how many elements of each array a function may touch, as formulas.

    for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[i * m + j]      n * m elements, when n > 0 and m > 0

C's pointers have no lengths, and the CUDA file must know how much to copy. isl gives the greatest value of
each subscript in terms of the parameters. A subscript that is not affine is first delinearised.
"""

from __future__ import annotations

from dataclasses import dataclass

from ...ir.nodes import Operand, Variable
from ...ir.types import I64, Pointer, Scalar, element_of, target_of
from ..analysis.formulas import ALWAYS, all_of, at_least, at_most, negated
from ..analysis.loops import ArrayAccess
from ..analysis.polynomials import ZERO, Expression, Formula, Polynomial, Symbol, all_symbols_in, symbols_in
from ..analysis.reach import ArrayUses
from ..analysis.sets import SetBuilder, TooHard
from ..outline.tasks import Tasks


class Unsized(Exception):
    """No formula gives some array's size. Its argument says why."""


@dataclass(frozen=True, slots=True)
class ElementCount:
    """An array needs this many `elements`, `when` that holds."""

    when: Formula
    elements: Polynomial


class ArraySizes:
    """Each array's size, which is the largest of its `counts` that apply, provided that `needs` hold.

    Where a subscript is read from another array, that array's `largest_in` and `smallest_in` bound it.
    """

    def __init__(self, tasks: Tasks, arrays: ArrayUses) -> None:
        self._algebra, self._arrays = tasks.summary.algebra, arrays
        self._parameters = tasks.program.kernel.body.parameters
        self.counts: dict[Operand, list[ElementCount]] = {}  # Each after those that it refers to.
        self.needs: list[Formula] = []
        self._started: set[Operand] = set()
        self._extremes: dict[tuple[str, Operand], Polynomial] = {}
        if arrays.untraced or not tasks.summary.is_complete:
            where = arrays.untraced[0].text if arrays.untraced else "one of its pointers"
            raise Unsized(f"{where} may lead into any array")
        try:
            for array, parameter in zip(self._parameters, tasks.program.signature, strict=True):
                if isinstance(parameter.type, Pointer):
                    self._measure(array)
        except TooHard:
            raise Unsized("its subscripts are too intricate to give the arrays' sizes") from None

    def is_parameter(self, symbol: Symbol) -> bool:
        """Whether it is known when the function is called."""
        if symbol.operands:
            return all(map(self.is_parameter, symbols_in(*symbol.operands)))
        is_given = symbol.source in self._parameters or isinstance(symbol.source, Variable)
        return is_given and symbol.code in ("given", "largest_in", "smallest_in")

    def is_known(self, expression: Expression) -> bool:
        return all(map(self.is_parameter, symbols_in(expression)))

    def _measure(self, array: Operand) -> None:
        if array in self._started:
            return
        self._started.add(array)
        counts: list[ElementCount] = []
        for access in self._arrays.accesses.get(array, ()):
            new = self._count(array, access)
            if new and not any(self._covers(count, new) for count in counts):
                counts = [count for count in counts if not self._covers(new, count)] + [new]
        self.counts[array] = counts

    def _implies(self, known: Formula, claim: Formula) -> bool:
        return bool(SetBuilder(self.is_parameter).set_of(all_of(known, negated(claim))).is_empty())

    def _covers(self, larger: ElementCount, smaller: ElementCount) -> bool:
        """Whether the first count makes the second needless."""
        return self._implies(smaller.when, all_of(larger.when, at_least(larger.elements, smaller.elements)))

    def _index(self, array: Operand, access: ArrayAccess) -> Polynomial | None:
        """The index of the element that the access is inside, or None if it may straddle two."""
        size, constant = max(element_of(target_of(array.type)).size, 1), access.offset.constant_term
        index, rest = (access.offset - constant % size).divided(Polynomial.of(size))
        is_inside = all_of(at_least(rest), at_most(rest, size - access.type.size - constant % size))
        if self._implies(all_of(*access.facts), is_inside):
            return index
        return self._algebra.quotient(access.offset, Polynomial.of(size)) if access.type.size == 1 else None

    def _count(self, array: Operand, access: ArrayAccess) -> ElementCount | None:
        """What one access needs, or None if it never happens. Scanning an array is the last resort."""
        facts, sets = all_of(*access.facts), SetBuilder(self.is_parameter)
        if (happens := sets.set_of(facts)).is_empty():
            return None
        if index := self._index(array, access):
            for is_scanned in (False, True):
                known = all_of(facts, *self._loaded_bounds(index, facts)) if is_scanned else facts
                high, low = self._highest(index, known), self._highest(-index, known)
                if high and low:
                    when = sets.exact_formula_of(happens, self._algebra)
                    needs = [*high[1], *low[1], at_least(-low[0])]
                    self.needs += [need for need in needs if not self._is_plain(when, need)]
                    return ElementCount(when, high[0] + 1)
        raise Unsized(f"how far {access.text} reaches is known only as it runs")

    def _is_plain(self, known: Formula, claim: Formula) -> bool:
        """Whether the claim needs no test. isl does not know that a product of sizes is not negative."""
        value = getattr(claim, "value", None)
        if value and min(value.terms.values()) > 0:
            claim = all_of(*(at_least(Polynomial.of(symbol)) for symbol in symbols_in(value)))
        return self._implies(known, claim)

    def _loaded_bounds(self, *expressions: Expression) -> list[Formula]:
        """Formulas that put each loaded integer between the extremes of its array."""
        bounds = []
        for load in (symbol for part in expressions for symbol in all_symbols_in(part)):
            array = load.address.root.source if load.address else None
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
        """Delinearises a subscript into indices with their strides: `i * n + j` is `(i, n)` and `(j, 1)`."""
        varying = [symbol for symbol in symbols_in(value) if not self.is_parameter(symbol)]
        strides = [stride for stride in map(value.factor_of, varying) if stride.constant is None]
        if not strides or not all(map(self.is_known, strides)):
            return [(value, Polynomial.of(1))]
        stride = max(strides, key=lambda stride: stride.degree)
        stride *= stride.sign
        rows, columns = value.divided(stride)
        return [(rows, stride), *self._levels(columns)] if rows.terms else [(value, Polynomial.of(1))]

    def _highest(self, value: Polynomial, facts: Formula) -> tuple[Polynomial, list[Formula]] | None:
        """The greatest that the value can be, and the formulas that must hold for that to be right."""
        for levels in ([(value, Polynomial.of(1))], self._levels(value)):
            sets = SetBuilder(self.is_parameter)
            ends = [sets.greatest(sets.set_of(facts, index), self._algebra) for index, _ in levels]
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
        levels, sets, facts = self._levels(index), SetBuilder(self.is_parameter), all_of(*access.facts)
        if len(levels) > 2:
            return False
        # With each point that it writes, it must write all the earlier rows, and the whole of each row.
        others = [Polynomial.of(self._algebra.fresh("counter", I64, None)) for _ in levels]
        box = [at_least(levels[0][0], others[0]), *map(at_least, others)]
        box.append(at_least(levels[0][1], others[1] + 1) if len(levels) == 2 else ALWAYS)
        try:
            written = sets.set_of(facts, *(subscript for subscript, _ in levels))
            return bool(written.is_equal(sets.set_of(all_of(facts, *box), *others))) and sets.is_exact
        except TooHard:
            return False
