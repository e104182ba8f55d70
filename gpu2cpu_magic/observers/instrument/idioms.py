"""Marks what a race's report needs in order to name the right cure. None of it decides what is a race.

update N     a load and a store of one place, where the load leads to what is stored, as in `bins[k] += 1`
by OP        on an update: the operation that gives what is stored, such as `add` or `max`
claim N      the same, where it only decides whether to store, as in `if (x > *top) *top = x`
loop N       an access or a barrier inside that loop
strided N    the same, if each thread starts that loop at a place of its own
call N LINE  an access in a function that was called on that line; outer calls come first
ignores V    an access by index, in a kernel that never uses that builtin, such as `threadIdx.y`
blockless    an access whose address depends on `threadIdx`, but not on `blockIdx`
"""

from collections import defaultdict

from ...analysis.flow import condition_of
from ...analysis.slices import following, leading_to, sources_in
from ...ir.nodes import (
    BLOCK_INDEX,
    THREAD_BUILTINS,
    THREAD_INDEX,
    THREAD_RANK,
    Function,
    Op,
    Operand,
    Program,
    Region,
    Value,
    defined_by,
    regions_within,
    walk,
)
from ...ir.operations import accesses_memory
from ...passes.normalise.inline import inline
from .as_written import add_mark, library_name
from .intentions import with_conditions
from .value_numbers import first_spelled_alike, without_conversions

BARRIERS = ("barrier", "barrier_count", "warp_barrier")


def inline_with_calls(program: Program) -> None:
    """Each call stands between two notes while it is inlined, which show what came of it."""
    for region in _regions(program):
        ops, region.ops = region.ops, []
        for op in ops:
            if op.code == "call" and op.span and not library_name(program.functions[op.detail]):
                region.ops += [Op("note", detail="call", span=op.span), op, Op("note", detail="called")]
            else:
                region.ops.append(op)
    inline(program)
    calls: list[str] = []
    for number, op in enumerate(program.walk()):
        if op.detail == "call" and op.code == "note" and op.span:
            calls.append(f"call {number} {op.span.line}")
        elif op.detail == "called" and op.code == "note":
            calls.pop()
        for call in calls if accesses_memory(op) else ():
            add_mark(op, call)
    for region in _regions(program):
        region.ops = [op for op in region.ops if op.code != "note" or op.detail not in ("call", "called")]


def _regions(program: Program) -> list[Region]:
    return [region for function in program.all_functions for region in regions_within(function.body)]


def mark_idioms(program: Program) -> None:
    for function in program.all_functions:
        _mark_updates(function)
    sources = sources_in(program.kernel.body.ops)
    by_thread, by_block = (following(each, sources) for each in (THREAD_BUILTINS, BLOCK_INDEX))
    for number, loop in enumerate(op for op in program.walk() if op.code == "while"):
        tested = leading_to([condition_of(loop)], sources)
        starts = [
            start
            for start, own in zip(loop.operands, loop.regions[0].parameters, strict=True)
            if own in tested
        ]
        is_strided = any(each in by_thread or each in THREAD_BUILTINS for each in starts)
        for op in walk([loop]):
            if accesses_memory(op) or op.code in BARRIERS:
                add_mark(op, f"loop {number}")
                add_mark(op, f"strided {number}", is_strided)
    used = {each for op in program.walk() for each in op.operands}
    ignored = [each for each in (*BLOCK_INDEX, *THREAD_INDEX * (THREAD_RANK not in used)) if each not in used]
    for op in filter(accesses_memory, walk(program.kernel.body.ops)):
        add_mark(op, "blockless", op.operands[0] in by_thread and op.operands[0] not in by_block)
        for each in ignored:
            add_mark(op, f"ignores {each.name}", op.operands[0] in by_thread or op.operands[0] in by_block)


def _mark_updates(function: Function) -> None:
    sources, alike = sources_in(function.body.ops), first_spelled_alike(function)
    loads: dict[Operand, list[Op]] = defaultdict(list)
    for number, (op, conditions) in enumerate(with_conditions(function.body.ops)):
        if op.code not in ("load", "store") and (op.code, op.detail) != ("atomic", "exchange"):
            continue
        earlier = loads[alike.get(op.operands[0], op.operands[0])]
        if op.code == "load":
            earlier.append(op)
            continue
        if not earlier or _mixes_elements(op, leading_to(op.operands[1:], sources), alike):
            continue
        for word, ends in ("update", op.operands[1:]), ("claim", conditions):
            used = leading_to(ends, sources)
            if partners := [each for each in earlier if each.result in used]:
                for each in (op, *partners):
                    add_mark(each, f"{word} {number}")
                    add_mark(each, f"by {_operation_of(op.operands[1])}", word == "update")
                break


def _operation_of(value: Operand) -> str:
    value = without_conversions(value)
    return value.op.code if isinstance(value, Value) and value.op else "none"


def _mixes_elements(store: Op, inputs: set[Value], alike: dict[Operand, Operand]) -> bool:
    """As `s[i] += s[i + gap]` and a swap do. Those are steps of a tree or a sort, which no atomic mends."""

    def array_and_subscript(access: Op) -> list[Operand]:
        step = defined_by(access.operands[0], "index")
        return [alike.get(each, each) for each in step.operands] if step else []

    own = array_and_subscript(store)
    others = [array_and_subscript(load) for each in inputs if (load := defined_by(each, "load"))]
    return any(each[:1] == own[:1] and each != own for each in others)
