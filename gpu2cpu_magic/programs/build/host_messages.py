"""Puts what the C++ compiler and the linker say into our format."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from ...diagnostics import Diagnostic, Source, Span
from ...frontend.errors import PORTING_TEXTURES
from ..places import span_on_line
from . import refusals
from .headers import lacking, look_up

MOST_MESSAGES, MOST_NOTES = 5, 2
MESSAGE = re.compile(r"(.+?):(\d+):(?:(\d+):)? +(?:fatal )?(error|warning|note|required from here):? ?(.*)")
INLINED = re.compile(r" +inlined from .* at (.+?):(\d+):")
MISSING_HEADER = re.compile(r"(.+): No such file or directory|'(.+)' file not found")
UNKNOWN_NAME = re.compile(
    r"'(\w+)' (?:was not declared|has not been declared|does not name a type|undeclared)"
    r"|(?:use of undeclared identifier|unknown type name|there are no arguments to) '(\w+)'"
)
LACKING_NAMESPACE = re.compile(r"'(cub|cuda)(?:::\w+)*'")
DEVICE_ONLY = "it is a __device__ function, which host code cannot call"
# It does nothing, but with it in front, the brackets that we put round a call are never taken for arguments.
OPENER = "__extension__"
DEVICE_NAME = re.compile(
    r"(thread|block)Idx|(block|grid)Dim|warpSize|atomic(Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)"
    r"|__(sync(threads|warp)|threadfence|shfl|ballot)\w*"
)
TEXTURE_REFERENCE = re.compile(r"(texture|surface)(Reference)?|cuda(Bind|Unbind)(Texture|Surface)\w*")
NEEDS_OPENMP = "as with nvcc, OpenMP needs the flag `-Xcompiler -fopenmp`"
HEADER_ADVICE = {
    r"helper_\w+\.h": "it comes with NVIDIA's samples, not with CUDA; name their `Common` folder with -I",
    r"(?i)(conio|windows|tchar|io|direct)\.h": "only Windows has it",
}
MISSING_API = {
    r"(?i)curand\w*(quasi|sobol|direction_?vector|scramble)\w*": "a quasi-random generator",
    r"cuda.*(Texture|Surface|Array|Channel|Resource(Desc|Type|View)).*": "a further part of the texture API",
    r"cudaUserObject.*|cudaGraph(?!ics).*|cuda\w+NodeParams": "a further part of the graph API",
    r"cudaMem(cpy3D|Prefetch|Discard).*Batch.*": "a batch of 3D copies or of prefetches",
    r"cublas[A-Z]\w+|CUBLAS(LT|XT)?_\w+": "a further part of cuBLAS",
    r"cufft\w*Callback\w*|CUFFT_CB_\w+": "a callback of cuFFT's",
    r"cudaLibXtDesc|cufftXt(SetGPUs|Malloc|Free|Memcpy|ExecDescriptor)\w*": "a transform on several GPUs",
    r"CUFFT_(XT_FORMAT|COPY)_\w+": "a transform on several GPUs",
    r"cufft[A-Z]\w+|CUFFT_\w+": "a further part of cuFFT",
    r"Device(Copy|Memcpy|Merge|Spmv|TopK)": "a further part of CUB",
    r"cudaIpc.*|cudaMemPool(Ptr)?(Ex|Im)port.*": "sharing memory between processes",
    r"cudaLaunch(Cooperative|Attribute).*": "a cluster launch or several devices",
}

UsersSource = Callable[[str], Source | None]


def compiler_messages(said: str, source_of: UsersSource) -> list[Diagnostic]:
    """The errors and warnings in a compiler's output, errors first. A refusal stands alone.

    One inside a library's template is moved to `asker`, the user's line that asked for that template.
    """
    found: list[Diagnostic] = []
    asker = None
    for line in said.splitlines():
        if inlined := INLINED.match(line):
            asker = asker or span_on_line(source_of(inlined[1]), int(inlined[2]))
        if not (match := MESSAGE.fullmatch(line)):
            continue
        file, number, column, severity, text = match.groups()
        text = re.sub(rf" \[-[Wf].*\]$| before '{OPENER}'", "", text)
        names = re.findall(r"'(?:[^']*?(\w+)\([^']*|([^']+))'", text)
        word = "".join(names[-1 if text.startswith("expected") else 0]) if names else ""
        span = span_on_line(source_of(file), int(number), word, int(column or 0))
        if severity == "error":
            found.append(_explained(Diagnostic(text, span or asker, "host")))
        elif severity == "warning":
            found.append(Diagnostic(text, span or asker, "host", "warning"))
        elif severity == "required from here" or not found:
            asker = span or asker
            continue
        elif not found[-1].span and span:
            found[-1] = replace(found[-1], span=span)
        elif span and len(found[-1].notes) < MOST_NOTES and "gpu2cpu" not in text:
            found[-1] = replace(found[-1], notes=(*found[-1].notes, f"line {span.line}: {text}"))
        if OPENER in line:  # A `;` is missing, and the compiler goes on from the middle of our own text.
            break
        asker = None
    wanted = [message for message in dict.fromkeys(found) if message.span or message.severity == "error"]
    return _refusal_among(wanted) or sorted(wanted, key=lambda message: message.severity)[:MOST_MESSAGES]


def would_nvcc_accept(said: str) -> bool:
    """Whether g++'s only errors are for members such as `using Pair = Pair<int>;`, which nvcc spells out."""
    messages = map(MESSAGE.fullmatch, said.splitlines())
    errors = [found[5] for found in messages if found and found[4] == "error"]
    return bool(errors) and all("changes meaning of" in error for error in errors)


