"""Builds formulas, and simplifies them on the way.

A comparison of constants becomes `ALWAYS` or `NEVER`, a nested `and` or `or` is flattened, and a negation is
pushed down into the comparisons. So no formula holds a `not`: it is in negation normal form.
"""

from collections.abc import Callable, Iterable, Iterator

from .polynomials import Address, AllOf, AnyOf, Expression, Formula, NotNegative, Polynomial, Symbol

ALWAYS, NEVER = AllOf(()), AnyOf(())


def at_least(larger: Polynomial, smaller: Polynomial | int = 0) -> Formula:
    gap = larger - smaller
    if gap.constant is None:
        return NotNegative(gap)
    return ALWAYS if gap.constant >= 0 else NEVER


def at_most(smaller: Polynomial, larger: Polynomial | int = 0) -> Formula:
    return at_least(-smaller, -larger)


def equal(left: Polynomial, right: Polynomial | int = 0) -> Formula:
    return all_of(at_least(left, right), at_most(left, right))


def compared(code: str, left: Polynomial, right: Polynomial) -> Formula:
    """The formula for one of the IR's comparisons, such as `lt`."""
    if code in ("eq", "ne"):
        return equal(left, right) if code == "eq" else negated(equal(left, right))
    larger, smaller = (left, right) if code in ("gt", "ge") else (right, left)
    return at_least(larger, smaller + 1 if code in ("gt", "lt") else smaller)


def _joined(kind: type[AllOf | AnyOf], parts: Iterable[Formula], decisive: Formula) -> Formula:
    groups = (part.parts if isinstance(part, kind) else [part] for part in parts)
    flat = tuple(dict.fromkeys(part for group in groups for part in group))
    if decisive in flat:
        return decisive
    return flat[0] if len(flat) == 1 else kind(flat)


def all_of(*parts: Formula) -> Formula:
    return _joined(AllOf, parts, NEVER)


def any_of(*parts: Formula) -> Formula:
    return _joined(AnyOf, parts, ALWAYS)


def negated(formula: Formula) -> Formula:
    if isinstance(formula, NotNegative):
        return NotNegative(-formula.value - 1)
    join = any_of if isinstance(formula, AllOf) else all_of
    return join(*map(negated, formula.parts))


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, AllOf) else (formula,)


def mapped(formula: Formula, change: Callable[[Polynomial], Polynomial]) -> Formula:
    """The formula with `change` applied to each of its polynomials."""
    if isinstance(formula, NotNegative):
        return at_least(change(formula.value))
    join = all_of if isinstance(formula, AllOf) else any_of
    return join(*(mapped(part, change) for part in formula.parts))


def mapped_operands(symbol: Symbol, change: Callable[[Polynomial], Polynomial]) -> Iterator[Expression]:
    """The symbol's operands, with `change` applied to their polynomials. An address stays as it is."""
    for operand in symbol.operands:
        if isinstance(operand, Polynomial):
            yield change(operand)
        else:
            yield operand if isinstance(operand, Address) else mapped(operand, change)
