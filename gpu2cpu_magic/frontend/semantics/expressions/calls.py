"""Calls ([expr.call]): finds the candidates, has the best one chosen, and initialises its parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from pycparser import c_ast

from ....diagnostics import CompileError, Span
from ....wording import counted
from ...errors import IllFormed, fail, ill_formed
from ...syntax.names import CONVERSION, parts_of
from ...syntax.nodes import Node
from .. import bodies, tree
from .. import c_types as c
from ..checks import nvcc_warnings
from ..classes import special_members, virtuals
from ..conversions import call_errors, initialisation, initialisers, overloads, sequences, values
from ..declarations import declarators
from ..entities import Entity, Functions, Variable
from ..names import access, lookup
from ..names.scopes import Scope
from ..routines import Routine
from ..tree import Expression
from . import analyse, built_in, casts, intrinsics, member_pointers, members, operators


def call(node: Node, scope: Scope) -> Expression:
    """`f(...)`, where `f` may be a function, a member, a pointer or an object."""
    callee, span = node.name, node.coord
    if special := scope.compilation.dialect.call(node, scope):
        return special
    if isinstance(callee, c_ast.StructRef):
        return _call_member(node, scope)
    if isinstance(callee, c_ast.BinaryOp) and callee.op in (".*", "->*"):
        return member_pointers.call(node, scope)
    if isinstance(callee, c_ast.ID) and parts_of(callee.name)[-1].word == CONVERSION:
        return _call_own_conversion(callee, scope, span)
    found = _named(callee, scope) if isinstance(callee, c_ast.ID) else None
    if isinstance(found, c.CType):
        return casts.made_from(found, initialisers.written(node.args, scope, span), scope, span)
    if not isinstance(found, Functions):
        return call_object(analyse.typed(callee, scope), node, scope)
    if found.is_library and intrinsics.is_intrinsic(found.name):
        return intrinsics.call(found.name, node.args.exprs, scope, span)
    arguments = analyse.arguments(node.args.exprs, scope)
    is_qualified = len(parts_of(callee.name)) > 1
    if found.record:
        base = members.this_as_qualified(callee.name, found.record, scope, span)
        return member_call(found, base, arguments, scope, span, is_virtual=not is_qualified)
    is_bare = type(callee) is c_ast.ID and not is_qualified
    return free_call(found, arguments, scope, span, is_bare, is_qualified, callee.coord)


def _named(callee: Node, scope: Scope) -> Entity:
    """What the callee's name stands for. If nothing, argument-dependent lookup may yet find it."""
    (word, written), *rest = parts_of(callee.name)
    if rest or scope.find(word, kind_only=True) or scope.find(word) or scope.obstacle(word):
        return scope.require(callee.name, callee.coord)
    return Functions(word, (), written)


# ---- Functions outside classes


def add_free_functions(
    resolution: overloads.Resolution, found: Functions, arguments: Sequence[Expression], is_bare: bool = True
) -> None:
    """Add what ordinary lookup has found and, for a bare name, what the arguments bring."""
    resolution.add(found, arguments)
    if is_bare:
        beside, friends = lookup.associated_homes(found.name, arguments, resolution.scope)
        resolution.add(replace(friends, arguments=found.arguments), arguments, are_friends=True)
        resolution.add(replace(beside, arguments=found.arguments), arguments)


def free_call(
    found: Functions,
    arguments: Sequence[Expression],
    scope: Scope,
    span: Span,
    is_bare: bool = True,
    is_qualified: bool = False,
    place_of_name: Span | None = None,
) -> Expression:
    name = found.name
    resolution = overloads.Resolution(found.name, scope, span)
    add_free_functions(resolution, found, arguments, is_bare)
    cudas = Functions(name, (scope.top.library,))
    is_users = bool(found.homes) and not found.is_library and found.arguments is None
    admits_librarys = is_users and not _hides_librarys(found, is_qualified, scope)
    if admits_librarys and not any(candidate.is_exact for candidate in resolution.viable):
        resolution.add(cudas, arguments)  # The user's overloads add to CUDA's.
    if not (found.homes or resolution.considered or resolution.reasons or resolution.unreadable):
        _refuse_undeclared(name, scope, place_of_name or span)
    is_mixed = found.is_library and name in ("min", "max") and not resolution.viable
    if is_mixed and not scope.compilation.is_substituting:
        resolution.add(cudas, arguments)  # `std::max(x, 0)` runs as CUDA's own `max` would.
    routine = (resolution.best(arguments) or call_errors.refuse_call(resolution, arguments)).function
    assert routine
    if name in ("min", "max", "abs") and (is_mixed or resolution.is_ambiguous):
        nvcc_warnings.check_mixed_arguments(f"std::{name}" if is_qualified else name, arguments, scope, span)
    return invoke(routine, None, arguments, scope, span)


