"""From the declarations of a function to its `Routine`, and from that to its definition.

A function may be declared many times: by prototypes, inside its class and outside it. `routine_of` maps all
the declarations that have the same name and parameters to one routine. A body is not read until its function
is called.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pycparser import c_ast

from ...diagnostics import CompileError, Span
from ..errors import fail, is_substitution_failure, unsupported
from ..lowering import members
from ..syntax.names import CONVERSION, LongName
from ..syntax.nodes import Node
from ..syntax.outline import Declaration
from ..syntax.parser import parse_head, parse_type
from ..syntax.vocabulary import STD
from ..text.tokens import Tokens
from . import c_types as c
from . import declarators
from .routines import Redeclaration, Routine
from .scopes import Entity, Namespace, Object, OutOfLineScope, Scope, TemplateArgument
from .templates import instantiation, partial_ordering, specialisations

if TYPE_CHECKING:
    from .file_scope import FileScope
    from .lazy_scope import LazyScope

ELSEWHERE = "if another .cu file defines it, build the two files in one command"


def runs_on_device(declaration: Declaration) -> bool:
    """Whether device code may call it.

    One that is `= default` is left to the rules for a class that has none.
    """
    is_marked = declaration.has_any("__device__", "__global__", "constexpr")
    return declaration.is_function and is_marked and not declaration.has_suffix("default")


def is_callable_anywhere(declaration: Declaration) -> bool:
    return declaration.is_function and not declaration.has_suffix("default")


def runs_only_on_host(declaration: Declaration) -> bool:
    return is_callable_anywhere(declaration) and not runs_on_device(declaration)


def parameters_of(head: Node) -> list[Node]:
    """The nodes of a function's parameters."""
    return parameters_in(head.type)


def parameters_in(declarator: Node) -> list[Node]:
    """The nodes of the parameters in a function's declarator. `(void)` has none."""
    nodes = declarator.args.params if declarator.args else []
    if nodes and isinstance(nodes[-1], c_ast.EllipsisParam):
        unsupported("functions with variable arguments", nodes[-1].coord)
    if len(nodes) == 1 and isinstance(nodes[0].type, c_ast.TypeDecl) and not nodes[0].name:
        return [] if getattr(nodes[0].type.type, "names", None) == ["void"] else nodes
    return nodes


def head_among(nodes: Sequence[Node], declaration: Declaration, name: str) -> Node:
    """The function of this name, among the nodes that its declaration was parsed to."""
    head = next((node for node in nodes if node.name == name), None)
    if head is None or not isinstance(head.type, c_ast.FuncDecl):
        fail("syntax", f"expected the parameters of `{name}`, each with its type", declaration.values[0].span)
    return head


def _instantiated(declaration: Declaration, name: str, scope: Scope) -> Redeclaration:
    """Parse a template's head afresh, as no two instances have the same trees."""
    head = head_among(parse_head(declaration, scope), declaration, name)
    return Redeclaration(replace(declaration, trees={}), head, scope)


def _types_of(redeclaration: Redeclaration) -> tuple[c.CType, ...]:
    nodes = parameters_of(redeclaration.node)
    return tuple(declarators.parameter_type(node, redeclaration.scope).plain for node in nodes)


def template_head(declaration: Declaration, name: str, outer: Scope) -> Node:
    """The head of a function template, read with no arguments for its parameters."""
    if "pattern" not in declaration.trees:
        scope = instantiation.placeholders(instantiation.parameters_of(declaration.templates[-1]), outer)
        declaration.trees["pattern"] = head_among(parse_head(declaration, scope), declaration, name)
    return declaration.trees["pattern"]


def _patterns_of(declaration: Declaration, instance: Scope, name: str) -> partial_ordering.Patterns:
    """The patterns of a function template's parameters. `instance` is the scope of its arguments."""
    assert instance.parent
    head = template_head(declaration, name, instance.parent)
    parameters = instantiation.parameters_of(declaration.templates[-1])
    return partial_ordering.of_function(head, parameters, instance.parent)


def trailing_type(redeclaration: Redeclaration, receiver: c.Structure | None) -> c.CType:
    """The return type after `->`, which may name the parameters."""
    assert redeclaration.declaration.head
    tokens, scope = redeclaration.declaration.head.returns, Scope(redeclaration.scope)
    for node in parameters_of(redeclaration.node):
        scope.names[node.name] = Object(declarators.parameter_type(node, scope), None)
    if receiver:
        scope.names[members.receiver_name(receiver.record)] = Object(c.PointerTo(receiver), None)
    node = parse_type(tokens, scope) or scope.refuse(tokens[0].value, tokens[0].span)
    return c.as_result(declarators.type_of(node, scope))


