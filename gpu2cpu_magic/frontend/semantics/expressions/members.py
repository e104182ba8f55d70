"""`a.b` and `p->b` ([expr.ref]), and a member's bare name inside a member function."""

from __future__ import annotations

from pycparser import c_ast

from ....diagnostics import Span
from ...errors import fail, ill_formed
from ...syntax.names import LongName, parts_of
from ...syntax.nodes import DestructorCall, Node
from .. import c_types as c
from .. import tree
from ..classes import lambdas, special_members, virtuals
from ..conversions import values
from ..declarations import declarators
from ..entities import Coordinates, DataMember, Entity, Functions, Variable
from ..names import access as access_control
from ..names import lookup
from ..names.scopes import Scope
from ..tree import Expression
from . import analyse, built_in, constants, operators

MOST_ARROWS = 16  # Of overloaded `->` that lead to one another.


def access(node: Node, scope: Scope) -> Expression:
    name = node.field.name
    if isinstance(node.name, c_ast.ID) and node.type == "." and name in ("x", "y", "z"):
        coordinates = scope.find(node.name.name)
        if isinstance(coordinates, Coordinates):
            return tree.Coordinate(c.UNSIGNED, node.coord, coordinates.axes["xyz".index(name)])
    owner = owner_in(node, scope)
    return select(owner, find(owner.type, node.field, scope), node, scope)


def owner_in(node: Node, scope: Scope) -> Expression:
    """The object before a `.`, or that which a `->` leads to."""
    owner = _object_before(node.type, analyse.typed(node.name, scope), node.field.name, scope, node.coord)
    if not isinstance(owner.type, c.Structure):
        notes = [f"write `->{node.field.name}`"] if isinstance(owner.type, c.PointerTo) else []
        message = f"`{owner.type}` is not a struct, so it has no member `{node.field.name}`"
        ill_formed(message, node.coord, *notes)
    if not owner.type.record.is_defined:
        declarators.size_of(owner.type, node.field.coord)
    owner.type.record.complete()
    return values.as_object(owner, scope)


def _object_before(symbol: str, owner: Expression, name: str, scope: Scope, span: Span) -> Expression:
    if symbol == ".":
        return owner
    for _ in range(MOST_ARROWS):
        if isinstance(owner.type, c.Structure):
            result = operators.overloaded("->", [owner], scope, span)
            owner = result or ill_formed(f"`{owner.type}` is not a pointer", owner.span, f"write `.{name}`")
    if isinstance(owner.type, c.Structure):
        fail("limit", f"this `operator->` leads to more than {MOST_ARROWS} others", span)
    return built_in.dereference("->", values.read(owner, scope), span)


def _naming_class(owner: c.CType, name: Node, scope: Scope) -> c.CType:
    """The class in which the name after a `.` is looked up. In `a.Base::f`, that is the base."""
    *qualifier, _ = parts_of(name.name)
    if not qualifier:
        return owner
    is_one_word = len(qualifier) == 1 and qualifier[0].arguments is None
    own = lookup.member_of(owner, qualifier[0].word) if is_one_word else None
    found = own if isinstance(own, c.Structure) else scope.require(LongName(qualifier), name.coord)
    if not isinstance(found, c.CType) or not c.is_same_or_base(found, owner):
        ill_formed(f"`{LongName(qualifier)}` is not a base of `{owner.plain}`", name.coord)
    return found


def find(owner: c.CType, name: Node, scope: Scope) -> Entity:
    """What the name after a `.` stands for in the object's class."""
    last = parts_of(name.name)[-1]
    found = lookup.member_of(_naming_class(owner, name, scope), last.word)
    if not found:
        ill_formed(f"`{owner.plain}` has no member `{name.name}`", name.coord)
    return found if last.arguments is None else lookup.with_arguments(found, last, scope, False, name.coord)


def as_named(owner: Expression, name: Node, scope: Scope) -> Expression:
    """The object, as one of the class in which the name is looked up."""
    return values.base_of(owner, _naming_class(owner.type, name, scope), scope)


def select(owner: Expression, found: Entity, node: Node, scope: Scope) -> Expression:
    """The member that was found, of that object."""
    word = parts_of(node.field.name)[-1].word
    named = as_named(owner, node.field, scope)
    if not isinstance(found, Functions):
        whole = c.record_of(owner.type) if isinstance(found, DataMember) else None
        access_control.check_name(scope, c.record_of(named.type), word, node.field.coord, whole)
    if isinstance(found, DataMember):
        return _of_object(named, found, scope, node.coord)
    return values.after(owner, analyse.entity(found, word, scope, node.coord), scope)


