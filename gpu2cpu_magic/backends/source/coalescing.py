"""Copy coalescing: gives the values of one variable their one name again.

Leaving SSA form gives each value a variable of its own, and turns each phi into copies:

    sum_1 = sum;  sum_2 = sum_1 + x[k];  sum_1 = sum_2;     =>     sum = sum + x[k];

This is the aggressive coalescing of Chaitin's register allocator. A backward liveness analysis builds the
*interference graph*, in which two variables interfere if one is written while the other is live. The two
sides of a copy then become one variable, unless they interfere. As the aim is text that reads well, two that
the user named differently stay apart. The threads' slots are merged in the same way.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

from ...ir.nodes import FALSE
from ...ir.types import Array, Struct
from . import tree
from .tree import BODY, STEP, TEST, Expression, Name, Statement, replace_names, statements_in

MADE_UP = ("value", "test", "place", "old", "taking")  # How the names that are not the user's start.
Interference = dict[Name, set[Name]]


def coalesce(body: list[Statement]) -> None:
    for loop in statements_in(body, "threads"):
        _use_slots_directly(loop.blocks[0])
    _clean_up(body)
    interference: Interference = defaultdict(set)
    _live_in(body, set(), interference)
    merged_into: dict[Name, Name] = {}  # A union-find forest.

    def leader(name: Name) -> Name:
        return leader(merged_into[name]) if name in merged_into else name

    for pair in _candidates(body):
        kept, dropped = sorted(map(leader, pair), key=_is_made_up)
        is_alike = kept.type == dropped.type and (kept.text == dropped.text or _is_made_up(dropped))
        if kept is not dropped and is_alike and kept not in map(leader, interference[dropped]):
            merged_into[dropped] = kept
            interference[kept] |= interference[dropped]
    replace_names(body, {name: leader(name) for name in merged_into})
    _clean_up(body)


def _clean_up(body: list[Statement]) -> None:
    for block in reversed(tree.blocks_in(body)):
        block[:] = _cleaned(block)


def _copies(block: list[Statement]) -> Iterator[tuple[Name, Name]]:
    """The target and the source of each assignment of one variable to another."""
    for statement in statements_in(block):
        if isinstance(statement.target, Name) and isinstance(statement.value, Name):
            yield statement.target, statement.value


def _candidates(body: list[Statement]) -> Iterator[tuple[Name, Name]]:
    """The pairs that it is worth trying to merge: the two sides of each copy, and any two slots.

    A thread's value never joins one of the block's, which the next thread needs unchanged.
    """
    loops = statements_in(body, "threads")
    home = {statement.target: loop for loop in loops for statement in statements_in(loop.blocks[0])}
    for target, source in _copies(body):
        if target.kind == source.kind == "value" and home.get(target) is home.get(source):
            yield target, source
    address_taken = tree.address_taken_in(body)
    slots = [name for name in tree.names_in(body) if name.kind == "slot" and name not in address_taken]
    yield from combinations((slot for slot in slots if not isinstance(slot.type, Array | Struct)), 2)


def _use_slots_directly(block: list[Statement]) -> None:
    """Where a value is fetched from its slot to be used just once, reads the slot in its place."""
    mentions = Counter(tree.parts_in(block))
    writes = Counter(statement.target for statement in statements_in(block))
    fetches = {}
    for value, slot in _copies(block):
        is_used_once = writes[value] == 1 and mentions[value] == 2
        if value.kind == "value" and slot.kind == "slot" and is_used_once and not writes[slot]:
            fetches[value] = slot
    replace_names(block, fetches)


def _cleaned(block: list[Statement]) -> list[Statement]:
    """The block without statements that do nothing. Thread loops with no barrier between them are fused."""
    kept: list[Statement] = []
    for statement in block:
        if kept and statement.code == kept[-1].code == "threads":
            kept[-1].blocks[0] = _cleaned(kept[-1].blocks[0] + statement.blocks[0])
        elif kept and _overwrites(statement, kept[-1]):
            kept[-1] = statement
        elif not _does_nothing(statement):
            kept.append(statement)
    return kept


def _does_nothing(statement: Statement) -> bool:
    if statement.code == "threads" or (statement.code == "if" and isinstance(statement.value, Name)):
        return not any(statement.blocks)
    return statement.code == "assign" and statement.target is statement.value


def _overwrites(statement: Statement, before: Statement) -> bool:
    """Whether `before` is a dead store, as when a mask is cleared and then set for every thread."""
    is_cleared = before.code == statement.code == "assign" and before.value == FALSE
    is_copy = isinstance(statement.value, Name) and statement.value is not statement.target
    return is_cleared and is_copy and before.target is statement.target


def _is_made_up(name: Name) -> bool:
    return name.text.partition("_")[0] in MADE_UP


def _uses(expression: Expression | None) -> set[Name]:
    parts = tree.parts_of(expression) if expression else ()
    return {part for part in parts if isinstance(part, Name) and part.kind in ("value", "slot")}


def _live_in(
    block: list[Statement], live_out: set[Name], interference: Interference | None = None
) -> set[Name]:
    """The variables that are live before the block, given those after it. Adds to `interference` as it goes.

    Jumps are ignored. Code that was in SSA form has none, and elsewhere no value outlives its statement.
    """
    live = set(live_out)
    for statement in reversed(block):
        target, blocks = statement.target, statement.blocks
        if isinstance(target, Name):
            live.discard(target)
            if interference is not None:
                for name in live - {statement.value}:  # A copy does not interfere with its source.
                    interference[target].add(name)
                    interference[name].add(target)
        elif statement.code == "loop":
            # A first pass finds what is live at the loop's head, and so also at the end of its body.
            live |= _uses(statement.value)
            body = blocks[BODY] + blocks[STEP]
            at_head = _live_in(blocks[TEST], live | _live_in(body, set()))
            if interference is not None:  # Without this test, the time would double with each nested loop.
                _live_in(blocks[TEST], live | _live_in(body, at_head, interference), interference)
            live = at_head
            continue
        elif blocks:
            live = set().union(*(_live_in(inner, live, interference) for inner in blocks))
        live |= _uses(statement.value) | _uses(None if isinstance(target, Name) else target)
    return live
