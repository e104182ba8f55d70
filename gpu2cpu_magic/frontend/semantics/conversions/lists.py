"""Lists in braces ([dcl.init.list]): for aggregates, for constructors, and as a `std::initializer_list`.

An aggregate takes the items part by part, even where inner braces are left out:

    struct { int a[2]; float b; } s = {1, 2};      a[0] = 1, a[1] = 2, and b is zero
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from pycparser import c_ast

from ....diagnostics import Span
from ....ir.arithmetic import LARGEST_FLOAT, fit
from ...errors import LARGEST_INITIALISED, IllFormed, ill_formed, unsupported
from .. import c_types as c
from .. import tree
from ..classes import construction, special_members
from ..declarations import declarators
from ..entities import Variable
from ..expressions import constants
from ..names.scopes import Scope
from ..routines import Routine
from ..substitution import tolerate
from ..templates import instantiation
from ..templates.patterns import DependentInstance
from ..tree import BracedList, Expression
from . import initialisation, overloads, references, sequences, values
from .ranking import Conversion, Form, Rank, compare, is_initializer_list

BRACES = c.Untyped("{...}")
Step = int | c.Member
Item = tuple[Expression, Any]  # With the syntax of any designator before it.


def list_of(element: c.CType, scope: Scope, span: Span) -> c.CType:
    """`std::initializer_list<element>`"""
    type = instantiation.instance_of_std("initializer_list", [element], scope, span)
    assert isinstance(type, c.CType)
    return type


def element_of_list(type: c.CType) -> c.CType | None:
    """The `T` of a `std::initializer_list<T>`."""
    if not is_initializer_list(type):
        return None
    return type.arguments[0] if isinstance(type, DependentInstance) else c.record_of(type).arguments[0]


def takes_list(constructor: Routine) -> bool:
    return is_initializer_list(constructor.first_taken) and constructor.takes(1)


def _only_item(braces: BracedList) -> Expression | None:
    return braces.items[0] if len(braces.items) == 1 and not braces.designators else None


# ---- Initialising


def initialise(type: c.CType, braces: BracedList, scope: Scope, is_direct: bool) -> Expression:
    """List-initialisation. The rules are tried in the standard's order."""
    only, span = _only_item(braces), braces.span
    if isinstance(type, c.ReferenceTo):
        if not (only and c.is_same_or_base(type.target, only.type)):
            only = initialise(type.target, braces, scope, is_direct)
        return references.bind(only, type, scope, sequences.IMPLICIT)
    if special_members.is_aggregate(type):
        is_copy = only and isinstance(type, c.Structure) and c.is_same_or_base(type, only.type)
        if only and (is_copy or is_text_for(type, only)):
            return initialisation.copy_initialise(type, only, scope)
        return _aggregate(type, braces, scope)
    if braces.designators:
        ill_formed(f"`{type.plain}` has no parts to name", span)
    if (element := element_of_list(type)) and not (only and only.type.plain == type.plain):
        return _initializer_list(type, element, braces, scope)
    if isinstance(type, c.Structure):
        return _by_constructor(type, braces, scope, is_direct)
    if len(braces.items) > 1:
        ill_formed(f"there are too many initialisers for `{type.plain}`", braces.items[1].span)
    if only:
        return _scalar(type, only, scope, is_direct)
    return initialisation.value_initialise(type, scope, span)


def _scalar(type: c.CType, item: Expression, scope: Scope, is_direct: bool) -> Expression:
    if isinstance(item, BracedList):
        message = "a number takes only one pair of braces"
        tolerate(scope.compilation, message, item.span, "remove the inner ones")
    enumeration = c.enumeration_of(type)
    # As in `Colour{2}`.
    if is_direct and enumeration and enumeration.is_fixed and c.is_arithmetic(item.type):
        return values.converted(_scalar(enumeration.underlying, item, scope, is_direct), type.plain)
    if is_direct:
        return _unnarrowed(initialisation.direct_initialise(type, [item], scope, item.span), item, scope)
    return _unnarrowed(initialisation.copy_initialise(type, item, scope), item, scope)


def _initializer_list(type: c.CType, element: c.CType, braces: BracedList, scope: Scope) -> Expression:
    """A pointer to a temporary array of the items, and their number."""
    span, count = braces.span, len(braces.items)
    declarators.size_of(type, span)
    if not count:
        return tree.Zero(type, span)
    items = [
        _unnarrowed(initialisation.copy_initialise(element, item, scope), item, scope)
        for item in braces.items
    ]
    array = tree.Aggregate(c.array_of(element.qualified(const=True), count), span, [*range(count)], items)
    parts = [values.read(array, scope), tree.Literal(c.SIZE, span, count)]
    return tree.Aggregate(type, span, [*c.record_of(type).members.values()], parts)


