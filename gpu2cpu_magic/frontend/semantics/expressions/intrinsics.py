"""What the library cannot write in CUDA: `printf`, and `__ir_NAME` for the IR's operation NAME."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ....diagnostics import Span
from ....ir import types as ir
from ....ir.nodes import THREAD_RANK
from ...errors import fail, ill_formed, unsupported
from ...syntax.nodes import Node
from .. import c_types as c
from .. import tree
from ..checks import printf_formats
from ..conversions import initialisation, values
from ..names.scopes import Scope
from ..tree import Expression
from . import analyse

# The types of the operands, and then of the result.
FIXED: dict[str, tuple[c.CType, ...]] = {
    "fence": (c.VOID,),
    "barrier": (c.VOID,),
    "barrier_count": (c.BOOL, c.UNSIGNED),
    "warp_barrier": (c.UNSIGNED, c.VOID),
    "ballot": (c.UNSIGNED, c.BOOL, c.UNSIGNED),
    "active_mask": (c.UNSIGNED,),
    "clock": (c.UNSIGNED_LONG,),
    "allocate": (c.SIZE, c.ANY_POINTER),
    "free": (c.ANY_POINTER, c.VOID),
    "address": (c.PointerTo(c.VOID.qualified(const=True)), c.SIZE),
    "pointer": (c.SIZE, c.ANY_POINTER),
    "get_named": (c.BOOL,),
    "put_named": (c.BOOL, c.VOID),
}


def is_intrinsic(name: str) -> bool:
    return name == "printf" or name.startswith("__ir_")


def call(name: str, nodes: Sequence[Node], scope: Scope, span: Span) -> Expression:
    """A call of an intrinsic. A string that comes first is the operation's word, format or message."""
    arguments, word = analyse.arguments(nodes, scope), None
    if arguments and isinstance(first := arguments[0], tree.String):
        word = first.text.partition(b"\0")[0].decode(errors="surrogateescape")
        arguments = arguments[1:]
    operands = [values.read(argument, scope) for argument in arguments]
    if name == "printf":
        return _printf(word, operands, scope, span)
    operation = name.removeprefix("__ir_")
    # `assert` and `NAN` are macros, and so bring these two into users' code.
    if operation in ("trap", "assert") and word is not None:
        return tree.Intrinsic(c.VOID, span, operation, word, [])
    type = ir.SCALARS.get(operation.removeprefix("bitcast_"))
    if type and len(operands) == 1:
        given = operands[0].type
        if c.is_number(given) and given.number.bits == type.bits > 8:
            return tree.Intrinsic(c.OF_SCALAR[type], span, "bitcast", None, operands)
    if not span.source.is_library:
        fail("undeclared", f"`{name}` is not declared", span)
    if operation == "unsupported":
        unsupported(str(word), span)
    if operation == "thread_rank":
        return tree.Coordinate(c.UNSIGNED, span, THREAD_RANK)
    *parameters, result = _signature(operation, [operand.type for operand in operands])
    passed = [
        initialisation.copy_initialise(type, operand, scope)
        for type, operand in zip(parameters, operands, strict=True)
    ]
    return tree.Intrinsic(result.plain, span, operation, word, passed)


def _signature(operation: str, given: list[c.CType]) -> tuple[c.CType, ...]:
    """The types of the operation's operands, and then of its result."""
    match operation, given:
        case "shuffle", [_, type, _]:
            return c.UNSIGNED, type, c.UNSIGNED, type
        case "atomic", [c.PointerTo(target) as pointer, *_]:
            return pointer, *[target] * len(given)
        case "convert", [model, _]:  # The first operand is there only for its type.
            return *given, model
        case "product", _:
            return *given, c.VOID
        case "peek", [c.PointerTo(target) as pointer]:
            return pointer, target
        case "select", [_, *choices]:
            return c.BOOL, *[_common(choices)] * 3
    return FIXED.get(operation) or (_common(given),) * (len(given) + 1)


def _common(types: list[c.CType]) -> c.Basic:
    return reduce(c.common_type, filter(c.is_number, types))


def _printf(format: str | None, operands: list[Expression], scope: Scope, span: Span) -> Expression:
    passed = []
    if format is None:
        if not operands:
            ill_formed("`printf` needs a format", span)
        text_type = c.PointerTo(c.CHAR.qualified(const=True))
        passed.append(initialisation.copy_initialise(text_type, operands.pop(0), scope))
    for operand in operands:
        if not c.is_scalar(operand.type) or operand.type.ir is c.WIDE:
            ill_formed(f"`printf` cannot print a `{operand.type}`", operand.span)
        if c.is_number(operand.type):
            promoted = c.DOUBLE if c.is_float(operand.type) else values.promoted_type(operand)
            operand = values.converted(operand, promoted)
        passed.append(operand)
    if format is not None and not scope.is_unevaluated:
        printf_formats.check(format, operands, scope.compilation, span)
    return tree.Intrinsic(c.INT, span, "printf", format, passed)
