"""Operations that are one or two instructions on some CPUs, where LLVM would not find those by itself.

Each looks at the features of the CPU in this machine, and has a plain form for any other.
"""

from collections.abc import Callable
from functools import partial

from llvmlite import ir

from ....ir.arithmetic import HALF_NAN
from .builder import INT, CodeBuilder, element_of, lanes_in, like, vector

SHORT = ir.IntType(16)


def in_pieces(code: CodeBuilder, lanes: int, compute: Callable[..., ir.Value], *values: ir.Value) -> ir.Value:
    """Applies a function to so many lanes of the values at a time, and joins its results."""
    starts = range(0, lanes_in(*values), lanes)
    pieces = [[code.slice(value, start, lanes) for value in values] for start in starts]
    return code.joined([compute(*piece) for piece in pieces])


def dot_bytes(
    code: CodeBuilder, is_signed: bool, left: ir.Value, right: ir.Value, total: ir.Value
) -> ir.Value:
    """`total` plus the products of the four bytes of `left` with those of `right`, in each lane."""
    lanes = lanes_in(total)
    for feature, piece in (("avx512bw", 16), ("avx2", 8)):
        if lanes >= piece and code.vectors.has(feature):
            return in_pieces(code, piece, partial(_dot_bytes_by_shorts, code, is_signed), left, right, total)
    shift_right = code.ashr if is_signed else code.lshr
    for above in (0, 8, 16, 24):
        bytes = [shift_right(code.shl(word, like(word, above)), like(word, 24)) for word in (left, right)]
        total = code.add(total, code.mul(*bytes))
    return total


def _dot_bytes_by_shorts(
    code: CodeBuilder, is_signed: bool, left: ir.Value, right: ir.Value, total: ir.Value
) -> ir.Value:
    """The instruction multiplies pairs of shorts, so it takes the even bytes and then the odd ones."""
    shift_right = code.ashr if is_signed else code.lshr
    name = "x86.avx2.pmadd.wd" if lanes_in(total) == 8 else "x86.avx512.pmaddw.d.512"
    pairs = [code.bitcast(word, vector(SHORT, 2 * lanes_in(total))) for word in (left, right)]
    for above in (0, 8):
        bytes = [shift_right(code.shl(pair, like(pair, above)), like(pair, 8)) for pair in pairs]
        total = code.add(total, code.intrinsic(name, total.type, bytes))
    return total


def from_half(code: CodeBuilder, bits: ir.Value) -> ir.Value:
    lanes = lanes_in(bits)
    halves = code.bitcast(code.resize(bits, SHORT), vector(ir.HalfType(), lanes))
    return code.fpext(halves, vector(ir.FloatType(), lanes))


def to_half(code: CodeBuilder, number: ir.Value) -> ir.Value:
    lanes = lanes_in(number)
    bits = code.bitcast(code.fptrunc(number, vector(ir.HalfType(), lanes)), vector(SHORT, lanes))
    return code.select(code.fcmp_unordered("!=", number, number), like(bits, HALF_NAN), bits)


def look_up(code: CodeBuilder, table: ir.Value, positions: ir.Value) -> ir.Value | None:
    """In each lane, `table[position % length]`. None unless the CPU can pick from registers in that way.

    One instruction picks from the table's first registers, another from its next, and so on. The higher bits
    of the position then choose among their results.
    """
    length, lanes = lanes_in(table), lanes_in(positions)
    if str(element_of(table)) not in ("i32", "float"):
        return None
    if code.vectors.has("avx512f") and min(length, lanes) >= 16:
        width, registers = 16, min(2, length // 16)
    elif code.vectors.has("avx2") and min(length, lanes) >= 8:
        width, registers = 8, 1
    else:
        return None
    words = code.bitcast(table, vector(INT, length))
    parts = [code.slice(words, start, width) for start in range(0, length, width)]

    def pick(places: ir.Value) -> ir.Value:
        if registers == 2:
            name, arguments = (
                "avx512.vpermi2var.d.512",
                [[a, places, b] for a, b in zip(parts[::2], parts[1::2], strict=True)],
            )
        else:
            name, arguments = (
                "avx2.permd" if width == 8 else "avx512.permvar.si.512",
                [[part, places] for part in parts],
            )
        picked = [code.intrinsic(f"x86.{name}", places.type, given) for given in arguments]
        bit = width * registers
        while len(picked) > 1:
            is_upper = code.nonzero(code.and_(places, like(places, bit)))
            picked = [
                code.select(is_upper, upper, lower)
                for lower, upper in zip(picked[::2], picked[1::2], strict=True)
            ]
            bit *= 2
        return picked[0]

    return code.bitcast(in_pieces(code, width, pick, positions), vector(element_of(table), lanes))
