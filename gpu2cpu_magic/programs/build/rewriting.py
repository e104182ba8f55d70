"""Turns the host's view of a .cu file into plain C++, with every line where it was.

    __global__ void scale(float *x) { ... }      void scale(float *x) { gpu2cpu::launch(...); }
    __device__ float twice(float x) { ... }      float twice(float x) { __builtin_trap(); }
    scale<<<grid, block>>>(x);                   (gpu2cpu::Chevrons(site, grid, block), scale(x));
    cudaFree(x);                                 (gpu2cpu::At(site), cudaFree(x));

A launch stays a call, so C++ itself converts the arguments, fills in defaults and follows function pointers.
Macros have been expanded already. Nothing here parses C++: brackets and a few keywords are enough.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from ...diagnostics import Diagnostic, Span
from ...frontend.errors import fail, unsupported
from ...frontend.skimming.lambdas import Lambda, lambda_at
from ...frontend.syntax.names import angles_opened
from . import blas_text
from .functors import Functors
from .heads import head_of
from .host_messages import DEVICE_NAME, DEVICE_ONLY, OPENER
from .host_text import HostText, Word, c_string
from .instances import KernelHead
from .polling import is_polling
from .stubs import Stubs
from .toolchain import INCLUDE

MARKERS = ("__global__", "__device__", "__host__", "__shared__", "__constant__", "__managed__")
CONTROL = ("if", "for", "while", "switch", "constexpr")  # Each has brackets, and then a statement.
BEFORE_EXPRESSION = ("return", "else", "do", "throw", "case")
AFTER_VALUE = (">", ">>", ",", "&&", "||")  # The `}` before one of these ends a value, as in `is_small<T>{}`.
MALFORMED_LAUNCH = "a launch is written `kernel<<<blocks, threads>>>(arguments)`, with three of each bracket"
LACKS_BLOCK = "a launch needs a grid and a block, as in `<<<blocks, threads>>>`"

# Which argument is the value.
MEMSET_VALUES = {
    **dict.fromkeys(("cudaMemset", "cudaMemsetAsync", "cudaMemset3D", "cudaMemset3DAsync"), 1),
    **dict.fromkeys(("cudaMemset2D", "cudaMemset2DAsync"), 2),
}

# What to write now, for names that current CUDA has dropped.
REMOVED = {
    **{f"cudaThread{verb}": f"cudaDevice{verb}" for verb in ("Synchronize", "SetLimit", "GetLimit")},
    **{f"cudaThread{verb}CacheConfig": f"cudaDevice{verb}CacheConfig" for verb in ("Set", "Get")},
    "cudaThreadExit": "cudaDeviceReset",
    **{name: f"{name}_sync" for name in ("__shfl", "__shfl_up", "__shfl_down", "__shfl_xor")},
    **{name: f"{name}_sync" for name in ("__any", "__all", "__ballot")},
}
REMOVED_PROPERTIES = {
    "clockRate": "cudaDevAttrClockRate",
    "memoryClockRate": "cudaDevAttrMemoryClockRate",
    "deviceOverlap": "cudaDevAttrAsyncEngineCount",
    "computeMode": "cudaDevAttrComputeMode",
    "kernelExecTimeoutEnabled": "cudaDevAttrKernelExecTimeout",
    "singleToDoublePrecisionPerfRatio": "cudaDevAttrSingleToDoublePrecisionPerfRatio",
}


@cache
def _api_functions() -> frozenset[str]:
    """The names of the functions that our headers declare to return a status."""
    headers: tuple[str, ...] = ("cuda_runtime_api.h", "cuda_runtime.h", "curand.h")
    headers += ("cublas_api.h", "cublas.h", "cublasLt.h", "cublasXt.h", "cufft.h", "cufftXt.h")
    headers += ("gpu2cpu_graphs.h", "gpu2cpu_textures.h")
    text = "".join((INCLUDE / name).read_text() for name in headers)
    declared = re.findall(r"(?:cudaError_t|cublasStatus_t|cufftResult|curandStatus_t) (cu\w+)\(", text)
    declared += blas_text.function_names()
    generators = re.findall(r"(curandGenerate\w+)##End", text)  # A macro defines each in two precisions.
    return frozenset([*declared, *generators, *(f"{name}Double" for name in generators)])


def removed_names(text: HostText, span_of: Callable[[Word], Span | None]) -> Iterator[Diagnostic]:
    """A warning at the first use of each name that CUDA has dropped, unless the user has declared it."""
    members: dict[str, Word] = {}
    others: dict[str, Word] = {}
    for at, word in enumerate(text.words):
        (members if text[at - 1] in (".", "->") else others).setdefault(word.value, word)
    uses = [(others[name], instead) for name, instead in REMOVED.items() if name in others]
    for name, attribute in REMOVED_PROPERTIES.items():
        if name in members and name not in others and "cudaDeviceProp" in others:
            uses.append((members[name], f"cudaDeviceGetAttribute with {attribute}"))
    for word, instead in uses:
        message = f"current CUDA has removed `{word.value}`; use {instead}"
        yield Diagnostic(message, span_of(word), "removed", "warning")


def rewrite(text: HostText, stubs: Stubs, functors: Functors) -> str:
    """The file as plain C++, made in one pass over its tokens."""
    if stubs.instances and text.words:
        text.insert(text.words[0].start, stubs.instances.declaration() + functors.declarations())
    memsets = [at for at, word in enumerate(text.words) if word.value in MEMSET_VALUES]
    overloaded = {text[at] for at in memsets if _is_declared(text, at)}
    around: list[list[str] | None] = []  # For each open brace, the namespaces that it opens.
    lambdas: list[Lambda] = []  # The extended ones.
    at = 0
    while word := text[at]:
        if word == "{":
            around.append(namespaces_at(text, at))
        elif word == "}" and around:
            around.pop()
        elif word == "inline" and text[at + 1] == "namespace" and stubs.instances:
            stubs.instances.inline_namespaces.add((*_path(around), text[at + 2]))
        is_api_call = (word in _api_functions() and text[at + 1] == "(") or functors.is_algorithm(at)
        if _is_marker(text, at):
            at = _declaration(text, at, stubs, functors, around)
        elif word == "[" and (found := lambda_at(text, at)) and found.is_for_device:
            at = _extended_lambda(text, found, functors, lambdas)
        elif is_api_call or (stubs.is_kernel(word) and _is_call_statement(text, at)):
            _api_call(text, at, word in overloaded)
            at += 1
        elif word == "<<" and stubs.is_kernel(text[at - 1]) and _is_short_launch(text, at):
            fail("syntax", MALFORMED_LAUNCH, stubs.span_of(text.words[at - 1]))
        elif word in ("<<", "<") and text[at - 1] != "operator" and _opening_chevrons(text, at):
            at = _launch(text, at, stubs)
        else:
            at += 1
    if stubs.instances:
        stubs.instances.closures.rewrite(text, lambdas)
    return text.edited() + stubs.registration({word.value for word in text.words}, functors.names)


def _path(around: list[list[str] | None]) -> list[str]:
    """The names of the namespaces that are open, outermost first."""
    return [name for names in around for name in names or ()]


# ---- Declarations


def _is_marker(text: HostText, at: int) -> bool:
    """Whether it is one of CUDA's keywords. `__noinline__` is also the name of one of GCC's attributes."""
    return text[at] in MARKERS or (text[at] == "__noinline__" and text[at - 1] not in ("(", ","))


def namespaces_at(text: HostText, brace: int) -> list[str] | None:
    """The namespaces that a brace opens, but for inline ones. None if it is a class's or a function's."""
    first = brace
    while text[first] != "namespace" and (text.is_name(first - 1) or text[first - 1] == "::"):
        first -= 1
    if text[first] != "namespace":
        return [] if text[brace - 2] == "extern" else None
    return [text[at] for at in range(first + 1, brace) if text.is_name(at) and text[first - 1] != "inline"]


def _declaration(
    text: HostText, marker: int, stubs: Stubs, functors: Functors, around: list[list[str] | None]
) -> int:
    """Drops the markers, and the body if only the device runs it. Gives the position to go on from."""
    first = text.first_name(marker)
    parameters, end = head_of(text, marker)
    words = {text[at] for at in range(first, parameters or end)}
    markers = [at for at in range(marker, end) if _is_marker(text, at)]
    is_device_only = "__device__" in words and words.isdisjoint(("__host__", "constexpr"))
    is_device_only &= end not in functors.kept
    is_free_function = parameters and None not in around and text[parameters - 2] not in ("::", "~")
    has_no_definition = is_device_only and text[end] == "{" and _needs_its_body(text, first, parameters, end)
    if has_no_definition and text[parameters - 2] == "::":  # Its class has declared it already.
        text.replace(text.words[_statement_start(text, first)].start, text.words[text.partner[end]].end, "")
        return text.after(end)
    for at in markers:
        is_forbidden = at == marker and is_device_only and is_free_function and text[end] == "{"
        attribute = f'__attribute__((noinline, error("{DEVICE_ONLY}")))' if is_forbidden else ""
        text.replace(text.words[at].start, text.words[at].end, attribute.ljust(len(text[at])))
    if not parameters or text[end] != "{" or not (is_device_only or "__global__" in words):
        return markers[-1] + 1
    last = text.words[text.partner[end]].end
    if "__global__" in words:
        text.replace(text.words[end].start, last, _stub(text, first, parameters, stubs, around))
    elif has_no_definition:
        text.replace(text.words[text.find(parameters, ":", "{")].start, last, ";")
    elif text[end + 1] != "}":  # An empty constructor stays, as the host's shadow of a variable runs it.
        text.replace(text.words[end].start, last, f"{{ {functors.refusal(end)} __builtin_trap(); }}")
    return text.after(end)


def _needs_its_body(text: HostText, first: int, parameters: int, body: int) -> bool:
    """Whether a device function is no C++ once its body is a trap, so that the host must only declare it.

    `auto &` cannot be deduced from a trap, and a constructor's initialisers may call device functions.
    """
    if not parameters:
        return False
    initialisers = text.find(parameters, ":", "{")
    values = (at for item in text.top_level(initialisers, body) for at in range(item + 1, text.after(item)))
    if any(
        text.is_name(at) and (text[at + 1] in ("(", "<") or DEVICE_NAME.fullmatch(text[at])) for at in values
    ):
        return True
    return any(
        text[at] == "auto" and text[at + 1] in ("&", "&&", "*", "const") for at in range(first, parameters)
    )


def _statement_start(text: HostText, at: int) -> int:
    """The first token of the declaration that goes on here."""
    while text[at - 1] not in ("", ";", "{") and (text[at - 1] != "}" or text[at] in AFTER_VALUE):
        at = text.partner[at - 1] if text[at - 1] in (")", "}") else at - 1
    return at


def _extended_lambda(text: HostText, found: Lambda, functors: Functors, lambdas: list[Lambda]) -> int:
    """Notes the lambda, unless it is inside another. Gives the position to go on from."""
    refusal = "" if found.is_for_host else functors.refusal(found.body)
    if refusal or found.body in functors.kept:
        found = replace(found, words=found.words | {"__host__"})
    if not lambdas or found.start > lambdas[-1].end:
        lambdas.append(found)
        if not found.is_for_host:
            return found.end + 1
    for at in text.top_level(found.start, found.body):
        if _is_marker(text, at):
            text.replace(text.words[at].start, text.words[at].end, "")
    if not refusal:
        return found.body
    body = refusal if found.arrow else f"return {refusal}"
    text.replace(text.words[found.body].end, text.words[found.end].start, body)
    return found.end + 1


def _stub(text: HostText, at: int, parameters: int, stubs: Stubs, around: list[list[str] | None]) -> str:
    """The host's body for the kernel whose specifiers start at this position."""
    at = _statement_start(text, at)
    is_template = text[at] == "template"
    if is_template and text[at + 2] == ">" and text.is_name(parameters - 1):
        name = text.words[parameters - 1]
        feature = "specialisations of kernels that leave out their template's arguments"
        unsupported(feature, stubs.span_of(name), f"write `{name.value}<...>`")
    return stubs.body(text, KernelHead(at, parameters), _path(around))


