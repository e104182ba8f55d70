"""No test here depends on which trial is quickest."""

from types import SimpleNamespace

import numpy as np
import pytest

from gpu2cpu_magic import offload
from gpu2cpu_magic.offloading.choices import INSIDE, SEQUENTIAL, Choice
from gpu2cpu_magic.offloading.running.memory import MirroredArray
from gpu2cpu_magic.offloading.running.placing import Placer
from gpu2cpu_magic.offloading.running.run import LaunchEvent, TaskTally
from gpu2cpu_magic.offloading.running.stopwatch import TimedChoice
from gpu2cpu_magic.offloading.running.trials import Trials

SOURCE = """#include <stdio.h>
int calls;
void f(int steps, int n, int *a, int *b) {
    printf("call %d\\n", ++calls);
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) a[i] += b[i] + 1;
        for (int i = 0; i < 4; i++) b[i + 1] = t;
    }
}"""


def test_trials_leave_no_trace_and_are_remembered_by_size(capsys):
    library, (a, b) = offload(SOURCE), np.zeros((2, 1_000_000), np.int32)
    library.f(2, 10, a, b)
    assert [task.target for task in library.f.report.tasks] == ["sequential"]
    assert "no kernel would have had enough to do" in repr(library.f.report)
    library.f(3, 1_000_000, a, b)
    first = repr(library.f.report)
    assert all(
        words in first
        for words in ("profiled", "Tried for line 6", "opencl:0, block 256", "cpu, block 256", "chosen")
    )
    assert "line 7 -> line 6: b" in first
    library.f(3, 999_000, a, b)
    assert "profiled" not in repr(library.f.report) and "Tried for line 6" in repr(library.f.report)
    assert (
        (a[10:999_000] == 6).all() and (a[999_000:] == 3).all() and a[:6].tolist() == [8, 13, 13, 13, 13, 8]
    )
    assert capsys.readouterr().out == "call 1\ncall 2\ncall 3\n"
    assert "Its block shapes were the quickest on the" in library.source("cuda")
    assert library.f.report._repr_png_()[0].startswith(b"\x89PNG")


CPU, GPU = Choice("cpu", 0, (256, 1, 1)), Choice("gpu:0", 0, (256, 1, 1))


@pytest.mark.parametrize(
    ("steps", "copy", "as_one", "expected"),
    [
        (1, 20, 99, [INSIDE, CPU, SEQUENTIAL]),  # The copies cost more than the GPU saves.
        (50, 20, 9999, [INSIDE, GPU, GPU]),  # The small task follows the large one, to spare their arrays.
        (50, 0.01, 9999, [INSIDE, GPU, SEQUENTIAL]),
        (50, 20, 100, [SEQUENTIAL, GPU, GPU]),  # The loop is quicker with no launches at all.
    ],
)
def test_the_placement_has_the_least_run_time_plus_transfers(steps, copy, as_one, expected):
    tasks = offload(SOURCE).f.tasks
    whole, loop, large, small = tasks.whole.descendants()
    a, b = (MirroredArray.of(name, np.zeros(100, np.uint8)) for name in "ab")
    tallies = {
        whole: TaskTally(INSIDE, 1),
        loop: TaskTally(INSIDE, 1),
        large: TaskTally(CPU, steps),
        small: TaskTally(CPU, steps),
    }
    events = [LaunchEvent(large, [a, b], {a}), LaunchEvent(small, [b], {b})] * steps
    trials = {
        loop: [TimedChoice(SEQUENTIAL, as_one)],
        large: [TimedChoice(CPU, 10), TimedChoice(SEQUENTIAL, 20, was_stopped=True), TimedChoice(GPU, 1)],
        small: [TimedChoice(CPU, 0.2), TimedChoice(SEQUENTIAL, 0.1), TimedChoice(GPU, 0.5)],
    }
    profile = SimpleNamespace(tasks=tasks, tallies=tallies, events=events)
    placement = Placer(profile, {a, b}, Trials(trials, {"gpu:0": [(100, copy)]})).placement()
    assert [placement[task] for task in (loop, large, small)] == expected


def test_a_size_is_judged_by_its_loops_too_and_a_repeated_call_gives_its_own_result():
    total = offload(
        "long f(int n, float x) { long s = 0; for (int i = 0; i < n; i++) s += i + (long)x; return s; }"
    ).f
    assert [total(4, x) for x in (1.0, 2.0, 3.0)] == [10, 14, 18]
    assert total(10**6, 0) == 10**6 * (10**6 - 1) // 2 and "Tried for line 1" in repr(total.report)


def test_a_call_whose_arrays_overlap_does_not_decide_for_others():
    copy, (a, b) = (
        offload("void f(int n, int *a, int *b) { for (int i = 0; i < n; i++) a[i] = b[i]; }").f,
        np.ones((2, 10**5), np.int32),
    )
    copy(10**5 - 1, a[1:], a[:-1])
    copy(10**5 - 1, a[1:], b[:-1])
    assert [task.target for task in copy.report.tasks] == ["cpu"]
