"""The passes that get rid of barriers, so that a block's threads can be plain loops.

The method is that of Polygeist (Moses et al., PPoPP 2023). Read the first three files first.

    split_barriers       cuts a thread loop in two at a barrier
    minimum_cut          chooses which values are kept across that cut
    interchange          moves a loop or an `if` that holds a barrier outside its thread loop
    remove_barriers      before those, deletes the barriers that order nothing
    fuse_loops           after them, joins thread loops that have no barrier between them
    order_threads        joins two across a barrier, by choosing the order of their threads
    safe_spins           keeps locks, and waits for other blocks, in thread loops
    resumable_threads    the slow and general way, for a kernel that loops cannot express
"""
