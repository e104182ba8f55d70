"""Whole programs. As with nvcc, a .cu file is read twice.

    FILE.cu ─┬─ the front end ─ IR ──────────────────────────────┬─ Executable ─ a worker process
             └─ c++ -E ─ rewriting ─ c++ ─ a shared library ─────┘

`building` does all that, and `running` watches over the worker. In the worker, the library calls the CUDA
runtime in `host/`, which is C++. That calls `bridge` when it needs a kernel compiled or a fault explained.
"""
