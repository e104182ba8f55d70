"""Lowers expressions. Each is checked and turned into operations in one walk of its tree."""

from __future__ import annotations

from pycparser import c_ast

from ..diagnostics import Span
from ..ir import types as ir
from ..ir.nodes import FALSE, TRUE, Constant, Operand, Region, Variable
from . import c_types as c
from . import calls, constants, conversions, declarators, initialisers, literals, operators, places
from .emitter import Emitter, Place, Rvalue, Term, nothing
from .errors import fail, unsupported
from .scopes import Coordinates, Enumerator, Functions, Object, Scope
from .syntax import NamedCast, Node


def value(code: Emitter, node: Node) -> Rvalue:
    return places.read(code, evaluate(code, node))


def condition(code: Emitter, node: Node) -> Operand:
    return conversions.truth(code, value(code, node))


def type_of(node: Node, scope: Scope) -> c.CType:
    """The type of an expression that is not run."""
    if node not in scope.types:
        scope.types[node] = evaluate(Emitter(scope, is_unevaluated=True), node).type
    return scope.types[node]


def evaluate(code: Emitter, node: Node, wants_place: bool = False) -> Term:
    """`wants_place` says that the term is to be changed or have its address taken."""
    span = node.coord
    match node:
        case c_ast.ID():
            return _name(code, node.name, span)
        case c_ast.Constant():
            return _literal(code, node)
        case c_ast.BinaryOp(op="&&" | "||"):
            return _logical(code, node)
        case c_ast.BinaryOp():
            return operators.binary(code, node.op, value(code, node.left), value(code, node.right), span)
        case c_ast.ArrayRef():
            return operators.subscript(code, value(code, node.name), value(code, node.subscript), span)
        case c_ast.StructRef():
            return _member(code, node)
        case c_ast.Assignment():
            return _assignment(code, node)
        case c_ast.UnaryOp():
            return _unary(code, node)
        case c_ast.FuncCall(name=c_ast.ID(name="offsetof")):
            return Rvalue(c.UNSIGNED_LONG, Constant(ir.U64, constants.offset_of(node, code.scope)), span)
        case c_ast.FuncCall():
            return calls.call(code, node)
        case c_ast.Cast() | NamedCast():
            return _cast(code, node)
        case c_ast.TernaryOp():
            return _conditional(code, node, wants_place)
        case c_ast.CompoundLiteral():
            return initialisers.construct(code, declarators.type_of(node.type, code.scope), node.init)
        case c_ast.ExprList():
            for each in node.exprs[:-1]:
                evaluate(code, each)
            return evaluate(code, node.exprs[-1], wants_place)
    fail("syntax", "a list in braces cannot be used here", span)


def _name(code: Emitter, name: str, span: Span) -> Term:
    match code.scope.require(name, span):
        case Object(type, address, known):
            if address is None and not code.is_unevaluated:
                note = "pass it to the kernel as an argument, or declare it `__device__` or `__constant__`"
                fail("type", f"`{name}` is a host variable, so device code cannot use it", span, note)
            return Place(type, address or Constant(ir.pointer_into(type.ir), 0), span, known=known)
        case Enumerator(type, number):
            return Rvalue(type, number, span)
        case Coordinates(type_name, axes):
            vector = code.scope.top.library.find(type_name)
            assert isinstance(vector, c.Structure)
            return conversions.triple(code, vector, list(axes), span)
        case Functions():
            feature = code.scope.top.obstacle(name) or "function pointers"
            unsupported(
                feature, span, *[f"to call it, write `{name}(...)`"] * (feature == "function pointers")
            )
    fail("type", f"`{name}` is a type, not a value", span)


def _literal(code: Emitter, node: Node) -> Term:
    span = node.coord
    if node.type == "string":
        return string(code, node.value, span)
    if node.value == "nullptr":
        return Rvalue(c.NULLPTR, Constant(c.NULLPTR.ir, 0), span)
    if node.type == "word":
        return Rvalue(c.BOOL, TRUE if node.value == "true" else FALSE, span)
    type, number = (literals.number if node.type == "number" else literals.character)(node.value, span)
    return Rvalue(type, Constant(type.ir, number), span)


