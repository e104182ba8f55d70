"""What an expression comes to ([basic.lval]), and the builder that collects a function's operations.

Lowering `a[i]` gives an `Lvalue`, which is an address, as it is not yet known whether it will be read or
written. Reading it emits a load, and gives an `Rvalue`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Region, Value, clone, substitute
from ...ir.operations import COMPARISONS, EXITS, evaluate
from ...ir.pointers import root_of, steps_of
from ...ir.undefined import undefined_case
from ..errors import DEEPEST_REGION, LARGEST_LOCAL, MOST_OPERATIONS, fail, unsupported
from ..semantics import c_types as c
from ..semantics.routines import Routine
from ..semantics.scopes import Scope

if TYPE_CHECKING:
    from .callees.dispatch import Dispatcher


@dataclass(slots=True)
class Rvalue:
    """A value. Structs exist only in memory, so a struct's `operand` is the address to copy it from."""

    type: c.CType
    operand: Operand
    span: Span
    is_product: bool = False  # Straight from `*`, and so free to be fused into an addition.
    origin: Lvalue | None = None  # What a reference would bind to.

    @property
    def is_lvalue(self) -> bool:
        """Whether it was read from an lvalue."""
        return self.origin is not None and not self.origin.is_temporary

    @property
    def may_move(self) -> bool:
        """Whether `T &&` binds to it."""
        return not self.is_lvalue and not (self.origin or self).type.const

    @property
    def is_prvalue(self) -> bool:
        """Whether nothing else refers to it, so that an object can take it over with no constructor."""
        return not self.is_lvalue and not (self.origin and self.origin.is_xvalue)


@dataclass(slots=True)
class Lvalue:
    """An object in memory, perhaps a temporary. An array's `address` is that of its first element."""

    type: c.CType
    address: Operand
    span: Span
    bits: c.Bits | None = None
    known: Operand | None = None  # Its value, if it is a constant or has just been assigned.
    is_temporary: bool = False  # Whether `T &&` binds to it, so that C++ would call it an rvalue.
    is_xvalue: bool = False  # It only passes for a temporary, as after `std::move`.
    declared_type: c.CType | None = None  # Of a member, for `decltype`.


Term = Rvalue | Lvalue
AnyOperand = TypeVar("AnyOperand", bound=Operand)


def nothing(span: Span) -> Rvalue:
    """The value of an expression whose type is `void`."""
    return Rvalue(c.VOID, Constant(ir.VOID, 0), span)


