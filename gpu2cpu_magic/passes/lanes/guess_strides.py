"""The pass that finds the gathers whose lanes are usually side by side."""

from ...analysis.affine import is_gather
from ...analysis.flow import phi_operands
from ...ir.nodes import Constant, Op, Operand, Program, defined_by
from ...ir.operations import COMPARISONS, is_pure
from ...ir.types import PerThread, Scalar, lane_count, one_lane
from ..remarks import PassResult

Stride = int | None  # How much more each lane usually has than the one before. None means no pattern.
SHORTEST_ROW = 16


def guess_strides(program: Program) -> PassResult:
    """Tries one vector load before a gather, where only edges stand in its way.

    A clamped or wrapped subscript cannot be proved to go up by one from lane to lane, but in most groups of
    lanes it does. One comparison finds out, and costs a tenth of a gather.

        load a[max(x - 1, 0)]      =>   load a[max(x - 1, 0)] likely=1
        load a[i / width]               load a[i / width] likely=0

    The guess changes no result: where it is wrong, the lanes gather. The pass needs lanes.
    """
    guesses, result = _Guesses(program), PassResult()
    for op in program.walk():
        step = defined_by(op.operands[0], "index") if op.code in ("load", "store") else None
        if not step or lane_count(step.operands[0].type) or op.detail or not is_gather(step.result):
            continue
        stride = guesses.of(step.operands[1])
        if stride is not None and (stride == 1 or (stride, op.code) == (0, "load")):
            op.attributes = op.attributes | {"likely": stride}
            how = "side by side" if stride else "in one place"
            result.did(f"these lanes are usually {how}, which is tried first", op.span)
    return result.without_repeats()


class _Guesses:
    def __init__(self, program: Program) -> None:
        self._known: dict[Operand, Stride] = {}
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(program.block_body.ops)

    def of(self, operand: Operand) -> Stride:
        return self._known.get(operand) if lane_count(operand.type) else 0

    def _learn(self, value: Operand, stride: Stride) -> None:
        """A value that may be either of two has a stride only if they agree."""
        if value in self._known and self._known[value] not in (stride, None):
            self._changed, self._known[value] = True, None
        self._known.setdefault(value, stride)

    def _visit(self, ops: list[Op]) -> None:
        for op in ops:
            if op.code == "while":
                for parameter, start in zip(op.regions[0].parameters, op.operands, strict=True):
                    self._learn(parameter, self.of(start))
            for region in op.regions:
                self._visit(region.ops)
            for value, source in phi_operands(op):
                if op.code == "while" or not isinstance(source, Constant):  # A skipped branch gives zeros.
                    self._learn(value, self.of(source))
            if op.code == "put":
                self._learn(op.operands[0], self.of(op.operands[1]))
            elif op.results and not op.regions and not isinstance(op.result.type, PerThread):
                self._learn(op.result, self._stride_of(op))

    def _stride_of(self, op: Op) -> Stride:
        if op.code == "get":
            return self._known.get(op.operands[0])
        strides = [stride for each in op.operands if (stride := self.of(each)) is not None]
        if len(strides) < len(op.operands) or not (is_pure(op) or op.code == "load"):
            return None
        left, right, last = strides[0], strides[-1], op.operands[-1]
        constant = last.value if isinstance(last, Constant) and isinstance(last.value, int) else None
        if op.code == "ramp":
            return constant
        if not any(strides) or (op.code in COMPARISONS and op.code not in ("eq", "ne")):
            return 0
        type = one_lane(op.result.type)
        is_long = right == 0 and (constant is None or constant >= SHORTEST_ROW - 1)
        match op.code:
            case "eq" | "ne":
                return 0
            case _ if not isinstance(type, Scalar) or not type.is_integer:
                return None
            case "add" | "sub":
                return left + right if op.code == "add" else left - right
            case "mul" if constant is not None:
                return left * constant
            case "convert" | "min" | "max" | "select":
                return max(strides, key=abs)
            case "rem" | "and" if is_long:
                return left
            case "div" if is_long:
                return 0
        return None
