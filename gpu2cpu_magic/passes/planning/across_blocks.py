"""The pass that makes whole blocks the lanes of a vector."""

import math
from math import prod
from typing import Any

from ...analysis.flow import used_in
from ...analysis.interleaving import Interleaving
from ...analysis.points_to import PointsTo
from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping
from ...analysis.waiting import needs_lock_step
from ...ir import nodes
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, Variable, regions_within, substitute, walk
from ...ir.rewriting import rewrite
from ...ir.types import Array, PerThread, is_pointer
from ..remarks import PassResult
from .choose_lanes import plans_for
from .costs import FROM_SECOND_LEVEL, Facts, Pricing

FIRST_LEVEL, SECOND_LEVEL = 32 << 10, 512 << 10  # The bytes of those caches that a group of blocks may fill.
CLEAR_GAIN = 1.3
DYNAMIC_BYTES = 16  # A guess at the dynamic shared memory that each thread has.


def across_blocks(program: Program) -> PassResult:
    """Runs neighbouring blocks as the lanes of a vector, and their threads in turn, if that is cheaper.

    In a sorting network, an FFT or a wavefront, neighbouring threads reach scattered places in shared memory,
    and many stand idle. But thread 5 of one block does just what thread 5 of the next does. With the blocks'
    shared arrays interleaved, each access is one vector load or store, and an idle thread is skipped.

        lanes are threads:   s[2 * t - (t & (stride - 1))]     16 places in one block's `s`: a gather
        lanes are blocks:    s[2 * t - (t & (stride - 1))]     one place in 16 blocks' `s`: one load

    The price is paid in global memory, where blocks are far apart. So the cost model decides. This pass only
    notes the plan, for `vectorise` to carry out. It needs the barriers to be gone, and a grid of many blocks.
    """
    result = PassResult()
    blocks = program.kernel.body.ops[-1]
    if not program.has_many_blocks or not _is_possible(program):
        return result

    ranges = Ranges(program, in_all_lanes=True)
    facts = Facts(program, [blocks], ranges)
    threads = prod(program.block or ())

    def with_threads_as_lanes(loop: Op) -> float:
        return threads * plans_for(program, loop, ranges)[0].cycles

    usual = Pricing(facts, blocks, Grouping(1, "blocks"), with_threads_as_lanes).cycles(
        program.block_body.ops
    )
    widest = max(program.vectors.width // 4, 8)
    prices = {lanes: _cycles_for_a_block(facts, lanes) for lanes in {widest, 8}}
    lanes = min(prices, key=prices.__getitem__)

    figures = f"on {program.vectors.name}, about {prices[lanes]:,.0f} cycles for each block"
    if prices[lanes] * CLEAR_GAIN < usual or (program.takes_dearer_plans % 2 and prices[lanes] < math.inf):
        blocks.attributes["plan"] = lanes
        result.did(
            f"the lanes are {lanes} blocks: {figures}, against {usual:,.0f} with threads as lanes",
            blocks.span,
        )
    elif prices[lanes] < math.inf:
        result.remark(
            f"the lanes stay threads: blocks as lanes would take, {figures}, against {usual:,.0f}",
            blocks.span,
        )
    return result


def is_across_blocks(program: Program) -> bool:
    return not program.kernel.body.ops[-1].attributes.keys().isdisjoint(("plan", "lanes"))


def _cycles_for_a_block(facts: Facts, lanes: int) -> float:
    program = facts.program
    slots = [op.result.type for op in program.walk() if op.code == "per_thread"]
    held = sum(
        variable.content.size or DYNAMIC_BYTES * prod(program.block or ()) for variable in _shared(program)
    )
    held += prod(program.block or ()) * sum(
        type.element.size for type in slots if isinstance(type, PerThread)
    )
    if held * lanes > SECOND_LEVEL:
        return math.inf
    pricing = Pricing(facts, program.kernel.body.ops[-1], Grouping(lanes, "blocks"))
    return (
        pricing.cycles(program.block_body.ops)
        / lanes
        * (FROM_SECOND_LEVEL if held * lanes > FIRST_LEVEL else 1)
    )


def _shared(program: Program) -> list[Variable]:
    return [variable for variable in program.variables() if variable.space == "shared"]


def _is_possible(program: Program) -> bool:
    """Whether blocks can run in step, with their shared arrays and slots interleaved."""
    shared = _shared(program)
    if not program.block or not shared or sum(variable.is_dynamic for variable in shared) > 1:
        return False
    ops = list(walk(program.block_body.ops))
    used = used_in(program.block_body.ops)
    for op in ops:
        is_slot_of_pointers = op.code == "get" and is_pointer(op.result.type)
        may_signal = op.code in ("fence", "trap", "clock") or (op.code == "atomic" and op.result in used)
        if op.mask or op.code in ("count", "own") or is_slot_of_pointers or may_signal or needs_lock_step(op):
            return False
    points_to = PointsTo(program)
    return not points_to.has_unknown and all(map(Interleaving(program, points_to).width_of, shared))


def keep_in_own_arrays(program: Program) -> None:
    """Makes a `local` of each shared array and of each set of slots, so that every lane gets its own."""
    body = program.block_body
    top = Builder(span=program.kernel.span)
    arrays: dict[Any, Operand] = {}
    for variable in _shared(program):
        top.span = variable.span
        arrays[variable] = top.local(variable.content, variable.name)
        top.ops[-1].detail = "shared"

    for op, rewriter in rewrite(regions_within(body)):
        if op.code == "per_thread":
            assert isinstance(op.result.type, PerThread)
            arrays[op.result] = top.local(
                Array(op.result.type.element, prod(program.block or ())), op.result.name
            )
            rewriter.erase()
        elif op.code in ("get", "put"):
            op.operands[0] = rewriter.index(arrays[op.operands[0]], nodes.THREAD_RANK)
            op.code = "load" if op.code == "get" else "store"
    substitute(body.ops, arrays)
    body.ops[:0] = top.ops