def _refusal_among(messages: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The first, if there is any. Most of the other messages would follow from it."""
    return [message for message in messages if message.kind == "unsupported"][:1]


def _refusal(name: str, span: Span | None) -> Diagnostic | None:
    """The error for an unknown name, if it is of some part of CUDA that we lack."""
    feature = refusals.library_of(name) or look_up(name, MISSING_API)
    return Diagnostic(refusals.needs(name, feature), span, "unsupported") if feature else None


def _explained(error: Diagnostic) -> Diagnostic:
    """Rewords an error whose real cause is something that CUDA has, and that we or host code lack."""
    if missing := MISSING_HEADER.fullmatch(error.message):
        header = missing[1] or missing[2]
        if refusal := lacking(header):
            return replace(refusal, span=error.span)
        notes = tuple(advice for pattern, advice in HEADER_ADVICE.items() if re.fullmatch(pattern, header))
        return replace(error, message=f"cannot find the header `{header}`", kind="preprocessor", notes=notes)
    if DEVICE_ONLY in error.message and (name := re.search(r"'(\w+)", error.message)):
        return replace(error, message=f"cannot call `{name[1]}` here: {DEVICE_ONLY}", kind="type")
    if found := LACKING_NAMESPACE.search(error.message):
        library = {"cub": "a further part of CUB", "cuda": "libcu++"}[found[1]]
        return replace(error, message=f"this needs {library}, which is not supported", kind="unsupported")
    unknown = UNKNOWN_NAME.match(error.message)
    word = (unknown[1] or unknown[2]) if unknown else ""
    if TEXTURE_REFERENCE.fullmatch(word):
        message = f"`{word}` is for texture and surface references, which CUDA 12 removed"
        return Diagnostic(message, error.span, "unsupported", notes=(PORTING_TEXTURES,))
    if refusal := _refusal(word, error.span):
        return refusal
    return _only_on_device(word, error.span) if DEVICE_NAME.fullmatch(word) else error


def _only_on_device(name: str, span: Span | None) -> Diagnostic:
    note = "does this function need `__global__` or `__device__`?"
    return Diagnostic(f"`{name}` exists only in device code", span, "type", notes=(note,))


def linker_messages(said: str, source_of: UsersSource) -> list[Diagnostic]:
    """The errors in a linker's output: one for each symbol or library."""
    found: dict[str, Diagnostic] = {}
    for line in said.splitlines():
        if match := re.search(r"(undefined reference to|multiple definition of) [`'](.+?)'", line):
            problem = "is declared, but never defined" if "undefined" in match[1] else "is defined twice"
            place = re.match(r"(?:\S*ld\S*: )?(.+?):(\d+):", line)
            word = match[2].partition("(")[0].rpartition("::")[2]
            span = span_on_line(source_of(place[1]), int(place[2]), word) if place else None
            notes = (NEEDS_OPENMP,) if word.startswith("omp_") else ()
            error = Diagnostic(f"`{match[2]}` {problem}", span, "link", notes=notes)
            if "undefined" in match[1] and word == match[2]:  # CUDA's functions all have C's linkage.
                error = _refusal(word, span) or error
            found.setdefault(match[2], _only_on_device(word, span) if DEVICE_NAME.fullmatch(word) else error)
        elif re.search(r"required symbol .main' not defined|\"_main\", referenced", line):
            found["main"] = Diagnostic("the program has no `main` function", None, "link")
        elif match := re.search(r"(?:cannot find|library not found for) -l([^\s:]+)", line):
            found[match[1]] = Diagnostic(f"cannot find the library `{match[1]}`", None, "link")
    return _refusal_among(found.values()) or list(found.values())[:MOST_MESSAGES]
