"""The native code that all kernels share. It is compiled once, and kept in the disk cache.

It is written in a subset of Python, so that a launch needs neither a C compiler nor Numba.

    launching.py   a launch from start to end, for Python and for whole programs
    sharing.py     which worker runs which blocks
    pool.py        the threads
    scheduler.py   which resumable thread runs next
    printing.py    device `printf`
    heap.py        device `malloc` and `free`
    routines.py    the slow paths of guards, which are written in LLVM IR
    subset/        compiles that Python, and the observers too

They build on `records.py`, `system_calls.py` and `intrinsics.py`, and `modules.py` puts them together.
"""
