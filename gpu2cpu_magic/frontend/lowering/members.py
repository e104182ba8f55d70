"""Lowers `a.b` and `p->b` ([expr.ref]), and a member's bare name inside a member function or a lambda."""

from pycparser import c_ast

from ...diagnostics import Span
from ..errors import fail
from ..semantics import access, declarators, lookup
from ..semantics import c_types as c
from ..semantics.checks import nvcc_warnings
from ..semantics.scopes import DataMember, Entity
from ..syntax.names import LongName, parts_of
from ..syntax.nodes import Node
from . import calls, expressions, lvalues, operators, references
from .emitter import Emitter, Lvalue, Term

MOST_ARROWS = 16  # Of overloaded `->` that lead to one another.


def owner_in(code: Emitter, node: Node) -> Lvalue:
    """The object before a `.`, or that which a `->` leads to."""
    name, span = node.field.name, node.coord
    owner = expressions.evaluate(code, node.name, wants_lvalue=node.type == ".")
    if node.type == "->":
        for _ in range(MOST_ARROWS):
            if isinstance(owner.type, c.Structure):
                result = calls.operator(code, "->", [lvalues.with_origin(code, owner)], span)
                if not result:
                    fail("type", f"`{owner.type}` is not a pointer", owner.span, f"write `.{name}`")
                owner = result
        owner = operators.dereference(code, "->", lvalues.read(code, owner), span)
    if not isinstance(owner.type, c.Structure):
        notes = [f"write `->{name}`"] if isinstance(owner.type, c.PointerTo) else []
        fail("type", f"`{owner.type}` is not a struct, so it has no member `{name}`", span, *notes)
    return owner if isinstance(owner, Lvalue) else lvalues.object_of(owner)


def find(code: Emitter, owner: Lvalue, name: Node) -> Entity:
    """What the name after a `.` stands for in the object's class. `a.Base::f` names a member of that base."""
    declarators.size_of(owner.type, name.coord)
    *qualifier, last = parts_of(name.name)
    within = code.scope.find(LongName(qualifier)) if qualifier else owner.type
    found = within and lookup.member_of(within, last.word)
    if not found:
        fail("type", f"`{owner.type.plain}` has no member `{name.name}`", name.coord)
    if last.arguments is None:
        return found
    return lookup.with_arguments(found, last, code.scope, False, name.coord)


def select(code: Emitter, owner: Lvalue, node: Node) -> Term:
    """The member that `node` names, of that object."""
    assert isinstance(owner.type, c.Structure)
    declarators.size_of(owner.type, node.field.coord)
    access.check_name(code.scope, owner.type, node.field.name, node.field.coord)
    if node.field.name in owner.type.record.members:
        nvcc_warnings.check_field(code, owner.type.record, node.field.name, node.field.coord)
        return of_object(code, owner, DataMember(owner.type.record, node.field.name), node.coord)
    found = find(code, owner, node.field)
    if isinstance(found, DataMember):
        return of_object(code, owner, found, node.coord)
    return expressions.term_for(code, found, node.field.name, node.coord)


def of_object(code: Emitter, owner: Lvalue, field: DataMember, span: Span) -> Lvalue:
    """A data member of the object, or of one of its bases."""
    lvalue = references.base_of(code, owner, c.Structure(field.record))
    if lvalue.type.plain != c.Structure(field.record):
        message = f"`{field.name}` is a member of `{field.record.name}`, so it needs an object of that"
        fail("type", message, span)
    for part in field.record.path_to(field.name):
        lvalue = lvalues.member(code, lvalue, part, span)
    lvalue = lvalues.referent(code, lvalue)
    lvalue.declared_type = None if field.record.is_closure else part.type
    return lvalue


def of_this(code: Emitter, field: DataMember, span: Span) -> Lvalue:
    """A data member that is named with no object, and so belongs to `*this`."""
    if field.record.is_closure:
        return of_object(code, this_object(code, span, receiver_name(field.record)), field, span)
    if code.scope.find("this"):
        return of_object(code, this_object(code, span), field, span)
    if not code.is_unevaluated:
        fail("type", f"`{field.name}` is a member of `{field.record.name}`, so it needs an object", span)
    return of_object(code, code.temporary(c.Structure(field.record), span), field, span)


def receiver_name(record: c.Record) -> str:
    """The name under which a member function has its object. In a lambda, `this` is the outer function's."""
    return f"this {record.ir.name}" if record.is_closure else "this"


def this_object(code: Emitter, span: Span, name: str = "this") -> Lvalue:
    return operators.dereference(code, "*", expressions.value(code, c_ast.ID(name, span)), span)


def path(type: c.Structure, name: Node) -> list[c.Member]:
    """As `Record.path_to`, but a missing member is an error."""
    declarators.size_of(type, name.coord)
    found = type.record.path_to(name.name)
    return found or fail("type", f"`{type.plain}` has no member `{name.name}`", name.coord)
