"""Marks the usual slips behind a race, for which neither a barrier nor an atomic is the cure.

threadless   a store in a loop whose place and value are the same for every thread
misindexed   its address has `blockIdx.x + threadIdx.x`, or another mangled form of a thread's index
stepped      its address is the counter of a loop that each thread starts at a place of its own
slot         a load whose value chooses where a store goes, as in `out[*count] = x`
reassigned   an atomic, and a store of its result to the same place, as in `*sum = atomicAdd(sum, x)`
swap         one of the accesses that exchange two elements

As in `idioms.py`, none of this decides what is a race.
"""

from ...analysis.slices import following, leading_to, sources_in
from ...ir.nodes import (
    BLOCK_INDEX,
    BLOCK_SIZE,
    GRID_SIZE,
    THREAD_BUILTINS,
    THREAD_INDEX,
    Op,
    Operand,
    Program,
    defined_by,
    walk,
)
from ...ir.operations import accesses_memory
from .as_written import add_mark
from .value_numbers import first_spelled_alike, without_conversions

# The operations that stand in for `blockIdx.x * blockDim.x` by mistake.
MANGLED = {
    (code, frozenset((block, other)))
    for block, thread, size, count in zip(BLOCK_INDEX, THREAD_INDEX, BLOCK_SIZE, GRID_SIZE, strict=True)
    for code, other in (("add", thread), ("add", size), ("mul", thread), ("mul", count))
}


def mark_slips(program: Program) -> None:
    ops = list(walk(program.kernel.body.ops))
    accesses, sources = list(filter(accesses_memory, ops)), sources_in(program.kernel.body.ops)
    indices = {*THREAD_BUILTINS, *BLOCK_INDEX}
    by_index = indices | following(indices, sources)
    counters = {value for op in ops if op.code == "while" for value in op.regions[0].parameters}
    by_counter = following(counters, sources)
    mangled = [
        op.result for op in ops if (op.code, frozenset(map(without_conversions, op.operands))) in MANGLED
    ]
    by_mangled = following(mangled, sources)
    places = leading_to([op.operands[0] for op in accesses if op.code == "store"], sources)

    for op in accesses:
        pointer = op.operands[0]
        is_same_for_all = by_index.isdisjoint(op.operands)
        add_mark(op, "threadless", op.code == "store" and pointer in by_counter and is_same_for_all)
        add_mark(op, "misindexed", pointer in by_mangled)
        step = defined_by(pointer, "index")
        subscript = step and without_conversions(step.operands[1])
        add_mark(op, "stepped", subscript in counters and subscript in by_index)
        add_mark(op, "slot", op.code == "load" and op.result in places)
    _mark_moves(accesses, first_spelled_alike(program.kernel))


def _mark_moves(accesses: list[Op], alike: dict[Operand, Operand]) -> None:
    """Looks at the stores of a value that comes straight from another access."""

    def place(access: Op) -> Operand:
        return alike.get(access.operands[0], access.operands[0])

    moves: dict[tuple[Operand, Operand], tuple[Op, Op]] = {}  # By where the value is from, and where it goes.
    for store in (op for op in accesses if op.code == "store"):
        if origin := defined_by(without_conversions(store.operands[1]), "load", "atomic"):
            moves[place(origin), place(store)] = origin, store
    for (source, target), (origin, store) in moves.items():
        for op in (origin, store):
            add_mark(op, "reassigned", source == target and origin.code == "atomic")
            add_mark(op, "swap", source != target and (target, source) in moves)
