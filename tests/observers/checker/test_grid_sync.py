"""Kernels with a barrier across the grid."""

import numpy as np
import pytest
from observers.checker.checking import arrays, findings, kernel_of, launched, verdict

GRID = "auto grid = cooperative_groups::this_grid(); i = grid.thread_rank(); int n = grid.size();\n"
ROTATE = (
    GRID
    + """int own[2] = {{i, i}}, *volatile kept = own; s[t] = i;
    for (int round = 0; round < 3; round++) {{
        b[i] = a[(i + 45) % n] + 1; {}
        a[i] = b[(i + 45) % n]; {}
    }} out[i] = s[t ^ 1] + kept[t % 2];"""
)
SYNC = "grid.sync();"


@pytest.mark.parametrize("grid", [1, 6, (1, 2, 3)])
def test_the_barrier_orders_all_blocks_and_each_keeps_its_own_memory(grid):
    (a, b, out), count = arrays(), 40 * np.prod(grid)
    assert launched(kernel_of(ROTATE.format(SYNC, SYNC)), (grid, 40), a, b, out) == []
    start = np.arange(count)
    assert a[:count].tolist() == (np.roll(start, -45 * 6) + 3).tolist()
    assert out[:count].tolist() == (start + (start ^ 1)).tolist()


def test_a_blocks_barrier_in_its_place_is_a_race():
    (found,) = findings(ROTATE.format("__syncthreads();", SYNC), 3)
    assert found.kind == "race"
    assert found.notes[-1].endswith("put grid.sync() between line 4 and line 5")
    (found,) = findings(ROTATE.format(SYNC, "__syncthreads();"), 3)
    assert found.notes[-1].endswith("put grid.sync() after line 5, before the loop is back at line 4")


def test_mistakes_after_the_barrier_name_their_block():
    body = GRID + "if (blockIdx.x != 1) s[t] = 1; grid.sync();\nout[i] = s[t];\nb[i + 65] = 1;"
    assert [(found.kind, found.line, found.accesses[0].block) for found in findings(body, 3)] == [
        ("out-of-bounds", 4, (2, 0, 0)),
        ("uninitialized", 3, (1, 0, 0)),
    ]


def test_a_block_that_never_comes_is_an_error_but_a_thread_may_leave():
    (found,) = findings(GRID + "if (blockIdx.x == 1) return;\ngrid.sync();", 3)
    assert (found.kind, found.line) == ("launch", 3)
    assert "another block ended without coming to this barrier" in found.message
    assert verdict(GRID + "if (i >= 150) return; b[i] = 1; grid.sync(); out[i] = *b; grid.sync();", 3) == ""


def test_more_turns_than_the_checker_first_has_room_for():
    body = GRID + "for (int k = 0; k < 3000; k++) { __threadfence(); grid.sync(); }\n*out += 1;"
    (found,) = findings(body, 2, 1)
    assert {access.block for access in found.accesses} == {(0, 0, 0), (1, 0, 0)}
