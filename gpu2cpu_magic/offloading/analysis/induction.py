"""Induction-variable recognition: finds the loops whose trip count is known before they start.

    for (i = 1; i < n; i += 2)      start 1, direction +1, stride 2, and the limit `n - i - 1 >= 0`

The step must add the same amount to one integer each time. The test must be a conjunction of limits, which
that integer approaches and whose other terms the loop does not change. Any other loop gets a reason, in
words, which becomes its verdict.
"""

from ...ir.nodes import Op, Operand, Variable, defined_by
from ...ir.types import I32, I64, Scalar, target_of
from .algebra import Algebra
from .formulas import all_of, at_least, conjuncts, equal
from .loops import InductionVariable
from .polynomials import AnyOf, Formula, NotNegative, Polynomial, Symbol, varies_in
from .variables import Variables, name_of, stores_in, touched

NOT_COUNTED = "it does not count with an integer, as `for (i = 0; i < n; i++)` does"


def stepped_variable(loop: Op, plain: Variables) -> tuple[Operand | None, str]:
    """The variable that the loop's test reads and only its step changes, or else why there is none."""
    test, body, step = (region.ops for region in loop.regions)
    if loop.attributes["word"] != "for":
        return None, "only a `for` loop can become a kernel"
    tested = touched(test, "load", plain)
    variable = next((stored for stored in touched(step, "store", plain) if stored in tested), None)
    if not variable and any(_is_exposed(store.operands[0], plain) for store in stores_in(step)):
        return None, "its counter is a global, or has its address taken, so that others may change it"
    if not variable or not getattr(target_of(variable.type), "is_integer", False):
        return None, NOT_COUNTED
    if variable in touched(body, "store", plain):
        return None, f"its body changes the counter `{name_of(variable)}`"
    if len(stores_in(test + step)) > 1:
        return None, f"its test or its step changes more than the counter `{name_of(variable)}`"
    return variable, ""


def _is_exposed(place: Operand, plain: Variables) -> bool:
    """Whether it is a variable that other code can reach: a global, or a local whose address is taken."""
    return isinstance(place, Variable) or (place not in plain and bool(defined_by(place, "local")))


def induction_variable(
    algebra: Algebra,
    symbol: Symbol,
    start: Polynomial,
    following: Polynomial,
    holds: Formula,
    sides: list[tuple[Polynomial, Scalar]],
) -> InductionVariable | str:
    """The induction variable that `symbol` stands for, or else why its loop has no trip count.

    `following` is its value after a step, `holds` is the loop's test, and `sides` are what the test compares.
    """
    loop, counter = symbol.home, Polynomial.of(symbol)
    assert loop and symbol.source and isinstance(symbol.type, Scalar)
    step = following - counter
    if symbol.type.size < I32.size:
        return f"`{symbol.name}` is narrower than an `int`, and so may wrap round"
    if varies_in(step, loop) or step.constant == 0:
        return f"`{symbol.name}` does not change by the same amount each time"
    direction = step.sign
    stride = step * direction

    def is_limit(part: Formula) -> bool:
        """Whether it is a comparison that each step brings nearer to failing."""
        if not isinstance(part, NotNegative):
            return False
        factor, rest = part.value.divided(counter)
        return (factor.constant or 0) * direction < 0 and not varies_in(rest, loop)

    limits = []
    for part in conjuncts(holds):
        if stride.constant == 1 and _is_inequality(part, symbol):  # `i != n` is then `i < n`.
            part = next(filter(is_limit, getattr(part, "parts", ())), part)
        if not isinstance(part, NotNegative) or not is_limit(part):
            return f"its test is not a fixed limit on `{symbol.name}`, so its iterations cannot be counted"
        limits.append(part.value)
    if not limits:
        return NOT_COUNTED

    unsigned = [(side.at(symbol, start), type) for side, type in sides if not type.is_signed]
    needs = [at_least(first) for first, type in unsigned if not algebra.is_in_range(first, type)]
    if direction > 0 and start.constant is not None and start.constant >= 0:
        algebra.natural.add(symbol)
    if stride.constant == 1:
        iteration = (counter - start) * direction
    else:
        iteration = Polynomial.of(algebra.fresh("iteration", I64, loop))
    can_wrap = direction < 0 and bool(unsigned or not symbol.type.is_signed)
    can_overshoot = stride.constant == 1 and not can_wrap and all(map(is_limit, conjuncts(holds)))
    needed = all_of(*needs, at_least(stride, 1))
    return InductionVariable(
        symbol.source, symbol, start, direction, stride, iteration, tuple(limits), needed, can_overshoot
    )


def _is_inequality(test: Formula, symbol: Symbol) -> bool:
    """Whether it is `i != n`, which as a formula is `i - n - 1 >= 0 or n - i - 1 >= 0`."""
    parts = test.parts if isinstance(test, AnyOf) else ()
    sides = [part.value for part in parts if isinstance(part, NotNegative)]
    is_pair = len(sides) == 2 and (sides[0] + sides[1]).constant == -2
    return is_pair and sides[0].factor_of(symbol).constant in (1, -1)


def domain_of(counter: InductionVariable) -> Formula:
    """The loop's iteration domain: what holds of its induction variable inside its body."""
    moved = (Polynomial.of(counter.symbol) - counter.start) * counter.direction
    return all_of(
        counter.needs,
        at_least(moved),
        at_least(counter.iteration),
        equal(moved, counter.iteration * counter.stride),
        *map(at_least, counter.limits),
    )
