"""What each of a kernel's values and variables becomes in generated code.

Start with `pointers.py`, on fat pointers. `storage.py` decides where each variable is kept, and `context.py`
maps IR values to LLVM's within one function. `histograms.py` holds a core's own copies of arrays of counts.
"""