def _constructors_for(
    type: c.Structure, braces: BracedList, scope: Scope
) -> tuple[overloads.Resolution, list[Expression]]:
    """The candidates and their arguments. `initializer_list` constructors go first ([over.match.list])."""
    record = type.record
    is_nested = isinstance(_only_item(braces), BracedList)
    whole, by_items = (overloads.Resolution(record.name, scope, braces.span) for _ in range(2))
    if braces.items:
        whole.add_constructors(record, [braces], is_wanted=takes_list)
        if whole.viable:
            return whole, [braces]
    by_items.add_constructors(record, braces.items, for_copies=sequences.NONE if is_nested else None)
    if not braces.items and not by_items.viable:
        whole.add_constructors(record, [braces], is_wanted=takes_list)
    return (whole, [braces]) if whole.viable else (by_items, braces.items)


def _by_constructor(type: c.Structure, braces: BracedList, scope: Scope, is_direct: bool) -> Expression:
    span = braces.span
    declarators.size_of(type, span)
    resolution, arguments = _constructors_for(type, braces, scope)
    if len(arguments) == 1 and arguments[0].type.plain == type.plain and not arguments[0].is_object:
        return arguments[0]
    best = resolution.best(arguments) or initialisation.refuse_construction(resolution, type, arguments)
    routine = best.function
    assert routine
    if not is_direct and routine.has_word("explicit"):
        advice = f"write `{type.plain}{{...}}`"
        ill_formed(f"`{routine}` is `explicit`, so braces alone cannot call it", span, advice)
    if not arguments:
        return initialisation.value_initialise(type, scope, span)
    made = initialisation.call_constructor(type, routine, arguments, scope, span)
    if isinstance(made, tree.Construct) and made.routine is routine:
        made.is_braced = True
        for passed, item in zip(made.arguments, arguments, strict=False):
            _unnarrowed(passed, item, scope)
    return made


# ---- Aggregates ([dcl.init.aggr])


def is_text_for(type: c.CType, source: Expression) -> bool:
    characters = (c.CHAR, c.SIGNED_CHAR, c.UNSIGNED_CHAR)
    if not isinstance(source, tree.String):
        return False
    return isinstance(type, c.ArrayOf) and type.element.plain in characters


def from_text(type: c.ArrayOf, text: Expression) -> Expression:
    element = type.element.plain
    assert isinstance(text, tree.String) and isinstance(element, c.Basic)
    content, span = text.text + b"\0", text.span
    if type.count and len(content) > type.count:
        ill_formed(f"this string and its closing zero do not fit in `{type.plain}`", span)
    numbers = (fit(element.number, byte) for byte in content)
    characters: list[Expression] = [tree.Literal(element, span, number) for number in numbers]
    whole = c.array_of(type.element, type.count or len(content))
    return tree.Aggregate(whole, span, [*range(len(content))], characters, tree.Zero(element, span))


def _aggregate(type: c.CType, braces: BracedList, scope: Scope) -> Expression:
    span, given = braces.span, _items_by_part(type, braces, scope)
    if isinstance(type, c.ArrayOf):
        filled = max((index + 1 for index in given if isinstance(index, int)), default=0)
        type = declarators.array_type(type.element, type.count or filled, span)
        steps: Iterable[Step] = range(filled)
    else:
        steps = _members_to_fill(c.record_of(type), given)
    result = tree.Aggregate(type, span)
    for step in steps:
        part = _type_at(type, step)
        special_members.destructor_of(part, scope, span)
        if item := given.get(step):
            value = _unnarrowed(initialisation.copy_initialise(part, item, scope), item, scope)
        elif isinstance(step, c.Member) and step.default:
            result.this = result.this or Variable("this", c.PointerTo(type.plain), span, "value", scope.frame)
            value = construction.default_value(step, c.record_of(type), result.this, scope)
        else:
            value = _left_out(part, scope, span)
        result.steps.append(step)
        result.values.append(value)
    if isinstance(type, c.ArrayOf) and len(result.steps) < type.count:
        result.filler = _left_out(type.element, scope, span)
    is_all_zero = all(isinstance(value, tree.Zero) for value in filter(None, [*result.values, result.filler]))
    return tree.Zero(type, span) if is_all_zero else result


