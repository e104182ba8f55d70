"""Dead-code elimination, by mark and sweep. Several passes end with this.

Code is dead until something shows it to be needed. So a value that only feeds itself, round a loop, goes too.
A loop with no counter is kept, as it may be waiting for another thread.
"""

from collections import defaultdict
from typing import Any

from ...analysis.flow import condition_of, phi_operands
from ...ir.loops import counter_of
from ...ir.nodes import Op, Program, Region, Value
from ...ir.operations import Effect, effect
from ..remarks import PassResult

HARMLESS = Effect.READS | Effect.OWN


def swept(program: Program, result: PassResult) -> PassResult:
    """Removes the dead code that a pass has left behind, if it changed anything, and passes its result on."""
    if result.changed:
        remove_dead_code(program)
    return result


def remove_dead_code(program: Program) -> bool:
    """Marks what effects need, what that needs, and so on; then sweeps. Says whether anything went."""
    regions = program.regions()
    needs: dict[Any, list[Any]] = defaultdict(list)
    pending: list[Any] = [program.kernel.body.ops[-1]]
    for region in regions:
        for op in region.statements:
            _note_needs(op, needs)
            if op.code == "put":
                needs[op.operands[0]].append(op)  # It matters only if somebody reads those slots.
            elif effect(op) not in HARMLESS or (op.code == "while" and not counter_of(op)):
                pending.append(op)

    live: set[Any] = set()
    while pending:
        item = pending.pop()
        if isinstance(item, Op | Value) and item not in live:
            live.add(item)
            pending += needs[item]
    return sum(_sweep(region, live) for region in regions) > 0


def _note_needs(op: Op, needs: dict[Any, list[Any]]) -> None:
    """Records what the operation, its results and the contents of its regions each need, if they are live."""
    for result in op.results:
        needs[result].append(op)
    for region in op.regions:
        for inner in (*region.ops, *region.parameters):
            needs[inner].append(op)
    if op.code in ("if", "while"):
        needs[op].append(condition_of(op))
        for value, source in phi_operands(op):
            needs[value].append(source)
    else:
        needs[op] += op.inputs


def _sweep(region: Region, live: set[Any]) -> int:
    """Gives the number of operations, results and carried values that it removed."""
    before, dead_values = len(region.ops), 0
    region.ops = [op for op in region.ops if op in live or op.code == "yield"]
    for op in region.ops:
        if op.code not in ("if", "while"):
            continue
        results = [result in live for result in op.results]
        dead_values += results.count(False)
        op.results = _kept(op.results, results)
        if op.code == "if":
            for branch in op.regions:
                branch.set(branch.statements, _kept(branch.yielded, results))
        else:
            test, body = op.regions
            carried = [parameter in live for parameter in test.parameters]
            dead_values += carried.count(False)
            op.operands, test.parameters = _kept(op.operands, carried), _kept(test.parameters, carried)
            test.set(test.statements, _kept(test.yielded, [True, *results]))
            body.set(body.statements, _kept(body.yielded, carried))
    return before - len(region.ops) + dead_values


def _kept(items: list[Any], keep: list[bool]) -> list[Any]:
    return [item for item, wanted in zip(items, keep, strict=True) if wanted]
