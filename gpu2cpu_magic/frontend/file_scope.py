"""Names at the top level. A declaration is parsed and understood only when a name in it is first wanted."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NoReturn

from pycparser import c_ast

from ..diagnostics import CompileError, Span
from ..ir import nodes
from ..ir.types import I32
from . import c_types as c
from . import declarators, library, variables
from .errors import fail, unsupported
from .outline import Declaration
from .parser import parse_head
from .scopes import Compilation, Coordinates, Entity, Enumerator, Functions, Scope
from .syntax import Node
from .vocabulary import HOST_FUNCTIONS, KEYWORDS, missing_feature

if TYPE_CHECKING:
    from .signatures import Routine

PREDEFINED: dict[str, Entity] = {
    "threadIdx": Coordinates("uint3", nodes.THREAD_INDEX),
    "blockIdx": Coordinates("uint3", nodes.BLOCK_INDEX),
    "blockDim": Coordinates("dim3", nodes.BLOCK_SIZE),
    "gridDim": Coordinates("dim3", nodes.GRID_SIZE),
    "warpSize": Enumerator(c.INT, nodes.Constant(I32, nodes.WARP_SIZE)),
}


@dataclass(eq=False)
class File:
    """The user's code, or (with no `library` behind it) the library's, and all that is understood of it."""

    declarations: Callable[[str], list[Declaration]]
    all_names: Callable[[], Iterable[str]]
    compilation: Compilation
    library: File | None = None
    names: dict[str, Entity] = field(default_factory=dict)
    tags: dict[str, c.CType] = field(default_factory=dict)
    types: dict[Node, c.CType] = field(default_factory=dict)
    routines: dict[object, Routine] = field(default_factory=dict)
    in_progress: set[str] = field(default_factory=set)


class FileScope(Scope):
    """A file as the declaration at `position` sees it: C++ hides those that come later."""

    def __init__(self, file: File, position: int = sys.maxsize) -> None:
        self.file, self.position, self.compilation = file, position, file.compilation
        self.parent, self.top = None, self
        self.names, self.tags, self.types = file.names, file.tags, file.types

    @property
    def is_library(self) -> bool:
        return self.file.library is None

    @property
    def library(self) -> FileScope:
        return FileScope(self.file.library or self.file)

    def at(self, declaration: Declaration) -> FileScope:
        return self if self.is_library else FileScope(self.file, declaration.position)

    def visible(self, name: str) -> list[Declaration]:
        found = [each for each in self.file.declarations(name) if each.position <= self.position]
        return [each for each in found if each.obstacle != "namespaces"] or found

    def tree(self, declaration: Declaration) -> list[Node]:
        if declaration.obstacle:
            unsupported(declaration.obstacle, (declaration.values + declaration.types)[0].span)
        if "head" not in declaration.trees:
            declaration.trees["head"] = parse_head(declaration, self.at(declaration))
        return declaration.trees["head"]

    def find_global(self, name: str) -> Entity | None:
        if self.is_library and name in PREDEFINED:
            return PREDEFINED[name]
        if self.is_library and (name == "printf" or name.startswith("__ir_")):
            return Functions(name, self)
        declarations = self.visible(name)
        if not declarations:
            return self.tags.get(name) or (None if self.is_library else self.library.find_global(name))
        values = [each for each in declarations if each.declares_value(name)]
        if any(each.is_function for each in values):
            return Functions(name, self)
        if name not in self.names and name not in self.file.in_progress:
            if values and all("extern" in each.words for each in values):
                values = [each for each in self.file.declarations(name) if each.declares_value(name)]
            aliases = [each for each in declarations if not each.words.isdisjoint(("typedef", "using"))]
            for each in [each for each in values if "extern" not in each.words] or values[:1] or aliases[:1]:
                self.at(each)._understand(each, name)
        return self.names.get(name) or self.find_global_tag(name)

    def _understand(self, declaration: Declaration, name: str) -> None:
        self.file.in_progress.add(name)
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
            self.file.in_progress.discard(name)

    def find_global_tag(self, name: str) -> c.CType | None:
        if name not in self.tags:
            mentions = [each for each in self.file.declarations(name) if each.declares_type(name)]
            mentions.sort(key=lambda each: (each.obstacle == "namespaces", not each.defines_tag))
            if not mentions:
                return None if self.is_library else self.library.find_global_tag(name)
            if mentions[0].defines_tag:
                for node in self.tree(mentions[0]):
                    declarators.define_tags(node, self.at(mentions[0]))
            elif mentions[0].words.isdisjoint(("typedef", "using")):
                return declarators.forward_declare(name, self)
        return self.tags.get(name)

    # ---- What the parser asks

    def is_type(self, name: str) -> bool:
        if "::" in name:
            with suppress(CompileError):
                return isinstance(self.find(name), c.CType)
            return False
        if not self.is_library and (declarations := self.visible(name)):
            return not any(each.declares_value(name) for each in declarations)
        return library.is_type(name)

    def is_declared(self, name: str) -> bool:
        return bool(self.visible(name) or self.library.find(name) or ("::" in name and self.find(name)))

    def obstacle(self, name: str) -> str:
        """The missing feature that the name depends on, if any."""
        if declarations := self.visible(name):
            return next((each.obstacle for each in declarations if each.obstacle), "")
        return "" if self.is_declared(name) else missing_feature(name)

    def refuse(self, name: str, span: Span, nearby: Iterable[str] = ()) -> NoReturn:
        """Say why this name cannot be used."""
        if feature := self.obstacle(name):
            unsupported(feature, span, f"`{name}` needs them")
        if later := self.file.declarations(name):
            note = f"it is declared on line {later[0].tokens[0].span.line}; move that above its first use"
            fail("undeclared", f"`{name}` is used before it is declared", span, note)
        if name.removeprefix("std::") in HOST_FUNCTIONS:
            fail("type", f"`{name}` exists only on the host, so device code cannot use it", span)
        known = {*nearby, *self.file.all_names(), *library.all_names(), *PREDEFINED, *KEYWORDS, "printf"}
        guesses = difflib.get_close_matches(name[:100], sorted(known), 1, 0.75)
        fail(
            "undeclared", f"`{name}` is not declared", span, *(f"did you mean `{each}`?" for each in guesses)
        )
