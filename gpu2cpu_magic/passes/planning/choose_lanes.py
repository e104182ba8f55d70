"""The pass that decides how many lanes each thread loop gets."""

from math import prod
from typing import NamedTuple

from ...analysis.affine import is_integer
from ...analysis.flow import contains
from ...analysis.points_to import size_of
from ...analysis.ranges import Ranges
from ...analysis.same_work import members_worked_alike
from ...analysis.slices import following, sources_in
from ...analysis.uniformity import Grouping, warps_of
from ...analysis.waiting import needs_lock_step
from ...diagnostics import Span
from ...ir import nodes
from ...ir.builder import Builder
from ...ir.loops import counter_of
from ...ir.nodes import Constant, Op, Program, Value, clone, defined_by, substitute, walk
from ...ir.operations import is_pure
from ...ir.types import U32
from ...wording import series
from ..remarks import PassResult
from ..thread_loops import thread_loops
from .costs import FIRST_LEVEL, SCALAR, Facts, Pricing
from .scattered import scattered_along_x

LANES = 16  # The usual number: one AVX-512 register of floats, or two of AVX2, which hides their latency.
NARROWEST_ROW = 4
# The model is rough, so another plan must be this much cheaper than the usual one.
FOR_NARROWER, FOR_OTHERS = 1.15, 1.03
NO_LANES = Grouping(1, "x")


class Plan(NamedTuple):
    """A way to run a thread loop, and the cycles that it should take for each thread."""

    grouping: Grouping
    cycles: float

    def __str__(self) -> str:
        lanes, along = self.grouping.lanes, self.grouping.along
        if lanes == 1:
            return "no lanes"
        return f"{lanes} lanes" + (" from several rows" if along == "rank" else "")


def choose_lanes(program: Program) -> PassResult:
    """Prices each thread loop with several numbers of lanes, and with none, and notes the cheapest plan.

    More lanes share the cost of all that is uniform, and keep the CPU busy while a sum waits for its last
    step. Fewer lanes fit more values in the registers, and waste less where threads diverge. A loop that
    would do little but gather is quickest with none.

        parallel threads { ... }      =>   parallel threads plan=32 along="x" { ... }

    `vectorise` then carries the plan out. A loop with warp operations must have a warp's 32 lanes.
    """
    result = PassResult()
    ranges = Ranges(program, in_all_lanes=True)
    for loop in thread_loops(program):
        chosen, *others = plans_for(program, loop, ranges)
        loop.attributes.update(plan=chosen.grouping.lanes, along=chosen.grouping.along)
        if needs_whole_warps(loop):
            reason = "its threads work together as warps"
        elif not others:
            reason = "no other number fits its rows"
        else:
            rivals = series([f"{plan.cycles:.3g} with {plan}" for plan in others])
            price = f"about {chosen.cycles:.3g} cycles for each thread"
            reason = f"on {program.vectors.name} that is {price}, against {rivals}"
        result.did(f"this thread loop gets {chosen}: {reason}", first_span(loop))
        if others and chosen.grouping == NO_LANES:
            result.remarks += scattered_along_x(program, [loop])
    return result.without_repeats()


def first_span(loop: Op) -> Span | None:
    """Where a thread loop's work starts in the source."""
    return next((op.span for op in loop.regions[0].ops if not is_pure(op)), loop.span)


def needs_whole_warps(loop: Op) -> bool:
    return any(map(needs_lock_step, walk([loop])))


def grouping_of(program: Program, loop: Op) -> Grouping:
    """The grouping that was planned for a thread loop, or else the usual one."""
    if "plan" in loop.attributes:
        return Grouping(loop.attributes["plan"], loop.attributes["along"])
    return _candidates(program, loop)[0]


def plans_for(program: Program, loop: Op, ranges: Ranges) -> list[Plan]:
    """The plans that suit a thread loop, with the one to take first."""
    facts = Facts(program, [loop], ranges)
    plans = [price(facts, loop, grouping) for grouping in _candidates(program, loop)]
    usual = plans[0]

    def weighted(plan: Plan) -> float:
        is_narrower = plan.grouping.lanes < usual.grouping.lanes
        return plan.cycles * (1 if plan is usual else FOR_NARROWER if is_narrower else FOR_OTHERS)

    plans.sort(key=weighted)
    skipped = program.takes_dearer_plans % len(plans)
    return plans[skipped:] + plans[:skipped]


