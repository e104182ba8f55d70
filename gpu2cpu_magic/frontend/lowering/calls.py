"""Lowers calls. A struct is passed by its address, and returned through an address that comes first.

A member function takes `this` after that address, and a reference is a pointer.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

from pycparser import c_ast

from ...diagnostics import CompileError, Span
from ...ir.nodes import Operand
from ..c99 import calls as c_calls
from ..errors import HardError, LookupFailure, fail
from ..semantics import access, declarators, lookup, overloads, signatures
from ..semantics import c_types as c
from ..semantics.checks import nvcc_warnings
from ..semantics.scopes import Entity, Functions
from ..syntax.heads import Head, is_changeable_reference, is_reference
from ..syntax.names import parts_of
from ..syntax.nodes import BracketedName, Node
from . import expressions, functions, initialisers, lvalues, members, references
from .callees import function_pointers, intrinsics, min_max
from .emitter import Emitter, Rvalue, Term, nothing

if TYPE_CHECKING:
    from ..semantics.overloads import Argument
    from ..semantics.signatures import Routine


Given = Rvalue | Node  # A list in braces stays a node until its parameter is known.


def call(code: Emitter, node: Node, wants_place: bool = False) -> Term:
    callee, span, receiver = node.name, node.coord, None
    found: Entity | None
    if code.scope.top.compilation.is_c and not span.source.is_library and (term := c_calls.call(code, node)):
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

    given = given_by(code, node.args.exprs, _positions_of_places(found, wants_place))
    arguments = typed(given)
    is_member = any(hasattr(each, "record") for each in found.homes)
    if is_member and not receiver and code.scope.find("this"):
        receiver = lvalues.with_origin(code, members.this_object(code, span))

    def gather(search: overloads.Search) -> None:
        search.add(found, arguments, receiver, code.scope)
        if not is_member:
            is_bare = isinstance(callee, c_ast.ID) and not isinstance(callee, BracketedName)
            if is_bare and "::" not in callee.name.partition("<")[0]:
                _add_those_near(search, arguments, found, code)
            if not _hides_librarys(found, callee.name, code):
                _add_librarys(search, arguments, found, code)

    search = _searched(code, found.name, gather, span)
    if not found.homes and not search.candidates:
        _refuse_undeclared(code, callee)
    is_mixed_for_std = found.is_library and found.name in ("min", "max") and not (is_member or search.viable)
    if is_mixed_for_std and not access.is_asking(code.scope):
        # `std::max(x, 0)` runs as CUDA's own `max` would.
        search.add(Functions(found.name, (code.scope.top.library,)), arguments)
    routine = (search.best() or search.refuse(arguments)).routine
    if routine.name in ("min", "max", "abs") and (is_mixed_for_std or search.is_ambiguous):
        nvcc_warnings.check_mixed_arguments(code, callee.name, arguments, span)
    return invoke(code, routine, receiver, given, span, wants_place)


def _searched(
    code: Emitter, name: str, gather: Callable[[overloads.Search], None], span: Span
) -> overloads.Search:
    """The device's candidates. In `decltype` or `sizeof` nothing is called, so the host's will also do."""
    gather(search := overloads.Search(name, span))
    can_be_called = any(not candidate.routine.is_deleted for candidate in search.viable)
    if code.is_unevaluated and not (can_be_called or search.obstacles):
        gather(on_host := overloads.Search(name, span, is_wanted=signatures.runs_only_on_host))
        on_host.obstacles.clear()  # Host code may be any C++.
        if on_host.viable:
            return on_host
    return search


def _refuse_undeclared(code: Emitter, callee: Node) -> NoReturn:
    """Arguments of other classes might have brought the function with them."""
    try:
        code.scope.refuse(callee.name, callee.coord)
    except CompileError as error:
        raise error if isinstance(error, HardError) else LookupFailure(*error.diagnostics) from None


def _named(code: Emitter, callee: Node) -> Entity:
    """A function that is not in sight may yet be found beside its arguments' classes."""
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


def _positions_of_places(functions: Functions, wants_place: bool) -> set[int]:
    """The references of a function that may change an argument, or give one back where that is wanted.

    Only there is `c ? a : b` a choice of addresses, which would keep `a` and `b` out of registers.
    """

    def minds_addresses(head: Head) -> bool:
        gives_back = wants_place and is_reference(head.specifiers + head.returns)
        return gives_back or any(map(is_changeable_reference, head.parameter_tokens))

    return positions_of_references(functions, minds_addresses)


def given_by(code: Emitter, nodes: Sequence[Given], wanted_places: Container[int] = ()) -> list[Given]:
    return [
        node
        if isinstance(node, c_ast.InitList | Rvalue)
        else lvalues.unpromoted(code, expressions.value(code, node, position in wanted_places))
        for position, node in enumerate(nodes)
    ]


