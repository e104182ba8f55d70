"""Static members that get their values outside their class: `template <class T> const int A<T>::n = 1;`"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import unsupported
from ..lowering import variables
from ..syntax.names import LongName
from ..syntax.outline import Declaration
from ..syntax.parser import parse_head
from . import signatures
from .scopes import Entity, Scope

if TYPE_CHECKING:
    from .class_scope import ClassScope


def defined_outside(home: ClassScope, name: str) -> Entity | None:
    """The member, by its most specialised definition outside the class, if it has any."""
    scopes = {
        definition: scope
        for definition in home.top.file.declarations(f"::{name}")
        if (scope := _scope_of(definition, home))
    }
    if not scopes:
        return None
    best = min(scopes, key=lambda definition: sum(map(len, definition.templates)))
    assert best.member
    first, end = best.start + best.member.start, best.start + best.member.end
    unqualified = replace(best, tokens=best.tokens[:first] + best.tokens[end - 1 :])
    variables.declare_global(parse_head(unqualified, scopes[best])[0], scopes[best])
    return scopes[best].names[name]


def refuse_specialised_class(home: ClassScope, name: str) -> None:
    """Refuses `template <> struct A<float>::Inner { ... };`, which replaces the definition inside `A`."""
    for definition in home.top.file.declarations(f"::{name}"):
        if _scope_of(definition, home):
            unsupported("specialisations of a template's inner class", definition.tokens[0].span)


def _scope_of(definition: Declaration, home: ClassScope) -> Scope | None:
    """The scope in which the definition is one of this class's, if it can be."""
    if not definition.member:
        return None
    *outer, owner = definition.member.owners
    may_be_alias = owner.arguments is None and definition.is_explicit_specialisation
    if owner.word != home.word and not may_be_alias:
        return None
    if any(definition.templates) and any(part.arguments is not None for part in outer):
        span = definition.tokens[0].span
        unsupported("members of a template's inner class that are defined outside it", span)
    return signatures.inside(LongName([*outer, owner]), list(definition.templates), definition, home)
