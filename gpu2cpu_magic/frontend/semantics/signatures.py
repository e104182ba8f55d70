"""Functions as their callers see them. A body is not read until its function is called."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pycparser import c_ast

from ...diagnostics import CompileError, Span
from ...ir.nodes import Function
from ..errors import fail, is_substitution_failure, unsupported
from ..lowering import members
from ..syntax.names import CONSTRUCTOR, CONVERSION, DESTRUCTOR, Name, Tokens
from ..syntax.nodes import Node
from ..syntax.outline import Declaration
from ..syntax.parser import parse_head, parse_type
from ..syntax.vocabulary import OPERATOR_NAMES, STD
from . import c_types as c
from . import declarators
from .scopes import Borrowed, Entity, Namespace, Object, Scope
from .templates import instantiation, partial_ordering, specialisations

if TYPE_CHECKING:
    from ..lowering.callees.dispatch import Dispatcher
    from .declared import Declared
    from .file_scope import FileScope
    from .templates.instantiation import Argument

ELSEWHERE = "if another .cu file defines it, build the two files in one command"


class Sighting(NamedTuple):
    """One declaration of a function, with its head parsed and the scope that it is in."""

    declaration: Declaration
    node: Node
    scope: Scope


@dataclass(eq=False)
class Routine:
    """One overload, or one instance of a template, however many times it is declared.

    A member function is called on a `receiver`. `returns` is None while it is still `auto`.
    """

    name: str
    returns: c.CType | None
    parameters: tuple[c.CType, ...]
    home: Declared
    span: Span
    receiver: c.Structure | None = None
    arguments: tuple[Argument, ...] | None = None
    sightings: list[Sighting] = field(default_factory=list)
    defaults: dict[int, tuple[Node, Scope]] = field(default_factory=dict)
    lowered: Function | None = None
    is_being_lowered: bool = False
    callees: dict[Routine | Dispatcher, Span] = field(default_factory=dict)
    # Those that it does not call with constants only, and what to warn of if it is called like that itself.
    run_time_callees: set[Routine] = field(default_factory=set)
    run_time_warnings: list[tuple[str, Span, str]] = field(default_factory=list)
    first_use: tuple[Routine | None, Span] | None = None
    depth: int = 0  # Of the templates that led to it.
    patterns: partial_ordering.Patterns | None = None  # The types of its template's parameters.

    @property
    def title(self) -> str:
        """As C++ writes it."""
        owner = getattr(self.home, "record", None)
        word = getattr(self.home, "word", "")
        name = {CONSTRUCTOR: word, DESTRUCTOR: f"~{word}", CONVERSION: f"operator {self.returns}"}.get(
            self.name, self.name
        )
        name = name if self.arguments is None else instantiation.spelled(name, self.arguments)
        return f"{owner.name}::{name}" if owner else name

    @property
    def plain_name(self) -> str:
        """As one word."""
        symbol = self.name.removeprefix("operator")
        title = self.title.replace(self.name, OPERATOR_NAMES.get(symbol, self.name)).replace("~", "end_")
        return title if title.isidentifier() else c.as_word(title)

    @cached_property
    def ir_name(self) -> str:
        return self.home.top.compilation.unique("function", self.plain_name)

    def has_word(self, word: str) -> bool:
        return any(word in each.declaration.words for each in self.sightings)

    @property
    def is_kernel(self) -> bool:
        return self.has_word("__global__")

    @property
    def is_deleted(self) -> bool:
        return any(has_word(sighting.declaration, "delete") for sighting in self.sightings)

    @property
    def is_library(self) -> bool:
        return self.home.top.is_library

    @property
    def is_constexpr(self) -> bool:
        return (self.is_library and self.name in ("min", "max")) or self.has_word("constexpr")

    @property
    def is_instance(self) -> bool:
        owner = getattr(self.home, "record", None)
        return self.arguments is not None or bool(owner and owner.template)

    def __str__(self) -> str:
        return f"{self.title}({', '.join(map(str, self.parameters))})"

    def definition(self, use: Span) -> Sighting:
        for each in self.home.everywhere(self.name) if self.arguments is None else ():
            if each.body and runs_on_device(each) and not each.templates:
                with suppress(CompileError):  # Another overload's troubles are not this one's.
                    routine_of(each, self.name, self.home)
        bodies = [each for each in self.sightings if each.declaration.body]
        apart = list(_definitions_apart(self)) if self.is_instance or not bodies else []
        if apart:
            return min(apart, key=self._generality) if len(apart) > 1 else apart[0]
        if not bodies:
            fail("undeclared", f"`{self}` is declared, but never defined", use, ELSEWHERE)
        if len(bodies) > 1:
            if any(has_word(each.declaration, "&&") for each in bodies):
                unsupported("member functions that differ only by `&` and `&&`", bodies[1].node.coord)
            first, second = sorted(bodies, key=lambda each: each.declaration.position)[:2]
            fail(
                "type",
                f"`{self}` is defined twice",
                second.node.coord,
                f"the first is on line {first.node.coord.line}",
            )
        return bodies[0]

    def _generality(self, definition: Sighting) -> tuple[int, bool]:
        """Least for an explicit specialisation, and then for its own template's definition."""
        declaration = definition.declaration
        is_of_template = self.patterns is not None and bool(declaration.templates[-1])
        is_another = (
            is_of_template and _patterns_of(declaration, definition.scope, self.name) != self.patterns
        )
        return sum(map(len, declaration.templates)), is_another


