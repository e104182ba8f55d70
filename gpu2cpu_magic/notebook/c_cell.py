"""What running a `%%c2gpu` cell does."""

from argparse import Namespace

from IPython.core.error import UsageError
from IPython.display import display

from ..display.offloaded.report import Report
from ..display.offloaded.verdicts import as_html
from ..frontend.c99.sequential import load_sequential
from ..offloading.library import Library
from ..wording import listed, sendable
from .explorer.output import show_explorer
from .session import Session
from .showing import show_translation, warn

NO_FUNCTION = "This cell has no function for Python to call; `main` is left out"


def run_c_cell(session: Session, flags: Namespace, cell: str) -> None:
    """Defines the cell's functions, and shows each loop's verdict.

    All that can fail comes before anything is defined, so a failed cell changes nothing.
    """
    text = "\n" + cell  # The magic is line 1.
    headers = {name: header for name, header in session.named_cells.items() if name != flags.name}
    unit = load_sequential(text, "<cell>", flags.defines, flags.folders, headers)
    try:
        library = Library(unit, flags.target, flags.check, Report)
    except ValueError as error:
        raise UsageError(str(error)) from None
    functions = library._offered()
    if flags.name in functions:
        raise UsageError(f"--name {flags.name} would hide the function of that name; choose another")
    translation = library.source(flags.emit) if flags.emit else ""
    kernels = [kernel for function in functions.values() for kernel in function.as_kernels()]

    session.shell.push(functions)
    if flags.name:
        session.shell.push({flags.name: library})
        session.named_cells[flags.name] = text
    for warning in unit.warnings:
        warn(warning)
    verdicts = [verdict for verdict in library._verdicts if verdict.span.source is unit.source]
    if verdicts and not flags.quiet:
        plain = sendable("\n".join(map(repr, verdicts)))
        display({"text/html": as_html(unit.source, verdicts), "text/plain": plain}, raw=True)
    if translation:
        show_translation(translation, flags.emit)
    if not flags.quiet:
        checked = "; promises will be checked" if flags.check else ""
        named = f"; the library is `{flags.name}`" if flags.name else ""
        print(f"{listed(list(functions))}: ready{checked}{named}" if functions else NO_FUNCTION)
    if kernels and (flags.passes or not flags.quiet):
        hinted = next(name for name, function in functions.items() if function.tasks.whole.nests())
        show_explorer(session.shell, kernels, None, is_open=flags.passes, hinted=hinted)
