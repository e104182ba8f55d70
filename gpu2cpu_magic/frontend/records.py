"""Structs, unions and enums, laid out as g++ and nvcc lay them out on 64-bit Linux."""

from __future__ import annotations

from dataclasses import replace

from pycparser import c_ast

from ..diagnostics import CompileError
from ..ir import types as ir
from ..ir.nodes import Constant
from . import c_types as c
from . import constants, declarators, variables
from .errors import LARGEST_TYPE, fail
from .parser import attributes_of
from .scopes import Enumerator, Scope
from .syntax import Attribute, Method, Node


def tagged_type(node: Node, scope: Scope, alias: str = "") -> c.CType:
    """`alias` is the typedef name that a nameless definition goes by."""
    if node in scope.types:
        return scope.types[node]
    is_enum = isinstance(node, c_ast.Enum)
    if (node.values if is_enum else node.decls) is not None:
        return (_define_enum if is_enum else _define_record)(node, scope, node.name or alias)
    if found := scope.find_tag(node.name):
        return found
    if is_enum:
        fail("undeclared", f"`enum {node.name}` is not defined", node.coord)
    return declarators.forward_declare(node.name, scope)


def _define_record(node: Node, scope: Scope, name: str) -> c.CType:
    type = scope.tags.get(node.name) or declarators.forward_declare(
        name, scope if node.name else Scope(scope)
    )
    if not isinstance(type, c.Structure) or type.record.is_complete or type.record.lay_out:
        fail("type", f"`{name}` is defined twice", node.coord)
    record = type.record
    record.is_union, record.is_library = isinstance(node, c_ast.Union), scope.top.is_library
    record.lay_out = lambda: _Layout(record, Scope(scope)).run(node)
    scope.types[node] = type
    if scope.parent:  # At the top level it can wait, which lets two structs point to each other.
        record.complete()
    return type


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


class _Layout:
    """Places members one after another. `end` counts bits, for the sake of bit-fields."""

    def __init__(self, record: c.Record, scope: Scope) -> None:
        self.record, self.scope = record, scope
        self.members: dict[str, c.Member] = {}
        self.end, self.alignment = 0, 1

    def run(self, node: Node) -> None:
        for member in node.decls:
            self._take(member, node.name)
        record = self.record
        record.members, record.inner_names = self.members, self.scope.tags | self.scope.names
        record.ir.alignment = self._alignment(node.attributes, self.alignment)
        record.ir.size = _rounded_up(max(self.end, 1), 8 * record.ir.alignment) // 8
        if record.ir.size > LARGEST_TYPE:
            fail("limit", f"this struct is larger than {LARGEST_TYPE:,} bytes", node.coord)
        for name, each in self.members.items():
            bits = (each.bits.shift, each.bits.width) if each.bits else None
            record.ir.fields[name] = ir.Field(name, each.storage.ir, each.offset, bits)

    def _take(self, node: Node, own_name: str) -> None:
        match node:
            case Method():
                self.record.methods.add(node.name)
                if node.name in (own_name, "operator="):
                    self.record.obstacle = "constructors, destructors and `operator=`"
            case c_ast.StaticAssert():
                constants.check_assertion(node, self.scope)
            case c_ast.Typedef():
                declarators.declare_typedef(node, self.scope)
            case _ if "static" in node.storage:
                variables.declare_global(node, self.scope)
            case _ if node.name or node.bitsize:
                self._place(node, declarators.type_of(node, self.scope))
            case _:
                type = declarators.type_of(node, self.scope)
                if isinstance(type, c.Structure) and getattr(node.type, "name", "") is None:
                    self._place(node, type)

    def _alignment(self, attributes: list[Attribute], natural: int) -> int:
        for each in attributes:
            asked = constants.integer(each.argument, self.scope, "an alignment")
            if asked < 0 or asked & (asked - 1) or asked > LARGEST_TYPE:
                fail("type", f"an alignment must be a power of two, not {asked}", each.argument.coord)
            natural = max(natural, asked)
        return natural

    def _place(self, node: Node, type: c.CType) -> None:
        is_flexible = isinstance(type, c.ArrayOf) and type.count == 0
        unit = 0 if is_flexible else 8 * declarators.size_of(type, node.coord)
        alignment = self._alignment(attributes_of(node), type.ir.alignment)
        start, width, bits = 0 if self.record.is_union else self.end, unit, None
        if node.bitsize is None:
            start = _rounded_up(start, 8 * alignment)
        else:
            width = constants.integer(node.bitsize, self.scope, "the width of a bit-field")
            if not c.is_integer(type) or not bool(node.name) <= width <= unit:
                fail("type", f"a `{type}` cannot be a bit-field of width {width}", node.bitsize.coord)
            if width == 0 or start % unit + width > unit:
                start = _rounded_up(start, unit)
            bits = c.Bits(start % unit, width)
        self.end = max(self.end, start + width)
        if bits and not node.name:
            return
        self.alignment = max(self.alignment, alignment)
        name = node.name or f"_anonymous{len(self.members)}"
        if name in self.members:
            fail("type", f"there is already a member called `{name}`", node.coord)
        offset = (start - (bits.shift if bits else 0)) // 8
        self.members[name] = c.Member(name, type, offset, bits, not node.name, self._default(node, type))
        if inner := c.record_within(type):
            self.record.obstacle = self.record.obstacle or inner.obstacle
            self.record.has_defaults |= inner.has_defaults

    def _default(self, node: Node, type: c.CType) -> Constant | None:
        if node.init is None:
            return None
        try:
            default = constants.scalar(node.init, type, self.scope)
        except CompileError:  # It may name other members, as only a constructor can.
            default = None
        if default is None or self.record.is_union:
            self.record.obstacle = "default member initialisers other than constant numbers"
        self.record.has_defaults = True
        return default


def _define_enum(node: Node, scope: Scope, name: str) -> c.CType:
    enumeration = c.Enumeration(is_scoped=bool(node.attributes))
    base = c.INT if enumeration.is_scoped else None
    if node.underlying_type:
        given = declarators.type_of(node.underlying_type, scope)
        base = given if c.is_integer(given) else fail("type", "an enum must hold integers", node.coord)
    inner, values, value = Scope(scope), {}, -1
    for each in node.values:
        value = value + 1 if each.value is None else constants.integer(each.value, inner, "an enumerator")
        holder = _first_to_hold([value], (base,) if base else ENUM_TYPES, each)
        inner.declare(each.name, Enumerator(holder, Constant(holder.ir, value)), each.coord)
        values[each] = value
    enumeration.promoted = c.promoted(base or _first_to_hold(list(values.values()), ENUM_TYPES, node))
    if base is None:
        is_negative = any(each < 0 for each in values.values())
        base = enumeration.promoted if is_negative else c.WITHOUT_SIGN.get(enumeration.promoted)
    type = replace(base or enumeration.promoted, name=name or "enum", enumeration=enumeration).plain
    for each, value in values.items():
        enumeration.enumerators[each.name] = Enumerator(type, Constant(type.ir, value))
        if not enumeration.is_scoped:
            scope.declare(each.name, enumeration.enumerators[each.name], each.coord)
    if node.name:
        scope.tags[node.name] = type
    scope.types[node] = type
    return type


ENUM_TYPES = (c.INT, c.UNSIGNED, c.LONG, c.UNSIGNED_LONG)


def _first_to_hold(values: list[int], types: tuple[c.Basic, ...], node: Node) -> c.Basic:
    for type in types:
        if all(type.ir.lowest <= each <= type.ir.highest for each in values):
            return type
    fail("type", f"this does not fit in `{types[-1]}`", node.coord)
