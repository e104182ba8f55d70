"""Ways to run a kernel that the tests share."""

import io
import os
from contextlib import redirect_stdout

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic import frontend
from gpu2cpu_magic.backends.cpu.machine import vectors
from gpu2cpu_magic.ir import interpreter
from gpu2cpu_magic.ir.vectors import AVX2, AVX512
from gpu2cpu_magic.ir.verifier import verify
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.passes.pipeline import OPTIONAL_PASSES
from gpu2cpu_magic.runtime.module import Module

ENGINES = {
    "lanes": Options(),
    "other vectors": Options(vectors=AVX2 if vectors().has_masks else AVX512),
    "any shape": Options(disabled=frozenset({"specialise"})),
    "plain loops": Options(disabled=frozenset(OPTIONAL_PASSES)),
    "resumable": Options(resumable=True),
}
for engine in filter(None, os.environ.get("WITHOUT_ENGINES", "").split(",")):
    del ENGINES[engine]


def shape(size):
    return (*size, 1, 1)[:3] if isinstance(size, tuple) else (size, 1, 1)


def program_of(source, kernel=None):
    unit = frontend.load(source)
    program = unit.program(kernel or unit.kernel_names[-1])
    verify(program)
    return program


def interpret(source, *args, grid=1, block=1, shared_bytes=0, kernel=None):
    """Run the front end's IR for a kernel (the last, by default) in the reference interpreter."""
    return interpreter.interpret(program_of(source, kernel), shape(grid), shape(block), args, shared_bytes)


def compiled(source, **options):
    """The last kernel of the source."""
    module = gpu2cpu_magic.compile(source, **options)
    return module[module._unit.kernel_names[-1]]


def on_engine(source, engine, kernel=None):
    unit = frontend.load(source)
    return Module(unit, ENGINES[engine])[kernel or unit.kernel_names[-1]]


def copies(args):
    return [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in args]


def assert_same(actual, expected, what):
    """To the bit, except that any NaN matches any other."""
    for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if isinstance(ours, np.ndarray):
            np.testing.assert_array_equal(ours, theirs, err_msg=f"argument {position}, {what}")
            if ours.dtype.kind == "f":
                signs = [np.signbit(array) & ~np.isnan(array) for array in (ours, theirs)]
                np.testing.assert_array_equal(*signs, err_msg=f"signs of argument {position}, {what}")


def run_everywhere(source, *args, grid=1, block=1, shared_bytes=0, engines=tuple(ENGINES)):
    """Run the last kernel in the interpreter and on each engine, and insist that they all agree.

    The arrays end up holding the result. Gives what was printed.
    """
    inputs = copies(args)
    outcome = interpret(source, *args, grid=grid, block=block, shared_bytes=shared_bytes)
    assert not outcome.faults
    for engine in engines:
        results = copies(inputs)
        with redirect_stdout(io.StringIO()) as printed:
            on_engine(source, engine)[grid, block, 0, shared_bytes](*results)
        assert_same(results, args, engine)
        assert printed.getvalue() == outcome.output, engine
    return outcome.output
