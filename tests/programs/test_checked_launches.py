"""What the checker finds in a program's launches, beyond a kernel's own accesses."""

from gpu2cpu_magic.passes.options import Options

CHECKED = Options(observer="check")
LAUNCHES = """#include <cooperative_groups.h>
#include <cstdio>
__global__ void turn(int *a, int *b, bool waits) {
    __shared__ int own;
    auto grid = cooperative_groups::this_grid();
    int i = grid.thread_rank();
    if (!threadIdx.x) own = blockIdx.x;
    a[i] = i;
    if (waits) grid.sync(); else __syncthreads();
    b[i] = a[grid.size() - 1 - i] + 100 * own;
}
__global__ void ones(int *a, int n) {
    int x = threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) a[y * n + x] = 1;
}
int main() {
    int *a, *b;
    cudaMallocManaged(&a, 96 * sizeof(int));
    cudaMallocManaged(&b, 96 * sizeof(int));
    bool waits = true;
    void *arguments[] = {&a, &b, &waits};
    cudaLaunchCooperativeKernel((void *)turn, 3, 32, arguments);
    cudaDeviceSynchronize();
    printf("%d %d\\n", b[0], b[95]);
    ones<<<1, 64>>>(a, 8);
    waits = false;
    cudaLaunchCooperativeKernel((void *)turn, 3, 32, arguments);
    turn<<<3, 32>>>(a, b, true);
    cudaDeviceSynchronize();
}
"""


def test_a_barrier_across_the_grid_and_a_flat_launch(run_program):
    ran = run_program(LAUNCHES, CHECKED)
    assert ran.stdout == "95 200\n"
    race, ordinary_launch = ran.errors
    assert (race.kind, race.line) == ("race", 8)
    assert "the launch is at main.cu:27:" in race.notes[-1]
    assert ordinary_launch.message.endswith("needs a launch by cudaLaunchCooperativeKernel")
    (flat,) = ran.warnings
    assert (flat.kind, flat.line) == ("launch", 14)
    assert "main.cu:25:" in str(flat)
