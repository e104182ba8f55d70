"""Template instantiation ([temp.inst]), by parsing the template's tokens again for each instance.

They are parsed in a scope that gives each parameter its argument. In `Vec<float, 4>`, `T` is then a typedef
of `float`, and `N` a constant. So nothing in a template is checked until it is used, and the typed tree never
has a template in it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from pycparser import c_ast

from ....diagnostics import CompileError, Span
from ....ir.arithmetic import fit
from ....wording import counted
from ...errors import DEEPEST_INSTANCE, LONGEST_PACK, MOST_INSTANCES, fail, ill_formed, unsupported, with_note
from ...syntax.declaration import Declaration
from ...syntax.names import any_name, read_name
from ...syntax.parser import parse_expression, parse_head, parse_type
from ...syntax.template_heads import TemplateParameter, is_expansion, parameters_of
from ...text.tokens import Tokens
from ...text.vocabulary import STD
from .. import c_types as c
from .. import tree
from ..classes import records
from ..compilation import Compilation
from ..conversions import initialisation, values
from ..declarations import declarators, variables
from ..entities import Entity, Pack, Template, TemplateArgument, Value, flattened, spelled, spelled_argument
from ..expressions import analyse, constants
from ..names.scopes import Scope
from ..substitution import outside_immediate_context
from . import deduction, packs, specialisations
from .patterns import NON_DEDUCED, Dependent, DependentInstance, Expansion, Placeholder, is_dependent

MOST_NOTES = 4
ENDLESS = "does the template have a specialisation or an `if constexpr` that ends its recursion?"


# ---- Arguments


def arguments_from(
    items: Sequence[Tokens], scope: Scope, parameters: Sequence[TemplateParameter] = ()
) -> list[TemplateArgument]:
    """What the tokens between `<` and `>` stand for. In a pattern, `parameters` tells types from values."""
    found: list[TemplateArgument] = []
    for tokens in items:
        type = parameters[min(len(found), len(parameters) - 1)].type if parameters else None
        if type and type[-1].value == "&":
            unsupported("references as a template's parameters", tokens[0].span)
        takes_value = bool(type)
        if not is_expansion(tokens):
            found.append(_argument_from(tokens, scope, takes_value))
        elif tokens[0].value == "__integer_pack":
            found += _integer_pack(tokens[1:-1], scope)
        elif packs.is_open(tokens[:-1], scope):
            found.append(Expansion(_argument_from(tokens[:-1], scope, takes_value)))
        else:
            for pattern, element in packs.expanded([tokens], scope):
                is_open = isinstance(element.names.get(pattern[0].value), Expansion) and len(pattern) == 1
                argument = _argument_from(pattern, element, takes_value)
                has_open = any(isinstance(item, Expansion) for item in element.names.values())
                found.append(Expansion(NON_DEDUCED) if has_open and not is_open else argument)
    return found


def _integer_pack(tokens: Tokens, scope: Scope) -> list[TemplateArgument]:
    """GCC's `__integer_pack(N)...`, which is 0, 1, and so on up to N - 1."""
    if scope.depends(tokens):
        return [Expansion(NON_DEDUCED)]
    count = constants.integer(parse_expression(tokens, scope), scope, "the length of a sequence")
    if count > LONGEST_PACK:
        fail("limit", f"a sequence may have at most {LONGEST_PACK:,} numbers", tokens[0].span)
    return [Value(c.SIZE, number) for number in range(count)]


def _argument_from(tokens: Tokens, scope: Scope, takes_value: bool) -> TemplateArgument:
    """The template, the type or the constant that one argument's tokens stand for."""
    if len(tokens) == 1 and isinstance(found := scope.find_in_blocks(tokens[0].value), Dependent | Value):
        return found
    if takes_value and scope.depends(tokens):
        return NON_DEDUCED
    if tokens[-1].type == "name" and tokens[0].value != "typename":
        name, end = read_name(tokens, 0, any_name, any_name)
        named = scope.find(name, kind_only=True) if end == len(tokens) else None
        if isinstance(named, Template) and named.is_type:
            return named
    node = parse_type(tokens, scope)
    if node and not (takes_value and isinstance(node.type, c_ast.FuncDecl)):  # `T()` is then a value.
        type = declarators.type_of(node, scope)
        return replace(type, asked_alignment=0) if type.asked_alignment else type
    if scope.depends(tokens):
        return NON_DEDUCED
    return _value_of(analyse.expression(parse_expression(tokens, scope), scope), scope)