def _left_out(type: c.CType, scope: Scope, span: Span) -> Expression:
    if isinstance(type, c.ReferenceTo):
        ill_formed(f"a `{type}` needs an initialiser", span)
    return initialise(type, BracedList(BRACES, span, []), scope, is_direct=False)


def _members_to_fill(record: c.Record, given: dict[Step, Expression]) -> Sequence[Step]:
    """All the members or, of a union, the one that is given, has a default value, or comes first."""
    members = [member for member in record.members.values() if member.type.ir.size]
    if not record.is_union:
        return members
    with_defaults = [member for member in members if member.default]
    return [*given, *with_defaults, *members][:1]


def _type_at(type: c.CType, step: Step) -> c.CType:
    if isinstance(step, c.Member):
        return step.type
    assert isinstance(type, c.ArrayOf)
    return type.element


def _items_by_part(type: c.CType, braces: BracedList, scope: Scope) -> dict[Step, Expression]:
    """The item for each part that is given one. A part whose braces were left out gets a list of its own."""
    items = deque((item, braces.designators.get(at)) for at, item in enumerate(braces.items))
    given = _take_parts(type, items, scope, is_braced=True)
    if items:
        ill_formed(f"there are too many initialisers for `{type.plain}`", items[0][0].span)
    return given


def _take_parts(type: c.CType, items: deque[Item], scope: Scope, is_braced: bool) -> dict[Step, Expression]:
    """Take an aggregate's items from the front of the list."""
    is_union = isinstance(type, c.Structure) and type.record.is_union
    if isinstance(type, c.ArrayOf):
        steps: Sequence[Step] = range(type.count or LARGEST_INITIALISED)
    else:
        steps = list(c.record_of(type).members.values())
    given: dict[Step, Expression] = {}
    position = 0
    while items and not (is_union and given):
        item, designators = items[0]
        if designators and not is_braced:
            break
        if designators:
            position = _designated(type, steps, designators, position, scope)
            items[0] = item, None
        if position == len(steps):
            break
        part = _type_at(type, steps[position])
        if isinstance(part, c.ArrayOf) and not part.count:
            unsupported("initialisers for an array member with no size", item.span)
        given[steps[position]] = _take_one(part, items, scope)
        position += 1
    return given


def _take_one(type: c.CType, items: deque[Item], scope: Scope) -> Expression:
    item, _ = items[0]
    is_listed = isinstance(item, BracedList) or is_text_for(type, item)
    is_whole = is_listed or not special_members.is_aggregate(type)
    if is_whole or (isinstance(type, c.Structure) and sequences.conversion(item, type, scope)):
        return items.popleft()[0]
    if not (parts := _take_parts(type, items, scope, is_braced=False)):
        ill_formed(f"an empty `{type}` must be initialised with `{{}}`", item.span)
    return BracedList(BRACES, item.span, list(parts.values()))


def _designated(
    type: c.CType, steps: Sequence[Step], designators: list[Any], earliest: int, scope: Scope
) -> int:
    """The position that a designator such as `.x =` or `[2] =` names."""
    first, *rest = designators
    position = len(steps)
    names_member = isinstance(first, c_ast.ID)
    if names_member and isinstance(type, c.Structure) and (path := type.record.path_to(first.name)):
        position, rest = steps.index(path[0]), [*path[1:], *rest]
    elif isinstance(first, c_ast.ArrayDesignator) and isinstance(type, c.ArrayOf):
        position = constants.integer(first.expr, scope, "a designator")
    if not 0 <= position < len(steps):
        ill_formed(f"`{type.plain}` has no such part", first.coord)
    if rest or position < earliest:
        unsupported("designators that are nested or out of order", first.coord)
    return position


# ---- Narrowing


def _unnarrowed(value: Expression, item: Expression, scope: Scope) -> Expression:
    """The initialiser that was made from an item, after checking that its last conversion loses nothing."""
    last = value
    while last is not item and isinstance(last, tree.AddressOf | tree.Temporary):
        last = last.operand
    if last is not item and isinstance(last, tree.Convert) and _narrows(last.operand, last.type, scope):
        message = f"braces cannot narrow `{last.operand.type}` to `{last.type}`"
        tolerate(scope.compilation, message, item.span, f"write `static_cast<{last.type}>(...)`")
    return value


