"""A kernel with rows, in a launch that has too few."""

from functools import cache

import numpy as np
import pytest
from observers.checker.checking import launched

import gpu2cpu_magic

HEAD = """__global__ void k(int *a, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
"""
GUARDED = "if (x < w && y < h) a[y * w + x] = 1;"


@cache
def kernel_of(body):
    return gpu2cpu_magic.compile(f"{HEAD}{body} }}", check=True).k


def findings(body, grid, block, height):
    return launched(kernel_of(body), (grid, block), np.zeros(512, np.int32), 8, height)


@pytest.mark.parametrize(
    "body",
    [
        GUARDED,
        "if (x >= w || (size_t)h <= y) return; a[y * w + x] = 1;",
        "if (x < w && threadIdx.y < h) a[threadIdx.y * w + x] = 1;",
        "if (x < w && y > 0 && y < h - 1) a[y * w + x] = 1;",
        "int z = blockIdx.z; if (x < w && z < h) a[z * w + x] = 1;",
    ],
)
def test_a_flat_launch_is_a_warning_unless_there_is_one_row(body):
    (found,) = findings(body, 2, 32, 8)
    assert (found.kind, found.severity, found.line) == ("launch", "warning", 3)
    assert "only one thread along" in found.message
    assert findings(body, 2, 32, 1) == []


def test_a_flat_grid_of_square_blocks():
    (found,) = findings(GUARDED, 2, (4, 4), 8)
    assert "only one block of 4 threads along y, but the kernel compares its y with 8" in found.message
    assert findings(GUARDED, 2, (4, 4), 4) == findings(GUARDED, (2, 2), (4, 4), 8) == []


@pytest.mark.parametrize(
    ("body", "height"),
    [
        ("int i = y * gridDim.x * blockDim.x + x; if (i < w * h) a[i] = 1;", 8),
        ("if (x >= w || y >= h) return; for (; y < h; y += gridDim.y * blockDim.y) a[y * w + x] = 1;", 8),
        ("if (x < w && y < h) for (int k = 0; k * blockDim.y < h; k++) a[(y + k) * w + x] = 1;", 8),
        ("int row = 8 * y; if (x < w && row < h) for (int k = 0; k < h; k++) a[(row + k) * w + x] = 1;", 8),
        ("if (x < w && y < h) a[y * w + x] = y >= 2 ? a[256 + y] : 0;", 1),
    ],
)
def test_a_kernel_that_needs_no_more_rows_is_silent(body, height):
    assert findings(body, 2, 32, height) == []


def test_flat_blocks_in_a_grid_with_rows():
    (found,) = findings(GUARDED, (2, 2), 32, 8)
    assert "only 2 blocks of one thread along y" in found.message
    assert findings(GUARDED, (2, 8), 32, 8) == []


def test_a_flat_block_for_a_tile_of_fixed_size():
    body = "int row = blockIdx.y * 8 + threadIdx.y; if (x < w && row < h) a[row * w + x] = 1;"
    assert [found.kind for found in findings(body, 1, 64, 8)] == ["launch"]
    assert findings(body, 1, (8, 8), 8) == []


def test_tiles_that_overlap_by_a_halo_are_silent():
    body = """int row = blockIdx.y * 6 + threadIdx.y - 1;
        if (x < w && row >= 0 && row < h) a[row * w + x] = 1;"""
    assert findings(body, 1, (8, 8), 6) == []
