"""From the declarations of a function to its `Routine` ([dcl.fct]).

A function may be declared many times: by prototypes, inside its class and outside it. `routine_of` maps all
the declarations that have the same name and parameters to one routine. A body is not read until its function
is called.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pycparser import c_ast

from ....diagnostics import Span
from ...errors import fail, ill_formed
from ...syntax.declaration import Declaration
from ...syntax.names import CONVERSION
from ...syntax.nodes import Node, Parameter, Unparsed
from ...syntax.parser import parse_head, parse_type
from .. import c_types as c
from ..classes import special_members
from ..entities import Pack, TemplateArgument, Variable
from ..names.scopes import Scope
from ..routines import Redeclaration, Routine
from ..substitution import outside_immediate_context
from ..templates import packs
from ..templates.patterns import Expansion
from . import declarators

if TYPE_CHECKING:
    from ..names.lazy_scope import LazyScope
    from ..templates.functions import FunctionTemplate


@dataclass
class Signature:
    """A function's parameters, with each pack expanded, and the scope that has their names."""

    scope: Scope
    variables: list[Variable] = field(default_factory=list)
    nodes: list[Parameter] = field(default_factory=list)  # The syntax of each.
    defaults: dict[int, tuple[Unparsed, Scope]] = field(default_factory=dict)
    is_variadic: bool = False

    @property
    def types(self) -> tuple[c.CType, ...]:
        return tuple(variable.type.plain for variable in self.variables)


def runs_on_device(declaration: Declaration) -> bool:
    """Whether device code may call it. One that is `= default` or `= delete` is for both sides."""
    is_marked = declaration.has_any("__device__", "__global__", "constexpr")
    is_defaulted_or_deleted = declaration.head is not None and not declaration.is_user_provided
    return declaration.is_function and (is_marked or is_defaulted_or_deleted)


def is_for_device(routine: Routine) -> bool:
    """Whether it has a body that device code may run, be that the user's or one that C++ writes."""
    return routine.is_defaulted or runs_on_device(routine.declarations[0])


def read_parameters(declarator: Node, outer: Scope) -> Signature:
    """Read the parameters in a function's declarator. Each may name those before it."""
    signature = Signature(Scope(outer))
    scope, nodes = signature.scope, declarator.args.params
    for node in nodes:
        if isinstance(node, c_ast.EllipsisParam):
            signature.is_variadic = True
            continue
        types = _types_of(node, scope)
        is_pack = node.pattern is not None and packs.names_any(node.pattern, scope)
        if not is_pack and c.is_void(types[0]):
            if len(nodes) == 1 and not node.name:
                continue  # It is `(void)`.
            ill_formed("a parameter cannot be `void`", node.coord)
        signature.is_variadic |= node.pattern is not None and not is_pack  # C lets `int...` be `int, ...`.
        if node.default:
            signature.defaults[len(signature.variables)] = node.default, outer
        variables = []
        for at, type in enumerate(types):
            name = f"{node.name}{at}" if is_pack and node.name else node.name or ""
            variables.append(Variable(name, type, node.coord, frame=scope.frame, is_parameter=True))
        if node.name:
            scope.declare(node.name, Pack(tuple(variables)) if is_pack else variables[0], node.coord)
        signature.variables += variables
        signature.nodes += [node] * len(variables)
    return signature


def _types_of(node: Parameter, scope: Scope) -> list[c.CType]:
    """The types that one parameter's declaration gives."""
    if node.pattern is None or not packs.names_any(node.pattern, scope):
        return [parameter_type(node, scope)]
    if packs.is_open(node.pattern, scope):
        return [Expansion(parameter_type(node, scope).plain)]
    return [parameter_type(node, element) for element in packs.scopes_for(node.pattern, scope, node.coord)]


def parameter_type(node: Node, scope: Scope) -> c.CType:
    """A parameter's type. A function or an array is passed as a pointer, whatever its size."""
    if isinstance(node.type, c_ast.ArrayDecl):
        return declarators.pointer_to(declarators.type_of(node.type.type, scope), node.coord)
    type = declarators.type_of(node, scope)
    return c.decayed(type) if isinstance(type, c.ArrayOf | c.FunctionType) else type


def as_result(type: c.CType, span: Span) -> c.CType:
    if isinstance(type, c.ArrayOf | c.FunctionType):
        ill_formed(f"a function cannot return a `{type}`", span)
    return c.as_result(type)


