"""The checker in a process that `ulimit` holds to little memory."""

import subprocess
import sys

import pytest
from observers.checker.checking import verdict

SCRIPT = """
import re, resource, sys
from pathlib import Path
import numpy as np, gpu2cpu_magic

kernel = gpu2cpu_magic.compile("__global__ void k(char *o) { o[blockIdx.x * 4096] = 1; }", check=True).k
large = np.zeros(4096 * 20_000, np.int8)
kernel[1, 1](large)
used = int(re.search(sys.argv[2] + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) << 10
resource.setrlimit(getattr(resource, sys.argv[1]), (used + (100 << 20),) * 2)
for blocks in 1000, 20_000, 1000:
    try:
        kernel[blocks, 1](large)
        print("passed")
    except gpu2cpu_magic.KernelError as error:
        print(error.findings[0].kind, "ulimit" in str(error))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("limit", [("RLIMIT_DATA", "VmData"), ("RLIMIT_AS", "VmSize")])
def test_a_launch_passes_if_it_fits_and_is_a_limit_error_if_not(limit):
    assert verdict("") == ""  # So that the child finds the checker compiled.
    ran = subprocess.run([sys.executable, "-c", SCRIPT, *limit], capture_output=True, text=True, check=False)
    assert ran.stdout.splitlines() == ["passed", "limit True", "passed"], ran.stderr