def routine_of(
    declaration: Declaration,
    name: str,
    home: LazyScope,
    instance: tuple[Scope, tuple[TemplateArgument, ...]] | None = None,
) -> Routine:
    """The function that a declaration declares, which is made if this is the first of its declarations.

    A template's `instance` is the scope of its parameters, and their arguments.
    """
    routines, arguments = home.table.routines, instance[1] if instance else None
    if known := routines.get((declaration, name, arguments)):
        return known
    if instance:
        redeclaration = _instantiated(declaration, name, instance[0])
    else:
        head = head_among(home.tree(declaration), declaration, name)
        redeclaration = Redeclaration(declaration, head, home.at(declaration))
    head, scope, types = redeclaration.node, redeclaration.scope, _types_of(redeclaration)
    returns = None if declarators.is_auto(head) else c.as_result(declarators.type_of(head.type.type, scope))
    if isinstance(returns, c.ArrayOf):
        fail("type", "a function cannot return an array", head.coord)
    receiver = None
    if home.record and not declaration.has_any("static", "friend"):
        const, volatile = declaration.has_suffix("const"), declaration.has_suffix("volatile")
        receiver = c.Structure(home.record).qualified(const, volatile)

    patterns = None
    if instance:
        patterns = _patterns_of(declaration, scope, name)
        if declaration.head and declaration.head.returns_decltype:  # A failure here rules the template out.
            returns = trailing_type(redeclaration, receiver)

    identity = name, types, receiver, arguments, patterns, returns if name == CONVERSION else None
    new = Routine(name, returns, types, home, head.coord, receiver, arguments, patterns=patterns)
    routine = routines.setdefault(identity, new)
    if returns and routine.returns != returns:
        fail("type", f"`{routine}` was declared to return `{routine.returns}`", head.coord)
    routine.redeclarations.append(redeclaration)
    routine.defaults |= {at: (node.init, scope) for at, node in enumerate(parameters_of(head)) if node.init}
    routines[declaration, name, arguments] = routine
    return routine


def definition_of(routine: Routine, use: Span) -> Redeclaration:
    """The one declaration whose body is to run."""
    if routine.arguments is None:
        for function in routine.home.everywhere(routine.name):
            if function.body and runs_on_device(function) and not function.templates:
                with suppress(CompileError):  # Another overload's troubles are not this one's.
                    routine_of(function, routine.name, routine.home)
    bodies = routine.definitions
    out_of_line = list(_out_of_line_definitions(routine)) if routine.is_instance or not bodies else []
    if out_of_line:
        return min(out_of_line, key=partial(_generality, routine)) if len(out_of_line) > 1 else out_of_line[0]
    if not bodies:
        fail("undeclared", f"`{routine}` is declared, but never defined", use, ELSEWHERE)
    if len(bodies) > 1:
        if any(body.declaration.has_suffix("&&") for body in bodies):
            unsupported("member functions that differ only by `&` and `&&`", bodies[1].node.coord)
        first, second = sorted(bodies, key=lambda body: body.declaration.position)[:2]
        note = f"the first is on line {first.node.coord.line}"
        fail("type", f"`{routine}` is defined twice", second.node.coord, note)
    return bodies[0]


def _generality(routine: Routine, definition: Redeclaration) -> tuple[int, bool]:
    """A key that puts an explicit specialisation first, and then the routine's own template."""
    declaration, _, scope = definition
    is_of_template = routine.patterns is not None and bool(declaration.templates[-1])
    is_another = is_of_template and _patterns_of(declaration, scope, routine.name) != routine.patterns
    return sum(map(len, declaration.templates)), is_another


def _out_of_line_definitions(routine: Routine) -> Iterator[Redeclaration]:
    """Its definitions outside its class or namespace, and those of its template and specialisations."""
    top, name = routine.home.top, routine.name
    declarations = routine.home.everywhere(name) if routine.arguments is not None else []
    own = [function for function in declarations if function.templates]
    homes = dict.fromkeys(own + top.file.declarations(f"::{name}"), routine.home)
    homes |= dict.fromkeys(users_specialisations(routine), top.user.inside(STD))
    for declaration, home in homes.items():
        if not (declaration.body and _may_define(declaration, routine, home)):
            continue
        try:
            if scope := _scope_for(declaration, routine, home):
                redeclaration = _instantiated(declaration, name, scope)
                if _types_of(redeclaration) == routine.parameters and _returns_alike(redeclaration, routine):
                    yield redeclaration
        except CompileError as error:
            is_specialisation = [] in declaration.templates  # Without it, the template's own body would run.
            if is_specialisation and not is_substitution_failure(error):
                raise


