"""Small rewrites of the IR, which `preparing.py` chooses from.

Some find again an idiom that the front end or a pass took apart, such as a `switch` or the copy of a struct.
`plain_atomics` takes apart one that a form lacks.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import groupby, takewhile

from ...analysis.flow import free_inputs
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Region, defined_by, regions_within, walk, zero
from ...ir.operations import EXITS, is_pure
from ...ir.pointers import steps_of
from ...ir.rewriting import rewrite
from ...ir.types import Array, Struct, Type, target_of
from ...passes.thread_loops import block_regions


def chain_switches(body: Region) -> bool:
    """Turns each `switch` into `if ... else if`. It gives False if a `switch` or a `goto` is left."""
    for region in reversed(regions_within(body)):
        for position, op in reversed(list(enumerate(region.ops))):
            if op.code == "scope" and (chain := _chain(op)) is not None:
                region.ops[position : position + 1] = chain
    return not any(op.code in ("scope", "label") for op in walk(body.ops))


def _breaks(ops: list[Op]) -> list[Op]:
    """The `break` operations that leave this region, and not a loop inside it."""
    nested = [jump for op in ops if op.code == "if" for side in op.regions for jump in _breaks(side.ops)]
    return nested + [op for op in ops if op.code == "break"]


def _chain(scope: Op) -> list[Op] | None:
    """A `switch` as `if ... else if`, or None if a case falls through or breaks before its end.

    The front end numbers the cases, and runs all from the chosen one on:

        start = select(x == 7, 1, select(x == 3, 0, default))
        scope { if (start <= 0) { ...; break; }  if (start <= 1) { ...; break; } }
    """
    branches = [op for op in scope.regions[0].ops if op.code == "if"]
    cases = [branch.regions[0].ops for branch in branches]
    reached = defined_by(branches[0].operands[0], "le") if branches else None
    falls_through = any(not ops or ops[-1].code not in EXITS for ops in cases[:-1])
    if not reached or falls_through or any(_breaks(ops) not in ([], ops[-1:]) for ops in cases):
        return None
    tests: list[list[Operand]] = [[] for _ in range(len(cases) + 1)]
    start = reached.operands[0]
    while choice := defined_by(start, "select"):
        test, case, start = choice.operands
        assert isinstance(case, Constant)
        tests[int(case.value)].insert(0, test)
    assert isinstance(start, Constant)
    bodies = [[op for op in ops if op.code != "break"] for ops in (*cases, [])]
    chain = bodies[int(start.value)]
    for position in reversed(range(len(bodies))):
        if tests[position] and position != start.value:
            builder = Builder(span=branches[min(position, len(branches) - 1)].span)
            test = reduce(partial(builder.compute, "or"), tests[position])
            builder.emit("if", test, regions=[Region(bodies[position]), Region(chain)])
            chain = builder.ops
    return chain


def return_directly(body: Region) -> None:
    """Turns `result = x; return result;`, which `lower_exits` leaves, into `return x;`."""
    if not body.ops or body.ops[-1].code != "return" or not body.ops[-1].operands:
        return
    if load := defined_by(body.ops[-1].operands[0], "load"):
        stores = [op for op in walk(body.ops) if op.code == "store" and op.operands[0] is load.operands[0]]
        if len(stores) == 1 and stores[0] in body.ops:
            body.ops[-1].operands = stores[0].operands[1:]
            body.ops = [op for op in body.ops if op not in (load, *stores)]


def copy_whole_structs(program: Program) -> None:
    """Turns the member-by-member copy of a struct into one load and one store, for `a = b;`.

    The IR has no such load, so only the writers may see the result.
    """
    for region in program.regions():
        for ends, run in groupby(list(filter(_interrupts_copy, region.ops)), _ends_of_copy):
            stores = list(run)
            if ends and len(stores) == _scalars_in(target_of(ends[0].type)) and _is_fresh(stores, region):
                builder = Builder(span=stores[0].span)
                builder.store(ends[0], builder.load(ends[1]))
                last = region.ops.index(stores[-1])
                region.ops[: last + 1] = [op for op in region.ops[:last] if op not in stores] + builder.ops


def _interrupts_copy(op: Op) -> bool:
    return not is_pure(op) and not (op.code == "load" and op.whole)


def _is_fresh(stores: list[Op], region: Region) -> bool:
    """Whether the source cannot have changed since it was loaded, as it may if a variable held the copy."""
    before = reversed(region.ops[: region.ops.index(stores[-1])])
    recent = set(takewhile(lambda op: op in stores or not _interrupts_copy(op), before))
    return all(defined_by(store.operands[1], "load") in recent for store in stores)


def _ends_of_copy(store: Op) -> tuple[Operand, Operand] | None:
    """Pointers to the two structs, if the store copies a member of one to the other."""
    load = defined_by(store.operands[1], "load") if store.code == "store" and store.whole else None
    if not load or load.whole is not store.whole or store.detail or load.detail:
        return None
    target, source = _whole_of(store), _whole_of(load)
    return (target, source) if target and source else None


def _whole_of(access: Op) -> Operand | None:
    pointers = [access.operands[0], *(step.operands[0] for step in steps_of(access.operands[0]))]
    return next((pointer for pointer in pointers if target_of(pointer.type) is access.whole), None)


def _scalars_in(type: Type) -> int:
    if isinstance(type, Struct):
        return sum(_scalars_in(field.type) for field in type.fields.values())
    return type.count * _scalars_in(type.element) if isinstance(type, Array) else 1


def sink_to_uses(program: Program) -> None:
    """Moves what the whole block computes down to its first use, so that a loop's step comes last again."""
    for region in block_regions(program):
        inputs = {op: set(free_inputs([op])) for op in region.ops}
        for op in reversed(list(filter(is_pure, region.statements))):
            users = (at for at, later in enumerate(region.ops) if op.result in inputs[later])
            if (first := next(users, None)) is not None:
                region.ops.insert(first, op)
                region.ops.remove(op)


