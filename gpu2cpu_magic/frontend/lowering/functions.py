"""Lowers whole functions, and gathers a kernel and all that it calls into a program.

A kernel's body is wrapped in two `parallel` operations, one over the blocks and one over their threads.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from ...diagnostics import CompileError, Span
from ...ir import types as ir
from ...ir.nodes import MOST_THREADS, Function, Op, Parameter, Program, Region, Value, zero
from ..c99 import varying_arrays
from ..errors import HardError, fail
from ..semantics import access, declarators, signatures
from ..semantics import c_types as c
from ..semantics.checks import host_constants, nvcc_warnings
from ..semantics.routines import Redeclaration, Routine
from ..semantics.scopes import Object, Scope
from ..semantics.templates import instantiation
from ..syntax.names import CONSTRUCTOR
from ..syntax.nodes import Node
from ..syntax.parser import attributes_of, parse_body, parse_member_initialisers
from ..text.tokens import find_token
from . import constants, expressions, initialisers, lvalues, members, objects, statements
from .callees.dispatch import Dispatcher
from .emitter import Emitter, Lvalue, Rvalue

FUNCTION_NAMES = ("__func__", "__FUNCTION__")


def program_of(kernel: Routine) -> Program:
    """The program of a kernel: the kernel itself, and every function that it reaches."""
    if not kernel.returns or not c.is_void(kernel.returns):
        note = "a kernel gives its results by writing through a pointer"
        fail("type", "a `__global__` function must return `void`", kernel.span, note)
    function = lower(kernel, kernel.span)
    kernel.home.compilation.kernels.append(kernel)
    program = Program(function, reached_from(kernel.callees), most_threads=_most_threads(kernel))
    program.signature = signature_of(kernel, signatures.definition_of(kernel, kernel.span))
    host_constants.check_constexpr_functions(kernel)
    nvcc_warnings.check_parameter_bytes(kernel)
    return program


def reached_from(callees: Mapping[Routine | Dispatcher, Span]) -> dict[str, Function]:
    """These callees and all that they call, lowered, by their names in the IR."""
    found, pending = {}, list(callees.items())
    for callee, use in pending:
        if callee.ir_name not in found:
            found[callee.ir_name] = callee.lower() if isinstance(callee, Dispatcher) else lower(callee, use)
            pending += callee.callees.items()
    return found


def calls_through_pointers(callees: Mapping[Routine | Dispatcher, Span]) -> bool:
    """Whether any of these, or anything that they call, calls through a pointer."""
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
    """The type that a call gives. It also notes the routine's first use, for messages and for limits.

    A function that returns `auto` is lowered at once, to learn what that is.
    """
    if routine.first_use is None and routine is not caller:
        routine.first_use = caller, use
        routine.depth = caller.depth if caller else 0
        if routine.is_instance:
            routine.depth += 1
            compilation = routine.home.compilation
            instantiation.count_instance(compilation, routine.depth + compilation.depth, routine.title, use)
    if routine.returns is None and not routine.is_being_lowered:
        lower(routine, use)
    if routine.returns is None:
        fail("type", f"`{routine.title}` returns `auto`, and is called before its first `return`", use)
    return routine.returns


def lower(routine: Routine, use: Span) -> Function:
    """The routine in the IR. It is lowered only once, and an error in its body is never a substitution
    failure.
    """
    if routine.lowered is None:
        routine.is_being_lowered = True
        try:
            with access.substituting(routine.home.compilation, False):
                routine.lowered = _lower(routine, signatures.definition_of(routine, use))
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
        caller, use = routine.first_use
        first, *others = error.diagnostics
        if first.span and first.span.source.is_library:
            error = CompileError(replace(first, span=use), *others)
        elif not routine.is_library:
            error = instantiation.note_instance(error, routine.title, use)
        routine = None if caller and caller.is_being_lowered else caller
    return error


def _lower(routine: Routine, definition: Redeclaration) -> Function:
    declaration, head, outer = definition
    nodes, span = signatures.parameters_of(head), head.coord
    if "body" not in declaration.trees:
        declaration.trees["body"] = parse_body(declaration.body, [node.name for node in nodes], outer)
    code = Emitter(Scope(outer), routine=routine)
    lowerer = statements.StatementLowerer(code, routine, head, declaration.body)
    if find_token(declaration.body, *FUNCTION_NAMES):
        text = expressions.string(code, routine.name.encode(), span)
        code.scope.names |= dict.fromkeys(FUNCTION_NAMES, Object(text.type, text.address))
    with code.region(span) as body:
        parameters = [_receive_this(code, routine.receiver, span)] if routine.receiver else []
        parameters += [receive(code, node) for node in nodes]
        if declaration.head and declaration.head.returns_decltype:
            routine.returns = signatures.trailing_type(definition, routine.receiver)
        code.scope.function = routine
        if routine.name == CONSTRUCTOR:
            _initialise_members(code, definition)
        lowerer.sequence(declaration.trees["body"].block_items)
        objects.run_cleanups(code, code.scope)
        routine.returns = routine.returns or c.VOID
        if not c.is_void(routine.returns):
            nvcc_warnings.check_end_of_function(code, code.ops, declaration.body[-1].span)
        returns = ir.VOID if lowerer.result else routine.returns.ir
        if returns is not ir.VOID:  # C++ leaves the result undefined if the end is reached.
            code.at(declaration.body[-1].span).emit("return", zero(returns))
    body.ops = code.with_locals(body.ops)
    if routine.is_kernel:
        for level in ("threads", "blocks"):
            body = Region([Op("parallel", regions=[body], detail=level, span=span)])
    body.parameters = [lowerer.result, *parameters] if lowerer.result else parameters
    routine.callees = code.callees
    return Function(routine.plain_name if routine.is_kernel else routine.ir_name, body, returns, span)


def _receive_this(code: Emitter, receiver: c.Structure, span: Span) -> Value:
    declarators.size_of(receiver, span)
    type = c.PointerTo(receiver)
    this = Value(type.ir, "this")
    code.scope.names[members.receiver_name(receiver.record)] = Object(type, code.adopt(this), is_value=True)
    return this


def _initialise_members(code: Emitter, constructor: Redeclaration) -> None:
    """Initialise a constructor's bases and members, from the list after its `:` ([class.base.init])."""
    head, this = constructor.declaration.head, members.this_object(code, constructor.node.coord)
    assert head and isinstance(this.type, c.Structure)
    record, given = this.type.record, {}
    written = parse_member_initialisers(head.initialisers, code.scope) if head.initialisers else []
    for name, node in written:
        path = record.path_to(name.name)
        named = None if path else code.scope.require(name.name, name.coord)
        if named == this.type:  # It leaves all to another constructor.
            return initialisers.initialise(code, this, node)
        path = path or (c.path_to_base(this.type, named) if isinstance(named, c.CType) else [])
        if not path:
            fail("type", f"`{name.name}` is neither a member nor a base of `{record.name}`", name.coord)
        given[path[-1]] = node
    return objects.initialise_members(code, this, given)


