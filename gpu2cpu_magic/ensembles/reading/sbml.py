"""Reads an SBML model as equations.

A species' name means its concentration, or its amount if it `hasOnlySubstanceUnits`. A reaction's name means
its rate, which is an amount in a unit of time. So the reaction `R1`, which is A -> 2 B in `cell`, gives

    R1 = (its kinetic law)        dA/dt = -R1/cell        dB/dt = 2*R1/cell
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NoReturn

from ...diagnostics import Source, Span
from ...frontend.errors import Kind, fail, room_to_recurse, unsupported
from ..equations import Budget, Equation, Equations, start_of
from ..expressions import Expression, apply
from .mathml import MathReader, Names
from .sbml_file import document_of

Terms = list[Expression]  # By which the reactions change one species' amount.


def read_sbml(source: Source) -> Equations:
    document = document_of(source)  # The model is freed with it.
    with room_to_recurse(source):
        return _Reader(document.getModel(), source).equations()


def _name_of(element: Any) -> str:
    """What a message calls it: "the species `A`"."""
    name = element.getId() or element.getName()
    return f"the {element.getElementName()}" + (f" `{name}`" if name else "")


class _Reader:
    """Walks libSBML's model, and gathers its equations in `found`."""

    def __init__(self, model: Any, source: Source) -> None:
        self.model, self.found, self.budget = model, Equations(), Budget()
        self.line: Callable[[int], Span | None] = cache(partial(Span.of_line, source))
        self.functions = {element.getId(): element for element in model.getListOfFunctionDefinitions()}
        self.compartments = {element.getId(): element for element in model.getListOfCompartments()}
        self.terms: dict[str, Terms] = {species.getId(): [] for species in model.getListOfSpecies()}
        self.declared: dict[str, Span | None] = {}

    def span(self, element: Any) -> Span | None:
        return self.line(element.getLine())

    def refuse(self, element: Any, kind: Kind, message: str) -> NoReturn:
        fail(kind, message, self.span(element))

    def math(self, element: Any, place: str, names: Names | None = None) -> Equation:
        reader = MathReader(self.functions, self.budget, place, self.span(element))
        return Equation(reader.read(element.getMath(), names or {}), self.span(element))

    def equations(self) -> Equations:
        model, found = self.model, self.found
        for event in model.getListOfEvents():
            instead = "an assignment rule with a `piecewise` of time can switch an input"
            unsupported("SBML events", self.span(event), f"{_name_of(event)} is one; {instead}")
        for compartment in model.getListOfCompartments():
            has_size = compartment.isSetSize() or model.getLevel() == 1
            self.declare(compartment, compartment.getSize() if has_size else None)
        for parameter in model.getListOfParameters():
            self.declare(parameter, parameter.getValue() if parameter.isSetValue() else None)
        for species in model.getListOfSpecies():
            self.declare(species, self.initial_value(species))
        for reaction in model.getListOfReactions():
            self.declare(reaction, None)
        for reaction in model.getListOfReactions():
            self.read_reaction(reaction)
        self.read_rules()
        found.reported = list(self.terms)
        ruled = {*found.slopes, *found.values}
        for species in model.getListOfSpecies():
            if species.getId() not in ruled:
                self.read_species(species, size_changes=species.getCompartment() in ruled)
            elif self.terms[species.getId()] and not species.getBoundaryCondition():
                self.refuse(species, "type", f"{_name_of(species)} is changed by both a rule and a reaction")
        given = {*found.starts, *found.values}
        found.unset |= {name: span for name, span in self.declared.items() if name not in given}
        species_first = {name: found.slopes[name] for name in self.terms if name in found.slopes}
        found.slopes = species_first | found.slopes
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
        """Whether the species' name means its amount, and not its concentration."""
        if not (compartment := self.compartments.get(species.getCompartment())):
            message = f"{_name_of(species)} is in `{species.getCompartment()}`, which is not a compartment"
            self.refuse(species, "undeclared", message)
        return bool(species.getHasOnlySubstanceUnits() or compartment.getSpatialDimensionsAsDouble() == 0)

    def initial_value(self, species: Any) -> Expression | None:
        size, is_amount = species.getCompartment(), self.is_amount(species)
        if species.isSetInitialAmount():
            return species.getInitialAmount() if is_amount else apply("/", species.getInitialAmount(), size)
        if species.isSetInitialConcentration():
            given = species.getInitialConcentration()
            return apply("*", given, size) if is_amount else given
        return None

    def read_rules(self) -> None:
        found = self.found
        for assignment in self.model.getListOfInitialAssignments():
            name = self.target(assignment, assignment.getSymbol())
            if assignment.isSetMath():  # Level 3 allows one with none, which does nothing.
                found.starts[name] = self.math(assignment, f"the initial assignment to `{name}`")
        for rule in self.model.getListOfRules():
            if rule.isAlgebraic():
                instead = "solve it for one name, as an assignment rule"
                unsupported("algebraic rules", self.span(rule), instead)
            name = self.target(rule, rule.getVariable())
            if name in found.slopes or name in found.values:
                self.refuse(rule, "syntax", f"`{name}` has two rules")
            if rule.isSetMath():
                table = found.slopes if rule.isRate() else found.values
                table[name] = self.math(rule, f"the rule for `{name}`")
            if name in found.values:
                found.starts.pop(name, None)

    def target(self, element: Any, name: str) -> str:
        """The name that a rule or an assignment sets, which must have been declared."""
        if name not in self.declared:
            message = f"this {element.getElementName()} is for `{name}`, which is not defined"
            self.refuse(element, "undeclared", message)
        return name

    def read_reaction(self, reaction: Any) -> None:
        """Makes a formula of its rate, and gives a term to each species that it uses up or makes."""
        name, law = reaction.getId(), reaction.getKineticLaw()
        if reaction.isSetFast() and reaction.getFast():
            unsupported("fast reactions", self.span(reaction), f"`{name}` is one")
        if law is None:
            self.refuse(reaction, "undeclared", f"{_name_of(reaction)} has no kinetic law")
        own = law.getListOfLocalParameters() if law.getLevel() > 2 else law.getListOfParameters()
        names = {parameter.getId(): self.local(name, parameter) for parameter in own}
        self.found.values[name] = self.math(law, f"the kinetic law of `{name}`", names)
        self.found.hidden.add(name)
        for reactant in reaction.getListOfReactants():
            self.add_term(name, reactant, is_used_up=True)
        for product in reaction.getListOfProducts():
            self.add_term(name, product, is_used_up=False)

    def add_term(self, reaction: str, reference: Any, is_used_up: bool) -> None:
        species = reference.getSpecies()
        if species not in self.terms:
            self.refuse(reference, "undeclared", f"`{species}` is not a species")
        self.budget.spend(0, self.span(reference), parts=2)
        count = self.stoichiometry(reaction, reference)
        term = reaction if count == 1 else apply("*", count, reaction)
        self.terms[species].append(apply("negative", term) if is_used_up else term)

    def local(self, reaction: str, parameter: Any) -> Callable[[int], str]:
        """Declares a local parameter. `k` of the reaction `R1` becomes `R1_k`, so a change can name it."""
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
        return self.refuse(reference, "undeclared", f"{place} has no value") if count is None else count

    def read_species(self, species: Any, size_changes: bool) -> None:
        """Gives a species the sum of its terms as its slope, unless it is held constant.

        Where its compartment's size changes, the variable is its amount, and its concentration is a formula.
        """
        found, span = self.found, self.span(species)
        name, size = species.getId(), species.getCompartment()
        variable, is_amount = name, self.is_amount(species)
        if size_changes and not is_amount:
            variable, is_amount = f"amount of {name}", True
            found.starts[variable] = Equation(apply("*", start_of(name), size), span)
            found.values[name] = Equation(apply("/", variable, size), span)
            if name not in found.starts:
                found.unset[name] = span
        if self.terms[name] and not (species.getBoundaryCondition() or species.getConstant()):
            slope = apply("+", *self.terms[name])
            if factor := species.getConversionFactor() or self.model.getConversionFactor():
                slope = apply("*", factor, slope)
            found.slopes[variable] = Equation(slope if is_amount else apply("/", slope, size), span)
