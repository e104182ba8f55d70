"""Turns Python's arguments into the words of a launch record, going by the kernel's signature.

A number is one word. A pointer is two, its address and its size in bytes, so that the kernel can check its
accesses. A struct is packed into bytes, and passed as a pointer to those:

    scale(float by, float *x)    (2.0, np.zeros(8, np.float32))    =>    2.0, 0x7f3a..., 32

An array is never copied or converted, as the kernel must change it in place. One that does not suit is
refused, with the cure.
"""

import operator
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from ctypes import PYFUNCTYPE, addressof, c_char, c_char_p, c_uint64, c_void_p, py_object, pythonapi
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import combinations, starmap
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ...ir.arithmetic import LARGEST_FLOAT
from ...ir.nodes import Parameter
from ...ir.types import (
    BOOL,
    F32,
    F64,
    I8,
    U8,
    U16,
    U32,
    U64,
    Array,
    Field,
    Pointer,
    Scalar,
    Struct,
    Type,
    element_of,
)
from ...system import PLAIN_CHAR
from ...wording import counted
from ..textures import Texture
from . import tensors
from .dtypes import can_hold, dtype_of, is_half, spelling

FORMATS = {F32: "f4x", F64: "d", U64: "Q", BOOL: "Q"}  # Any other number is a signed word.
UNSIGNED_OF_SIZE = {number.size: number for number in (U8, U16, U32)}


class Passed(NamedTuple):
    """Memory that the kernel can reach. Holding the array keeps it alive."""

    name: str
    array: np.ndarray[Any, Any]
    target: Type
    is_writable: bool


@dataclass(slots=True)
class Bound:
    """A launch's arguments, converted: their words, and the memory that those point to."""

    values: list[int | float] = field(default_factory=list)
    memory: list[Passed] = field(default_factory=list)
    _: KW_ONLY
    changed: tuple[Any, ...] = ()  # PyTorch's tensors that the kernel writes to.
    no_alias: bool = True
    has_textures: bool = False
    table: Any = None  # Of the allocations in `memory`, if that has been made already.
    is_programs: bool = False  # A program's pointer may reach all of its allocation, even backwards.


def with_values(
    signature: Sequence[Parameter], values: Sequence[Any]
) -> Iterator[tuple[Parameter, Any, int]]:
    """Each parameter with its number and 0, or else with its address and its size."""
    words = iter(values)
    for parameter in signature:
        yield parameter, next(words), 0 if isinstance(parameter.type, Scalar) else next(words)


def first_words(signature: Sequence[Parameter]) -> list[int]:
    """Where each parameter starts among a launch's words."""
    return [word for _, word, _ in with_values(signature, range(2 * len(signature)))]


class _Refusal(Exception):
    """What is wrong with a value. `Binder` adds whose value it is."""

    def __init__(self, kind: type[Exception], problem: str) -> None:
        self.kind, self.problem = kind, problem
        self.member = ""  # The innermost one that is at fault, if the value is a struct or an array.


def _kind_of(value: Any) -> str:
    name = "array" if isinstance(value, np.ndarray) else type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def _detached(tensor: Any) -> Any:
    if problem := tensors.obstacle(tensor):
        raise _Refusal(ValueError, problem)
    return tensors.exportable(tensor)


def _number(type: Scalar, value: Any) -> int | float:
    if tensors.is_tensor(value) and not value.ndim:
        _detached(value)
        value = value.item()
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = value.item()
    if type is U64 and isinstance(value, np.ndarray):
        cure = "if it is a texture or a surface, pass gpu2cpu_magic.texture(array) or surface(array)"
        raise _Refusal(TypeError, f"takes a number, but got an array; {cure}")
    if not isinstance(value, Real):
        raise _Refusal(TypeError, f"takes a number, but got {_kind_of(value)}")
    if type.is_float:
        magnitude: Any = abs(value)
        if (LARGEST_FLOAT if type is F32 else sys.float_info.max) < magnitude < float("inf"):
            raise _Refusal(ValueError, "cannot hold a number that large")
        return float(value)
    try:
        whole = operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        raise _Refusal(TypeError, f"takes an integer, but got {value}; convert it with int()") from None
    if not type.lowest <= whole <= type.highest:
        raise _Refusal(ValueError, f"holds {type.lowest:,} to {type.highest:,}, but got {whole:,}")
    return whole


def _handle(name: str, texture: Texture, bound: Bound) -> int:
    """Adds a texture's or a surface's memory to `bound`, and gives its handle."""
    number = UNSIGNED_OF_SIZE[texture.array.itemsize]
    bound.memory.append(Passed(name, texture.array, number, texture.array.flags.writeable))
    bound.memory.append(Passed(f"{name}'s descriptor", texture.descriptor, U64, False))
    bound.has_textures = True
    return texture.descriptor.ctypes.data


