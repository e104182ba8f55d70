"""Reads an SBML model as equations.

A species' name means its concentration, or its amount if it `hasOnlySubstanceUnits`. A reaction's name means
its rate, which is an amount in a unit of time.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from ...diagnostics import Source, Span
from ...frontend.errors import fail, room_to_recurse, unsupported
from ..equations import Budget, Equation, Equations, start_of
from ..expressions import Expression, call
from .mathml import MathReader, Names
from .sbml_file import document_of


def read_sbml(source: Source) -> Equations:
    document = document_of(source)  # The model is freed with it.
    with room_to_recurse(source):
        return _Reader(document.getModel(), source).equations()


def _name_of(element: Any) -> str:
    name = element.getId() or element.getName()
    return f"the {element.getElementName()}{f' `{name}`' * bool(name)}"


class _Reader:
    def __init__(self, model: Any, source: Source) -> None:
        self.model, self.found, self.budget = model, Equations(), Budget()
        self.line: Callable[[int], Span | None] = cache(partial(Span.of_line, source))
        self.functions = {each.getId(): each for each in model.getListOfFunctionDefinitions()}
        self.compartments = {each.getId(): each for each in model.getListOfCompartments()}
        self.changes: dict[str, list[Expression]] = {each.getId(): [] for each in model.getListOfSpecies()}
        self.declared: dict[str, Span | None] = {}

    def span(self, element: Any) -> Span | None:
        return self.line(element.getLine())

    def math(self, element: Any, place: str, names: Names | None = None) -> Equation:
        reader = MathReader(self.functions, self.budget, place, self.span(element))
        return Equation(reader.read(element.getMath(), names or {}), self.span(element))

    def equations(self) -> Equations:
        model, found = self.model, self.found
        for each in model.getListOfEvents():
            note = (
                f"{_name_of(each)} is one; an assignment rule with a `piecewise` of time can switch an input"
            )
            unsupported("SBML events", self.span(each), note)
        for each in model.getListOfCompartments():
            self.declare(each, each.getSize() if each.isSetSize() or model.getLevel() == 1 else None)
        for each in model.getListOfParameters():
            self.declare(each, each.getValue() if each.isSetValue() else None)
        for each in model.getListOfSpecies():
            self.declare(each, self.initial_value(each))
        for each in model.getListOfReactions():
            self.declare(each, None)
        for each in model.getListOfReactions():
            self.read_reaction(each)
        self.read_rules()
        found.reported = list(self.changes)
        ruled = {*found.slopes, *found.values}
        for each in model.getListOfSpecies():
            if each.getId() not in ruled:
                self.read_species(each, each.getCompartment() in ruled)
            elif self.changes[each.getId()] and not each.getBoundaryCondition():
                fail("type", f"{_name_of(each)} is changed by both a rule and a reaction", self.span(each))
        given = {*found.starts, *found.values}
        found.unset |= {name: span for name, span in self.declared.items() if name not in given}
        place = {name: at for at, name in enumerate(self.changes)}
        found.slopes = dict(sorted(found.slopes.items(), key=lambda each: place.get(each[0], len(place))))
        return found

    def declare(self, element: Any, start: Expression | None, name: str = "") -> None:
        name, span = name or element.getId(), self.span(element)
        self.budget.spend(0, span)
        if name in self.declared:
            fail("syntax", f"`{name}` is the id of two elements", span)
        self.declared[name] = span
        if start is not None:
            self.found.starts[name] = Equation(start, span)

    def is_amount(self, species: Any) -> bool:
        if not (compartment := self.compartments.get(species.getCompartment())):
            message = f"{_name_of(species)} is in `{species.getCompartment()}`, which is not a compartment"
            fail("undeclared", message, self.span(species))
        return bool(species.getHasOnlySubstanceUnits() or compartment.getSpatialDimensionsAsDouble() == 0)

    def initial_value(self, species: Any) -> Expression | None:
        size, is_amount = species.getCompartment(), self.is_amount(species)
        if species.isSetInitialAmount():
            return species.getInitialAmount() if is_amount else call("/", species.getInitialAmount(), size)
        if species.isSetInitialConcentration():
            given = species.getInitialConcentration()
            return call("*", given, size) if is_amount else given
        return None

    def read_rules(self) -> None:
        found = self.found
        for each in self.model.getListOfInitialAssignments():
            name = self.target(each, each.getSymbol())
            if each.isSetMath():  # Level 3 allows one with none, which does nothing.
                found.starts[name] = self.math(each, f"the initial assignment to `{name}`")
        for each in self.model.getListOfRules():
            if each.isAlgebraic():
                unsupported(
                    "algebraic rules", self.span(each), "solve it for one name, as an assignment rule"
                )
            name = self.target(each, each.getVariable())
            if name in found.slopes or name in found.values:
                fail("syntax", f"`{name}` has two rules", self.span(each))
            if each.isSetMath():
                (found.slopes if each.isRate() else found.values)[name] = self.math(
                    each, f"the rule for `{name}`"
                )
            if name in found.values:
                found.starts.pop(name, None)

    def target(self, element: Any, name: str) -> str:
        if name not in self.declared:
            fail(
                "undeclared",
                f"this {element.getElementName()} is for `{name}`, which is not defined",
                self.span(element),
            )
        return name

    def read_reaction(self, reaction: Any) -> None:
        name, law = reaction.getId(), reaction.getKineticLaw()
        if reaction.isSetFast() and reaction.getFast():
            unsupported("fast reactions", self.span(reaction), f"`{name}` is one")
        if law is None:
            fail("undeclared", f"{_name_of(reaction)} has no kinetic law", self.span(reaction))
        own = law.getListOfLocalParameters() if law.getLevel() > 2 else law.getListOfParameters()
        names = {each.getId(): self.local(name, each) for each in own}
        self.found.values[name] = self.math(law, f"the kinetic law of `{name}`", names)
        self.found.hidden.add(name)
        for references, is_used in (
            (reaction.getListOfReactants(), True),
            (reaction.getListOfProducts(), False),
        ):
            for each in references:
                if each.getSpecies() not in self.changes:
                    fail("undeclared", f"`{each.getSpecies()}` is not a species", self.span(each))
                self.budget.spend(0, self.span(each), 2)
                count = self.stoichiometry(name, each)
                term = name if count == 1 else call("*", count, name)
                self.changes[each.getSpecies()].append(call("negative", term) if is_used else term)

    def local(self, reaction: str, parameter: Any) -> Callable[[int], str]:
        """`k` of the reaction `R1` becomes `R1_k`, so that a change can name it."""
        name = f"{reaction}_{parameter.getId()}"
        while name in self.declared:
            name += "_"
        self.declare(parameter, parameter.getValue() if parameter.isSetValue() else None, name)
        return lambda _: name

    def stoichiometry(self, reaction: str, reference: Any) -> Expression:
        place = f"the stoichiometry of `{reference.getSpecies()}` in `{reaction}`"
        if reference.isSetStoichiometryMath():
            return self.math(reference.getStoichiometryMath(), place).expression
        is_set = reference.getLevel() < 3 or reference.isSetStoichiometry()
        count = float(reference.getStoichiometry() / reference.getDenominator()) if is_set else None
        if reference.getLevel() > 2 and reference.isSetId():
            self.declare(reference, count)
            self.found.hidden.add(reference.getId())
            return str(reference.getId())
        return fail("undeclared", f"{place} has no value", self.span(reference)) if count is None else count

    def read_species(self, species: Any, size_changes: bool) -> None:
        """Where its compartment's size changes, it is the amount that is kept, or integrated."""
        found, name, size, span = self.found, species.getId(), species.getCompartment(), self.span(species)
        variable, is_amount = name, self.is_amount(species)
        if size_changes and not is_amount:
            variable, is_amount = f"amount of {name}", True
            found.starts[variable] = Equation(call("*", start_of(name), size), span)
            found.values[name] = Equation(call("/", variable, size), span)
            if name not in found.starts:
                found.unset[name] = span
        if self.changes[name] and not (species.getBoundaryCondition() or species.getConstant()):
            slope = call("+", *self.changes[name])
            if factor := species.getConversionFactor() or self.model.getConversionFactor():
                slope = call("*", factor, slope)
            found.slopes[variable] = Equation(slope if is_amount else call("/", slope, size), span)
