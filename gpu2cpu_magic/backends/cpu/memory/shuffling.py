"""Accesses that are a few vector loads or stores, and the shuffles that put each element in its lane.

The caller has guarded them. A `start` is an LLVM pointer to an element, and positions count elements from it.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

from llvmlite import ir

from ....analysis.lane_patterns import stretches, windows
from ..llvm.builder import INT, LONG, CodeBuilder, element_of, lanes_in, like, vector


def load_windows(code: CodeBuilder, start: ir.Value, positions: Sequence[int], length: int) -> ir.Value:
    """Loads up to `length` elements at a time, until each lane has the one at its position.

    Each load is of a power of two, as LLVM would put any other length together from small pieces.
    """
    lanes = len(positions)
    length = min(length, 1 << (max(positions) - min(positions) + 1).bit_length() - 1)
    loaded = None
    for first in windows(positions, length):
        window = code.load(_vector_at(code, start, first, length), align=1)
        is_here = [0 <= position - first < length for position in positions]
        picked = code.permute(window, [(position - first) % length for position in positions])
        order = (lane + lanes if is_here[lane] else lane for lane in range(lanes))
        loaded = picked if loaded is None else code.shuffle(loaded, picked, order)
    return loaded


def store_stretches(
    code: CodeBuilder,
    start: ir.Value,
    positions: Sequence[int],
    values: ir.Value,
    mask: ir.Value | None,
    may_rewrite: bool,
) -> None:
    """Makes one store for each stretch of lanes that lie side by side."""
    for lanes in stretches(positions):
        pointer = _vector_at(code, start, positions[lanes[0]], len(lanes))
        active = None if mask is None else code.permute(mask, lanes)
        code.store_lanes(code.permute(values, lanes), pointer, active, may_rewrite)


def _vector_at(code: CodeBuilder, start: ir.Value, position: int, length: int) -> ir.Value:
    return code.bitcast(code.gep(start, [LONG(position)]), vector(start.type.pointee, length).as_pointer())


def load_runs(code: CodeBuilder, pointers: Iterable[ir.Value], length: int) -> list[ir.Value]:
    """Loads `length` neighbours at each pointer, and gives a vector of the firsts, one of the seconds..."""
    side = 1 << (length - 1).bit_length()
    runs = [code.load(_vector_at(code, start, 0, length), align=1) for start in pointers]
    runs = [code.permute(run, [min(position, length - 1) for position in range(side)]) for run in runs]
    return _transposed(code, [code.joined(runs[row::side]) for row in range(side)])[:length]


def cut_up(code: CodeBuilder, words: list[ir.Value], element: ir.IntType) -> list[ir.Value]:
    """The bytes or shorts of each word, lowest first."""
    shifts = range(0, 32, element.width)
    return [code.resize(code.lshr(word, like(word, shift)), element) for word in words for shift in shifts]


def packed(code: CodeBuilder, parts: list[ir.Value]) -> list[ir.Value]:
    """The inverse of `cut_up`."""
    width = element_of(parts[0]).width
    wide = [code.resize(part, INT) for part in parts]
    placed = [code.shl(part, like(part, place * width % 32)) for place, part in enumerate(wide)]
    return [
        reduce(code.or_, placed[first : first + 32 // width]) for first in range(0, len(parts), 32 // width)
    ]


def store_runs(code: CodeBuilder, pointers: Iterable[ir.Value], vectors: list[ir.Value]) -> None:
    """The inverse of `load_runs`."""
    length, side = len(vectors), 1 << (len(vectors) - 1).bit_length()
    rows = _transposed(code, vectors + vectors[-1:] * (side - length))
    for lane, pointer in enumerate(pointers):
        run = code.slice(rows[lane % side], lane // side * side, length)
        code.store(run, code.at(pointer, 0, run.type), align=1)


def _transposed(code: CodeBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Takes the vectors as the rows of square matrices, side by side, and transposes each.

        a0 a1 | a2 a3     =>     a0 b0 | a2 b2
        b0 b1 | b2 b3            a1 b1 | a3 b3

    A large matrix has its quarters transposed, and then two of them swapped. Each shuffle is one instruction.
    """
    side, lanes = len(rows), lanes_in(rows[0])

    def mixed(left: ir.Value, right: ir.Value, picks: Iterable[int]) -> ir.Value:
        in_first_square = [pick % side + pick // side * lanes for pick in picks]
        order = [start + position for start in range(0, lanes, side) for position in in_first_square]
        return code.shuffle(left, right, order)

    if side == 1:
        return rows
    if side == 4:
        halves = [
            [mixed(rows[k], rows[k + 1], picks) for k in (0, 2)] for picks in ((0, 4, 1, 5), (2, 6, 3, 7))
        ]
        return [mixed(top, bottom, picks) for top, bottom in halves for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
    half = side // 2
    pairs = list(zip(_transposed(code, rows[:half]), _transposed(code, rows[half:]), strict=True))
    choices = [
        [*range(first, first + half), *range(side + first, side + first + half)] for first in (0, half)
    ]
    return [mixed(top, bottom, picks) for picks in choices for top, bottom in pairs]


def dealt(code: CodeBuilder, whole: ir.Value, hands: int) -> list[ir.Value]:
    """Deals a vector's elements out in turn, like cards (de-interleaving).

    An even number of hands is dealt by halves, as picking every other element is one instruction.
    """
    count = lanes_in(whole)
    if hands % 2 or hands == 2:
        return [code.permute(whole, list(range(first, count, hands))) for first in range(hands)]
    evens, odds = (dealt(code, code.opaque(half), hands // 2) for half in dealt(code, whole, 2))
    return [hand for pair in zip(evens, odds, strict=True) for hand in pair]


def interleaved(code: CodeBuilder, vectors: Sequence[ir.Value]) -> ir.Value:
    """The inverse of `dealt`."""
    if len(vectors) % 2 == 0 and len(vectors) > 2:
        vectors = [code.opaque(interleaved(code, vectors[first::2])) for first in (0, 1)]
    count, lanes = len(vectors), lanes_in(vectors[0])
    padding = (1 << (count - 1).bit_length()) - count
    order = [member * lanes + lane for lane in range(lanes) for member in range(count)]
    return code.permute(code.joined([*vectors, *[vectors[-1]] * padding]), order)
