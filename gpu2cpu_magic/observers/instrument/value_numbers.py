"""Tells which values are written alike, by value numbering. Observed code has not been simplified."""

from collections.abc import Hashable

from ...ir.nodes import Function, Operand, defined_by, walk
from ...ir.operations import is_pure


def first_spelled_alike(function: Function) -> dict[Operand, Operand]:
    """For each value, the first with its spelling. The two sides of `a[b[i]] = a[b[i]] + 1` then agree."""
    alike: dict[Operand, Operand] = {}
    first: dict[Hashable, Operand] = {}
    for op in walk(function.body.ops):
        if op.code == "load" or (is_pure(op) and op.operands and op.results):
            operands = [alike.get(operand, operand) for operand in op.operands]
            alike[op.result] = first.setdefault((op.code, op.detail, op.result.type, *operands), op.result)
    return alike


def without_conversions(value: Operand) -> Operand:
    while step := defined_by(value, "convert", "recall"):
        value = step.operands[0]
    return value
