"""A function's name where it is not called, as in `apply(f)`. The wanted type chooses ([over.over])."""

from __future__ import annotations

from ....diagnostics import Span
from ...errors import ill_formed, unsupported
from ...syntax.names import ASSIGNMENT
from ...syntax.template_heads import is_expansion, parameters_of
from .. import bodies, tree
from .. import c_types as c
from ..entities import Functions
from ..expressions import calls, intrinsics, member_pointers, traits
from ..names.scopes import Scope
from ..routines import Routine
from ..substitution import SubstitutionFailure
from ..templates import functions, instantiation
from . import call_errors, overloads, standard


def named(found: Functions, scope: Scope, span: Span) -> tree.Expression:
    """The function, if the name has only one, or else the whole set."""
    only = _only_one(found, scope, span)
    return _function_name(only, scope, span) if isinstance(only, Routine) else only


def addressed(found: Functions, scope: Scope, span: Span) -> tree.Expression | None:
    """What `&S::f` is, unless that is a static member function, which is like any other function."""
    only = _only_one(found, scope, span)
    if not isinstance(only, Routine):
        return only
    return _member_pointer(only, found, scope, span) if only.receiver else None


def _only_one(found: Functions, scope: Scope, span: Span) -> Routine | tree.OverloadSet:
    if found.is_library and intrinsics.is_intrinsic(found.name):
        unsupported("pointers to `printf`", span)
    untyped = c.Untyped(f"overloaded {found.name}")
    overload_set = tree.OverloadSet(untyped, span, found, scope, category=tree.LVALUE)
    resolution, routines = _routines(overload_set, None)
    if found.name == ASSIGNMENT and not routines:
        unsupported("pointers to an `operator=` that C++ writes", span)
    if not (routines or resolution.reasons or resolution.unreadable):
        call_errors.refuse_call(resolution, [])
    has_open_templates = found.arguments is None and _has_open_templates(found)
    if len(routines) == 1 and not (resolution.unreadable or has_open_templates):
        return routines[0]
    return overload_set


def _has_open_templates(found: Functions) -> bool:
    """Whether the written arguments leave some of a template's parameters to be deduced."""
    declarations = (declaration for home in found.homes for declaration in home.visible(found.name))
    for header in (declaration.templates[-1] for declaration in declarations if declaration.templates):
        needed = sum(not (parameter.default or parameter.is_pack) for parameter in parameters_of(header))
        if found.arguments is None or len(found.arguments) < needed:
            return not any(map(is_expansion, found.arguments or ()))
    return False


def _routines(
    overload_set: tree.OverloadSet, type: c.FunctionType | None
) -> tuple[overloads.Resolution, list[Routine]]:
    """The functions in the set, with the instance of each template for that type."""
    found = overload_set.functions
    scope = overload_set.scope
    span = overload_set.span
    resolution = overloads.Resolution(found.name, scope, span)
    routines = []
    written = instantiation.arguments_from(found.arguments or (), scope)

    def instance(template: functions.FunctionTemplate) -> Routine | SubstitutionFailure:
        return template.for_type(written, type, span)

    for home in found.homes:
        for declaration in home.visible(found.name):
            if declaration.templates or found.arguments is None:
                count = len(type.parameters if type else declaration.parameter_tokens)
                routines += resolution.read(declaration, found.name, home, instance, count)
    return resolution, list(dict.fromkeys(routines))


def types_in(overload_set: tree.OverloadSet) -> list[c.CType]:
    """The types of its functions. A set with a template that is not yet settled tells deduction nothing."""
    if _has_open_templates(overload_set.functions):
        return []
    types = {routine: _type_of(routine, overload_set) for routine in _routines(overload_set, None)[1]}
    return [member_pointers.type_of(routine) if routine.receiver else type for routine, type in types.items()]


def _type_of(routine: Routine, overload_set: tree.OverloadSet) -> c.FunctionType:
    bodies.result_of(routine, overload_set.scope, overload_set.span)
    return traits.type_of(routine)


def chosen(overload_set: tree.OverloadSet, type: c.FunctionType, is_member: bool = False) -> Routine | None:
    """The most specialised of the functions that have that type."""
    resolution, routines = _routines(overload_set, type)
    for routine in routines:
        is_alike = routine.parameters == type.parameters and bool(routine.receiver) == is_member
        if is_alike and c.is_same_or_base(type, _type_of(routine, overload_set)):
            examples = [tree.example_of(parameter, overload_set.span) for parameter in type.parameters]
            resolution.add_routine(routine, examples)
    best = resolution.winners()
    return best[0].function if len(best) == 1 else None


def resolved(overload_set: tree.OverloadSet, type: c.FunctionType, scope: Scope) -> tree.Expression:
    routine = chosen(overload_set, type) or standard.refuse(overload_set, c.PointerTo(type))
    return _function_name(routine, scope, overload_set.span)


def chosen_member(overload_set: tree.OverloadSet, type: c.MemberPointer) -> Routine | None:
    function = type.target
    return chosen(overload_set, function, is_member=True) if isinstance(function, c.FunctionType) else None


def resolved_member(overload_set: tree.OverloadSet, type: c.MemberPointer) -> tree.Expression:
    routine = chosen_member(overload_set, type) or standard.refuse(overload_set, type)
    return _member_pointer(routine, overload_set.functions, overload_set.scope, overload_set.span)


def _member_pointer(routine: Routine, found: Functions, scope: Scope, span: Span) -> tree.Expression:
    calls.use(routine, scope, span, found.record)
    return member_pointers.to_function(routine, scope, span)


def _function_name(routine: Routine, scope: Scope, span: Span) -> tree.Expression:
    if routine.is_kernel:
        unsupported("pointers to kernels in device code", span)
    if routine.receiver:
        note = f"to call it, write `{routine.word}(...)`; to point to it, write `&{routine.title}`"
        ill_formed(f"`{routine.word}` is a member function, so it is no value", span, note)
    calls.use(routine, scope, span, routine.home.record)
    return tree.FunctionName(traits.type_of(routine), span, routine, category=tree.LVALUE)
