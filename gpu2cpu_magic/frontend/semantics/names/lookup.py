"""Qualified lookup ([basic.lookup.qual]), a part of `a::b<c>::d` at a time, and argument-dependent lookup."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ....diagnostics import Span
from ...errors import ill_formed
from ...syntax.names import LongName, Part
from ...text.vocabulary import TYPEOF_WORDS
from .. import c_types as c
from ..conversions import overload_sets
from ..declarations import declarators
from ..entities import (
    SOME_TYPE,
    SOME_VALUE,
    DataMember,
    Entity,
    Functions,
    Namespace,
    Template,
    Value,
    Variable,
)
from ..templates import instantiation
from ..templates.patterns import NON_DEDUCED, Dependent, Placeholder
from ..tree import Expression, OverloadSet
from . import access
from .scopes import Scope

if TYPE_CHECKING:
    from .lazy_scope import LazyScope


def find_qualified(scope: Scope, name: LongName, kind_only: bool, span: Span | None) -> Entity | None:
    found: Entity | None = None
    for position, part in enumerate(name.parts):
        # Each part but the last must be read in full, to look inside it.
        part_kind_only = kind_only and position + 1 == len(name.parts)
        if position:
            if isinstance(found, Dependent):
                return NON_DEDUCED
            owner = found
            found = found and member_of(found, part.word, part_kind_only)
            if found and isinstance(owner, c.Structure) and not (kind_only or isinstance(found, Functions)):
                access.check_name(scope, owner.record, part.word, span)
        elif part.word in TYPEOF_WORDS and part.arguments:
            if part_kind_only:
                found = SOME_TYPE
            else:
                found = declarators.type_of_operand(part.word, part.arguments[0], scope)
            continue
        elif not part.word:
            found = Namespace(scope.top.inside(()))
        else:
            found = scope.find(part.word, part_kind_only)
            if len(name.parts) > 1 and isinstance(found, Variable | Functions | DataMember | Value):
                found = scope.find_tag(part.word) or scope.top.find(part.word)  # Only those can have members.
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
        case c.Structure(record) if record.is_defined:
            return record.scope.own(word, kind_only)
    return None


def with_arguments(found: Entity, part: Part, scope: Scope, kind_only: bool, span: Span | None) -> Entity:
    """What `found<arguments>` stands for. `scope` is where the arguments were written."""
    if isinstance(found, Functions):
        return replace(found, arguments=part.arguments)
    if isinstance(found, c.Structure) and found.record.template:
        found = found.record.template
    if not isinstance(found, Template | Placeholder):
        ill_formed(f"`{part.word}` is not a template", span)
    if kind_only:
        return SOME_VALUE if isinstance(found, Template) and not found.is_type else SOME_TYPE
    return instantiation.named_instance(found, part.arguments or (), scope, span)


# ---- Argument-dependent lookup ([basic.lookup.argdep])


def associated_homes(name: str, arguments: Sequence[Expression], scope: Scope) -> tuple[Functions, Functions]:
    """The functions beside the arguments' classes and enums, and those that the classes define as friends."""
    classes: dict[LazyScope, None] = {}
    places: list[Scope] = []
    for type in _associated_types(arguments):
        if enumeration := c.enumeration_of(type):
            places.append(enumeration.home)
        records = c.class_and_bases(type)
        places += [record.scope for record in records if record.is_defined and not record.is_library]
    for place in places:
        inner_first = [record.scope for outer in place.outward() for record in outer.records]
        classes |= dict.fromkeys(inner_first[:2])
    # A template sees what is declared after it, and a friend may be defined after its use.
    sees_all = scope.is_in_template or scope.top.is_library or any(_befriends(home, name) for home in classes)
    namespaces = {}
    for place in places:
        top = place.top
        namespaces[top.table] = top.at_end() if sees_all or top.is_library else scope.top.inside(top.path)
    return Functions(name, tuple(namespaces.values())), Functions(name, tuple(classes))


def _befriends(home: LazyScope, name: str) -> bool:
    assert home.record
    return any(friend.declares_value(name) for friend in access.friends_of(home.record))


def _associated_types(arguments: Sequence[Expression]) -> Iterator[c.CType]:
    """The classes and enums that the arguments are or point to, and those in their template arguments."""
    pending: list[object] = [argument.type for argument in arguments]
    for argument in arguments:
        pending += overload_sets.types_in(argument) if isinstance(argument, OverloadSet) else ()
    seen = set()
    for type in pending:
        if not isinstance(type, c.CType) or type in seen:
            continue
        seen.add(type)
        match type:
            case c.PointerTo(inner) | c.ReferenceTo(inner) | c.ArrayOf(inner):
                pending.append(inner)
            case c.MemberPointer(owner, inner):
                pending += (owner, inner)
            case c.FunctionType(returns, parameters):
                pending += (returns, *parameters)
            case c.Structure(record):
                pending += record.arguments
        if c.is_class_or_enum(type):
            yield type
