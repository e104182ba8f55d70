"""The Python that runs beside the program, in the worker process.

`main` loads the program, and `bridge` has every function that the C++ runtime calls. The rest serve `bridge`:

- `sites` and `device_memory` are the runtime's records of calls and of allocations, as Python sees them.
- `device_faults` and `size_cures` explain a kernel's faults.
- `stores` and `waits` are Python's part in finding a missing wait.
- `blas` finds the routines behind cuBLAS, and `fft` does cuFFT's arithmetic.
- `recording` saves a launch for the parent to time or to profile.
"""
