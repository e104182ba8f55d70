"""What a launch must know of a kernel: its parameters, and its `__launch_bounds__`."""

from __future__ import annotations

from contextlib import suppress

from ....diagnostics import CompileError
from ....ir.nodes import MOST_THREADS, Parameter
from ...errors import unsupported
from ...syntax.declaration_parser import attributes_of, unparsed
from ...syntax.names import split_at_commas
from .. import c_types as c
from ..expressions import constants
from ..routines import Routine
from . import signatures


def signature_of(routine: Routine) -> tuple[Parameter, ...]:
    """The parameters as the runtime sees them, to check a launch's arguments."""
    _, head, scope = routine.redeclarations[-1]
    if routine.body:
        variables = routine.body.parameters
    else:
        variables = signatures.read_parameters(head.type, scope).variables
    parameters = []
    for position, (variable, type) in enumerate(zip(variables, routine.parameters, strict=True), 1):
        if record := c.record_within(type.target if isinstance(type, c.PointerTo | c.ReferenceTo) else type):
            with suppress(CompileError):  # Arguments are checked against its layout, if it has one.
                record.complete()
        if isinstance(type, c.MemberPointer) and type.is_to_function:
            unsupported("pointers to member functions as a kernel's parameters", variable.span)
        name = variable.name or f"argument{position}"
        parameters.append(Parameter(name, type.ir, type.declaring(variable.name)))
    return tuple(parameters)


def most_threads(kernel: Routine) -> int:
    """The largest block that the kernel's `__launch_bounds__` allow."""
    most = MOST_THREADS
    for _, head, scope in kernel.redeclarations:
        for attribute in attributes_of(head):
            if attribute.name == "launch_bounds" and attribute.argument:
                first = split_at_commas(attribute.argument.tokens)[0]
                bound = constants.integer(unparsed(first), scope, "a launch bound")
                most = min(most, bound) if bound > 0 else most
    return most