# ---- Calls and launches


def _site(word: Word, label: str, is_ignored: bool) -> str:
    """C++ for the `Site` of a call or a launch: see gpu2cpu_stubs.h."""
    place = f"{c_string(word.file)}, {word.line}"
    return f"::gpu2cpu::Site{{{place}, {c_string(word.value)}, {c_string(label)}, {str(is_ignored).lower()}}}"


def _ends_condition(text: HostText, at: int) -> bool:
    return text[at] == ")" and text[text.partner[at] - 1] in CONTROL


def is_operand(text: HostText, at: int) -> bool:
    """Whether this token could end a type or an expression."""
    is_bracket = text[at] in (")", "]") and not _ends_condition(text, at)
    return is_bracket or (text.is_name(at) and text[at] not in BEFORE_EXPRESSION)


def _is_call_statement(text: HostText, name: int) -> bool:
    return text[name - 1] in (";", "{", "}") and text[name + 1] == "(" and text[text.after(name + 1)] == ";"


def _is_short_launch(text: HostText, opening: int) -> bool:
    """Whether it is `kernel<<grid, block>>(`. A stream of the kernel's name would have no `,` and no `>>`."""
    seen = {text[at] for at in text.top_level(opening + 1, text.find(opening + 1, ";"))}
    return seen >= {",", ">>", "("} and not _opening_chevrons(text, opening)


