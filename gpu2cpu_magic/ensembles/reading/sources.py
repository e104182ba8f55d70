"""From what a user hands over, text or a path, to a checked system."""

import os
import re
from importlib.util import find_spec
from typing import Any

from ...diagnostics import CompileError, Diagnostic, Source, Span
from ...frontend.text.tokens import source_of
from ...interrupts import interrupts_deferred
from ..equations import MOST_SBML_CHARACTERS, Equations
from ..system import System, system_of
from .text import read_text


def source_from(given: Any) -> Source:
    """A model's text, which is given itself or by a path. One line with no equation in it is a path."""
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"model must be a model's text, or the path of a file, not {type(given).__name__}")
    is_text = isinstance(given, str) and (re.search(r"[=<\n]|\s~", given) or not given.strip())
    if is_text and not re.fullmatch(r"[^\n#]*\.(xml|sbml)", str(given)):
        return source_of("<model>", str(given))
    return file_called(os.fsdecode(given))


def file_called(name: str) -> Source:
    """Reads a file, or as much of it as shows that it is too long."""
    try:
        with open(os.path.expanduser(name), encoding="utf-8-sig", errors="replace") as file:
            return source_of(name, file.read(MOST_SBML_CHARACTERS + 1))
    except OSError as error:
        raise CompileError(Diagnostic(f"cannot read `{name}`: {error.strerror}", None, "file")) from None


def read_system(source: Source, changes: Source | None = None) -> System:
    """Reads a model, as SBML if it begins with `<`. A line of `changes` replaces what it says of a name."""
    equations = _read_sbml(source) if re.match(r"\s*<", source.text) else read_text(source)
    return system_of(read_text(changes, equations) if changes else equations, Span(source, 0, 0))


def _read_sbml(source: Source) -> Equations:
    if not find_spec("libsbml"):
        note = "install it with: pip install python-libsbml"
        raise CompileError(Diagnostic("reading SBML needs libSBML", None, "file", notes=(note,)))
    with interrupts_deferred():
        from .sbml import read_sbml
    return read_sbml(source)
