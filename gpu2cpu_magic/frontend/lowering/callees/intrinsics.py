"""What the library cannot write in CUDA: `printf`, and `__ir_NAME` for the IR's operation NAME."""

from functools import reduce

from pycparser import c_ast

from ....diagnostics import Span
from ....ir import types as ir
from ....ir.nodes import FALSE, THREAD_RANK, TRUE, Constant
from ....ir.operations import OPERATIONS
from ...errors import fail, unsupported
from ...semantics import c_types as c
from ...semantics.checks import printf_formats
from ...semantics.templates import traits
from ...syntax.nodes import Node
from .. import conversions, expressions
from ..emitter import Emitter, Rvalue, nothing

# The types of the operands, and then of the result.
FIXED: dict[str, tuple[c.CType, ...]] = {
    "fence": (c.VOID,),
    "barrier": (c.VOID,),
    "barrier_count": (c.BOOL, c.UNSIGNED),
    "warp_barrier": (c.UNSIGNED, c.VOID),
    "ballot": (c.UNSIGNED, c.BOOL, c.UNSIGNED),
    "active_mask": (c.UNSIGNED,),
    "clock": (c.UNSIGNED_LONG,),
    "allocate": (c.UNSIGNED_LONG, c.PointerTo(c.VOID)),
    "free": (c.PointerTo(c.VOID), c.VOID),
}


def is_intrinsic(name: str) -> bool:
    return name == "printf" or name.startswith("__ir_")


def call(code: Emitter, name: str, arguments: list[Node], span: Span) -> Rvalue:
    """Lower a call of an intrinsic. A string that comes first is the operation's word, format or message."""
    word = None
    if arguments and isinstance(arguments[0], c_ast.Constant) and arguments[0].type == "string":
        word = arguments[0].value.partition(b"\0")[0].decode(errors="surrogateescape")
        arguments = arguments[1:]
    values = [expressions.value(code, argument) for argument in arguments]
    if name == "printf":
        return _printf(code, word, values, span)
    operation = name.removeprefix("__ir_")
    # `assert` and `NAN` are macros, and so bring these two into users' code.
    if operation in ("trap", "assert") and word is not None:
        code.at(span).emit("trap", detail="assert" if operation == "assert" else "", message=word)
        return nothing(span)
    type = ir.SCALARS.get(operation.removeprefix("bitcast_"))
    if type and len(values) == 1 and c.is_number(values[0].type) and values[0].type.ir.bits == type.bits > 8:
        return Rvalue(c.OF_SCALAR[type], code.at(span).fold("bitcast", values[0].operand, type=type), span)
    if not span.source.is_library:
        fail("undeclared", f"`{name}` is not declared", span)
    if operation == "unsupported":
        unsupported(str(word), span)
    if operation == "trait":
        types = c.record_within(getattr(values[0].type, "target", c.VOID))
        assert word and types
        return Rvalue(c.BOOL, TRUE if traits.holds(word, types.arguments, span) else FALSE, span)
    if operation == "thread_rank":
        return Rvalue(c.UNSIGNED, THREAD_RANK, span)
    *parameters, result = _signature(operation, [value.type for value in values])
    operands = [conversions.implicit(code, *pair).operand for pair in zip(values, parameters, strict=True)]
    code.at(span)
    if OPERATIONS[operation].compute:
        return Rvalue(result, code.fold(operation, *operands), span)
    detail = word or ("block" if operation == "barrier" else "")
    op = code.emit(operation, *operands, results=[] if result == c.VOID else [result.ir], detail=detail)
    return Rvalue(result, op.result, span) if op.results else nothing(span)


def _signature(operation: str, given: list[c.CType]) -> tuple[c.CType, ...]:
    """The types of the operation's operands, and then of its result."""
    match operation, given:
        case "shuffle", [_, type, _]:
            return c.UNSIGNED, type, c.UNSIGNED, type
        case "atomic", [c.PointerTo(target) as pointer, *_]:
            return pointer, *[target] * len(given)
        case "select", [_, *choices]:
            return c.BOOL, *[_common(choices)] * 3
    return FIXED.get(operation) or (_common(given),) * (len(given) + 1)


def _common(types: list[c.CType]) -> c.Basic:
    return reduce(c.common_type, filter(c.is_number, types))


def _printf(code: Emitter, format: str | None, values: list[Rvalue], span: Span) -> Rvalue:
    """Lower `printf`. As on a GPU, it gives the number of its values, and not of the characters printed."""
    operands = []
    if format is None:
        if not values:
            fail("type", "`printf` needs a format", span)
        text = conversions.implicit(code, values.pop(0), c.PointerTo(c.CHAR.qualified(const=True)))
        operands.append(text.operand)
    for value in values:
        if c.is_number(value.type):
            type = c.DOUBLE if value.type.ir.is_float else c.promoted(value.type)
            value = conversions.explicit(code, value, type, value.span)
        elif not isinstance(value.type, c.PointerTo):
            fail("type", f"`printf` cannot print a `{value.type}`", value.span)
        operands.append(value.operand)
    op = code.at(span).emit("printf", *operands)
    if format is not None:
        op.attributes["format"] = format
        printf_formats.check(code, format, values, span)
    return Rvalue(c.INT, Constant(ir.I32, len(values)), span)
