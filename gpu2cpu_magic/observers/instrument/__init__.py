"""The passes for a kernel that is checked or profiled. None optimises, so none can remove a mistake.

An access with `marks` is reported to the observer, and so is each `note`:

    note fence       a fence, which the checker must know of
    note fresh       a local variable starts its life
    note expired     its life ends; see `lifetimes.py`
    note return      the thread leaves the kernel by a `return`; see `barriers.py`
    note rounds      the round of its loops in which the thread comes to the next barrier
    note storing     the doubt of the value that the next access writes; see `doubts.py`
    note loaded      gives the doubt of the value that the last access read
    note origin      gives a doubt that says where an unset value was found
    note use         a doubt, where the value matters
    note arithmetic  gives a doubt if the operation on its operands is undefined; see `arithmetic.py`
    note needed      a value that counts as used, although nothing takes it
    note next_row    whether a guard would pass a row that the launch lacks, and its bound; see `axes.py`
    note subscript   how far a subscript is outside its row, and the subscript; see `rows.py`
    note line        a warp runs this line, with so many floating-point operations
    note branch      a warp decides a branch
"""
