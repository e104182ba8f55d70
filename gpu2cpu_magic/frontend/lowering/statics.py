"""What the `__device__`, `__constant__`, `static` and `constexpr` variables hold before any kernel runs.

A GPU runs no constructor for them, so the compiler does, and keeps the bytes ([basic.start.static]).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...diagnostics import Span
from ...ir import nodes
from ...ir import types as ir
from ...ir.arithmetic import to_bits
from ...ir.nodes import Constant, Operand
from ...ir.operations import POINTER_STEPS
from ...ir.pointers import fixed_offset, root_of
from ..errors import LARGEST_INITIALISED, fail, unsupported
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.compilation import NotConstant
from ..semantics.entities import Variable
from . import constants, expressions, places
from .emitter import Emitter, content_of

if TYPE_CHECKING:
    from .functions import Lowering


def empty(name: str, variable: Variable) -> nodes.Variable:
    space = variable.storage
    assert space in ("shared", "device", "constant")
    made = nodes.Variable(name, space, content_of(variable), span=variable.span)
    made.names_functions = variable.initialiser is not None and constants.holds_functions(variable.type)
    return made


def fill(made: nodes.Variable, variable: Variable, unit: Lowering) -> None:
    if variable.initialiser:
        writer = _Writer(made, unit)
        writer.write(variable.initialiser, 0)
        made.initial, made.links = bytes(writer.content), tuple(writer.links)
    elif variable.storage != "shared":
        places.check_zero_is_null(variable.type, variable.span)


class _Writer:
    """Writes each constant straight into the variable's bytes, and interprets only the other parts."""

    def __init__(self, variable: nodes.Variable, unit: Lowering) -> None:
        self.variable, self.unit = variable, unit
        self.content = bytearray()
        self.links: list[tuple[int, nodes.Variable, int]] = []

    def write(self, value: tree.Expression, offset: int, bit_field: c.Member | None = None) -> None:
        if isinstance(value, tree.Zero):
            return places.check_zero_is_null(value.type, value.span)
        if isinstance(value, tree.Aggregate) and not (value.this or value.index):
            return self._aggregate(value, offset)
        code, type = Emitter(self.unit).at(value.span), value.type
        if isinstance(value, tree.AddressOf | tree.Decay) and isinstance(value.operand, tree.Temporary):
            unsupported("static variables that refer to a temporary", value.span)
        if places.is_in_memory(type):
            expressions.initialise(code, result := places.temporary(code, type, value.span), value)
            return self._run(code, result, offset, None)
        operand = expressions.value(code, value)
        is_plain = all(op.code in POINTER_STEPS for op in code.ops)
        if is_plain and (link := _fixed_address(operand)):
            self.links.append((offset, *link))
        elif is_plain and isinstance(operand, Constant):
            number = to_bits(type.ir, operand.value) if isinstance(type.ir, ir.Scalar) else 0
            self._put(number.to_bytes(type.ir.size, "little"), offset, bit_field, value.span)
        else:
            stored = places.store(code, places.temporary(code, type, value.span), operand)
            self._run(code, stored, offset, bit_field)
        return None

    def _aggregate(self, value: tree.Aggregate, offset: int) -> None:
        size = value.type.element.ir.size if isinstance(value.type, c.ArrayOf) else 0
        for step, part in zip(value.steps, value.values, strict=True):
            if isinstance(step, c.Member):
                self.write(part, offset + step.offset, step if step.bits else None)
            else:
                self.write(part, offset + step * size)
        if value.filler and not isinstance(value.filler, tree.Zero):
            first_filled = offset + len(value.steps) * size
            self._repeat(value.filler, range(first_filled, offset + value.type.ir.size, size))

    def _repeat(self, filler: tree.Expression, starts: range) -> None:
        """All the other elements of an array come out alike, so only the first is constructed."""
        if not starts:
            return
        first, known = starts[0], len(self.links)
        self.write(filler, first)
        element = bytes(self.content[first:]).ljust(starts.step, b"\0")
        links = self.links[known:]
        if any(element) or links:
            _check_size(starts.stop, filler.span)
            self._put(element * len(starts), first, None, filler.span)
        for shift in (start - first for start in starts[1:] if links):
            for where, target, offset in links:
                is_own = target is self.variable and first <= offset <= first + starts.step
                self.links.append((where + shift, target, offset + shift if is_own else offset))

    def _run(self, code: Emitter, result: places.Place, offset: int, bit_field: c.Member | None) -> None:
        image = constants.run(code, result)
        if isinstance(image, NotConstant):
            name = self.variable.name.partition(".")[0]
            message = f"the initialiser of `{name}` must be a constant"
            if image.problem:
                message = f"this constant expression {image.problem}"
            fail("type", message, image.span or result.span, *image.notes)
        self._put(image.content, offset, bit_field, result.span)
        for where, target, distance in image.links:
            if target:
                self.links.append((offset + where, target, distance))
            else:
                self.links.append((offset + where, self.variable, offset + distance))

    def _put(self, content: bytes, offset: int, bit_field: c.Member | None, span: Span) -> None:
        end = offset + (bit_field.storage.ir.size if bit_field else len(content))
        _check_size(end, span)
        self.content.extend(bytes(max(0, end - len(self.content))))
        if bit_field and (bits := bit_field.bits):
            number = (int.from_bytes(content, "little") % (1 << bits.width)) << bits.shift
            neighbours = int.from_bytes(self.content[offset:end], "little")
            content = (number | neighbours).to_bytes(end - offset, "little")
        self.content[offset:end] = content


def _check_size(end: int, span: Span) -> None:
    if end > LARGEST_INITIALISED:
        fail("limit", f"an initialiser may fill at most {LARGEST_INITIALISED:,} bytes", span)


def _fixed_address(address: Operand) -> tuple[nodes.Variable, int] | None:
    """The variable and the offset into it, if the address is the same for the whole program."""
    root, offset = root_of(address), fixed_offset(address)
    if offset is None or not isinstance(root, nodes.Variable) or root.space == "shared":
        return None
    return root, offset
