"""Cuts a thread's code into stretches that will run in separate thread loops.

A value that a later stretch uses is either kept in a slot per thread, or computed again there. We keep the
fewest bytes, by a minimum cut in the graph of values: the sources are what cannot be redone, the sinks are
what later stretches use, and cutting at a value costs its size.

    x = a[t]; y = 2 * x; z = x + 1;  |  out[t] = y * z;          keeps x alone, and computes y and z again

The idea is Polygeist's (Moses et al., PPoPP 2023). The cut itself is found by maximum flow, with networkx.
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
COSTLY = 10  # Cycles. Of operations this slow, only an integer division is done again.
MOST_INPUTS = 3  # Kept values that one recomputation may fetch.
POINTER_COST = 32  # Bytes. A pointer is dear: it is an allocation as well as an offset.


def separate(stretches: list[list[Op]], block: Builder) -> list[Value]:
    """Makes each stretch stand alone, with slots emitted into `block`. Gives the values that are kept."""
    homes = {result: ops for ops in stretches for op in ops for result in op.results}
    order = {value: position for position, value in enumerate(homes)}
    inputs = [[value for value in free_inputs(ops) if isinstance(value, Value)] for ops in stretches]
    wanted = [value for values in inputs for value in values if value in homes]
    kept = sorted(_cheapest_to_keep(list(homes), wanted), key=order.__getitem__)
    slots = {value: emit_slots(block, value.type, value.name) for value in kept}

    prefixes = []
    for ops, values in zip(stretches, inputs, strict=True):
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
    """The values that are not pure arithmetic, or would take too long or too many inputs to compute again."""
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
        is_integer_division = op.code in ("div", "rem") and scalar_of(value.type).is_integer
        is_cheap = is_pure(op) and (cost < COSTLY or is_integer_division)
        depth = cost + max((depths.get(operand, 0) for operand in op.operands), default=0)
        fetched = {source for operand in op.operands for source in inputs.get(operand, ())}
        if is_cheap and depth <= LONGEST_RECOMPUTATION and len(fetched) <= MOST_INPUTS:
            depths[value] = depth
            inputs[value] = fetched
        else:
            sources.add(value)
            inputs[value] = {value}
    return sources


def _cheapest_to_keep(values: list[Value], wanted: list[Value]) -> set[Value]:
    """The values of least total size from which all that are wanted can be had.

    A cut goes through edges, so each value is two nodes, "in" and "out", and the edge between has its size.
    """
    sources = _cannot_be_redone(values)
    involved = _ancestry(wanted, set(values), sources)
    if sources & involved <= set(wanted):
        return sources & involved  # Each of these must be kept, and then there is no need for more.

    with interrupts_deferred():
        import networkx  # It takes longer to import than a kernel takes to compile.

    graph = networkx.DiGraph()
    for value in filter(involved.__contains__, values):
        cost = POINTER_COST if is_pointer(value.type) else value.type.size
        graph.add_edge((value, "in"), (value, "out"), capacity=cost)
        if value in sources:
            graph.add_edge("source", (value, "in"))
        elif value.op:
            parts = filter(involved.__contains__, value.op.operands)
            graph.add_edges_from(((part, "out"), (value, "in")) for part in parts)
    graph.add_edges_from(((value, "out"), "sink") for value in wanted)
    _, (before, after) = networkx.minimum_cut(graph, "source", "sink")
    return {value for value in involved if (value, "in") in before and (value, "out") in after}
