"""The pass that makes a thread's own unrolled work the lanes of a vector."""

from math import log2

from ...analysis.runs import marked_runs
from ...analysis.same_work import tree_of
from ...ir.nodes import Program, defined_by
from ...ir.types import lane_count
from ..remarks import PassResult


def own_lanes(program: Program) -> PassResult:
    """Leaves the members of a `float4` in neighbouring lanes, if each gets the same work (SLP vectorisation).

    With threads as lanes, `v.x` of sixteen threads is one vector. Making it takes shuffles, and storing it
    takes more. But if the four members are treated alike, it does not matter which lane has which. A vector
    may hold all four members of four threads, just as memory does.

        lanes are threads:     x0 x1 x2 x3 | y0 y1 y2 y3 | ...       loads, shuffles, work, shuffles, stores
        lanes are members:     x0 y0 z0 w0 | x1 y1 z1 w1 | ...       loads, work, stores

    A value that differs by thread must then be repeated for each member, so the cost model decides. The pass
    needs the runs that `combine_gathers` has marked.
    """
    result = PassResult()
    runs = marked_runs(program)
    for first, stores in runs.items():
        tree = tree_of(stores, runs) if first is stores[0] and first.code == "store" else None
        if not tree:
            continue
        nodes = tree.nodes()
        loads = [
            load for node in nodes if node.source == "loaded" and (load := defined_by(node.values[0], "load"))
        ]
        repeated = [node for node in nodes if node.source == "given" and lane_count(node.values[0].type)]
        sorting = log2(len(stores)) * (len(loads) + 1)  # Shuffles for each register.
        if len(repeated) < sorting:
            for op in (first, *loads):
                op.attributes = op.attributes | {"unsorted": 1}
            figures = f"that takes {len(repeated)} shuffles for each register, against {sorting:.0f}"
            result.did(
                f"the lanes here are the {len(stores)} members of each thread's own struct: {figures}",
                first.span,
            )
    return result.without_repeats()
