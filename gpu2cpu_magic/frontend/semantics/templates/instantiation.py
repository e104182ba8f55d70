"""Template instantiation ([temp.inst]), by parsing the template's tokens again for each instance.

They are parsed in a scope that gives each parameter its argument. In `Vec<float, 4>`, `T` is then a typedef
of `float`, and `N` a constant. So nothing in a template is checked until it is used, no type ever depends on
a parameter, and the rest of the front end never sees a template.

Only a substitution failure drops a template from a choice (see `errors.is_substitution_failure`). A feature
that we lack does not, as C++ might have chosen that very template.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ....diagnostics import CompileError, Span
from ....ir.arithmetic import fit
from ....ir.nodes import Constant
from ....wording import counted
from ...errors import DEEPEST_INSTANCE, MOST_INSTANCES, HardError, fail, unsupported, with_note
from ...lowering import constants, variables
from ...lowering.callees import function_pointers
from ...lowering.emitter import Rvalue
from ...syntax.names import any_name, is_name, read_angles
from ...syntax.outline import Declaration
from ...syntax.parser import parse_expression, parse_head, parse_type
from ...text.tokens import Tokens, find_token
from .. import access, declarators, records, scopes
from .. import c_types as c
from ..scopes import Compilation, Entity, Enumerator, Scope, Template, TemplateArgument, spelled_argument
from . import specialisations

MOST_NOTES = 4


@dataclass(frozen=True, slots=True)
class TemplateParameter:
    """A template's parameter. One that takes a value has the tokens of its `type`.

    One with no name is called by its position.
    """

    name: str
    type: Tokens | None
    default: Tokens
    takes_template: bool = False


def parameters_of(header: Sequence[Tokens]) -> list[TemplateParameter]:
    """The parameters in a `template <...>`, given the tokens of each."""
    found = []
    for position, tokens in enumerate(header):
        if dots := find_token(tokens, "..."):
            unsupported("variadic templates", dots.span)
        takes_template = tokens[0].value == "template"
        if takes_template and (angles := read_angles(tokens, 1, any_name)):
            tokens = tokens[angles[1] :]
        end = next((at for at, token in enumerate(tokens) if token.value == "="), len(tokens))
        has_name = end > 1 and is_name(tokens[end - 1]) and tokens[end - 2].value != "::"
        is_type = tokens[0].value in ("typename", "class") and end == (2 if has_name else 1)
        at = end - 1 if has_name else _name_in_brackets(tokens[:end])
        name = tokens[at].value if at < end else f"parameter {position + 1}"
        type = None if is_type else tokens[:at] + tokens[at + 1 : end]
        found.append(TemplateParameter(name, type, tokens[end + 1 :], takes_template))
    return found


def _name_in_brackets(tokens: Tokens) -> int:
    """The position of `f` in `float (*f)(float)` or in `float f(float)`, or else the end."""
    values = [token.value for token in tokens]
    if values[-1] != ")" or not {"decltype", "typeof"}.isdisjoint(values[:1]):
        return len(tokens)
    opening = values.index("(")
    at = opening + 2 if values[opening + 1] in ("*", "&") else opening - 1
    return at if at and is_name(tokens[at]) else len(tokens)


def placeholders(parameters: Sequence[TemplateParameter], outer: Scope) -> Scope:
    """A scope for parsing a template: it tells only which parameters are types, values and templates."""
    scope = Scope(outer)
    for parameter in parameters:
        if parameter.takes_template:
            scope.names[parameter.name] = Template(parameter.name, outer.top, parameter, is_type=True)
        else:
            scope.names[parameter.name] = scopes.SOME_VALUE if parameter.type else scopes.SOME_TYPE
    return scope


def argument_from(tokens: Tokens, scope: Scope) -> TemplateArgument:
    """The template, the type or the constant that an argument's tokens stand for."""
    found = scope.find(tokens[0].value, kind_only=True) if len(tokens) == 1 else None
    if isinstance(found, Template) and found.is_type:
        return found
    if node := parse_type(tokens, scope):
        return declarators.type_of(node, scope)
    type, value = constants.typed(parse_expression(tokens, scope), scope, "a template's argument")
    return function_pointers.as_argument(type, value, scope)


