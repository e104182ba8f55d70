"""The names of a file and of its namespaces ([namespace.qual]), with the library's behind them."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from ....diagnostics import Span
from ....ir import nodes
from ....wording import closest
from ... import library
from ...errors import fail, unsupported
from ...syntax.declaration import DIRECTIVE, Declaration
from ...syntax.declaration import Namespace as Path
from ...syntax.names import name_in, parts_of
from ...text.vocabulary import HOST_FUNCTIONS, KEYWORDS, STD, YIELDING_IN_STD, missing_feature
from .. import c_types as c
from ..compilation import Compilation
from ..entities import SOME_TYPE, Coordinates, Entity, Functions, Namespace, Value, merged
from .lazy_scope import LazyScope, SymbolTable

PREDEFINED: dict[str, Entity] = {
    "threadIdx": Coordinates("uint3", nodes.THREAD_INDEX),
    "blockIdx": Coordinates("uint3", nodes.BLOCK_INDEX),
    "blockDim": Coordinates("dim3", nodes.BLOCK_SIZE),
    "gridDim": Coordinates("dim3", nodes.GRID_SIZE),
    "warpSize": Value(c.INT, nodes.WARP_SIZE, "warpSize"),
}
CUDA_STD = ("cuda", "std")  # Another name for `std`.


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
    table: dict[Path, SymbolTable] = field(default_factory=lambda: defaultdict(SymbolTable))
    directives: dict[Declaration, Entity | None] = field(default_factory=dict)  # What each one names.


class FileScope(LazyScope):
    """A namespace as the declaration at `position` sees it: C++ hides those that come later."""

    def __init__(self, file: File, position: int = sys.maxsize, path: Path = ()) -> None:
        self.file, self.position, self.path = file, position, path
        self.parent = None
        self.top = self
        self.compilation = file.compilation
        self.used, self.cleanups = [], []
        self.use_table(file.table[path])

    @property
    def is_library(self) -> bool:
        return self.file.library is None

    @property
    def library(self) -> FileScope:
        """The global namespace of the library."""
        return FileScope(self.file.library or self.file)

    @property
    def user(self) -> FileScope:
        """The global namespace of the user's file."""
        return FileScope(self.file.user or self.file)

    def inside(self, path: Path) -> FileScope:
        """Another namespace, seen from the same position."""
        return self if path == self.path else FileScope(self.file, self.position, path)

    def at(self, declaration: Declaration) -> FileScope:
        position = self.position if self.is_library else declaration.position
        return FileScope(self.file, position, declaration.namespace)

    def at_end(self) -> FileScope:
        """This namespace, with all its declarations in sight."""
        return FileScope(self.file, path=self.path)

    def everywhere(self, name: str) -> list[Declaration]:
        if self.is_library and self.path:
            found = library.within(self.path, name, has_complex="complex" in self.user.file.qualifiers)
        else:
            found = self.file.declarations(name)
        return [declaration for declaration in found if declaration.namespace == self.path]

    def may_be_template(self, name: str) -> bool:
        """Whether any template has this name.

        Code that never mentions a namespace of the library's does not wait for its header to be read.
        """
        if library.PUBLIC_TEMPLATE.fullmatch(name) and library.find(name):
            return True
        if self.is_library and not self.path:
            return name.startswith("__") and any(declaration.templates for declaration in library.find(name))
        if library.MEMBER_TEMPLATES.get(name, "") in self.user.file.qualifiers:
            return True
        mentioned = [namespace for namespace in library.NAMESPACES if namespace in self.file.qualifiers]
        if self.path and (self.is_library or self.path == STD):
            mentioned = [*STD, self.path[0]]
        return name in self.file.template_names or library.is_template(mentioned, name)

    def visible(self, name: str) -> list[Declaration]:
        return [declaration for declaration in self.everywhere(name) if declaration.position <= self.position]

    def _enclosing(self) -> list[FileScope]:
        """This namespace and those around it, innermost first."""
        return [self.inside(self.path[:depth]) for depth in reversed(range(len(self.path) + 1))]

    def own(self, name: str, kind_only: bool = False, used: Sequence[FileScope] = ()) -> Entity | None:
        """Look in this namespace and then in those around it, as it has no `parent`.

        The names of a `used` namespace count as those of the nearest one that holds both it and its user
        ([namespace.udir]).
        """
        for namespace in self._enclosing():
            used = [*used, *namespace._used()]
            held = [inner for inner in used if inner.path[: len(namespace.path)] == namespace.path]
            if found := namespace._among(name, kind_only, held):
                return found
        return None

    def own_tag(self, name: str) -> c.CType | None:
        found = next(filter(None, (namespace.tag_here(name) for namespace in self._enclosing())), None)
        return found or (None if self.is_library else self.library.own_tag(name))

    def member(self, name: str, kind_only: bool = False, seen: tuple[Path, ...] = ()) -> Entity | None:
        """Look up `path::name`. The library's names count as the outermost namespace's.

        The namespaces that it uses count only if it has no such name itself ([namespace.qual]).
        """
        used = self._used()
        is_own = bool(used) and self.declared_here(name, kind_only) is not None
        return self._among(name, kind_only, [] if is_own else used, seen)

    def _among(
        self, name: str, kind_only: bool, used: Sequence[FileScope], seen: tuple[Path, ...] = ()
    ) -> Entity | None:
        """Look in this namespace and in the `used` ones. `seen` stops two that use each other."""
        if (*self.path, name) == CUDA_STD:
            return Namespace(self.library.inside(STD))
        if self.is_library:
            own = self._in_library(name, kind_only)
            return own or merged([namespace.member(name, kind_only) for namespace in used])
        if self.path == STD and self.library.inside(STD).everywhere(name):
            return self.library.inside(STD).member(name, kind_only)
        if (*self.path, name) in self.file.namespaces and (*self.path, name) != STD:
            return Namespace(self.inside((*self.path, name)))
        found = [self.declared_here(name, kind_only)]
        if found[0] and name in YIELDING_IN_STD:
            used = [namespace for namespace in used if namespace.path != STD]
        if not found[0] or isinstance(found[0], Functions):
            unseen = (namespace for namespace in used if namespace.is_library or namespace.path not in seen)
            found += [other.member(name, kind_only, (*seen, self.path)) for other in unseen]
        result = merged(found)
        if result and not _has_some_of_std(result) and not self.path:
            return result
        if self.path and not library.has_namespace(self.path):
            return result
        return merged([result, self.library.inside(self.path).member(name, kind_only)])

    def uses_std(self) -> bool:
        return any(used.path == STD for namespace in self._enclosing() for used in namespace._used())

    def _used(self) -> list[FileScope]:
        """The namespaces that this one's `using namespace` directives name."""
        if self.is_library:
            return []
        found = []
        for directive in self.visible(DIRECTIVE):
            if directive not in self.file.directives:
                before = FileScope(self.file, directive.position - 1, self.path)
                self.file.directives[directive] = before.find(name_in(directive.using_target))
            if isinstance(namespace := self.file.directives[directive], Namespace):
                used = namespace.scope
                found.append(used if used.is_library else self.inside(used.path))
        return found

    def _in_library(self, name: str, kind_only: bool) -> Entity | None:
        """Look in a namespace of the library's. `std` has what C has, and more.

        With `kind_only`, it reads just the few headers that have types.
        """
        if library.has_namespace((*self.path, name)):
            return Namespace(self.inside((*self.path, name)))
        if self.path:
            found = self.declared_here(name, kind_only)
            if self.path != STD:
                return found
            return merged([found or self.library.member(name, kind_only), self._added_to_std(name)])
        if name in PREDEFINED:
            return PREDEFINED[name]
        if name == "printf" or name.startswith("__ir_"):
            return Functions(name, (self,))
        if kind_only:
            return SOME_TYPE if library.is_type(name) else None
        return self.declared_here(name, kind_only)

    def _added_to_std(self, name: str) -> Functions | None:
        """The user's overloads, which join the library's."""
        home = self.user.inside(STD)
        added = (function for function in home.everywhere(name) if function.is_function)
        has_overloads = any(not function.is_explicit_specialisation for function in added)
        return Functions(name, (home,)) if has_overloads and not home.is_library else None

    # ---- Names that cannot be used

    def obstacle_of(self, name: str, is_declared: bool) -> str:
        """The missing feature that the name depends on, if any."""
        if declarations := self.visible(name):
            return next((declaration.obstacle for declaration in declarations if declaration.obstacle), "")
        if is_declared or self.library.find(name):
            return ""
        return missing_feature(_without_arguments(name).removeprefix("::"))

    def explain_absence(self, name: str, span: Span, nearby: Iterable[str]) -> NoReturn:
        """Fail with the likeliest reason why a name was not found. `nearby` are the local names."""
        word = parts_of(name)[-1].word
        if feature := self.obstacle_of(name, False):
            unsupported(feature, span, f"`{name}` needs them")
        for later in self.file.declarations(name):
            if later.position > self.position:
                note = f"it is declared on line {later.tokens[0].span.line}; move that above its first use"
                fail("undeclared", f"`{name}` is used before it is declared", span, note)
        if name.removeprefix("std::") in HOST_FUNCTIONS:
            message = f"`{name}` exists only on the host, so device code cannot use it"
            fail("type", message, span)
        known = {*nearby, *self.file.all_names(), *library.all_names(), *PREDEFINED, *KEYWORDS, "printf"}
        guess = closest(name[:100], sorted(known - {name}), 0.75)
        for declaration in self.file.declarations(word)[:1]:
            if declaration.namespace:
                guess = declaration.qualified(word)
        notes = [f"did you mean `{guess}`?"] if guess and guess != name else []
        fail("undeclared", f"`{name}` is not declared", span, *notes)


def _has_some_of_std(entity: Entity) -> bool:
    """Whether it is a set of functions, some of which are in the library's `std`.

    After `using namespace std`, CUDA's own `min` and `max` still overload those of `std`.
    """
    homes = entity.homes if isinstance(entity, Functions) else ()
    return any(home.top.is_library and home.top.path == STD for home in homes)


def _without_arguments(name: str) -> str:
    return "::".join(part.word for part in parts_of(name))
