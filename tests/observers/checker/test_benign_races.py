"""A breadth-first search races harmlessly. What only looks like one does not."""

import numpy as np
import pytest
from observers.checker.checking import launched

import gpu2cpu_magic

VERTICES = 64
HEAD = """__global__ void k(const int *col, int *level, bool *seen, bool *front,
    int *next, int *more, int now) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    #define NEIGHBOURS for (int e = 2 * v, w; e < 2 * v + 2 && (w = col[e], true); e++)
    """

HARMLESS = {
    "levels": "if (level[v] == now - 1) NEIGHBOURS if (level[w] == -1) { level[w] = now; *more = 1; }",
    "early exits": """int d = level[v]; if (d != now - 1) return; bool changed = false;
        NEIGHBOURS { if (level[w] >= 0) continue; level[w] = d + 1; changed = true; }
        if (changed) *more = 1;""",
    "from below": """if (level[v] < 0)
        for (int u = 63; u >= 0; u--)
            if (level[u] == now - 1) { level[v] = now; atomicOr(more, 1); break; }""",
    "visited flags and frontiers": """if (front[v]) { front[v] = false;
        NEIGHBOURS if (!seen[w]) { seen[w] = true; level[w] = level[v] + 1; next[w] = 1; *more = 1; } }""",
    "parents": "if (front[v]) NEIGHBOURS if (!seen[w]) { seen[w] = true; next[w] = v; }",
    "a vote": """int changed = 0;
        if (front[v]) NEIGHBOURS if (level[w] < 0) { level[w] = now; changed = 1; }
        if (__syncthreads_or(changed) && v == 0) *more = 1;""",
    "a bitmap": """if (front[v])
        NEIGHBOURS if (!seen[w]) { seen[w] = true; atomicOr(&next[w / 8], 1 << w % 8); }""",
    "one flag": "if (v > 3 && !*more) *more = 1;",
}
HARMFUL = {
    "a queue": "if (front[v]) NEIGHBOURS if (!seen[w]) { seen[w] = true; next[atomicAdd(more, 1)] = w; }",
    "a count": """int n = 0; if (front[v]) NEIGHBOURS if (!seen[w]) { seen[w] = true; n++; }
        atomicAdd(more, n);""",
    "a counted vote": """int changed = 0;
        if (front[v]) NEIGHBOURS if (level[w] < 0) { level[w] = now; changed = 1; }
        int count = __syncthreads_count(changed); if (v == 0) *more = count;""",
    "the finders' bits": "if (front[v]) NEIGHBOURS if (!seen[w]) { seen[w] = true; atomicOr(more, 1 << v); }",
    "any level that is set": "if (level[v] != -1) NEIGHBOURS if (level[w] == -1) level[w] = now;",
    "the level being set": "if (level[v] == now - 1) NEIGHBOURS if (level[w] == -1) level[w] = now - 1;",
    "an owner": "if (front[v]) NEIGHBOURS if (level[w] == -1) level[w] = v;",
    "a seat": "if (front[v]) NEIGHBOURS if (!seen[w]) { seen[w] = true; next[v] = w; }",
    "a hash table": "int key = col[v], h = key % 8 + 8; if (!seen[h]) { seen[h] = true; next[h] = key; }",
    "a lock": "if (!*more) { *more = 1; *next = 5; *more = 0; }",
    "a counter with a limit": "int n = *more; if (n < 9) *more = n + 1;",
    "a copy": "if (front[v]) NEIGHBOURS if (level[w] == -1) level[w] = now;\nnext[v] = level[v];",
    "levels without a barrier across the grid": """for (int k = 1; k < 4; k++) {
        if (level[v] == k - 1) NEIGHBOURS if (level[w] == -1) level[w] = k;
        __syncthreads(); }""",
}


def findings(body, shape=(2, 32)):
    """Vertices 0 to 3 are the frontier, and they share their neighbours."""
    col = (np.arange(2 * VERTICES, dtype=np.int32) % 3 * 20 + 5) % VERTICES
    front = np.arange(VERTICES) < 4
    level = np.where(front, 0, -1).astype(np.int32)
    arrays = col, level, front.copy(), front, np.zeros(VERTICES, np.int32), np.zeros(1, np.int32)
    return launched(gpu2cpu_magic.compile(f"{HEAD}{body}\n}}", check=True).k, shape, *arrays, 1)


@pytest.mark.parametrize("name", HARMLESS)
def test_a_flag_that_gets_one_value_is_a_warning(name):
    (found,) = findings(HARMLESS[name])
    assert (found.kind, found.severity) == ("race", "warning")
    assert found.notes[-1].startswith("this looks harmless")


@pytest.mark.parametrize("name", HARMFUL)
def test_a_race_that_changes_the_result_is_an_error(name):
    found = findings(HARMFUL[name])[0]
    assert (found.kind, found.severity) == ("race", "error")


def test_one_block_may_go_through_all_the_levels():
    (found,) = findings(HARMFUL["levels without a barrier across the grid"], (1, 64))
    assert found.severity == "warning"
