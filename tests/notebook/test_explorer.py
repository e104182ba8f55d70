"""The pass explorer, driven through its widgets."""

import re
from html.parser import HTMLParser
from importlib.util import find_spec

import ipywidgets
import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic.backends.cpu import machine
from gpu2cpu_magic.backends.cpu.generate import generate
from gpu2cpu_magic.diagnostics import CompileError, Diagnostic
from gpu2cpu_magic.display.explorer import highlight, prose, steps
from gpu2cpu_magic.display.explorer.changes import as_diff
from gpu2cpu_magic.display.explorer.steps import ExplorerStep, Passes
from gpu2cpu_magic.ir.printer import Line
from gpu2cpu_magic.notebook.explorer import output
from gpu2cpu_magic.passes.pipeline import run_passes
from gpu2cpu_magic.passes.remarks import Remark
from gpu2cpu_magic.passes.snapshots import Snapshot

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
    return found + [inner for child in getattr(widget, "children", ()) for inner in within(child, kind)]


def page_of(widget):
    return Page("".join(pane.value for pane in within(widget, ipywidgets.HTML)))


def the(widget, kind, description=""):
    (control,) = (match for match in within(widget, kind) if description in match.description)
    return control


def labels(widget, kind=ipywidgets.Select):
    return [option if isinstance(option, str) else option[0] for option in the(widget, kind).options]


def choose(widget, kind, beginning):
    places = (place for place, label in enumerate(labels(widget, kind)) if label.startswith(beginning))
    the(widget, kind).index = next(places)


def chosen(widget):
    return the(widget, ipywidgets.Select).label.partition(" (")[0]


def rows_from(widget, line):
    """The rows of code that choosing this source line marks."""
    html = "".join(pane.value for pane in within(widget, ipywidgets.HTML))
    (number,) = re.findall(rf'name="line" id="[^"]*-(\d+)"><span[^>]*>{line}<', html)
    rows = re.findall(rf'<div class="g2c-row[^"]* g2c-from-{number}\b.*?</label>(.*?)</div>', html)
    return [Page(row).text for row in rows]


def snapshot(*lines, remarks=()):
    return Snapshot("a_pass", "The idea.", tuple(map(Line, lines)), remarks, 0.0)


@pytest.fixture
def module():
    return gpu2cpu_magic.compile(SOURCE)


@pytest.fixture
def displayed(monkeypatch):
    """What the explorer sends to the notebook, in order."""
    sent = []
    monkeypatch.setattr(output, "display", lambda forms, **_: sent.append(forms))
    return sent


@pytest.fixture
def folded(shell, displayed):
    def folded(*kernels, block=None, start=""):
        shell.kernel = "as in Jupyter"
        output.show_explorer(shell, kernels, block, is_open=False, start=start)
        del shell.kernel
        root = ipywidgets.widget_serialization["from_json"](
            f"IPY_MODEL_{displayed[-2][output.WIDGET_TYPE]['model_id']}", None
        )
        return root.children[0]

    return folded


@pytest.fixture
def explorer(module, folded):
    accordion = folded(module.reverse, module.shout)
    accordion.selected_index = 0
    return accordion


def test_no_pass_runs_until_it_is_opened_and_then_an_error_is_shown(module, folded, monkeypatch):
    asked = []

    def snapshots(program, options):
        asked.append(options.block)
        raise CompileError(Diagnostic("too <deep>", None, "limit"))

    monkeypatch.setattr(steps, "snapshots", snapshots)
    accordion = folded(module.reverse, block=(64,))
    assert accordion.selected_index is None and not asked
    accordion.selected_index = 0
    assert asked == [(64, 1, 1)] and "too <deep>" in page_of(accordion).text


def test_a_pass_shows_its_explanation_remarks_and_counts(explorer):
    choose(explorer, ipywidgets.Select, "split_barriers")
    text = page_of(explorer).text
    assert "Cuts a thread loop in two" in text and "line 5: split the thread loop" in text
    assert "barriers 1 → 0" in text and "thread loops 1 → 2" in text and "shared bytes 256" in text


def test_bytes_kept_per_thread_are_counted():
    source = """__global__ void k(double *x) {
        double kept = x[threadIdx.x];
        __syncthreads();
        x[63 - threadIdx.x] = kept;
    }"""
    split = next(step for step in gpu2cpu_magic.compile(source).k.passes(64) if step.name == "split_barriers")
    assert split.counts["bytes kept per thread"] == 8


def test_before_stands_beside_after(explorer):
    choose(explorer, ipywidgets.Select, "split_barriers")
    choose(explorer, ipywidgets.ToggleButtons, "Before and after")
    (html,) = (pane.value for pane in within(explorer, ipywidgets.HTML) if "Before split" in pane.value)
    assert "5barrier block" in [Page(row).text for row in re.findall(r"g2c-removed[^>]*>(.*?)</div>", html)]


