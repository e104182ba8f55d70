"""Checks a `printf`'s arguments against its format, as nvcc does: their number, their kinds and their widths.

A difference only of sign, or between `long` and `long long`, does no harm and is passed over.
"""

import re
from collections.abc import Iterator, Sequence

from ....diagnostics import Span
from ....wording import counted
from .. import c_types as c
from ..compilation import Compilation
from ..conversions import standard, values
from ..tree import Expression

FIELD = re.compile(
    r"%[-+ #0']*(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?(?P<length>hh|h|ll|[lzjtLq]|)(?P<letter>.)",
    re.DOTALL,
)
INTEGER_LETTERS, FLOAT_LETTERS = "diouxX", "fFeEgGaA"
RARE_LETTERS = "nCSm"  # C's library knows them, so nvcc does.


def check(format: str, arguments: Sequence[Expression], compilation: Compilation, span: Span) -> None:
    """Warn of each value that does not suit its conversion, and of too many values or too few."""
    fields = [field for field in FIELD.finditer(format) if field["letter"] != "%"]
    for field in fields:
        if field["letter"] in f"${RARE_LETTERS}":
            return
        if field["letter"] not in f"{INTEGER_LETTERS}{FLOAT_LETTERS}csp":
            message = f"`{field[0].strip()}` is not a conversion that `printf` knows"
            return compilation.warn(message, span, "for a percent sign, write `%%`")
    wanted = list(_wanted_by(fields))
    for (spelling, length, letter), value in zip(wanted, arguments, strict=False):
        if not _suits(length, letter, value):
            message = f"`{spelling}` does not print a `{value.type}`, so a GPU prints rubbish here"
            compilation.warn(message, value.span, _advice(spelling, value.type))
    if len(wanted) != len(arguments):
        message = f"this format takes {counted(len(wanted), 'argument')}, but is given {len(arguments)}"
        compilation.warn(message, span, "give one argument for each `%`, and write `%%` for a percent sign")
    return None


def _wanted_by(fields: Sequence[re.Match[str]]) -> Iterator[tuple[str, str, str]]:
    """For each argument: what asks for it, and its length and letter. A `*` takes an `int`."""
    for field in fields:
        for amount in (field["width"], field["precision"]):
            if amount == "*":
                yield "*", "", "d"
        yield field[0], field["length"], field["letter"]


def _suits(length: str, letter: str, value: Expression) -> bool:
    type = value.type
    if letter in FLOAT_LETTERS:
        return c.is_float(type)
    if letter == "p":
        return isinstance(type, c.PointerTo) or standard.is_null(value)
    if letter == "s":
        return isinstance(type, c.PointerTo) and (bool(length) or _is_character(type.target))
    is_wide = letter != "c" and length not in ("", "h", "hh")
    if not c.is_number(type):
        return is_wide
    return c.is_integer(type) and (values.promoted_type(value).ir.size == 8) == is_wide


def _is_character(type: c.CType) -> bool:
    return type.plain in (c.CHAR, c.SIGNED_CHAR, c.UNSIGNED_CHAR)


def _advice(spelling: str, type: c.CType) -> str:
    """The advice for a value of this type that was given to the wrong conversion."""
    if spelling == "*":
        return "cast the argument to `int`"
    if not c.is_number(type):
        if isinstance(type, c.PointerTo) and _is_character(type.target):
            return "write `%s`"
        return "write `%p`, or print what it points to"
    if type.number.is_float:
        return "write `%f`, or cast the argument"
    promoted = c.promoted(type)
    length = {c.LONG.rank: "l", c.LONG_LONG.rank: "ll"}.get(promoted.rank, "")
    return f"write `%{length}{'d' if promoted.number.is_signed else 'u'}`, or cast the argument"
