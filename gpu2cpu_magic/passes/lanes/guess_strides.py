"""The pass that finds the gathers whose lanes are usually side by side."""

from itertools import pairwise

from ...analysis.affine import LANE, AffineAnalysis, is_gather, is_integer
from ...analysis.slices import leading_to, sources_in
from ...analysis.uniformity import UNIFORM, VARYING, Uniformity, VectorShape
from ...ir.nodes import Constant, Op, Operand, Program, Value, defined_by
from ...ir.operations import COMPARISONS, is_pure
from ...ir.types import lane_count, target_of
from ...ir.vectors import Vectors
from ..remarks import PassResult

MOST_ROWS = 4  # That a group of lanes may be cut into.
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
    sources = sources_in(program.block_body.ops)
    for op in program.walk():
        step = defined_by(op.operands[0], "index") if op.code in ("load", "store") else None
        if not step or lane_count(step.operands[0].type) or op.detail or not is_gather(step.result):
            continue
        stride = likely.of(step.operands[1]).stride
        row = _shortest_row(step.operands[1], sources) if stride is not None else 0
        if row and stride == 1 and _has_masked_form(op, program.vectors):
            op.attributes = op.attributes | {"likely": 1, "row": row}
            result.did(
                f"these lanes lie in rows of {row}, so one masked {op.code} for each is tried first", op.span
            )
        elif not 0 < row < SHORTEST_ROW and (stride == 1 or (stride == 0 and op.code == "load")):
            op.attributes = op.attributes | {"likely": stride}
            how = "side by side" if stride else "in one place"
            result.did(f"these lanes are usually {how}, so one plain {op.code} is tried first", op.span)
    return result.without_repeats()


def _shortest_row(subscript: Operand, sources: dict[Operand, list[Operand]]) -> int:
    """The length of the rows that the lanes are cut into, if a group of them often meets several. Else 0."""
    cuts = [op for value in leading_to([subscript], sources) if lane_count(value.type) and (op := value.op)]
    rows = [row for op in cuts if 0 < (row := _row_of(op)) < 3 * lane_count(subscript.type)]
    return min(rows, default=0)


def _row_of(op: Op) -> int:
    """The length of a row, if the operation takes a row's number or a column from an index. Else 0."""
    if op.code == "spread":
        offsets = op.attributes["offsets"]
        steps = [later - earlier for earlier, later in pairwise(offsets)]
        return next((lane for lane, step in enumerate(steps, 1) if step != steps[0]), 0)
    if (
        op.code not in ("div", "rem", "shr", "and")
        or not isinstance(op.operands[1], Constant)
        or not is_integer(op.result)
    ):
        return 0
    constant = int(op.operands[1].value)
    return {"shr": 1 << constant % 64, "and": constant + 1}.get(op.code, constant)


def _has_masked_form(access: Op, vectors: Vectors) -> bool:
    is_quick = vectors.has_masked_loads if access.code == "load" else vectors.has_masks
    return is_quick and target_of(access.operands[0].type).size >= 4


def _stride_of_coordinate(op: Op, strides: list[int]) -> int | None:
    """The usual stride of a float that counts elements, as the `x + 0.5f` of a texture's fetch does."""
    match op.code, op.operands:
        case "convert" | "floor" | "rint" | "trunc" | "min" | "max" | "select", _:
            return max(strides, key=abs)
        case "add", _:
            return strides[0] + strides[1]
        case "sub", _:
            return strides[0] - strides[1]
        case "mul", [_, Constant(value=factor)] if float(factor).is_integer():
            return strides[0] * int(factor)
    return None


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
        elif op.code == "spread":
            self._shapes[op.result] = VectorShape(op.attributes["offsets"][1])
        elif op.results and lane_count(op.results[0].type):
            self._shapes |= dict.fromkeys(op.results, VectorShape(self._stride(op)))

    def _stride(self, op: Op) -> int | None:
        strides = [stride for operand in op.operands if (stride := self.of(operand).stride) is not None]
        if len(strides) < len(op.operands) or not (is_pure(op) or op.code == "load"):
            return None
        if op.code in COMPARISONS or (op.code != "ramp" and not any(strides)):
            return 0
        if not is_integer(op.result):
            return _stride_of_coordinate(op, strides)
        terms = self._affine.of(op.result).terms
        if op.result not in terms:
            return terms.get(LANE, 0) + sum(terms[term] * (self.of(term).stride or 0) for term in terms)
        divisor = op.operands[-1]
        is_short = isinstance(divisor, Constant) and _row_of(op) < lane_count(op.result.type) // MOST_ROWS
        is_long_row = strides[-1] == 0 and not is_short
        match op.code:
            case "convert" | "min" | "max" | "select":
                return max(strides, key=abs)
            case "rem" | "and" if is_long_row:
                return strides[0]
            case "shr" if isinstance(divisor, Constant) and strides[0] == _row_of(
                op
            ):  # It is in fixed point.
                return 1
            case "div" | "shr" if is_long_row:
                return 0
        return None
