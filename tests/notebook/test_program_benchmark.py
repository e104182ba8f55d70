"""`%%cuda2cpu --bench`, which times a program's launches again after the program has ended."""

import pytest

from gpu2cpu_magic.measure import timing
from gpu2cpu_magic.notebook import program

# Each kernel asserts that it has what the program gave it, and spoils that for the next run.
PROGRAM = r"""%%cuda2cpu --bench
#include <initializer_list>
struct Rows { int **rows; int count; };
__device__ int launches;
__device__ int *kept;
__constant__ int step;

__global__ void plain(int *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(x[i] == 0 && step == 3);
    x[i] += step;
}
__global__ void backwards(int *middle) { assert(middle[-1 - (int)threadIdx.x]++ == 3); }
__global__ void stored(Rows all) { assert(all.rows[blockIdx.x][threadIdx.x]++ == 4); }
__global__ void variables() { assert(launches++ == 5 && kept[0]++ == 5); }
__global__ void talks() { extern __shared__ int tile[]; tile[7] = 1; printf("once\n"); }

int main() {
    int *x, **rows, three = 3, five = 5;
    cudaMalloc(&x, 4096), cudaMemcpyToSymbol(step, &three, 4);
    for (int blocks : {1, 8, 2}) cudaMemset(x, 0, 4096), plain<<<blocks, 32>>>(x);
    backwards<<<1, 64>>>(x + 64);
    cudaMallocManaged(&rows, 16), rows[0] = x, rows[1] = x + 32;
    stored<<<2, 32>>>({rows, 2});
    cudaMemcpyToSymbol(launches, &five, 4), cudaMemcpyToSymbol(kept, &x, 8);
    variables<<<1, 1>>>();
    talks<<<1, 1, 32>>>();
    cudaFree(x), cudaFree(rows);
}"""


@pytest.fixture
def plots(monkeypatch):
    shown = []
    monkeypatch.setattr(timing, "TURN", 0)
    monkeypatch.setattr(program, "display", shown.append)
    return shown


def test_each_kernels_largest_launch_runs_again_on_the_memory_that_it_had(run, plots):
    ran = run(PROGRAM)
    assert ran.stderr == "" and ran.stdout.count("once") == 1
    assert [str(plot).partition(" on the")[0] for plot in plots] == [
        "plain[8, 32]",
        "backwards[1, 64]",
        "stored[2, 32]",
        "variables[1, 1]",
        "talks[1, 1]",
    ]
    assert not any(row.agrees is False for plot in plots for row in plot.rows)


def test_pass_by_pass(run, plots):
    kernel = "__global__ void fill(int *x) { x[threadIdx.x] = 1; }"
    main = "int main() { int *x; cudaMalloc(&x, 256); fill<<<1, 64>>>(x); cudaFree(x); }"
    run(f"%%cuda2cpu --bench passes\n{kernel}\n{main}")
    assert "+ vectorise" in [row.label for row in plots[0].rows]


def test_a_program_that_launches_nothing_says_so(run, plots):
    assert "launched no kernel" in run("%%cuda2cpu --bench\nint main() {}").stderr and not plots


def test_a_launch_runs_again_on_the_heap_that_it_had(run, plots):
    ran = run("""%%cuda2cpu --bench
struct Link { int uses, *outside; Link *next; };
__global__ void make(Link **first, int *x) {
    *first = (Link *)malloc(5 << 20);
    **first = {0, x, (Link *)malloc(sizeof(Link))};
    (*first)->next->uses = 0;
}
__global__ void use(Link **first) { assert((*first)->next->uses++ == 0 && (*(*first)->outside)++ == 0); }
__global__ void given(Link *link) { assert(link->uses++ == 0); }
__global__ void drop(Link **first) { free((*first)->next), free(*first); }
int main() {
    Link **first, *link;
    int *x;
    cudaMalloc(&first, 8), cudaMalloc(&x, 4), cudaMemset(x, 0, 4);
    make<<<1, 1>>>(first, x);
    use<<<1, 1>>>(first);
    cudaMemcpy(&link, first, 8, cudaMemcpyDeviceToHost);
    given<<<1, 1>>>(link);
    drop<<<1, 1>>>(first);
}""")
    assert ran.stderr == "" and len(plots) == 4
    assert not any(row.agrees is False for plot in plots for row in plot.rows)
