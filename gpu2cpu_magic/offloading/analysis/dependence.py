"""The dependence test: whether two iterations can touch the same memory, with one of them writing.

For each pair of accesses we imagine two threads, an earlier and a later one. The later has its own *twin* of
each symbol that may differ, such as `i'` for `i`. isl is given both iteration domains, their order, and the
equation that the two offsets are equal, and it gives the set of dependence distances. The loop is parallel if
that set is empty for every pair.

    a[i] = a[i - 1]      i = i' - 1 and i < i'      distances {1}, so the loop is serial
    a[2*i] = a[2*i + 1]  2i = 2i' + 1               no solution, so this pair does not prevent it

isl needs affine equations, and `i * n + j` is not affine. So the difference of the offsets is first
delinearised into `n * rows + columns` (Maslov, "Delinearization", PLDI 1992). That is 0 if both parts are,
which is a dependence. It is also 0 if `columns` runs over into another row. Whether it can depends on the
sizes, so what isl cannot rule out about `n` becomes a condition, such as `m <= n`, which is tested at the
launch.

The test is conservative: whatever it cannot decide counts as a dependence.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import gcd

from .algebra import Algebra
from .delinearisation import row_lengths, subscripts_in
from .formulas import ALWAYS, all_of, any_of, at_least, conjuncts, equal, mapped, mapped_operands, negated
from .loops import ArrayAccess, InductionVariable, Loop
from .polynomials import ZERO, Formula, NotNegative, Polynomial, Symbol, all_symbols_in, symbols_in, varies_in
from .sets import Set, SetBuilder, TooHard, ends_of, union_of
from .valuation import Valuation

Family = Sequence[Loop]  # Loops whose n-th iterations are all run by the n-th thread.
MOST_PAIRS, MOST_ISL_QUERIES = 30_000, 3000  # Only a few pairs need isl.
FAR = 4  # Iterations. A test that only shorter loops can pass is not worth making.


@dataclass(frozen=True, slots=True)
class Dependence:
    """A loop-carried dependence that could not be ruled out, in words."""

    reason: str


TOO_MANY = Dependence("it has too many subscripts to compare them all")


class DependenceTest:
    """Can two threads that differ along the last of `axes`, and agree on the others, conflict in `root`?

    At first, different roots are taken to be different arrays. With `values`, and each root's address in
    `addresses`, the same test is about one launch whose arrays overlap. That is worth asking, since a call
    such as `f(n, a, a)` is common, and is often still parallel.
    """

    def __init__(
        self,
        algebra: Algebra,
        root: Loop,
        axes: Sequence[Family],
        values: Valuation | None = None,
        addresses: Mapping[Symbol, int] | None = None,
    ) -> None:
        self._algebra, self._root, self._axes = algebra, root, axes
        self._values, self._addresses = values, addresses
        # The threads agree on the outer axes. As far as those are perfectly nested, they are in the same
        # iteration, and so share its symbols. `_scope` is the first loop in which they may differ.
        self._scope, shared = root, 0
        while list(axes[shared]) == [self._scope] and shared + 1 < len(axes):
            inner, *others = {loop.nesting[len(self._scope.nesting)] for loop in axes[shared + 1]}
            if others or any(access.is_write and not access.is_in(inner) for access in self._scope.accesses):
                break
            self._scope, shared = inner, shared + 1
        self._open = axes[shared:]  # The axes whose counters have twins.
        self._twins: dict[Symbol, Symbol] = {}
        self._asked = 0

    def answer(self) -> Dependence | Formula:
        """A dependence, or else the condition that must hold at the launch for there to be none."""
        accesses = list(dict.fromkeys(self._root.shared_accesses()))
        pairs = [pair for pair in _pairs(accesses) if self._addresses or pair[0].root is pair[1].root]
        if len(pairs) > MOST_PAIRS:
            return TOO_MANY
        conditions = []
        for earlier, later in pairs:
            try:
                found = self._test_pair(earlier, later)
            except TooHard:
                found = Dependence(f"comparing {earlier.text} with {later.text} would take too long")
            if isinstance(found, Dependence):
                return found
            conditions.append(found)
        return all_of(*conditions)

    # ---- The later thread has its own copy of each symbol that may differ

    def _twin(self, symbol: Symbol) -> Symbol:
        if symbol.varies_in(self._scope) and symbol not in self._twins:
            operands = tuple(mapped_operands(symbol, self._later))
            self._twins[symbol] = replace(symbol, number=self._algebra.now(), operands=operands)
        return self._twins.get(symbol, symbol)

    def _later(self, value: Polynomial) -> Polynomial:
        """The value as the later thread has it."""
        return value.substituted(lambda symbol: Polynomial.of(self._twin(symbol)))

    # ---- One pair of accesses

    def _test_pair(self, earlier: ArrayAccess, later: ArrayAccess) -> Dependence | Formula:
        """The answer for one access by the earlier thread, and one by the later."""
        difference = earlier.offset - self._later(later.offset)
        if self._values and self._addresses:
            difference = difference.substituted(self._values.of_symbol)
            difference += self._addresses[earlier.root] - self._addresses[later.root]
        unit = gcd(*(factor for monomial, factor in difference.terms.items() if monomial))
        equations = list(_gcd_test(difference, unit, earlier.type.size, later.type.size))
        if not equations:
            return ALWAYS
        self._asked += 1
        if self._asked > MOST_ISL_QUERIES:
            return TOO_MANY
        sets = SetBuilder(self._is_fixed, self._values)
        context, start = all_of(*self._root.context), len(self._root.context)
        order, distance = self._order(earlier, later)
        both = all_of(*earlier.facts[start:], mapped(all_of(*later.facts[start:]), self._later), order)
        both = all_of(both, *self._about_remainders(earlier, later))
        lengths = [] if self._addresses or not unit else row_lengths((earlier, later), unit)
        cases = [case for equation in equations for case in self._solutions(equation, lengths)]

        def where(formula: Formula, *shown: Polynomial) -> Set:
            return sets.set_of(all_of(context, both, formula), *shown)

        distances = where(any_of(*(case for case, runs_over in cases if not runs_over)), distance)
        if not distances.is_empty():
            return Dependence(self._in_words(earlier, later, distances))
        overruns = [where(case) for case, runs_over in cases if runs_over]
        if not overruns or (risky := union_of(overruns)).is_empty():
            return ALWAYS
        # `risky` has the sizes at which a row runs over. A test is of no use if every long loop fails it.
        possible, far = where(at_least(distance, 1)), at_least(distance, FAR)
        long_loops = where(all_of(far, *self._late_iterations(earlier))), where(far)
        if next((sizes for sizes in long_loops if not sizes.is_empty()), possible).is_subset(risky):
            return Dependence(f"{earlier.text} can run over into the row of another iteration's {later.text}")
        used = {*all_symbols_in(both), *all_symbols_in(difference)}
        return negated(sets.formula_of(risky.coalesce().gist(possible), used.__contains__))

    def _late_iterations(self, access: ArrayAccess) -> Iterator[Formula]:
        """Formulas which say that the serial loops around the last axis are some way on too."""
        inner = access.loop_among(self._axes[-1]) or self._root
        for loop in inner.nesting_from(self._root)[:-1]:
            if loop.counter and not any(loop in family for family in self._axes):
                yield at_least(loop.counter.iteration, FAR)

    def _is_fixed(self, symbol: Symbol) -> bool:
        """Whether the symbol is known at the launch, so that a condition may mention it."""
        return not symbol.varies_in(self._root)

    def _order(self, earlier: ArrayAccess, later: ArrayAccess) -> tuple[Formula, Polynomial]:
        """A formula which says that the distance vector is (0, ..., 0, d) with d > 0, and that `d`."""
        parts, distance = [], Polynomial.of(FAR)
        for family in self._open:
            first, second = _counter_for(earlier, family), _counter_for(later, family)
            if not first or not second:  # Every thread along this axis makes that access.
                continue
            gap = self._later(second.iteration) - first.iteration
            if family is not self._open[-1]:
                parts.append(equal(gap))
                continue
            distance = gap
            parts.append(at_least(distance, 1))
            starts_alike = first is second and self._later(first.start) == first.start
            if starts_alike and not varies_in(first.stride, self._scope):
                counter = Polynomial.of(first.symbol)
                parts.append(at_least((self._later(counter) - counter) * first.direction, first.stride))
        return all_of(*parts), distance

    def _about_remainders(self, earlier: ArrayAccess, later: ArrayAccess) -> Iterator[Formula]:
        """Facts about `i / n` and `i % n`, which isl cannot work out because `n` is no constant."""
        for rem in all_symbols_in(earlier.offset):
            if rem.code != "rem" or not rem.varies_in(self._scope) or rem not in all_symbols_in(later.offset):
                continue
            value, divisor, quotient = rem.polynomials
            if divisor.constant is not None or varies_in(divisor, self._scope):
                continue
            # Numbers with the same remainder are equal, or at least `n` apart.
            rest, gap, rows = (self._later(part) - part for part in (Polynomial.of(rem), value, quotient))
            is_far = any_of(at_least(gap, divisor), at_least(-gap, divisor))
            yield any_of(negated(equal(rest)), equal(gap), all_of(negated(equal(rows)), is_far))
            for fact in conjuncts(all_of(*(known for known in earlier.facts if known in later.facts))):
                if isinstance(fact, NotNegative):  # If `i < m * n`, then `i / n < m`.
                    count, left = (fact.value + value).divided(divisor)
                    if left.constant == -1 and not varies_in(count, self._scope):
                        bound = any_of(at_least(-divisor), at_least(-count), at_least(count, quotient + 1))
                        yield all_of(bound, mapped(bound, self._later))

    def _solutions(
        self, equation: Polynomial, lengths: Sequence[Polynomial] = ()
    ) -> Iterator[tuple[Formula, bool]]:
        """Delinearises `equation == 0` into affine cases, each with whether a row runs over in it."""
        varying = dict.fromkeys(symbol for symbol in symbols_in(equation) if symbol.varies_in(self._scope))
        strides = [stride for stride in map(equation.factor_of, varying) if stride.constant is None]
        strides = strides or self._fixed_strides(equation)
        if not strides and lengths:
            yield all_of(*map(equal, subscripts_in(equation, lengths))), False
            yield equal(equation), True
            return
        if not strides or any(varies_in(stride, self._scope) for stride in strides):
            yield equal(equation), False
            return
        stride = min(strides, key=lambda stride: (stride.degree, abs(stride.terms[stride.leading])))
        stride *= stride.sign
        rows, columns = equation.divided(stride)
        if any(columns.factor_of(symbol).constant is None for symbol in varying):
            yield equal(equation), False
            return
        # The two are in one row, or in neighbouring rows. Otherwise `columns` is two rows long or more.
        for apart in (0, 1, -1):
            for formula, runs_over in self._solutions(rows - apart):
                yield all_of(formula, equal(columns + stride * apart)), runs_over or bool(apart)
        yield any_of(at_least(-stride), at_least(columns, stride * 2), at_least(-columns, stride * 2)), True

    def _fixed_strides(self, equation: Polynomial) -> list[Polynomial]:
        """Finds the `n` of `p * n + j` and `q * n + j`, where no symbol that varies is multiplied by it."""
        products = [monomial for monomial in equation.terms if len(monomial) > 1]
        factors = dict.fromkeys(products[0] if products else ())
        common = [symbol for symbol in factors if all(symbol in monomial for monomial in products)]
        limits = [limit for loop in self._axes[-1] if loop.counter for limit in loop.counter.limits]
        in_limits = set(symbols_in(*limits))
        return [Polynomial.of(symbol) for symbol in common if len(common) == 1 or symbol in in_limits]

    def _in_words(self, earlier: ArrayAccess, later: ArrayAccess, distances: Set) -> str:
        """Says what the dependence is: unknown, or else an output, an anti or a flow dependence."""
        for access in (earlier, later):
            if cause := self._why_unknown(access.offset):
                return f"{access.text} may be the same element in two iterations: {cause}"
        is_next = ends_of(distances.project_out_all_params()) == (1, 1)
        if earlier.is_write and later.is_write:
            both = earlier.text if earlier.text == later.text else f"{earlier.text} and {later.text}"
            return f"several iterations write the same element, as {both}, and the last must win"
        if later.is_write:
            writer = "the next iteration" if is_next else "a later iteration"
            return f"{earlier.text} must be read before {writer} overwrites it as {later.text}"
        source = "the iteration before" if is_next else "an earlier iteration"
        if earlier.text == later.text:
            return f"{later.text} needs its value from {source}"
        if earlier.span and later.span and earlier.span.line != later.span.line:
            return f"{later.text} reads what {source} wrote as {earlier.text}, on line {earlier.span.line}"
        return f"{earlier.text} needs {later.text} from {source}"

    def _why_unknown(self, offset: Polynomial) -> str:
        """Why isl could not see all of the offset. Empty if it could."""
        symbols = all_symbols_in(offset)
        opaque = next(filter(self._is_opaque, symbols), None)
        if opaque and opaque.name:
            return f"`{opaque.name}` is known only as it runs"
        parts = [offset, *(part for symbol in symbols for part in symbol.polynomials)]
        return "its subscript is not affine" if opaque or any(map(self._is_nonlinear, parts)) else ""

    def _is_nonlinear(self, value: Polynomial) -> bool:
        return any(sum(symbol.varies_in(self._scope) for symbol in monomial) > 1 for monomial in value.terms)

    def _is_opaque(self, symbol: Symbol) -> bool:
        """Whether it may differ between the threads, in a way that isl is not told about."""
        if symbol.code in ("div", "rem", "shr") and not any(symbols_in(*symbol.operands[1:2])):
            return False
        is_defined = symbol.code in ("counter", "iteration", "min", "max", "select", "mod")
        return symbol.varies_in(self._scope) and not is_defined


def _pairs(accesses: list[ArrayAccess]) -> Iterator[tuple[ArrayAccess, ArrayAccess]]:
    """Each ordered pair with a write in it. The first that conflicts is shown, so the clearest come first.

    A read that follows a write comes last, as it may get its value from its own iteration.
    """
    writes = [access for access in accesses if access.is_write]
    first_write = {access.root: at for at, access in reversed(list(enumerate(accesses))) if access.is_write}
    early: list[ArrayAccess] = []
    late: list[ArrayAccess] = []
    for at, access in enumerate(accesses):
        if not access.is_write:
            (late if first_write.get(access.root, at) < at else early).append(access)
    for earlier, later in ((writes, early), (writes, writes), (early + late, writes), (writes, late)):
        yield from product(earlier, later)


def _counter_for(access: ArrayAccess, family: Family) -> InductionVariable | None:
    return next((loop.counter for loop in family if access.is_in(loop)), None)


def _gcd_test(difference: Polynomial, unit: int, first_width: int, second_width: int) -> Iterator[Polynomial]:
    """Polynomials, one of which is 0 if the two accesses share a byte. They count in `unit` bytes.

    `unit` is the greatest common divisor of the coefficients, so there are none if no overlap is a multiple
    of it away from the constant term. That settles most pairs without isl.
    """
    constant = difference.constant_term
    for gap in range(1 - first_width, second_width):
        if not unit and gap == constant:
            yield ZERO
        elif unit and not (gap - constant) % unit:
            yield (difference - gap).divided(Polynomial.of(unit))[0]
