"""Rewrites a range-based `for` as the plain one that it stands for ([stmt.ranged]).

    for (T x : array)       =>   for (auto at = 0; at < N; ++at) { T x = array[at]; ... }
    for (T x : object)      =>   for (auto at = object.begin(), end = object.end(); at != end; ++at) ...

An array is counted through, and not walked by a pointer, as the passes can follow a counter.
"""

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
    """The syntax of the plain loop. The range is evaluated now, and declared in the current scope."""
    span, items = node.coord, node.range
    if isinstance(items, c_ast.InitList) and items.exprs:
        element = expressions.type_of(items.exprs[0], code.scope).plain.qualified(const=True)
        term = initialisers.construct(code, c.array_of(element, len(items.exprs)), items)
    else:
        term = expressions.evaluate(code, items, wants_lvalue=True)
    if not isinstance(term.type, c.ArrayOf | c.Structure):
        fail("type", f"a range-based `for` needs an array or a class, not a `{term.type}`", items.coord)
    whole, type = lvalues.object_of(lvalues.with_origin(code, term)), c.ReferenceTo(term.type)
    host_constants.check_address(code, whole.address, items.coord)
    slot = code.at(span).local(type.ir, "range")
    code.store(slot, whole.address)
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
        start = [declared("$at", c_ast.Constant("number", "0", span))]
        test = c_ast.BinaryOp("<", name("$at"), c_ast.Constant("number", str(term.type.count), span), span)
        current = c_ast.ArrayRef(name("the range"), name("$at"), span)
    else:
        start = [declared("$at", limit("begin")), declared("$end", limit("end"))]
        test = c_ast.BinaryOp("!=", name("$at"), name("$end"), span)
        current = c_ast.UnaryOp("*", name("$at"), span)
    written = node.variable
    variable = c_ast.Decl(written.name, written.quals, [], [], [], written.type, current, None, written.coord)
    body = c_ast.Compound([variable, node.stmt], span)
    return c_ast.For(c_ast.DeclList(start, span), test, c_ast.UnaryOp("++", name("$at"), span), body, span)
