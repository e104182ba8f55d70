"""A count that is given for bytes, and a misused pitch, each get a cure that names the cause."""

import pytest

from gpu2cpu_magic.passes.options import Options

SOURCE = """__global__ void small(double *v, int n) { if (threadIdx.x < n) v[threadIdx.x] = 2; }
__global__ void unguarded(float *v) { v[threadIdx.x] = 2; }
__global__ void by_elements(int *m, size_t pitch) { m[threadIdx.y * pitch + threadIdx.x] = 2; }
__global__ void part_copied(double *v, int n) { if (threadIdx.x < n) v[threadIdx.x] *= 2; }
__global__ void by_width(int *m, int width) { m[threadIdx.y * width + threadIdx.x] *= 2; }
__global__ void half_set(double *v) { v[threadIdx.x] *= 2; }
__global__ void packs(int *m, int width) { m[threadIdx.y * width + threadIdx.x] = 2; }
int main() {
    const int n = 32, bytes = 8 * sizeof(float);
    double host[n] = {}, *counted, *whole, *half;
    float *few;
    int *pitched, *packed;
    size_t pitch;
    cudaMalloc(&counted, n);
    small<<<1, n>>>(counted, n);
    cudaMalloc(&few, bytes);
    unguarded<<<1, 32>>>(few);
    cudaMallocPitch(&pitched, &pitch, 20, 4);
    cudaMemcpy2D(pitched, pitch, host, 20, 20, 4, cudaMemcpyHostToDevice);
    by_elements<<<1, dim3(5, 4)>>>(pitched, pitch);
    cudaMalloc(&whole, sizeof host);
    cudaMemcpy(whole, host, n, cudaMemcpyHostToDevice);
    part_copied<<<1, n>>>(whole, n);
    by_width<<<1, dim3(5, 4)>>>(pitched, 5);
    cudaMalloc(&half, sizeof host);
    cudaMemset(half, 0, 4 * sizeof(double));
    half_set<<<1, n>>>(half);
    cudaMallocPitch(&packed, &pitch, 20, 4);
    packs<<<1, dim3(5, 4)>>>(packed, 5);
    cudaMemcpy2D(host, 20, packed, pitch, 20, 4, cudaMemcpyDeviceToHost);
    cudaMemcpy(counted, host, sizeof host, cudaMemcpyHostToDevice);
    cudaDeviceReset();
}"""

# By line, a part of the first note.
CURES = {
    1: "cudaMalloc on line 14 was given 32, and counts bytes",
    2: "if (i < n)",
    3: "a pitch of 512 bytes",
    31: "if 32 counts its elements, multiply it by their sizeof",
}
CHECKED_CURES = CURES | {
    4: "cudaMemcpy on line 22 was given 32, and counts bytes",
    5: "cudaMallocPitch on line 18 gave rows of 20 bytes a pitch of 512 bytes",
    6: "cudaMalloc does not clear memory",
    30: "packed has a pitch of 512 bytes, for rows of 20",
}


@pytest.mark.parametrize(
    ("options", "cures"), [(None, CURES), (Options(observer="check"), CHECKED_CURES)], ids=["run", "check"]
)
def test_each_mistake_gets_its_own_cure(run_program, options, cures):
    ran = run_program(SOURCE, options)
    notes = {found.line: found.notes for found in ran.errors + ran.warnings}
    assert notes.keys() == cures.keys()
    for line, cure in cures.items():
        assert cure in notes[line][0]
    assert not any("if (i < n)" in note for note in notes[1])
