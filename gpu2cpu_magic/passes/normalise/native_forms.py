"""The pass that uses the CPU's own instructions for some of CUDA's library."""

from ...ir.nodes import Op, Program
from ...ir.types import is_pointer
from ..remarks import PassResult, quoted

OPERATION_FOR = {
    "__dp4a": "dot_bytes",
    "__half_bits_to_float": "from_half",
    "__float_to_half_bits": "to_half",
}


def native_forms(program: Program) -> PassResult:
    """Replaces a call into CUDA's library with one operation, if CPUs have one for it (idiom recognition).

    The library is written in plain CUDA, so that it can be translated to any language. Its `__dp4a` is some
    twenty shifts, products and sums, and its conversions of `half` are a dozen operations each.

        %sum = call __dp4a %a, %b, %c      =>   %sum = dot_bytes %a, %b, %c

    The results are the same to the bit. The pass must come before `inline`.
    """
    result = PassResult()
    has_halves = program.vectors.has("f16c") or program.vectors.has("neon")
    for op in program.walk():
        operation = _operation_for(op, program)
        if operation == "dot_bytes" or (operation and has_halves):
            op.code, op.detail = operation, ""
            result.did(f"{quoted(op, 'this')} uses the CPU's own instructions", op.span)
    return result.without_repeats()


def _operation_for(op: Op, program: Program) -> str | None:
    """Of a function's overloads, only those that take numbers have an operation."""
    if op.code != "call" or any(is_pointer(operand.type) for operand in op.operands):
        return None
    span = program.functions[op.detail].span
    return OPERATION_FOR.get(op.detail.partition(".")[0]) if span and span.source.is_library else None
