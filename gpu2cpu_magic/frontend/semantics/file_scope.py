"""The names of a file and of its namespaces, with the library's behind them."""

from __future__ import annotations

import difflib
import sys
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from ...diagnostics import Span
from ...ir import nodes
from .. import library
from ..errors import HardError, fail, unsupported
from ..syntax.names import name_in, parts_of
from ..syntax.outline import DIRECTIVE, Declaration
from ..syntax.outline import Namespace as Path
from ..syntax.vocabulary import HOST_FUNCTIONS, KEYWORDS, STD, missing_feature
from . import c_types as c
from .declared import Declared, Understood
from .scopes import SOME_TYPE, WARP_SIZE, Compilation, Coordinates, Entity, Functions, Namespace, merged

PREDEFINED: dict[str, Entity] = {
    "threadIdx": Coordinates("uint3", nodes.THREAD_INDEX),
    "blockIdx": Coordinates("uint3", nodes.BLOCK_INDEX),
    "blockDim": Coordinates("dim3", nodes.BLOCK_SIZE),
    "gridDim": Coordinates("dim3", nodes.GRID_SIZE),
    "warpSize": WARP_SIZE,
}


@dataclass(eq=False)
class File:
    """The user's code, or (with no `library` behind it) the library's, and all that is understood of it."""

    declarations: Callable[[str], list[Declaration]]
    all_names: Callable[[], Iterable[str]]
    compilation: Compilation
    library: File | None = None
    namespaces: Container[Path] = ()
    template_names: Container[str] = ()
    qualifiers: Container[str] = ()
    user: File | None = None  # What the library is behind.
    understood: dict[Path, Understood] = field(default_factory=lambda: defaultdict(Understood))
    directives: dict[Declaration, Entity | None] = field(default_factory=dict)  # What each one names.


