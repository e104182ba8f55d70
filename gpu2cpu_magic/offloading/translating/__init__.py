"""Offloaded functions as source: a CUDA file with its host code, or OpenCL's kernels.

sizes ─ entry ─┬─ writer
        host ──┘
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
        outlined(each.tasks, task, task.nest.mappings()[choice.mapping], choice.block).program
        for each in functions
        for task, choice in each.choices.items()
        if task.nest
    ]
    first, *rest = translate(kernels, form)
    return [first, Line(NO_FUSING, None), *rest]
