"""Finds the definition of a function, a static member or an inner class, which may be outside its class."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ....diagnostics import CompileError, Diagnostic, Span
from ...errors import IllFormed, fail, unsupported
from ...syntax.declaration import Declaration
from ...syntax.names import LongName
from ...syntax.nodes import Node
from ...syntax.outline import Outline
from ...syntax.parser import parse_head
from ...syntax.template_heads import parameters_of
from ...text.tokens import Tokens
from ...text.vocabulary import STD
from .. import c_types as c
from ..entities import Entity, Namespace
from ..names.scopes import OutOfLineScope, Scope
from ..routines import Redeclaration, Routine
from ..substitution import attempt
from ..templates import functions, instantiation, specialisations
from . import signatures

if TYPE_CHECKING:
    from ..names.lazy_scope import LazyScope

ELSEWHERE = "if another .cu file defines it, build the two files in one command, or compile each with -dc"


class Undefined(CompileError):
    """A function has no body in this unit. With separate compilation, that is no mistake."""


def _is_definition(declaration: Declaration) -> bool:
    return bool(declaration.body) or declaration.has_suffix("default")


def definition_of(routine: Routine, use: Span) -> Redeclaration:
    """The one declaration whose body is to run."""
    if routine.arguments is None:
        for function in routine.home.everywhere(routine.name):
            if function.body and signatures.runs_on_device(function) and not function.templates:
                with suppress(CompileError):  # Another overload's troubles are not this one's.
                    signatures.routine_of(function, routine.name, routine.home)
    bodies = [found for found in routine.redeclarations if _is_definition(found.declaration)]
    out_of_line = list(_out_of_line(routine)) if routine.is_instance or not bodies else []
    if out_of_line:
        return min(out_of_line, key=partial(_generality, routine)) if len(out_of_line) > 1 else out_of_line[0]
    if not bodies:
        _refuse_if_a_friend(routine, use)
        message = f"`{routine}` is declared, but never defined"
        raise Undefined(Diagnostic(message, use, "undeclared", notes=(ELSEWHERE,)))
    if len(bodies) > 1:
        first, second = sorted(bodies, key=lambda body: body.declaration.position)[:2]
        note = f"the first is on line {first.node.coord.line}"
        fail("type", f"`{routine}` is defined twice", second.node.coord, note)
    return bodies[0]


def _refuse_if_a_friend(routine: Routine, use: Span) -> None:
    """A friend that a class defines is found only through the arguments of a call."""
    file = routine.home.top.file
    for declaration in (found for name in file.all_names() for found in file.declarations(name)):
        members = Outline(declaration.class_body).by_name.get(routine.name, ())
        if not routine.home.record and any(member.has_any("friend") for member in members):
            unsupported("calls of a friend that no argument's class defines", use)


def _generality(routine: Routine, definition: Redeclaration) -> tuple[int, bool, bool]:
    """A key that puts an explicit specialisation first, and then the routine's own template."""
    declaration, _, scope = definition
    is_another = False
    if routine.patterns is not None and declaration.templates[-1] and scope.parent:
        template = functions.FunctionTemplate(declaration, routine.name, routine.home, scope.parent)
        is_another = template.patterns != routine.patterns
    return sum(map(len, declaration.templates)), [] not in declaration.templates, is_another


def _out_of_line(routine: Routine) -> Iterator[Redeclaration]:
    """Its definitions outside its class or namespace, and those of its template and specialisations."""
    top, name = routine.home.top, routine.name
    declarations = routine.home.everywhere(name) if routine.arguments is not None else []
    own = [function for function in declarations if function.templates]
    homes = dict.fromkeys(own + top.file.declarations(f"::{name}"), routine.home)
    homes |= dict.fromkeys(users_specialisations(routine), top.user.inside(STD))
    for declaration, home in homes.items():
        matches = (found for found in routine.redeclarations if found.declaration is declaration)
        if known := next(matches, None):
            yield from [known] if _is_definition(declaration) else []
        elif _is_definition(declaration) and _may_define(declaration, routine, home):
            try:
                found = attempt(home.compilation, partial(_as_definition, declaration, routine, home))
            except CompileError:
                # Without this specialisation, the template's own body would run.
                if [] in declaration.templates:
                    raise
                continue
            if isinstance(found, Redeclaration):
                yield found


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
        # A template that has its body where it is declared is not defined by another.
        return routine.arguments is None or not routine.is_declared_with_body
    if home is routine.home.top and declaration.position < routine.declarations[0].position:
        return False  # It specialises a template that came before.
    owner = head.qualifier.parts[-1].arguments if head.qualifier else None
    types = [*head.parameter_tokens, *(head.arguments or ()), *(owner or ())]
    outer = OutOfLineScope(home.top.at(declaration) if head.qualifier or home is home.top else home.top, home)
    header = declaration.templates[-1]
    is_foreign = any(specialisations.names_foreign_class(tokens, header, outer) for tokens in types)
    return len(head.parameter_tokens) == len(routine.parameters) and not is_foreign


