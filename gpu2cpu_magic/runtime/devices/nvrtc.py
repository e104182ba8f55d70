"""Compiles the user's own device code with NVRTC, through `cuda.bindings`. That needs no GPU.

NVRTC gets the user's text with the host code blanked out, and not our IR. It then accepts what our front end
cannot, and its messages and its PTX have the user's lines.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from time import perf_counter
from typing import Any

from ...diagnostics import CompileError, Diagnostic, Source, Span
from ...interrupts import interrupts_deferred
from ...ir.written import DeviceText
from .device import Unavailable
from .prelude import prelude
from .signatures import expression_for

INSTALL = (
    "install it with: pip install cuda-bindings nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 "
    "nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12 nvidia-curand-cu12"
)
MESSAGE = re.compile(r"^(.+)\((\d+)\): (?:catastrophic )?error(?: #\S+)?: (.*)", re.MULTILINE)
MOST_MESSAGES = 5


@cache
def version() -> tuple[int, int]:
    try:
        with interrupts_deferred():
            from cuda.bindings import nvrtc

        return tuple(nvrtc.nvrtcVersion()[1:])
    except (ImportError, RuntimeError, OSError) as error:
        raise Unavailable.because(f"NVIDIA's compiler, NVRTC, cannot be loaded ({error})", INSTALL) from None


def can_compile_for(architecture: int) -> bool:
    """Whether this NVRTC knows the architecture.

    CUDA 13 has dropped the GPUs before Turing, and PyTorch may have loaded an NVRTC older than the GPU.
    """
    return architecture in _call("nvrtcGetSupportedArchs")


@cache
def _header_folders() -> list[str]:
    """The folders of NVIDIA's headers, which only `half`, cooperative groups and the like need."""
    from cuda.pathfinder import find_nvidia_header_directory

    folders = map(find_nvidia_header_directory, ("cudart", "cccl", "nvcc", "curand"))
    return list(dict.fromkeys(filter(None, folders)))


@dataclass(frozen=True, slots=True)
class NvrtcOutput:
    """What NVRTC has made of some text.

    `symbols` has the mangled name of each name that was asked for, and of each managed variable.
    """

    cubin: bytes
    ptx: str
    symbols: dict[str, bytes]
    log: str
    seconds: float


@lru_cache(maxsize=64)
def compile_text(
    code: DeviceText, names: tuple[str, ...], architecture: int, has_lines: bool = False
) -> NvrtcOutput:
    """Compiles device code to a cubin, and learns the mangled form of each of the `names`.

    A cubin is machine code for one architecture, so the driver need not understand this NVRTC's PTX.
    """
    options = _options(code, architecture, has_lines)
    started = perf_counter()
    text = f"{prelude(code)}\n{code.text}"
    program = _call("nvrtcCreateProgram", text.encode(errors="replace"), b"device_code.cu", 0, [], [])
    try:
        for name in names:
            _call("nvrtcAddNameExpression", program, _expression(name))
        try:
            _call("nvrtcCompileProgram", program, len(options), options)
        except CompileError as failure:
            log = _text(program, "ProgramLog") or failure.diagnostics[0].message
            raise CompileError(*errors_in(log, code.sources, "nvrtc")) from None
        ptx, log = _text(program, "PTX"), _text(program, "ProgramLog")
        symbols = {name: _call("nvrtcGetLoweredName", program, _expression(name)) for name in names}
        symbols |= _managed_symbols(code, ptx)
        return NvrtcOutput(_product(program, "CUBIN"), ptx, symbols, log, perf_counter() - started)
    finally:
        _call("nvrtcDestroyProgram", program)


def _expression(name: str) -> bytes:
    """C++ for a kernel, or for a variable's address."""
    return (f"&::{name[1:]}" if name.startswith("&") else expression_for(name)).encode()


def _options(code: DeviceText, architecture: int, has_lines: bool) -> list[bytes]:
    has_cache = version() >= (12, 9)
    options = [
        f"--gpu-architecture=sm_{architecture}",
        "--std=c++17",
        f"--fmad={str(code.fuses).lower()}",
        "--device-as-default-execution-space",
        "--ptxas-options=-v",
        *(f"--include-path={folder}" for folder in _header_folders()),
    ]
    if has_lines:
        options.append("--generate-line-info")
    if has_cache:  # We read the PTX and the log, and with code from the driver's cache ptxas reports nothing.
        options.append("--no-cache")
    return [option.encode() for option in options]


def _call(function: str, *arguments: Any) -> Any:
    """Calls one of NVRTC's functions, checks its status, and returns its result if it has one."""
    from cuda.bindings import nvrtc

    status, *results = getattr(nvrtc, function)(*arguments)
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise CompileError(Diagnostic(f"{function} failed with {status.name}", None, "nvrtc"))
    return results[0] if results else None


def _product(program: Any, kind: str) -> bytes:
    content = bytearray(_call(f"nvrtcGet{kind}Size", program))
    _call(f"nvrtcGet{kind}", program, content)
    return bytes(content)


def _text(program: Any, kind: str) -> str:
    return _product(program, kind).removesuffix(b"\0").decode(errors="replace")


def _managed_symbols(code: DeviceText, ptx: str) -> dict[str, bytes]:
    """The symbol of each `__managed__` variable. Its name is mangled only in an unnamed namespace."""
    return {
        f"&{name}": symbol.encode()
        for symbol in re.findall(r"\.attribute\(\.managed\) .*?\.[a-z]\d+ (\w+)", ptx)
        for name in code.managed
        if symbol == name or symbol.endswith(f"{len(name)}{name}E")
    }


def errors_in(log: str, sources: Sequence[Source], kind: str) -> list[Diagnostic]:
    """The errors in a log of NVRTC's or of nvcc's, which write them in the same way."""
    by_name = {source.name: source for source in sources}
    found = []
    for file, line, message in MESSAGE.findall(log)[:MOST_MESSAGES]:
        source = by_name.get(file.strip())
        found.append(Diagnostic(message, Span.of_line(source, int(line)) if source else None, kind))
    return found or [Diagnostic(log.strip()[:2000], None, kind)]
