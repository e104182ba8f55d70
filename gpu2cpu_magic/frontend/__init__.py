"""From CUDA text to IR. docs/language.md lists what is accepted.

    text ─────> tokens ─────> syntax trees ─────> typed trees ─────> IR
          text/        syntax/            semantics/        lowering/

Each phase reads only what the one before it made, and imports none that comes after it.

Two libraries do part of the work. pcpp, a C preprocessor, follows `#if` and `#define`, and substitutes a
macro's arguments. pycparser, a recursive-descent parser of C, gives the grammar of C and its syntax trees.
Both are pinned to one version, because we subclass them and override private methods.

The rest is done here: the lexer, the rescanning of macros, the grammar that C++ and CUDA add, name lookup,
types, overloads, templates, classes, and the making of IR. No other compiler is run for a kernel.

Device code is nearly always simple, while the host code around it may be any C++. So a file is first cut into
its top-level declarations, and only those that a kernel reaches are parsed and understood.

Read `unit.py` first, and then the four phases in order. `library.py` finds CUDA's library in `include/`,
`skimming/` finds the lambdas in host code, `linking.py` joins several files, `device_text.py` gives the
device code back as text for NVRTC, and `c99/` reads sequential C for offloading.

A label in square brackets, such as [over.match], names a section of the C++17 standard.
"""

from . import pycparser_version  # noqa: F401  It must speak before an older pycparser breaks the parser.
from .unit import Unit, joined, link, load

__all__ = ["Unit", "joined", "link", "load"]
