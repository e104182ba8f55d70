"""The calls that do not go straight to a function with a body.

`intrinsics.py` has those that are one operation of the IR. `function_pointers.py` and then `dispatch.py`
have calls through pointers. `min_max.py` keeps `std::min` and its kin in registers.
"""
