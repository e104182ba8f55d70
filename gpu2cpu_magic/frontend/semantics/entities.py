"""What a name can stand for ([basic]). A type's name stands for the type itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ...diagnostics import Span
from ...ir.nodes import Builtin, Number
from ..text.tokens import Tokens
from . import c_types as c

if TYPE_CHECKING:
    from .names.file_scope import FileScope
    from .names.lazy_scope import LazyScope
    from .names.scopes import Frame
    from .tree import Expression

# One that is only a "value", such as `this`, is in no memory. The last four outlive a thread.
Storage = Literal["automatic", "value", "shared", "device", "constant", "host"]
LONGEST_NAME = 200  # Of the arguments in an instance's name.


@dataclass(eq=False, slots=True)
class Variable:
    """A variable or a parameter. One that belongs to a call of a function has that function's `frame`."""

    name: str
    type: c.CType
    span: Span
    storage: Storage = "automatic"
    frame: Frame | None = None
    initialiser: Expression | None = None
    value: Number | None = None  # If it is a constant.
    alignment: int = 0  # From `alignas`.
    is_constexpr: bool = False
    is_parameter: bool = False
    is_promoted: bool = False  # Whether it is a local constant that is static, so that a lambda can share it.
    is_symbol: bool = False  # Whether the host knows it by its name.
    host_constant: Literal["", "global", "member"] = ""  # A GPU has the value of such a one, but no copy.
    uses_warp_size: bool = False  # To nvcc it is then no constant.
    declared_type: c.CType | None = None  # What `decltype` gives for a structured binding.

    @property
    def is_local(self) -> bool:
        return self.storage in ("automatic", "value")

    @property
    def is_fixed(self) -> bool:
        """Whether it holds for ever what its initialiser gives."""
        is_const = self.type.const and not self.type.volatile and self.initialiser is not None
        return self.is_constexpr or self.value is not None or (is_const and self.storage != "host")


@dataclass(frozen=True, slots=True)
class Value:
    """A constant that is no object: an enumerator, or a template's argument."""

    type: c.CType
    number: Number
    spelling: str = field(default="", compare=False)  # Of a function pointer.
    overloads: Expression | None = None  # If it is a function's name that the parameter's type must settle.


@dataclass(frozen=True, slots=True)
class Coordinates:
    """`threadIdx`, or one of its kin."""

    type_name: str
    axes: tuple[Builtin, ...]


@dataclass(frozen=True, slots=True)
class Functions:
    """The functions of this name in some classes or namespaces, with any template arguments after it."""

    name: str
    homes: tuple[LazyScope, ...]
    arguments: Sequence[Tokens] | None = None

    @property
    def is_library(self) -> bool:
        return bool(self.homes) and self.homes[0].top.is_library

    @property
    def record(self) -> c.Record | None:
        """The class in which they were found, if they are members."""
        return self.homes[0].record if self.homes else None


@dataclass(frozen=True, slots=True)
class DataMember:
    """A member of each object of a class."""

    record: c.Record
    name: str


@dataclass(frozen=True, slots=True)
class Template:
    """A template of a class, an alias or a variable. Those of functions are among `Functions`."""

    name: str
    home: LazyScope = field(compare=False)
    identity: object  # The home's table. Two views of one namespace are different scopes, but share this.
    is_type: bool


@dataclass(frozen=True, slots=True)
class Namespace:
    """What the name of a namespace stands for."""

    scope: FileScope


@dataclass(frozen=True, slots=True)
class Pack:
    """The arguments of a template's `...` parameter, or the parameters that one `T... items` gives."""

    items: tuple[Any, ...]
    holds_types: bool = field(default=False, compare=False)


TemplateArgument = c.CType | Value | Template | Pack
Entity = Variable | Coordinates | Functions | DataMember | Namespace | TemplateArgument
# What a lookup with `kind_only` may find, in place of a type or a value whose declaration is still unread.
SOME_TYPE, SOME_VALUE = c.VOID, Value(c.INT, 0)


def merged(found: Sequence[Entity | None]) -> Entity | None:
    """Combine what several scopes have of one name. Functions overload, and otherwise the first is taken."""
    first = next(filter(None, found), None)
    if not isinstance(first, Functions):
        return first
    homes = (home for entity in found if isinstance(entity, Functions) for home in entity.homes)
    return Functions(first.name, tuple(homes))


def flattened(arguments: Iterable[TemplateArgument]) -> Iterator[TemplateArgument]:
    """The arguments, with each pack's in its place."""
    for argument in arguments:
        yield from argument.items if isinstance(argument, Pack) else (argument,)


def spelled(name: str, arguments: Sequence[TemplateArgument]) -> str:
    """An instance's name as C++ writes it."""
    text = ", ".join(map(spelled_argument, flattened(arguments)))
    return f"{name}<{text if len(text) <= LONGEST_NAME else '...'}>"


def spelled_argument(argument: TemplateArgument) -> str:
    if isinstance(argument, Pack):
        return spelled("", [argument])
    if not isinstance(argument, Value):
        return argument.name if isinstance(argument, Template) else str(argument)
    if argument.type == c.BOOL:
        return "true" if argument.number else "false"
    return argument.spelling or str(argument.number)
