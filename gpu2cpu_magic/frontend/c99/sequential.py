"""Reads sequential C, in which every function may end up on a device.

It is read as C++ is, but for what C means differently: see `dialect.py`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike

from ...diagnostics import CompileError, Diagnostic, Source, Span
from ...ir.nodes import Program
from .. import library
from ..errors import fail, room_to_recurse, unsupported
from ..semantics.compilation import Compilation
from ..semantics.declarations import kernels, signatures
from ..syntax.outline import Outline
from ..text.preprocessor import Preprocessor
from ..text.tokens import Token, source_of
from ..unit import preamble_of, scope_of
from . import directives
from .array_shapes import DeclaredShape, declared_shapes
from .dialect import SequentialC, SequentialLowering

ONLY_FOR_CUDA = ("__CUDACC__", "__NVCC__", "__CUDA_ARCH__", "__cplusplus")
# Names that C leaves free, and that C++ or CUDA has taken.
FREE_IN_C = (
    "new", "delete", "class", "this", "template", "typename", "namespace", "using", "operator", "friend",
    "public", "private", "protected", "virtual", "mutable", "explicit", "try", "catch", "throw",
    "threadIdx", "blockIdx", "blockDim", "gridDim",
)  # fmt: skip
SPELLINGS = {
    "restrict": "__restrict__",
    "_Bool": "bool",
    "_Static_assert": "static_assert",
    "_Alignas": "alignas",
}
SPELLINGS |= {word: f"{word}_" for word in FREE_IN_C}


class _Preprocessor(Preprocessor):
    """It also keeps the pragmas of OpenMP, and our own."""

    synchronises = False

    def pragma(self, words: list[Token], span: Span) -> Token:
        if words and words[0].value in ("omp", "gpu2cpu"):
            self.synchronises |= any(word.value in directives.SYNCHRONISING for word in words)
            return directives.from_pragma(self.expand_macros(words), span)
        return super().pragma(words, span)


def _respelled(token: Token) -> Token:
    return replace(token, value=SPELLINGS[token.value]) if token.value in SPELLINGS else token


@dataclass(frozen=True, slots=True)
class SequentialUnit:
    """A C file, with a program for each function but `main`. A program's `kernel` has no threads.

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
    """Preprocess C source, and lower all its functions. The arguments are those of `unit.load`."""
    source = source_of(name, text)
    macros = {name: macro for name, macro in library.macros().items() if name not in ONLY_FOR_CUDA}
    with room_to_recurse(source):
        preprocessor = _Preprocessor(macros, include_dirs, headers)
        tokens = preprocessor.run(preamble_of(defines)) + preprocessor.run(source)
        if preprocessor.missing:
            raise CompileError(preprocessor.missing[0])
        if preprocessor.synchronises:
            tokens = [token for token in tokens if token.value != directives.OPENMP]
        outline = Outline(list(directives.with_foralls(list(map(_respelled, tokens)))))
        return _lowered(source, outline, preprocessor.warnings)


def _lowered(source: Source, outline: Outline, warnings: list[Diagnostic]) -> SequentialUnit:
    unit = SequentialUnit(source, [], [], set(), warnings)
    for declaration in outline.declarations:
        if "__global__" in declaration.words:
            message = "this is CUDA, and not sequential C"
            fail("type", message, declaration.tokens[0].span, "use %%cuda2cpu for it")
        if declaration.is_function:
            declaration.words |= {"__device__"}
        if declaration.values and "static" in declaration.words:
            unit.static_names.add(declaration.name.value)
    scope = scope_of(outline, Compilation(warnings, SequentialC()))
    lowering = SequentialLowering(scope, fuses=False)
    for function in (declaration for declaration in outline.declarations if declaration.body):
        if not function.values:
            fail("syntax", "expected a function, with its result's type first", function.tokens[0].span)
        if function.is_function and not function.templates and function.name.value != "main":
            routine = signatures.routine_of(function, function.name.value, scope.at(function))
            if any(program.kernel.name.partition(".")[0] == routine.plain_name for program in unit.programs):
                unsupported("overloaded functions", function.name.span)
            lowered, callees = lowering.lower(routine, routine.span)
            program = Program(lowered, lowering.reached_from(callees), kernels.signature_of(routine))
            unit.shapes.append(declared_shapes(routine, lowering))
            unit.programs.append(program)
    return unit
