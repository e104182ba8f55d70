"""`benchmark()` and `%cuda_bench`. Nothing here depends on how long a launch takes."""

import io
import itertools

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning, benchmark
from gpu2cpu_magic.display.speedups import progress
from gpu2cpu_magic.display.speedups.table import Speedups
from gpu2cpu_magic.measure import candidates, replay, timing, variants
from gpu2cpu_magic.measure.timing import Timing
from gpu2cpu_magic.passes.pipeline import OPTIONAL_PASSES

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
__global__ void add_backwards(int n, int *y) { y[63 - blockIdx.x * blockDim.x - threadIdx.x] += n; }
__global__ void add_but_one(int n, int *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i != 9) x[i] += n;
}
__global__ void shift(int *x) { x[threadIdx.x + 1] = x[threadIdx.x] + 1; }
__global__ void mark(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x; }
__global__ void halve(const float *x, float *y) { y[threadIdx.x] = x[threadIdx.x] / 2; }
__global__ void aliased(int *a, int *b) { a[1] = 7; assert(b[0] == 7); }
__global__ void follow(int **rows, int *first) { assert(rows[0] == first); rows[0][0]++; }
__global__ void idle(int n, int *x) {}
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
    """The plan and the cores of each launch."""
    seen, execute = [], replay.execute

    def watched(plan, bound, cores):
        seen.append((plan, cores))
        return execute(plan, bound, cores)

    monkeypatch.setattr(replay, "execute", watched)
    return seen


def zeros(count=64):
    return np.zeros(count, np.int32)


def test_rows_go_from_plain_loops_to_every_core(module, launches, monkeypatch):
    monkeypatch.setattr(variants, "usable_cores", lambda: 3)
    rows = benchmark(module.add[4, 16], 1, zeros()).rows
    assert [row.label for row in rows[-2:]] == ["+ SIMD lanes", "+ spread over 3 cores"]
    assert all(row.agrees and row.compile_seconds > 0 and len(row.times) >= timing.ROUNDS for row in rows)
    assert [row.speedup for row in rows] == [rows[0].seconds / row.seconds for row in rows]
    assert [cores for _, cores in launches[-len(rows) :]] == [1] * (len(rows) - 1) + [3]
    plain = module.add.plan(module.add[4, 16].shape, frozenset(OPTIONAL_PASSES))
    assert launches[-len(rows)][0].compiled is plain.compiled


def test_rows_that_would_add_nothing_are_left_out():
    add = gpu2cpu_magic.compile(SOURCE, disable="vectorise").add
    rows = benchmark(add[1, 16], 1, zeros()).rows
    assert {row.label for row in rows} <= {"plain loops on 1 core", "+ scalar optimisations"}


def test_passes_are_added_in_the_pipelines_order(module):
    speedups = benchmark(module.add[1, 64], 1, zeros(), passes=True)
    names = [row.label.removeprefix("+ ") for row in speedups.rows[1:]]
    assert "vectorise" in names and "fuse_loops" not in names
    assert names == [name for name in OPTIONAL_PASSES if name in names]
    assert "has no row" in str(speedups)


def test_every_run_has_the_same_inputs_and_they_are_left_as_they_were(module):
    x, items, module.symbols["launches"] = zeros(), zeros(), 5
    benchmark(module.bump[4, 16], x, {"items": items})
    assert not x.any() and not items.any() and module.symbols["launches"] == 5


def test_the_users_arrays_are_not_written_even_for_a_moment(module, monkeypatch):
    x, execute, sums = zeros(), replay.execute, []
    monkeypatch.setattr(replay, "execute", lambda *given: (execute(*given), sums.append(x.sum()))[0])
    benchmark(module.add[4, 16], 1, x)
    assert set(sums) == {0}


def test_copies_keep_their_aliases_and_stored_pointers(module):
    x = zeros()
    assert all(row.agrees for row in benchmark(module.aliased[1, 1], x, x[1:]).rows)
    assert all(row.agrees for row in benchmark(module.follow[1, 1], [x, zeros()], x).rows)
    assert not x.any()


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
        benchmark(module.add[4, 16], 1, x, vs=interrupted)
    assert not x.any()


