"""Every lesson runs through, and each exercise fails as it is given and passes with its solution."""

import re
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
SHORT_TIMINGS = "import gpu2cpu_magic.measure.timing as _timing; _timing.TURN, _timing.ROUNDS = 0, 1"

# What the prose says that the reader will see.
PROMISED = {
    "01": ["writes out[10], but out has 10 elements", "77031 takes the most steps: 350", "+ SIMD lanes"],
    "02": ["1 4 9 16 25 36", "[host-pointer]", "2048 threads: invalid configuration", "wave[4096, 256] on"],
    "03": ["\nreverse gets 0 of 64 wrong", "[divergent-barrier]", "np.convolve"],
    "04": ["kept `mine` per thread", "interchange (+", "128 threads had their turn", "are resumable"],
    "05": ["sum_by_warps", "NumPy"],
    "06": ["gathers: its lanes are not side by side", "by_registers"],
    "07": ["+ narrow", "without vectorise", "size = 1024"],
    "08": ["0 of 256 are wrong", "[race]", "race on line 5", "which nothing has written", "[warp-mask]"],
    "09": [
        "4 sectors, the ideal",
        "32 sectors, where 4 would do",
        "32-way bank conflict",
        "diverges",
        "sampled",
    ],
    "10": ["__local float tile[136]", "#pragma omp parallel for", "the translation is right: True"],
    "11": ["w1 agrees with PyTorch's", "our kernels: 100% of the points are right", "900x320 with 2 Axes"],
    "12": [
        "stays serial: `a[i]` needs `a[i - 1]`",
        "Tried for line",
        "[race]",
        "heat_line4<<<",
        "1.000000 is left",
    ],
    "13": ["trajectories blew up", "phased took", "slope[5] = 0.2 * ERK", "row 3: memory warps", "\n0 of "],
    "14": ["scanned   0  1  4  7 11 16 21 30", "writes storage", "The strongest frequency is 300"],
    "15": ["It agrees with NumPy: True", "all 32 threads", "instruction agrees with NumPy: True"],
}


def tag(cell):
    return "".join(cell.metadata.get("tags", ()))


def with_solutions(cells):
    """Each solution runs after the exercise's check, and then the check runs again."""
    for before, cell in zip([None, *cells], cells, strict=False):
        yield cell
        if tag(cell) == "solution":
            yield nbformat.v4.new_code_cell(re.search(r"```\w+\n(.*?)```", cell.source, re.DOTALL)[1])
            yield nbformat.v4.new_code_cell(before.source, metadata={"tags": ["solved"]})


def text_of(cell, *forms):
    shown = [output.get("data") or {"text/plain": output.text} for output in cell.get("outputs", ())]
    return "\n".join(data.get(form, "") for data in shown for form in ("text/plain", *forms))


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson(path, kernel_manager):
    if "import torch" in path.read_text() and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    lesson = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in lesson.cells)
    lesson.cells = [nbformat.v4.new_code_cell(SHORT_TIMINGS), *with_solutions(lesson.cells)]
    NotebookClient(lesson, kernel_manager, timeout=180).execute(cleanup_kc=True)

    checks = [(tag(cell), text_of(cell)) for cell in lesson.cells if tag(cell) in ("check", "solved")]
    assert len(checks) == 2 * sum(tag(cell) == "exercise" for cell in lesson.cells) > 0
    for kind, text in checks:
        assert ("Not yet." if kind == "check" else "Correct.") in text

    shown = "\n".join(text_of(cell, "text/html") for cell in lesson.cells)
    assert [promise for promise in PROMISED[path.name[:2]] if promise not in shown] == []
    assert "a different result" not in shown and "Not compared" not in shown
    assert not [
        output
        for cell in lesson.cells
        for output in cell.get("outputs", ())
        if output.get("name") == "stderr"
    ]


def test_the_lessons_are_listed_and_their_links_lead_somewhere():
    contents = (FOLDER / "README.md").read_text()
    assert [path.name for path in LESSONS] == re.findall(r"\((\w+\.ipynb)\)", contents)
    for path in LESSONS:
        links = re.findall(r"\]\(([\w./]+\.\w+)[)#]", path.read_text())
        assert links and all((FOLDER / link).exists() for link in links)
