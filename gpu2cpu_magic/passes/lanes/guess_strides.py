"""The pass that finds the gathers whose lanes are usually side by side."""

from ...analysis.affine import LANE, AffineAnalysis, is_gather, is_integer
from ...analysis.uniformity import UNIFORM, VARYING, Uniformity, VectorShape
from ...ir.nodes import Constant, Op, Operand, Program, Value, defined_by
from ...ir.operations import COMPARISONS, is_pure
from ...ir.types import lane_count
from ..remarks import PassResult

SHORTEST_ROW = 16  # A group of lanes seldom lies within a shorter one.


def guess_strides(program: Program) -> PassResult:
    """Tries one vector load before a gather, where only edges stand in its way (stride speculation).

    A clamped or wrapped subscript cannot be proved to go up by one from lane to lane, but in most groups of
    lanes it does. One comparison finds out, and costs a tenth of a gather.

        load a[max(x - 1, 0)]      =>   load a[max(x - 1, 0)] likely=1
        load a[i / width]               load a[i / width] likely=0

    The guess changes no result: where it is wrong, the lanes gather. The pass needs lanes.
    """
    result = PassResult()
    likely = _LikelyShapes(program)
    for op in program.walk():
        step = defined_by(op.operands[0], "index") if op.code in ("load", "store") else None
        if not step or lane_count(step.operands[0].type) or op.detail or not is_gather(step.result):
            continue
        stride = likely.of(step.operands[1]).stride
        if stride == 1 or (stride == 0 and op.code == "load"):
            op.attributes = op.attributes | {"likely": stride}
            how = "side by side" if stride else "in one place"
            result.did(f"these lanes are usually {how}, so one plain {op.code} is tried first", op.span)
    return result.without_repeats()


class _LikelyShapes(Uniformity):
    """The shape that each vector has in most groups of lanes: those that meet no edge and no row's end.

    That is its affine form, with a guess for the stride of each term.
    """

    def __init__(self, program: Program) -> None:
        self._affine = AffineAnalysis(lambda value: not lane_count(value.type), bits=32)
        super().__init__(program.block_body.ops, {})

    def of(self, operand: Operand) -> VectorShape:
        return self._shapes.get(operand, VARYING) if lane_count(operand.type) else UNIFORM

    def _merge(self, value: Value, source: Operand, owner: Op) -> None:
        if owner.code == "while" or not isinstance(source, Constant):  # A skipped branch gives zeros.
            super()._merge(value, source, owner)

    def _transfer(self, op: Op) -> None:
        if op.code == "put":
            self._join(op.operands[0], self.of(op.operands[1]))
        elif op.code == "get":
            self._shapes[op.result] = self._shapes.get(op.operands[0], VARYING)
        elif op.results and lane_count(op.result.type):
            self._shapes[op.result] = VectorShape(self._stride(op))

    def _stride(self, op: Op) -> int | None:
        strides = [stride for operand in op.operands if (stride := self.of(operand).stride) is not None]
        if len(strides) < len(op.operands) or not (is_pure(op) or op.code == "load"):
            return None
        if op.code in COMPARISONS or (op.code != "ramp" and not any(strides)):
            return 0
        if not is_integer(op.result):
            return None
        terms = self._affine.of(op.result).terms
        if op.result not in terms:
            return terms.get(LANE, 0) + sum(terms[term] * (self.of(term).stride or 0) for term in terms)
        divisor = op.operands[-1]
        is_short = isinstance(divisor, Constant) and divisor.value < SHORTEST_ROW - 1
        is_long_row = strides[-1] == 0 and not is_short
        match op.code:
            case "convert" | "min" | "max" | "select":
                return max(strides, key=abs)
            case "rem" | "and" if is_long_row:
                return strides[0]
            case "div" if is_long_row:
                return 0
        return None