def _value_of(expression: tree.Expression, scope: Scope) -> Value:
    if isinstance(expression, tree.OverloadSet):
        return Value(expression.type, 0, expression.functions.name, expression)
    expression = values.read(initialisation.as_built_in(expression, scope), scope)
    if isinstance(expression, tree.AddressOf | tree.Decay) and not c.function_of(expression.type):
        unsupported("addresses of variables as a template's arguments", expression.span)
    number = constants.number(expression, scope, "a template's argument")
    if isinstance(expression.type, c.MemberPointer):
        return Value(expression.type, number, expression.span.text)
    routine = scope.compilation.addressed.get(int(number)) if c.function_of(expression.type) else None
    return Value(expression.type, number, routine.title if routine else "")


def by_position(
    parameters: Sequence[TemplateParameter], arguments: Sequence[TemplateArgument], span: Span | None
) -> dict[int, TemplateArgument]:
    """The arguments by the positions of their parameters. The first pack takes all that are left."""
    given = dict(enumerate(arguments[: len(parameters)]))
    for position, parameter in enumerate(parameters[: len(arguments)]):
        if parameter.is_pack:
            return {**dict(enumerate(arguments[:position])), position: Pack(tuple(arguments[position:]))}
    if len(arguments) > len(parameters):
        most = counted(len(parameters), "argument")
        ill_formed(f"the template takes at most {most}, not {len(arguments)}", span)
    return given


# ---- Parameters


def placeholders(parameters: Sequence[TemplateParameter], outer: Scope, first: int = 0) -> Scope:
    """A scope in which a template's declaration reads as a pattern."""
    scope = Scope(outer)
    scope.is_pattern = scope.is_in_template = True
    for position, parameter in enumerate(parameters, first):
        if parameter.takes_template:
            placeholder = Placeholder(position, parameter.name, "template", parameter.is_pack)
        else:
            placeholder = Placeholder(
                position, parameter.name, "value" if parameter.type else "type", parameter.is_pack
            )
        scope.names[parameter.name] = placeholder
    return scope


def bind(
    parameters: Sequence[TemplateParameter], given: deduction.Given, outer: Scope, span: Span | None
) -> tuple[Scope, tuple[TemplateArgument, ...]]:
    """A scope in which each parameter stands for its argument or its default, and all those in order."""
    scope, arguments = Scope(outer), list[TemplateArgument]()
    scope.is_in_template = True
    scope.is_pattern = outer.is_pattern or any(map(is_dependent, flattened(given.values())))
    for position, parameter in enumerate(parameters):
        argument = given.get(position) or _type_of_a_value(parameter, parameters, given)
        if parameter.is_pack:
            items = argument.items if isinstance(argument, Pack) else ()
            if len(items) > LONGEST_PACK:
                fail("limit", f"a pack may have at most {LONGEST_PACK:,} elements", span, ENDLESS)
            items = tuple(_suited(item, parameter, scope, span) for item in items)
            argument = Pack(items, not parameter.type)
        elif argument or parameter.default:
            argument = argument or _argument_from(parameter.default, scope, bool(parameter.type))
            argument = _suited(argument, parameter, scope, span)
        else:
            ill_formed(f"nothing says what the template's `{parameter.name}` is", span, "give it in `<...>`")
        scope.names[parameter.name] = argument
        arguments.append(argument)
    return scope, tuple(arguments)


def _type_of_a_value(
    parameter: TemplateParameter, parameters: Sequence[TemplateParameter], given: deduction.Given
) -> c.CType | None:
    """In `template <class T, T n>`, T can be deduced from n."""
    for position, other in enumerate(parameters if not parameter.default else ()):
        value = given.get(position)
        if isinstance(value, Value) and [token.value for token in other.type or ()] == [parameter.name]:
            return value.type
    return None


