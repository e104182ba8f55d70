"""The native code that all kernels share."""
