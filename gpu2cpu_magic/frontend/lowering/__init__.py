"""From syntax trees to IR. Each construct is checked and turned into operations in one walk.

The IR that comes out has the shape of the source: every variable is in memory, and `break` and `return` are
still exits. The passes make it SSA. Read these in order:

    emitter.py          rvalues and lvalues, and the builder of a function's operations
    functions.py        a whole function, and a kernel's program
    statements.py       with `variables.py`, `range_for.py` and `jumps.py`
    expressions.py      with `operators.py`, `members.py`, `lvalues.py` and `lambdas.py`
    conversions.py      with `references.py`
    calls.py            with `callees/`
    initialisers.py     with `objects.py` (constructors and destructors) and `static_objects.py`
    constants.py        constant expressions
"""
