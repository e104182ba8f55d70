"""A range-based `for`, as the plain one that it stands for."""

from __future__ import annotations

from pycparser import c_ast

from ..errors import fail
from ..semantics import c_types as c
from ..semantics import lookup
from ..semantics.checks import host_constants
from ..semantics.scopes import Object
from ..syntax.nodes import Arguments, Node, RangeFor
from . import expressions, initialisers, lvalues
from .emitter import Emitter


def as_plain_loop(code: Emitter, node: RangeFor) -> Node:
    """It declares the range in the current scope. An array is counted through, which passes can follow."""
    span, items = node.coord, node.range
    if isinstance(items, c_ast.InitList) and items.exprs:
        element = expressions.type_of(items.exprs[0], code.scope).plain.qualified(const=True)
        term = initialisers.construct(code, c.array_of(element, len(items.exprs)), items)
    else:
        term = expressions.evaluate(code, items, wants_place=True)
    if not isinstance(term.type, c.ArrayOf | c.Structure):
        fail("type", f"a `{term.type}` has no end for this loop to stop at", items.coord)
    whole, type = lvalues.object_of(lvalues.with_origin(code, term)), c.ReferenceTo(term.type)
    host_constants.check_address(code, whole.address, items.coord)
    code.store(slot := code.at(span).local(type.ir, "range"), whole.address)
    code.scope.names["the range"] = Object(type, slot)

    def name(text: str) -> Node:
        return c_ast.ID(text, span)

    def limit(word: str) -> Node:
        if lookup.member_of(term.type, "begin"):
            member = c_ast.StructRef(name("the range"), ".", name(word), span)
            return c_ast.FuncCall(member, Arguments([], span), span)
        return c_ast.FuncCall(name(word), Arguments([name("the range")], span), span)

    def declared(text: str, value: Node) -> Node:
        auto = c_ast.TypeDecl(text, [], None, c_ast.IdentifierType(["auto"], span), span)
        return c_ast.Decl(text, [], [], [], [], auto, value, None, span)

    if isinstance(term.type, c.ArrayOf):
        first, last = (c_ast.Constant("number", str(each), span) for each in (0, term.type.count))
        item, test = (
            c_ast.ArrayRef(name("the range"), name("$at"), span),
            c_ast.BinaryOp("<", name("$at"), last, span),
        )
        start = [declared("$at", first)]
    else:
        first, last = limit("begin"), limit("end")
        item, test = (
            c_ast.UnaryOp("*", name("$at"), span),
            c_ast.BinaryOp("!=", name("$at"), name("$end"), span),
        )
        start = [declared("$at", first), declared("$end", last)]
    each = node.variable
    variable = c_ast.Decl(each.name, each.quals, [], [], [], each.type, item, None, each.coord)
    body = c_ast.Compound([variable, node.stmt], span)
    return c_ast.For(c_ast.DeclList(start, span), test, c_ast.UnaryOp("++", name("$at"), span), body, span)
