"""Every operation of the IR is a row of this table. Passes ask a row about effects; they never list names.

Operands of arithmetic have one type, which is the result's: the front end writes out every conversion.
Where some operands have lanes, the others stand for the same value in every lane.

A row starts with its types: a letter for each operand, `>`, and one for the result. So `"nn>n"` takes two
numbers of one type and gives a third, and `"pt>"` takes a pointer and its target, and gives nothing.

    n  a number      i  an integer   l  an integer or a bool   s  a number or a bool   f  a float   b  a bool
    p  a pointer     t  its target   v  a number or a pointer  w  a u32                a  a u64

A capital is another type of the same kind. `*` repeats the letter before it, or alone stands for any list.
In a row's meaning, a, b and c are its operands.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import reduce
from operator import or_

from . import arithmetic
from .arithmetic import shift_count, through_libm, to_bits
from .nodes import Number, Op, Operand, walk
from .types import Scalar, is_pointer


class Effect(Flag):
    """What an operation may do, beside computing its results from its operands."""

    NONE = 0
    READS = auto()  # Memory, through operand 0.
    WRITES = auto()
    STRINGS = auto()  # Reads any number of bytes, through each operand that is a pointer.
    OWN = auto()  # Its result is the thread's own, whatever its operands are.
    BLOCK = auto()  # Waits for the other threads of the block.
    WARP = auto()  # Involves the other threads of the warp.
    OTHER = auto()  # Anything else that must be neither dropped nor repeated.


@dataclass(frozen=True, slots=True)
class Row:
    """What is known of one operation. `cost` is in rough cycles."""

    typing: str
    meaning: str
    effect: Effect = Effect.NONE
    compute: Callable[..., Number] | None = None
    commutes: bool = False
    cost: int = 1


def _pure(
    typing: str, meaning: str, compute: Callable[..., Number], *, commutes: bool = False, cost: int = 1
) -> Row:
    return Row(typing, meaning, Effect.NONE, compute, commutes, cost)


def _reverse_bits(type: Scalar, value: int) -> int:
    return int(f"{to_bits(type, value):0{type.bits}b}"[::-1], 2)


OPERATIONS: dict[str, Row] = {
    # Arithmetic. Integers wrap, signed ones too.
    "add": _pure("nn>n", "a + b", lambda _, a, b: a + b, commutes=True),
    "sub": _pure("nn>n", "a - b", lambda _, a, b: a - b),
    "mul": _pure("nn>n", "a * b", lambda _, a, b: a * b, commutes=True),
    "div": _pure("nn>n", "a / b; an integer divided by 0 has every bit set", arithmetic.divide, cost=10),
    "rem": _pure("ii>i", "a % b; a % 0 is a", arithmetic.remainder, cost=10),
    "neg": _pure("n>n", "-a", lambda _, a: -a),
    "abs": _pure("n>n", "the magnitude of a", lambda _, a: abs(a)),
    "min": _pure("nn>n", "the smaller; NaN loses", arithmetic.minimum),
    "max": _pure("nn>n", "the larger; NaN loses", arithmetic.maximum),
    "mul_high": _pure(
        "ii>i", "the upper half of a * b", lambda t, a, b: a * b >> t.bits, commutes=True, cost=3
    ),
    "and": _pure("ll>l", "a & b", lambda _, a, b: a & b, commutes=True),
    "or": _pure("ll>l", "a | b", lambda _, a, b: a | b, commutes=True),
    "xor": _pure("ll>l", "a ^ b", lambda _, a, b: a ^ b, commutes=True),
    "not": _pure("l>l", "~a, or !a for a bool", lambda _, a: ~a),
    "shl": _pure("ii>i", "a << b; 0 if b is past the width", lambda t, a, b: a << shift_count(t, b)),
    "shr": _pure("ii>i", "a >> b, keeping the sign", lambda t, a, b: a >> shift_count(t, b)),
    "count_ones": _pure("i>i", "how many bits are set", lambda t, a: to_bits(t, a).bit_count()),
    "leading_zeros": _pure("i>i", "zero bits at the top", lambda t, a: t.bits - to_bits(t, a).bit_length()),
    "reverse_bits": _pure("i>i", "the bits in reverse", _reverse_bits, cost=4),
    "fma": _pure("fff>f", "a * b + c, rounded once", through_libm("fma")),
    "sqrt": _pure("f>f", "the square root", through_libm("sqrt"), cost=10),
    "floor": _pure("f>f", "round down", through_libm("floor")),
    "ceil": _pure("f>f", "round up", through_libm("ceil")),
    "trunc": _pure("f>f", "round toward zero", through_libm("trunc")),
    "rint": _pure("f>f", "round to the nearest, ties to even", through_libm("rint")),
    "copysign": _pure("ff>f", "a's magnitude with b's sign", lambda _, a, b: math.copysign(a, b)),
    "dot_bytes": _pure(
        "iii>i", "c plus the products of a's four bytes with b's", arithmetic.dot_bytes, cost=2
    ),
    "from_half": Row("w>f", "the 16-bit float whose bits are a"),
    "to_half": Row("f>I", "the bits of the nearest 16-bit float"),
    "libm": Row("f*>f", "call the C maths function that is named", cost=40),
    "eq": _pure("ss>b", "a == b", lambda _, a, b: a == b, commutes=True),
    "ne": _pure("ss>b", "a != b", lambda _, a, b: a != b, commutes=True),
    "lt": _pure("nn>b", "a < b", lambda _, a, b: a < b),
    "le": _pure("nn>b", "a <= b", lambda _, a, b: a <= b),
    "gt": _pure("nn>b", "a > b", lambda _, a, b: a > b),
    "ge": _pure("nn>b", "a >= b", lambda _, a, b: a >= b),
    "select": Row("bvv>v", "a ? b : c"),
    "convert": Row("s>S", "C's conversion; floats saturate, to 32 bits at least"),
    "bitcast": Row("s>S", "the same bits as another type of the same size"),
    # Pointers. These keep the allocation and move the offset.
    "index": Row("pi>P", "&a[b]; if that is an array, it may decay"),
    "field": Row("p>P", "&a->NAME; if that is an array, it may decay"),
    "cast": Row("p>P", "the same place as a pointer to another type"),
    "own_copy": Row("p>p", "the same place in the shared memory of each lane's own block"),
    "address": Row("p>a", "the pointer as a number; `address shared` counts from the block's memory"),
    "pointer": Row("a>P", "the allocation that holds this address, and the offset into it", cost=20),
    # Memory. A `volatile` access keeps its warp in lock-step.
    "local": Row(">P", "the thread's own variable, which lives as long as its function", Effect.OWN),
    "load": Row("p>t", "*a", Effect.READS, cost=2),
    "peek": Row("p>t", "*a, which nothing writes during a launch; 0 if that is in no allocation", cost=2),
    "store": Row("pt>", "*a = b", Effect.WRITES, cost=2),
    "atomic": Row(
        "pt*>t", "update *a indivisibly, giving the old value", Effect.READS | Effect.WRITES, cost=20
    ),
    "inside": Row("p>b", "whether an access through a would be allowed, in every lane"),
    "prefetch": Row("p>", "a hint that *a will be wanted soon", Effect.OTHER),
    "fence": Row(
        ">",
        "other blocks see earlier writes before later ones; `fence grid` also waits for all; "
        "`fence release` and `fence acquire` only give an atomic its memory order",
        Effect.OTHER,
    ),
    # Threads working together. The first operand of a warp operation names the lanes that take part.
    "barrier": Row(
        ">", "wait for the live threads of the `block`; `barrier round` orders nothing", Effect.BLOCK
    ),
    "barrier_count": Row("b>w", "a barrier that counts the threads for which a is true", Effect.BLOCK),
    "warp_barrier": Row("w>", "wait for the lanes in a", Effect.WARP),
    "shuffle": Row(
        "wsw>s", "b as lane c % 32 has it, or 0 if that lane is not taking part", Effect.WARP, cost=3
    ),
    "ballot": Row("wb>w", "a bit for each lane in a for which b is true", Effect.WARP),
    "product": Row(
        "wf*>f*", "tiles of sums, plus the product of two matrices: see `products.py`", Effect.WARP, cost=64
    ),
    "active_mask": Row(">w", "a bit for each lane that is here together with this one", Effect.WARP),
    # The world outside.
    "printf": Row(
        "*>",
        "print; with no `format` attribute, the first operand is the format",
        Effect.STRINGS | Effect.OTHER,
    ),
    "trap": Row(">", "stop the launch with `message`; `trap assert` is a failed assertion", Effect.OTHER),
    "spawn": Row(
        "*>",
        "launch `kernel` after this grid, given a grid, a block, shared bytes, is_tail and its arguments",
        Effect.STRINGS | Effect.OTHER,
        cost=40,
    ),
    "clock": Row(">a", "nanoseconds since some fixed time", Effect.OTHER),
    # A call may do anything, so a kernel that keeps one skips the passes that move accesses.
    "call": Row("*>*", "call the function that is named", Effect.OTHER),
    "get_named": Row(
        ">v", "what is in this thread's slot that is named, which all functions share", Effect.OWN
    ),
    "put_named": Row("v>", "set this thread's slot that is named to a", Effect.OTHER),
    # Control. A region hands values to its operation with a closing `yield`.
    "parallel": Row("*>", "run the region for all `blocks`, or all `threads` of one (with a <= x < b)"),
    "if": Row("b>*", "run the first region or the second, and give what it yields"),
    "while": Row("*>*", "a loop: see docs/ir.md"),
    "yield": Row("*>", "the region's values", Effect.OTHER),
    # These last until `lower_exits`. Each ends its region.
    "scope": Row(">", "a region that `break` leaves, as a switch is"),
    "label": Row(">", "the region before a label: all that a jump to it may skip"),
    "goto": Row(">", "leave the `label` region of this `name`", Effect.OTHER),
    "break": Row(">", "leave the innermost loop or scope", Effect.OTHER),
    "continue": Row(">", "go to the innermost loop's step", Effect.OTHER),
    "return": Row("*>", "leave the function; in a kernel, end the thread", Effect.OTHER),
    # What barriers become.
    "per_thread": Row("*>*", "a slot for each thread, all set to a if there is one", Effect.OWN),
    "get": Row("*>*", "what is in this thread's slot of a", Effect.OWN),
    "put": Row("*>", "set this thread's slot of a to b", Effect.OTHER),
    "own": Row("*>P", "the address of this thread's slot of a", Effect.OWN),
    "count": Row("*>w", "how many threads have true in their slot of a", Effect.OWN),
    "roll_call": Row(">", "a barrier check: a thread that missed one must not come to another", Effect.OTHER),
    "pause": Row(
        ">", "a resumable thread lets others run: to keep in `step`, or as it must `spin`", Effect.OTHER
    ),
    # Only in a kernel that is checked or profiled.
    "unset": Row(">v", "what a variable holds before it is given a value: 0"),
    "recall": Row("v>v", "a, read from a variable that may be `unset`"),
    "note": Row("*>*", "tell the observer what is named: see observers/instrument", Effect.OTHER),
    # The heap: see `heap.py`. Only the host's part of sequential C has the words `scoped` and `zeroed`.
    "allocate": Row(
        "a>P",
        "a bytes of memory, or null: `scoped` to the block, `zeroed`, or as from malloc",
        Effect.OWN | Effect.OTHER,
        cost=40,
    ),
    "free": Row("p>", "give back what `allocate` gave; null is ignored", Effect.OTHER, cost=40),
    # Only in the host's part of sequential C.
    "launch": Row("*>", "run the kernel that is named, with these trip counts and arguments", Effect.OTHER),
    # Lanes.
    "ramp": Row("*>*", "a, a + b, a + 2b, ... in successive lanes"),
    "spread": Row("*>*", "a plus the constant `offsets`, one in each lane"),
    "interleave": Row("s*>s", "lane 0 of each operand, then lane 1 of each, and so on"),
    "member": Row("s>s", "the inverse: every so many lanes of a, from its lane `place` on"),
    "any": Row("*>*", "whether any lane of a is true"),
}

ATOMICS = ("add", "min", "max", "and", "or", "xor", "exchange", "compare_exchange", "increment", "decrement")
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq"}  # With the operands swapped.
EXITS = ("break", "continue", "goto", "return")
HEAP_OPERATIONS = ("allocate", "free")
POINTER_STEPS = ("index", "field", "cast", "own_copy")
ACTING = {code for code, row in OPERATIONS.items() if row.effect}
ACCESSING = {code for code, row in OPERATIONS.items() if row.effect & (Effect.READS | Effect.WRITES)}


def effect(op: Op) -> Effect:
    """The effects of the operation itself, whatever is in its regions."""
    own = OPERATIONS[op.code].effect
    return own | Effect.OTHER if op.detail == "volatile" or (own and "marks" in op.attributes) else own


def effects(ops: Iterable[Op]) -> Effect:
    """All that these operations and their regions may do."""
    acting = (op for op in walk(ops) if op.code in ACTING and op.code != "yield")
    return reduce(or_, set(map(effect, acting)), Effect.NONE)


def is_pure(op: Op) -> bool:
    """Whether it only computes a value from its operands, and so may be moved, repeated or dropped."""
    return not op.regions and OPERATIONS[op.code].effect is Effect.NONE


def waits_for_grid(op: Op) -> bool:
    return op.code == "fence" and op.detail == "grid"


def orders_an_atomic(op: Op) -> bool:
    """Whether it is a fence that stands just before or after an access of a `cuda::atomic`."""
    return op.code == "fence" and op.detail in ("release", "acquire")


def accesses_memory(op: Op) -> bool:
    return op.code in ACCESSING


def strings_read(ops: Iterable[Op]) -> list[Operand]:
    """The pointers from which these operations and their regions may read a string."""
    readers = [op for op in walk(ops) if OPERATIONS[op.code].effect & Effect.STRINGS]
    return [operand for op in readers for operand in op.operands if is_pointer(operand.type)]


def evaluate(
    code: str, result: Scalar, source: Scalar, operands: Sequence[Number], detail: str = ""
) -> Number:
    """The result of a pure operation on numbers. `source` is the type of the last operand."""
    match code:
        case "select":
            return operands[1] if operands[0] else operands[2]
        case "convert":
            return arithmetic.convert(source, result, operands[0])
        case "bitcast":
            return arithmetic.from_bits(result, to_bits(source, operands[0]))
        case "from_half":
            return arithmetic.from_half(int(operands[0]))
        case "to_half":
            return arithmetic.to_half(operands[0])
        case "libm":
            return arithmetic.c_function(detail, result, len(operands))(*operands)
    compute = OPERATIONS[code].compute
    assert compute, f"{code} is not arithmetic"
    return arithmetic.fit(result, compute(source, *operands))
