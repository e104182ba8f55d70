"""Binds references ([dcl.init.ref]), and finds the temporaries that they keep alive ([class.temporary])."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...errors import ill_formed, unsupported
from ...syntax.names import CONVERSION
from .. import c_types as c
from .. import tree
from ..names.scopes import Scope
from ..routines import Routine
from ..tree import LVALUE, Expression
from . import initialisation, overload_sets, overloads, sequences, standard, values
from .ranking import Conversion, Form, Rank, is_initializer_list, is_qualification


def takes_rvalues(reference: c.ReferenceTo) -> bool:
    return reference.is_rvalue or (reference.target.const and not reference.target.volatile)


def conversion(
    source: Expression, reference: c.ReferenceTo, scope: Scope, allowed: sequences.UserConversions
) -> Conversion | None:
    """How the reference would bind to the expression, if it could ([over.ics.ref])."""
    target = reference.target
    if isinstance(source, tree.OverloadSet) and isinstance(target, c.FunctionType):
        if not overload_sets.chosen(source, target):
            return None
        return Conversion(Rank.EXACT, target, target, reference=reference)
    if c.is_same_or_base(target, source.type):
        return _directly(source, reference)
    if isinstance(source.type, c.Structure) and allowed is not sequences.NONE:
        for wants_lvalue in (False,) if reference.is_rvalue else (True, False):
            converters = _functions_for(source, reference, wants_lvalue, scope, allowed)
            if found := sequences.as_user_defined(converters, target):
                return replace(found, reference=reference)
    if not takes_rvalues(reference):
        return None
    if reference.is_rvalue and source.category is LVALUE and is_qualification(source.type, target):
        return None  # Pointers that differ only in qualifiers count as related, so no temporary is made.
    for_temporary = sequences.NONE if allowed is sequences.NONE else sequences.IMPLICIT
    found = sequences.conversion(source, target.plain, scope, for_temporary)
    if found and isinstance(found.through, Routine) and found.through.name == CONVERSION:
        # What the function gives is bound as it is, so `T &&` cannot take a `T &`, nor lose a `const`.
        result = tree.example_of(found.through.returns or c.VOID, source.span)
        if c.is_same_or_base(target, result.type) and not _directly(result, reference):
            return None
    return found and replace(found, reference=reference, binds_rvalue=True)


def _directly(source: Expression, reference: c.ReferenceTo) -> Conversion | None:
    """The binding to an object of the reference's own type, or of a class derived from that."""
    target, is_lvalue = reference.target, source.category is LVALUE
    takes_lvalues = not reference.is_rvalue or isinstance(target, c.FunctionType)
    suits = takes_lvalues if is_lvalue else takes_rvalues(reference)
    if not (suits and target.is_as_qualified_as(source.type)):
        return None
    rank = Rank.EXACT if source.type.plain == target.plain else Rank.CONVERSION
    return Conversion(rank, source.type.plain, target.plain, reference=reference, binds_rvalue=not is_lvalue)


def _functions_for(
    source: Expression,
    reference: c.ReferenceTo,
    wants_lvalue: bool,
    scope: Scope,
    allowed: sequences.UserConversions,
) -> overloads.Resolution:
    """The conversion functions to whose results the reference can bind directly ([over.match.ref])."""

    def finish(result: Expression, is_explicit: bool) -> Conversion | None:
        gives_lvalue = result.category is LVALUE
        if gives_lvalue != wants_lvalue or not c.is_same_or_base(reference.target, result.type):
            return None
        if not (result.is_object or isinstance(result.type, c.Structure)):
            return None  # A number is not bound directly, but converted like any other.
        is_same_type = result.type.plain == reference.target.plain
        is_allowed = not is_explicit or (allowed is sequences.EXPLICIT_TOO and is_same_type)
        return _directly(result, reference) if is_allowed else None

    resolution = overloads.Resolution(CONVERSION, scope, source.span)
    sequences.add_conversion_functions(resolution, source, reference, finish)
    return resolution


def bind(
    source: Expression, reference: c.ReferenceTo, scope: Scope, allowed: sequences.UserConversions
) -> tree.AddressOf:
    """The initialiser of a reference: the source's own object or, if that is of another type, a temporary."""
    target = reference.target
    found = conversion(source, reference, scope, allowed) or standard.refuse(source, reference)
    if found.form is Form.USER_DEFINED:
        source = initialisation.by_user_conversion(source, found, target, scope)
    elif isinstance(source, tree.OverloadSet) and isinstance(target, c.FunctionType):
        source = overload_sets.resolved(source, target, scope)
    is_bit_field = source.is_object and values.bit_field_of(source)
    if is_bit_field and not takes_rvalues(reference):
        ill_formed(f"a `{reference}` cannot refer to a bit-field", source.span)
    is_copied = is_bit_field or (takes_rvalues(reference) and _is_packed_number(source))
    if is_copied or not c.is_same_or_base(target, source.type):
        source = initialisation.copy_initialise(target, source, scope)
    base = values.base_of(values.as_object(source, scope), target, scope)
    return tree.AddressOf(reference, source.span, base)


def _is_packed_number(object: Expression) -> bool:
    """A `const` reference to a packed member binds to a copy, which is aligned."""
    return isinstance(object, tree.Member) and object.member.is_packed and c.is_scalar(object.type)


def extended_by(initialiser: Expression) -> Iterator[tree.Temporary]:
    """The temporaries that live as long as a variable with this initialiser, in order of construction."""
    match initialiser:
        case tree.AddressOf(type=c.ReferenceTo(), operand=object):
            yield from _temporaries_under(object)
        case tree.Aggregate(values=[tree.Decay(operand=array), _]) if is_initializer_list(initialiser.type):
            yield from _temporaries_under(array)
        case tree.Aggregate(values=parts):
            for part in parts:
                yield from extended_by(part)


def _temporaries_under(object: Expression) -> Iterator[tree.Temporary]:
    """The temporary that the object is, or is a part of."""
    match object:
        case tree.Temporary():
            yield from extended_by(object.operand)
            yield object
        case tree.Member(member=member) if not isinstance(member.type, c.ReferenceTo):
            yield from _temporaries_under(object.operand)
        case (
            tree.Retype(operand=inner)
            | tree.Binary(right=inner)
            | tree.Subscript(pointer=tree.Decay(operand=inner))
        ):
            yield from _temporaries_under(inner)
        case tree.Conditional():
            for temporary in (*_temporaries_under(object.if_true), *_temporaries_under(object.if_false)):
                if temporary.destructor:
                    feature = "references to a `?:` of parts of temporaries that have destructors"
                    unsupported(feature, object.span)
                yield temporary
