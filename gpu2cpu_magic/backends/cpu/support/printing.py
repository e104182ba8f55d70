"""Device `printf`. It is a module of its own, which only a kernel that prints waits for.

Each worker formats its lines into a buffer of its own, with the number of the block before each. When the
launch ends they are sorted by block, so that the text does not depend on how the cores shared the work.

C's `snprintf` formats each field, from a specification that is rebuilt here so that no mismatch can crash it.
`ir/formatting.py` says the same in Python, for the interpreter, and the tests compare the two.
"""

from typing import Annotated, Any

import numpy as np
from llvmlite import ir

from ....ir.formatting import FLAGS, FLOAT_LETTERS, LENGTHS, LETTERS, LONGEST_FIELD, LONGEST_STRING
from ..layout import MOST_PRINTED_BYTES, WORD, Launch, Worker
from ..llvm.builder import BYTES, INT, LONG, CodeBuilder
from .intrinsics import as_int, atomic_add, atomic_load, c_function, constant_string, on_stack
from .records import divide_up, field_address, worker_of
from .routines import published
from .subset.language import Intrinsic, Viewer, Words, compiled, octets_at, words_at
from .subset.values import View

LEAST_COUNTED = 8  # Bytes of a line, towards the limit. So the number of lines has a limit too.
MOST_DIGITS = 9  # That are read, of a width or a precision.
TEMPLATE_BYTES, SPECIFICATION_BYTES = LONGEST_STRING + 1, 16
PERCENT, STAR, POINT, ZERO, NINE = b"%*.09"
CHARACTER, STRING, POINTER, SHORT_INTEGER, LONG_INTEGER = b"csphl"

# What is left to read of one `printf`: the addresses of its next character, and of its arguments.
READER = np.dtype([("cursor", np.int64), ("next", np.int64), ("end", np.int64)])
# What stands before the text of one `printf`. The next line starts at the first whole word after that text.
LINE = np.dtype([("block", np.int64), ("length", np.int64)])
READER_BYTES, LINE_BYTES = READER.itemsize, LINE.itemsize
Reader = Annotated[Any, READER]
reader_at, line_at = Viewer(READER), Viewer(LINE)

flags, lengths, letters, float_letters = map(constant_string, (FLAGS, LENGTHS, LETTERS, FLOAT_LETTERS))
percent_sign, null_string = map(constant_string, (b"%", b"(null)"))
malloc, realloc, free, qsort = map(c_function, ("malloc", "realloc", "free", "qsort"))
memcpy, memchr, strchr = map(c_function, ("memcpy", "memchr", "strchr"))
strcspn, strnlen = map(c_function, ("strcspn", "strnlen"))


@Intrinsic
def _as_published(code: CodeBuilder, launch: View, address: ir.Value) -> ir.Value:
    return published(code, launch.pointer, address)


@Intrinsic
def _snprintf(code: CodeBuilder, *words: ir.Value) -> ir.Value:
    """Formats one field, whose specification has two stars. A `double` must travel as one."""
    text, specification, width, precision, bits, is_float = words
    function = ir.Function(code.module, ir.FunctionType(INT, [BYTES, LONG, BYTES], var_arg=True), "snprintf")
    common = [code.at(text, 0), LONG(LONGEST_FIELD), code.at(specification, 0)]
    common += [code.trunc(width, INT), code.trunc(precision, INT)]
    (written,) = code.either(
        code.nonzero(is_float),
        lambda: [code.call(function, [*common, code.bitcast(bits, ir.DoubleType())])],
        lambda: [code.call(function, [*common, bits])],
    )
    return code.sext(written, LONG)


# ---- Reading


@compiled
def _is_among(character: int, characters: int) -> bool:
    return character != 0 and strchr(characters, character) != 0


@compiled
def _peek(reader: Reader) -> int:
    return octets_at(reader.cursor)[0]


@compiled
def _accept(reader: Reader, character: int) -> bool:
    """Moves past the next character if it is this one, and gives whether it was."""
    is_next = _peek(reader) == character
    reader.cursor += is_next
    return is_next


