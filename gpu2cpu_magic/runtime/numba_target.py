"""The `numba` target: has Numba compile a kernel's translation, in place of our passes and back end.

What comes out has the interface of our own machine code, so it is launched in the same way, on the same
cores. `backends/source/python/guarded` writes the translation.
"""

from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Any, NamedTuple

from llvmlite import ir

from ..backends.cpu.generate import ENTRY
from ..backends.cpu.layout import Manifest
from ..backends.cpu.llvm.builder import BYTES, INT, LONG, VOID, define
from ..backends.cpu.machine import object_code
from ..diagnostics import CompileError, Diagnostic
from ..forks import compiling
from ..interrupts import interrupts_deferred
from ..ir.nodes import Program
from ..passes.options import Options
from .cpu.compiled import CompiledKernel, load_code
from .cpu.native import load_printf, native

NUMBA = "numba"


@dataclass(frozen=True, slots=True)
class NumbaOptions(Options):
    """The options of a kernel that Numba compiles. They go wherever options do, as to a program's process."""


class Translation(NamedTuple):
    """A kernel as the text of a Python module, and how to launch what Numba makes of that."""

    text: str
    manifest: Manifest


def translated(program: Program) -> Translation:
    """Raises CompileError, which names the construct, if the translation cannot express the kernel."""
    from ..backends.source.python.guarded.writer import GuardedWriter

    try:
        writer = GuardedWriter(program)
        return Translation("".join(line.text + "\n" for line in writer.lines()), writer.manifest)
    except RecursionError:
        GuardedWriter.form.refuse("statements that are nested so deeply", program.kernel.span)


def compile_with_numba(program: Program) -> CompiledKernel:
    """The kernel's machine code, for any shape of launch."""
    with compiling:
        with interrupts_deferred():
            from numba.core.errors import NumbaError
        text, manifest = translated(program)
        native()  # Numba links the code at once, and it calls the support routines.
        if manifest.prints:
            load_printf()
        try:
            function, seconds = _compiled(text)
        except (NumbaError, SyntaxError, RecursionError) as error:  # Python limits how deeply loops nest.
            message = f"Numba cannot compile the translation of {program.kernel.name}"
            notes = (getattr(error, "msg", None) or str(error), "the target cpu can run it")
            raise CompileError(Diagnostic(message, program.kernel.span, "unsupported", notes=notes)) from None
        loaded, record = load_code(_jump_to(function.address), manifest)
    return CompiledKernel(manifest, record, loaded, hash(text), seconds)


def _jump_to(address: int) -> bytes:
    """Object code, as the runtime loads it, whose `run_blocks` only calls Numba's."""
    module = ir.Module()
    code = define(module, ENTRY, VOID, BYTES, BYTES, BYTES, INT, INT, INT, INT)
    code.call_address(LONG(address), VOID, code.function.args)
    code.ret_void()
    return object_code(module)


@cache
def _compiled(text: str) -> tuple[Any, float]:
    """The module's `run_blocks`, and the seconds that Numba took. A cell that is run again does not wait."""
    module: dict[str, Any] = {}  # With a `__name__` that cannot be imported, Numba's recursion would fail.
    started = perf_counter()
    exec(compile(text, "<translation>", "exec"), module)
    return module[ENTRY], perf_counter() - started
