"""Compiles a kernel for this CPU, and runs its launches.

`compiled` gives a kernel's machine code, and `native` loads the support routines that it calls. `executor`
fills in the launch record, with `table` for a kernel that follows stored pointers, and calls the routine that
launches. `results` reads the faults and the text that the launch has left.
"""