def test_a_kernel_prints_and_warns_once(module, capsys):
    with pytest.warns(KernelWarning) as caught:
        benchmark(module.talk[1, 1], zeros(4))
    assert len(caught) == 1 and capsys.readouterr().out == "0\n"


def test_a_slow_launch_is_estimated_from_its_first_blocks(module, launches, monkeypatch):
    monkeypatch.setattr(candidates, "SAMPLE", 0)
    monkeypatch.setattr(candidates, "LONGEST_LAUNCH", 0)
    speedups = benchmark(module.add[1000, 16], 1, zeros(16_000))
    assert all(row.is_estimate for row in speedups.rows) and "~ is an estimate" in str(speedups)

    (plan, _), x = launches[1], zeros(16_000)
    replay.execute(plan, plan.binder.bind((1, x)), 1)
    assert x.sum() == 16


def test_kernels_are_set_side_by_side_and_a_wrong_one_is_flagged(module):
    x = zeros()
    rivals = {"backwards": (module.add_backwards[4, 16], 1, zeros()), "faulty": module.add_but_one[4, 16]}
    speedups = benchmark(module.add[4, 16], 1, x, vs=rivals)
    assert [(row.label, row.agrees) for row in speedups.rows[1:]] == [
        ("add[4, 16]", True),
        ("backwards", True),
        ("faulty", False),
    ]
    assert "faulty gives a different result: x[9] is 0, not 1" in str(speedups)
    assert [bool(bar.get_hatch()) for bar in speedups.plot().axes[0].patches] == [False, False, False, True]


def test_a_race_that_lanes_expose_is_flagged(module):
    speedups = benchmark(module.shift[1, 32], zeros())
    assert [row.agrees for row in (speedups.rows[0], speedups.rows[-1])] == [False, True]
    assert "may have a race" in str(speedups)


@pytest.mark.parametrize(
    ("rival", "agrees"),
    [
        (lambda x, y: x / 2, True),
        (lambda x, y: x.astype(float) * 0.5000001, True),
        (lambda x, y: np.divide(x, 2, out=y), True),
        (lambda x, y: y.__setitem__(..., x / 2), True),
        (lambda x, y: x / 2.01, False),
        (lambda x, y: y.fill(3), False),
        (lambda x, y: np.full(32, np.nan), False),
        (lambda x, y: x.sum(), None),
        (lambda: "text", None),
    ],
)
def test_pythons_result_is_its_value_or_what_it_wrote(module, rival, agrees):
    x, y = np.linspace(-1, 1, 32, dtype=np.float32), np.zeros(32, np.float32)
    row = benchmark(module.halve[1, 32], x, y, vs=rival).rows[-1]
    assert (row.label, row.agrees, row.compile_seconds) == ("Python", agrees, None)
    assert not y.any()


def test_python_that_writes_only_now_and_then_leaves_nothing(module):
    x, calls = zeros(), []
    benchmark(module.add[4, 16], 1, x, vs=lambda: (x.fill(len(calls)), calls.append(0)))
    assert len(calls) > 1 and not x.any()


