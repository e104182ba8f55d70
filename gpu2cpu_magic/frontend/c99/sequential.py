"""Reads sequential C, in which every function may end up on a device.

It is read as C++ is, but for what C means differently: see `Compilation.is_c`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike

from ...diagnostics import CompileError, Diagnostic, Source, Span
from ...ir.nodes import Program
from .. import library
from ..errors import fail, room_to_recurse, unsupported
from ..lowering import functions
from ..semantics import signatures
from ..semantics.scopes import Compilation
from ..syntax.outline import Outline
from ..text.preprocessor import Preprocessor
from ..text.tokens import Token, source_of
from ..unit import preamble_of, scope_of
from . import directives
from .array_shapes import DeclaredShape, declared_shapes

ONLY_FOR_CUDA = ("__CUDACC__", "__NVCC__", "__CUDA_ARCH__", "__cplusplus")
# Names that C leaves free, and that C++ or CUDA has taken.
FREE_IN_C = (
    *("new", "delete", "class", "this", "template", "typename", "namespace", "using", "operator", "friend"),
    *("public", "private", "protected", "virtual", "mutable", "explicit", "try", "catch", "throw"),
    *("threadIdx", "blockIdx", "blockDim", "gridDim"),
)
SPELLINGS = {
    **{each: f"{each}_" for each in FREE_IN_C},
    **{"restrict": "__restrict__", "_Bool": "bool", "_Static_assert": "static_assert", "_Alignas": "alignas"},
}


class _Preprocessor(Preprocessor):
    synchronises = False

    def pragma(self, words: list[Token], span: Span) -> Token:
        if words and words[0].value in ("omp", "gpu2cpu"):
            self.synchronises |= any(each.value in directives.SYNCHRONISING for each in words)
            return directives.from_pragma(self.expand_macros(words), span)
        return super().pragma(words, span)


def _respelled(token: Token) -> Token:
    return replace(token, value=SPELLINGS[token.value]) if token.value in SPELLINGS else token


@dataclass(frozen=True, slots=True)
class SequentialUnit:
    """It has a program for each function but `main`. A program's `kernel` is the function, with no threads.

    Variables that are declared in a loop's body stay in it, and each loop has the attributes `word` and, if
    it has one, `directive`.
    """

    source: Source
    programs: list[Program]
    shapes: list[list[DeclaredShape]]  # For each program.
    static_names: set[str]
    warnings: list[Diagnostic]


def load_sequential(
    text: str,
    name: str = "<cell>",
    defines: Iterable[str] = (),
    include_dirs: Sequence[str | PathLike[str]] = (),
    headers: Mapping[str, str] | None = None,
) -> SequentialUnit:
    source = source_of(name, text)
    macros = {name: each for name, each in library.macros().items() if name not in ONLY_FOR_CUDA}
    with room_to_recurse(source):
        preprocessor = _Preprocessor(macros, include_dirs, headers)
        tokens = preprocessor.run(preamble_of(defines)) + preprocessor.run(source)
        if preprocessor.missing:
            raise CompileError(preprocessor.missing[0])
        if preprocessor.synchronises:
            tokens = [each for each in tokens if each.value != directives.OPENMP]
        outline = Outline(list(directives.with_foralls(list(map(_respelled, tokens)))))
        for each in outline.declarations:
            if "__global__" in each.words:
                fail(
                    "type", "this is CUDA, and not sequential C", each.tokens[0].span, "use %%cuda2cpu for it"
                )
            if each.is_function:
                each.words |= {"__device__"}
        scope = scope_of(outline, Compilation(False, preprocessor.warnings, is_c=True))
        programs: list[Program] = []
        shapes: list[list[DeclaredShape]] = []
        for each in outline.declarations:
            if each.body and each.is_function and not each.templates and each.values[-1].value != "main":
                routine = signatures.routine_of(each, each.values[-1].value, scope.at(each))
                if any(one.kernel.name.partition(".")[0] == routine.plain_name for one in programs):
                    unsupported("overloaded functions", each.values[-1].span)
                program = Program(
                    functions.lower(routine, routine.span), functions.reached_from(routine.callees)
                )
                program.signature = functions.signature_of(routine, routine.definition(routine.span))
                shapes.append(declared_shapes(routine))
                programs.append(program)
            elif each.body and not each.values:
                fail("syntax", "expected a function, with its result's type first", each.tokens[0].span)
    static = {
        each.values[-1].value for each in outline.declarations if each.values and "static" in each.words
    }
    return SequentialUnit(source, programs, shapes, static, preprocessor.warnings)
