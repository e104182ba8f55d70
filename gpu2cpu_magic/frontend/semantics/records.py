"""Structs, unions and enums, laid out as g++ and nvcc lay them out on 64-bit Linux (the Itanium C++ ABI).

The host's code is built by another compiler, so both must agree on every offset. Each member goes at the next
multiple of its alignment, and the size is rounded up to the largest alignment:

    struct { char a; double b; int c; }      a at 0, b at 8, c at 16; size 24

An empty base takes no room, a derived class may use the tail padding of a base that is no POD, and a
bit-field never straddles a unit of its own type.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from pycparser import c_ast

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant
from ..errors import LARGEST_TYPE, fail, unsupported
from ..lowering import constants
from ..syntax.names import ASSIGNMENT, CONSTRUCTOR, DESTRUCTOR
from ..syntax.nodes import AttributeSpecifier, ClassBody, Node
from ..syntax.parser import attributes_of, parse_head
from ..text.tokens import find_token
from . import access, class_scope, declarators, lazy_scope, signatures
from . import c_types as c
from .scopes import DataMember, Enumerator, Scope, Template, TemplateArgument
from .templates import instantiation, specialisations

ENUM_TYPES = (c.INT, c.UNSIGNED, c.LONG, c.UNSIGNED_LONG)  # An enum has the first that holds its values.


def tagged_type(node: Node, scope: Scope, alias: str = "") -> c.CType:
    """The type that `struct S`, `union U` or `enum E` names or defines.

    `alias` is the typedef name that a nameless definition goes by.
    """
    if node in scope.types:
        return scope.types[node]
    is_enum = isinstance(node, c_ast.Enum)
    if is_enum and node.values is not None:
        return _define_enum(node, scope, node.name or alias)
    if not is_enum and node.decls is not None:
        return _define_record(node, scope, node.name or alias)
    if found := scope.find_tag(node.name):
        return found
    if is_enum:
        fail("undeclared", f"`enum {node.name}` is not defined", node.coord)
    return declarators.forward_declare(node.name, scope)


def _define_record(node: Node, scope: Scope, name: str) -> c.CType:
    home = scope if node.name else Scope(scope)  # A typedef's name is no tag.
    type = scope.tags.get(node.name) or declarators.forward_declare(name, home)
    if not isinstance(type, c.Structure) or type.record.read_scope:
        fail("type", f"`{name}` is defined twice", node.coord)
    record = type.record
    record.is_union = isinstance(node, c_ast.Union)
    record.is_library = node.coord.source.is_library and node.coord.source.name == "types.cuh"
    record.read_scope = lambda: class_scope.ClassScope(scope, record, node.name or "", node.decls)

    def lay_out() -> None:
        with access.substituting(scope.compilation, False):
            _Layout(record).run(node.attributes, node.coord)

    record.lay_out = lay_out
    scope.types[node] = type
    if not isinstance(scope, lazy_scope.LazyScope):  # There it waits, so that two can point to each other.
        record.complete()
    return type


def instance(
    template: Template, arguments: tuple[TemplateArgument, ...], title: str, span: Span | None
) -> c.Structure:
    """An instance of a class template. Its definition is not read while it is only pointed to."""
    compilation = template.home.compilation
    type = declarators.forward_declare(title, Scope(template.home))
    record = type.record
    record.template, record.arguments, record.first_use = template, arguments, span

    @cache
    def definition() -> tuple[Node, Scope]:
        chosen, scope = specialisations.choose(template, arguments, span)
        node = declarators.specifier_of(parse_head(chosen.declaration, scope)[0])
        if node.decls is None and template.home.top.is_library:
            unsupported(f"instances such as `{title}`", span)
        if node.decls is None:
            fail("type", f"`{title}` is declared, but not defined", span)
        record.is_union, record.definition = isinstance(node, c_ast.Union), chosen
        return node, scope

    def lay_out() -> None:
        with instantiation.instantiating(compilation, title, span):
            node, _ = definition()
            _Layout(record).run(node.attributes, node.coord)

    def read_scope() -> class_scope.ClassScope:
        node, scope = definition()
        return class_scope.ClassScope(scope, record, template.name, node.decls)

    record.lay_out, record.read_scope = lay_out, read_scope
    return type


def closure(body: ClassBody, captures: Mapping[str, c.CType], scope: Scope, span: Span) -> c.Structure:
    """The class of a lambda."""
    type = declarators.forward_declare("lambda", Scope(scope))
    record = type.record
    record.read_scope = lambda: class_scope.ClassScope(scope, record, "", body)
    record.is_closure = True
    layout = _Layout(record)
    for name, captured in captures.items():
        layout.place(c_ast.Decl(name, [], [], [], [], None, None, None, span), captured)
        record.scope.names[name] = DataMember(record, name)
    layout.run([], span)
    record.is_complete = True
    return type


def alignment_of(attributes: list[AttributeSpecifier], natural: int, scope: Scope) -> int:
    """The largest of the natural alignment and those that are asked for."""
    for attribute in attributes:
        asked = constants.integer(attribute.argument, scope, "an alignment")
        if asked < 0 or asked & (asked - 1) or asked > LARGEST_TYPE:
            fail("type", f"an alignment must be a power of two, not {asked}", attribute.argument.coord)
        natural = max(natural, asked)
    return natural


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


class _Layout:
    """Places bases and members one after another. `end` counts bits, for the sake of bit-fields."""

    def __init__(self, record: c.Record) -> None:
        self.record, self.scope = record, record.scope
        self.members: dict[str, c.Member] = {}
        self.end, self.alignment, self.least_size = 0, 1, 1
        self.empty_objects: set[tuple[c.Record, int]] = set()  # The class and the offset of each.

    def run(self, attributes: list[AttributeSpecifier], span: Span) -> None:
        """Lay out the whole class, and fill in its record."""
        record, declarations = self.record, self.scope.outline.declarations
        for declaration in declarations:
            if "virtual" in declaration.words and (virtual := find_token(declaration.tokens, "virtual")):
                unsupported("virtual functions", virtual.span)
            for name in declaration.using_target[-1:]:
                if any(base.record.scope.word == name.value for base in self.scope.bases):
                    unsupported("inherited constructors", name.span)
        for base in self.scope.bases:
            self._place_base(base)
        for declaration in declarations:
            if "static_assert" in declaration.words:
                constants.check_assertion(self.scope.tree(declaration)[0], self.scope)
            elif self.scope.is_field(declaration):
                for node in self.scope.tree(declaration):
                    self._take(node)
        record.members = self.members
        record.ir.alignment = alignment_of(attributes, self.alignment, self.scope)
        record.ir.size = _rounded_up(max(self.end, 8 * self.least_size), 8 * record.ir.alignment) // 8
        if record.ir.size > LARGEST_TYPE:
            fail("limit", f"this struct is larger than {LARGEST_TYPE:,} bytes", span)
        for member in self.members.values():
            bits = (member.bits.shift, member.bits.width) if member.bits else None
            if not member.is_empty:
                record.ir.fields[member.name] = ir.Field(member.name, member.storage.ir, member.offset, bits)
        _note_triviality(record)
        record.used_bytes = record.ir.size if record.is_pod and self.end else _rounded_up(self.end, 8) // 8

    def _take(self, node: Node) -> None:
        """Place what a member's declaration declares, unless that is only a type."""
        type = declarators.type_of(node, self.scope)
        is_anonymous_struct = isinstance(type, c.Structure) and getattr(node.type, "name", "") is None
        if node.name or node.bitsize or is_anonymous_struct:
            self.place(node, type)

    def _place_base(self, base: c.Structure) -> None:
        used, step = base.record.used_bytes, base.ir.alignment
        offset = self._free_offset(base, _rounded_up(self.end, 8 * step) // 8 if used else 0, step)
        name = f"as_{base.ir.name.partition('.')[0]}"
        self.members[name] = c.Member(name, base, offset, is_anonymous=True, is_base=True)
        self.end = 8 * (offset + used) if used else self.end
        self.alignment = max(self.alignment, step)
        self.least_size = max(self.least_size, offset + base.ir.size)

    def _free_offset(self, type: c.CType, offset: int, step: int) -> int:
        """Take the first offset, from this one on, at which no two empty objects of one class would meet."""
        while not self.record.is_union and not self.empty_objects.isdisjoint(_empty_parts(type, offset)):
            offset += step
        self.empty_objects.update(_empty_parts(type, offset))
        return offset

    def place(self, node: Node, type: c.CType) -> None:
        """Add a data member."""
        is_flexible = isinstance(type, c.ArrayOf) and type.count == 0
        unit = 0 if is_flexible else 8 * declarators.size_of(type, node.coord)
        alignment = alignment_of(attributes_of(node), type.ir.alignment, self.scope)
        start = 0 if self.record.is_union else self.end
        width, bits = unit, None
        if node.bitsize is None:
            start = 8 * self._free_offset(type, _rounded_up(start, 8 * alignment) // 8, alignment)
        else:
            width = constants.integer(node.bitsize, self.scope, "the width of a bit-field")
            narrowest = 1 if node.name else 0  # `int : 0` only moves on to the next unit.
            if not c.is_integer(type) or not narrowest <= width <= unit:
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
        member = c.Member(name, type, offset, bits, is_anonymous=not node.name, default=node.init)
        self.members[name] = replace(member, is_mutable=True) if "mutable" in node.quals else member


def _note_triviality(record: c.Record) -> None:
    """Note which of its special member functions do anything, or more than copy bytes."""
    scope, members = record.scope, record.members.values()
    constructors, assignments, destructors = (
        [function for function in scope.everywhere(name) if function.is_user_provided]
        for name in (CONSTRUCTOR, ASSIGNMENT, DESTRUCTOR)
    )
    has_defaults = any(member.default for member in members)
    record.has_constructors = bool(constructors)
    record.is_constructed = record.has_constructors or has_defaults
    record.has_own_copy = any(map(scope.is_for_copies, constructors))
    record.has_own_assignment = any(map(scope.is_for_copies, assignments))
    on_device = filter(signatures.runs_on_device, destructors)
    record.has_destructor = any(len(function.body) != 2 for function in on_device)  # Two tokens are `{}`.
    record.holds_pointers = any(ir.is_pointer(ir.element_of(member.type.ir)) for member in members)
    has_copier = any(map(scope.takes_own_class, constructors + assignments))
    record.is_trivially_copyable = not (has_copier or destructors)
    has_references = any(isinstance(member.type, c.ReferenceTo) for member in members)
    is_c_struct = not (constructors or assignments or destructors or scope.bases or has_defaults)
    record.is_pod = is_c_struct and not has_references and not scope.hides_a_field()

    for part in record.inner_records:
        record.is_constructed |= part.is_constructed
        record.has_own_copy |= part.has_own_copy
        record.has_own_assignment |= part.has_own_assignment
        record.has_destructor |= part.has_destructor
        record.holds_pointers |= part.holds_pointers
        record.keeps_its_address |= part.keeps_its_address
        record.is_trivially_copyable &= part.is_trivially_copyable
        record.is_pod &= part.is_pod

    forbids_copies = any(function.has_suffix("delete") for function in scope.everywhere(CONSTRUCTOR))
    may_note_address = record.holds_pointers or record.has_own_copy or forbids_copies
    record.keeps_its_address |= record.is_constructed and may_note_address


def _empty_parts(type: c.CType, offset: int) -> Iterator[tuple[c.Record, int]]:
    """The empty classes at the very start of an object."""
    if record := c.record_within(type):
        if not record.used_bytes:
            yield record, offset
        for member in record.members.values():
            if member.offset == 0:
                yield from _empty_parts(member.type, offset)


def _define_enum(node: Node, scope: Scope, name: str) -> c.CType:
    """Define an enum and its enumerators ([dcl.enum])."""
    enumeration = c.Enumeration(bool(node.attributes), scope.top)
    base = c.INT if enumeration.is_scoped else None
    if node.underlying_type:
        given = declarators.type_of(node.underlying_type, scope)
        base = given if c.is_integer(given) else fail("type", "an enum must hold integers", node.coord)
    inner, values = Scope(scope), {}
    value = -1
    holder = c.INT  # Until the closing brace, one has the type of its initialiser, or of the one before it.
    for enumerator in node.values:
        if enumerator.value is None:
            value += 1
        else:
            holder, value = constants.typed_integer(enumerator.value, inner, "an enumerator")
        holder = _first_to_hold([value], (base,) if base else (holder, *ENUM_TYPES), enumerator)
        inner.declare(enumerator.name, Enumerator(holder, Constant(holder.ir, value)), enumerator.coord)
        values[enumerator] = value
    if node in scope.types:  # Working out a value has laid out the class around it, and so defined it.
        return scope.types[node]
    enumeration.promoted = c.promoted(base or _first_to_hold(list(values.values()), ENUM_TYPES, node))
    if base is None:
        is_negative = any(number < 0 for number in values.values())
        base = enumeration.promoted if is_negative else c.WITHOUT_SIGN.get(enumeration.promoted)
    type = replace(base or enumeration.promoted, name=name or "enum", enumeration=enumeration).plain
    for enumerator, value in values.items():
        enumeration.enumerators[enumerator.name] = Enumerator(type, Constant(type.ir, value))
        if not enumeration.is_scoped:
            scope.declare(enumerator.name, enumeration.enumerators[enumerator.name], enumerator.coord)
    if node.name:
        scope.tags[node.name] = type
    scope.types[node] = type
    return type


def _first_to_hold(values: list[int], types: tuple[c.Basic, ...], node: Node) -> c.Basic:
    """The first of the types that can hold all the values."""
    for type in types:
        if all(type.ir.lowest <= value <= type.ir.highest for value in values):
            return type
    fail("type", f"this does not fit in `{types[-1]}`", node.coord)