def _viewed(value: Any, target: Type) -> tuple[np.ndarray[Any, Any], bool]:
    """The value's own memory as an array, and whether it may be written."""
    if isinstance(value, np.ndarray):
        return value, value.flags.writeable
    if isinstance(value, str | bytes) and target in (I8, PLAIN_CHAR):
        return np.frombuffer((value.encode() if isinstance(value, str) else value) + b"\0", np.int8), False
    if hasattr(value, "__dlpack__"):
        try:
            array = np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            problem = f"takes a tensor of plain numbers in the CPU's memory: {error}"
            raise _Refusal(TypeError, problem) from None
        return array, array.flags.writeable or not _is_read_only(value)
    if not isinstance(value, np.generic):
        with suppress(TypeError):
            array = np.asarray(memoryview(value))
            return array, array.flags.writeable
    wanted = spelling(dtype_of(element_of(target)))
    problem = f"takes an array, but got {_kind_of(value)}"
    raise _Refusal(TypeError, f"{problem}; make one with np.array(..., {wanted})")


def _is_read_only(tensor: Any) -> bool:
    """Whether DLPack's own flag says that the tensor is read-only.

    NumPy cannot be trusted: it says so of every tensor that predates the flag, and NumPy 2.1 of all.
    """
    try:
        capsule = tensor.__dlpack__(max_version=(1, 0))
    except TypeError:
        return False
    if "versioned" not in repr(capsule):
        return False
    pointer_in = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
    address = pointer_in(capsule, b"dltensor_versioned")
    _version, _owner, _deleter, flags = (c_uint64 * 4).from_address(address)
    return bool(flags & 1)


def _wrong_array(array: np.ndarray[Any, Any], target: Type) -> str:
    dtype = dtype_of(element_of(target))
    # NumPy converts records by position, and not by name.
    wanted, names, theirs = spelling(dtype), list(dtype.names or ()), list(array.dtype.names or ())
    in_order = f"[{names}]" if names != theirs and sorted(names) == sorted(theirs) else ""
    problem = f"takes an array of {wanted}, but got one of {array.dtype}"
    if names and not theirs:  # `astype` would copy each number into every member.
        return f"{problem}; if it holds the members side by side, pass it as .view({wanted})"
    may_be_packed = {array.dtype.kind, dtype.kind} <= set("iu") and array.itemsize < dtype.itemsize
    if may_be_packed:
        return f"{problem}; widen each number with .astype({wanted}), or pack several with .view({wanted})"
    return f"{problem}; convert it with {in_order}.astype({wanted})"


def _wrong_tensor(tensor: Any, target: Type) -> str:
    if not (wanted := tensors.dtype_for(target)):
        records = spelling(dtype_of(element_of(target)))
        return f"takes records, which PyTorch does not have; pass the tensor's .numpy().view({records})"
    return f"takes a tensor of {wanted}, but got one of {tensor.dtype}; convert it with .to({wanted})"


def _pointer(name: str, target: Type, value: Any, is_written: bool, bound: Bound) -> tuple[int, int]:
    """Checks an argument for a pointer, and adds its memory to `bound`. Returns its address and its size."""
    if value is None:
        return 0, 0
    is_list = isinstance(value, list | tuple) and len(value) > 0
    are_textures = is_list and target is U64 and isinstance(value[0], Texture)
    if are_textures or (isinstance(target, Pointer) and isinstance(value, list | tuple)):
        value = _packed(name, Array(target, len(value)), value, bound).view(np.uint64)
    is_tensor = tensors.is_tensor(value)
    array, is_writable = _viewed(_detached(value) if is_tensor else value, target)
    if not can_hold(array.dtype, target) and isinstance(target, Pointer):
        fix = "for its rows, pass list(array)" if array.ndim > 1 else "for one row, pass [array]"
        raise _Refusal(TypeError, f"takes a list of arrays, but got one array; {fix}")
    if not can_hold(array.dtype, target):
        raise _Refusal(TypeError, _wrong_tensor(value, target) if is_tensor else _wrong_array(array, target))
    if not array.flags.c_contiguous:
        problem = "takes a contiguous array in C order, but got a strided or transposed one"
        raise _Refusal(ValueError, f"{problem}; copy it with np.ascontiguousarray()")
    if is_written and not is_writable:
        problem = "is written by the kernel, but got a read-only array"
        raise _Refusal(ValueError, f"{problem}; pass a .copy() of it")
    if is_written and is_tensor:
        bound.changed += (value,)
    bound.memory.append(Passed(name, array, target, is_writable))
    return array.ctypes.data, array.nbytes


