"""CUDA's library, which is written in CUDA in `include/`. A header is read when a name in it is first wanted.

Outside the namespaces, every type is in `types.cuh` or is a `SPECIAL_TYPE`, and all the overloads of
a function are in one header.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from ..diagnostics import Source
from ..system import predefined_macros
from .syntax.outline import Declaration, Namespace, Outline
from .text import cuda_headers
from .text.macros import Macro
from .text.preprocessor import Preprocessor
from .text.tokens import source_of

FOLDER = Path(__file__).with_name("include")
LONGEST_NAME = 32
SPECIAL_TYPE = re.compile(r"(__)?half2?|(__)?nv_bfloat162?|curandState\w*|__random_state")
HALF_NAME = re.compile(r"half|bfloat16|^_*h")  # `half.cuh` is long, and also mentions much of `math.h`.
NAMESPACES = {"std": "standard.cuh", "cooperative_groups": "groups.cuh"}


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
    return sorted(path.name for path in FOLDER.glob("*.cuh") if path.name not in NAMESPACES.values())


@cache
def outline(header: str) -> Outline:
    return Outline(Preprocessor(macros()).run(_source(header)))


def is_type(name: str) -> bool:
    is_special = SPECIAL_TYPE.fullmatch(name) and any(each.types for each in find(name))
    return bool(is_special) or any(each.types for each in outline("types.cuh").by_name.get(name, ()))


@cache
def _words(header: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", re.sub(r"//.*", "", _source(header).text)))


def within(namespace: Namespace, name: str) -> list[Declaration]:
    """All of a namespace of the library's is in one header."""
    header = NAMESPACES[namespace[0]]
    return outline(header).by_name.get(name, []) if name in _words(header) else []


def is_template(namespaces: Iterable[str], name: str) -> bool:
    headers = (NAMESPACES[each] for each in namespaces)
    return any(name in _words(each) and name in outline(each).template_names for each in headers)


def has_namespace(path: Namespace) -> bool:
    return path[0] in NAMESPACES and (len(path) == 1 or path in outline(NAMESPACES[path[0]]).namespaces)


def find(name: str) -> list[Declaration]:
    for header in _suspects(name) if name.isidentifier() and name != "this" else ():
        if found := outline(header).by_name.get(name):
            return found
    return []


@lru_cache(maxsize=4096)
def _suspects(name: str) -> list[str]:
    """The headers that could declare a name, likeliest first. Macros paste some from two words."""

    def could_spell(header: str) -> bool:
        words = _words(header)
        return name in words or any(
            name[:cut] in words and name[cut:] in words for cut in range(LONGEST_NAME)
        )

    def promise(header: str) -> tuple[bool, ...]:
        text = _source(header).text
        defines = re.search(rf"__device__ [\w ]+[ *]{re.escape(name)}\(", text)
        is_its_kind = (header == "half.cuh") == bool(HALF_NAME.search(name))
        return header == "types.cuh", bool(defines), could_spell(header), is_its_kind

    is_reserved = name.startswith(("__", "make_"))
    suspects = [each for each in headers() if is_reserved or each == "types.cuh" or could_spell(each)]
    return sorted(suspects, key=promise, reverse=True)


def all_names() -> list[str]:
    return [name for header in headers() for name in outline(header).by_name]
