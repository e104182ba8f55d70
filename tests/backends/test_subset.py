"""The compiler for the Python that the scheduler and the observers are written in, against Python itself."""

import ctypes
from itertools import product
from typing import Annotated, Any

import numpy as np
import pytest

from gpu2cpu_magic.backends.cpu import machine
from gpu2cpu_magic.backends.cpu.support.subset.functions import module_of
from gpu2cpu_magic.backends.cpu.support.subset.language import (
    Viewer,
    call_address,
    compiled,
    octets_at,
    set_bits,
)

NUMBERS = -70, -8, -1, 1, 2, 7, 64, 1000
RECORD = np.dtype([("count", np.int64), ("small", np.int16), ("grid", np.int64, (2, 3))], align=True)
Record = Annotated[Any, RECORD]
record_at = Viewer(RECORD)


def run(function, *cases):
    loaded = machine.Loaded(machine.object_code(module_of([function])))
    return [call_address(loaded.address(function.function.__name__), *case) for case in cases]


@compiled
def division(a: int, b: int) -> int:
    quotient, remainder = divmod(a, b)
    return (((a // b * 2003 + a % b) * 2003 + quotient - remainder) * 2003 + a // 8) * 11 + a % 8 + b % 3


@compiled
def bits(a: int, b: int) -> int:
    return (a << 3 ^ ~b | -a >> 2 & 255) * 4096 + a.bit_count() * 64 + b.bit_length()


@compiled
def conditions(a: int, b: int) -> int:
    flags = (-8 < a <= b != 64) | (a in (1, b, 7)) << 1 | (not a & 1) << 2 | is_odd(a + b) << 3
    return (((a & 2 and b) or a & 4 or 9) * 16 + flags) * (min(a, b) if a > 0 else max(a, b))


@compiled
def is_odd(a: int) -> bool:
    return a & 1 == 1


@compiled
def ordered(a: int, b: int) -> tuple[int, int]:
    return (a, b) if a < b else (b, a)


@compiled
def loops(a: int, b: int) -> int:
    low, high = ordered(a, b)
    total = last = 0
    for last in range(low, high, 3):
        if last % 5 == 0:
            continue
        high -= 1  # The range has been made already.
        for position in set_bits(last):
            if position > 40:
                break
            total += position
    while True:
        total, low = low, total + 1
        if total > 0 or low > 500:
            return total * 10_000 + low + last


@pytest.mark.parametrize(
    "function", [division, bits, conditions, loops], ids=lambda function: function.function.__name__
)
def test_words_mean_what_they_do_in_python(function):
    cases = list(product(NUMBERS, repeat=2))
    assert run(function, *cases) == [function(*case) for case in cases]


@compiled
def bump(record: Record, column: int) -> None:
    record.grid[1, column] += record.small
    record.count = record.small = 70_000


@compiled
def through_views(address: int, callback: int) -> int:
    bump(record_at(address), 2)
    return call_address(callback, octets_at(address)[0], record_at(address).grid[1][2])


def test_views_reach_the_memory_of_numpy():
    record = np.array([(0, -3, [[1, 2, 3], [4, 5, 6]])], RECORD)
    callback = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)(lambda octet, word: octet * 100 + word)
    address = ctypes.cast(callback, ctypes.c_void_p).value
    assert run(through_views, (record.ctypes.data, address)) == [70_000 % 256 * 100 + 3]
    assert (record["count"], record["small"]) == (70_000, 70_000 - (1 << 16))
    assert record["grid"].tolist() == [[[1, 2, 3], [4, 5, 3]]]


@compiled
def true_division(a: int) -> int:
    return a / 2


@compiled
def plain_callee(a: int) -> int:
    return abs(a)


@compiled
def changed_type(a: int) -> int:
    a = record_at(a)
    return 0


@compiled
def word_for_record(a: int) -> None:
    bump(a, 0)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (true_division, "this operator"),
        (plain_callee, "`abs` is not `@compiled`"),
        (changed_type, "another type"),
        (word_for_record, "annotated"),
    ],
)
def test_what_is_not_in_the_subset_is_refused_at_its_line(function, message):
    with pytest.raises(SyntaxError, match=message) as refusal:
        module_of([function])
    assert (refusal.value.filename, refusal.value.lineno) == (
        __file__,
        function.function.__code__.co_firstlineno + 2,
    )
