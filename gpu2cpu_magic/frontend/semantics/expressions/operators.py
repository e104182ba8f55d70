"""Chooses between an overloaded operator and a built-in one ([over.match.oper]).

With a class or an enum among the operands, the candidates are the class's members, the functions outside it,
and the built-in operators on whatever the operands convert to.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from ....diagnostics import Span
from ...syntax.nodes import Node
from ...text.vocabulary import COMPARING
from .. import c_types as c
from .. import tree
from ..conversions import call_errors, candidates, initialisation, overloads, sequences
from ..entities import Functions
from ..names import lookup
from ..names.scopes import Scope
from ..routines import COPY_ASSIGNMENT
from ..tree import Expression
from . import analyse, built_in, calls, member_pointers

ONLY_MEMBERS = ("=", "[]", "->", "()")
POINTERS = (c.PointerTo, c.MemberPointer)
LOGICAL = ("!", "&&", "||")


def unary(node: Node, scope: Scope) -> Expression:
    """A prefix operator, or a postfix one, which pycparser spells `p++` or `p--`."""
    symbol = node.op.removeprefix("p")
    span = node.coord
    is_postfix = node.op[0] == "p"
    if symbol == "&" and (pointer := member_pointers.address_of(node.expr, scope, span)):
        return pointer
    operands = [analyse.expression(node.expr, scope)]
    if is_postfix:
        operands.append(tree.Literal(c.INT, span, 0))
    if found := overloaded(symbol, operands, scope, span):
        return found
    if symbol in ("++", "--"):
        return built_in.increment(symbol[0], operands[0], is_postfix, scope, span)
    return built_in.unary(symbol, operands[0], scope, span)


def binary(
    symbol: str, left: Expression, right: Expression, scope: Scope, span: Span, is_virtual: bool = True
) -> Expression:
    """Any operator with two operands, with `[]`, the comma and the assignments."""
    if symbol == "=" and _is_simple_copy(left, right):
        return built_in.assign_bytes(left, right, scope, span)
    operands = [left, right]
    if symbol != ".*" and (call := overloaded(symbol, operands, scope, span, is_virtual)):
        return call
    if symbol in (".*", "->*"):
        return member_pointers.member(symbol, left, right, scope, span)
    left, right = operands
    return built_in.binary(symbol, left, right, scope, span)


def _is_simple_copy(left: Expression, right: Expression) -> bool:
    type = left.type
    if not isinstance(type, c.Structure) or right.type.plain != type.plain:
        return False
    return type.record.complete() and COPY_ASSIGNMENT in type.record.simple


def overloaded(
    symbol: str, operands: list[Expression], scope: Scope, span: Span, is_virtual: bool = True
) -> Expression | None:
    """The call of the operator that the operands choose.

    For a built-in operator it is None, and each class among the `operands` is replaced by its conversion.
    """
    first, *others = operands
    has_class = any(isinstance(operand.type, c.Structure) for operand in operands)
    if not has_class and not any(c.enumeration_of(operand.type) for operand in operands):
        return None
    name = f"operator{symbol}"
    resolution = overloads.Resolution(name, scope, span)
    own = lookup.member_of(first.type, name) if isinstance(first.type, c.Structure) else None
    if isinstance(own, Functions):
        resolution.add(own, others, first)
    if symbol not in ONLY_MEMBERS:
        outside = scope.find_outside_classes(name)
        free = outside if isinstance(outside, Functions) else Functions(name, ())
        calls.add_free_functions(resolution, free, operands)
    if not has_class:
        resolution.viable = [found for found in resolution.viable if _takes_an_enum(found, operands)]
    if not (resolution.viable or resolution.unreadable) and (not has_class or symbol in LOGICAL):
        return None
    for parameters in _built_in_parameters(symbol, operands, scope):
        resolution.add_built_in(parameters, operands)
    if not (best := resolution.best(operands)):
        is_members = symbol in ONLY_MEMBERS and symbol != "->" and isinstance(first.type, c.Structure) and own
        return call_errors.refuse_call(resolution, others, has_hosts=symbol != "=") if is_members else None
    if not best.function:
        for position, (operand, type) in enumerate(zip(operands, best.parameters, strict=True)):
            is_class = isinstance(operand.type, c.Structure)
            if is_class and (found := sequences.conversion(operand, type, scope)):
                operands[position] = initialisation.by_user_conversion(operand, found, type, scope)
        return None
    if best.naming:
        call = calls.invoke(best.function, first, others, scope, span, best.naming, is_virtual)
    else:
        call = calls.invoke(best.function, None, operands, scope, span)
    if isinstance(call, tree.Call):
        call.is_right_first = built_in.is_assignment(symbol)
    return call


def _takes_an_enum(candidate: candidates.Candidate, operands: Sequence[Expression]) -> bool:
    """With no class among the operands, a function counts only if it takes one of their enums as it is."""
    pairs = zip(candidate.parameters, operands, strict=True)
    return any(
        c.enumeration_of(operand.type) and c.without_reference(type).plain == operand.type.plain
        for type, operand in pairs
    )


# ---- The built-in candidates ([over.built])


def _results_of(operand: Expression, scope: Scope) -> list[c.CType]:
    """The operand's type, or what its class's conversion functions return. An lvalue's is a reference."""
    if not isinstance(operand.type, c.Structure):
        return [tree.declared_type(operand)]
    routines = sequences.conversion_functions(operand, None, scope)
    return [routine.returns for routine in routines if routine.returns and not routine.has_word("explicit")]


