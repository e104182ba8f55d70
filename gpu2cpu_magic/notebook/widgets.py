"""The pass viewer's controls. They keep to what ipywidgets 7.7 and 8 have in common, for Colab's sake."""

from collections.abc import Callable, Sequence
from typing import Any

from ipywidgets import HTML, Accordion, Dropdown, HBox, Select, ToggleButtons, VBox

from ..diagnostics import CompileError
from ..passes.pipeline import InternalError
from ..runtime.kernel import Kernel
from . import markup
from .steps import Passes, Step

CHANGES, WHOLE = "Changes", "Whole IR"
MOST_LISTED_PASSES = 16


class Panel:
    """A list of passes beside the chosen one's explanation, above its remarks and its IR."""

    def __init__(self, kernels: Sequence[Kernel], passes_of: Callable[[Kernel], Passes]) -> None:
        self._passes_of = passes_of
        self._steps: list[Step] = []
        self._kernel = Dropdown(options=[(each.name, each) for each in kernels], layout={"width": "220px"})
        self._pass = Select(layout={"width": "220px", "flex": "none"})
        self._form = ToggleButtons(options=[CHANGES, WHOLE], style={"button_width": "106px"})
        self._caption, self._remarks, self._listing = HTML(), HTML(), HTML()
        self._explanation = HTML(layout={"flex": "1", "min_width": "0", "margin": "2px 2px 2px 12px"})
        legend = HTML(markup.faint("The margin has the source's line numbers.") + markup.stylesheet())
        self.box = VBox(
            [
                HBox([self._kernel] * (len(kernels) > 1) + [self._caption]),
                HBox([self._pass, self._explanation]),
                self._remarks,
                HBox([self._form, legend]),
                self._listing,
            ]
        )
        self.box.add_class("g2c-viewer")
        self._kernel.observe(self.refresh, "index")
        self._pass.observe(self._show_step, "index")
        self._form.observe(self._show_step, "index")
        self.refresh()

    def refresh(self, _: object = None) -> None:
        try:
            passes = self._passes_of(self._kernel.value)
            self._steps, self._caption.value = passes.steps, markup.faint(passes.caption)
        except (CompileError, InternalError) as error:  # What a callback raises is shown nowhere.
            self._steps, self._caption.value = [], markup.preformatted(str(error))
        self._pass.index = None
        self._pass.options = [(step.heading, place) for place, step in enumerate(self._steps)]
        self._pass.rows = min(len(self._steps), MOST_LISTED_PASSES)
        self._pass.index = 0 if self._steps else None

    def _show_step(self, _: object) -> None:
        if self._pass.index is None:
            self._explanation.value = self._remarks.value = self._listing.value = ""
            return
        step = self._steps[self._pass.index]
        self._explanation.value = markup.explanation(step.snapshot)
        self._remarks.value = markup.remarks(step.snapshot)
        self._listing.value = markup.listing(step.changes if self._form.value == CHANGES else step.listing)


def folded_panel(kernels: Sequence[Kernel], block: tuple[int, ...] | None) -> Accordion:
    """Each time that it is opened, it catches up with the kernels' latest launches."""
    content = VBox([HTML(markup.faint("The passes appear here while the notebook is running."))])
    accordion = Accordion([content])
    accordion.set_title(0, "Compiler passes")
    accordion.selected_index = None
    panel: Panel | None = None

    def fill(change: Any) -> None:
        nonlocal panel
        if change.new is None:
            return
        if panel:
            panel.refresh()
        else:
            panel = Panel(kernels, lambda kernel: Passes(kernel, block))
            content.children = [panel.box]

    accordion.observe(fill, "selected_index")
    return accordion