@compiled
def _take_argument(reader: Reader) -> tuple[int, int]:
    """Its bits, and how many bytes may be read there if it is a string. One that is missing is 0."""
    if reader.next == reader.end:
        return 0, 0
    argument = words_at(reader.next)
    reader.next += 2 * WORD
    return argument[0], LONGEST_STRING if argument[1] < 0 else min(argument[1], LONGEST_STRING)


@compiled
def _read_amount(reader: Reader) -> int:
    """A width or a precision: digits, or a star that stands for an argument."""
    amount, start = 0, reader.cursor
    if _accept(reader, STAR):
        bits, _ = _take_argument(reader)
        return max(-LONGEST_STRING, min(as_int(bits), LONGEST_STRING))
    while ZERO <= _peek(reader) <= NINE:
        if reader.cursor - start < MOST_DIGITS:
            amount = amount * 10 + _peek(reader) - ZERO
        reader.cursor += 1
    return min(amount, LONGEST_STRING)


# ---- One field


@compiled
def _append(end: int, character: int) -> int:
    octets_at(end)[0] = character
    return end + 1


@compiled
def _read_conversion(reader: Reader, specification: int) -> tuple[int, int]:
    """Reads a conversion such as `%-8.3lld`, up to its letter, and gives its width and its precision.

    It writes the same for C, with each flag once and with stars for those two: `%-*.*lld`.
    """
    end = _append(specification, PERCENT)
    while _is_among(_peek(reader), flags()):
        if not memchr(specification, _peek(reader), end - specification):
            end = _append(end, _peek(reader))
        reader.cursor += 1
    width = _read_amount(reader)
    precision = _read_amount(reader) if _accept(reader, POINT) else -1
    end = without_length = _append(_append(_append(end, STAR), POINT), STAR)

    length = _peek(reader)
    if _is_among(length, lengths()):
        reader.cursor += 1
        end = _append(end, length)
        if length in (SHORT_INTEGER, LONG_INTEGER) and _accept(reader, length):
            end = _append(end, length)
    letter = _peek(reader)
    if letter in (CHARACTER, STRING, POINTER) or _is_among(letter, float_letters()):
        end = without_length
    _append(_append(end, letter), 0)
    return width, precision


@compiled
def _write_field(launch: Words, reader: Reader, text: int) -> int:
    """Writes the text for the `%` that has just been read, and gives its length.

    `%%` is a percent sign, and so is one that starts no conversion. Neither takes an argument.
    """
    after_sign, unused, specification = reader.cursor, reader.next, on_stack(SPECIFICATION_BYTES)
    width, precision = _read_conversion(reader, specification)
    letter = _peek(reader)
    if not _is_among(letter, letters()):
        if not _accept(reader, PERCENT):
            reader.cursor = after_sign
        reader.next = unused
        _append(text, PERCENT)
        return 1

    reader.cursor += 1
    bits, room = _take_argument(reader)
    if letter == STRING:
        if not room:
            bits, room = null_string(), LONGEST_STRING
        precision = room if precision < 0 else min(precision, room)  # The string may lack its end.
    if letter == POINTER:  # A program's host code knows it by another address.
        bits = _as_published(launch, bits)
    written = _snprintf(text, specification, width, precision, bits, _is_among(letter, float_letters()))
    return max(0, min(written, LONGEST_FIELD - 1))


# ---- One line


@compiled
def _line_bytes(length: int) -> int:
    return LINE_BYTES + divide_up(length, WORD) * WORD


@compiled
def _make_room(worker: Words, size: int) -> bool:
    """Makes the worker's buffer at least so large, and gives whether it could."""
    if size > worker[Worker.TEXT_ROOM]:
        larger = realloc(worker[Worker.TEXT], 2 * size)
        if not larger:
            return False
        worker[Worker.TEXT], worker[Worker.TEXT_ROOM] = larger, 2 * size
    return True


