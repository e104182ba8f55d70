"""Gives each iteration its own copy of a small array or struct that it always fills before it reads.

float d[3];                      for (i...) {
for (i...) {                         float d[3];
    for (k...) d[k] = ...;   =>      for (k...) d[k] = ...;
    a[i] = d[0] * d[1];              a[i] = d[0] * d[1];
}                                }
"""

from collections.abc import Iterator

from ...ir.nodes import Op, Operand, Region, Value, clone, defined_by, substitute, walk
from ...ir.types import is_pointer
from ..prepare.workspace import LARGEST_WORKSPACE
from .facts import Access, Loop, is_untraced
from .polynomials import Symbol, all_of
from .sets import Space, TooHard, union_of
from .variables import declared_in
from .walking import Findings


def move_scratch_inward(body: Region, findings: Findings) -> bool:
    """Whether it has moved any."""
    roots = dict.fromkeys(each.root for each in findings.accesses if each.is_write and each.home)
    moves = [(each, _homes(each, body, findings)) for each in roots if findings.is_complete]
    for root, loops in moves:
        for loop in loops:
            local = defined_by(root.source, "local")
            assert local
            ops = loop.op.regions[1].ops
            ops.insert(0, copy := clone(local, {}))
            substitute(ops, {local.result: copy.result})
    return any(loops for _, loops in moves)


def _homes(root: Symbol, body: Region, findings: Findings) -> list[Loop]:
    """The loops that can each have their own, if nothing else reads it."""
    local = defined_by(root.source, "local")
    if not local or local.attributes["content"].size > LARGEST_WORKSPACE or local not in walk(body.ops):
        return []
    around = root.home.children if root.home else findings.loops
    loops = [one for each in around for one in _deepest(root, each)]
    reads = [each for each in findings.accesses if each.root is root and not each.is_write]
    if not reads or not all(any(map(each.is_in, loops)) for each in reads):
        return []
    inside = {op for each in loops for op in walk(each.op.regions[1].ops)}
    is_unseen = _is_only_stored_to(local.result, [op for op in walk(body.ops) if op not in inside])
    return loops if is_unseen and not any(map(_loses_a_pointer, loops)) else []


def _deepest(root: Symbol, loop: Loop) -> list[Loop]:
    accesses = [each for each in loop.accesses if each.root is root]
    if not accesses or not loop.is_own:
        return []
    inner = [one for each in loop.children for one in _deepest(root, each)]
    if all(any(map(each.is_in, inner)) for each in accesses):
        return inner
    reads = ((each, accesses[:at]) for at, each in enumerate(accesses) if not each.is_write)
    return [loop] * all(any(_fillings(*each, loop)) for each in reads)


def _fillings(read: Access, earlier: list[Access], outermost: Loop) -> Iterator[bool]:
    """For each loop around the read, whether the same iteration has written all that it may read."""
    assert read.home
    for loop in read.home.nesting[len(outermost.nesting) - 1 :]:
        writes = [each for each in earlier if each.is_write and each.type.size == read.type.size]
        writes = [each for each in writes if each.is_in(loop) and not _share_a_child(each, read, loop)]
        yield bool(writes) and _cover(writes, read, loop)


def _share_a_child(one: Access, other: Access, loop: Loop) -> bool:
    return any(one.is_in(each) and other.is_in(each) for each in loop.children)


def _cover(writes: list[Access], read: Access, loop: Loop) -> bool:
    space = Space(lambda symbol: not any(map(symbol.varies_in, loop.children)))
    start = len(loop.context)
    try:
        written = union_of(space.set_of(all_of(*each.facts[start:]), each.offset) for each in writes)
        return space.is_exact and bool(space.set_of(all_of(*read.facts), read.offset).is_subset(written))
    except TooHard:
        return False


def _is_only_stored_to(address: Value, ops: list[Op]) -> bool:
    addresses: set[Operand] = {address}
    for op in ops:
        if op.code in ("index", "field") and op.operands[0] in addresses:
            addresses.add(op.result)
        elif not addresses.isdisjoint(op.operands[op.code == "store" :]):
            return False
    return True


def _loses_a_pointer(loop: Loop) -> bool:
    own, stores = declared_in([loop.op]), (op.operands for op in walk([loop.op]) if op.code == "store")
    is_lost = any(is_untraced(each.root, loop) for each in loop.accesses)
    return is_lost or any(is_pointer(value.type) and place not in own for place, value in stores)
