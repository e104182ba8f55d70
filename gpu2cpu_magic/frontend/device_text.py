"""A unit's device code as the user wrote it, for another compiler: macros, comments and line numbers stay.

Host code is blanked out, the user's headers are pasted in, and the system's are dropped.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..diagnostics import CompileError, Source, Span
from ..ir.written import DeviceText
from . import library
from .syntax.declaration import Declaration
from .syntax.names import is_name
from .syntax.outline import Outline
from .text.tokens import Token, find_token, tokenise
from .text.vocabulary import ACCESS_WORDS, DEVICE_SPACES, KEYWORDS

ON_DEVICE = frozenset(("__global__", "__shared__", *DEVICE_SPACES))
FOR_NVRTC = re.compile(
    r"[<\"](cuda_(fp\d+|bf16|pipeline\w*|awbarrier)\.h|(mma|cuComplex|curand_kernel)\.h|cooperative_groups.*|cuda/.*|cub/(block|warp|thread|iterator)/.*)[>\"]"
)
KNOWN_NAMESPACES = frozenset((*library.NAMESPACES, "wmma"))
NUMBERS = frozenset(("bool", "char", "short", "int", "long", "unsigned", "float", "double", "auto"))
NAMESPACE = re.compile(r"namespace\s+(\w+)(?=\s*{|\s*=\s*cooperative_groups)")
CONDITIONAL = re.compile(r"#\s*if")
DEFINED_MACRO = re.compile(r"#\s*define\s+(\w+)")
COMPILERS_MACRO = re.compile(r"__CUDA_ARCH|__CUDACC_[A-Z]|CUDA(RT)?_VERSION|NV_(IF|DISPATCH)_")
TEST_OF_ARCHITECTURE = re.compile(r"__CUDA_ARCH__\W*[<>=]|[<>=]\W*__CUDA_ARCH__|__CUDA_ARCH_[A-Z]")

Inclusion = tuple[Span, Source | None]  # The header's name in an `#include`, and the header if it was read.
Cuts = dict[Source, list[tuple[int, int, str | Source]]]  # Stretches of text, and what stands in for each.


def device_text(
    outline: Outline,
    files: Sequence[Source],
    inclusions: Sequence[Inclusion],
    variables: Sequence[str],
    fuses: bool,
) -> DeviceText:
    """The text of `files` without their host code. `variables` are the device's that can be used."""
    sources = (*files, *(header for _, header in inclusions if header))
    for_other_cards = {name for source in sources for name in _names_for_other_cards(source)}
    kept = _reached(outline, for_other_cards)
    named_by_kept = {token.value for declaration in kept for token in declaration.tokens + declaration.body}
    mentioned = named_by_kept | for_other_cards
    namespaces = {*KNOWN_NAMESPACES, *(name for source in sources for name in NAMESPACE.findall(source.text))}
    kept |= {using for using in outline.declarations if _opens_namespace(using, namespaces, mentioned)}

    cuts = _cuts_for(outline, kept)
    for source in sources:
        if CONDITIONAL.search(source.text):
            for function in _skipped_host_functions(source, outline):
                if named_by_kept.isdisjoint(token.value for token in function.values):
                    _cut(cuts, function)
    for name, header in inclusions:
        if header or not FOR_NVRTC.fullmatch(name.text):
            start = name.source.line_starts[name.line - 1]
            cuts.setdefault(name.source, []).append((start, name.end, header or ""))
    text = "\n".join("".join(_without_host_code(file, cuts)) for file in files)

    marked = [function for function in outline.declarations if "__global__" in function.words]
    defined = [kernel for kernel in marked if kernel.body and kernel.values and not kernel.templates]
    kernels = [kernel.qualified(kernel.name.value) for kernel in defined]
    declared = {token.value for declaration in kept for token in declaration.types + declaration.values}
    managed = tuple(filter(outline.is_managed, variables))
    return DeviceText(
        text,
        tuple(name for name in kernels if kernels.count(name) == 1),
        tuple(name for name in variables if name not in managed),
        fuses,
        frozenset(declared.union(DEFINED_MACRO.findall(text))),
        managed,
        sources,
        depends_on_compiler=bool(CONDITIONAL.search(text) or COMPILERS_MACRO.search(text)),
    )


def _cuts_for(outline: Outline, kept: set[Declaration]) -> Cuts:
    """The cuts that leave only the `kept` declarations, without their classes' host functions."""
    cuts: Cuts = {}
    # One macro may give several declarations. If one of them is kept, the macro must stay.
    taken = {(end.source, end.start) for declaration in kept for end in _ends(declaration)}
    for declaration in outline.declarations:
        if declaration in kept:
            for member in _host_members(declaration):
                _cut(cuts, member)
            if _is_host_constant(declaration):
                first = declaration.tokens[0].span
                cuts.setdefault(first.source, []).append((first.start, first.start, "constexpr "))
        elif declaration.tokens and taken.isdisjoint((end.source, end.start) for end in _ends(declaration)):
            _cut(cuts, declaration)
    return cuts


