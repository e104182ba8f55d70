"""Lets host code include the real Thrust, from NVIDIA's CCCL, with a device system of ours.

Thrust calls its back ends *systems*, and finds the device's by a macro. Ours is `include/gpu2cpu_thrust.h`.

CCCL must take the compiler for a plain C++ one, and its libcu++ must not meet our stand-ins for that. So each
of its headers is reached through a wrapper, which hides nvcc's macros and renames the namespace `cuda`:

    #include <thrust/sort.h>  ─  our wrapper  ─  CCCL's sort.h  ─  #include <cuda/std/utility>  ─  CCCL's
    #include <cuda/std/utility>  ─  our wrapper  ─  our stand-in
"""

import os
import re
import sys
from functools import cache
from pathlib import Path

from ...diagnostics import Diagnostic

PARTS = ("thrust", "cuda", "nv")  # The folders of CCCL that Thrust reads.
OLDEST = 200800  # As `THRUST_VERSION` counts.
IN_WHEELS = ("nvidia/cu13/include/cccl", "nvidia/cu13/include", "nvidia/cuda_cccl/include")
NOT_INSTALLED = Diagnostic(
    "this program needs Thrust, which is not installed",
    None,
    "unsupported",
    notes=("run `pip install 'gpu2cpu-magic[thrust]'`, or set CUDA_HOME to a folder with CCCL 2.8 or later",),
)
NO_SUCH_HEADER = "the Thrust that is installed has no such header for its CPU systems"
# The folders whose headers a program may include.
PUBLIC = """
    thrust thrust/detail thrust/iterator thrust/mr thrust/random thrust/system thrust/system/cpp
    thrust/system/omp thrust/type_traits cuda cuda/std"""

# NVIDIA's device system includes these, and programs have come to count on that.
IMPLIED = """
    copy equal extrema fill find for_each generate merge mismatch reduce replace reverse scan scatter sequence
    system_error tabulate transform transform_reduce zip_function iterator/constant_iterator
    iterator/counting_iterator iterator/discard_iterator iterator/permutation_iterator
    iterator/transform_iterator iterator/zip_iterator"""
IMPLIED_STANDARD = ("array", "atomic", "cfloat", "chrono", "iostream")

HIDDEN_MACROS = ("__CUDACC__", "__NVCC__", "__CUDA_ARCH__", "cuda")
ENTER = "\n".join(
    [
        *(f"#include <{name}>" for name in ("gpu2cpu_algorithms.h", *IMPLIED_STANDARD)),
        *(f'#pragma push_macro("{name}")\n#undef {name}' for name in HIDDEN_MACROS),
        *(f"#define CCCL_DISABLE_{kind}_SUPPORT" for kind in ("FP16", "BF16", "NVFP8")),
        "#undef THRUST_DEVICE_SYSTEM",
        "#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP",
        "#define cuda gpu2cpu_cccl",
        "#define GPU2CPU_IN_CCCL",
        "#include <thrust/detail/config.h>",
        "#include <gpu2cpu_thrust.h>",
        *(f"#include <thrust/{name}.h>" for name in IMPLIED.split()),
        "",
    ]
)
LEAVE = "#undef GPU2CPU_IN_CCCL\n" + "".join(f'#pragma pop_macro("{name}")\n' for name in HIDDEN_MACROS)
# What we add after some of Thrust's headers. Under nvcc, its normal numbers come by another method.
AMENDED = {
    "thrust/detail/config/device_system.h": """
        #undef __THRUST_DEVICE_SYSTEM_NAMESPACE
        #define __THRUST_DEVICE_SYSTEM_NAMESPACE cpu_device""",
    "thrust/random/detail/normal_distribution_base.h": """
        #ifdef GPU2CPU_HOST_MATHS
        namespace thrust::random::detail {
        template <> struct normal_distribution_base<float> { using type = normal_distribution_nvcc<float>; };
        template <> struct normal_distribution_base<double> {
            using type = normal_distribution_nvcc<double>;
        };
        }
        #endif""",
}
SYSTEM_HEADERS = {
    **dict.fromkeys(("execution_policy.h", "detail/execution_policy.h"), "gpu2cpu_thrust_policy.h"),
    **dict.fromkeys(("memory.h", "memory_resource.h", "pointer.h", "vector.h"), "gpu2cpu_thrust_memory.h"),
}
CUDA_SYSTEM_HEADERS = (*SYSTEM_HEADERS, "error.h", "detail/par.h")


@cache
def installed() -> Path | None:
    """The folder that holds CCCL's `thrust`, from a wheel, or else from the system."""
    roots = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
    roots += ["/usr/local/cuda", "/usr/local", "/usr"]
    folders = [Path(packages, folder) for packages in sys.path for folder in IN_WHEELS]
    folders += [Path(root, folder) for root in roots if root for folder in ("include/cccl", "include")]
    return next((folder for folder in folders if _version_in(folder) >= OLDEST), None)


def _version_in(folder: Path) -> int:
    header = folder / "thrust" / "version.h"
    found = re.search(r"#define THRUST_VERSION (\d+)", header.read_text()) if header.is_file() else None
    return int(found[1]) if found else 0


def write_wrappers(folder: Path, cccl: Path, stand_ins: list[Path]) -> None:
    """Writes the headers that go first on the include path. `stand_ins` are the folders of our own."""
    system = "thrust/system/cpu_device"
    texts = {
        **{f"{system}/detail/{path.name}": "" for path in (cccl / "thrust/system/detail/adl").glob("*.h")},
        **{f"{system}/{name}": f"#include <{ours}>\n" for name, ours in SYSTEM_HEADERS.items()},
        **{f"thrust/system/cuda/{name}": "#include <thrust/memory.h>\n" for name in CUDA_SYSTEM_HEADERS},
        **{name: f'#pragma once\n#include "{cccl / name}"\n{more}' for name, more in AMENDED.items()},
        "cuda/std/__tuple_dir/vector_types.h": "",  # It names types that only NVIDIA's toolkit has.
        "gpu2cpu_enter_cccl.h": ENTER,
        "gpu2cpu_leave_cccl.h": LEAVE,
    }
    for path in (path for public in PUBLIC.split() for path in (cccl / public).glob("*") if path.is_file()):
        name = str(path.relative_to(cccl))
        real = f'#include "{path}"\n'
        outside = f"#include <gpu2cpu_enter_cccl.h>\n{real}#include <gpu2cpu_leave_cccl.h>\n"
        if name.startswith("cuda/") and any((ours / name).exists() for ours in stand_ins):
            outside = f"#include_next <{name}>\n"
        texts[name] = f"#ifdef GPU2CPU_IN_CCCL\n{real}#else\n{outside}#endif\n"
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
