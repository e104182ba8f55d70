"""Notes where local variables start and end their lives, so that a dangling pointer can be found.

    int *f(int x) {              %v = local;  note fresh %v
        int v = x;        =>     store %v, %x
        return &v;               note expired %v
    }                            return %v

`ssa` leaves a variable in memory if it is used after its last `note expired`. Most variables are not, and
they lose their notes again.
"""

from collections import defaultdict
from collections.abc import Iterable

from ...ir.nodes import Function, Op, Operand, Program, Region, regions_within, walk
from ...ir.operations import EXITS, POINTER_STEPS, accesses_memory
from ...passes.normalise.inline import is_library
from ...passes.remarks import is_temporary
from ...passes.scalar.dead_code import remove_dead_code
from .marks import replace_ops


def note_block_lifetimes(program: Program) -> None:
    """Notes those of the variables that are declared in an inner `{ }`. Runs before `lower_exits`."""
    for function in program.all_functions:
        by_block: dict[int, list[Op]] = defaultdict(list)
        for variable in _addressed_variables(function):
            if variable.blocks:
                by_block[variable.blocks[0]].append(variable)
        if not by_block:
            continue
        for region in regions_within(function.body):
            for block in sorted(by_block.keys() & {block for op in region.ops for block in op.blocks}):
                _note_block(region, block, by_block[block])


def _note_block(region: Region, block: int, variables: list[Op]) -> None:
    """Puts notes round the stretch of this region that came of one `{ }`."""
    places = [place for place, op in enumerate(region.ops) if block in op.blocks and op.code != "local"]
    if not places:
        return
    start, end = places[0], places[-1] + 1
    ops = _expiring_at_exits(region.ops[start:end], variables, ("break", "continue", "return"))
    if ops[-1].code not in EXITS:
        ops += [_note("expired", variable) for variable in variables]
    region.ops[start:end] = [_note("fresh", variable) for variable in variables] + ops


def _expiring_at_exits(ops: list[Op], variables: list[Op], exits: tuple[str, ...]) -> list[Op]:
    """The operations, with notes before each of the `exits`, which are those that leave the block."""
    noted = []
    for op in ops:
        if op.code in exits:
            noted += [_note("expired", variable) for variable in variables]
        caught = {"while": ("break", "continue"), "scope": ("break",)}.get(op.code, ())
        for region in op.regions:
            region.ops = _expiring_at_exits(region.ops, variables, tuple(set(exits) - set(caught)))
        noted.append(op)
    return noted


def note_function_lifetimes(program: Program) -> None:
    """Notes those of a function's other variables. Runs after `lower_exits`, when it has one way out."""
    for function in program.functions.values():
        ops = function.body.ops
        variables = [local for local in _addressed_variables(function) if local in ops and not local.blocks]
        for variable in variables:
            ops.insert(ops.index(variable) + 1, _note("fresh", variable))
        end = len(ops) - 1 if ops and ops[-1].code == "return" else len(ops)
        ops[end:end] = [_note("expired", variable) for variable in variables]


def _note(detail: str, variable: Op) -> Op:
    attributes = {"width": variable.attributes["content"].size}
    return Op("note", [variable.result], detail=detail, attributes=attributes, span=variable.span)


def _addressed_variables(function: Function) -> list[Op]:
    """The `local` operations of the user's variables that some pointer may lead to."""
    if is_library(function):
        return []
    addressed = [variable for variable, uses in _uses(function).items() if _is_address_taken(uses)]
    return [variable for variable in addressed if not is_temporary(variable.result)]


def _uses(function: Function) -> dict[Op, list[tuple[Op, int]]]:
    """For each `local`, the operations that take a pointer into it, with that operand's position."""
    variables: dict[Operand, Op] = {}
    uses: dict[Op, list[tuple[Op, int]]] = defaultdict(list)
    for op in walk(function.body.ops):
        if op.code == "local":
            variables[op.result] = op
        elif op.code in POINTER_STEPS and op.operands[0] in variables:
            variables[op.result] = variables[op.operands[0]]
        else:
            for position, operand in enumerate(op.operands):
                if operand in variables:
                    uses[variables[operand]].append((op, position))
    return uses


def _is_address_taken(uses: Iterable[tuple[Op, int]]) -> bool:
    """Whether the pointer is used for anything but reading and writing through it."""
    return any(op.code != "note" and not (accesses_memory(op) and position == 0) for op, position in uses)


def drop_needless_lifetimes(program: Program) -> None:
    """Removes the notes of variables that no pointer outlives. `ssa` has shown where most pointers lead."""
    needless: set[Op] = set()
    for function in program.all_functions:
        for uses in _uses(function).values():
            last_use, _ = uses[-1]
            if last_use.code == "note" and not _is_address_taken(uses):
                needless.update(op for op, _ in uses if op.code == "note")
    if needless:
        replace_ops(program, lambda op: [] if op in needless else [op])
        remove_dead_code(program)
