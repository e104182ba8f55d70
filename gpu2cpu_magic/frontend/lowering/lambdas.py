"""Lambdas ([expr.prim.lambda]), by closure conversion.

A lambda is an object of a class of its own, with a member for each capture, and its body as `operator()`.
"""

from itertools import pairwise
from typing import NamedTuple

from pycparser import c_ast

from ...diagnostics import Span
from ...ir.nodes import Value
from ..errors import unsupported
from ..semantics import c_types as c
from ..semantics import records
from ..semantics.scopes import DataMember, Object, Scope
from ..syntax.names import is_name
from ..syntax.nodes import ClassBody, Lambda, Node
from ..syntax.parser import parse_expression
from ..text.tokens import Token, Tokens, after, outside_brackets, tokens_at, value_at, without_blanks
from . import expressions, initialisers, lvalues, objects
from .emitter import Emitter, Lvalue


class Capture(NamedTuple):
    """What one member of a closure is initialised from."""

    given: Node
    is_reference: bool
    has_initialiser: bool = False  # As in `[copy = x]`.


def evaluate(code: Emitter, node: Lambda) -> Lvalue:
    """Make the closure object, and its class if that is new."""
    captures = _captures(node, code.scope)
    if node not in code.scope.types:
        fields = {name: _type_of(capture, code.scope) for name, capture in captures.items()}
        body = ClassBody(False, [], _as_member(node))
        code.scope.types[node] = records.closure(body, fields, code.scope, node.coord)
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
    """The captures by name. `[=]` and `[&]` take each local variable whose name is a word in the body."""
    found: dict[str, Capture] = {}
    commas = [at for at in outside_brackets(node.captures) if node.captures[at].value == ","]
    items = [node.captures[before + 1 : end] for before, end in pairwise([-1, *commas, len(node.captures)])]
    for tokens in filter(None, items):
        is_reference = tokens[0].value == "&"
        if tokens[0].value == "*":
            unsupported("captures of `*this`", tokens[0].span)
        if len(tokens) == 1 and tokens[0].value in ("&", "="):
            for word, span in _used(node, scope):
                found[word] = Capture(c_ast.ID(word, span), is_reference and word != "this")
        else:
            name, *rest = tokens[1:] if is_reference else tokens
            given = rest[1:]  # After an `=`.
            value = parse_expression(given, scope) if given else c_ast.ID(name.value, name.span)
            found[name.value] = Capture(value, is_reference, bool(given))
    return found


def _used(node: Lambda, scope: Scope) -> list[tuple[str, Span]]:
    """The local variables that the body may use, each with its first mention."""
    found = {"this": node.coord} if scope.find("this") else {}
    for at, token in enumerate(node.body):
        if is_name(token) and value_at(node.body, at - 1) not in (".", "->", "::"):
            around = (block.own(token.value, True) for block in scope.outward() if block.parent)
            local = next(filter(None, around), None)
            is_automatic = isinstance(local, Object) and isinstance(local.address, Value) and not local.known
            if is_automatic or (isinstance(local, DataMember) and local.record.is_closure):
                found.setdefault(token.value, token.span)
    return list(found.items())


def _as_member(node: Lambda) -> Tokens:
    """The tokens of the closure's `operator()`.

    `[](auto a) { ... }` is `template <class auto1> auto operator()(auto1 a) const { ... }`.
    """

    def words(text: str) -> Tokens:
        return without_blanks(tokens_at(node.coord, text))

    head = [token for token in node.head if token.value not in ("__device__", "__host__", "constexpr")]
    end = after(head, 0) if value_at(head, 0) == "(" else 0
    parameters, generic = [], list[str]()
    for token in head[:end] or words("()"):
        if token.value == "auto":
            generic.append(f"auto{len(generic) + 1}")
            token = Token("name", generic[-1], token.span)
        parameters.append(token)
    header = f"template <class {', class '.join(generic)}>" if generic else ""
    rest = [token for token in head[end:] if token.value != "mutable"]
    const = [] if any(token.value == "mutable" for token in head[end:]) else words("const")
    return [*words(f"{header} __device__ constexpr auto operator()"), *parameters, *const, *rest, *node.body]
