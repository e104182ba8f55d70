"""Lowers calls. A struct is passed by its address, and returned through an address that comes first.

A member function takes `this` after that address, and a reference is a pointer.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

from pycparser import c_ast

from ...diagnostics import CompileError, Span
from ...ir.nodes import Operand
from ..c99 import c_calls
from ..errors import HardError, LookupFailure, fail
from ..semantics import access, declarators, lookup, overloads, signatures
from ..semantics import c_types as c
from ..semantics.checks import nvcc_warnings
from ..semantics.routines import Routine
from ..semantics.scopes import Entity, Functions
from ..syntax.heads import Head, is_changeable_reference, is_reference
from ..syntax.names import parts_of
from ..syntax.nodes import BracketedName, Node
from . import expressions, functions, initialisers, lvalues, members, references
from .callees import function_pointers, intrinsics, min_max
from .emitter import Emitter, Rvalue, Term, nothing

Given = Rvalue | Node  # A list in braces stays a node until its parameter is known.


def call(code: Emitter, node: Node, wants_lvalue: bool = False) -> Term:
    """Lower `f(...)`, where `f` may be a function, a member, a type, a pointer or an object."""
    callee, span, receiver = node.name, node.coord, None
    found: Entity | None
    if code.compilation.is_c and not span.source.is_library and (term := c_calls.call(code, node)):
        return term
    if isinstance(callee, c_ast.StructRef):
        owner = members.owner_in(code, callee)
        found, receiver = members.find(code, owner, callee.field), lvalues.with_origin(code, owner)
    else:
        found = _named(code, callee) if isinstance(callee, c_ast.ID) else None
    if isinstance(found, c.CType):
        return initialisers.construct(code, found, node.args)
    if not isinstance(found, Functions):
        term = members.select(code, owner, callee) if receiver else expressions.evaluate(code, callee)
        object = lvalues.with_origin(code, term)
        if isinstance(object.type, c.FunctionPointer):
            return function_pointers.call(code, object, node.args.exprs, span)
        result = operator(code, "()", [object, *given_by(code, node.args.exprs)], span)
        return result or fail("type", f"this is a `{object.type}`, not a function", callee.coord)
    if found.is_library and intrinsics.is_intrinsic(found.name):
        return intrinsics.call(code, found.name, node.args.exprs, span)

    given = given_by(code, node.args.exprs, _positions_of_lvalues(found, wants_lvalue))
    arguments = typed(given)
    is_member = any(home.record for home in found.homes)
    if is_member and not receiver and code.scope.find("this"):
        receiver = lvalues.with_origin(code, members.this_object(code, span))

    def gather(resolution: overloads.Resolution) -> None:
        resolution.add(found, arguments, receiver, code.scope)
        if not is_member:
            is_bare = isinstance(callee, c_ast.ID) and not isinstance(callee, BracketedName)
            if is_bare and "::" not in callee.name.partition("<")[0]:
                _argument_dependent_lookup(resolution, arguments, found, code)
            if not _hides_librarys(found, callee.name, code):
                _add_librarys(resolution, arguments, found, code)

    resolution = _resolution_for(code, found.name, gather, span)
    if not found.homes and not resolution.candidates:
        _refuse_undeclared(code, callee)
    is_min_or_max = found.is_library and found.name in ("min", "max") and not is_member
    is_mixed_for_std = is_min_or_max and not resolution.viable
    if is_mixed_for_std and not access.in_immediate_context(code.scope):
        # `std::max(x, 0)` runs as CUDA's own `max` would.
        resolution.add(Functions(found.name, (code.scope.top.library,)), arguments)
    routine = (resolution.best() or resolution.refuse(arguments)).routine
    if routine.name in ("min", "max", "abs") and (is_mixed_for_std or resolution.is_ambiguous):
        nvcc_warnings.check_mixed_arguments(code, callee.name, arguments, span)
    return invoke(code, routine, receiver, given, span, wants_lvalue)


def _resolution_for(
    code: Emitter, name: str, gather: Callable[[overloads.Resolution], None], span: Span
) -> overloads.Resolution:
    """Gather the candidates for a call.

    The device's candidates. In `decltype` or `sizeof` nothing is called, so the host's will also do.
    """
    resolution = overloads.Resolution(name, span)
    gather(resolution)
    can_be_called = any(not candidate.routine.is_deleted for candidate in resolution.viable)
    if code.is_unevaluated and not (can_be_called or resolution.unreadable):
        on_host = overloads.Resolution(name, span, is_wanted=signatures.runs_only_on_host)
        gather(on_host)
        on_host.unreadable.clear()  # Host code may be any C++.
        if on_host.viable:
            return on_host
    return resolution


def _refuse_undeclared(code: Emitter, callee: Node) -> NoReturn:
    """Fail for a function that is not found, as a substitution failure: other arguments might find it."""
    try:
        code.scope.refuse(callee.name, callee.coord)
    except CompileError as error:
        raise error if isinstance(error, HardError) else LookupFailure(*error.diagnostics) from None


def _named(code: Emitter, callee: Node) -> Entity:
    """What the callee's name stands for. If nothing, argument-dependent lookup may yet find it."""
    found = code.scope.find(callee.name, span=callee.coord)
    is_plain = callee.name.isidentifier() and not (found or code.scope.obstacle(callee.name))
    return found or (Functions(callee.name, ()) if is_plain else code.scope.refuse(callee.name, callee.coord))


