"""From CUDA text to IR. docs/language.md lists what is accepted.

    text ─ preprocessor ─ tokens ─ outline ─ declarations ─ parser ─ syntax trees ─ lowering ─ IR
           (text/)                 (syntax/)                (syntax/)               (lowering/, semantics/)

Two libraries do part of the work. pcpp, a C preprocessor, follows `#if` and `#define`, and substitutes a
macro's arguments. pycparser, a recursive-descent parser of C, gives the grammar of C and its syntax trees.
Both are pinned to one version, because we subclass them and override private methods.

The rest is done here: the lexer, the rescanning of macros, the grammar that C++ and CUDA add, name lookup,
types, overloads, templates, classes, and the making of IR. No other compiler is run for a kernel.

Device code is nearly always simple, while the host code around it may be any C++. So a file is first cut into
its top-level declarations, and only those that a kernel reaches are parsed and understood.

There is no typed tree between the syntax and the IR. An expression is checked and lowered in one walk, and
its type alone is found by lowering it and dropping the IR. So `semantics/` and `lowering/` import each other,
while `text/` and `syntax/` import neither.

Read `unit.py` first, and then `text/`, `syntax/`, `lowering/` and `semantics/`. `library.py` finds CUDA's
library in `include/`, `linking.py` joins several files, `device_text.py` gives the device code back as text
for NVRTC, and `c99/` reads sequential C for offloading.

A label in square brackets, such as [over.match], names a section of the C++17 standard.

Inside the cycle, modules import each other whole (`from . import calls`), as a name in one may not exist
yet.
"""

from . import pycparser_version  # noqa: F401  It must speak before an older pycparser breaks the parser.
from .unit import Unit, link, load

__all__ = ["Unit", "link", "load"]