def _api_call(text: HostText, name: int, is_overloaded: bool) -> None:
    """Wraps a call, so that the runtime knows its line and whether the program looks at its result."""
    first = name
    while text[first - 1] == "::":
        first -= 2 if text[first - 2] in ("thrust", "cub") or text[first - 2].startswith("Device") else 1
    last = text.partner[name + 1]
    before = text[first - 1]
    if before in (".", "->") or _is_declared(text, first):
        return  # A member, or a declaration.
    starts_statement = before in (";", "{", "}", "else", "do") or _ends_condition(text, first - 1)
    is_ignored = starts_statement and text[last + 1] == ";"
    site = _site(text.words[name], _label(text, name + 1), is_ignored)
    text.insert(text.words[first].start, f" {OPENER}(::gpu2cpu::At({site}), ")
    text.insert(text.words[last].end, ")")
    if text[name] in MEMSET_VALUES and not is_overloaded:
        _show_memset_value(text, name)
    if text[name] == "cudaEventElapsedTime" and not is_ignored and is_polling(text, name):
        text.replace(text.words[name].start, text.words[name].end, "gpu2cpu_poll_elapsed")


def _show_memset_value(text: HostText, name: int) -> None:
    """Puts the value after a comma operator of ours, which sees a real number before C++ makes it an int."""
    closing, position = text.partner[name + 1], MEMSET_VALUES[text[name]]
    commas = [at for at in text.top_level(name + 2, closing) if text[at] == ","]
    if len(commas) <= position:
        return
    before, after = commas[position - 1 : position + 1]
    is_in_angles = any(
        sum(angles_opened(text[at]) for at in text.top_level(name + 2, comma)) > 0
        for comma in (before, after)
    )
    is_expression = text[before + 1] != "{" and text[after - 1] not in (".", "...")
    if is_expression and not is_in_angles:
        text.insert(text.words[before].end, " (::gpu2cpu::MemsetValue(), ")
        text.insert(text.words[after].start, ")")


