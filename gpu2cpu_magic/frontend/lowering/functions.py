"""Lowers whole functions, and gathers a kernel and all that it calls into a program."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...diagnostics import CompileError, Span
from ...ir import types as ir
from ...ir.nodes import MOST_THREADS, Function, Op, Parameter, Program, Region, Value, zero
from ..c99 import varying_arrays
from ..errors import HardError, fail
from ..semantics import access, declarators, signatures
from ..semantics import c_types as c
from ..semantics.checks import host_constants, nvcc_warnings
from ..semantics.scopes import Object, Scope
from ..semantics.templates import instantiation
from ..syntax.names import CONSTRUCTOR
from ..syntax.nodes import Node
from ..syntax.parser import attributes_of, parse_body, parse_member_initialisers
from . import constants, expressions, initialisers, lvalues, members, objects, statements
from .callees.dispatch import Dispatcher
from .emitter import Emitter, Place, Rvalue

if TYPE_CHECKING:
    from ..semantics.signatures import Routine, Sighting


FUNCTION_NAMES = ("__func__", "__FUNCTION__")


def program_of(kernel: Routine) -> Program:
    if not kernel.returns or not c.is_void(kernel.returns):
        note = "a kernel gives its results by writing through a pointer"
        fail("type", "a `__global__` function must return `void`", kernel.span, note)
    if any(isinstance(each, c.ReferenceTo) for each in kernel.parameters):
        note = "it would usually refer to the host's memory; pass the value, or a pointer to the device's"
        fail("type", "a kernel's parameter cannot be a reference", kernel.span, note)
    function = lower(kernel, kernel.span)
    kernel.home.top.compilation.kernels.append(kernel)
    program = Program(function, reached_from(kernel.callees), most_threads=_most_threads(kernel))
    program.signature = signature_of(kernel, kernel.definition(kernel.span))
    host_constants.check_constexpr_functions(kernel)
    nvcc_warnings.check_parameter_bytes(kernel)
    return program


def reached_from(callees: Mapping[Routine | Dispatcher, Span]) -> dict[str, Function]:
    found, pending = {}, list(callees.items())
    for callee, use in pending:
        if callee.ir_name not in found:
            found[callee.ir_name] = callee.lower() if isinstance(callee, Dispatcher) else lower(callee, use)
            pending += callee.callees.items()
    return found


def calls_through_pointers(callees: Mapping[Routine | Dispatcher, Span]) -> bool:
    seen, pending = set(), list(callees.items())
    for callee, use in pending:
        if isinstance(callee, Dispatcher):
            return True
        if callee not in seen:
            seen.add(callee)
            lower(callee, use)
            pending += callee.callees.items()
    return False


def returned_by(routine: Routine, caller: Routine | None, use: Span) -> c.CType:
    """It notes the use. A function that returns `auto` is lowered at once, to learn what that is."""
    if routine.first_use is None and routine is not caller:
        routine.first_use, routine.depth = (
            (caller, use),
            (caller.depth if caller else 0) + routine.is_instance,
        )
        if routine.is_instance:
            compilation = routine.home.top.compilation
            instantiation.count_instance(compilation, routine.depth + compilation.depth, routine.title, use)
    if routine.returns is None and not routine.is_being_lowered:
        lower(routine, use)
    return routine.returns or fail("type", f"`{routine.title}` is called before its first `return`", use)


def lower(routine: Routine, use: Span) -> Function:
    if routine.lowered is None:
        routine.is_being_lowered = True
        try:
            with access.substituting(routine.home.top.compilation, False):
                routine.lowered = _lower(routine, routine.definition(use))
        except CompileError as error:
            raise HardError(*_with_uses(error, routine).diagnostics) from None
        finally:
            routine.is_being_lowered = False
    return routine.lowered


def _with_uses(error: CompileError, routine: Routine | None) -> CompileError:
    """Notes where each template was instantiated. A caller that is being lowered will add its own.

    An error inside the library is moved to the user's call.
    """
    while routine and (routine.is_instance or routine.is_library) and routine.first_use:
        (caller, use), (first, *others) = routine.first_use, error.diagnostics
        if first.span and first.span.source.is_library:
            error = CompileError(replace(first, span=use), *others)
        elif not routine.is_library:
            error = instantiation.note_instance(error, routine.title, use)
        routine = None if caller and caller.is_being_lowered else caller
    return error


def _lower(routine: Routine, definition: Sighting) -> Function:
    declaration, head, outer = definition
    nodes, span = signatures.parameters_of(head), head.coord
    if "body" not in declaration.trees:
        declaration.trees["body"] = parse_body(declaration.body, [each.name for each in nodes], outer)
    code = Emitter(Scope(outer), routine=routine)
    walk = statements.Statements(code, routine, head, declaration.body)
    if any(each.value in FUNCTION_NAMES for each in declaration.body):
        text = expressions.string(code, routine.name.encode(), span)
        code.scope.names |= dict.fromkeys(FUNCTION_NAMES, Object(text.type, text.address))
    with code.region(span) as body:
        parameters = [_receive_this(code, routine.receiver, span)] if routine.receiver else []
        parameters += [_receive(code, each) for each in nodes]
        if declaration.head and declaration.head.returns_decltype:
            routine.returns = signatures.trailing_type(definition, routine.receiver)
        code.scope.function = routine
        if routine.name == CONSTRUCTOR:
            _start_members(code, definition)
        walk.sequence(declaration.trees["body"].block_items)
        objects.leave(code, code.scope)
        routine.returns = routine.returns or c.VOID
        if not c.is_void(routine.returns):
            nvcc_warnings.check_end_of_function(code, code.ops, declaration.body[-1].span)
        returns = ir.VOID if walk.result else routine.returns.ir
        if returns is not ir.VOID:  # C++ leaves the result undefined if the end is reached.
            code.at(declaration.body[-1].span).emit("return", zero(returns))
    body.ops = code.with_locals(body.ops)
    if routine.is_kernel:
        for level in ("threads", "blocks"):
            body = Region([Op("parallel", regions=[body], detail=level, span=span)])
    body.parameters = [walk.result, *parameters] if walk.result else parameters
    routine.callees = code.callees
    return Function(routine.plain_name if routine.is_kernel else routine.ir_name, body, returns, span)


def _receive_this(code: Emitter, receiver: c.Structure, span: Span) -> Value:
    declarators.size_of(receiver, span)
    type = c.PointerTo(receiver)
    this = Value(type.ir, "this")
    code.scope.names[members.receiver_name(receiver.record)] = Object(type, code.adopt(this), is_value=True)
    return this


def _start_members(code: Emitter, constructor: Sighting) -> None:
    head, this = constructor.declaration.head, members.this_object(code, constructor.node.coord)
    assert head and isinstance(this.type, c.Structure)
    record, given = this.type.record, {}
    for name, node in parse_member_initialisers(head.initialisers, code.scope) if head.initialisers else ():
        path = record.path_to(name.name)
        named = None if path else code.scope.require(name.name, name.coord)
        if named == this.type:  # It leaves all to another constructor.
            return initialisers.initialise(code, this, node)
        path = path or (c.path_to_base(this.type, named) if isinstance(named, c.CType) else [])
        if not path:
            fail("type", f"`{name.name}` is neither a member nor a base of `{record.name}`", name.coord)
        given[path[-1]] = node
    return objects.start_members(code, this, given)


def _receive(code: Emitter, node: Node) -> Value:
    """A parameter is a variable like any other, which starts with the argument's value."""
    type, span, name = declarators.parameter_type(node, code.scope), node.coord, node.name or ""
    type = (code.scope.top.compilation.is_c and varying_arrays.parameter_type(code, node)) or type
    declarators.size_of(type, span)
    argument = Value(ir.Pointer(type.ir) if isinstance(type, c.Structure) else type.ir, name)
    assert code.routine
    if name and c.keeps_its_address(type) and not code.routine.is_kernel:  # The caller has made it a copy.
        code.scope.declare(name, Object(type, code.adopt(argument)), span)
    elif name:
        place = Place(type, code.at(span).local(type.ir, name), span)
        lvalues.write(code, place, Rvalue(type.plain, argument, span))
        code.scope.declare(name, Object(type, place.address), span)
    return argument


def _most_threads(kernel: Routine) -> int:
    most = MOST_THREADS
    for _, head, scope in kernel.sightings:
        for each in attributes_of(head):
            if each.name == "launch_bounds":
                bound = constants.integer(each.argument, scope, "a launch bound")
                most = min(most, bound) if bound > 0 else most
    return most


def signature_of(routine: Routine, definition: Sighting) -> tuple[Parameter, ...]:
    nodes = signatures.parameters_of(definition.node)
    parameters = []
    for position, (node, type) in enumerate(zip(nodes, routine.parameters, strict=True)):
        target = type.target if isinstance(type, c.PointerTo) else type
        if record := c.record_within(target):
            with suppress(CompileError):  # Arguments are checked against its layout, if it has one.
                record.complete()
        name = node.name or f"argument{position + 1}"
        parameters.append(Parameter(name, type.ir, c.spell(type, node.name or "")))
    return tuple(parameters)