def _as_definition(declaration: Declaration, routine: Routine, home: LazyScope) -> Redeclaration | None:
    """The declaration, read with the routine's template arguments, if it then has the routine's type."""
    if not (scope := _scope_for(declaration, routine, home)):
        return None
    definition = signatures.reparsed(declaration, routine.name, scope)
    is_member = routine.receiver is not None
    twin = signatures.declared_by(definition, routine.name, routine.home, is_member=is_member)
    is_alike = (
        twin.parameters == routine.parameters
        and twin.receiver == routine.receiver
        and twin.ref_qualifier == routine.ref_qualifier
    )
    return definition if is_alike and twin.returns in (None, routine.returns) else None


def _scope_for(definition: Declaration, routine: Routine, home: LazyScope) -> Scope | None:
    """The scope in which the definition is one of this routine, if it can be."""
    assert definition.head
    headers = list(definition.templates)
    qualifier = definition.head.qualifier
    scope = _inside(qualifier, headers, definition, home) if qualifier else home.at(definition)
    if not scope or bool(headers) != (routine.arguments is not None):
        return None
    if routine.arguments is None:
        return scope
    if headers[0]:
        parameters = parameters_of(headers[0])
        if len(parameters) != len(routine.arguments):
            return None
        return instantiation.bind(parameters, dict(enumerate(routine.arguments)), scope, None)[0]
    written = instantiation.arguments_from(definition.head.arguments or (), scope)
    primary = functions.template_of(routine.declarations[0], routine.name, routine.home)
    type = c.FunctionType(routine.returns or c.VOID, routine.parameters, routine.is_variadic)
    return scope if primary.for_type(written, type, routine.span) is routine else None


def _inside(
    qualifier: LongName, headers: list[list[Tokens]], definition: Declaration, home: LazyScope
) -> Scope | None:
    """The scope of a definition outside `home`, if its qualifier names `home`.

    Each class template in the qualifier takes the first of the `headers`, which is removed from the list.
    """
    outer = home.top.at(definition)
    if not any(part.arguments is not None for part in qualifier.parts) or not any(headers):
        headers[:] = _without_specialised(headers, qualifier, home)
        named = outer.find(qualifier)
        if isinstance(named, Namespace):
            is_home = not home.record and named.scope.path == home.top.path
            return outer.inside(named.scope.path) if is_home else None
        is_home = isinstance(named, c.Structure) and named.record is home.record
        return _seen_from(outer, home, {}) if is_home else None
    records = [record for scope in home.outward() for record in scope.records][: len(qualifier.parts)][::-1]
    names: dict[str, Entity] = {}
    for (word, written), record in zip(qualifier.parts[-len(records) :], records, strict=False):
        if record.scope.word != word:
            return None
        if written is None:
            continue
        if not record.template or not record.definition:
            return None
        around = Scope(outer)
        around.names = names
        header = headers.pop(0) if headers else []
        owner = specialisations.Definition(definition, header, written, around, record.template)
        matched = owner.match(record.arguments)
        if not matched or (header and owner.patterns != record.definition.patterns):
            return None  # It is a member of another specialisation.
        names = names | matched.names
    return _seen_from(outer, home, names) if records else None


def _without_specialised(
    headers: list[list[Tokens]], qualifier: LongName, home: LazyScope
) -> list[list[Tokens]]:
    """The headers, without the `template <>` of each instance that the member's class is, or is inside."""
    records = [record for scope in home.outward() for record in scope.records]
    count = sum(bool(record.definition and record.definition.header) for record in records)
    return headers[count:] if not any(headers[:count]) else headers


def _seen_from(place: Scope, home: LazyScope, names: dict[str, Entity]) -> Scope:
    """A scope inside a class that knows all that the file has declared between the class and `place`."""
    scope = Scope(OutOfLineScope(place.top.inside(home.top.path), home))
    scope.names = names
    return scope


def members_outside(home: LazyScope, name: str) -> Iterator[tuple[Declaration, Scope]]:
    """The definitions like `const int A<T>::n = 1;` or `struct A::B {};`, each with its scope.

    Each reads as if it stood inside: it has lost its qualifier, and the headers of that.
    """
    found = home.top.file.declarations(f"::{name}")
    for definition in sorted(found, key=lambda definition: sum(map(len, definition.templates))):
        member, headers = definition.member, list(definition.templates)
        with suppress(IllFormed):
            if member and (scope := _inside(LongName(member.owners), headers, definition, home)):
                first, end = definition.start + member.start, definition.start + member.end
                tokens = definition.tokens[:first] + definition.tokens[end - 1 :]
                yield replace(definition, tokens=tokens, templates=headers), scope


def defined_outside(home: LazyScope, name: str) -> tuple[Node, Scope] | None:
    """The most specialised of those, parsed, and its scope."""
    for definition, scope in members_outside(home, name):
        return parse_head(definition, scope)[0], Scope(scope)
    return None
