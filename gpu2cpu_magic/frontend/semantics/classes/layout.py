"""Lays out a class as g++ and nvcc do on 64-bit Linux (the Itanium C++ ABI).

The host's code is built by another compiler, so both must agree on every offset. Each member goes at the next
multiple of its alignment, and the size is rounded up to the largest alignment:

    struct { char a; double b; int c; }      a at 0, b at 8, c at 16; size 24

A class with virtual functions starts with a `vptr`, or with the first base that has one. An empty base takes
no room, a derived class may use the tail padding of a base that is no POD, and a bit-field never straddles a
unit of its own type unless it is packed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....diagnostics import Span
from ....ir import types as ir
from ...errors import LARGEST_TYPE, fail, unsupported
from ...syntax.declaration_parser import attributes_of
from ...syntax.nodes import Node
from .. import c_types as c
from ..declarations import declarators
from ..expressions import constants
from ..templates import instantiation
from . import virtuals

VPTR_TYPE = c.UNSIGNED_LONG  # It holds the number of the object's class: see `virtuals.py`.


def lay_out(record: c.Record, node: Node) -> None:
    """Read the definition of a class, and fill in its record."""
    scope = record.scope
    with instantiation.reading_member(record, ""):
        layout = Layout(record, declarators.is_packed(node.attributes))
        layout.place_bases(node.coord)
        for declaration in scope.outline.declarations:
            if "static_assert" in declaration.words:
                constants.check_assertion(scope.tree(declaration)[0], scope)
            elif scope.is_field(declaration):
                for member in scope.tree(declaration):
                    layout.take(member)
        layout.finish(declarators.alignment_of(node.attributes, scope), node.coord)


class Layout:
    """Places bases and members one after another. `end` counts bits, for the sake of bit-fields."""

    def __init__(self, record: c.Record, is_packed: bool = False) -> None:
        self.record = record
        self.scope = record.scope
        self.is_packed = is_packed
        self.limit = self.scope.body.packing or LARGEST_TYPE  # On each part's alignment.
        self.end, self.alignment, self.least_size = 0, 1, 0
        self.empty_objects: set[tuple[c.Record, int]] = set()  # The class and the offset of each.
        self.largest_empty_base = 0
        record.members = {}

    # ---- Bases

    def place_bases(self, span: Span) -> None:
        record = self.record
        bases = [base.type for base in self.scope.bases]
        for base in bases:
            declarators.size_of(base, span)
        empty_sizes = (base.ir.size for base in bases if not base.record.used_bytes)
        self.largest_empty_base = max(empty_sizes, default=0)
        primary = next((base for base in bases if base.record.is_dynamic), None)
        record.is_dynamic = primary is not None or virtuals.declares_any(self.scope)
        if record.is_dynamic and not primary:
            self.end = 8 * VPTR_TYPE.ir.size
            self.alignment = 1 if self.is_packed else min(VPTR_TYPE.alignment, self.limit)
            is_packed = self.alignment < VPTR_TYPE.alignment
            record.vptr = c.Member("vptr", VPTR_TYPE, 0, VPTR_TYPE, is_packed=is_packed)
        primary_first = sorted(bases, key=lambda base: base is not primary)
        placed = {base: self._place_base(base) for base in primary_first}
        for base in bases:
            name = f"as_{base.ir.name.partition('.')[0]}"
            name += f"_{len(record.members)}" if name in record.members else ""
            record.members[name] = replace(placed[base], name=name)

    def _place_base(self, base: c.Structure) -> c.Member:
        used = base.record.used_bytes
        step = min(base.alignment, self.limit) if used else base.alignment
        offset = 0
        if used or self._collides(base, 0):
            offset = self._free_offset(base, ir.round_up(self.end, 8 * step) // 8, step)
        reach = self.largest_empty_base if used else LARGEST_TYPE
        self.empty_objects.update(_empty_parts(base, offset, reach))
        self.alignment = max(self.alignment, step)
        if used:
            self.end = 8 * (offset + used)
        else:
            self.least_size = max(self.least_size, offset + base.ir.size)
        return c.Member("", base, offset, base, is_base=True, is_packed=step < base.alignment)

    def _collides(self, type: c.CType, offset: int) -> bool:
        """Whether two empty objects of one class would have the same address."""
        if self.record.is_union or not self.empty_objects:
            return False
        last = max(place for _, place in self.empty_objects)
        return not self.empty_objects.isdisjoint(_empty_parts(type, offset, last))

    def _free_offset(self, type: c.CType, offset: int, step: int) -> int:
        while self._collides(type, offset):
            offset += step
        return offset

    # ---- Data members

    def take(self, node: Node) -> None:
        """Place what a member's declaration declares, unless that is only a type."""
        type = declarators.type_of(node, self.scope)
        is_anonymous = isinstance(type, c.Structure) and getattr(node.type, "name", "") is None
        if not (node.name or node.bitsize or is_anonymous):
            return
        name = node.name or f"_anonymous{len(self.record.members)}"
        attributes = attributes_of(node)
        if isinstance(type, c.FunctionType):
            unsupported("member functions that are declared by a typedef", node.coord)
        if name in self.record.members:
            fail("type", f"there is already a member called `{name}`", node.coord)
        if not isinstance(type, c.ArrayOf) or type.count:
            declarators.size_of(type, node.coord)
        inner = c.record_within(type)
        is_packed = declarators.is_packed(attributes) or (self.is_packed and (not inner or inner.is_pod))
        asked = declarators.alignment_of(attributes, self.scope)
        alignment = min(max(1 if is_packed else type.alignment, asked), self.limit)
        if node.bitsize is None:
            member: c.Member | None = self.place(name, type, alignment)
        else:
            member = self._place_bits(node, type, alignment, is_packed or self.limit < LARGEST_TYPE)
        if member:
            details = {
                "default": node.init,
                "is_anonymous": is_anonymous,
                "is_mutable": "mutable" in node.quals,
            }
            self.record.members[name] = replace(member, **details)

    def place(self, name: str, type: c.CType, alignment: int) -> c.Member:
        start = 0 if self.record.is_union else ir.round_up(self.end, 8 * alignment) // 8
        offset = self._free_offset(type, start, alignment)
        self.end, self.alignment = (
            max(self.end, 8 * (offset + c.room_for(type))),
            max(self.alignment, alignment),
        )
        member = c.Member(name, type, offset, type, is_packed=alignment < type.ir.alignment)
        self.record.members[name] = member
        return member

    def _place_bits(self, node: Node, type: c.CType, alignment: int, is_packed: bool) -> c.Member | None:
        """Place a bit-field. One with no name only takes room, and `int : 0` moves on to the next unit."""
        width = constants.integer(node.bitsize, self.scope, "the width of a bit-field")
        unit = 8 * type.ir.size
        if not c.is_integer(type) or not (1 if node.name else 0) <= width <= unit:
            fail("type", f"a `{type}` cannot be a bit-field of width {width}", node.bitsize.coord)
        start = 0 if self.record.is_union else self.end
        if width == 0 or (start % unit + width > unit and not is_packed):
            start = ir.round_up(start, unit)
        self.end = max(self.end, start + width)
        if not node.name:
            return None
        self.alignment = max(self.alignment, alignment)
        shift = start % 8 if is_packed else start % unit
        if type.ir is c.WIDE or shift + width > 64:
            unsupported("bit-fields that lie in more than 8 bytes", node.coord)
        storage: c.CType = c.UNSIGNED_CHAR if type.ir is ir.BOOL else type
        if is_packed:
            storage = c.array_of(c.UNSIGNED_CHAR, ir.round_up(shift + width, 8) // 8)
        offset = (start - shift) // 8
        return c.Member(node.name, type, offset, storage, c.Bits(shift, width), is_packed=is_packed)

    def finish(self, asked_alignment: int, span: Span) -> None:
        record, struct = self.record, self.record.ir
        used = max(ir.round_up(self.end, 8) // 8, self.least_size)
        struct.alignment = max(self.alignment, asked_alignment)
        struct.size = ir.round_up(max(used, 1), struct.alignment)
        if struct.size > LARGEST_TYPE:
            fail("limit", f"this struct is larger than {LARGEST_TYPE:,} bytes", span)
        members = (record.vptr, *record.members.values())
        parts = [member for member in members if member and not member.is_empty]
        for member in sorted(parts, key=lambda member: member.offset) if record.is_dynamic else parts:
            bits = (member.bits.shift, member.bits.width) if member.bits and not member.is_packed else None
            struct.fields[member.name] = ir.Field(member.name, member.storage.ir, member.offset, bits)
        special = self.scope.special_members
        record.is_pod, record.simple = special.is_pod(), special.simple()
        record.used_bytes = 0 if not self.end else struct.size if record.is_pod else used
        record.is_complete = True
        if record.is_dynamic:
            self.scope.compilation.dynamic_classes.append(record)


def _empty_parts(type: c.CType, offset: int, last: int) -> Iterator[tuple[c.Record, int]]:
    """The empty classes within an object that is at that offset, as far as the offset `last`."""
    record = c.record_within(type)
    if not record:
        return
    for start in range(offset, min(offset + type.ir.size, last + 1), record.ir.size):
        if not record.used_bytes:
            yield record, start
        for member in record.members.values():
            yield from _empty_parts(member.type, start + member.offset, last)
