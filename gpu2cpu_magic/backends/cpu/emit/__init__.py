"""Writes a kernel's control flow and arithmetic as LLVM."""
