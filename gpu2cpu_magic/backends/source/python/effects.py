"""Calls, atomics and printing: the expressions that do something."""

import re

from ....ir.formatting import CONVERSION
from ....ir.nodes import Op
from ....ir.pointers import steps_of
from ....ir.types import F32, I32, I64, U32, U64, Scalar, scalar_of
from ..tree import Expression, Name, Node, converted, string_in
from ..writer import Text, call
from .helpers import ATOMIC
from .places import Places

LLVM_ATOMICS = {"exchange": "xchg"} | {kind: kind for kind in ("add", "min", "max", "and", "or", "xor")}


def needs_order(op: Op) -> bool:
    """Whether the blocks must run one after another: to print, to raise, or for an atomic that we lack."""
    if op.code != "atomic":
        return op.code in ("printf", "trap", "fence")
    is_member = any(step.code == "field" for step in steps_of(op.operands[0]))
    return is_member or op.detail not in LLVM_ATOMICS or (op.detail, op.result.type) == ("exchange", F32)


class Effects(Places):
    """Writes the expressions that have an effect, or that need a pointer's array."""

    def special(self, node: Node) -> Text:
        match node.code, node.operands:
            case "call", operands:
                return call(self.functions[node.detail].name, *map(self.text, operands))
            case "atomic", (pointer, value):
                return call(self._atomic(node), *self.located(pointer), self.text(value))
            case "address", (pointer,):
                return self.helper("address", *self.located(pointer))
            case "count", (Name(text=votes),):
                return Text(f"{votes}.sum()")
            case "barrier", _:
                return Text("# __syncthreads()")
            case "fence", _:
                return Text("# __threadfence()")
            case "trap", _:
                return Text(f"raise RuntimeError({node.detail!r})")
            case "printf", _:
                return self._printf(node)
        return self.form.refuse("`printf` formats that are not literals", node.span)

    def _atomic(self, node: Node) -> str:
        """The name of the helper for this atomic, which is named after LLVM's `atomicrmw` operation."""
        type, operation = scalar_of(node.type), LLVM_ATOMICS[node.detail]
        if type.is_float and operation != "xchg":
            operation = f"f{operation}"
        elif not type.is_signed and operation in ("min", "max"):
            operation = f"u{operation}"
        self.helpers["atomic"] = ATOMIC
        self.helpers[f"atomic_{operation}"] = f'atomic_{operation} = atomic("{operation}")'
        return f"atomic_{operation}"

    def _printf(self, node: Node) -> Text:
        """A `printf` as Python's `%`, which has C's flags and widths, but no sizes."""
        given, values = iter(node.operands), []

        def field(found: re.Match[bytes]) -> bytes:
            flags, width, precision, _, letter = found.groups()
            if letter != b"%":
                values.append(self._printed(next(given, None), found, node))
            return b"%" + flags + width + (b"" if precision is None else b"." + precision) + letter

        format = CONVERSION.sub(field, node.detail.encode(errors="surrogateescape")).decode(errors="replace")
        return self.helper("printf", Text(repr(format)), *values)

    def _printed(self, operand: Expression | None, field: re.Match[bytes], node: Node) -> Text:
        flags, width, precision, size, letter = field.groups()
        is_like_c = b"*" not in (width, precision) and b"#" not in flags and size not in (b"h", b"hh")
        if is_like_c and operand and letter == b"s" and (string := string_in(operand)) is not None:
            return Text(repr(string.decode(errors="replace")))
        if not (is_like_c and operand and isinstance(operand.type, Scalar)) or letter in b"aAsp":
            self.form.refuse(f"`printf` fields such as `{field[0].decode()}`", node.span)
        if operand.type.is_integer and letter in b"diouxX":
            narrow, wide = (I32, I64) if letter in b"di" else (U32, U64)
            operand = converted(operand, wide if operand.type.size == 8 and size else narrow)
        return self.text(operand)
