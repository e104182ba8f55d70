"""Pointers to members ([dcl.mptr]), as arithmetic on numbers.

A pointer to a data member is the member's offset, and null is -1, as on the host. A pointer to a member
function has a plain function pointer in its low half, and an offset to add to `this` in its high half:

    s.*data             =>    *(T *)((char *)&s + data)
    (s.*function)(a)    =>    low(function)((char *)&s + high(function), a)

That plain function is a *thunk*, which takes the object as a parameter and makes the call, be it virtual.
"""

from __future__ import annotations

from pycparser import c_ast

from ....diagnostics import Span
from ...errors import ill_formed
from ...syntax.names import parts_of
from ...syntax.nodes import Node
from .. import c_types as c
from .. import tree
from ..classes import virtuals
from ..conversions import overload_sets, standard, values
from ..declarations import signatures
from ..entities import DataMember, Functions, Variable
from ..names import access
from ..names.scopes import Frame, Scope
from ..routines import Routine
from ..tree import Expression
from . import analyse, calls, operators, traits

HALF = 1 << 32


def _number(value: int, span: Span) -> Expression:
    return tree.Literal(c.LONG, span, value)


def _combined(left: Expression, symbol: str, right: int) -> Expression:
    """Arithmetic on the number that a pointer to a member is."""
    type = c.BOOL if symbol == "!=" else c.LONG
    return tree.Binary(type, left.span, symbol, values.converted(left, c.LONG), _number(right, left.span))


# ---- Making one


def address_of(node: Node, scope: Scope, span: Span) -> Expression | None:
    """`&S::x` or `&S::f`. None if the operand is anything but the qualified name of an object's member."""
    if type(node) is not c_ast.ID or len(parts_of(node.name)) == 1:
        return None
    found = scope.find(node.name, span=node.coord)
    if isinstance(found, Functions) and found.record:
        return overload_sets.addressed(found, scope, span)
    if not isinstance(found, DataMember):
        return None
    path = found.record.path_to(found.name)
    if path[-1].bits or isinstance(path[-1].type, c.ReferenceTo):
        ill_formed("nothing can point to a bit-field or to a reference", span)
    pointer = c.MemberPointer(c.Structure(found.record), path[-1].type)
    return tree.Literal(pointer, span, c.offset_of(path), f"&{node.name}")


def type_of(routine: Routine) -> c.MemberPointer:
    assert routine.receiver
    return c.MemberPointer(routine.receiver.plain, traits.type_of(routine))


def to_function(routine: Routine, scope: Scope, span: Span) -> Expression:
    thunks, key = routine.home.table.routines, ("thunk", routine)
    if key not in thunks:
        thunks[key] = _thunk(routine)
    compilation = scope.compilation
    if signatures.is_for_device(routine):
        number = compilation.address_of(thunks[key])
    else:  # Only its type is wanted.
        number = compilation.number_for(routine, str(routine))
    return tree.Literal(type_of(routine), span, number, f"&{routine.title}")


def _thunk(member: Routine) -> Routine:
    """The function that takes an object's address and the member's arguments, and calls the member."""
    assert member.receiver and member.returns
    span, returns = member.span, member.returns
    thunk = Routine(
        f"thunk_{member.plain_name}", returns, (c.BYTE_POINTER, *member.parameters), member.home.top, span
    )
    frame = Frame(thunk)
    address, *parameters = (
        Variable(f"argument{position}", type, span, frame=frame, is_parameter=True)
        for position, type in enumerate(thunk.parameters)
    )
    object = values.pointee(values.converted(calls.handed_on(address), c.PointerTo(member.receiver)), span)
    arguments = [calls.handed_on(parameter) for parameter in parameters]
    is_virtual = virtuals.needs_dispatch(member, object)
    type, category = c.without_reference(returns), tree.category_of(returns)
    result: Expression = tree.Call(type, span, member, object, arguments, is_virtual, category=category)
    if result.is_object:
        result = tree.AddressOf(returns, span, result)
    body = tree.Block(span, [tree.Jump(span, "return", result)])
    thunk.body = tree.Function(thunk, span, None, [address, *parameters], body, span)
    return thunk


def null(type: c.MemberPointer, span: Span) -> Expression:
    return tree.Literal(type.plain, span, type.null, "nullptr")


# ---- Conversions ([conv.mem])


def converts(source: c.CType, target: c.CType) -> bool:
    """Whether it may gain qualifiers, lose a `noexcept`, or count as a member of a derived class."""
    if not (isinstance(source, c.MemberPointer) and isinstance(target, c.MemberPointer)):
        return False
    is_alike = c.is_same_or_base(target.target, source.target) and not c.is_base(target.target, source.target)
    is_as_qualified = target.target.is_as_qualified_as(source.target)
    return is_alike and is_as_qualified and c.is_same_or_base(source.owner, target.owner)


