"""Values that nothing has written, lanes that are not there, and accesses that go astray."""

import pytest
from observers.checker.checking import findings, verdict

from gpu2cpu_magic import KernelWarning

PARTLY = "if (t < 50) s[t] = t; __syncthreads(); "
PAIR = "struct P { int x, y; }; P p; "
SHUFFLE = "int v = a[t]; if (t >= 48) return; int other = __shfl_down_sync(~0u, v, 8); "

# The kind, the kernel, what makes it wrong at `@`, and what makes it right.
TWINS = {
    "stored": ("uninitialized", PARTLY + "int v = 2 * s[t]; if (t < @) out[t] = v;", "51", "50"),
    "a branch": ("uninitialized", PARTLY + "if (s[t % @] > 3) out[t] = 1;", "51", "50"),
    "a branch that only reads": (
        "uninitialized",
        PARTLY + "int top = 0; if (s[t] > top) top = a[t]; if (t < @) out[t] = top;",
        "51",
        "50",
    ),
    "an address": ("uninitialized", PARTLY + "out[t] = a[s[t % @] & 7];", "51", "50"),
    "an integer times 0": ("uninitialized", PARTLY + "out[t] = s[t] * @(t < 50);", "(float)", ""),
    "through shared memory": (
        "uninitialized",
        PARTLY + "s[64 + t] = s[t]; __syncthreads(); out[t] = s[64 + t % @];",
        "51",
        "50",
    ),
    "counters": ("uninitialized", "@ __syncthreads(); out[t] = atomicAdd(s, 1);", "", "*s = 0;"),
    "an earlier block's": ("uninitialized", "if (blockIdx.x < @) s[t] = 1; out[t] = s[t];", "1", "2"),
    "a variable": (
        "uninitialized",
        "int sum @; for (int k = 0; k < 4; k++) sum += a[k]; out[t] = sum;",
        "",
        "= 0",
    ),
    "a local array": ("uninitialized", "int v[4] @; v[t % 4]++; out[t] = v[t % 4];", "", "= {}"),
    "a struct's member": ("uninitialized", PAIR + "p.x = t; P q = p; out[t] = q.@;", "y", "x"),
    "a whole struct": ("uninitialized", PAIR + "@ ((P *)out)[t] = p;", "", "p.x = t;"),
    "memcpy": ("uninitialized", "int v[2], w[2]; v[0] = t; memcpy(w, v, 8); out[t] = w[@];", "1", "0"),
    "bit-fields": ("uninitialized", "struct B { int x : 3, y; } v; v.x = 1; out[t] = v.@;", "y", "x"),
    "a lane that has left": ("warp-mask", SHUFFLE + "if (t < @) out[t] = other;", "41", "40"),
    "a mask without its caller": ("warp-mask", "out[t] = __ballot_sync(@, t);", "0xffff", "~0u"),
    "a lane that does not come": (
        "warp-mask",
        "if (t < 16) out[t] = __shfl_sync(@, t, 0); __syncthreads();",
        "~0u",
        "0xffff",
    ),
    "a read past the end": ("out-of-bounds", "int unused = a[t + @];", "193", "192"),
    "a wide access": ("misaligned", "int4 v = *(int4 *)(s + 4 * t / 2 + @);", "0", "2 * t"),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_mistake_is_one_error_and_its_twin_is_silent(name):
    kind, body, wrong, right = TWINS[name]
    body = "out += 128 * blockIdx.x; " + body
    assert verdict(body.replace("@", wrong), 2) == kind
    assert verdict(body.replace("@", right), 2) == ""


ROWS = "__shared__ int tile[3][32]; tile[t / 32][t % 32] = tile[2][t % 32] = 0; __syncthreads();\n"


def test_a_subscript_that_leaves_its_row_is_a_warning():
    (found,) = findings(ROWS + "out[t] = tile[t / 32][t % 32 + 1];")
    assert (found.kind, found.severity, found.line, found.count) == ("out-of-bounds", "warning", 2, 2)
    assert found.message == (
        "thread (31,0,0) of block (0,0,0) has 32 as the last subscript of tile[t / 32][t % 32 + 1], "
        "where it must be from 0 to 31"
    )
    member = "struct P { int m, x[2]; }; out[t] = ((P *)a)->x[t % 3 - 1];"
    assert verdict(member) == "out-of-bounds warning"
    assert verdict(ROWS + "int *all = tile[0], *end = &tile[1][32]; out[t] = all[t] + end[-1];") == ""


def test_a_block_that_is_too_large_for_its_tile_is_one_error():
    assert verdict("__shared__ int tile[2][16]; tile[t / 32][t % 32] = t;") == "out-of-bounds"


@pytest.mark.parametrize(
    ("guard", "words"), [("if (t >= 50) return;", "returns on line 1"), ("if (t < 50)", "skips the barrier")]
)
def test_a_thread_that_leaves_before_it_fills_its_tiles_is_named(guard, words):
    body = "{ s[t] = u[t] = t; __syncthreads(); out[t] = t % 2 ? s[63 - t] : u[63 - t]; }"
    (found,) = findings(f"__shared__ int u[64]; {guard} {body}")
    assert (found.kind, found.count) == ("uninitialized", 14)
    assert found.notes[-1].startswith(f"thread (50,0,0) of block (0,0,0) {words}")


def test_a_function_that_ends_without_a_return():
    before = "__device__ int sign(int x) { if (x > 0) return 1; if (x < 0) return -1;\n}\n"
    before += "__device__ int twice(int x) { return 2 * x; }"
    with pytest.warns(KernelWarning, match="without returning a value"):
        (found,) = findings("out[t] = sign(twice(t));", before=before)
        assert not findings("sign(t); out[t] = sign(twice(t + 1));", before=before)
    assert (found.kind, found.line, found.count) == ("uninitialized", 2, 1)
    assert found.message.endswith("comes to the end of sign without a `return`")


def test_a_partial_warp_may_use_the_full_mask():
    assert verdict("out[t] = __shfl_sync(~0u, t, 0) + __any_sync(~0u, t); __syncwarp();", 1, 40) == ""
