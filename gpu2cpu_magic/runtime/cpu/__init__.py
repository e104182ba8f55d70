"""Compiles a kernel for this CPU, and runs its launches."""
