"""Enums and their enumerators ([dcl.enum])."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import fail
from ...syntax.nodes import Node
from .. import c_types as c
from ..entities import Value
from ..expressions import constants
from ..names.scopes import Scope
from . import declarators

# An enum's arithmetic is done in the first of these that holds its values.
WIDE_TYPES = (c.INT, c.UNSIGNED, c.LONG, c.UNSIGNED_LONG)
SIGNED_TYPES = (c.SIGNED_CHAR, c.SHORT, c.INT, c.LONG)
UNSIGNED_TYPES = (c.UNSIGNED_CHAR, c.UNSIGNED_SHORT, c.UNSIGNED, c.UNSIGNED_LONG)


def define(node: Node, scope: Scope, name: str) -> c.CType:
    is_scoped = any(attribute.name == "scoped" for attribute in node.attributes)
    fixed = c.INT if is_scoped else None
    if node.underlying_type:
        given = declarators.type_of(node.underlying_type, scope).plain
        fixed = given if c.is_integer(given) else fail("type", "an enum must hold integers", node.coord)
    values = _values_of(node.values or [], fixed, scope)
    if node in scope.types:  # Working out a value has laid out the class around it, and so defined it.
        return scope.types[node]

    numbers = list(values.values())
    if fixed:
        underlying, promoted = fixed, c.promoted(fixed)
    else:
        types = SIGNED_TYPES if any(number < 0 for number in numbers) else UNSIGNED_TYPES
        allowed = types if declarators.is_packed(node.attributes) else types[2:]
        underlying = _first_to_hold(numbers, allowed, node)
        promoted = _first_to_hold(numbers, WIDE_TYPES, node)
    enumeration = c.Enumeration(is_scoped, fixed is not None, scope, underlying, promoted)
    type = replace(underlying, name=name or "enum", enumeration=enumeration)
    for enumerator, number in values.items():
        enumeration.enumerators[enumerator.name] = value = Value(type, number)
        if not is_scoped:
            scope.declare(enumerator.name, value, enumerator.coord)
    if node.name:
        scope.tags[node.name] = type
    scope.types[node] = type
    return type


def _values_of(enumerators: Sequence[Node], fixed: c.Basic | None, outer: Scope) -> dict[Node, int]:
    """Each enumerator's value. Inside the braces it has its initialiser's type, or the previous one's."""
    scope, values = Scope(outer), {}
    number, holder = -1, c.INT
    for enumerator in enumerators:
        if enumerator.value is None:
            number += 1
        else:
            holder, number = constants.typed_integer(enumerator.value, scope, "an enumerator")
        holder = _first_to_hold([number], (fixed,) if fixed else (holder, *WIDE_TYPES), enumerator)
        scope.declare(enumerator.name, Value(holder, number), enumerator.coord)
        values[enumerator] = number
    return values


def _first_to_hold(numbers: list[int], types: Sequence[c.Basic], node: Node) -> c.Basic:
    for type in types:
        if all(type.number.lowest <= number <= type.number.highest for number in numbers):
            return type
    fail("type", f"this does not fit in `{types[-1]}`", node.coord)
