"""Allocates once, before a loop, what each of its iterations allocates and frees again.

Only the host can allocate, so the loop could not be compiled otherwise. The `cast` that stays behind is
marked `is_renewed`. In a kernel, each thread has an array of `LARGEST_WORKSPACE` bytes in its place.
"""

from typing import Any

from ...ir.nodes import Constant, Op, Operand, Region, Value, clone, defined_by, regions_within, walk
from ...ir.operations import is_pure
from ...ir.types import Array, target_of
from ..analysis.variables import name_of, plain_variables

LARGEST_WORKSPACE = 4096  # Bytes.


def allocate_ahead(body: Region) -> None:
    if any(op.code == "allocate" for op in walk(body.ops)):
        for region in reversed(regions_within(body)):
            for loop in [op for op in region.ops if op.code == "while"]:
                at = region.ops.index(loop)
                is_started = at > 0 and _sets_a_counter(region.ops[at - 1], loop)
                region.ops[at - is_started : at - is_started] = _Mover(loop, body).run()


def _sets_a_counter(op: Op, loop: Op) -> bool:
    """`i = 0` is best left beside its loop."""
    stepped = (each.operands[0] for each in loop.regions[2].ops if each.code == "store")
    return op.code == "store" and op.operands[0] in stepped


class _Mover:
    def __init__(self, loop: Op, body: Region) -> None:
        self.loop, self.ops, self.inside = loop, list(walk(body.ops)), set(walk([loop]))
        self.plain = plain_variables(body.ops)

    def run(self) -> list[Op]:
        moved: list[Op] = []
        for region in regions_within(self.loop.regions[1]):
            for op in [each for each in region.ops if each.code == "allocate" and each.detail != "zeroed"]:
                ahead: list[Op] = []
                if (size := self._repeated(op.operands[0], ahead)) and self._detach(op, region):
                    op.operands, op.detail = [size], "scoped"
                    moved += *ahead, op
        return moved

    def _users(self, value: Operand, *codes: str) -> list[Op]:
        return [op for op in self.ops if value in op.operands and (not codes or op.code in codes)]

    def _repeated(self, value: Operand, ahead: list[Op]) -> Operand | None:
        """The same value, from operations that go before the loop. None if it may change in it."""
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
        copies: dict[Any, Any] = {each: self._repeated(each, ahead) for each in op.operands}
        if None in copies.values():
            return None
        ahead.append(clone(op, copies))
        return ahead[-1].result

    def _detach(self, allocation: Op, region: Region) -> bool:
        """Takes it out with its `free`, if it goes into a variable that is never given anything else."""
        (cast, *others), frees = self._users(allocation.result) or [allocation], []
        stores = self._users(cast.result, "store") if cast.code == "cast" and not others else []
        if len(stores) != 1 or not 0 < (element := target_of(cast.result.type)).size <= LARGEST_WORKSPACE:
            return False
        if allocation.detail != "scoped":
            variable = stores[0].operands[0]
            loads = [op.result for op in self._users(variable, "load")]
            frees = [op for each in loads for op in self._users(each, "free")]
            is_fixed = variable in self.plain and self._users(variable, "store") == stores
            if not is_fixed or len(frees) != 1 or not {*frees, *stores} <= set(region.ops):
                return False
        region.ops = [op for op in region.ops if op not in (allocation, *frees)]
        allocation.attributes["content"] = Array(element, LARGEST_WORKSPACE // element.size)
        allocation.result.name = f"{name_of(stores[0].operands[0])}_memory"
        cast.attributes["is_renewed"] = True
        return True
