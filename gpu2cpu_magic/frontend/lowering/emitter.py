"""What an expression comes to, and the builder that collects a function's operations."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Region, Value, clone, defined_by, substitute
from ...ir.operations import COMPARISONS, EXITS, POINTER_STEPS, evaluate
from ...ir.undefined import undefined_case
from ..errors import DEEPEST_REGION, LARGEST_LOCAL, MOST_OPERATIONS, fail, unsupported
from ..semantics import c_types as c
from ..semantics.scopes import Scope

if TYPE_CHECKING:
    from ..semantics.signatures import Routine
    from .callees.dispatch import Dispatcher


@dataclass(slots=True)
class Rvalue:
    """A value. Structs exist only in memory, so a struct's `operand` is the address to copy it from."""

    type: c.CType
    operand: Operand
    span: Span
    is_product: bool = False  # Straight from `*`, and so free to be fused into an addition.
    origin: Place | None = None  # What a reference would bind to.

    @property
    def is_named(self) -> bool:
        """Whether it is an lvalue."""
        return self.origin is not None and not self.origin.is_temporary

    @property
    def may_move(self) -> bool:
        """Whether `T &&` binds to it."""
        return not self.is_named and not (self.origin or self).type.const

    @property
    def is_fresh(self) -> bool:
        """Whether nothing else refers to it, so that an object can take it over with no constructor."""
        return not self.is_named and not (self.origin and self.origin.is_moved)


@dataclass(slots=True)
class Place:
    """An object in memory (an lvalue). An array's `address` is that of its first element."""

    type: c.CType
    address: Operand
    span: Span
    bits: c.Bits | None = None
    known: Operand | None = None  # Its value, if it is a constant or has just been assigned.
    is_temporary: bool = False
    is_moved: bool = False  # It only passes for a temporary, as after `std::move`.
    declared_type: c.CType | None = None  # Of a member, for `decltype`.


Term = Rvalue | Place


def nothing(span: Span) -> Rvalue:
    return Rvalue(c.VOID, Constant(ir.VOID, 0), span)


