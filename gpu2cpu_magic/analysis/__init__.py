"""Facts about IR, for the passes and the back ends to ask. Nothing here changes the IR that it reads.

Read the files in this order. The first two are small tools, and the next five are the shared analyses.

    flow             what regions define, use and hand on
    slices           what a value is computed from
    ranges           the least and greatest value of each integer (interval analysis)
    affine           an integer or an address as a constant plus multiples of terms
    uniformity       whether a value is the same across lanes, a block or the grid (divergence analysis)
    points_to        which allocations a pointer may point into
    aliasing         whether two accesses may overlap, and whether two threads may conflict

Each of the others answers one narrower question, mostly by asking those:

    thread_indices   how an index moves from thread to thread within a block
    subscripts       which subscripts move by equal steps, so that checking their ends checks them all
    runs             which accesses of one lane are to neighbouring elements
    lane_patterns    which integers' lanes differ by constants, though not in equal steps
    buffers          which accesses are to different halves of a double buffer
    tables           which gathers pick from a few registers' worth of memory
    interleaving     which arrays can have their lanes' copies interleaved
    same_work        which members of a struct have been through the same operations
    after_free       which operations may come after a `free`
    not_nan          which floats are never NaN
    alignment        what power of two an address is a multiple of
    short_loops      which loops surely end soon
    waiting          where threads wait for each other in ways that loops cannot express
    calls            whether the calls that are left can run in lanes, and which arguments are uniform
    attempts         what a loop does when its compare-and-swap succeeds, and when it fails
    locks            which loops take a lock, where it is released, and what else could free it
    assuming         what follows from assumed values (conditional constant propagation)
    nesting          which regions are around an operation, and which barriers
    value_numbering  which values the user wrote twice
    bounds_tests     which comparisons were meant to keep an access inside its array
    counts           a few numbers that sum a program up
"""
