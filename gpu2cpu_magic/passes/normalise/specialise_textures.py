"""The pass that fixes how a launch's textures are read."""

from collections.abc import Sequence
from typing import Any

from ...ir.nodes import Constant, Operand, Program, defined_by, substitute
from ...ir.pointers import fixed_offset, root_of
from ...ir.types import U64
from ..remarks import PassResult


def specialise_textures(program: Program, samplers: Sequence[Sequence[int]] = ()) -> PassResult:
    """Compiles the kernel for the formats and modes of the textures that it is given (specialisation).

    A GPU has hardware for every way to read a texture. Here they are branches on the words of its descriptor.
    Once those words are constants, only one way is left, and a fetch is little more than a load:

        if (peek(texture + IS_FILTERED)) blend four texels; else read one;   =>   read one;

    Software renderers such as llvmpipe do the same. Sizes and addresses stay unknown, so one version serves
    for all textures of a kind. A handle that is not itself an argument keeps its branches.
    """
    result = PassResult()
    parameters = program.kernel.body.parameters
    words_of: dict[Operand, Sequence[int]] = {parameters[position]: words for position, *words in samplers}
    known: dict[Any, Operand] = {}
    for op in (op for op in program.walk() if op.code == "peek"):
        descriptor, offset = defined_by(root_of(op.operands[0]), "pointer"), fixed_offset(op.operands[0])
        words = words_of.get(descriptor.operands[0], ()) if descriptor else ()
        if offset is not None and 0 <= offset < len(words) * U64.size:
            known[op.result] = Constant(U64, words[offset // U64.size])
            result.did("this texture's format and modes are known", op.span)
    substitute(program.kernel.body.ops, known)
    return result.without_repeats()