def test_only_the_words_that_differ_are_marked():
    old, new = highlight.changed_line("%i = add %a, %b", "%i = add %a, 4")
    assert [Page(word).text for word in re.findall("<mark>(.*?)</mark>", old + new)] == ["%b", "4"]


def test_a_source_line_marks_the_ir_that_came_from_it(module, explorer):
    choose(explorer, ipywidgets.Select, "ssa")
    ssa = next(step for step in module.reverse.passes() if step.name == "ssa")
    assert rows_from(explorer, 5) == ["barrier block"]
    assert rows_from(explorer, 6) == [
        line.text.strip() for line in ssa.lines if line.span and line.span.line == 6
    ]


def test_previous_and_next_pass_over_what_changed_nothing(explorer):
    previous, following = (
        the(explorer, ipywidgets.Button, "Previous"),
        the(explorer, ipywidgets.Button, "Next"),
    )
    assert previous.disabled
    seen = [chosen(explorer)]
    while not following.disabled:
        following.click()
        seen.append(chosen(explorer))
    assert seen[:2] == ["typed_tree", "front_end"] and "unroll" not in seen
    assert seen[-7:-4] == ["LLVM IR", "assembly", "PTX"]
    previous.click()
    the(explorer, ipywidgets.Checkbox, "changed nothing").value = True
    assert chosen(explorer) == seen[-2] and "unroll (no change)" in labels(explorer)


@pytest.mark.parametrize("name", ["split_barriers", "unroll", "assembly"])
def test_it_can_open_at_a_pass_even_an_idle_one(module, folded, name):
    explorer = folded(module.reverse, start=name)
    explorer.selected_index = 0
    assert chosen(explorer) == name


@pytest.mark.parametrize(("flags", "fix"), [("--at vectorize", "vectorise?"), ("--att ssa", "--at?")])
def test_a_mistyped_pass_or_flag_gets_a_suggestion(run, flags, fix):
    run(f"%%cuda2cpu\n{SOURCE}")
    assert f"did you mean {fix}" in run(f"%cuda_passes reverse {flags}", fails=True).stderr


def test_a_pass_that_did_not_run_is_said_not_to_have(module, folded):
    explorer = folded(module.shout, start="split_barriers")
    explorer.selected_index = 0
    assert chosen(explorer) == "typed_tree" and "split_barriers did not run" in page_of(explorer).text


def test_a_repeated_remark_is_said_once():
    assert ExplorerStep(snapshot(remarks=(Remark("a"), Remark("b"), Remark("a")))).remarks() == [
        "a (2 times)",
        "b",
    ]


def test_unticking_a_pass_recompiles_the_view_and_not_the_kernel(module, explorer):
    choose(explorer, ipywidgets.Select, "split_barriers")
    the(explorer, ipywidgets.Checkbox, "vectorise").value = False
    assert chosen(explorer) == "split_barriers" and not any(
        "vectorise" in label for label in labels(explorer)
    )
    assert "with --disable vectorise" in page_of(explorer).text
    assert "vectorise" in [step.name for step in module.reverse.passes()]


def test_a_pass_that_the_cell_disabled_can_be_ticked(folded):
    explorer = folded(gpu2cpu_magic.compile(SOURCE, disable="vectorise").reverse)
    explorer.selected_index = 0
    the(explorer, ipywidgets.Checkbox, "vectorise").value = True
    assert any("vectorise" in label for label in labels(explorer))


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("8, 4", "blocks of (8, 4)"), ("8x4", "blocks of (8, 4)"), ("big", "and not big"), ("2000", "1,024")],
)
def test_a_block_shape_can_be_typed(explorer, typed, shown):
    the(explorer, ipywidgets.Text).value = typed
    assert shown in page_of(explorer).text


def test_machine_code_knows_its_lines_and_is_what_a_launch_runs(module, explorer):
    for step in steps.MACHINE_STEPS:
        choose(explorer, ipywidgets.Select, step)
        assert rows_from(explorer, 4) and rows_from(explorer, 6)

    def names(lines):
        return sorted(line.split()[0] for line in lines if re.match(r"\s+[a-z]", line))

    passes = Passes(module.reverse, (64,))
    _, unmarked = machine.llvm_and_assembly(generate(run_passes(passes.program, passes.options))[0])
    assert names(line.text for line in passes.product("assembly").snapshot.lines) == names(
        unmarked.split("\n")
    )


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("numba", "for threadIdx_x in range"),
        ("openmp", "omp parallel"),
        ("opencl", "__local"),
        ("cuda", "__shared"),
    ],
)
def test_a_translation_is_a_step_that_knows_its_lines(explorer, form, words):
    choose(explorer, ipywidgets.Select, f"translated to {form}")
    assert words in page_of(explorer).text and rows_from(explorer, 4) and rows_from(explorer, 6)