def _candidates(program: Program, loop: Op) -> list[Grouping]:
    """The groupings that are worth pricing, with the usual one first."""
    if needs_whole_warps(loop):
        return [warps_of(program.block)]
    if not program.block:
        return [Grouping(LANES, "x")]
    width = program.block[0]
    grain = loop.attributes.get("grain", LANES)
    if min(prod(program.block), grain) < NARROWEST_ROW:
        return [NO_LANES]
    if width < NARROWEST_ROW:
        return [Grouping(LANES, "rank")]

    usual = min(grain, LANES, 1 << (width - 1).bit_length())
    if _has_structs_in_rows(loop) and (members := members_worked_alike(loop)) in (2, 4):
        return [Grouping(min(usual, LANES // members), "x")]  # `own_lanes` will fill the vectors.
    found = [Grouping(usual, "x")]
    is_whole = not loop.operands  # The parts that `peel` makes meet at multiples of `LANES`.
    may_be_wide = is_whole and "edge" not in loop.attributes and not _may_have_short_rows(loop)
    if may_be_wide and width % (2 * LANES) == 0:
        found.append(Grouping(2 * LANES, "x"))
    if width == usual < prod(program.block) and is_whole and "order" not in loop.attributes:
        if usual < LANES:
            found.append(Grouping(LANES, "rank"))
        fills_wide_groups = usual == LANES or prod(program.block) % (2 * LANES) == 0
        if (
            may_be_wide
            and fills_wide_groups
            and any(op.code == "while" and not counter_of(op) for op in walk([loop]))
        ):
            found.append(Grouping(2 * LANES, "rank"))  # `jam` hides the latency only of counted loops.
    if contains([loop], "while", "call"):
        found += [Grouping(LANES // 2, "x"), NO_LANES] if usual == LANES else [NO_LANES]
    return found


def _may_have_short_rows(loop: Op) -> bool:
    """Whether it divides by a width that the launch gives. A wide group would more often meet two rows."""
    return bool(_cuts_into_rows(loop))


def _cuts_into_rows(loop: Op) -> list[Value]:
    divisions = (op for op in walk([loop]) if op.code in ("div", "rem") and is_integer(op.result))
    return [op.result for op in divisions if not isinstance(op.operands[1], Constant)]


def _has_structs_in_rows(loop: Op) -> bool:
    """Whether such a division picks out structs. A row of those has few, so a wide group would gather."""
    cuts = _cuts_into_rows(loop)
    return bool(cuts) and any(defined_by(value, "field") for value in following(cuts, sources_in([loop])))


def price(facts: Facts, loop: Op, grouping: Grouping) -> Plan:
    """What the thread loop would cost with that grouping."""
    program, lanes = facts.program, grouping.lanes
    if grouping.along == "rank":
        loop = clone(loop, {})
        derive_thread_index(program, loop)
        facts = Facts(program, [loop], facts.ranges.including([loop]))
    cycles = Pricing(facts, loop, grouping).cycles(loop.regions[0].ops) + 2 * SCALAR
    overflow = max(_own_bytes(loop) * lanes / FIRST_LEVEL, 1)
    cycles *= min(overflow, 4) ** (2 / 3)  # Fitted to timings of arrays that outgrow the cache.

    threads: float = lanes
    if program.block:  # The last group of a row may be short.
        row = program.block[0] if grouping.along == "x" else prod(program.block)
        threads = row / -(-row // lanes)
    return Plan(grouping, cycles / threads)


def _own_bytes(loop: Op) -> int:
    """The size of one thread's own arrays."""
    return sum(size_of(op.result) or 0 for op in walk([loop]) if op.code in ("local", "own"))


def derive_thread_index(program: Program, loop: Op) -> None:
    """Computes `threadIdx` from the thread's rank, for groups that run on from one row into the next."""
    width, height, _ = [Constant(U32, size) for size in program.block] if program.block else nodes.BLOCK_SIZE
    builder = Builder(span=loop.span)
    row = builder.compute("div", nodes.THREAD_RANK, width)
    x = builder.compute("rem", nodes.THREAD_RANK, width)
    y = builder.compute("rem", row, height)
    z = builder.compute("div", row, height)
    substitute([loop], dict(zip(nodes.THREAD_INDEX, (x, y, z), strict=True)))
    loop.regions[0].ops[:0] = builder.ops
