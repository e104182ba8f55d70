"""The pass explorer's controls.

They use only the widgets that ipywidgets 7.7 and 8 share, because Colab has 7.7. They have no script, which
would need an extension for each front end.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files

import ipywidgets as widgets
from ipywidgets import HTML, HBox, VBox

from ...diagnostics import CompileError
from ...display import explorer, html
from ...display.explorer import prose
from ...display.explorer.panes import Panes
from ...display.explorer.products import PRODUCTS, heading_of
from ...display.explorer.steps import ExplorerStep, Passes
from ...passes.manager import InternalError
from ...passes.pipeline import OPTIONAL_PASSES
from ...runtime.kernel import Kernel
from ...runtime.shapes import block_shape

WITH_SOURCE, BEFORE_AND_AFTER = VIEWS = ("Source and IR", "Before and after")
LIST_WIDTH = "224px"
BESIDE_LIST = {"flex": "1", "min_width": "0", "margin": "2px 2px 2px 10px"}


class Explorer:
    """A list of steps beside what the chosen one does, above its code.

    `on_change` is given the passes whenever there is something new to know of them.
    """

    def __init__(
        self, kernels: Sequence[Kernel], block: tuple[int, ...] | None, on_change: Callable[[Passes], None]
    ) -> None:
        self._kernels, self._on_change = kernels, on_change
        self._passes: Passes | None = None
        self._place = 0  # The chosen step's index among all the steps, listed or not.
        self._is_listing = False  # While the list is filled, its changes are not the user's choices.

        names = [kernel.name for kernel in kernels]
        self._kernel = widgets.Dropdown(options=names, layout={"width": LIST_WIDTH})
        self._block = widgets.Text(
            ", ".join(map(str, block or ())),
            description="Block shape",
            placeholder="as launched",
            continuous_update=False,
            layout={"width": "190px", "flex": "none"},
        )
        self._previous = widgets.Button(description="← Previous", layout={"flex": "1", "width": "0"})
        self._next = widgets.Button(description="Next →", layout={"flex": "1", "width": "0"})
        self._list = widgets.Select(layout={"width": "auto", "height": "204px"}, rows=10)
        self._shows_idle = widgets.Checkbox(indent=False, layout={"width": "auto"})
        self._view = widgets.ToggleButtons(options=VIEWS, style={"button_width": "130px"})
        disabled = kernels[0].options.disabled
        cell = widgets.Layout(width="150px")
        self._ticks = {
            name: widgets.Checkbox(name not in disabled, description=name, indent=False, layout=cell)
            for name in OPTIONAL_PASSES
        }
        self._caption = HTML(layout=BESIDE_LIST)
        self._about = HTML(layout=BESIDE_LIST)
        self._source = HTML(layout={"flex": "9", "min_width": "0"})
        self._code = HTML(layout={"flex": "11", "min_width": "0"})
        self.box = self._laid_out()

        self._previous.on_click(lambda _: self._move(-1))
        self._next.on_click(lambda _: self._move(1))
        self._kernel.observe(lambda _: self._choose_kernel(), "value")
        self._list.observe(lambda _: self._choose_step(), "value")
        self._shows_idle.observe(lambda _: self._list_steps(), "value")
        self._view.observe(lambda _: self._show_step(), "value")
        for control in (self._block, *self._ticks.values()):
            control.observe(lambda _: self.recompile(), "value")
        self._choose_kernel()

    def _laid_out(self) -> VBox:
        ticks = widgets.Accordion([HBox(list(self._ticks.values()), layout={"flex_flow": "row wrap"})])
        ticks.set_title(0, "Optional passes: untick one to see the kernel without it")
        ticks.selected_index = None
        buttons = HBox([self._previous, self._next])
        self._list.add_class("g2c-list")
        steps = VBox([buttons, self._list], layout={"flex": "none", "width": LIST_WIDTH})
        picker = [self._kernel] if len(self._kernels) > 1 else []
        stylesheet = f"<style>{files(explorer).joinpath('explorer.css').read_text()}</style>"
        rows = [
            HBox([*picker, self._caption, self._block]),
            HBox([steps, self._about]),
            HBox([self._view, self._shows_idle], layout={"justify_content": "space-between"}),
            HBox([self._source, self._code]).add_class("g2c-panes"),
            ticks,
            HTML(stylesheet, layout={"display": "none"}),
        ]
        return VBox(rows).add_class("g2c-explorer")

    @contextmanager
    def _compiling(self) -> Iterator[None]:
        """Says "Compiling..." in the caption, and then the outcome. An error would be shown nowhere else."""
        self._caption.value = _faint("Compiling...")
        try:
            yield
            assert self._passes
            self._caption.value = _faint(self._passes.caption)
            self._on_change(self._passes)
        except (CompileError, InternalError, ValueError) as error:
            self._caption.value = html.message(str(error))

    # ---- What to compile

    def _choose_kernel(self) -> None:
        self._panes = Panes(self._kernels[self._kernel.index].program)
        self._passes = None
        self._source.value = self._panes.source()
        self.recompile()

    def recompile(self) -> None:
        """Runs the ticked passes, and stays at the same step, or the nearest earlier one that still runs."""
        disabled = frozenset(name for name, tick in self._ticks.items() if not tick.value)
        kernel = self._kernels[self._kernel.index].without(disabled)
        seen = self._names()[: self._place + 1]
        with self._compiling():
            self._passes = Passes(kernel, self._typed_block(kernel))
        names = self._names()
        self._place = next((names.index(name) for name in reversed(seen) if name in names), 0)
        self._list_steps()

    def _typed_block(self, kernel: Kernel) -> tuple[int, ...] | None:
        """The shape in the text box, such as "16, 16" or "16x16", or None if it is empty."""
        typed = self._block.value
        sizes = re.findall(r"[^\s,x\u00d7()]+", typed)
        if not all(size.isdecimal() for size in sizes):
            raise ValueError(f"a block's shape is one to three sizes, such as 16, 16, and not {typed}")
        return block_shape(list(map(int, sizes)), kernel.program) if sizes else None

    def _names(self) -> list[tuple[str, int]]:
        """Each step's name, with how often it has come before, as a pass may run several times."""
        names = [*(step.name for step in self._passes.steps), *PRODUCTS] if self._passes else []
        return [(name, names[:place].count(name)) for place, name in enumerate(names)]

    # ---- Which step to show

    def _list_steps(self) -> None:
        steps = self._passes.steps if self._passes else []
        listed = [place for place, step in enumerate(steps) if self._shows_idle.value or not step.is_idle]
        options = [(steps[place].heading, place) for place in listed]
        options += [(heading_of(name), place) for place, name in enumerate(PRODUCTS, len(steps)) if steps]
        idle = sum(step.is_idle for step in steps)
        self._shows_idle.description = f"List the {idle} passes that changed nothing"
        self._place = max((place for _, place in options if place <= self._place), default=0)
        self._is_listing = True
        self._list.index = None
        self._list.options = options
        self._list.value = self._place if options else None
        self._is_listing = False
        self._show_step()

    def go_to(self, name: str) -> None:
        """Shows the first run of this pass that does something, or else its first run."""
        steps = self._passes.steps if self._passes else []
        places = [place for place, (step_name, _) in enumerate(self._names()) if step_name == name]
        busy = [place for place in places if place >= len(steps) or not steps[place].is_idle]
        if places:
            self._place = (busy or places)[0]
            self._shows_idle.value = not busy
            self._list_steps()
        elif name and steps:
            self._caption.value += _faint(f"; {name} did not run")

    def _move(self, distance: int) -> None:
        if self._list.index is not None and 0 <= self._list.index + distance < len(self._list.options):
            self._list.index += distance

    def _choose_step(self) -> None:
        if self._list.value is not None and not self._is_listing:
            self._place = self._list.value
            self._show_step()

    def _step(self) -> ExplorerStep | None:
        """The chosen step, or None if it could not be compiled."""
        if not self._passes:
            return None
        if self._place < len(self._passes.steps):
            return self._passes.steps[self._place]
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
        draw = self._panes.comparison if is_compared else self._panes.listing
        self._code.value = draw(step) if step else ""


def _faint(text: str) -> str:
    return html.element("span", html.escaped(text), html.FAINT)
