"""A compiler for a small subset of Python, in which the support routines and the observers are written.

They run between a kernel's accesses, so they must be machine code. Numba would take a tenth of a second over
each of their eighty functions, mostly to infer types. Here there is nothing to infer, so one walk over a
function's syntax tree writes its LLVM IR.

    language.py      what the subset has: read this to write in it
    values.py        words, and views of records and arrays
    expressions.py   from an expression to its value
    functions.py     from statements to a function, and from functions to a module
"""
