"""Run real CUDA on a CPU, and watch the compiler work."""

from .diagnostics import CompileError, KernelError, KernelWarning

__version__ = "0.1.0"
__all__ = ["CompileError", "KernelError", "KernelWarning"]
