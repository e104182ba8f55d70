"""A template is instantiated by reading its tokens again, in a scope where its parameters have arguments.

So nothing in a template is checked until it is used, and no type ever depends on a parameter.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ....diagnostics import CompileError, Span
from ....ir.arithmetic import fit
from ....ir.nodes import Constant
from ...errors import DEEPEST_INSTANCE, MOST_INSTANCES, HardError, fail, unsupported
from ...lowering import constants, variables
from ...lowering.callees import function_pointers
from ...lowering.emitter import Rvalue
from ...syntax.names import Tokens, any_name, is_name, read_angles
from ...syntax.outline import Declaration
from ...syntax.parser import parse_expression, parse_head, parse_type
from .. import access, declarators, records
from .. import c_types as c
from ..scopes import SOME_TYPE, SOME_VALUE, Compilation, Entity, Enumerator, Scope, Template
from . import specialisations

Argument = c.CType | Enumerator | Template
MOST_NOTES = 4
LONGEST_NAME = 200


@dataclass(frozen=True, slots=True)
class Parameter:
    """One that takes a value has the tokens of its `type`. One with no name is called by its position."""

    name: str
    type: Tokens | None
    default: Tokens
    takes_template: bool = False


def parameters_of(header: Sequence[Tokens]) -> list[Parameter]:
    found = []
    for position, tokens in enumerate(header):
        if dots := next((each for each in tokens if each.value == "..."), None):
            unsupported("variadic templates", dots.span)
        if takes_template := tokens[0].value == "template":
            tokens = tokens[(read_angles(tokens, 1, any_name) or ([], 0))[1] :]
        end = next((at for at, each in enumerate(tokens) if each.value == "="), len(tokens))
        has_name = end > 1 and is_name(tokens[end - 1]) and tokens[end - 2].value != "::"
        is_type = tokens[0].value in ("typename", "class") and end - has_name == 1
        at = end - 1 if has_name else _name_in_brackets(tokens[:end])
        name = tokens[at].value if at < end else f"parameter {position + 1}"
        type = None if is_type else tokens[:at] + tokens[at + 1 : end]
        found.append(Parameter(name, type, tokens[end + 1 :], takes_template))
    return found


def _name_in_brackets(tokens: Tokens) -> int:
    """The position of `f` in `float (*f)(float)` or in `float f(float)`, or else the end."""
    values = [each.value for each in tokens]
    if values[-1] != ")" or not {"decltype", "typeof"}.isdisjoint(values[:1]):
        return len(tokens)
    opening = values.index("(")
    at = opening + 2 if values[opening + 1] in ("*", "&") else opening - 1
    return at if at and is_name(tokens[at]) else len(tokens)


def placeholders(parameters: Sequence[Parameter], outer: Scope) -> Scope:
    """A scope for parsing a template: it tells only which parameters are types, values and templates."""
    scope = Scope(outer)
    for parameter in parameters:
        if parameter.takes_template:
            scope.names[parameter.name] = Template(parameter.name, outer.top, parameter, is_type=True)
        else:
            scope.names[parameter.name] = SOME_VALUE if parameter.type else SOME_TYPE
    return scope


def argument_from(tokens: Tokens, scope: Scope) -> Argument:
    if (
        len(tokens) == 1
        and isinstance(found := scope.find(tokens[0].value, True), Template)
        and found.is_type
    ):
        return found
    if node := parse_type(tokens, scope):
        return declarators.type_of(node, scope)
    type, value = constants.typed(parse_expression(tokens, scope), scope, "a template's argument")
    return function_pointers.as_argument(type, value, scope)


def spelled(name: str, arguments: Sequence[Argument]) -> str:
    text = ", ".join(map(_spelled, arguments))
    return f"{name}<{text if len(text) <= LONGEST_NAME else '...'}>"


def _spelled(argument: Argument) -> str:
    if not isinstance(argument, Enumerator):
        return argument.name if isinstance(argument, Template) else str(argument)
    number = argument.value.value
    return ("false", "true")[int(number)] if argument.type == c.BOOL else argument.spelling or str(number)


def bound(
    parameters: Sequence[Parameter], given: Mapping[str, Argument], outer: Scope, span: Span | None
) -> tuple[Scope, tuple[Argument, ...]]:
    """A scope in which each parameter stands for its argument or its default, and all those in order."""
    scope, arguments = Scope(outer), []
    for each in parameters:
        argument = given.get(each.name) or (argument_from(each.default, scope) if each.default else None)
        if not argument:
            fail("type", f"nothing says what the template's `{each.name}` is", span, "give it in `<...>`")
        if isinstance(argument, Enumerator) != bool(each.type):
            wanted = "a value" if each.type else "a type"
            fail("type", f"the template's `{each.name}` must be {wanted}, not `{_spelled(argument)}`", span)
        if isinstance(argument, Enumerator) and each.type:
            argument = _converted(argument, each.type, scope)
        scope.names[each.name] = argument
        arguments.append(argument)
    return scope, tuple(arguments)


def _converted(argument: Enumerator, tokens: Tokens, scope: Scope) -> Enumerator:
    node = parse_type(tokens, scope) or scope.refuse(tokens[-1].value, tokens[-1].span)
    type = declarators.type_of(node, scope, argument.type).plain
    if isinstance(type, c.PointerTo):
        return Enumerator(type, Constant(type.ir, 0))
    if isinstance(type, c.FunctionType | c.FunctionPointer):
        type = c.FunctionPointer(type) if isinstance(type, c.FunctionType) else type
        value = constants.scalar(Rvalue(argument.type, argument.value, tokens[0].span), type, scope)
        assert value
        return function_pointers.as_argument(type, value, scope)
    number = argument.value.value
    if not c.is_integer(type) or not c.is_integer(argument.type) or fit(type.ir, number) != number:
        fail("type", f"a template's `{type}` cannot hold {number}", tokens[0].span)
    return Enumerator(type, Constant(type.ir, number))


def in_order(
    parameters: Sequence[Parameter], arguments: Sequence[Argument], span: Span | None
) -> dict[str, Argument]:
    if len(arguments) > len(parameters):
        fail("type", f"the template takes at most {len(parameters)} arguments, not {len(arguments)}", span)
    return {each.name: argument for each, argument in zip(parameters, arguments, strict=False)}


def count_instance(compilation: Compilation, depth: int, name: str, span: Span | None) -> None:
    compilation.instances += 1
    note = "does the template have a specialisation or an `if constexpr` that ends its recursion?"
    if depth > DEEPEST_INSTANCE:
        fail("limit", f"templates are nested more than {DEEPEST_INSTANCE} deep at `{name}`", span, note)
    if compilation.instances > MOST_INSTANCES:
        fail("limit", f"there are more than {MOST_INSTANCES:,} instances of templates", span, note)


def note_instance(error: CompileError, name: str, span: Span | None) -> CompileError:
    first, *others = error.diagnostics
    if len(first.notes) >= MOST_NOTES or not span or span.source.is_library:
        return error
    return type(error)(
        replace(first, notes=(*first.notes, f"in `{name}`, which is instantiated at {span}")), *others
    )


@contextmanager
def instantiating(
    compilation: Compilation, name: str, span: Span | None, is_alias: bool = False
) -> Iterator[None]:
    """An alias is only a spelling, so a failure in it is a failure where it is used."""
    compilation.depth += 1
    try:
        count_instance(compilation, compilation.depth, name, span)
        with access.substituting(compilation, is_alias and compilation.is_substituting):
            yield
    except CompileError as error:
        raise note_instance(error if is_alias else HardError(*error.diagnostics), name, span) from None
    finally:
        compilation.depth -= 1


# ---- Classes, aliases and variables


def primary_of(template: Template) -> tuple[Declaration, list[Parameter]]:
    """Of the declarations that are no specialisation, the one that has the defaults."""
    declarations = [each for each in template.home.everywhere(template.name) if each.templates]
    general = [
        each for each in declarations if specialisations.written_arguments(each, template.name) is None
    ]
    general = general or declarations
    found = [(each, parameters_of(each.templates[-1])) for each in general]
    return max(found, key=lambda pair: sum(bool(each.default) for each in pair[1]))


def with_defaults(template: Template, given: Sequence[Argument], span: Span | None) -> tuple[Argument, ...]:
    """All the arguments of an instance."""
    primary, parameters = primary_of(template)
    if len(given) > len(parameters) and template.home.top.is_library:  # Defaults stand in for its `...`.
        unsupported(f"uses of `{template.name}` with more than {len(parameters)} arguments", span)
    return bound(parameters, in_order(parameters, given, span), template.home.at(primary), span)[1]


def instance_of(template: Template, given: Sequence[Argument], span: Span | None) -> Entity:
    home, name, arguments = template.home, template.name, with_defaults(template, given, span)
    instances, title = home.understood.instances, spelled(name, arguments)
    if known := instances.get((name, arguments)):
        if template.is_type and isinstance(known, c.Structure):  # The parser's glances have no place.
            known.record.first_use = known.record.first_use or span
        return known
    if template.is_type and not primary_of(template)[0].is_alias:
        instances[name, arguments] = type = records.instance(template, arguments, title, span)
        return type
    with instantiating(home.top.compilation, title, span, is_alias=template.is_type):
        definition, scope = specialisations.choose(template, arguments, span)
        (node,) = parse_head(definition.declaration, scope)
        node.name = name
        (declarators.declare_typedef if template.is_type else variables.declare_global)(node, scope)
    return instances.setdefault((name, arguments), scope.names[name])
