"""Sequential C, for offloading: what it has that CUDA has not.

`sequential.py` is the entry. `dialect.py` has all that C means differently, with `varying_arrays.py` for
variable-length arrays. `directives.py` reads what the user says about a loop, and `array_shapes.py` reports
the shapes of a function's arrays.
"""
