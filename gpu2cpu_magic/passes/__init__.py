"""The passes, one to a file. Start with `pipeline.py`, which lists them in the order in which they run.

    normalise/        brings the front end's IR into SSA form, with no calls and no jumps
    scalar/           the classic optimisations of one thread's code
    calls/            lets a kernel have lanes although it is recursive
    barriers/         turns the code between two barriers into a loop over the threads
    threads/          gives each of those loops less to do
    tiles/            arranges a thread's own work to fit the registers and the caches
    planning/         chooses what the lanes of vectors will be, by a cost model
    lanes/            runs neighbouring threads as the lanes of vectors
    memory/           makes loads, stores and their guards fewer or cheaper

A pass is a function that changes a `Program` in place, and returns a `PassResult` (see `remarks.py`). Its
docstring is what the explorer shows. `thread_loops.py` has small tools that many passes share, `manager.py`
runs the list, and `options.py` says what a kernel is compiled for.
"""
