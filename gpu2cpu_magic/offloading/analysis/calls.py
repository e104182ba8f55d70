"""What a call may do, with all the functions that it reaches in the call graph."""

from ...ir.nodes import Function, Op, Program, Variable, walk
from ...ir.types import is_pointer


def callees_of(ops: list[Op], program: Program) -> dict[str, Function]:
    """The functions that these operations call, directly or not, by name."""
    found: dict[str, Function] = {}
    bodies = [ops]
    for body in bodies:
        for name in (op.detail for op in walk(body) if op.code == "call"):
            if name not in found:
                found[name] = program.functions[name]
                bodies.append(found[name].body.ops)
    return found


def reachable_ops(function: Function, program: Program) -> list[Op]:
    """The operations of the function, and of all that it calls."""
    functions = (function, *callees_of(function.body.ops, program).values())
    return [op for reached in functions for op in walk(reached.body.ops)]


def has_effects(function: Function, program: Program) -> bool:
    """Whether it does more than compute a number from numbers and constants. Reading a global counts."""
    ops = reachable_ops(function, program)
    variables = (operand for op in ops for operand in op.operands if isinstance(operand, Variable))
    return (
        any(is_pointer(parameter.type) for parameter in function.body.parameters)
        or any(variable.space != "constant" for variable in variables)
        or any(op.code in ("printf", "allocate", "free", "pointer", "clock") for op in ops)
    )
