"""Release and acquire: the order that fences and atomics make between any two threads.

    thread A:  *data = 42;  __threadfence();  atomicExch(flag, 1);
    thread B:  while (!atomicAdd(flag, 0)) {}  use(*data);

A fence *covers* all that is sure to come before it, such as A's store. When its thread then changes a word by
an atomic or a volatile store, it *releases* the fence there. A thread that reads the word in such a way
*acquires* it, and from then on comes after all that it covers. So there are four kinds of set of fences:

    releasable[rank]   those that the thread has passed
    acquired[rank]     those that it has acquired
    observed[rank]     those that it has read through a `cuda::atomic`, and acquires at its next fence
    RELEASED           those that have been released at a word, in shadow memory

A set does the work of a vector clock, which would need an entry for every thread of the grid. Sets are never
copied: each is a *node* of one graph, and holds every fence that can be reached from it. A fence is a node
that points to its thread's two sets, and a union is a node that points to two others.

Invariants: node 0 is the empty set. A node points only to older ones. Nodes are numbered in order of time.
"""

from typing import Annotated, Any

from ....backends.cpu.support.subset.language import Viewer, Words, compiled
from ....ir.nodes import WARP_SIZE
from ..records import FENCE_NODE, FOR_WRITES, TIME_SHIFT, Growing, Kind, Mark
from .shadow_memory import RELEASED, get, put
from .state import CheckerState, has, is_in_scratch, make_room, rank_of, site_of

Node = Annotated[Any, FENCE_NODE]
_node_at, NODE_BYTES = Viewer(FENCE_NODE), FENCE_NODE.itemsize
NEAR = 4  # Steps from a thread's own node, within which the last holder of a lock is.


@compiled
def _node(state: CheckerState, number: int) -> Node:
    return _node_at(state.nodes + number * NODE_BYTES)


@compiled
def _new_node(state: CheckerState, left: int, right: int, rank: int) -> int:
    state.node_count += 1
    if state.node_count > state.most_nodes:
        make_room(state, Growing.FENCE_NODES)
    node = _node(state, state.node_count)
    node.left, node.right = left, right
    node.rank, node.time, node.block_start = rank, state.time, state.block_start
    return state.node_count


@compiled
def _union(state: CheckerState, left: int, right: int) -> int:
    """The union of two sets. It needs no new node if one of them plainly holds the other."""
    older, newer = min(left, right), max(left, right)
    node = _node(state, newer)
    is_included = not older or older in (newer, node.left, node.right)
    return newer if is_included else _new_node(state, older, newer, -1)


@compiled
def acquire_observed(state: CheckerState, rank: int) -> None:
    state.acquired[rank] = _union(state, state.acquired[rank], state.observed[rank])
    state.observed[rank] = 0


