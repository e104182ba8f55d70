"""The text that goes before the user's, so that NVRTC has all that our own library offers with no `#include`.

NVRTC has CUDA's functions built in, but none of the system's headers. What a piece of code needs is found by
looking its words up in our library, so the two cannot drift apart.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ...diagnostics import Source
from ...frontend import library
from ...frontend.syntax.declaration import Declaration
from ...frontend.text.cuda_headers import CUB_HEADERS
from ...frontend.text.tokens import tokenise
from ...frontend.text.vocabulary import STD
from ...ir.written import DeviceText
from ...system import predefined_macros

BUILT_IN_TYPES = {"size_t", "ptrdiff_t", "clock_t", "cudaStream_t", "cudaEvent_t"}
STDINT_TYPE = re.compile(r"u?int(_least|_fast)?(\d+|max|ptr)_t")
# Under NVRTC these define stdint.h's types themselves, with `uint64_t` as a `long long`.
HEADER_WITH_INTEGERS = re.compile(r'#\s*include\s*[<"](cooperative_groups|cu(da|b)/|cuda_(pipe|awb)|curand)')
# The families of <type_traits>, for those that our own library lacks.
TRAIT = re.compile(
    r"(is|add|remove)_\w+|declval|void_t|(enable_if|conditional|decay|make_(un)?signed|(common|underlying)_type"
    r"|conjunction|disjunction|negation|invoke_result|alignment_of|extent|rank)(_t|_v)?"
)
NUMBER_VARIABLE = re.compile(r"\b(?:int|unsigned|long|float|double|auto|size_t)[ \t]+(\w+)\s*[=,;)]")
REMOVED = {
    **{name: f" gpu2cpu{name}" for name in ("__shfl", "__shfl_up", "__shfl_down", "__shfl_xor")},
    **{name: f"(vote) {name}_sync(__activemask(), vote)" for name in ("__ballot", "__any", "__all")},
}
FROM_LIBCUXX = (
    "type_traits", "limits", "utility", "array", "tuple", "complex", "functional",
    "bit", "chrono", "cstddef", "iterator", "numeric", "optional", "span",
)  # fmt: skip
# An old card cannot have these, so a variable that is named `barrier` must not bring one in.
ONLY_AFTER_STD = ("atomic", "barrier", "latch", "semaphore")
ENDS_OF_REDUCTIONS = {"reduce_store_async", "reduce_update_async"}
# NVRTC, stand_ins.h or libcu++ itself puts these in `std`.
NO_TRAITS = {"min", "max", "clamp", "swap", "move", "forward", "tuple_size", "tuple_element"}
# The headers of CUB's smaller names.
CUB_NAMES = {
    "cub/thread/thread_operators.cuh": re.compile("cub"),
    "cub/thread/thread_load.cuh": re.compile(r"ThreadLoad|CacheLoadModifier|LOAD_\w+"),
    "cub/thread/thread_store.cuh": re.compile(r"ThreadStore|CacheStoreModifier|STORE_\w+"),
    "cub/thread/thread_reduce.cuh": re.compile("ThreadReduce"),
    "cub/thread/thread_search.cuh": re.compile("(Lower|Upper)Bound"),
    "cub/block/block_load.cuh": re.compile(r"LoadDirect\w+"),
    "cub/block/block_store.cuh": re.compile(r"StoreDirect\w+"),
    "cub/util_ptx.cuh": re.compile(r"Shuffle\w+|Lane\w+|Warp(Id|Mask)|RowMajorTid|BFE|\w+_SYNC"),
}
NOT_IN_LIBCUXX = {"square", "identity", "unary_function", "binary_function", "Leaves", "Common", "from_std"}
# NVIDIA's header has only `sync`.
SYNCHRONIZE = """namespace cooperative_groups {
template <class Group> __device__ void synchronize(const Group &group) { group.sync(); }
}"""


def prelude(code: DeviceText) -> str:
    """The headers, macros, types and templates that this code needs."""
    tokens = tokenise(Source("device code", code.text))
    words = {token.value for token in tokens if token.type == "name"}
    free_words = words - code.own_names
    after_std = set(re.findall(r"\bstd\s*::\s*(\w+)", code.text)) & words
    if "minmax" in after_std:
        after_std.add("pair")
    includes = "\n".join(
        [
            *_includes(code.text, words, free_words),
            *_traits(free_words, after_std),
            *_thrust_names(free_words),
        ]
    )
    has_integers = bool(HEADER_WITH_INTEGERS.search(includes + code.text))
    lines = [
        Path(__file__).with_name("stand_ins.h").read_text(),
        *_constants(free_words),
        includes,
        *_typedefs(free_words, has_integers),
        *_promoting_templates(words),
        *_c_names_in_std(after_std),
        *_algorithms(after_std),
        *_lacking_in_wheels(free_words),
        *(f"#define {name}{REMOVED[name]}" for name in sorted(free_words & REMOVED.keys())),
    ]
    if {"cooperative_groups", "synchronize"} <= words:
        lines.append(SYNCHRONIZE)
    return "\n".join(lines)


def _constants(words: set[str]) -> Iterator[str]:
    """The system's macros that the code uses, and those of limits.h, float.h, math.h and their kin."""
    for name, value in predefined_macros().items():
        if name in words:
            yield f"#ifndef {name}\n#define {name} {value}\n#endif"
    text = (library.FOLDER / "macros.h").read_text()
    for name, rest in re.findall(r"^#define ([A-Z]\w+)(.*)", text, re.MULTILINE):
        if "__ir_" not in rest:
            yield f"#ifndef {name}\n#define {name}{rest}\n#endif"