def users_specialisations(routine: Routine) -> list[Declaration]:
    """The explicit specialisations that the user may have written for this function of `std`."""
    top = routine.home.top
    if not (routine.home is top and top.is_library and top.path == STD):
        return []
    found = top.user.inside(STD).everywhere(routine.name) + top.user.file.declarations(f"::{routine.name}")
    return [declaration for declaration in found if declaration.is_explicit_specialisation]


def _may_define(declaration: Declaration, routine: Routine, home: LazyScope) -> bool:
    """Whether the declaration may be the routine's definition, by what can be told without parsing it."""
    head = declaration.head
    if not head or declaration.has_suffix("const") != bool(routine.receiver and routine.receiver.const):
        return False
    if [] not in declaration.templates:
        return True
    if home is routine.home.top and declaration.position < routine.redeclarations[0].declaration.position:
        return False  # It specialises a template that came before.
    owner = head.qualifier.parts[-1].arguments if head.qualifier else None
    types = [*head.parameter_tokens, *(head.arguments or ()), *(owner or ())]
    outer = OutOfLineScope(home.top.at(declaration) if head.qualifier else home.top, home)
    is_foreign = any(specialisations.names_foreign_class(tokens, [], outer) for tokens in types)
    return len(head.parameter_tokens) == len(routine.parameters) and not is_foreign


def _returns_alike(redeclaration: Redeclaration, routine: Routine) -> bool:
    """Whether the declaration has the routine's return type.

    Two templates may differ in nothing else, and for one of them that is then an error.
    """
    head = redeclaration.declaration.head
    if head and head.returns_decltype:
        return routine.returns in (None, trailing_type(redeclaration, routine.receiver))
    if declarators.is_auto(redeclaration.node):
        return True
    _, node, scope = redeclaration
    return c.as_result(declarators.type_of(node.type.type, scope)) == routine.returns


def _scope_for(definition: Declaration, routine: Routine, home: LazyScope) -> Scope | None:
    """The scope in which the definition is one of this routine, if it can be."""
    assert definition.head
    headers, qualifier = list(definition.templates), definition.head.qualifier
    scope: Scope | None = home.at(definition)
    if qualifier:
        scope = inside(qualifier, headers, definition, home)
    if not scope or bool(headers) != (routine.arguments is not None):
        return None
    if routine.arguments is None:
        return scope
    if headers[0]:
        parameters = instantiation.parameters_of(headers[0])
        if len(parameters) != len(routine.arguments):
            return None
        given = instantiation.by_position(parameters, routine.arguments, None)
        return instantiation.bind_parameters(parameters, given, scope, None)[0]
    written = [instantiation.argument_from(tokens, scope) for tokens in definition.head.arguments or ()]
    return scope if _specialises(written, routine) else None


def _specialises(written: Sequence[TemplateArgument], routine: Routine) -> bool:
    """Whether an explicit specialisation with these written arguments is the routine.

    Arguments that are not written are deduced from the function's type, or else have their defaults.
    """
    primary, _, scope = routine.redeclarations[0]
    assert routine.arguments is not None and scope.parent
    parameters = instantiation.parameters_of(primary.templates[-1])
    words = {token.value for token in primary.tokens[primary.start :]}
    arguments = instantiation.by_position(parameters, routine.arguments, None)
    deduced = {name: argument for name, argument in arguments.items() if name in words}
    given = deduced | instantiation.by_position(parameters, written, None)
    return instantiation.bind_parameters(parameters, given, scope.parent, None)[1] == routine.arguments


def inside(
    qualifier: LongName, headers: list[list[Tokens]], definition: Declaration, home: LazyScope
) -> Scope | None:
    """The scope of a definition outside `home`, if its qualifier names `home`.

    The qualifier of a class template's member takes the first of the `headers`, which is removed from the
    list.
    """
    outer, record = home.top.at(definition), home.record
    word, pattern = qualifier.parts[-1]
    if pattern is not None and record and record.template and record.template.name == word:
        header = headers.pop(0) if headers else []
        found = specialisations.matching(record.template, header, pattern, record.arguments, outer)
        if found and header and record.definition:
            patterns = partial_ordering.of_specialisation(record.template, header, pattern, outer)
            if not partial_ordering.are_equivalent(patterns, record.definition.patterns()):
                return None  # It is a member of another specialisation.
        return found and _seen_from(outer, home, found.names)
    named = outer.find(qualifier)
    if isinstance(named, Namespace):
        return outer.inside(named.scope.path) if not record and named.scope.path == home.top.path else None
    return _seen_from(outer, home, {}) if isinstance(named, c.Structure) and named.record is record else None


def _seen_from(place: FileScope, home: LazyScope, names: dict[str, Entity]) -> Scope:
    """A scope inside a class that knows all that the file has declared between the class and `place`."""
    scope = Scope(OutOfLineScope(place.inside(home.top.path), home))
    scope.names = names
    return scope
