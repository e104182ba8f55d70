"""Decides which of two templates is the more specialised: partial ordering, [temp.func.order] in C++17.

Each template's parameter types become a *pattern*, a tree whose leaves may be the template's parameters.
One template is at least as specialised as another if the other's pattern matches its own, with its own
parameters standing for unique types. `T *` is more specialised than `U`, because `U` matches `T *` and
`T *` does not match `U`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pycparser import c_ast

from ...lowering import constants
from ...syntax.names import LongName, Part, parts_of
from ...syntax.nodes import Node
from ...syntax.parser import parse_head, parse_type
from ...text.tokens import Tokens
from .. import c_types as c
from .. import declarators, signatures
from ..scopes import Enumerator, Scope, Template, TemplateArgument
from . import instantiation

QUALIFIERS = frozenset(("const", "volatile"))
REFERENCES = ("&", "&&")


@dataclass(frozen=True, slots=True)
class TemplateVariable:
    """A template's parameter."""

    position: int


@dataclass(frozen=True, slots=True)
class Pattern:
    """A node of the tree. `head` is a parameter, a plain type, a number or a template, or else combines
    `parts`.
    """

    head: object
    parts: tuple[Pattern, ...] = ()
    qualifiers: frozenset[str] = frozenset()

    def qualified(self, words: Iterable[str]) -> Pattern:
        if self.head in REFERENCES:
            return self
        return replace(self, qualifiers=self.qualifiers | QUALIFIERS.intersection(words))

    @property
    def plain(self) -> Pattern:
        return replace(self, qualifiers=frozenset())


Patterns = tuple[Pattern, ...]
NON_DEDUCED = Pattern("non-deduced")  # Such as `typename T::type` or `N + 1`.


# ---- Comparing


def is_more_specialised(ours: Patterns, theirs: Patterns) -> bool:
    """Compare the arguments of two specialisations of a class or a variable ([temp.class.order])."""
    return _all_match(theirs, ours, {}) and not _all_match(ours, theirs, {})


def are_equivalent(ours: Patterns, theirs: Patterns) -> bool:
    return _all_match(theirs, ours, {}) and _all_match(ours, theirs, {})


def is_more_specialised_function(ours: Patterns, theirs: Patterns) -> bool:
    """Compare the parameters of two function templates. References and `const` only break a tie."""
    our_types, their_types = tuple(map(_as_deduced, ours)), tuple(map(_as_deduced, theirs))
    if not _all_match(their_types, our_types, {}):
        return False
    if any(_is_stricter_reference(their, our) for our, their in zip(ours, theirs, strict=True)):
        return False
    return not _all_match(our_types, their_types, {}) or any(map(_is_stricter_reference, ours, theirs))


def _as_deduced(parameter: Pattern) -> Pattern:
    """A parameter's type without its reference and its qualifiers."""
    return (parameter.parts[0] if parameter.head in REFERENCES else parameter).plain


def _is_stricter_reference(ours: Pattern, theirs: Pattern) -> bool:
    """`T &` is stricter than `T &&`, and `const T &` than `T &`."""
    if ours.head not in REFERENCES or theirs.head not in REFERENCES:
        return False
    if not are_equivalent((_as_deduced(ours),), (_as_deduced(theirs),)):
        return False
    if ours.head != theirs.head:
        return ours.head == "&"
    return ours.parts[0].qualifiers > theirs.parts[0].qualifiers


def _all_match(general: Patterns, special: Patterns, deduced: dict[TemplateVariable, Pattern]) -> bool:
    if len(general) != len(special):
        return False
    return all(_matches(pattern, subject, deduced) for pattern, subject in zip(general, special, strict=True))


def _matches(pattern: Pattern, subject: Pattern, deduced: dict[TemplateVariable, Pattern]) -> bool:
    """Whether the pattern can be made the subject. `deduced` keeps what each parameter must then be."""
    if isinstance(pattern.head, TemplateVariable):
        rest = replace(subject, qualifiers=subject.qualifiers - pattern.qualifiers)
        return pattern.qualifiers <= subject.qualifiers and deduced.setdefault(pattern.head, rest) == rest
    if (pattern.head, pattern.qualifiers) != (subject.head, subject.qualifiers):
        return False
    return _all_match(pattern.parts, subject.parts, deduced)


# ---- Making patterns


def of_function(head: Node, parameters: Sequence[instantiation.TemplateParameter], outer: Scope) -> Patterns:
    """The types of a function template's parameters."""
    reader = _Reader(parameters, _variables(parameters), outer)
    return tuple(reader.of_parameter(node) for node in signatures.parameters_of(head))


def of_specialisation(
    template: Template, header: Sequence[Tokens], arguments: Sequence[Tokens] | None, outer: Scope
) -> Patterns:
    """The arguments after a class template's name. The primary template has None."""
    parameters = instantiation.parameters_of(header)
    variables = _variables(parameters)
    if arguments is None:
        return tuple(variables.values())
    return _Reader(parameters, variables, outer).of_arguments(template, arguments)


def _variables(parameters: Sequence[instantiation.TemplateParameter]) -> dict[str, Pattern]:
    return {parameter.name: Pattern(TemplateVariable(at)) for at, parameter in enumerate(parameters)}


def _of_argument(argument: TemplateArgument) -> Pattern:
    """The pattern that matches only this."""
    if isinstance(argument, Enumerator):
        return Pattern(argument.value.value)
    if isinstance(argument, Template):
        return Pattern(argument)
    return _of_plain_type(argument.plain).qualified(argument.qualifiers.split())