def _includes(text: str, words: set[str], free_words: set[str]) -> Iterator[str]:
    """Directives for NVIDIA's headers that the code needs but does not include."""
    needed = []
    variables = set(NUMBER_VARIABLE.findall(text))  # As in `int half = n / 2`.
    unclaimed = free_words - variables
    of_16_bits = {word for header in library.family("half") for word in _declared_in(header, unclaimed)}
    if of_16_bits:
        needed.append("cuda_fp16.h")
    if any("bfloat16" in word or "BF16" in word for word in of_16_bits):
        needed.append("cuda_bf16.h")
    if _declared_in("fp8.cuh", free_words):
        needed.append("cuda_fp8.h")
    if _declared_in("cu_complex.cuh", free_words):
        needed.append("cuComplex.h")
    if any(_declared_in(header, free_words) for header in library.family("random")):
        needed.append("curand_kernel.h")
    if _declared_in("async_copies.cuh", free_words):
        needed.append("cuda_pipeline_primitives.h")
    if _declared_in("awbarrier.cuh", free_words):
        needed += ["cuda_awbarrier_primitives.h", "cuda_pipeline_primitives.h"]
    if "cooperative_groups" in words:
        needed.append("cooperative_groups.h")
        if words & {"reduce", "plus", "less", "greater", "bit_and", "bit_or", "bit_xor"} | ENDS_OF_REDUCTIONS:
            needed.append("cooperative_groups/reduce.h")
        if words & {"inclusive_scan", "exclusive_scan", "inclusive_scan_update", "exclusive_scan_update"}:
            needed.append("cooperative_groups/scan.h")
        if _declared_in("cooperative_groups/memcpy_async.cuh", words):
            needed.append("cooperative_groups/memcpy_async.h")
    if "nvcuda" in free_words:
        needed.append("mma.h")
    if "cub" in free_words:
        needed += _cub_headers(words)
    if "cuda" in free_words:
        needed += _headers_of("cuda", words)
    # An include of the user's stays where it is, as macros that configure it may stand before it.
    included = re.findall(r'^\s*#\s*include\s*[<"](.*?)[>"]', text, re.MULTILINE)
    yield from (f"#include <{header}>" for header in needed if header not in included)


def _cub_headers(words: set[str]) -> list[str]:
    """Those of CUB's headers that are named for one of the words, as `block_scan.cuh` is for `BlockScan`."""
    stems = {re.sub(r"\B(?=[A-Z])", "_", word).lower() for word in words}
    for_kernels = [
        header for header in CUB_HEADERS if header.startswith(("cub/block", "cub/warp", "cub/iter"))
    ]
    needed = [header for header in for_kernels if Path(header).stem in stems]
    return [*needed, *(header for header, names in CUB_NAMES.items() if any(map(names.fullmatch, words)))]


def _thrust_names(free_words: set[str]) -> Iterator[str]:
    """Thrust's small types. NVRTC cannot read its headers, so they come from libcu++."""
    if "thrust" not in free_words:
        return
    for header in ("tuple", "complex", "functional"):
        if names := _declared_in(f"thrust/{header}.cuh", free_words) - NOT_IN_LIBCUXX:
            yield f"#include <cuda/std/{header}>\n#include <cuda/functional>"
        for name in sorted(names):
            home = "::cuda" if name in ("maximum", "minimum") else "::cuda::std"
            yield f"namespace thrust {{ using {home}::{name}; }}"


def _headers_of(namespace: str, words: set[str]) -> list[str]:
    """libcu++'s headers that declare any of the words. Ours have the same names, with `.cuh` after them."""
    used = (header for header in library.NAMESPACES[namespace] if _declared_in(header, words))
    return [header.removesuffix(".cuh") for header in used]


