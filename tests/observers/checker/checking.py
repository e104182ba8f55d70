"""Small kernels to check. A case is a body, with the same arguments and variables as any other."""

import warnings
from functools import cache

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning

LENGTH = 256
HEAD = (
    "__global__ void k(int *a, int *b, int *out) { __shared__ int s[256];"
    " int t = threadIdx.x, i = blockIdx.x * blockDim.x + t; "
)


@cache
def kernel_of(body, before=""):
    """The body starts on line 1, unless `before` has several."""
    return gpu2cpu_magic.compile(f"{before}{HEAD}{body}\n}}", check=True).k


def launched(kernel, shape, *arguments):
    """The findings of a launch, which must raise if any is an error, and warn of them all if none is."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", KernelWarning)
        try:
            kernel[shape](*arguments)
        except KernelError as error:
            assert error.findings == kernel.findings
            assert error.findings[0].severity == "error"
        else:
            texts = [str(warning.message).partition("\nnote: the kernel `")[0] for warning in said]
            assert texts == list(map(str, kernel.findings))
            assert all(finding.severity == "warning" for finding in kernel.findings)
    return kernel.findings


def arrays():
    """`a` counts from 0, and `b` and `out` are zeros."""
    return np.arange(LENGTH, dtype=np.int32), *np.zeros((2, LENGTH), np.int32)


def findings(body, grid=1, block=64, shared_bytes=0, before=""):
    return launched(kernel_of(body, before), (grid, block, 0, shared_bytes), *arrays())


def verdict(body, *shape, **rest):
    """Such as "race", "race warning" or "race, uninitialized". It is empty for a correct kernel."""
    found = findings(body, *shape, **rest)
    return ", ".join(report.kind + (" warning" if report.severity == "warning" else "") for report in found)
