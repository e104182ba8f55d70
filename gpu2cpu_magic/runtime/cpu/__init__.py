"""Compiles a kernel for this CPU, and runs its launches.

`compiled` gives a kernel's machine code, and `native` loads the support routines that it calls. `executor`
fills in the launch record and runs the blocks, on this thread or on `pool`. It uses `table` for a kernel that
follows stored pointers, and `printing` for one that calls `printf`.
"""
