"""Substitution failure is not an error ([temp.deduct]): a template whose declaration is ill-formed for some
arguments is only dropped from the choice.

`attempt` is the one place that turns such a mistake into a value. It covers only the *immediate context*. A
mistake in whatever else is first read in that time, such as a class or a function's body, is an error.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ...diagnostics import CompileError, Span
from ..errors import IllFormed, ill_formed
from .compilation import Compilation

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class SubstitutionFailure:
    """What is given in place of a result, with the error that it would otherwise have been."""

    error: IllFormed

    @property
    def reason(self) -> str:
        return self.error.diagnostics[0].message


def attempt(compilation: Compilation, work: Callable[[], Result]) -> Result | SubstitutionFailure:
    """What the work gives, or why C++ does not allow it."""
    outer = compilation.is_substituting
    compilation.is_substituting = True
    try:
        return work()
    except IllFormed as error:
        return SubstitutionFailure(error)
    finally:
        compilation.is_substituting = outer


@contextmanager
def outside_immediate_context(compilation: Compilation) -> Iterator[None]:
    """Marks the time in which a definition is read. Any mistake in that is an error."""
    outer = compilation.is_substituting
    compilation.is_substituting = False
    try:
        yield
    except IllFormed as error:
        raise CompileError(*error.diagnostics) from None
    finally:
        compilation.is_substituting = outer


def tolerate(compilation: Compilation, message: str, span: Span | None, advice: str) -> None:
    """A breach of a rule that leaves no doubt about what is meant, such as the use of a private member.

    It makes a substitution fail. Elsewhere the code runs, with a warning.
    """
    if compilation.is_substituting:
        ill_formed(message, span)
    if span:
        compilation.warn(f"{message}, so nvcc objects to this", span, advice)
