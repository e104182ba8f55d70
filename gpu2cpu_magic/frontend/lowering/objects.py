"""The life of an object: its constructors, its copies and its destructors ([special])."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ...diagnostics import Span
from ...ir.nodes import Constant
from ..errors import fail, unsupported
from ..semantics import access, overloads, signatures, special_members
from ..semantics import c_types as c
from ..semantics.checks import narrowing
from ..semantics.conversion_ranks import Category
from ..semantics.routines import Routine
from ..semantics.scopes import Entity, Functions, Object, Scope
from ..syntax.names import ASSIGNMENT, CONSTRUCTOR, CONVERSION, DESTRUCTOR
from ..syntax.nodes import Node
from ..text.tokens import find_token
from . import calls, conversions, initialisers, lvalues, references
from .emitter import Emitter, Lvalue, Rvalue


def _own(record: c.Record, name: str) -> Functions:
    return Functions(name, (record.scope,))


def construct(
    code: Emitter,
    lvalue: Lvalue,
    given: Sequence[calls.Given],
    span: Span,
    is_zeroed: bool = False,
    is_implicit: bool = False,
    is_braced: bool = False,
) -> None:
    """Initialise an object by a constructor. `is_zeroed` is for `T()` and `T{}`, and `is_implicit` for `T x =
    a`.
    """
    assert isinstance(lvalue.type, c.Structure)
    record = lvalue.type.record
    # One that holds a pointer or a reference may keep the address of an argument.
    kept = calls.positions_of_references(_own(record, CONSTRUCTOR)) if record.keeps_its_address else ()
    written, given = given, calls.given_by(code, given, kept)
    arguments, resolution = calls.typed(given), overloads.Resolution(CONSTRUCTOR, span)
    only = arguments[0] if len(arguments) == 1 else None
    original = only if only and only.type.plain == lvalue.type.plain else None
    if original:
        access.check_copy(code.scope, original, CONSTRUCTOR)
        if original.is_prvalue or not record.has_own_copy:
            return lvalues.elide_copy(code, lvalue, original)
        if moves_by_default(record, CONSTRUCTOR, original):
            return copy_parts(code, lvalue, lvalues.object_of(original))
    if access.in_immediate_context(code.scope):  # Nothing is called, so the host's constructors count too.
        resolution.is_wanted = signatures.is_callable_anywhere
    resolution.add(_own(record, CONSTRUCTOR), arguments)
    if is_implicit:
        resolution.drop_explicit()
    if original and not any(map(_beats_implicit_copy, resolution.viable)):
        return copy_parts(code, lvalue, lvalues.object_of(original))
    if best := resolution.best():
        if is_braced:
            for item, parameter in zip(written, best.routine.parameters, strict=False):
                narrowing.check_item(code.scope, item, parameter)
        receiver = Rvalue(lvalue.type.plain, lvalue.address, span)
        calls.invoke(code, best.routine, receiver, given, span)
    elif only and conversions.rank_of(only, lvalue.type):
        construct(code, lvalue, [conversions.implicit(code, only, lvalue.type)], span)
    elif only and is_implicit:
        conversions.refuse(only, lvalue.type)
    elif given or not _has_default(record):
        resolution.refuse(arguments, record.name)
    else:
        if is_zeroed:
            lvalues.clear(code, lvalue)
        initialise_members(code, lvalue, {})
    return None


def _beats_implicit_copy(candidate: overloads.Candidate) -> bool:
    """Whether the candidate is a better match than the copy that C++ writes.

    A template does only by binding a variable that is not `const` to a reference that is not.
    """
    if not (candidate.is_exact and candidate.ranks and (source := candidate.arguments[0])):
        return False
    is_changeable = source.is_lvalue and not source.type.const
    return candidate.routine.patterns is None or (is_changeable and candidate.ranks[-1].distance == 0)


def refuse_initializer_lists(record: c.Record, span: Span) -> None:
    """Refuse a class with a constructor from `std::initializer_list`, which braces would prefer."""
    for constructor in filter(signatures.runs_on_device, record.scope.everywhere(CONSTRUCTOR)):
        parameters = constructor.parameter_tokens
        if parameters and find_token(parameters[0], "initializer_list"):
            unsupported("constructors that take a `std::initializer_list`", span)


def _has_default(record: c.Record) -> bool:
    """Whether C++ writes its default constructor."""
    defaults = special_members.default_constructors(record)
    return not record.has_constructors or special_members.any_has_suffix(defaults, "default")


def default_initialise(code: Emitter, lvalue: Lvalue) -> None:
    """Initialise an object as `T x;` does. A number is left with no value."""
    record = c.record_within(lvalue.type)
    if not record or not record.is_constructed:
        return
    if isinstance(lvalue.type, c.ArrayOf):
        for (element,) in lvalues.parts(code, [lvalue]):
            default_initialise(code, element)
    elif record.has_constructors:
        construct(code, lvalue, [], lvalue.span)
    else:
        initialise_members(code, lvalue, {})


def initialise_members(code: Emitter, lvalue: Lvalue, given: Mapping[c.Member, Node]) -> None:
    """Initialise the bases and members in their order, from what is `given` or else from their defaults."""
    assert isinstance(lvalue.type, c.Structure)
    record = lvalue.type.record
    whole = Lvalue(lvalue.type.plain, lvalue.address, lvalue.span)  # It is not `const` until it is built.
    for member in record.members.values():
        node, is_anonymous = given.get(member), member.is_anonymous and not member.is_base
        if not (node or member.default or is_anonymous or c.record_within(member.type)):
            continue
        part = lvalues.member(code, whole, member, lvalue.span)
        if node:
            initialisers.initialise(code, part, node)
        elif member.default and not (record.is_union and given):
            with code.within(WithThis(code, record, lambda: lvalue)):
                initialisers.initialise(code, part, member.default)
        elif is_anonymous:
            initialise_members(code, part, given)
        elif not record.is_union:
            default_initialise(code, part)


class WithThis(Scope):
    """Where a member's default value is worked out. `locate` finds the object, if that value needs it."""

    def __init__(self, code: Emitter, record: c.Record, locate: Callable[[], Lvalue]) -> None:
        super().__init__(record.scope)
        self._code, self._type, self._locate = code, c.PointerTo(c.Structure(record)), locate

    def own(self, name: str, kind_only: bool = False) -> Entity | None:
        if name != "this":
            return super().own(name, kind_only)
        return Object(self._type, self._code.adopt(self._locate().address), is_value=True)


