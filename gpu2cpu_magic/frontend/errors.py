"""How the front end refuses a program, and the limits past which it does."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NoReturn

from ..diagnostics import CompileError, Diagnostic, Source, Span
from ..forks import compiling

Kind = Literal["syntax", "type", "undeclared", "preprocessor", "limit", "character", "unsupported"]

TEXTURE_REFERENCES = "texture and surface references, which CUDA 12 removed,"
PORTING_TEXTURES = (
    "make a cudaTextureObject_t with cudaCreateTextureObject, pass it to the kernel, "
    "and name the result's type, as in tex2D<float>(object, x, y)"
)
MOST_CHARACTERS = 16_000_000  # Of a source and all that it includes.
MOST_TOKENS = 1_000_000  # Read from those, and again made by macros.
MOST_INCLUDES = 10_000
DEEPEST_INCLUDE = 100
DEEPEST_BRACKETS = 256
DEEPEST_TYPE = 32
DEEPEST_INSTANCE = 200  # As in nvcc.
MOST_INSTANCES = 5_000
LONGEST_PACK = 4096
MOST_CONSTANT_STEPS = 200_000  # Calls, and iterations of loops.
DEEPEST_REGION = 128
MOST_OPERATIONS = 500_000  # In one function.
LARGEST_TYPE = 1 << 40
LARGEST_VARIABLE = 1 << 32
LARGEST_ALIGNMENT = 4096  # Of a variable. Scratch memory starts on a page.
LARGEST_INITIALISED = 1 << 28
LARGEST_LOCAL = 512 << 10  # A GPU's limit on a thread's local memory.
PYTHON_FRAMES = 30_000


class IllFormed(CompileError):
    """The program breaks a rule of C++ about types. In a substitution, that only drops the template.

    A missing feature, a limit, or a name or syntax that we do not know is never one of these, as it says
    nothing of what C++ would do.
    """


def fail(kind: Kind, message: str, span: Span | None, *notes: str) -> NoReturn:
    """Refuse the program, with a message that points at `span`."""
    raise CompileError(Diagnostic(message, span, kind, notes=notes)) from None


def ill_formed(message: str, span: Span | None, *notes: str, kind: Kind = "type") -> NoReturn:
    """Refuse the program or, in a substitution, make that fail."""
    raise IllFormed(Diagnostic(message, span, kind, notes=notes)) from None


def unsupported(feature: str, span: Span | None, *notes: str) -> NoReturn:
    """Refuse valid CUDA that needs a feature which we lack. `feature` is a plural, such as "exceptions"."""
    if feature == TEXTURE_REFERENCES:
        notes += (PORTING_TEXTURES,)
    fail("unsupported", f"{feature} are not supported", span, *notes)


def with_note(error: CompileError, note: str) -> CompileError:
    """A copy of the error, with one more note under its first message."""
    first, *others = error.diagnostics
    return type(error)(replace(first, notes=(*first.notes, note)), *others)


@contextmanager
def room_to_recurse(place: Span | Source) -> Iterator[None]:
    """Raise Python's recursion limit for a while, and turn an overflow into a compile error.

    Recursive descent takes a dozen Python frames for each bracket, and Python allows 1,000 in all.
    """
    with compiling:  # The limit is the whole process's.
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual, PYTHON_FRAMES))
        try:
            yield
        except RecursionError:
            span = place if isinstance(place, Span) else Span(place, 0, 0)
            fail("limit", "this code is nested too deeply to compile", span)
        except IllFormed as error:  # Outside the front end, it is an error like any other.
            raise CompileError(*error.diagnostics) from None
        finally:
            sys.setrecursionlimit(usual)
