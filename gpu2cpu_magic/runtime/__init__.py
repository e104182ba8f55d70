"""What stands between a call in Python and generated code: modules, kernels and launches.

    Module ─ Kernel ─ kernel[grid, block] ─ Launch ─ (*arguments) ─┬─ cpu/      this computer's cores
                                                                   └─ devices/  a GPU, or OpenCL

Read `module` and `kernel` first, and then follow one launch:

1. `shapes` checks its grid and its block.
2. `cpu/compiled` gets its machine code, from `disk_cache` if it can. `numba_target` gets Numba's instead.
3. `arguments/` turns Python's values into words, and `symbols` has the memory of the module's variables.
   `heap` has the memory that kernels allocate, and `heap_blocks` names its blocks in messages.
4. `cpu/executor` runs its blocks on as many cores as `cores` allows.
5. `faults` and `bounds_cures` put what went wrong into words, and `reporting` prints, warns and raises.
"""