def string(code: Emitter, text: bytes, span: Span) -> Place:
    compilation, type = code.scope.top.compilation, c.array_of(c.CHAR.qualified(const=True), len(text) + 1)
    if text not in compilation.strings:
        name = compilation.unique("variable", "__string")
        compilation.strings[text] = Variable(name, "constant", type.ir, text, span=span)
    return Place(type, compilation.strings[text], span)


def _cast(code: Emitter, node: Node) -> Term:
    type = declarators.type_of(node.to_type, code.scope)
    if c.is_void(type):
        evaluate(code, node.expr)
        return nothing(node.coord)
    operand = value(code, node.expr)
    if isinstance(node, NamedCast) and not conversions.may_cast(node.keyword, operand, type):
        fail("type", f"`{node.keyword}` cannot convert `{operand.type}` to `{type}`", node.coord)
    return conversions.explicit(code, operand, type, node.coord)


def _member(code: Emitter, node: Node) -> Term:
    name, span = node.field.name, node.coord
    if isinstance(node.name, c_ast.ID) and node.type == "." and name in ("x", "y", "z"):
        entity = code.scope.find(node.name.name)
        if isinstance(entity, Coordinates):
            return Rvalue(c.UNSIGNED, entity.axes["xyz".index(name)], span)
    owner = evaluate(code, node.name, wants_place=node.type == ".")
    if node.type == "->":
        if isinstance(owner.type, c.Structure) and not owner.type.record.has_operators:
            fail("type", f"`{owner.type}` is not a pointer", owner.span, f"write `.{name}`")
        owner = operators.dereference(code, "->", places.read(code, owner), span)
    if not isinstance(owner.type, c.Structure):
        notes = [f"write `->{name}`"] * isinstance(owner.type, c.PointerTo)
        fail("type", f"`{owner.type}` is not a struct, so it has no member `{name}`", span, *notes)
    place = owner if isinstance(owner, Place) else Place(owner.type, owner.operand, span, is_temporary=True)
    for part in member_path(owner.type, node.field):
        place = places.member(code, place, part, span)
    return place


def member_path(type: c.Structure, name: Node) -> list[c.Member]:
    declarators.size_of(type, name.coord)
    if path := type.record.path_to(name.name):
        return path
    if name.name in type.record.methods:
        unsupported("member functions", name.coord)
    if name.name in type.record.inner_names:
        unsupported(
            "static members named through an object", name.coord, f"write `{type.plain}::{name.name}`"
        )
    fail("type", f"`{type.plain}` has no member `{name.name}`", name.coord)


def _unary(code: Emitter, node: Node) -> Term:
    symbol, span = node.op, node.coord
    match symbol:
        case "*":
            return operators.dereference(code, symbol, value(code, node.expr), span)
        case "&":
            term = evaluate(code, node.expr, wants_place=True)
            if not isinstance(term, Place) or term.is_temporary:
                fail("type", "this is a value and not an object, so it has no address", term.span)
            return places.address_of(code, term, span)
        case "++" | "--" | "p++" | "p--":
            place = _modifiable(code, node.expr)
            old, one = places.read(code, place), Rvalue(c.INT, Constant(ir.I32, 1), span)
            if isinstance(old.type, c.Structure) or old.type == c.BOOL:
                operators.refuse(code, symbol[-2:], span, old)
            new = operators.binary(code, symbol[-1], old, one, span)
            stored = places.write(code, place, conversions.implicit(code, new, place.type))
            return old if symbol[0] == "p" else stored
        case "+" | "-" | "~" | "!":
            return operators.unary(code, symbol, value(code, node.expr), span)
    if isinstance(node.expr, c_ast.Typename):
        type = declarators.type_of(node.expr, code.scope)
    else:
        type = type_of(node.expr, code.scope)
    size = declarators.size_of(type, span)
    return Rvalue(c.UNSIGNED_LONG, Constant(ir.U64, size if symbol == "sizeof" else type.ir.alignment), span)


