"""Finds the comparisons by which a kernel tries to keep an access inside its array, such as `i < n`.

Messages use this to suggest a cure that fits. It reads the program in SSA form, before any optimisation,
where an early `return` has become a condition like any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..diagnostics import Span
from ..ir.nodes import BLOCK_INDEX, THREAD_INDEX, Constant, Op, Operand, Program, Value, defined_by, walk
from ..ir.operations import MIRRORED, accesses_memory
from ..ir.pointers import steps_of
from .flow import condition_of
from .slices import sources_in

NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
POSITIONS = frozenset((*THREAD_INDEX, *BLOCK_INDEX))

Fact = tuple[Operand, bool]  # A condition, and the answer that it is known to have had.


@dataclass(frozen=True, slots=True)
class UpperBound:
    """A comparison that holds the subscript, or a position that it is computed from, below a limit."""

    span: Span
    is_of_subscript: bool
    is_inclusive: bool  # As `i <= n` is.


@dataclass(frozen=True, slots=True)
class Subscript:
    """What is known of one access's subscript. A *position* is an axis of `threadIdx` or `blockIdx`."""

    positions: frozenset[Operand]  # Those that it is computed from; none if it depends on something loaded.
    bounds: list[UpperBound]  # Those that hold wherever the access is made.
    other_tests: list[Span]  # Comparisons of the subscript that do not control the access.


def subscript_at(program: Program, span: Span) -> Subscript | None:
    """What is known of the subscript of the access at this place in the source."""
    found = next(_accesses_at(span, program.kernel.body.ops, []), None)
    if not found:
        return None
    access, conditions = found
    sources = sources_in(program.kernel.body.ops)
    subscripts = _subscripts_of(access.operands[0])
    parts = _arithmetic_behind(subscripts, sources)
    known = dict(comparison for fact in conditions for comparison in _comparisons_implied(*fact))

    def shares_a_position(side: Operand) -> bool:
        return bool(parts & POSITIONS & _arithmetic_behind([side], sources))

    bounds = []
    for comparison, answer in known.items():
        code = comparison.code if answer else NEGATED[comparison.code]
        left, right = map(_without_conversions, comparison.operands)
        lower, code = (left, code) if code in ("lt", "le") else (right, MIRRORED[code])
        if comparison.span and (lower in subscripts or shares_a_position(lower)):
            bounds.append(UpperBound(comparison.span, lower in subscripts, code == "le"))

    def is_related(side: Operand) -> bool:
        return _without_conversions(side) in subscripts or (not bounds and shares_a_position(side))

    other_tests = [
        op.span
        for op in program.walk()
        if op.code in NEGATED and op.span and op not in known and any(map(is_related, op.operands))
        if not any(isinstance(side, Constant) and side.value <= 1 for side in op.operands)  # As in `i > 0`.
    ]
    is_loaded = any(defined_by(part, "load", "atomic") for part in parts)
    return Subscript(frozenset() if is_loaded else POSITIONS & parts, bounds, other_tests)


def unused_tests(written: Program, in_ssa: Program) -> list[Span]:
    """The comparisons that decide nothing, as in `if (i < n);`. Making SSA form has dropped them."""
    used = {op.span for op in in_ssa.walk()}
    tests = (op.span for op in walk(written.kernel.body.ops) if op.code in NEGATED)
    return [span for span in tests if span and span not in used]


def _accesses_at(span: Span, ops: list[Op], facts: list[Fact]) -> Iterator[tuple[Op, list[Fact]]]:
    """The accesses at this place in the source, each with the conditions that hold around it."""
    for op in ops:
        if accesses_memory(op) and op.span == span:
            yield op, facts
        for position, region in enumerate(op.regions):
            inner = facts
            if op.code == "if":
                inner = [*facts, (condition_of(op), position == 0)]
            elif op.code == "while" and position == 1:
                inner = [*facts, (condition_of(op), True)]
            yield from _accesses_at(span, region.ops, inner)


def _comparisons_implied(condition: Operand, answer: bool) -> Iterator[tuple[Op, bool]]:
    """The comparisons whose answers follow from the condition's."""
    if not isinstance(condition, Value) or not (op := condition.op):
        return
    if op.code in NEGATED:
        yield op, answer
    elif op.code == "not":
        yield from _comparisons_implied(op.operands[0], not answer)
    elif op.code == ("and" if answer else "or"):
        for operand in op.operands:
            yield from _comparisons_implied(operand, answer)
    elif op.code == "if":  # As `&&` makes, or a flag for `return`: one side gives a constant.
        choices = [region.yielded[op.results.index(condition)] for region in op.regions]
        for side, choice in enumerate(choices):
            if isinstance(choice, Constant) and bool(choice.value) != answer:
                yield from _comparisons_implied(condition_of(op), side == 1)
                yield from _comparisons_implied(choices[1 - side], answer)


def _subscripts_of(pointer: Operand) -> list[Operand]:
    subscripts = [_without_conversions(part) for step in steps_of(pointer) for part in step.operands[1:]]
    return [subscript for subscript in subscripts if not isinstance(subscript, Constant)]


def _without_conversions(operand: Operand) -> Operand:
    while conversion := defined_by(operand, "convert"):
        operand = conversion.operands[0]
    return operand


def _arithmetic_behind(starts: list[Operand], sources: dict[Operand, list[Operand]]) -> set[Operand]:
    """The starts and all that they are computed from, as far back as any load or comparison."""
    found: set[Operand] = set()
    pending = list(starts)
    while pending:
        operand = pending.pop()
        if operand not in found:
            found.add(operand)
            if not defined_by(operand, "load", "atomic", *NEGATED):
                pending += sources.get(operand, [])
    return found
