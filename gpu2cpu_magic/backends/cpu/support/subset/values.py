"""The subset's values, as its compiler holds them, and what the operators do to words."""

import ast
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir

from ...llvm.builder import BIT, LONG, CodeBuilder


class Refusal(Exception):
    """Something is not in the subset. `functions.py` adds where it is."""


@dataclass(frozen=True)
class View:
    """Memory at a pointer: a record, an array, or one integer that is about to be read or written."""

    pointer: ir.Value
    dtype: np.dtype[Any]

    def field(self, code: CodeBuilder, name: str) -> "View":
        if not self.dtype.fields or name not in self.dtype.fields:
            raise Refusal(f"there is no field `{name}`")
        dtype, offset = self.dtype.fields[name][:2]
        return View(code.at(self.pointer, offset), dtype)

    def element(self, code: CodeBuilder, index: ir.Value) -> "View":
        if not self.dtype.shape:
            raise Refusal("this is not an array")
        dtype = np.dtype((self.dtype.base, self.dtype.shape[1:]))
        return View(code.at(self.pointer, code.mul(index, LONG(dtype.itemsize))), dtype)

    def read(self, code: CodeBuilder) -> "ir.Value | View":
        """An integer is loaded. A record or an array stays where it is."""
        if self.dtype.kind not in "iu":
            return self
        return code.resize(code.load(self._typed_pointer(code)), LONG, is_signed=self.dtype.kind == "i")

    def write(self, code: CodeBuilder, word: ir.Value) -> None:
        if self.dtype.kind not in "iu":
            raise Refusal("only an integer can be stored")
        pointer = self._typed_pointer(code)
        code.store(code.resize(word, pointer.type.pointee), pointer)

    def _typed_pointer(self, code: CodeBuilder) -> ir.Value:
        return code.bitcast(self.pointer, ir.IntType(8 * self.dtype.itemsize).as_pointer())


Value: TypeAlias = ir.Value | View | tuple["Value", ...]  # A word, a view, or several values.

_INSTRUCTIONS = {
    ast.Add: CodeBuilder.add,
    ast.Sub: CodeBuilder.sub,
    ast.Mult: CodeBuilder.mul,
    ast.LShift: CodeBuilder.shl,
    ast.RShift: CodeBuilder.ashr,
    ast.BitAnd: CodeBuilder.and_,
    ast.BitOr: CodeBuilder.or_,
    ast.BitXor: CodeBuilder.xor,
}


def as_word(value: Value | None) -> ir.Value:
    if not isinstance(value, ir.Value):
        raise Refusal("a word is needed here")
    return value


def operate(code: CodeBuilder, operator: ast.operator, left: ir.Value, right: ir.Value) -> ir.Value:
    if isinstance(operator, ast.FloorDiv):
        return divide(code, left, right)[0]
    if isinstance(operator, ast.Mod):
        return divide(code, left, right)[1]
    if type(operator) not in _INSTRUCTIONS:
        raise Refusal("this operator is not in the subset")
    return _INSTRUCTIONS[type(operator)](code, left, right)


def divide(code: CodeBuilder, dividend: ir.Value, divisor: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Python's `divmod`, which rounds down where LLVM rounds toward zero."""
    if isinstance(divisor, ir.Constant) and divisor.constant > 0 and divisor.constant.bit_count() == 1:
        low_bits = divisor.constant - 1
        return code.ashr(dividend, LONG(low_bits.bit_length())), code.and_(dividend, LONG(low_bits))
    quotient, remainder = code.sdiv(dividend, divisor), code.srem(dividend, divisor)
    signs_differ = code.icmp_signed("<", code.xor(remainder, divisor), LONG(0))
    was_rounded_up = code.zext(code.and_(code.nonzero(remainder), signs_differ), LONG)
    return code.sub(quotient, was_rounded_up), code.add(remainder, code.mul(was_rounded_up, divisor))


def magnitude(code: CodeBuilder, word: ir.Value) -> ir.Value:
    return code.elementwise("abs", word, BIT(0))
