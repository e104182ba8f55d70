"""The pass viewer, driven through its widgets."""

from html.parser import HTMLParser

import ipywidgets
import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic.diagnostics import CompileError, Diagnostic
from gpu2cpu_magic.ir.printer import Line
from gpu2cpu_magic.notebook import markup
from gpu2cpu_magic.notebook.steps import Step
from gpu2cpu_magic.notebook.widgets import folded_panel
from gpu2cpu_magic.passes.pipeline import Snapshot
from gpu2cpu_magic.passes.remarks import Remark

SOURCE = r"""
__global__ void reverse(int *x) {
    __shared__ int copy[64];
    copy[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}
__global__ void shout() { printf("</pre><script>&amp;\xff"); } // "><script>
"""


class Page(HTMLParser):
    """What a browser would make of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html.encode().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def within(widget, kind):
    found = [widget] if isinstance(widget, kind) else []
    return found + [each for child in getattr(widget, "children", ()) for each in within(child, kind)]


def page_of(widget):
    return Page("".join(each.value for each in within(widget, ipywidgets.HTML)))


def choose(widget, kind, beginning):
    (control,) = within(widget, kind)
    labels = [each if isinstance(each, str) else each[0] for each in control.options]
    control.index = next(place for place, label in enumerate(labels) if label.startswith(beginning))


def snapshot(*lines, remarks=()):
    return Snapshot("a_pass", "The idea.", tuple(map(Line, lines)), remarks, 0.0)


@pytest.fixture
def module():
    return gpu2cpu_magic.compile(SOURCE)


@pytest.fixture
def viewer(module):
    accordion = folded_panel([module.reverse, module.shout], None)
    accordion.selected_index = 0
    return accordion


def test_no_pass_runs_until_it_is_opened_and_then_an_error_is_shown(module):
    asked = []

    def passes(block):
        asked.append(block)
        raise CompileError(Diagnostic("too <deep>", None, "limit"))

    module.reverse.passes = passes
    accordion = folded_panel([module.reverse], (64,))
    assert accordion.selected_index is None and not asked
    accordion.selected_index = 0
    assert asked == [(64,)] and "too <deep>" in page_of(accordion).text


def test_a_pass_shows_its_explanation_remarks_and_changes(viewer):
    choose(viewer, ipywidgets.Select, "split_barriers")
    text = page_of(viewer).text
    assert "Cuts a thread loop in two" in text
    assert "line 5: split the thread loop" in text
    assert "5-       barrier block" in text


def test_the_whole_ir_is_the_snapshots(module, viewer):
    choose(viewer, ipywidgets.Select, "ssa")
    choose(viewer, ipywidgets.ToggleButtons, "Whole")
    ssa = next(each for each in module.reverse.passes() if each.name == "ssa")
    margins_and_lines = [f"{line.span.line if line.span else ''}  {line.text}" for line in ssa.lines]
    assert page_of(viewer).text.endswith("".join(margins_and_lines))


def test_opening_it_again_catches_up_with_the_latest_launch(module, viewer):
    assert "any shape" in page_of(viewer).text
    module.reverse[1, 48](np.zeros(48, np.int32))
    viewer.selected_index = None
    viewer.selected_index = 0
    choose(viewer, ipywidgets.Select, "specialise")
    assert "blockDim is (48, 1, 1)" in page_of(viewer).text


def test_only_several_kernels_get_a_picker(module, viewer):
    choose(viewer, ipywidgets.Dropdown, "shout")
    assert "kernel shout()" in page_of(viewer).text
    alone = folded_panel([module.shout], None)
    alone.selected_index = 0
    assert not within(alone, ipywidgets.Dropdown)


def test_the_users_text_stays_text(viewer, run):
    choose(viewer, ipywidgets.Dropdown, "shout")
    static = run(f"%%cuda2cpu --passes\n{SOURCE}").displays[0]["text/html"]
    remarks = markup.remarks(snapshot(remarks=(Remark("kept `</pre><script>&amp;`"),)))
    for page in page_of(viewer), Page(static), Page(remarks):
        assert "script" not in page.tags and "</pre><script>&amp;" in page.text


def test_a_diff_ignores_indentation():
    step = Step(snapshot("for {", "  a", "  b", "}"), snapshot("a", "b", "c"))
    assert step.heading == "a_pass (+2 -1)"
    assert [row.mark + row.text for row in step.changes] == ["+for {", "   a", "   b", "-c", "+}"]


def test_a_diff_folds_what_is_far_from_a_change():
    lines = [str(each) for each in range(30)]
    step = Step(snapshot(*lines[:10], "new", *lines[10:]), snapshot(*lines))
    shown = ["7 unchanged lines", "7", "8", "9", "new", "10", "11", "12", "17 unchanged lines"]
    assert [row.text for row in step.changes] == shown
    assert step.text(most_rows=4).endswith("  9\n... and 5 more lines")
    assert Step(snapshot(*lines), snapshot(*lines)).heading == "a_pass (no change)"


def test_a_terminal_gets_the_passes_of_the_latest_launch_as_text(run):
    run(f"%%cuda2cpu\n{SOURCE}")
    run("reverse[1, 32](np.zeros(32, np.int32))")
    (shown,) = run("%cuda_passes reverse").displays
    assert shown.keys() == {"text/plain", "text/html"}
    for text in shown["text/plain"], Page(shown["text/html"]).text:
        assert "blockDim is (32, 1, 1)" in text and "-       barrier block" in text


def test_block_chooses_the_shape(run):
    (shown,) = run(f"%%cuda2cpu --passes --block 8,4\n{SOURCE}").displays
    assert "blockDim is (8, 4, 1)" in shown["text/plain"]


@pytest.mark.parametrize("line", ["", "np", "reverse[1, 32]", "reverse[1, 32](x)", "two words"])
def test_cuda_passes_takes_only_a_kernel(run, line):
    run(f"%%cuda2cpu\n{SOURCE}")
    assert "as in %cuda_passes saxpy" in run(f"%cuda_passes {line}", fails=True).stderr
