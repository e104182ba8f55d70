import shutil
import subprocess

import pytest

AS_HOST_CODE = """
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <initializer_list>
#include <limits>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>
#define __device__
#define __host__
#define __global__
#define __constant__
#define __forceinline__ inline
#define __align__(n) __attribute__((aligned(n)))
"""


@pytest.fixture(scope="session")
def run_with_gcc(tmp_path_factory):
    """Compiles a source whose kernel is `test()` as host C++, and gives what it prints."""
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    program = tmp_path_factory.mktemp("gcc") / "program"

    def run(source):
        options = ["-std=c++17", "-w", "-fwrapv", "-fsigned-char", "-ffp-contract=off"]
        text = f"{AS_HOST_CODE}\n#line 1\n{source}\nint main() {{ test(); }}\n"
        subprocess.run(["g++", *options, "-xc++", "-", "-o", program], input=text, text=True, check=True)
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout

    return run
