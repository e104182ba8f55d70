"""Outlining, the opposite of inlining: takes the parallel loops out of a function, and makes each a kernel.

Read it in this order:

    tasks         splits the function into tasks, and the host's code between them
    kernels       makes a task into a function with parameters and outputs
    threads       turns its loops into threads
    reductions    combines what those threads have summed
    indices       the arithmetic on `threadIdx` and `blockIdx` that the last two need
"""