def converted(value: Expression, target: c.CType, scope: Scope) -> Expression:
    """A null pointer constant or a pointer to a member, as a `bool` or as another such pointer."""
    source, span = value.type, value.span
    if isinstance(source, c.MemberPointer) and not isinstance(target, c.MemberPointer):
        return _combined(value, "!=", source.null)
    assert isinstance(target, c.MemberPointer)
    if not isinstance(source, c.MemberPointer):
        return values.after(value, null(target, span), scope)
    distance = c.offset_of(access.path_to_base(scope, target.owner, source.owner, span))
    distance -= c.offset_of(access.path_to_base(scope, source.owner, target.owner, span))
    if not distance:
        return tree.Convert(target, span, value)
    step = distance * HALF if target.is_to_function else distance

    def moved(pointer: Expression) -> Expression:
        test = _combined(pointer, "!=", source.null)
        further = tree.Convert(target, span, _combined(pointer, "+", step))
        return tree.Conditional(target, span, test, further, null(target, span))

    return values.let("member", value, moved, scope, span)


def compared(symbol: str, left: Expression, right: Expression, scope: Scope, span: Span) -> Expression | None:
    """`==` or `!=`, if one operand converts to the type of the other."""
    if not (symbol in ("==", "!=") and (type := composite(left, right))):
        return None
    first, second = (values.converted(standard.apply(side, type, scope), c.LONG) for side in (left, right))
    return tree.Binary(c.BOOL, span, symbol, first, second)


def composite(left: Expression, right: Expression) -> c.MemberPointer | None:
    for first, second in ((left, right), (right, left)):
        type = first.type
        if isinstance(type, c.MemberPointer) and isinstance(second.type, c.MemberPointer):
            type = c.MemberPointer(type.owner, type.target.qualified_as(second.type.target))
        if isinstance(type, c.MemberPointer) and (standard.is_null(second) or converts(second.type, type)):
            return type
    return None


# ---- Using one ([expr.mptr.oper])


def _operands(
    symbol: str, left: Expression, right: Expression, scope: Scope, span: Span
) -> tuple[Expression, Expression, c.MemberPointer]:
    """The object as one of the member's class, the pointer, and the pointer's type."""
    pointer = values.read(right, scope)
    if symbol == "->*" and isinstance((address := values.read(left, scope)).type, c.PointerTo):
        left = values.pointee(address, span)
    elif symbol == "->*":
        ill_formed(f"`->*` needs a pointer on its left, not a `{left.type}`", span)
    type = pointer.type
    if not isinstance(type, c.MemberPointer) or not c.is_same_or_base(type.owner, left.type):
        ill_formed(f"a `{type}` does not point to a member of `{left.type}`", span)
    return values.base_of(values.as_object(left, scope), type.owner, scope), pointer, type


def _bytes_into(object: Expression, offset: Expression) -> Expression:
    start = values.converted(tree.AddressOf(c.PointerTo(object.type), object.span, object), c.BYTE_POINTER)
    return tree.Binary(c.BYTE_POINTER, object.span, "+", start, offset)


def member(symbol: str, left: Expression, right: Expression, scope: Scope, span: Span) -> Expression:
    """`left.*right` or `left->*right`, for a data member."""
    object, pointer, type = _operands(symbol, left, right, scope, span)
    if type.is_to_function:
        ill_formed("a pointer to a member function can only be called", span, "write `(a.*f)(...)`")
    target = type.target.qualified_as(object.type)
    address = _bytes_into(object, values.converted(pointer, c.LONG))
    return tree.Dereference(
        target, span, tree.Convert(c.PointerTo(target), span, address), category=object.category
    )


def call(node: Node, scope: Scope) -> Expression:
    """`(left.*right)(...)` or `(left->*right)(...)`."""
    symbol, span = node.name.op, node.coord
    left, right = analyse.typed(node.name.left, scope), analyse.typed(node.name.right, scope)
    if symbol == "->*" and (result := operators.overloaded(symbol, [left, right], scope, span)):
        return calls.call_object(result, node, scope)
    if not (
        isinstance(right.type, c.MemberPointer) and isinstance(function := right.type.target, c.FunctionType)
    ):
        return calls.call_object(member(symbol, left, right, scope, span), node, scope)
    object, pointer, _ = _operands(symbol, left, right, scope, span)
    if not _may_call(function, object):
        ill_formed(f"a `{pointer.type}` cannot be called on this `{object.type}`", span)

    # The object comes first, and each half of the pointer needs the whole.
    address = Variable("object", c.PointerTo(object.type), span, "value", scope.frame)
    whole = Variable("member", c.LONG, span, "value", scope.frame)
    thunk = c.FunctionType(
        function.returns, (c.BYTE_POINTER, *function.parameters), is_noexcept=function.is_noexcept
    )
    number = _combined(values.name_of(whole, span), "&", HALF - 1)
    low: Expression = tree.Convert(c.PointerTo(thunk), span, number)
    high = _combined(values.name_of(whole, span), ">>", 32)
    this = _bytes_into(values.pointee(values.name_of(address, span), span), high)
    low = tree.Let(low.type, span, whole, values.converted(pointer, c.LONG), low)
    low = tree.Let(low.type, span, address, tree.AddressOf(address.type, span, object), low)
    return calls.call_through(low, [this, *analyse.arguments(node.args.exprs, scope)], scope, span)


def _may_call(function: c.FunctionType, object: Expression) -> bool:
    """Whether the qualifiers after the function's parameters suit the object."""
    words, is_lvalue = set(function.suffix), object.category is tree.LVALUE
    if not words >= set(object.type.qualifiers.split()):
        return False
    return "&&" not in words if is_lvalue else "&" not in words or "const" in words
