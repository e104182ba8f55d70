"""Turns Python's arguments into the words of a launch record, going by the kernel's signature."""

import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import PYFUNCTYPE, addressof, c_char, c_char_p, c_uint64, c_void_p, py_object, pythonapi
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import accumulate, combinations, starmap
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ...ir.arithmetic import LARGEST_FLOAT
from ...ir.nodes import Parameter
from ...ir.types import BOOL, F32, F64, I8, U64, Array, Field, Pointer, Scalar, Struct, Type, element_of
from ...system import PLAIN_CHAR
from . import tensors
from .dtypes import can_hold, dtype_of, is_half, spelling


class Passed(NamedTuple):
    """Memory that the kernel can reach. Holding the array keeps it alive."""

    name: str
    array: np.ndarray[Any, Any]
    target: Type
    is_writable: bool


@dataclass(slots=True)
class Bound:
    values: list[int | float] = field(default_factory=list)
    memory: list[Passed] = field(default_factory=list)
    _: KW_ONLY
    changed: tuple[Any, ...] = ()  # PyTorch's tensors that the kernel writes to.
    no_alias: bool = True
    is_programs: bool = False  # A program's pointer may reach all of its allocation, even backwards.


def with_values(
    signature: Sequence[Parameter], values: Sequence[Any]
) -> Iterator[tuple[Parameter, Any, int]]:
    """Each parameter with its number and 0, or else with its address and its size."""
    words = iter(values)
    for each in signature:
        yield each, next(words), 0 if isinstance(each.type, Scalar) else next(words)


class _Refusal(Exception):
    """What is wrong with a value. `Binder` adds whose value it is."""

    def __init__(self, kind: type[Exception], problem: str) -> None:
        self.kind, self.problem = kind, problem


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
            raise _Refusal(
                TypeError, f"takes a tensor of plain numbers in the CPU's memory: {error}"
            ) from None
        return array, array.flags.writeable or not _is_read_only(value)
    if not isinstance(value, np.generic):
        try:
            array = np.asarray(memoryview(value))
            return array, array.flags.writeable
        except TypeError:
            pass
    wanted = spelling(dtype_of(element_of(target)))
    raise _Refusal(
        TypeError, f"takes an array, but got {_kind_of(value)}; make one with np.array(..., {wanted})"
    )


def _is_read_only(tensor: Any) -> bool:
    """By DLPack's own flag. NumPy says so of every tensor that predates the flag, and NumPy 2.1 of all."""
    try:
        capsule = tensor.__dlpack__(max_version=(1, 0))
    except TypeError:
        return False
    if "versioned" not in repr(capsule):
        return False
    pointer_in = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
    _version, _owner, _deleter, flags = (c_uint64 * 4).from_address(
        pointer_in(capsule, b"dltensor_versioned")
    )
    return bool(flags & 1)


def _wrong_array(array: np.ndarray[Any, Any], target: Type) -> str:
    dtype = dtype_of(element_of(target))
    # NumPy converts records by position, and not by name.
    wanted, names, theirs = spelling(dtype), list(dtype.names or ()), list(array.dtype.names or ())
    in_order = f"[{names}]" if names != theirs and sorted(names) == sorted(theirs) else ""
    problem = f"takes an array of {wanted}, but got one of {array.dtype}"
    return f"{problem}; convert it with {in_order}.astype({wanted})"


def _wrong_tensor(tensor: Any, target: Type) -> str:
    if not (wanted := tensors.dtype_for(target)):
        records = spelling(dtype_of(element_of(target)))
        return f"takes records, which PyTorch does not have; pass the tensor's .numpy().view({records})"
    return f"takes a tensor of {wanted}, but got one of {tensor.dtype}; convert it with .to({wanted})"


