"""Arithmetic that has the CPU target's result for every input, where the translation trusts C's rules.

Every sum is truncated before it is compared or used as a subscript. An operation that Python's operator would
get wrong for some operands becomes a call:

    a / 4      =>     quotient(a, 4)         as in the translation
    a / b      =>     div_i32(a, b)          as b may be 0
"""

from dataclasses import replace

from .....ir.nodes import Constant
from .....ir.types import I64, U64, Scalar, scalar_of
from ... import tree
from ...tree import Expression, Node, SourceFunction, Statement
from ...writer import Text, call
from ..expressions import Ranged
from ..loops import CountedLoop
from ..writer import NumbaWriter

SAFE_TO_ADD = 1 << 62  # Numba lets LLVM assume that no sum of two int64 overflows.


class ExactArithmetic(NumbaWriter):
    """Writes numbers as the CPU target computes them."""

    trusts_overflow = False

    def adjust(self, routine: SourceFunction) -> None:
        def exactly(part: Expression) -> Expression:
            if isinstance(part, Node) and isinstance(part.type, Scalar) and _may_differ(part, part.type):
                return replace(part, code=f"exact_{part.code}")
            return part

        tree.rewrite(routine.body, exactly)

    def special(self, node: Node) -> Text:
        if not node.code.startswith("exact_"):
            return super().special(node)
        code = node.code.removeprefix("exact_")
        name = f"{node.detail or code}_{node.type}"
        self.helpers[name] = f"{name} = operation{code, str(node.type), node.detail, len(node.operands)}"
        return call(name, *map(self.text, node.operands))

    def ranged(self, expression: Expression) -> Ranged:
        """The same, but an interval that has left Numba's 64 bits says nothing of the value."""
        found, type = super().ranged(expression), scalar_of(expression.type)
        if type.size < 8:
            return found if max(-found.low, found.high) < SAFE_TO_ADD else self.truncated(found.text, type)
        if type.lowest <= found.low and found.high <= type.highest:
            return found
        return Ranged(found.text, type.lowest, type.highest)

    def as_range(self, loop: Statement) -> CountedLoop | None:
        """The loop's parts, if its counter cannot wrap around, whatever the kernel's arguments are."""
        found = super().as_range(loop)
        if not found or found.test.operands[0] is not found.counter:
            return None
        limit, amount = found.test.operands[1], found.step.operands[1]
        if not isinstance(amount, Constant):
            return None
        if amount.value == 1 and found.test.code in ("lt", "gt"):
            return found
        has_room = isinstance(limit, Constant) and abs(limit.value) + amount.value < 1 << 31
        return found if has_room else None


def _may_differ(node: Node, type: Scalar) -> bool:
    """Whether Numba's own version of the operation could trap, or give another result than the IR's."""
    last = node.operands[-1] if node.operands else None
    fixed = last.value if isinstance(last, Constant) else None
    match node.code:
        case "div" | "rem":
            return type.is_integer and (fixed is None or fixed <= 0)
        case "shl" | "shr":
            return fixed is None or not 0 <= fixed < type.bits
        case "add" | "sub":
            return type is I64
        case "mul_high":
            return type in (I64, U64)
        case "min" | "max":
            return type.is_float
    return node.code == "libm"