def _takes_as_many(template: Template, parameter: TemplateParameter) -> bool:
    """Whether the template can take the arguments that this parameter would give it ([temp.arg.template])."""
    wanted = parameters_of(parameter.inner)
    own = primary_of(template)[1]
    if any(bool(first.type) != bool(second.type) for first, second in zip(wanted, own, strict=False)):
        return False
    if any(part.is_pack for part in (*wanted, *own)):
        return True
    return sum(not part.default for part in own) <= len(wanted) <= len(own)


def _suited(
    argument: TemplateArgument, parameter: TemplateParameter, scope: Scope, span: Span | None
) -> TemplateArgument:
    """The argument, checked against its parameter's kind. A constant is converted to that one's type."""
    if isinstance(argument, Dependent):
        return argument
    if parameter.takes_template and isinstance(argument, c.Structure) and argument.record.template:
        return argument.record.template  # Inside a class template, its name stands for both.
    wanted: type
    wanted, kind = (Value, "a value") if parameter.type else (c.CType, "a type")
    if parameter.takes_template:
        wanted, kind = Template, "a template"
    if not isinstance(argument, wanted):
        written = spelled_argument(argument)
        ill_formed(f"the template's `{parameter.name}` must be {kind}, not `{written}`", span)
    if isinstance(argument, Template) and not _takes_as_many(argument, parameter):
        ill_formed(f"`{argument.name}` has other parameters than the template's `{parameter.name}`", span)
    if not (isinstance(argument, Value) and parameter.type) or scope.depends(parameter.type):
        return argument
    type = declarators.type_in(parameter.type, scope, argument.type)
    place = parameter.type[0].span
    if function := c.function_of(type):
        type = c.PointerTo(function)
    if isinstance(type, c.ReferenceTo):
        unsupported("references as a template's parameters", place)
    if isinstance(type, c.MemberPointer):
        given = argument.overloads or tree.Literal(argument.type, place, argument.number, origin="argument")
        converted = _value_of(initialisation.copy_initialise(type.plain, given, scope), scope)
        return replace(converted, spelling=argument.spelling)
    if isinstance(type, c.PointerTo | c.NullPointer):
        if argument.overloads:
            return _value_of(initialisation.copy_initialise(type.plain, argument.overloads, scope), scope)
        pointer = tree.Example(argument.type, place)
        return replace(argument, type=initialisation.copy_initialise(type.plain, pointer, scope).type)
    number = argument.number
    if not c.is_integer(type) or not c.is_integer(argument.type) or fit(type.number, number) != number:
        ill_formed(f"a template's `{type}` cannot hold {number}", place)
    return Value(type.plain, number)


# ---- Limits, and notes on errors


def count_instance(compilation: Compilation, depth: int, name: str, span: Span | None) -> None:
    """Count one more instance, and fail if there are too many, or they are nested too deeply."""
    compilation.instances += 1
    if depth > DEEPEST_INSTANCE:
        fail("limit", f"templates are nested more than {DEEPEST_INSTANCE} deep at `{name}`", span, ENDLESS)
    if compilation.instances > MOST_INSTANCES:
        fail("limit", f"there are more than {MOST_INSTANCES:,} instances of templates", span, ENDLESS)


def note_instance(error: CompileError, name: str, span: Span | None) -> CompileError:
    """The error, with a note of where the template that it is in was instantiated.

    An error inside the library is moved to that place.
    """
    first, *others = error.diagnostics
    if not span or span.source.is_library:
        return error
    if not first.span or first.span.source.is_library:
        return type(error)(replace(first, span=span), *others)
    if len(first.notes) >= MOST_NOTES:
        return error
    return with_note(error, f"in `{name}`, which is instantiated at {span}")


@contextmanager
def nested(compilation: Compilation, name: str, span: Span | None, is_counted: bool = True) -> Iterator[None]:
    """Marks the time in which an instance is read. An error in it gets a note."""
    compilation.depth += 1
    try:
        if is_counted or compilation.depth > DEEPEST_INSTANCE:
            count_instance(compilation, compilation.depth, name, span)
        yield
    except CompileError as error:
        raise note_instance(error, name, span) from None
    finally:
        compilation.depth -= 1


