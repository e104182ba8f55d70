"""The pass that divides once for a whole group of lanes.

The problem
-----------
`vectorise` will run 16 neighbouring threads as a *group* of lanes. Many kernels cut a flat index `i` into a
row `i / w` and a column `i % w`. Here are two groups, with `w` = 100:

    i        208 209 210 ... 223          288 289 ... 299 300 ... 303
    i / w      2   2   2 ...   2            2   2 ...   2   3 ...   3
    i % w      8   9  10 ...  23           88  89 ...  99   0 ...   3

The first lies within one row. Its row is *uniform*, so `a[i / w]` is one load. Its column is *strided*, so
`b[i % w]` is one vector load. The second straddles two rows. Most groups are like the first, but the compiler
cannot tell which, so without this pass every group would divide 16 times and gather.

The method
----------
1. Speculate. `_SpeculativeUniformity` runs the uniformity analysis as if the group lay within one row, and
   notes each operation whose shape it had to guess. We call those operations *cuts*.
2. Decide. The pass goes on only if the guesses turn some gather into a plain access.
3. Check. `_Group` computes each cut for the group's first lane alone, and builds the run-time checks under
   which the guess is true.
4. Version. From its first cut on, the loop's body is copied. The copy uses those values and runs if the
   checks hold. Otherwise the original runs, so a wrong guess costs time but changes no result.

`vectorise` need know nothing of this. In the copy the row is computed from a uniform value, and the column is
a uniform value plus the lane's number, so its own analysis finds those shapes.

The cuts
--------
The left operand, `i`, must go up by one from lane to lane, and the right one must be uniform. So `w ^ i` is
not a cut. `first` is `i` in lane 0.

    cut            each lane has                provided that
    i / w          first / w                    first % w + 15 < w
    i % w          first % w + lane             first % w + 15 < w
    i >> s         first >> s                   first >> s == (first + 15) >> s
    i & (w - 1)    (first & (w - 1)) + lane     16 divides first, and the mask's low four bits are all set
    i & w          first & w                    16 divides first and w
    i ^ w          (first ^ w) + lane           16 divides first and w

Each also needs `first` to be neither negative nor so large that a lane could wrap around.

Which `&` is meant is guessed from how the mask is written: see `_is_strided`. A parameter that holds 63 is
taken for `w`, so its check always fails, and the original code runs.
"""

from typing import Any

from ...analysis.flow import defined_in
from ...analysis.ranges import Ranges
from ...analysis.slices import computed_outside
from ...analysis.uniformity import UNIFORM, Grouping, Invariance, LaneUniformity, VectorShape
from ...analysis.waiting import needs_lock_step
from ...ir.builder import Builder
from ...ir.nodes import THREAD_INDEX, Constant, Op, Operand, Program, Value, defined_by, walk
from ...ir.types import I32, I64, U32, U64, Scalar
from ...ir.versioning import emit_versions, fits_budget, specialised
from ..planning.choose_lanes import NARROWEST_ROW, grouping_of
from ..remarks import PassResult, quoted
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

SHORTEST_ROW = 24  # In rows of a constant width below this, too few groups would pass the check.


def same_row(program: Program) -> PassResult:
    """Gives a group of lanes that lies within one row a faster copy of the code (versioning for uniformity).

    Many kernels cut a flat index into a row and a column. In most groups of lanes the row is then the same,
    and the column goes up by one, so what they select needs no gather. One division finds out.

        row = i / w;                   first = i - lane;
        column = i % w;         =>     if (first % w + 15 < w) {
        ...                                row = first / w; column = first % w + lane; ...
                                       } else as it was

    Sorting networks and FFTs do the same with `i >> s`, `i & (w - 1)`, `i & w` and `i ^ w`.

    The pass needs the barriers to be gone, and a block whose width is a whole number of groups.
    """
    result = PassResult()
    ranges = Ranges(program, in_all_lanes=True)
    for loop in filter(_is_candidate, thread_loops(program)):
        grouping = grouping_of(program, loop)
        has_whole_groups = program.block and program.block[0] % grouping.lanes == 0
        if not has_whole_groups or grouping.along != "x" or grouping.lanes < NARROWEST_ROW:
            continue
        proven = LaneUniformity(program, loop, grouping, ranges)
        guessed = _SpeculativeUniformity(program, loop, grouping, ranges)
        subscripts = [op.operands[1] for op in walk([loop]) if op.code == "index"]
        if any(proven.of(index).is_varying and not guessed.of(index).is_varying for index in subscripts):
            _version(loop, guessed.start, list(guessed.cuts), grouping.lanes)
            for cut in guessed.cuts:
                what = quoted(cut, "this")
                result.did(f"computes {what} once for each group of lanes that lies within one row", cut.span)
    return swept(program, result.without_repeats())


def _is_candidate(loop: Op) -> bool:
    """Whether the thread loop may hold a cut, and is worth a copy.

    The loop for the blocks at an `edge` runs too seldom, and one with an `order` must keep to it. One with
    warp operations gets 32 lanes, which a branch must not part.
    """
    if "edge" in loop.attributes or "order" in loop.attributes:
        return False
    ops = list(walk([loop]))
    return any(map(_may_be_cut, ops)) and not any(map(needs_lock_step, ops)) and fits_budget(loop)


