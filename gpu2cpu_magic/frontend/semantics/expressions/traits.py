"""The type traits that cannot be written in C++, under GCC's names for them, and the `noexcept` operator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ....diagnostics import Span
from ...errors import fail
from ...syntax import nodes
from ...syntax.names import CONSTRUCTOR, DESTRUCTOR
from ...syntax.parser import parse_expression
from .. import c_types as c
from .. import tree
from ..classes import construction, special_members, virtuals
from ..conversions import initialisation, values
from ..declarations import declarators, signatures
from ..names.scopes import Scope
from ..routines import Routine
from ..substitution import SubstitutionFailure, attempt
from ..templates import packs
from ..tree import Expression
from . import constants, operators


def holds(node: nodes.Trait, scope: Scope) -> int:
    """1 if the trait is true of its types, and otherwise 0."""
    types = [declarators.type_in(tokens, inner) for tokens, inner in packs.expanded(node.types, scope)]
    name, span = node.name.removeprefix("__"), node.coord
    if not types:
        fail("syntax", f"`{node.name}` needs a type", span)
    if name.endswith(("constructible", "assignable")):
        return int(_is_possible(name, types, scope.top.library.unevaluated(), span))
    if name == "is_same":
        return int(types[0] == types[-1])
    if name == "is_base_of":
        return int(_is_class(types[0]) and c.is_same_or_base(types[0], types[-1]))
    return int(OF_ONE_TYPE[name](types[0]))


def _is_possible(name: str, types: Sequence[c.CType], outsider: Scope, span: Span) -> bool:
    """Whether code that is no friend of any class could construct or assign in the way that is asked."""
    target = types[0]
    examples = [tree.example_of(c.reference_to(type, is_rvalue=True), span) for type in types]
    if any(map(c.is_void, types)):
        return False

    def construct() -> Expression:
        if not isinstance(target, c.ReferenceTo):
            declarators.size_of(target, span)
        virtuals.check_not_abstract(target, span)
        value = initialisation.direct_initialise(target, examples[1:], outsider, span)
        return tree.Temporary(target, span, value, special_members.destructor_of(target, outsider, span))

    def assign() -> Expression:
        return operators.binary("=", examples[0], examples[-1], outsider, span)

    result = attempt(outsider.compilation, construct if name.endswith("constructible") else assign)
    if isinstance(result, SubstitutionFailure):
        return False
    if "trivially" in name:
        return not _called_in(result)
    return "nothrow" not in name or bool(is_noexcept(result, outsider))


def _record(type: c.CType) -> c.Record | None:
    """The complete class that it is."""
    return type.record if isinstance(type, c.Structure) and type.record.complete() else None


def _is_union(type: c.CType) -> bool:
    return isinstance(type, c.Structure) and type.record.is_defined and type.record.is_union


def _is_class(type: c.CType) -> bool:
    return isinstance(type, c.Structure) and not _is_union(type)


def _is_really_trivial(routine: Routine) -> bool:
    """As `is_trivial`, but one that the user has written for the host does not count."""
    if not special_members.is_trivial(routine):
        return False
    return not any(found.is_user_provided for found in routine.declarations)


def _is_trivially_copyable(type: c.CType) -> bool:
    if not (record := _record(c.element_of(type))):
        return c.is_scalar(c.element_of(type))
    special = record.scope.special_members
    kinds = (*special_members.COPIERS, DESTRUCTOR)
    copiers = (routine for kind in kinds for routine in special.of_kind(kind))
    is_own_trivial = all(
        special_members.is_deleted(routine) or _is_really_trivial(routine) for routine in copiers
    )
    parts = (member.type for member in record.members.values() if not isinstance(member.type, c.ReferenceTo))
    return is_own_trivial and all(map(_is_trivially_copyable, parts))


def _is_trivial(type: c.CType) -> bool:
    if not (record := _record(c.element_of(type))):
        return _is_trivially_copyable(type)
    constructors = record.scope.everywhere(CONSTRUCTOR)
    defaults = [function for function in constructors if not function.parameter_tokens]
    is_users = any(function.is_user_provided for function in defaults)
    has_default = not is_users and bool(defaults or not constructors)
    are_parts_trivial = all(
        not member.default and (not c.record_within(member.type) or _is_trivial(member.type))
        for member in record.members.values()
    )
    return has_default and are_parts_trivial and _is_trivially_copyable(type)


def _is_standard_layout(type: c.CType) -> bool:
    if not (record := _record(c.element_of(type))):
        return c.is_scalar(c.element_of(type))
    classes = c.class_and_bases(c.Structure(record))
    holders = [part for part in classes if not all(member.is_base for member in part.members.values())]
    fields = [member for part in holders for member in part.members.values() if not member.is_base]
    levels = {part.scope.access[field] for part in holders for field in part.scope.fields if field.values}
    starts_with_base = bool(fields) and c.record_within(fields[0].type) in classes
    has_each_class_once = len(set(classes)) == len(classes)
    is_regular = len(holders) <= 1 and len(levels) <= 1 and has_each_class_once and not starts_with_base
    return is_regular and not record.is_dynamic and all(_is_standard_layout(field.type) for field in fields)


def _has_trivial_destructor(type: c.CType) -> bool:
    if c.is_void(type) or isinstance(type, c.FunctionType):
        return False
    record = _record(c.element_of(type))
    destructor = record and record.scope.special_members.destructor
    return not destructor or _is_really_trivial(destructor) or destructor.has_suffix("delete")


def _of_class(test: Callable[[c.Record], object]) -> Callable[[c.CType], bool]:
    return lambda type: (record := _record(type)) is not None and bool(test(record))


OF_ONE_TYPE: dict[str, Callable[[c.CType], bool]] = {
    "is_class": _is_class,
    "is_union": _is_union,
    "is_enum": lambda type: c.enumeration_of(type) is not None,
    "is_aggregate": lambda type: special_members.is_aggregate(type),
    "is_empty": _of_class(lambda record: not (record.used_bytes or record.is_union)),
    "is_final": _of_class(lambda record: record.scope.body.is_final),
    "is_polymorphic": _of_class(lambda record: record.is_dynamic),
    "is_abstract": _of_class(lambda record: virtuals.pure_function(record)),
    "has_virtual_destructor": _of_class(
        lambda record: virtuals.is_virtual(record.scope.special_members.destructor)
    ),
    "has_trivial_destructor": _has_trivial_destructor,
    "is_trivially_copyable": _is_trivially_copyable,
    "is_trivial": _is_trivial,
    "is_standard_layout": _is_standard_layout,
    "is_pod": lambda type: _is_trivial(type) and _is_standard_layout(type),
}


# ---- noexcept ([except.spec]). Device code throws nothing, but templates may choose by what is declared.


def _called_in(node: tree.Node) -> list[Routine | None]:
    """The functions that it calls, with None for a call through a pointer that may throw."""
    found: list[Routine | None] = []
    for part in tree.walk(node):
        if isinstance(part, tree.Call | tree.Construct | tree.Destroy):
            found.append(part.routine)
        elif isinstance(part, tree.Temporary) and part.destructor:
            found.append(part.destructor)
        elif isinstance(part, tree.CallThrough):
            function = c.function_of(part.pointer.type)
            found += [] if function and function.is_noexcept else [None]
    return found


def is_noexcept(expression: Expression, scope: Scope) -> int:
    called = _called_in(values.discarded(expression, scope))
    return int(all(routine and _never_throws(routine) for routine in called))


def type_of(routine: Routine) -> c.FunctionType:
    """The function's whole type, of which its `noexcept` is a part."""
    words = f"{routine.receiver.qualifiers} {routine.ref_qualifier}" if routine.receiver else ""
    return replace(routine.type, is_noexcept=_never_throws(routine), suffix=tuple(words.split()))


def _never_throws(routine: Routine) -> bool:
    for declaration, node, scope in routine.redeclarations[:1]:
        if declaration.head and (condition := declaration.head.noexcept) is not None:
            inner = signatures.read_parameters(node.type, scope).scope
            if not condition:
                return True
            return constants.holds(parse_expression(condition, inner), inner, "the condition of `noexcept`")
    if not (routine.is_defaulted or routine.name == DESTRUCTOR):
        return False
    body = construction.written_body(routine, is_trial=True).body
    return all(callee and _never_throws(callee) for callee in _called_in(body))
