"""Array privatisation: gives each iteration its own copy of a small array or struct that it uses as scratch.

    float d[3];                      for (i...) {
    for (i...) {                         float d[3];
        for (k...) d[k] = ...;   =>      for (k...) d[k] = ...;
        a[i] = d[0] * d[1];              a[i] = d[0] * d[1];
    }                                }

That is right if each read is *covered* by earlier writes of the same iteration, and nothing reads the array
outside those loops (Tu and Padua, "Automatic array privatization", 1993).
"""

from ...ir.nodes import Op, Operand, Region, Value, clone, defined_by, substitute, walk
from ...ir.types import is_pointer
from ..analysis.loops import MOST_PRIVATE_BYTES, ArrayAccess, Loop, is_untraced
from ..analysis.polynomials import Symbol
from ..analysis.sets import SetBuilder, TooHard
from ..analysis.symbolic_execution import FunctionSummary
from ..analysis.variables import declared_in, read_operands, stores_in


def privatise_arrays(body: Region, summary: FunctionSummary) -> bool:
    """Privatises all that it can, and says whether it has changed the IR."""
    roots = dict.fromkeys(access.root for access in summary.accesses if access.is_write and access.home)
    moves = [(root, _homes(root, body, summary)) for root in roots if summary.is_complete]
    for root, loops in moves:
        for loop in loops:
            local = defined_by(root.source, "local")
            assert local
            ops = loop.op.regions[1].ops
            ops.insert(0, clone(local, {}))
            substitute(ops, {local.result: ops[0].result})
    return any(loops for _, loops in moves)


def _homes(root: Symbol, body: Region, summary: FunctionSummary) -> list[Loop]:
    """The loops that can each have their own copy of the array. There are none if anything else reads it."""
    local = defined_by(root.source, "local")
    if not local or local.attributes["content"].size > MOST_PRIVATE_BYTES or local not in walk(body.ops):
        return []
    around = root.home.children if isinstance(root.home, Loop) else summary.loops
    loops = [inner for outer in around for inner in _deepest(root, outer)]
    reads = [access for access in summary.accesses if access.root is root and not access.is_write]
    if not reads or not all(any(map(read.is_in, loops)) for read in reads):
        return []
    inside = {op for loop in loops for op in walk(loop.op.regions[1].ops)}
    is_unseen = _is_only_stored_to(local.result, [op for op in walk(body.ops) if op not in inside])
    return loops if is_unseen and not any(map(_loses_a_pointer, loops)) else []


def _deepest(root: Symbol, loop: Loop) -> list[Loop]:
    """The innermost loops, from this one inward, in which every read of the array is covered."""
    accesses = [access for access in loop.accesses if access.root is root]
    if not accesses or not loop.is_own:
        return []
    inner = [found for child in loop.children for found in _deepest(root, child)]
    if all(access.loop_among(inner) for access in accesses):
        return inner
    reads = ((access, accesses[:at]) for at, access in enumerate(accesses) if not access.is_write)
    return [loop] if all(_is_covered(read, earlier, loop) for read, earlier in reads) else []


def _is_covered(read: ArrayAccess, earlier: list[ArrayAccess], outermost: Loop) -> bool:
    """Whether, in some loop around the read, the same iteration has written all that it may read."""
    assert read.home
    writes = [access for access in earlier if access.is_write and access.type.size == read.type.size]
    return any(_cover(writes, read, loop) for loop in read.home.nesting_from(outermost))


def _cover(writes: list[ArrayAccess], read: ArrayAccess, loop: Loop) -> bool:
    """The same for one loop. A write in the read's own inner loop does not count, as it may come too late."""
    inner = read.loop_among(loop.children)
    writes = [write for write in writes if write.is_in(loop) and not (inner and write.is_in(inner))]
    if not writes:
        return False
    sets = SetBuilder(lambda symbol: not any(map(symbol.varies_in, loop.children)))
    try:
        written = sets.offsets_of(writes, since=len(loop.context))
        return sets.is_exact and bool(sets.offsets_of([read]).is_subset(written))
    except TooHard:
        return False


def _is_only_stored_to(address: Value, ops: list[Op]) -> bool:
    """Whether these operations neither read the memory nor let its address escape."""
    addresses: set[Operand] = {address}
    for op in ops:
        if op.code in ("index", "field") and op.operands[0] in addresses:
            addresses.add(op.result)
        elif not addresses.isdisjoint(read_operands(op)):
            return False
    return True


def _loses_a_pointer(loop: Loop) -> bool:
    """Whether a pointer to an iteration's copy might outlive it, or be used where we cannot see it."""
    own, stores = declared_in([loop.op]), (store.operands for store in stores_in([loop.op]))
    is_lost = any(is_untraced(access.root, loop) for access in loop.accesses)
    return is_lost or any(is_pointer(value.type) and place not in own for place, value in stores)
