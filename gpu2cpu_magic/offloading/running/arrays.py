"""From a call's arguments to allocations, and what is known of those before anything runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from operator import itemgetter
from typing import Any

from ...ir.arithmetic import fit
from ...ir.nodes import Operand, Parameter, Program, Variable
from ...ir.types import F32, Pointer, Scalar, element_of
from ...runtime.arguments.binding import Bound, with_values
from ...runtime.arguments.memory import Array, bytes_at
from ...runtime.symbols import Symbols
from ..analysis.reach import Arrays, Reach, reach_of
from ..analysis.values import Values
from .memory import NOWHERE, Allocation, Memory, Place


def variables_of(program: Program, symbols: Symbols) -> dict[Variable, Array]:
    """The content of each global that the program names, and of those that their initialisers point to."""
    variables = program.variables()
    for variable in variables:
        variables += [target for _, target, _ in variable.links if target not in variables]
    return {variable: symbols.bytes_of(variable) for variable in variables}


def memory_for(
    signature: Sequence[Parameter], bound: Bound, variables: dict[Variable, Array], kept: Sequence[Allocation]
) -> tuple[Memory, list[Any], list[int]]:
    """With the arguments, and the size of each. Arrays that overlap become one allocation."""
    pieces = [(each.array, each.name, each.is_writable) for each in bound.memory]
    pieces += [
        (array, each.name.partition(".")[0], each.space != "constant") for each, array in variables.items()
    ]
    groups: list[list[Any]] = []
    for start, array, name, is_writable in sorted(
        ((each[0].ctypes.data, *each) for each in pieces), key=itemgetter(0)
    ):
        if not groups or start >= groups[-1][1]:
            groups.append([start, start, name, False, []])
        group = groups[-1]
        group[1], group[3] = max(group[1], start + array.nbytes), group[3] or is_writable
        group[4].append(array)
    memory = Memory(kept)
    for start, end, name, is_writable, owners in groups:
        if home := next(
            (each for each in kept if -len(each.content) < each.address - start < end - start), None
        ):
            if start < home.address or end > home.address + len(home.content):
                raise ValueError(f"only a part of `{name}` is kept on the device; keep all of it")
            home.name = name
        else:
            whole = range(end - start)
            content = bytes_at(start, end - start, owners)
            memory.allocations.append(Allocation(name, content, start, is_writable, whole, whole))
    memory.variables = {
        each: memory.find(array.ctypes.data, array.nbytes) for each, array in variables.items()
    }

    arguments, sizes = [], []
    for each, value, size in with_values(signature, bound.values):
        if isinstance(each.type, Scalar):
            arguments.append(fit(F32, value) if each.type is F32 else value)
        else:
            arguments.append(memory.find(value, size) if value else Place(NOWHERE))
        sizes.append(size)
    return memory, arguments, sizes


@dataclass(slots=True)
class Extents:
    """The bytes of each array that a call may use and change. If it has no entry, that is all of them.

    An array with a `suspicion` is too short, unless the data keeps the subscripts from going so far.
    """

    used: dict[Operand, range] = field(default_factory=dict)
    changed: dict[Operand, range] = field(default_factory=dict)
    suspicion: str = ""
    is_proved: bool = True  # That no subscript leaves its array.


def extents_of(
    arrays: Arrays, sizes: dict[Operand, int], titles: dict[Operand, str], values: Values
) -> Extents:
    """It raises ValueError for an array that is certainly too short."""
    found = Extents(is_proved=not arrays.untraced)
    for array, size in sizes.items():
        reaches = [one for each in arrays.accesses.get(array, ()) if (one := reach_of(each, values, size))]
        for each in (each for each in reaches if each.start < 0 or each.end > size):
            found.is_proved = False
            if each.start > -inf if each.start < 0 else each.end < inf:
                found.suspicion = found.suspicion or _too_short(titles[array], array, each, size)
            if each.is_certain and each.access.root.source is array:
                raise ValueError(_too_short(titles[array], array, each, size))
        if not arrays.untraced:
            found.used[array] = _covering(reaches, size)
            found.changed[array] = _covering([each for each in reaches if each.access.is_write], size)
    return found


def _covering(reaches: list[Reach], size: int) -> range:
    start, end = (
        min((each.start for each in reaches), default=0),
        max((each.end for each in reaches), default=0),
    )
    return range(int(min(max(start, 0), size)), int(max(min(end, size), 0)))


def _too_short(title: str, array: Operand, reach: Reach, size: int) -> str:
    assert isinstance(array.type, Pointer)
    access, unit = reach.access, max(element_of(array.type.target).size, 1)
    where = access.text + (f" on line {access.span.line}" if access.span else "")
    if reach.start < 0:
        return f"{title} starts at element 0, but {where} goes back to element {int(reach.start) // unit:,}"
    return f"{title} has {size // unit:,} elements, but {where} needs {-(-int(reach.end) // unit):,}"
