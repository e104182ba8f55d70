"""`a.b`, `p->b`, and a member's bare name inside a member function or a lambda."""

from __future__ import annotations

from pycparser import c_ast

from ...diagnostics import Span
from ..errors import fail
from ..semantics import access, declarators, lookup
from ..semantics import c_types as c
from ..semantics.checks import nvcc_warnings
from ..semantics.scopes import Entity, Field
from ..syntax.names import Name, parts_of
from ..syntax.nodes import Node
from . import calls, expressions, lvalues, operators, references
from .emitter import Emitter, Place, Term

MOST_ARROWS = 16  # Of overloaded `->` that lead to one another.


def owner_in(code: Emitter, node: Node) -> Place:
    """The object before a `.`, or that which a `->` leads to."""
    name, span = node.field.name, node.coord
    owner = expressions.evaluate(code, node.name, wants_place=node.type == ".")
    if node.type == "->":
        for _ in range(MOST_ARROWS):
            if isinstance(owner.type, c.Structure):
                led = calls.operator(code, "->", [lvalues.with_origin(code, owner)], span)
                owner = led or fail(
                    "type", f"`{owner.type}` is not a pointer", owner.span, f"write `.{name}`"
                )
        owner = operators.dereference(code, "->", lvalues.read(code, owner), span)
    if not isinstance(owner.type, c.Structure):
        notes = [f"write `->{name}`"] * isinstance(owner.type, c.PointerTo)
        fail("type", f"`{owner.type}` is not a struct, so it has no member `{name}`", span, *notes)
    return owner if isinstance(owner, Place) else lvalues.object_of(owner)


def find(code: Emitter, owner: Place, name: Node) -> Entity:
    """`a.Base::f` names a member of that base."""
    declarators.size_of(owner.type, name.coord)
    *qualifier, last = parts_of(name.name)
    within = code.scope.find(Name(qualifier)) if qualifier else owner.type
    found = within and lookup.member_of(within, last.word)
    if not found:
        fail("type", f"`{owner.type.plain}` has no member `{name.name}`", name.coord)
    return (
        found if last.arguments is None else lookup.with_arguments(found, last, code.scope, False, name.coord)
    )


def select(code: Emitter, owner: Place, node: Node) -> Term:
    assert isinstance(owner.type, c.Structure)
    declarators.size_of(owner.type, node.field.coord)
    access.check_name(code.scope, owner.type, node.field.name, node.field.coord)
    if node.field.name in owner.type.record.members:
        nvcc_warnings.check_field(code, owner.type.record, node.field.name, node.field.coord)
        return of_object(code, owner, Field(owner.type.record, node.field.name), node.coord)
    found = find(code, owner, node.field)
    if isinstance(found, Field):
        return of_object(code, owner, found, node.coord)
    return expressions.term_for(code, found, node.field.name, node.coord)


def of_object(code: Emitter, owner: Place, field: Field, span: Span) -> Place:
    place = references.base_of(code, owner, c.Structure(field.record))
    if place.type.plain != c.Structure(field.record):
        fail(
            "type",
            f"`{field.name}` is a member of `{field.record.name}`, so it needs an object of that",
            span,
        )
    for part in field.record.path_to(field.name):
        place = lvalues.member(code, place, part, span)
    place = lvalues.referent(code, place)
    place.declared_type = None if field.record.is_closure else part.type
    return place


def by_itself(code: Emitter, field: Field, span: Span) -> Place:
    if field.record.is_closure:
        return of_object(code, this_object(code, span, receiver_name(field.record)), field, span)
    if code.scope.find("this"):
        return of_object(code, this_object(code, span), field, span)
    if not code.is_unevaluated:
        fail("type", f"`{field.name}` is a member of `{field.record.name}`, so it needs an object", span)
    return of_object(code, code.temporary(c.Structure(field.record), span), field, span)


def receiver_name(record: c.Record) -> str:
    """In a lambda, `this` is that of the function around it."""
    return f"this {record.ir.name}" if record.is_closure else "this"


def this_object(code: Emitter, span: Span, name: str = "this") -> Place:
    return operators.dereference(code, "*", expressions.value(code, c_ast.ID(name, span)), span)


def path(type: c.Structure, name: Node) -> list[c.Member]:
    declarators.size_of(type, name.coord)
    return type.record.path_to(name.name) or fail(
        "type", f"`{type.plain}` has no member `{name.name}`", name.coord
    )
