"""Types an expression: resolves its names, and hands each construct to the module that knows its rules."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from pycparser import c_ast

from ....diagnostics import Span
from ...errors import fail, ill_formed
from ...syntax import nodes
from ...syntax.nodes import Node
from ...syntax.parser import parse_expression
from ...text import literals
from ...text.vocabulary import FUNCTION_NAMES
from .. import c_types as c
from .. import statements, tree
from ..classes import lambdas
from ..conversions import initialisation, lists, overload_sets, values
from ..declarations import declarators
from ..entities import Coordinates, DataMember, Entity, Functions, Pack, Value, Variable
from ..names.scopes import Scope
from ..templates import packs
from ..tree import Expression
from . import allocation, calls, casts, conditional, launches, members, operators, traits, user_literals

EMPTY_FOLDS = {"&&": 1, "||": 0}


def expression(node: Node, scope: Scope) -> Expression:
    """An expression's typed tree. A list in braces and a set of overloads have no type yet."""
    if isinstance(node, Expression):
        return node
    span = node.coord
    match node:
        case c_ast.ID():
            return _name(node.name, scope, span)
        case c_ast.Constant():
            return _literal(node)
        case c_ast.BinaryOp():
            left, right = expression(node.left, scope), expression(node.right, scope)
            return operators.binary(node.op, left, right, scope, span)
        case c_ast.ArrayRef():
            array, index = expression(node.name, scope), expression(node.subscript, scope)
            return operators.binary("[]", array, index, scope, span)
        case c_ast.StructRef():
            return members.access(node, scope)
        case c_ast.Assignment():
            target, source = expression(node.lvalue, scope), expression(node.rvalue, scope)
            return operators.binary(node.op, target, source, scope, span)
        case c_ast.FuncCall(name=c_ast.ID(name="offsetof")):
            return tree.Literal(c.SIZE, span, members.offset_of(node, scope), "offsetof")
        case c_ast.FuncCall():
            return calls.call(node, scope)
        case c_ast.UnaryOp(op="sizeof" | "alignof"):
            return _size_or_alignment(node, scope)
        case c_ast.UnaryOp(op="noexcept"):
            unevaluated = typed(node.expr, scope.unevaluated())
            return tree.Literal(c.BOOL, span, traits.is_noexcept(unevaluated, scope))
        case c_ast.UnaryOp():
            return operators.unary(node, scope)
        case c_ast.Cast():
            wanted = declarators.type_of(node.to_type, scope)
            return casts.in_brackets(wanted, expression(node.expr, scope), scope, span)
        case nodes.NamedCast():
            wanted = declarators.type_in(node.to_type, scope)
            return casts.named(node.keyword, wanted, expression(node.expr, scope), scope, span)
        case c_ast.CompoundLiteral():
            return casts.functional(node.type, node.init, scope, span)
        case c_ast.TernaryOp():
            test = condition(node.cond, scope)
            if_true, if_false = typed(node.iftrue, scope), typed(node.iffalse, scope)
            return conditional.choice(test, if_true, if_false, scope, span)
        case c_ast.ExprList():
            operands = [typed(operand, scope) for operand in node.exprs]
            return reduce(lambda left, right: operators.binary(",", left, right, scope, span), operands)
        case c_ast.InitList():
            return _braced_list(node, scope)
        case nodes.Unparsed():
            return expression(parse_expression(node.tokens, scope), scope)
        case nodes.Launch():
            return launches.launch(node, scope)
        case nodes.Lambda():
            return lambdas.closure_object(node, scope)
        case nodes.StatementExpression() if scope.frame:
            return statements.StatementExpressionReader(scope.frame.routine, scope).expression(node.body)
        case nodes.UserLiteral():
            return user_literals.call(node, scope)
        case nodes.Fold():
            return _fold(node, scope)
        case nodes.SizeOfPack():
            pack = packs.pack_called(node.name, scope)
            if not isinstance(pack, Pack):
                fail("type", f"`{node.name}` is not a pack", span)
            return tree.Literal(c.SIZE, span, len(pack.items), "sizeof...")
        case nodes.Trait():
            return tree.Literal(c.BOOL, span, traits.holds(node, scope))
        case nodes.New():
            return allocation.new(node, scope)
        case nodes.Delete():
            return allocation.delete(node, scope)
        case nodes.DestructorCall():
            return members.call_destructor(node, scope)
    fail("syntax", "this cannot be used as an expression", span)


def typed(node: Node, scope: Scope) -> Expression:
    """As `expression`, for a place where it must have a type."""
    return values.check_typed(expression(node, scope))


def condition(node: Node, scope: Scope) -> Expression:
    """An expression that is converted to `bool`."""
    if isinstance(node, c_ast.Assignment) and node.op == "=" and isinstance(node.rvalue, c_ast.Constant):
        advice = "to compare, write `==`"
        scope.compilation.warn("this condition assigns, and does not compare", node.coord, advice)
    return initialisation.to_bool(expression(node, scope), scope)


