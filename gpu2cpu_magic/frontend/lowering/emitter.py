"""The builder that collects one function's operations, and knows where its variables and temporaries are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.nodes import FALSE, TRUE, Constant, Op, Operand, Region, Value
from ...ir.operations import COMPARISONS, EXITS, evaluate
from ...ir.undefined import undefined_case
from ..errors import DEEPEST_REGION, LARGEST_LOCAL, MOST_OPERATIONS, fail
from ..semantics.entities import Variable
from ..semantics.routines import Routine

if TYPE_CHECKING:
    from .dispatch import Dispatcher
    from .functions import Lowering

USUAL_ALIGNMENT = 16  # Every variable has at least this.


def content_of(variable: Variable) -> ir.Type:
    """The type of a variable's memory. Only an array can have an alignment of its own."""
    content = variable.type.ir
    alignment = max(variable.alignment, variable.type.alignment)
    if isinstance(content, ir.Array) and alignment > content.alignment:
        return replace(content, asked_alignment=alignment)
    return ir.Array(content, 1, alignment) if alignment > max(content.alignment, USUAL_ALIGNMENT) else content


class Emitter(Builder):
    """It does arithmetic on constants at once (constant folding).

    One with no `routine` serves a constant expression, and no kernel gets its operations.
    """

    def __init__(self, unit: Lowering, routine: Routine | None = None) -> None:
        super().__init__()
        self.unit, self.routine = unit, routine
        self.locals, self.prologue = Builder(), Builder()
        self.variables: dict[Variable, Operand] = {}  # The address of each, or its value if it is only that.
        self.callees: dict[Routine | Dispatcher, Span] = {}
        self.has_folded_undefined = False  # Whether a fold met undefined behaviour, as in `1 << 40`.
        self.has_unknown_objects = False  # Whether a constant expression names what exists only at run time.
        self.reads_only_constants = False  # Whether any other variable counts as such an object.
        self._cleanups: list[Callable[[], None]] = []  # Of the temporaries in this full-expression.
        self._is_conditional = False  # Whether this part of it may be skipped.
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

    # ---- Constant folding

    def fold(self, code: str, *operands: Operand, type: ir.Scalar | None = None) -> Operand:
        """Emit arithmetic or a comparison, or work it out. Only `convert` and `bitcast` need their `type`."""
        source = ir.scalar_of(operands[-1].type)
        type = type or (ir.BOOL if code in COMPARISONS else source)
        numbers = [operand.value for operand in operands if isinstance(operand, Constant)]
        if len(numbers) < len(operands) or (code in ("div", "rem") and type.is_integer and not numbers[1]):
            return self.value(code, type, *operands)
        if undefined_case(code, type, numbers):
            self.has_folded_undefined = True
            if self.routine:
                self.value(code, type, *operands)  # Nothing uses it, but the checker reports it.
        return Constant(type, evaluate(code, type, source, numbers))

    def convert(self, operand: Operand, type: ir.Type) -> Operand:
        return operand if operand.type is type else self.fold("convert", operand, type=ir.scalar_of(type))

    def cast(self, pointer: Operand, type: ir.Type) -> Operand:
        if pointer.type == type:
            return pointer
        return Constant(type, 0) if isinstance(pointer, Constant) else self.value("cast", type, pointer)

    def address(self, pointer: Operand) -> Operand:
        """A pointer as a number. One to a function is a number already."""
        if not ir.is_pointer(pointer.type):
            return pointer
        if isinstance(pointer, Constant):
            return Constant(ir.U64, 0)
        return self.value("address", ir.U64, pointer)

    def moved(self, pointer: Operand, bytes: Operand | int, type: ir.Type) -> Operand:
        """The pointer of that type that is so many bytes further on."""
        if bytes:
            steps = Constant(ir.I32, bytes) if isinstance(bytes, int) else bytes
            pointer = self.index(self.cast(pointer, ir.Pointer(ir.U8)), steps)
        return self.cast(pointer, type)

    def moved_unless_null(self, pointer: Operand, bytes: int, type: ir.Type) -> Operand:
        """As `moved`, but a null pointer stays null."""
        is_null = self.fold("eq", self.address(pointer), Constant(ir.U64, 0))
        step = self.compute("select", is_null, Constant(ir.I32, 0), Constant(ir.I32, bytes))
        return self.moved(pointer, step, type)

    # ---- Memory

    def local(self, content: ir.Type, name: str = "") -> Value:
        """Memory for a variable. All of a function's variables come before its first statement."""
        self._local_bytes += content.size
        if self._local_bytes > LARGEST_LOCAL and self.routine:
            fail("limit", f"a thread's variables may take at most {LARGEST_LOCAL >> 10} KB", self.span)
        self.locals.span = self.span
        return self.locals.local(content, name)

    def declare(self, variable: Variable) -> Operand:
        """The address of a local variable, which is given memory if it has none yet."""
        if variable not in self.variables:
            self.variables[variable] = self.at(variable.span).local(content_of(variable), variable.name)
        return self.variables[variable]

    def whole(self, ops: list[Op]) -> list[Op]:
        """The whole function: its variables, and then these operations."""
        return self.locals.ops + self.prologue.ops + ops

    # ---- Regions

    @contextmanager
    def region(self, span: Span) -> Iterator[Region]:
        """A new region. What follows an exit such as `return` in it is dropped."""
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
        if declared := self.locals.ops[first_local:]:
            self._blocks += 1
            for op in declared + self.ops[first_op:]:
                op.blocks += (self._blocks,)

    def counting(self, start: int, end: Operand, span: Span) -> Iterator[Operand]:
        """Yields once, from within the body of `for (i = start; i < end; i++)`."""
        counter = self.at(span).local(end.type)
        self.store(counter, Constant(end.type, start))
        with self.inside(Region()) as test:
            self.emit("yield", self.fold("lt", self.load(counter), end))
        with self.region(span) as body:
            yield self.load(counter)
        with self.at(span).inside(Region()) as step:
            self.store(counter, self.fold("add", self.load(counter), Constant(end.type, 1)))
        self.emit("while", regions=[test, body, step])

    # ---- Temporaries ([class.temporary])

    @contextmanager
    def full_expression(self) -> Iterator[None]:
        """At its end, the temporaries that were made in it are destroyed, last first."""
        outer = (self._cleanups, self._is_conditional)
        self._cleanups = []
        self._is_conditional = False
        yield
        for cleanup in reversed(self._cleanups):
            cleanup()
        self._cleanups, self._is_conditional = outer

    @contextmanager
    def branch(self, span: Span) -> Iterator[Region]:
        """A region for a part of an expression that may be skipped, as in `?:`."""
        outer, self._is_conditional = self._is_conditional, True
        with self.region(span) as region:
            yield region
        self._is_conditional = outer

    def clean_up_later(self, cleanup: Callable[[], None], span: Span) -> None:
        """Note how to destroy a temporary that has just been made. In a branch, a flag notes that it was."""
        if not self._is_conditional:
            return self._cleanups.append(cleanup)
        is_alive = self.at(span).local(ir.BOOL)
        self.prologue.span = span
        self.prologue.store(is_alive, FALSE)
        self.store(is_alive, TRUE)

        def if_alive() -> None:
            with self.region(span) as region:
                cleanup()
                self.store(is_alive, FALSE)
            self.at(span).emit("if", self.load(is_alive), regions=[region, Region()])

        return self._cleanups.append(if_alive)
