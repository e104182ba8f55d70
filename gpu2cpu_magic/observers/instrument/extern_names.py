"""Marks which `extern __shared__` array each access goes through, where a kernel has several.

They all start at one address, which the checker's `native/extern_names.py` watches.

    extern N     an access through the Nth of the arrays that the kernel reads
"""

from ...analysis.points_to import PointsTo
from ...ir.nodes import Op, Program, Variable
from ...ir.operations import accesses_memory
from .marks import add_mark


def mark_extern_names(program: Program) -> None:
    """Numbers the arrays by name, as those of one name are meant as one.

    An array that is never read, such as a view for copying, is meant to overlap, and gets no number.
    """
    if sum(variable.is_dynamic for variable in program.variables()) < 2:
        return
    points_to = PointsTo(program)
    names: dict[Op, str] = {}
    for op in filter(accesses_memory, program.walk()):
        array = points_to.only(op.operands[0])
        if isinstance(array, Variable) and array.is_dynamic:
            names[op] = array.name.partition(".")[0]
    read = sorted({name for op, name in names.items() if op.code != "store"})
    for op, name in names.items():
        if len(read) > 1 and name in read:
            add_mark(op, f"extern {read.index(name) + 1}")
