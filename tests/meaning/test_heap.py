"""`malloc` and `free` in device code: on every engine, and in the interpreter."""

import numpy as np
import pytest
from support import compiled, interpret, on_engine, program_of, run_everywhere

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError, KernelWarning
from gpu2cpu_magic.ir import interpreter
from gpu2cpu_magic.measure import timing

LIST = """
struct Node { int value; Node *next; };
__global__ void build(Node **heads) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Node *head = nullptr;
    for (int k = 1; k <= i % 5; k++) {
        Node *node = (Node *)malloc(sizeof(Node));
        node->value = k * i;
        node->next = head;
        head = node;
    }
    heads[i] = head;
}
__global__ void total(Node **heads, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (Node *node = heads[i]; node; node = node->next) out[i] += node->value;
}
__global__ void destroy(Node **heads) {
    Node *node = heads[blockIdx.x * blockDim.x + threadIdx.x];
    while (node) {
        Node *next = node->next;
        free(node);
        node = next;
    }
}"""
LIST_TOTALS = [i * sum(range(i % 5 + 1)) for i in range(80)]
TAKE = """
__global__ void give(void **blocks) { free(blocks[blockIdx.x * blockDim.x + threadIdx.x]); }
__global__ void take(void **blocks, size_t size) {
    blocks[blockIdx.x * blockDim.x + threadIdx.x] = malloc(size);
}
"""


@pytest.fixture(autouse=True)
def empty_heap():
    gpu2cpu_magic.reset_heap()
    yield
    gpu2cpu_magic.reset_heap()


def test_each_thread_has_a_block_of_its_own():
    out = np.zeros(2 * 40, np.int32)
    run_everywhere(
        """
__global__ void k(int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = 1 + i % 7 * 9;
    if (i % 3 == 0) return;
    int *p = (int *)malloc(n * sizeof(int)), *q = (int *)malloc(4);
    *q = i;
    for (int k = 0; k < n; k++) p[k] = k;
    __syncwarp(__activemask());
    out[i] = p[n - 1] + *q + 1000 * ((size_t)p % 16 + (size_t)q % 16);
    free(p);
    free(q);
    free(nullptr);
}""",
        out,
        grid=2,
        block=40,
    )
    assert out.tolist() == [i % 7 * 9 + i if i % 3 else 0 for i in range(80)]


def test_a_barrier_keeps_a_free_after_the_other_threads_reads():
    out = np.zeros(3 * 64, np.int32)
    run_everywhere(
        """
__global__ void k(int *out) {
    __shared__ int *data;
    int t = threadIdx.x;
    if (t == 0) data = (int *)malloc(blockDim.x * sizeof(int));
    __syncthreads();
    int *p = data;
    p[t] = t + blockIdx.x;
    __syncthreads();
    int x = p[63 - t];
    __syncthreads();
    if (t == 0) free(p);
    out[blockIdx.x * 64 + t] = x;
}""",
        out,
        grid=3,
        block=64,
    )
    assert out.tolist() == [63 - t + block for block in range(3) for t in range(64)]


def test_threads_that_are_jammed_do_not_share_a_block():
    x, out = np.arange(300, dtype=np.float32), np.zeros((4, 32), np.float32)
    run_everywhere(
        """
__global__ void k(int n, const float *x, float *out) {
    float *p = (float *)malloc(4), sum = 0;
    *p = threadIdx.y;
    for (int k = 0; k < n; k++) sum += x[k + threadIdx.x] * threadIdx.y;
    out[threadIdx.y * 32 + threadIdx.x] = sum + *p;
    free(p);
}""",
        20,
        x,
        out,
        block=(32, 4),
    )
    assert out[3, 0] == 3 * 190 + 3


def test_blocks_last_from_launch_to_launch(engine):
    gpu2cpu_magic.reset_heap(160 * 32)  # Just enough for the lists, so each round needs the last one's room.
    build, total, destroy = (on_engine(LIST, engine, name) for name in ("build", "total", "destroy"))
    for _ in range(3):
        heads, out = np.zeros(80, np.uint64), np.zeros(80, np.int32)
        build[2, 40](heads)
        total[2, 40](heads, out)
        destroy[2, 40](heads)
        assert out.tolist() == LIST_TOTALS


