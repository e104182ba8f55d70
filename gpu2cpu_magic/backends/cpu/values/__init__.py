"""What each of a kernel's values and variables becomes in generated code.

Start with `pointers.py`, on fat pointers. `storage.py` decides where each variable is kept, and `context.py`
maps IR values to LLVM's within one function. `private_copies.py` has a core's own arrays of atomics.
"""