def _is_declared(text: HostText, name: int) -> bool:
    return text.is_name(name - 1) and text[name - 1] not in BEFORE_EXPRESSION


def _label(text: HostText, opening: int) -> str:
    """The `d_x` of `cudaMalloc((void **)&d_x, n)`."""
    end = min(text.find(opening + 1, ",", ")"), text.partner[opening])
    found = re.search(r"&\(?([\w.>\[\]-]+)\)*$", text.spelling(opening + 1, end - 1).replace(" ", ""))
    return found[1] if found else ""


def _opening_chevrons(text: HostText, at: int) -> int:
    """The position after `<<<`, which may have blanks in it, or 0."""
    spelt = ""
    while text[at] in ("<", "<<") and len(spelt) < 3:
        spelt, at = spelt + text[at], at + 1
    return at if spelt == "<<<" else 0


def _launch(text: HostText, opening: int, stubs: Stubs) -> int:
    """Rewrites `kernel<<<...>>>(...)`, and returns the position of its arguments."""
    closers: list[int] = []  # The offset of each `>` in the latest run of them.
    at = inside = _opening_chevrons(text, opening)
    while text[at] not in ("", ";") and not (text[at] == "(" and len(closers) >= 3):
        word = text.words[at]
        closers = [*closers, *range(word.start, word.end)] if word.value in (">", ">>") else []
        at = text.after(at)
    callee = _start_of_callee(text, opening - 1)
    named = next((word for word in reversed(text.words[callee:opening]) if word.is_name), text.words[opening])
    if text[at] != "(":
        fail("syntax", MALFORMED_LAUNCH, stubs.span_of(named))
    if text.find(inside, ",", ";") > at:
        fail("syntax", LACKS_BLOCK, stubs.span_of(named))
    end = closers[-3]  # It may be inside a token, as in `size<T>>>>`.
    configuration = [word.value[: end - word.start] for word in text.words[inside:at] if word.start < end]
    chevrons = f"::gpu2cpu::Chevrons({_site(named, '', True)}, {' '.join(configuration)})"
    text.insert(text.words[callee].start, f" {OPENER}({chevrons}, ")
    text.replace(text.words[opening].start, closers[-1] + 1, "")
    text.insert(text.words[text.partner[at]].end, ")")
    return at


def _start_of_callee(text: HostText, at: int) -> int:
    """Reads `ns::kernel<T>`, `table[i].run` or `(*pointer)` backwards."""
    while at > 0:
        if text[at] in (">", ">>"):
            angles = len(text[at])
            while angles > 0 and at > 0:
                at = text.partner[at - 1] if text[at - 1] in (")", "]") else at - 1
                angles -= angles_opened(text[at])
            at -= 1
        elif text[at] in (")", "]"):
            at = text.partner[at]
            if not is_operand(text, at - 1) and text[at - 1] != ">":
                return at
            at -= 1
        elif text[at - 1] in (".", "->", "::"):
            if not is_operand(text, at - 2) and text[at - 2] != ">":
                return at - 1
            at -= 2
        else:
            return at
    return 0