def copied(code: Emitter, value: Rvalue) -> Rvalue:
    """The value for a parameter or a result, after any copy constructor has run. A prvalue needs none."""
    access.check_copy(code.scope, value, CONSTRUCTOR)
    record = c.record_within(value.type)
    if not record or not (record.has_destructor or (record.keeps_its_address and not value.is_prvalue)):
        return value
    lvalue = code.temporary(value.type.plain, value.span)
    construct(code, lvalue, [value], value.span)
    return lvalues.read(code, lvalue)


def _as_parameter(source: Lvalue, function: str) -> Lvalue:
    """The source, as the copy or the move that C++ writes for its class sees it."""
    if not isinstance(source.type, c.Structure):
        return source
    record = source.type.record
    if source.is_temporary and not source.type.const and special_members.moves_members(record, function):
        return source
    type = source.type.qualified(const=special_members.copies_from_const(record, function))
    return Lvalue(type, source.address, source.span)


def copy_parts(code: Emitter, target: Lvalue, source: Lvalue) -> None:
    """Copy member by member, as the copy constructor that C++ writes for a class does."""
    for part, original in lvalues.parts(code, [target, _as_parameter(source, CONSTRUCTOR)]):
        record = c.record_within(part.type)
        if not record or not record.has_own_copy:
            lvalues.copy(code, part, original)
        elif isinstance(part.type, c.ArrayOf):
            copy_parts(code, part, original)
        else:
            construct(code, part, [lvalues.with_origin(code, original)], part.span)


