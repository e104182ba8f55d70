"""The life of an object: its constructors, its copies and its destructors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ...diagnostics import Span
from ...ir.nodes import Constant
from ..errors import fail, unsupported
from ..semantics import access, overloads, signatures, special_members
from ..semantics import c_types as c
from ..semantics.checks import narrowing
from ..semantics.conversion_ranks import Match
from ..semantics.scopes import Entity, Functions, Object, Scope
from ..syntax.names import ASSIGNMENT, CONSTRUCTOR, CONVERSION, DESTRUCTOR
from ..syntax.nodes import Node
from . import calls, conversions, initialisers, lvalues, references
from .emitter import Emitter, Place, Rvalue

if TYPE_CHECKING:
    from ..semantics.signatures import Routine


def _own(record: c.Record, name: str) -> Functions:
    return Functions(name, (record.scope,))


def construct(
    code: Emitter,
    place: Place,
    given: Sequence[calls.Given],
    span: Span,
    is_zeroed: bool = False,
    is_implicit: bool = False,
    is_braced: bool = False,
) -> None:
    """By a constructor. `is_zeroed` is for `T()` and `T{}`, and `is_implicit` for `T x = a`."""
    assert isinstance(place.type, c.Structure)
    record = place.type.record
    # One that holds a pointer or a reference may keep the address of an argument.
    kept = calls.positions_of_references(_own(record, CONSTRUCTOR)) if record.keeps_its_address else ()
    written, given = given, calls.given_by(code, given, kept)
    arguments, search = calls.typed(given), overloads.Search(CONSTRUCTOR, span)
    only = arguments[0] if len(arguments) == 1 else None
    if only and only.type.plain == place.type.plain:
        access.check_copy(code.scope, only, CONSTRUCTOR)
        if only.is_fresh or not record.has_own_copy:
            return lvalues.take_over(code, place, only)
        if moves_by_default(record, CONSTRUCTOR, only):
            return copy_parts(code, place, lvalues.object_of(only))
    if access.is_asking(code.scope):  # Nothing is called, so the host's constructors count too.
        search.is_wanted = signatures.is_callable_anywhere
    search.add(_own(record, CONSTRUCTOR), arguments)
    if is_implicit:
        search.drop_explicit()
    if only and only.type.plain == place.type.plain and not any(map(_beats_implicit_copy, search.viable)):
        return copy_parts(code, place, lvalues.object_of(only))
    if best := search.best():
        if is_braced:
            for item, parameter in zip(written, best.routine.parameters, strict=False):
                narrowing.check_item(code.scope, item, parameter)
        receiver = Rvalue(place.type.plain, place.address, span)
        calls.invoke(code, best.routine, receiver, given, span)
    elif only and conversions.fit(only, place.type):
        construct(code, place, [conversions.implicit(code, only, place.type)], span)
    elif only and is_implicit:
        conversions.refuse(only, place.type)
    elif given or not _has_default(record):
        search.refuse(arguments, record.name)
    else:
        if is_zeroed:
            lvalues.clear(code, place)
        start_members(code, place, {})
    return None


def _beats_implicit_copy(candidate: overloads.Candidate) -> bool:
    """A template does only by binding a variable that is not `const` to a reference that is not."""
    if not (candidate.is_exact and candidate.fits and (source := candidate.arguments[0])):
        return False
    is_changeable = source.is_named and not source.type.const
    return candidate.routine.patterns is None or (is_changeable and candidate.fits[-1].distance == 0)


def refuse_initializer_lists(record: c.Record, span: Span) -> None:
    """Braces would prefer such a constructor to all the others."""
    for constructor in filter(signatures.runs_on_device, record.scope.everywhere(CONSTRUCTOR)):
        parameters = constructor.head.parameter_tokens if constructor.head else []
        if parameters and any(token.value == "initializer_list" for token in parameters[0]):
            unsupported("constructors that take a `std::initializer_list`", span)


def _has_default(record: c.Record) -> bool:
    declared = record.scope.everywhere(CONSTRUCTOR)
    return not record.has_constructors or any(
        signatures.has_word(each, "default") and each.head and len(each.head.parameters) <= 3
        for each in declared
    )


def start(code: Emitter, place: Place) -> None:
    """As `T x;` does. A number is left with no value."""
    record = c.record_within(place.type)
    if not record or not record.is_constructed:
        return
    if isinstance(place.type, c.ArrayOf):
        for (each,) in lvalues.parts(code, [place]):
            start(code, each)
    elif record.has_constructors:
        construct(code, place, [], place.span)
    else:
        start_members(code, place, {})


def start_members(code: Emitter, place: Place, given: Mapping[c.Member, Node]) -> None:
    """Bases and members, in their order: from what a constructor gives them, or else their own defaults."""
    assert isinstance(place.type, c.Structure)
    record = place.type.record
    for member in record.members.values():
        node, is_anonymous = given.get(member), member.is_anonymous and not member.is_base
        if not (node or member.default or is_anonymous or c.record_within(member.type)):
            continue
        part = lvalues.member(code, Place(place.type.plain, place.address, place.span), member, place.span)
        if node:
            initialisers.initialise(code, part, node)
        elif member.default and not (record.is_union and given):
            with code.within(WithThis(code, record, lambda: place)):
                initialisers.initialise(code, part, member.default)
        elif is_anonymous:
            start_members(code, part, given)
        elif not record.is_union:
            start(code, part)


class WithThis(Scope):
    """Where a member's default value is worked out. `locate` finds the object, if that value needs it."""

    def __init__(self, code: Emitter, record: c.Record, locate: Callable[[], Place]) -> None:
        super().__init__(record.scope)
        self._code, self._type, self._locate = code, c.PointerTo(c.Structure(record)), locate

    def own(self, name: str, is_glance: bool = False) -> Entity | None:
        if name != "this":
            return super().own(name, is_glance)
        return Object(self._type, self._code.adopt(self._locate().address), is_value=True)