def _pointer(name: str, target: Type, value: Any, is_written: bool, bound: Bound) -> tuple[int, int]:
    """The address and the size."""
    if value is None:
        return 0, 0
    if isinstance(target, Pointer) and isinstance(value, list | tuple):
        value = _packed(name, Array(target, len(value)), value, bound).view(np.uint64)
    is_tensor = tensors.is_tensor(value)
    array, is_writable = _viewed(_detached(value) if is_tensor else value, target)
    if not can_hold(array.dtype, target) and isinstance(target, Pointer):
        fix = "for its rows, pass list(array)" if array.ndim > 1 else "for one row, pass [array]"
        raise _Refusal(TypeError, f"takes a list of arrays, but got one array; {fix}")
    if not can_hold(array.dtype, target):
        raise _Refusal(TypeError, _wrong_tensor(value, target) if is_tensor else _wrong_array(array, target))
    if not array.flags.c_contiguous:
        raise _Refusal(
            ValueError,
            "takes a contiguous array in C order, but got a strided or transposed one; "
            "copy it with np.ascontiguousarray()",
        )
    if is_written and not is_writable:
        raise _Refusal(
            ValueError, "is written by the kernel, but got a read-only array; pass a .copy() of it"
        )
    if is_written and is_tensor:
        bound.changed += (value,)
    bound.memory.append(Passed(name, array, target, is_writable))
    return array.ctypes.data, array.nbytes


def _members(type: Struct, start: int = 0) -> dict[str, Field]:
    """Those of a nameless struct or union count as its owner's."""
    members: dict[str, Field] = {}
    for each in type.fields.values():
        if each.name.startswith("_anonymous") and isinstance(each.type, Struct):
            members |= _members(each.type, start + each.offset)
        else:
            members[each.name] = replace(each, offset=start + each.offset)
    return members


def _overlap(one: Field, other: Field) -> bool:
    def bits(member: Field) -> range:
        shift, width = member.bits or (0, 8 * member.type.size)
        return range(8 * member.offset + shift, 8 * member.offset + shift + width)

    return bits(one).start in bits(other) or bits(other).start in bits(one)


def _given_members(name: str, type: Struct, value: Any) -> list[tuple[str, Field, Any]]:
    """Every member must be given, unless it shares its place with one that is, as in a union."""
    members = _members(type)
    if isinstance(value, Sequence) and len(value) == len(members):
        value = dict(zip(members, value, strict=True))
    if isinstance(value, Mapping) and value.keys() <= members.keys():
        given = [members[key] for key in value]
        is_whole = all(key in value or any(_overlap(members[key], each) for each in given) for key in members)
        if is_whole and not any(starmap(_overlap, combinations(given, 2))):
            return [(f"{name}.{key}", members[key], each) for key, each in value.items()]
    wanted = f"a dict or a tuple of {', '.join(members)}"
    raise _Refusal(TypeError, f"takes {wanted} for `{name}`, but got {value!r:.60}")


def _given_elements(name: str, type: Array, value: Any) -> list[tuple[str, Field, Any]]:
    if not isinstance(value, Sequence) or len(value) != type.count:
        raise _Refusal(TypeError, f"takes {type.count} values for `{name}`, but got {value!r:.60}")
    size = type.element.size
    return [(f"{name}[{k}]", Field("", type.element, k * size), each) for k, each in enumerate(value)]


def _bit_field(member: Field, value: Any) -> np.ndarray[Any, Any]:
    assert member.bits and isinstance(member.type, Scalar)
    (shift, width), number = member.bits, int(_number(member.type, value))
    if not 0 <= number + (member.type.is_signed << width - 1) < 1 << width:
        raise _Refusal(ValueError, f"has {width} bits, which cannot hold {number}")
    return np.frombuffer((number % (1 << width) << shift).to_bytes(member.type.size, "little"), np.uint8)