def _of_plain_type(type: c.CType) -> Pattern:
    match type:
        case c.PointerTo(target) | c.FunctionPointer(target) if type != c.NULLPTR:
            return Pattern("*", (_of_argument(target),))
        case c.ReferenceTo(target, is_rvalue):
            return Pattern("&&" if is_rvalue else "&", (_of_argument(target),))
        case c.ArrayOf(element, count):
            length = [Pattern(count)] if count else []
            return Pattern("[]", (_of_argument(element), *length))
        case c.FunctionType(returns, parameters):
            return Pattern("()", tuple(map(_of_argument, (returns, *parameters))))
        case c.Structure(record) if record.template:
            return Pattern("<>", tuple(map(_of_argument, (record.template, *record.arguments))))
    return Pattern(type)


class _Reader:
    """Turns syntax into patterns. `meanings` has a pattern for each template parameter that is in scope."""

    def __init__(
        self,
        parameters: Sequence[instantiation.TemplateParameter],
        meanings: Mapping[str, Pattern],
        outer: Scope,
    ) -> None:
        self.meanings, self.outer = meanings, outer
        self.scope = instantiation.placeholders(parameters, outer)

    def of_parameter(self, node: Node) -> Pattern:
        """The pattern of a function's parameter. A function or an array is passed as a pointer."""
        if isinstance(node.type, c_ast.ArrayDecl):
            return Pattern("*", (self.of_type(node.type.type),))
        pattern = self.of_type(node.type)
        return Pattern("*", (pattern,)) if pattern.head == "()" else pattern.plain

    def of_type(self, node: Node) -> Pattern:
        match node:
            case c_ast.PtrDecl():
                symbol = next((word for word in node.quals if word in REFERENCES), "*")
                return Pattern(symbol, (self.of_type(node.type),)).qualified(node.quals)
            case c_ast.ArrayDecl():
                element = self.of_type(node.type)
                count = () if node.dim is None else (self._of_count(node.dim),)
                return Pattern("[]", (element.plain, *count), element.qualifiers)
            case c_ast.FuncDecl():
                parameters = map(self.of_parameter, signatures.parameters_in(node))
                return Pattern("()", (self.of_type(node.type), *parameters))
            case c_ast.TypeDecl():
                return self.of_type(node.type).qualified(node.quals or ())
            case c_ast.IdentifierType(names=[name]) if self._depends(name):
                return self._of_dependent_name(name)
            case c_ast.Struct() | c_ast.Union() if self._depends(node.name):
                return self._of_dependent_name(node.name)
            case c_ast.TypeOf():
                return NON_DEDUCED
        return _of_argument(declarators.type_of(node, self.outer))

    def of_arguments(self, template: Template, written: Sequence[Tokens]) -> Patterns:
        """All the arguments of a template, with the defaults of those that are not written."""
        primary, parameters = instantiation.primary_of(template)
        given = zip(parameters, written, strict=False)
        meanings = {parameter.name: self._of_tokens(tokens) for parameter, tokens in given}
        defaults = _Reader(parameters, meanings, template.home.at(primary))
        for parameter in parameters[len(written) :]:
            meanings[parameter.name] = defaults._of_tokens(parameter.default)
        return tuple(meanings.values())

    def _depends(self, name: str) -> bool:
        """Whether the name mentions a template parameter."""
        parts = parts_of(name)
        arguments = (tokens for part in parts for tokens in part.arguments or ())
        return parts[0].word in self.meanings or any(map(self._mentions_parameter, arguments))

    def _mentions_parameter(self, tokens: Tokens) -> bool:
        return any(token.value in self.meanings for token in tokens)

    def _of_count(self, node: Node) -> Pattern:
        if isinstance(node, c_ast.Constant) or (isinstance(node, c_ast.ID) and not self._depends(node.name)):
            return Pattern(constants.array_size(node, self.outer))
        return self.meanings.get(node.name, NON_DEDUCED) if isinstance(node, c_ast.ID) else NON_DEDUCED

    def _of_tokens(self, tokens: Tokens) -> Pattern:
        if not self._mentions_parameter(tokens):
            return _of_argument(instantiation.argument_from(tokens, self.outer))
        if len(tokens) == 1:
            return self.meanings[tokens[0].value]
        node = parse_type(tokens, self.scope)
        return self.of_type(node.type) if node else NON_DEDUCED

    def _of_dependent_name(self, name: str) -> Pattern:
        *owners, (word, written) = parts_of(name)
        if owners and self._depends(LongName(owners)):
            return NON_DEDUCED
        if written is None:
            return self.meanings[word]
        if not owners and word in self.meanings:
            return Pattern("<>", (self.meanings[word], *map(self._of_tokens, written)))
        found = self.outer.find(LongName([*owners, Part(word)]), kind_only=True)
        template = found.record.template if isinstance(found, c.Structure) else found
        if not isinstance(template, Template):
            return NON_DEDUCED
        arguments = self.of_arguments(template, written)
        primary, parameters = instantiation.primary_of(template)
        if not primary.is_alias:
            return Pattern("<>", (Pattern(template), *arguments))
        names = (parameter.name for parameter in parameters)
        alias = _Reader(parameters, dict(zip(names, arguments, strict=True)), template.home.at(primary))
        return alias.of_type(parse_head(primary, alias.scope)[0].type)
