"""Whole programs. As with nvcc, a .cu file is read twice.

    FILE.cu ─┬─ the front end ─ IR ──────────────────────────────┬─ Executable ─ a worker process
             └─ c++ -E ─ rewriting ─ c++ ─ a shared library ─────┘

Host code may crash, exit or never end, so it runs in a process of its own, the *worker*. Each folder's files
run in one process. Read them in this order:

    build/     the user's     From source files to an `executable`.
    include/   the compiler   CUDA's headers, as the host's compiler sees them.
    parent/    the user's     Starts a worker, watches over it, and reports how the program ended.
    host/      the worker     The CUDA runtime, in C++, which the program calls. Start with runtime.h.
    worker/    the worker     The Python that the runtime calls, to compile a kernel or to explain a fault.

Both processes use `protocol`, for the messages between them, and `places`. `defaults` is for `%%cuda`.
`starting` is what a saved executable runs: its name is written into that file, so it must not move.
"""