def typed(given: Sequence[Given]) -> list[Argument]:
    return [each if isinstance(each, Rvalue) else None for each in given]


def _hides_librarys(found: Functions, name: str, code: Emitter) -> bool:
    """A namespace's functions do, for a call from inside it or through its name."""
    path = found.homes[0].top.path if found.homes else ()
    return bool(path) and (len(parts_of(name)) > 1 or code.scope.top.path[: len(path)] == path)


def _add_librarys(
    search: overloads.Search, arguments: Sequence[Argument], found: Functions, code: Emitter
) -> None:
    """The user's overloads join the library's, and hide those that have the same parameters."""
    if not found.is_library and not any(each.is_exact for each in search.viable) and found.arguments is None:
        search.add(Functions(found.name, (code.scope.top.library,)), arguments)


def _add_those_near(
    search: overloads.Search, arguments: Sequence[Argument], found: Functions, code: Emitter
) -> None:
    """C++ also looks in the namespaces of the arguments' classes, and among their friends."""
    for type in (type for argument in arguments if argument for type in _associated_types(argument.type)):
        scopes = [each.scope for each in c.lineage(type) if not each.is_library and each.read_scope]
        search.add(Functions(found.name, tuple(scopes), found.arguments), arguments, None, code.scope, True)
        homes = [each.top for each in scopes]
        homes += [type.enumeration.home] if isinstance(type, c.Basic) and type.enumeration else []
        near = Functions(found.name, tuple(each.at_end() for each in homes), found.arguments)
        search.add(near, arguments, None, code.scope)


def _associated_types(type: c.CType) -> Iterator[c.CType]:
    """What it is or points to, and the arguments of that if it is an instance of a template."""
    while isinstance(type, c.PointerTo | c.ReferenceTo):
        type = type.target
    yield type
    for argument in type.record.arguments if isinstance(type, c.Structure) else ():
        if isinstance(argument, c.CType):
            yield from _associated_types(argument)


def operator(code: Emitter, symbol: str, operands: Sequence[Given], span: Span) -> Term | None:
    """The call of an overloaded operator, if one takes these operands."""
    if not (routine := operator_for(code, symbol, operands, span)):
        return None
    if routine.receiver:
        return invoke(code, routine, operands[0], operands[1:], span)
    return invoke(code, routine, None, operands, span)


def operator_for(code: Emitter, symbol: str, operands: Sequence[Given], span: Span) -> Routine | None:
    arguments, first = typed(operands), operands[0]
    if not any(each and c.is_users(each.type) for each in arguments):
        return None
    own = lookup.member_of(first.type, name := f"operator{symbol}")

    def gather(search: overloads.Search) -> None:
        if isinstance(own, Functions):
            search.add(own, arguments[1:], first)
        if symbol not in ("()", "[]", "->", "="):
            free = code.scope.find_outside_classes(name)
            free = free if isinstance(free, Functions) else Functions(name, ())
            search.add(free, arguments)
            _add_those_near(search, arguments, free, code)

    search = _searched(code, name, gather, span)
    if not (best := search.best()):
        return search.refuse(arguments[1:]) if symbol == "()" and own else None
    types = [each.type for each in arguments if each]
    are_numbers = not any(isinstance(each, c.Structure) or c.is_scoped_enum(each) for each in types)
    return None if are_numbers and not best.is_exact else best.routine  # A plain enum is a number first.


def invoke(
    code: Emitter,
    routine: Routine,
    receiver: Rvalue | None,
    given: Sequence[Given],
    span: Span,
    wants_place: bool = True,
) -> Term:
    if routine.is_kernel:
        fail("type", f"`{routine.title}` is a kernel, so it cannot be called like a function", span)
    if routine.is_deleted:
        fail("type", f"`{routine}` is deleted", span)
    access.check_call(code.scope, routine, receiver, span)
    nvcc_warnings.check_call(code, routine, receiver, given, span)
    if not wants_place:
        routine = min_max.by_value(routine)
    operands = []
    if routine.receiver:
        if not receiver:
            fail("type", f"`{routine}` must be called on an object", span)
        operands.append(references.base_of(code, lvalues.object_of(receiver), routine.receiver).address)
    for position, type in enumerate(routine.parameters):
        argument, scope = (
            (given[position], code.scope) if position < len(given) else routine.defaults[position]
        )
        with code.within(scope):
            operands.append(initialisers.converted(code, argument, type).operand)
    code.at(span).callees.setdefault(routine, span)
    returns = functions.returned_by(routine, code.routine, span)
    return emit_call(code, routine.ir_name, returns, operands, span)


def emit_call(code: Emitter, name: str, returns: c.CType, operands: Sequence[Operand], span: Span) -> Term:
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
        return references.place_at(value, returns, span)
    return Rvalue(returns, value, span)
