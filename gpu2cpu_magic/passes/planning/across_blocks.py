"""The pass that makes whole blocks the lanes of a vector."""

import math
from collections import defaultdict
from math import prod
from typing import Any

from ...analysis.aliasing import accesses_in
from ...analysis.alignment import field_offset
from ...analysis.flow import used_in
from ...analysis.points_to import PointsTo
from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping
from ...analysis.waiting import needs_lock_step
from ...ir import nodes
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, Variable, regions_within, walk
from ...ir.operations import accesses_memory
from ...ir.rewriting import rewrite
from ...ir.types import U32, Array, PerThread, is_pointer, target_of
from ..remarks import PassResult
from ..thread_loops import emit_thread_loop, thread_loops
from .choose_lanes import plans_for
from .costs import FIRST_LEVEL, FROM_SECOND_LEVEL, SECOND_LEVEL, Facts, Pricing
from .scattered import scattered_along_x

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
    prices = _cycles_for_a_block(program, sorted({widest, 8}))
    lanes = min(prices, key=prices.__getitem__)

    figures = f"on {program.vectors.name}, about {prices[lanes]:,.0f} cycles for each block"
    if prices[lanes] * CLEAR_GAIN < usual or (program.takes_dearer_plans % 2 and prices[lanes] < math.inf):
        blocks.attributes["plan"] = lanes
        result.did(
            f"the lanes are {lanes} blocks: {figures}, against {usual:,.0f} with threads as lanes",
            blocks.span,
        )
        result.remarks += scattered_along_x(program, thread_loops(program))
    elif prices[lanes] < math.inf:
        result.remark(
            f"the lanes stay threads: blocks as lanes would take, {figures}, against {usual:,.0f}",
            blocks.span,
        )
    return result


def is_across_blocks(program: Program) -> bool:
    return not program.kernel.body.ops[-1].attributes.keys().isdisjoint(("plan", "lanes"))


def _cycles_for_a_block(program: Program, counts: list[int]) -> dict[int, float]:
    """The price with each of these numbers of lanes."""
    threads = prod(program.block or ())
    slots = [op.result.type for op in program.walk() if op.code == "per_thread"]
    held = sum(variable.content.size or DYNAMIC_BYTES * threads for variable in _shared(program))
    held += threads * sum(type.element.size for type in slots if isinstance(type, PerThread))

    program = program.copy()
    keep_in_own_arrays(program)
    blocks = program.kernel.body.ops[-1]
    facts = Facts(program, [blocks], Ranges(program, in_all_lanes=True))
    prices = dict.fromkeys(counts, math.inf)
    for lanes in [count for count in counts if held * count <= SECOND_LEVEL]:
        prices[lanes] = (
            Pricing(facts, blocks, Grouping(lanes, "blocks")).cycles(program.block_body.ops) / lanes
        )
        prices[lanes] *= FROM_SECOND_LEVEL if held * lanes > FIRST_LEVEL else 1
    return prices


def _shared(program: Program) -> list[Variable]:
    return [variable for variable in program.variables() if variable.space == "shared"]


def _is_possible(program: Program) -> bool:
    """Whether blocks can run in step, with their shared arrays and slots interleaved."""
    shared = _shared(program)
    if not program.block or not shared:
        return False
    ops = list(walk(program.block_body.ops))
    used = used_in(program.block_body.ops)
    for op in ops:
        is_slot_of_pointers = op.code == "get" and is_pointer(op.result.type)
        may_signal = op.code in ("fence", "trap", "clock") or (op.code == "atomic" and op.result in used)
        if op.mask or op.code == "own" or is_slot_of_pointers or may_signal or needs_lock_step(op):
            return False
    points_to = PointsTo(program)
    if points_to.has_unknown or any(op.code == "address" for op in ops):
        return False
    return all(_is_decided(op, points_to) for op in accesses_in(ops)) and _have_one_width(ops, points_to)


def _in_shared(pointer: Operand, points_to: PointsTo) -> list[Variable]:
    return [
        origin
        for origin in points_to.of(pointer)
        if isinstance(origin, Variable) and origin.space == "shared"
    ]


def _is_decided(access: Op, points_to: PointsTo) -> bool:
    """Whether the access is surely to shared memory, or surely not."""
    pointer = access.operands[0]
    return len(_in_shared(pointer, points_to)) in (0, len(points_to.of(pointer)))


def _have_one_width(ops: list[Op], points_to: PointsTo) -> bool:
    """Whether each shared array has accesses of one size, and pointers that move by whole elements."""
    widths: dict[object, set[int]] = defaultdict(set)
    steps: dict[object, set[int]] = defaultdict(set)
    for op in ops:
        if not accesses_memory(op) and op.code not in ("index", "field"):
            continue
        size = field_offset(op) if op.code == "field" else target_of(op.operands[0].type).size
        for array in _in_shared(op.operands[0], points_to):
            (widths if accesses_memory(op) else steps)["dynamic" if array.is_dynamic else array].add(size)
    return all(
        len(sizes) == 1 and all(step % min(sizes) == 0 for step in steps[array])
        for array, sizes in widths.items()
    )


def keep_in_own_arrays(program: Program) -> None:
    """Gives every lane its own copy of each shared array. Each set of slots becomes a `local` array."""
    body = program.block_body
    top = Builder(span=program.kernel.span)
    arrays: dict[Any, Operand] = {}
    points_to = PointsTo(program)
    threads = prod(program.block or ())

    for op, rewriter in rewrite(regions_within(body)):
        if op.code == "per_thread":
            assert isinstance(op.result.type, PerThread)
            arrays[op.result] = top.local(Array(op.result.type.element, threads), op.result.name)
            for initial in op.operands:
                filling = Builder(span=op.span)
                filling.store(filling.index(arrays[op.result], nodes.THREAD_RANK), initial)
                emit_thread_loop(rewriter, filling.ops, None)
            rewriter.erase()
        elif op.code == "count":
            _count_in(arrays[op.operands[0]], op, rewriter)
        elif op.code in ("get", "put"):
            op.operands[0] = rewriter.index(arrays[op.operands[0]], nodes.THREAD_RANK)
            op.code = "load" if op.code == "get" else "store"
        elif accesses_memory(op) and _in_shared(op.operands[0], points_to):
            op.operands[0] = rewriter.value("own_copy", op.operands[0].type, op.operands[0])
    body.ops[:0] = top.ops


def _count_in(votes: Operand, count: Op, before: Builder) -> None:
    """Adds up the threads' votes in a variable of each block's own. The `count` becomes a load of that."""
    total = before.local(U32, "count")
    before.store(total, nodes.zero(U32))
    adding = Builder(span=count.span)
    vote = adding.convert(adding.load(adding.index(votes, nodes.THREAD_RANK)), U32)
    adding.store(total, adding.compute("add", adding.load(total), vote))
    emit_thread_loop(before, adding.ops, None)
    count.code, count.operands = "load", [total]
