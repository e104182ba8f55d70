"""What `allocate` and `free` mean in a kernel. The interpreter and the machine code both follow this.

The heap has a *limit* in bytes. A *block* costs its size, rounded up to `HEAP_ALIGNMENT`, and a header.
`allocate` gives null exactly when the live blocks would then cost more than the limit, so whether it fails
does not depend on where the blocks lie.
"""

DEFAULT_HEAP_LIMIT = 8 << 20  # CUDA's `cudaLimitMallocHeapSize`.
HEAP_ALIGNMENT = 16
HEADER_BYTES = 16


def cost_of_block(size: int) -> int:
    return HEADER_BYTES + (size + HEAP_ALIGNMENT - 1) // HEAP_ALIGNMENT * HEAP_ALIGNMENT
