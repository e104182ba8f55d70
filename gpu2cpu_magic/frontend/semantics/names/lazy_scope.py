"""What namespaces and classes share: a declaration in one is parsed only when its name is looked up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pycparser import c_ast

from ....diagnostics import CompileError
from ...errors import unsupported
from ...syntax.declaration import Declaration
from ...syntax.names import name_in
from ...syntax.nodes import Node
from ...syntax.parser import parse_head
from .. import c_types as c
from ..declarations import declarators, definitions, variables
from ..entities import SOME_TYPE, SOME_VALUE, Entity, Functions, Template, merged
from ..routines import Routine
from ..substitution import outside_immediate_context
from ..templates import packs
from .scopes import Scope


@dataclass(eq=False)
class SymbolTable:
    """All that has been worked out so far about one namespace or class."""

    names: dict[str, Entity] = field(default_factory=dict)
    tags: dict[str, c.CType] = field(default_factory=dict)
    types: dict[Node, c.CType] = field(default_factory=dict)
    routines: dict[object, Routine] = field(default_factory=dict)
    instances: dict[object, Entity] = field(default_factory=dict)
    templates: dict[object, Any] = field(default_factory=dict)  # What has been read of their declarations.
    in_progress: set[str] = field(default_factory=set)  # So that a name cannot lead back to itself.


class LazyScope(Scope):
    """A scope that is filled from an outline, on demand. Several views of it may share one `table`."""

    table: SymbolTable

    def use_table(self, table: SymbolTable) -> None:
        self.table = table
        self.names = table.names
        self.tags = table.tags
        self.types = table.types

    def everywhere(self, name: str) -> list[Declaration]:
        """Its own declarations of the name, even those that come later."""
        raise NotImplementedError

    def visible(self, name: str) -> list[Declaration]:
        """Its own declarations of the name that can be seen from here."""
        return self.everywhere(name)

    def at(self, declaration: Declaration) -> LazyScope:
        """This scope, as that declaration of it sees it."""
        return self

    def is_field(self, declaration: Declaration) -> bool:
        return False

    def tree(self, declaration: Declaration) -> list[Node]:
        """The parsed declaration, without any body. It is parsed only once."""
        if declaration.obstacle:
            unsupported(declaration.obstacle, (declaration.values + declaration.types)[0].span)
        if "head" not in declaration.trees:
            is_field = self.is_field(declaration)
            declaration.trees["head"] = parse_head(declaration, self.at(declaration), is_field)
        return declaration.trees["head"]

    def declared_here(self, name: str, kind_only: bool) -> Entity | None:
        """What the name stands for in this very scope. Its declaration is read now, if it must be."""
        declarations = [visible for visible in self.visible(name) if "friend" not in visible.words]
        if not declarations:
            return None
        values = [declaration for declaration in declarations if declaration.declares_value(name)]
        usings = (using for using in declarations if using.using_target)
        found = [entity for using in usings for entity in self._resolve_using(using, name, kind_only)]
        if any(value.is_function for value in values):
            found.insert(0, Functions(name, (self,)))
        if found:
            return merged(found)
        if any(declaration.templates for declaration in values or declarations):
            return Template(name, self, self.table, is_type=not values)
        if kind_only and name not in self.names:
            return SOME_VALUE if values else SOME_TYPE
        if name not in self.names and name not in self.table.in_progress:
            if values and all("extern" in value.words for value in values):
                values = [value for value in self.everywhere(name) if value.declares_value(name)]
            aliases = [alias for alias in declarations if alias.is_alias]
            defining = [value for value in values if "extern" not in value.words]
            for declaration in defining or values[:1] or aliases[:1]:
                with outside_immediate_context(self.compilation):
                    self.at(declaration)._analyse(declaration, name)
        return self.names.get(name) or self.own_tag(name)

    def _resolve_using(self, using: Declaration, name: str, kind_only: bool) -> list[Entity | None]:
        """What a `using` declaration or a namespace alias leads to. `using Bases::f...;` has several."""
        if name in self.table.in_progress:
            return [None]
        self.table.in_progress.add(name)
        try:
            targets = packs.expanded([using.using_target], self.at(using))
            return [scope.find(name_in(tokens), kind_only) for tokens, scope in targets]
        finally:
            self.table.in_progress.discard(name)

    def _analyse(self, declaration: Declaration, name: str) -> None:
        """Parse the declaration, and enter what it says of the name into the table."""
        self.table.in_progress.add(name)
        try:
            if declaration.declares_value(name) and (outside := definitions.defined_outside(self, name)):
                node, scope = outside
                self.names[name] = variables.declare_global(node, scope, declaration.words)
                return
            for node in self.tree(declaration):
                if getattr(node, "name", None) != name:  # It may be an enumerator, or a tag.
                    declarators.define_tags(node, self)
                elif isinstance(node, c_ast.Typedef):
                    declarators.declare_typedef(node, self)
                else:
                    variables.declare_global(node, self)
        except CompileError:
            self.names.pop(name, None)
            raise
        finally:
            self.table.in_progress.discard(name)

    def tag_here(self, name: str) -> c.CType | None:
        """The struct, union or enum of this name in this very scope."""
        if name in self.tags:
            return self.tags[name]
        mentions = [tag for tag in self.everywhere(name) if tag.declares_type(name) and not tag.templates]
        if not mentions:
            return None
        with outside_immediate_context(self.compilation):
            if outside := definitions.defined_outside(self, name):
                node, scope = outside
                scope.tags, scope.has_members = self.tags, True
                declarators.define_tags(node, scope)
            elif definition := next((mention for mention in mentions if mention.defines_tag), None):
                for node in self.tree(definition):
                    declarators.define_tags(node, self.at(definition))
            elif opaque := next((mention for mention in mentions if "enum" in mention.words), None):
                declarators.define_opaque_enum(self.tree(opaque)[0], self.at(opaque))
            elif not (mentions[0].is_alias or mentions[0].using_target):
                return declarators.forward_declare(name, self)
        return self.tags.get(name)
