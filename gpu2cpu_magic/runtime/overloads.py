"""Overloaded kernels, as Python sees them: a launch's arguments choose among them.

An overload is *viable* if it would accept the arguments. As in C++ ([over.match.best]), the best of those
suits each argument at least as well as any other does, and some argument better.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NoReturn

import numpy as np

from ..ir.types import BOOL, F64, I32, VOID, Pointer, Scalar, Struct, Type, element_of
from .arguments.binding import Binder
from .arguments.dtypes import dtype_of
from .cpu.executor import Outcome
from .kernel import Kernel, Launch

LITERAL_TYPES = {bool: BOOL, int: I32, float: F64}  # What C++ would make of the same literal.


class Rank(IntEnum):
    """How well a parameter suits an argument. Less is better."""

    EXACT = 0
    SIMILAR = 1  # Another width, or a struct of the array's numbers.
    CONVERTED = 2  # An integer to a real number, or any array to `void *`.


class OverloadedKernel(Kernel):
    """Several `__global__` functions of one name. A launch runs the one that its arguments suit best.

    To choose one yourself, give its parameters' types, as in `module["scale(float *, int)"]`.
    """

    def __init__(self, name: str, overloads: Sequence[Kernel]) -> None:
        longest = max(overloads, key=lambda kernel: len(kernel.program.signature))
        super().__init__(name, longest.program, longest.symbols, longest.options, target=longest.target)
        self._overloads = list(overloads)

    def __repr__(self) -> str:
        return f"<overloaded kernels {', '.join(kernel.name for kernel in self._overloads)}>"

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        for kernel in () if name.startswith("_") else self._overloads:
            setattr(kernel, name, value)

    def as_kernels(self) -> list[Kernel]:
        """The overloads."""
        return list(self._overloads)

    def passes(self, block: Any = None) -> NoReturn:
        raise TypeError(f"{self.name} is overloaded; {_how_to_name(self._overloads)}")

    def _configure(self, shape: Any) -> Launch:
        """Checks the shape. It need not suit every overload, as each has its own `__launch_bounds__`."""
        errors = []
        for kernel in self._overloads:
            try:
                return _OverloadedLaunch(self, kernel[shape], shape)
            except ValueError as error:
                errors.append(error)
        raise errors[0]


class _OverloadedLaunch(Launch):
    kernel: OverloadedKernel

    def __init__(self, kernel: OverloadedKernel, checked: Launch, written: Any) -> None:
        super().__init__(kernel, checked.shape)
        self._written = written  # What stood between the square brackets.

    def chosen_by(self, arguments: Sequence[Any]) -> Launch:
        return _best(self.kernel.name, self.kernel.as_kernels(), arguments)[self._written]

    def run(self, arguments: Sequence[Any]) -> Outcome:
        return self.chosen_by(arguments).run(arguments)


def _best(name: str, overloads: list[Kernel], arguments: Sequence[Any]) -> Kernel:
    ranks: dict[Kernel, list[Rank]] = {}
    refusals = []
    for kernel in overloads:
        if kernel.program.obstacle:  # Its parameters are not known, so it might have been the best.
            problem = f"{kernel.name} cannot be read: {kernel.program.obstacle.message}"
            raise TypeError(f"cannot choose an overload of {name}, as {problem}; {_how_to_name(overloads)}")
        try:
            Binder(kernel.name, kernel.program.signature).bind(arguments)
        except (TypeError, ValueError) as error:
            refusals.append(f"\n    {error}")
            continue
        types = [parameter.type for parameter in kernel.program.signature]
        ranks[kernel] = list(map(_rank, types, arguments))
    if not ranks:
        raise TypeError(f"no overload of {name} takes these arguments:{''.join(refusals)}")
    best = [kernel for kernel in ranks if not any(_beats(rival, ranks[kernel]) for rival in ranks.values())]
    if len(best) > 1:
        tied = " and ".join(kernel.name for kernel in best)
        raise TypeError(f"these arguments suit {tied} equally well; {_how_to_name(best)}")
    return best[0]


def _beats(ranks: list[Rank], others: list[Rank]) -> bool:
    return ranks != others and all(rank <= other for rank, other in zip(ranks, others, strict=True))


def _rank(type: Type, argument: Any) -> Rank:
    if isinstance(type, Scalar):
        given = np.asarray(argument).dtype
        literal = LITERAL_TYPES.get(argument.__class__)
        if dtype_of(type) == (dtype_of(literal) if literal else given):
            return Rank.EXACT
        is_same_kind = type.is_float == (given.kind == "f") and type is not BOOL
        return Rank.SIMILAR if is_same_kind else Rank.CONVERTED
    if not isinstance(type, Pointer) or argument is None:
        return Rank.EXACT
    element = element_of(type.target)
    if element is VOID:
        return Rank.CONVERTED
    has_records = getattr(getattr(argument, "dtype", None), "names", None) is not None
    is_regrouped = isinstance(element, Struct) and dtype_of(element).names and not has_records
    return Rank.SIMILAR if is_regrouped else Rank.EXACT


def _how_to_name(overloads: Sequence[Kernel]) -> str:
    usable = next((kernel for kernel in overloads if not kernel.program.obstacle), overloads[0])
    return f'name one, as in module["{usable.name}"]'
