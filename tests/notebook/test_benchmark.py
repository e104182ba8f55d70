"""`benchmark()` and `%cuda_bench`. Nothing here depends on how long a launch takes."""

import io

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning, benchmark
from gpu2cpu_magic.notebook.speedups import Speedups
from gpu2cpu_magic.runtime import benchmark as timing
from gpu2cpu_magic.runtime.benchmark import Rival, Timing

SOURCE = r"""
struct Box { int *items; };
__device__ int launches, others;

__global__ void bump(int *x, Box box) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(x[i] == 0 && box.items[i] == 0);
    x[i]++, box.items[i]++;
    if (i == 0) assert(launches++ == 5);
}
__global__ void add(int n, int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] += n; }
__global__ void other() { others++; }
__global__ void talk(const int *x) { printf("%d\n", x[4]); }
"""


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setattr(timing, "TURN", 0)


@pytest.fixture(scope="module")
def module():
    return gpu2cpu_magic.compile(SOURCE)


@pytest.fixture
def launches(monkeypatch):
    """The plan and the cores of each launch after the first."""
    seen, execute = [], timing.execute

    def watched(plan, bound, cores):
        seen.append((plan, cores))
        return execute(plan, bound, cores)

    monkeypatch.setattr(timing, "execute", watched)
    return seen


def zeros(count=64):
    return np.zeros(count, np.int32)


def test_rows_go_from_plain_loops_to_every_core(module, launches, monkeypatch):
    monkeypatch.setattr(timing, "usable_cores", lambda: 3)
    rows = benchmark(module.add[4, 16], 1, zeros()).rows
    assert [row.label for row in rows] == [*timing.STAGES, "+ spread over 3 cores"]
    assert [row.speedup for row in rows] == [rows[0].seconds / row.seconds for row in rows]
    assert [cores for _, cores in launches[-4:]] == [1, 1, 1, 3]
    plain = module.add._plan(module.add[4, 16]._shape, frozenset(timing.OPTIONAL_PASSES))
    assert launches[-4][0].compiled is plain.compiled


def test_rows_that_would_add_nothing_are_left_out():
    add = gpu2cpu_magic.compile(SOURCE, disable="vectorise").add
    rows = benchmark(add[1, 16], 1, zeros()).rows
    assert [row.label for row in rows] == ["plain loops on 1 core", "+ scalar optimisations"]


def test_every_run_has_the_same_inputs_and_they_are_left_as_they_were(module):
    x, items, module.symbols["launches"] = zeros(), zeros(), 5
    benchmark(module.bump[4, 16], x, {"items": items})
    assert not x.any() and not items.any() and module.symbols["launches"] == 5


def test_a_tensor_that_numpy_takes_to_be_read_only_is_put_back(module):
    x = zeros()

    class OldTensor:
        def __dlpack__(self, stream=None):
            return x.__dlpack__()

        def __dlpack_device__(self):
            return x.__dlpack_device__()

    benchmark(module.add[4, 16], 1, OldTensor())
    assert not x.any()


def test_an_error_leaves_the_arrays_as_they_were(module):
    x = zeros(60)
    with pytest.raises(KernelError, match=r"writes x\[60\]"):
        benchmark(module.add[4, 16], 1, x)
    assert not x.any()


def test_an_interrupt_leaves_the_arrays_as_they_were(module):
    x = zeros()

    def interrupted():
        x[:] = 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        timing.time_launch(module.add[4, 16], (1, x), [Rival("rival", interrupted, [])])
    assert not x.any()


def test_a_kernel_prints_and_warns_once(module, capsys):
    with pytest.warns(KernelWarning) as caught:
        benchmark(module.talk[1, 1], zeros(4))
    assert len(caught) == 1 and capsys.readouterr().out == "0\n"


