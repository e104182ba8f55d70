"""The text that a device `printf` makes, for the interpreters. Machine code has a routine of its own."""

import ctypes
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from .arithmetic import fit, from_bits
from .types import F64, I32

LONGEST_STRING = 4096  # Of a `%s` argument, and of a field's width or precision.
LONGEST_FIELD = 2 * LONGEST_STRING
FLAGS, LENGTHS, FLOAT_LETTERS = b"-+ #0", b"hlzjtL", b"fFeEgGaA"
LETTERS = b"diouxXcsp" + FLOAT_LETTERS
CONVERSION = re.compile(rb"%%([%b]*)(\*|\d*)(?:\.(\*|\d*))?(hh|ll|[%b]|)([%b%%])" % (FLAGS, LENGTHS, LETTERS))


@dataclass(frozen=True, slots=True)
class Printed:
    """An argument: its bits and, if it points to characters, the string."""

    bits: int
    string: bytes | None = None


@cache
def _snprintf() -> Any:
    function = ctypes.CDLL(None).snprintf
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    return function


def format_printf(template: bytes, arguments: Iterable[Printed]) -> bytes:
    """The text of one `printf`.

    C formats each field, from a specification that we rebuild so that no mismatch can crash it.
    """
    remaining = iter(arguments)

    def amount(written: bytes) -> int:
        number = int(fit(I32, next(remaining, Printed(0)).bits)) if written == b"*" else int(written[:9] or 0)
        return max(-LONGEST_STRING, min(number, LONGEST_STRING))

    def field(match: re.Match[bytes]) -> bytes:
        flags, width, precision, length, letter = match.groups()
        if letter == b"%":
            return letter
        specification = b"%" + flags + (b"%d" % amount(width) if width else b"")
        if precision is not None and (digits := amount(precision)) >= 0:
            specification += b".%d" % digits
        argument = next(remaining, Printed(0))
        value: Any
        if letter == b"s":
            length, value = b"", b"(null)" if argument.string is None else argument.string
        elif letter in FLOAT_LETTERS:
            length, value = b"", ctypes.c_double(from_bits(F64, argument.bits))
        else:
            length, value = b"" if letter in b"cp" else length, ctypes.c_uint64(argument.bits)
        text = ctypes.create_string_buffer(LONGEST_FIELD)
        written = _snprintf()(text, len(text), specification + length + letter, value)
        return text[: max(written, 0)]  # type: ignore[return-value]

    return CONVERSION.sub(field, template.partition(b"\0")[0])
