"""The passes that make loads, stores and their guards fewer or cheaper. A *guard* is a bounds check.

These five see the code of one thread:

    forward            replaces a load with a value that the thread already has
    join_stores        makes one store of those on the two sides of an `if`
    read_only          marks the loads from arrays that nothing writes
    promote            keeps `out[i] += ...` in a register while a loop runs
    check_alignment    marks the accesses that a GPU might refuse as misaligned

These seven come after `vectorise`:

    combine_gathers    has each lane load or store several neighbours at once
    combine_atomics    has each core update its own copy of an array
    atomic_runs        adds to a thread's neighbouring elements in one turn
    prefetch           asks the caches for what a later block or iteration will use
    hoist_guards       checks both ends of a loop's accesses before it starts
    block_guards       checks a block's accesses at its corners
    merge_guards       checks only the ends of a row of neighbouring accesses
"""