def test_blocks_last_from_launch_to_launch_in_the_interpreter():
    heap = interpreter.Heap(160 * 32)
    for _ in range(2):
        heads, out = np.zeros(80, np.uint64), np.zeros(80, np.int32)
        for name, arguments in ("build", [heads]), ("total", [heads, out]), ("destroy", [heads]):
            outcome = interpreter.interpret(
                program_of(LIST, name), (2, 1, 1), (40, 1, 1), arguments, heap=heap
            )
            assert not outcome.faults
        assert out.tolist() == LIST_TOTALS


def test_malloc_gives_null_when_the_heap_is_full():
    out = np.zeros(4, np.int32)
    run_everywhere(
        """
__global__ void k(int *out) {
    void *most = malloc((8 << 20) - 64), *too_much = malloc(33), *rest = malloc(32);
    out[0] = most && !too_much && rest;
    out[1] = !malloc(0) && !malloc(-1);
    free(most);
    out[2] = (most = malloc(5 << 20)) != nullptr;
    out[3] = !malloc(5 << 20);
    free(most);
    free(rest);
}""",
        out,
    )
    assert out.all()


@pytest.mark.parametrize("limit", [0, 1000, 1 << 20])
def test_many_cores_fill_the_heap_exactly_whatever_it_held_before(limit):
    gpu2cpu_magic.reset_heap(limit)
    module, blocks = gpu2cpu_magic.compile(TAKE), np.zeros(1100 * 64, np.uint64)
    for size in 0, 17, 1, 5000, 48, 0, 300_000:
        module.take[1100, 64](blocks, size)
        # A core that is refused may have lost its credit to another, so a last thread takes what is left.
        for spare in np.flatnonzero(blocks == 0)[:3]:
            module.take[1, 1](blocks[spare:], size)
        given = np.sort(blocks[blocks != 0])
        assert len(given) == limit // (16 + (size + 15) // 16 * 16)
        assert not (given % 16).any() and (np.diff(given) > size).all()
        module.give[1100, 64](blocks)


def test_freed_slots_are_used_again_by_many_cores():
    wrong = np.zeros(1, np.int32)
    gpu2cpu_magic.reset_heap(1 << 20)
    compiled("""
__global__ void k(int *wrong) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = 1 + i % 50;
    int *p = (int *)malloc(n * sizeof(int));
    for (int k = 0; k < n; k++) p[k] = i;
    __syncthreads();
    for (int k = 0; k < n; k++) if (p[k] != i) *wrong = 1;
    free(p);
}""")[2000, 64](wrong)
    assert not wrong[0]


def with_block(lines):
    return f"""__global__ void k(int *out) {{
    int *p = (int *)malloc(16), *q = (int *)malloc(16);
    {lines}
}}"""


@pytest.mark.parametrize(
    ("lines", "fault", "kind", "words"),
    [
        (
            "p[threadIdx.x] = 1;",
            "write",
            "out-of-bounds",
            "(4,0,0) of block (0,0,0) writes p[4], but p has 4",
        ),
        ("*p = 1; free(p); *out = *p;", "read", "use-after-free", "reads p[0], but p has been freed"),
        ("free(q); malloc(16); q[1] = 2;", "write", "use-after-free", "writes q[1], but q has been freed"),
        ("*p = 1; free(p); free(p);", "free", "use-after-free", "frees p a second time"),
        ("free(p + 1);", "free", "invalid-free", "frees a pointer to byte 4 of p, and not to its start"),
        ("free(out);", "free", "invalid-free", "frees out, which is not on the device heap"),
        ("__shared__ int s[4]; free(s);", "free", "invalid-free", "frees s, which is not on the device heap"),
        ("*(int *)malloc(9 << 20) = 1;", "write", "host-pointer", "the device heap had no room"),
    ],
)
def test_a_mistake_is_reported_on_its_line(lines, fault, kind, words, engine):
    source, out = with_block(lines), np.zeros(1, np.int32)
    assert {word for word, _ in interpret(source, out, block=8).faults} == {fault}
    with pytest.raises(KernelError) as caught:
        on_engine(source, engine)[1, 8](out)
    (found,) = caught.value.findings
    assert (found.kind, found.line) == (kind, 3)
    assert words in str(found)


