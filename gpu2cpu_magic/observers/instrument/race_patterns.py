"""Marks the patterns of code from which a race's report suggests a fix. None decides what is a race.

`checker/reports/fixes.py` reads these marks. The first say what an access is part of:

    update N     a load and a store of one place, where the load leads to what is stored: `bins[k] += 1`
    by OP        on an update: the operation that gives what is stored, such as `add` or `max`
    claim N      a load and a store, where the load only decides whether to store: `if (x > *top) *top = x`
    loop N       an access or a barrier inside that loop
    strided N    the same, if each thread starts that loop at a place of its own
    call N LINE  an access in a function that was called on that line; outer calls come first

The others are the usual mistakes for which neither a barrier nor an atomic is the fix:

    blockless    an access whose address depends on `threadIdx`, but not on `blockIdx`
    ignores V    an access by index, in a kernel that never uses that builtin, such as `threadIdx.y`
    threadless   a store in a loop whose place and value are the same for every thread
    misindexed   its address has `blockIdx.x + threadIdx.x`, or another mangled form of a thread's index
    stepped      its address is the counter of a loop that each thread starts at a place of its own
    slot         a load whose value chooses where a store goes: `out[*count] = x`
    reassigned   an atomic, and a store of its result to the same place: `*sum = atomicAdd(sum, x)`
    swap         one of the accesses that exchange two elements

"Depends on" is found by program slicing: see `analysis/slices.py`.
"""

from collections import defaultdict

from ...analysis.flow import condition_of
from ...analysis.slices import following, leading_to, sources_in
from ...analysis.value_numbering import ValueNumbers, without_conversions
from ...ir.nodes import (
    BLOCK_INDEX,
    BLOCK_SIZE,
    GRID_SIZE,
    THREAD_BUILTINS,
    THREAD_INDEX,
    THREAD_RANK,
    Op,
    Operand,
    Program,
    Value,
    defined_by,
    walk,
)
from ...ir.operations import accesses_memory
from ...passes.normalise.inline import inline
from .marks import add_mark, library_name, replace_ops, with_conditions

Sources = dict[Operand, list[Operand]]
BARRIERS = ("barrier", "barrier_count", "warp_barrier")
# The operations that stand in for `blockIdx.x * blockDim.x` by mistake.
MANGLED = {
    (code, frozenset((block, partner)))
    for block, thread, size, count in zip(BLOCK_INDEX, THREAD_INDEX, BLOCK_SIZE, GRID_SIZE, strict=True)
    for code, partner in (("add", thread), ("add", size), ("mul", thread), ("mul", count))
}


def inline_with_calls(program: Program) -> None:
    """Inlines, and marks each access with the calls that it was in. Two notes bracket each call meanwhile."""

    def bracketed(op: Op) -> list[Op]:
        if op.code == "call" and op.span and not library_name(program.functions[op.detail]):
            return [Op("note", detail="call", span=op.span), op, Op("note", detail="called")]
        return [op]

    replace_ops(program, bracketed)
    inline(program)
    calls: list[str] = []
    for number, op in enumerate(program.walk()):
        if (op.code, op.detail) == ("note", "call") and op.span:
            calls.append(f"call {number} {op.span.line}")
        elif (op.code, op.detail) == ("note", "called"):
            calls.pop()
        elif accesses_memory(op) and calls:
            op.attributes["marks"] = (*op.attributes.get("marks", ()), *calls)
    replace_ops(program, lambda op: [] if op.code == "note" and op.detail in ("call", "called") else [op])


def mark_race_patterns(program: Program) -> None:
    for function in program.functions.values():
        _mark_updates(function.body.ops, sources_in(function.body.ops), ValueNumbers(function))
    body = program.kernel.body.ops
    sources, numbers = sources_in(body), ValueNumbers(program.kernel)
    accesses = list(filter(accesses_memory, walk(body)))
    by_thread = following(THREAD_BUILTINS, sources)
    _mark_updates(body, sources, numbers)
    _mark_loops(program, sources, {*THREAD_BUILTINS, *by_thread})
    _mark_indexing(program, accesses, sources, by_thread)
    _mark_moves(accesses, numbers)


