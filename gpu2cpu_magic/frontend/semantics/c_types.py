"""C++'s types, which say more than the IR's: `long` is not `long long`, and anything may be `const`.

Types are immutable and compare by value, but a class is known by its `Record` and an enum by its
`Enumeration`. Each has the type that stands for it in the IR as `ir`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeGuard

from ...diagnostics import Span
from ...ir import types as ir
from ...system import PLAIN_CHAR

if TYPE_CHECKING:
    from .class_scope import ClassScope
    from .file_scope import FileScope
    from .scopes import Template
    from .templates.specialisations import Definition


@dataclass(frozen=True, kw_only=True)
class _Qualified:
    """What all types share: the qualifiers `const` and `volatile`."""

    const: bool = False
    volatile: bool = False

    def is_as_qualified_as(self, other: CType) -> bool:
        """Whether it has each of the other's qualifiers."""
        return self.const >= other.const and self.volatile >= other.volatile

    def qualified(self, const: bool = False, volatile: bool = False) -> Self:
        """The type with these qualifiers added."""
        if const <= self.const and volatile <= self.volatile:
            return self
        return replace(self, const=self.const or const, volatile=self.volatile or volatile)

    @property
    def plain(self) -> Self:
        """The type with no qualifiers."""
        return replace(self, const=False, volatile=False) if self.const or self.volatile else self

    @property
    def qualifiers(self) -> str:
        return ("const " if self.const else "") + ("volatile " if self.volatile else "")

    def __str__(self) -> str:
        return spell(self)  # type: ignore[arg-type]


@dataclass(eq=False)
class Enumeration:
    """The definition of an enum. `promoted` is the type in which its arithmetic is done."""

    is_scoped: bool
    home: FileScope
    promoted: Basic | None = None
    enumerators: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Basic(_Qualified):
    """A number, an enum or `void`. Of two numbers, the one of lower `rank` is converted to the other."""

    name: str
    ir: ir.Scalar
    rank: int
    enumeration: Enumeration | None = None


@dataclass(frozen=True)
class PointerTo(_Qualified):
    """A pointer to an object, or to `void`."""

    target: CType

    @property
    def ir(self) -> ir.Pointer:
        return ir.Pointer(self.target.ir)


@dataclass(frozen=True)
class ReferenceTo(_Qualified):
    """`T &`, or `T &&` if it `is_rvalue`.

    Only a variable, a member, a parameter or a result has this type. An expression has the `target`.
    """

    target: CType
    is_rvalue: bool = False

    def qualified(self, const: bool = False, volatile: bool = False) -> ReferenceTo:
        return self

    @property
    def ir(self) -> ir.Pointer:
        return ir.pointer_into(self.target.ir)


@dataclass(frozen=True)
class ArrayOf(_Qualified):
    """An array. A `count` of 0 stands for `[]`. Qualifiers belong to the elements, and are repeated here."""

    element: CType
    count: int

    def qualified(self, const: bool = False, volatile: bool = False) -> ArrayOf:
        return array_of(self.element.qualified(const, volatile), self.count)

    @property
    def plain(self) -> ArrayOf:
        return array_of(self.element.plain, self.count)

    @property
    def ir(self) -> ir.Array:
        return ir.Array(self.element.ir, self.count)


@dataclass(frozen=True, slots=True)
class Bits:
    """Where a bit-field lies within the number that holds it."""

    shift: int
    width: int


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    """A data member or a base, at its `offset` in bytes."""

    name: str
    type: CType
    offset: int
    bits: Bits | None = None
    is_anonymous: bool = False  # A base, or a nameless struct or union. Its members count as its owner's.
    default: Any = None  # The syntax of its initialiser.
    is_base: bool = False
    is_mutable: bool = False

    @property
    def is_empty(self) -> bool:
        """An empty base takes no room, and so is no field in the IR."""
        return self.is_base and isinstance(self.type, Structure) and not self.type.record.used_bytes

    @property
    def storage(self) -> CType:
        """The type of the memory that holds it."""
        return UNSIGNED_CHAR if self.bits and self.type.ir is ir.BOOL else self.type


