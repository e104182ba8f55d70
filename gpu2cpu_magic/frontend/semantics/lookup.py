"""Finds what `a::b<c>::d` stands for, one part at a time."""

from __future__ import annotations

from dataclasses import replace

from ...diagnostics import Span
from ..errors import fail
from ..syntax.names import Name, Part
from . import access
from . import c_types as c
from .scopes import SOME_TYPE, SOME_VALUE, Entity, Functions, Namespace, Scope, Template
from .templates import instantiation


def find_qualified(scope: Scope, name: Name, is_glance: bool, span: Span | None) -> Entity | None:
    found: Entity | None = None
    for position, part in enumerate(name.parts):
        glances = is_glance and position + 1 == len(name.parts)
        if position:
            if isinstance(found, c.Structure) and not is_glance:
                access.check_name(scope, found, part.word, span)
            found = found and member_of(found, part.word, glances)
        elif part.word == "decltype" and part.arguments:
            found = instantiation.argument_from(part.arguments[0], scope)
            continue
        else:
            found = scope.find(part.word, glances) if part.word else Namespace(scope.top.inside(()))
        if found and part.arguments is not None:
            found = with_arguments(found, part, scope, glances, span)
    return found


def member_of(owner: Entity, word: str, is_glance: bool = False) -> Entity | None:
    match owner:
        case Namespace(inside):
            return inside.member(word, is_glance)
        case c.Basic(enumeration=c.Enumeration(enumerators=enumerators)):
            return enumerators.get(word)
        case c.Structure(record) if record.read_scope:
            return record.scope.own(word, is_glance)
    return None


def with_arguments(found: Entity, part: Part, scope: Scope, is_glance: bool, span: Span | None) -> Entity:
    """`scope` is where the arguments were written."""
    if isinstance(found, Functions):
        return replace(found, arguments=part.arguments)
    if isinstance(found, c.Structure) and found.record.template:
        found = found.record.template
    if not isinstance(found, Template):
        fail("type", f"`{part.word}` is not a template", span)
    if is_glance:
        return SOME_TYPE if found.is_type else SOME_VALUE
    return instantiation.instance_of(
        found, [instantiation.argument_from(each, scope) for each in part.arguments or ()], span
    )
