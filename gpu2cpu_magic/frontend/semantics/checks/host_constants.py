"""Warns of device code that needs the address of a host's `const` or `constexpr` variable.

nvcc gives device code the value of such a constant, but no copy of it in the GPU's memory.
"""

from collections.abc import Sequence

from ....diagnostics import Span
from ....ir.nodes import Builtin, Op, Operand, Value, Variable, defined_by, walk
from ....ir.pointers import root_of
from ....ir.types import Struct
from ...lowering.callees import min_max
from ...lowering.emitter import Emitter, Rvalue
from .. import c_types as c
from ..routines import Routine


def varies(operand: Operand) -> bool:
    """Whether it plainly comes from a built-in variable, or from a variable that is no constant."""
    pending, seen = [operand], set()
    for value in pending:
        if isinstance(value, Builtin):
            return True
        if isinstance(value, Value) and value.op and value not in seen:
            seen.add(value)
            local = defined_by(value.op.operands[0], "local") if value.op.code == "load" else None
            if local and local.result.name:
                return True
            pending += value.op.operands
    return False


def check_address(code: Emitter, address: Operand, span: Span) -> None:
    """Warn if an address that is needed while the kernel runs is that of a host's constant."""
    root, compilation = root_of(address), code.compilation
    if code.is_unevaluated or not code.routine or root not in compilation.host_constants:
        return
    assert isinstance(root, Variable)
    if isinstance(root.content, Struct) and not root.content.fields:  # A tag has nothing to read.
        return
    name = root.name.partition(".")[0]
    message = f"`{name}` is the host's constant, so nvcc rejects device code that needs it in memory"
    advice = "declare it `__device__` or `__constant__`, or copy it to a local variable first"
    if code.routine.is_constexpr and not (code.routine.receiver and code.routine.receiver.record.is_closure):
        code.routine.run_time_warnings.append((message, span, advice))
    else:
        code.warn(message, span, advice)


def check_subscript(code: Emitter, array: Rvalue, subscript: Operand, span: Span) -> None:
    """Warn if a host's constant array is given a subscript that varies."""
    if root_of(array.operand) in code.compilation.host_constants and varies(subscript):
        check_address(code, array.operand, span)


def check_elements_read(code: Emitter, statement: Sequence[Op]) -> None:
    """Warn if an expression statement reads an element of a host's constant array.

    nvcc may work out `weights[1]` in an initialiser, a constant call or a static member, but not here.
    """
    if any(op.code == "call" for op in walk(statement)):
        return
    are_members = code.compilation.host_constants
    for op in walk(statement):
        is_element = op.code == "load" and defined_by(op.operands[0], "index") and not op.whole
        if is_element and op.span and are_members.get(root_of(op.operands[0])) is False:
            check_address(code, op.operands[0], op.span)


def check_call(
    code: Emitter, routine: Routine, receiver: Rvalue | None, arguments: Sequence[Rvalue | None]
) -> None:
    """Warn if a call binds a host's constant to a reference, or passes a host's array.

    A `constexpr` function that is given only constants is worked out by the compiler.
    """
    assert code.routine
    if routine.is_constexpr and not any(varies(value.operand) for value in (receiver, *arguments) if value):
        return
    code.routine.run_time_callees.add(routine)
    if routine.is_library and routine.name in min_max.NAMES and not code.compilation.is_program:
        return
    if receiver and routine.receiver:
        check_address(code, receiver.operand, receiver.span)
    for argument, parameter in zip(arguments, routine.parameters, strict=False):
        if argument and argument.origin:
            type = argument.origin.type
            is_bound = isinstance(parameter, c.ReferenceTo) and parameter.target.plain == type.plain
            if is_bound or isinstance(type, c.ArrayOf):
                check_address(code, argument.origin.address, argument.span)


def check_constexpr_functions(kernel: Routine) -> None:
    """Give the warnings that were held back in the `constexpr` functions which a kernel runs.

    A `constexpr` function may use the host's constants freely, until a kernel calls it as it runs.
    """
    pending, compilation = [kernel], kernel.home.compilation
    for routine in pending:
        for message, span, advice in routine.run_time_warnings:
            compilation.warn(message, span, advice)
        pending += [callee for callee in routine.run_time_callees if callee not in pending]
