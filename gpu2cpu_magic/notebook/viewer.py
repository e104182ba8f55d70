"""The pass viewer as a cell's output: widgets, with HTML and text for wherever widgets do not render."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from ..runtime.kernel import Kernel
from . import markup
from .steps import Passes

if TYPE_CHECKING:
    from ipywidgets import Widget

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
MOST_STATIC_ROWS = 200  # For each pass. The static forms are saved in the notebook's file.


@dataclass(frozen=True, slots=True)
class Viewer:
    widget: Widget | None
    text: str
    html: str | None = None

    def show(self) -> None:
        forms: dict[str, Any] = {"text/plain": self.text}
        if self.html:
            forms["text/html"] = self.html
        if self.widget:
            forms[WIDGET_TYPE] = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        display(forms, raw=True)


def folded_viewer(
    shell: InteractiveShell, kernels: Sequence[Kernel], block: tuple[int, ...] | None = None
) -> Viewer:
    """No pass runs until it is opened."""
    text = f"To see the IR after each pass, run %cuda_passes {kernels[0].name}"
    if not _has_widgets(shell):
        return Viewer(None, text)
    from .widgets import folded_panel

    return Viewer(folded_panel(kernels, block), text)


def open_viewer(
    shell: InteractiveShell, kernels: Sequence[Kernel], block: tuple[int, ...] | None = None
) -> Viewer:
    found = {each: Passes(each, block) for each in kernels}
    text, html = [], []
    for passes in found.values():
        text.append(passes.caption)
        html.append(markup.preformatted(passes.caption))
        for step in passes.steps:
            body = step.text(MOST_STATIC_ROWS)
            text.append(f"== {step.heading}\n{body}")
            html.append(markup.folded(step.heading, body))
    widget = None
    if _has_widgets(shell):
        from .widgets import Panel

        widget = Panel(kernels, found.__getitem__).box
    return Viewer(widget, "\n\n".join(text), "".join(html))


def _has_widgets(shell: InteractiveShell) -> bool:
    """A terminal has no Jupyter kernel."""
    return getattr(shell, "kernel", None) is not None
