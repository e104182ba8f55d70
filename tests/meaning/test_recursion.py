"""Recursive kernels, whose lanes make the calls that are not inlined together, or else in turn."""

import numpy as np
import pytest
from support import compiled, on_engine, run_everywhere

from gpu2cpu_magic import KernelError

# A node is a leaf or a list of nodes, and `visit` chooses between them as a virtual call would.
TREE = """
struct Best { int value; bool is_found; const int *where; };
__device__ void visit(const int *nodes, int at, const int &limit, Best &best);
__device__ void visit_list(const int *nodes, int at, const int &limit, Best &best) {
    Best inner = {-1, false, nullptr};
    for (int i = 0; i < nodes[at + 1]; i++) visit(nodes, nodes[at + 2 + i], limit, inner);
    if (inner.is_found && inner.value > best.value) best = inner;
}
__device__ void visit(const int *nodes, int at, const int &limit, Best &best) {
    if (nodes[at]) visit_list(nodes, at, limit, best);
    else if (nodes[at + 1] <= limit && nodes[at + 1] > best.value) best = {nodes[at + 1], true, nodes + at};
}
__global__ void k(const int *nodes, int *out) {
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    Best best = {-1, false, nullptr};
    visit(nodes, 0, t, best);
    out[t] = best.is_found ? 100 * best.value + (best.where - nodes) : -1;
}"""

# Each is the rest of a kernel, in which `t` is the thread's number, with what that thread stores.
CALLS = {
    "the callee knows its thread": (
        """__device__ int f(int n) { return n ? f(n - 1) + 1 : threadIdx.y * 10 + threadIdx.x; }""",
        "out[t] = f(t % 4);",
        lambda t: t % 4 + t // 6 * 10 + t % 6,
    ),
    "a pointer is returned": (
        """__device__ int *f(int *p, int n) { return n ? f(p + 1, n - 1) : p; }""",
        "int v[4] = {5, 6, 7, 8}; *f(v, t % 4) += t; out[t] = v[t % 4];",
        lambda t: 5 + t % 4 + t,
    ),
    "a bool is returned": (
        """__device__ bool f(int n) { return n ? !f(n - 1) : true; }""",
        "out[t] = f(t % 5);",
        lambda t: t % 5 % 2 == 0,
    ),
    "two arguments are one variable": (
        """__device__ void f(int *p, int *q, int n) { *p += *q; if (n) f(q, p, n - 1); }""",
        "int x = t; f(&x, &x, t % 3); out[t] = x;",
        lambda t: t << t % 3 + 1,
    ),
    "the variable is also reached through memory": (
        """__device__ void f(int *p, int **q, int n) { *p += **q; if (n) f(p, q, n - 1); }""",
        "int x = t, *p = &x; f(&x, &p, t % 3); out[t] = x;",
        lambda t: t << t % 3 + 1,
    ),
    "a union": (
        """union U { short low; int all; };
        __device__ void f(U &u, int n) { u.all += 1 << 16; if (n) f(u, n - 1); }""",
        "U u; u.all = 0; u.low = t; f(u, t % 3); out[t] = u.all;",
        lambda t: t + (t % 3 + 1 << 16),
    ),
    "a callee's variable is reached through memory": (
        """struct Link { int value; Link *next; };
        __device__ int f(Link *chain, int n) {
            Link here = {n, chain};
            if (n) return f(&here, n - 1);
            int sum = 0;
            for (; chain; chain = chain->next) sum += chain->value;
            return sum;
        }""",
        "out[t] = f(nullptr, t % 5);",
        lambda t: sum(range(t % 5 + 1)),
    ),
    "the callee writes what the kernel reads": (
        """__device__ void f(int *p, int n) { *p += n; if (n) f(p, n - 1); }""",
        """__shared__ int s[24]; int v[1] = {1};
        s[t] = t; f(s + t, 3); f(v, 2);
        __syncthreads();
        f(v, 2); out[t] = s[23 - t] + v[0];""",
        lambda t: 23 - t + 6 + 7,
    ),
    "each call has an array of its own": (
        """struct Mixed { char small; int large; };
        __device__ int f(int n, int i) {
            int v[2] = {n, 2 * n};
            Mixed m[2] = {{1, n}, {2, 3 * n}};
            return n ? f(n - 1, i) + v[i] + m[i].small * m[i].large : 0;
        }""",
        "out[t] = f(t % 5, t % 2);",
        lambda t: sum(range(t % 5 + 1)) * (8 if t % 2 else 2),
    ),
    "a call ends a loop": (
        """__device__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }""",
        "int n = 0; while (f(n) < t) n++; out[t] = n;",
        lambda t: next(n for n, number in enumerate([0, 1, 1, 2, 3, 5, 8, 13, 21, 34]) if number >= t),
    ),
}


