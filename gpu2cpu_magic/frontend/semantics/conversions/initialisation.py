"""Initialisation ([dcl.init]): each function here gives the prvalue that initialises an object of some type.

    T x;        default_initialise          T x = a;      copy_initialise, as for an argument or a `return`
    T()         value_initialise            T x(a, b);    direct_initialise, which may use what is `explicit`

A prvalue of the right class initialises the object itself, so C++17's copy elision needs no code.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from ....diagnostics import Span
from ...errors import ill_formed
from ...syntax.names import CONSTRUCTOR
from .. import c_types as c
from .. import tree
from ..classes import special_members
from ..declarations import declarators, signatures
from ..entities import Variable
from ..expressions import built_in, calls, member_pointers
from ..names.scopes import Scope
from ..routines import COPY, DEFAULT, MOVE, Routine
from ..tree import Expression
from . import call_errors, lists, overloads, references, sequences, standard, values
from .ranking import Conversion


def default_initialise(type: c.CType, scope: Scope, span: Span) -> Expression:
    """A class's default constructor runs, and a scalar is left with no value."""
    if isinstance(type, c.Structure):
        return construct(type, [], scope, span)
    filler = default_initialise(type.element, scope, span) if isinstance(type, c.ArrayOf) else None
    return tree.Aggregate(type, span, filler=None if not filler or tree.does_nothing(filler) else filler)


def value_initialise(type: c.CType, scope: Scope, span: Span) -> Expression:
    """All is zero, unless the user has written the default constructor."""
    if isinstance(type, c.ReferenceTo | c.FunctionType):
        ill_formed(f"a `{type}` needs an initialiser", span)
    if isinstance(type, c.ArrayOf):
        filler = value_initialise(type.element, scope, span)
        if isinstance(filler, tree.Zero):
            return tree.Zero(type, span)
        return tree.Aggregate(type, span, filler=filler)
    if isinstance(type, c.MemberPointer):
        return member_pointers.null(type, span)
    if not isinstance(type, c.Structure):
        return tree.Zero(type.plain, span)
    made = construct(type, [], scope, span)
    if isinstance(made, tree.Construct):
        made.is_zeroed = made.routine.is_defaulted and made.routine.special == DEFAULT
        return made
    return tree.Zero(type, span)


def copy_initialise(
    type: c.CType, source: Expression, scope: Scope, allowed: sequences.UserConversions | None = None
) -> Expression:
    """An implicit conversion. Direct initialisation is `allowed` the `explicit` conversion functions too."""
    allowed = allowed or sequences.IMPLICIT
    if isinstance(source, tree.BracedList):
        return lists.initialise(type, source, scope, is_direct=False)
    if isinstance(type, c.ReferenceTo):
        return references.bind(source, type, scope, allowed)
    if isinstance(type, c.ArrayOf):
        if source.type.plain == type.plain and not source.is_object:
            return source
        if lists.is_text_for(type, source):
            return lists.from_text(type, source)
        ill_formed(f"a `{type.plain}` must be initialised with a list in braces", source.span)
    if not (isinstance(type, c.Structure) or isinstance(source.type, c.Structure)):
        return standard.apply(source, type, scope)
    if isinstance(type, c.Structure) and c.is_same_or_base(type, source.type):
        return construct(type, [source], scope, source.span, is_explicit_allowed=False)
    found = sequences.conversion(source, type, scope, allowed) or standard.refuse(source, type)
    result = by_user_conversion(source, found, type, scope)
    if isinstance(type, c.Structure):
        return construct(type, [result], scope, source.span)
    return standard.apply(result, type, scope)


def direct_initialise(type: c.CType, arguments: Sequence[Expression], scope: Scope, span: Span) -> Expression:
    if not arguments:
        return value_initialise(type, scope, span)
    if isinstance(type, c.Structure):
        return construct(type, arguments, scope, span)
    if len(arguments) > 1:
        ill_formed(f"there are too many initialisers for `{type.plain}`", arguments[1].span)
    if type.plain == c.BOOL and arguments[0].type.plain == c.NULLPTR:
        return tree.Convert(c.BOOL, span, values.read(arguments[0], scope))
    return copy_initialise(type, arguments[0], scope, sequences.EXPLICIT_TOO)


def to_bool(expression: Expression, scope: Scope) -> Expression:
    """The expression as a condition, for which even an `explicit operator bool` serves."""
    return direct_initialise(c.BOOL, [values.check_typed(expression)], scope, expression.span)


def copy_of(type: c.CType, source: Expression, scope: Scope) -> Expression:
    """Direct initialisation from a like object, as for a capture. An array is copied element by element."""
    span = source.span
    if not isinstance(type, c.ArrayOf):
        return direct_initialise(type, [source], scope, span)
    # The source is worked out only once, as each element's copy refers to it.
    first = Variable("first", c.decayed(source.type), span, "value")
    index = Variable("index", c.LONG, span, "value")
    element = built_in.subscript(values.name_of(first, span), values.name_of(index, span), scope, span)
    element.category = source.category if source.is_object else tree.XVALUE
    each = copy_of(type.element, element, scope)
    if isinstance(each, tree.Read):
        return tree.Read(type, span, values.as_object(source, scope))
    elements = tree.Aggregate(type, span, filler=each, index=index)
    return tree.Let(type, span, first, values.read(source, scope), elements)


