"""The pass that keeps in a register what a loop would fetch from memory in every round."""

from dataclasses import dataclass
from typing import Any

from ...analysis.affine import displacement
from ...analysis.aliasing import Conflicts, accesses_in, writes
from ...analysis.flow import defined_in
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, Region, Value, clone, regions_within, substitute
from ...ir.operations import Effect, effects
from ...ir.types import Scalar, target_of
from ..remarks import PassResult
from ..thread_loops import thread_loops

MOST_PLACES = 16  # In one loop.
MOST_ACCESSES = 200


def promote(program: Program) -> PassResult:
    """Loads before a loop, and stores after it, what stays at one address throughout.

        for (k = 0; k < n; k++)               total = out[i];
            out[i] += a[k] * x[k];      =>    for (k = 0; k < n; k++) total += a[k] * x[k];
                                              out[i] = total;

    That would be wrong if `out` and `x` were the same array, so it needs them to be `apart`. It also needs
    the barriers to be gone.
    """
    conflicts, result = Conflicts(program), PassResult()
    for threads in thread_loops(program):
        for region in reversed(regions_within(threads.regions[0])):
            builder = Builder()
            for op in region.ops:
                builder.span = op.span
                if op.code == "while" and (places := _places(op, conflicts)):
                    for place in places:
                        load = next(access for access in place.accesses if access.code == "load")
                        result.did("this stays in a register while its loop runs", load.span)
                    op = _promoted(op, places, builder)
                builder.ops.append(op)
            region.ops = builder.ops
    return result.without_repeats()


@dataclass(slots=True)
class _Place:
    """`accesses` are made in every round."""

    accesses: list[Op]
    is_watched: bool = False  # Whether other loads may read it, so that its stores must stay in the loop.

    @property
    def pointer(self) -> Operand:
        return self.accesses[0].operands[0]

    @property
    def last_store(self) -> Op | None:
        return next(filter(writes, reversed(self.accesses)), None)


def _places(loop: Op, conflicts: Conflicts) -> list[_Place]:
    everything, inside = accesses_in([loop]), defined_in([loop])
    is_plain = not effects([loop]) & ~(Effect.READS | Effect.WRITES | Effect.OWN)
    if not is_plain or len(everything) > MOST_ACCESSES or any(op.code == "atomic" for op in everything):
        return []
    if effects(loop.regions[0].ops) & ~Effect.READS:  # The test will be made once more.
        return []
    by_pointer: dict[Operand, _Place] = {}
    for op in (op for region in loop.regions for op in region.ops if op.code in ("load", "store")):
        pointer = op.operands[0]
        if pointer not in inside and isinstance(target_of(pointer.type), Scalar):
            by_pointer.setdefault(conflicts.representative(pointer), _Place([])).accesses.append(op)
    places = [
        each
        for each in by_pointer.values()
        if each.accesses[0].code == "load" and _is_undisturbed(each, everything, conflicts)
    ]
    return places[:MOST_PLACES]


def _is_undisturbed(place: _Place, everything: list[Op], conflicts: Conflicts) -> bool:
    """Whether nothing else in the loop writes there. This also notes whether anything reads there."""
    is_written = bool(place.last_store)
    for op in everything:
        pointer = op.operands[0]
        matters = op not in place.accesses and (writes(op) or is_written)
        if not matters or not conflicts.may_overlap(place.pointer, pointer):
            continue
        if _are_side_by_side(place.pointer, pointer):
            continue
        if writes(op):
            return False
        place.is_watched = True
    return True


def _are_side_by_side(one: Operand, other: Operand) -> bool:
    (anchor, start), (other_anchor, other_start) = displacement(one), displacement(other)
    sizes = target_of(one.type).size, target_of(other.type).size
    return anchor == other_anchor and not -sizes[1] < other_start - start < sizes[0]


def _promoted(loop: Op, places: list[_Place], before: Builder) -> Op:
    """A loop that makes no round must touch nothing, so its test is also made once beforehand."""
    test, body = loop.regions
    copies: dict[Any, Operand] = dict(zip(test.parameters, loop.operands, strict=True))
    before.ops += [clone(op, copies) for op in test.statements]
    is_entered, *unchanged = (copies.get(each, each) for each in test.yielded)
    results, loop.results = loop.results, []
    given = [loop.add_result(each.type, each.name) for each in results]

    entry, leaving = Builder(), Builder()
    loaded: dict[Any, Operand] = {}
    for place in places:
        entry.span = place.accesses[0].span
        held: Operand = entry.load(place.pointer)
        entry.ops[-1].attributes = place.accesses[0].attributes
        if store := place.last_store:
            loop.operands.append(held)
            held = Value(held.type, "kept")
            test.parameters.append(held)
        for region in (test, body):
            for op in (op for op in region.ops if op in place.accesses):
                if op.code == "load":
                    loaded[op.result] = held
                else:
                    held = op.operands[1]
            region.set(
                (
                    op
                    for op in region.statements
                    if op not in place.accesses or (writes(op) and place.is_watched)
                ),
                [*region.yielded, held] if store else region.yielded,
            )
        if store:
            final, leaving.span = loop.add_result(held.type, "kept"), store.span
            if not place.is_watched:
                leaving.store(place.pointer, final)
    for value, held in loaded.items():  # What was stored may itself have been loaded.
        while held in loaded:
            held = loaded[value] = loaded[held]
    substitute([loop], loaded)
    sides = [Region().set([*entry.ops, loop, *leaving.ops], given), Region().set([], unchanged)]
    return Op("if", [is_entered], results, sides, span=loop.span)
