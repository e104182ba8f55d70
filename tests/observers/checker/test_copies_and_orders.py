"""Asynchronous copies that are used too soon, and the order that libcu++'s barriers and atomics give."""

import pytest
from observers.checker.checking import findings, verdict

COPY, COMMIT, SYNC = "__pipeline_memcpy_async(s + t, a + t, 4);", "__pipeline_commit();", "__syncthreads();"
SECOND = "__pipeline_memcpy_async(s + 64 + t, a + t, 4);"
WAIT, WAIT_BUT_ONE = "__pipeline_wait_prior(0);", "__pipeline_wait_prior(1);"
OWN, OTHERS = "out[i] = s[t];", "out[i] = s[63 - t];"
BARRIER = f"__shared__ cuda::barrier<cuda::thread_scope_block> bar; if (t == 0) init(&bar, 64); {SYNC}"
TRACKED, MEET = "cuda::memcpy_async(s + t, a + t, 4, bar);", "bar.arrive_and_wait();"
ARRIVE, AWAIT = "auto token = bar.arrive();", "bar.wait(std::move(token));"
PIPE = """auto block = cooperative_groups::this_thread_block();
__shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
auto pipe = cuda::make_pipeline(block, &state);"""
FILL = "pipe.producer_acquire(); cuda::memcpy_async(block, s, a, 256, pipe); pipe.producer_commit();"
EMPTY = "pipe.consumer_wait(); pipe.consumer_release();"


def test_the_report_has_both_lines_and_a_cure():
    (report,) = findings("\n".join(["", COPY, COMMIT, SECOND, COMMIT, "__pipeline_wait_prior(2);", OWN]))
    assert report.message.endswith("reads s[0], but its asynchronous copy may not have arrived")
    assert (report.kind, report.line, report.count) == ("race", 7, 64)
    assert report.notes[0].startswith("the copy is started at <source>:2:")
    assert report.notes[1:] == (
        "1 commit group is newer than the copy's, so wait before line 7 with __pipeline_wait_prior(1), "
        "or with another consumer_wait()",
    )


@pytest.mark.parametrize(
    ("lines", "cure"),
    [
        ([COPY, WAIT, OWN], "only committed copies"),
        ([COPY, COMMIT, "s[t] = 1;"], "__pipeline_wait_prior(0)"),
        ([COPY, COMMIT, WAIT_BUT_ONE, SYNC, OTHERS], "__pipeline_wait_prior(0)"),
        ([COPY, COMMIT, SYNC, WAIT, OTHERS], "__syncthreads() after the wait"),
        ([COPY, COMMIT, SYNC, WAIT, "if (t == 63) out[i] = s[0];"], "__syncthreads() after the wait"),
        ([COPY, COMMIT, SYNC, WAIT, "if (t == 0) out[i] = s[63];"], "__syncthreads() after the wait"),
        ([COPY, COMMIT, WAIT, "if (t == 0) out[i] = s[63];"], "__syncthreads() after the wait"),
        ([COPY, COMMIT, "out[i] = ((char *)s)[4 * t + 2];"], "__pipeline_wait_prior(0)"),
        (["s[t] = t;", SYNC, OTHERS, COPY, COMMIT, WAIT], "old contents may still be read"),
        ([BARRIER, TRACKED, SYNC, OTHERS], "a phase of its barrier"),
        ([BARRIER, TRACKED, ARRIVE, OWN, AWAIT], "a phase"),
        ([BARRIER, COPY, COMMIT, MEET, OTHERS], "__pipeline_wait_prior(0)"),
        ([PIPE, FILL, SYNC, OTHERS], "consumer_wait()"),
        ([PIPE, "for (int k = 0; k < 2; k++) {", FILL, EMPTY, OTHERS, "}"], "consumer_release()"),
        ([BARRIER, "for (int k = 0; k < 2; k++) { s[t] = k;", MEET, OTHERS, "}"], "starts too soon"),
        (["for (int k = 0; k < 2; k++) {", COPY, COMMIT, WAIT, SYNC, OTHERS, "}"], "old contents"),
        ([BARRIER, ARRIVE, "s[t] = t;", AWAIT, OTHERS], "arriving"),
    ],
)
def test_each_mistake_is_one_race_with_its_cure(lines, cure):
    (report,) = findings("\n".join(lines), grid=2)
    assert (report.kind, report.severity) == ("race", "error")
    assert cure in " ".join(report.notes)


@pytest.mark.parametrize(
    "lines",
    [
        [COPY, COMMIT, SECOND, COMMIT, WAIT_BUT_ONE, OWN, SYNC, OTHERS],
        [COPY, COMMIT, COMMIT, WAIT_BUT_ONE, OWN],
        [COPY, COMMIT, WAIT, "__syncwarp(); out[i] = s[t ^ 31];"],
        [COPY, COMMIT, WAIT, BARRIER, MEET, OTHERS],
        [BARRIER, COPY, COMMIT, "cuda::memcpy_async(s + 64 + t, a, 4, bar);", WAIT, OWN],
        [BARRIER, "for (int k = 0; k < 3; k++) {", TRACKED, MEET, OTHERS, MEET, "}"],
        ["if (blockIdx.x == 0) {", COPY, "} else { s[t] = 1;", OWN, "}"],
    ],
)
def test_right_uses_are_silent(lines):
    assert verdict("".join(lines), grid=3) == ""


@pytest.mark.parametrize(
    ("scope", "store", "load", "wanted"),
    [
        ("device", "release", "acquire", ""),
        ("system", "seq_cst", "seq_cst", ""),
        ("device", "relaxed", "acquire", "race"),
        ("device", "release", "relaxed", "race"),
        ("block", "release", "acquire", "race"),
    ],
)
def test_a_flag_hands_data_over_only_with_both_orders_and_a_wide_scope(scope, store, load, wanted):
    body = f"""cuda::atomic_ref<int, cuda::thread_scope_{scope}> flag(*b);
        if (i == 0) {{ *a = 7; flag.store(1, cuda::memory_order_{store}); }}
        if (i == 64) {{ while (!flag.load(cuda::memory_order_{load})); *out = *a; }}"""
    assert set(verdict(body, grid=2).split(", ")) == {wanted}


def test_a_barrier_that_never_fills_is_reported():
    (report,) = findings(BARRIER + MEET, block=32)
    assert report.kind == "launch" and "more arrivals" in report.notes[0]