def test_a_slow_launch_is_estimated_from_its_first_blocks(module, launches, monkeypatch):
    monkeypatch.setattr(timing, "SAMPLE", 0)
    monkeypatch.setattr(timing, "LONGEST_LAUNCH", 0)
    speedups = benchmark(module.add[1000, 16], 1, zeros(16_000))
    assert all(row.is_estimate for row in speedups.rows) and "~ is an estimate" in str(speedups)

    (plan, _), x = launches[0], zeros(16_000)
    timing.execute(plan, plan.binder.bind((1, x)), 1)
    assert x.sum() == 16


def test_a_kernel_needs_its_shape(module):
    with pytest.raises(TypeError, match=r"benchmark\(kernel\[grid, block\]"):
        benchmark(module.add, 1, zeros())


def test_the_table_and_the_plot_have_the_same_figures():
    own = [Timing("plain", 2.5, 1, True), Timing("lanes", 0.0125, 200, False)]
    speedups = Speedups("$k$[1, 2]", own, [Timing(r"f('$\nonsense$')", 5e-5, 50_000, False)])
    assert [line.split() for line in str(speedups).splitlines()[1:4]] == [
        ["plain", "~2.50", "s", "1.00x"],
        ["lanes", "12.5", "ms", "200x"],
        [r"f('$\nonsense$')", "50.0", "µs", "50,000x"],
    ]
    figure = speedups.plot()
    figure.savefig(io.BytesIO())  # It would fail if a label were taken for mathtext.
    assert [bar.get_width() for bar in figure.axes[0].patches] == [1, 200, 50_000]
    assert speedups._repr_png_()[0].startswith(b"\x89PNG")


@pytest.fixture
def notebook(shell, module, run):
    shell.push({"module": module, "add": module.add, "x": zeros(), "y": zeros()})
    return run


@pytest.mark.parametrize(
    ("line", "rivals"),
    [
        ("add[4, 16](1, x)", []),
        ("module['add'][(4,), (16,), 0, 8](*[1, x])", []),
        ("add((4,), (16,), (1, x), shared_mem=8)", []),
        ("add(grid=4, block=16, args=[1, x])", []),
        ("add[4, 16](1, x) --vs x + 1  # NumPy", ["x + 1"]),
        ("add[4, 16](1, x) --vs 'x + 1' --vs={k: y for k in x}", ["x + 1", "{k: y for k in x}"]),
        ("--vs x if 1 else y add[4, 16](1, x)", ["x if 1 else y"]),
    ],
)
def test_the_magics_spellings(notebook, line, rivals):
    speedups = notebook(f"speedups = %cuda_bench {line}\nspeedups").result
    assert str(speedups).startswith("add[4, 16] on the CPU")
    assert [row.label for row in speedups.rows if not row.label.startswith(("plain", "+"))] == rivals


def test_a_rival_leaves_its_arrays_and_the_modules_variables_and_prints_nothing(notebook):
    rivals = "--vs add[4, 16](1, y) --vs module.other[1, 1]() --vs print(1)"
    assert notebook(f"speedups = %cuda_bench add[4, 16](1, x) {rivals}").stdout == ""
    assert not notebook("x.any() or y.any() or module.symbols['others'].any()").result


def test_the_magic_sees_a_functions_variables(notebook):
    notebook("def time(blocks):\n    found = %cuda_bench add[blocks, 16](1, x)\n    return found")
    assert notebook("str(time(2))").result.startswith("add[2, 16]")


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("", "there is no launch to time"),
        ("add[4, 16]", "there is no launch to time"),
        ("--vs x + 1", "there is no launch to time"),
        ("add(1, x)", "add needs a grid and a block"),
        ("np.sum(x)", "`np.sum` is not a kernel"),
        ("add[4, 16](1, x=x)", "remove `x=`"),
        ("add[4, 16](1, x) --vs", "--vs takes a Python expression"),
    ],
)
def test_a_bad_line_gets_its_fix(notebook, line, fix):
    assert fix in notebook(f"%cuda_bench {line}", fails=True).stderr