@compiled
def print_line(launch: Words, worker: Words, literal: int, count: int) -> None:
    """Adds a line to the worker's buffer, from the `count` arguments that are in its record."""
    if atomic_load(launch, Launch.PRINTED_BYTES) > MOST_PRINTED_BYTES:
        return
    reader = reader_at(on_stack(READER_BYTES))
    reader.cursor, reader.next = literal, field_address(worker, Worker.PRINTED)
    reader.end = reader.next + 2 * WORD * count
    if not literal:  # The format is then the first argument, and may lack its end.
        template, room = _take_argument(reader)
        reader.cursor, size = on_stack(TEMPLATE_BYTES), strnlen(template, room)
        memcpy(reader.cursor, template, size)
        _append(reader.cursor + size, 0)

    start, length = worker[Worker.TEXT_BYTES], 0
    while _peek(reader):
        plain = strcspn(reader.cursor, percent_sign())
        if not _make_room(worker, start + _line_bytes(length + plain + LONGEST_FIELD)):
            atomic_add(launch, Launch.PRINTED_BYTES, MOST_PRINTED_BYTES + 1)  # The rest is dropped.
            return
        text = worker[Worker.TEXT] + start + LINE_BYTES
        memcpy(text + length, reader.cursor, plain)
        reader.cursor += plain
        length += plain
        if _accept(reader, PERCENT):
            length += _write_field(launch, reader, text + length)
    if length:
        line = line_at(worker[Worker.TEXT] + start)
        line.block, line.length = _block_number(launch, worker), length
        worker[Worker.TEXT_BYTES] += _line_bytes(length)
        atomic_add(launch, Launch.PRINTED_BYTES, max(length, LEAST_COUNTED))


@compiled
def _block_number(launch: Words, worker: Words) -> int:
    index, grid = (
        words_at(field_address(worker, Worker.BLOCK_INDEX)),
        words_at(field_address(launch, Launch.GRID)),
    )
    return (index[2] * grid[1] + index[1]) * grid[0] + index[0]


# ---- The launch's text


@compiled
def _compare_lines(left: Words, right: Words) -> int:
    """For `qsort`. One block's lines are all in one buffer, so their addresses give their order."""
    difference = line_at(left[0]).block - line_at(right[0]).block or left[0] - right[0]
    return (difference > 0) - (difference < 0)


@compiled
def _list_lines(launch: Words, addresses: Words) -> int:
    """Writes down where every worker's lines are, and gives their number."""
    count = 0
    for number in range(launch[Launch.WORKER_COUNT]):
        worker = worker_of(launch, number)
        line = worker[Worker.TEXT]
        while line < worker[Worker.TEXT] + worker[Worker.TEXT_BYTES]:
            addresses[count] = line
            count += 1
            line += _line_bytes(line_at(line).length)
    return count


@compiled
def gather_output(launch: Words) -> None:
    """Joins all the lines into `Launch.OUTPUT`, and frees the workers' buffers."""
    most_bytes, size = max(launch[Launch.PRINTED_BYTES], LEAST_COUNTED), 0
    free(launch[Launch.OUTPUT])
    output, addresses = malloc(most_bytes), malloc(most_bytes // LEAST_COUNTED * WORD)
    if output and addresses:
        count = _list_lines(launch, words_at(addresses))
        qsort(addresses, count, WORD, _compare_lines)
        for position in range(count):
            line = words_at(addresses)[position]
            memcpy(output + size, line + LINE_BYTES, line_at(line).length)
            size += line_at(line).length
    else:
        launch[Launch.PRINTED_BYTES] = MOST_PRINTED_BYTES + 1  # So that the loss is reported.
    launch[Launch.OUTPUT], launch[Launch.OUTPUT_BYTES] = output, size

    free(addresses)
    for number in range(launch[Launch.WORKER_COUNT]):
        worker = worker_of(launch, number)
        free(worker[Worker.TEXT])
        worker[Worker.TEXT] = worker[Worker.TEXT_BYTES] = worker[Worker.TEXT_ROOM] = 0
