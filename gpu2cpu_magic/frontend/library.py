"""CUDA's library, which is written in CUDA in `include/`.

Being CUDA, a library function is inlined and vectorised with its caller. Only rare maths functions call the
system's library, lane by lane.

Each folder there is a namespace. A header is read when a name in it is first wanted. That relies on two
rules: outside the namespaces, every type is in `types.cuh` or is a `SPECIAL_TYPE`, and all the overloads of a
function are in one header.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from ..diagnostics import Source
from ..system import predefined_macros
from .syntax.declaration import Declaration, Namespace
from .syntax.outline import Outline
from .text import cuda_headers
from .text.macros import Macro
from .text.preprocessor import Preprocessor
from .text.tokens import source_of

FOLDER = Path(__file__).with_name("include")
LONGEST_NAME = 32
SPECIAL_TYPES = (
    r"(__)?(nv_)?(half|bfloat16)2?(_raw)?",
    r"__nv_fp8\w+|__nv_saturation_t|cudaRoundMode",
    r"cu(Float|Double)?Complex",
    r"__mbarrier(_token)?_t",
    r"curandState\w*|curandDiscreteDistribution\w+|__poisson_column",
    r"cuda(Texture|Surface)Object_t|cudaSurfaceBoundaryMode|__texel\w*",
    r"cudaError(_t)?|cudaMemcpyKind|cudaGraphConditionalHandle|__runtime_launch",
)
SPECIAL_TYPE = re.compile("|".join(SPECIAL_TYPES))
# Macros paste most of these headers' names. One is read only for a name that fits its pattern, in this order.
NAMES_IN = {
    "builtin_atomics.cuh": r"__(nv_atomic|NV_ATOMIC|NV_THREAD_SCOPE)_\w+",
    "dpx.cuh": r"__vi(add|b)?(min|max)\w+",
    "fp8.cuh": r"__(nv_(fp8|cvt|sat)|NV_|fp8|e8m0)\w+|cudaRound\w+",
    "half_constants.cuh": r"CUDART_\w+_(FP|BF)16",
    "half_rounding.cuh": r"__(u?(short|int|ll)2(half|bfloat16)_r.|(half|bfloat16)2u?(char|short|int|ll)_r."
    r"|float2(half|bfloat16)_r[zdu]|directed_bits)",
    "half_comparisons.cuh": r"__h(b?(eq|ne|[lg][te])u?2?(_mask)?|is\w+)",
    "half.cuh": r"\w*(half|bfloat16)\w*|__(low|high|odd_)\w+",
    "half_arithmetic.cuh": r"__h(?!iloint|alf)\w+",
    "half_maths.cuh": r"h[a-z2]\w+",
    "textures.cuh": r"(tex|surf)(1D|2D|3D|Cubemap)\w*|__tex\w+|cuda(Texture|Surface|BoundaryMode)\w+",
    "awbarrier.cuh": r"__mbarrier_\w+|__pipeline_arrive_on",
    "async_copies.cuh": r"__pipeline_\w+|__\w+_async",
    "random_jumps.cuh": r"__(xorwow|mrg)_jumps",
    "random_states.cuh": r"curand4?|(curand(State|_init|_Philox|_MRG)|skipahead|__(xorwow|philox|mrg))\w*",
    "random_uniform_normal.cuh": r"_?curand_(uniform|normal|log_normal|box)\w*|__box_muller",
    "random_whole_numbers.cuh": r"(curand_poisson|curand_discrete|curandDiscrete|__poisson)\w*",
    "device_runtime.cuh": r"cuda(?!Stream_t|Event_t)[A-Z]\w+|__runtime_\w+",
}
PUBLIC_TEMPLATE = re.compile(r"(tex|surf)(1D|2D|3D|Cubemap)\w*")  # Those outside the namespaces.
NAMESPACES = {
    folder.name: sorted(f"{folder.name}/{path.name}" for path in folder.glob("*.cuh"))
    for folder in sorted(FOLDER.iterdir())
    if folder.is_dir()
}
NOT_INDENTED = ("std", "cuda", "cooperative_groups")  # Only their headers' declarations start a line.
# In those, the member templates that take explicit arguments, each with its class.
MEMBER_TEMPLATES = dict.fromkeys(("first", "last", "subspan"), "span")
BUILT_ON = {"thrust": ("std", "cuda", "cub")}  # It takes some of their templates for its own.
COMPLEX = "std/complex.cuh"  # It overloads `std::sqrt` and its kin, which most programs use without it.


@cache
def _source(name: str) -> Source:
    return source_of(name, (FOLDER / name).read_text(encoding="utf-8"), is_library=True)


@cache
def macros() -> dict[str, Macro]:
    """The macros that every unit starts with."""
    preprocessor = Preprocessor({})
    preprocessor.predefine(predefined_macros() | dict.fromkeys(cuda_headers.RUNTIME_GUARDS, ""))
    preprocessor.run(_source("macros.h"))
    return preprocessor.macros


@cache
def headers() -> list[str]:
    """The headers whose names are outside any namespace."""
    return sorted(path.name for path in FOLDER.glob("*.cuh"))


def family(prefix: str) -> list[str]:
    """The headers of one of CUDA's, such as `half`. Each needs only those before it."""
    return sorted(header for header in NAMES_IN if header.startswith(prefix))


