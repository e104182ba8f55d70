"""Modules, kernels and launches: what stands between a Python call and generated code."""
