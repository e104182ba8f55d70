"""Writes offloaded functions as source: a CUDA file with its host code, or OpenCL's kernels.

A call can measure its arrays and test them as it runs. A file must have formulas for all that.

    host       a function's two versions as IR; `aliases` says which of its nests may be launched
    sizes      how long each array is, in terms of the parameters
    entry      the function that keeps the original's name, and copies the arrays
    writer     the whole file. `spelling` writes its formulas, and `helpers.cu` has its small functions
"""

from collections.abc import Sequence

from ...backends.source import translate
from ...backends.source.c.opencl import NO_FUSING
from ...ir.printer import Line
from ..choices import Planned
from ..outline.kernels import outlined
from .writer import FileWriter


def translated(functions: Sequence[Planned], form: str) -> list[Line]:
    if form == "cuda":
        return FileWriter(functions).lines()
    kernels = [
        outlined(function.tasks, task, task.nest.mappings()[choice.mapping], choice.block).program
        for function in functions
        for task, choice in function.choices.items()
        if task.nest
    ]
    first, *rest = translate(kernels, form)
    return [first, Line(NO_FUSING, None), *rest]
