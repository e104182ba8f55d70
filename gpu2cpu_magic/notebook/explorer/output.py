"""The pass explorer as a cell's output: live widgets, and a static form for wherever they do not work.

The static form is an output of its own, which the live widgets hide. A notebook that is opened without its
kernel has no live widgets, and JupyterLab would not fall back to other forms of the same output.
"""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import Any
from uuid import uuid4

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from ...display.explorer import prose
from ...display.explorer.steps import STEP_NAMES, Passes
from ...frontend.syntax.names import word_in
from ...runtime.kernel import Kernel
from ...wording import suggestion

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
HOW_TO_REVIVE = "Run the cell to explore these passes."
MOST_STATIC_ROWS = 200  # For each pass. The static form is saved in the notebook's file.


def show_explorer(
    shell: InteractiveShell,
    kernels: Sequence[Kernel],
    block: tuple[int, ...] | None,
    is_open: bool,
    start: str = "",
    hinted: str = "",
) -> None:
    """No pass runs for a folded one until it is opened. It opens at the pass named `start`."""
    if start and start not in STEP_NAMES:
        raise UsageError(f"the compiler has no pass {start}; {suggestion(start, STEP_NAMES)}")
    hint = f"To see the IR after each pass, run %cuda_passes {hinted or word_in(kernels[0].name)}"
    if getattr(shell, "kernel", None) is not None:  # A terminal has no Jupyter kernel.
        _Output(kernels, block, start).show(is_open, hint)
    elif is_open:
        display(
            {
                "text/plain": "\n\n".join(
                    Passes(each, block).text(MOST_STATIC_ROWS, start) for each in kernels
                )
            },
            raw=True,
        )
    else:
        display({"text/plain": hint}, raw=True)


class _Output:
    def __init__(self, kernels: Sequence[Kernel], block: tuple[int, ...] | None, start: str) -> None:
        from ipywidgets import HTML, VBox

        self._kernels, self._block, self._id = kernels, block, f"g2c-static-{uuid4().hex}"
        self._static: dict[str, str] | None = None
        self._start = start
        self._explorer: Any = None
        self._is_shown = False
        hiding = f"<style>.{self._id}, .jp-OutputArea-child:has(.{self._id}) {{ display: none }}</style>"
        self._hiding, self._content = HTML(hiding, layout={"display": "none"}), VBox()

    def show(self, is_open: bool, hint: str) -> None:
        from ipywidgets import Accordion, VBox

        if is_open:
            self._open()
            widget = self._content
        else:
            widget = Accordion([self._content])
            widget.set_title(0, "Compiler passes")
            widget.selected_index = None
            widget.observe(lambda change: None if change.new is None else self._open(), "selected_index")
        root = VBox([widget, self._hiding], layout={"width": "100%"})
        view = {"version_major": 2, "version_minor": 0, "model_id": root.model_id}
        display(
            {WIDGET_TYPE: view, "text/plain": "The pass explorer is live while the notebook runs."}, raw=True
        )
        self._static = self._static or self._forms("", hint)
        display(self._static, raw=True, display_id=self._id)
        self._is_shown = True

    def _open(self) -> None:
        """Each time, it catches up with the kernels' latest launches."""
        from .controls import Explorer

        if self._explorer:
            self._explorer.recompile()
        else:
            self._explorer = Explorer(self._kernels, self._block, self._keep)
            self._explorer.go_to(self._start)
            self._content.children = [self._explorer.box]

    def _keep(self, passes: Passes) -> None:
        """The static form reads well with no script and no stylesheet, which GitHub would strip."""
        steps = [each for each in passes.steps_so_far() if not each.is_idle]
        opened = next((each for each in steps if each.snapshot.name == self._start), None)
        folds = "".join(
            f"<details{' open' * (each is opened)}><summary><code>{escape(each.heading)}</code></summary>"
            f"{prose.preformatted(each.text(MOST_STATIC_ROWS))}</details>"
            for each in steps
        )
        outline = "\n".join([passes.caption, *(f"  {each.heading}" for each in steps)])
        self._static = self._forms(prose.preformatted(f"{passes.caption}\n{HOW_TO_REVIVE}") + folds, outline)
        if self._is_shown:
            display(self._static, raw=True, display_id=self._id, update=True)

    def _forms(self, html: str, text: str) -> dict[str, str]:
        """In a trusted notebook, the style hides JupyterLab's error about the widgets that have gone."""
        dead = f".jp-OutputArea-child:has(+ * .{self._id}):not(:has(.widget-vbox))"
        style = f"<style>{dead} {{ display: none }}</style>"
        return {"text/html": f'<div class="{self._id}">{style}{html}</div>', "text/plain": text}
