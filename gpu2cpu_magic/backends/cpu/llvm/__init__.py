"""Tools for writing LLVM IR, which know nothing of threads or of a kernel's memory.

Start with `builder.py`, the instruction builder. `arithmetic.py` writes the IR's pure operations with it.
`masks.py` keeps masks cheap on CPUs with no mask registers, and `debug_info.py` ties instructions to source.
`native.py` has the instructions that LLVM would not find by itself.
"""
