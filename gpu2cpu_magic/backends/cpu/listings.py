"""A kernel's LLVM IR and assembly as people would read them: each line with the source that it came from."""

import re
from collections.abc import Iterator, Sequence

from ...diagnostics import Span
from ...ir.nodes import Program
from ...ir.printer import Line
from . import machine
from .emit.positions import MarkedModule
from .generate import generate

LLVM_CLUTTER = re.compile(r"$|[;!]|source_filename|target |attributes ")
LLVM_ASIDES = re.compile(r",? !(dbg|prof|llvm\.loop) !\d+|\s+; preds.*| #\d+")
DATA = re.compile(r"\.(byte|short|hword|long|word|quad|xword|zero)\b")


def listings(program: Program) -> tuple[list[Line], list[Line]]:
    """Of a program that has been through the passes."""
    module = MarkedModule()
    generate(program, module)
    llvm, assembly = machine.llvm_and_assembly(module)
    return list(_llvm_lines(llvm, module.spans)), list(_assembly_lines(assembly, module.spans))


def _llvm_lines(text: str, spans: Sequence[Span | None]) -> Iterator[Line]:
    places = dict(re.findall(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+)", text, re.MULTILINE))
    for line in text.split("\n"):
        if not LLVM_CLUTTER.match(line):
            place = re.search(r"!dbg !(\d+)", line)
            yield Line(LLVM_ASIDES.sub("", line), spans[int(places.get(place[1], 0))] if place else None)


def _assembly_lines(text: str, spans: Sequence[Span | None]) -> Iterator[Line]:
    """Instructions, and then the constants that LLVM puts before each function."""
    lines = list(_in_llvms_order(text, spans))
    is_data = [bool(DATA.match(each.text.strip())) for each in lines]
    for place in reversed(range(len(lines) - 1)):
        is_data[place] |= is_data[place + 1] and lines[place].text.endswith(":")
    return (line for _, line in sorted(zip(is_data, lines, strict=True), key=lambda each: each[0]))


def _in_llvms_order(text: str, spans: Sequence[Span | None]) -> Iterator[Line]:
    span, text = None, re.split(r"\.section\s+(?:\.debug|__DWARF)", text)[0]
    for line in text.split("\n"):
        words = line.split()
        if words[:1] == [".loc"]:
            span = spans[int(words[2])]
        elif line.endswith(":"):
            if not re.match(r"\.?L(tmp|func)", line):
                yield Line(line)
        elif DATA.match(line.strip()):
            yield Line(f"  {' '.join(words)}")
        elif words and words[0][0] not in ".#;/":
            yield Line(f"  {words[0]:14} {' '.join(words[1:])}".rstrip(), span)
