"""The Python that the `numba` target runs: the translation that users read, with guards.

It has the translation's functions, loops and variables, and differs where that leaves a result undefined:

    out[i] = a / b      =>     write(step(out, i, 4), int32(divided(a, b)), int32, here, 1)

Numba compiles it to a function with the interface of the CPU back end's (`backends/cpu/generate.py`). So the
same runtime launches it, interrupts it and words its faults, for Python and for whole programs.

    arithmetic.py   integers that wrap, and a result for every division and shift
    memory.py       pointers that know their arrays, and a guard on each access
    writer.py       the file, and the tests that let a launch stop
    intrinsics.py   what that file imports, as Numba has no such functions
"""
