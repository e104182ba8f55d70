"""Which spin loops stay in thread loops, and that those which must not still get to their end."""

import numpy as np
import pytest
from support import compiled, run_everywhere

KERNEL = """
struct Slot {{ int key, value; }};
__device__ void lock(int *word) {{ while (atomicCAS(word, 0, 1) != 0) {{}} __threadfence(); }}
__device__ void unlock(int *word) {{ __threadfence(); atomicExch(word, 0); }}
__global__ void k(int *words, int *out) {{
    __shared__ int s;
    int t = threadIdx.x, b = blockIdx.x;
    volatile int *flags = words;
    {}
}}"""
BLOCK = 40


def run(body, grid, is_resumable, words=()):
    """Gives the first few words of `out`, once every engine has agreed on them all."""
    source, arrays = KERNEL.format(body), np.zeros((2, 256), np.int32)
    arrays[0, : len(words)] = words
    assert ("resumable=1" in compiled(source).passes(BLOCK)[-1].ir) == is_resumable
    run_everywhere(source, arrays[0].copy(), out := arrays[1].copy(), grid=grid, block=BLOCK)
    return out[:3].tolist()


@pytest.mark.parametrize(
    "body",
    [
        "lock(words); *out += 1; unlock(words);",
        "while (atomicExch(words, 1)) {} *(volatile int *)out += 1; __threadfence(); *flags = 0;",
        "int old = 1; while (old) old = atomicCAS(words, 0, 1); *out += 1 + old; atomicCAS(words, 1, 0);",
        "for (bool done = false; !done;) if ((done = !atomicCAS(words, 0, t + 1))) ++*out, unlock(words);",
        "for (int i = t; i < 40; i += 40) { lock(words + i % 3); out[i % 3 * 3]++; unlock(words + i % 3); }"
        "lock(words); *out += t % 3 != 0; unlock(words);",
        "lock(words); int mine = ++*out; int *p = out + 5; unlock(words); p[mine] = mine;",
        "if (!t) s = 0; __syncthreads(); lock(&s); atomicAdd(out, 1); unlock(&s);",
        "if (!t) lock(words); __syncthreads(); atomicAdd(out, 1); __syncthreads(); if (!t) unlock(words);",
        "if (!t) { while (b && !flags[b - 1]) {} *out += 40; __threadfence(); flags[b] = 1; }",
        "while (b && !flags[b - 1]) {} __syncthreads(); atomicAdd(out, 1); flags[b] = 1;",
        "while (atomicAdd(words, 1) < 120) atomicAdd(out, 1);",
        "for (int j; j = t % 32 ? 0 : atomicAdd(words, 1), __shfl_sync(~0u, j, 0) < 120;)"
        "atomicAdd(out, t % 32 == 0);",
        "int old; do old = *(volatile int *)out; while (atomicCAS(out, old, old + 1) != old);",
        "for (int old = *out, seen;; old = seen) if ((seen = atomicCAS(out, old, old + 1)) == old) break;",
    ],
)
def test_locks_and_waits_for_other_blocks_stay_in_loops(body):
    assert run(body, grid=3, is_resumable=False)[0] == 3 * BLOCK


def test_a_hash_table_with_probing_stays_in_loops():
    body = """Slot *table = (Slot *)words;
    int key = t % 10 + 1, slot = 0, found;
    while ((found = atomicCAS(&table[slot].key, 0, key)) != 0 && found != key) slot++;
    atomicAdd(&table[slot].value, 1);
    atomicAdd(out + (found == 0), 1);
    __syncthreads();
    if (t < 10) table[t].key = 0;"""
    assert run(body, grid=1, is_resumable=False) == [BLOCK - 10, 10, 0]


def test_a_lock_in_a_struct_holds_between_cores():
    kernel = compiled("""
    struct Lock {
        int *mutex;
        __device__ void lock() { while (atomicCAS(mutex, 0, 1) != 0); }
        __device__ void unlock() { atomicExch(mutex, 0); }
    };
    __global__ void k(Lock lock, int *total) { lock.lock(); *total += 1; lock.unlock(); }""")
    kernel[500, 64]({"mutex": np.zeros(1, np.int32)}, total := np.zeros(1, np.int32))
    assert total[0] == 500 * 64 and "resumable" not in kernel.passes()[-1].ir


def test_a_wait_for_the_block_before_holds_between_cores():
    kernel = compiled("""__global__ void k(volatile int *sums) {
        int i = blockIdx.x * 32 + threadIdx.x, before = 0;
        while (blockIdx.x && !(before = sums[i - 32])) {}
        __syncthreads();
        sums[i] = before + 1;
    }""")
    kernel[300, 32](sums := np.zeros((300, 32), np.int32))
    assert (np.arange(1, 301) == sums.T).all() and "resumable" not in kernel.passes()[-1].ir


@pytest.mark.parametrize(
    ("body", "first_word"),
    [
        ("if (t < 39) { lock(words); *out += 1; unlock(words); } else { *out += 1; unlock(words); }", 1),
        ("while (t < 39 && atomicCAS(words, 0, 1)) {} *out += 1; unlock(words);", 1),
        ("while (atomicCAS(words, t, -1) != t) {} *out += 1; atomicExch(words, t - 1);", 39),
        ("lock(words); if (t % 2) { *out += 1; unlock(words); } else { *out += 1; *words = 0; }", 0),
        ("lock(words); *out += 1; *words = out[1];", 0),
        ("lock(words + t % 2); lock(words + 2); *out += 1; unlock(words + 2); unlock(words + t % 2);", 0),
        ("while (!atomicCAS(words, 0, t == 39)) {} atomicAdd(out, 1);", 0),
        (
            "int seen, guess = 0; while ((seen = atomicCAS(words, guess, 1)) != guess) guess = seen & ~1;"
            "*out += 1; unlock(words);",
            0,
        ),
        ("if (t == 0) while (!*flags) {} if (t == 39) *flags = 1; atomicAdd(out, 1);", 0),
        ("if (t % 39 == 0) { while (!t && !*flags) {} *flags = 1; *out = 40; }", 0),
    ],
)
def test_what_may_wait_for_a_later_thread_gets_to_its_end(body, first_word):
    assert run(body, grid=1, is_resumable=True, words=[first_word])[0] == BLOCK


@pytest.mark.parametrize(
    "body",
    [
        """for (bool done = false; !done;)
            if (atomicCAS(words, 1, 2) == 1) { *out += done = *out == 39 - t; atomicExch(words, 1); }""",
        """while (t == 0 && atomicAdd(words, 1) > 0) atomicSub(words, 1);
        if (t == 39) atomicSub(words, 1);
        atomicAdd(out, 1);""",
    ],
)
def test_a_wait_may_keep_changing_memory(body):
    """The interpreter would not see that these threads are spinning."""
    compiled(KERNEL.format(body))[1, BLOCK](np.ones(1, np.int32), out := np.zeros(1, np.int32))
    assert out[0] == BLOCK