def result_node(redeclaration: Redeclaration, scope: Scope) -> Node:
    """The syntax of a function's result, which comes before its name or after `->`."""
    head = redeclaration.declaration.head
    if not (head and head.returns):
        return redeclaration.node.type.type
    return parse_type(head.returns, scope) or declarators.type_in(head.returns, scope)


def result_of(redeclaration: Redeclaration, scope: Scope) -> c.CType | None:
    """What a function returns, or None if that is `auto`. `scope` has its parameters."""
    node = result_node(redeclaration, scope)
    if declarators.is_auto(node):
        return None
    return as_result(declarators.type_of(node, scope), redeclaration.node.coord)


def head_among(nodes: Sequence[Node], declaration: Declaration, name: str) -> Node:
    """The function of this name, among the nodes that its declaration was parsed to."""
    head = next((node for node in nodes if node.name == name), None)
    if head is None or not isinstance(head.type, c_ast.FuncDecl):
        fail("syntax", f"expected the parameters of `{name}`, each with its type", declaration.values[0].span)
    return head


def reparsed(declaration: Declaration, name: str, scope: Scope) -> Redeclaration:
    """Parse a template's head afresh, as its arguments may change how it reads."""
    return Redeclaration(declaration, head_among(parse_head(declaration, scope), declaration, name), scope)


def routine_of(declaration: Declaration, name: str, home: LazyScope) -> Routine:
    """The function that a declaration declares, which is made if this is the first of its declarations."""
    routines = home.table.routines
    if (declaration, name) not in routines:
        with outside_immediate_context(home.compilation):
            head = head_among(home.tree(declaration), declaration, name)
            routine = declared_by(Redeclaration(declaration, head, home.at(declaration)), name, home)
            routines[declaration, name] = _merged(routine)
    return routines[declaration, name]


def instance_of(template: FunctionTemplate, scope: Scope, arguments: tuple[TemplateArgument, ...]) -> Routine:
    """The function that a template declares, in the scope that gives its parameters those arguments."""
    routines = template.home.table.routines
    key = (template.declaration, arguments)
    if key not in routines:
        redeclaration = reparsed(template.declaration, template.name, scope)
        routine = declared_by(redeclaration, template.name, template.home)
        routine.arguments, routine.patterns = arguments, template.patterns
        routines[key] = _merged(routine)
    return routines[key]


def declared_by(
    redeclaration: Redeclaration, name: str, home: LazyScope, is_member: bool | None = None
) -> Routine:
    """A new routine for this declaration alone. Outside its class, it does not say that it `is_member`."""
    declaration, head, outer = redeclaration
    signature = read_parameters(head.type, outer)
    routine = Routine(name, None, signature.types, home, head.coord, is_variadic=signature.is_variadic)
    routine.redeclarations = [redeclaration]
    routine.defaults = signature.defaults
    if is_member is None:
        is_member = not declaration.has_any("static", "friend") and not name.startswith("operator ")
    if home.record and is_member:
        const, volatile = declaration.has_suffix("const"), declaration.has_suffix("volatile")
        routine.receiver = c.Structure(home.record).qualified(const, volatile)
        routine.ref_qualifier = next(filter(declaration.has_suffix, ("&", "&&")), "")
        if not home.record.closure:
            this = Variable("this", c.PointerTo(routine.receiver), head.coord, "value")
            signature.scope.names["this"] = this
    routine.returns = result_of(redeclaration, signature.scope)
    return routine


def _merged(new: Routine) -> Routine:
    """The routine that an earlier declaration has made of the same function, or else the new one."""
    (redeclaration,) = new.redeclarations
    returns = new.returns if new.name == CONVERSION or new.arguments is not None else None
    identity = new.name, new.parameters, new.is_variadic, new.receiver, new.ref_qualifier, returns
    routine = new.home.table.routines.setdefault((*identity, new.arguments, new.patterns), new)
    is_another_template = new.arguments is not None and redeclaration.declaration.body
    if routine is new or (is_another_template and routine.is_declared_with_body):
        special_members.classify(new)
        return new
    if new.returns and routine.returns != new.returns:
        fail("type", f"`{routine}` was declared to return `{routine.returns}`", new.span)
    routine.redeclarations.append(redeclaration)
    routine.defaults |= new.defaults
    return routine