def _hides_librarys(found: Functions, is_qualified: bool, scope: Scope) -> bool:
    """Whether these hide the library's functions. A namespace's do, from inside it or through its name."""
    path = found.homes[0].top.path
    return bool(path) and (is_qualified or scope.top.path[: len(path)] == path)


def _refuse_undeclared(name: str, scope: Scope, span: Span) -> None:
    """Fail for a function that is not found, as a substitution failure: other arguments might find it."""
    try:
        scope.refuse(name, span)
    except CompileError as error:
        raise IllFormed(*error.diagnostics) if error.diagnostics[0].kind == "undeclared" else error from None


# ---- Members


def _call_member(node: Node, scope: Scope) -> Expression:
    callee, span = node.name, node.coord
    owner, (*qualifier, last) = members.owner_in(callee, scope), parts_of(callee.field.name)
    if last.word == CONVERSION:
        return _call_conversion(owner, callee.field, scope, span)
    found = members.find(owner.type, callee.field, scope)
    if not isinstance(found, Functions):
        return call_object(members.select(owner, found, callee, scope), node, scope)
    arguments = analyse.arguments(node.args.exprs, scope)
    receiver = members.as_named(owner, callee.field, scope)
    return member_call(found, receiver, arguments, scope, span, not qualifier, c.record_of(owner.type))


def member_call(
    found: Functions,
    receiver: Expression | None,
    arguments: Sequence[Expression],
    scope: Scope,
    span: Span,
    is_virtual: bool = True,
    whole: c.Record | None = None,
) -> Expression:
    """Call a member function. With no `receiver` it is called on `*this`, unless it is static."""
    assert found.record
    this = None if receiver else members.type_of_this(scope, found.record)
    resolution = overloads.Resolution(found.name, scope, span)
    resolution.add(found, arguments, tree.example_of(c.ReferenceTo(this), span) if this else receiver)
    routine = (resolution.best(arguments) or call_errors.refuse_call(resolution, arguments)).function
    assert routine
    naming = c.record_of(receiver.type) if receiver else found.record
    if this and routine.receiver:
        receiver = members.this_object(scope, span)
    return invoke(routine, receiver, arguments, scope, span, naming, is_virtual, whole)


def _call_own_conversion(name: Node, scope: Scope, span: Span) -> Expression:
    """`operator T()`, inside a member function."""
    if not scope.find_in_blocks("this"):
        ill_formed("a conversion function must be called on an object", span)
    return _call_conversion(members.this_object(scope, span), name, scope, span)


def _call_conversion(object: Expression, name: Node, scope: Scope, span: Span) -> Expression:
    """`a.operator T()`, or `a.Base::operator T()`."""
    *qualifier, (_, written) = parts_of(name.name)
    assert written
    owner = members.as_named(object, name, scope)
    type = declarators.type_in(written[0], scope)
    resolution = overloads.Resolution(f"operator {type}", scope, span)
    record = c.record_of(owner.type)
    for routine in sequences.conversion_functions(owner, type, scope):
        if routine.returns == type:
            resolution.add_routine(routine, [], owner, record)
    best = resolution.best([]) or ill_formed(f"`{owner.type}` has no `operator {type}`", span)
    assert best.function
    return invoke(best.function, owner, [], scope, span, record, is_virtual=not qualifier)


def call_object(callee: Expression, node: Node, scope: Scope) -> Expression:
    """Call an object that has an `operator()`, or a pointer, or an object that converts to one."""
    arguments = analyse.arguments(node.args.exprs, scope)
    span = node.coord
    is_object = isinstance(callee.type, c.Structure)
    if is_object and (result := operators.overloaded("()", [callee, *arguments], scope, span)):
        return result
    pointer = values.read(initialisation.as_built_in(callee, scope), scope)
    if not c.function_of(pointer.type):
        ill_formed(f"this is a `{callee.type}`, not a function", node.name.coord)
    return call_through(pointer, arguments, scope, span)


def call_through(
    pointer: Expression, arguments: Sequence[Expression], scope: Scope, span: Span
) -> Expression:
    type = c.function_of(pointer.type)
    assert type
    count = len(type.parameters)
    if len(arguments) < count or (len(arguments) > count and not type.is_variadic):
        ill_formed(f"a `{pointer.type}` takes {counted(count, 'argument')}, not {len(arguments)}", span)
    passed = [
        _passed(parameter, argument, scope)
        for parameter, argument in zip(type.parameters, arguments, strict=False)
    ]
    returns = type.returns
    category = tree.category_of(returns)
    result = tree.CallThrough(c.without_reference(returns), span, pointer, passed, category=category)
    return _after_extras(arguments[count:], result, scope)


