"""What a `@compiled` function may use. Anything else is refused with a `SyntaxError`.

    values       A *word* is an `int`, a `bool` or an enum, in 64 bits that wrap around. A *view* is a record
                 or an array at some address, which a NumPy dtype describes. Subscripts are not checked.
    variables    Each keeps the type of its first value. A global is a constant.
    functions    Every parameter and result is annotated. A result may be a tuple of words.
    statements   assignments, `if`, `while`, `for` over `range` or `set_bits`, `break`, `continue`, `return`
    operators    `+ - * // % << >> & | ^ ~`, comparisons, `in (a, b)`, `and`, `or`, `not`, `a if c else b`
    built in     `min`, `max`, `divmod`, `int`, and the methods `bit_count` and `bit_length`
    intrinsics   An `Intrinsic` adds an operation. A compiled function's bare name gives its address.

They mean what they do in Python, as long as no divisor is 0, every range rises, and no shift is by over 63.
"""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np


@dataclass(frozen=True)
class Compiled:
    """A function that is written in the subset. Python can still call it, if it uses no view."""

    function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def compiled(function: Callable[..., Any]) -> Compiled:
    """Marks a function as one that compiled code may call."""
    return Compiled(function)


@dataclass(frozen=True)
class Intrinsic:
    """An operation that is written in LLVM IR. `write` takes a builder and the arguments' values."""

    write: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        raise NotImplementedError("only compiled code has intrinsics")


@dataclass(frozen=True)
class Viewer:
    """Casts an address to a view: `Viewer(SITE)(address)` is the record that is there.

    The annotation for that view is `Annotated[Any, SITE]`.
    """

    dtype: np.dtype[Any]

    def __call__(self, address: int) -> Any:
        raise NotImplementedError("only compiled code has views")


def array_of(element: Any) -> np.dtype[Any]:
    """The type of an array of any length."""
    return np.dtype((element, (1,)))


Words = Annotated[Any, array_of(np.int64)]
words_at, octets_at = Viewer(array_of(np.int64)), Viewer(array_of(np.uint8))


def call_address(address: int, *words: int) -> int:
    """Calls the machine code at this address, which takes words and gives one."""
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))(address)(*words)


def set_bits(word: int) -> Iterator[int]:
    """The positions of the bits that are set, lowest first."""
    return (position for position in range(64) if word >> position & 1)