def _built_in_parameters(
    symbol: str, operands: Sequence[Expression], scope: Scope
) -> Iterator[tuple[c.CType, ...]]:
    """The parameters of each built-in operator that could be the best. The standard lists infinitely many."""
    if symbol in LOGICAL:
        yield (c.BOOL,) * len(operands)
    elif symbol not in (",", "->", "->*", "()", "=") and (symbol, len(operands)) != ("&", 1):
        choices = [_results_of(operand, scope) for operand in operands]
        # A template of a conversion function may give whatever the other operand is.
        for results in product(*(own or other for own, other in zip(choices, choices[::-1], strict=True))):
            yield from _parameters_for(symbol, results)


def _parameters_for(symbol: str, results: Sequence[c.CType]) -> Iterator[tuple[c.CType, ...]]:
    types = [c.decayed(c.without_reference(result)) for result in results]
    numbers = [c.promoted(type) for type in types if c.is_arithmetic(type)]
    pointers = [type for type in types if isinstance(type, c.PointerTo)]
    if symbol.rstrip("=") in built_in.OF_INTEGERS and any(map(c.is_float, numbers)):
        return
    if symbol in ("++", "--") or built_in.is_assignment(symbol):
        target = results[0]
        is_lvalue = isinstance(target, c.ReferenceTo) and not target.is_rvalue
        rest = [c.promoted(type) for type in types[1:] if c.is_arithmetic(type)]
        may_be_assigned = is_lvalue and len(rest) + 1 == len(types)
        if may_be_assigned and c.is_scalar(types[0]) and not c.enumeration_of(types[0]):
            yield target, *rest
        return
    if len(numbers) == len(types) and symbol != "[]" and (symbol, len(types)) != ("*", 1):
        yield tuple(numbers)
    if len(types) == 1:
        yield from [(pointers[0],)] if pointers and symbol in ("+", "*") else []
    elif symbol in COMPARING or (symbol == "-" and len(pointers) == 2):
        yield from ((type, type) for type in types if isinstance(type, POINTERS) or c.enumeration_of(type))
    elif symbol in ("+", "-", "[]") and len(pointers) == len(numbers) == 1:
        yield tuple(type if type is pointers[0] else c.DIFFERENCE for type in types)
