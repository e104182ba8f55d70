"""The writer of Python for Numba.

Two things make this harder than C: Numba widens every integer to 64 bits, and it has no pointers. The writer
is built up in layers, each a subclass of the last:

    expressions.py   arithmetic, with C's integer widths
    places.py        pointers, as an array and an index
    effects.py       calls, atomics and printing
    loops.py         which loops can be a `range`
    statements.py    assignments and control flow
    writer.py        the file, with the fixed pieces of text in `helpers.py`
    guarded/         three more layers, for the version that the `numba` target runs
"""
