"""Passes trust the table of operations, so what an operation does must be what its row says."""

import numpy as np
import pytest
from support import compiled, program_of, run_everywhere

from gpu2cpu_magic.ir.interpreter import execution, interpret, memory
from gpu2cpu_magic.ir.operations import OPERATIONS, Effect, accesses_memory, strings_read
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.passes.pipeline import run_passes

LETTERS = "".join(chr(ord("A") + thread % 26) for thread in range(64))

EVERY_KIND_OF_OPERATION = """
__global__ void k(int n, char *text, int *out) {
    __shared__ int *kept;
    int t = threadIdx.x, own[4] = {};
    own[t % 4] = __shfl_xor_sync(__activemask(), t, 1) + __ballot_sync(~0u, t & 1) + (clock() < 0);
    kept = out + (size_t)text % 2;
    __syncwarp();
    __threadfence();
    int votes = __syncthreads_count(own[n % 4]);
    for (int i = 0; i < n; i++) out[t] += *(volatile int *)kept + atomicAdd(out, 1) + sinf(own[i % 4]);
    if (t == 0) printf("%s %d\\n", text, votes);
    if (t == 1) printf(text);
}"""


@pytest.mark.parametrize("options", [None, Options(block=(32, 1, 1)), Options(resumable=True)])
def test_an_operation_touches_memory_only_as_its_row_says(options, monkeypatch):
    running, touched = [], set()

    def spy_on(owner, name, spy):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: spy(*arguments) or original(*arguments))

    for name in ("_act", "_pure", "_together"):
        spy_on(execution._Runner, name, lambda _, op, *__: running.append(op))
    spy_on(memory.Location, "view", lambda *_: touched.add((running[-1], "reaches")))
    spy_on(memory.Memory, "write", lambda *_: touched.add((running[-1], "writes")))

    program = program_of(EVERY_KIND_OF_OPERATION)
    program = run_passes(program, options) if options else program
    arguments = [3, np.frombuffer(b"text\0", np.int8).copy(), np.zeros(32, np.int32)]
    interpret(program, (1, 1, 1), (32, 1, 1), arguments)

    touched = {(op, action) for op, action in touched if op.code != "inside"}  # It only asks for the size.
    assert {op.code for op, _ in touched} == {"load", "store", "atomic", "printf"}
    for op, action in touched:
        assert accesses_memory(op) or strings_read([op]), op.code
        assert action != "writes" or OPERATIONS[op.code].effect & Effect.WRITES, op.code


@pytest.mark.parametrize(
    ("array", "printing"),
    [
        ("char *s = text;", 'if (t == 0) printf("%s", s);'),
        ("char *s = text;", 'char *own = &s[t]; if (t == 0) printf("%s", own);'),
        ("char *s = text;", "if (t == 0) printf(s);"),
        ("__shared__ char s[65]; s[64] = 0; __syncthreads();", 'if (t == 0) printf("%s", s);'),
        ("char *s = text; kept = s; __syncthreads();", 'if (t == 0) printf("%s", kept);'),
    ],
)
def test_a_barrier_stays_before_a_string_is_printed(array, printing):
    source = f"""__device__ char *kept;
    __global__ void k(char *text) {{
        int t = threadIdx.x;
        {array}
        s[t] = 'A' + t % 26;
        __syncthreads();
        {printing}
    }}"""
    assert run_everywhere(source, np.zeros(65, np.int8), block=64) == LETTERS


def test_a_barrier_stays_after_a_string_is_printed():
    source = """__global__ void k(char *s) {
        if (threadIdx.x == 63) printf("%s", s);
        __syncthreads();
        s[threadIdx.x] = '-';
    }"""
    text = np.frombuffer(LETTERS.encode() + b"\0", np.int8).copy()
    assert run_everywhere(source, text, block=64) == LETTERS


def test_counts_that_are_printed_as_a_string_are_not_held_back():
    source = """__global__ void k(int *word) {
        atomicAdd(word + threadIdx.x / 64, 1);
        __syncthreads();
        if (threadIdx.x == 0) printf("%s", (char *)word);
    }"""
    assert run_everywhere(source, np.ones(2, np.int32), block=128) == "A"


def removed_barriers(body):
    kernel = compiled(f"__global__ void k(int *a, int *b, int *done) {{ int t = threadIdx.x; {body} }}")
    return [remark for step in kernel.passes(64) if step.name == "remove_barriers" for remark in step.remarks]


def test_a_barrier_stays_before_a_block_takes_a_ticket():
    """The last block may overwrite `a`, as every thread of every block has read it."""
    reading = "b[64 * blockIdx.x + t] = a[t]; __syncthreads();"
    assert not removed_barriers(f"{reading} if (t == 0 && atomicAdd(done, 1) == 7) done[1] = 1;")
    assert removed_barriers(f"{reading} if (t == 0) atomicAdd(done, 1);")