def _ends(declaration: Declaration) -> tuple[Span, Span]:
    """The places of its first token and its last."""
    return declaration.tokens[0].span, (declaration.body or declaration.tokens)[-1].span


def _cut(cuts: Cuts, declaration: Declaration) -> None:
    first, last = _ends(declaration)
    # An `extern "C"` before it needs something to apply to.
    instead = "using gpu2cpu_host_code = void;" if declaration.has_c_linkage else ""
    if first.source is last.source:
        cuts.setdefault(first.source, []).append((first.start, last.end, instead))


def _names_for_other_cards(source: Source) -> set[str]:
    """The words in every branch of each `#if` that tests the architecture. We read only one of those."""
    if not TEST_OF_ARCHITECTURE.search(source.text):
        return set()
    names: set[str] = set()
    tests_architecture: list[bool] = []  # For each `#if` that is open.
    for line in re.sub(r"//.*|/\*(?s:.*?)\*/|\\\n", "", source.text).split("\n"):
        directive = re.match(r"\s*#\s*(if|elif|endif)", line)
        if not directive:
            if any(tests_architecture):
                names.update(re.findall(r"\w+", line))
        elif directive[1] == "if":
            tests_architecture.append(bool(TEST_OF_ARCHITECTURE.search(line)))
        elif directive[1] == "elif" and tests_architecture:
            tests_architecture[-1] |= bool(TEST_OF_ARCHITECTURE.search(line))
        else:
            del tests_architecture[-1:]
    return names


def _reached(outline: Outline, also_named: set[str]) -> set[Declaration]:
    """Device code, and the types and constants that it names."""
    # A class with device functions may be a template's argument, which no device code names.
    found = {marked for marked in outline.declarations if find_token(marked.tokens, *ON_DEVICE)}
    pending = [dict.fromkeys(also_named, False), *map(_names_in, found)]
    named: set[tuple[str, bool]] = set()
    members = _members_defined_outside(outline)
    for names in pending:
        for name, is_own in names.items() - named:
            named.add((name, is_own))
            for declaration in outline.by_name.get(name, ()):
                if declaration not in found and _may_serve_device(declaration, name, is_own):
                    found.add(declaration)
                    pending.append(_names_in(declaration))
            if found.intersection(outline.by_name.get(name, ())):
                for member in members.pop(name, ()):
                    found.add(member)
                    pending.append(_names_in(member))
    return found


def _members_defined_outside(outline: Outline) -> dict[str, list[Declaration]]:
    """For each class's name, the definitions such as `const int A::n = 1;` that device code may need."""
    found: dict[str, list[Declaration]] = {}
    for declaration in outline.declarations:
        if declaration.member and (declaration.templates or _is_plain_constant(declaration)):
            found.setdefault(declaration.member.owners[-1].word, []).append(declaration)
    return found


def _is_plain_constant(declaration: Declaration) -> bool:
    """Whether it is `const`, and calls nothing that might be the host's."""
    has_call = any(is_name(name) and after.value == "(" for name, after in pairwise(declaration.tokens))
    return declaration.has_any("const", "constexpr") and not has_call


def _names_in(declaration: Declaration) -> dict[str, bool]:
    """The names that it mentions, each with whether it declares that name itself.

    A parameter `float step` does not need the host's `const float step`.
    """
    is_own: dict[str, bool] = {}
    for before, token in pairwise([declaration.tokens[-1], *declaration.tokens, *declaration.body]):
        is_type = before.value in NUMBERS or (before.type == "name" and before.value not in KEYWORDS)
        if token.type == "name" and before.value not in (".", "->"):
            is_own.setdefault(token.value, is_type)
    return is_own


def _is_host_constant(declaration: Declaration) -> bool:
    """Whether it is a host's `const` variable with an initialiser.

    NVRTC makes a device variable of it, which takes `const float b = 2 * a` only as `constexpr`.
    """
    others = ON_DEVICE | {"constexpr", "extern", "typedef", "using", "volatile"}
    is_plain = not (declaration.is_function or declaration.templates) and declaration.words.isdisjoint(others)
    first = declaration.tokens[0]
    return is_plain and {"const", "="} <= declaration.words and first.span.text == first.value


def _is_host_function(declaration: Declaration) -> bool:
    if not (declaration.is_function or declaration.body) or not declaration.tokens:
        return False
    return declaration.words.isdisjoint(ON_DEVICE | {"constexpr", "virtual", "default", "delete"})


