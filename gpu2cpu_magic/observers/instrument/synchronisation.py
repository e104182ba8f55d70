"""Marks the accesses by which threads synchronise on purpose, and those that cannot race at all.

CUDA has no type for a flag or a lock. They are built of atomics and volatile accesses, and a race detector
that did not recognise them would report every one. `checker/native/exemptions.py` reads most of these marks.

    flag           a volatile access to a flag, which is meant to change while other threads look at it
    peek           a plain read that only prepares an atomic of the same array, which does the real test
    result_used    an atomic whose result is used. One whose result is dropped tells its thread nothing
    result_tested  an atomic whose result is tested for one value or waited on, as a ticket or a lock is
    polled         a read or an atomic that a spin loop's end depends on
    constant       a store of a constant
    unshared       in memory that no thread of the launch writes, or that is the thread's own
    indirect       through a pointer that was kept in memory, and so may have come from another thread
    waits          on a `pause spin`: the loop does nothing that could end it

An atomic also has its own word as a mark, such as `exchange`.
"""

from ...analysis.points_to import Origin, PointsTo, Unknown
from ...analysis.slices import leading_to, sources_in
from ...analysis.waiting import deciding, is_spin_loop
from ...ir.nodes import Constant, Op, Operand, Program, Value, Variable, defined_by
from ...ir.operations import COMPARISONS, accesses_memory
from ...ir.types import BOOL
from .marks import Conditions, add_mark, with_conditions

GUESSING = ("compare_exchange", "min", "max")  # Atomics that test their operand against memory.


def mark_synchronisation(program: Program) -> None:
    points_to = PointsTo(program)
    accesses = [op for op in program.walk() if accesses_memory(op)]
    loops = [op for op in program.walk() if op.code == "while" and is_spin_loop(op)]
    polls = set(accesses).intersection(value.op for loop in loops for value in deciding(loop))
    used = {operand for op in program.walk() for operand in op.operands}
    flags, peeks = _flags(program, accesses, polls, points_to), _peeks(program, points_to, used)
    tested = _tested_for_equality(program)
    for op in accesses:
        arrays = points_to.of(op.operands[0])
        add_mark(op, "flag", op.detail == "volatile" and arrays & flags)
        add_mark(op, "peek", op in peeks)
        add_mark(op, "result_used", op.code == "atomic" and op.result in used)
        add_mark(op, "result_tested", op.code == "atomic" and (op.result in tested or op in polls))
        add_mark(op, "polled", op in polls and (op.code == "atomic" or op.detail == "volatile"))
        add_mark(op, "constant", op.code == "store" and isinstance(op.operands[1], Constant))
        add_mark(op, "unshared", all(_is_unshared(array, points_to, program) for array in arrays))
        add_mark(op, "indirect", Unknown.ANYWHERE in arrays)
        add_mark(op, op.detail, op.code == "atomic")


def _is_unshared(array: Origin, points_to: PointsTo, program: Program) -> bool:
    if isinstance(array, Value) and array.op:  # A local variable.
        return True
    if array is Unknown.ANYWHERE or (isinstance(array, Variable) and array.space == "shared"):
        return False
    return program.no_alias and points_to.written.isdisjoint((array, Unknown.ANYWHERE))


def _flags(program: Program, accesses: list[Op], polls: set[Op], points_to: PointsTo) -> set[Origin]:
    """The arrays that a loop waits on, and those that only get constants and are only tested."""
    waited_on = [op for op in polls if (op.code, op.detail) == ("load", "volatile")]
    computed_with = {operand for op in program.walk() if not _is_test(op) for operand in op.operands}
    data_stores = [op for op in accesses if op.code == "store" and not isinstance(op.operands[1], Constant)]
    data_loads = [op for op in accesses if op.code == "load" and op.result in computed_with]

    def arrays(ops: list[Op]) -> set[Origin]:
        return {array for op in ops for array in points_to.of(op.operands[0])}

    return arrays(waited_on) | (arrays(accesses) - arrays(data_stores + data_loads))


def _tested_for_equality(program: Program) -> set[Value]:
    """The values that lead to a side of `==` or `!=`."""
    sides = [side for op in program.walk() if op.code in ("eq", "ne") for side in op.operands]
    return leading_to(sides, sources_in(op for function in program.all_functions for op in function.body.ops))


def _is_test(op: Op) -> bool:
    return op.code == "if" or (not op.regions and [result.type for result in op.results] == [BOOL])


def _guesses(atomic: Op, conditions: Conditions, used: set[Operand]) -> list[Operand]:
    """The atomic's operands and conditions that may come of a stale read without harm.

    Setting a bit or taking a flag twice changes nothing, so whether to try may be decided on old news.
    """
    if atomic.detail in GUESSING:
        return [*atomic.operands[1:], *conditions]
    sets_constant = atomic.detail == "exchange" and isinstance(atomic.operands[1], Constant)
    is_taking = sets_constant and atomic.result in used
    return [*conditions] if is_taking or atomic.detail in ("or", "and") else []


def _peeks(program: Program, points_to: PointsTo, used: set[Operand]) -> set[Op]:
    """The plain loads that such operands come from, where they are of the atomic's own array."""
    found = set()
    for function in program.all_functions:
        sources = sources_in(function.body.ops)
        for atomic, conditions in with_conditions(function.body.ops):
            if atomic.code != "atomic":
                continue
            arrays = points_to.of(atomic.operands[0])
            for value in leading_to(_guesses(atomic, conditions, used), sources):
                if (load := defined_by(value, "load")) and arrays & points_to.of(load.operands[0]):
                    found.add(load)
    return found


def mark_waits(program: Program) -> None:
    """Marks the spin loops that only another thread can end, so that the checker can tell a deadlock."""
    for loop in (op for op in program.walk() if op.code == "while"):
        for op in loop.regions[1].ops:
            if (op.code, op.detail) == ("pause", "spin"):
                add_mark(op, "waits", not _makes_progress(loop))


def _makes_progress(loop: Op) -> bool:
    """Whether the loop's end depends on the clock, or on what it works out from the iteration before."""
    carried = {value for value in loop.regions[0].parameters if value.type is not BOOL}
    steps = [value.op for value in deciding(loop) if value.op and not value.op.regions]
    return any(
        op.code in ("clock", "call")
        or (op.code not in (*COMPARISONS, "recall") and carried & set(op.operands))
        for op in steps
    )
