"""The candidates of overload resolution, and which of them is the best ([over.match.best]).

The best is the one that is no worse than any other for each argument, and better for at least one:

    void f(int, double);      f('a', 1.0f) ranks as (promotion, promotion), and wins
    void f(long, double);                           (conversion, promotion)

A tie goes to a plain function over a template, and then to the more specialised template.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from ....diagnostics import CompileError
from ...syntax.declaration import Declaration
from ...syntax.names import CONSTRUCTOR, CONVERSION
from ...text.tokens import find_token
from .. import c_types as c
from ..names.scopes import Scope
from ..routines import Routine
from ..templates import deduction, functions, specialisations
from ..templates.patterns import Expansion
from .ranking import Conversion, Form, Rank, compare


@dataclass(frozen=True, slots=True)
class Candidate:
    """A viable function, and the conversion of each argument. A built-in operator has no `function`.

    A member function has that of its object first, which is None if it is static or there is no object.
    """

    function: Routine | None
    parameters: Sequence[c.CType]
    conversions: list[Conversion | None]
    count: int  # Of its arguments, without the object.
    naming: c.Record | None = None  # The class in which it was found.
    result: Conversion | None = None  # What follows a conversion function.

    @property
    def is_exact(self) -> bool:
        return all((one.form, one.rank) == (Form.STANDARD, Rank.EXACT) for one in self.conversions if one)

    @property
    def is_users(self) -> bool:
        return self.function is not None and not self.function.is_library

    def beats(self, other: Candidate) -> bool:
        """Whether it is the better function ([over.match.best])."""
        pairs = zip(self.conversions, other.conversions, strict=True)
        verdicts = [compare(ours, theirs) for ours, theirs in pairs if ours and theirs]
        if any(verdicts):
            return min(verdicts) >= 0
        if self.result and other.result and (verdict := compare(self.result, other.result)):
            return verdict > 0
        if self._is_more_specialised_than(other):
            return True
        return self._hides_inherited(other) and not other._is_more_specialised_than(self)

    def _hides_inherited(self, other: Candidate) -> bool:
        """A class's own constructor beats an inherited one that takes the arguments as the same types."""
        ours, theirs = self.function, other.function
        if not (ours and theirs and theirs.name == CONSTRUCTOR and theirs.stands_for and not ours.stands_for):
            return False
        return self.parameters[: self.count] == other.parameters[: self.count]

    def _is_more_specialised_than(self, other: Candidate) -> bool:
        """Whether it wins a tie. A plain function is more specialised than any template."""
        ours, theirs = self._patterns(), other._patterns()
        if ours is None or theirs is None:
            return ours is None and theirs is not None
        # Of two operators, a member has no parameter for the first operand.
        ours, theirs = ours[max(0, self.count - other.count) :], theirs[max(0, other.count - self.count) :]
        return deduction.is_more_specialised_function(ours, theirs)

    def _patterns(self) -> Sequence[c.CType] | None:
        """The types that partial ordering compares: those of a pack, and of parameters with arguments."""
        routine = self.function
        if not routine or routine.patterns is None:
            return None
        if routine.name == CONVERSION:
            return [functions.template_of(routine.declarations[0], CONVERSION, routine.home).returns]
        patterns = enumerate(routine.patterns)
        return [type for at, type in patterns if at < self.count or isinstance(type, Expansion)]


@dataclass(frozen=True, slots=True)
class UnreadableOverload:
    """An overload that we cannot read, in a call with `count` arguments."""

    error: CompileError
    declaration: Declaration
    outer: Scope
    count: int

    @property
    def may_be_viable(self) -> bool:
        if not self.declaration.head:
            return True
        parameters = self.declaration.parameter_tokens
        required = sum(not find_token(parameter, "=", "...") for parameter in parameters)
        is_variadic = any(find_token(parameter, "...") for parameter in parameters)
        return required <= self.count and (is_variadic or self.count <= len(parameters))

    def may_beat(self, best: Candidate) -> bool:
        """Whether C++ might choose it instead."""
        headers = self.declaration.templates
        parameters = self.declaration.parameter_tokens
        if not best.is_exact:
            return True
        if not headers:
            return False
        given = parameters[: self.count]
        if any(specialisations.names_foreign_class(tokens, headers[-1], self.outer) for tokens in given):
            return False
        takes_variables = any(
            find_token(tokens, "&", "&&") and not find_token(tokens, "const") for tokens in parameters
        )
        return takes_variables or (best.function is not None and best.function.patterns is not None)


def best_of(viable: list[Candidate]) -> list[Candidate]:
    """The candidate that beats all others or, if there is no such one, those that tie."""
    if not viable:
        return []
    champion = reduce(lambda best, other: other if other.beats(best) else best, viable)
    if all(other is champion or champion.beats(other) for other in viable):
        return [champion]
    unbeaten = [candidate for candidate in viable if not _is_beaten(candidate, viable)]
    return unbeaten if len(unbeaten) > 1 else viable


def _is_beaten(candidate: Candidate, viable: list[Candidate]) -> bool:
    return any(other is not candidate and other.beats(candidate) for other in viable)


def same_function(tied: Sequence[Candidate]) -> Candidate | None:
    """The definition, if all are one function: a friend of a class, or one of C's in several namespaces."""
    routines = [candidate.function for candidate in tied if candidate.function]
    if len(routines) < len(tied) or len({(routine.parameters, routine.patterns) for routine in routines}) > 1:
        return None
    if any(routine.has_word("friend") for routine in routines):
        is_one = len({routine.home.top.path for routine in routines}) == 1
    else:
        is_one = all(found.has_c_linkage for routine in routines for found in routine.declarations)
    defined = [routine for routine in routines if routine.is_declared_with_body]
    return tied[routines.index(defined[0])] if is_one and len(defined) == 1 else None
