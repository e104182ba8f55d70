"""Qualified name lookup ([basic.lookup.qual]): finds what `a::b<c>::d` stands for, one part at a time."""

from dataclasses import replace

from ...diagnostics import Span
from ..errors import fail
from ..syntax.names import LongName, Part
from . import access
from . import c_types as c
from .scopes import SOME_TYPE, SOME_VALUE, Entity, Functions, Namespace, Scope, Template
from .templates import instantiation


def find_qualified(scope: Scope, name: LongName, kind_only: bool, span: Span | None) -> Entity | None:
    found: Entity | None = None
    for position, part in enumerate(name.parts):
        # Each part but the last must be read in full, to look inside it.
        part_kind_only = kind_only and position + 1 == len(name.parts)
        if position:
            if isinstance(found, c.Structure) and not kind_only:
                access.check_name(scope, found, part.word, span)
            found = found and member_of(found, part.word, part_kind_only)
        elif part.word == "decltype" and part.arguments:
            found = instantiation.argument_from(part.arguments[0], scope)
            continue
        else:
            found = scope.find(part.word, part_kind_only) if part.word else Namespace(scope.top.inside(()))
        if found and part.arguments is not None:
            found = with_arguments(found, part, scope, part_kind_only, span)
    return found


def member_of(owner: Entity, word: str, kind_only: bool = False) -> Entity | None:
    """What `owner::word` stands for, where the owner is a namespace, an enum or a class."""
    match owner:
        case Namespace(inside):
            return inside.member(word, kind_only)
        case c.Basic(enumeration=c.Enumeration(enumerators=enumerators)):
            return enumerators.get(word)
        case c.Structure(record) if record.read_scope:
            return record.scope.own(word, kind_only)
    return None


def with_arguments(found: Entity, part: Part, scope: Scope, kind_only: bool, span: Span | None) -> Entity:
    """What `found<arguments>` stands for. `scope` is where the arguments were written."""
    if isinstance(found, Functions):
        return replace(found, arguments=part.arguments)
    if isinstance(found, c.Structure) and found.record.template:
        found = found.record.template
    if not isinstance(found, Template):
        fail("type", f"`{part.word}` is not a template", span)
    if kind_only:
        return SOME_TYPE if found.is_type else SOME_VALUE
    arguments = [instantiation.argument_from(tokens, scope) for tokens in part.arguments or ()]
    return instantiation.instance_of(found, arguments, span)
