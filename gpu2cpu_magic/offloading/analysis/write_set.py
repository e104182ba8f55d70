"""Finds the integers in memory that keep their value throughout a call, such as the `p->n` of `i < p->n`.

A load of one can be a symbol, so two loads from one address are known to be equal. The arguments are taken
not to overlap here, and `running/survey.py` tests that at each call.
"""

from collections import defaultdict
from collections.abc import Iterable

from ...ir.nodes import Operand, Program
from ...ir.types import Scalar, Type
from .loops import ArrayAccess


class WriteSet:
    """All the stores of one function, by the pointer that they start from."""

    def __init__(self, program: Program, accesses: Iterable[ArrayAccess]) -> None:
        self._outside = {*program.kernel.body.parameters, *program.variables()}
        self._writes: dict[Operand | None, list[ArrayAccess]] = defaultdict(list)
        # By C's rules, a store through an unknown pointer changes only what has its type, but for the sign.
        self._widths: set[int] = set()
        for write in (access for access in accesses if access.is_write):
            source = write.root.source
            self._writes[source].append(write)
            if write.root.code == "given" and source not in self._outside and _is_integer(write.type):
                self._widths.add(write.type.size)

    def never_changes(self, load: ArrayAccess) -> bool:
        """Whether it reads an integer of an argument or a global, which no store can reach."""
        source, type = load.root.source, load.type
        is_exposed = source not in self._outside or not _is_integer(type) or type.size in self._widths
        return not is_exposed and all(_are_disjoint(load, write) for write in self._writes[source])


def _is_integer(type: Type) -> bool:
    return isinstance(type, Scalar) and type.is_integer


def _are_disjoint(load: ArrayAccess, write: ArrayAccess) -> bool:
    """Whether both have constant offsets and they share no byte, like `p->n` and `p->sum`."""
    loaded, written = load.offset.constant, write.offset.constant
    if loaded is None or written is None:
        return False
    return not -load.type.size < loaded - written < write.type.size
