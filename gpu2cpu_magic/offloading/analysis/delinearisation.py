"""Delinearisation by known row lengths: recovers the subscripts `[i][j]` from the offset `64 * i + j`.

`dependence.py` finds a row length such as `n` in the difference of two offsets. This module is for those that
do not show there: constants, and lengths that cancel.

`a[i][j]` of a `float a[][64]` meets `a[i + 1][0]` once `j` is 64. That is no dependence that the programmer
meant, so it is left to a test at the launch.
"""

from collections.abc import Iterable, Iterator, Sequence

from .loops import ArrayAccess
from .polynomials import Polynomial, symbols_in

SHORTEST_ROW = 8  # Elements, of a row that no type tells of. `a[2 * i + j]` has none.


def row_lengths(accesses: Iterable[ArrayAccess], unit: int) -> list[Polynomial]:
    """The lengths of the rows in these accesses, in units of `unit` bytes, from the longest."""
    found = (size.divided(Polynomial.of(unit)) for access in accesses for size in _row_sizes(access))
    lengths = dict.fromkeys(length for length, rest in found if not rest.terms and length.constant != 1)
    return sorted(lengths, key=lambda length: (length.degree, length.terms[length.leading]), reverse=True)


def _row_sizes(access: ArrayAccess) -> Iterator[Polynomial]:
    """The rows that its types declare and, if one counter steps by an element, the others' strides."""
    yield from map(Polynomial.of, filter(None, access.row_sizes))
    counters = (symbol for symbol in symbols_in(access.offset) if symbol.code == "counter")
    strides = list(map(access.offset.factor_of, counters))
    if any(abs(stride.constant or 0) == access.type.size for stride in strides):
        for stride in strides:
            if stride.constant is None or abs(stride.constant) >= SHORTEST_ROW * access.type.size:
                yield stride * stride.sign


def subscripts_in(offset: Polynomial, lengths: Sequence[Polynomial]) -> Iterator[Polynomial]:
    """Splits an offset into subscripts: `64 * i + j - 63` is `i - 1` rows of 64, and `j + 1`."""
    for length in lengths:
        rows, offset = offset.divided(length)
        if length.constant:
            more = round(offset.constant_term / length.constant)
            rows, offset = rows + more, offset - more * length.constant
        yield rows
    yield offset
