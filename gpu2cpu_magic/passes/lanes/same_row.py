"""The pass that divides once for a whole group of lanes."""

from functools import partial, reduce
from typing import Any

from ...analysis.flow import defined_in
from ...analysis.ranges import Ranges
from ...analysis.slices import computed_outside
from ...analysis.uniformity import UNIFORM, Grouping, Spread, Uniformity
from ...analysis.waiting import needs_lock_step
from ...ir.builder import Builder
from ...ir.nodes import (
    THREAD_INDEX,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Value,
    clone,
    defined_by,
    substitute,
    walk,
)
from ...ir.operations import is_pure
from ...ir.types import U32, U64, Scalar
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops
from .lane_choice import LANES

LARGEST_LOOP = 500  # Operations. The loop is compiled twice.
SHORTEST_ROW = 24


def same_row(program: Program) -> PassResult:
    """Gives the groups of lanes that lie within one row a copy of the thread loop that knows it.

    Many kernels cut a flat index into a row and a column. In most groups the row is then uniform and the
    column goes up by one, so what they select needs no gather. One division finds out.

        row = i / w;                   first = i - lane;
        column = i % w;         =>     if (first % w + 15 < w) {
        ...                                row = first / w; column = first % w + lane; ...
                                       } else as it was

    Sorting networks and FFTs do the same with `i >> s`, `i & (w - 1)`, `i & w` and `i ^ w`.
    """
    result, ranges = PassResult(), Ranges(program, counters=False)
    width = program.block[0] if program.block else 1
    grouping = Grouping(min(width, LANES), "x")
    for loop in thread_loops(program) if width % LANES == 0 or width == LANES // 2 else ():
        ops = list(walk([loop]))
        is_plain = loop.attributes.get("grain", LANES) == LANES and not any(map(needs_lock_step, ops))
        if (
            is_plain
            and not {"edge", "order"} & loop.attributes.keys()
            and len(ops) <= LARGEST_LOOP
            and any(map(_cuts, ops))
        ):
            hopes = _Hopes(program, loop, grouping, ranges)
            _split(loop, hopes, Uniformity(program, loop, grouping, ranges), result)
    return swept(program, result.without_repeats())


def _cuts(op: Op) -> bool:
    if op.code not in ("div", "rem", "shr", "and", "xor"):
        return False
    type, by = op.result.type, op.operands[1]
    is_long = not isinstance(by, Constant) or (op.code in ("div", "rem") and by.value >= SHORTEST_ROW)
    return isinstance(type, Scalar) and type.is_integer and type.size >= 4 and is_long


def _gives_the_column(op: Op) -> bool:
    """A mask of low bits is written as one less than something."""
    return op.code in ("rem", "xor") or (
        op.code == "and" and bool(defined_by(op.operands[1], "sub", "add", "not"))
    )


class _Hopes(Uniformity):
    """What the spreads would be in such a group. `cuts` has the operations that this depends on.

    They must be arithmetic on what is known before `start`, the first statement that holds one.
    """

    def __init__(self, program: Program, loop: Op, grouping: Grouping, ranges: Ranges) -> None:
        self.cuts: dict[Op, None] = {}
        self.lanes = grouping.lanes
        body = loop.regions[0].ops
        self.start = next(position for position, op in enumerate(body) if any(map(_cuts, walk([op]))))
        self._late: set[Operand] = {*defined_in(body[self.start :])}
        for op in filter(is_pure, walk(body[self.start :])):
            if self._late.isdisjoint(op.operands):
                self._late.discard(op.result)
        super().__init__(program, loop, grouping, ranges)

    def _integer(self, op: Op, type: Scalar, spreads: list[Spread]) -> Spread | None:
        if found := super()._integer(op, type, spreads):
            return found
        if not _cuts(op) or [each.stride for each in spreads] != [1, 0] or op.result in self._late:
            return None
        self.cuts[op] = None
        return Spread(1) if _gives_the_column(op) else UNIFORM


def _split(loop: Op, hopes: _Hopes, facts: Uniformity, result: PassResult) -> None:
    ops = loop.regions[0].ops
    subscripts = [op.operands[1] for op in walk(ops) if op.code == "index"]
    spares_a_gather = any(facts.of(each).is_varying and not hopes.of(each).is_varying for each in subscripts)
    if not hopes.cuts or not spares_a_gather:
        return
    rest = ops[hopes.start :]
    group = _Group(Builder(ops[: hopes.start], loop.span), defined_in(rest), hopes.lanes)
    answers = {op.result: group.answer(op) for op in hopes.cuts}
    copies: dict[Any, Operand] = {}
    fast = [clone(op, copies) for op in rest]
    substitute(fast, {copies[value]: answer for value, answer in answers.items()})
    is_in_one_row = reduce(partial(group.builder.compute, "and"), group.checks)
    group.builder.emit("if", is_in_one_row, regions=[Region(fast), Region(rest)])
    loop.regions[0].ops = group.builder.ops
    for op in hopes.cuts:
        result.did("this is worked out once for a group of lanes, if they share a row", op.span)


class _Group:
    """Works out each cut for the group's first lane, and the `checks` under which the others follow it."""

    def __init__(self, builder: Builder, later: set[Value], lanes: int) -> None:
        self.builder, self._later, self._last = builder, later, lanes - 1
        self._lane = builder.compute("and", THREAD_INDEX[0], Constant(U32, self._last), name="lane")
        self._early: dict[Any, Operand] = {}
        self.checks: list[Operand] = []

    def answer(self, op: Op) -> Operand:
        builder, type = self.builder, op.result.type
        builder.span, compute = op.span, builder.compute
        index, by = (computed_outside(each, self._later, builder, self._early) for each in op.operands)
        lane, last = builder.convert(self._lane, type), Constant(type, self._last)
        first, small = compute("sub", index, lane), (1 << 8 * type.size - 2) - 1
        unsigned = U32 if type.size == 4 else U64
        self.checks.append(compute("le", builder.convert(first, unsigned), Constant(unsigned, small)))
        first = compute("and", first, Constant(type, small))  # This shows later passes that nothing wraps.
        answer: Operand = compute(op.code, first, by)
        if op.code in ("div", "rem"):
            self.checks.append(compute("lt", compute("add", compute("rem", first, by), last), by))
        elif op.code == "shr":
            self.checks.append(compute("eq", answer, compute("shr", compute("add", first, last), by)))
        else:
            low_bits = last if op.code == "and" and _gives_the_column(op) else Constant(type, 0)
            self.checks.append(compute("eq", compute("and", first, last), Constant(type, 0)))
            self.checks.append(compute("eq", compute("and", by, last), low_bits))
        if _gives_the_column(op):
            answer = compute("add", answer, lane, name=op.result.name)
        self._early[op.result] = answer
        return answer
