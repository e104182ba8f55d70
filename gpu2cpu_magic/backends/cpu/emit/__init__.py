"""Walks a kernel's IR, and writes LLVM for each operation.

`emitter.py` has the operations that are the same however threads are run. A subclass adds the rest:

    thread_loops.py    the usual way: loops over the threads, a group of lanes at a time
    resumable.py       the general way: each thread is a coroutine
    observed.py        coroutines that report to the checker or the profile, helped by `undefined.py`
    observed_grid.py   whole blocks as coroutines, for a checked launch with `grid.sync()`

`lane_calls.py` writes the functions that a thread loop calls.
`workers.py` writes what each core does before its first block of a launch, and after its last.
"""
