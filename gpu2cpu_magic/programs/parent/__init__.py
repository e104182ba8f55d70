"""Starts a program and watches over it. This runs in the user's own process.

`running` has the worker's life from start to end, and `endings` says what went wrong in it. The others are
ways to use those: `exports` for calls from Python, and `recorded` for `--bench` and `--profile`. `on_gpu`
needs no worker, as it gives the whole job to the real nvcc.
"""
