"""Rewrites a range-based `for` as the plain one that it stands for ([stmt.ranged]).

    for (T x : array)       =>   for (int at = 0; at < N; ++at) { T x = array[at]; ... }
    for (T x : object)      =>   for (auto at = object.begin(), end = object.end(); at != end; ++at)
                                     { T x = *at; ... }

An array is counted through, and not walked by a pointer, as the passes can follow a counter.
"""

from __future__ import annotations

from pycparser import c_ast

from ..errors import ill_formed
from ..syntax.nodes import Node, RangeFor
from . import c_types as c
from . import tree
from .conversions import initialisation, values
from .declarations import variables
from .entities import Functions
from .expressions import analyse, built_in, calls, operators
from .names import lookup
from .names.scopes import Scope


def as_plain_loop(node: RangeFor, scope: Scope) -> tuple[list[tree.Statement], Node]:
    """The hidden variables, and a `for` with typed parts, whose body is the current element."""
    span = node.coord
    items = analyse.expression(node.range, scope)
    declared = list[tree.Statement]()

    def hidden(name: str, type: c.CType, value: tree.Expression) -> tree.Expression:
        variable, statement = variables.hidden(name, type, value, scope)
        declared.append(statement)
        return values.name_of(variable, span)

    if isinstance(items, tree.BracedList) and items.items:
        element = c.decayed(items.items[0].type).qualified(const=True)
        items = initialisation.copy_initialise(c.array_of(element, len(items.items)), items, scope)
    if not (isinstance(items.type, c.ArrayOf) or c.is_class_or_enum(items.type)):
        ill_formed(f"a range-based `for` needs an array or a class, not a `{items.type}`", items.span)
    whole = hidden("range", c.ReferenceTo(items.type, items.category is not tree.LVALUE), items)
    if isinstance(whole.type, c.ArrayOf):
        at = hidden("at", c.INT, tree.Literal(c.INT, span, 0))
        test = built_in.binary("<", at, tree.Literal(c.INT, span, whole.type.count), scope, span)
        current = built_in.subscript(whole, at, scope, span)
    else:
        begin, end = (_limit(word, whole, scope) for word in ("begin", "end"))
        at = hidden("at", c.decayed(begin.type), begin)
        test = operators.binary("!=", at, hidden("end", c.decayed(end.type), end), scope, span)
        current = operators.unary(c_ast.UnaryOp("*", at, span), scope)
    return declared, c_ast.For(None, test, c_ast.UnaryOp("++", at, span), current, span)


def _limit(word: str, whole: tree.Expression, scope: Scope) -> tree.Expression:
    """The class's own `begin` or `end` if it has both, and otherwise the function beside it."""
    own = {name: lookup.member_of(whole.type, name) for name in ("begin", "end")}
    if all(own.values()) and isinstance(found := own[word], Functions):
        return calls.member_call(found, whole, [], scope, whole.span)
    return calls.free_call(Functions(word, ()), [whole], scope, whole.span)
