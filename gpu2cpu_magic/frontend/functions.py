"""Lowers whole functions, and gathers a kernel and all that it calls into a program."""

from __future__ import annotations

from contextlib import suppress

from ..diagnostics import CompileError, Span
from ..ir import types as ir
from ..ir.nodes import MOST_THREADS, Function, Op, Parameter, Program, Region, Value, zero
from . import c_types as c
from . import constants, declarators, expressions, places
from .emitter import Emitter, Place, Rvalue
from .errors import fail
from .outline import Declaration
from .parser import attributes_of, parse_body
from .scopes import Object, Scope
from .signatures import Routine, parameters_of
from .statements import Statements
from .syntax import Node

FUNCTION_NAMES = ("__func__", "__FUNCTION__")


def program_of(kernel: Routine) -> Program:
    if not c.is_void(kernel.returns):
        note = "a kernel gives its results by writing through a pointer"
        fail("type", "a `__global__` function must return `void`", kernel.span, note)
    program = Program(lower(kernel, kernel.span), most_threads=_most_threads(kernel))
    pending = list(kernel.callees.items())
    for routine, use in pending:
        if routine.ir_name not in program.functions:
            program.functions[routine.ir_name] = lower(routine, use)
            pending += routine.callees.items()
    program.signature = signature_of(kernel, kernel.definition(kernel.span))
    return program


def lower(routine: Routine, use: Span) -> Function:
    if routine.lowered is None:
        routine.lowered = _lower(routine, use)
    return routine.lowered


def _lower(routine: Routine, use: Span) -> Function:
    declaration = routine.definition(use)
    head, outer = routine.heads[declaration], routine.scope.at(declaration)
    nodes, span = parameters_of(head), head.coord
    if "body" not in declaration.trees:
        declaration.trees["body"] = parse_body(declaration.body, [each.name for each in nodes], outer)
    code = Emitter(Scope(outer))
    result = None
    if isinstance(routine.returns, c.Structure):
        declarators.size_of(routine.returns, span)
        result = Value(ir.Pointer(routine.returns.ir), "result")
    returns = ir.VOID if result else routine.returns.ir
    if any(each.value in FUNCTION_NAMES for each in declaration.body):
        text = expressions.string(code, routine.name.encode(), span)
        code.scope.names |= dict.fromkeys(FUNCTION_NAMES, Object(text.type, text.address))
    with code.region(span) as body:
        parameters = [_receive(code, each) for each in nodes]
        Statements(code, routine.returns, result).sequence(declaration.trees["body"].block_items)
        if returns is not ir.VOID:  # C++ leaves the result undefined if the end is reached.
            code.at(declaration.body[-1].span).emit("return", zero(returns))
    body.ops[:0] = code.locals.ops
    if routine.is_kernel:
        for level in ("threads", "blocks"):
            body = Region([Op("parallel", regions=[body], detail=level, span=span)])
    body.parameters = [result, *parameters] if result else parameters
    routine.callees = code.callees
    return Function(routine.name if routine.is_kernel else routine.ir_name, body, returns, span)


def _receive(code: Emitter, node: Node) -> Value:
    """A parameter is a variable like any other, which starts with the argument's value."""
    type, span, name = declarators.parameter_type(node, code.scope), node.coord, node.name or ""
    declarators.size_of(type, span)
    argument = Value(ir.Pointer(type.ir) if isinstance(type, c.Structure) else type.ir, name)
    if name:
        place = Place(type, code.at(span).local(type.ir, name), span)
        places.write(code, place, Rvalue(type.plain, argument, span))
        code.scope.declare(name, Object(type, place.address), span)
    return argument


def _most_threads(kernel: Routine) -> int:
    most = MOST_THREADS
    for declaration, head in kernel.heads.items():
        for each in attributes_of(head):
            if each.name == "launch_bounds":
                bound = constants.integer(each.argument, kernel.scope.at(declaration), "a launch bound")
                most = min(most, bound) if bound > 0 else most
    return most


def signature_of(routine: Routine, definition: Declaration) -> tuple[Parameter, ...]:
    nodes = parameters_of(routine.heads[definition])
    parameters = []
    for position, (node, type) in enumerate(zip(nodes, routine.parameters, strict=True)):
        target = type.target if isinstance(type, c.PointerTo) else type
        if record := c.record_within(target):
            with suppress(CompileError):  # Arguments are checked against its layout, if it has one.
                record.complete()
        name = node.name or f"argument{position + 1}"
        parameters.append(Parameter(name, type.ir, c.spell(type, node.name or "")))
    return tuple(parameters)