def positions_of_references(functions: Functions, is_wanted: Callable[[Head], bool] = bool) -> set[int]:
    """Where any of the overloads that are wanted takes a reference."""
    declarations = (declaration for home in functions.homes for declaration in home.visible(functions.name))
    heads = (declaration.head for declaration in declarations if declaration.head)
    return {
        position
        for head in filter(is_wanted, heads)
        for position, parameter in enumerate(head.parameter_tokens)
        if is_reference(parameter)
    }


def _positions_of_lvalues(functions: Functions, wants_lvalue: bool) -> set[int]:
    """The references of a function that may change an argument, or give one back where that is wanted.

    Only there is `c ? a : b` a choice of addresses, which would keep `a` and `b` out of registers.
    """

    def minds_addresses(head: Head) -> bool:
        gives_back = wants_lvalue and is_reference(head.specifiers + head.returns)
        return gives_back or any(map(is_changeable_reference, head.parameter_tokens))

    return positions_of_references(functions, minds_addresses)


def given_by(code: Emitter, nodes: Sequence[Given], wanted_lvalues: Container[int] = ()) -> list[Given]:
    """Evaluate the arguments, but leave each list in braces as it is."""
    return [
        node
        if isinstance(node, c_ast.InitList | Rvalue)
        else lvalues.unpromoted(code, expressions.value(code, node, position in wanted_lvalues))
        for position, node in enumerate(nodes)
    ]


def typed(given: Sequence[Given]) -> list[overloads.Argument]:
    """The arguments as overload resolution sees them, with None for a list in braces."""
    return [argument if isinstance(argument, Rvalue) else None for argument in given]


def _hides_librarys(found: Functions, name: str, code: Emitter) -> bool:
    """Whether these hide the library's functions. A namespace's do, from inside it or through its name."""
    path = found.homes[0].top.path if found.homes else ()
    return bool(path) and (len(parts_of(name)) > 1 or code.scope.top.path[: len(path)] == path)


def _add_librarys(
    resolution: overloads.Resolution, arguments: Sequence[overloads.Argument], found: Functions, code: Emitter
) -> None:
    """Add the library's functions to the user's overloads, which hide those with the same parameters."""
    may_overload = not found.is_library and found.arguments is None
    if may_overload and not any(candidate.is_exact for candidate in resolution.viable):
        resolution.add(Functions(found.name, (code.scope.top.library,)), arguments)


def _argument_dependent_lookup(
    resolution: overloads.Resolution, arguments: Sequence[overloads.Argument], found: Functions, code: Emitter
) -> None:
    """Add the functions beside the arguments' classes, and their friends ([basic.lookup.argdep])."""
    types = (type for argument in arguments if argument for type in _associated_types(argument.type))
    for type in types:
        records = (record for record in c.class_and_bases(type) if not record.is_library)
        classes = [record.scope for record in records if record.read_scope]
        resolution.add(replace(found, homes=tuple(classes)), arguments, None, code.scope, are_friends=True)
        namespaces = [scope.top.at_end() for scope in classes]
        if isinstance(type, c.Basic) and type.enumeration:
            namespaces.append(type.enumeration.home.at_end())
        resolution.add(replace(found, homes=tuple(namespaces)), arguments, None, code.scope)


