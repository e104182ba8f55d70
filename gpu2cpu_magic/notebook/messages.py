"""How mistakes look in a notebook: tracebacks without our frames, and warnings without Python's trimmings.

Kernels are launched from ordinary cells, where no magic is in charge, so both are hooks on the whole shell.
"""

import ast
import linecache
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from traceback import extract_tb
from types import TracebackType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..diagnostics import KernelWarning

USERS_EXPRESSION = "<expression>"  # The file name of the Python that a line magic evaluates.
PACKAGE = "gpu2cpu_magic"
PLUMBING = ("IPython", "decorator")  # What stands between a cell and a magic.


@contextmanager
def short_tracebacks(shell: InteractiveShell) -> Iterator[None]:
    """While this is open, the traceback of a user's mistake ends where it enters this package.

    `set_custom_exc` would do this too, but it has room for one handler, and that is the user's.
    """
    show = shell.showtraceback

    def show_shortened(exc_tuple: Any = None, *others: Any, **named: Any) -> None:
        _, error, traceback = exc_tuple or sys.exc_info()
        if error is not None:
            _cut_at_this_package(error, traceback)
        show(exc_tuple, *others, **named)

    with _replaced(shell, "showtraceback", show_shortened):
        yield


def _cut_at_this_package(error: BaseException, traceback: TracebackType | None) -> None:
    """Ends the traceback at the user's last frame, if it enters this package and the fault is not ours."""
    entries = []
    while traceback:
        entries.append(traceback)
        traceback = traceback.tb_next
    outside = list(takewhile(lambda entry: _package(entry) != PACKAGE, entries))
    if 0 < len(outside) < len(entries) and _is_users_doing(error, entries):
        while len(outside) > 1 and _package(outside[-1]) in PLUMBING:
            outside.pop()
        outside[-1].tb_next = None


def _is_users_doing(error: BaseException, entries: list[TracebackType]) -> bool:
    """Whether the user caused the error: by an interrupt, in their own expression, or by a call we refuse."""
    if isinstance(error, KeyboardInterrupt):
        return True
    if _package(entries[-1]) != PACKAGE:
        return any(entry.tb_frame.f_code.co_filename == USERS_EXPRESSION for entry in entries)
    # A `raise` of ours refuses a mistake. A TypeError that merely happens in our code is our bug.
    return isinstance(error, TypeError | ValueError | KeyError | AttributeError) and _is_at_raise(entries[-1])


def _is_at_raise(entry: TracebackType) -> bool:
    """Whether the entry points at a `raise` statement itself, and not at some expression inside one."""
    place = extract_tb(entry)[0]
    for node in ast.walk(ast.parse("".join(linecache.getlines(place.filename)))):
        if isinstance(node, ast.Raise) and node.lineno == place.lineno:
            return place.colno in (node.col_offset, None)  # Python can be told to keep no columns.
    return False


def _package(entry: TracebackType) -> str:
    return str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0]


@contextmanager
def plain_warnings(shell: InteractiveShell) -> Iterator[None]:
    """While this is open, a KernelWarning shows as its bare message, once in each run of a cell.

    Python would show it only once in the whole session.
    """
    show = warnings.showwarning
    shown: set[str] = set()

    def show_plainly(message: Warning | str, category: type[Warning], *others: Any, **named: Any) -> None:
        if not issubclass(category, KernelWarning):
            show(message, category, *others, **named)
        elif str(message) not in shown:
            shown.add(str(message))
            print(message, file=sys.stderr, flush=True)

    def forget(_: object) -> None:
        shown.clear()

    warnings.simplefilter("always", KernelWarning, append=True)  # Last, so that the user's filters win.
    shell.events.register("pre_run_cell", forget)
    with _replaced(warnings, "showwarning", show_plainly):
        yield
    shell.events.unregister("pre_run_cell", forget)


@contextmanager
def _replaced(owner: object, name: str, replacement: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    yield
    if getattr(owner, name) is replacement:  # Or else someone has put their own hook over ours.
        setattr(owner, name, original)