class Emitter(Builder):
    """It does arithmetic on constants at once, which is all that a constant expression needs."""

    def __init__(self, scope: Scope, is_unevaluated: bool = False, routine: Routine | None = None) -> None:
        super().__init__()
        self.scope, self.is_unevaluated, self.routine = scope, is_unevaluated, routine
        self.locals = Builder()
        self.callees: dict[Routine | Dispatcher, Span] = {}
        self.warp_size_use: Span | None = None
        self.has_folded_undefined = False
        self._own: set[Operand] = set()
        self._temporaries: set[Operand] = set()
        self._relocated: dict[Operand, Operand] = {}
        self._relocation_steps: list[Op] = []
        self._depth = self._operations = self._local_bytes = self._blocks = 0

    def at(self, span: Span) -> Self:
        self.span = span
        return self

    def emit(self, code: str, *operands: Operand, **rest: Any) -> Op:
        self._operations += 1
        if self._operations > MOST_OPERATIONS:
            fail("limit", f"this function has more than {MOST_OPERATIONS:,} operations", self.span)
        return super().emit(code, *operands, **rest)

    def fold(self, code: str, *operands: Operand, type: ir.Scalar | None = None) -> Operand:
        """Arithmetic or a comparison. Only `convert` and `bitcast` need to be given their `type`."""
        source = ir.scalar_of(operands[-1].type)
        type = type or (ir.BOOL if code in COMPARISONS else source)
        numbers = [each.value for each in operands if isinstance(each, Constant)]
        if len(numbers) < len(operands) or (code in ("div", "rem") and type.is_integer and not numbers[1]):
            return self.value(code, type, *operands)
        if undefined_case(code, type, numbers):
            self.has_folded_undefined = True
            if not self.is_unevaluated:
                self.value(code, type, *operands)  # Nothing uses it, but the checker reports it.
        return Constant(type, evaluate(code, type, source, numbers))

    def convert(self, operand: Operand, type: ir.Type) -> Operand:
        return operand if operand.type is type else self.fold("convert", operand, type=ir.scalar_of(type))

    def cast(self, pointer: Operand, type: ir.Type) -> Operand:
        if pointer.type == type:
            return pointer
        return Constant(type, 0) if isinstance(pointer, Constant) else self.value("cast", type, pointer)

    def address(self, pointer: Operand) -> Operand:
        return (
            Constant(ir.U64, 0) if isinstance(pointer, Constant) else self.value("address", ir.U64, pointer)
        )

    def local(self, content: ir.Type, name: str = "") -> Value:
        """All of a function's variables come before its first statement."""
        self._local_bytes += content.size
        if self._local_bytes > LARGEST_LOCAL and not self.is_unevaluated:
            fail("limit", f"a thread's variables may take at most {LARGEST_LOCAL >> 10} KB", self.span)
        self.locals.span = self.span
        self._own.add(address := self.locals.local(content, name))
        return address

    def adopt(self, value: Operand) -> Operand:
        """As one that a name may stand for. Those of any other function are out of reach."""
        self._own.add(value)
        return value

    def owns(self, address: Operand) -> bool:
        return not isinstance(address, Value) or address in self._own

    def retract(self, op: Op | None) -> None:
        if (
            at := next((at for at in reversed(range(len(self.ops))) if self.ops[at] is op), None)
        ) is not None:
            del self.ops[at]

    def temporary(self, type: c.CType, span: Span) -> Place:
        if (record := c.record_within(type)) and record.has_destructor and not self.is_unevaluated:
            note = f"`{record.name}` has one; keep it in a variable, and pass that by reference"
            unsupported("temporaries and copies of objects that have a destructor", span, note)
        self._temporaries.add(address := self.at(span).local(type.ir))
        return Place(type, address, span, is_temporary=True)

    def is_temporary(self, address: Operand) -> bool:
        return address in self._temporaries

    def relocate(self, local: Operand, target: Operand) -> bool:
        """Puts a local object at `target` from the start, if that address never changes in the function."""
        steps = []
        while step := defined_by(target, *POINTER_STEPS):
            if any(not isinstance(operand, Constant) for operand in step.operands[1:]):
                return False
            steps.append(step)
            target = step.operands[0]
        if isinstance(target, Value) and target.op and target.op.code != "local":
            return False
        copies: dict[Any, Operand] = {}
        steps = [clone(step, copies) for step in reversed(steps)]
        self._relocation_steps[:0] = steps  # An object is relocated after its parts are.
        self._relocated[local] = steps[-1].result if steps else target
        return True

    def with_locals(self, ops: list[Op]) -> list[Op]:
        """The whole function: its variables, and then these operations."""
        places = {}
        for local, target in self._relocated.items():
            while target in self._relocated:
                target = self._relocated[target]
            places[local] = target
        substitute(body := self._relocation_steps + ops, places)
        return [op for op in self.locals.ops if op.result not in places] + body

    def warn(self, message: str, span: Span, *notes: str) -> None:
        if not self.is_unevaluated:
            self.scope.top.compilation.warn(message, span, *notes)

    @contextmanager
    def region(self, span: Span) -> Iterator[Region]:
        """A new region. What follows an exit such as `return` in it is checked, and then dropped."""
        self._depth += 1
        if self._depth > DEEPEST_REGION:
            fail("limit", f"branches and loops are nested more than {DEEPEST_REGION} deep", span)
        with self.inside(Region()) as region:
            yield region
        self._depth -= 1
        del region.ops[
            next((at + 1 for at, op in enumerate(region.ops) if op.code in EXITS), len(region.ops)) :
        ]

    @contextmanager
    def braces(self) -> Iterator[None]:
        """Numbers a block's variables and operations, so that the checker can tell where their lives end."""
        first_local, first_op = len(self.locals.ops), len(self.ops)
        yield
        # Offloading may share one block's operations out among several kernels.
        if (declared := self.locals.ops[first_local:]) and not self.scope.top.compilation.is_c:
            self._blocks += 1
            for op in declared + self.ops[first_op:]:
                op.blocks += (self._blocks,)

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        yield
        self.scope = outer