def kernel_of(functions, body):
    return f"{functions}\n__global__ void k(int *out) {{ int t = threadIdx.y * 6 + threadIdx.x; {body} }}"


def test_lists_of_lists_are_searched_in_lanes():
    nodes = np.array([1, 2, 4, 6, 0, 9, 1, 2, 10, 12, 0, 30, 1, 2, 16, 18, 0, 20, 0, 3], np.int32)
    out = np.zeros(48, np.int32)
    run_everywhere(TREE, nodes, out, block=(8, 6))
    leaves = {3: 18, 9: 4, 20: 16, 30: 10}
    assert out.tolist() == [
        max([100 * v + at for v, at in leaves.items() if v <= t] + [-1]) for t in range(48)
    ]
    final = compiled(TREE).passes((8, 6))[-1].ir
    assert "version_of" in final and "resumable" not in final


@pytest.mark.parametrize("name", CALLS)
def test_calls_in_lanes(name):
    functions, body, wanted = CALLS[name]
    source, out = kernel_of(functions, body), np.zeros(24, np.int32)
    run_everywhere(source, out, block=(6, 4), engines=["lanes"])
    assert out.tolist() == list(map(wanted, range(24)))

    kernel = compiled(source, disable="choose_lanes")  # The planner may have found lanes too dear.
    kernel[1, (6, 4)](again := np.zeros(24, np.int32))
    assert again.tolist() == out.tolist() and "lanes=8" in kernel.passes((6, 4))[-1].ir


def test_lanes_take_turns_once_their_calls_would_fill_the_stack():
    source = kernel_of(
        """__device__ void f(int n, int &total) {
            int v[24] = {};
            v[n % 24] = n;
            if (n) f(n - 1, total);
            total += v[n % 24] + (n ? 0 : threadIdx.y);
        }""",
        "int total = 0; f(40 * t, total); out[t] = total;",
    )
    kernel, out = compiled(source, disable="choose_lanes"), np.zeros(24, np.int32)
    kernel[1, (6, 4)](out)
    assert out.tolist() == [sum(range(40 * t + 1)) + t // 6 for t in range(24)]
    assert "version_of" in kernel.passes((6, 4))[-1].ir


def test_a_fault_in_a_callee_names_its_thread_and_variable(engine):
    source = kernel_of(
        "__device__ int f(int *p, int n) { return n ? f(p + 1, n - 1) : *p = 1; }",
        "int v[4] = {}; out[t] = f(v, t == 15 ? 4 : 3);",
    )
    with pytest.raises(KernelError, match=r"thread \(3,2,0\).*v\[4\]"):
        on_engine(source, engine)[1, (6, 4)](np.zeros(24, np.int32))


def test_a_callee_that_waits_for_a_later_thread_keeps_resumable_threads():
    source = kernel_of(
        """__device__ void f(int *p, int n) { if (n) f(p, n - 1); else while (!atomicAdd(p, 0)); }""",
        "if (t == 0) f(out, 2); if (t == 63) atomicExch(out, 1);",
    )
    kernel = compiled(source)
    assert "resumable" in kernel.passes(64)[-1].ir
    kernel[1, 64](out := np.zeros(1, np.int32))
    assert out[0] == 1


def test_a_callee_cannot_write_a_block_that_the_kernel_has_freed(engine):
    source = kernel_of(
        "__device__ int f(int *p, int n) { return n ? f(p, n - 1) : *p = 1; }",
        "int *p = (int *)malloc(4); free(p); out[t] = f(p, 3);",
    )
    with pytest.raises(KernelError, match="freed"):
        on_engine(source, engine)[1, 6](np.zeros(6, np.int32))
