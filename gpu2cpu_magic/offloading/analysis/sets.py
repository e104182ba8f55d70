"""Translates formulas into isl's integer sets, and back.

isl (Verdoolaege, "isl: an integer set library for the polyhedral model", 2010) decides Presburger formulas,
which have sums but no products of variables. So a product of symbols is one more variable to it:

    i * n + j where 0 <= j < n      [s1] -> { [x0] : exists s1s2, s3 : x0 = s1s2 + s3 and 0 <= s3 < s1 }

A set may therefore have more points than its formula, but never fewer. An empty set is a proof. Whoever
relies on a point being *in* a set must first look at `is_exact`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, reduce
from math import prod
from typing import Any

from ...diagnostics import CompileError, Diagnostic
from ...interrupts import interrupts_deferred
from ...ir.types import I64
from .algebra import Algebra
from .formulas import ALWAYS, all_of, any_of, at_least, at_most, compared, conjuncts, equal, mapped, negated
from .loops import ArrayAccess
from .polynomials import AllOf, Formula, Monomial, NotNegative, Polynomial, Symbol
from .valuation import Valuation

try:
    with interrupts_deferred():
        import islpy as isl
except ImportError:
    note = "install it with: pip install islpy"
    raise CompileError(Diagnostic("offloading C needs islpy", None, "target", notes=(note,))) from None

MOST_DEFINITIONS = 8  # Each may double the cases.
MOST_CASES = 64  # Of one formula, multiplied out. A part that would make more is taken to be true.
MOST_ISL_OPERATIONS = 2_000_000
TooHard = isl.Error
Set = Any


class SetBuilder:
    """Builds the sets for one question. A symbol that `is_parameter` stays open in the answer.

    A symbol that has a number in `values` is replaced by it. Any other is existentially quantified.
    """

    def __init__(
        self, is_parameter: Callable[[Symbol], bool] = lambda _: False, values: Valuation | None = None
    ) -> None:
        self._is_parameter, self._values = is_parameter, values
        self._context = isl.Context()
        self._context.set_max_operations(MOST_ISL_OPERATIONS)
        self._monomials: dict[str, Monomial] = {}
        self.is_exact = True  # Whether every set so far has just the points that its formula has.

    def set_of(self, formula: Formula, *shown: Polynomial) -> Set:
        """The values that `shown` takes, wherever the formula holds."""
        self._context.reset_operations()
        formula, shown = mapped(formula, self._filled), tuple(map(self._filled, shown))
        named: dict[str, Monomial] = {}
        parts = [f"x{at} = {self._sum(value, named)}" for at, value in enumerate(shown)]
        parts.append(self._text(self._affordable(formula), named))
        # Each symbol brings its definition, which may bring more symbols.
        defined: set[Symbol] = set()
        while pending := [used for monomial in named.values() for used in monomial if used not in defined]:
            symbol = pending[0]
            defined.add(symbol)
            definition = self._definition(symbol) if len(parts) < len(shown) + MOST_DEFINITIONS + 1 else None
            if definition:
                parts.append(self._text(mapped(definition, self._filled), named))
            elif symbol.code not in ("counter", "iteration") and not self._is_parameter(symbol):
                self.is_exact = False
        self._monomials |= named
        parameters = [name for name, monomial in named.items() if all(map(self._is_parameter, monomial))]
        hidden = [name for name in named if name not in parameters]
        self.is_exact &= all(len(named[name]) == 1 for name in hidden)
        body = " and ".join(parts)
        body = f"exists {', '.join(hidden)} : {body}" if hidden else body
        point = ", ".join(f"x{at}" for at in range(len(shown)))
        return isl.Set(f"[{', '.join(parameters)}] -> {{ [{point}] : {body} }}", self._context)

    def offsets_of(self, accesses: Iterable[ArrayAccess], since: int = 0) -> Set:
        """The offsets that the accesses touch, if the first `since` of their facts are taken to hold."""
        return union_of(self.set_of(all_of(*access.facts[since:]), access.offset) for access in accesses)

    def of_range(self, start: int, stop: int, step: int) -> Set:
        return isl.Set(f"{{ [x] : {start} <= x < {stop} and (x - {start}) mod {step} = 0 }}", self._context)

    def formula_of(self, points: Set, is_usable: Callable[[Symbol], bool]) -> Formula:
        """A formula on the usable parameters, which holds at least wherever the set has points."""
        points = points.params()
        for name in points.get_var_names(isl.dim_type.param):
            if not all(map(is_usable, self._monomials[name])):
                at = points.find_dim_by_name(isl.dim_type.param, name)
                points = points.project_out(isl.dim_type.param, at, 1)
        cases = points.remove_divs().coalesce().get_basic_sets()
        return any_of(*(all_of(*map(self._from_constraint, case.get_constraints())) for case in cases))

    def exact_formula_of(self, points: Set, algebra: Algebra) -> Formula:
        """A formula on the parameters, which holds just where the set has points."""
        points = points.params().coalesce()
        build = isl.AstBuild.from_context(isl.Set.universe(points.get_space()))
        return _as_truth(self._from_ast(build.expr_from_set(points), algebra))

    def greatest(self, points: Set, algebra: Algebra) -> Polynomial | None:
        """The greatest of a set of numbers, in terms of the parameters. None if it has no upper bound."""
        if not points.remove_divs().dim_has_upper_bound(isl.dim_type.set, 0):
            return None
        end = points.dim_max(0).coalesce()
        found = self._from_ast(isl.AstBuild.from_context(end.domain()).expr_from_pw_aff(end), algebra)
        assert isinstance(found, Polynomial)
        return found

    def _from_ast(self, node: Any, algebra: Algebra) -> Polynomial | Formula:
        """Reads an expression that isl's code generator has built."""
        if node.get_type() == isl.ast_expr_type.int:
            return Polynomial.of(node.get_val().to_python())
        if node.get_type() == isl.ast_expr_type.id:
            return Polynomial({self._monomials[node.get_id().get_name()]: 1})
        code = node.get_op_type().name.rstrip("_")
        parts: list[Any] = [self._from_ast(node.get_op_arg(at), algebra) for at in range(node.get_op_n_arg())]
        match code:
            case "and" | "and_then" | "or" | "or_else":
                return (all_of if code.startswith("and") else any_of)(*map(_as_truth, parts))
            case "eq" | "le" | "lt" | "ge" | "gt":
                return compared(code, *parts)
            case "cond" | "select":
                return algebra.choice(parts[0], parts[1], parts[2], I64)
            case "min" | "max":
                return reduce(partial(algebra.extreme, code), parts)
            case "fdiv_q":
                return algebra.derived("floor_div", I64, *parts)
        words = {"minus": "neg", "pdiv_q": "div", "pdiv_r": "rem", "zdiv_r": "rem"}
        return algebra.computed(words.get(code, code), I64, *parts)

    def _from_constraint(self, constraint: Any) -> Formula:
        terms = constraint.get_coefficients_by_name().items()
        value = Polynomial({self._monomials.get(name, ()): factor.to_python() for name, factor in terms})
        return equal(value) if constraint.is_equality() else at_least(value)

    def _filled(self, value: Polynomial) -> Polynomial:
        return value.substituted(self._values.of_symbol) if self._values else value

    def _affordable(self, formula: Formula) -> Formula:
        """The formula without the conjuncts that would give isl too many cases."""
        kept: Formula = ALWAYS
        for part in sorted(conjuncts(formula), key=_cases):
            if _cases(kept) * _cases(part) <= MOST_CASES:
                kept = all_of(kept, part)
            else:
                self.is_exact = False
        return kept

    def _sum(self, value: Polynomial, named: dict[str, Monomial]) -> str:
        """A polynomial in isl's notation. `named` learns the variable for each of its monomials."""
        names = {monomial: "".join(f"s{symbol.number}" for symbol in monomial) for monomial in value.terms}
        named |= {name: monomial for monomial, name in names.items() if monomial}
        return " + ".join(f"{factor}{names[monomial]}" for monomial, factor in value.terms.items()) or "0"

    def _text(self, formula: Formula, named: dict[str, Monomial]) -> str:
        """A formula in isl's notation."""
        if isinstance(formula, NotNegative):
            return f"{self._sum(formula.value, named)} >= 0"
        if not formula.parts:
            return "true" if formula == ALWAYS else "false"
        word = " and " if isinstance(formula, AllOf) else " or "
        return f"({word.join(self._text(part, named) for part in formula.parts)})"

    def _definition(self, symbol: Symbol) -> Formula | None:
        """What a symbol such as `min(i, n)` or `i / 4` means, in isl's terms. None if it has none."""
        it = Polynomial.of(symbol)
        match symbol.code, symbol.polynomials:
            case "min" | "max" | "select", [left, right]:
                test = symbol.operands[0]
                if not isinstance(test, Formula):
                    test = at_least(left, right) if symbol.code == "max" else at_least(right, left)
                if _cases(test) * _cases(negated(test)) <= MOST_CASES:
                    return any_of(all_of(test, equal(it, left)), all_of(negated(test), equal(it, right)))
            case "div", [value, divisor]:
                self.is_exact &= (self._filled(divisor).constant or 0) > 0
                rest = value - it * divisor
                upward = _division(value, it, rest, divisor)
                return any_of(at_most(divisor), upward, _division(-value, -it, -rest, divisor))
            case "shr", [value, bits] if bits.constant is not None and 0 <= bits.constant < 64:
                rest = value - it * (1 << bits.constant)
                return all_of(at_least(rest), at_most(rest, (1 << bits.constant) - 1))
            case "rem" | "mod", [value, divisor, quotient]:
                return equal(it, value - quotient * divisor)
        return None


def _division(value: Polynomial, quotient: Polynomial, rest: Polynomial, divisor: Polynomial) -> Formula:
    """What holds of the division of a value that is not negative by a positive divisor."""
    return all_of(at_least(value, quotient), at_least(quotient), at_least(rest), at_least(divisor, rest + 1))


def _as_truth(expression: Polynomial | Formula) -> Formula:
    return at_least(expression, 1) if isinstance(expression, Polynomial) else expression


def _cases(formula: Formula) -> int:
    """How many conjunctions it has in disjunctive normal form."""
    if isinstance(formula, NotNegative):
        return 1
    counts = map(_cases, formula.parts)
    return prod(counts) if isinstance(formula, AllOf) else sum(counts)


def ends_of(points: Set) -> tuple[int | None, int | None]:
    """The least and the greatest of a set of numbers with no parameters. None if there is no such end."""
    low, high = points.dim_min_val(0), points.dim_max_val(0)
    return (low.to_python() if low.is_int() else None), (high.to_python() if high.is_int() else None)


def union_of(sets: Iterable[Set]) -> Set:
    return reduce(isl.Set.union, sets)
