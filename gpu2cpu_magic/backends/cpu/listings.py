"""A kernel's LLVM IR and assembly, tidied for reading, with the source that each line came from."""

import re
from collections.abc import Iterator, Sequence

from ...diagnostics import Span
from ...ir.nodes import Program
from ...ir.printer import Line
from . import machine
from .generate import generate
from .llvm.debug_info import MarkedModule

LLVM_CLUTTER = re.compile(r"$|[;!]|source_filename|target |attributes ")
LLVM_ASIDES = re.compile(r",? !(dbg|prof|llvm\.loop) !\d+|\s+; preds.*| #\d+")
DEBUG_SECTION = re.compile(r"\.section\s+(?:\.debug|__DWARF)")
DATA = re.compile(r"\.(byte|short|hword|long|word|quad|xword|zero)\b")


def listings(program: Program) -> tuple[list[Line], list[Line]]:
    """The optimised LLVM IR and the assembly of a program that has been through the passes."""
    module = MarkedModule()
    generate(program, module)
    llvm, assembly = machine.llvm_and_assembly(module)
    return list(_llvm_lines(llvm, module.spans)), _assembly_lines(assembly, module.spans)


def _llvm_lines(text: str, spans: Sequence[Span | None]) -> Iterator[Line]:
    line_numbers = dict(re.findall(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+)", text, re.MULTILINE))
    for line in text.split("\n"):
        if not LLVM_CLUTTER.match(line):
            location = re.search(r"!dbg !(\d+)", line)
            span = spans[int(line_numbers.get(location[1], 0))] if location else None
            yield Line(LLVM_ASIDES.sub("", line), span)


def _assembly_lines(text: str, spans: Sequence[Span | None]) -> list[Line]:
    """The instructions, followed by the constants, which LLVM itself puts before each function."""
    instructions, data = list[Line](), list[Line]()
    section = instructions
    for line in reversed(list(_in_llvms_order(text, spans))):
        if not line.text.endswith(":"):  # A label goes with what follows it.
            section = data if DATA.match(line.text.strip()) else instructions
        section.append(line)
    return instructions[::-1] + data[::-1]


def _in_llvms_order(text: str, spans: Sequence[Span | None]) -> Iterator[Line]:
    """Labels, data and instructions, without the assembler's other directives."""
    span = None
    for line in DEBUG_SECTION.split(text)[0].split("\n"):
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
