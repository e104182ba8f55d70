"""What follows a variable's name: nothing, `= a`, `(a, b)`, `{a, b}` or `= {a, b}` ([dcl.init])."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from ....diagnostics import Span
from ...errors import ill_formed
from ...syntax.nodes import Arguments, DirectList, Node
from .. import c_types as c
from .. import tree
from ..declarations import declarators
from ..expressions import analyse
from ..names.scopes import Scope
from ..templates import guides
from . import initialisation, lists, values


@dataclass(frozen=True, slots=True)
class Initialiser:
    """Its arguments are typed, but not yet converted. A list in braces is one argument."""

    form: Literal["none", "copy", "brackets", "braces"]
    arguments: list[tree.Expression]
    node: Node
    span: Span

    @property
    def braces(self) -> tree.BracedList | None:
        first = self.arguments[0] if self.form in ("copy", "braces") else None
        return first if isinstance(first, tree.BracedList) else None

    def initialise(self, type: c.CType, scope: Scope) -> tree.Expression:
        """The expression that initialises an object of that type, or a reference."""
        if self.form == "none":
            return initialisation.default_initialise(type, scope, self.span)
        if self.braces:
            return lists.initialise(type, self.braces, scope, is_direct=self.form == "braces")
        if self.form == "copy":
            return initialisation.copy_initialise(type, self.arguments[0], scope)
        return initialisation.direct_initialise(type, self.arguments, scope, self.span)

    def for_base(self, scope: Scope) -> Initialiser:
        """The initialiser of a base, which is never built in place by a function that returns its class."""
        has_one_argument = self.form == "brackets" and len(self.arguments) == 1
        if not has_one_argument or not isinstance(self.arguments[0].type, c.Structure):
            return self
        object = values.as_object(self.arguments[0], scope)
        return replace(self, arguments=[values.retyped(object, object.type, object.category, object.span)])

    def only_value(self) -> tree.Expression:
        """What `auto` takes its type from. `auto x{1}` is an `int`, and `auto x = {1}` a list."""
        found = self.braces.items if self.braces and self.form == "braces" else self.arguments
        if len(found) != 1:
            ill_formed("`auto` needs one value to take its type from", self.span)
        return found[0]

    def deduce(self, declared: Node, scope: Scope) -> c.CType:
        """The type of a declaration that has `auto`, or a class template with no arguments."""
        if template := declarators.template_named(declared, scope):
            arguments = self.braces.items if self.braces else self.arguments
            deduced = guides.deduced_class(template, arguments, self.braces, scope, self.span)
            return declarators.type_of(declared, scope, deduced)
        node = self.node.exprs[0] if self.form in ("brackets", "braces") and self.node.exprs else self.node
        return declarators.deduced(declared, node, self.only_value(), scope)


def written(node: Node, scope: Scope, span: Span) -> Initialiser:
    """The initialiser that has this syntax, or none."""
    if node is None:
        return Initialiser("none", [], node, span)
    if isinstance(node, Arguments):
        return Initialiser("brackets", analyse.arguments(node.exprs, scope), node, node.coord)
    value = analyse.expression(node, scope)
    return Initialiser("braces" if isinstance(node, DirectList) else "copy", [value], node, value.span)