def _may_be_cut(op: Op) -> bool:
    """Whether it has the form of a cut. A shift or a mask by a constant is not one, as it needs no guess."""
    if op.code not in ("div", "rem", "shr", "and", "xor") or op.result.type not in (I32, U32, I64, U64):
        return False
    divisor = op.operands[1]
    return not isinstance(divisor, Constant) or (op.code in ("div", "rem") and divisor.value >= SHORTEST_ROW)


def _is_strided(cut: Op) -> bool:
    """Whether the cut goes up by one from lane to lane, as a column does. If not, it is uniform, as a row is.

    An `and` may be either. A mask that is written like `w - 1` is taken to keep the low bits.
    """
    if cut.code == "and":
        return bool(defined_by(cut.operands[1], "sub", "add", "not"))
    return cut.code in ("rem", "xor")


class _SpeculativeUniformity(LaneUniformity):
    """The shapes that a thread loop's values would have, if the group of lanes lay within one row.

    `cuts` has the operations whose shapes were guessed, in order. `start` is the position in the loop's body
    of the first statement that may hold one. The checks will go there, so a guess is made only if the cut can
    be computed there: by arithmetic alone, from what the earlier statements have defined.
    """

    def __init__(self, program: Program, loop: Op, grouping: Grouping, ranges: Ranges) -> None:
        body = loop.regions[0].ops
        self.cuts: dict[Op, None] = {}
        self.start = next(position for position, op in enumerate(body) if any(map(_may_be_cut, walk([op]))))
        self._is_known_at_start = Invariance(body[self.start :], {}).is_uniform
        super().__init__(program, loop, grouping, ranges)

    def _integer_shape(self, op: Op, type: Scalar, shapes: list[VectorShape]) -> VectorShape | None:
        if proven := super()._integer_shape(op, type, shapes):
            return proven
        strides = [shape.stride for shape in shapes]
        if _may_be_cut(op) and strides == [1, 0] and self._is_known_at_start(op.result):
            self.cuts[op] = None
            return VectorShape(stride=1) if _is_strided(op) else UNIFORM
        return None


def _version(loop: Op, start: int, cuts: list[Op], lanes: int) -> None:
    """Replaces the loop's statements from `start` on with the checks, and an `if` between two versions."""
    body = loop.regions[0]
    rest = body.ops[start:]
    builder = Builder(body.ops[:start], loop.span)
    group = _Group(builder, defined_in(rest), lanes)
    cheaper = {cut.result: group.compute_once(cut) for cut in cuts}
    emit_versions(group.checks, specialised(rest, cheaper), rest, builder)
    body.ops = builder.ops


class _Group:
    """Builds the code that goes before the `if`: each cut's value, and the `checks` under which it is right.

    This is still the code of one thread. But every thread of a group finds the same `first`, and so they all
    take the same side of the `if`. `later` has the values that the original code defines after this place.
    """

    def __init__(self, builder: Builder, later: set[Value], lanes: int) -> None:
        self.checks: list[Operand] = []
        self._builder = builder
        self._later = later
        self._copies: dict[Any, Operand] = {}  # Those of the later values that have been computed here.
        self._last_lane = lanes - 1
        self._lane = builder.compute("and", THREAD_INDEX[0], Constant(U32, self._last_lane), name="lane")

    def compute_once(self, cut: Op) -> Operand:
        """Builds this thread's value of the cut from the first lane's, and adds the cut's checks."""
        builder = self._builder
        builder.span = cut.span
        index, divisor = (computed_outside(part, self._later, builder, self._copies) for part in cut.operands)
        lane = builder.convert(self._lane, index.type)
        first = self._checked_to_be_small(builder.compute("sub", index, lane))
        value = builder.compute(cut.code, first, divisor)
        self.checks += self._stays_in_row(cut, first, divisor, value)
        if _is_strided(cut):
            value = builder.compute("add", value, lane, name=cut.result.name)
        self._copies[cut.result] = value  # A later cut may be of this one, as in `i % area / width`.
        return value

    def _checked_to_be_small(self, first: Operand) -> Operand:
        """Checks that the top two bits of `first` are clear, and gives it with them cleared.

        If the check holds, clearing them changes nothing. It shows the range analysis that no lane wraps.
        """
        builder = self._builder
        unsigned = U32 if first.type.size == 4 else U64
        small = unsigned.highest >> 2
        self.checks.append(builder.compute("le", builder.convert(first, unsigned), Constant(unsigned, small)))
        return builder.compute("and", first, Constant(first.type, small))

    def _stays_in_row(self, cut: Op, first: Operand, divisor: Operand, value: Operand) -> list[Operand]:
        """Builds the last column of the table above. `value` is the cut's in the first lane."""
        compute = self._builder.compute
        last_lane = Constant(first.type, self._last_lane)  # As a mask, it picks the low four bits.
        if cut.code in ("div", "rem"):
            last_column = compute("add", compute("rem", first, divisor), last_lane)
            return [compute("lt", last_column, divisor)]
        if cut.code == "shr":
            last_row = compute("shr", compute("add", first, last_lane), divisor)
            return [compute("eq", value, last_row)]
        none = Constant(first.type, 0)
        is_aligned = compute("eq", compute("and", first, last_lane), none)
        low_bits = last_lane if cut.code == "and" and _is_strided(cut) else none
        return [is_aligned, compute("eq", compute("and", divisor, last_lane), low_bits)]
