"""The checker's half that runs during a launch. It is compiled, so it has only numbers and records.

    entry.py           the functions that the kernel and the scheduler call; they lead to all the rest
    state.py           epochs, sites, and the table of findings
    shadow_memory.py   the checker's own words about each address

    races.py           the race detector: start here
    happens_before.py  which accesses are ordered by barriers and warp operations
    fences.py          which are ordered by fences and atomics
    async_copies.py    when an asynchronous copy counts as made
    exemptions.py      which unordered accesses are forgiven, or are only warned of

    definedness.py     values that nothing has written
    arithmetic.py      values that come of undefined arithmetic
    divergence.py      missed barriers, wrong masks, and loops that wait for ever
    local_memory.py    pointers to dead variables, or to another thread's
    heap_blocks.py     races with a `free`
    extern_names.py    `extern __shared__` arrays that overlap
    footprint.py       the ranges of global memory that a launch touches

`backends/cpu/support/subset/language.py` says what a `@compiled` function may use. Each stands below those
that it calls, so a file is best read from its docstring, and then from the bottom up.
"""
