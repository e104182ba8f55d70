"""Function templates: from a use of one to its instance, or to why there is none ([temp.over])."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ....diagnostics import CompileError, Span
from ...errors import ill_formed
from ...syntax.declaration import Declaration
from ...syntax.parser import parse_head
from ...syntax.template_heads import parameters_of
from .. import c_types as c
from .. import tree
from ..conversions import sequences, standard
from ..declarations import signatures
from ..entities import TemplateArgument
from ..names.scopes import Scope
from ..routines import Redeclaration, Routine
from ..substitution import SubstitutionFailure, attempt, outside_immediate_context
from . import deduction, instantiation
from .patterns import NON_DEDUCED, Expansion, is_dependent

if TYPE_CHECKING:
    from ..names.lazy_scope import LazyScope


class FunctionTemplate:
    """One declaration of a function template, read as a pattern. `outer` is the scope around it."""

    def __init__(
        self, declaration: Declaration, name: str, home: LazyScope, outer: Scope, first: int = 0
    ) -> None:
        self.declaration = declaration
        self.name = name
        self.home = home
        self.outer = outer
        self.parameters = parameters_of(declaration.templates[-1]) if declaration.templates else []
        scope = instantiation.placeholders(self.parameters, outer, first)
        with outside_immediate_context(outer.compilation):
            head = signatures.head_among(parse_head(declaration, scope), declaration, name)
            self.pattern = Redeclaration(declaration, head, scope)
            self.signature = signatures.read_parameters(head.type, scope)
        self.patterns = self.signature.types

    @cached_property
    def returns(self) -> c.CType:
        """The pattern of its result."""
        return signatures.result_of(self.pattern, self.signature.scope) or NON_DEDUCED

    def for_call(
        self, written: Sequence[TemplateArgument], arguments: Sequence[tree.Expression], span: Span
    ) -> Routine | SubstitutionFailure:
        """The instance that suits a call's arguments."""

        def deduce(deducer: deduction.Deducer) -> None:
            has_pack = any(isinstance(type, Expansion) for type in self.patterns)
            is_unbounded = self.signature.is_variadic or has_pack
            needed = [at for at, type in enumerate(self.patterns) if not isinstance(type, Expansion)]
            if len(arguments) > len(self.patterns) and not is_unbounded:
                ill_formed("there are too many arguments", span)
            required = len(set(needed) - self.signature.defaults.keys())
            if len(arguments) < required and self._is_only_declaration:
                ill_formed("there are too few arguments", span)
            deducer.from_call(self.patterns, arguments)

        try:
            return self._instance(written, deduce, span)
        except CompileError:
            # C++ would not have substituted at all if a plain parameter does not suit.
            failure = attempt(self.outer.compilation, lambda: self._check_plain_parameters(arguments))
            if not failure:
                raise
            return failure

    def _check_plain_parameters(self, arguments: Sequence[tree.Expression]) -> None:
        for pattern, argument in zip(self.patterns, arguments, strict=False):
            if not is_dependent(pattern) and not sequences.conversion(argument, pattern, self.outer):
                standard.refuse(argument, pattern)

    @property
    def _is_only_declaration(self) -> bool:
        """Whether no other declaration may have given it default arguments."""
        return len(self.home.everywhere(self.name)) == 1

    def for_type(
        self, written: Sequence[TemplateArgument], type: c.FunctionType | None, span: Span
    ) -> Routine | SubstitutionFailure:
        """The instance of that type ([temp.deduct.funcaddr]), or else of the written arguments alone."""

        def deduce(deducer: deduction.Deducer) -> None:
            if type:
                pattern = c.FunctionType(self.returns, self.patterns, self.signature.is_variadic)
                deducer.from_type(pattern, c.FunctionType(type.returns, type.parameters, type.is_variadic))

        return self._instance(written, deduce, span)

    def for_conversion(self, wanted: c.CType, span: Span) -> Routine | SubstitutionFailure:
        """The instance of a conversion function that gives the wanted type ([temp.deduct.conv])."""
        pattern, type = c.without_reference(self.returns), c.without_reference(wanted)
        if not isinstance(wanted, c.ReferenceTo):
            pattern, type = pattern.plain, type.plain
        elif not isinstance(self.returns, c.ReferenceTo):
            type = type.plain

        def deduce(deducer: deduction.Deducer) -> None:
            deducer.from_type(pattern, type, may_add_qualifiers=True)

        return self._instance([], deduce, span)

    def _instance(
        self, written: Sequence[TemplateArgument], deduce: Callable[[deduction.Deducer], None], span: Span
    ) -> Routine | SubstitutionFailure:
        compilation = self.outer.compilation
        known = self.home.table.templates

        def deduced() -> deduction.Given:
            deducer = deduction.Deducer(span, instantiation.by_position(self.parameters, written, span))
            deduce(deducer)
            return deducer.arguments

        def substituted(given: deduction.Given) -> Routine:
            scope, arguments = instantiation.bind(self.parameters, given, self.outer, span)
            return signatures.instance_of(self, scope, arguments)

        if isinstance(given := attempt(compilation, deduced), SubstitutionFailure):
            return given
        key = self, *sorted(given.items())
        if key not in known:
            with instantiation.nested(compilation, self.name, span, is_counted=False):
                found = attempt(compilation, lambda: substituted(given))
            if isinstance(found, SubstitutionFailure):
                return found
            known[key] = found
        return known[key]


def template_of(declaration: Declaration, name: str, home: LazyScope) -> FunctionTemplate:
    known = home.table.templates
    if declaration not in known:
        known[declaration] = FunctionTemplate(declaration, name, home, home.at(declaration))
    return known[declaration]