def copied(code: Emitter, value: Rvalue) -> Rvalue:
    """What a parameter or a result is to be, byte for byte. A temporary is simply taken over."""
    access.check_copy(code.scope, value, CONSTRUCTOR)
    record = c.record_within(value.type)
    if not record or not (record.has_destructor or (record.keeps_its_address and not value.is_fresh)):
        return value
    place = code.temporary(value.type.plain, value.span)
    construct(code, place, [value], value.span)
    return lvalues.read(code, place)


def _as_parameter(source: Place, function: str) -> Place:
    """The source, as the copy or the move that C++ writes for its class sees it."""
    if not isinstance(source.type, c.Structure):
        return source
    record = source.type.record
    if source.is_temporary and not source.type.const and special_members.moves_members(record, function):
        return source
    type = source.type.qualified(const=special_members.copies_from_const(record, function))
    return Place(type, source.address, source.span)


def copy_parts(code: Emitter, target: Place, source: Place) -> None:
    """As the copy constructor that C++ writes for a class does."""
    for to, of in lvalues.parts(code, [target, _as_parameter(source, CONSTRUCTOR)]):
        record = c.record_within(to.type)
        if not record or not record.has_own_copy:
            lvalues.copy(code, to, of)
        elif isinstance(to.type, c.ArrayOf):
            copy_parts(code, to, of)
        else:
            construct(code, to, [lvalues.with_origin(code, of)], to.span)


def assign_parts(code: Emitter, target: Place, source: Place) -> None:
    """As the `operator=` that C++ writes for a class does."""
    for to, of in lvalues.parts(code, [target, _as_parameter(source, ASSIGNMENT)]):
        record = c.record_within(to.type)
        if not record or not record.has_own_assignment:
            lvalues.copy(code, to, of)
        elif isinstance(to.type, c.ArrayOf) or not declares_assignment(record, lvalues.with_origin(code, of)):
            assign_parts(code, to, of)
        elif not calls.operator(code, "=", [lvalues.with_origin(code, each) for each in (to, of)], to.span):
            fail("type", f"no `operator=` of `{record.name}` takes a `{of.type}`", to.span)


def moves_by_default(record: c.Record, name: str, source: Rvalue) -> bool:
    """Whether the source is moved, by a constructor or an `operator=` that is `= default`."""
    return source.may_move and special_members.has_defaulted_move(record, name)


def declares_assignment(record: c.Record, source: Rvalue) -> bool:
    """Whether its own `operator=` serves to copy the source. One that a base has never does."""
    if moves_by_default(record, ASSIGNMENT, source):
        return False
    functions = list(filter(record.scope.is_for_copies, record.scope.everywhere(ASSIGNMENT)))
    if not functions or not all(function.templates for function in functions):
        return bool(functions)
    search = overloads.Search(ASSIGNMENT, source.span)
    search.add(_own(record, ASSIGNMENT), [source])
    search.check_obstacles(search.viable)
    return any(map(_beats_implicit_copy, search.viable))


def assigns_numbers(record: c.Record, span: Span) -> bool:
    """Whether it has an `operator=` that `x = {1}` might mean, in place of the one for copies."""
    search = overloads.Search(ASSIGNMENT, span)
    search.add(_own(record, ASSIGNMENT), [])
    return any(c.is_number(type) for each in search.candidates for type in each.parameters)


def destroy(code: Emitter, place: Place) -> None:
    record = c.record_within(place.type)
    if not record or not record.has_destructor:
        return
    if isinstance(place.type, c.Structure):
        search, receiver = (
            overloads.Search(DESTRUCTOR, place.span),
            Rvalue(place.type.plain, place.address, place.span),
        )
        search.add(_own(record, DESTRUCTOR), [], receiver)
        if best := search.best():
            calls.invoke(code, best.routine, receiver, [], place.span)
        members = () if record.is_union else record.members.values()  # Nothing says which is alive.
        parts = [lvalues.member(code, place, member, place.span) for member in members]
    else:
        assert isinstance(place.type, c.ArrayOf)
        parts = [lvalues.nth(code, place, at) for at in range(place.type.count)]
    for each in reversed(parts):
        destroy(code, each)


