"""Runs the kernels that a launch from Python has launched. `backends/cpu/support/children.py` orders them."""

import struct
from collections.abc import Callable, Iterator
from functools import lru_cache

from ...backends.cpu.layout import QUEUE_BYTES, WORD, Child, Launch
from ..arguments.binding import Bound
from ..arguments.memory import address_of, bytes_at
from ..shapes import Configuration
from .executor import Family, Outcome, Plan, execute, turn
from .native import load_queue, native
from .table import allocation_table

MOST_REMEMBERED_SHAPES = 1024
SHAPE = struct.Struct("=qq3q3q")  # The launch record's words from `SHARED_BYTES` on.
# Looking a name up in an enum takes as long as a small block.
QUEUE, VERSION = int(Launch.QUEUE), int(Child.VERSION)
SHARED_BYTES, ARGUMENTS = Launch.SHARED_BYTES * WORD, Launch.ARGUMENTS * WORD


def run_family(plan: Plan, bound: Bound, run: Callable[[Plan, Bound], Outcome] = execute) -> Outcome:
    """Runs a launch and then its descendants, until one fails. `run` runs one grid."""
    if not plan.family:
        return run(plan, bound)
    with turn():
        outcome = run(plan, bound)
        printed, reported = [outcome.output], {found.span for found in outcome.diagnostics}
        for child in () if _has_failed(outcome) else _children(plan, plan.family, bound):
            own = run(*child)
            outcome.seconds += own.seconds
            printed.append(own.output)
            if own.diagnostics or own.was_interrupted:
                outcome.diagnostics += [
                    new for new in own.diagnostics if own.has_error or new.span not in reported
                ]
                reported.update(found.span for found in own.diagnostics)
                outcome.was_interrupted, outcome.loops = own.was_interrupted, own.loops
                if _has_failed(own):
                    break
    outcome.output = "".join(printed)
    return outcome


def _has_failed(outcome: Outcome) -> bool:
    return outcome.has_error or outcome.was_interrupted


def _children(parent: Plan, family: Family, bound: Bound) -> Iterator[tuple[Plan, Bound]]:
    """Each child's launch. The next is chosen only when this one has run."""
    launch, next_child = native().launch, load_queue()
    queue = memoryview(bytes_at(launch[Launch.QUEUE], QUEUE_BYTES).data).cast("q")
    last_addresses = parent.variables[len(parent.variables) - len(family.variables) :]
    addresses = dict(zip((variable.name for variable in family.variables), last_addresses, strict=True))
    read_only = [
        (address_of(passed.array), passed.array.nbytes) for passed in bound.memory if not passed.is_writable
    ]
    versions: dict[int, tuple[Plan, Bound]] = {}

    @lru_cache(MOST_REMEMBERED_SHAPES)
    def plan_for(version: int, words: tuple[int, ...]) -> Plan:
        shape = Configuration((words[2], words[3], words[4]), (words[5], words[6], words[7]), words[0], False)
        if version not in versions:
            plan = family.plan(version, shape)
            table = allocation_table(plan.compiled.manifest, bound.memory)
            versions[version] = plan, Bound([], bound.memory, is_programs=True, table=table)
        plan = versions[version][0]
        return plan.for_child(shape, [addresses[name] for name in plan.compiled.manifest.variables], parent)

    child = 0
    while child := next_child.call(child):
        version = queue[(child - launch[QUEUE]) // WORD + VERSION]
        plan = plan_for(version, SHAPE.unpack_from(launch, SHARED_BYTES))
        own = versions[version][1]
        own.values = list(struct.unpack_from(f"={plan.binder.format}", launch, ARGUMENTS))
        for word in plan.binder.written_words if read_only else ():
            if any(0 <= own.values[word] - start < size for start, size in read_only):
                own.values[word + 1] = 0  # Each access then looks its rights up.
        yield plan, own
