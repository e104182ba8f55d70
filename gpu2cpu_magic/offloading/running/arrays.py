"""Makes a call's memory from its arguments, and checks the arrays' sizes before anything runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from ...ir.arithmetic import fit
from ...ir.nodes import Operand, Parameter, Program, Variable
from ...ir.types import F32, U8, Pointer, Scalar, element_of
from ...runtime.arguments.binding import Bound, Passed, with_values
from ...runtime.arguments.memory import Array, merge_overlapping
from ...runtime.symbols import Symbols
from ..analysis.reach import ArrayUses, Reach, reach_of
from ..analysis.valuation import Valuation
from ..analysis.variables import name_of
from .memory import NOWHERE, ArrayPointer, CallMemory, MirroredArray


def variables_of(program: Program, symbols: Symbols) -> dict[Variable, Array]:
    """The content of each global that the program names, and of those that their initialisers point to."""
    variables = program.variables()
    for variable in variables:
        variables += [target for _, target, _ in variable.links if target not in variables]
    return {variable: symbols.bytes_of(variable) for variable in variables}


def memory_for(
    signature: Sequence[Parameter], bound: Bound, variables: dict[Variable, Array], kept: list[MirroredArray]
) -> tuple[CallMemory, list[Any], list[int]]:
    """A call's memory, its arguments as the interpreter holds them, and the bytes of each.

    Arrays that overlap become one, so that they still overlap on a device.
    """
    arrays = list(bound.memory)
    for variable, array in variables.items():
        arrays.append(Passed(name_of(variable), array, U8, variable.space != "constant"))
    memory = CallMemory(kept)
    for stretch in merge_overlapping(arrays, joins=lambda *_: False):
        name, start, size = stretch.arrays[0].name, stretch.start, stretch.size
        home = next((array for array in kept if -len(array.content) < array.address - start < size), None)
        if not home:
            content, whole = stretch.content(), range(size)
            memory.allocations.append(MirroredArray(name, content, start, stretch.is_writable, whole, whole))
        elif start < home.address or stretch.end > home.address + len(home.content):
            raise ValueError(f"only a part of `{name}` is kept on the device; keep all of it")
        else:
            home.name = name
    for variable, array in variables.items():
        memory.variables[variable] = memory.find(array.ctypes.data, array.nbytes)

    arguments, sizes = [], []
    for parameter, value, size in with_values(signature, bound.values):
        if isinstance(parameter.type, Scalar):
            arguments.append(fit(F32, value) if parameter.type is F32 else value)
        else:
            arguments.append(memory.find(value, size) if value else ArrayPointer(NOWHERE))
        sizes.append(size)
    return memory, arguments, sizes


@dataclass(slots=True)
class Extents:
    """The bytes of each array that a call may use and change. An array with no entry may be used whole.

    `suspicion` says that an array is too short, unless the data keeps the subscripts from going so far.
    """

    used: dict[Operand, range] = field(default_factory=dict)
    changed: dict[Operand, range] = field(default_factory=dict)
    suspicion: str = ""
    is_proved: bool = True  # That no subscript leaves its array.


def extents_of(
    arrays: ArrayUses, sizes: dict[Operand, int], titles: dict[Operand, str], values: Valuation
) -> Extents:
    """Compares each array's size with the reach of its accesses, and refuses one that is surely too short."""
    found = Extents(is_proved=not arrays.untraced)
    for array, size in sizes.items():
        accesses = arrays.accesses.get(array, ())
        reaches = list(filter(None, (reach_of(access, values, size) for access in accesses)))
        for reach in (reach for reach in reaches if reach.start < 0 or reach.end > size):
            found.is_proved = False
            if isfinite(reach.start if reach.start < 0 else reach.end):
                found.suspicion = found.suspicion or _too_short(titles[array], array, reach, size)
            if reach.is_certain and reach.access.root.source is array:
                raise ValueError(_too_short(titles[array], array, reach, size))
        if not arrays.untraced:
            found.used[array] = _covering(reaches, size)
            found.changed[array] = _covering([reach for reach in reaches if reach.access.is_write], size)
    return found


def _covering(reaches: list[Reach], size: int) -> range:
    """The shortest stretch of the array that holds them all."""
    start = min((reach.start for reach in reaches), default=0)
    end = max((reach.end for reach in reaches), default=0)
    return range(int(min(max(start, 0), size)), int(max(min(end, size), 0)))


def _too_short(title: str, array: Operand, reach: Reach, size: int) -> str:
    assert isinstance(array.type, Pointer)
    access, unit = reach.access, max(element_of(array.type.target).size, 1)
    where = access.text + (f" on line {access.span.line}" if access.span else "")
    if reach.start < 0:
        return f"{title} starts at element 0, but {where} goes back to element {int(reach.start) // unit:,}"
    return f"{title} has {size // unit:,} elements, but {where} needs {-(-int(reach.end) // unit):,}"