# ---- The call itself


def use(
    routine: Routine, scope: Scope, span: Span, naming: c.Record | None, of: c.Record | None = None
) -> None:
    """Check that the scope may use the function that has been chosen, and learn what it returns."""
    if special_members.is_deleted(routine):
        notes = []
        if not routine.has_suffix("delete"):
            notes.append(f"C++ cannot write this {routine.special or 'function'} for the class")
        ill_formed(f"`{routine}` is deleted", span, *notes)
    if naming:
        access.check_routine(scope, routine, naming, span, of)
    bodies.result_of(routine, scope, span)


def invoke(
    routine: Routine,
    receiver: Expression | None,
    arguments: Sequence[Expression],
    scope: Scope,
    span: Span,
    naming: c.Record | None = None,
    is_virtual: bool = True,
    whole: c.Record | None = None,
) -> Expression:
    """Call the function that has been chosen. A member was found in the class `naming`."""
    if routine.is_kernel:
        fail("type", f"`{routine.title}` is a kernel, so it cannot be called like a function", span)
    if routine.receiver and not receiver:
        ill_formed(f"`{routine}` must be called on an object", span)
    use(routine, scope, span, naming, whole or (c.record_of(receiver.type) if receiver else None))
    if receiver and routine.receiver and not routine.stands_for:
        receiver = values.as_object(receiver, scope)
        is_virtual = is_virtual and virtuals.needs_dispatch(routine, receiver)
        object = values.base_of(receiver, routine.receiver, scope, ignores_access=True)
        return _call(routine, object, arguments, scope, span, is_virtual)
    result = _call(routine, None, arguments, scope, span, False)
    return values.after(receiver, result, scope) if receiver else result


def _call(
    routine: Routine,
    receiver: Expression | None,
    arguments: Sequence[Expression],
    scope: Scope,
    span: Span,
    is_virtual: bool,
) -> Expression:
    """The call, or what stands for it if it would only cast or copy."""
    returns = routine.returns
    assert returns
    type = c.without_reference(returns)
    category = tree.category_of(returns)
    if routine.stands_for:  # A lambda's conversion to a pointer.
        function = tree.FunctionName(routine.stands_for.type, span, routine.stands_for, category=tree.LVALUE)
        return tree.AddressOf(type, span, function)

    def finish(passed: list[Expression]) -> Expression:
        first = passed[0].operand if passed and isinstance(passed[0], tree.AddressOf) else None
        if first and receiver and special_members.is_trivial(routine):
            return built_in.assign_bytes(receiver, first, scope, span)
        is_cast = routine.name in ("move", "forward") and routine.is_library and len(passed) == 1
        if first and is_cast and not isinstance(first, tree.Temporary):
            return values.retyped(first, type, category, span)
        return tree.Call(type, span, routine, receiver, passed, is_virtual, category=category)

    return with_arguments(routine, arguments, scope, finish)


def with_arguments(
    routine: Routine,
    arguments: Sequence[Expression],
    scope: Scope,
    finish: Callable[[list[Expression]], Expression],
) -> Expression:
    """What `finish` makes of the parameters' initialisers. Default arguments are filled in."""
    pairs = zip(routine.parameters, arguments, strict=False)
    passed = [_passed(type, argument, scope) for type, argument in pairs]
    for position in range(len(passed), len(routine.parameters)):
        node, home = routine.defaults[position]
        inner = Scope(home)
        inner.frame = scope.frame
        inner.is_unevaluated = scope.is_unevaluated
        passed.append(_passed(routine.parameters[position], analyse.expression(node, inner), inner))
    return _after_extras(arguments[len(routine.parameters) :], finish(passed), scope)


def _passed(type: c.CType, argument: Expression, scope: Scope) -> Expression:
    value = initialisation.copy_initialise(type, argument, scope)
    return values.as_object(value, scope) if special_members.is_passed_in_place(type) else value


def _after_extras(extras: Sequence[Expression], result: Expression, scope: Scope) -> Expression:
    """The arguments for C's `...` are run for their effects. With no `va_arg`, nothing can read them."""
    for extra in reversed(extras):
        result = values.after(values.check_typed(extra), result, scope)
    return result


def handed_on(parameter: Variable) -> Expression:
    """The argument that gives another function this very parameter."""
    name = values.name_of(parameter, parameter.span)
    type = parameter.type
    if isinstance(type, c.ReferenceTo):
        return tree.AddressOf(type, parameter.span, name)
    return name if special_members.is_passed_in_place(type) else tree.Read(type, parameter.span, name)
