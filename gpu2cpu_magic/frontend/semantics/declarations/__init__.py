"""What a declaration declares ([dcl.dcl]).

`declarators.py` gives its type, with `enums.py`. `signatures.py` makes a function's `Routine`, and
`definitions.py` finds its body. `variables.py` declares variables, and `bindings.py` structured bindings.
`kernels.py` says what a launch must know, and `library_functions.py` finds what the compiler calls by itself.
"""
