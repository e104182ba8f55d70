"""docs/architecture.md shows what the compiler really does, and its two recipes work."""

import re
import shutil
import subprocess
import sys

import pytest
from docs.pages import DOCS, FENCED, examples_in, run_examples

from gpu2cpu_magic.ir.printer import to_text
from gpu2cpu_magic.ir.reader import read
from gpu2cpu_magic.ir.verifier import verify
from gpu2cpu_magic.passes.manager import steps_in
from gpu2cpu_magic.passes.pipeline import PIPELINE, REQUIRED_PASSES

TOUR = (DOCS / "architecture.md").read_text()
PACKAGE = DOCS.parent / "gpu2cpu_magic"


def section(heading):
    return TOUR.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def test_the_listings_are_the_kernels_own(run):
    run_examples(examples_in(TOUR.partition("\n## The passes\n")[0]), run)


def test_the_table_has_the_pipelines_passes_in_order():
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", section("The passes"), re.MULTILINE))
    assert list(rows) == list(dict.fromkeys(step.run.__name__ for step in steps_in(PIPELINE)))
    assert tuple(name for name, row in rows.items() if "*Required*" in row) == REQUIRED_PASSES


def test_the_files_that_it_names_exist():
    known = [path.as_posix() for folder in (PACKAGE, DOCS.parent / "tests") for path in folder.glob("**/*")]
    for name in re.findall(r"`([\w/]+(?:/|\.py))`", TOUR):
        if "shift_divisions" not in name and name not in ("gpu2cpu_magic/", "tests/"):
            assert any(path.endswith("/" + name.rstrip("/")) for path in known), name


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        ("shift_divisions", "div threadIdx.x, 8u", "%q: u32 = shr threadIdx.x, 3u"),
        ("triple", "mul threadIdx.x, 3u", "%2: u32 = add %1, threadIdx.x"),
    ],
)
def test_an_example_pass_works(name, given, wanted):
    blocks = FENCED.findall(section("Adding a pass"))
    module = {"__package__": "gpu2cpu_magic.passes.scalar"}
    exec(next(code for _, code in blocks if f"def {name}(" in code), module)
    program = read(dict(blocks)["ir"].replace("div threadIdx.x, 8u", given))
    assert module[name](program).changed
    verify(program)
    assert wanted in to_text(program)
    assert not module[name](program).changed


def test_the_example_library_function_works(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "gpu2cpu_magic")
    header = copy / "frontend/include/integer.cuh"
    function = dict(FENCED.findall(section("Adding a library function")))["cuda"]
    header.write_text(
        header.read_text().replace(function, "") + function + "\n"
    )  # A reader may have added it.
    script = """if True:
        import numpy, gpu2cpu_magic
        source = "__global__ void k(int *x) { int t = threadIdx.x; x[t] = __parity(t); }"
        module = gpu2cpu_magic.compile(source)
        module.k[1, 8](x := numpy.zeros(8, numpy.int32))
        print(x)"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout == "[0 1 1 0 1 0 0 1]\n", ran.stderr
