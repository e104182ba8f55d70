"""Chooses the integer operations whose result C++ may leave undefined: see `ir/undefined.py`.

Such a result is treated like LLVM's *poison*. Computing it is no mistake, as an idle thread may divide by
zero and drop the quotient. Using it is one, so `shadow_values.py` follows it as it does an unwritten value.
"""

from ...analysis.ranges import Ranges
from ...ir.nodes import Constant, Op, Operand, Program, defined_by
from ...ir.types import Scalar, scalar_of
from ...ir.undefined import DIVISIONS, SHIFTS, may_be_undefined
from ...passes.normalise.inline import is_library
from .marks import replace_ops

BITWISE = ("and", "or", "xor", "not")
WATCHED = "watched"  # The attribute of a chosen operation.


def watch_arithmetic(program: Program) -> None:
    """Marks the user's operations. It runs before `inline`, which makes the library's look like them.

    An operation on constants alone is wrong in every thread, so a `note needed` counts it as used. The front
    end has folded it, and left the operation only to show that.
    """
    replace_ops(program, _watched)


def _watched(op: Op) -> list[Op]:
    type = op.results[0].type if op.results else None
    if isinstance(type, Scalar) and may_be_undefined(op.code, type) and not is_library(op):
        op.attributes[WATCHED] = 1
        if all(isinstance(operand, Constant) for operand in op.operands):
            return [op, Op("note", [op.result], detail="needed", span=op.span)]
    return [op]


def spare_safe_arithmetic(program: Program) -> None:
    """Unmarks the operations that value ranges show to be defined, such as most loops' steps."""
    ranges = Ranges(program)
    as_numbers = {operand for op in program.walk() if op.code not in BITWISE for operand in op.operands}
    for op in program.walk():
        if WATCHED in op.attributes and (_is_safe(op, ranges) or _makes_a_mask(op, as_numbers)):
            del op.attributes[WATCHED]


def _makes_a_mask(op: Op, as_numbers: set[Operand]) -> bool:
    """Whether it is `(1 << lane) - 1`, or part of `x & (x - 1)` or `x & -x`.

    With a bit for each lane, these overflow for lane 31, and every compiler gives the bits that are meant.
    """
    takes_one = op.code == "sub" and op.operands[1] == Constant(op.result.type, 1)
    if takes_one and defined_by(op.operands[0], "shl"):
        return True
    return (takes_one or op.code == "neg") and op.result not in as_numbers


def _is_safe(op: Op, ranges: Ranges) -> bool:
    type = scalar_of(op.result.type)
    least, greatest = ranges.of(op.operands[-1])
    if op.code in DIVISIONS:
        return least > 0 or greatest < -1
    if op.code in SHIFTS:
        return least >= 0 and greatest < type.bits
    return ranges.of(op.result) != (type.lowest, type.highest)  # A result that may wrap has the whole range.
