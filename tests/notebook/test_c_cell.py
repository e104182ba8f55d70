import pytest

pytest.importorskip("islpy")

CELL = """void f(int n, float *a, float *b) { // <b>
    for (int i = 0; i < n; i++) b[i] = SCALE * a[i];
    for (int i = 1; i < n; i++) a[i] += a[i - 1] * (i < 9);
}"""


def test_a_cell_shows_its_verdicts_and_defines_its_functions(run):
    ran = run(f"%%c2gpu --target cpu --name lib -D SCALE=2 --emit cuda\n{CELL}")
    verdicts, translation, hint = ran.displays
    assert "line 4 stays serial: `a[i]` needs `a[i - 1]` from the iteration before" in verdicts["text/plain"]
    assert "// &lt;b&gt;" in verdicts["text/html"] and "<b>runs in parallel</b>" in verdicts["text/html"]
    assert "f_line3<<<grid, block>>>(n, a, b);" in translation["text/plain"]
    assert hint["text/plain"].endswith("%cuda_passes f")
    assert ran.stdout == "f: ready; the library is `lib`\n"
    assert run("a, b = np.ones((2, 3), np.float32)\nf(3, a, b)\n[*a, *b]").result == [1, 2, 3, 2, 2, 2]
    assert run("[loop.parallel for loop in lib.loops]").result == [True, False]
    assert "== vectorise" in run("%cuda_passes f").displays[0]["text/plain"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("--targt cpu\nvoid f() {}", "%%c2gpu has no flag --targt; did you mean --target?"),
        ("--target tpu\nvoid f() {}", "the target must be auto, sequential"),
        ("--check --target opencl\nvoid f() {}", "the checker runs on the CPU"),
        ("\n__global__ void f() {}", "this is CUDA, and not sequential C"),
        ("\nvoid f() {\n x = 1; }", "<cell>:3:2: error:"),
    ],
)
def test_a_mistake_is_named_and_defines_nothing(run, shell, cell, message):
    ran = run(f"%%c2gpu {cell}", fails=True)
    assert message in ran.stdout + ran.stderr and "f" not in shell.user_ns