def receive(code: Emitter, node: Node) -> Value:
    """Declare a parameter, as a variable that starts with the argument's value. Gives the argument."""
    type, span, name = declarators.parameter_type(node, code.scope), node.coord, node.name or ""
    if code.compilation.is_c:
        type = varying_arrays.parameter_type(code, node) or type
    declarators.size_of(type, span)
    argument = Value(c.as_passed(type), name)
    assert code.routine
    if name and c.keeps_its_address(type) and not code.routine.is_kernel:  # The caller has made it a copy.
        code.scope.declare(name, Object(type, code.adopt(argument)), span)
    elif name:
        lvalue = Lvalue(type, code.at(span).local(type.ir, name), span)
        lvalues.write(code, lvalue, Rvalue(type.plain, argument, span))
        code.scope.declare(name, Object(type, lvalue.address), span)
    return argument


def _most_threads(kernel: Routine) -> int:
    """The largest block that the kernel's `__launch_bounds__` allow."""
    most = MOST_THREADS
    for _, head, scope in kernel.redeclarations:
        for attribute in attributes_of(head):
            if attribute.name == "launch_bounds":
                bound = constants.integer(attribute.argument, scope, "a launch bound")
                most = min(most, bound) if bound > 0 else most
    return most


def signature_of(routine: Routine, definition: Redeclaration) -> tuple[Parameter, ...]:
    """The parameters as the runtime sees them, to check a launch's arguments."""
    nodes = signatures.parameters_of(definition.node)
    parameters = []
    for position, (node, type) in enumerate(zip(nodes, routine.parameters, strict=True)):
        target = type.target if isinstance(type, c.PointerTo | c.ReferenceTo) else type
        if record := c.record_within(target):
            with suppress(CompileError):  # Arguments are checked against its layout, if it has one.
                record.complete()
        name = node.name or f"argument{position + 1}"
        parameters.append(Parameter(name, type.ir, c.spell(type, node.name or "")))
    return tuple(parameters)