def _mark_updates(ops: list[Op], sources: Sources, numbers: ValueNumbers) -> None:
    """Pairs each store with the earlier loads of its address that it depends on."""
    loads: dict[Operand, list[Op]] = defaultdict(list)
    for number, (op, conditions) in enumerate(with_conditions(ops)):
        if op.code == "load":
            loads[numbers.of_address(op)].append(op)
        if op.code != "store" and (op.code, op.detail) != ("atomic", "exchange"):
            continue
        earlier = loads[numbers.of_address(op)]
        if not earlier or _mixes_elements(op, leading_to(op.operands[1:], sources), numbers):
            continue
        for word, ends in ("update", op.operands[1:]), ("claim", conditions):
            used = leading_to(ends, sources)
            if partners := [load for load in earlier if load.result in used]:
                for access in (op, *partners):
                    add_mark(access, f"{word} {number}")
                    add_mark(access, f"by {_operation_of(op.operands[1])}", word == "update")
                break


def _operation_of(value: Operand) -> str:
    value = without_conversions(value)
    return value.op.code if isinstance(value, Value) and value.op else "none"


def _mixes_elements(store: Op, inputs: set[Value], numbers: ValueNumbers) -> bool:
    """Whether what is stored comes from another element of the same array.

    It does in `s[i] += s[i + gap]` and in a swap. Those are steps of a tree or a sort, which no atomic mends.
    """

    def array_and_subscript(access: Op) -> list[Operand]:
        step = defined_by(access.operands[0], "index")
        return list(map(numbers.of, step.operands)) if step else []

    own = array_and_subscript(store)
    elements = [array_and_subscript(load) for value in inputs if (load := defined_by(value, "load"))]
    return any(element[:1] == own[:1] and element != own for element in elements)


def _mark_loops(program: Program, sources: Sources, by_thread: set[Operand]) -> None:
    for number, loop in enumerate(op for op in program.walk() if op.code == "while"):
        tested = leading_to([condition_of(loop)], sources)
        carried = zip(loop.regions[0].parameters, loop.operands, strict=True)
        is_strided = any(counter in tested and start in by_thread for counter, start in carried)
        for op in walk([loop]):
            if accesses_memory(op) or op.code in BARRIERS:
                add_mark(op, f"loop {number}")
                add_mark(op, f"strided {number}", is_strided)


def _mark_indexing(program: Program, accesses: list[Op], sources: Sources, by_thread: set[Value]) -> None:
    """Marks the kernel's accesses by what their addresses depend on."""
    ops = list(walk(program.kernel.body.ops))
    used = {operand for op in program.walk() for operand in op.operands}
    indices = BLOCK_INDEX if THREAD_RANK in used else BLOCK_INDEX + THREAD_INDEX
    ignored = [index for index in indices if index not in used]
    counters = {value for op in ops if op.code == "while" for value in op.regions[0].parameters}
    mangled = [op for op in ops if (op.code, frozenset(map(without_conversions, op.operands))) in MANGLED]

    by_block, by_counter = following(BLOCK_INDEX, sources), following(counters, sources)
    by_index = {*THREAD_BUILTINS, *BLOCK_INDEX, *by_thread, *by_block}
    by_mangled = following([op.result for op in mangled], sources)
    choosing_places = leading_to([op.operands[0] for op in accesses if op.code == "store"], sources)
    for op in accesses:
        pointer = op.operands[0]
        step = defined_by(pointer, "index")
        subscript = step and without_conversions(step.operands[1])
        is_same_for_all = by_index.isdisjoint(op.operands)
        add_mark(op, "blockless", pointer in by_thread and pointer not in by_block)
        for index in ignored:
            add_mark(op, f"ignores {index.name}", pointer in by_index)
        add_mark(op, "threadless", op.code == "store" and pointer in by_counter and is_same_for_all)
        add_mark(op, "misindexed", pointer in by_mangled)
        add_mark(op, "stepped", subscript in counters and subscript in by_index)
        add_mark(op, "slot", op.code == "load" and op.result in choosing_places)


def _mark_moves(accesses: list[Op], numbers: ValueNumbers) -> None:
    """Finds swaps and reassigned atomics, among the stores of a value that comes straight from an access."""
    moves: dict[tuple[Operand, Operand], tuple[Op, Op]] = {}  # By where the value is from, and where it goes.
    for store in (op for op in accesses if op.code == "store"):
        if origin := defined_by(without_conversions(store.operands[1]), "load", "atomic"):
            moves[numbers.of_address(origin), numbers.of_address(store)] = origin, store
    for (source, target), (origin, store) in moves.items():
        for op in (origin, store):
            add_mark(op, "reassigned", source == target and origin.code == "atomic")
            add_mark(op, "swap", source != target and (target, source) in moves)