def _packed(name: str, type: Type, value: Any, bound: Bound) -> np.ndarray[Any, Any]:
    """The bytes of a struct or an array, from a dict, a sequence or a NumPy record."""
    if isinstance(type, Pointer):
        return np.array([_pointer(name, type.target, value, False, bound)[0]], np.uint64).view(np.uint8)
    if isinstance(type, Scalar):
        return np.array([_number(type, value)], dtype_of(type)).view(np.uint8)
    if is_half(type) and dtype_of(type).kind == "f":
        return np.array([_number(F32, value)], np.float16).view(np.uint8)
    if is_half(type):
        bits = int(np.float32(_number(F32, value)).view(np.uint32))
        return np.array([min(bits + 0x7FFF + (bits >> 16 & 1) >> 16, 0xFFFF)], np.uint16).view(np.uint8)
    if isinstance(value, np.void | np.ndarray | np.complexfloating):
        if value.nbytes == type.size and can_hold(value.dtype, type):
            return np.frombuffer(value.tobytes(), np.uint8).copy()
        record: Any = value
        names = () if record.ndim else record.dtype.names
        value = {each: record[each][()] for each in names} if names else list(np.atleast_1d(record))
    assert isinstance(type, Struct | Array)
    packed = np.zeros(type.size, np.uint8)
    parts = (
        _given_members(name, type, value) if isinstance(type, Struct) else _given_elements(name, type, value)
    )
    for path, member, each in parts:
        try:
            part = _bit_field(member, each) if member.bits else _packed(path, member.type, each, bound)
        except _Refusal as refusal:
            if not refusal.problem.startswith("has `"):
                refusal.problem = f"has `{path}`, which {refusal.problem}"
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
    """Each has a short cut for the usual argument, as a small launch takes only microseconds."""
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
        plain, low, high = (
            (float, -LARGEST_FLOAT, LARGEST_FLOAT) if kind.is_float else (int, kind.lowest, kind.highest)
        )

        def number(value: Any, bound: Bound) -> None:
            bound.values.append(
                value if type(value) is plain and low <= value <= high else _number(kind, value)
            )

        return number

    def record(value: Any, bound: Bound) -> None:
        packed = _packed(name, kind, value, bound)
        bound.memory.append(Passed(name, packed, kind, True))
        bound.values += packed.ctypes.data, packed.nbytes

    return record


class Binder:
    """`written` has the positions of the parameters that the kernel writes through, and `variables` the
    address and size of each `__device__` variable that it names."""

    def __init__(
        self,
        kernel: str,
        signature: Sequence[Parameter],
        written: Sequence[int] = (),
        variables: Sequence[tuple[int, int]] = (),
    ) -> None:
        self.kernel, self._signature = kernel, signature
        self._converters = [_converter(each, position in written) for position, each in enumerate(signature)]
        formats: dict[Type, str] = {F32: "f4x", F64: "d", U64: "Q", BOOL: "Q"}
        self.format = "".join(
            formats.get(each.type, "q" if isinstance(each.type, Scalar) else "QQ") for each in signature
        )
        words = accumulate((1 if isinstance(each.type, Scalar) else 2 for each in signature), initial=0)
        pointers = {
            k: word
            for k, (each, word) in enumerate(zip(signature, words, strict=False))
            if isinstance(each.type, Pointer)
        }
        self._pairs = [
            (pointers[a], pointers[b]) for a, b in combinations(pointers, 2) if a in written or b in written
        ]
        self._rivals = [(word, *variable) for word in pointers.values() for variable in variables]

    def bind(self, arguments: Sequence[Any]) -> Bound:
        if len(arguments) != len(self._converters):
            raise TypeError(self._wrong_count(len(arguments)))
        bound = Bound()
        for position, convert in enumerate(self._converters):
            try:
                convert(arguments[position], bound)
            except _Refusal as refusal:
                subject = f"{self.kernel}'s parameter `{self._signature[position].spelling}`"
                raise refusal.kind(f"{subject} {refusal.problem}") from None
        values = bound.values
        for one, other in self._pairs:  # An address is followed by its size.
            if -values[one + 1] < values[one] - values[other] < values[other + 1]:
                bound.no_alias = False
        for one, address, size in self._rivals:
            if -values[one + 1] < values[one] - address < size:
                bound.no_alias = False
        return bound

    def _wrong_count(self, given: int) -> str:
        declared, wanted = ", ".join(each.spelling for each in self._signature), len(self._signature)
        missing = ", ".join(f"`{each.name}`" for each in self._signature[given:])
        fix = f"add {missing}" if missing else f"remove {given - wanted}"
        return (
            f"{self.kernel}({declared}) takes {wanted} argument{'s' * (wanted != 1)}, but got {given}; {fix}"
        )
