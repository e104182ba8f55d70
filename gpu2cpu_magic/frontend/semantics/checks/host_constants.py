"""Warns of device code that needs the address of a host's `const` or `constexpr` variable.

nvcc gives device code the value of such a constant, but no copy of it in the GPU's memory. A `constexpr`
function may use them freely, until a kernel calls it with arguments that are not constants.
"""

from __future__ import annotations

from collections.abc import Iterator

from .. import c_types as c
from .. import tree
from ..compilation import Compilation
from ..routines import Routine

ADVICE = "declare it `__device__` or `__constant__`, or copy it to a local variable first"


def varies(node: tree.Node) -> bool:
    """Whether it plainly depends on a built-in variable, or on a variable that is no constant."""
    for part in tree.walk(node):
        if isinstance(part, tree.Coordinate):
            return True
        if isinstance(part, tree.Name) and part.variable.is_local and part.variable.value is None:
            return True
    return False


def check(kernel: Routine, compilation: Compilation) -> None:
    """Check all that a kernel runs."""
    pending = [kernel]
    for routine in pending:
        if not routine.body or routine.is_library:
            continue
        nodes = list(_run_time_nodes(routine.body.body, compilation))
        called = (node.routine for node in nodes if isinstance(node, tree.Call | tree.Construct))
        pending += [callee for callee in dict.fromkeys(called) if callee not in pending]
        for object in (object for node in nodes for object in _needed_in_memory(node)):
            variable = tree.variable_under(object)
            is_tag = isinstance(object.type, c.Structure) and not object.type.record.used_bytes
            if variable and variable.host_constant and not is_tag:
                message = (
                    f"`{variable.name}` is the host's constant, "
                    "so nvcc rejects device code that needs it in memory"
                )
                compilation.warn(message, object.span, ADVICE)


def _run_time_nodes(body: tree.Node, compilation: Compilation) -> Iterator[tree.Node]:
    """The nodes, without those that nvcc works out as it compiles or the arrays under subscripts."""
    pending = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, tree.Call | tree.Construct) and node.routine.is_constexpr and not varies(node):
            continue
        if isinstance(node, tree.Declare) and node.variable.value is not None:
            continue
        yield node
        children = tree.children(node)
        is_min_or_max = isinstance(node, tree.Call) and node.routine.is_library and not compilation.is_program
        if isinstance(node, tree.Subscript) or is_min_or_max:
            children = [
                child.operand if isinstance(child, tree.Decay | tree.AddressOf) else child
                for child in children
            ]
        pending += reversed(children)


def _needed_in_memory(node: tree.Node) -> Iterator[tree.Expression]:
    match node:
        case tree.AddressOf(operand=object) | tree.Decay(operand=object):
            yield object
        case tree.Call(receiver=tree.Expression() as object):
            yield object
        case tree.Subscript(index=index) if varies(index):
            yield node
        case tree.Evaluate(expression=expression):
            yield from _elements_read(expression)


def _elements_read(statement: tree.Expression) -> Iterator[tree.Expression]:
    """nvcc works out `weights[1]` in initialisers, constant calls and static members, not in statements."""
    nodes = list(tree.walk(statement))
    if not any(isinstance(node, tree.Call) for node in nodes):
        for node in nodes:
            if (
                isinstance(node, tree.Read)
                and isinstance(node.operand, tree.Subscript)
                and c.is_scalar(node.type)
            ):
                variable = tree.variable_under(node.operand)
                if variable and variable.host_constant == "global":
                    yield node.operand
