"""One instruction of PTX, with the means to read its operands and to write the CUDA that does its work."""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from ...diagnostics import Span
from ..errors import fail
from .types import FROM_BITS, POINTER, PRED, TYPES, U32, U64, Type, reinterpreted

OPERAND = re.compile(r"(?:\{[^}]*\}|\[[^\]]*\]|[^,])+")
INTEGER = r"(?:0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)U?\b"
INTEGER_EXPRESSION = re.compile(rf"(?:{INTEGER}|[-+*/~()&|^<>\s])+")
DECIMAL = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?")
BIT_PATTERN = re.compile(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}")
COORDINATES = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}


class Register(NamedTuple):
    """The expression in C that stands for a register."""

    text: str
    type: Type


SPECIAL_REGISTERS = {
    **{
        f"%{ours}.{axis}": Register(f"{theirs}.{axis}", U32)
        for ours, theirs in COORDINATES.items()
        for axis in "xyz"
    },
    "%laneid": Register("__lane()", U32),
    "%warpid": Register("__ptx_warp()", U32),
    "%nwarpid": Register("64u", U32),
    "%smid": Register("0u", U32),  # No program may count on which multiprocessor runs a block.
    "%nsmid": Register("1u", U32),
    "%lanemask_eq": Register("(1u << __lane())", U32),
    "%lanemask_lt": Register("(~(~0u << __lane()))", U32),
    "%lanemask_le": Register("(~(~1u << __lane()))", U32),
    "%lanemask_ge": Register("(~0u << __lane())", U32),
    "%lanemask_gt": Register("(~1u << __lane())", U32),
    **dict.fromkeys(("%clock", "%globaltimer_lo"), Register("((unsigned)clock64())", U32)),
    **dict.fromkeys(("%clock64", "%globaltimer"), Register("((unsigned long long)clock64())", U64)),
}


