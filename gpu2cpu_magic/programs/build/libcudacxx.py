"""The host's stand-ins for libcu++'s headers. Most have the device library's own text, so layouts agree."""

from ...frontend import library

# Each of libcu++'s `cuda/std/NAME` is the host's own `NAME`. In device code, too, `cuda::std` is `std`.
STANDARD = """
    algorithm array atomic bit cassert cfloat chrono climits cmath complex cstddef cstdint cstdlib cstring
    ctime functional initializer_list iterator limits numeric optional ratio span tuple type_traits utility
    variant version"""
STD_ALIAS = "namespace cuda { namespace std = ::std; }\n"

BIT_PRIMITIVES = """
#define __ir_count_ones(x) __builtin_popcountll(x)
#define __ir_leading_zeros(x) ((x) ? __builtin_clzll(x) - (64 - 8 * sizeof(x)) : 8 * sizeof(x))
namespace std {
template <class To, class From> constexpr To bit_cast(const From &x) { return __builtin_bit_cast(To, x); }
}
"""
IDENTITY = "struct identity { template <class T> constexpr T &&operator()(T &&x) const { return (T &&)x; } };"


def _including(*headers: str) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


def _shared(header: str) -> str:
    return (library.FOLDER / f"{header}.cuh").read_text().replace("__device__", "inline")


def _before_cpp20(text: str) -> str:
    """libcu++ has these parts of C++20's library in C++17 too."""
    return f"#if __cplusplus <= 201703L\n{text}\n#endif\n"


def stand_ins() -> dict[str, str]:
    """The text of each header, by its name."""
    texts = {f"cuda/std/{name}": _including(name) + STD_ALIAS for name in STANDARD.split()}
    additions = {
        "atomic": "#include <cuda/atomic>\nnamespace std { using cuda::atomic_ref; }",
        "bit": _including("type_traits") + BIT_PRIMITIVES + _shared("std/bit"),
        "functional": f"namespace std {{ {IDENTITY} }}",
        "span": _including("array", "type_traits") + _shared("std/span"),
    }
    for name, text in additions.items():
        texts[f"cuda/std/{name}"] += _before_cpp20(text)

    needs = {
        "atomic": ("gpu2cpu_atomics.h",),
        "barrier": ("cuda/atomic",),
        "cmath": ("cuda/std/cmath", "type_traits"),
        "functional": ("cuda/std/functional",),
        "latch": ("cuda/atomic",),
        "pipeline": ("cuda/barrier",),
        "semaphore": ("cuda/barrier",),
    }
    texts |= {f"cuda/{name}": _including(*needed) + _shared(f"cuda/{name}") for name, needed in needs.items()}
    for name in "barrier", "latch", "semaphore":
        texts[f"cuda/std/{name}"] = _including(f"cuda/{name}") + _shared(f"std/{name}")
    texts["nvfunctional"] = "#include <functional>\nnamespace nvstd { using std::function; }\n"
    tokens = "#include <stdint.h>\ntypedef uint64_t __mbarrier_t, __mbarrier_token_t;\n"
    for name in "awbarrier", "pipeline":
        texts |= dict.fromkeys((f"cuda_{name}.h", f"cuda_{name}_primitives.h"), tokens)
    return {name: f"#pragma once\n#include <cuda_runtime.h>\n{text}" for name, text in texts.items()}
