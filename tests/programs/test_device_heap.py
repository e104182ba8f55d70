"""Mistakes with the device heap in a whole program. `api/device_heap.cu` has its proper use."""

import pytest

from gpu2cpu_magic.passes.options import Options

PROGRAM = """__global__ void make(int **at) { int *p = (int *)malloc(16); p[0] = 5; *at = p; }
__global__ void drop(int **at) { free(*at); }
__global__ void get(int **at, int i, int *out) { *out = (*at)[i]; }
__global__ void put(int *x, int i) { x[i] = 1; }
__global__ void discard(int *x) { free(x); }
__global__ void grab() { *(int *)malloc(9 << 20) = 1; }
int main(int, char **words) {
    int **at, *d, *block;
    cudaMalloc(&at, 8), cudaMalloc(&d, 4);
    make<<<1, 1>>>(at);
    cudaMemcpy(&block, at, 8, cudaMemcpyDeviceToHost);
    %s
    cudaFree(at); cudaFree(d);
}"""


def test_each_mistake_in_a_kernel_has_its_line(run_program):
    ran = run_program(
        PROGRAM % "put<<<1, 1>>>(block, 4); drop<<<1, 1>>>(at); get<<<1, 1>>>(at, 0, d); drop<<<1, 1>>>(at);"
    )
    assert [
        (error.kind, error.line, error.message.partition("(0,0,0) of block (0,0,0) ")[2])
        for error in ran.errors
    ] == [
        ("out-of-bounds", 4, "writes p[4], but p has 4 elements"),
        ("use-after-free", 3, "reads p[0], but p has been freed"),
        ("use-after-free", 2, "frees p a second time"),
    ]


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("discard<<<1, 1>>>(d);", "invalid-free", "frees x, which is not on the device heap"),
        ("cudaFree(block);", "device-pointer", "cannot free memory from a kernel's malloc or new"),
        ("grab<<<1, 1>>>();", "host-pointer", "cudaLimitMallocHeapSize"),
        ("return *block;", "device-pointer", "the device heap"),
    ],
)
def test_the_two_kinds_of_memory_do_not_mix(run_program, body, kind, words):
    error = run_program(PROGRAM % body).errors[0]
    assert error.kind == kind and words in str(error)


def test_the_checker_knows_what_an_earlier_launch_wrote(run_program):
    ran = run_program(
        PROGRAM % "get<<<1, 1>>>(at, 0, d); get<<<1, 1>>>(at, 1, d);", Options(observer="check")
    )
    assert (ran.error.kind, ran.error.line, ran.warnings) == ("uninitialized", 3, [])
    assert "reads p[1], which nothing has written" in ran.error.message
