"""Finds out which loops of a function can run in parallel. Nothing here changes the IR.

Read it in this order:

    polynomials, formulas   the symbolic expressions in which all is stated, and `algebra`, which builds them
    loops                   what is recorded about each loop and each access
    symbolic_execution      records it, with the help of `variables`, `calls`, `induction` and `write_set`
    dependence              the dependence test for arrays; it uses `delinearisation`, and isl through `sets`
    scalars, reductions     privatisation and reduction recognition, for variables
    nests                   puts those together, and chooses each kernel's loops and axes

The rest serve a call: `valuation` evaluates expressions, `reach` finds how much of an array is used, and
`spelling` writes expressions as C.
"""
