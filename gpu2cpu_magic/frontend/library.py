"""CUDA's library, which is written in CUDA in `include/`. A header is read when a name in it is first wanted.

Every type is in `types.cuh`, and all the overloads of a function are in one header.
"""

from functools import cache
from pathlib import Path

from ..diagnostics import Source
from .macros import Macro
from .outline import Declaration, Outline
from .preprocessor import Preprocessor
from .tokens import source_of

FOLDER = Path(__file__).with_name("include")


@cache
def _source(name: str) -> Source:
    return source_of(name, (FOLDER / name).read_text(encoding="utf-8"), is_library=True)


@cache
def macros() -> dict[str, Macro]:
    """The macros that every unit starts with."""
    preprocessor = Preprocessor({})
    preprocessor.run(_source("macros.h"))
    return preprocessor.macros


@cache
def headers() -> list[str]:
    return sorted(path.name for path in FOLDER.glob("*.cuh"))


@cache
def outline(header: str) -> Outline:
    return Outline(Preprocessor(macros()).run(_source(header)))


def is_type(name: str) -> bool:
    return any(each.types for each in outline("types.cuh").by_name.get(name, ()))


def find(name: str) -> list[Declaration]:
    """Macros paste many names together, so a header's text only suggests where to look first."""
    stem = name.removesuffix("f")

    def promise(header: str) -> tuple[bool, bool, bool]:
        text = _source(header).text
        return header == "types.cuh", f" {name}(" in text and f"return {name}(" not in text, stem in text

    for header in sorted(headers(), key=promise, reverse=True):
        if found := outline(header).by_name.get(name):
            return found
    return []


def all_names() -> list[str]:
    return [name for header in headers() for name in outline(header).by_name]