def _members(type: Struct, start: int = 0) -> dict[str, Field]:
    """A struct's members, by name. Those of a nameless struct or union count as its owner's."""
    members: dict[str, Field] = {}
    for member in type.fields.values():
        if member.name.startswith("_anonymous") and isinstance(member.type, Struct):
            members |= _members(member.type, start + member.offset)
        else:
            members[member.name] = replace(member, offset=start + member.offset)
    return members


def _overlap(first: Field, second: Field) -> bool:
    def bits(member: Field) -> range:
        shift, width = member.bits or (0, 8 * member.type.size)
        return range(8 * member.offset + shift, 8 * member.offset + shift + width)

    return bits(first).start in bits(second) or bits(second).start in bits(first)


def _given_members(name: str, type: Struct, value: Any) -> list[tuple[str, Field, Any]]:
    """The path, the field and the value of each member that a dict or a tuple gives.

    Every member must be given, unless it shares its place with one that is, as in a union.
    """
    members = _members(type)
    if isinstance(value, Sequence) and len(value) == len(members):
        value = dict(zip(members, value, strict=True))
    if isinstance(value, Mapping) and value.keys() <= members.keys():
        given = [members[key] for key in value]
        missing = [member for key, member in members.items() if key not in value]
        is_whole = all(any(_overlap(member, sibling) for sibling in given) for member in missing)
        if is_whole and not any(starmap(_overlap, combinations(given, 2))):
            return [(f"{name}.{key}", members[key], value[key]) for key in value]
    wanted = f"a dict or a tuple of {', '.join(members)}"
    raise _Refusal(TypeError, f"takes {wanted} for `{name}`, but got {value!r:.60}")


def _given_elements(name: str, type: Array, value: Any) -> list[tuple[str, Field, Any]]:
    if not isinstance(value, Sequence) or len(value) != type.count:
        raise _Refusal(TypeError, f"takes {type.count} values for `{name}`, but got {value!r:.60}")
    size = type.element.size
    return [(f"{name}[{k}]", Field("", type.element, k * size), element) for k, element in enumerate(value)]


def _bit_field(member: Field, value: Any) -> np.ndarray[Any, Any]:
    assert member.bits and isinstance(member.type, Scalar)
    shift, width = member.bits
    number = int(_number(member.type, value))
    lowest = -(1 << width - 1) if member.type.is_signed else 0
    if not lowest <= number < lowest + (1 << width):
        raise _Refusal(ValueError, f"has {width} bits, which cannot hold {number}")
    return np.frombuffer((number % (1 << width) << shift).to_bytes(member.type.size, "little"), np.uint8)


def _packed(name: str, type: Type, value: Any, bound: Bound) -> np.ndarray[Any, Any]:
    """The bytes of a struct or an array, from a dict, a sequence or a NumPy record."""
    if isinstance(type, Pointer):
        return np.array([_pointer(name, type.target, value, False, bound)[0]], np.uint64).view(np.uint8)
    if isinstance(value, Texture) and type is U64:
        value = _handle(name, value, bound)
    if isinstance(type, Scalar):
        return np.array([_number(type, value)], dtype_of(type)).view(np.uint8)
    if is_half(type) and dtype_of(type).kind == "f":
        return np.array([_number(F32, value)], np.float16).view(np.uint8)
    if is_half(type):  # A bfloat16 is the upper half of a float, rounded to the nearest even.
        bits = int(np.float32(_number(F32, value)).view(np.uint32))
        return np.array([min(bits + 0x7FFF + (bits >> 16 & 1) >> 16, 0xFFFF)], np.uint16).view(np.uint8)
    if isinstance(value, np.void | np.ndarray | np.complexfloating):
        if value.nbytes == type.size and can_hold(value.dtype, type):
            return np.frombuffer(value.tobytes(), np.uint8).copy()
        record: Any = value
        names = () if record.ndim else record.dtype.names
        value = {key: record[key][()] for key in names} if names else list(np.atleast_1d(record))
    assert isinstance(type, Struct | Array)
    packed = np.zeros(type.size, np.uint8)
    if isinstance(type, Struct):
        parts = _given_members(name, type, value)
    else:
        parts = _given_elements(name, type, value)
    for path, member, given in parts:
        try:
            part = _bit_field(member, given) if member.bits else _packed(path, member.type, given, bound)
        except _Refusal as refusal:
            refusal.member = refusal.member or path
            raise
        packed[member.offset : member.offset + len(part)] |= part
    return packed