@dataclass(eq=False)
class Record:
    """The definition of a struct, a class or a union. Until it is complete, it can only be pointed to."""

    name: str
    is_union: bool
    ir: ir.Struct
    members: dict[str, Member] = field(default_factory=dict)
    is_complete: bool = False
    is_library: bool = False  # One of CUDA's plain structs, such as `float4`.
    lay_out: Callable[[], None] | None = None  # Reads the definition, when more than a pointer is needed.
    read_scope: Callable[[], ClassScope] | None = None
    template: Template | None = None
    arguments: tuple[Any, ...] = ()  # Of that template.
    first_use: Span | None = None  # Where that template was given them.
    definition: Definition | None = None  # The primary template or the specialisation that it was read from.
    is_closure: bool = False  # Whether it is the class of a lambda.
    used_bytes: int = 0  # As a base. A derived class may use the padding after those.
    is_pod: bool = True  # What C++98 calls plain old data, whose padding is its own.
    has_constructors: bool = False
    # Each of these holds if it does for any base or member.
    is_constructed: bool = False  # Whether `T x;` does anything.
    has_own_copy: bool = False  # Whether the user has written its copy or move constructor,
    has_own_assignment: bool = False  # or its `operator=`.
    has_destructor: bool = False  # One that does something.
    holds_pointers: bool = False
    keeps_its_address: bool = False  # Whether a constructor may note where the object is.
    is_trivially_copyable: bool = True

    @cached_property
    def scope(self) -> ClassScope:
        assert self.read_scope
        return self.read_scope()

    def complete(self) -> bool:
        """Lay it out if that is still to do, and say whether it is complete."""
        if lay_out := self.lay_out:
            self.lay_out = None  # A struct that contains itself will find itself incomplete.
            try:
                lay_out()
                self.is_complete = True
            finally:
                self.lay_out = None if self.is_complete else lay_out
        return self.is_complete

    @property
    def inner_records(self) -> list[Record]:
        """The classes of its bases and members."""
        return [inner for member in self.members.values() if (inner := record_within(member.type))]

    @property
    def bases(self) -> list[Member]:
        """Its direct bases. It has none while it is incomplete."""
        return [member for member in self.members.values() if member.is_base] if self.complete() else []

    def path_to(self, name: str) -> list[Member]:
        """The member of this name, after the anonymous members that hold it. Empty if there is none."""
        if name in self.members:
            return [self.members[name]]
        for member in self.members.values():
            if member.is_anonymous and isinstance(member.type, Structure):
                rest = member.type.record.path_to(name)
                if rest:
                    return [member, *rest]
        return []


@dataclass(frozen=True)
class Structure(_Qualified):
    """The type of a struct, a class or a union."""

    record: Record

    @property
    def ir(self) -> ir.Struct:
        return self.record.ir


@dataclass(frozen=True)
class FunctionType(_Qualified):
    """A function's type. No object and no expression has it, as a function's name stands for a pointer."""

    returns: CType
    parameters: tuple[CType, ...]

    def qualified(self, const: bool = False, volatile: bool = False) -> FunctionType:
        return self

    @property
    def ir(self) -> ir.Scalar:
        return ir.VOID


@dataclass(frozen=True)
class FunctionPointer(_Qualified):
    """A pointer to a function. In the IR it is a number: see `lowering/callees/function_pointers.py`."""

    target: FunctionType

    @property
    def ir(self) -> ir.Scalar:
        return ir.U64


CType = Basic | PointerTo | ReferenceTo | ArrayOf | Structure | FunctionType | FunctionPointer

VOID = Basic("void", ir.VOID, -1)
BOOL = Basic("bool", ir.BOOL, 0)
CHAR = Basic("char", PLAIN_CHAR, 1)
SIGNED_CHAR, UNSIGNED_CHAR = Basic("signed char", ir.I8, 1), Basic("unsigned char", ir.U8, 1)
SHORT, UNSIGNED_SHORT = Basic("short", ir.I16, 2), Basic("unsigned short", ir.U16, 2)
INT, UNSIGNED = Basic("int", ir.I32, 3), Basic("unsigned int", ir.U32, 3)
LONG, UNSIGNED_LONG = Basic("long", ir.I64, 4), Basic("unsigned long", ir.U64, 4)
LONG_LONG, UNSIGNED_LONG_LONG = Basic("long long", ir.I64, 5), Basic("unsigned long long", ir.U64, 5)
FLOAT, DOUBLE = Basic("float", ir.F32, 6), Basic("double", ir.F64, 7)
LONG_DOUBLE = Basic("long double", ir.F64, 8)  # As in nvcc's device code, it is no wider.
NULLPTR = PointerTo(Basic("nullptr_t", ir.VOID, -1))

WITHOUT_SIGN = {
    CHAR: UNSIGNED_CHAR,
    SHORT: UNSIGNED_SHORT,
    INT: UNSIGNED,
    LONG: UNSIGNED_LONG,
    LONG_LONG: UNSIGNED_LONG_LONG,
}
_SIGNED, _UNSIGNED = (SIGNED_CHAR, SHORT, INT, LONG), (UNSIGNED_CHAR, UNSIGNED_SHORT, UNSIGNED, UNSIGNED_LONG)
OF_SCALAR = {type.ir: type for type in (VOID, BOOL, *_SIGNED, *_UNSIGNED, FLOAT, DOUBLE)}


def array_of(element: CType, count: int) -> ArrayOf:
    return ArrayOf(element, count, const=element.const, volatile=element.volatile)


