"""Makes the `Record` of a class.

Its body is outlined when a name is looked up in it, and laid out when its size is needed.
"""

from __future__ import annotations

from functools import cache

from pycparser import c_ast

from ....diagnostics import Span
from ...errors import fail, unsupported
from ...syntax.names import LongName
from ...syntax.nodes import Node
from ...syntax.parser import parse_head
from .. import c_types as c
from ..declarations import declarators
from ..entities import Template, TemplateArgument
from ..names import class_scope
from ..names.scopes import Scope
from ..substitution import outside_immediate_context
from ..templates import instantiation, specialisations
from . import layout


def define(node: Node, scope: Scope, name: str) -> c.CType:
    """The class that a `struct`, a `class` or a `union` with a body defines."""
    if isinstance(node.name, LongName):
        unsupported("local classes that are defined outside the class around them", node.coord)
    home = scope if node.name else Scope(scope)  # A typedef's name is no tag.
    type = scope.tags.get(node.name) or declarators.forward_declare(name, home)
    if not isinstance(type, c.Structure) or type.record.read_scope:
        fail("type", f"`{name}` is defined twice", node.coord)
    record, around = type.record, scope.as_it_is_now()
    record.is_union = isinstance(node, c_ast.Union)
    record.is_library = node.coord.source.is_library and node.coord.source.name == "types.cuh"
    record.read_scope = lambda: class_scope.ClassScope(around, record, node.name or "", node.decls)
    record.lay_out = lambda: layout.lay_out(record, node)
    scope.types[node] = type
    if scope.frame:  # Elsewhere it waits, so that two can point to each other.
        record.complete()
    return type


def instance(
    template: Template, arguments: tuple[TemplateArgument, ...], title: str, span: Span | None
) -> c.Structure:
    """An instance of a class template. Its definition is not read while it is only pointed to."""
    compilation = template.home.compilation
    type = declarators.forward_declare(title, Scope(template.home))
    record = type.record
    record.template = template
    record.arguments = arguments
    record.first_use = span

    @cache
    def definition() -> tuple[Node, Scope]:
        with (
            instantiation.nested(compilation, title, record.first_use, False),
            outside_immediate_context(compilation),
        ):
            record.definition, scope = specialisations.choose(template, arguments, record.first_use)
            return declarators.specifier_of(parse_head(record.definition.declaration, scope)[0]), scope

    def read_scope() -> class_scope.ClassScope | None:
        node, scope = definition()
        record.is_union = isinstance(node, c_ast.Union)
        return node.decls and class_scope.ClassScope(scope, record, template.name, node.decls)

    record.read_scope = read_scope
    record.lay_out = lambda: layout.lay_out(record, definition()[0])
    return type
