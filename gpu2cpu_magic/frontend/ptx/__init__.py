"""Inline PTX, which is rewritten as CUDA and then compiled like any other statements.

    asm("bfe.u32 %0, %1, 2, 3;" : "=r"(x) : "r"(y));      =>   x = __ptx_field(y, 2, 3);

So the passes, the guards and the checker need know nothing of PTX. The meanings are those of NVIDIA's
"Parallel Thread Execution ISA", and the longer ones are functions in `include/ptx.cuh`.

Start with `translating.py`. `instruction.py` reads one instruction and its operands. The tables of meanings
are in `integers.py`, `floats.py`, `moves.py`, `memory.py`, `warps.py` and `matrices.py`.
"""