def pointer_to(target: CType) -> PointerTo | FunctionPointer:
    return FunctionPointer(target) if isinstance(target, FunctionType) else PointerTo(target)


def as_result(type: CType) -> CType:
    """What a function that is declared with this type returns. Only a class stays `const`."""
    return type if isinstance(type, Structure) else type.plain


def as_passed(type: CType) -> ir.Type:
    """The type that a parameter has in the IR, where a struct is passed by its address."""
    return ir.Pointer(type.ir) if isinstance(type, Structure) else type.ir


def is_void(type: CType) -> bool:
    return type.ir is ir.VOID


def is_number(type: CType) -> TypeGuard[Basic]:
    return isinstance(type, Basic) and type.ir is not ir.VOID


def is_integer(type: CType) -> TypeGuard[Basic]:
    return is_number(type) and not type.ir.is_float


def is_scoped_enum(type: CType) -> bool:
    return isinstance(type, Basic) and type.enumeration is not None and type.enumeration.is_scoped


def element_of(type: CType) -> CType:
    """The type itself or, for an array of any number of dimensions, that of one element."""
    while isinstance(type, ArrayOf):
        type = type.element
    return type


def record_within(type: CType) -> Record | None:
    """The struct that this is, or is an array of."""
    element = element_of(type)
    return element.record if isinstance(element, Structure) else None


def keeps_its_address(type: CType) -> bool:
    """Whether an object must be constructed where it will stay, as a copy of its bytes would not do."""
    record = record_within(type)
    return record is not None and record.keeps_its_address


def is_class_or_enum(type: CType) -> bool:
    """Whether it is a class or an enum, for which operators can be overloaded."""
    return isinstance(type, Structure) or (isinstance(type, Basic) and type.enumeration is not None)


def class_and_bases(type: CType) -> Iterator[Record]:
    """A class and all its bases."""
    if isinstance(type, Structure):
        yield type.record
        for base in type.record.bases:
            yield from class_and_bases(base.type)


def path_to_base(derived: CType, base: CType) -> list[Member]:
    """The bases that lead from a class to one of its bases. Empty if it is no base of that."""
    if isinstance(derived, Structure) and isinstance(base, Structure) and derived.record is not base.record:
        for step in derived.record.bases:
            rest = path_to_base(step.type, base)
            if rest or step.type == base.plain:
                return [step, *rest]
    return []


def are_related(first: CType, second: CType) -> bool:
    """Whether one is a base of the other."""
    return bool(path_to_base(first, second) or path_to_base(second, first))


def innermost_target(type: CType) -> CType:
    """The type without any of its pointers and references."""
    while isinstance(type, PointerTo | ReferenceTo):
        type = type.target
    return type


def as_word(title: str) -> str:
    """`Stack_float_8` for `Stack<float, 8>`."""
    return "_".join(re.findall(r"[\w$]+", title.replace("*", " pointer").replace("-", " minus")))


def library_name(type: CType) -> str:
    """The name of one of CUDA's plain structs, such as `float4`, and "" for any other type."""
    return type.record.name if isinstance(type, Structure) and type.record.is_library else ""


def promoted(type: Basic) -> Basic:
    """The integral promotion ([conv.prom]): arithmetic is never done in anything narrower than `int`."""
    if type.enumeration and type.enumeration.promoted:
        return type.enumeration.promoted
    return INT if type.rank < INT.rank else type.plain


def common_type(left: Basic, right: Basic) -> Basic:
    """The type in which two numbers are combined, by the usual arithmetic conversions ([expr])."""
    low, high = sorted((promoted(left), promoted(right)), key=lambda type: (type.rank, not type.ir.is_signed))
    if high.ir.is_signed and not low.ir.is_signed and low.ir.size == high.ir.size:
        return WITHOUT_SIGN[high]
    return high


def spell(type: CType, name: str = "") -> str:
    """The declaration of `name`, as C writes it: `const float *x`."""
    match type:
        case PointerTo(target) if type.plain != NULLPTR:
            inner = f"*{type.qualifiers}{name}".strip()
            return spell(target, f"({inner})" if isinstance(target, ArrayOf) else inner)
        case PointerTo(target):
            return spell(target, name)
        case ReferenceTo(target, is_rvalue):
            inner = f"&&{name}" if is_rvalue else f"&{name}"
            return spell(target, f"({inner})" if isinstance(target, ArrayOf) else inner)
        case ArrayOf(element, count):
            return spell(element, f"{name}[{count or ''}]")
        case FunctionPointer(target):
            return spell(target, f"(*{f'{type.qualifiers}{name}'.strip()})")
        case FunctionType(returns, parameters):
            return spell(returns, f"{name}({', '.join(map(str, parameters))})")
    return f"{type.qualifiers}{type.name if isinstance(type, Basic) else type.record.name} {name}".strip()