@contextmanager
def reading_member(record: c.Record, name: str) -> Iterator[None]:
    """Marks the time in which a member of a class is read or, with no name, the class itself."""
    compilation = record.scope.compilation
    title = f"{record.name}::{name}" if name else record.name
    context: AbstractContextManager[None] = nullcontext()
    if record.template:
        context = nested(compilation, title, record.first_use, is_counted=False)
    with context, outside_immediate_context(compilation):
        yield


# ---- Classes, aliases and variables


def primary_of(template: Template) -> tuple[Declaration, list[TemplateParameter]]:
    """The primary template and its parameters, from the declaration that has the most defaults."""
    name, known = template.name, template.home.table.templates
    if name not in known:
        declarations = [found for found in template.home.everywhere(name) if found.templates]
        general = [found for found in declarations if specialisations.written_arguments(found, name) is None]
        pairs = [(primary, parameters_of(primary.templates[-1])) for primary in general or declarations]
        known[name] = max(pairs, key=lambda pair: sum(bool(parameter.default) for parameter in pair[1]))
    return known[name]


def with_defaults(
    template: Template, given: Sequence[TemplateArgument], span: Span | None
) -> tuple[TemplateArgument, ...]:
    """All the arguments of an instance. None is added after a pack whose length is not known."""
    if any(isinstance(argument, Expansion) for argument in given):
        return tuple(given)
    primary, parameters = primary_of(template)
    _, arguments = bind(parameters, by_position(parameters, given, span), template.home.at(primary), span)
    return tuple(flattened(arguments))


def named_instance(
    template: Template | Placeholder, written: Sequence[Tokens], scope: Scope, span: Span | None
) -> Entity:
    """What `template<written>` stands for."""
    if isinstance(template, Placeholder):
        return DependentInstance(template, tuple(arguments_from(written, scope)))
    return instance_of(template, arguments_from(written, scope, primary_of(template)[1]), span)


def instance_of(template: Template, given: Sequence[TemplateArgument], span: Span | None) -> Entity:
    """The class, the type or the variable that a template gives for these arguments. Each is made once."""
    instances = template.home.table.instances
    key = (template.name, *given)
    if key not in instances:
        arguments = with_defaults(template, given, span)
        whole = (template.name, *arguments)
        if not instances.get(whole):
            instances.setdefault(whole, _instantiate(template, arguments, span))
        instances[key] = instances[whole]
    known = instances[key]
    if isinstance(known, c.Structure) and not known.record.first_use:  # The parser's lookups have no place.
        known.record.first_use = span
    return known


def instance_of_std(name: str, arguments: Sequence[TemplateArgument], scope: Scope, span: Span) -> Entity:
    """`std::name<arguments>`, for a template that the language itself relies on."""
    template = scope.top.library.inside(STD).member(name)
    assert isinstance(template, Template)
    return instance_of(template, arguments, span)


def _instantiate(template: Template, arguments: tuple[TemplateArgument, ...], span: Span | None) -> Entity:
    compilation, name = template.home.compilation, template.name
    primary, parameters = primary_of(template)
    if any(map(is_dependent, arguments)):
        if not primary.is_alias:
            return DependentInstance(template, arguments) if template.is_type else NON_DEDUCED
        fixed = [
            argument
            for argument, parameter in zip(arguments, parameters, strict=False)
            if not parameter.is_pack
        ]
        if any(isinstance(argument, Expansion) for argument in fixed):
            return NON_DEDUCED
    title = spelled(name, arguments)
    if template.is_type and not primary.is_alias:
        count_instance(compilation, compilation.depth, title, span)
        return records.instance(template, arguments, title, span)
    with nested(compilation, title, span, is_counted=not primary.is_alias):
        definition, scope = specialisations.choose(template, arguments, span)
        (node,) = parse_head(definition.declaration, scope)
        if template.is_type:  # An alias is only a spelling, so a failure in it is a failure where it is used.
            return declarators.aliased_type(node, scope)
        with outside_immediate_context(compilation):
            node.name = name
            return variables.declare_global(node, Scope(scope))
