"""Structs, unions and enums, laid out as g++ and nvcc lay them out on 64-bit Linux."""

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
from ..syntax.nodes import Attribute, ClassBody, Node
from ..syntax.parser import attributes_of, parse_head
from . import access, class_scope, declarators, declared, signatures
from . import c_types as c
from .scopes import Enumerator, Field, Scope, Template
from .templates import instantiation, specialisations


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
    if not isinstance(type, c.Structure) or type.record.read_scope:
        fail("type", f"`{name}` is defined twice", node.coord)
    record = type.record
    record.is_union, record.is_library = (
        isinstance(node, c_ast.Union),
        node.coord.source.is_library and node.coord.source.name == "types.cuh",
    )
    record.read_scope = lambda: class_scope.ClassScope(scope, record, node.name or "", node.decls)

    def lay_out() -> None:
        with access.substituting(scope.top.compilation, False):
            _Layout(record).run(node.attributes, node.coord)

    record.lay_out = lay_out
    scope.types[node] = type
    if not isinstance(scope, declared.Declared):  # Elsewhere it can wait, which lets two point to each other.
        record.complete()
    return type


def instance(
    template: Template, arguments: tuple[instantiation.Argument, ...], title: str, span: Span | None
) -> c.Structure:
    """Of a class template. Its definition is not read while it is only pointed to."""
    compilation = template.home.top.compilation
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
            _Layout(record).run(definition()[0].attributes, definition()[0].coord)

    record.read_scope = lambda: class_scope.ClassScope(
        definition()[1], record, template.name, definition()[0].decls
    )
    record.lay_out = lay_out
    return type


def closure(body: ClassBody, captures: Mapping[str, c.CType], scope: Scope, span: Span) -> c.Structure:
    """The class of a lambda."""
    type = declarators.forward_declare("lambda", Scope(scope))
    record = type.record
    record.read_scope, record.is_closure = lambda: class_scope.ClassScope(scope, record, "", body), True
    layout = _Layout(record)
    for name, each in captures.items():
        layout.place(c_ast.Decl(name, [], [], [], [], None, None, None, span), each)
        record.scope.names[name] = Field(record, name)
    layout.run([], span)
    record.is_complete = True
    return type


