"""The native code that all kernels share. It is compiled once, and kept in the disk cache.

routines.py       written in LLVM IR: sharing out the blocks, and the slow paths of guards
scheduler.py      written in Python for Numba: which resumable thread runs next
native_calls.py   lets Numba's functions and generated code call each other
"""
