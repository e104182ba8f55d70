"""From typed trees to IR. C++'s rules have all been applied by now, so nothing here looks up a name.

The IR that comes out has the shape of the source: every variable is in memory, and `break` and `return` are
still exits. The passes make it SSA. Read these in order:

    emitter.py       the builder of a function's operations, and `places.py` for reading and writing objects
    functions.py     a whole function, and a kernel's program
    statements.py    with `jumps.py` for any `goto`
    expressions.py   with `arithmetic.py`, `wide.py` for `__int128`, and `calls.py`
    dispatch.py      virtual calls, and calls through pointers
    constants.py     constant expressions, and `statics.py` for what a variable holds before any kernel runs
"""
