"""Template argument deduction ([temp.deduct]): what a template's parameters, or `auto`, stand for.

It walks a pattern beside the type that the pattern is to be, which is known as unification:

    const Vec<T, N> *      against      const Vec<float, 4> *      gives T = float, N = 4

Partial ordering ([temp.deduct.partial]) is the same walk beside another pattern. `T *` is more specialised
than `U`, because `U` can be deduced from `T *`, and `T *` cannot from `U`.

A mismatch is ill-formed, and so makes the substitution fail.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from ....diagnostics import Span
from ...errors import IllFormed, ill_formed
from .. import c_types as c
from .. import tree
from ..conversions import lists, overload_sets
from ..entities import Pack, TemplateArgument, Value, spelled_argument
from .patterns import DependentArray, DependentInstance, Expansion, NonDeduced, Placeholder, placeholders_in

Given = Mapping[int, TemplateArgument]  # Arguments, by the positions of their parameters.


class Deducer:
    """Collects in `found` an argument for each placeholder. Those that are `written` are not deduced again.

    One that `is_ordering` compares two patterns, where a non-deduced part matches only another.
    """

    def __init__(self, span: Span | None, written: Given | None = None, is_ordering: bool = False) -> None:
        self.span = span
        self.written = written or {}
        self.is_ordering = is_ordering
        self.found: dict[int, TemplateArgument] = {}

    @property
    def arguments(self) -> Given:
        """All that is known. A pack that is partly written may have been deduced to be longer."""
        return {**self.written, **self.found}

    def _is_open(self, pattern: object) -> bool:
        return any(found.is_pack or found.position not in self.written for found in placeholders_in(pattern))

    def _tries(self, method: Callable[..., None], *arguments: object) -> Deducer | None:
        """A copy of this deducer after a call of this method, or None if that has failed."""
        trial = Deducer(self.span, self.written, self.is_ordering)
        trial.found = dict(self.found)
        try:
            method(trial, *arguments)
        except IllFormed:
            return None
        return trial

    # ---- From a call ([temp.deduct.call])

    def from_call(self, patterns: Sequence[c.CType], arguments: Sequence[tree.Expression]) -> None:
        """Deduce from each parameter that has an argument. A pack that comes last takes all that are left."""
        rest = list(arguments)
        for position, pattern in enumerate(patterns):
            if not isinstance(pattern, Expansion):
                if rest:
                    self.from_argument(pattern, rest.pop(0))
            elif position + 1 == len(patterns):
                self._from_each(pattern.pattern, rest, Deducer.from_argument)
            else:
                known = (self.written.get(found.position) for found in placeholders_in(pattern))
                del rest[: next((len(pack.items) for pack in known if isinstance(pack, Pack)), 0)]

    def from_argument(self, pattern: c.CType, argument: tree.Expression) -> None:
        """Deduce from a parameter or a variable that is initialised by the argument."""
        if not self._is_open(pattern):
            return None
        if isinstance(argument, tree.BracedList):
            return self._from_list(c.without_reference(pattern).plain, argument)
        if isinstance(argument, tree.OverloadSet):
            return self._from_overloads(pattern, argument)
        if not isinstance(pattern, c.ReferenceTo):
            return self._allowing_bases(pattern.plain, c.decayed(argument.type))
        target = pattern.target
        is_forwarding = pattern.is_rvalue and isinstance(target, Placeholder) and not target.qualifiers
        if is_forwarding and argument.category is tree.LVALUE:
            return self.from_type(target, c.ReferenceTo(argument.type))
        return self._allowing_bases(target, argument.type)

    def _from_list(self, pattern: c.CType, braces: tree.BracedList) -> None:
        element = pattern.element if isinstance(pattern, c.ArrayOf) else lists.element_of_list(pattern)
        for item in braces.items if element else ():
            assert element
            self.from_argument(element, item)
        if isinstance(pattern, DependentArray) and braces.items:
            self.from_type(pattern.bound, Value(c.SIZE, len(braces.items)))

    def _from_overloads(self, pattern: c.CType, overloads: tree.OverloadSet) -> None:
        """Deduce from a set of functions, if just one of them suits."""
        types = overload_sets.types_in(overloads)
        examples = (tree.example_of(c.ReferenceTo(type), overloads.span) for type in types)
        trials = [self._tries(Deducer.from_argument, pattern, example) for example in examples]
        if len(suited := [*filter(None, trials)]) == 1:
            self.found = suited[0].found

    def _allowing_bases(self, pattern: c.CType, type: c.CType) -> None:
        """Deduce where the pattern may be more qualified than the type, or be a base of it."""
        if isinstance(pattern, c.PointerTo) and isinstance(type, c.PointerTo):
            pattern, type = pattern.target, type.target
        if not (isinstance(pattern, DependentInstance) and isinstance(type, c.Structure)):
            return self.from_type(pattern, type, may_add_qualifiers=True)
        if itself := self._tries(Deducer.from_type, pattern.plain, type.plain):
            self.found = itself.found
            return None
        bases = [c.Structure(record) for record in c.class_and_bases(type)[1:]]
        trials = {base: self._tries(Deducer.from_type, pattern.plain, base) for base in bases}
        suited = {base: trial for base, trial in trials.items() if trial}
        nearest = [base for base in suited if not any(c.is_base(base, other) for other in suited)]
        if len(nearest) != 1:
            return self.from_type(pattern.plain, type.plain)  # It fails again, and says why.
        self.found = suited[nearest[0]].found
        return None

    # ---- From a type ([temp.deduct.type])

    def from_type(self, pattern: Any, actual: Any, may_add_qualifiers: bool = False) -> None:
        """Deduce from a pattern that is to be this type, value or template."""
        if isinstance(pattern, NonDeduced) and not self.is_ordering:
            return None
        if isinstance(pattern, Placeholder):
            return self._propose(pattern, actual, may_add_qualifiers)
        if not (isinstance(pattern, c.CType) and isinstance(actual, c.CType)):
            return None if is_same(pattern, actual) else self._mismatch(actual)
        must_agree = not may_add_qualifiers and not isinstance(pattern, c.ArrayOf)
        if must_agree and pattern.qualifiers != actual.qualifiers:
            self._mismatch(actual)
        match pattern, actual:
            case c.PointerTo(), c.PointerTo():
                self.from_type(pattern.target, actual.target, may_add_qualifiers and pattern.const)
            case c.MemberPointer(), c.MemberPointer():
                self.from_type(pattern.owner, actual.owner)
                self.from_type(pattern.target, actual.target, may_add_qualifiers)
            case c.ReferenceTo(), c.ReferenceTo() if pattern.is_rvalue == actual.is_rvalue:
                self.from_type(pattern.target, actual.target)
            case c.ArrayOf(), c.ArrayOf() if (_bound_of(pattern) is None) == (_bound_of(actual) is None):
                self.from_type(_bound_of(pattern), _bound_of(actual))
                self.from_type(pattern.element, actual.element, may_add_qualifiers)
            case c.FunctionType(), c.FunctionType() if pattern.is_variadic == actual.is_variadic:
                may_lose_noexcept = may_add_qualifiers and actual.is_noexcept
                has_other_noexcept = pattern.is_noexcept != actual.is_noexcept and not may_lose_noexcept
                if has_other_noexcept or pattern.suffix != actual.suffix:
                    self._mismatch(actual)
                self.from_type(pattern.returns, actual.returns)
                self.from_list(pattern.parameters, actual.parameters)
            case DependentInstance(), c.Structure(record) if record.template:
                self.from_type(pattern.template, record.template)
                self.from_list(pattern.arguments, record.arguments)
            case DependentInstance(), DependentInstance():
                self.from_type(pattern.template, actual.template)
                self.from_list(pattern.arguments, actual.arguments)
            case _ if pattern.plain != actual.plain:
                self._mismatch(actual)
        return None

    def from_list(self, patterns: Sequence[Any], actuals: Sequence[Any]) -> None:
        """Deduce from lists of arguments or of parameters. A pack that comes last takes all that are left."""
        for position, pattern in enumerate(patterns):
            if isinstance(pattern, Expansion):
                if position + 1 == len(patterns):
                    self._from_each(pattern.pattern, actuals[position:], Deducer._from_element)
                return
            if position == len(actuals) or isinstance(actuals[position], Expansion):
                ill_formed("there are too few arguments", self.span)
            self.from_type(pattern, actuals[position])
        if len(actuals) > len(patterns):
            ill_formed("there are too many arguments", self.span)

    def _from_element(self, pattern: Any, actual: Any) -> None:
        self.from_type(pattern, actual.pattern if isinstance(actual, Expansion) else actual)

    def _from_each(
        self, pattern: Any, actuals: Sequence[Any], deduce: Callable[[Deducer, Any, Any], None]
    ) -> None:
        """Deduce one element of each pack in the pattern from each of the actuals."""
        packs = {found.position: found for found in placeholders_in(pattern) if found.is_pack}
        elements: dict[int, list[TemplateArgument]] = {position: [] for position in packs}
        for index, actual in enumerate(actuals):
            inner = Deducer(self.span, self.written, self.is_ordering)
            inner.found = {position: found for position, found in self.found.items() if position not in packs}
            for position in packs:
                if isinstance(written := self.written.get(position), Pack) and index < len(written.items):
                    elements[position].append(written.items[index])
            if all(len(known) <= index for known in elements.values()) or not packs:
                deduce(inner, pattern, actual)
            for position, found in inner.found.items():
                if position in packs:
                    elements[position].append(found)
                else:
                    self.found[position] = found
        for position, items in elements.items():
            written = self.written.get(position)
            is_too_short = isinstance(written, Pack) and len(written.items) > len(items)
            if len(items) == len(actuals) and not is_too_short:
                self._note(packs[position], Pack(tuple(items)))

    def _propose(self, placeholder: Placeholder, actual: Any, may_add_qualifiers: bool) -> None:
        if not placeholder.is_pack and (written := self.written.get(placeholder.position)):
            known = written.qualified_as(placeholder) if isinstance(written, c.CType) else written
            return self.from_type(known, actual, may_add_qualifiers)
        if placeholder.qualifiers:  # `const T` against `const volatile int` leaves `volatile int` for T.
            if not (may_add_qualifiers or actual.is_as_qualified_as(placeholder)):
                self._mismatch(actual)
            is_const = actual.const and not placeholder.const
            is_volatile = actual.volatile and not placeholder.volatile
            actual = actual.plain.qualified(is_const, is_volatile)
        if isinstance(actual, c.CType) and actual.asked_alignment:
            actual = replace(actual, asked_alignment=0)
        return self._note(placeholder, actual)

    def _note(self, placeholder: Placeholder, actual: TemplateArgument) -> None:
        if not is_same(earlier := self.found.setdefault(placeholder.position, actual), actual):
            both = f"`{spelled_argument(earlier)}` and `{spelled_argument(actual)}`"
            ill_formed(f"`{placeholder.name}` would be both {both}", self.span)

    def _mismatch(self, actual: Any) -> NoReturn:
        ill_formed(f"`{spelled_argument(actual)}` does not have the form that it asks for", self.span)


def _bound_of(array: c.ArrayOf) -> object:
    if isinstance(array, DependentArray):
        return array.bound
    return Value(c.SIZE, array.count) if array.count else None


def is_same(first: object, second: object) -> bool:
    """Whether two arguments agree. Numbers do if their values do, whatever their types."""
    if isinstance(first, Pack) and isinstance(second, Pack):
        return len(first.items) == len(second.items) and all(map(is_same, first.items, second.items))
    if isinstance(first, Value) and isinstance(second, Value):
        return first.number == second.number
    return first == second


# ---- Partial ordering


def is_at_least_as_specialised(ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
    """Whether their patterns can be deduced from ours. A last pack that they have nothing for is left out."""
    if len(ours) == len(theirs) + 1 and _ends_in_pack(ours):
        ours = ours[:-1]
    return Deducer(None, is_ordering=True)._tries(Deducer.from_list, theirs, ours) is not None


def is_more_specialised(ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
    """Compare the arguments of two specialisations of a class or a variable ([temp.class.order])."""
    if not is_at_least_as_specialised(ours, theirs):
        return False
    return not is_at_least_as_specialised(theirs, ours) or _ends_in_pack(theirs) > _ends_in_pack(ours)


def is_more_specialised_function(ours: Sequence[c.CType], theirs: Sequence[c.CType]) -> bool:
    """Compare the parameters of two function templates. References and `const` only break a tie."""
    our_types, their_types = [*map(_as_deduced, ours)], [*map(_as_deduced, theirs)]
    pairs = list(zip(ours, theirs, strict=False))
    if not is_at_least_as_specialised(our_types, their_types):
        return False
    if any(_is_stricter_reference(their, our) for our, their in pairs):
        return False
    return is_more_specialised(our_types, their_types) or any(_is_stricter_reference(*pair) for pair in pairs)


def _ends_in_pack(patterns: Sequence[Any]) -> bool:
    return bool(patterns) and isinstance(patterns[-1], Expansion)


def _as_deduced(parameter: c.CType) -> c.CType:
    """A parameter's type without its reference and its qualifiers."""
    if isinstance(parameter, Expansion):
        return Expansion(_as_deduced(parameter.pattern))
    return c.without_reference(parameter).plain


def _is_stricter_reference(ours: c.CType, theirs: c.CType) -> bool:
    """Of references to the same type, `T &` is stricter than `T &&`, and `const T &` than `T &`."""
    if isinstance(ours, Expansion) and isinstance(theirs, Expansion):
        ours, theirs = ours.pattern, theirs.pattern
    if not (isinstance(ours, c.ReferenceTo) and isinstance(theirs, c.ReferenceTo)):
        return False
    first, second = [_as_deduced(ours)], [_as_deduced(theirs)]
    if not (is_at_least_as_specialised(first, second) and is_at_least_as_specialised(second, first)):
        return False
    if ours.is_rvalue != theirs.is_rvalue:
        return theirs.is_rvalue
    return not theirs.target.is_as_qualified_as(ours.target) and ours.target.is_as_qualified_as(theirs.target)
