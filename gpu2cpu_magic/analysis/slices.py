"""Program slices: what a value is computed from, what is computed from it, and copies of that arithmetic.

The backward slice of a value is all that it depends on, and its forward slice is all that depends on it. In
SSA form each is a walk along the operands. Memory is not followed: a load depends on its address alone.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import Any

from ..ir.builder import Builder
from ..ir.nodes import Op, Operand, Value, clone, walk
from ..ir.operations import is_pure
from .flow import condition_of, phi_operands


def sources_in(ops: Iterable[Op]) -> dict[Operand, list[Operand]]:
    """For each value that these operations define: its operands, or what it may be and what chooses."""
    sources: dict[Operand, list[Operand]] = defaultdict(list)
    for op in walk(ops):
        for target, source in phi_operands(op):
            sources[target] += [source, condition_of(op)]
        if not op.regions:
            sources.update((result, list(op.operands)) for result in op.results)
    return dict(sources)


def leading_to(targets: Iterable[Operand], sources: Mapping[Operand, list[Operand]]) -> set[Value]:
    """The backward slice: the values in `sources` that the targets are, or depend on."""
    found: set[Value] = set()
    pending = list(targets)
    while pending:
        value = pending.pop()
        if isinstance(value, Value) and value in sources and value not in found:
            found.add(value)
            pending += sources[value]
    return found


def following(starts: Iterable[Operand], sources: Mapping[Operand, list[Operand]]) -> set[Value]:
    """The forward slice: the values in `sources` that depend on the starts."""
    followers: dict[Operand, list[Operand]] = {value: [] for value in sources}
    for value, operands in sources.items():
        for source in operands:
            followers.setdefault(source, []).append(value)
    return leading_to([value for start in starts for value in followers.get(start, ())], followers)


def arithmetic_from(source: Operand, operand: Operand, within: Container[Operand] | None = None) -> list[Op]:
    """The pure operations that lead from `source` to `operand`, in order. All their results are `within`."""
    leads: dict[Operand, bool] = {source: True}
    path: list[Op] = []
    pending = [operand]
    while pending:
        value = pending.pop()
        if value in leads:
            continue
        op = value.op if isinstance(value, Value) and (within is None or value in within) else None
        if not op or not is_pure(op):
            leads[value] = False
        elif unknown := [part for part in op.operands if part not in leads]:
            pending += [value, *unknown]
        else:
            leads[value] = any(leads[part] for part in op.operands)
            if leads[value]:
                path.append(op)
    return path


def computed_outside(
    operand: Operand, inside: Container[Operand], builder: Builder, copies: dict[Any, Operand]
) -> Operand:
    """Computes the operand again with `builder`, by copying the operations `inside` that lead to it.

    Those must be pure. `copies` remembers what has been copied, and may start with other values for inputs.
    """
    if isinstance(operand, Value) and operand.op and operand in inside and operand not in copies:
        for part in operand.op.operands:
            computed_outside(part, inside, builder, copies)
        builder.ops.append(clone(operand.op, copies))
        builder.ops[-1].result.name = ""
    return copies.get(operand, operand)


def is_arithmetic(operand: Operand, inside: Container[Operand]) -> bool:
    """Whether `computed_outside` can compute it."""
    pending = [operand]
    seen: set[Operand] = set()
    while pending:
        value = pending.pop()
        if isinstance(value, Value) and value in inside and value not in seen:
            if not value.op or not is_pure(value.op):
                return False
            seen.add(value)
            pending += value.op.operands
    return True
