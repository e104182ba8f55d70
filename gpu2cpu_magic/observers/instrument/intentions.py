"""Marks what an access is for, where that decides whether it can race.

signal       a volatile access to a flag, which is meant to change under other threads' eyes
peek         a plain read that only prepares an atomic of the same array, which does the real test
answered     an atomic whose result is used. One whose result is dropped tells its thread nothing
compared     an atomic whose result is tested for one value or waited on, as a ticket or a lock is
polled       a read or an atomic that a wait loop's end depends on
constant     a store of a constant
unshared     in memory that no thread of the launch writes, or that is the thread's own
indirect     through a pointer that was kept in memory, and so may have come from another thread
waits        on a `pause spin`: the loop does nothing that could end it
"""

from collections.abc import Iterator

from ...analysis.flow import condition_of
from ...analysis.points_to import Origin, PointsTo, Unknown
from ...analysis.slices import leading_to, sources_in
from ...analysis.waiting import deciding, is_spin_loop
from ...ir.nodes import Constant, Op, Operand, Program, Value, Variable, defined_by
from ...ir.operations import COMPARISONS, accesses_memory
from ...ir.types import BOOL
from .as_written import add_mark

GUESSING = ("compare_exchange", "min", "max")


def mark_intentions(program: Program) -> None:
    origins = PointsTo(program)
    accesses = [op for op in program.walk() if accesses_memory(op)]
    loops = [op for op in program.walk() if op.code == "while" and is_spin_loop(op)]
    polls = set(accesses).intersection(value.op for loop in loops for value in deciding(loop))
    used = {each for op in program.walk() for each in op.operands}
    flags, peeks = _flags(program, accesses, polls, origins), _peeks(program, origins, used)
    compared = _compared(program)
    for op in accesses:
        arrays = origins.of(op.operands[0])
        add_mark(op, "signal", op.detail == "volatile" and arrays & flags)
        add_mark(op, "peek", op in peeks)
        add_mark(op, "answered", op.code == "atomic" and op.result in used)
        add_mark(op, "compared", op.code == "atomic" and (op.result in compared or op in polls))
        add_mark(op, "polled", op in polls and (op.code == "atomic" or op.detail == "volatile"))
        add_mark(op, "constant", op.code == "store" and isinstance(op.operands[1], Constant))
        add_mark(op, "unshared", all(_is_unshared(each, origins, program) for each in arrays))
        add_mark(op, "indirect", Unknown.ANYWHERE in arrays)
        add_mark(op, op.detail, op.code == "atomic")


def _is_unshared(array: Origin, origins: PointsTo, program: Program) -> bool:
    if isinstance(array, Value) and array.op:
        return True
    if array is Unknown.ANYWHERE or (isinstance(array, Variable) and array.space == "shared"):
        return False
    return program.no_alias and origins.written.isdisjoint((array, Unknown.ANYWHERE))


def _flags(program: Program, accesses: list[Op], polls: set[Op], origins: PointsTo) -> set[Origin]:
    """The arrays that a loop waits on, and those that only get constants and are only tested."""
    waited_on = [op for op in polls if (op.code, op.detail) == ("load", "volatile")]
    computed_with = {each for op in program.walk() if not _is_test(op) for each in op.operands}
    with_data = [
        op
        for op in accesses
        if (op.code == "store" and not isinstance(op.operands[1], Constant))
        or (op.code == "load" and op.result in computed_with)
    ]

    def arrays(ops: list[Op]) -> set[Origin]:
        return {array for op in ops for array in origins.of(op.operands[0])}

    return arrays(waited_on) | (arrays(accesses) - arrays(with_data))


def _compared(program: Program) -> set[Value]:
    sides = [each for op in program.walk() if op.code in ("eq", "ne") for each in op.operands]
    return leading_to(sides, sources_in(op for each in program.all_functions for op in each.body.ops))


def _is_test(op: Op) -> bool:
    return op.code == "if" or (not op.regions and [each.type for each in op.results] == [BOOL])


def _guesses(atomic: Op, conditions: tuple[Operand, ...], used: set[Operand]) -> list[Operand]:
    """What may come of a stale read without harm. Setting a bit or taking a flag twice changes nothing."""
    if atomic.detail in GUESSING:
        return [*atomic.operands[1:], *conditions]
    is_taking = (
        atomic.detail == "exchange" and isinstance(atomic.operands[1], Constant) and atomic.result in used
    )
    return [*conditions] if is_taking or atomic.detail in ("or", "and") else []


def _peeks(program: Program, origins: PointsTo, used: set[Operand]) -> set[Op]:
    found = set()
    for function in program.all_functions:
        sources = sources_in(function.body.ops)
        for atomic, conditions in with_conditions(function.body.ops):
            if atomic.code != "atomic":
                continue
            arrays = origins.of(atomic.operands[0])
            for value in leading_to(_guesses(atomic, conditions, used), sources):
                if (load := defined_by(value, "load")) and arrays & origins.of(load.operands[0]):
                    found.add(load)
    return found


def with_conditions(
    ops: list[Op], conditions: tuple[Operand, ...] = ()
) -> Iterator[tuple[Op, tuple[Operand, ...]]]:
    """Each operation at every depth, with the conditions that it runs under."""
    for op in ops:
        yield op, conditions
        inner = (*conditions, condition_of(op)) if op.code in ("if", "while") else conditions
        for region in op.regions:
            yield from with_conditions(region.ops, inner)


def mark_waits(program: Program) -> None:
    for loop in (op for op in program.walk() if op.code == "while"):
        for op in loop.regions[1].ops:
            if (op.code, op.detail) == ("pause", "spin"):
                add_mark(op, "waits", not _makes_progress(loop))


def _makes_progress(loop: Op) -> bool:
    """Whether its end depends on the time, or on something that it works out from the round before."""
    carried = {each for each in loop.regions[0].parameters if each.type is not BOOL}
    steps = [value.op for value in deciding(loop) if value.op and not value.op.regions]
    return any(
        op.code in ("clock", "call")
        or (op.code not in (*COMPARISONS, "recall") and carried & set(op.operands))
        for op in steps
    )
