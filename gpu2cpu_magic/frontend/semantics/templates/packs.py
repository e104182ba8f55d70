"""Pack expansion ([temp.variadic]): `pattern...` is read once for each element of the packs that it names.

Each reading has a scope of its own, in which a pack's name stands for one of its elements.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....diagnostics import Span
from ...errors import fail, ill_formed
from ...syntax.template_heads import is_expansion, unexpanded_names
from ...text.tokens import Tokens
from ..entities import Entity, Pack
from ..names.scopes import Scope
from .patterns import Placeholder


class ElementScope(Scope):
    """The scope of one reading of a pattern."""


def pack_called(name: str, scope: Scope) -> Entity | None:
    """The whole pack of that name, even inside one of its expansions."""
    blocks = (block for block in scope.outward() if block.parent and not isinstance(block, ElementScope))
    found = next((block.names[name] for block in blocks if name in block.names), None)
    return found if isinstance(found, Pack) or (isinstance(found, Placeholder) and found.is_pack) else None


def names_any(pattern: Tokens, scope: Scope) -> bool:
    """Whether the tokens name a pack that they do not expand themselves."""
    return any(pack_called(name.value, scope) for name in unexpanded_names(pattern))


def is_open(pattern: Tokens, scope: Scope) -> bool:
    """Whether it names a pack whose length is not known yet."""
    if not scope.is_pattern:
        return False
    return any(isinstance(pack_called(name.value, scope), Placeholder) for name in unexpanded_names(pattern))


def scopes_for(pattern: Tokens, scope: Scope, span: Span) -> list[Scope]:
    """A scope for each reading of the pattern."""
    named = {name.value: pack_called(name.value, scope) for name in unexpanded_names(pattern)}
    found = {name: pack for name, pack in named.items() if isinstance(pack, Pack)}
    if not found:
        fail("type", "this names no pack, so `...` has nothing to repeat it for", span)
    length, *others = {len(pack.items) for pack in found.values()}
    if others:
        ill_formed("these packs have different lengths", span)
    scopes: list[Scope] = [ElementScope(scope) for _ in range(length)]
    for position, element in enumerate(scopes):
        element.names = {name: pack.items[position] for name, pack in found.items()}
    return scopes


def expanded(items: Sequence[Tokens], scope: Scope) -> Iterator[tuple[Tokens, Scope]]:
    """The items of a list, each with the scope to read it in. A pattern comes once for each element."""
    for tokens in items:
        if is_expansion(tokens):
            yield from ((tokens[:-1], element) for element in scopes_for(tokens[:-1], scope, tokens[-1].span))
        else:
            yield tokens, scope