def _associated_types(type: c.CType) -> Iterator[c.CType]:
    """What it is or points to, and the arguments of that if it is an instance of a template."""
    type = c.innermost_target(type)
    yield type
    for argument in type.record.arguments if isinstance(type, c.Structure) else ():
        if isinstance(argument, c.CType):
            yield from _associated_types(argument)


def operator(code: Emitter, symbol: str, operands: Sequence[Given], span: Span) -> Term | None:
    """The call of an overloaded operator, if one takes these operands."""
    routine = operator_for(code, symbol, operands, span)
    if not routine:
        return None
    if routine.receiver:
        return invoke(code, routine, operands[0], operands[1:], span)
    return invoke(code, routine, None, operands, span)


def operator_for(code: Emitter, symbol: str, operands: Sequence[Given], span: Span) -> Routine | None:
    """The overloaded operator that the operands choose ([over.match.oper]), or None for the built-in."""
    arguments, first = typed(operands), operands[0]
    if not any(argument and c.is_class_or_enum(argument.type) for argument in arguments):
        return None
    name = f"operator{symbol}"
    own = lookup.member_of(first.type, name)

    def gather(resolution: overloads.Resolution) -> None:
        if isinstance(own, Functions):
            resolution.add(own, arguments[1:], first)
        if symbol not in ("()", "[]", "->", "="):
            free = code.scope.find_outside_classes(name)
            free = free if isinstance(free, Functions) else Functions(name, ())
            resolution.add(free, arguments)
            _argument_dependent_lookup(resolution, arguments, free, code)

    resolution = _resolution_for(code, name, gather, span)
    if not (best := resolution.best()):
        return resolution.refuse(arguments[1:]) if symbol == "()" and own else None
    types = [argument.type for argument in arguments if argument]
    are_numbers = not any(isinstance(type, c.Structure) or c.is_scoped_enum(type) for type in types)
    return None if are_numbers and not best.is_exact else best.routine  # A plain enum is a number first.


def invoke(
    code: Emitter,
    routine: Routine,
    receiver: Rvalue | None,
    given: Sequence[Given],
    span: Span,
    wants_lvalue: bool = True,
) -> Term:
    """Call the routine that has been chosen, with its arguments converted and its defaults filled in."""
    if routine.is_kernel:
        fail("type", f"`{routine.title}` is a kernel, so it cannot be called like a function", span)
    if routine.is_deleted:
        fail("type", f"`{routine}` is deleted", span)
    access.check_call(code.scope, routine, receiver, span)
    nvcc_warnings.check_call(code, routine, receiver, typed(given), span)
    if not wants_lvalue:
        routine = min_max.by_value(routine)
    operands = []
    if routine.receiver:
        if not receiver:
            fail("type", f"`{routine}` must be called on an object", span)
        operands.append(references.base_of(code, lvalues.object_of(receiver), routine.receiver).address)
    for position, type in enumerate(routine.parameters):
        is_given = position < len(given)
        argument, scope = (given[position], code.scope) if is_given else routine.defaults[position]
        with code.within(scope):
            operands.append(initialisers.converted(code, argument, type).operand)
    code.at(span).callees.setdefault(routine, span)
    returns = functions.returned_by(routine, code.routine, span)
    return emit_call(code, routine.ir_name, returns, operands, span)


def emit_call(code: Emitter, name: str, returns: c.CType, operands: Sequence[Operand], span: Span) -> Term:
    """Emit the `call` operation, and give the result as a term."""
    code.at(span)
    if isinstance(returns, c.Structure):
        declarators.size_of(returns, span)
        result = code.temporary(returns, span)
        code.emit("call", result.address, *operands, detail=name)
        return result
    if c.is_void(returns):
        code.emit("call", *operands, detail=name)
        return nothing(span)
    value = code.value("call", returns.ir, *operands, detail=name)
    if isinstance(returns, c.ReferenceTo):
        return references.lvalue_at(value, returns, span)
    return Rvalue(returns, value, span)
