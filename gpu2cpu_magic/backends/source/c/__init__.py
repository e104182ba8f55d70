"""One writer of C, with a subclass for each dialect.

The writer is built up in layers, each a subclass of the last: `expressions.py`, `declarations.py` and
`writer.py`. The dialects are `cuda.py`, which is the shortest, `openmp.py` and `opencl.py`. `guarded.py` adds
bounds checks to OpenCL, for the `opencl` target to run.
"""
