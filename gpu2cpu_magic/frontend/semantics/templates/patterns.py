"""Dependent types ([temp.dep.type]): what a template's declaration says before its arguments are known.

`const Vec<T, N> *` is read as a `PointerTo` a `DependentInstance`, whose arguments are two `Placeholder`s.
Such a type is a *pattern*, which deduction matches against a real type. No expression ever has one.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from .. import c_types as c


@dataclass(frozen=True)
class Dependent(c.CType):
    """A type, a value or a template that depends on a template's parameters."""

    spelling = "(dependent)"


@dataclass(frozen=True)
class Placeholder(Dependent):
    """A template's parameter, which is known by its position."""

    position: int
    name: str = field(compare=False)
    kind: Literal["type", "value", "template"] = "type"
    is_pack: bool = False


@dataclass(frozen=True)
class NonDeduced(Dependent):
    """One from which nothing can be deduced, such as `typename T::type` or `N + 1`."""


@dataclass(frozen=True)
class DependentInstance(Dependent):
    """`Vec<T, N>`. The template may itself be a placeholder."""

    template: Any
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class DependentArray(c.ArrayOf):
    """`T[N]`"""

    bound: Dependent


@dataclass(frozen=True)
class Expansion(Dependent):
    """`pattern...`, in a list of arguments or of parameters."""

    pattern: Any


NON_DEDUCED, AUTO = NonDeduced(), Placeholder(0, "auto")


def parts_of(pattern: object) -> Iterator[object]:
    """The pattern, and all that it is made of."""
    yield pattern
    inner: tuple[object, ...] = ()
    match pattern:
        case c.PointerTo(target) | c.ReferenceTo(target) | Expansion(target):
            inner = (target,)
        case c.MemberPointer(owner, target):
            inner = (owner, target)
        case DependentArray(element, _, bound):
            inner = (element, bound)
        case c.ArrayOf(element):
            inner = (element,)
        case c.FunctionType(returns, parameters):
            inner = (returns, *parameters)
        case DependentInstance(template, arguments):
            inner = (template, *arguments)
    for part in inner:
        yield from parts_of(part)


def is_dependent(pattern: object) -> bool:
    return any(isinstance(part, Dependent) for part in parts_of(pattern))


def placeholders_in(pattern: object) -> list[Placeholder]:
    return [part for part in parts_of(pattern) if isinstance(part, Placeholder)]
