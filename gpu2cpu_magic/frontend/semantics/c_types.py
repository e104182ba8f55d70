"""C++'s types, which say more than the IR's: `long` is not `long long`, and anything may be `const`.

Types are immutable and compare by value, but a class is known by its `Record` and an enum by its
`Enumeration`. Each has the type that stands for it in the IR as `ir`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeGuard

from ...diagnostics import Span
from ...ir import types as ir
from ...system import PLAIN_CHAR

if TYPE_CHECKING:
    from .classes.lambdas import Closure
    from .entities import Template
    from .names.class_scope import ClassScope
    from .names.scopes import Scope
    from .templates.specialisations import Definition

# The IR has no number of 128 bits, so one is kept in this struct.
WIDE = ir.Struct("__int128", {"low": ir.Field("low", ir.U64, 0), "high": ir.Field("high", ir.U64, 8)}, 16, 16)


@dataclass(frozen=True, kw_only=True)
class CType:
    """What all types share: the qualifiers `const` and `volatile`, and any alignment that a typedef gives."""

    const: bool = False
    volatile: bool = False
    asked_alignment: int = field(default=0, compare=False)

    @property
    def ir(self) -> ir.Type:
        return ir.VOID

    @property
    def alignment(self) -> int:
        return self.asked_alignment or self.ir.alignment

    def is_as_qualified_as(self, other: CType) -> bool:
        """Whether it has each of the other's qualifiers."""
        return self.const >= other.const and self.volatile >= other.volatile

    def qualified(self, const: bool = False, volatile: bool = False) -> Self:
        """The type with these qualifiers added."""
        if const <= self.const and volatile <= self.volatile:
            return self
        return replace(self, const=self.const or const, volatile=self.volatile or volatile)

    def qualified_as(self, other: CType) -> Self:
        return self.qualified(other.const, other.volatile)

    @property
    def plain(self) -> Self:
        """The type with no qualifiers."""
        return replace(self, const=False, volatile=False) if self.const or self.volatile else self

    @property
    def qualifiers(self) -> str:
        return ("const " if self.const else "") + ("volatile " if self.volatile else "")

    def declaring(self, name: str) -> str:
        """The declaration of `name`, as C writes it: `const float *x`."""
        return f"{self.qualifiers}{self.spelling} {name}".strip()

    @property
    def spelling(self) -> str:
        """The name of a type that is not made of others."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.declaring("")


@dataclass(eq=False)
class Enumeration:
    """The definition of an enum. `promoted` is the type in which its arithmetic is done."""

    is_scoped: bool
    is_fixed: bool  # Whether its underlying type was written, or is that of every scoped enum.
    home: Scope
    underlying: Basic
    promoted: Basic
    enumerators: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Basic(CType):
    """A number, an enum or `void`. Of two numbers, the one of lower `rank` is converted to the other."""

    name: str
    number: ir.Scalar
    rank: int
    enumeration: Enumeration | None = None

    @property
    def ir(self) -> ir.Type:
        return WIDE if self.number.size == WIDE.size else self.number

    @property
    def spelling(self) -> str:
        return self.name


@dataclass(frozen=True)
class NullPointer(CType):
    """The type of `nullptr`."""

    spelling = "nullptr_t"

    @property
    def ir(self) -> ir.Type:
        return ir.Pointer(ir.VOID)


@dataclass(frozen=True)
class Untyped(CType):
    """Stands for the type of what has none: a list in braces, or a name that several functions have."""

    name: str

    @property
    def spelling(self) -> str:
        return self.name


def _around(target: CType, declarator: str) -> str:
    """The declaration of a pointer or a reference, which needs brackets before `[` or `(`."""
    return target.declaring(f"({declarator})" if isinstance(target, ArrayOf | FunctionType) else declarator)


@dataclass(frozen=True)
class PointerTo(CType):
    """A pointer. One to a function is a number in the IR: see `lowering/dispatch.py`."""

    target: CType

    @property
    def ir(self) -> ir.Type:
        return ir.U64 if isinstance(self.target, FunctionType) else ir.Pointer(self.target.ir)

    def declaring(self, name: str) -> str:
        return _around(self.target, f"*{self.qualifiers}{name}".strip())


@dataclass(frozen=True)
class MemberPointer(CType):
    """`target owner::*`. It is a number in the IR: see `expressions/member_pointers.py`."""

    owner: CType
    target: CType

    @property
    def ir(self) -> ir.Type:
        return ir.I64

    @property
    def is_to_function(self) -> bool:
        return isinstance(self.target, FunctionType)

    @property
    def null(self) -> int:
        return 0 if self.is_to_function else -1

    def declaring(self, name: str) -> str:
        return _around(self.target, f"{self.owner}::*{self.qualifiers}{name}".strip())


@dataclass(frozen=True)
class ReferenceTo(CType):
    """`T &`, or `T &&` if it `is_rvalue`.

    Only a variable, a member, a parameter or a result has this type. An expression has the `target`.
    """

    target: CType
    is_rvalue: bool = False

    def qualified(self, const: bool = False, volatile: bool = False) -> Self:
        return self

    @property
    def ir(self) -> ir.Type:
        return ir.U64 if isinstance(self.target, FunctionType) else ir.pointer_into(self.target.ir)

    def declaring(self, name: str) -> str:
        return _around(self.target, f"&&{name}" if self.is_rvalue else f"&{name}")


@dataclass(frozen=True)
class ArrayOf(CType):
    """An array. A `count` of 0 stands for `[]`. Qualifiers belong to the elements, and are repeated here."""

    element: CType
    count: int

    def of(self, element: CType) -> Self:
        """An array of the same length, of other elements."""
        return replace(self, element=element, const=element.const, volatile=element.volatile)

    def qualified(self, const: bool = False, volatile: bool = False) -> Self:
        return self.of(self.element.qualified(const, volatile)) if const or volatile else self

    @property
    def plain(self) -> Self:
        return self.of(self.element.plain) if self.const or self.volatile else self

    @property
    def ir(self) -> ir.Type:
        return ir.Array(self.element.ir, self.count)

    @property
    def alignment(self) -> int:
        return self.asked_alignment or self.element.alignment

    def declaring(self, name: str) -> str:
        return self.element.declaring(f"{name}[{self.count or ''}]")


@dataclass(frozen=True)
class FunctionType(CType):
    """A function's type. One that `is_variadic` ends in C's `...`."""

    returns: CType
    parameters: tuple[CType, ...]
    is_variadic: bool = False
    is_noexcept: bool = False
    suffix: tuple[str, ...] = ()  # A member function's `const`, `volatile`, and `&` or `&&`.

    @property
    def without_noexcept(self) -> FunctionType:
        return replace(self, is_noexcept=False)

    def qualified(self, const: bool = False, volatile: bool = False) -> Self:
        return self

    def declaring(self, name: str) -> str:
        parameters = [*map(str, self.parameters), "..."] if self.is_variadic else map(str, self.parameters)
        suffix = "".join(f" {word}" for word in self.suffix) + (" noexcept" if self.is_noexcept else "")
        return self.returns.declaring(f"{name}({', '.join(parameters)}){suffix}")


@dataclass(frozen=True, slots=True)
class Bits:
    """Where a bit-field lies within the number that holds it."""

    shift: int
    width: int


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    """A data member or a base, at its `offset` in bytes. The memory that holds it has the type `storage`."""

    name: str
    type: CType
    offset: int
    storage: CType
    bits: Bits | None = None
    default: Any = None  # The syntax of its initialiser.
    is_anonymous: bool = False  # A nameless struct or union, whose members count as its owner's.
    is_base: bool = False
    is_mutable: bool = False
    is_packed: bool = False  # Whether it may lie at an address that does not suit its type.

    @property
    def is_empty(self) -> bool:
        """An empty base takes no room, and so is no field in the IR."""
        return self.is_base and isinstance(self.type, Structure) and not self.type.record.used_bytes


Path = tuple[Member, ...]  # The bases and members that lead from an object to a part of it.


@dataclass(eq=False)
class Record:
    """The definition of a struct, a class or a union. Until it is complete, it can only be pointed to."""

    name: str
    ir: ir.Struct
    is_union: bool = False
    members: dict[str, Member] = field(default_factory=dict)  # With its bases, in the order of construction.
    is_complete: bool = False
    is_library: bool = False  # One of CUDA's plain structs, such as `float4`.
    lay_out: Callable[[], None] | None = None  # Reads the definition, when more than a pointer is needed.
    read_scope: Callable[[], ClassScope | None] | None = None  # Gives None if it is only declared.
    known_scope: ClassScope | None = None
    template: Template | None = None
    arguments: tuple[Any, ...] = ()  # Of that template.
    first_use: Span | None = None  # Where that template was given them.
    definition: Definition | None = None  # The primary template or the specialisation that it was read from.
    closure: Closure | None = None  # If it is the class of a lambda.
    is_dynamic: bool = False  # Whether it has virtual functions, and so starts with a `vptr`.
    vptr: Member | None = None  # Unless it shares a base's.
    used_bytes: int = 0  # As a base. A derived class may use the padding after those.
    is_pod: bool = True  # What C++98 calls plain old data, whose padding is its own.
    # The special member functions that are plainly trivial, so that no overloads need be weighed.
    simple: frozenset[str] = frozenset()

    @property
    def is_defined(self) -> bool:
        """Whether it has a body, so that names can be looked up in its `scope`."""
        if self.read_scope and not self.known_scope:
            self.known_scope = self.read_scope()
        return self.known_scope is not None

    @property
    def scope(self) -> ClassScope:
        assert self.is_defined and self.known_scope
        return self.known_scope

    def complete(self) -> bool:
        """Lay it out if that is still to do, and say whether it is complete."""
        if (lay_out := self.lay_out) and self.is_defined:
            self.lay_out = None  # A struct that contains itself will find itself incomplete.
            try:
                lay_out()
            finally:
                self.lay_out = None if self.is_complete else lay_out
        return self.is_complete

    @property
    def bases(self) -> list[Member]:
        """Its direct bases. They are known as soon as its layout has begun."""
        if not self.is_complete and self.is_defined and self.scope.body.bases:
            self.complete()
        return [member for member in self.members.values() if member.is_base]

    def path_to(self, name: str) -> Path:
        """Its own member of this name, after the anonymous members that hold it. Empty if there is none."""
        if name in self.members:
            return (self.members[name],)
        for member in self.members.values():
            if member.is_anonymous and (rest := record_of(member.type).path_to(name)):
                return (member, *rest)
        return ()


@dataclass(frozen=True)
class Structure(CType):
    """The type of a struct, a class or a union."""

    record: Record

    @property
    def ir(self) -> ir.Struct:
        return self.record.ir

    @property
    def spelling(self) -> str:
        return self.record.name


VOID = Basic("void", ir.VOID, -1)
BOOL = Basic("bool", ir.BOOL, 0)
CHAR = Basic("char", PLAIN_CHAR, 1)
SIGNED_CHAR, UNSIGNED_CHAR = Basic("signed char", ir.I8, 1), Basic("unsigned char", ir.U8, 1)
SHORT, UNSIGNED_SHORT = Basic("short", ir.I16, 2), Basic("unsigned short", ir.U16, 2)
INT, UNSIGNED = Basic("int", ir.I32, 3), Basic("unsigned int", ir.U32, 3)
LONG, UNSIGNED_LONG = Basic("long", ir.I64, 4), Basic("unsigned long", ir.U64, 4)
LONG_LONG, UNSIGNED_LONG_LONG = Basic("long long", ir.I64, 5), Basic("unsigned long long", ir.U64, 5)
INT128 = Basic("__int128", ir.Scalar("i128", "signed", 16), 6)
UNSIGNED_INT128 = Basic("unsigned __int128", ir.Scalar("u128", "unsigned", 16), 6)
FLOAT, DOUBLE = Basic("float", ir.F32, 7), Basic("double", ir.F64, 8)
LONG_DOUBLE = Basic("long double", ir.F64, 9)  # As in nvcc's device code, it is no wider.
WCHAR, CHAR16, CHAR32 = (
    Basic("wchar_t", ir.I32, 2),
    Basic("char16_t", ir.U16, 2),
    Basic("char32_t", ir.U32, 2),
)
WIDE_CHARACTERS = (WCHAR, CHAR16, CHAR32)
SIZE, DIFFERENCE = UNSIGNED_LONG, LONG
NULLPTR, ANY_POINTER, BYTE_POINTER = NullPointer(), PointerTo(VOID), PointerTo(CHAR)
WITHOUT_SIGN = {
    CHAR: UNSIGNED_CHAR,
    SHORT: UNSIGNED_SHORT,
    INT: UNSIGNED,
    LONG: UNSIGNED_LONG,
    LONG_LONG: UNSIGNED_LONG_LONG,
    INT128: UNSIGNED_INT128,
}
_SIGNED, _UNSIGNED = (SIGNED_CHAR, SHORT, INT, LONG), (UNSIGNED_CHAR, UNSIGNED_SHORT, UNSIGNED, UNSIGNED_LONG)
OF_SCALAR = {type.number: type for type in (VOID, BOOL, *_SIGNED, *_UNSIGNED, FLOAT, DOUBLE)}


# ---- Making types from others


def array_of(element: CType, count: int) -> ArrayOf:
    return ArrayOf(element, count, const=element.const, volatile=element.volatile)


def reference_to(target: CType, is_rvalue: bool = False) -> ReferenceTo:
    """A reference. One to a reference collapses, and is `&&` only if both are ([dcl.ref])."""
    if isinstance(target, ReferenceTo):
        return ReferenceTo(target.target, target.is_rvalue and is_rvalue)
    return ReferenceTo(target, is_rvalue)


def without_reference(type: CType) -> CType:
    return type.target if isinstance(type, ReferenceTo) else type


def decayed(type: CType) -> CType:
    """The type of the value that an object gives. An array or a function gives a pointer."""
    if isinstance(type, ArrayOf):
        return PointerTo(type.element)
    return PointerTo(type) if isinstance(type, FunctionType) else type.plain


def as_operand(type: CType) -> CType:
    """The type that a conversion or an operator starts from. A class stays as it is, and all else decays."""
    return type if isinstance(type, Structure) else decayed(type)


def as_result(type: CType) -> CType:
    """The type of a prvalue that is declared with this type. Only a class or an array stays `const`."""
    return type if isinstance(type, Structure | ArrayOf) else type.plain


def element_of(type: CType) -> CType:
    """The type itself or, for an array of any number of dimensions, that of one element."""
    while isinstance(type, ArrayOf):
        type = type.element
    return type


def room_for(type: CType) -> int:
    """What `sizeof` gives. A pointer to a member function has 16 bytes, of which we use only 8."""
    element = element_of(type)
    return type.ir.size * (2 if isinstance(element, MemberPointer) and element.is_to_function else 1)


def promoted(type: Basic) -> Basic:
    """The integral promotion ([conv.prom]): arithmetic is never done in anything narrower than `int`."""
    if type.enumeration:
        return type.enumeration.promoted
    if type.rank >= INT.rank:
        return type.plain
    return UNSIGNED if type.number is ir.U32 else INT


def common_type(left: Basic, right: Basic) -> Basic:
    """The type in which two numbers are combined, by the usual arithmetic conversions ([expr])."""
    both = promoted(left), promoted(right)
    low, high = sorted(both, key=lambda type: (type.rank, not type.number.is_signed))
    if high.number.is_signed and not low.number.is_signed and low.number.size == high.number.size:
        return WITHOUT_SIGN[high]
    return high


# ---- Kinds of types


def is_void(type: CType) -> bool:
    return isinstance(type, Basic) and type.number is ir.VOID


def is_number(type: CType) -> TypeGuard[Basic]:
    """Whether it is an arithmetic type or an enum."""
    return isinstance(type, Basic) and type.number is not ir.VOID


def is_integer(type: CType) -> TypeGuard[Basic]:
    return is_number(type) and not type.number.is_float


def is_float(type: CType) -> bool:
    return isinstance(type, Basic) and type.number.is_float


def enumeration_of(type: CType) -> Enumeration | None:
    return type.enumeration if isinstance(type, Basic) else None


def is_scoped_enum(type: CType) -> bool:
    return isinstance(type, Basic) and type.enumeration is not None and type.enumeration.is_scoped


def is_arithmetic(type: CType) -> TypeGuard[Basic]:
    """Whether arithmetic can be done on it, as it can on an enum that is not scoped."""
    return is_number(type) and not is_scoped_enum(type)


def is_class_or_enum(type: CType) -> bool:
    """Whether it is a class or an enum, for which operators can be overloaded."""
    return isinstance(type, Structure) or enumeration_of(type) is not None


def is_scalar(type: CType) -> bool:
    return is_number(type) or isinstance(type, PointerTo | NullPointer | MemberPointer)


def function_of(type: CType) -> FunctionType | None:
    """The function's type that it is, or points or refers to."""
    target = type.target if isinstance(type, PointerTo | ReferenceTo) else type
    return target if isinstance(target, FunctionType) else None


