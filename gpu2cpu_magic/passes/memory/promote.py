"""The pass that keeps in a register what a loop would fetch from memory in every iteration."""

from dataclasses import dataclass
from typing import Any

from ...analysis.affine import displacement
from ...analysis.aliasing import Aliasing, accesses_in, only_loads_and_stores, writes
from ...analysis.flow import defined_in
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, Region, Value, clone, substitute
from ...ir.operations import Effect, effects
from ...ir.rewriting import rewrite, take_results
from ...ir.types import Scalar, target_of
from ..remarks import PassResult, quoted
from ..thread_loops import thread_regions

MOST_LOCATIONS = 64  # In one loop: a tile of 8 x 8 totals.
MOST_ACCESSES = 200


def promote(program: Program) -> PassResult:
    """Loads before a loop, and stores after it, what stays at one address throughout (scalar promotion).

        for (k = 0; k < n; k++)               total = out[i];
            out[i] += a[k] * x[k];      =>    for (k = 0; k < n; k++) total += a[k] * x[k];
                                              out[i] = total;

    That would be wrong if `out` and `x` were the same array, so it needs them to be `apart`. It also needs
    the barriers to be gone.
    """
    result = PassResult()
    aliasing = Aliasing(program)
    for loop, rewriter in rewrite(reversed(thread_regions(program))):
        if loop.code == "while" and (locations := _promotable(loop, aliasing)):
            for location in locations:
                load = location.accesses[0]
                result.did(f"{quoted(load, 'this')} stays in a register while its loop runs", load.span)
            _promote(loop, locations, rewriter)
            rewriter.erase()
    return result.without_repeats()


@dataclass(slots=True)
class _Location:
    """One address that a loop never changes, and the `accesses` to it that every iteration makes."""

    accesses: list[Op]
    is_read_elsewhere: bool = False  # If other loads may read it, its stores must stay in the loop.

    @property
    def pointer(self) -> Operand:
        return self.accesses[0].operands[0]

    @property
    def last_store(self) -> Op | None:
        return next(filter(writes, reversed(self.accesses)), None)


def _promotable(loop: Op, aliasing: Aliasing) -> list[_Location]:
    """The locations that the loop begins by loading, and that it writes through no other pointer."""
    accesses = accesses_in([loop])
    if len(accesses) > MOST_ACCESSES or not only_loads_and_stores([loop], Effect.OWN):
        return []
    if effects(loop.regions[0].ops) & ~Effect.READS:  # The test will be made once more.
        return []
    inside = defined_in([loop])
    by_pointer: dict[Operand, _Location] = {}
    for op in (op for region in loop.regions for op in region.ops if op.code in ("load", "store")):
        pointer = op.operands[0]
        if pointer not in inside and isinstance(target_of(pointer.type), Scalar):
            by_pointer.setdefault(aliasing.representative(pointer), _Location([])).accesses.append(op)
    locations = []
    for location in by_pointer.values():
        relevant = accesses if location.last_store else filter(writes, accesses)
        others = [op for op in relevant if op not in location.accesses]
        rivals = [op for op in others if _may_touch(op.operands[0], location.pointer, aliasing)]
        if location.accesses[0].code == "load" and not any(map(writes, rivals)):
            location.is_read_elsewhere = bool(rivals)
            locations.append(location)
    return locations[:MOST_LOCATIONS]


def _may_touch(first: Operand, second: Operand, aliasing: Aliasing) -> bool:
    """Whether two accesses may share a byte. Those a known distance apart in one array may not."""
    if not aliasing.may_overlap(first, second):
        return False
    ours, theirs = displacement(first, aliasing.affine), displacement(second, aliasing.affine)
    is_near = -target_of(second.type).size < theirs.offset - ours.offset < target_of(first.type).size
    return is_near or ours.anchor != theirs.anchor


def _promote(loop: Op, locations: list[_Location], before: Builder) -> None:
    """Emits the loads, the loop with those values carried through it, and the stores, all under an `if`.

    That `if` is the loop's own test, made once beforehand: a loop that never runs must touch nothing.
    """
    test = loop.regions[0]
    copies: dict[Any, Operand] = dict(zip(test.parameters, loop.operands, strict=True))
    before.ops += [clone(op, copies) for op in test.statements]
    is_entered, *if_skipped = (copies.get(value, value) for value in test.yielded)
    results = take_results(loop)
    if_entered = [*loop.results]

    entry, leaving = Builder(), Builder()
    loaded: dict[Any, Operand] = {}
    for location in locations:
        entry.span = location.accesses[0].span
        initial = entry.load(location.pointer)
        entry.ops[-1].attributes = location.accesses[0].attributes
        _carry(loop, location, initial, loaded)
        if location.last_store and not location.is_read_elsewhere:
            leaving.span = location.last_store.span
            leaving.store(location.pointer, loop.results[-1])
    for value, held in loaded.items():  # What was stored may itself have been loaded.
        while held in loaded:
            held = loaded[value] = loaded[held]
    substitute([loop], loaded)
    sides = [Region().set([*entry.ops, loop, *leaving.ops], if_entered), Region().set([], if_skipped)]
    before.ops.append(Op("if", [is_entered], results, sides, span=loop.span))


def _carry(loop: Op, location: _Location, held: Operand, loaded: dict[Any, Operand]) -> None:
    """Takes a location's accesses out of the loop. `loaded` learns what each of its loads would have given.

    If the loop stores there, it carries the value instead, and gives the final one as its last result.
    """
    if location.last_store:
        loop.operands.append(held)
        held = Value(held.type, "kept")
        loop.regions[0].parameters.append(held)
        loop.add_result(held.type, "kept")
    for region in loop.regions:
        staying = []
        for op in region.statements:
            if op not in location.accesses or (writes(op) and location.is_read_elsewhere):
                staying.append(op)
            if op in location.accesses and writes(op):
                held = op.operands[1]
            elif op in location.accesses:
                loaded[op.result] = held
        region.set(staying, [*region.yielded, held] if location.last_store else region.yielded)