def alignment_of(attributes: list[Attribute], natural: int, scope: Scope) -> int:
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
        self.empty_places: set[tuple[c.Record, int]] = (
            set()
        )  # Two objects of one class never share an address.

    def run(self, attributes: list[Attribute], span: Span) -> None:
        record, declarations = self.record, self.scope.outline.declarations
        for each in declarations:
            if "virtual" in each.words:
                unsupported(
                    "virtual functions", next(one.span for one in each.tokens if one.value == "virtual")
                )
            if each.brings and each.brings[-1].value in (one.record.scope.word for one in self.scope.bases):
                unsupported("inherited constructors", each.brings[-1].span)
        for base in self.scope.bases:
            self._place_base(base)
        for each in declarations:
            if "static_assert" in each.words:
                constants.check_assertion(self.scope.tree(each)[0], self.scope)
            for node in self.scope.tree(each) if self.scope.is_field(each) else ():
                self._take(node)
        record.members = self.members
        record.ir.alignment = alignment_of(attributes, self.alignment, self.scope)
        record.ir.size = _rounded_up(max(self.end, 8 * self.least_size), 8 * record.ir.alignment) // 8
        if record.ir.size > LARGEST_TYPE:
            fail("limit", f"this struct is larger than {LARGEST_TYPE:,} bytes", span)
        for name, member in self.members.items():
            bits = (member.bits.shift, member.bits.width) if member.bits else None
            if not member.is_empty:
                record.ir.fields[name] = ir.Field(name, member.storage.ir, member.offset, bits)
        self._note_habits()

    def _note_habits(self) -> None:
        record, members, declared = self.record, self.members.values(), self.scope.everywhere
        inner = [found for each in members if (found := c.record_within(each.type))]
        constructors, assignments, destructors = (
            [
                each
                for each in declared(name)
                if each.head and each.head.words.isdisjoint(("default", "delete"))
            ]
            for name in (CONSTRUCTOR, ASSIGNMENT, DESTRUCTOR)
        )
        has_defaults = any(each.default for each in members)
        record.has_constructors = bool(constructors)
        record.is_constructed = (
            bool(constructors) or has_defaults or any(each.is_constructed for each in inner)
        )
        record.has_own_copy = any(map(self.scope.is_for_copies, constructors)) or any(
            each.has_own_copy for each in inner
        )
        record.has_own_assignment = any(map(self.scope.is_for_copies, assignments)) or any(
            each.has_own_assignment for each in inner
        )
        is_busy = any(signatures.runs_on_device(each) and len(each.body) != 2 for each in destructors)
        record.has_destructor = is_busy or any(each.has_destructor for each in inner)
        forbids_copies = any(
            signatures.has_word(constructor, "delete") for constructor in declared(CONSTRUCTOR)
        )
        record.holds_pointers = any(
            ir.is_pointer(ir.element_of(member.type.ir)) for member in members
        ) or any(part.holds_pointers for part in inner)
        may_note_address = record.holds_pointers or record.has_own_copy or forbids_copies
        record.keeps_its_address = (record.is_constructed and may_note_address) or any(
            part.keeps_its_address for part in inner
        )
        copiers = [
            function for function in constructors + assignments if self.scope.takes_own_class(function)
        ]
        record.is_trivially_copyable = not (copiers or destructors) and all(
            part.is_trivially_copyable for part in inner
        )
        record.is_plain = (
            not (
                constructors
                or assignments
                or destructors
                or has_defaults
                or self.scope.bases
                or self.scope.hides_a_field()
            )
            and all(each.is_plain for each in inner)
            and not any(isinstance(each.type, c.ReferenceTo) for each in members)
        )
        record.used_bytes = record.ir.size if record.is_plain and self.end else _rounded_up(self.end, 8) // 8

    def _take(self, node: Node) -> None:
        type = declarators.type_of(node, self.scope)
        if (
            node.name
            or node.bitsize
            or (isinstance(type, c.Structure) and getattr(node.type, "name", "") is None)
        ):
            self.place(node, type)

    def _place_base(self, base: c.Structure) -> None:
        used, step = base.record.used_bytes, base.ir.alignment
        offset = self._apart(base, _rounded_up(self.end, 8 * step) // 8 if used else 0, step)
        name = f"as_{base.ir.name.partition('.')[0]}"
        self.members[name] = c.Member(name, base, offset, is_anonymous=True, is_base=True)
        self.end = 8 * (offset + used) if used else self.end
        self.alignment, self.least_size = (
            max(self.alignment, step),
            max(self.least_size, offset + base.ir.size),
        )

    def _apart(self, type: c.CType, offset: int, step: int) -> int:
        while not self.record.is_union and not self.empty_places.isdisjoint(_empty_parts(type, offset)):
            offset += step
        self.empty_places.update(_empty_parts(type, offset))
        return offset

    def place(self, node: Node, type: c.CType) -> None:
        is_flexible = isinstance(type, c.ArrayOf) and type.count == 0
        unit = 0 if is_flexible else 8 * declarators.size_of(type, node.coord)
        alignment = alignment_of(attributes_of(node), type.ir.alignment, self.scope)
        start, width, bits = 0 if self.record.is_union else self.end, unit, None
        if node.bitsize is None:
            start = 8 * self._apart(type, _rounded_up(start, 8 * alignment) // 8, alignment)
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
        is_mutable = "mutable" in node.quals
        self.members[name] = c.Member(
            name, type, offset, bits, not node.name, node.init, is_mutable=is_mutable
        )


def _empty_parts(type: c.CType, offset: int) -> Iterator[tuple[c.Record, int]]:
    """The empty classes at the very start of an object."""
    if record := c.record_within(type):
        yield from [(record, offset)] * (not record.used_bytes)
        for each in record.members.values():
            yield from () if each.offset else _empty_parts(each.type, offset)


def _define_enum(node: Node, scope: Scope, name: str) -> c.CType:
    enumeration = c.Enumeration(bool(node.attributes), scope.top)
    base = c.INT if enumeration.is_scoped else None
    if node.underlying_type:
        given = declarators.type_of(node.underlying_type, scope)
        base = given if c.is_integer(given) else fail("type", "an enum must hold integers", node.coord)
    inner, values, value = Scope(scope), {}, -1
    holder = c.INT  # Until the closing brace, one has the type of its initialiser, or of the one before it.
    for each in node.values:
        if each.value is None:
            value += 1
        else:
            holder, value = constants.typed_integer(each.value, inner, "an enumerator")
        holder = _first_to_hold([value], (base,) if base else (holder, *ENUM_TYPES), each)
        inner.declare(each.name, Enumerator(holder, Constant(holder.ir, value)), each.coord)
        values[each] = value
    if node in scope.types:  # Working out a value has laid out the class around it, and so defined it.
        return scope.types[node]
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
