"""The back ends, which turn IR into something that runs.

    cpu/       machine code for this computer, through LLVM
    source/    source text again, for people and for other compilers: Numba, OpenMP, OpenCL and CUDA

The two share only the records with which a kernel reports a fault (`cpu/layout.py`).
"""
