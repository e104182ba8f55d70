"""The pass explorer's controls. They keep to what ipywidgets 7.7 and 8 have in common, for Colab's sake."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

from ipywidgets import (
    HTML,
    Accordion,
    Box,
    Button,
    Checkbox,
    Dropdown,
    HBox,
    Layout,
    Select,
    Text,
    ToggleButtons,
    VBox,
)

from ...diagnostics import CompileError
from ...display import explorer
from ...display.explorer import prose
from ...display.explorer.panes import Panes
from ...display.explorer.products import PRODUCTS, heading_of
from ...display.explorer.steps import Passes, Step
from ...passes.pipeline import OPTIONAL_PASSES, InternalError
from ...runtime.kernel import Kernel
from ...runtime.shapes import block_shape

WITH_SOURCE, BEFORE_AND_AFTER = "Source and IR", "Before and after"
LIST_WIDTH = "224px"


class Explorer:
    """A list of steps beside what the chosen one does, above its code.

    `on_change` is given the passes whenever there is something new to know of them.
    """

    def __init__(
        self, kernels: Sequence[Kernel], block: tuple[int, ...] | None, on_change: Callable[[Passes], None]
    ) -> None:
        self._kernels, self._on_change = kernels, on_change
        self._passes: Passes | None = None
        self._place = 0  # Among all the steps, listed or not.
        self._is_adjusting = False

        self._kernel = Dropdown(options=[each.name for each in kernels], layout={"width": LIST_WIDTH})
        self._block = Text(
            ", ".join(map(str, block or ())),
            description="Block shape",
            placeholder="as launched",
            continuous_update=False,
            layout={"width": "190px", "flex": "none"},
        )
        self._previous, self._next = (
            Button(description=each, layout={"flex": "1", "width": "0"}) for each in ("← Previous", "Next →")
        )
        self._list = Select(layout={"width": "auto", "height": "204px"}, rows=10).add_class("g2c-list")
        self._shows_idle = Checkbox(indent=False, layout={"width": "auto"})
        self._view = ToggleButtons(options=[WITH_SOURCE, BEFORE_AND_AFTER], style={"button_width": "130px"})
        cell = Layout(width="150px")
        self._ticks = {
            name: Checkbox(
                name not in kernels[0].options.disabled, description=name, indent=False, layout=cell
            )
            for name in OPTIONAL_PASSES
        }
        self._caption = HTML(layout={"flex": "1", "min_width": "0", "margin": "2px 2px 2px 10px"})
        self._about = HTML(layout={"flex": "1", "min_width": "0", "margin": "2px 2px 2px 10px"})
        self._source = HTML(layout={"flex": "9", "min_width": "0"})
        self._code = HTML(layout={"flex": "11", "min_width": "0"})
        self.box = self._laid_out()

        self._previous.on_click(lambda _: self._move(-1))
        self._next.on_click(lambda _: self._move(1))
        self._when(self._kernel, self._choose_kernel)
        self._when(self._list, self._choose_step)
        self._when(self._shows_idle, self._list_steps)
        self._when(self._view, self._show_step)
        for each in (self._block, *self._ticks.values()):
            self._when(each, self.recompile)
        self._choose_kernel()

    def _laid_out(self) -> VBox:
        ticks = Accordion([Box(list(self._ticks.values()), layout={"flex_flow": "row wrap"})])
        ticks.set_title(0, "Optional passes: untick one to see the kernel without it")
        ticks.selected_index = None
        steps = VBox(
            [HBox([self._previous, self._next]), self._list], layout={"flex": "none", "width": LIST_WIDTH}
        )
        stylesheet = f"<style>{files(explorer).joinpath('explorer.css').read_text()}</style>"
        rows = [
            HBox([self._kernel] * (len(self._kernels) > 1) + [self._caption, self._block]),
            HBox([steps, self._about]),
            HBox([self._view, self._shows_idle], layout={"justify_content": "space-between"}),
            HBox([self._source, self._code]).add_class("g2c-panes"),
            ticks,
            HTML(stylesheet, layout={"display": "none"}),
        ]
        return VBox(rows).add_class("g2c-explorer")

    def _when(self, control: Any, respond: Callable[[], None]) -> None:
        control.observe(lambda _: None if self._is_adjusting else respond(), "value")

    @contextmanager
    def _adjusting(self) -> Iterator[None]:
        """For changing a control without seeming to be the user."""
        self._is_adjusting = True
        try:
            yield
        finally:
            self._is_adjusting = False

    @contextmanager
    def _compiling(self) -> Iterator[None]:
        """What a widget's callback raises is shown nowhere, so it goes in the caption."""
        self._caption.value = prose.faint("Compiling...")
        try:
            yield
            assert self._passes
            self._caption.value = prose.faint(self._passes.caption)
            self._on_change(self._passes)
        except (CompileError, InternalError, ValueError) as error:
            self._caption.value = (prose.preformatted if "\n" in str(error) else prose.with_code)(str(error))

    # ---- What to compile

    def _choose_kernel(self) -> None:
        self._panes, self._passes = Panes(self._kernels[self._kernel.index].program), None
        self._source.value = self._panes.source()
        self.recompile()

    def recompile(self) -> None:
        """It stays at the same pass, or else at the nearest before it that is still there."""
        disabled = frozenset(name for name, tick in self._ticks.items() if not tick.value)
        kernel, seen = self._kernels[self._kernel.index].without(disabled), self._names()[: self._place + 1]
        with self._compiling():
            self._passes = Passes(kernel, self._typed_block(kernel))
        names = self._names()
        self._place = next((names.index(each) for each in reversed(seen) if each in names), 0)
        self._list_steps()

    def _typed_block(self, kernel: Kernel) -> tuple[int, ...] | None:
        sizes = re.findall(r"[^\s,x\u00d7()]+", self._block.value)
        if not all(each.isdecimal() for each in sizes):
            raise ValueError(
                f"a block's shape is one to three sizes, such as 16, 16, and not {self._block.value}"
            )
        return block_shape(list(map(int, sizes)), kernel.program) if sizes else None

    def _names(self) -> list[tuple[str, int]]:
        """Each step's name, and how often it has come before."""
        names = [*(each.snapshot.name for each in self._passes.steps), *PRODUCTS] if self._passes else []
        return [(name, names[:place].count(name)) for place, name in enumerate(names)]

    # ---- Which step to show

    def _list_steps(self) -> None:
        steps = self._passes.steps if self._passes else []
        options = [
            (step.heading, place)
            for place, step in enumerate(steps)
            if self._shows_idle.value or not step.is_idle
        ]
        options += [(heading_of(name), place) for place, name in enumerate(PRODUCTS, len(steps)) if steps]
        self._shows_idle.description = (
            f"List the {sum(each.is_idle for each in steps)} passes that changed nothing"
        )
        self._place = max((place for _, place in options if place <= self._place), default=0)
        with self._adjusting():
            self._list.index = None
            self._list.options = options
            self._list.value = self._place if options else None
        self._show_step()

    def go_to(self, name: str) -> None:
        """To the first time that the pass does something, or else the first time that it runs."""
        steps = self._passes.steps if self._passes else []
        places = [place for place, (each, _) in enumerate(self._names()) if each == name]
        busy = [each for each in places if each >= len(steps) or not steps[each].is_idle]
        if places:
            self._place = (busy or places)[0]
            with self._adjusting():
                self._shows_idle.value = not busy
            self._list_steps()
        elif name and steps:
            self._caption.value += prose.faint(f"; {name} did not run")

    def _move(self, distance: int) -> None:
        if self._list.index is not None and 0 <= self._list.index + distance < len(self._list.options):
            self._list.index += distance

    def _choose_step(self) -> None:
        if self._list.value is not None:
            self._place = self._list.value
            self._show_step()

    def _step(self) -> Step | None:
        if not self._passes or self._place < len(self._passes.steps):
            return self._passes.steps[self._place] if self._passes else None
        with self._compiling():
            return self._passes.product(PRODUCTS[self._place - len(self._passes.steps)])
        return None

    def _show_step(self) -> None:
        step = self._step()
        self._previous.disabled = not self._list.index
        self._next.disabled = self._list.index in (None, len(self._list.options) - 1)
        is_compared = bool(step and step.before and self._view.value == BEFORE_AND_AFTER)
        self._source.layout.display = "none" if is_compared else None
        self._about.value = prose.about(step) if step else ""
        self._code.value = (
            (self._panes.comparison if is_compared else self._panes.listing)(step) if step else ""
        )