def test_a_sweep_has_a_line_for_each_contender(module):
    speedups = benchmark(
        lambda n: (module.add[n // 16, 16], 1, zeros(n)), vs=lambda n, x: x + n, sweep={"n": [1024, 16, 128]}
    )
    assert [(row.value, row.label) for row in speedups.rows] == [
        (n, label) for n in (1024, 16, 128) for label in ("plain loops on 1 core", "add", "Python")
    ]
    assert all(row.agrees for row in speedups.rows)
    line = speedups.plot().axes[0].lines[1]
    assert line.get_xydata().tolist() == [
        [row.value, row.seconds] for row in np.take(speedups.rows, [4, 7, 1])
    ]


def test_a_sweep_flags_a_kernel_that_depends_on_its_shape(module):
    x = zeros()
    speedups = benchmark(
        lambda block: (module.mark[64 // block[0], block], x), sweep={"block": [(16,), (32,)]}
    )
    assert "block = (32,): mark gives a different result: x[16] is 16, not 0" in str(speedups)
    assert [label.get_text() for label in speedups.plot().axes[0].get_xticklabels()] == ["(16,)", "(32,)"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"sweep": [1, 2]}, "sweep must name one variable"),
        ({"sweep": {"n": []}}, "1 to 200 values of n"),
        ({"sweep": {"n": itertools.count()}}, "1 to 200 values of n"),
        ({"sweep": {"n": [1]}, "passes": True}, "one or the other"),
        ({"sweep": {"n": [0]}}, "this one returned 0"),
        ({"sweep": {"n": [1]}, "vs": 3}, "each of vs must be"),
    ],
)
def test_a_bad_request_names_its_fault(module, options, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        benchmark(lambda n: n and (module.add[4, 16], n, zeros()), **options)


def test_a_notebook_shows_progress_and_then_erases_it(shell, module, run, monkeypatch):
    shown = []
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "INTERVAL", 0)
    monkeypatch.setattr(shell, "kernel", object(), raising=False)
    monkeypatch.setattr(shell.display_pub, "publish", lambda data, **_: shown.append(data["text/plain"]))
    benchmark(module.add[4, 16], 1, zeros())
    percents = [int(line.partition("%")[0]) for line in shown[:-1]]
    assert percents == sorted(percents) and percents[-1] > 90
    assert any("timing + SIMD lanes" in line for line in shown) and shown[-1] == ""


def test_a_kernel_needs_its_shape(module):
    with pytest.raises(TypeError, match=r"benchmark\(kernel\[grid, block\]"):
        benchmark(module.add, 1, zeros())


def test_the_table_and_the_plot_have_the_same_figures():
    rows = [
        Timing("plain", "baseline", 2.5, 1, (2.5,), 0.25, is_estimate=True),
        Timing("lanes", "kernel", 0.0125, 200, (0.01, 0.0125, 0.02), 0.5),
        Timing(r"f('$\nonsense$')", "python", 5e-5, 50_000, (5e-5,)),
    ]
    speedups = Speedups("$k$[1, 2]", rows)
    assert [" ".join(line.split()) for line in str(speedups).splitlines()[2:5]] == [
        "plain ~2.50 s 1.00x 2.50 s to 2.50 s 0.25 s",
        "lanes 12.5 ms 200x 10.5 ms to 18.5 ms 0.50 s",
        r"f('$\nonsense$') 50.0 µs 50,000x 50.0 µs to 50.0 µs",
    ]
    figure = speedups.plot()
    figure.savefig(io.BytesIO())  # It would fail if a label were taken for mathtext.
    assert [bar.get_width() for bar in figure.axes[0].patches] == [1, 200, 50_000]
    assert speedups._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.parametrize(("is_first_right", "longest"), [(True, 10), (False, 1)])
def test_a_wrong_result_does_not_set_the_plots_scale(is_first_right, longest):
    rows = [
        Timing("plain", "baseline", 1, 1, (1,), agrees=is_first_right),
        Timing("lanes", "kernel", 0.1, 10, (0.1,), agrees=is_first_right),
        Timing("idle", "other kernel", 1e-4, 10_000, (1e-4,), agrees=False),
    ]
    axes = Speedups("k", rows).plot().axes[0]
    assert longest < axes.get_xlim()[1] < 2 * longest
    assert "► 10,000x  (100 µs)  differs" in [text.get_text() for text in axes.texts]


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
        ("add[4, 16](1, x) --vs len('a --passes b')", ["len('a --passes b')"]),
        (
            "add[4, 16](1, x) --vs add[2, 32](1, x), add[1, 64](1, y)",
            ["add[4, 16]", "add[2, 32]", "add[1, 64]"],
        ),
        ("--passes add[4, 16](1, x)", []),
        ("add[4, 16](1, x) --vs x + 1;", ["x + 1"]),
        ("add[4, 16](1, x) --vs add[2, 32]", ["add[4, 16]", "add[2, 32]"]),
        ("--vs x if 1 else y add[4, 16](1, x)", ["x if 1 else y"]),
    ],
)
def test_the_magics_spellings(notebook, line, rivals):
    speedups = notebook(f"speedups = %cuda_bench {line}\nspeedups").result
    assert str(speedups).startswith("add[4, 16] on the CPU")
    assert [row.label for row in speedups.rows if not row.label.startswith(("plain", "+"))] == rivals


