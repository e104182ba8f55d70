"""Chooses the definition for an instance of a class or variable template ([temp.class.spec.match]).

A specialisation matches if its own parameters can be deduced from the arguments, and substituting them gives
those arguments back. Of those that match, the most specialised is taken, and if none does, the primary
template.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ....diagnostics import Span
from ... import library
from ...errors import fail, unsupported
from ...syntax.declaration import Declaration
from ...syntax.names import LongName, Part, any_name, is_name, parts_of, read_angles, read_name
from ...syntax.template_heads import TemplateParameter, parameters_of
from ...text.tokens import Tokens, find_token, value_at
from ...text.vocabulary import STD, UNSUPPORTED_KEYWORDS
from .. import c_types as c
from ..declarations import definitions
from ..entities import Namespace, Template, TemplateArgument, spelled
from ..names.scopes import OutOfLineScope, Scope
from ..substitution import SubstitutionFailure, attempt, outside_immediate_context
from . import deduction, instantiation
from .patterns import Expansion, NonDeduced, Placeholder
from .patterns import parts_of as parts_of_pattern

# Names from headers that we do not read, which may yet stand for a type or a value that we know.
MAY_BE_ALIAS = re.compile(r"(?!cu(da|blas|rand)[A-Z])\w+_[tv]|cu\w*(Complex|Real)|\w+Object_t|u_[a-z]+")
BEFORE_A_TYPE = ("typedef", "typename", "const", "volatile", "struct", "class", "signed", "unsigned")


@dataclass(eq=False)
class Definition:
    """A specialisation, or the primary template, which has no `written` arguments. `outer` is its scope."""

    declaration: Declaration
    header: Sequence[Tokens]
    written: Sequence[Tokens] | None
    outer: Scope
    template: Template

    @cached_property
    def parameters(self) -> list[TemplateParameter]:
        return parameters_of(self.header)

    @cached_property
    def patterns(self) -> tuple[TemplateArgument, ...]:
        """The arguments that it is for, with the template's defaults."""
        scope = instantiation.placeholders(self.parameters, self.outer)
        if self.written is None:
            names = (name for name in scope.names.values() if isinstance(name, Placeholder))
            return tuple(Expansion(name) if name.is_pack else name for name in names)
        with outside_immediate_context(scope.compilation):
            return self._arguments_in(scope)

    def _arguments_in(self, scope: Scope) -> tuple[TemplateArgument, ...]:
        _, parameters = instantiation.primary_of(self.template)
        given = instantiation.arguments_from(self.written or (), scope, parameters)
        return instantiation.with_defaults(self.template, given, None)

    @cached_property
    def _needs_check(self) -> bool:
        """Whether deduction alone leaves a match open. `void_t<T::x>` reads as `void`, but may yet fail."""
        is_simple = all(not find_token(tokens, "::", "<", "(") for tokens in self.written or ())
        parts = (part for pattern in self.patterns for part in parts_of_pattern(pattern))
        return bool(self.header) and (not is_simple or any(isinstance(part, NonDeduced) for part in parts))

    @cached_property
    def _foreign_positions(self) -> list[int]:
        """Where it has a class that we lack, such as `std::string`."""
        written = enumerate(self.written or ())
        return [at for at, tokens in written if names_foreign_class(tokens, self.header, self.outer)]

    def match(self, arguments: Sequence[TemplateArgument]) -> Scope | None:
        """The scope in which its written arguments come to these arguments, if there is one."""
        if any(at < len(arguments) and isinstance(arguments[at], c.CType) for at in self._foreign_positions):
            return None

        def matched() -> Scope | None:
            deducer = deduction.Deducer(None)
            deducer.from_list(self.patterns, arguments)
            scope, _ = instantiation.bind(self.parameters, deducer.found, self.outer, None)
            if not self.header:
                return scope if self.patterns == tuple(arguments) else None
            return scope if not self._needs_check or self._arguments_in(scope) == tuple(arguments) else None

        found = attempt(self.outer.compilation, matched)
        return None if isinstance(found, SubstitutionFailure) else found


def written_arguments(declaration: Declaration, name: str) -> list[Tokens] | None:
    """The arguments after the name of a specialisation. The primary template has None."""
    tokens = declaration.tokens
    at = next(at for at in range(declaration.start, len(tokens)) if tokens[at].value == name)
    angles = value_at(tokens, at + 1) == "<" and read_angles(tokens, at + 1, any_name)
    return angles[0] if angles else None


