"""`%cuda_profile` and `--profile`."""

import re
from base64 import b64decode
from xml.etree import ElementTree

import pytest

KERNELS = """%%cuda2cpu --quiet
__global__ void near(float *x) { x[threadIdx.x] = 1; }
__global__ void far(float *x) {  // <script>alert(1)</script>
    __shared__ float s[1024];
    if (threadIdx.x<16) x[threadIdx.x<'>' ? 8 * threadIdx.x : 0] = s[32 * threadIdx.x];
}
"""
PROGRAM = """
__global__ void shifted(float *x) { x[threadIdx.x] = 1; }
__constant__ float weights[32];
__global__ void weighted(float *x) { x[threadIdx.x] = weights[threadIdx.x % 2]; }
int main() {
    float *x;
    cudaMalloc(&x, 256);
    shifted<<<1, 32>>>(x + 1);
    weighted<<<1, 32>>>(x);
    cudaFree(x);
    puts("ran");
}"""


@pytest.fixture
def kernels(run):
    run(KERNELS)
    run("x = np.zeros(256, np.float32)")


@pytest.mark.parametrize("rival", ["far[1, 32](x)", "far[1, 32]", "far((1,), (32,), (x,))"])
def test_two_kernels_are_compared(run, kernels, rival):
    result = run(f"%cuda_profile near[1, 32](x) --vs {rival}").result
    assert [profile.accesses[-1].per_request for profile in (result, *result.rivals)] == [4, 16]
    assert re.search(r"sectors per request +4 \(ideal 4\) +16 \(ideal 2\)", str(result))
    assert "Lanes are 32 bytes apart" in str(result) and "16-way bank conflict" in str(result)


def test_the_page_has_pictures_and_its_source_stays_text(run, kernels):
    page = run("%cuda_profile far[1, 32](x)").result._repr_html_()
    assert "<script>" not in page and "&lt;script&gt;" in page and "x<" not in page.replace("x</", "")
    banks, sectors, steps = (
        ElementTree.fromstring(b64decode(svg)) for svg in re.findall(r'base64,(.*?)"', page)
    )
    assert [len(picture.findall("{*}path")) for picture in (banks, sectors)] == [16, 16]
    assert len({path.get("d").partition("L")[2] for path in banks.findall("{*}path")}) == 1
    assert "line 5" in "".join(steps.itertext())


def test_it_shows_from_the_middle_of_a_cell_unless_it_is_kept(run, kernels):
    ran = run("%cuda_profile near[1, 32](x)\nkept = %cuda_profile far[1, 32](x)\n%cuda_profile far[1, 32](x)")
    assert [forms["text/plain"].split()[0] for forms in ran.displays] == ["near[1,"]
    assert ran.result.accesses


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("for _ in range(2):\n    MAGIC", 2),
        ("def f():\n    MAGIC\nf()", 1),
        ("def f():\n    kept = MAGIC\nf()", 0),
        ("%%time\nMAGIC\nkept = MAGIC", 1),
        ("display = None\nMAGIC\npass", 1),
        ("%reload_ext gpu2cpu_magic\nMAGIC\npass", 1),
    ],
)
def test_it_shows_from_any_statement_that_would_drop_it(run, kernels, cell, shown):
    ran = run(cell.replace("MAGIC", "%cuda_profile near[1, 32](x)"))
    assert len(ran.displays) == shown and ran.result is None


def test_a_cell_without_main_points_to_the_line_magic(run):
    assert "run %cuda_profile near[grid, block](...)" in run(KERNELS.replace("--quiet", "--profile")).stderr


@pytest.mark.parametrize("magic", ["%%cuda2cpu --profile", "%%cuda2cpu --profile --check", "%%cuda -p"])
def test_each_kernel_of_a_program(run, magic):
    ran = run(magic + PROGRAM)
    shifted, weighted = (forms["text/plain"] for forms in ran.displays[:2])
    assert ran.stdout.count("ran\n") == 1
    assert "5 sectors, where 4 would do. Lanes start 4 bytes into a sector" in shifted
    assert "4 sectors, the ideal" in weighted and "2 addresses, read in turn" in weighted