@compiled
def pass_fence(state: CheckerState, rank: int, is_block_only: bool) -> None:
    """Makes the node of a fence. It keeps its thread's clocks, which say what the fence covers."""
    state.time += 1
    state.releasable[rank] = _new_node(state, state.acquired[rank], state.releasable[rank], rank)
    node = _node(state, state.releasable[rank])
    node.barrier, node.block_only = state.barrier, is_block_only
    node.synced_at, node.synced_with = state.warp_clocks[FOR_WRITES, rank // WARP_SIZE], -1  # Every lane.
    if state.synced_at[rank] > node.synced_at:
        node.synced_at, node.synced_with = state.synced_at[rank], state.synced_with[rank]


@compiled
def _released_at(state: CheckerState, page: Words, address: int) -> int:
    """The set that has been released at a word. What an earlier block left in scratch memory is stale."""
    released = get(page, RELEASED, address)
    return 0 if released < state.first_node and is_in_scratch(state, address) else released


@compiled
def acquire(state: CheckerState, page: Words, address: int, epoch: int) -> None:
    """Acquires the word's fences, if the access is a volatile read or an atomic whose result is used."""
    site, rank = site_of(state, epoch), rank_of(epoch)
    if has(site, Mark.RESULT_USED) or (site.kind == Kind.READ and has(site, Mark.VOLATILE)):
        released = _released_at(state, page, address)
        if has(site, Mark.SCOPED):
            state.observed[rank] = _union(state, state.observed[rank], released)
        else:
            state.acquired[rank] = _union(state, state.acquired[rank], released)


@compiled
def release(state: CheckerState, page: Words, address: int, epoch: int, has_changed: bool) -> None:
    """Releases the thread's fences, if the access is a volatile store, or an atomic but no failed CAS."""
    site, fences = site_of(state, epoch), state.releasable[rank_of(epoch)]
    may_release = site.kind == Kind.ATOMIC or (site.kind == Kind.WRITE and has(site, Mark.VOLATILE))
    if fences and may_release and (has_changed or not has(site, Mark.COMPARE_EXCHANGE)):
        put(state, page, RELEASED, address, _union(state, _released_at(state, page, address), fences))


@compiled
def share_fences(state: CheckerState, first: int, count: int, lanes: int) -> None:
    """Gives threads that have synchronised the union of their sets. They are these lanes of each warp."""
    acquired = releasable = 0
    for rank in range(first, first + count):
        if lanes >> rank % WARP_SIZE & 1:
            acquire_observed(state, rank)
            acquired = _union(state, acquired, state.acquired[rank])
            releasable = _union(state, releasable, state.releasable[rank])
    for rank in range(first, first + count):
        if lanes >> rank % WARP_SIZE & 1:
            state.acquired[rank], state.releasable[rank] = acquired, releasable


@compiled
def _covers(state: CheckerState, node: Node, epoch: int) -> bool:
    """Whether the node is a fence, and the access happens before it within the fence's own block."""
    time, rank = epoch >> TIME_SHIFT, rank_of(epoch)
    if node.rank < 0 or not node.block_start <= time < node.time:
        return False
    if node.block_only and node.block_start != state.block_start:
        return False
    is_partner = rank // WARP_SIZE == node.rank // WARP_SIZE and node.synced_with >> rank % WARP_SIZE & 1
    return rank == node.rank or time < node.barrier or (is_partner and time < node.synced_at)


@compiled
def _is_covered_nearby(state: CheckerState, root: int, epoch: int) -> bool:
    """Tries every short path from the root. The bits of `path` say which way to go at each step."""
    for path in range(1 << NEAR):
        node = _node(state, root)
        for step in range(NEAR):
            node = _node(state, node.left if path >> step & 1 else node.right)
            if _covers(state, node, epoch):
                return True
    return _covers(state, _node(state, root), epoch)


@compiled
def _first_node_after(state: CheckerState, time: int) -> int:
    """Finds the oldest node that is later than the time, by bisection."""
    low, high = 1, state.node_count + 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if _node(state, middle).time > time else (middle + 1, high)
    return low


@compiled
def is_fenced_before(state: CheckerState, epoch: int, rank: int) -> bool:
    """Whether the thread has acquired a fence that covers the access.

    One sweep from the newest node to the oldest marks all that can be reached from the thread's set. It goes
    back only as far as the access, and carries on from there when it is next asked about the same set, as it
    is when the last block reads the results of all the others.
    """
    root, time = state.acquired[rank], epoch >> TIME_SHIFT
    if _node(state, root).time <= time:
        return False
    if _is_covered_nearby(state, root, epoch):
        return True
    if state.searched_from != root:
        state.searched_from = state.searched_to = _node(state, root).reached_from = root
    first = _first_node_after(state, time)
    while state.searched_to > first:
        node = _node(state, state.searched_to)
        if node.reached_from == root:
            _node(state, node.left).reached_from = _node(state, node.right).reached_from = root
        state.searched_to -= 1
    for number in range(first, root + 1):
        node = _node(state, number)
        if node.block_start > time:  # Only a fence of the access's own block can cover it.
            break
        if node.reached_from == root and _covers(state, node, epoch):
            return True
    return False