def _traits(free_words: set[str], after_std: set[str]) -> Iterator[str]:
    """Brings what the code uses of our `std` from libcu++ into `std`."""
    names = {name for name in after_std if TRAIT.fullmatch(name)}
    headers = ["type_traits"] if names else []
    for header in FROM_LIBCUXX + ONLY_AFTER_STD if "std" in free_words else ():
        words = after_std if header in ONLY_AFTER_STD else free_words | after_std
        used = _declared_in(f"std/{header}.cuh", words) - NO_TRAITS
        used = {name for name in used if library.within(STD, name)[0].namespace == STD}
        if used and (header != "complex" or "complex" in used):  # That one also has `sqrt` and its kin.
            names |= used
            headers.append(header)
    yield from (f"#include <cuda/std/{header}>" for header in dict.fromkeys(headers))
    if "chrono" in after_std:
        yield "#include <cuda/std/chrono>\nnamespace std { namespace chrono = cuda::std::chrono; }"
    for name in sorted(names):
        yield f"namespace std {{ using cuda::std::{name}; }}"


def _declared_in(header: str, words: set[str]) -> set[str]:
    """Those of the words that this header of our library declares."""
    fitting = {word for word in words if re.fullmatch(library.NAMES_IN.get(header, r"\w+"), word)}
    return fitting and fitting & library.outline(header).by_name.keys()


def _typedefs(words: set[str], has_integers: bool) -> Iterator[str]:
    """Those of our library's typedefs that the code uses."""
    if has_integers:
        yield "#include <cuda/std/cstdint>"
    declared = library.outline("types.cuh").by_name
    for name in sorted(words & declared.keys() - BUILT_IN_TYPES):
        declaration = declared[name][0]
        if declaration.is_alias and not (has_integers and STDINT_TYPE.fullmatch(name)):
            yield " ".join(token.value for token in declaration.tokens)


def _promoting_templates(words: set[str]) -> Iterator[str]:
    """Templates that call a maths function with doubles if it is given integers or mixed types, as in C++."""
    for name in sorted(_declared_in("maths.cuh", words) | _declared_in("special_maths.cuh", words)):
        overloads = list(map(_parameter_types, library.find(name)))
        for types in overloads:
            with_floats = [type.replace("double", "float") for type in types]
            if "double" in types and with_floats in overloads:
                yield _promoting_template(name, types)
                break


def _parameter_types(function: Declaration) -> list[str]:
    words = [token.value for token in function.tokens]
    parameters = " ".join(words[words.index("(") + 1 : -1]).split(" , ")
    return [parameter.rpartition(" ")[0] for parameter in parameters]


def _promoting_template(name: str, types: list[str]) -> str:
    """For `ldexp(double, int)`, one that takes `(T0 a0, int a1)` and calls `ldexp((double)a0, (int)a1)`."""
    generic, parameters, arguments = [], [], []
    for at, type in enumerate(types):
        if type == "double":
            generic.append(f"T{at}")
        parameters.append(f"T{at} a{at}" if type == "double" else f"{type} a{at}")
        arguments.append(f"({type})a{at}")
    classes = ", ".join(f"class {type}" for type in generic)
    condition = f"gpu2cpu_only_if<gpu2cpu_needs_doubles<{', '.join(generic)}>> = 0"
    return (
        f"template <{classes}, GPU2CPU_YIELDING, {condition}> __device__ auto "
        f"{name}({', '.join(parameters)}, None...) {{ return {name}({', '.join(arguments)}); }}"
    )


def _algorithms(after_std: set[str]) -> Iterator[str]:
    """Our own `std::minmax`, as libcu++ has no public one."""
    if "minmax" in after_std:
        yield from _our_own("std/algorithm.cuh", "__ascending", "minmax")


def _lacking_in_wheels(words: set[str]) -> Iterator[str]:
    """Our own text for what the toolkit has, but the headers that come with NVRTC do not."""
    if "cuda" in words and words & {"round_up", "round_down"}:
        yield "#if !__has_include(<cuda/__cmath/round_up.h>)"
        yield from _our_own("cuda/cmath.cuh", "round_up", "round_down")
        yield "#endif"
    if "nvstd" in words:
        yield "#include <cuda/std/type_traits>\n#include <cuda/std/utility>"
        yield "namespace nvstd { namespace std = cuda::std; }"
        yield "#define __ir_unsupported(what) static_assert(sizeof(Callable) == 0, what)"
        yield from _our_own("nvstd/functional.cuh", "function")


def _our_own(header: str, *names: str) -> Iterator[str]:
    """The declarations of these names in a header of one of our library's namespaces."""
    for name in names:
        for declaration in library.outline(header).by_name[name]:
            text = " ".join(token.value for token in declaration.tokens + declaration.body)
            yield f"namespace {declaration.namespace[0]} {{ {text} }}"


def _c_names_in_std(after_std: set[str]) -> Iterator[str]:
    """Brings those of C's functions and types that the code uses into `std`."""
    for name in sorted(after_std - NO_TRAITS):
        if library.find(name) or name == "printf":
            yield f"namespace std {{ using ::{name}; }}"