def _of_object(owner: Expression, field: DataMember, scope: Scope, span: Span) -> Expression:
    *anonymous, member = field.record.path_to(field.name)
    holder = values.base_of(owner, c.Structure(field.record), scope, ignores_access=True)
    return values.member(values.along(holder, tuple(anonymous)), member, span)


def type_of_this(scope: Scope, record: c.Record) -> c.CType | None:
    """The type of `*this`, if there is one here that has the members of that class."""
    this = scope.find_in_blocks("this")
    if not (isinstance(this, Variable) and isinstance(this.type, c.PointerTo)):
        return None
    type = this.type.target
    home = scope.frame and scope.frame.routine.home.record
    # After `[*this]`, it is the lambda's own copy.
    if home and home.closure and this in home.closure.members:
        type = this_object(scope, this.span).type
    return type if c.is_same_or_base(c.Structure(record), type) else None


def this_object(scope: Scope, span: Span) -> Expression:
    this = scope.find_in_blocks("this")
    assert isinstance(this, Variable)
    return values.pointee(lambdas.use(this, scope, span), span)


def this_as_qualified(name: str, owner: c.Record, scope: Scope, span: Span) -> Expression | None:
    """In `B::x`, the `B` in `*this`, where that tells which of several bases of type `owner` is meant."""
    *qualifier, _ = parts_of(name)
    this = type_of_this(scope, owner) if qualifier else None
    if not this or len(c.paths_to_base(this, c.Structure(owner))) < 2:
        return None
    named = scope.require(LongName(qualifier), span)
    return values.base_of(this_object(scope, span), named, scope) if isinstance(named, c.CType) else None


def of_this(field: DataMember, name: str, scope: Scope, span: Span) -> Expression:
    """A data member that is named with no object, and so belongs to `*this`."""
    if base := this_as_qualified(name, field.record, scope, span):
        return _of_object(base, field, scope, span)
    if type := type_of_this(scope, field.record):
        if type.plain != c.Structure(field.record):
            access_control.check_name(scope, c.record_of(type), field.name, span, c.record_of(type))
        return _of_object(this_object(scope, span), field, scope, span)
    if not scope.is_unevaluated:
        ill_formed(f"`{field.name}` is a member of `{field.record.name}`, so it needs an object", span)
    return _of_object(tree.example_of(c.ReferenceTo(c.Structure(field.record)), span), field, scope, span)


def call_destructor(node: DestructorCall, scope: Scope) -> Expression:
    """`p->~T()`. For a type with no destructor, it does nothing."""
    span, name = node.coord, node.name.name
    owner = _object_before(node.symbol, analyse.typed(node.owner, scope), name, scope, span)
    object = values.as_object(owner, scope)
    if node.is_qualified and c.is_scalar(object.type):
        return tree.Convert(c.VOID, span, object)
    named = scope.find(name, span=span)
    if not isinstance(named, c.CType):
        named = lookup.member_of(object.type, name) or scope.refuse(name, node.name.coord)
    is_array = isinstance(named, c.ArrayOf)
    if not isinstance(named, c.CType) or not c.is_same_or_base(named, object.type) or is_array:
        ill_formed(f"this is a `{object.type}`, and not a `{name}`", span)
    object = values.base_of(object, named, scope)
    declarators.size_of(object.type, span)
    if not (routine := special_members.destructor_of(object.type, scope, span)):
        return tree.Convert(c.VOID, span, object)
    is_virtual = not node.is_qualified and virtuals.needs_dispatch(routine, object)
    return tree.Call(c.VOID, span, routine, object, [], is_virtual)


def offset_of(call: Node, scope: Scope) -> int:
    """The value of `offsetof(T, a.b[2])`."""
    owner, designator = call.args.exprs

    def locate(node: Node) -> tuple[c.CType, int]:
        is_first = isinstance(node, c_ast.ID)
        type, offset = (declarators.type_of(owner, scope), 0) if is_first else locate(node.name)
        if isinstance(node, c_ast.ArrayRef) and isinstance(type, c.ArrayOf):
            index = constants.integer(node.subscript, scope, "a subscript")
            return type.element, offset + index * type.element.ir.size
        declarators.size_of(type, node.coord)
        field = None
        if not isinstance(node, c_ast.ArrayRef):
            field = find(type, node if is_first else node.field, scope)
        if not isinstance(field, DataMember):
            ill_formed(f"`{type}` has no such part", node.coord)
        to_base = access_control.path_to_base(scope, type, c.Structure(field.record), node.coord)
        path = to_base + field.record.path_to(field.name)
        return path[-1].type, offset + c.offset_of(path)

    return locate(designator)[1] % 2**64