def bind_parameters(
    parameters: Sequence[TemplateParameter],
    given: Mapping[str, TemplateArgument],
    outer: Scope,
    span: Span | None,
) -> tuple[Scope, tuple[TemplateArgument, ...]]:
    """A scope in which each parameter stands for its argument or its default, and all those in order."""
    scope, arguments = Scope(outer), []
    for parameter in parameters:
        name, argument = parameter.name, given.get(parameter.name)
        if not argument and parameter.default:
            argument = argument_from(parameter.default, scope)
        if not argument:
            fail("type", f"nothing says what the template's `{name}` is", span, "give it in `<...>`")
        if isinstance(argument, Enumerator) != bool(parameter.type):
            wanted = "a value" if parameter.type else "a type"
            message = f"the template's `{name}` must be {wanted}, not `{spelled_argument(argument)}`"
            fail("type", message, span)
        if isinstance(argument, Enumerator) and parameter.type:
            argument = _converted(argument, parameter.type, scope)
        scope.names[name] = argument
        arguments.append(argument)
    return scope, tuple(arguments)


def _converted(argument: Enumerator, tokens: Tokens, scope: Scope) -> Enumerator:
    """A constant, converted to the type that the tokens of its parameter spell."""
    type = declarators.type_in(tokens, scope, argument.type).plain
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


def by_position(
    parameters: Sequence[TemplateParameter], arguments: Sequence[TemplateArgument], span: Span | None
) -> dict[str, TemplateArgument]:
    """The arguments by the names of their parameters."""
    if len(arguments) > len(parameters):
        takes = counted(len(parameters), "argument")
        fail("type", f"the template takes at most {takes}, not {len(arguments)}", span)
    return {parameter.name: argument for parameter, argument in zip(parameters, arguments, strict=False)}


def count_instance(compilation: Compilation, depth: int, name: str, span: Span | None) -> None:
    """Count one more instance, and fail if there are too many, or they are nested too deeply."""
    compilation.instances += 1
    note = "does the template have a specialisation or an `if constexpr` that ends its recursion?"
    if depth > DEEPEST_INSTANCE:
        fail("limit", f"templates are nested more than {DEEPEST_INSTANCE} deep at `{name}`", span, note)
    if compilation.instances > MOST_INSTANCES:
        fail("limit", f"there are more than {MOST_INSTANCES:,} instances of templates", span, note)


def note_instance(error: CompileError, name: str, span: Span | None) -> CompileError:
    """The error, with a note of where the template that it is in was instantiated."""
    if len(error.diagnostics[0].notes) >= MOST_NOTES or not span or span.source.is_library:
        return error
    return with_note(error, f"in `{name}`, which is instantiated at {span}")


@contextmanager
def instantiating(
    compilation: Compilation, name: str, span: Span | None, is_alias: bool = False
) -> Iterator[None]:
    """Marks the time in which an instance is read. An error in it is a hard error, and gets a note.

    An alias is only a spelling, so a failure in it is a failure where it is used.
    """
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


def primary_of(template: Template) -> tuple[Declaration, list[TemplateParameter]]:
    """The primary template and its parameters, from the declaration that has the most defaults."""
    name = template.name
    declarations = [declaration for declaration in template.home.everywhere(name) if declaration.templates]
    general = [found for found in declarations if specialisations.written_arguments(found, name) is None]
    pairs = [(primary, parameters_of(primary.templates[-1])) for primary in general or declarations]
    return max(pairs, key=lambda pair: sum(bool(parameter.default) for parameter in pair[1]))


def with_defaults(
    template: Template, given: Sequence[TemplateArgument], span: Span | None
) -> tuple[TemplateArgument, ...]:
    """All the arguments of an instance."""
    primary, parameters = primary_of(template)
    if len(given) > len(parameters) and template.home.top.is_library:  # Defaults stand in for its `...`.
        unsupported(f"uses of `{template.name}` with more than {len(parameters)} arguments", span)
    named = by_position(parameters, given, span)
    return bind_parameters(parameters, named, template.home.at(primary), span)[1]


def instance_of(template: Template, given: Sequence[TemplateArgument], span: Span | None) -> Entity:
    """The class, the type or the variable that a template gives for these arguments. Each is made once."""
    home, name, arguments = template.home, template.name, with_defaults(template, given, span)
    instances, title = home.table.instances, scopes.spelled(name, arguments)
    if known := instances.get((name, arguments)):
        if template.is_type and isinstance(known, c.Structure):  # The parser's lookups have no place.
            known.record.first_use = known.record.first_use or span
        return known
    if template.is_type and not primary_of(template)[0].is_alias:
        instances[name, arguments] = type = records.instance(template, arguments, title, span)
        return type
    with instantiating(home.compilation, title, span, is_alias=template.is_type):
        definition, scope = specialisations.choose(template, arguments, span)
        (node,) = parse_head(definition.declaration, scope)
        node.name = name
        declare = declarators.declare_typedef if template.is_type else variables.declare_global
        declare(node, scope)
    return instances.setdefault((name, arguments), scope.names[name])