def address_of(array: Any) -> int:
    """The address of a contiguous array. For plain numbers, this is quicker than `.ctypes.data`."""
    try:
        return addressof(c_char.from_buffer(array)) if array.dtype.kind in "iuf" else array.ctypes.data
    except (TypeError, ValueError):  # It is read-only, or empty.
        return array.ctypes.data


def _converter(parameter: Parameter, is_written: bool) -> Callable[[Any, Bound], None]:
    """A function that checks an argument for this parameter, and adds its words to a `Bound`.

    It has a fast path for the usual argument, as a small launch takes only microseconds in all.
    """
    name, kind = parameter.name, parameter.type
    if isinstance(kind, Pointer):
        target = kind.target
        usual = dtype_of(element_of(target))  # And then the latest that was accepted.

        def array(value: Any, bound: Bound) -> None:
            nonlocal usual
            if type(value) is np.ndarray and value.dtype is usual and value.flags.carray and value.size:
                bound.memory.append(tuple.__new__(Passed, (name, value, target, True)))
                bound.values += address_of(value), value.nbytes
            else:
                bound.values += _pointer(name, target, value, is_written, bound)
                usual = value.dtype if type(value) is np.ndarray else usual

        return array
    if isinstance(kind, Scalar):
        plain = float if kind.is_float else int
        low, high = (-LARGEST_FLOAT, LARGEST_FLOAT) if kind.is_float else (kind.lowest, kind.highest)

        def number(value: Any, bound: Bound) -> None:
            is_usual = type(value) is plain and low <= value <= high
            if not is_usual:
                is_texture = kind is U64 and isinstance(value, Texture)
                value = _handle(name, value, bound) if is_texture else _number(kind, value)
            bound.values.append(value)

        return number

    def record(value: Any, bound: Bound) -> None:
        packed = _packed(name, kind, value, bound)
        bound.memory.append(Passed(name, packed, kind, True))
        bound.values += packed.ctypes.data, packed.nbytes

    return record


def must_be_apart(first: int, second: int, written: Collection[int]) -> bool:
    """Whether `no_alias` forbids the pointers at these positions to overlap. Two that are only read may."""
    return first in written or second in written


class Binder:
    """Converts the arguments of one kernel's launches, and finds whether they alias.

    `written` has the positions of the parameters that the kernel writes through, and `variables` the address
    and size of each `__device__` variable that it names. `format` packs the words, for `struct`.
    """

    def __init__(
        self,
        kernel: str,
        signature: Sequence[Parameter],
        written: Sequence[int] = (),
        variables: Sequence[tuple[int, int]] = (),
    ) -> None:
        self.kernel, self._signature = kernel, signature
        self._converters = [_converter(parameter, at in written) for at, parameter in enumerate(signature)]
        self.format = "".join(
            FORMATS.get(parameter.type, "q") if isinstance(parameter.type, Scalar) else "QQ"
            for parameter in signature
        )
        words = first_words(signature)
        self.written_words = [words[at] for at in written]
        pointers = [at for at, parameter in enumerate(signature) if isinstance(parameter.type, Pointer)]
        # What must not overlap, by the words that hold the addresses.
        pairs = combinations(pointers, 2)
        self._pairs = [(words[a], words[b]) for a, b in pairs if must_be_apart(a, b, written)]
        self._variables = [(words[at], *variable) for at in pointers for variable in variables]

    def bind(self, arguments: Sequence[Any]) -> Bound:
        """Raises TypeError or ValueError, with the parameter's name, for an argument that does not suit."""
        if len(arguments) != len(self._converters):
            raise TypeError(self._wrong_count(len(arguments)))
        bound = Bound()
        for position, convert in enumerate(self._converters):
            try:
                convert(arguments[position], bound)
            except _Refusal as refusal:
                subject = f"{self.kernel}'s parameter `{self._signature[position].spelling}`"
                if refusal.member:
                    subject += f" has `{refusal.member}`, which"
                raise refusal.kind(f"{subject} {refusal.problem}") from None
        values = bound.values
        for first, second in self._pairs:  # An address is followed by its size.
            if -values[first + 1] < values[first] - values[second] < values[second + 1]:
                bound.no_alias = False
        for word, address, size in self._variables:
            if -values[word + 1] < values[word] - address < size:
                bound.no_alias = False
        return bound

    def _wrong_count(self, given: int) -> str:
        wanted = len(self._signature)
        declared = ", ".join(parameter.spelling for parameter in self._signature)
        missing = ", ".join(f"`{parameter.name}`" for parameter in self._signature[given:])
        fix = f"add {missing}" if missing else f"remove {given - wanted}"
        return f"{self.kernel}({declared}) takes {counted(wanted, 'argument')}, but got {given}; {fix}"
