"""What including one of CUDA's headers does beside declaring names: its guard macros, and its own includes.

Helper code asks `#ifdef CURAND_H_` to learn whether cuRAND is in use. The host's stand-ins for these headers
and the device's preprocessor both follow this table, so they take the same branch.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Header:
    """The macros that one header defines, and the headers that it includes."""

    guards: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    versions: Mapping[str, int] = field(default_factory=dict)
    macros: Mapping[str, int | str] = field(default_factory=dict)


# Those that come with CUDA 13.0.
CURAND_VERSIONS = {
    "CURAND_VERSION": 10400,
    "CURAND_VER_MAJOR": 10,
    "CURAND_VER_MINOR": 4,
    "CURAND_VER_PATCH": 0,
}
CUBLAS_VERSIONS = {
    "CUBLAS_VERSION": 130000,
    "CUBLAS_VER_MAJOR": 13,
    "CUBLAS_VER_MINOR": 0,
    "CUBLAS_VER_PATCH": 0,
}
CUFFT_VERSIONS = {"CUFFT_VERSION": 12000, "CUFFT_VER_MAJOR": 12, "CUFFT_VER_MINOR": 0, "CUFFT_VER_PATCH": 0}

CUB_MACROS: dict[str, int | str] = {
    "CUB_VERSION": 300000,
    "CUB_MAJOR_VERSION": 3,
    "CUB_MINOR_VERSION": 0,
    "CUB_PTX_WARP_THREADS": 32,
    "CUB_MAX(a, b)": "((b) > (a) ? (b) : (a))",
    "CUB_MIN(a, b)": "((b) < (a) ? (b) : (a))",
    "CUB_QUOTIENT_CEILING(x, y)": "(((x) + (y) - 1) / (y))",
    "CUB_ROUND_UP_NEAREST(x, y)": "(((x) + (y) - 1) / (y) * (y))",
}
CUB_PARTS = {
    "block/block": """adjacent_difference discontinuity exchange histogram load merge_sort radix_sort reduce
        scan shuffle store""",
    "warp/warp": "exchange load merge_sort reduce scan store",
    "device/device": """adjacent_difference for histogram merge_sort partition radix_sort reduce scan select
        run_length_encode segmented_radix_sort segmented_reduce segmented_sort transform""",
    "thread/thread": "load operators reduce search store",
    "util": "allocator arch debug device macro math namespace ptx type",
}
CUB_ITERATORS = """arg_index_input cache_modified_input cache_modified_output constant_input counting_input
    discard_output transform_input"""
CUB_HEADERS = [
    *(f"cub/{name}.cuh" for name in ("cub", "config", "version")),
    *(f"cub/{start}_{part}.cuh" for start, parts in CUB_PARTS.items() for part in parts.split()),
    *(f"cub/iterator/{kind}_iterator.cuh" for kind in CUB_ITERATORS.split()),
]

GROUPS = "cooperative_groups.h"
HEADERS = {
    # Its guard is left out, as helper code would take that to promise the driver API.
    "cuda.h": Header(includes=("stdint.h", "stdlib.h")),
    "cuda_profiler_api.h": Header(("__CUDA_PROFILER_API_H__",)),
    "math_constants.h": Header(("__MATH_CONSTANTS_H__",)),
    "cuda_fp16.h": Header(("__CUDA_FP16_H__", "__CUDA_FP16_TYPES_EXIST__"), ("cstring",)),
    "cuda_bf16.h": Header(("__CUDA_BF16_H__", "__CUDA_BF16_TYPES_EXIST__"), ("cuda_fp16.h",)),
    "cuda_fp8.h": Header(("__CUDA_FP8_H__", "__CUDA_FP8_TYPES_EXIST__"), ("cuda_bf16.h",)),
    "mma.h": Header(("__CUDA_MMA_H__",), ("cuda_bf16.h",)),
    "cuComplex.h": Header(("CU_COMPLEX_H_",)),
    "curand.h": Header(("CURAND_H_",), versions=CURAND_VERSIONS),
    "curand_kernel.h": Header(("CURAND_KERNEL_H_",), ("curand.h",)),
    **{
        f"curand_{part}.h": Header(includes=("curand_kernel.h",))
        for part in ("uniform", "normal", "lognormal", "poisson", "discrete", "philox4x32_x")
    },
    "cublas_api.h": Header(("CUBLAS_API_H_",), ("cuComplex.h", "cuda_bf16.h"), CUBLAS_VERSIONS),
    "cublas_v2.h": Header(("CUBLAS_V2_H_",), ("cublas_api.h",)),
    "cublas.h": Header(("CUBLAS_H_",), ("cublas_api.h",)),
    "cublasLt.h": Header(includes=("cublas_api.h",)),
    "cublasXt.h": Header(("CUBLAS_XT_H_",), ("cublas_v2.h",)),
    "cufft.h": Header(("_CUFFT_H_",), ("cuComplex.h",), CUFFT_VERSIONS),
    "cufftXt.h": Header(("_CUFFTXT_H_",), ("cufft.h",)),
    GROUPS: Header(("_COOPERATIVE_GROUPS_H_",), ("cuda_bf16.h", "cassert", "cfloat", "cstdint", "cstdio")),
    "cooperative_groups/reduce.h": Header(("_COOPERATIVE_GROUPS_REDUCE_H",), (GROUPS,)),
    "cooperative_groups/scan.h": Header(("_COOPERATIVE_GROUPS_SCAN_H",), (GROUPS,)),
    "cooperative_groups/memcpy_async.h": Header(
        ("_COOPERATIVE_GROUPS_MEMCPY_ASYNC",), (GROUPS, "cuda/pipeline")
    ),
    **dict.fromkeys(CUB_HEADERS, Header(includes=("cuda_bf16.h", "cfloat", "cstdint"), macros=CUB_MACROS)),
    "cub/cub.cuh": Header(includes=("cub/config.cuh", "chrono")),  # Programs time themselves with it.
    **dict.fromkeys(
        ("cuda/atomic", "cuda/barrier", "cuda/pipeline"), Header(includes=("cuda_bf16.h", "cstdint"))
    ),
}

# nvcc includes `cuda_runtime.h` in every .cu file, and that brings in the rest of these.
RUNTIME_GUARDS = (
    "__CUDA_RUNTIME_H__",
    "__CUDA_RUNTIME_API_H__",
    "__CUDA_DEVICE_RUNTIME_API_H__",
    "__DRIVER_TYPES_H__",
    "__DRIVER_FUNCTIONS_H__",
    "__DEVICE_TYPES_H__",
    "__DEVICE_FUNCTIONS_H__",
    "__DEVICE_ATOMIC_FUNCTIONS_H__",
    "__DEVICE_LAUNCH_PARAMETERS_H__",
    "__HOST_DEFINES_H__",
    "__MATH_FUNCTIONS_H__",
    "__VECTOR_TYPES_H__",
    "__VECTOR_FUNCTIONS_H__",
)


def macros_of(name: str) -> dict[str, int | str]:
    """The guard and version macros of a header, and of all that it includes, with their values."""
    header = HEADERS.get(name, Header())
    macros: dict[str, int | str] = {**dict.fromkeys(header.guards, ""), **header.versions, **header.macros}
    for included in header.includes:
        macros |= macros_of(included)
    return macros
