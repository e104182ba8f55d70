"""Cuts the text of an `asm` into statements, and writes each as CUDA."""

import re
from collections import ChainMap
from collections.abc import Callable

from ...diagnostics import Span
from ..errors import fail
from . import floats, integers, matrices, memory, moves, warps
from .instruction import Instruction, Register
from .types import PRED

MEANINGS = {
    opcode: meaning
    for table in (integers, floats, moves, memory, warps, matrices)
    for opcode, meaning in table.MEANINGS.items()
}
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
STATEMENT = re.compile(r"\s*([{};]|[\w$%=]+:(?!:)|[^;]+;?)")
GUARD = re.compile(r"@\s*(!?\s*[%\w$]+)\s+(.*)", re.DOTALL)
MOST_REGISTERS = 1024  # In one `%r<n>`.


def variable_for(register: str) -> str:
    """The name in C of a register that `.reg` declares."""
    return "__register_" + register.replace("%", "percent_").replace("$", "dollar_")


class Translator:
    """`outer` finds the operands, such as `%0`, and the registers that an earlier `asm` declared.

    Those that this one declares outside any braces are `lasting`, and are left for its caller to declare.
    """

    def __init__(self, outer: Callable[[str], Register | None], span: Span) -> None:
        self.lasting: dict[str, Register] = {}
        self._declared = ChainMap(self.lasting)
        self._outer, self._span = outer, span

    def translate(self, text: str) -> str:
        cuda = "\n".join(map(self._statement, STATEMENT.findall(COMMENT.sub("", text).strip())))
        if len(self._declared.maps) > 1:
            self._refuse_open_braces()
        return cuda

    def _refuse_open_braces(self) -> None:
        fail("unsupported", "braces that span several `asm` statements are not supported", self._span)

    def _statement(self, text: str) -> str:
        if text == "{":
            self._declared = self._declared.new_child()
        elif text == "}":
            if len(self._declared.maps) == 1:
                self._refuse_open_braces()
            self._declared = self._declared.parents
        elif text.endswith(":"):
            fail("unsupported", "labels and branches in inline PTX are not supported", self._span)
        elif not text.endswith(";"):
            fail("syntax", f"the PTX instruction `{text.split()[0]}` needs a `;` at its end", self._span)
        elif text.startswith(".reg"):
            return self._declaration(text[:-1])
        elif text != ";" and not text.startswith(".pragma"):
            return self._instruction(text[:-1])
        return text if text in "{}" else ""

    def _read(self, text: str) -> Instruction:
        return Instruction(text, lambda name: self._declared.get(name) or self._outer(name), self._span)

    def _declaration(self, text: str) -> str:
        """`.reg .b32 low, high` or `.reg .b32 t<3>`, which declares t0, t1 and t2."""
        declaration = self._read(re.sub(r"\s+\.", ".", text[1:]))
        type = declaration.take_type()
        if declaration.modifiers:
            declaration.refuse(f"`.{declaration.name}`")
        names: list[str] = []
        for written in declaration.operands:
            parts = re.fullmatch(r"([%\w$]+)\s*(?:<(\d+)>)?", written)
            if not parts or int(parts[2] or 0) > MOST_REGISTERS:
                declaration.refuse(f"the register `{written}`")
            names += [f"{parts[1]}{number}" for number in range(int(parts[2]))] if parts[2] else [parts[1]]
        self._declared.update({name: Register(variable_for(name), type) for name in names})
        is_lasting = len(self._declared.maps) == 1
        return "" if is_lasting else " ".join(f"{type.in_c} {variable_for(name)};" for name in names)

    def _instruction(self, text: str) -> str:
        guard = GUARD.fullmatch(text)
        instruction = self._read(guard[2] if guard else text)
        (MEANINGS.get(instruction.opcode) or instruction.refuse())(instruction)
        if instruction.modifiers:
            instruction.refuse()
        test = f"if ({instruction.read(guard[1], PRED)}) " if guard else ""
        return f"{test}{{ {' '.join(instruction.lines)} }}"