def runs_on_device(declaration: Declaration) -> bool:
    """One that is `= default` is left to the rules for a class that has none."""
    is_marked = not declaration.words.isdisjoint(("__device__", "__global__", "constexpr"))
    return declaration.is_function and is_marked and not has_word(declaration, "default")


def is_callable_anywhere(declaration: Declaration) -> bool:
    return declaration.is_function and not has_word(declaration, "default")


def runs_only_on_host(declaration: Declaration) -> bool:
    return is_callable_anywhere(declaration) and not runs_on_device(declaration)


def has_word(declaration: Declaration, word: str) -> bool:
    return declaration.head is not None and word in declaration.head.words


def parameters_of(head: Node) -> list[Node]:
    return parameters_in(head.type)


def parameters_in(declarator: Node) -> list[Node]:
    nodes = declarator.args.params if declarator.args else []
    if nodes and isinstance(nodes[-1], c_ast.EllipsisParam):
        unsupported("functions with variable arguments", nodes[-1].coord)
    if len(nodes) == 1 and isinstance(nodes[0].type, c_ast.TypeDecl) and not nodes[0].name:
        return nodes * (getattr(nodes[0].type.type, "names", None) != ["void"])
    return nodes


def head_among(nodes: Sequence[Node], declaration: Declaration, name: str) -> Node:
    head = next((each for each in nodes if each.name == name), None)
    if head is None or not isinstance(head.type, c_ast.FuncDecl):
        fail("syntax", f"expected the parameters of `{name}`, each with its type", declaration.values[0].span)
    return head


def _sighted(declaration: Declaration, name: str, scope: Scope) -> Sighting:
    """Of a template, whose trees are not the same for any two instances."""
    return Sighting(
        replace(declaration, trees={}), head_among(parse_head(declaration, scope), declaration, name), scope
    )


def _types_of(sighting: Sighting) -> tuple[c.CType, ...]:
    return tuple(
        declarators.parameter_type(each, sighting.scope).plain for each in parameters_of(sighting.node)
    )


def template_head(declaration: Declaration, name: str, outer: Scope) -> Node:
    """The head of a function template, read with no arguments for its parameters."""
    if "pattern" not in declaration.trees:
        scope = instantiation.placeholders(instantiation.parameters_of(declaration.templates[-1]), outer)
        declaration.trees["pattern"] = head_among(parse_head(declaration, scope), declaration, name)
    return declaration.trees["pattern"]


def _patterns_of(declaration: Declaration, instance: Scope, name: str) -> partial_ordering.Patterns:
    """`instance` is the scope of the template's parameters."""
    assert instance.parent
    head = template_head(declaration, name, instance.parent)
    return partial_ordering.of_function(
        head, instantiation.parameters_of(declaration.templates[-1]), instance.parent
    )


def trailing_type(sighting: Sighting, receiver: c.Structure | None) -> c.CType:
    """What follows `->`, which may name the parameters."""
    assert sighting.declaration.head
    tokens, scope = sighting.declaration.head.returns, Scope(sighting.scope)
    for node in parameters_of(sighting.node):
        scope.names[node.name] = Object(declarators.parameter_type(node, scope), None)
    if receiver:
        scope.names[members.receiver_name(receiver.record)] = Object(c.PointerTo(receiver), None)
    node = parse_type(tokens, scope) or scope.refuse(tokens[0].value, tokens[0].span)
    return c.as_result(declarators.type_of(node, scope))


def routine_of(
    declaration: Declaration,
    name: str,
    home: Declared,
    instance: tuple[Scope, tuple[Argument, ...]] | None = None,
) -> Routine:
    """A template's `instance` is the scope of its parameters, and their arguments."""
    routines, arguments = home.understood.routines, instance[1] if instance else None
    if known := routines.get((declaration, name, arguments)):
        return known
    if instance:
        sighting = _sighted(declaration, name, instance[0])
    else:
        sighting = Sighting(
            declaration, head_among(home.tree(declaration), declaration, name), home.at(declaration)
        )
    head, scope, types = sighting.node, sighting.scope, _types_of(sighting)
    returns = None if declarators.is_auto(head) else c.as_result(declarators.type_of(head.type.type, scope))
    if isinstance(returns, c.ArrayOf):
        fail("type", "a function cannot return an array", head.coord)
    receiver = None
    if (record := getattr(home, "record", None)) and declaration.words.isdisjoint(("static", "friend")):
        receiver = c.Structure(record).qualified(
            has_word(declaration, "const"), has_word(declaration, "volatile")
        )

    patterns = None
    if instance:
        patterns = _patterns_of(declaration, scope, name)
        if declaration.head and declaration.head.returns_decltype:  # A failure here rules the template out.
            returns = trailing_type(sighting, receiver)

    identity = name, types, receiver, arguments, patterns, returns if name == CONVERSION else None
    new = Routine(name, returns, types, home, head.coord, receiver, arguments, patterns=patterns)
    routine = routines.setdefault(identity, new)
    if returns and routine.returns != returns:
        fail("type", f"`{routine}` was declared to return `{routine.returns}`", head.coord)
    routine.sightings.append(sighting)
    routine.defaults |= {at: (each.init, scope) for at, each in enumerate(parameters_of(head)) if each.init}
    routines[declaration, name, arguments] = routine
    return routine


