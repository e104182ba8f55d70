"""Class template argument deduction ([over.match.class.deduct]): the `<int, float>` of `pair p(1, 2.f)`.

Each constructor and each deduction guide is taken for a function template that gives an instance of the
class. Overload resolution then chooses among those.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ....diagnostics import Span
from ....ir import types as ir
from ...errors import ill_formed
from ...syntax.declaration import GUIDE_OF, Declaration
from ...syntax.names import CONSTRUCTOR
from ...syntax.parser import parse_head
from .. import c_types as c
from .. import tree
from ..conversions import lists, overloads
from ..declarations import declarators, signatures
from ..entities import Template, flattened
from ..names import class_scope
from ..names.scopes import Scope
from ..routines import Routine
from ..substitution import attempt
from . import deduction, functions, instantiation, specialisations


def deduced_class(
    template: Template,
    arguments: Sequence[tree.Expression],
    braces: tree.BracedList | None,
    scope: Scope,
    span: Span,
) -> c.CType:
    """The instance that these arguments initialise. `braces` is the list that they are in, if any."""
    only = arguments[0].type if len(arguments) == 1 else None
    if isinstance(only, c.Structure) and only.record.template == template:
        return only.plain  # A copy is preferred to a box in a box.
    for attempted in ([[braces]] if braces and arguments else []) + [list(arguments)]:
        resolution = overloads.Resolution(template.name, scope, span)
        guides = list(_guides(template, attempted, span))
        for guide in guides:
            if attempted == list(arguments) or lists.takes_list(guide):
                resolution.add_routine(guide, attempted)
        # A guide that the user has written wins a tie.
        winners = [winner.function for winner in resolution.winners()]
        for guide in guides:
            if guide in winners and guide.returns:
                return guide.returns
    advice = f"write `{template.name}<...>`"
    ill_formed(f"the arguments of `{template.name}` cannot be deduced from this", span, advice)


def _guides(template: Template, arguments: Sequence[tree.Expression], span: Span) -> Iterator[Routine]:
    """The user's guides, and then the constructors, as far as they can be deduced from the arguments."""
    home = template.home
    for declaration in home.everywhere(GUIDE_OF + template.name):
        if not declaration.templates:
            yield signatures.routine_of(declaration, template.name, home)
            continue
        guide = functions.template_of(declaration, template.name, home).for_call([], arguments, span)
        if isinstance(guide, Routine):
            yield guide
    primaries = (found for found in specialisations.definitions_of(template) if found.written is None)
    for primary in (found for found in primaries if found.declaration.defines_tag):
        # The class is read with placeholders for its parameters, so that its constructors read as patterns.
        outer = instantiation.placeholders(primary.parameters, primary.outer)
        body = declarators.specifier_of(parse_head(primary.declaration, outer)[0]).decls
        record = c.Record(template.name, ir.Struct(template.name), template=template)
        inside = class_scope.ClassScope(outer, record, template.name, replace(body, bases=[]))
        record.known_scope = inside
        constructors = inside.everywhere(CONSTRUCTOR)
        for constructor in filter(signatures.runs_on_device, constructors):
            deduce = partial(_from_constructor, primary, inside, constructor, arguments, span)
            found = attempt(home.compilation, deduce)
            if isinstance(found, Routine):
                yield found
        if not constructors and not arguments:
            returns = instantiation.instance_of(template, [], span)
            assert isinstance(returns, c.CType)
            yield Routine(template.name, returns, (), home, span)


def _from_constructor(
    primary: specialisations.Definition,
    inside: class_scope.ClassScope,
    constructor: Declaration,
    arguments: Sequence[tree.Expression],
    span: Span,
) -> Routine:
    count = len(primary.parameters)
    pattern = functions.FunctionTemplate(constructor, CONSTRUCTOR, inside, inside, first=count)
    # `T &&` forwards only if `T` is the constructor's own parameter.
    patterns = [_not_forwarding(type, count) for type in pattern.patterns]
    deducer = deduction.Deducer(span)
    deducer.from_call(patterns, arguments)
    _, given = instantiation.bind(primary.parameters, deducer.found, primary.outer, span)
    type = instantiation.instance_of(primary.template, list(flattened(given)), span)
    assert isinstance(type, c.Structure)
    scope = type.record.scope
    if type.record.definition is not primary:
        ill_formed("the constructor belongs to another definition of the class", span)
    twin = scope.everywhere(CONSTRUCTOR)[inside.everywhere(CONSTRUCTOR).index(constructor)]
    if not twin.templates:
        routine = signatures.routine_of(twin, CONSTRUCTOR, scope)
    else:
        found = functions.template_of(twin, CONSTRUCTOR, scope).for_call([], arguments, span)
        if not isinstance(found, Routine):
            raise found.error
        routine = found
    name = primary.template.name
    return replace(routine, name=name, returns=type, receiver=None, patterns=pattern.patterns)


def _not_forwarding(type: c.CType, count: int) -> c.CType:
    is_classes = isinstance(type, c.ReferenceTo) and getattr(type.target, "position", count) < count
    return type.target if is_classes and isinstance(type, c.ReferenceTo) and type.is_rvalue else type
