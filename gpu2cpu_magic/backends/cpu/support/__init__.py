"""The native code that all kernels share. It is compiled once, and kept in the disk cache.

routines.py       written in LLVM IR: sharing out the blocks, and the slow paths of guards
scheduler.py      written in Python: which resumable thread runs next
subset/           compiles the Python that the scheduler and the observers are written in
"""
