"""Writes a kernel's loads, stores, atomics and guards as LLVM."""