def test_ptx_is_a_step_or_else_says_what_to_install(explorer):
    choose(explorer, ipywidgets.Select, "PTX")
    if find_spec("cuda"):
        assert "bytes of shared memory 256" in page_of(explorer).text
        assert "bar.sync" in "".join(rows_from(explorer, 5))
    else:
        assert "pip install cuda-bindings" in page_of(explorer).text


def test_a_translation_that_is_refused_says_why():
    kernel = gpu2cpu_magic.compile("__global__ void k(int *x) { *x = __any_sync(~0, *x<1); }").k
    shown = Page(prose.about(Passes(kernel, None).product("opencl"))).text
    assert "__any_sync cannot be translated to opencl" in shown and "*x<1" in shown


def test_assembly_starts_with_its_instructions_and_not_its_constants():
    kernel = gpu2cpu_magic.compile("__global__ void k(float *x) { x[threadIdx.x] = expf(x[threadIdx.x]); }").k
    lines = [line.text for line in Passes(kernel, (64,)).product("assembly").snapshot.lines]
    is_data = [line.lstrip().startswith(".") for line in lines if not line.endswith(":")]
    assert is_data == sorted(is_data) and not is_data[0]


def test_opening_it_again_catches_up_with_the_latest_launch(module, explorer):
    assert "any shape" in page_of(explorer).text
    module.reverse[1, 48](np.zeros(48, np.int32))
    explorer.selected_index = None
    explorer.selected_index = 0
    choose(explorer, ipywidgets.Select, "specialise")
    assert "blockDim is (48, 1, 1)" in page_of(explorer).text


def test_only_several_kernels_get_a_picker(module, explorer, folded):
    choose(explorer, ipywidgets.Dropdown, "shout")
    assert "kernel shout()" in page_of(explorer).text
    alone = folded(module.shout)
    alone.selected_index = 0
    assert not within(alone, ipywidgets.Dropdown)


def test_the_static_form_appears_once_it_is_opened_and_follows_the_ticks(module, folded, displayed):
    explorer = folded(module.reverse)
    assert "details" not in Page(displayed[-1]["text/html"]).tags
    explorer.selected_index = 0
    page = Page(displayed[-1]["text/html"])
    assert "split the thread loop" in page.text and "vectorise (" in page.text
    the(explorer, ipywidgets.Checkbox, "vectorise").value = False
    assert "vectorise (" not in displayed[-1]["text/html"]


def test_the_users_text_stays_text(explorer, displayed):
    choose(explorer, ipywidgets.Dropdown, "shout")
    remarks = prose.about(ExplorerStep(snapshot(remarks=(Remark("kept `</pre><script>&amp;`"),))))
    for page in page_of(explorer), Page(displayed[-1]["text/html"]), Page(remarks):
        assert "script" not in page.tags and "</pre><script>&amp;" in page.text
    the(explorer, ipywidgets.Text).value = "<script>"
    assert "script" not in page_of(explorer).tags


def test_a_diff_ignores_indentation():
    step = ExplorerStep(snapshot("for {", "  a", "  b", "}"), snapshot("a", "b", "c"))
    assert step.heading == "a_pass (+2 -1)"
    assert list(as_diff(step.pairs)) == ["+ for {", "    a", "    b", "- c", "+ }"]


def test_a_diff_folds_what_is_far_from_a_change():
    lines = [str(number) for number in range(30)]
    step = ExplorerStep(snapshot(*lines[:10], "new", *lines[10:]), snapshot(*lines))
    near = ["  7", "  8", "  9", "+ new", "  10", "  11", "  12"]
    assert list(as_diff(step.pairs)) == ["... 7 unchanged lines", *near, "... 17 unchanged lines"]
    assert step.text(most_rows=4).endswith("  9\n... and 5 more lines")
    assert ExplorerStep(snapshot(*lines), snapshot(*lines)).heading == "a_pass (no change)"


def test_a_terminal_gets_the_passes_of_the_latest_launch_as_text(run):
    run(f"%%cuda2cpu\n{SOURCE}")
    run("reverse[1, 32](np.zeros(32, np.int32))")
    (shown,) = run("%cuda_passes reverse").displays
    assert shown.keys() == {"text/plain"}
    assert "blockDim is (32, 1, 1)" in shown["text/plain"] and "-       barrier block" in shown["text/plain"]


def test_block_chooses_the_shape(run):
    (shown,) = run(f"%%cuda2cpu --passes --block 8,4\n{SOURCE}").displays
    assert "blockDim is (8, 4, 1)" in shown["text/plain"]


@pytest.mark.parametrize("line", ["", "np", "reverse[1, 32]", "reverse[1, 32](x)", "two words"])
def test_cuda_passes_takes_only_a_kernel(run, line):
    run(f"%%cuda2cpu\n{SOURCE}")
    assert "as in %cuda_passes saxpy" in run(f"%cuda_passes {line}", fails=True).stderr
