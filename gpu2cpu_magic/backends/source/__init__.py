"""Translations: from IR back to source that a person can read. This is a small decompiler.

It starts from the front end's IR, where variables, loops and `return` are still as the user wrote them. Only
a kernel whose barriers must go, or must be reached by every thread, goes through the engine's barrier passes.
Read `tree.py` first, for the syntax tree, which is in no language yet. `writer.py` then runs these steps:

    preparing.py    IR to IR: inlines and splits only what the form needs, with the help of `idioms.py`
    nesting.py      IR to tree: rebuilds expression trees, and leaves SSA form; it asks `purity.py` of calls
    coalescing.py   removes the copies that leaving SSA form made
    shaping.py      recovers `for` loops, and places declarations
    naming.py       gives back the user's names, where they do not clash
    c/, python/     tree to text: CUDA, OpenCL and OpenMP, and Numba; they ask `pointers.py` of pointers
"""

from collections.abc import Sequence

from ...ir.nodes import Program
from ...ir.printer import Line
from ..forms import FORMS
from .c.cuda import CudaWriter
from .c.opencl import OpenCLWriter
from .c.openmp import OpenMPWriter
from .python.writer import NumbaWriter

WRITERS = dict(zip(FORMS, (NumbaWriter, OpenMPWriter, OpenCLWriter, CudaWriter), strict=True))


def translate(programs: Sequence[Program], form: str) -> list[Line]:
    """One file with all of these kernels. Each line knows the source that it came from."""
    return WRITERS[form](programs).lines()