def assign_parts(code: Emitter, target: Lvalue, source: Lvalue) -> None:
    """Assign member by member, as the `operator=` that C++ writes for a class does."""
    for part, original in lvalues.parts(code, [target, _as_parameter(source, ASSIGNMENT)]):
        record = c.record_within(part.type)
        if not record or not record.has_own_assignment:
            lvalues.copy(code, part, original)
            continue
        value = lvalues.with_origin(code, original)
        if isinstance(part.type, c.ArrayOf) or not declares_assignment(record, value):
            assign_parts(code, part, original)
        elif not calls.operator(code, "=", [lvalues.with_origin(code, part), value], part.span):
            fail("type", f"no `operator=` of `{record.name}` takes a `{original.type}`", part.span)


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
    resolution = overloads.Resolution(ASSIGNMENT, source.span)
    resolution.add(_own(record, ASSIGNMENT), [source])
    resolution.check_unreadable(resolution.viable)
    return any(map(_beats_implicit_copy, resolution.viable))


def assigns_numbers(record: c.Record, span: Span) -> bool:
    """Whether it has an `operator=` that `x = {1}` might mean, in place of the one for copies."""
    resolution = overloads.Resolution(ASSIGNMENT, span)
    resolution.add(_own(record, ASSIGNMENT), [])
    return any(c.is_number(type) for routine in resolution.candidates for type in routine.parameters)


def destroy(code: Emitter, lvalue: Lvalue) -> None:
    """Call an object's destructor, and then those of its parts, last first."""
    record = c.record_within(lvalue.type)
    if not record or not record.has_destructor:
        return
    if isinstance(lvalue.type, c.Structure):
        resolution = overloads.Resolution(DESTRUCTOR, lvalue.span)
        receiver = Rvalue(lvalue.type.plain, lvalue.address, lvalue.span)
        resolution.add(_own(record, DESTRUCTOR), [], receiver)
        if best := resolution.best():
            calls.invoke(code, best.routine, receiver, [], lvalue.span)
        members = () if record.is_union else record.members.values()  # Nothing says which is alive.
        parts = [lvalues.member(code, lvalue, member, lvalue.span) for member in members]
    else:
        assert isinstance(lvalue.type, c.ArrayOf)
        parts = [lvalues.nth(code, lvalue, at) for at in range(lvalue.type.count)]
    for part in reversed(parts):
        destroy(code, part)


def run_cleanups(code: Emitter, last: Scope | None) -> None:
    """Destroys the variables of the current scope, and of those around it out to `last`."""
    for scope in code.scope.outward():
        for lvalue in reversed(scope.cleanups):
            destroy(code, lvalue)
        if scope is last:
            return


# ---- Conversions that a class defines


def user_conversion(value: Rvalue, wanted: c.CType, is_explicit: bool = False) -> Routine | None:
    """The constructor or the conversion operator that converts the value to that type ([over.match.copy])."""
    if isinstance(wanted, c.Structure) and wanted.record.complete() and wanted.record.has_constructors:
        resolution = overloads.Resolution(CONSTRUCTOR, value.span, may_construct=False)
        resolution.add(_own(wanted.record, CONSTRUCTOR), [value])
        resolution.drop_explicit()
        if best := resolution.best():
            return best.routine
    ranks = {}
    for operator in conversion_operators(value):
        if operator.returns and (is_explicit or not operator.has_word("explicit")):
            rank = conversions.rank_of(result_like(operator.returns, value), wanted, may_construct=False)
            if rank:
                ranks[operator] = rank
    is_exact = any(rank.category is Category.EXACT for rank in ranks.values())
    if _has_conversion_template(value.type) and not is_exact:
        unsupported("conversion operators that are templates", value.span)
    winners = [routine for routine in ranks if not any(rank.beats(ranks[routine]) for rank in ranks.values())]
    if len({result_like(winner.returns, value).type.plain for winner in winners if winner.returns}) > 1:
        fail("type", f"`{value.type}` converts to `{wanted}` in more than one way", value.span)
    return next(iter(winners), None)


