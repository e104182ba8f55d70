"""Sequential C, for offloading: what it has that CUDA has not.

`sequential.py` is the entry. `directives.py` reads what the user says about a loop, `varying_arrays.py`
lowers variable-length arrays, `c_calls.py` lowers the calls that C means differently, and `array_shapes.py`
reports the shapes of a function's arrays.
"""
