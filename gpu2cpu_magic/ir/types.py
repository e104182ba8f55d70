"""The types of IR values and of the memory that they point to. Sizes are those of LP64."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True, eq=False)
class Scalar:
    """A number, a bool or void. There is one object for each such type, so compare them with `is`."""

    name: str
    kind: Literal["bool", "signed", "unsigned", "float", "void"]
    size: int

    @property
    def alignment(self) -> int:
        return self.size

    @property
    def bits(self) -> int:
        return 1 if self.kind == "bool" else 8 * self.size

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    @property
    def is_signed(self) -> bool:
        return self.kind == "signed"

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.is_signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


VOID = Scalar("void", "void", 1)
BOOL = Scalar("bool", "bool", 1)
I8, I16, I32, I64 = (Scalar(f"i{8 * size}", "signed", size) for size in (1, 2, 4, 8))
U8, U16, U32, U64 = (Scalar(f"u{8 * size}", "unsigned", size) for size in (1, 2, 4, 8))
F32, F64 = Scalar("f32", "float", 4), Scalar("f64", "float", 8)
SCALARS = {scalar.name: scalar for scalar in (VOID, BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64)}


@dataclass(frozen=True, slots=True)
class Pointer:
    """A pointer, which is an allocation and an offset into it. That is what lets every access be checked.

    Stored in memory, it is a plain 8-byte address.
    """

    target: Type
    size = alignment = 8

    def __repr__(self) -> str:
        return f"{self.target}*"


@dataclass(frozen=True, slots=True)
class Array:
    """An array, or `[]` if `count` is 0. Only a whole variable has an `asked_alignment`, from `alignas`."""

    element: Type
    count: int
    asked_alignment: int = 0

    @property
    def size(self) -> int:
        return self.element.size * self.count

    @property
    def alignment(self) -> int:
        return self.asked_alignment or self.element.alignment

    def __repr__(self) -> str:
        counts, inner = f"[{self.count or ''}]", self.element
        while isinstance(inner, Array):
            counts, inner = f"{counts}[{inner.count}]", inner.element
        return f"{inner}{counts} align {self.asked_alignment}" if self.asked_alignment else f"{inner}{counts}"


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: Type
    offset: int
    bits: tuple[int, int] | None = None  # A bit-field's shift and width, within a number of `type`.


@dataclass(eq=False, slots=True)
class Struct:
    """A struct or a union (whose fields overlap). It is filled in late, as it may point to itself.

    Its name is an identifier, possibly with dots, that no other struct of the program has.
    """

    name: str
    fields: dict[str, Field] = field(default_factory=dict)
    size: int = 0
    alignment: int = 1

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Lanes:
    """One value for each of `count` neighbouring threads. Only the `vectorise` pass makes these."""

    element: Scalar | Pointer
    count: int

    @property
    def size(self) -> int:
        return self.element.size * self.count

    @property
    def alignment(self) -> int:
        return self.element.alignment

    def __repr__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(frozen=True, slots=True)
class PerThread:
    """Storage with a slot for each thread of the block, for what must outlive a thread loop."""

    element: Type
    size = alignment = 8

    def __repr__(self) -> str:
        return f"<each {self.element}>"


Type = Scalar | Pointer | Array | Struct | Lanes | PerThread


def one_lane(type: Type) -> Type:
    """The type of one lane, or the type itself if it has no lanes."""
    return type.element if isinstance(type, Lanes) else type


def lane_count(*types: Type) -> int:
    """How many lanes these types have between them, or 0 if none has lanes."""
    return next((type.count for type in types if isinstance(type, Lanes)), 0)


def with_lanes(type: Type, count: int) -> Type:
    element = one_lane(type)
    assert isinstance(element, Scalar | Pointer)
    return Lanes(element, count) if count else element


def scalar_of(type: Type) -> Scalar:
    """The scalar type of a number, or of each of its lanes."""
    element = one_lane(type)
    assert isinstance(element, Scalar), f"{type} is not a number"
    return element


def target_of(type: Type) -> Type:
    """What a pointer, or each of its lanes, points to."""
    element = one_lane(type)
    assert isinstance(element, Pointer), f"{type} is not a pointer"
    return element.target


def element_of(type: Type) -> Type:
    """The innermost element of an array, or else the type itself."""
    while isinstance(type, Array):
        type = type.element
    return type


def is_pointer(type: Type) -> bool:
    return isinstance(one_lane(type), Pointer)


def holds_pointers(type: Type) -> bool:
    if isinstance(type, Struct):
        return any(holds_pointers(member.type) for member in type.fields.values())
    return holds_pointers(type.element) if isinstance(type, Array) else isinstance(type, Pointer)


def pointer_into(content: Type) -> Pointer:
    """The address of an object. As in C, that of an array is a pointer to its first element."""
    return Pointer(content.element if isinstance(content, Array) else content)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
