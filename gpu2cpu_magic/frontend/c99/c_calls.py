"""Calls in sequential C, which has no overloads: `sqrt(x)` takes a `double`, whatever `x` is."""

from pycparser import c_ast

from ...ir import types as ir
from .. import library
from ..errors import fail
from ..lowering import calls, conversions, expressions, operators
from ..lowering.emitter import Emitter, Rvalue, Term, nothing
from ..semantics import c_types as c
from ..semantics import overloads, signatures
from ..semantics.scopes import Functions
from ..syntax.nodes import Node

ANY_POINTER = c.PointerTo(c.VOID)
OF_INTEGERS = {"abs": c.INT, "labs": c.LONG, "llabs": c.LONG_LONG}
MEMORY = {"malloc": 1, "calloc": 2, "free": 1}  # With the number of their arguments.
ENDING = ("exit", "abort")  # They end only the call.


def call(code: Emitter, node: Node) -> Term | None:
    """Lower a call as C means it. None if it means what it would in C++."""
    if not isinstance(node.name, c_ast.ID):
        return None
    name, found = node.name.name, code.scope.find(node.name.name)
    if name in MEMORY and (not found or (isinstance(found, Functions) and found.is_library)):
        return _memory(code, name, node)
    if name in ENDING and not found:
        for argument in node.args.exprs:
            expressions.value(code, argument)
        code.at(node.coord).emit("trap", message=f"this calls `{name}`")
        return nothing(node.coord)
    if name == "fprintf" and not found and node.args.exprs and _is_standard_stream(node.args.exprs[0]):
        arguments = c_ast.ExprList(node.args.exprs[1:], node.args.coord)
        return calls.call(code, c_ast.FuncCall(c_ast.ID("printf", node.name.coord), arguments, node.coord))
    if not isinstance(found, Functions):
        return None
    if not found.is_library:
        return _own(code, found, node)
    if name not in OF_INTEGERS and not library.find(f"{name}f"):
        return None
    given = [expressions.value(code, argument) for argument in node.args.exprs]
    for position, argument in enumerate(given):
        if c.is_number(argument.type) and (name in OF_INTEGERS or argument.type.plain == c.FLOAT):
            given[position] = conversions.implicit(code, argument, OF_INTEGERS.get(name, c.DOUBLE))
    resolution = overloads.Resolution(name, node.coord)
    resolution.add(found, given)
    best = resolution.best() or resolution.refuse(given)
    return calls.invoke(code, best.routine, None, given, node.coord)


def _is_standard_stream(node: Node) -> bool:
    return isinstance(node, c_ast.ID) and node.name in ("stdout", "stderr")


def _own(code: Emitter, found: Functions, node: Node) -> Term | None:
    """Call the user's own function with no overload resolution, so that C's looser conversions apply."""
    home, arguments = found.homes[0], node.args.exprs
    bodies = [named for named in home.everywhere(found.name) if named.body and not named.templates]
    routine = signatures.routine_of(bodies[0], found.name, home) if bodies else None
    if not routine or len(arguments) != len(routine.parameters):
        return None
    return calls.invoke(code, routine, None, calls.given_by(code, arguments), node.coord)


def _memory(code: Emitter, name: str, node: Node) -> Term:
    """Lower `malloc`, `calloc` or `free`."""
    span, given = node.coord, [expressions.value(code, argument) for argument in node.args.exprs]
    if len(given) != MEMORY[name]:
        fail("type", f"`{name}` takes {'one argument' if MEMORY[name] == 1 else 'two arguments'}", span)
    if name == "free":
        if not isinstance(given[0].type, c.PointerTo):
            conversions.refuse(given[0], ANY_POINTER)
        code.at(span).emit("free", given[0].operand)
        return nothing(span)
    size, *factors = (conversions.implicit(code, argument, c.UNSIGNED_LONG) for argument in given)
    detail = ""
    if name == "calloc":
        size, detail = operators.binary(code, "*", size, factors[0], span), "zeroed"
    memory = code.at(span).value("allocate", ir.Pointer(ir.VOID), size.operand, detail=detail)
    return Rvalue(ANY_POINTER, memory, span)
