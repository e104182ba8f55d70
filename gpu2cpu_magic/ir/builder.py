"""Appends operations to a list, working out their result types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..diagnostics import Span
from .nodes import Op, Operand, Region, Value
from .operations import COMPARISONS
from .types import BOOL, Struct, Type, lane_count, pointer_into, target_of, with_lanes


def address_type(pointer: Operand, step: Operand | str) -> Type:
    """The type of `&pointer[step]`, or of `&pointer->step`."""
    target = target_of(pointer.type)
    if isinstance(step, str):
        assert isinstance(target, Struct)
        return with_lanes(pointer_into(target.fields[step].type), lane_count(pointer.type))
    return with_lanes(pointer_into(target), lane_count(pointer.type, step.type))


class Builder:
    """Makes operations. Each goes to the end of `ops`, and carries `span`."""

    def __init__(self, ops: list[Op] | None = None, span: Span | None = None) -> None:
        self.ops = [] if ops is None else ops
        self.span = span

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        """Within this `with` block, new operations go to the region."""
        outer, self.ops = self.ops, region.ops
        try:
            yield region
        finally:
            self.ops = outer

    def emit(
        self,
        code: str,
        *operands: Operand,
        results: Sequence[Type] = (),
        regions: Sequence[Region] = (),
        detail: str = "",
        mask: Operand | None = None,
        **attributes: Any,
    ) -> Op:
        """Appends any operation. The keywords that are not named here are its attributes."""
        values = [Value(type) for type in results]
        self.ops.append(Op(code, list(operands), values, list(regions), detail, attributes, mask, self.span))
        return self.ops[-1]

    def value(self, code: str, type: Type, *operands: Operand, name: str = "", **rest: Any) -> Value:
        """Appends an operation that has one result, and gives that."""
        result = self.emit(code, *operands, results=[type], **rest).result
        result.name = name
        return result

    def compute(self, code: str, *operands: Operand, name: str = "") -> Value:
        """Arithmetic, a comparison or a `select`."""
        type = BOOL if code in COMPARISONS else operands[-1].type
        lanes = lane_count(*(operand.type for operand in operands))
        return self.value(code, with_lanes(type, lanes), *operands, name=name)

    def convert(self, operand: Operand, type: Type) -> Operand:
        type = with_lanes(type, lane_count(operand.type))
        return operand if operand.type == type else self.value("convert", type, operand)

    def local(self, content: Type, name: str = "") -> Value:
        return self.value("local", pointer_into(content), name=name, content=content)

    def index(self, pointer: Operand, subscript: Operand) -> Value:
        return self.value("index", address_type(pointer, subscript), pointer, subscript)

    def field(self, pointer: Operand, name: str) -> Value:
        return self.value("field", address_type(pointer, name), pointer, detail=name)

    def load(self, pointer: Operand, volatile: bool = False) -> Value:
        return self.value("load", target_of(pointer.type), pointer, detail="volatile" if volatile else "")

    def store(self, pointer: Operand, value: Operand, volatile: bool = False) -> None:
        self.emit("store", pointer, value, detail="volatile" if volatile else "")