def _definitions_apart(routine: Routine) -> Iterator[Sighting]:
    """Those that are outside its class or namespace, and those of a template, with its specialisations."""
    top, name = routine.home.top, routine.name
    own = [each for each in routine.home.everywhere(name) if each.templates and routine.arguments is not None]
    homes = dict.fromkeys(own + top.file.declarations(f"::{name}"), routine.home)
    homes |= dict.fromkeys(users_specialisations(routine), top.user.inside(STD))
    for declaration, home in homes.items():
        if not (declaration.body and _may_define(declaration, routine, home)):
            continue
        try:
            if scope := _scope_for(declaration, routine, home):
                sighting = _sighted(declaration, name, scope)
                if _types_of(sighting) == routine.parameters and _returns_alike(sighting, routine):
                    yield sighting
        except CompileError as error:
            is_specialisation = [] in declaration.templates  # Without it, the template's own body would run.
            if is_specialisation and not is_substitution_failure(error):
                raise


def users_specialisations(routine: Routine) -> list[Declaration]:
    """Those that the user may have written for this function of `std`."""
    top = routine.home.top
    if not (routine.home is top and top.is_library and top.path == STD):
        return []
    found = top.user.inside(STD).everywhere(routine.name) + top.user.file.declarations(f"::{routine.name}")
    return [declaration for declaration in found if declaration.templates == [[]]]


def _may_define(declaration: Declaration, routine: Routine, home: Declared) -> bool:
    """By what can be told without reading it."""
    head = declaration.head
    if not head or has_word(declaration, "const") != bool(routine.receiver and routine.receiver.const):
        return False
    if [] not in declaration.templates:
        return True
    if home is routine.home.top and declaration.position < routine.sightings[0].declaration.position:
        return False  # It specialises a template that came before.
    owner = head.qualifier.parts[-1].arguments if head.qualifier else None
    types = [*head.parameter_tokens, *(head.arguments or ()), *(owner or ())]
    outer = Borrowed(home.top.at(declaration) if head.qualifier else home.top, home)
    is_foreign = any(specialisations.names_foreign_class(tokens, [], outer) for tokens in types)
    return len(head.parameter_tokens) == len(routine.parameters) and not is_foreign


def _returns_alike(sighting: Sighting, routine: Routine) -> bool:
    """Two templates may differ in nothing else, and for one of them that is then an error."""
    head = sighting.declaration.head
    if head and head.returns_decltype:
        return routine.returns in (None, trailing_type(sighting, routine.receiver))
    if declarators.is_auto(sighting.node):
        return True
    return c.as_result(declarators.type_of(sighting.node.type.type, sighting.scope)) == routine.returns


def _scope_for(definition: Declaration, routine: Routine, home: Declared) -> Scope | None:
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
        return instantiation.bound(
            parameters, instantiation.in_order(parameters, routine.arguments, None), scope, None
        )[0]
    written = [instantiation.argument_from(each, scope) for each in definition.head.arguments or ()]
    return scope if _specialises(written, routine) else None


def _specialises(written: Sequence[Argument], routine: Routine) -> bool:
    """Arguments that are not written are deduced from the function's type, or else have their defaults."""
    primary, _, scope = routine.sightings[0]
    assert routine.arguments is not None and scope.parent
    parameters = instantiation.parameters_of(primary.templates[-1])
    words = {each.value for each in primary.tokens[primary.start :]}
    deduced = {
        each.name: argument
        for each, argument in zip(parameters, routine.arguments, strict=True)
        if each.name in words
    }
    given = deduced | instantiation.in_order(parameters, written, None)
    return instantiation.bound(parameters, given, scope.parent, None)[1] == routine.arguments


def inside(
    qualifier: Name, headers: list[list[Tokens]], definition: Declaration, home: Declared
) -> Scope | None:
    """`home`, if the qualifier names it. A class template's takes the first of the `headers`."""
    outer, record, (word, pattern) = (
        home.top.at(definition),
        getattr(home, "record", None),
        qualifier.parts[-1],
    )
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


def _seen_from(place: FileScope, home: Declared, names: dict[str, Entity]) -> Scope:
    """Inside a class, but knowing all that the file has declared between the class and `place`."""
    scope = Scope(Borrowed(place.inside(home.top.path), home))
    scope.names = names
    return scope
