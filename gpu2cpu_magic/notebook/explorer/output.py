"""The pass explorer as a cell's output: live widgets, and a static form for wherever they do not work.

The static form is an output of its own, which the live widgets hide. A notebook that is opened without its
kernel has no live widgets, and JupyterLab would not fall back to other forms of the same output.
"""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from ...display import html
from ...display.explorer.steps import STEP_NAMES, Passes
from ...frontend.syntax.names import word_in
from ...runtime.kernel import Kernel
from ...wording import suggestion
from ..showing import is_jupyter

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
WIDGET_AS_TEXT = "The pass explorer is live while the notebook runs."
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
    """Shows the explorer, open or folded. No pass runs until it is open, and then it shows the pass `start`.

    Where there are no widgets, a folded one is a hint to run `%cuda_passes`, on `hinted` or the first kernel.
    """
    if start and start not in STEP_NAMES:
        raise UsageError(f"the compiler has no pass {start}; {suggestion(start, STEP_NAMES)}")
    hint = f"To see the IR after each pass, run %cuda_passes {hinted or word_in(kernels[0].name)}"
    if is_jupyter(shell):
        _Output(kernels, block, start).show(is_open, hint)
    elif is_open:
        texts = [Passes(kernel, block).text(MOST_STATIC_ROWS, start) for kernel in kernels]
        display({"text/plain": "\n\n".join(texts)}, raw=True)
    else:
        display({"text/plain": hint}, raw=True)


class _Output:
    """The two outputs of one explorer: its widgets, and the static form that follows what they show."""

    def __init__(self, kernels: Sequence[Kernel], block: tuple[int, ...] | None, start: str) -> None:
        from ipywidgets import VBox

        self._kernels, self._block, self._start = kernels, block, start
        self._id = f"g2c-static-{uuid4().hex}"
        self._static: dict[str, str] | None = None
        self._explorer: Any = None
        self._is_shown = False
        self._content = VBox()

    def show(self, is_open: bool, hint: str) -> None:
        from ipywidgets import HTML, Accordion, VBox

        if is_open:
            self._open()
            widget = self._content
        else:
            widget = Accordion([self._content])
            widget.set_title(0, "Compiler passes")
            widget.selected_index = None
            widget.observe(lambda change: None if change.new is None else self._open(), "selected_index")
        hiding = f"<style>.{self._id}, .jp-OutputArea-child:has(.{self._id}) {{ display: none }}</style>"
        root = VBox([widget, HTML(hiding, layout={"display": "none"})], layout={"width": "100%"})
        view = {"version_major": 2, "version_minor": 0, "model_id": root.model_id}
        display({WIDGET_TYPE: view, "text/plain": WIDGET_AS_TEXT}, raw=True)
        self._static = self._static or self._forms("", hint)
        display(self._static, raw=True, display_id=self._id)
        self._is_shown = True

    def _open(self) -> None:
        """Makes the controls, or brings them up to date with the kernels' latest launches."""
        from .controls import Explorer

        if self._explorer:
            self._explorer.recompile()
        else:
            self._explorer = Explorer(self._kernels, self._block, self._update_static)
            self._explorer.go_to(self._start)
            self._content.children = [self._explorer.box]

    def _update_static(self, passes: Passes) -> None:
        """Writes the static form anew. It needs no script and no style sheet, which GitHub would strip."""
        steps = passes.steps_so_far()
        opened = next((step for step in steps if step.name == self._start), None)
        page = html.preformatted(f"{passes.caption}\n{HOW_TO_REVIVE}")
        for step in steps:
            heading = html.element("code", html.escaped(step.heading))
            page += html.folded(heading, html.preformatted(step.text(MOST_STATIC_ROWS)), step is opened)
        outline = "\n".join([passes.caption, *(f"  {step.heading}" for step in steps)])
        self._static = self._forms(page, outline)
        if self._is_shown:
            display(self._static, raw=True, display_id=self._id, update=True)

    def _forms(self, page: str, text: str) -> dict[str, str]:
        """The static form, as HTML and as text."""
        # In a trusted notebook, this style hides JupyterLab's error about the widgets that have gone.
        dead = f".jp-OutputArea-child:has(+ * .{self._id}):not(:has(.widget-vbox))"
        style = f"<style>{dead} {{ display: none }}</style>"
        return {"text/html": f'<div class="{self._id}">{style}{page}</div>', "text/plain": text}
