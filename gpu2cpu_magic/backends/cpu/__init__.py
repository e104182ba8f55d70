"""The CPU back end. It writes the IR one-to-one as LLVM, through Numba's llvmlite.

`layout` is what generated code and the runtime agree on. `generate` leads to all the rest.
"""
