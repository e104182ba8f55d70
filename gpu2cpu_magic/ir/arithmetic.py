"""What each arithmetic operation computes, on Python numbers.

The interpreter, the simplifier and the front end's constant expressions all come here. Every input has a
result: where C leaves one undefined, we choose one and every back end must match it.
"""

import ctypes
import math
import struct
from collections.abc import Callable
from functools import cache

from .nodes import Number
from .types import BOOL, F32, F64, I8, I32, U8, U32, Scalar

LARGEST_FLOAT = 3.4028234663852886e38
HALF_OVERFLOW = 65520.0  # The least number that rounds to a 16-bit infinity.
HALF_NAN = 0x7FFF


def fit(type: Scalar, exact: Number) -> Number:
    """Wrap an integer, or round a float, into `type`."""
    if type is F64:
        return float(exact)
    if type is F32:
        return ctypes.c_float(exact).value
    return ((int(exact) - type.lowest) & ((1 << type.bits) - 1)) + type.lowest


def to_bits(type: Scalar, value: Number) -> int:
    """The bits that hold the value in memory, as an unsigned integer."""
    if not type.is_float:
        return int(value) & ((1 << type.bits) - 1)
    (wide,) = struct.unpack("Q", struct.pack("d", value))
    if type is F64:
        return wide
    if math.isnan(value):  # A conversion would alter a signalling NaN's bits.
        return wide >> 63 << 31 | 0x7F800000 | wide >> 29 & 0x7FFFFF
    return struct.unpack("I", struct.pack("f", value))[0]


def from_bits(type: Scalar, bits: int) -> Number:
    """The value that these bits hold. It is the inverse of `to_bits`."""
    if type is BOOL:
        return int(bits != 0)
    if not type.is_float:
        return fit(type, bits)
    if type is F32:
        if bits & 0x7FFFFFFF <= 0x7F800000:
            return struct.unpack("f", struct.pack("I", bits))[0]
        bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
    return struct.unpack("d", struct.pack("Q", bits))[0]


def saturating_type(target: Scalar) -> Scalar:
    """The integer type to whose limits a float is clamped, on its way to `target`.

    nvcc converts to 32 bits at least, and a `char` or a `short` then keeps the low bits.
    """
    if target.bits >= 32:
        return target
    return I32 if target.is_signed else U32


def integer_for_nan(source: Scalar, target: Scalar) -> int:
    """What PTX's `cvt` makes of a NaN: 0, or only the top bit if either type has 64 bits."""
    if source is F32 and target.bits < 64:
        return 0
    return int(fit(target, 1 << (saturating_type(target).bits - 1)))


def convert(source: Scalar, type: Scalar, value: Number) -> Number:
    """C's conversion. A float that does not fit its integer gives what it does on a GPU."""
    if type is BOOL:
        return int(value != 0)
    if source.is_float and not type.is_float:
        if math.isnan(value):
            return integer_for_nan(source, type)
        wide = saturating_type(type)
        return fit(type, max(wide.lowest, min(wide.highest, value)))
    if type is F32 and isinstance(value, int) and abs(value) >> 53:
        # Going through a double would round twice. A sticky bit stands for the low bits instead.
        magnitude = abs(value)
        value = math.copysign((magnitude >> 11 | bool(magnitude & 0x7FF)) << 11, value)
    return fit(type, value)


def divide(type: Scalar, left: Number, right: Number) -> Number:
    """C's `/`. Integers round toward zero, and dividing one by zero sets every bit."""
    if type.is_float:
        return left / right if right else left * math.copysign(math.inf, right)
    if right == 0:
        return -1
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def remainder(type: Scalar, left: int, right: int) -> Number:
    return left - right * divide(type, left, right)


def shift_count(type: Scalar, count: int) -> int:
    """How far a shift goes. A GPU reads the count's low 32 bits as unsigned, and stops at the width."""
    return min(count & U32.highest, type.bits)


def minimum(_: Scalar, left: Number, right: Number) -> Number:
    """The smaller number. A NaN loses to a number, and a tie goes to `left`."""
    return right if right < left or left != left else left


def maximum(_: Scalar, left: Number, right: Number) -> Number:
    return right if right > left or left != left else left


@cache
def c_function(name: str, type: Scalar, arity: int) -> Callable[..., float]:
    """A function of the system's maths library, whose parameters and result are all of `type`."""
    c_type = ctypes.c_float if type is F32 else ctypes.c_double
    return ctypes.CFUNCTYPE(c_type, *[c_type] * arity)((name, ctypes.CDLL(None)))


def through_libm(name: str) -> Callable[..., float]:
    def call(type: Scalar, *operands: float) -> float:
        return c_function(f"{name}f" if type is F32 else name, type, len(operands))(*operands)

    return call


def atomic_update(kind: str, type: Scalar, old: Number, *operands: Number) -> Number:
    """What `atomic KIND` leaves in memory."""
    value = operands[-1]
    match kind:
        case "add":
            return fit(type, old + value)
        case "min" | "max":
            return min(old, value) if kind == "min" else max(old, value)
        case "and":
            return int(old) & int(value)
        case "or":
            return int(old) | int(value)
        case "xor":
            return int(old) ^ int(value)
        case "exchange":
            return value
        case "compare_exchange":
            return value if old == operands[0] else old
        case "increment":
            return 0 if old >= value else fit(U32, old + 1)
        case "decrement":
            return value if old == 0 or old > value else old - 1
    raise ValueError(f"there is no atomic {kind}")


def dot_bytes(type: Scalar, left: int, right: int, total: int) -> int:
    """The bytes are signed if the type is."""
    byte = I8 if type.is_signed else U8
    return total + sum(int(fit(byte, left >> shift) * fit(byte, right >> shift)) for shift in (0, 8, 16, 24))


def from_half(bits: int) -> Number:
    """A NaN keeps its payload, which `struct` would drop."""
    if bits & 0x7FFF > 0x7C00:
        return from_bits(F32, (bits & 0x8000) << 16 | 0x7FC00000 | (bits & 0x3FF) << 13)
    return float(struct.unpack("e", struct.pack("H", bits & 0xFFFF))[0])


def to_half(number: Number) -> int:
    """Every NaN becomes the one that a GPU makes."""
    if math.isnan(number):
        return HALF_NAN
    rounded = math.copysign(math.inf, number) if abs(number) >= HALF_OVERFLOW else number
    return int(struct.unpack("H", struct.pack("e", rounded))[0])