@cache
def outline(header: str) -> Outline:
    return Outline(Preprocessor(macros()).run(_source(header)))


def is_type(name: str) -> bool:
    """Whether the library has a type of this name. It reads as few headers as it can."""
    found = find(name) if SPECIAL_TYPE.fullmatch(name) else outline("types.cuh").by_name.get(name, [])
    return any(declaration.types for declaration in found)


@cache
def _words(header: str) -> frozenset[str]:
    """The words in a header's text, which are far cheaper to find than its declarations."""
    return frozenset(re.findall(r"\w+", re.sub(r"//.*", "", _source(header).text)))


@cache
def _declared_words(header: str) -> frozenset[str]:
    """The words that a namespace's header may declare. Its declarations are not indented."""
    text = re.sub(r"//.*|\\\n", "", _source(header).text)
    lines = [line for line in text.split("\n") if re.match(r"[\w#]", line)]
    in_macros = " ".join(re.findall(r"(?m)^[A-Z_]+\(.*|^enum [^}]*", text))
    heads = " ".join(line.partition("{")[0] for line in lines)
    declared = re.findall(r"(?:struct|class|enum|using|namespace) (?:::)?(\w+)|(\w+) ?[(=;]", heads)
    return frozenset((*re.findall(r"\w+", in_macros), *map("".join, declared)))


@cache
def _has_operators(header: str) -> bool:
    """Whether it may declare an operator outside its classes: by itself, or by a macro that starts a line."""
    text = re.sub(r"//.*|\\\n", "", _source(header).text)
    macros = re.findall(r"(?m)^#define (\w+).*\boperator\b", text)
    starts = [r"\w[^{\n]*\boperator\b", *(rf"(#define .* )?{macro}\(" for macro in macros)]
    return any(re.search(f"(?m)^{start}", text) for start in starts)


def _headers_for(namespace: str, name: str) -> list[str]:
    headers = NAMESPACES[namespace]
    if not name.isidentifier():  # An operator, or a deduction guide.
        if name.startswith("operator"):
            return [header for header in headers if namespace not in NOT_INDENTED or _has_operators(header)]
        return [header for header in headers if name.split()[-1] in _words(header)]
    words = _declared_words if namespace in NOT_INDENTED else _words
    return [header for header in headers if name in words(header)]


def within(namespace: Namespace, name: str, has_complex: bool = True) -> list[Declaration]:
    """The declarations of a name in one of the library's namespaces."""
    headers = (header for header in _headers_for(namespace[0], name) if has_complex or header != COMPLEX)
    return [declaration for header in headers for declaration in outline(header).by_name.get(name, ())]


def is_template(namespaces: Iterable[str], name: str) -> bool:
    """Whether any of these namespaces has a template of this name."""
    namespaces = [inner for namespace in namespaces for inner in (namespace, *BUILT_ON.get(namespace, ()))]
    headers = (header for namespace in namespaces for header in _headers_for(namespace, name))
    return any(name in outline(header).template_names for header in headers)


def has_namespace(path: Namespace) -> bool:
    if path[0] not in NAMESPACES or len(path) == 1:
        return path[0] in NAMESPACES
    return any(path in outline(header).namespaces for header in _headers_for(path[0], path[-1]))


def find(name: str) -> list[Declaration]:
    """The library's declarations of a name, outside its namespaces."""
    if name.startswith("operator "):
        return outline("new.cuh").by_name.get(name, [])
    if name.isidentifier() and name != "this":
        for header in _likely_headers(name):
            if found := outline(header).by_name.get(name):
                return found
    return []


@lru_cache(maxsize=4096)
def _likely_headers(name: str) -> list[str]:
    """The headers that could declare a name, likeliest first. Macros paste some from two words."""

    def could_spell(header: str) -> bool:
        words = _words(header)
        is_pasted = (name[:cut] in words and name[cut:] in words for cut in range(LONGEST_NAME))
        return name in words or any(is_pasted)

    def likelihood(header: str) -> tuple[bool, ...]:
        text = _source(header).text
        defines = re.search(rf"__device__ [\w ]+[ *]{re.escape(name)}\(", text)
        return header == "types.cuh", bool(defines), could_spell(header)

    fitting = [header for header, pattern in NAMES_IN.items() if re.fullmatch(pattern, name)]
    others = [header for header in headers() if header not in NAMES_IN]
    if not name.startswith(("__", "make_", "CUDART_")):
        fitting = list(filter(could_spell, fitting))
        others = [header for header in others if header == "types.cuh" or could_spell(header)]
    return fitting + sorted(others, key=likelihood, reverse=True)


def all_names() -> list[str]:
    return [name for header in headers() for name in outline(header).by_name]
