"""The passes for a kernel that is checked or profiled. None optimises, so none can remove a mistake.

They tell the observer about the kernel in two ways. A *mark* is a word on an operation, for something that is
known at compile time. Only an access that has `marks`, even an empty tuple of them, is reported. A *note* is
an operation that is added only in order to report something at run time:

    note fence       a fence, which the checker must know of
    note acquire     a fence that acquires what the thread has read through a `cuda::atomic`
    note commit      with `wait_prior`, `join_phase` and `phase_ended`, for copies; see `libcudacxx.py`
    note fresh       a local variable starts its life
    note expired     its life ends; see `lifetimes.py`
    note return      the thread leaves the kernel by a `return`; see `barriers.py`
    note rounds      the iterations of its loops in which the thread comes to the next barrier
    note storing     the shadow value of what the next access writes; see `shadow_values.py`
    note loaded      gives the shadow value of what the last access read
    note origin      gives a shadow value that says where an unset value was found
    note use         a shadow value, where its value matters
    note arithmetic  gives a shadow value if the operation on its operands is undefined; see `arithmetic.py`
    note needed      a value that counts as used, although nothing takes it
    note next_row    whether a guard would pass a row that the launch lacks; see `flat_launches.py`
    note subscript   how far a subscript is outside its row, and the subscript; see `subscripts.py`
    note line        a warp runs this line, with so many floating-point operations; see `for_profile.py`
    note branch      a warp decides a branch

Start with `pipeline.py`, which lists the passes, and `shadow_values.py`. The marks come from `as_written.py`
(what the source says), `synchronisation.py` and `benign.py` (which races are forgiven), `race_patterns.py`
(which fix to suggest) and `extern_names.py`. `marks.py` has their tools.
"""
