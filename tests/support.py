"""Ways to run a kernel that the tests share."""

from gpu2cpu_magic import frontend
from gpu2cpu_magic.ir import interpreter
from gpu2cpu_magic.ir.verifier import verify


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