def arguments(items: Sequence[Node], scope: Scope) -> list[Expression]:
    """The items of a list, with each pack expanded."""
    found = []
    for item in items:
        if isinstance(item, nodes.PackExpansion):
            for inner in packs.scopes_for(item.tokens, scope, item.coord):
                found.append(expression(item.pattern, inner))
        else:
            found.append(expression(item, scope))
    return found


def _name(name: str, scope: Scope, span: Span) -> Expression:
    if name in FUNCTION_NAMES and scope.frame:
        return string(scope.frame.routine.word.encode(), span)
    return entity(scope.require(name, span), name, scope, span)


def entity(found: Entity, name: str, scope: Scope, span: Span) -> Expression:
    """What a name that stands for this entity comes to, as an expression."""
    match found:
        case Variable(storage="host") if not scope.is_unevaluated:
            note = "pass it to the kernel as an argument, or declare it `__device__` or `__constant__`"
            fail("type", f"`{name}` is a host variable, so device code cannot use it", span, note)
        case Variable():
            return lambdas.use(found, scope, span)
        case Value(type, number):
            return tree.Literal(type, span, number, found.spelling or name)
        case DataMember():
            return members.of_this(found, name, scope, span)
        case Coordinates(type_name, axes):
            vector = scope.top.library.find(type_name)
            assert isinstance(vector, c.Structure) and vector.record.complete()
            parts: list[Expression] = [tree.Coordinate(c.UNSIGNED, span, axis) for axis in axes]
            return tree.Aggregate(vector, span, [*vector.record.members.values()], parts)
        case Functions():
            return overload_sets.named(found, scope, span)
    ill_formed(f"`{name}` is a type, not a value", span)


def _literal(node: Node) -> Expression:
    span = node.coord
    if node.type == "string":
        return string(node.value, span)
    if node.value == "nullptr":
        return tree.Literal(c.NULLPTR, span, 0)
    if node.type == "word":
        return tree.Literal(c.BOOL, span, int(node.value == "true"))
    spelling, number = (literals.number if node.type == "number" else literals.character)(node.value, span)
    return tree.Literal(declarators.number_type(spelling), span, number)


def string(text: bytes, span: Span) -> Expression:
    array = c.array_of(c.CHAR.qualified(const=True), len(text) + 1)
    return tree.String(array, span, text, category=tree.LVALUE)


def _braced_list(node: Node, scope: Scope) -> Expression:
    braces = tree.BracedList(lists.BRACES, node.coord, [])
    for item in node.exprs:
        if isinstance(item, c_ast.NamedInitializer):
            braces.designators[len(braces.items)], item = item.name, item.expr
        braces.items += arguments([item], scope)
    return braces


def _size_or_alignment(node: Node, scope: Scope) -> Expression:
    span = node.coord
    if isinstance(node.expr, c_ast.Typename):
        type = c.without_reference(declarators.type_of(node.expr, scope))
    else:
        operand = typed(node.expr, scope.unevaluated())
        if values.bit_field_of(operand):
            ill_formed("a bit-field has no size in bytes", span)
        type = operand.type
        if node.op == "alignof" and isinstance(operand, tree.Name) and operand.variable.alignment:
            return tree.Literal(c.SIZE, span, operand.variable.alignment, node.op)
    if node.op == "sizeof" and (varying := scope.compilation.dialect.varying_size(type, scope, span)):
        return varying
    declarators.size_of(type if node.op == "sizeof" else c.element_of(type), span)
    return tree.Literal(c.SIZE, span, c.room_for(type) if node.op == "sizeof" else type.alignment, node.op)


def _fold(node: nodes.Fold, scope: Scope) -> Expression:
    """`(a + ...)` is `a0 + (a1 + a2)`, and `(... + a)` is `(a0 + a1) + a2` ([expr.prim.fold])."""
    left, right, span = node.left, node.right, node.coord
    is_to_right = left is not None and (right is None or packs.names_any(left.tokens, scope))
    items = [side if (side is left) == is_to_right else side.pattern for side in (left, right) if side]
    operands = arguments(items, scope)
    if not operands and node.op in EMPTY_FOLDS:
        return tree.Literal(c.BOOL, span, EMPTY_FOLDS[node.op])
    if not operands:
        if node.op != ",":
            ill_formed(f"a fold by `{node.op}` needs an operand", span)
        return values.nothing(span)
    if is_to_right:
        backwards = reversed(operands)
        return reduce(lambda rest, first: operators.binary(node.op, first, rest, scope, span), backwards)
    return reduce(lambda start, last: operators.binary(node.op, start, last, scope, span), operands)