def _has_conversion_template(type: c.CType) -> bool:
    records = (record for record in c.class_and_bases(type) if record.read_scope)
    operators = (function for record in records for function in record.scope.everywhere(CONVERSION))
    return any(function.templates and signatures.runs_on_device(function) for function in operators)


def result_like(type: c.CType, value: Rvalue) -> Rvalue:
    """A stand-in for what a function that returns this type would give."""
    if not isinstance(type, c.ReferenceTo):
        return Rvalue(type, value.operand, value.span)
    lvalue = references.lvalue_at(value.operand, type, value.span)
    return Rvalue(type.target.plain, value.operand, value.span, origin=lvalue)


def as_reference(value: Rvalue, wanted: c.ReferenceTo) -> Rvalue | None:
    """A stand-in for the result of an operator such as `operator T &()`, if it is of the wanted class."""
    for routine in conversion_operators(value):
        if isinstance(routine.returns, c.ReferenceTo) and not routine.has_word("explicit"):
            result = result_like(routine.returns, value)
            if references.binds_directly(result, wanted):
                return result
    return None


def conversion_operators(value: Rvalue) -> list[Routine]:
    """The conversion operators of the value's class. Those that are not `const` come first."""
    resolution = overloads.Resolution(CONVERSION, value.span)
    for record in c.class_and_bases(value.type):
        if record.read_scope and not record.is_library:
            resolution.add(_own(record, CONVERSION), [], value)
    routines = [candidate.routine for candidate in resolution.viable]
    return sorted(routines, key=lambda routine: bool(routine.receiver and routine.receiver.const))


def convert_with(code: Emitter, routine: Routine, value: Rvalue, wanted: c.CType) -> Rvalue:
    """Call that constructor or conversion operator, and convert its result the rest of the way."""
    if routine.name == CONVERSION:
        result = lvalues.with_origin(code, calls.invoke(code, routine, value, [], value.span))
        if routine.is_library and result.type == c.FLOAT and c.is_integer(wanted):
            result = _clamped(code, result, wanted)
        return conversions.implicit(code, result, wanted)
    lvalue = code.temporary(wanted.plain, value.span)
    calls.invoke(code, routine, lvalues.read(code, lvalue), [value], value.span)
    return lvalues.read(code, lvalue)


def _clamped(code: Emitter, value: Rvalue, wanted: c.Basic) -> Rvalue:
    """The value, held within the range of a narrow integer.

    Unlike a `float`, a `half` or an `nv_bfloat16` stops at the limits of a `char` or a `short`.
    """
    if not wanted.ir.is_integer or wanted.ir.size >= c.INT.ir.size:
        return value
    whole = conversions.implicit(code, value, c.INT).operand
    whole = code.fold("max", whole, Constant(c.INT.ir, wanted.ir.lowest))
    return Rvalue(c.INT, code.fold("min", whole, Constant(c.INT.ir, wanted.ir.highest)), value.span)


def as_built_in(code: Emitter, value: Rvalue) -> Rvalue:
    """The value as a built-in operator takes it: an object that converts to just one type is converted."""
    found = {}
    for operator in reversed(conversion_operators(value)):
        if not operator.has_word("explicit"):
            type = operator.returns
            found[c.PointerTo(type.target.plain) if isinstance(type, c.PointerTo) else type] = operator
    if len(found) != 1:
        return value
    return lvalues.read(code, calls.invoke(code, next(iter(found.values())), value, [], value.span))
