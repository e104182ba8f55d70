"""What running a `%%c2gpu` cell does."""

from argparse import Namespace

from IPython.core.error import UsageError
from IPython.display import display

from ..display.offloaded.report import Report
from ..display.offloaded.verdicts import as_html, as_text
from ..frontend.c99.sequential import load_sequential
from ..offloading.library import Library
from ..wording import listed
from .explorer.output import show_explorer
from .program import warn
from .session import Session
from .translations import show_translation

NONE = "This cell has no function for Python to call; `main` is left out"


def run_c_cell(session: Session, flags: Namespace, cell: str) -> None:
    """All that can fail comes before anything is defined, so a failed cell changes nothing."""
    text = "\n" + cell  # The magic is line 1.
    headers = {name: each for name, each in session.named_cells.items() if name != flags.name}
    unit = load_sequential(text, "<cell>", flags.defines, flags.folders, headers)
    try:
        library = Library(unit, flags.target, flags.check, Report)
    except ValueError as error:
        raise UsageError(str(error)) from None
    functions = library._offered()
    if flags.name in functions:
        raise UsageError(f"--name {flags.name} would hide the function of that name; choose another")
    translation = library.source(flags.emit) if flags.emit else ""
    kernels = [kernel for each in functions.values() for kernel in each._as_kernels()]

    session.shell.push(functions)
    if flags.name:
        session.shell.push({flags.name: library})
        session.named_cells[flags.name] = text
    for each in unit.warnings:
        warn(each)
    verdicts = [each for each in library._verdicts if each._span.source is unit.source]
    if verdicts and not flags.quiet:
        display({"text/html": as_html(unit.source, verdicts), "text/plain": as_text(verdicts)}, raw=True)
    if translation:
        show_translation(translation, flags.emit)
    if not flags.quiet:
        checked, named = "; promises will be checked" * flags.check, f"; the library is `{flags.name}`"
        print(f"{listed(list(functions))}: ready{checked}{named * bool(flags.name)}" if functions else NONE)
    if kernels and (flags.passes or not flags.quiet):
        hinted = next(name for name, each in functions.items() if each._tasks.whole.nests())
        show_explorer(session.shell, kernels, None, is_open=flags.passes, hinted=hinted)
