"""A lambda is an object of a class of its own: a member for each capture, and its body as `operator()`."""

from __future__ import annotations

from typing import NamedTuple

from pycparser import c_ast

from ...diagnostics import Span
from ...ir.nodes import Value
from ..errors import unsupported
from ..semantics import c_types as c
from ..semantics import records
from ..semantics.scopes import Field, Object, Scope
from ..syntax.names import Tokens, after, is_name, outside_brackets, value_at
from ..syntax.nodes import ClassBody, Lambda, Node
from ..syntax.parser import parse_expression
from ..text.tokens import BLANK, Token, tokens_at
from . import expressions, initialisers, lvalues, objects
from .emitter import Emitter, Place


class Capture(NamedTuple):
    given: Node
    is_reference: bool
    has_initialiser: bool = False  # As in `[copy = x]`.


def evaluate(code: Emitter, node: Lambda) -> Place:
    captures = _captures(node, code.scope)
    if node not in code.scope.types:
        fields = {name: _type_of(capture, code.scope) for name, capture in captures.items()}
        code.scope.types[node] = records.closure(
            ClassBody(False, [], _as_member(node)), fields, code.scope, node.coord
        )
    type = code.scope.types[node]
    assert isinstance(type, c.Structure)
    closure = code.temporary(type, node.coord)
    for name, (given, _, _) in captures.items():
        part = lvalues.member(code, closure, type.record.members[name], node.coord)
        if isinstance(part.type, c.ArrayOf):
            objects.copy_parts(code, part, lvalues.object_of(expressions.value(code, given)))
        else:
            initialisers.initialise(code, part, given)
    return closure


def _type_of(capture: Capture, scope: Scope) -> c.CType:
    type = expressions.type_of(capture.given, scope)
    if capture.is_reference:
        return c.ReferenceTo(type)
    return type.plain.qualified(const=type.const and not capture.has_initialiser)


def _captures(node: Lambda, scope: Scope) -> dict[str, Capture]:
    """`[=]` and `[&]` take each variable of the function that has the name of a word in the body."""
    found: dict[str, Capture] = {}
    commas = [at for at in outside_brackets(node.captures) if node.captures[at].value == ","]
    items = [
        node.captures[a + 1 : b] for a, b in zip([-1, *commas], [*commas, len(node.captures)], strict=True)
    ]
    for item in filter(None, items):
        is_reference = item[0].value == "&"
        if item[0].value == "*":
            unsupported("captures of `*this`", item[0].span)
        if len(item) == 1 and item[0].value in "&=":
            found |= {
                name: Capture(c_ast.ID(name, span), is_reference and name != "this")
                for name, span in _used(node, scope)
            }
        else:
            name, given = item[is_reference], item[is_reference + 2 :]
            value = parse_expression(given, scope) if given else c_ast.ID(name.value, name.span)
            found[name.value] = Capture(value, is_reference, bool(given))
    return found


def _used(node: Lambda, scope: Scope) -> list[tuple[str, Span]]:
    found = {"this": node.coord} if scope.find("this") else {}
    for at, token in enumerate(node.body):
        if is_name(token) and value_at(node.body, at - 1) not in (".", "->", "::"):
            around = (each.own(token.value, True) for each in scope.outward() if each.parent)
            local = next(filter(None, around), None)
            is_automatic = isinstance(local, Object) and isinstance(local.address, Value) and not local.known
            if is_automatic or (isinstance(local, Field) and local.record.is_closure):
                found.setdefault(token.value, token.span)
    return list(found.items())


def _as_member(node: Lambda) -> Tokens:
    """`[](auto a) { ... }` is `template <class auto1> auto operator()(auto1 a) const { ... }`."""

    def words(text: str) -> Tokens:
        return [each for each in tokens_at(node.coord, text) if each.type not in BLANK]

    head = [each for each in node.head if each.value not in ("__device__", "__host__", "constexpr")]
    end = after(head, 0) if value_at(head, 0) == "(" else 0
    parameters, generic = [], list[str]()
    for each in head[:end] or words("()"):
        if each.value == "auto":
            generic.append(f"auto{len(generic) + 1}")
        parameters.append(Token("name", generic[-1], each.span) if each.value == "auto" else each)
    header = f"template <{', '.join(f'class {each}' for each in generic)}>" * bool(generic)
    rest = [each for each in head[end:] if each.value != "mutable"]
    const = words("const") * (len(rest) == len(head[end:]))
    return [*words(f"{header} __device__ constexpr auto operator()"), *parameters, *const, *rest, *node.body]
