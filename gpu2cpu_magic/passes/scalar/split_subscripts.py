"""The pass that keeps subscripts in 32 bits."""

from ...analysis.affine import is_integer
from ...ir.builder import Builder
from ...ir.nodes import Operand, Program, defined_by
from ...ir.rewriting import rewrite
from ...ir.types import Array, target_of
from ..remarks import PassResult
from .dead_code import swept

DEEPEST = 4  # Sums within sums.


def split_subscripts(program: Program) -> PassResult:
    """Moves a pointer by each part of a 64-bit subscript in turn (address reassociation).

    Careful kernels find a row in 64 bits, and a column in 32. Their sum has 64, so its lanes fill twice the
    registers, and nothing shows that they are side by side. An address is a 64-bit sum too, so the parts may
    as well be added to it.

        x[(size_t)row * n + column]      =>      (x + (size_t)row * n)[column]
    """
    result = PassResult()
    for op, before in rewrite(program.regions()):
        if op.code != "index" or isinstance(target_of(op.operands[0].type), Array):
            continue
        parts = sorted(_parts_of(op.operands[1], DEEPEST), key=_is_narrow)
        if op.operands[1].type.size == 8 and len(parts) > 1:
            op.operands = [_moved(op.operands[0], parts[:-1], before), parts[-1]]
            result.did("this subscript keeps its last part in 32 bits", op.span)
    return swept(program, result.without_repeats())


def _is_narrow(part: Operand) -> bool:
    return part.type.size == 4


def _parts_of(subscript: Operand, depth: int) -> list[Operand]:
    """What a 64-bit number is the sum of. Those that were widened from 32 bits are given as they were."""
    widening = defined_by(subscript, "convert")
    if widening and is_integer(source := widening.operands[0]) and _is_narrow(source):
        return [source]
    total = defined_by(subscript, "add")
    if not total or not depth or subscript.type.size != 8:
        return [subscript]
    parts = [part for operand in total.operands for part in _parts_of(operand, depth - 1)]
    return parts if any(map(_is_narrow, parts)) else [subscript]


def _moved(pointer: Operand, parts: list[Operand], builder: Builder) -> Operand:
    for part in parts:
        pointer = builder.index(pointer, part)
    return pointer
