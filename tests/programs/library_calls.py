"""Makes many calls of a library in one program, and compares the memory that they leave with NumPy's."""

from dataclasses import dataclass, field

import numpy as np

PROGRAM = """
#include <cstdio>
#include <vector>
%(before)s
char *memory;
struct Any {
    void *pointer;
    template <class T> operator T *() const { return (T *)pointer; }
};
Any at(size_t offset) { return {memory + offset}; }
Any list(std::vector<void *> pointers) {
    void *copy;
    cudaMalloc(&copy, pointers.size() * sizeof copy);
    cudaMemcpy(copy, pointers.data(), pointers.size() * sizeof copy, cudaMemcpyHostToDevice);
    return {copy};
}
__attribute__((optimize("O0"))) int main() {
    std::vector<char> host(%(size)d);
    FILE *file = fopen("%(path)s", "r+b");
    fread(host.data(), 1, host.size(), file);
    cudaMalloc(&memory, host.size());
    cudaMemcpy(memory, host.data(), host.size(), cudaMemcpyHostToDevice);
    %(calls)s
    cudaMemcpy(host.data(), memory, host.size(), cudaMemcpyDeviceToHost);
    rewind(file);
    fwrite(host.data(), 1, host.size(), file);
    fclose(file);
}"""
ALIGNMENT = 16


@dataclass
class Buffer:
    """Some of the device's memory. The test sets `wanted` to what the next call should leave in it."""

    offset: int
    wanted: np.ndarray
    tolerance: float | None = None
    call: str = ""

    def __str__(self):
        return f"at({self.offset})"


@dataclass
class Calls:
    """The statements of a program, and the memory that they start with."""

    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    statements: list[str] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    memory: bytearray = field(default_factory=bytearray)

    def numbers(self, type, *shape):
        real, imaginary = self.random.uniform(-1, 1, (2, *shape))
        return (real + 1j * imaginary if np.dtype(type).kind == "c" else real).astype(type)

    def put(self, values, tolerance=None):
        buffer = Buffer(len(self.memory), np.array(values, order="C", ndmin=1), tolerance)
        self.memory += buffer.wanted.tobytes() + bytes(-buffer.wanted.nbytes % ALIGNMENT)
        self.buffers.append(buffer)
        return buffer

    def call(self, function, *arguments):
        text = f"{function}({', '.join(map(str, arguments))})"
        self.statements.append(f'if (int status = {text}) printf("{function} gave %d\\n", status);')
        for buffer in self.buffers:
            buffer.call = buffer.call or text

    def wrong(self, run_program, folder, before):
        """Runs the program, and gives the calls that left other values than those wanted."""
        path = folder / "memory"
        path.write_bytes(self.memory)
        parts = {"before": before, "size": len(self.memory), "path": path}
        ran = run_program(PROGRAM % {**parts, "calls": "\n".join(self.statements)})
        assert (ran.status, ran.errors, ran.stdout) == (0, [], "")
        memory = path.read_bytes()
        return [buffer.call for buffer in self.buffers if not _is_right(buffer, memory)]


def _is_right(buffer, memory):
    wanted = buffer.wanted.ravel()
    got = np.frombuffer(memory, wanted.dtype, wanted.size, buffer.offset)
    if wanted.dtype.kind in "iu":
        return np.abs(got.astype(int) - wanted).max() <= (buffer.tolerance or 0)
    tolerance = buffer.tolerance
    if tolerance is None:
        tolerance = np.finfo(wanted.dtype).eps * (2 if wanted.dtype == "f2" else 100)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    return np.allclose(got, wanted, 0, tolerance * scale, equal_nan=True)
