"""Finds the stores of a struct whose members have all been through the same operations (isomorphic trees).

    out[i].x = a[i].x * s + 1;
    out[i].y = a[i].y * s + 2;      is one tree:      add(mul(a[i], s), <1, 2, ...>)
    ...

This is the search of superword-level parallelism (Larsen and Amarasinghe, PLDI 2000). It starts from a run of
stores, and goes up through the operands of all its members together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..ir.nodes import Op, Operand, Value
from ..ir.operations import is_pure
from ..ir.pointers import root_of
from ..ir.types import Scalar, lane_count, one_lane, target_of
from .affine import lane_stride

LARGEST_TREE = 60  # Nodes.


@dataclass(frozen=True, slots=True, eq=False)
class Members:
    """A value for each member. They are `loaded` by one run, `computed` alike from `operands`, or `given`.

    Given ones are all one value, or else uniform.
    """

    values: tuple[Operand, ...]
    source: Literal["loaded", "computed", "given"]
    operands: tuple["Members", ...] = ()

    def nodes(self) -> set["Members"]:
        found: set[Members] = set()
        pending = [self]
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += node.operands
        return found


def has_no_gaps(run: Sequence[Op]) -> bool:
    """Whether each lane's elements start where those of the lane before end."""
    pointer = run[0].operands[0]
    is_shared_by_lanes = not lane_count(root_of(pointer).type)
    return is_shared_by_lanes and lane_stride(pointer) == len(run) * target_of(pointer.type).size


def tree_of(stores: Sequence[Op], runs: dict[Op, list[Op]]) -> Members | None:
    """The tree of what a run stores, if it has one. `runs` has the run that each access is in."""
    found: dict[tuple[Operand, ...], Members | None] = {}

    def members(values: tuple[Operand, ...]) -> Members | None:
        if values not in found:
            found[values] = None
            found[values] = match(values) if len(found) <= LARGEST_TREE else None
        return found[values]

    def match(values: tuple[Operand, ...]) -> Members | None:
        if not isinstance(one_lane(values[0].type), Scalar) or len({value.type for value in values}) > 1:
            return None
        if len(set(values)) == 1 or not lane_count(values[0].type):
            return Members(values, "given")
        ops = [value.op for value in values if isinstance(value, Value) and value.op]
        if len(ops) < len(values) or len({(op.code, op.detail) for op in ops}) > 1:
            return None
        if ops[0].code == "load":
            return Members(values, "loaded") if runs.get(ops[0]) == ops and has_no_gaps(ops) else None
        if not is_pure(ops[0]) or ops[0].code in ("ramp", "spread", "libm", "address"):
            return None
        operands = [members(column) for column in zip(*(op.operands for op in ops), strict=True)]
        return Members(values, "computed", tuple(filter(None, operands))) if all(operands) else None

    return members(tuple(store.operands[1] for store in stores)) if has_no_gaps(stores) else None
