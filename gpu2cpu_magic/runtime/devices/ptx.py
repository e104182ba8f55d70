"""A kernel's PTX, and what it would use of a GPU. That needs NVRTC, but no GPU."""

import re
from dataclasses import dataclass

from ...diagnostics import Span
from ...ir.printer import Line
from ...ir.written import DeviceText
from . import nvrtc
from .gpu import Gpu
from .targets import present

WITH_NO_GPU = 75  # Colab's T4, and the oldest that CUDA 13 has.
RESOURCES = {
    "registers per thread": r"Used (\d+) registers",
    "bytes of shared memory": r"(\d+) bytes smem",
    "bytes of stack per thread": r"(\d+) bytes stack frame",
    "bytes spilled": r"(\d+) bytes spill stores",
}
ENTRY = re.compile(r"^(?:\.\w+ )*\.entry (\w+)\(.*?^}\n", re.MULTILINE | re.DOTALL)
FOR_DEBUGGERS = re.compile(r"^\s*\.section\s+\.debug.*?^\s*}\n", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class Ptx:
    """A kernel's PTX, with a figure for each of `RESOURCES`."""

    architecture: int
    lines: tuple[Line, ...]
    resources: dict[str, int]


def ptx_of(code: DeviceText, kernel: str) -> Ptx:
    """Compiles a kernel for the first GPU that is present, or else for a T4."""
    gpu = next(iter(present("gpu").values()), None)
    architecture = gpu.architecture if isinstance(gpu, Gpu) else WITH_NO_GPU
    output = nvrtc.compile_text(code, (kernel,), architecture, has_lines=True)
    symbol = output.symbols[kernel].decode()
    text = ENTRY.sub(lambda entry: entry[0] if entry[1] == symbol else "", output.ptx)
    said = output.log.partition(f"entry function '{symbol}'")[2].partition("entry function")[0]
    matches = {resource: re.search(pattern, said) for resource, pattern in RESOURCES.items()}
    used = {resource: int(match[1]) if match else 0 for resource, match in matches.items()}
    return Ptx(architecture, tuple(_lines(FOR_DEBUGGERS.sub("", text), code)), used)


def _lines(text: str, code: DeviceText) -> list[Line]:
    """The PTX's instructions, each with its line of the source.

    Each `.loc` gives its place to the instructions after it. In a header, the place stays as it was.
    """
    files = {  # NVRTC puts the working folder in front of a name.
        number: source
        for number, path in re.findall(r'\.file\s+(\d+) "(.*?)"', text)
        for source in code.sources
        if path == source.name or path.endswith("/" + source.name.removeprefix("./"))
    }
    lines: list[Line] = []
    span = None
    for line in map(str.rstrip, text.replace(" \t", " ").replace("\t", "  ").split("\n")):
        if place := re.match(r"\s*\.loc\s+(\d+) (\d+)", line):
            source = files.get(place[1])
            span = Span.of_line(source, int(place[2])) if source else span
        elif line and not re.match(r"\s*(//|\.file|\$L__(func|tmp|info))", line):
            span = None if line == "}" else span
            lines.append(Line(line, span))
    return lines
