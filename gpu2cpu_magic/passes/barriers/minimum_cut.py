"""Cuts a thread's code into stretches that will run in separate thread loops.

A value that a later stretch uses is either kept in a slot per thread, or computed again there. We keep the
fewest bytes, by a minimum cut in the graph of values: the sources are what cannot be redone, the sinks are
what later stretches use, and cutting at a value costs its size.
"""

from collections.abc import Container
from typing import Any

from ...analysis.flow import free_inputs
from ...interrupts import interrupts_deferred
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Value, clone, substitute
from ...ir.operations import OPERATIONS, is_pure
from ...ir.types import is_pointer, scalar_of
from ..thread_loops import emit_slots

LONGEST_RECOMPUTATION = 64  # Cycles along one chain of operations.
COSTLY = 10
MOST_INPUTS = 3  # Kept values that one recomputation may fetch.


def separate(stretches: list[list[Op]], block: Builder) -> list[Value]:
    """Make each stretch stand alone. Slots are made in `block`. Gives the values that are kept."""
    homes = {result: ops for ops in stretches for op in ops for result in op.results}
    order = {value: position for position, value in enumerate(homes)}
    wanted = [
        [each for each in free_inputs(ops) if isinstance(each, Value) and each in homes] for ops in stretches
    ]
    kept = sorted(
        _cheapest_to_keep(list(homes), [each for values in wanted for each in values]), key=order.__getitem__
    )
    slots = {value: emit_slots(block, value.type, value.name) for value in kept}

    prefixes = []
    for ops, values in zip(stretches, wanted, strict=True):
        builder = Builder()
        copies: dict[Any, Operand] = {}
        for value in sorted(_ancestry(values, homes, slots), key=order.__getitem__):
            assert value.op
            builder.span = value.op.span
            if value in slots:
                copies[value] = builder.value("get", value.type, slots[value], name=value.name)
            else:
                builder.ops.append(clone(value.op, copies))
        prefixes.append((ops, builder.ops, copies))
    for ops, prefix, copies in prefixes:
        substitute(ops, copies)
        ops[:0] = prefix
    for value in kept:
        assert value.op
        Builder(homes[value], value.op.span).emit("put", slots[value], value)
    return kept


def _ancestry(values: list[Value], inside: Container[Value], stop: Container[Value]) -> set[Value]:
    """These values and what they are computed from, going back no further than those in `stop`."""
    found: set[Value] = set()
    pending: list[Operand] = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, Value) and value in inside and value not in found:
            found.add(value)
            if value.op and value not in stop:
                pending += value.op.operands
    return found


def _cannot_be_redone(values: list[Value]) -> set[Value]:
    sources: set[Value] = set()
    depths: dict[Operand, int] = {}
    inputs: dict[Operand, set[Operand]] = {}
    for value in values:
        op = value.op
        assert op
        # A slot is not written again until everything that reads it has run.
        if op.code in ("get", "own"):
            continue
        cost = OPERATIONS[op.code].cost
        is_cheap = is_pure(op) and (
            cost < COSTLY or (op.code in ("div", "rem") and scalar_of(value.type).is_integer)
        )
        depth = cost + max((depths.get(each, 0) for each in op.operands), default=0)
        fetched = {source for each in op.operands for source in inputs.get(each, ())}
        if is_cheap and depth <= LONGEST_RECOMPUTATION and len(fetched) <= MOST_INPUTS:
            depths[value], inputs[value] = depth, fetched
        else:
            sources.add(value)
            inputs[value] = {value}
    return sources


def _cheapest_to_keep(values: list[Value], wanted: list[Value]) -> set[Value]:
    sources = _cannot_be_redone(values)
    involved = _ancestry(wanted, set(values), sources)
    if sources & involved <= set(wanted):
        return sources & involved  # Each of these must be kept, and then there is no need for more.

    with interrupts_deferred():
        import networkx  # It takes longer to import than a kernel takes to compile.

    graph = networkx.DiGraph()
    for value in (each for each in values if each in involved):
        # A pointer is dear: it is an allocation as well as an offset.
        graph.add_edge(
            (value, "in"), (value, "out"), capacity=32 if is_pointer(value.type) else value.type.size
        )
        if value in sources:
            graph.add_edge("source", (value, "in"))
        elif value.op:
            graph.add_edges_from(
                ((each, "out"), (value, "in")) for each in value.op.operands if each in involved
            )
    graph.add_edges_from(((value, "out"), "sink") for value in wanted)
    _, (before, after) = networkx.minimum_cut(graph, "source", "sink")
    return {value for value in involved if (value, "in") in before and (value, "out") in after}
