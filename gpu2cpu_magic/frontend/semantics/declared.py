"""Namespaces and classes. A declaration in one is parsed and understood only when a name in it is wanted."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pycparser import c_ast

from ...diagnostics import CompileError
from ..errors import unsupported
from ..lowering import variables
from ..syntax.names import name_in
from ..syntax.nodes import Node
from ..syntax.outline import Declaration
from ..syntax.parser import parse_head
from . import access, declarators
from . import c_types as c
from .scopes import SOME_TYPE, SOME_VALUE, Entity, Functions, Scope, Template, merged

if TYPE_CHECKING:
    from .signatures import Routine


@dataclass(eq=False)
class Understood:
    """All that has been worked out of one namespace or class."""

    names: dict[str, Entity] = field(default_factory=dict)
    tags: dict[str, c.CType] = field(default_factory=dict)
    types: dict[Node, c.CType] = field(default_factory=dict)
    routines: dict[object, Routine] = field(default_factory=dict)
    instances: dict[object, Entity] = field(default_factory=dict)
    in_progress: set[str] = field(default_factory=set)


class Declared(Scope):
    understood: Understood

    def take_up(self, understood: Understood) -> None:
        self.understood = understood
        self.names, self.tags, self.types = understood.names, understood.tags, understood.types

    def everywhere(self, name: str) -> list[Declaration]:
        """Its own declarations of the name, even those that come later."""
        raise NotImplementedError

    def visible(self, name: str) -> list[Declaration]:
        return self.everywhere(name)

    def at(self, declaration: Declaration) -> Declared:
        """This scope, as that declaration of it sees it."""
        return self

    def is_field(self, declaration: Declaration) -> bool:
        return False

    def tree(self, declaration: Declaration) -> list[Node]:
        if declaration.obstacle:
            unsupported(declaration.obstacle, (declaration.values + declaration.types)[0].span)
        if "head" not in declaration.trees:
            declaration.trees["head"] = parse_head(
                declaration, self.at(declaration), self.is_field(declaration)
            )
        return declaration.trees["head"]

    def declared_here(self, name: str, is_glance: bool) -> Entity | None:
        declarations = [each for each in self.visible(name) if "friend" not in each.words]
        values = [each for each in declarations if each.declares_value(name)]
        if not declarations:
            return self.names.get(name) or self.tags.get(name)
        own = [Functions(name, (self,))] * any(each.is_function for each in values)
        brought = [self._brought(each, name, is_glance) for each in declarations if each.brings]
        if own or brought:
            return merged([*own, *brought])
        if any(each.templates for each in values or declarations):
            return Template(name, self, self.understood, is_type=not values)
        if is_glance and name not in self.names:
            return SOME_VALUE if values else SOME_TYPE
        if name not in self.names and name not in self.understood.in_progress:
            if values and all("extern" in each.words for each in values):
                values = [each for each in self.everywhere(name) if each.declares_value(name)]
            aliases = [each for each in declarations if each.is_alias]
            for each in [each for each in values if "extern" not in each.words] or values[:1] or aliases[:1]:
                with access.substituting(self.top.compilation, False):
                    self.at(each)._understand(each, name)
        return self.names.get(name) or self.own_tag(name)

    def _brought(self, using: Declaration, name: str, is_glance: bool) -> Entity | None:
        if name in self.understood.in_progress:
            return None
        self.understood.in_progress.add(name)
        try:
            return self.at(using).find(name_in(using.brings), is_glance)
        finally:
            self.understood.in_progress.discard(name)

    def _understand(self, declaration: Declaration, name: str) -> None:
        self.understood.in_progress.add(name)
        try:
            for node in self.tree(declaration):
                if node.name != name:  # It may be an enumerator, or a tag.
                    declarators.define_tags(node, self)
                elif isinstance(node, c_ast.Typedef):
                    declarators.declare_typedef(node, self)
                else:
                    variables.declare_global(node, self)
        except CompileError:
            self.names.pop(name, None)
            raise
        finally:
            self.understood.in_progress.discard(name)

    def tag_here(self, name: str) -> c.CType | None:
        if name not in self.tags:
            mentions = [
                each for each in self.everywhere(name) if each.declares_type(name) and not each.templates
            ]
            if definition := next((each for each in mentions if each.defines_tag), None):
                for node in self.tree(definition):
                    declarators.define_tags(node, self.at(definition))
            elif mentions and not (mentions[0].is_alias or mentions[0].brings):
                return declarators.forward_declare(name, self)
        return self.tags.get(name)
