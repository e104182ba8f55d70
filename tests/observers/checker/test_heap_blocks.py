"""The checker follows the blocks of the device heap as it does other memory."""

import numpy as np
import pytest
from observers.checker.checking import findings, launched, verdict

import gpu2cpu_magic

SHARED = "__shared__ int *p; if (t == 0) p = (int *)malloc(256); __syncthreads(); "


@pytest.fixture(autouse=True)
def empty_heap():
    gpu2cpu_magic.reset_heap()
    yield
    gpu2cpu_magic.reset_heap()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (SHARED + "p[t] = t; __syncthreads(); out[i] = p[63 - t]; __syncthreads(); if (!t) free(p);", ""),
        (SHARED + "p[t / 2] = t;", "race"),
        (SHARED + "out[i] = p[t];", "uninitialized"),
        (SHARED + "p[t] = t; if (t == 63) free(p);", "race"),
        (SHARED + "((char *)p)[t] = t; if (t == 63) free(p);", "race"),
        (SHARED + "int *q = p; q[t] = t; __syncthreads(); if (!t) free(q); out[i] = q[t];", "use-after-free"),
        ("int *p = (int *)malloc(8); p[0] = 1; out[i] = p[2]; free(p);", "out-of-bounds"),
        ("int *p; if (t) p = (int *)malloc(8); free(p);", "uninitialized"),
    ],
)
def test_a_block_is_checked(body, expected):
    assert verdict(body, grid=2) == expected


def test_a_race_with_a_free_says_when_to_free():
    (found,) = findings(SHARED + "p[t] = t;\nif (t == 63) free(p);")
    assert found.line == 2 and "thread (63,0,0) of block (0,0,0) frees" in found.message
    assert "only when every thread is done" in found.notes[-1]


def test_a_slot_that_is_used_again_starts_afresh():
    gpu2cpu_magic.reset_heap(4096)
    body = "int *p = (int *)malloc(1000); %s out[i] = p[1]; free(p);"
    assert verdict(body % "p[1] = t; ((char *)p)[9] = t;", grid=4) == ""
    assert verdict(body % "", grid=4) == "uninitialized"


def test_what_an_unchecked_launch_may_have_written_counts_as_written():
    source = """
__global__ void make(int **at) { *at = (int *)malloc(8); }
__global__ void set(int **at, int i) { (*at)[i] = 7; }
__global__ void get(int **at, int i, int *out) { *out = (*at)[i]; }"""
    checked, plain = gpu2cpu_magic.compile(source, check=True), gpu2cpu_magic.compile(source)
    at, out = np.zeros(1, np.uint64), np.zeros(1, np.int32)
    checked.make[1, 1](at)
    checked.set[1, 1](at, 0)
    assert not launched(checked.get, (1, 1), at, 0, out)
    (found,) = launched(checked.get, (1, 1), at, 1, out)
    assert found.kind == "uninitialized" and "malloc and new do not clear memory" in str(found)
    plain.set[1, 1](at, 1)
    assert not launched(checked.get, (1, 1), at, 1, out)
