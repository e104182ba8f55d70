"""Chooses the definition for an instance of a class template or a variable template
([temp.class.spec.match]).

A specialisation matches if its own parameters can be deduced from the arguments, and substituting them gives
those arguments back. Of those that match, the most specialised is taken, and if none does, the primary
template.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....diagnostics import CompileError, Span
from ...errors import HardError, fail, is_substitution_failure, unsupported
from ...syntax.names import LongName, Part, any_name, is_name, parts_of, read_angles, read_name
from ...syntax.outline import Declaration
from ...syntax.vocabulary import UNSUPPORTED_KEYWORDS
from ...text.tokens import Tokens, find_token, value_at
from .. import access
from .. import c_types as c
from ..scopes import Namespace, OutOfLineScope, Scope, Template, TemplateArgument, spelled
from . import deduction, instantiation, partial_ordering

# Names from headers that we do not read, which may yet stand for a type or a value that we know.
MAY_BE_ALIAS = re.compile(r"(?!cu(da|blas|rand)[A-Z])\w+_[tv]|cu\w*(Complex|Real)|\w+Object_t|u_[a-z]+")
BEFORE_A_TYPE = ("typedef", "typename", "const", "volatile", "struct", "class", "signed", "unsigned")


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    """The primary template or a specialisation. `outer` is the scope around it."""

    declaration: Declaration
    outer: Scope
    template: Template

    @property
    def header(self) -> list[Tokens]:
        return self.declaration.templates[-1]

    @property
    def written(self) -> list[Tokens] | None:
        return written_arguments(self.declaration, self.template.name)

    def patterns(self) -> partial_ordering.Patterns:
        return partial_ordering.of_specialisation(self.template, self.header, self.written, self.outer)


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
    for definition in _definitions(template):
        if (written := definition.written) is None:
            primaries.append(definition)
        elif scope := matching(template, definition.header, written, arguments, definition.outer):
            matches[definition] = scope
    if matches:
        best = _most_specialised(list(matches), spelled(template.name, arguments), span)
        return best, matches[best]
    if not primaries:
        message = f"`{template.name}` has specialisations, but no template that they belong to"
        fail("undeclared", message, span)
    primary = max(primaries, key=lambda definition: definition.declaration.defines_tag)
    parameters = instantiation.parameters_of(primary.header)
    given = instantiation.by_position(parameters, arguments, span)
    return primary, instantiation.bind_parameters(parameters, given, primary.outer, span)[0]


def _definitions(template: Template) -> Iterator[Definition]:
    """Every definition: those beside the template, those added to `std`, and those with a qualified name."""
    home, name = template.home, template.name
    for declaration in home.everywhere(name):
        if declaration.templates:
            yield Definition(declaration, home.at(declaration), template)
    user = home.top.user
    if home.top.is_library and home.top.path:
        for declaration in user.inside(home.top.path).everywhere(name):
            if declaration.templates and written_arguments(declaration, name) is not None:
                yield Definition(declaration, user.at(declaration), template)
    for declaration in user.file.declarations(f"::{name}"):
        if declaration.owner:
            outer = user.at(declaration)
            if len(declaration.templates) > 1:
                span = declaration.types[0].span
                unsupported("member templates that are defined outside a class template", span)
            owner = outer.find(declaration.owner)
            if isinstance(owner, Namespace) and home is home.top and owner.scope.path == home.top.path:
                yield Definition(declaration, outer.inside(home.top.path), template)
            elif isinstance(owner, c.Structure) and owner.record is home.record:
                yield Definition(declaration, OutOfLineScope(outer, home), template)


def _most_specialised(matches: list[Definition], title: str, span: Span | None) -> Definition:
    explicit = [definition for definition in matches if not definition.header]
    best = explicit or matches
    if len(best) > 1 and not explicit:
        patterns = {definition: definition.patterns() for definition in matches}
        best = [
            definition
            for definition, ours in patterns.items()
            if not any(partial_ordering.is_more_specialised(theirs, ours) for theirs in patterns.values())
        ]
    # One may be declared before it is defined.
    best = [definition for definition in best if definition.declaration.defines_tag] or best
    if len(best) > 1:
        notes = [f"one is on line {definition.declaration.tokens[0].span.line}" for definition in best]
        fail("type", f"`{title}` matches several specialisations equally well", span, *notes, error=HardError)
    return best[0]


def matching(
    template: Template,
    header: Sequence[Tokens],
    written: Sequence[Tokens],
    arguments: Sequence[TemplateArgument],
    outer: Scope,
) -> Scope | None:
    """The scope in which a specialisation's written arguments come to these arguments, if there is one.

    What we cannot read is an error, unless another of the arguments rules the specialisation out.
    """
    pairs = list(zip(written, arguments, strict=False))
    if any(_cannot_be(tokens, argument, header, outer) for tokens, argument in pairs):
        return None
    parameters = instantiation.parameters_of(header)
    deducer = deduction.Deducer(parameters, outer)
    try:
        for tokens, argument in pairs:
            deducer.from_argument(tokens, argument)
        scope = instantiation.bind_parameters(parameters, deducer.found, outer, None)[0]
        substituted = []
        for tokens, argument in pairs:
            with access.substituting(outer.compilation):
                substituted.append(instantiation.argument_from(tokens, scope))
            if not deduction.is_same(substituted[-1], argument):
                return None
        is_match = instantiation.with_defaults(template, substituted, None) == tuple(arguments)
    except deduction.Mismatch:
        return None
    except CompileError as error:
        if is_substitution_failure(error):
            return None
        raise
    return scope if is_match else None


def _cannot_be(tokens: Tokens, argument: TemplateArgument, header: Sequence[Tokens], outer: Scope) -> bool:
    """Whether the tokens are not that argument, though we may be unable to read them."""
    if not isinstance(argument, c.CType):
        return False
    words = [token.value for token in tokens]
    if words[-2:] == ["...", ")"]:  # As in `R(Arguments...)`.
        return not isinstance(argument, c.FunctionType | c.FunctionPointer)
    return names_foreign_class(tokens, header, outer)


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
            return any(find_token(parameter, "...") for parameter in own_header)
        aliased = declaration.tokens[declaration.start :]
        aliased = aliased[3:] if aliased[0].value == "using" else aliased
        is_of_tag = word in (token.value for token in aliased[:-2])  # As in `typedef struct S S;`.
        return not is_of_tag and names_foreign_class(aliased, own_header, scope.top.at(declaration))
    return False
