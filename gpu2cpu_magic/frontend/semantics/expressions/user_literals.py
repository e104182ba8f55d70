"""User-defined literals ([lex.ext]): `2.5_km` is a call of `operator""_km`."""

from __future__ import annotations

from ....diagnostics import Span
from ...errors import unsupported
from ...syntax.nodes import UserLiteral
from ...text.literals import INTEGER
from ...text.tokens import Token
from .. import c_types as c
from .. import tree
from ..conversions import values
from ..entities import Functions
from ..names.scopes import Scope
from . import analyse, calls


def call(node: UserLiteral, scope: Scope) -> tree.Expression:
    span, literal = node.coord, node.literal
    found = scope.require(f'operator""{node.suffix}', span)
    assert isinstance(found, Functions)
    declarations = [declaration for home in found.homes for declaration in home.visible(found.name)]
    parameters = [tokens for declaration in declarations for tokens in declaration.parameter_tokens]
    words = {token.value for tokens in parameters for token in tokens}
    is_integer = literal.type == "number" and INTEGER.fullmatch(literal.value.replace("'", "").lower())
    if literal.type == "string" and not parameters:
        unsupported("templates for the literals of strings", span)
    if literal.type != "number" or ("unsigned" if is_integer else "double") in words:
        arguments = _cooked(analyse.expression(literal, scope), literal.type, span)
    elif any(
        declaration.templates for declaration in declarations
    ):  # It takes each character as an argument.
        characters = [[Token("character", repr(character), span)] for character in literal.value]
        found, arguments = Functions(found.name, found.homes, characters), []
    else:
        arguments = [analyse.string(literal.value.encode(), span)]
    return calls.free_call(found, arguments, scope, span, is_bare=False)


def _cooked(value: tree.Expression, kind: str, span: Span) -> list[tree.Expression]:
    """The arguments for a literal whose value has been worked out."""
    if isinstance(value, tree.String):
        return [value, tree.Literal(c.SIZE, span, len(value.text))]
    if kind == "character":
        return [value]
    return [values.converted(value, c.LONG_DOUBLE if c.is_float(value.type) else c.UNSIGNED_LONG_LONG)]