class Instruction:
    """`add.sat.s32 d, a, b` has the `opcode` add, two `modifiers` and three `operands`.

    Its meaning *takes* each modifier that it understands, and one that is left over is refused.
    """

    def __init__(self, text: str, registers: Callable[[str], Register | None], span: Span) -> None:
        self.name, rest = re.findall(r"([\w.:]*)(.*)", text.replace("WARP_SZ", "32"), re.DOTALL)[0]
        self.opcode, *self.modifiers = self.name.split(".")
        self.operands = [operand.strip() for operand in OPERAND.findall(rest.strip())]
        self.lines: list[str] = []
        self._registers, self._span = registers, span

    def refuse(self, what: str = "") -> NoReturn:
        message = f"{what or f'the PTX instruction `{self.name}`'} is not supported"
        fail("unsupported", message, self._span, "docs/libraries.md lists the inline PTX that is")

    def reject(self, reason: str) -> NoReturn:
        fail("type", f"`{self.name}` {reason}", self._span)

    # ---- Modifiers

    def take(self, pattern: str) -> str:
        """Removes the first modifier that matches, and gives it. Empty if there is none."""
        found = next((word for word in self.modifiers if re.fullmatch(pattern, word)), "")
        if found:
            self.modifiers.remove(found)
        return found

    def need(self, pattern: str) -> str:
        return self.take(pattern) or self.refuse()

    def take_type(self) -> Type:
        return TYPES[self.need("|".join(TYPES))]

    def take_mnemonic(self) -> str:
        """The opcode with all the modifiers that are left, such as `mul.hi`."""
        words, self.modifiers = self.modifiers, []
        return ".".join([self.opcode, *words])

    # ---- Operands

    def expect(self, count: int, optional: int = 0) -> list[str]:
        """The operands. Those of the `optional` ones that are absent are empty."""
        absent = count + optional - len(self.operands)
        if not 0 <= absent <= optional:
            self.reject(f"takes {count} operands, not {len(self.operands)}")
        return self.operands + [""] * absent

    def vector(self, operand: str, count: int = 0) -> list[str]:
        """The members of `{a, b}`, which must be so many if there is a `count`."""
        members = [member.strip() for member in operand.strip("{}").split(",")]
        if count and len(members) != count:
            self.reject(f"needs {count} registers where it has {len(members)}")
        return members

    def type_of(self, operand: str) -> Type | None:
        """The type of the operand, if that is a register."""
        found = self._registers(operand.removeprefix("!"))
        return found.type if found else None

    def _register(self, name: str, type: Type) -> Register:
        found = self._registers(name) or SPECIAL_REGISTERS.get(name)
        if not found:
            if re.fullmatch(r"%\d+", name):
                self.reject(f"names {name}, but the `asm` has no such operand")
            self.refuse(f"the operand `{name}` of `{self.name}`")
        if found.type.bits < type.bits or (found.type is PRED) != (type is PRED):
            self.reject(f"needs a .{type.name} register for `{name}`, which is a .{found.type.name}")
        return found

    def read(self, operand: str, type: Type) -> str:
        """An expression in C for the operand's value."""
        if operand.startswith("!"):
            return f"!{self.read(operand[1:].strip(), PRED)}"
        if BIT_PATTERN.fullmatch(operand):
            written = TYPES["f32" if operand[1] in "fF" else "f64"]
            number = f"{FROM_BITS[written]}(0x{operand[2:]}ull)"
            return f"(({type.in_c}){number})" if type.is_float else reinterpreted(number, written, type)
        if INTEGER_EXPRESSION.fullmatch(operand):
            wide = re.sub(
                INTEGER, lambda literal: f"{literal[0]}LL", operand
            )  # PTX's constants have 64 bits.
            return f"(({type.in_c})({wide}))"
        if DECIMAL.fullmatch(operand):
            if type.is_float:
                return f"(({type.in_c}){operand})"
            return self.read("0f" + struct.pack(">f", float(operand)).hex(), type)
        register = self._register(operand, type)
        return reinterpreted(register.text, register.type, type)

    def write(self, operand: str, type: Type, value: str) -> None:
        if operand == "_":
            self.emit(f"(void)({value})")
        else:
            register = self._register(operand, type)
            self.emit(f"{register.text} = {reinterpreted(f'(({type.in_c})({value}))', type, register.type)}")

    def address(self, operand: str, is_shared: bool) -> str:
        """A `char *` for `[a]` or `[a + 16]`."""
        base, offset = self._address_parts(operand)
        if is_shared and self.type_of(base) is not POINTER:
            return f"((char *)__cvta_shared_to_generic({self.shared_address(operand, is_shared)}))"
        return f"({self.read(base, POINTER)} + {offset})"

    def shared_address(self, operand: str, is_shared: bool) -> str:
        """The same place as a number of 32 bits, which a shared address is."""
        base, offset = self._address_parts(operand)
        if is_shared and self.type_of(base) is not POINTER:
            return f"{self.read(base, U32)} + {offset}"
        return f"__cvta_generic_to_shared({self.address(operand, is_shared)})"

    def _address_parts(self, operand: str) -> tuple[str, str]:
        parts = re.fullmatch(r"\[\s*([%\w$]+)\s*(?:\+(.+)|(-.+))?\]", operand, re.DOTALL)
        if not parts:
            self.reject(f"needs an address in square brackets, not `{operand}`")
        return parts[1], self.read((parts[2] or parts[3] or "0").strip(), TYPES["s32"])

    # ---- CUDA

    def emit(self, statement: str) -> None:
        self.lines.append(f"{statement};")

    def let(self, name: str, type: Type, value: str) -> str:
        """Declares a variable, which lasts to the end of the instruction."""
        self.emit(f"{type.in_c} {name} = {value}")
        return name

    def name_operands(self, operands: list[str], types: list[Type]) -> None:
        """Declares the operands as `a`, `b`, `c` and `d`."""
        for name, operand, type in zip("abcd", operands, types, strict=False):
            self.let(name, type, self.read(operand, type))


Meaning = Callable[[Instruction], None]