def test_a_stored_pointer_keeps_its_bounds_and_its_history(engine):
    source = """__global__ void make(float **at) { float *x = (float *)malloc(40); *at = x, at[1] = x + 10; }
__global__ void drop(float **at) { free(*at); }
__global__ void get(float **at, int i, float *out) { *out = at[1][i]; }"""
    make, drop, get = (on_engine(source, engine, name) for name in ("make", "drop", "get"))
    at, out = np.zeros(2, np.uint64), np.ones(1, np.float32)
    make[1, 1](at)
    get[1, 1](at, -10, out)
    with pytest.warns(KernelWarning, match=r"reads x\[10\], but x has 10 elements"):
        get[1, 1](at, 0, out)
    drop[1, 1](at)
    with pytest.raises(
        KernelError, match=r"(?s)x\[9\], but x has been freed.*allocated at \S+:1:.*freed at \S+:2:"
    ):
        get[1, 1](at, -1, out)


def test_no_guard_is_made_ahead_of_a_free(engine):
    source = """
__global__ void make(int **at) { *at = (int *)malloc(4096); }
__global__ void k(int **at, int n) {
    int *p = *at;
    for (int i = 0; i < n; i++) {
        p[i * 32 + threadIdx.x] = i;
        if (i == 20 && threadIdx.x == 0) free(p);
    }
}"""
    at = np.zeros(1, np.uint64)
    on_engine(source, engine, "make")[1, 1](at)
    with pytest.raises(KernelError, match=r"thread \(0,0,0\) .* writes allocation\[672\], but .* freed"):
        on_engine(source, engine)[1, 32](at, 30)


def test_a_recursive_function_builds_and_frees_a_tree():
    out = np.zeros(3, np.int32)
    run_everywhere(
        """
struct Tree { Tree *left, *right; };
__device__ Tree *grow(int depth) {
    if (!depth) return nullptr;
    Tree *tree = (Tree *)malloc(sizeof(Tree));
    tree->left = grow(depth - 1);
    tree->right = grow(depth - 1);
    return tree;
}
__device__ int fell(Tree *tree) {
    if (!tree) return 0;
    int count = 1 + fell(tree->left) + fell(tree->right);
    free(tree);
    return count;
}
__global__ void k(int *out) { out[threadIdx.x] = fell(grow(threadIdx.x + 2)); }""",
        out,
        block=3,
    )
    assert out.tolist() == [3, 7, 15]


def test_the_heap_needs_a_size_that_can_be_had():
    with pytest.raises(TypeError, match="whole number of bytes"):
        gpu2cpu_magic.reset_heap(1e6)
    with pytest.raises(ValueError, match="0 or more"):
        gpu2cpu_magic.reset_heap(-1)
    gpu2cpu_magic.reset_heap(1 << 60)
    with pytest.raises(MemoryError, match="no room for a device heap"):
        compiled(TAKE)[1, 1](np.zeros(1, np.uint64), 4)


def test_only_cuda_has_a_translation():
    module = gpu2cpu_magic.compile(with_block("free(p);"))
    assert "malloc(16" in module.source("cuda") and "free(" in module.source("cuda")
    for form in "numba", "openmp", "opencl":
        with pytest.raises(CompileError, match="`malloc`, `free`, `new` and `delete` in device code cannot"):
            module.source(form)
    with pytest.raises(CompileError, match="`malloc`"):
        gpu2cpu_magic.compile(with_block(""), target="numba")


def test_replays_leave_the_heap_as_it_was(monkeypatch):
    monkeypatch.setattr(timing, "TURN", 0)
    gpu2cpu_magic.reset_heap(2 * 160 * 32)
    module, heads, out = gpu2cpu_magic.compile(LIST), np.zeros(80, np.uint64), np.zeros(80, np.int32)
    module.build[2, 40](heads)
    others = np.zeros(80, np.uint64)
    for launch, arguments in (module.destroy[2, 40], [heads]), (module.build[2, 40], [others]):
        gpu2cpu_magic.profile(launch, *arguments)
    speedups = gpu2cpu_magic.benchmark(module.build[2, 40], others, vs=lambda: module.build[2, 40](others))
    assert not any(row.agrees is False for row in speedups.rows if row.kind != "python")
    module.build[2, 40](others)
    module.total[2, 40](heads, out)
    assert out.tolist() == LIST_TOTALS
