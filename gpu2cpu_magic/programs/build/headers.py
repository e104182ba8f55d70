"""Which of CUDA's headers we stand in for, and which belong to libraries that we lack."""

import re
from pathlib import Path

from ...frontend import library
from ...frontend.text.cuda_headers import HEADERS
from .toolchain import INCLUDE

# Each of these only leads to one of ours.
RUNTIME = (
    *("cuda.h", "cuda_profiler_api.h", "cuda_device_runtime_api.h", "builtin_types.h", "host_defines.h"),
    *("device_launch_parameters.h", "device_functions.h", "device_atomic_functions.h", "device_types.h"),
    *("math_functions.h", "vector_functions.h", "sm_20_atomic_functions.h", "sm_30_intrinsics.h"),
    *("common_functions.h", "device_double_functions.h", "driver_functions.h", "host_config.h"),
    *("sm_20_intrinsics.h", "sm_32_intrinsics.h", "sm_35_intrinsics.h", "sm_61_intrinsics.h"),
    *("sm_32_atomic_functions.h", "sm_35_atomic_functions.h", "sm_60_atomic_functions.h"),
)
NVTX = ("nvtx3/nvToolsExt.h", "nvToolsExtCuda.h", "nvToolsExtCudaRt.h", "nvtx3/nvToolsExtCudaRt.h")
# Only device code has a use for most of what these hold. It is refused where a launched kernel needs it.
FOR_KERNELS = (
    *(
        "mma.h",
        "cooperative_groups/memcpy_async.h",
        "cuda/barrier",
        "cuda/pipeline",
        "cuda/atomic",
        "cub/cub.cuh",
    ),
    *(
        f"cub/{level}/{level}_{each}.cuh"
        for level in ("block", "warp")
        for each in ("reduce", "scan", "load", "store")
    ),
)

LACKING = {
    r"cudnn\w*\.h": "cuDNN",
    r"cublas(Lt|Xt)?\.h": "that part of cuBLAS",
    r"cufft\w*\.h": "cuFFT",
    r"curand_(mtgp|poisson|discrete)\w*\.h": "that part of cuRAND",
    r"cusparse\w*\.h": "cuSPARSE",
    r"cusolver\w*\.h": "cuSOLVER",
    r"cutensor\w*\.h": "cuTENSOR",
    r"npp\w*\.h": "NPP",
    r"nccl\.h": "NCCL",
    r"nvml\.h": "NVML",
    r"nvrtc\.h": "NVRTC",
    r"nvjpeg\.h": "nvJPEG",
    r"thrust/.*": "Thrust",
    r"cub/.*": "CUB",
    r"cuda/.*": "libcu++",
    r"(cutlass|cute)/.*": "CUTLASS",
    r"(torch|ATen|c10)/.*": "PyTorch's C++ library",
    r"cuda_fp8\.h": "the 8-bit float library",
    r"cuComplex\.h": "the complex number library",
    r"nvtx3/nvtx3\.hpp": "NVTX's C++ library",
    r"(GL|GLUT|GLFW|OpenGL)/.*|cuda_gl_interop\.h": "OpenGL",
}


def lacking_library(header: str) -> str | None:
    return next((name for pattern, name in LACKING.items() if re.fullmatch(pattern, header)), None)


def _for_host(header: str) -> str:
    """One of the device library's, whose functions the host may call too."""
    text = (library.FOLDER / header).read_text().replace("__device__", "inline")
    return f"#pragma once\n#include <cuda_runtime.h>\n#include <gpu2cpu_bits.h>\n{text}"


def write_stand_ins(folder: Path) -> None:
    constants = re.findall(r"#define CUDART_(?!VERSION|NAN).*\n", (library.FOLDER / "macros.h").read_text())
    texts = {
        **dict.fromkeys(RUNTIME, "#include <cuda_runtime.h>\n"),
        **dict.fromkeys(NVTX, "#include <nvToolsExt.h>\n"),
        **dict.fromkeys(
            FOR_KERNELS, "namespace nvcuda { namespace wmma {} } namespace cub {} namespace cuda {}\n"
        ),
        "cooperative_groups.h": "#include <gpu2cpu_groups.h>\n",
        "cuda_fp16.h": _for_host("half.cuh"),
        "gpu2cpu_random.h": _for_host("random.cuh"),
        "math_constants.h": "#include <float.h>\n#include <math.h>\n" + "".join(constants),
    }
    for name, header in HEADERS.items():
        if not (INCLUDE / name).exists():  # Those that are files say this themselves.
            guards = [f"#define {guard}\n" for guard in header.guards]
            includes = [f"#include <{included}>\n" for included in header.includes]
            texts[name] = "".join([*guards, *includes, texts.get(name, "")])
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
