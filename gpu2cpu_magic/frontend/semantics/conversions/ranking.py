"""Implicit conversion sequences ([over.best.ics]), and which of two is the better ([over.ics.rank])."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from .. import c_types as c
from ..routines import Routine


class Rank(IntEnum):
    """The ranks of standard conversions, from best to worst."""

    EXACT = 0  # With `T *` to `const T *`.
    PROMOTION = 1  # `char` to `int`, or `float` to `double`.
    CONVERSION = 2  # Between any other numbers, to a base, or to `void *`.


class Form(IntEnum):
    STANDARD = 0
    USER_DEFINED = 1  # A constructor or a conversion function, and then a standard conversion.
    ELLIPSIS = 2  # To the `...` of C.


@dataclass(frozen=True, slots=True)
class Conversion:
    """How an argument reaches a parameter. `rank`, `source` and `target` describe its last standard step."""

    rank: Rank
    source: c.CType
    target: c.CType
    form: Form = Form.STANDARD
    # What a user-defined conversion calls, or the aggregate that it fills. It is None if that is ambiguous.
    through: Routine | c.Record | None = None
    reference: c.ReferenceTo | None = None  # If it binds one.
    binds_rvalue: bool = False
    is_plain_receiver: bool = False  # It gives the object of a member function that has no `&` or `&&`.
    list_target: c.CType | None = None  # If it is from a list in braces.


def compare(ours: Conversion, theirs: Conversion) -> int:
    """Positive if ours is the better, negative if theirs is, and 0 if neither is."""
    for we_win, they_win in _criteria(ours, theirs):
        if we_win != they_win:
            return 1 if we_win else -1
    return 0


def _criteria(ours: Conversion, theirs: Conversion) -> Iterator[tuple[bool, bool]]:
    """Whether each is better by each rule in turn. The first rule that tells them apart decides."""
    if ours.list_target and theirs.list_target:
        yield is_initializer_list(ours.list_target), is_initializer_list(theirs.list_target)
        our_list, their_list = ours.list_target, theirs.list_target
        yield _is_shorter(our_list, their_list), _is_shorter(their_list, our_list)
    yield ours.form < theirs.form, theirs.form < ours.form
    if ours.form is not Form.STANDARD and (ours.through is None or ours.through is not theirs.through):
        return
    yield ours.rank < theirs.rank, theirs.rank < ours.rank
    for rule in _RULES:
        yield rule(ours, theirs), rule(theirs, ours)


def is_initializer_list(type: c.CType) -> bool:
    template = type.record.template if isinstance(type, c.Structure) else getattr(type, "template", None)
    return (
        getattr(template, "name", "") == "initializer_list"
        and template is not None
        and template.home.top.is_library
    )


def _is_shorter(ours: c.CType, theirs: c.CType) -> bool:
    if not (isinstance(ours, c.ArrayOf) and isinstance(theirs, c.ArrayOf)):
        return False
    return ours.element == theirs.element and ours.count < theirs.count


# ---- The rules for two standard conversions of one rank


def _is_identity(ours: Conversion, theirs: Conversion) -> bool:
    return ours.source == ours.target and theirs.source != theirs.target


def _is_not_pointer_to_bool(ours: Conversion, theirs: Conversion) -> bool:
    return not (ours.target == c.BOOL and isinstance(ours.source, c.PointerTo))


def _is_to_underlying_type(ours: Conversion, theirs: Conversion) -> bool:
    enumeration = c.enumeration_of(ours.source)
    return ours.rank is Rank.PROMOTION and enumeration is not None and ours.target == enumeration.underlying


def _is_nearer(ours: Conversion, theirs: Conversion) -> bool:
    """A nearer base is better than a further one, and any base is better than `void`."""
    types = [ours.source, ours.target, theirs.source, theirs.target]
    if ours.rank is not Rank.CONVERSION:
        return False
    if all(isinstance(type, c.PointerTo) for type in types):
        types = [type.target.plain for type in types if isinstance(type, c.PointerTo)]
    our_source, our_target, their_source, their_target = types
    if our_source != their_source:
        return our_target == their_target and c.is_base(our_source, their_source)
    if c.is_base(their_target, our_target):
        return True
    return c.is_void(their_target) and isinstance(our_target, c.Structure)


def _binds_rvalue_reference(ours: Conversion, theirs: Conversion) -> bool:
    """An rvalue prefers `T &&` to `const T &`, and a function prefers `&` to `&&`."""
    if not (ours.reference and theirs.reference) or ours.is_plain_receiver or theirs.is_plain_receiver:
        return False
    if isinstance(ours.target, c.FunctionType):
        return not ours.reference.is_rvalue
    return ours.reference.is_rvalue and ours.binds_rvalue and not theirs.reference.is_rvalue


def _adds_fewer_qualifiers(ours: Conversion, theirs: Conversion) -> bool:
    are_pointers = isinstance(ours.source, c.PointerTo) and ours.source == theirs.source
    return are_pointers and ours.target != theirs.target and is_qualification(ours.target, theirs.target)


def _refers_to_less_qualified(ours: Conversion, theirs: Conversion) -> bool:
    if not (ours.reference and theirs.reference):
        return False
    our_type = ours.reference.target
    their_type = theirs.reference.target
    return (
        our_type.plain == their_type.plain
        and our_type != their_type
        and their_type.is_as_qualified_as(our_type)
    )


_RULES = (
    _is_identity,
    _is_not_pointer_to_bool,
    _is_to_underlying_type,
    _is_nearer,
    _binds_rvalue_reference,
    _adds_fewer_qualifiers,
    _refers_to_less_qualified,
)


def is_qualification(source: c.CType, target: c.CType) -> bool:
    """Whether one pointer becomes the other by gaining qualifiers ([conv.qual])."""
    innermost = innermost_if_const_safe(source, target)
    return innermost is not None and innermost[0].plain == innermost[1].plain


def innermost_if_const_safe(source: c.CType, target: c.CType) -> tuple[c.CType, c.CType] | None:
    """The types under all the levels of pointer that both have, or None if a level casts `const` away.

    A level may gain qualifiers only if all levels outside it are `const`. So `int **` does not become
    `const int **`.
    """
    is_const_so_far = True
    while isinstance(source, c.PointerTo) and isinstance(target, c.PointerTo):
        source, target = source.target, target.target
        differs = source.qualifiers != target.qualifiers
        if not target.is_as_qualified_as(source) or (differs and not is_const_so_far):
            return None
        is_const_so_far &= target.const
    return source, target