def enter_masked_branches(program: Program) -> None:
    """Removes the `if` by which the engine skips a branch that no thread takes.

    That test only saves time, provided that all the branch's work is under the threads' mask.
    """
    for region in reversed(block_regions(program)):
        for branch in [op for op in region.ops if op.code == "if" and not op.results]:
            then, otherwise = branch.regions
            test = defined_by(branch.operands[0], "ne")
            count = test and defined_by(test.operands[0], "count")
            if count and not otherwise.statements and _is_all_under(count.operands[0], then):
                position = region.ops.index(branch)
                region.ops[position : position + 1] = then.statements
                region.ops = [op for op in region.ops if op not in (test, count)]


def _is_all_under(mask: Operand, region: Region) -> bool:
    """Whether the region does nothing when no thread is in `mask`.

    A mask that is made inside the region has only threads that `mask` has.
    """
    loops = [op for op in region.statements if op.code == "parallel"]
    masks = {mask, *(op.result for op in region.statements if op.code == "per_thread")}
    rest = (op for op in region.statements if op.code not in ("parallel", "roll_call", "per_thread"))
    is_harmless = all(is_pure(op) and op.code not in ("div", "rem") for op in rest)
    return is_harmless and any(op.mask is mask for op in loops) and all(op.mask in masks for op in loops)


def plain_atomics(program: Program, is_alone: Callable[[Op], bool]) -> None:
    """Turns each atomic into a load and a store, where `is_alone` says that no other core can interfere."""
    for op, rewriter in rewrite(program.regions()):
        if op.code == "atomic" and is_alone(op):
            rewriter.erase()
            rewriter.ops.append(Op("load", op.operands[:1], op.results, span=op.span))
            rewriter.store(op.operands[0], _updated(rewriter, op.detail, op.result, *op.operands[1:]))


def _updated(builder: Builder, kind: str, old: Operand, *given: Operand) -> Operand:
    """What `atomic KIND` leaves in memory."""
    compute, value, one = builder.compute, given[-1], Constant(old.type, 1)
    match kind:
        case "exchange":
            return value
        case "compare_exchange":
            return compute("select", compute("eq", old, given[0]), value, old)
        case "increment":
            return compute("select", compute("ge", old, value), zero(old.type), compute("add", old, one))
        case "decrement":
            is_out = compute("or", compute("eq", old, zero(old.type)), compute("gt", old, value))
            return compute("select", is_out, value, compute("sub", old, one))
    return compute(kind, old, value)
