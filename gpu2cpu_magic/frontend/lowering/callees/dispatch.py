"""A call through a pointer becomes a choice among the functions that the pointer may lead to.

Those are the ones of its type whose address is taken anywhere in the unit. So the IR has only plain calls,
which every pass and translation knows, and a bad pointer leads nowhere.

    op(a, b)     =>     if (op == add) return add(a, b);
                        if (op == mul) return mul(a, b);
                        trap

This is known as defunctionalisation.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from ....diagnostics import CompileError, Span
from ....ir import types as ir
from ....ir.builder import Builder
from ....ir.nodes import Constant, Function, Operand, Program, Region, Value, zero
from ...semantics import c_types as c
from ...semantics import signatures
from ...semantics.routines import Routine
from ...syntax.vocabulary import DEVICE_SPACES
from .. import functions

if TYPE_CHECKING:
    from ...semantics.file_scope import FileScope

NAME = "call_through_pointer"
LONGEST_QUOTE = 40


class Dispatcher:
    """The function that makes that choice for one call. `text` is the pointer, as the call spells it."""

    def __init__(self, pointer: c.FunctionPointer, text: str, top: FileScope, span: Span) -> None:
        self.pointer, self.top, self.span = pointer, top, span
        self.title = f"`{text}`" if len(text) <= LONGEST_QUOTE and "\n" not in text else "this pointer"
        self.ir_name = top.compilation.unique("function", NAME)
        self.callees: dict[Routine | Dispatcher, Span] = {}

    def lower(self) -> Function:
        _read_all_device_code(self.top)
        type, code = self.pointer.target, Builder(span=self.span)
        returns, result = type.returns.ir, []
        if isinstance(type.returns, c.Structure):
            returns, result = ir.VOID, [Value(ir.Pointer(type.returns.ir), "result")]
        results = [] if returns is ir.VOID else [returns]
        number = Value(ir.U64, "function")
        passed = map(c.as_passed, type.parameters)
        arguments = [Value(ir_type, f"argument{at}") for at, ir_type in enumerate(passed, 1)]
        for constant, routine in self.top.compilation.addressed.items():
            if (routine.returns, routine.parameters) != (type.returns, type.parameters):
                continue
            self.callees[routine] = self.span
            # A lambda that captures nothing never looks at its object.
            closure = [zero(ir.Pointer(routine.receiver.ir))] if routine.receiver else []
            with code.inside(Region()) as taken:
                operands: list[Operand] = [*result, *closure, *arguments]
                call = code.emit("call", *operands, results=results, detail=routine.ir_name)
                code.emit("return", *call.results)
            code.emit("if", code.compute("eq", number, constant), regions=[taken, Region()])
        self._refuse(code, number)
        if returns is not ir.VOID:
            code.emit("return", zero(returns))
        return Function(self.ir_name, Region(code.ops, [*result, number, *arguments]), returns, self.span)

    def _refuse(self, code: Builder, number: Value) -> None:
        """Emit the trap for a pointer that has matched no function."""
        stray = (
            f"leads to no `__device__` function of type `{self.pointer.target}`; "
            "the host can get such a pointer only by reading a `__device__` variable that holds it"
        )
        sides = [Region(), Region()]
        for side, problem in zip(sides, ("is null", stray), strict=True):
            with code.inside(side):
                code.emit("trap", message=f"{self.title} is called, but {problem}")
        code.emit("if", code.compute("eq", number, Constant(ir.U64, 0)), regions=sides)


def is_in(program: Program) -> bool:
    """Whether the program calls through a pointer."""
    return any(name.startswith(NAME) for name in program.functions)


def _read_all_device_code(top: FileScope) -> None:
    """Lower all the unit's device code, to learn which functions have their addresses taken.

    One kernel may store a pointer for another to call. Its mistakes are not this one's, though.
    """
    compilation, top = top.compilation, top.at_end()
    pending = list(compilation.kernels)
    for name in list(top.file.all_names()):
        for declaration in top.file.declarations(name):
            is_device_code = compilation.is_c or declaration.has_any("__global__", *DEVICE_SPACES)
            if declaration.start or not is_device_code:
                continue
            with suppress(CompileError):
                if not declaration.is_function:
                    top.at(declaration).find(name)
                elif declaration.body and (compilation.is_c or "__global__" in declaration.words):
                    pending.append(signatures.routine_of(declaration, name, top.at(declaration)))
    seen: set[Routine] = set()
    while pending := pending or [target for target in compilation.addressed.values() if target not in seen]:
        if (routine := pending.pop()) not in seen:
            seen.add(routine)
            with suppress(CompileError):
                functions.lower(routine, routine.span)
            pending += [callee for callee in routine.callees if not isinstance(callee, Dispatcher)]