class Emitter(Builder):
    """Builds one function's operations. It does arithmetic on constants at once (constant folding).

    One that `is_unevaluated` serves `sizeof`, `decltype` or a constant expression, and no kernel gets its
    operations.
    """

    def __init__(self, scope: Scope, is_unevaluated: bool = False, routine: Routine | None = None) -> None:
        super().__init__()
        self.scope, self.compilation = scope, scope.compilation
        self.is_unevaluated, self.routine = is_unevaluated, routine
        self.locals = Builder()
        self.callees: dict[Routine | Dispatcher, Span] = {}
        self.warp_size_use: Span | None = None  # To nvcc it is no constant, though we fold it.
        self.has_folded_undefined = False  # Whether a fold met undefined behaviour, as in `1 << 40`.
        self._own: set[Operand] = set()
        self._temporaries: set[Operand] = set()
        self._relocated: dict[Operand, Operand] = {}
        self._relocation_steps: list[Op] = []
        self._depth = self._operations = self._local_bytes = self._blocks = 0

    def at(self, span: Span) -> Self:
        """Give this place in the source to the operations that follow."""
        self.span = span
        return self

    def emit(self, code: str, *operands: Operand, **rest: Any) -> Op:
        self._operations += 1
        if self._operations > MOST_OPERATIONS:
            fail("limit", f"this function has more than {MOST_OPERATIONS:,} operations", self.span)
        return super().emit(code, *operands, **rest)

    def fold(self, code: str, *operands: Operand, type: ir.Scalar | None = None) -> Operand:
        """Emit arithmetic or a comparison, or work it out. Only `convert` and `bitcast` need their `type`."""
        source = ir.scalar_of(operands[-1].type)
        type = type or (ir.BOOL if code in COMPARISONS else source)
        numbers = [operand.value for operand in operands if isinstance(operand, Constant)]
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
        if isinstance(pointer, Constant):
            return Constant(ir.U64, 0)
        return self.value("address", ir.U64, pointer)

    def local(self, content: ir.Type, name: str = "") -> Value:
        """Memory for a variable. All of a function's variables come before its first statement."""
        self._local_bytes += content.size
        if self._local_bytes > LARGEST_LOCAL and not self.is_unevaluated:
            fail("limit", f"a thread's variables may take at most {LARGEST_LOCAL >> 10} KB", self.span)
        self.locals.span = self.span
        return self.adopt(self.locals.local(content, name))

    def adopt(self, value: AnyOperand) -> AnyOperand:
        """Note that the value is this function's, so that a name may stand for it."""
        self._own.add(value)
        return value

    def owns(self, address: Operand) -> bool:
        """Whether this function can reach the address. A lambda cannot reach the outer function's."""
        return not isinstance(address, Value) or address in self._own

    def retract(self, op: Op | None) -> None:
        """Take back an operation that has just been emitted, and turned out not to be wanted."""
        for at in reversed(range(len(self.ops))):
            if self.ops[at] is op:
                del self.ops[at]
                return

    def temporary(self, type: c.CType, span: Span) -> Lvalue:
        if (record := c.record_within(type)) and record.has_destructor and not self.is_unevaluated:
            note = f"`{record.name}` has one; keep it in a variable, and pass that by reference"
            unsupported("temporaries and copies of objects that have a destructor", span, note)
        address = self.at(span).local(type.ir)
        self._temporaries.add(address)
        return Lvalue(type, address, span, is_temporary=True)

    def is_temporary(self, address: Operand) -> bool:
        return address in self._temporaries

    def relocate(self, local: Operand, target: Operand) -> bool:
        """Puts a local object at `target` from the start, if that address never changes in the function."""
        steps, target = list(steps_of(target)), root_of(target)
        if not all(isinstance(operand, Constant) for step in steps for operand in step.operands[1:]):
            return False
        if isinstance(target, Value) and target.op and target.op.code != "local":
            return False
        copies: dict[Any, Operand] = {}
        steps = [clone(step, copies) for step in reversed(steps)]
        self._relocation_steps[:0] = steps  # An object is relocated after its parts are.
        self._relocated[local] = steps[-1].result if steps else target
        return True

    def with_locals(self, ops: list[Op]) -> list[Op]:
        """The whole function: its variables, and then these operations."""
        targets = {}
        for local, target in self._relocated.items():
            while target in self._relocated:
                target = self._relocated[target]
            targets[local] = target
        body = self._relocation_steps + ops
        substitute(body, targets)
        return [op for op in self.locals.ops if op.result not in targets] + body

    def warn(self, message: str, span: Span, *notes: str) -> None:
        if not self.is_unevaluated:
            self.compilation.warn(message, span, *notes)

    @contextmanager
    def region(self, span: Span) -> Iterator[Region]:
        """A new region. What follows an exit such as `return` in it is checked, and then dropped."""
        self._depth += 1
        if self._depth > DEEPEST_REGION:
            fail("limit", f"branches and loops are nested more than {DEEPEST_REGION} deep", span)
        with self.inside(Region()) as region:
            yield region
        self._depth -= 1
        first_exit = next((at for at, op in enumerate(region.ops) if op.code in EXITS), len(region.ops))
        del region.ops[first_exit + 1 :]

    @contextmanager
    def braces(self) -> Iterator[None]:
        """Numbers a block's variables and operations, so that the checker can tell where their lives end."""
        first_local, first_op = len(self.locals.ops), len(self.ops)
        yield
        # Offloading may share one block's operations out among several kernels.
        if (declared := self.locals.ops[first_local:]) and not self.compilation.is_c:
            self._blocks += 1
            for op in declared + self.ops[first_op:]:
                op.blocks += (self._blocks,)

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        """Look names up in that scope for a while."""
        outer, self.scope = self.scope, scope
        yield
        self.scope = outer