def _narrows(value: Expression, wanted: c.CType, scope: Scope) -> bool:
    """Whether the conversion may lose information. That of a constant does only if its value is lost."""
    given = value.type
    if not (c.is_number(given) and c.is_number(wanted)):
        return isinstance(given, c.PointerTo) and wanted == c.BOOL
    source, target = given.number, wanted.number
    if source.is_float and (not target.is_float or wanted.rank >= given.rank):
        return not target.is_float
    are_integers = not source.is_float and not target.is_float
    if are_integers and target.lowest <= source.lowest and source.highest <= target.highest:
        return False
    number = constants.try_number(value, scope)
    if number is None:
        return True
    if source.is_float:
        return LARGEST_FLOAT < abs(number) < float("inf") and wanted == c.FLOAT
    if target.is_float:
        return fit(target, float(number)) != number
    return not target.lowest <= number <= target.highest


# ---- As an argument ([over.ics.list])


def _converts_as_its_item(type: c.CType, only: Expression) -> bool:
    """Whether `{x}` converts to the type just as `x` does, with no constructor to choose."""
    target = c.without_reference(type)
    if not c.is_same_or_base(target, only.type):
        return False
    if not isinstance(type, c.ReferenceTo) and not special_members.is_aggregate(type):
        return False
    has_constructors = isinstance(target, c.Structure) and not special_members.is_aggregate(target)
    return not has_constructors or not references.takes_rvalues(c.reference_to(type))


def conversion(
    braces: BracedList, type: c.CType, scope: Scope, allowed: sequences.UserConversions
) -> Conversion | None:
    """How the list would initialise a parameter of that type, if it could."""
    target, only = c.without_reference(type), _only_item(braces)
    if only and _converts_as_its_item(type, only):
        return sequences.conversion(only, type, scope, allowed)
    if isinstance(type, c.ReferenceTo) and not references.takes_rvalues(type):
        return None
    found = _conversion_to_object(braces, target.plain, scope, allowed)
    if found and isinstance(type, c.ReferenceTo):
        found = replace(found, reference=type, binds_rvalue=True)
    return found and replace(found, list_target=target.plain)


def _conversion_to_object(
    braces: BracedList, type: c.CType, scope: Scope, allowed: sequences.UserConversions
) -> Conversion | None:
    only = _only_item(braces)
    identity = Conversion(Rank.EXACT, type, type)
    if only and is_text_for(type, only):
        return identity
    if element := element_of_list(type):
        return _worst([identity, *(sequences.conversion(item, element, scope) for item in braces.items)])
    if isinstance(type, c.ArrayOf):
        return _worst([identity, *_conversions_of_parts(type, braces, scope)])
    if not isinstance(type, c.Structure):
        if only and not isinstance(only, BracedList):
            return sequences.conversion(only, type, scope, allowed)
        return identity if c.is_scalar(type) and not braces.items else None
    if allowed is sequences.NONE or not type.record.complete():
        return None
    if special_members.is_aggregate(type):
        is_viable = all(_conversions_of_parts(type, braces, scope))
        return replace(identity, form=Form.USER_DEFINED, through=type.record) if is_viable else None
    resolution, arguments = _constructors_for(type, braces, scope)
    found = None if braces.designators else sequences.as_user_defined(resolution, type)
    # It counts as the copy that it is.
    if found and only and arguments[0] is only and c.is_same_or_base(type, only.type):
        return sequences.conversion(only, type, scope)
    return found


def _conversions_of_parts(type: c.CType, braces: BracedList, scope: Scope) -> Iterator[Conversion | None]:
    try:
        given = _items_by_part(type, braces, scope)
    except IllFormed:
        yield None
        return
    empty = BracedList(BRACES, braces.span, [])
    left_out: Sequence[Step] = [0] if isinstance(type, c.ArrayOf) and len(given) < type.count else []
    if isinstance(type, c.Structure):
        members = _members_to_fill(type.record, given)
        left_out = [step for step in members if step not in given and not getattr(step, "default", None)]
    for step, item in [*given.items(), *((step, empty) for step in left_out)]:
        part = _type_at(type, step)
        if is_text_for(part, item):
            continue
        is_unbound = item is empty and isinstance(part, c.ReferenceTo)
        yield None if is_unbound else sequences.conversion(item, part, scope)


def _worst(conversions: Sequence[Conversion | None]) -> Conversion | None:
    if not all(conversions):
        return None
    found = filter(None, conversions)
    return reduce(lambda worst, other: other if compare(worst, other) > 0 else worst, found)
