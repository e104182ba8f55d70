"""The back ends, which turn IR into something that runs.

    cpu/       machine code for this computer, through LLVM
    source/    source text again, for people and for other compilers: Numba, OpenMP, OpenCL and CUDA

The two share the records with which a kernel reports a fault (`cpu/layout.py`). The `numba` target is
launched as our own machine code is, so `source/python/guarded` also calls the CPU's support routines.
"""