def _host_members(declaration: Declaration) -> list[Declaration]:
    """The methods of a struct that are not for the device, such as one that prints or allocates."""
    tokens = declaration.tokens
    values = [token.value for token in tokens]
    if declaration.is_function or not declaration.has_any("struct", "class") or "{" not in values:
        return []
    inside: list[Token] = []
    for token in tokens[values.index("{") + 1 : len(values) - 1 - values[::-1].index("}")]:
        is_label = token.value == ":" and inside and inside[-1].value in ACCESS_WORDS
        inside = inside[:-1] if is_label else [*inside, token]
    members = filter(_is_host_function, _declarations_in(inside))
    return [member for member in members if _stands_apart(member, tokens)]


def _stands_apart(member: Declaration, tokens: list[Token]) -> bool:
    """Whether a member can be cut out alone. One macro may have given both it and its neighbour."""
    own = {*member.tokens, *member.body}
    others = {token.span.start for token in tokens if token not in own}
    return others.isdisjoint(end.start for end in _ends(member))


def _skipped_host_functions(source: Source, outline: Outline) -> Iterator[Declaration]:
    """The host functions in the branches of `#if` that we did not take.

    NVRTC may enter an `#if` that we skipped, as it has its own macros, such as `__DRIVER_TYPES_H__`.
    """
    read = [_ends(declaration) for declaration in outline.declarations if declaration.tokens]
    bounds = sorted((first.start, last.end) for first, last in read if first.source is last.source is source)
    starts = [start for start, _ in bounds]
    macros = set(DEFINED_MACRO.findall(source.text))
    skipped: list[Token] = []
    line_start = ""  # The first token of the current line.
    for token in tokenise(source):
        if token.type == "newline":
            line_start = ""
        elif token.type != "space":
            line_start = line_start or token.value
            at = bisect_right(starts, token.span.start)
            is_read = at and token.span.start < bounds[at - 1][1]
            if line_start != "#" and not is_read:
                skipped.append(token)
    for function in filter(_is_host_function, _declarations_in(skipped)):
        first, last = _ends(function)
        is_unbroken = bisect_right(starts, first.start) == bisect_right(starts, last.start)
        if is_unbroken and function.is_function and not function.words & macros:
            yield function


def _declarations_in(tokens: list[Token]) -> list[Declaration]:
    try:
        return Outline(tokens).declarations
    except CompileError:  # Its brackets do not match.
        return []


def _opens_namespace(declaration: Declaration, namespaces: set[str], mentioned: set[str]) -> bool:
    """Whether it is a `using` or an alias of a namespace that device code may need.

    Examples are `using namespace std;`, `namespace cg = cooperative_groups;` and `using shapes::area;`.
    """
    words = [token.value for token in declaration.tokens]
    if len(words) < 4:
        return False
    if "namespace" in words[:2]:
        return words[-2] in namespaces
    if (words[0], words[2]) != ("using", "::") or words[-2] not in mentioned:
        return False
    # Of the rest of `std`, C's names are global anyway, and the others are for the host.
    return bool(library.within(("std",), words[-2])) if words[1] == "std" else words[1] in namespaces


def _may_serve_device(declaration: Declaration, name: str, is_own: bool) -> bool:
    """Whether device code that mentions the name may mean this declaration, which is not marked."""
    if declaration.is_function:
        return "constexpr" in declaration.words
    is_constant = declaration.has_any("const", "constexpr") and not is_own
    return declaration.declares_type(name) or "enum" in declaration.words or is_constant


def _without_host_code(source: Source, cuts: Cuts) -> Iterator[str]:
    """The pieces of a source's text after its cuts, with `#line` marks around each pasted header."""

    def line_mark(line: int) -> str:
        name = source.name.replace("\\", "\\\\").replace('"', '\\"')
        return f'#line {line} "{name}"\n'

    yield line_mark(1)
    done = 0
    for start, end, instead in sorted(cuts.get(source, ()), key=lambda cut: cut[:2]):
        if start >= done:
            yield source.text[done:start]
            if isinstance(instead, Source):
                yield from _without_host_code(instead, cuts)
                yield "\n" + line_mark(Span(source, start, end).line)
            else:
                yield instead + _blanked(source.text[start:end])
            done = end
    yield source.text[done:]


def _blanked(text: str) -> str:
    """The text with all removed but its line ends and some directives.

    A macro that is defined inside a host function lasts after it, and an `#if` must keep its `#endif`.
    """
    lines = re.split(r"(?<!\\)\n", text)
    for at, line in enumerate(lines):
        if at == 0 or not re.match(r"\s*#\s*(define|undef|if|el|endif)", line):
            lines[at] = "\n" * line.count("\n")
    return "\n".join(lines)
