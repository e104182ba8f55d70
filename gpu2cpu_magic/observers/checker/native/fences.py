"""The order that fences and atomics make between any two threads.

A fence becomes a *node*, which covers all that is sure to come before it. When its thread changes a word by
an atomic or a volatile store, it *releases* the node there. A thread that reads the word *acquires* it. So
each thread has two sets of nodes: those `known` to be in its past, and those that it has `fenced`.

Sets are never copied. A union is a new node that points to two older ones, and 0 is the empty set.
"""

from typing import Annotated, Any

from ....backends.cpu.support.native_calls import Words, compiled, record_viewer
from ....ir.nodes import WARP_SIZE
from ..records import NODE, TIME_SHIFT, Store
from .shadow import RELEASES, get, put
from .state import Notes, is_in_scratch, make_room, rank_of

Node = Annotated[Any, NODE]
_node_at, NODE_BYTES = record_viewer(NODE), NODE.itemsize
NEAR = 4  # Steps from a thread's own node, within which the last holder of a lock is.


@compiled
def _node(notes: Notes, number: int) -> Node:
    return _node_at(notes.nodes + number * NODE_BYTES)


@compiled
def _new_node(notes: Notes, left: int, right: int, rank: int) -> int:
    notes.node_count += 1
    if notes.node_count > notes.most_nodes:
        make_room(notes, Store.NODES)
    node = _node(notes, notes.node_count)
    node.left, node.right, node.rank, node.time, node.block_start = (
        left,
        right,
        rank,
        notes.time,
        notes.block_start,
    )
    return notes.node_count


@compiled
def union(notes: Notes, one: int, other: int) -> int:
    older, newer = min(one, other), max(one, other)
    node = _node(notes, newer)
    is_included = not older or older in (newer, node.left, node.right)
    return newer if is_included else _new_node(notes, older, newer, -1)


@compiled
def fence(notes: Notes, rank: int, is_block_only: bool) -> None:
    notes.time += 1
    notes.fenced[rank] = _new_node(notes, notes.known[rank], notes.fenced[rank], rank)
    node, whole_warp = _node(notes, notes.fenced[rank]), notes.warp_clocks[0, rank // WARP_SIZE]
    node.barrier, node.is_block_only, node.synced_at = notes.barrier, is_block_only, whole_warp
    node.synced_with = -1
    if notes.synced_at[rank] > whole_warp:
        node.synced_at, node.synced_with = notes.synced_at[rank], notes.synced_with[rank]


@compiled
def _released_at(notes: Notes, page: Words, address: int) -> int:
    released = get(page, RELEASES, address)
    return 0 if released < notes.first_node and is_in_scratch(notes, address) else released


@compiled
def acquire(notes: Notes, page: Words, address: int, rank: int) -> None:
    notes.known[rank] = union(notes, notes.known[rank], _released_at(notes, page, address))


@compiled
def release(notes: Notes, page: Words, address: int, rank: int) -> None:
    if notes.fenced[rank]:
        put(
            notes,
            page,
            RELEASES,
            address,
            union(notes, _released_at(notes, page, address), notes.fenced[rank]),
        )


@compiled
def pool(notes: Notes, first: int, count: int, members: int) -> None:
    """Threads that have met share their sets. `members` has a bit for each, in every warp."""
    known = fenced = 0
    for rank in range(first, first + count):
        if members >> rank % WARP_SIZE & 1:
            known, fenced = union(notes, known, notes.known[rank]), union(notes, fenced, notes.fenced[rank])
    for rank in range(first, first + count):
        if members >> rank % WARP_SIZE & 1:
            notes.known[rank], notes.fenced[rank] = known, fenced


@compiled
def _covers(notes: Notes, node: Node, stamp: int) -> bool:
    time, rank = stamp >> TIME_SHIFT, rank_of(stamp)
    if node.rank < 0 or not node.block_start <= time < node.time:
        return False
    if node.is_block_only and node.block_start != notes.block_start:
        return False
    is_partner = rank // WARP_SIZE == node.rank // WARP_SIZE and node.synced_with >> rank % WARP_SIZE & 1
    return rank == node.rank or time < node.barrier or (is_partner and time < node.synced_at)


@compiled
def _is_covered_nearby(notes: Notes, root: int, stamp: int) -> bool:
    for path in range(1 << NEAR):
        node = _node(notes, root)
        for step in range(NEAR):
            node = _node(notes, node.left if path >> step & 1 else node.right)
            if _covers(notes, node, stamp):
                return True
    return _covers(notes, _node(notes, root), stamp)


@compiled
def _first_node_after(notes: Notes, time: int) -> int:
    low, high = 1, notes.node_count + 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if _node(notes, middle).time > time else (middle + 1, high)
    return low


@compiled
def is_fenced_before(notes: Notes, stamp: int, rank: int) -> bool:
    """Whether the thread knows of a fence that covers the stamp.

    A sweep from the newest node to the oldest marks all that it knows. The sweep goes only as far as it must,
    and carries on from there when a block asks about the results of all the others.
    """
    root, time = notes.known[rank], stamp >> TIME_SHIFT
    if _node(notes, root).time <= time:
        return False
    if _is_covered_nearby(notes, root, stamp):
        return True
    if notes.searched_from != root:
        notes.searched_from = notes.searched_to = _node(notes, root).seen_from = root
    first = _first_node_after(notes, time)
    while notes.searched_to > first:
        node = _node(notes, notes.searched_to)
        if node.seen_from == root:
            _node(notes, node.left).seen_from = _node(notes, node.right).seen_from = root
        notes.searched_to -= 1
    for number in range(first, root + 1):
        node = _node(notes, number)
        if node.block_start > time:
            break
        if node.seen_from == root and _covers(notes, node, stamp):
            return True
    return False
