"""Separate compilation, as with `nvcc -dc` and `nvcc -dlink`.

A file that is compiled with `-rdc=true` keeps its declarations in its object file. If any file needs
another's device functions or variables, the device link reads them all again as one unit, and lowers every
kernel anew.
"""

import pickle
from collections.abc import Iterable

from ... import frontend
from ...frontend.errors import room_to_recurse
from ...runtime.shapes import check_static_shared
from ..objects import DeviceCode


def pickled_for_worker(unit: frontend.Unit, kernels: Iterable[str]) -> bytes:
    """The IR of these kernels, and the unit's variables."""
    programs = {name: unit.program_or_stand_in(name) for name in list(kernels)}
    for program in programs.values():
        check_static_shared(program)
    variables = {name: unit.variable(name) for name in unit.variable_names}
    with room_to_recurse(unit.source):
        return pickle.dumps((programs, variables))


def device_code_of(unit: frontend.Unit, key: str, is_relocatable: bool) -> DeviceCode:
    code = DeviceCode()
    if is_relocatable:
        with room_to_recurse(unit.source):
            code.relocatable[key] = pickle.dumps(unit)
    if is_relocatable and unit.is_incomplete():
        code.incomplete.add(key)
    else:
        code.pickled[key] = pickled_for_worker(unit, unit.kernel_names)
    return code


def linked(code: DeviceCode) -> DeviceCode:
    """What a device link adds to this code. That is nothing, if each file can do without the others."""
    if not code.unlinked():
        return DeviceCode()
    units: list[frontend.Unit] = list(map(pickle.loads, code.relocatable.values()))
    kernels = dict.fromkeys(name for unit in units for name in unit.kernel_names)
    return DeviceCode({" ".join(code.relocatable): pickled_for_worker(frontend.joined(units), kernels)})
