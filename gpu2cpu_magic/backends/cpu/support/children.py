"""Orders the launches that kernels make. Python and a whole program's C++ both come through here.

A kernel's `spawn` adds a `Child` to the queue. When its grid has ended, those records are linked into a list:
the ordinary launches in the order in which they were made, then the tail launches, and then whatever was to
follow the grid itself. So the tree of launches is run depth first. A child is complete, with all its
descendants, before the next one starts, which is all that any of CUDA's streams can ask for.

The queue is used as a stack. When a child starts, the records of its earlier siblings' descendants are dead.
"""

from ....ir.nodes import MOST_BLOCKS
from ..layout import LAUNCH_SYMBOL, QUEUE_BYTES, WORD, Child, Launch, Version
from .intrinsics import address_of, c_function, imported_record
from .records import field_address
from .subset.language import Words, compiled, words_at
from .system_calls import map_pages

# A smaller grid runs code that suits any block shape, as compiling for its own would not pay.
MANY_BLOCKS, MANY_THREADS = 128, 1 << 15
LARGEST_INDEX = MOST_BLOCKS[0]

the_launch = imported_record(LAUNCH_SYMBOL)
memcpy = c_function("memcpy")


@compiled
def open_queue() -> bool:
    """Gives the queue its addresses, if it has none. Gives whether there was room."""
    launch = the_launch()
    if not launch[Launch.QUEUE]:
        launch[Launch.QUEUE] = map_pages(QUEUE_BYTES)
    return launch[Launch.QUEUE] != 0


@compiled
def next_child(finished: int) -> int:
    """Fills in the launch record for the next child, but for its code and variables. Gives its `Child`, or 0.

    `finished` is the child that has just run, or 0 for the grid that the host launched.
    """
    launch = the_launch()
    first_new, following = 0, 0
    if finished:
        first_new, following = words_at(finished)[Child.TOP], words_at(finished)[Child.NEXT]
    address = _link(launch, first_new, False, _link(launch, first_new, True, following))
    if address:
        launch[Launch.QUEUED] = words_at(address)[Child.TOP]
        _fill_in(launch, words_at(address))
    return address


@compiled
def _link(launch: Words, start: int, is_tail: bool, following: int) -> int:
    """Makes a list of the new records of one kind, which leads on to `following`. Gives its head."""
    head, last, offset = following, 0, start
    while offset < launch[Launch.QUEUED]:
        child = words_at(launch[Launch.QUEUE] + offset)
        offset += child[Child.BYTES]
        if child[Child.IS_TAIL] == is_tail and child[Child.GRID]:
            child[Child.TOP], child[Child.NEXT] = launch[Launch.QUEUED], following
            if last:
                words_at(last)[Child.NEXT] = address_of(child)
            else:
                head = address_of(child)
            last = address_of(child)
    return head


@compiled
def _fill_in(launch: Words, child: Words) -> None:
    blocks, threads, block_code = 1, 1, 0
    for axis in range(3):
        launch[Launch.GRID + axis] = child[Child.GRID + axis]
        launch[Launch.BLOCK + axis] = child[Child.BLOCK + axis]
        blocks *= child[Child.GRID + axis]
        threads *= child[Child.BLOCK + axis]
        block_code = block_code << Version.AXIS_BITS | child[Child.BLOCK + axis] - 1
    launch[Launch.BLOCKS], launch[Launch.IS_COOPERATIVE] = blocks, False
    launch[Launch.SHARED_BYTES] = child[Child.SHARED_BYTES]
    arguments = field_address(child, Child.ARGUMENTS)
    memcpy(field_address(launch, Launch.ARGUMENTS), arguments, WORD * child[Child.ARGUMENT_WORDS])

    is_large = blocks >= MANY_BLOCKS and blocks >= MANY_THREADS // threads
    child[Child.VERSION] = child[Child.KERNEL] << Version.KERNEL_SHIFT
    if is_large and child[Child.GRID] <= LARGEST_INDEX // child[Child.BLOCK]:
        child[Child.VERSION] |= Version.HAS_BLOCK | block_code
