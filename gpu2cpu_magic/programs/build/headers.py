"""Which of CUDA's headers we stand in for, and which belong to libraries that we lack."""

import re
from pathlib import Path

from ...diagnostics import Diagnostic
from ...frontend import library
from ...frontend.text.cuda_headers import CUB_HEADERS, HEADERS, RUNTIME_GUARDS
from . import blas_text, libcudacxx, refusals, thrust
from .toolchain import INCLUDE

# Each of these, with `.h`, only leads to one of ours.
RUNTIME = """
    cuda_profiler_api cuda_device_runtime_api builtin_types host_defines host_config device_types
    device_launch_parameters device_functions device_atomic_functions device_double_functions math_functions
    vector_functions common_functions driver_functions sm_20_intrinsics sm_30_intrinsics sm_32_intrinsics
    sm_35_intrinsics sm_61_intrinsics sm_20_atomic_functions sm_32_atomic_functions sm_35_atomic_functions
    sm_60_atomic_functions
    texture_types surface_types channel_descriptor cuda_texture_types cuda_surface_types
    texture_indirect_functions surface_indirect_functions"""
NVTX = ("nvtx3/nvToolsExt.h", "nvToolsExtCuda.h", "nvToolsExtCudaRt.h", "nvtx3/nvToolsExtCudaRt.h")
# Only device code has a use for most of what these hold. It is refused where a launched kernel needs it.
# The host never runs CUB's collectives, but may ask how large their storage is. Each needs those before it.
CUB_DEVICE_CODE = "util iterators teams reduce scan tiles sort histogram neighbours"

# Headers for which we have no stand-in. Most of these libraries' usual ones are in `refusals.py`.
LACKING = {
    r"cudnn\w*\.h": "cuDNN",
    r"cufftw\.h": "cuFFT's copy of FFTW's interface",
    r"curand_mtgp\w*\.h": "cuRAND's Mersenne twister for kernels",
    r"cusparse\w*\.h": "cuSPARSE",
    r"cusolver\w*\.h": "cuSOLVER",
    r"cutensor\w*\.h": "cuTENSOR",
    r"npp\w*\.h": "NPP",
    r"cub/.*": "the inner part of CUB",
    r"cuda/.*": "libcu++",
    r"(cutlass|cute)/.*": "CUTLASS",
    r"(torch|ATen|c10)/.*": "PyTorch's C++ library",
    r"cuda_fp[46]\.h": "the library of 4-bit and 6-bit floats",
    r"(GL|GLUT|GLFW|OpenGL)/.*": "OpenGL",
    r"vulkan/.*": "Vulkan",
}


def lacking(header: str) -> Diagnostic | None:
    """An error, if the header belongs to a library that we lack."""
    if header.startswith("thrust/"):
        return thrust.NOT_INSTALLED
    name = look_up(header, LACKING)
    message = f"`{header}` belongs to {name}, which is not available on the CPU"
    return Diagnostic(message, None, "unsupported") if name else None


def look_up(word: str, table: dict[str, str]) -> str | None:
    """The entry for the first of a table's regular expressions that matches the whole word."""
    return next((entry for pattern, entry in table.items() if re.fullmatch(pattern, word)), None)


def _for_host(*headers: str) -> str:
    """The text of some of the device library's headers, whose functions the host may call too."""
    text = "".join((library.FOLDER / header).read_text() for header in headers)
    text = re.sub(r"__device__(?= const [\w ]+\[)", "static", text).replace("__device__", "inline")  # Tables.
    return f"#pragma once\n#include <cuda_runtime.h>\n#include <gpu2cpu_bits.h>\n{text}"


def _for_c(header: str) -> str:
    """The same for one that is plain C, which a .c file may include."""
    text = (library.FOLDER / header).read_text().replace("__device__", "static inline")
    return f"#pragma once\n#include <math.h>\n#include <vector_types.h>\n{text}"


def stand_ins() -> dict[str, str]:
    """The text of those of CUDA's headers that are too small to be files of `include/`."""
    constants = re.findall(r"#define CUDART_(?!VERSION|NAN).*\n", (library.FOLDER / "macros.h").read_text())
    texts = {
        **{f"{name}.h": "#include <cuda_runtime.h>\n" for name in RUNTIME.split()},
        **refusals.stand_ins(),
        **dict.fromkeys(NVTX, "#include <nvToolsExt.h>\n"),
        "nvtx3/nvtx3.hpp": "#include <gpu2cpu_nvtx.h>\n",
        **libcudacxx.stand_ins(),
        "gpu2cpu_guards.h": "".join(f"#define {guard}\n" for guard in RUNTIME_GUARDS),
        "cooperative_groups.h": "#include <gpu2cpu_groups.h>\n",
        "cuda_fp16.h": _for_host(*library.family("half")),
        "mma.h": _for_host("nvcuda/fragment.cuh"),
        "cuda_fp8.h": _for_host("fp8.cuh"),
        **dict.fromkeys(CUB_HEADERS, "#include <gpu2cpu_cub.h>\n"),
        "thrust/detail/config.h": "#include <thrust/is_not_on_the_path.h>\n",  # It stops a toolkit's Thrust.
        "gpu2cpu_cub_keys.h": _for_host("cub/keys.cuh"),
        "gpu2cpu_cub_device_code.h": _for_host(*(f"cub/{name}.cuh" for name in CUB_DEVICE_CODE.split())),
        "gpu2cpu_random.h": _for_host(*library.family("random")),
        **{f"gpu2cpu_blas_{name}.h": blas_text.header(name) for name in ("v2", "xt", "legacy")},
        "cuComplex.h": _for_c("cu_complex.cuh"),
        "math_constants.h": "#include <float.h>\n#include <math.h>\n" + "".join(constants),
    }
    for name, header in HEADERS.items():
        if not (INCLUDE / name).exists():  # Those that are files say this themselves.
            macros = {**dict.fromkeys(header.guards, ""), **header.macros}
            guards = [f"#define {name} {value}\n" for name, value in macros.items()]
            includes = [f"#include <{included}>\n" for included in header.includes]
            texts[name] = "".join([*guards, *includes, texts.get(name, "")])
    return texts


def write_stand_ins(folder: Path) -> None:
    for name, text in stand_ins().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
