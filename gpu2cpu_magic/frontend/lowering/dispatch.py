"""A virtual call, or one through a pointer, becomes a choice among the functions that it may lead to.

A function pointer is a number, and so is an object's `vptr`. The candidates are the functions of that type
whose addresses the unit takes, or the overriders in the unit's classes. So the IR has only plain calls, which
every pass and translation knows, and a bad pointer leads nowhere.

    op(a, b)     =>     if (op == add) return add(a, b);
                        if (op == mul) return mul(a, b);
                        trap

This is known as defunctionalisation.
"""

from __future__ import annotations

from collections import defaultdict
from functools import reduce
from typing import TYPE_CHECKING

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Function, Operand, Program, Region, Value, zero
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.classes import virtuals
from . import calls, places
from .emitter import Emitter

if TYPE_CHECKING:
    from .functions import Lowering

LONGEST_QUOTE = 40


class Dispatcher:
    """The function that makes the choice for one call. Its first argument decides."""

    plain_name = ""

    def __init__(self, unit: Lowering, type: c.FunctionType, first: Value, span: Span) -> None:
        self.unit = unit
        self.type = type
        self.first = first
        self.span = span

    def targets(self) -> list[virtuals.Target]:
        """Where it may lead, as far as the unit has been read."""
        raise NotImplementedError

    def _number(self, code: Emitter) -> Operand:
        raise NotImplementedError

    def _objects(self, code: Emitter, target: virtuals.Target) -> list[Operand]:
        """The `this` of the function that is chosen, if it has one."""
        raise NotImplementedError

    def _refuse(self, code: Emitter, number: Operand) -> None:
        """Emit the trap for a number that has matched no function."""
        raise NotImplementedError

    def lower(self) -> tuple[Function, Emitter]:
        code = Emitter(self.unit).at(self.span)
        returns = self.type.returns
        result = []
        if places.is_in_memory(returns):
            returns, result = c.VOID, [Value(ir.Pointer(returns.ir), "result")]
        passed = enumerate(map(places.as_passed, self.type.parameters), 1)
        arguments = [Value(type, f"argument{position}") for position, type in passed]
        number, numbers = self._number(code), defaultdict(list)
        for target in self.targets():
            numbers[target._replace(number=0)].append(Constant(ir.U64, target.number))
        for target, its_numbers in numbers.items():
            with code.inside(Region()) as taken:
                own = c.VOID if result else target.routine.type.returns
                operands = [*result, *self._objects(code, target), *arguments]
                given = calls.emit(code, target.routine, own, operands, self.span)
                code.emit("return", *([] if c.is_void(returns) else [_covariant(code, given, own, returns)]))
            matches = (code.compute("eq", number, constant) for constant in its_numbers)
            code.emit("if", reduce(lambda a, b: code.compute("or", a, b), matches), regions=[taken, Region()])
        self._refuse(code, number)
        if not c.is_void(returns):
            code.emit("return", zero(returns.ir))
        body = Region(code.ops, [*result, self.first, *arguments])
        return Function(self.unit.name_of(self), body, returns.ir, self.span), code


def _covariant(code: Emitter, result: Operand, own: c.CType, wanted: c.CType) -> Operand:
    """An overrider may return a pointer to a class that is derived from the one that the call expects."""
    addresses = (c.PointerTo, c.ReferenceTo)
    if own == wanted or not isinstance(own, addresses) or not isinstance(wanted, addresses):
        return result
    distance = c.offset_of(next(iter(c.paths_to_base(own.target, wanted.target)), ()))
    if not distance:
        return code.cast(result, wanted.ir)
    return code.moved_unless_null(result, distance, wanted.ir)


class ThroughPointer(Dispatcher):
    plain_name = "call_through_pointer"

    def __init__(self, call: tree.CallThrough, unit: Lowering) -> None:
        type = c.function_of(call.pointer.type)
        text = call.pointer.span.text
        assert type
        super().__init__(unit, type.without_noexcept, Value(ir.U64, "function"), call.span)
        self.title = f"`{text}`" if len(text) <= LONGEST_QUOTE and "\n" not in text else "this pointer"

    def targets(self) -> list[virtuals.Target]:
        addressed = self.unit.compilation.addressed.items()
        suited = ((number, routine) for number, routine in addressed if routine.type == self.type)
        return [virtuals.Target(number, routine, 0) for number, routine in suited]

    def _number(self, code: Emitter) -> Operand:
        return self.first

    def _objects(self, code: Emitter, target: virtuals.Target) -> list[Operand]:
        closure = target.routine.receiver  # A lambda that captures nothing never looks at its object.
        return [zero(ir.Pointer(closure.ir))] if closure else []

    def _refuse(self, code: Emitter, number: Operand) -> None:
        stray = (
            f"leads to no `__device__` function of type `{self.type}`; "
            "the host can get such a pointer only by reading a `__device__` variable that holds it"
        )
        sides = [Region(), Region()]
        for side, problem in zip(sides, ("is null", stray), strict=True):
            with code.inside(side):
                code.emit("trap", message=f"{self.title} is called, but {problem}")
        code.emit("if", code.compute("eq", number, zero(ir.U64)), regions=sides)


class Virtual(Dispatcher):
    plain_name = "call_virtual"

    def __init__(self, call: tree.Call, unit: Lowering) -> None:
        assert call.routine.receiver
        self.routine, self.receiver = call.routine, call.routine.receiver.plain
        super().__init__(unit, call.routine.type, Value(ir.Pointer(self.receiver.ir), "this"), call.span)

    def targets(self) -> list[virtuals.Target]:
        return list(virtuals.targets_of(self.routine))

    def _number(self, code: Emitter) -> Operand:
        paths = (path for path, _ in virtuals.vptrs(self.receiver.record, self.span))
        object = places.Place(self.receiver, self.first, self.span)
        return places.load(code, places.along(code, object, min(paths, key=c.offset_of)))

    def _objects(self, code: Emitter, target: virtuals.Target) -> list[Operand]:
        assert target.routine.receiver
        return [code.moved(self.first, target.distance, ir.Pointer(target.routine.receiver.ir))]

    def _refuse(self, code: Emitter, number: Operand) -> None:
        problem = (
            "it is pure here, or device code did not construct the object; "
            "one that the host made cannot be used"
        )
        code.emit("trap", message=f"the virtual `{self.routine.title}` is called, but {problem}")


def is_in(program: Program) -> bool:
    """Whether the program makes any such choice."""
    return any(name.startswith((ThroughPointer.plain_name, Virtual.plain_name)) for name in program.functions)