# ---- Classes


def record_of(type: CType) -> Record:
    """The definition of what is known to be a class."""
    assert isinstance(type, Structure)
    return type.record


def record_within(type: CType) -> Record | None:
    """The struct that this is, or is an array of."""
    element = element_of(type)
    return element.record if isinstance(element, Structure) else None


def scalars_in(type: CType) -> Iterator[CType]:
    """The types of all the parts of an object that are no arrays or classes."""
    if record := record_within(type):
        for member in record.members.values():
            yield from scalars_in(member.type)
    else:
        yield element_of(type)


def subobjects(record: Record, path: Path = ()) -> Iterator[tuple[Record, Path]]:
    """A class and all its bases, each with the way to it. A base that is inherited twice comes twice."""
    yield record, path
    for base in record.bases:
        yield from subobjects(record_of(base.type), (*path, base))


def class_and_bases(type: CType) -> list[Record]:
    return [record for record, _ in subobjects(type.record)] if isinstance(type, Structure) else []


def paths_to_base(derived: CType, base: CType) -> list[Path]:
    """The ways from a class to one of its bases. With more than one, that base is ambiguous."""
    if not (isinstance(derived, Structure) and isinstance(base, Structure)) or derived.record is base.record:
        return []
    return [path for record, path in subobjects(derived.record) if record is base.record]


def is_base(base: CType, derived: CType) -> bool:
    return bool(paths_to_base(derived, base))


def is_same_or_base(base: CType, derived: CType) -> bool:
    """Whether the two are reference-related ([dcl.init.ref]). A function may lose its `noexcept`."""
    if isinstance(derived, FunctionType):
        return base in (derived, derived.without_noexcept)
    return base.plain == derived.plain or is_base(base, derived)


def offset_of(path: Path) -> int:
    return sum(member.offset for member in path)


def library_name(type: CType) -> str:
    """The name of one of CUDA's plain structs, such as `float4`, and "" for any other type."""
    return type.record.name if isinstance(type, Structure) and type.record.is_library else ""


def as_word(title: str) -> str:
    """`Stack_float_8` for `Stack<float, 8>`."""
    return "_".join(re.findall(r"[\w$]+", title.replace("*", " pointer").replace("-", " minus")))
