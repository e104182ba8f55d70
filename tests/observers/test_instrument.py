"""The passes that prepare a kernel for an observer."""

import gpu2cpu_magic
from gpu2cpu_magic.ir.printer import to_text
from gpu2cpu_magic.observers.instrument.pipeline import instrument
from gpu2cpu_magic.passes.options import Options

SOURCE = """__global__ void k(int *a) {
    int u = 0, v = 0, w = 0, x = 0, y = 0, z = 0;
    if (a[0]) { u = a[1]; v = a[2]; w = a[3]; x = a[4]; y = a[5]; z = a[6]; }
    a[7] = u ^ v ^ w ^ x ^ y ^ z;
}"""


def test_a_kernel_is_always_instrumented_alike():
    """A set of values is ordered by their addresses, so the copies are all kept alive."""
    program = gpu2cpu_magic.compile(SOURCE).k.program
    copies = [instrument(program, Options(observer="check")) for _ in range(10)]
    assert len(set(map(to_text, copies))) == 1
