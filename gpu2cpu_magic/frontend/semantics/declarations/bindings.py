"""Structured bindings ([dcl.struct.bind]).

`auto [a, b] = e` makes one hidden variable, and a reference to each of its parts.
"""

from __future__ import annotations

from collections.abc import Iterator

from ....diagnostics import Span
from ....wording import counted
from ...errors import fail, unsupported
from ...syntax.nodes import Node
from ...text.tokens import tokens_at
from .. import c_types as c
from .. import tree
from ..conversions import initialisation, initialisers, values
from ..entities import Functions, Value, Variable
from ..expressions import analyse, built_in, calls, constants
from ..names import access, lookup
from ..names.scopes import Scope
from ..templates import instantiation
from . import declarators, variables

Part = tuple[c.CType, tree.Expression]  # What `decltype` gives for a binding, and what it refers to.


def declare(node: Node, scope: Scope) -> list[tree.Statement]:
    names, span = node.name.names, node.coord
    if node.init is None:
        fail("type", "these names need a value to take their parts from", span)
    given = initialisers.written(node.init, scope, span)
    type, source = given.deduce(node, scope), given.arguments[0]
    # An array is copied, and does not decay.
    if isinstance(source.type, c.ArrayOf) and not isinstance(type, c.ReferenceTo):
        type = source.type.qualified_as(type)
        value = initialisation.copy_of(type, source, scope)
    else:
        value = given.initialise(type, scope)
    whole = Variable("", type, span, frame=scope.frame)
    statements: list[tree.Statement] = [variables.define(whole, value, scope)]
    parts = list(_parts_of(whole, scope, span))
    if len(parts) != len(names):
        message = f"a `{c.without_reference(type)}` has {counted(len(parts), 'part')}, and not {len(names)}"
        fail("type", message, span)
    pairs = zip(names, parts, strict=True)
    return statements + [_bind(name.value, part, scope, name.span) for name, part in pairs]


def declare_members(union: Variable, scope: Scope) -> list[tree.Statement]:
    """Declare each member of an anonymous union as a variable of its own."""
    object = values.name_of(union, union.span)
    fields = c.record_of(union.type).members.values()
    return [
        _bind(field.name, (field.type, values.member(object, field, union.span)), scope, union.span)
        for field in fields
    ]


def _bind(name: str, part: Part, scope: Scope, span: Span) -> tree.Statement:
    declared, value = part
    if values.bit_field_of(value):
        unsupported("structured bindings of bit-fields", span)
    reference = c.ReferenceTo(value.type, value.category is not tree.LVALUE)
    variable, statement = variables.hidden(name, reference, value, scope)
    variable.declared_type, variable.span = declared, span
    scope.declare(name, variable, span)
    return statement


def _parts_of(whole: Variable, scope: Scope, span: Span) -> Iterator[Part]:
    object = values.name_of(whole, span)
    type = object.type
    if isinstance(type, c.ArrayOf):
        for index in range(type.count):
            yield type.element, built_in.subscript(object, tree.Literal(c.INT, span, index), scope, span)
    elif not isinstance(type, c.Structure) or type.record.is_union:
        fail("type", f"a `{type}` has no parts to give names to", span)
    elif size := lookup.member_of(
        instantiation.instance_of_std("tuple_size", [type.plain], scope, span), "value"
    ):
        is_lvalue = isinstance(whole.type, c.ReferenceTo) and not whole.type.is_rvalue
        count = constants.number(analyse.entity(size, "value", scope, span), scope, "a tuple's size")
        for index in range(int(count)):
            yield _element(object if is_lvalue else values.moved(object), index, scope, span)
    else:
        declarators.size_of(type, span)
        for record, path in c.subobjects(type.record):
            for field in (field for field in record.members.values() if not field.is_base):
                access.check_name(scope, type.record, field.name, span, type.record)
                value = values.member(values.along(object, path), field, span)
                yield field.type if isinstance(field.type, c.ReferenceTo) else value.type, value


def _element(object: tree.Expression, index: int, scope: Scope, span: Span) -> Part:
    """One part of a class with a `std::tuple_size`, from its own `get<i>()` or else `get<i>(object)`."""
    tuple_element = instantiation.instance_of_std(
        "tuple_element", [Value(c.SIZE, index), object.type], scope, span
    )
    declared = lookup.member_of(tuple_element, "type")
    if not isinstance(declared, c.CType):
        fail("type", f"`std::tuple_element` does not say what part {index} of a `{object.type}` is", span)
    written = [tokens_at(span, str(index))]
    if isinstance(own := lookup.member_of(object.type, "get"), Functions):
        value = calls.member_call(Functions("get", own.homes, written), object, [], scope, span)
    else:
        value = calls.free_call(Functions("get", (), written), [object], scope, span)
    reference = c.reference_to(declared, is_rvalue=value.category is not tree.LVALUE)
    bound = initialisation.copy_initialise(reference, value, scope)
    assert isinstance(bound, tree.AddressOf)
    return declared, values.retyped(bound.operand, reference.target, bound.operand.category)