# ---- Constructors


def construct(
    type: c.Structure,
    arguments: Sequence[Expression],
    scope: Scope,
    span: Span,
    is_explicit_allowed: bool = True,
) -> Expression:
    """Initialise a class by the constructor that the arguments choose ([over.match.ctor])."""
    record = type.record
    declarators.size_of(type, span)
    if not arguments and DEFAULT in record.simple:
        return tree.Aggregate(type, span)
    if len(arguments) == 1 and arguments[0].type.plain == type.plain:
        if not arguments[0].is_object:
            return arguments[0]
        if COPY in record.simple:
            return tree.Read(type.plain, span, arguments[0])
    resolution = overloads.Resolution(record.name, scope, span)
    for_copies = sequences.EXPLICIT_TOO if len(arguments) == 1 and is_explicit_allowed else None
    resolution.add_constructors(record, arguments, is_explicit_allowed, for_copies=for_copies)
    best = resolution.best(arguments) or refuse_construction(resolution, type, arguments)
    assert best.function
    return call_constructor(type, best.function, arguments, scope, span, for_copies)


def refuse_construction(
    resolution: overloads.Resolution, type: c.Structure, arguments: Sequence[Expression]
) -> NoReturn:
    constructors = type.record.scope.everywhere(CONSTRUCTOR)
    if not constructors and special_members.is_aggregate(type):
        notes = [f"write `make_{name}(...)`, or use braces"] if (name := c.library_name(type)) else []
        ill_formed(f"a `{type.plain}` must be initialised with a list in braces", resolution.span, *notes)
    has_hosts = not all(map(signatures.runs_on_device, constructors))
    call_errors.refuse_call(resolution, arguments, has_hosts)


def call_constructor(
    type: c.Structure,
    routine: Routine,
    arguments: Sequence[Expression],
    scope: Scope,
    span: Span,
    for_copies: sequences.UserConversions | None = None,
) -> Expression:
    """The call of a constructor that has been chosen. One that is trivial is not called."""
    is_copy = routine.special in (COPY, MOVE) and len(arguments) == 1
    first = next(iter(routine.parameters), None)
    if is_copy:
        bound = copy_initialise(routine.parameters[0], arguments[0], scope, for_copies)
        assert isinstance(bound, tree.AddressOf)
        if isinstance(bound.operand, tree.Temporary) and not isinstance(arguments[0], tree.Temporary):
            if isinstance(arguments[0], tree.BracedList):
                calls.use(routine, scope, span, type.record)
            return bound.operand.operand  # What a conversion has just made is the object itself.
        arguments = [bound.operand]
    elif for_copies and isinstance(first, c.ReferenceTo) and first.target.plain == type.plain:
        arguments = [references.bind(arguments[0], first, scope, for_copies).operand]  # It is a template.
    calls.use(routine, scope, span, type.record)
    if special_members.is_trivial(routine):
        return tree.Read(type.plain, span, arguments[0]) if is_copy else tree.Aggregate(type, span)

    def construction(passed: list[Expression]) -> Expression:
        return tree.Construct(type, span, routine, passed)

    return calls.with_arguments(routine, arguments, scope, construction)


# ---- Conversions that a class defines


def by_user_conversion(
    source: Expression, conversion: Conversion, target: c.CType, scope: Scope
) -> Expression:
    """Call the constructor or the conversion function that has been chosen."""
    routine, span = conversion.through, source.span
    if not isinstance(routine, Routine):
        ill_formed(f"`{source.type}` converts to `{target}` in more than one way", span)
    if routine.name == CONSTRUCTOR:
        return call_constructor(c.Structure(c.record_of(target)), routine, [source], scope, span)
    result = calls.invoke(routine, source, [], scope, span, c.record_of(source.type))
    is_narrow = c.is_integer(target) and c.BOOL.rank < target.rank < c.INT.rank
    return _clamped(result, target) if routine.is_library and result.type == c.FLOAT and is_narrow else result


def _clamped(value: Expression, narrow: c.CType) -> Expression:
    """Unlike a `float`, a `half` or an `nv_bfloat16` stops at the limits of a `char` or a `short`."""
    assert isinstance(narrow, c.Basic)
    whole, span = values.converted(value, c.INT), value.span
    for operation, limit in (("max", narrow.number.lowest), ("min", narrow.number.highest)):
        whole = tree.Intrinsic(c.INT, span, operation, None, [whole, tree.Literal(c.INT, span, limit)])
    return whole


def as_built_in(expression: Expression, scope: Scope) -> Expression:
    """What a `switch`, a `delete` or a constant takes. An object must convert to just one scalar type."""
    routines = sequences.conversion_functions(expression, None, scope)
    results = (
        c.without_reference(routine.returns or c.VOID)
        for routine in routines
        if not routine.has_word("explicit")
    )
    types = {c.decayed(type) for type in results if not isinstance(type, c.Structure)}
    return copy_initialise(types.pop(), expression, scope) if len(types) == 1 else expression
