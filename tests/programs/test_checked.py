"""Whole programs under the checker."""

import json
from pathlib import Path

import pytest

from gpu2cpu_magic.passes.options import Options

HERE = Path(__file__).parent
CHECKED = Options(observer="check")


@pytest.mark.parametrize("path", sorted(HERE.glob("faults/*.cu")), ids=lambda path: path.stem)
def test_a_fault_is_reported_once_on_its_line(run_program, path):
    lines = path.read_text().splitlines()
    kind, ran = lines[0].removeprefix("// expect: "), run_program(path.read_text(), CHECKED)
    assert [finding.kind for finding in ran.errors + ran.warnings] == ([] if kind == "clean" else [kind])
    assert kind == "clean" or "// <- here" in lines[ran.error.line - 1]


def test_what_copies_and_kernels_have_written_is_followed(run_program):
    ran = run_program(
        """__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
        __global__ void again(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
        int main() {
            int host[8] = {}, *a, *b, *managed;
            cudaMalloc(&a, 32); cudaMalloc(&b, 32); cudaMallocManaged(&managed, 32);
            cudaMemcpy(host, a, 32, cudaMemcpyDeviceToHost);  // 6: none of it is written
            copy<<<1, 4>>>(a, managed);
            cudaMemcpy(host, a, 28, cudaMemcpyDeviceToHost);  // As short a gap as padding makes.
            cudaMemcpy(host, a, 32, cudaMemcpyDeviceToHost);  // 9
            cudaMemcpy(b, a, 32, cudaMemcpyDeviceToDevice);
            cudaMemset(b + 4, 0, 8);
            copy<<<1, 6>>>(a, b);
            for (int k = 0; k < 3; k++) again<<<1, 8>>>(a, b);
            cudaFree(a); cudaFree(b); cudaFree(managed);
        }""",
        CHECKED,
    )
    found = [(finding.severity, finding.line, finding.count) for finding in ran.errors + ran.warnings]
    assert found == [("error", 6, 1), ("error", 2, 6), ("warning", 9, 1)]
    assert ran.errors[1].message.endswith("reads from[6], which nothing has written")


def test_a_null_pointer_that_a_stray_read_gave_is_not_reported(run_program):
    ran = run_program(
        """struct Node { Node *next; int key; };
        __global__ void second(Node *list) { list = list->next;
            printf("%d", list->key); }
        int main() { second<<<1, 1>>>(new Node{new Node{}}); cudaDeviceSynchronize(); }""",
        CHECKED,
    )
    assert (ran.error.kind, ran.error.line) == ("host-pointer", 2)


PROGRAM = """__global__ void count(int *total) { *total += 1; }
int main(int threads, char **) {
    int *total, *spare;
    cudaMallocManaged(&total, 4);
    for (int k = 0; k < 2; k++) cudaMalloc(&spare, 4);
    count<<<1, threads>>>(total);
    cudaDeviceSynchronize();
    puts("done");
    return threads == 3 ? 7 : 0;
}"""


@pytest.mark.parametrize(
    ("threads", "status", "kinds"), [(1, 0, ["leak"]), (2, 1, ["race", "leak"]), (3, 7, ["race"])]
)
def test_the_command_its_status_and_its_json(command, threads, status, kinds):
    words = ["check", "main.cu", "--json", "found.json", "--", *"x" * (threads - 1)]
    ran = command(*words, files={"main.cu": PROGRAM})
    found = json.loads((command.folder / "found.json").read_text())
    assert (ran.returncode, ran.stdout, [finding["kind"] for finding in found]) == (status, "done\n", kinds)
    assert all(f"main.cu:{row['line']}:{row['column']}: {row['severity']}" in ran.stderr for row in found)
    for leak in (finding for finding in found if finding["kind"] == "leak"):
        assert (leak["line"], leak["count"], leak["notes"][0]) == (4, 3, "the same goes for main.cu:5")