@pytest.mark.parametrize(
    "rival", ["lambda: x + 2", "lambda n, x: x + n + 1", "np.multiply", "module.idle[1, 1]"]
)
def test_a_rival_that_is_a_function_or_a_launch_is_called_and_judged(notebook, rival):
    assert notebook(f"%cuda_bench add[4, 16](1, x) --vs {rival}").result.rows[-1].agrees is False


def test_a_rival_that_takes_other_arguments_is_refused(module):
    with pytest.raises(TypeError, match=r"2 arguments, or none, but Python takes \(only\)"):
        benchmark(module.add[4, 16], 1, zeros(), vs=lambda only: 0)


def test_a_rival_leaves_its_arrays_and_the_modules_variables_and_prints_nothing(notebook):
    rivals = "--vs add[4, 16](1, y) --vs module.other[1, 1]() --vs print(1)"
    assert notebook(f"speedups = %cuda_bench add[4, 16](1, x) {rivals}").stdout == ""
    assert not notebook("x.any() or y.any() or module.symbols['others'].any()").result


@pytest.mark.parametrize(
    "line", ["add[64 // n, n](1, x) --sweep n=16, 32", "--sweep n=[16, 32] add[2, n](1, x)"]
)
def test_the_magic_sweeps_without_touching_the_variable(notebook, line):
    rows = notebook(f"n = 'mine'\nspeedups = %cuda_bench {line}\nspeedups.rows").result
    assert [row.value for row in rows] == [16, 16, 32, 32] and notebook("n").result == "mine"


def test_the_magic_sees_a_functions_variables(notebook):
    notebook("def time(blocks):\n    found = %cuda_bench add[blocks, 16](1, x)\n    return found")
    assert notebook("str(time(2))").result.startswith("add[2, 16]")


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("", "there is no launch to measure"),
        ("add[4, 16]", "there is no launch to measure"),
        ("--vs x + 1", "there is no launch to measure"),
        ("add(1, x)", "add needs a grid and a block"),
        ("np.sum(x)", "`np.sum` is not a kernel"),
        ("add[4, 16](1, x=x)", "remove `x=`"),
        ("add[4, 16](1, x) --vs", "--vs takes a Python expression"),
        ("add[4, 16](1, x) --pases", "did you mean --passes?"),
        ("add[4, 16](1, x) -vs x + 1", "did you mean --vs?"),
        ("add[4, 16](1, x) --Passes", "did you mean --passes?"),
        ("add[4, 16](1, x) --no-plot", "has no flag --no-plot"),
        ("add[4, 16](1, x) --passes jam", "--passes takes nothing"),
        ("add[4, 16](1, x) --sweep 1, 2", "--sweep takes one variable"),
        ("add[4, 16](1, x) --sweep n=1, 2", "does not use `n`"),
    ],
)
def test_a_bad_line_gets_its_fix(notebook, line, fix):
    assert fix in notebook(f"%cuda_bench {line}", fails=True).stderr


@pytest.mark.parametrize(("on_one_core", "is_said"), [(10e-6, True), (300e-6, False)])
def test_a_launch_too_short_for_the_pool_says_so(on_one_core, is_said):
    seconds = {"plain loops on 1 core": 1e-3, "+ SIMD lanes": on_one_core, "+ spread over 2 cores": 30e-6}
    kinds = ["baseline", "kernel", "kernel"]
    rows = [Timing(label, kinds.pop(0), time, 1e-3 / time, (time,)) for label, time in seconds.items()]
    assert ("too short for more cores" in repr(Speedups("k", rows))) == is_said
