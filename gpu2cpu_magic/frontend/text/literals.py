"""The values of numbers, characters and strings as they are written ([lex.literal])."""

import re
from fractions import Fraction

from ...diagnostics import Span
from ...ir.arithmetic import fit, from_bits, to_bits
from ...ir.nodes import Number
from ...ir.types import F32, F64, I32, I64
from ...system import PLAIN_CHAR
from ..errors import fail, unsupported

INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}|l{1,2}u)")
DECIMAL = re.compile(r"((?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)([fl]?)")
HEXADECIMAL = re.compile(r"(0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?\d{1,5})([fl]?)")
IMAGINARY = re.compile(r"[\d.]+(e[+-]?\d+)?([fl]?i|i[fl])")
ESCAPE = re.compile(
    rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})|(.))", re.DOTALL
)
CONTROL_CHARACTERS = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
FLOAT_SUFFIXES = {"f": "float", "": "double", "l": "long double"}
INTEGER_TYPES = (("int", I32), ("long", I64), ("long long", I64))
WIDE_PREFIXES = {"L": "wchar_t", "u": "char16_t", "U": "char32_t"}
LONGEST_NUMBER = 1000


def number(text: str, span: Span) -> tuple[str, Number]:
    """The name of a number's type, and its value."""
    if len(text) > LONGEST_NUMBER:
        fail("limit", f"a number may have at most {LONGEST_NUMBER:,} digits", span)
    digits = text.replace("'", "").lower()
    if match := INTEGER.fullmatch(digits):
        return _integer(match[1], match[2], span)
    if match := DECIMAL.fullmatch(digits):
        type, value = FLOAT_SUFFIXES[match[2]], float(match[1])
        return type, _nearest_float(match[1], value) if type == "float" else value
    if match := HEXADECIMAL.fullmatch(digits):
        type = FLOAT_SUFFIXES[match[2]]
        try:
            return type, fit(F32 if type == "float" else F64, float.fromhex(match[1]))
        except OverflowError:
            fail("type", f"`{text}` is too large for a `{type}`", span)
    if IMAGINARY.fullmatch(digits):
        unsupported("imaginary literals", span, "write `complex<float>(0, 2)`")
    notes = [f"write `{text[:-1]}.0f`"] if digits[:-1].isdigit() and digits[-1] == "f" else []
    fail("syntax", f"`{text}` is not a number", span, *notes)


def _integer(digits: str, suffix: str, span: Span) -> tuple[str, int]:
    """An integer has the first type that can hold it. Only a decimal one skips the unsigned types."""
    value = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    for name, signed in INTEGER_TYPES[suffix.count("l") :]:
        if "u" not in suffix and value <= signed.highest:
            return name, value
        if ("u" in suffix or digits[0] == "0" or name == "long long") and value >> signed.bits == 0:
            return f"unsigned {name}", value
    fail("type", "this number is too large for any integer type", span)


def _nearest_float(digits: str, double: float) -> Number:
    """The `float` that is nearest to the digits, given the nearest `double`.

    Rounding to a double first goes wrong when that lands exactly between two floats.
    """
    rounded = fit(F32, double)
    if double == rounded:
        return rounded
    other = from_bits(F32, to_bits(F32, rounded) + (1 if double > rounded else -1))
    if (rounded + other) / 2 != double or Fraction(digits) == double:
        return rounded
    return max(rounded, other) if Fraction(digits) > double else min(rounded, other)


def character(text: str, span: Span) -> tuple[str, Number]:
    """The name of a character constant's type, and its value. One such as `'ab'` is an `int`."""
    if wide := WIDE_PREFIXES.get(text[0] if text[1] == "'" else ""):
        return wide, _wide_character(text[2:-1], span)
    content = _content(text, "'", span)
    name, type = ("char", PLAIN_CHAR) if len(content) == 1 else ("int", I32)
    return name, fit(type, int.from_bytes(content, "big"))


def _wide_character(inside: str, span: Span) -> int:
    if number := re.fullmatch(r"\\([0-7]+)|\\[xuU]([0-9a-fA-F]+)", inside):
        return int(number[1], 8) if number[1] else int(number[2], 16)
    text = ESCAPE.sub(_unescaped, inside.encode(errors="replace")).decode(errors="replace")
    return (
        ord(text) if len(text) == 1 else fail("syntax", "a wide character constant holds one character", span)
    )


def string(text: str, span: Span) -> bytes:
    """A string's bytes, without the closing zero."""
    return _content(text, '"', span)


def _content(text: str, quote: str, span: Span) -> bytes:
    prefix, _, rest = text[:-1].partition(quote)
    if prefix.removesuffix("R") not in ("", "u8"):
        unsupported("wide strings", span)
    if prefix.endswith("R"):
        return rest[rest.index("(") + 1 : rest.rindex(")")].encode(errors="replace")
    return ESCAPE.sub(_unescaped, rest.encode(errors="replace"))


def _unescaped(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, universal, letter = match.groups()
    if universal:
        return chr(int(universal[1:], 16)).encode(errors="replace")
    if letter:
        return bytes([CONTROL_CHARACTERS.get(letter[0], letter[0])])
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
