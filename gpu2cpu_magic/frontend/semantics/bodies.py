"""Reads a function's body into a typed tree. That is done once, when the function is first needed."""

from __future__ import annotations

from ...diagnostics import CompileError, Span
from ..errors import fail
from ..syntax.names import CONSTRUCTOR, DESTRUCTOR
from . import c_types as c
from . import statements, tree
from .checks import nvcc_warnings
from .classes import construction
from .declarations import declarators, definitions, signatures
from .entities import Variable
from .names.scopes import Frame, Scope
from .routines import Routine
from .substitution import outside_immediate_context
from .templates import instantiation


def result_of(routine: Routine, scope: Scope, use: Span) -> c.CType:
    """The type that a call gives. It also notes the routine's first use, for messages and for limits.

    The body of a function that returns `auto` is read at once, to learn what that is.
    """
    caller = scope.frame.routine if scope.frame else None
    is_needed = routine.returns is None or not scope.is_unevaluated
    if routine.first_use is None and routine is not caller and is_needed:
        routine.first_use = (caller, use)
        routine.depth = caller.depth if caller else 0
        if routine.is_instance:
            routine.depth += 1
            compilation = scope.compilation
            instantiation.count_instance(compilation, routine.depth + compilation.depth, routine.title, use)
    if routine.returns is None and not routine.is_being_read:
        body_of(routine, use)
    if routine.returns is None:
        fail("type", f"`{routine.title}` returns `auto`, and is called before its first `return`", use)
    return routine.returns


def body_of(routine: Routine, use: Span) -> tree.Function:
    if routine.body is None:
        routine.is_being_read = True
        try:
            with outside_immediate_context(routine.home.compilation):
                routine.body = _read(routine, use)
        except CompileError as error:
            raise with_uses(error, routine) from None
        finally:
            routine.is_being_read = False
    return routine.body


def with_uses(error: CompileError, routine: Routine | None) -> CompileError:
    """Notes where each template was instantiated. A caller that is being read will add its own."""
    while routine and (routine.is_instance or routine.is_library) and routine.first_use:
        caller, use = routine.first_use
        span = error.diagnostics[0].span
        if not routine.is_library or not span or span.source.is_library:
            error = instantiation.note_instance(error, routine.title, use)
        routine = None if caller and caller.is_being_read else caller
    return error


def _read(routine: Routine, use: Span) -> tree.Function:
    definition = None if routine.is_defaulted else definitions.definition_of(routine, use)
    if not definition or not definition.declaration.body:
        return construction.written_body(routine)
    declaration, head, outer = definition
    span, frame, around = head.coord, Frame(routine), Scope(outer)
    around.frame, around.is_unevaluated = frame, False
    signature = signatures.read_parameters(head.type, around)
    scope, start = signature.scope, list[tree.Statement]()
    if routine.receiver:
        frame.this = Variable("this", c.PointerTo(routine.receiver), span, "value", frame)
        if not routine.receiver.record.closure:
            declarators.size_of(routine.receiver, span)
            scope.names["this"] = frame.this
    for parameter, node in zip(signature.variables, signature.nodes, strict=True):
        declarators.size_of(parameter.type, parameter.span)
        start += scope.compilation.dialect.declare_varying(parameter, node, scope)
    if routine.name == CONSTRUCTOR and declaration.head:
        start += construction.member_initialisers(declaration.head.initialisers, scope, span)
    elif routine.name == DESTRUCTOR:
        start += construction.start_destructor(scope, span)

    reader = statements.BodyReader(routine, signatures.result_node(definition, scope), scope)
    body = reader.function_body(declaration.body)
    body.statements[:0] = start
    routine.returns = routine.returns or c.VOID
    if isinstance(routine.returns, c.Structure):
        declarators.size_of(routine.returns, span)
    function = tree.Function(routine, span, frame.this, signature.variables, body, declaration.body[-1].span)
    function.named_result = reader.take_named_result(body)
    if not routine.is_library:
        nvcc_warnings.check_function(function, scope)
    return function
