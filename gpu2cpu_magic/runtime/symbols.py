"""The memory of a module's `__device__` and `__constant__` variables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..ir.nodes import Variable
from ..ir.types import Array
from .arguments.binding import Passed
from .arguments.dtypes import dtype_of
from .arguments.memory import Moves, may_hold_addresses


def _aligned_zeros(variable: Variable) -> np.ndarray[Any, Any]:
    size, alignment = variable.content.size, max(variable.content.alignment, 16)
    memory = np.zeros(size + alignment, np.uint8)
    start = -memory.ctypes.data % alignment
    return memory[start : start + size]


class Symbols(Mapping[str, np.ndarray[Any, Any]]):
    """Each variable as a NumPy array, which kernels see at once. A single value is an array of one."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self.variables = variables
        self.memory: dict[Variable, np.ndarray[Any, Any]] = {}
        self._originals: dict[Variable, Variable] = {}

    def __getstate__(self) -> tuple[dict[str, Any], list[int]]:
        return self.__dict__, list(map(self.address, self.memory))

    def __setstate__(self, state: tuple[dict[str, Any], list[int]]) -> None:
        """Copies the variables, which may arrive read-only, and makes each pointer to one follow it."""
        attributes, old_addresses = state
        self.__dict__ |= attributes
        self.memory = {variable: _aligned_zeros(variable) for variable in attributes["memory"]}
        places = zip(old_addresses, self.memory.values(), strict=True)
        moves = Moves((old, memory.size, memory.ctypes.data) for old, memory in places)
        for variable, memory in self.memory.items():
            memory[:] = attributes["memory"][variable]
            if may_hold_addresses(variable.content):
                moves.apply_within(memory)

    def alias(self, variable: Variable, original: Variable) -> None:
        """Gives `variable` the memory of `original`. They are one, which the front end has read twice."""
        self._originals[variable] = self._originals.get(original, original)

    def __getitem__(self, name: str) -> np.ndarray[Any, Any]:
        if name not in self.variables:
            raise KeyError(
                f"no __device__ or __constant__ variable is called {name!r}; there are {list(self)}"
            )
        variable = self.variables[name]
        content = variable.content
        dtype = dtype_of(content if isinstance(content, Array) else Array(content, 1))
        return np.ndarray(dtype.shape, dtype.base, self.bytes_of(variable))

    def __setitem__(self, name: str, value: Any) -> None:
        self[name][...] = value

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def __repr__(self) -> str:
        return repr(dict(self))

    def bytes_of(self, variable: Variable) -> np.ndarray[Any, Any]:
        """The variable's memory, which is allocated and initialised when it is first asked for."""
        variable = self._originals.get(variable, variable)
        if variable not in self.memory:
            self.memory[variable] = self._allocate(variable)
            self._initialise(variable, self.memory[variable])
        return self.memory[variable]

    def _allocate(self, variable: Variable) -> np.ndarray[Any, Any]:
        return _aligned_zeros(variable)

    def _initialise(self, variable: Variable, memory: np.ndarray[Any, Any]) -> None:
        memory[: len(variable.initial)] = np.frombuffer(variable.initial, np.uint8)
        for where, target, offset in variable.links:
            memory[where : where + 8].view(np.int64)[0] = self._stored_address(target) + offset

    def _stored_address(self, variable: Variable) -> int:
        """What a pointer to the variable holds."""
        return self.address(variable)

    def address(self, variable: Variable) -> int:
        return self.bytes_of(variable).ctypes.data

    def allocations(self) -> list[Passed]:
        """The variables that have been used so far, strings included."""
        return [
            Passed(variable.name.partition(".")[0], memory, variable.content, variable.space != "constant")
            for variable, memory in list(self.memory.items())
        ]