def leave(code: Emitter, last: Scope | None) -> None:
    """Destroys the variables of the current scope, and of those around it out to `last`."""
    for scope in code.scope.outward():
        for place in reversed(scope.doomed):
            destroy(code, place)
        if scope is last:
            return


# ---- Conversions that a class defines


def converter(value: Rvalue, wanted: c.CType, is_explicit: bool = False) -> Routine | None:
    """The constructor or the conversion operator that leads from the value to that type."""
    if isinstance(wanted, c.Structure) and wanted.record.complete() and wanted.record.has_constructors:
        search = overloads.Search(CONSTRUCTOR, value.span, may_construct=False)
        search.add(_own(wanted.record, CONSTRUCTOR), [value])
        search.drop_explicit()
        if best := search.best():
            return best.routine
    fits = {
        each: fit
        for each in conversion_operators(value)
        if each.returns and (is_explicit or not each.has_word("explicit"))
        if (fit := conversions.fit(result_like(each.returns, value), wanted, may_construct=False))
    }
    if _has_conversion_template(value.type) and not any(fit.match is Match.EXACT for fit in fits.values()):
        unsupported("conversion operators that are templates", value.span)
    best_fits = [each for each, fit in fits.items() if not any(other.beats(fit) for other in fits.values())]
    if len({result_like(best.returns, value).type.plain for best in best_fits if best.returns}) > 1:
        fail("type", f"`{value.type}` converts to `{wanted}` in more than one way", value.span)
    return next(iter(best_fits), None)


def _has_conversion_template(type: c.CType) -> bool:
    records = (record for record in c.lineage(type) if record.read_scope)
    operators = (function for record in records for function in record.scope.everywhere(CONVERSION))
    return any(function.templates and signatures.runs_on_device(function) for function in operators)


def result_like(type: c.CType, value: Rvalue) -> Rvalue:
    """A stand-in for what a function that returns this type would give."""
    if not isinstance(type, c.ReferenceTo):
        return Rvalue(type, value.operand, value.span)
    place = references.place_at(value.operand, type, value.span)
    return Rvalue(type.target.plain, value.operand, value.span, origin=place)


def as_reference(value: Rvalue, wanted: c.ReferenceTo) -> Rvalue | None:
    """A stand-in for the result of an operator such as `operator T &()`, if it is of the wanted class."""
    for routine in conversion_operators(value):
        if isinstance(routine.returns, c.ReferenceTo) and not routine.has_word("explicit"):
            result = result_like(routine.returns, value)
            if references.binds_directly(result, wanted):
                return result
    return None


def conversion_operators(value: Rvalue) -> Iterator[Routine]:
    """Those that are not `const` come first."""
    search = overloads.Search(CONVERSION, value.span)
    for record in c.lineage(value.type):
        if record.read_scope and not record.is_library:
            search.add(_own(record, CONVERSION), [], value)
    return (
        each.routine
        for each in sorted(
            search.viable, key=lambda each: bool(each.routine.receiver and each.routine.receiver.const)
        )
    )


def convert_with(code: Emitter, routine: Routine, value: Rvalue, wanted: c.CType) -> Rvalue:
    if routine.name == CONVERSION:
        result = lvalues.with_origin(code, calls.invoke(code, routine, value, [], value.span))
        if routine.is_library and result.type == c.FLOAT and c.is_integer(wanted):
            result = _clamped(code, result, wanted)
        return conversions.implicit(code, result, wanted)
    place = code.temporary(wanted.plain, value.span)
    calls.invoke(code, routine, lvalues.read(code, place), [value], value.span)
    return lvalues.read(code, place)


def _clamped(code: Emitter, value: Rvalue, wanted: c.Basic) -> Rvalue:
    """Unlike a `float`, a `half` or an `nv_bfloat16` stops at the limits of a `char` or a `short`."""
    if not wanted.ir.is_integer or wanted.ir.size >= c.INT.ir.size:
        return value
    whole = conversions.implicit(code, value, c.INT).operand
    whole = code.fold("max", whole, Constant(c.INT.ir, wanted.ir.lowest))
    return Rvalue(c.INT, code.fold("min", whole, Constant(c.INT.ir, wanted.ir.highest)), value.span)


def as_built_in(code: Emitter, value: Rvalue) -> Rvalue:
    """For an operator that has no overload, an object that converts to just one type is of that type."""
    found = {
        c.PointerTo(each.returns.target.plain)
        if isinstance(each.returns, c.PointerTo)
        else each.returns: each
        for each in reversed(list(conversion_operators(value)))
        if not each.has_word("explicit")
    }
    if len(found) != 1:
        return value
    return lvalues.read(code, calls.invoke(code, next(iter(found.values())), value, [], value.span))