def choose(
    template: Template, arguments: Sequence[TemplateArgument], span: Span | None
) -> tuple[Definition, Scope]:
    """The most specialised definition that matches, and the scope in which its parameters have arguments."""
    primaries, matches = [], {}
    for definition in definitions_of(template):
        if definition.written is None:
            primaries.append(definition)
        elif scope := definition.match(arguments):
            matches[definition] = scope
    if matches:
        best = _most_specialised(list(matches), spelled(template.name, arguments), span)
        return best, matches[best]
    if not primaries:
        message = f"`{template.name}` has specialisations, but no template that they belong to"
        fail("undeclared", message, span)
    primary = max(primaries, key=lambda definition: definition.declaration.has_any("{", "="))
    given = instantiation.by_position(primary.parameters, arguments, span)
    return primary, instantiation.bind(primary.parameters, given, primary.outer, span)[0]


def definitions_of(template: Template) -> list[Definition]:
    known = template.home.table.templates
    key = (template.name, "definitions")
    if key not in known:
        known[key] = [
            Definition(found, found.templates[-1], written_arguments(found, template.name), outer, template)
            for found, outer in _declarations_of(template)
        ]
    return known[key]


def _declarations_of(template: Template) -> Iterator[tuple[Declaration, Scope]]:
    """Those beside the template, those added to `std` and those with a qualified name, with their scopes."""
    home, name = template.home, template.name
    for declaration in home.everywhere(name):
        if declaration.templates:
            yield declaration, home.at(declaration)
    yield from (found for found in definitions.members_outside(home, name) if found[0].templates)
    user = home.top.user
    if home.top.is_library and home.top.path == STD and "thrust" in user.file.qualifiers:
        added = (found for found in library.within(("thrust",), name) if found.namespace == STD)
        yield from ((declaration, home.at(declaration)) for declaration in added)
    if home.top.is_library and home.top.path:
        for path in (home.top.path, ("cuda", *home.top.path)):
            for declaration in user.inside(path).everywhere(name):
                if declaration.templates and written_arguments(declaration, name) is not None:
                    yield declaration, user.at(declaration).inside(home.top.path)
    for declaration in user.file.declarations(f"::{name}"):
        if declaration.owner:
            outer = user.at(declaration)
            if len(declaration.templates) > 1:
                feature = "member templates that are defined outside a class template"
                unsupported(feature, declaration.types[0].span)
            owner = outer.find(declaration.owner)
            if isinstance(owner, Namespace) and home is home.top and owner.scope.path == home.top.path:
                yield declaration, outer.inside(home.top.path)
            elif isinstance(owner, c.Structure) and owner.record is home.record:
                yield declaration, OutOfLineScope(outer, home)


def _most_specialised(matches: list[Definition], title: str, span: Span | None) -> Definition:
    def is_beaten(ours: Definition) -> bool:
        others = (other for other in matches if other is not ours)
        return any(deduction.is_more_specialised(other.patterns, ours.patterns) for other in others)

    explicit = [definition for definition in matches if not definition.header]
    best = explicit or [definition for definition in matches if not is_beaten(definition)]
    # One may be declared before it is defined.
    best = [definition for definition in best if definition.declaration.defines_tag] or best
    if len(best) != 1:
        notes = [f"one is on line {definition.declaration.tokens[0].span.line}" for definition in best]
        fail("type", f"`{title}` matches several specialisations equally well", span, *notes)
    return best[0]


def names_foreign_class(tokens: Tokens, header: Sequence[Tokens], scope: Scope) -> bool:
    """Whether a type is, or points to, one that we lack, such as `std::string`. No argument can have it."""
    start = next((at for at, token in enumerate(tokens) if token.value not in BEFORE_A_TYPE), None)
    if start is None or not is_name(tokens[start]):
        return start is not None and tokens[start].value in UNSUPPORTED_KEYWORDS
    *owners, (word, _) = parts_of(read_name(tokens, start, any_name, any_name)[0])
    first = owners[0].word if owners else word
    if any(find_token(parameter, first) for parameter in header):
        return False
    if any(owner.arguments is not None for owner in owners) or (owners and scope.is_type(LongName(owners))):
        return False
    if not scope.is_declared(LongName([*owners, Part(word)])):
        is_parameter_name = not owners and start > 0 and tokens[start - 1].value in ("signed", "unsigned")
        return not (MAY_BE_ALIAS.fullmatch(word) or is_parameter_name)
    for declaration in scope.top.file.declarations(word)[:1]:
        own_header = declaration.templates[-1] if declaration.templates else []
        if not declaration.is_alias:
            return False
        aliased = declaration.tokens[declaration.start :]
        aliased = aliased[3:] if aliased[0].value == "using" else aliased
        is_of_tag = word in (token.value for token in aliased[:-2])  # As in `typedef struct S S;`.
        return not is_of_tag and names_foreign_class(aliased, own_header, scope.top.at(declaration))
    return False
