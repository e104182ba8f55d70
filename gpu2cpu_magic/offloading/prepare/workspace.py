"""Hoists out of a loop the memory that each of its iterations allocates and frees again: its *workspace*.

    for (i...) {                          memory = malloc(m * 4);
        float *t = malloc(m * 4);   =>    for (i...) {
        ...                                   float *t = (float *)memory;
        free(t);                              ...
    }                                     }

Only the host can allocate, so the loop could not be compiled otherwise. The size must be loop-invariant. The
`cast` that stays behind is marked `is_renewed`, which tells the analysis that no iteration needs what another
left there. In a kernel, each thread has an array of `MOST_PRIVATE_BYTES` in its place.
"""

from typing import Any

from ...ir.nodes import Constant, Op, Operand, Region, Value, clone, defined_by, regions_within, walk
from ...ir.operations import is_pure
from ...ir.types import Array, target_of
from ..analysis.loops import MOST_PRIVATE_BYTES
from ..analysis.variables import is_store_to, name_of, plain_variables, users_in


def hoist_allocations(body: Region) -> None:
    if any(op.code == "allocate" for op in walk(body.ops)):
        for region in reversed(regions_within(body)):
            for loop in [op for op in region.ops if op.code == "while"]:
                at = region.ops.index(loop)
                if at > 0 and _sets_a_counter(region.ops[at - 1], loop):
                    at -= 1  # `i = 0` is best left beside its loop.
                region.ops[at:at] = _Hoister(loop, body).run()


def _sets_a_counter(op: Op, loop: Op) -> bool:
    return any(is_store_to(op, step.operands[0]) for step in loop.regions[2].ops if step.code == "store")


class _Hoister:
    """Takes the workspaces out of one loop."""

    def __init__(self, loop: Op, body: Region) -> None:
        self.loop, self.inside = loop, set(walk([loop]))
        self.users, self.plain = users_in(body.ops), plain_variables(body.ops)

    def run(self) -> list[Op]:
        """Removes the allocations, and gives the operations that go before the loop."""
        moved: list[Op] = []
        for region in regions_within(self.loop.regions[1]):
            for op in [op for op in region.ops if op.code == "allocate" and op.detail != "zeroed"]:
                ahead: list[Op] = []
                size = self._repeated(op.operands[0], ahead)
                if size and self._detach(op, region):
                    op.operands, op.detail = [size], "scoped"
                    moved += *ahead, op
        return moved

    def _users(self, value: Operand, code: str) -> list[Op]:
        return [op for op in self.users[value] if op.code == code]

    def _repeated(self, value: Operand, ahead: list[Op]) -> Operand | None:
        """The same value, computed by operations that are added to `ahead`. None if it is not invariant."""
        op = value.op if isinstance(value, Value) else None
        if not op or op not in self.inside:
            return value
        if op.code == "load" and (variable := op.operands[0]) in self.plain:
            stores = self._users(variable, "store")
            if len(stores) == 1 and defined_by(variable, "local") in self.inside:
                return self._repeated(stores[0].operands[1], ahead)
            if not self.inside.isdisjoint([*stores, defined_by(variable, "local")]):
                return None
        elif not is_pure(op) or (op.code in ("div", "rem") and not isinstance(op.operands[1], Constant)):
            return None
        copies: dict[Any, Any] = {operand: self._repeated(operand, ahead) for operand in op.operands}
        if None in copies.values():
            return None
        ahead.append(clone(op, copies))
        return ahead[-1].result

    def _detach(self, allocation: Op, region: Region) -> bool:
        """Removes the allocation and its `free`, if it goes into a variable that is given nothing else."""
        cast, *others = self.users[allocation.result] or [allocation]
        stores = self._users(cast.result, "store") if cast.code == "cast" and not others else []
        if len(stores) != 1:
            return False
        element, frees = target_of(cast.result.type), []
        if not 0 < element.size <= MOST_PRIVATE_BYTES:
            return False
        if allocation.detail != "scoped":
            variable = stores[0].operands[0]
            loads = [op.result for op in self._users(variable, "load")]
            frees = [op for pointer in loads for op in self._users(pointer, "free")]
            is_fixed = variable in self.plain and self._users(variable, "store") == stores
            if not is_fixed or len(frees) != 1 or not {*frees, *stores} <= set(region.ops):
                return False
        region.ops = [op for op in region.ops if op not in (allocation, *frees)]
        allocation.attributes["content"] = Array(element, MOST_PRIVATE_BYTES // element.size)
        allocation.result.name = f"{name_of(stores[0].operands[0])}_memory"
        cast.attributes["is_renewed"] = True
        return True