def _modifiable(code: Emitter, node: Node) -> Place:
    term = evaluate(code, node, wants_place=True)
    if not isinstance(term, Place) or term.is_temporary:
        fail("type", "this is a value and not a variable, so it cannot be changed", term.span)
    if isinstance(term.type, c.ArrayOf):
        fail("type", "an array cannot be assigned as a whole", term.span)
    if term.type.const:
        fail("type", f"this is a `{term.type}`, so it cannot be changed", term.span)
    root = constants.root_of(term.address)
    if isinstance(root, Variable) and root.space == "constant":
        fail("type", f"`{root.name}` is `__constant__`, so only the host can change it", term.span)
    return term


def _assignment(code: Emitter, node: Node) -> Place:
    """C++17 evaluates the right side first."""
    if isinstance(node.lvalue, c_ast.BinaryOp):  # With an unknown type, `half *p = ...` reads as a product.
        _modifiable(code, node.lvalue)
    if isinstance(node.rvalue, c_ast.InitList):
        type = type_of(node.lvalue, code.scope).plain
        right = places.read(code, initialisers.construct(code, type, node.rvalue))
    else:
        right = value(code, node.rvalue)
    place = _modifiable(code, node.lvalue)
    if node.op != "=":
        right = operators.binary(code, node.op[:-1], places.read(code, place), right, node.coord)
    return places.write(code, place, conversions.implicit(code, right, place.type))


def _logical(code: Emitter, node: Node) -> Rvalue:
    span, settled = node.coord, TRUE if node.op == "||" else FALSE
    left = condition(code, node.left)
    with code.region(span) as rest:
        right = condition(code, node.right)
    if isinstance(left, Constant):
        code.ops += rest.ops if left != settled else []
        return Rvalue(c.BOOL, settled if left == settled else right, span)
    branches = [(rest, right), (Region(), settled)]
    return Rvalue(c.BOOL, _choose(code, left, branches[::-1] if node.op == "||" else branches, span), span)


def _choose(code: Emitter, test: Operand, branches: list[tuple[Region, Operand]], span: Span) -> Operand:
    """An `if` that gives the operand of the branch taken."""
    if isinstance(test, Constant):
        region, operand = branches[0 if test.value else 1]
        code.ops += region.ops
        return operand
    code.at(span)
    regions, type = [region for region, _ in branches], branches[0][1].type
    if type is ir.VOID:
        code.emit("if", test, regions=regions)
        return branches[0][1]
    for region, operand in branches:
        with code.inside(region):
            code.emit("yield", operand)
    return code.value("if", type, test, regions=regions)


def _conditional(code: Emitter, node: Node, wants_place: bool) -> Term:
    span, test = node.coord, condition(code, node.cond)
    with code.region(span) as first:
        left = evaluate(code, node.iftrue, wants_place)
    with code.region(span) as second:
        right = evaluate(code, node.iffalse, wants_place)
    if (
        wants_place
        and isinstance(left, Place)
        and isinstance(right, Place)
        and left.type.plain == right.type.plain
    ):
        if left.bits or right.bits:
            unsupported("assignments to a choice of bit-fields", span)
        address = _choose(code, test, [(first, left.address), (second, right.address)], span)
        type = left.type.qualified(right.type.const, right.type.volatile)
        return Place(type, address, span, is_temporary=left.is_temporary or right.is_temporary)
    with code.inside(first):
        left = places.read(code, left)
    with code.inside(second):
        right = places.read(code, right)
    type = _type_of_choice(left, right) or operators.refuse(code, "?:", span, left, right)
    result = code.temporary(type, span) if isinstance(type, c.Structure) else None
    branches = []
    for region, branch in ((first, left), (second, right)):
        with code.inside(region):
            if result:
                places.write(code, result, branch)
            given = nothing(span) if result or c.is_void(type) else conversions.implicit(code, branch, type)
        branches.append((region, given.operand))
    chosen = _choose(code, test, branches, span)
    return result or Rvalue(type, chosen, span)


def _type_of_choice(left: Rvalue, right: Rvalue) -> c.CType | None:
    if left.type.plain == right.type.plain:
        return left.type.plain
    if c.is_number(left.type) and c.is_number(right.type):
        return c.common_type(left.type, right.type)
    return operators.common_pointer(left, right)