class FileScope(Declared):
    """A namespace as the declaration at `position` sees it: C++ hides those that come later."""

    def __init__(self, file: File, position: int = sys.maxsize, path: Path = ()) -> None:
        self.file, self.position, self.path, self.compilation = file, position, path, file.compilation
        self.parent, self.top, self.used, self.doomed = None, self, [], []
        self.take_up(file.understood[path])

    @property
    def is_library(self) -> bool:
        return self.file.library is None

    @property
    def library(self) -> FileScope:
        return FileScope(self.file.library or self.file)

    @property
    def user(self) -> FileScope:
        return FileScope(self.file.user or self.file)

    def inside(self, path: Path) -> FileScope:
        return self if path == self.path else FileScope(self.file, self.position, path)

    def at(self, declaration: Declaration) -> FileScope:
        return FileScope(
            self.file, self.position if self.is_library else declaration.position, declaration.namespace
        )

    def at_end(self) -> FileScope:
        return FileScope(self.file, path=self.path)

    def everywhere(self, name: str) -> list[Declaration]:
        found = (
            library.within(self.path, name) if self.is_library and self.path else self.file.declarations(name)
        )
        return [each for each in found if each.namespace == self.path]

    def may_be_template(self, name: str) -> bool:
        """Code that never mentions a namespace of the library's does not wait for its header to be read."""
        mentioned = [each for each in library.NAMESPACES if each in self.file.qualifiers]
        if self.path and (self.is_library or self.path == STD):
            mentioned = [*STD, self.path[0]]
        return name in self.file.template_names or library.is_template(mentioned, name)

    def visible(self, name: str) -> list[Declaration]:
        return [each for each in self.everywhere(name) if each.position <= self.position]

    def _enclosing(self) -> list[FileScope]:
        return [self.inside(self.path[:depth]) for depth in reversed(range(len(self.path) + 1))]

    def own(self, name: str, is_glance: bool = False, used: Sequence[FileScope] = ()) -> Entity | None:
        """It has no parent, so it answers for the namespaces around it too.

        The names of a `used` namespace count as those of the nearest one that holds both it and its user.
        """
        for each in self._enclosing():
            used = [*used, *each._used()]
            held = [one for one in used if one.path[: len(each.path)] == each.path]
            if found := each._among(name, is_glance, held):
                return found
        return None

    def own_tag(self, name: str) -> c.CType | None:
        found = next(filter(None, (each.tag_here(name) for each in self._enclosing())), None)
        return found or (None if self.is_library else self.library.own_tag(name))

    def member(self, name: str, is_glance: bool = False, seen: tuple[Path, ...] = ()) -> Entity | None:
        """As in `path::name`. The library's names count as the outermost namespace's."""
        return self._among(name, is_glance, self._used(), seen)

    def _among(
        self, name: str, is_glance: bool, used: Sequence[FileScope], seen: tuple[Path, ...] = ()
    ) -> Entity | None:
        if self.is_library:
            own = self._in_library(name, is_glance)
            return own or merged([each.member(name, is_glance) for each in used])
        if self.path == STD and self.library.inside(STD).everywhere(name):
            return self.library.inside(STD).member(name, is_glance)
        if (*self.path, name) in self.file.namespaces and not library.has_namespace((*self.path, name)):
            return Namespace(self.inside((*self.path, name)))
        found = [self.declared_here(name, is_glance)]
        if not found[0] or isinstance(found[0], Functions):
            unseen = (each for each in used if each.is_library or each.path not in seen)
            found += [each.member(name, is_glance, (*seen, self.path)) for each in unseen]
        result = merged(found)
        if self.path or (result and not _has_some_of_std(result)):
            return result
        return merged([result, self.library.member(name, is_glance)])

    def _used(self) -> list[FileScope]:
        found = []
        for each in () if self.is_library else self.visible(DIRECTIVE):
            if each not in self.file.directives:
                before = FileScope(self.file, each.position - 1, self.path)
                self.file.directives[each] = before.find(name_in(each.brings))
            if isinstance(namespace := self.file.directives[each], Namespace):
                used = namespace.scope
                found.append(used if used.is_library else self.inside(used.path))
        return found

    def _in_library(self, name: str, is_glance: bool) -> Entity | None:
        """`std` has what C has, and more. A glance reads only the few headers that have types."""
        if library.has_namespace((*self.path, name)):
            return Namespace(self.inside((*self.path, name)))
        if self.path:
            found = self.declared_here(name, is_glance)
            if self.path != STD:
                return found
            return merged([found or self.library.member(name, is_glance), self._added_to_std(name)])
        if name in PREDEFINED:
            return PREDEFINED[name]
        if name == "printf" or name.startswith("__ir_"):
            return Functions(name, (self,))
        if is_glance:
            return SOME_TYPE if library.is_type(name) else None
        return self.declared_here(name, is_glance)

    def _added_to_std(self, name: str) -> Functions | None:
        """The user's overloads, which join the library's."""
        home = self.user.inside(STD)
        has_overloads = any(added.is_function and added.templates != [[]] for added in home.everywhere(name))
        return Functions(name, (home,)) if has_overloads and not home.is_library else None

    # ---- Names that cannot be used

    def obstacle_of(self, name: str, is_declared: bool) -> str:
        if declarations := self.visible(name):
            return next((each.obstacle for each in declarations if each.obstacle), "")
        return "" if is_declared or self.library.find(name) else missing_feature(_without_arguments(name))

    def explain_absence(self, name: str, span: Span, nearby: Iterable[str]) -> NoReturn:
        word = parts_of(name)[-1].word
        if feature := self.obstacle_of(name, False):
            unsupported(feature, span, f"`{name}` needs them")
        if later := [each for each in self.file.declarations(name) if each.position > self.position]:
            note = f"it is declared on line {later[0].tokens[0].span.line}; move that above its first use"
            fail("undeclared", f"`{name}` is used before it is declared", span, note)
        if name.removeprefix("std::") in HOST_FUNCTIONS:
            fail(
                "type",
                f"`{name}` exists only on the host, so device code cannot use it",
                span,
                error=HardError,
            )
        known = {*nearby, *self.file.all_names(), *library.all_names(), *PREDEFINED, *KEYWORDS, "printf"}
        guesses = [each.qualified(word) for each in self.file.declarations(word)[:1] if each.namespace]
        guesses = guesses or difflib.get_close_matches(name[:100], sorted(known - {name}), 1, 0.75)
        notes = [f"did you mean `{each}`?" for each in guesses if each != name]
        fail("undeclared", f"`{name}` is not declared", span, *notes)


def _has_some_of_std(entity: Entity) -> bool:
    """After `using namespace std`, CUDA's own `min` and `max` still overload those of `std`."""
    homes = entity.homes if isinstance(entity, Functions) else ()
    return any(home.top.is_library and home.top.path == STD for home in homes)


def _without_arguments(name: str) -> str:
    return "::".join(each.word for each in parts_of(name))
