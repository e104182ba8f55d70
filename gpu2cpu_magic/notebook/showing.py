"""Puts notes, translations, results and progress into a cell's output."""

import ast
import sys
import warnings
from contextlib import closing, nullcontext
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from ..diagnostics import Diagnostic, KernelWarning
from ..display.speedups import progress
from ..wording import sendable

LANGUAGES = {"numba": "python", "openmp": "c", "opencl": "c", "cuda": "cpp"}
DISPLAY = "__import__('IPython').display.display"  # The user may have a variable called `display`.


def is_jupyter(shell: InteractiveShell | None) -> bool:
    """Whether output goes to a notebook. IPython in a terminal has no Jupyter kernel."""
    return getattr(shell, "kernel", None) is not None


def warn(diagnostic: Diagnostic) -> None:
    warnings.warn(str(diagnostic), KernelWarning, stacklevel=1)


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr, flush=True)


def show_translation(text: str, form: str) -> None:
    """Shows what `--emit` asked for as Markdown, which each front end colours in its own theme."""
    text = sendable(text)
    fence = "```"
    while fence in text:  # No run of backticks in the source may end the block.
        fence += "`"
    display({"text/markdown": f"{fence}{LANGUAGES[form]}\n{text}{fence}", "text/plain": text}, raw=True)


class DisplayResults(ast.NodeTransformer):
    """Wraps `display` around each `%cuda_bench` and `%cuda_profile` whose result would be lost.

    IPython shows only the value of a cell's last statement. By now it has rewritten each magic as a call,
    `get_ipython().run_line_magic("cuda_bench", ...)`. The value of any other such statement would be dropped.
    """

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        shown_by_ipython = [] if self._shell.ast_node_interactivity == "none" else cell.body[-1:]
        for node in ast.walk(cell):
            match node:
                case ast.Expr(ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant(magic), _])):
                    if magic in ("cuda_bench", "cuda_profile") and node not in shown_by_ipython:
                        node.value = ast.Call(ast.parse(DISPLAY, mode="eval").body, [node.value], [])
        return cell


class _ProgressLine:
    """A file for tqdm, in which each line replaces the last, as one output of the cell.

    It is plain text, because a widget would leave an error in the saved notebook.
    """

    encoding = "utf-8"
    _handle: Any = None

    def write(self, text: str) -> None:
        if not text.strip():
            return
        if self._handle:
            self._handle.update({"text/plain": text.strip()}, raw=True)
        else:
            self._handle = display({"text/plain": text.strip()}, raw=True, display_id=True)

    def close(self) -> None:
        if self._handle:
            self._handle.update({"text/plain": ""}, raw=True)


def show_progress_in_cells() -> None:
    progress.open_output = lambda: closing(_ProgressLine()) if is_jupyter(get_ipython()) else nullcontext()
